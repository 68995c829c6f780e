"""How well each feature alone tells two groups apart."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.pca import label_warning
from metabodesk.core.analyses.models.refit import refuse_if_labels_are_needed
from metabodesk.core.analyses.models.roc_curves import SortedScores, auc_interval
from metabodesk.core.analyses.models.sample_split import chosen_levels, subject_codes
from metabodesk.core.analyses.univariate.compare import Compare
from metabodesk.core.analyses.univariate.group_tests import Approach, GroupTest
from metabodesk.core.analyses.univariate.grouping import Grouping
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.resampling import Outcome
from metabodesk.core.numerics.parallel.blocks import map_blocks
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

_BLOCK_CELLS = 2**16
_MOST_NAMED = 3  # pooled groups, on an axis or a card


@dataclass(frozen=True, eq=False)
class Markers:
    table: pd.DataFrame
    column: str
    classes: tuple[str, str]  # controls, then cases
    rows: Ints
    outcome: Outcome


def marker_values(study: Study, rows: Ints, columns: slice) -> Floats:
    """(features, rows). An imputed cell counts only if it was judged below the detection limit."""
    imputed = study.estimated((rows, columns))
    return np.ascontiguousarray(np.where(imputed, np.nan, study.unscaled[rows, columns]).T)


@dataclass(frozen=True, kw_only=True)
class Roc(Analysis):
    """Gives each feature's ROC curve, its area with an interval, its best cut-off and a test."""

    kind: ClassVar = "roc"
    title: ClassVar = "ROC per feature"
    implicit: ClassVar = True
    citations: ClassVar = (
        "DeLong ER et al. (1988) Biometrics 44:837",
        "Obuchowski NA (1997) Biometrics 53:567",
    )

    column: str = param("group", "Group by", "Holds the groups.", picks=Picks.SAMPLE_COLUMN)
    control: str | None = param(
        None,
        "Controls",
        "The negative class. By default, the group whose name is most like a control's.",
        picks=Picks.LEVEL,
        unset="auto",
    )
    cases: tuple[str, ...] = param(
        (),
        "Cases",
        "The positive class, which sensitivity refers to. Several groups are pooled. By default, "
        "the first other group.",
        picks=Picks.LEVEL,
        unset="auto",
    )
    groups: tuple[str, ...] = param(
        (),
        "Groups",
        "Sets both in one list: the controls, then the cases. One group alone is compared with "
        "all others. Controls and Cases override it.",
        picks=Picks.LEVEL,
        advanced=True,
    )

    def compared(self, study: Study) -> tuple[str, tuple[str, ...]]:
        """The level of `column` that holds the controls, and those that hold the cases."""
        chosen_levels(study, self.column, tuple(filter(None, (self.control, *self.cases))))
        levels = chosen_levels(study, self.column, self.groups)
        control = self.control or next((name for name in levels if name not in self.cases), None)
        if control is None or control in self.cases:
            raise NotApplicable("The controls cannot be cases too. Choose fewer groups as Cases.")
        others = tuple(name for name in (*levels[1:], levels[0]) if name != control)
        return control, tuple(dict.fromkeys(self.cases)) or (others if self.groups else others[:1])

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        refuse_if_labels_are_needed(context.processed)
        control, cases = self.compared(study)
        pooled = " + ".join(cases) if len(cases) <= _MOST_NAMED else f"{len(cases)} pooled groups"
        classes = control, pooled
        labels = study.labels(self.column)
        rows = study.in_run_order(study.study_rows & np.isin(labels, [control, *cases]))
        subjects = pd.factorize(subject_codes(study)[rows])[0]
        outcome = Outcome((labels[rows] != control).astype(float), subjects, 2)
        if outcome.class_subjects.min() < 2:
            raise NotApplicable("A ROC curve needs two independent subjects in each group.")

        def judge(block: slice) -> pd.DataFrame:
            ranking = SortedScores.of(marker_values(study, rows, block), outcome.y == 1)
            return _figures(study, ranking, outcome, classes)

        size, progress = _BLOCK_CELLS // len(rows), context.part(0, 2).progress
        table = pd.concat(map_blocks(judge, len(study.features), size, progress))
        table = table.set_axis(study.features.index)
        if table["auc"].isna().all():
            raise NotApplicable("No feature has measured values in two subjects of each group.")
        test = Compare()
        sides = np.where(np.isin(labels, cases), pooled, np.where(labels == control, control, ""))
        grouping = Grouping(test.observations(context), self.column, sides.astype(object), classes)
        tested = GroupTest(grouping, Approach(None), context.part(1, 2))
        contrast = tested.main(test)
        table = table.join(contrast.table[["p", "q"]])
        table = table.assign(control_group=control, case_group=" + ".join(cases))
        cohort, procedure = grouping.cohort, tested.procedure
        warnings = test.result(cohort, [contrast], grouping.design, procedure, [], {}).warnings
        warnings |= label_warning(context.processed)
        if cohort.time_points(sides):
            warnings["over_time"] = "All time points were pooled, for the curves and for the test."
        which = f"The cases were {listing(cases, len(cases))}{', pooled' * (len(cases) > 1)}"
        which += f", and the controls were {control} (column '{self.column}')."
        if rest := [name for name in study.levels(self.column) if name not in (control, *cases)]:
            which += f" Left out: {listing(rest)}."
            if not (self.cases or self.groups):
                warnings["groups_left_out"] = (
                    f"Only {pooled} was compared with {control}. Left out: {listing(rest)}. Choose "
                    "other Cases, or several to pool them."
                )
        return AnalysisResult(
            outcome=f"{pooled} (cases) / {control}: best AUC {table['auc'].max():.2f}, "
            + count(contrast.hits.sum(), "hit"),
            remark=procedure.remark,
            tables={"": table},
            warnings=warnings,
            diagnostics=(Markers(table, self.column, classes, rows, outcome),),
            sentence=f"{self.sentence()} {procedure.remark} {which}",
        )

    def sentence(self) -> str:
        return (
            "Each feature's area under the ROC curve was given a 95% Wilson interval from "
            "DeLong's variance, allowing for repeats of a subject. Cut-offs maximised Youden's "
            "index. P-values came from MetaboDesk's default test, and were adjusted by "
            "Benjamini-Hochberg."
        )


def _figures(
    study: Study, ranking: SortedScores, outcome: Outcome, classes: tuple[str, str]
) -> pd.DataFrame:
    auc, influence = ranking.area(outcome.subjects)
    variance = (influence**2).sum(1)
    known, rising = np.where(np.isnan(variance), np.nan, 1), auc >= 0.5
    auc = np.maximum(auc, 1 - auc) * known
    controls, cases = ranking.controls.sum(1), ranking.cases.sum(1)
    fewest = np.minimum(np.minimum(controls, cases), outcome.class_subjects.min())
    low, high = auc_interval(auc, variance, fewest)
    cut, sensitivity, specificity = ranking.best_cuts(rising)
    return pd.DataFrame(
        {
            "auc": auc,
            "auc_low": low,
            "auc_high": high,
            "auc_se": np.sqrt(variance),
            "higher_in": pd.Series(np.take(classes, rising), dtype="str").where(auc > 0.5),
            "cut_off": study.scale.to_linear(cut * known),
            "sensitivity": sensitivity * known,
            "specificity": specificity * known,
            "controls": controls,
            "cases": cases,
        }
    )
