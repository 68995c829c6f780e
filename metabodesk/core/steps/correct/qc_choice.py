"""Which injections a correction learns from, and which of their values it can trust."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.recipe.step import Fit, Phase, Step
from metabodesk.core.steps.intensities import INTENSITIES
from metabodesk.core.study.qc_metrics import measured_log2
from metabodesk.core.study.requirements import QCS
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

_UNLIKE_FOLD = 10
_QCS_TO_OUTVOTE = 3
_SUSPECT = 2.0  # in log2


@dataclass(frozen=True, eq=False)
class QcValues:
    rows: Mask  # the injections that serve as QCs
    logs: Floats  # (QCs, features) in the table's row order; empty where not to be used
    unlike: Mask  # the features that a surrogate material does not represent
    warnings: dict[str, str]

    def of(self, rows: Ints) -> Floats:
        """The values of the QCs among these row numbers, in that order."""
        found: Floats = self.logs[(np.cumsum(self.rows) - 1)[rows[self.rows[rows]]]]
        return found


@dataclass(frozen=True, kw_only=True)
class UsesQcs(Step[Fit]):
    """A correction that lets the user say which injections serve as QCs."""

    phase: ClassVar = Phase.CORRECT

    qc_column: str = param(
        "type",
        "QC column",
        "The sample column that marks the injections to learn the drift from.",
        picks=Picks.SAMPLE_COLUMN,
        advanced=True,
    )
    qc_levels: tuple[str, ...] = param(
        ("qc",),
        "Serve as QCs",
        "The values in that column that mark them. All must be one material.",
        picks=Picks.LEVEL,
        of="qc_column",
    )
    material: Literal["pool", "surrogate"] = param(
        "pool",
        "QC material",
        "A pool of the study samples, or a surrogate such as a commercial plasma. A surrogate "
        f"corrects only the features that it holds within {_UNLIKE_FOLD}-fold of the samples.",
    )

    def check(self, study: Study) -> None:
        super().check(study)
        INTENSITIES.check(study)

    def qc_rows(self, study: Study) -> Mask:
        """The injections that serve as QCs. There may be none."""
        study.column(self.qc_column)
        return np.isin(study.labels(self.qc_column), self.qc_levels) & study.active_rows

    def check_qcs(self, study: Study) -> None:
        if not self.qc_rows(study).any():
            raise NotApplicable(
                QCS.remedy
                if self.uses_typed_qcs
                else f"No injection has {self._marks or 'a value that serves as QC'} in the "
                f"column '{self.qc_column}': choose the values that mark the QCs."
            )

    def qc_values(self, study: Study) -> QcValues:
        rows = self.qc_rows(study)
        qcs = QcValues(rows, measured_log2(study, rows), np.zeros(len(study.features), bool), {})
        samples = study.study_rows & ~rows
        if self.material == "surrogate":
            gap = nanstats.median(qcs.logs) - nanstats.median(measured_log2(study, samples))
            if (unlike := np.abs(gap) > np.log2(_UNLIKE_FOLD)).any():
                qcs.logs[:, unlike], qcs.unlike[:] = np.nan, unlike
                qcs.warnings["unlike_surrogate"] = (
                    f"The QCs were not used for {count(unlike.sum(), 'feature')} whose level in "
                    f"them is over {_UNLIKE_FOLD}-fold from that in the samples."
                )
        _drop_contradicted(study, qcs, samples)
        return qcs

    def qc_sentence(self) -> str:
        """For the methods text, with a leading space; empty for ordinary pooled QCs."""
        text = ""
        if not self.uses_typed_qcs:
            text = f" Injections with {self.qc_column} {self._marks} served as QCs."
        if self.material == "surrogate":
            text += (
                " The QCs were a surrogate material, and were used only for features within "
                f"{_UNLIKE_FOLD}-fold of their level in the study samples."
            )
        return text

    @property
    def uses_typed_qcs(self) -> bool:
        return (self.qc_column, self.qc_levels) == ("type", ("qc",))

    @property
    def _marks(self) -> str:
        return " or ".join(f"'{level}'" for level in self.qc_levels)


def _drop_contradicted(study: Study, qcs: QcValues, samples: Mask) -> None:
    """Empty a batch's one or two QC values where they jump and the batch's samples do not.

    So few cannot outvote a failed injection, which would multiply its whole batch.
    """
    batch = study.labels("batch")
    names = study.samples.index[qcs.rows]
    level, failed = None, []
    for name in study.batches:
        own = np.flatnonzero(batch[qcs.rows] == name)
        few = np.flatnonzero(nanstats.count(qcs.logs[own]) < _QCS_TO_OUTVOTE)
        if not (len(own) and len(few)):
            continue
        level = nanstats.median(qcs.logs) if level is None else level
        few = few[(np.abs(qcs.logs[np.ix_(own, few)] - level[few]) > _SUSPECT).any(0)]
        values = qcs.logs[np.ix_(own, few)]
        logs = measured_log2(study, np.ix_(samples, few))
        elsewhere = nanstats.median(logs[batch[samples] != name])
        shift = np.nan_to_num(nanstats.median(logs[batch[samples] == name]) - elsewhere)
        other_qcs = nanstats.median(np.delete(qcs.logs[:, few], own, 0))
        jump = values - np.where(np.isnan(other_qcs), level[few], other_qcs)
        wrong = (np.abs(jump) > _SUSPECT) & (np.abs(jump - shift) > _SUSPECT)
        failed += list(names[own][wrong.sum(1) > nanstats.count(qcs.logs[own], 1) / 2])
        qcs.logs[np.ix_(own, few)] = np.where(wrong, np.nan, values)
    if failed:
        qcs.warnings["contradicted_qcs"] = (
            f"Not used, being far from the other QCs and from their batch: {listing(failed, 3)}."
        )
