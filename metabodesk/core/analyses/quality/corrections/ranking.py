"""Which correction to recommend, and why. The number of significant features is never used."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabodesk.core.analyses.quality.corrections.candidates import NONE, Candidate
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.wording import listing

RSDS = {"qc_rsd": "left-out QC", "reference_rsd": "reference", "replicate_rsd": "replicate"}
LEAST_KEPT = 95.0  # percent of the planted effect
_SPIKE_SLACK = 10.0  # how much further from 100% than without correction a recovery may be
_WORSE = 1.1  # than without correction, on any RSD
_TIE = 1.05  # an RSD from a few dozen repeats has about this much error
_BATCH_TIE = 1.0  # in percent of the variance


@dataclass(frozen=True, eq=False)
class Ranking:
    """A diagnostic. The rows of `table` are the candidates that ran, the best first."""

    table: pd.DataFrame
    candidates: dict[str, Candidate]
    rsds: dict[str, dict[str, Floats]]  # by candidate and measure, for each feature
    refusals: dict[str, str]  # why a candidate could not run
    current: str
    recommended: str  # empty where nothing can tell the methods apart
    reason: str
    real_groups: bool  # whether the effect was planted between the study's own groups


def judged(table: pd.DataFrame, candidates: dict[str, Candidate]) -> pd.DataFrame:
    """With `error` and `objection`, and sorted.

    `error` is the geometric mean of the RSDs relative to no correction, divided by the share of
    the planted effect that was kept, so that removing all variation does not score well.
    """
    raw = table.loc[NONE]
    known = [name for name in RSDS if raw[name] > 1e-9]
    relative = table[known].clip(lower=1e-9) / raw[known].astype(float)
    kept = (table["effect_kept"] / 100).clip(0.01, 1).fillna(1)
    error = 100 * np.exp(relative.map(np.log).mean(axis=1).astype(float)) / kept
    missed = (table["spike_recovery"] - 100).abs()
    objections = {
        "using the group labels": pd.Series(
            {name: candidates[name].reads_groups for name in table.index}
        ),
        "removing real differences": table["effect_kept"] < LEAST_KEPT,
        "distorting the spiked compounds": missed > missed[NONE] + _SPIKE_SLACK,
        "making repeats agree less": (relative > _WORSE).any(axis=1),
    }
    objection = np.select(list(objections.values()), list(objections), "")
    table = table.assign(error=error, objection=objection, barred=objection != "")
    order = table.round(6).sort_values(["barred", "error", "batch_variance"], kind="stable").index
    return table.loc[order].drop(columns="barred")


def recommendation(table: pd.DataFrame, current: str) -> tuple[str, str]:
    """The candidate's name, and the reason. In a tie, the recipe stays as it is."""
    valid, raw = table[table["objection"] == ""], table.loc[NONE]
    if has_repeats := valid["error"].notna().any():
        near = valid.index[valid["error"] <= _TIE * valid["error"].min()]
    elif valid["batch_variance"].notna().any():
        near = valid.index[valid["batch_variance"] <= valid["batch_variance"].min() + _BATCH_TIE]
    else:
        return "", "Without QCs, references, replicates or batches, nothing can judge a correction."
    name = str(next((name for name in (current, NONE) if name in near), near[0]))
    best = table.loc[name]
    if name == NONE:
        gain = "makes repeats agree better" if has_repeats else "lowers the batch variance"
        return name, f"No method {gain} and also keeps a real difference."
    if has_repeats:
        changes = listing(
            f"{label} RSD {raw[measure]:.1f}% → {best[measure]:.1f}%"
            for measure, label in RSDS.items()
            if raw[measure] > 1e-9
        )
        lead = "gives" if name == near[0] else f"is within {_TIE - 1:.0%} of"
        reason = f"It {lead} the best agreement of repeats: {changes}."
    else:
        reason = (
            "With no repeats to judge by, it leaves little batch variance: "
            f"{raw['batch_variance']:.1f}% → {best['batch_variance']:.1f}%."
        )
    if not np.isnan(kept := table["effect_kept"][name]):
        reason += f" It keeps {kept:.0f}% of a planted effect."
    return name, reason
