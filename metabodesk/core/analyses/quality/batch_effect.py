"""How much of each feature follows the batch and the injection order."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.analyses.quality.peers import common_features, stages_shown
from metabodesk.core.analyses.quality.residuals import ResidualPca, residual_pca
from metabodesk.core.analyses.quality.run_effects import run_effects, run_residuals
from metabodesk.core.errors import Need, NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.inference.multiple_testing import adjust
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.parameters import param
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.study import Study

CLASSES = ("monotone", "block", "mixed", "none")
SOURCES = ("batch", "order", "confounded", "group")
_FALSE_DISCOVERIES = 0.05
_FEWEST_ROWS = 6
_MOST_GROUPS = 30
_BLOCK_CELLS = 2**19
_PCA_FEATURES = 2000


@dataclass(frozen=True, eq=False)
class StageEffects:
    table: pd.DataFrame  # by feature
    residuals: ResidualPca | None

    @property
    def shares(self) -> dict[str, float]:
        """The percentage of variance from each source, averaged over the features."""
        means = nanstats.mean(self.table[[f"variance_{name}" for name in SOURCES]].to_numpy(float))
        return dict(zip(SOURCES, np.nan_to_num(means).tolist(), strict=True))

    @property
    def technical(self) -> float:
        return self.shares["batch"] + self.shares["order"]

    @property
    def technical_by_feature(self) -> pd.Series[float]:
        return self.table["variance_batch"] + self.table["variance_order"]

    @property
    def sloping(self) -> Mask:
        """The features with a significant trend within batches."""
        return self.table["q_order"].to_numpy(float) < _FALSE_DISCOVERIES

    @property
    def slopes(self) -> tuple[int, int]:
        """How many of those rise, and how many fall."""
        slopes = self.table["slope"][self.sloping]
        return int((slopes > 0).sum()), int((slopes < 0).sum())


@dataclass(frozen=True, eq=False)
class BatchEffects:
    stages: dict[str, StageEffects]  # "Raw" and perhaps "Processed"
    judged_on: str  # "study samples", "references" or "QCs"


@dataclass(frozen=True, kw_only=True)
class BatchEffect(Analysis):
    """Classes each feature by regression on order and batch, and looks for unrecorded batches."""

    kind: ClassVar = "batch_effect"
    title: ClassVar = "Batch effect"
    per_assay: ClassVar = True
    implicit: ClassVar = True

    injections: Literal["samples", "qcs"] = param(
        "samples",
        "Judge on",
        "Study samples show what reaches the results; QCs show smaller effects.",
    )

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        effects = self.effects(context)
        raw, *later = effects.stages.values()
        table = raw.table.add_suffix("_raw")
        summary = {
            name.lower(): {f"variance_{source}": share for source, share in stage.shares.items()}
            | {kind: (stage.table["class"] == kind).sum() for kind in CLASSES}
            | dict(zip(("rising", "falling"), stage.slopes, strict=True))
            for name, stage in effects.stages.items()
        }
        shares = " → ".join(f"{stage.technical:.0f}%" for stage in effects.stages.values())
        return AnalysisResult(
            outcome=f"Batch and order: {shares}",
            tables={
                "": table.join(later[0].table) if later else table,
                "summary": pd.DataFrame.from_dict(summary, orient="index").rename_axis("values"),
            },
            diagnostics=(effects,),
        )

    def effects(self, context: AnalysisContext) -> BatchEffects:
        raw, studies = context.processed.raw, stages_shown(context.processed)
        if np.isnan(raw.position).all() and len(raw.batches) < 2:
            raise NotApplicable(
                "No injection order or batch: choose them in the Samples table.",
                Need.SAMPLE_DETAILS,
            )
        on_qcs = self.injections == "qcs" or not raw.study_rows.any()
        stages = {
            name: _stage_effects(study, on_qcs, context.part(index, len(studies)))
            for index, (name, study) in enumerate(studies.items())
        }
        samples = "study samples" if raw.rows("sample").any() else "references"
        return BatchEffects(stages, "QCs" if on_qcs else samples)

    def sentence(self) -> str:
        rows = "QCs" if self.injections == "qcs" else "study samples, adjusting for group"
        return (
            f"Each feature's log intensity was regressed on injection order and batch in the {rows}"
            f", and effects were called at a false discovery rate of {_FALSE_DISCOVERIES:.0%}."
        )


def _stage_effects(study: Study, on_qcs: bool, context: Context) -> StageEffects:
    used = study.rows("qc") if on_qcs else study.study_rows
    if not np.isnan(study.position).all():
        used = used & ~np.isnan(study.position)
    if used.sum() < _FEWEST_ROWS:
        kind = "QCs" if on_qcs else "study samples"
        raise NotApplicable(f"Batch effects can be judged with {_FEWEST_ROWS} or more {kind}.")
    rows = study.in_run_order(used)
    batch = np.unique(study.labels("batch")[rows], return_inverse=True)[1]
    design = (batch, np.nan_to_num(study.position[rows]), _groups(study, rows))

    def of_block(columns: slice) -> dict[str, Floats]:
        return vars(run_effects(measured_log2(study, (rows, columns)), *design))

    def compute() -> StageEffects:
        size = _BLOCK_CELLS // len(study.samples)
        blocks = map_blocks(of_block, len(study.features), size, context.progress)
        found = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        pca = None
        if len(common := common_features(study, used, _PCA_FEATURES)):
            residuals = run_residuals(measured_log2(study, np.ix_(rows, common)), *design)
            context.progress(1.0)
            pca = residual_pca(residuals, rows, batch, study.position[rows])
        return StageEffects(_table(found).set_axis(study.features.index), pca)

    return context.cached(compute, "batch effect", study.token, on_qcs)


def _groups(study: Study, rows: Ints) -> Ints:
    """Codes from 0, all the same where nearly every injection has a label of its own."""
    labels = np.array([study.labels("group"), study.labels("reference_id")])[:, rows]
    codes = np.unique(labels[0] + "\0" + labels[1], return_inverse=True)[1]
    return codes if codes.max() < min(_MOST_GROUPS, len(rows) / 2) else 0 * codes


def _table(found: dict[str, Floats]) -> pd.DataFrame:
    q = {name: adjust(found[f"p_{name}"]) for name in ("order", "batch", "trend")}
    order, block, trend = (values < _FALSE_DISCOVERIES for values in q.values())
    untested = np.isnan(q["order"]) & np.isnan(q["batch"])
    # Over many short batches, a steady trend is significant neither within nor between them.
    kind = np.select(
        [untested, order & block, block, order | trend], ["", "mixed", "block", "monotone"], "none"
    )
    columns = {"class": kind, "slope": 100 * found["slope"]}
    for name in ("order", "batch"):
        columns |= {f"p_{name}": found[f"p_{name}"], f"q_{name}": q[name]}
    return pd.DataFrame(columns | {f"variance_{name}": 100 * found[name] for name in SOURCES})
