"""The parameters, tables and wording that every feature-by-feature analysis has."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from metabodesk.core.analyses.univariate.columns import Columns
from metabodesk.core.analyses.univariate.corrected_terms import removed_by_corrections
from metabodesk.core.analyses.univariate.findings import (
    Comparison,
    Contrast,
    ContrastUnits,
    Design,
    Procedure,
)
from metabodesk.core.analyses.univariate.observations import (
    Observations,
    subject_column,
    subject_parameter,
)
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Floats, Mask, Texts
from metabodesk.core.numerics.inference.estimates import Significance
from metabodesk.core.numerics.inference.multiple_testing import (
    ADJUSTMENT_NAMES,
    Adjustment,
    adjust,
    null_share,
)
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.edits import masked
from metabodesk.core.recipe.parameters import IS_SET, Picks, param
from metabodesk.core.recipe.processed import Status
from metabodesk.core.recipe.step import Phase
from metabodesk.core.steps.intensities import looks_logged, lowest_intensity
from metabodesk.core.steps.transform.log import Transformation
from metabodesk.core.study.censoring import Censored
from metabodesk.core.study.copies import copies_in
from metabodesk.core.study.design_check import check_groups
from metabodesk.core.study.joining import lacking_samples, split_assays
from metabodesk.core.study.levels import time_column
from metabodesk.core.study.requirements import STUDY_SAMPLES
from metabodesk.core.study.scale import LINEAR
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, listing

_ADJUSTMENT_SOURCES: dict[Adjustment, tuple[str, ...]] = {
    "bh": ("Benjamini Y and Hochberg Y (1995) J R Stat Soc B 57:289",),
    "by": ("Benjamini Y and Yekutieli D (2001) Ann Stat 29:1165",),
    "holm": ("Holm S (1979) Scand J Stat 6:65",),
    "bonferroni": (),
    "storey": ("Storey JD and Tibshirani R (2003) PNAS 100:9440",),
}
MODERATION_SOURCE = "Smyth GK (2004) Stat Appl Genet Mol Biol 3:3"
DEFAULT_SOURCES = (MODERATION_SOURCE, "Gerard D and Stephens M (2020) Biostatistics 21:15")


@dataclass(frozen=True, kw_only=True)
class Univariate(Analysis):
    citations: ClassVar[tuple[str, ...]] = _ADJUSTMENT_SOURCES["bh"]
    requires: ClassVar = (STUDY_SAMPLES,)
    models_the_values: ClassVar[bool] = True  # and so assumes something of their distribution

    adjustment: Adjustment = param(
        "bh", "Multiple testing", "How p is adjusted for the number of features.", advanced=True
    )
    q_limit: float = param(
        0.05, "Highest q", "A hit's adjusted p is at most this.", low=0, high=1, advanced=True
    )
    fold_limit: float = param(
        0.0, "Minimum effect", "A hit's smallest |log2 fold change|, or |r|.", low=0, advanced=True
    )
    subject: str | None = subject_parameter()
    time: str | None = param(
        "time",
        "Time",
        "Repeats are never averaged across it; a column such as timepoint is found by itself.",
        picks=Picks.SAMPLE_COLUMN,
        advanced=True,
    )
    subset_column: str | None = param(
        None,
        "Subset by",
        "Restricts the analysis to some of the samples.",
        picks=Picks.SAMPLE_COLUMN,
        advanced=True,
    )
    subset: tuple[str, ...] = param(
        (),
        "Subset",
        "The values that a sample must have in that column.",
        picks=Picks.LEVEL,
        of="subset_column",
        when={"subset_column": IS_SET},
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        # A paper cites what was chosen, not the defaults.
        sources = (*self._test_sources(), *_ADJUSTMENT_SOURCES[self.adjustment])
        object.__setattr__(self, "citations", sources)

    def _test_sources(self) -> tuple[str, ...]:
        return ()

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        return self.examine(self.observations(context), context)

    @property
    def adjusted_for(self) -> tuple[str, ...]:
        return ()

    @abstractmethod
    def examine(self, cohort: Observations, context: Context) -> AnalysisResult:
        """The result, with a Comparison among its diagnostics."""

    def observations(self, context: AnalysisContext) -> Observations:
        study = context.processed.study
        time = time_column(study) if self.time == "time" else self.time
        subject = subject_column(study, self.subject)
        if time:
            study.column(time)
        removed = removed_by_corrections(context, self.adjusted_for)
        normalized = frozenset(
            name
            for name, part in context.processed.each.items()
            for stage in part.done
            if stage.step and stage.step.phase is Phase.NORMALIZE and stage.step.from_the_values
        )
        unknown_base = _log_was_skipped(context) or looks_logged(study)
        if masks := [e for e in context.processed.recipe.exclusions if e.sample and e.feature]:
            removed = replace(removed, study=masked(removed.study, masks))
        copies = copies_in(context.processed.raw, study)
        cohort = Observations(
            removed, study, copies, study.study_rows, subject, time, unknown_base, normalized
        )
        if not self.subset:
            return cohort
        if not self.subset_column:
            raise NotApplicable("'subset' needs 'subset_column', the column that holds its values.")
        cohort.levels(self.subset_column, self.subset)
        return cohort.only(np.isin(study.labels(self.subset_column), self.subset))

    def contrast(
        self,
        name: str,
        cohort: Observations,
        layout: ContrastUnits,
        design: Design,
        evidence: Significance,
        effects: Columns,
        axis: str,
        *,
        details: Columns | None = None,
        reasons: Mapping[str, Mask] | None = None,
        flags: Mapping[str, Mask] | None = None,
        pair: tuple[int, int] | None = None,
        post_hoc_p: Floats | None = None,
    ) -> Contrast:
        """The first of `effects` is the one that is plotted. Features with one of the `reasons`
        are not tested; `flags` only earn them a note. A `post_hoc_p` allows for the other pairs
        and is shown as p, while q allows for the other features: no p is adjusted twice."""
        notes: Texts = np.full(len(evidence.p), "", object)
        study, sparse = cohort.study, np.zeros(len(notes), bool)
        for flag, flagged in (flags or {}).items():
            notes[flagged], sparse = flag, sparse | flagged
        untested = np.isnan(evidence.p)
        notes[untested] = "not tested: its values do not vary, or cannot carry the model"
        for reason, affected in (reasons or {}).items():
            notes[affected] = f"not tested: {reason}"
            untested |= affected
        found = {
            "statistic": evidence.statistic,
            "df_effect": evidence.df_effect,
            "df": evidence.df,
            "p": evidence.p,
        }
        tests = {key: np.where(untested, np.nan, x) for key, x in found.items() if x is not None}
        is_copy = cohort.is_copy
        notes[is_copy] = "same values as " + study.features.index[cohort.copies[is_copy]]
        distinct = np.where(is_copy, np.nan, tests["p"])
        q = adjust(distinct, self.adjustment)[cohort.copies]
        if post_hoc_p is not None:
            tests["p"] = np.where(untested, np.nan, post_hoc_p)
        effect = next(iter(effects))
        hits = (q <= self.q_limit) & ~(np.nan_to_num(np.abs(effects[effect])) < self.fold_limit)
        if effect == "log2_fc" and _mostly_without_logarithm(effects, untested):
            effect, axis = "difference", axis.replace("log2 fold change", "Difference")
            hits = (q <= self.q_limit) & (np.abs(effects[effect]) >= self.fold_limit)
        columns = effects | tests | {"q": q} | (details or {}) | {"note": notes}
        table = pd.DataFrame(columns, study.features.index)
        return Contrast(
            name,
            table,
            effect,
            axis,
            hits & ~is_copy,
            sparse,
            layout,
            design,
            null_share(distinct),
            pair,
        )

    def result(
        self,
        cohort: Observations,
        contrasts: Sequence[Contrast],
        design: Design,
        test: Procedure,
        sentences: Sequence[str],
        warnings: dict[str, str],
    ) -> AnalysisResult:
        """`sentences` begin the methods text."""
        main, study, is_copy = contrasts[0], cohort.study, cohort.is_copy
        tested = int(main.table["p"][~is_copy].count())
        if not tested:
            raise NotApplicable(
                f"No feature can be tested for {main.name}: "
                f"{main.table['note'].mode()[0].removeprefix('not tested: ')}."
            )
        tables = {"": main.table}
        if len(contrasts) > 1:
            columns = {
                f"{contrast.name}: {column}": contrast.table[column].to_numpy()
                for contrast in contrasts[1:]
                for column in (contrast.effect, "log2_fc_plain", "p", "q")
                if column in contrast.table
            }
            tables["contrasts"] = pd.DataFrame(columns, study.features.index)
        warnings |= _confounding(study, main.layout, test) | test.warnings
        if lacking := lacking_samples(study)[1]:
            warnings["lacking"] = f"Some features were tested without some samples: {lacking}."
        if is_copy.any():
            warnings["copies"] = (
                f"Copies of other features, not counted again: {count(is_copy.sum(), 'feature')}. "
                "See the column Note."
            )
        if doubtful := (main.hits & main.sparse).sum():
            warnings["mostly_imputed"] = (
                f"Mostly missing in one group, so of uncertain size: {count(doubtful, 'hit')}. "
                "See the column Note."
            )
        if "log2_fc" in main.table and cohort.unknown_base:
            warnings["no_fold_change"] = (
                "The values seem to be logarithms already, and were tested as they are. For fold "
                "changes, give their base when you open the table. See the column Difference."
            )
        elif (
            "log2_fc" in main.table
            and (undefined := (main.table["log2_fc"].isna() & main.table["p"].notna()).sum())
            and study.scale.kind != "log"
        ):
            warnings["no_fold_change"] = (
                f"Zero or negative values leave {count(undefined, 'feature')} without a fold "
                "change. See the column Difference."
            )
        comparison = Comparison(
            tuple(contrasts), design, cohort, test, self.q_limit, self.fold_limit
        )
        closing = self._closing_sentences(cohort, main, tested, test)
        return AnalysisResult(
            outcome=f"{main.name}: {count(main.hits.sum(), 'hit')} of {tested:,} ({test.short})",
            remark=test.remark,
            tables=tables,
            warnings=warnings,
            diagnostics=(comparison,),
            sentence=" ".join(filter(None, [*sentences, test.remark, *closing])),
        )

    def _closing_sentences(
        self, cohort: Observations, main: Contrast, tested: int, test: Procedure
    ) -> list[str]:
        said = []
        if self.subset:
            said.append(f"Only samples with {self.subset_column} {listing(self.subset)} were used.")
        if main.layout.units.averaged:
            said.append("Repeated measurements of a subject were averaged first.")
        if (
            (test.on_logs or cohort.study.scale.kind == "glog")
            and lowest_intensity(cohort.study) <= 0
            and "log2_fc" in main.table
        ):
            said.append("For features with zero or negative values, glog stood in for log2.")
        if cohort.removed.steps:
            said.append(f"The model included {cohort.removed.phrase}.")
        if cohort.removed.rescored:
            said.append(
                "For this, the trends' imbalance between groups was estimated by robust regression "
                "across features (after Wang et al. 2017, Ann Stat 45:1863), and the values "
                "before their removal were tested."
            )
        if not all(cohort.study.measured(row).all() for row in main.layout.units.rows):
            but = "" if test.remark else ", except those imputed as below the detection limit"
            said.append(f"Imputed values were not used{but}.")
        if Censored.of(cohort.study, main.layout.units.rows):
            said.append(
                "Values outside the limits of quantification "
                + (
                    "were treated as censored."
                    if test.remark
                    else "counted as half the lower limit, or as the upper limit."
                )
            )
        pi0 = f" (pi0 = {main.null_share:.2f})" if self.adjustment == "storey" else ""
        least = f" and |{main.effect}| ≥ {self.fold_limit:g}" if self.fold_limit else ""
        said.append(
            f"P-values of the {count(tested, 'testable feature')} were adjusted by "
            f"{ADJUSTMENT_NAMES[self.adjustment]}{pi0}; hits had q ≤ {self.q_limit:g}{least}."
        )
        return said


def _confounding(study: Study, layout: ContrastUnits, test: Procedure) -> dict[str, str]:
    """Of the samples that are compared: a subset can be confounded where the study is not."""
    column, groups, names = layout.column, layout.groups, layout.names
    if column in ("batch", "order") or column not in study.samples:
        return {}
    if layout.numbers is not None:
        groups = np.searchsorted(np.quantile(layout.numbers, (1 / 3, 2 / 3)), layout.numbers)
        names = tuple(f"{third} {column}" for third in ("low", "middle", "high"))
    labels = np.full(len(study.samples), "", object)
    labels[layout.units.rows] = np.take(names, np.asarray(groups)).repeat(layout.units.sizes)
    compared = replace(study, samples=study.samples.assign(group=labels))
    effect = "Hits may owe something to the run."
    if test.remark:
        effect = "The test asks for more evidence because of that, and may find little."
    return {
        "_".join(filter(None, (found.name, name))): f"{name}: " * bool(name)
        + f"{found.sentence} {effect}"
        for name, part in (split_assays(compared) or {"": compared}).items()
        for found in check_groups(part.excluding(part.labels("group") == ""))
        if found.level in ("warn", "bad")
    }


def _log_was_skipped(context: AnalysisContext) -> bool:
    """On the linear scale, a transformation is skipped only for values that are no intensities."""
    return context.processed.study.scale == LINEAR and any(
        isinstance(stage.step, Transformation) and stage.status is Status.SKIPPED
        for stage in context.processed.stages
    )


def _mostly_without_logarithm(effects: Columns, untested: Mask) -> bool:
    lacking = np.isnan(effects["log2_fc"][~untested])
    return "difference" in effects and bool(2 * lacking.sum() > len(lacking))


def model_parameter(**options: Any) -> Literal["auto", "ordinary"]:
    return param(
        "auto",
        "Test",
        "The default test allows for the run, gaps and normalization. Both allow for subjects.",
        **options,
    )
