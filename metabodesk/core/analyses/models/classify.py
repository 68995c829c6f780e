"""Classifiers, and the biomarker panel, which is one that uses only a few features."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models import learners
from metabodesk.core.analyses.models.base import (
    GroupModel,
    judged,
    model_warnings,
    permutations_param,
)
from metabodesk.core.analyses.models.classifier_validation import (
    Classifier,
    permutation_test,
    validated_classifier,
)
from metabodesk.core.analyses.models.learners import Learner
from metabodesk.core.analyses.models.refit import Refitter
from metabodesk.core.analyses.models.tree_learners import Boosting, Forest
from metabodesk.core.analyses.models.verdict import PermutationTest, auc_verdict
from metabodesk.core.recipe.analysis import AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.transform.scaling import Scaling
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count

ModelName = Literal["forest", "svm", "boosting", "lasso", "ridge", "lda", "qda", "neural"]
_LEARNERS: dict[str, type[Learner]] = {
    "svm": learners.SupportVectors,
    "boosting": Boosting,
    "lasso": learners.Lasso,
    "ridge": learners.Ridge,
    "lda": learners.LinearDiscriminant,
    "qda": learners.QuadraticDiscriminant,
    "neural": learners.NeuralNetwork,
}
_SOURCES = {
    "forest": "Breiman L (2001) Machine Learning 45:5",
    "boosting": "Friedman JH (2001) Annals of Statistics 29:1189",
}
_SCIKIT_LEARN = "Pedregosa F et al. (2011) Journal of Machine Learning Research 12:2825"
_PANEL_SIZES = (1, 2, 3, 5, 10, 20)


@dataclass(frozen=True, kw_only=True)
class Classification(GroupModel):
    permutations: int = permutations_param(0)

    @abstractmethod
    def learners(self, features: int) -> list[Learner]:
        """The model, then those that it is compared with."""

    @abstractmethod
    def what(self, model: Classifier | None = None) -> str:
        """The first sentence of the methods text."""

    def described(self, model: Classifier) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The main table, and what the summary adds to the usual figures."""
        return model.importance, {}

    def preview(self) -> Self | None:
        quick = replace(self, permutations=0, repeats=1)
        return None if quick == self else quick

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        chosen = self.learners(len(study.features))
        cohort = self.cohort(study, max(learner.fewest for learner in chosen))
        refitter = Refitter(context.processed, cohort, context, Scaling(method="auto"))
        repeats = self.dealt_folds(cohort.outcome(), context)
        parts = 2 if self.permutations else 1
        model = context.cached(
            lambda: validated_classifier(study, refitter, chosen, repeats, context.part(0, parts)),
            *self.validation_key(context),
        )
        found, tests = model.predictions, list[PermutationTest]()
        if self.permutations:
            first, part = found.validated[0].predicted[0], context.part(1, 2)
            tests.append(
                permutation_test(refitter, chosen[0], first, self.folds, self.permutations, part)
            )
        figures, p = found.figures, tests[0].p if tests else np.nan
        verdict = judged(*auc_verdict(figures, p), cohort)
        main, more = self.described(model)
        summary = {**figures, "p": p, **more, **cohort.positive, "samples": len(cohort.rows)}
        tables = {"": main, "summary": pd.DataFrame([summary | {"verdict": verdict.sentence}])}
        if len(chosen) > 1:
            names = pd.Index([own.name for own in found.validated], name="model")
            tables["comparison"] = pd.DataFrame([own.figures for own in found.validated], names)
        return AnalysisResult(
            outcome="AUC {auc:.2f} ({auc_low:.2f}–{auc_high:.2f})".format(**figures)
            + (f", p {p:.2g}" if tests else "")
            + cohort.positive_phrase,
            tables=tables | found.tables,
            warnings=model_warnings(study, refitter, main["importance"]) | found.warnings,
            diagnostics=(model, verdict, found, *tests),
            sentence=f"{self.what(model)} {self.validation_sentence(refitter, len(repeats[0]))}",
        )

    def sentence(self) -> str:
        return f"{self.what()} {self.validation_sentence()}"


@dataclass(frozen=True, kw_only=True)
class Classify(Classification):
    """Learns to tell groups apart, and measures how well on samples that it has not seen."""

    kind: ClassVar = "classify"
    title: ClassVar = "Classifier"
    citations: ClassVar[tuple[str, ...]] = (*_SOURCES.values(), _SCIKIT_LEARN)

    model: ModelName = param("forest", "Model", "The classifier; it is tuned inside the folds.")
    compare: tuple[ModelName, ...] = param((), "Compare with", "Other models, on the same folds.")
    trees: int = param(500, "Trees", "In a random forest.", low=10, high=10_000, advanced=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        used = (_SOURCES.get(name, _SCIKIT_LEARN) for name in (self.model, *self.compare))
        object.__setattr__(self, "citations", tuple(dict.fromkeys(used)))

    def learners(self, features: int) -> list[Learner]:
        return [
            Forest(self.trees) if name == "forest" else _LEARNERS[name]()
            for name in dict.fromkeys([self.model, *self.compare])
        ]

    def described(self, model: Classifier) -> tuple[pd.DataFrame, dict[str, Any]]:
        forest = {"oob_error": model.out_of_bag_error} if self.model == "forest" else {}
        return model.importance, {"model": self.model, **forest}

    def what(self, model: Classifier | None = None) -> str:
        how = f"{self.trees} trees, each grown on a class-balanced bootstrap sample"
        if self.model != "forest":
            how = "classes weighted equally, tuned by inner cross-validation"
        return f"A classifier of '{self.column}' was built ({self.learners(1)[0].title}; {how})."


@dataclass(frozen=True, kw_only=True)
class BiomarkerPanel(Classification):
    """Combines the few best features, selecting them again in every fold."""

    kind: ClassVar = "panel"
    title: ClassVar = "Biomarker panel"

    size: int | None = param(
        None,
        "Features",
        "In the panel; chosen by nested cross-validation unless given.",
        low=1,
        high=200,
        unset="auto",
    )

    def learners(self, features: int) -> list[Learner]:
        def fixed(size: int) -> Learner:
            return learners.BestFeatures((size,), f"Best {count(size, 'feature')}")

        if self.size:
            return [fixed(min(self.size, features))]
        sizes = [size for size in _PANEL_SIZES if size <= features]
        return [learners.BestFeatures(sizes, "Size chosen in folds"), *map(fixed, sizes)]

    def described(self, model: Classifier) -> tuple[pd.DataFrame, dict[str, Any]]:
        members = model.final_importance > 0
        return model.importance.assign(in_panel=members), {"size": model.setting}

    def what(self, model: Classifier | None = None) -> str:
        size = model.setting if model else self.size
        features = count(size, "feature") if size else "features"
        tuned = "" if self.size else ", as was their number"
        return (
            f"A panel for '{self.column}' combined the {features} "
            "with the highest F ratio in a linear discriminant; they were selected inside the "
            f"folds{tuned}."
        )
