"""What corrections share: the drift that they found, and how they report it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.study.added_batch_effect import USUAL_LIMIT, added_batch_effect
from metabodesk.core.study.qc_metrics import measured_linear
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing, natural_key

_MANY_FEATURES = 0.1  # as a share of all


@dataclass(frozen=True, eq=False)
class Drift:
    """A diagnostic: the log2 level that each injection was expected to have, and the target.

    At a QC, `curve` is the prediction that was made without it.
    """

    curve: Floats  # (injections, features); equals `level` where nothing was changed
    level: Floats  # (features,)
    warnings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Corrected:
    """A diagnostic of every correction, for the views that compare before with after."""

    qcs: Mask  # the injections whose spread judges it; there may be none
    rsd_before: Floats  # (features,) in those injections
    rsd_after: Floats
    warnings: dict[str, str]

    @classmethod
    def between(cls, before: Study, after: Study, served: Mask | None = None) -> Corrected:
        """Judged on the study's QCs or, without any, on the injections that `served` as such.

        Only a correction that learns from QCs gives `served`.
        """
        qcs = before.rows("qc")
        if served is not None and not qcs.any():
            qcs = served
        old, new = (nanstats.rsd(measured_linear(study, qcs)) for study in (before, after))
        warnings = {} if served is None else _batch_warnings(after)
        if nanstats.median(new) > 1.1 * nanstats.median(old) + 0.05:
            worse = "The QCs agree less than before. Try another correction, or none."
            warnings = {"made_worse": worse} | warnings
        return cls(qcs, old, new, warnings)

    def outcome(self, without_qcs: str = "Corrected") -> str:
        old, new = nanstats.median(self.rsd_before), nanstats.median(self.rsd_after)
        change = " → ".join(f"{rsd:.{int(rsd < 10)}f}%" for rsd in (old, new))
        of_all = f"QC RSD of all {len(self.rsd_after):,}: {change}"
        return without_qcs if np.isnan(old) else of_all


def _batch_warnings(study: Study) -> dict[str, str]:
    if (added := added_batch_effect(study)) is None:
        return {}
    warnings, harmed = {}, added.own > USUAL_LIMIT
    apart = f"The batches' study samples are now over {USUAL_LIMIT:g}-fold further apart in"
    if harmed.any():
        worst_first = study.features["label"][harmed].iloc[np.argsort(-added.own[harmed])]
        warnings["added_batch_effect"] = (
            f"{apart} {count(harmed.sum(), 'feature')}: {listing(worst_first, 3)}. Their QCs may "
            "not behave like the samples. The QC filter removes such features."
        )
    if (shifted := (added.total > USUAL_LIMIT) & ~harmed).mean() > _MANY_FEATURES:
        warnings["shifted_batch"] = (
            f"{apart} {count(shifted.sum(), 'feature')}, all in one direction. The QCs of a batch "
            "may be more or less diluted than the others. Normalize after this step."
        )
    return warnings


def in_batches(study: Study, names: Iterable[str]) -> str:
    """` in batches 2 and 3`, or nothing where the study is one batch."""
    shown = sorted((name or "(none)" for name in names), key=natural_key)
    if len(study.batches) == 1:
        return ""
    if len(shown) > 3:
        return f" in {len(shown)} batches"
    return f" in batch{'es' * (len(shown) > 1)} {listing(shown)}"


def outlier_warning(study: Study, qcs: Mask | Ints) -> dict[str, str]:
    failed = sorted(study.samples.index[qcs])
    text = f"Mostly far from the neighbouring QCs, so hardly used: {listing(failed, 3)}."
    return {"outlying_qcs": text} if failed else {}


def placement_warnings(study: Study, is_qc: Mask) -> dict[str, str]:
    """Names the injections that a curve through the QCs does not reach."""
    position = study.position
    outside = np.zeros(len(position), bool)
    for rows in study.batches.values():
        qcs = position[rows[is_qc[rows]]]
        first, last = nanstats.minimum(qcs), nanstats.maximum(qcs)
        outside[rows] = (position[rows] < first) | (position[rows] > last)
    cases = {
        "outside_qcs": (outside, "outside the QCs got the curve's end value"),
        "no_order": (np.isnan(position), "without an order got only the batch's level"),
    }
    return {
        name: f"{count(len(ids), 'injection')} {what}: {listing(ids, 2)}."
        for name, (rows, what) in cases.items()
        if (ids := sorted(study.samples.index[rows & study.active_rows]))
    }
