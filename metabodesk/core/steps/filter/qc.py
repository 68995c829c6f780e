"""Removes features that the QCs show to be imprecise, or that their correction has harmed."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.errors import Need, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.filter.base import Criterion, Judgement
from metabodesk.core.steps.filter.missing import DetectionFilter
from metabodesk.core.steps.intensities import INTENSITIES, ForIntensities, by_feature
from metabodesk.core.study.added_batch_effect import USUAL_LIMIT, added_batch_effect
from metabodesk.core.study.qc_metrics import measured_linear, pooled_rsd, replicate_sets
from metabodesk.core.study.requirements import QCS, STUDY_SAMPLES
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count

_FAR = 3  # robust SDs from the median, for a QC to be named as the cause


@dataclass(frozen=True, kw_only=True)
class FilterQc(ForIntensities, DetectionFilter):
    """Removes features that vary too much between QCs, or to which correction added a batch effect.

    One that is too rare in the QCs to judge is kept and flagged, since a marker of one group
    often is. Internal standards are never removed.
    """

    kind: ClassVar = "filter_qc"
    title: ClassVar = "QC filter"
    requires: ClassVar = (INTENSITIES,)
    citations: ClassVar = ("Broadhurst D et al. (2018) Metabolomics 14:72",)
    spares_standards: ClassVar = True

    max_rsd: float | None = param(
        30.0,
        "Highest RSD",
        "The robust RSD, unless Robust is cleared. 20% is the strict LC-MS setting.",
        low=0,
        unit="%",
    )
    robust: bool = param(
        True,
        "Robust RSD and D-ratio",
        "Use medians and MADs, which one bad QC does not change. The QC RSD in other plots and "
        "tables is SD / mean, and can be much higher.",
    )
    max_d_ratio: float | None = param(
        None,
        "Highest D-ratio",
        "Spread in QCs over that in samples; 50% is usual. Robust, unless that is cleared.",
        low=0,
        unit="%",
    )
    max_added_batch_effect: float | None = param(
        USUAL_LIMIT,
        "Added batch effect",
        "How many times further apart the batches' study samples may be after correction than in "
        "the raw data. They move apart where a batch's QCs do not behave like its samples.",
        low=1,
        unit="×",
    )
    min_detection: float | None = param(
        None,
        "Minimum detection",
        "Share of the QCs that must have the feature; 67% is usual.",
        low=0,
        high=100,
        unit="%",
        when={"repeats": ("qcs",)},
    )
    repeats: Literal["qcs", "replicates"] = param(
        "qcs", "Judge by", "Replicates are study samples of the same subject, group and time."
    )

    def check(self, study: Study) -> None:
        super().check(study)
        if self.max_d_ratio is not None:
            STUDY_SAMPLES.check(study)
        if self.repeats == "replicates":
            if not replicate_sets(study):
                raise NotApplicable(
                    "No technical replicates: give them the same subject in the Samples table.",
                    Need.SAMPLE_DETAILS,
                )
            return
        QCS.check(study)
        if study.rows("qc").sum() < 3:
            raise NotApplicable("An RSD needs at least three QC injections.")

    def fit(self, study: Study, context: Context) -> Judgement:
        ids, qcs, by_qcs = study.features.index, study.rows("qc"), self.repeats == "qcs"
        sets: list[Ints] = [np.flatnonzero(qcs)] if by_qcs else replicate_sets(study)
        rsd, noun = pooled_rsd(study, sets, robust=self.robust), "QC" if by_qcs else "replicate"
        criteria, form = [], "robust " * self.robust
        if (limit := self.max_rsd) is not None:
            criteria.append(
                Criterion(f"{form}{noun} RSD", "%", ids, rsd, limit, "below", "max_rsd")
            )
        if (limit := self.max_d_ratio) is not None:
            ratio = self._d_ratio(study, rsd, qcs if by_qcs else study.study_rows, context)
            criteria.append(
                Criterion(f"{form}D-ratio", "%", ids, ratio, limit, "below", "max_d_ratio")
            )
        if by_qcs and (limit := self.min_detection) is not None:
            seen = self.percent(study, self.found(study)[qcs]).round()  # two of three are 67%
            criteria.append(
                Criterion("detection in QCs", "%", ids, seen, limit, "above", "min_detection")
            )
        if added := self._added_batch_effect(study):
            criteria.append(added)
        fails = np.any([criterion.fails() for criterion in criteria], axis=0)
        stays = ~fails | ids.isin(list(context.kept_features))
        flags, warnings = dict[str, str](), dict[str, str]()
        if by_qcs and self.robust and self.max_rsd is not None:
            flags, warnings = _plain_rsd_flags(study, stays, self.max_rsd)
        if len(unknown := ids[np.isnan(rsd) & stays]):
            flags |= dict.fromkeys(unknown, "precision unknown")
            warnings["precision_unknown"] = (
                f"Too rare in the {noun}s to judge, and kept: {count(len(unknown), 'feature')}."
            )
        tested = self if added else replace(self, max_added_batch_effect=None)
        notes = {"qc_flag": flags} if flags else {}
        return Judgement(tuple(criteria), warnings, notes=notes, sentence=tested.sentence())

    def _added_batch_effect(self, study: Study) -> Criterion | None:
        if (limit := self.max_added_batch_effect) is None:
            return None
        if (added := added_batch_effect(study)) is None or np.isnan(added.own).all():
            return None
        name, ids = "batch effect added by correction", study.features.index
        parameter = "max_added_batch_effect"
        return Criterion(name, "×", ids, added.own, limit, "below", parameter, logarithmic=True)

    def _d_ratio(self, study: Study, rsd: Floats, repeats: Mask, context: Context) -> Floats:
        centre, spread = (
            (nanstats.median, nanstats.robust_sd) if self.robust else (nanstats.mean, nanstats.sd)
        )

        def ratio(block: slice) -> Floats:
            technical = rsd[block] * centre(measured_linear(study, (repeats, block)))
            total = spread(measured_linear(study, (study.study_rows, block)))
            return nanstats.ratio(technical, total)

        return by_feature(ratio, study, context)

    def sentence(self) -> str:
        where = "QCs" if self.repeats == "qcs" else "technical replicates"
        form = "robust (MAD-based) " if self.robust else ""
        faults = []
        if self.max_rsd is not None:
            faults.append(f"with a {form}relative SD over {self.max_rsd:g}% in the {where}")
        if self.max_d_ratio is not None:
            faults.append(f"with a {form}D-ratio over {self.max_d_ratio:g}%")
        if self.min_detection is not None and self.repeats == "qcs":
            faults.append(f"detected in under {self.min_detection:g}% of the QCs")
        if self.max_added_batch_effect is not None:
            faults.append(
                "whose batch medians in the study samples lay over "
                f"{self.max_added_batch_effect:g}-fold further apart after correction than before"
            )
        if not faults:
            return f"No limit was set on precision in the {where}."
        return f"Features {', or '.join(faults)} were removed.{self.gap_filled_sentence()}"


def _plain_rsd_flags(
    study: Study, kept: Mask, limit: float
) -> tuple[dict[str, str], dict[str, str]]:
    """The flags of kept features whose plain QC RSD is over the limit, and the warning of them."""
    rows = study.in_run_order(study.rows("qc"))
    values = measured_linear(study, rows)
    over = kept & (nanstats.rsd(values) > limit)
    ids, values = study.features.index[over], values[:, over]
    distance = np.abs(values - nanstats.median(values))
    farthest = np.nan_to_num(distance).argmax(0)
    others = np.where(np.arange(len(rows))[:, None] == farthest, np.nan, values)
    by_one = nanstats.ratio(100 * nanstats.sd(others), nanstats.mean(others)) <= limit
    by_one &= nanstats.maximum(distance) > _FAR * nanstats.robust_sd(values)
    causes, high = study.samples.index[rows[farthest[by_one]]], f"QC RSD over {limit:g}%"
    flags = dict.fromkeys(ids, f"{high}, not from a single QC")
    flags |= zip(ids[by_one], f"{high} because of one QC: " + causes, strict=True)
    warning = (
        f"The limit is on the robust QC RSD. Kept with a {high} at this step: "
        f"{count(len(ids), 'feature')}."
    )
    for name, _ in Counter(causes).most_common(1):
        warning += f" In {len(causes):,}, one QC is the cause (most often {name})."
    return flags, {"high_plain_rsd": f"{warning} See the column 'QC flag'."} if flags else {}
