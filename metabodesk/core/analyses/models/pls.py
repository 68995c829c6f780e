"""The PLS family."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models.base import (
    GroupModel,
    Model,
    QuantityModel,
    judged,
    model_warnings,
    permutations_param,
)
from metabodesk.core.analyses.models.pls_model import PlsModel, validated_pls
from metabodesk.core.analyses.models.pls_validation import PlsCandidates, permutation_test
from metabodesk.core.analyses.models.refit import Refitter
from metabodesk.core.analyses.models.sample_split import SampleSplit
from metabodesk.core.analyses.models.verdict import ModelVerdict, q2_verdict
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics import nanstats
from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.recipe.analysis import AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import param
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count

_KEEPS = (5, 10, 20, 50, 100)
_WOLD = "Wold S et al. (2001) Chemometrics and Intelligent Laboratory Systems 58:109"
_TRYGG = "Trygg J, Wold S (2002) Journal of Chemometrics 16:119"


@dataclass(frozen=True, eq=False)
class PlsResult:
    model: PlsModel
    verdict: ModelVerdict


@dataclass(frozen=True, eq=False)
class OplsResult(PlsResult):
    """Its table of features also has the columns of the S-plot."""


@dataclass(frozen=True, kw_only=True)
class Pls(Model):
    citations: ClassVar[tuple[str, ...]] = (_WOLD,)
    orthogonal: ClassVar[bool] = False
    noun: ClassVar[str] = "separation"

    components: int | None = param(
        None,
        "Components",
        "In all; chosen by nested cross-validation unless given.",
        low=1,
        high=30,
        unset="auto",
    )

    def grid(self, classes: int, features: int) -> PlsCandidates:
        if self.components:
            return PlsCandidates(self.components, self.components)
        return PlsCandidates(1, min(max(6, classes + 2), 20))

    def preview(self) -> Self | None:
        return replace(self, permutations=0) if self.permutations else None

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        cohort = self.cohort(study, seed=context.seed)
        outcome, refitter = cohort.outcome(), Refitter(context.processed, cohort, context)
        repeats = self.dealt_folds(outcome, context)
        grid = self.grid(outcome.classes, len(study.features))
        most = min(grid.most, len(outcome) - 1, len(study.features))
        grid = replace(grid, fewest=min(grid.fewest, most), most=most)
        parts = 2 if self.permutations else 1
        model = context.cached(
            lambda: validated_pls(
                study, refitter, grid, repeats, self.orthogonal, context.part(0, parts)
            ),
            *self.validation_key(context),
        )
        tests, size = [], len(model.r2x)
        if self.permutations:
            part = context.part(1, 2)
            final = PlsCandidates(size, size, (model.keep,))
            tests.append(
                permutation_test(refitter, grid, final, self.scheme, self.permutations, part)
            )
        q2, spread = float(model.q2.mean()), float(nanstats.sd(model.q2))
        p, found = tests[0].p if tests else np.nan, model.predictions
        auc = found.figures.get("auc", np.nan)
        fit = f"; R²X {model.r2x.sum():.2f}, R²Y {model.r2y:.2f}"
        verdict = judged(*q2_verdict(self.noun, q2, spread, p, auc, fit), cohort)
        summary = {"r2x": model.r2x.sum(), "r2y": model.r2y, "q2": q2, "p": p, "q2_sd": spread}
        summary["components"] = size
        if model.keep:
            summary["keep"] = model.keep
        summary |= {"samples": len(outcome), **self.figures(found), **cohort.positive}
        summary["verdict"] = verdict.sentence
        warnings = model_warnings(study, refitter, model.features["vip"]) | found.warnings
        if self.components and size < self.components:
            warnings["fewer_components"] = f"The data hold only {count(size, 'component')}."
        if study.scale.kind == "linear" and study.before_scaling is None:
            warnings["unscaled"] = (
                "The values are neither transformed nor scaled, so the most intense features "
                "dominate. Add a log step and a scaling step."
            )
        result = (OplsResult if self.orthogonal else PlsResult)(model, verdict)
        return AnalysisResult(
            outcome=f"Q² {q2:z.2f}"
            + (f", p {p:.2g}" if tests else "")
            + f", {size} comp.{cohort.positive_phrase}",
            tables=_tables(study, model) | {"summary": pd.DataFrame([summary])},
            warnings=warnings,
            diagnostics=(result, verdict, found, *tests),
            sentence=f"{self._what(size, model.keep, grid.has_choice)} "
            + self.validation_sentence(refitter, repeats),
        )

    def sentence(self) -> str:
        what = self._what(self.components, None, not self.components)
        return f"{what} {self.validation_sentence()}"

    def _what(self, size: int | None, keep: int | None, tuned: bool) -> str:
        shape = f" with {count(size, 'component')}" if size else ""
        if size and self.orthogonal:
            shape = f" with 1 predictive and {count(size - 1, 'orthogonal component')}"
        shape += f" of {count(keep, 'feature')} each" if keep else ""
        chosen = ", its size chosen by nested cross-validation" if tuned else ""
        return f"'{self.column}' was modelled by {self.title}{shape}{chosen}."


@dataclass(frozen=True, kw_only=True)
class PlsDa(GroupModel, Pls):
    """Finds the directions that best tell two or more groups apart, and checks that they hold."""

    kind: ClassVar = "plsda"
    title: ClassVar = "PLS-DA"


@dataclass(frozen=True, kw_only=True)
class OplsDa(PlsDa):
    """PLS-DA of two groups, rotated so that one component holds all of the difference.

    It predicts exactly as PLS-DA does. Three components are one predictive and two orthogonal.
    """

    kind: ClassVar = "oplsda"
    title: ClassVar = "OPLS-DA"
    citations: ClassVar = (_TRYGG,)
    orthogonal: ClassVar = True

    def labelled(self, study: Study, held_out: Mask, fewest: int) -> SampleSplit:
        if len((cohort := super().labelled(study, held_out, fewest)).classes) > 2:
            raise NotApplicable(
                f"OPLS-DA compares two groups, and '{self.column}' has {len(cohort.classes)}. "
                "Choose two, or use PLS-DA."
            )
        return cohort


@dataclass(frozen=True, kw_only=True)
class SparsePlsDa(PlsDa):
    """PLS-DA in which each component keeps only a few features, selected inside the folds."""

    kind: ClassVar = "splsda"
    title: ClassVar = "Sparse PLS-DA"
    citations: ClassVar = ("Lê Cao KA et al. (2011) BMC Bioinformatics 12:253",)

    permutations: int = permutations_param(99)
    keep: int | None = param(
        None,
        "Features",
        "Kept by each component; chosen by nested cross-validation unless given.",
        low=1,
        unset="auto",
    )

    def grid(self, classes: int, features: int) -> PlsCandidates:
        wanted = (self.keep,) if self.keep else _KEEPS
        keeps = tuple(sorted({min(keep, features) for keep in wanted}))
        return PlsCandidates(self.components or 1, self.components or max(3, classes - 1), keeps)


@dataclass(frozen=True, kw_only=True)
class PlsRegression(QuantityModel, Pls):
    """Predicts a quantity, such as age or dose, and checks that the prediction holds."""

    kind: ClassVar = "plsr"
    title: ClassVar = "PLS regression"
    noun: ClassVar = "relation"


@dataclass(frozen=True, kw_only=True)
class Opls(PlsRegression):
    """PLS regression, rotated so that one component holds all that follows the quantity.

    It predicts exactly as PLS regression does. Two components are one predictive and one
    orthogonal.
    """

    kind: ClassVar = "opls"
    title: ClassVar = "OPLS"
    citations: ClassVar = (_TRYGG,)
    orthogonal: ClassVar = True


def _tables(study: Study, model: PlsModel) -> dict[str, pd.DataFrame]:
    scores = pd.DataFrame(
        np.hstack([model.scores, model.unseen_scores]),
        study.samples.index,
        [*model.names, *(f"{name}_cv" for name in model.names)],
    )
    distances = pd.DataFrame(model.residuals.distances, study.samples.index)
    return {
        "": model.features,
        "scores": scores[study.active_rows],
        "loadings": model.loadings,
        "components": model.components,
        "distances": distances[study.active_rows],
        **model.predictions.tables,
    }
