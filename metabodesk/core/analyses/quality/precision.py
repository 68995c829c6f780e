"""Each feature's precision, detection and blank ratio, before and after processing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.quality.peers import latest_study, stages_shown
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.steps.filter.blank import blank_ratio
from metabodesk.core.study.qc_metrics import (
    feature_metrics,
    measured_log2,
    pooled_rsd,
    reference_sets,
    replicate_sets,
    robust_d_ratio,
)
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count

_BLOCK_CELLS = 2**20
_FEWEST_FOR_DRIFT = 6


@dataclass(frozen=True, eq=False)
class FeatureQuality:
    """Metrics in percent, except the blank ratio. One that no feature has is left out."""

    raw: pd.DataFrame  # every feature
    processed: pd.DataFrame | None  # those that are kept; None if no step has changed a value
    kept: pd.Index[str]

    @property
    def latest(self) -> pd.DataFrame:
        return self.raw.loc[self.kept] if self.processed is None else self.processed

    def medians(self, figure: str) -> tuple[float, float]:
        """Before and after, both over the kept features, so that filtering is no gain."""
        before, after = (
            float(nanstats.median(table.reindex(columns=[figure]).to_numpy(float))[0])
            for table in (self.raw.reindex(self.kept), self.latest)
        )
        return before, after


@dataclass(frozen=True, kw_only=True)
class Precision(Analysis):
    """Each feature's RSD, D-ratio, detection rate, blank ratio and drift, raw and processed."""

    kind: ClassVar = "precision"
    title: ClassVar = "Feature quality"
    per_assay: ClassVar = True
    implicit: ClassVar = True
    citations: ClassVar = ("Broadhurst D et al. (2018) Metabolomics 14:72",)

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        quality = feature_quality(context)
        table = quality.raw.add_suffix("_raw")
        if quality.processed is not None:
            table = table.join(quality.processed)
        table.insert(0, "kept", np.where(table.index.isin(quality.kept), "yes", "no"))
        rsd = quality.medians("qc_rsd")[1]
        outcome = count(len(table), "feature") if np.isnan(rsd) else f"Median QC RSD {rsd:.1f}%"
        return AnalysisResult(outcome=outcome, tables={"": table}, diagnostics=(quality,))

    def sentence(self) -> str:
        return (
            "Precision was assessed for each feature on measured values, as the relative standard "
            "deviation (RSD, SD / mean) of repeated injections and as the D-ratio (SD in QCs / SD "
            "in samples). Their robust forms use medians and MADs."
        )


def feature_quality(context: AnalysisContext) -> FeatureQuality:
    studies = list(stages_shown(context.processed).values())
    tables = [_metrics(study, context.part(i, len(studies))) for i, study in enumerate(studies)]
    # Normalization inflates a blank, so its ratio means something only on raw values.
    processed = tables[1].drop(columns="blank_ratio", errors="ignore") if tables[1:] else None
    return FeatureQuality(tables[0], processed, latest_study(context.processed).features.index)


def _metrics(study: Study, context: Context) -> pd.DataFrame:
    sets = {"reference": reference_sets(study), "replicate": replicate_sets(study)}
    columns = np.arange(len(study.features))

    def of_block(block: slice) -> pd.DataFrame:
        part = study.take_features((columns >= block.start) & (columns < block.stop))
        table = feature_metrics(part)
        table["d_ratio_robust"] = robust_d_ratio(part)
        for name, members in sets.items():
            table[f"{name}_rsd"] = pooled_rsd(part, members)
            table[f"{name}_rsd_robust"] = pooled_rsd(part, members, robust=True)
        if part.rows("blank").any() and part.study_rows.any():
            table["blank_ratio"] = blank_ratio(part)
        table["drift"] = _drift(part)
        return table

    def compute() -> pd.DataFrame:
        size = _BLOCK_CELLS // len(study.samples)
        blocks = map_blocks(of_block, len(columns), size, context.progress)
        return pd.concat(blocks).dropna(axis=1, how="all")

    return context.cached(compute, "feature quality", study.token)


def _drift(study: Study) -> Floats:
    """The part of the RSD that neighbours in the run share: drift and steps between batches.

    It is the root of the lag-one autocovariance of the QCs' logs or, with few QCs, the samples'.
    """
    placed = ~np.isnan(study.position)
    qcs = study.rows("qc") & placed
    rows = qcs if qcs.sum() >= _FEWEST_FOR_DRIFT else study.study_rows & placed
    logs = measured_log2(study, study.in_run_order(rows))
    # One failed injection is no drift.
    logs = logs.clip(nanstats.quantile(logs, 0.1), nanstats.quantile(logs, 0.9))
    logs -= nanstats.mean(logs)
    shared = 100 * np.log(2) * np.sqrt(nanstats.mean(logs[1:] * logs[:-1]).clip(0))
    return np.where(nanstats.count(logs) >= _FEWEST_FOR_DRIFT, shared, np.nan)
