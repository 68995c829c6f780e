"""Tells how much of the whole profile each factor of a design accounts for, and through what."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from math import prod
from typing import ClassVar

import numpy as np
import pandas as pd

from metabodesk.core.analyses.asca.effects import TermEffect, split_by_terms
from metabodesk.core.analyses.models.pca import label_warning
from metabodesk.core.analyses.univariate.corrected_terms import CorrectedTerms
from metabodesk.core.analyses.univariate.factors import Factor, require_groups, varying, with_all_of
from metabodesk.core.analyses.univariate.observations import (
    Observations,
    Units,
    codes,
    subject_column,
    subject_parameter,
)
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.inference.linear_model import Basis, indicators
from metabodesk.core.recipe.analysis import Analysis, AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import Picks, param
from metabodesk.core.study.levels import time_column
from metabodesk.core.study.requirements import STUDY_SAMPLES
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing

_MOST_FACTORS, _MOST_TERMS = 4, 150


@dataclass(frozen=True, eq=False)
class AscaModel:
    effects: dict[str, TermEffect]
    factors: Mapping[str, tuple[Factor, ...]]  # of each term
    table: pd.DataFrame  # by term
    ids: pd.Index[str]  # a sample for each row of the scores
    rows: Ints  # those samples' places in the factors


@dataclass(frozen=True, kw_only=True)
class Asca(Analysis):
    """Splits the variation by factors such as group and time, with a PCA and a test of each part.

    It shows which factor matters for the profile as a whole, and which features carry it.
    """

    kind: ClassVar = "asca"
    title: ClassVar = "ASCA"
    slow: ClassVar = True
    whole_samples: ClassVar = True
    requires: ClassVar = (STUDY_SAMPLES,)
    citations: ClassVar = (
        "Smilde AK et al. (2005) Bioinformatics 21:3043",
        "Thiel M, Féraud B and Govaerts B (2017) J Chemom 31:e2895",
        "Chen SX and Qin YL (2010) Annals of Statistics 38:808",
    )

    factors: tuple[str, ...] = param(
        (),
        "Factors",
        "Columns of groups; group and time unless given.",
        picks=Picks.SAMPLE_COLUMN,
        unset="auto",
    )
    interactions: bool = param(True, "Interactions", "Gives each pair of factors a part too.")
    permutations: int = param(999, "Permutations", "0 for no test.", low=0, high=100_000)
    components: int = param(
        3, "Components", "Of each part, at most.", low=1, high=20, advanced=True
    )
    subject: str | None = subject_parameter()

    def memory_needed(self, study: Study) -> float:
        return 7.0 * study.values.nbytes + 80.0 * len(study.samples) ** 2

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        warnings = label_warning(context.processed, " No p is given.")
        rounds = 0 if warnings else self.permutations
        cohort, factors = self._design(study, warnings)
        units = cohort.units(*(factor.labels for factor in factors))
        subjects = codes(cohort.subjects[units.first])
        for factor in factors:
            _check_factor(factor, cohort, units, subjects)
        crossed = [(f,) for f in factors] + list(combinations(factors, 2)) * self.interactions
        named = {" × ".join(f.column for f in term): term for term in crossed}
        values = units.mean(study.values[units.rows])
        values -= nanstats.mean(values)
        if np.isnan(values).any():
            warnings["gaps"] = (
                "Gaps were filled with each feature's mean. Add an imputation step to do better."
            )
        if not np.nan_to_num(values, copy=False).round(12).any():
            raise NotApplicable("ASCA needs features that vary between study samples.")
        terms = _coded(named, units)
        effects = split_by_terms(terms, values, subjects, self.components, rounds, context)
        table = _summary(effects, float(np.vdot(values, values)))
        said = (
            f"{name} {row.share:.0%}" + f" (p {row.p:.2g})" * bool(rounds)
            for name, row in table.iterrows()
        )
        samples = study.samples.index[units.first]
        return AnalysisResult(
            outcome=", ".join(said),
            tables={
                "": table,
                "scores": _by_component(effects, "scores", samples),
                "loadings": _by_component(effects, "loadings", study.features.index),
            },
            warnings=warnings,
            diagnostics=(AscaModel(effects, named, table, samples, units.first),),
            sentence=_sentence(effects, rounds, units),
        )

    def _design(self, study: Study, warnings: dict[str, str]) -> tuple[Observations, list[Factor]]:
        time = time_column(study)
        usual = [name for name in ("group", time) if name and len(study.levels(name)) > 1]
        if not (columns := list(dict.fromkeys(self.factors or usual))):
            raise NotApplicable("Choose the columns of groups under Factors.")
        if len(columns) > _MOST_FACTORS:
            raise NotApplicable(f"Choose up to {_MOST_FACTORS} factors.")
        as_it_is = CorrectedTerms(study, np.empty((len(study.samples), 0)), (), False)
        each, subject = np.arange(len(study.features)), subject_column(study, self.subject)
        cohort = Observations(as_it_is, study, each, study.study_rows, subject, time)
        cohort = with_all_of(cohort, [Factor.of(cohort, name, False) for name in columns], warnings)
        factors = [Factor.of(cohort, name, False) for name in columns]
        # Controls without a time leave one group, which is then no factor.
        return cohort, factors if self.factors else varying(cohort, factors, warnings) or factors

    def sentence(self) -> str:
        return "The variation was split by the factors of the design with ASCA."


def _check_factor(factor: Factor, cohort: Observations, units: Units, subjects: Ints) -> None:
    require_groups(factor, cohort)
    several = (indicators(subjects).T @ factor.coded(units) > 0).sum(1) > 1
    if 0 < several.mean() < 0.5:
        raise NotApplicable(
            f"'{factor.column}' changes within only {several.sum()} of {len(several)} subjects, so "
            "ASCA can test it neither within nor between them. Check the subjects, or use a "
            "linear model."
        )


def _coded(terms: Mapping[str, tuple[Factor, ...]], units: Units) -> dict[str, Floats]:
    size = sum(prod(len(factor.levels) - 1 for factor in term) for term in terms.values())
    if size > _MOST_TERMS:
        raise NotApplicable(
            f"These factors make {size} terms, and at most {_MOST_TERMS} can be fitted. Leave out "
            "the column with the most groups."
        )
    coded: dict[str, Floats] = {}
    for name, term in terms.items():
        columns = np.ones((len(units), 1))
        for each in (factor.coded(units) for factor in term):
            columns = (columns[:, :, None] * (each[:, 1:] - each[:, :1])[:, None]).reshape(
                len(units), -1
            )
        coded[name] = columns
        if (
            Basis(design := np.hstack([np.ones((len(units), 1)), *coded.values()])).rank
            < design.shape[1]
        ):
            remedy = "Switch Interactions off" if term[1:] else "Leave one of them out"
            raise NotApplicable(
                f"{name} cannot be told apart from the other factors, because some of their "
                f"combinations have no sample. {remedy}."
            )
    return coded


def _summary(effects: Mapping[str, TermEffect], total: float) -> pd.DataFrame:
    rows = {
        name: {
            "share": effect.squares / total,
            "statistic": effect.statistic,
            "df": effect.df,
            "p": effect.p,
            "tested": "within subjects" if effect.within_subjects else "between subjects",
        }
        for name, effect in effects.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("term")


def _by_component(effects: Mapping[str, TermEffect], part: str, ids: pd.Index[str]) -> pd.DataFrame:
    columns = {
        f"{name}: PC{number}": column
        for name, effect in effects.items()
        for number, column in enumerate(getattr(effect, part).T, 1)
    }
    return pd.DataFrame(columns, ids)


def _sentence(effects: Mapping[str, TermEffect], rounds: int, units: Units) -> str:
    said = [
        f"The variation was split into {listing(effects, 10)} by ANOVA-simultaneous component "
        "analysis (ASCA+), with type III sums of squares."
    ]
    if units.averaged:
        said.append("Repeated measurements of a subject were averaged first.")
    if rounds:
        said.append(
            f"Each term was tested by {rounds:,} random flips of each subject's signs (a wild "
            "bootstrap), on the products between subjects, which allows for unequal spread."
        )
    return " ".join(said)
