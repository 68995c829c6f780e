"""Classifiers and regressions: learners that are tuned and validated alike."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from metabodesk.core.analyses.models import learners
from metabodesk.core.analyses.models.base import (
    GroupModel,
    Model,
    QuantityModel,
    judged,
    model_warnings,
    permutations_param,
)
from metabodesk.core.analyses.models.classifier_validation import (
    Classifier,
    permutation_test,
    validated_classifier,
)
from metabodesk.core.analyses.models.decision_tree import DecisionTree
from metabodesk.core.analyses.models.learners import Learner
from metabodesk.core.analyses.models.refit import Refitter
from metabodesk.core.analyses.models.regressors import (
    LassoRegression,
    RidgeRegression,
    SupportVectorRegression,
)
from metabodesk.core.analyses.models.tree_learners import Boosting, Forest
from metabodesk.core.analyses.models.verdict import PermutationTest, auc_verdict, q2_verdict
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.analysis import AnalysisContext, AnalysisResult
from metabodesk.core.recipe.parameters import param
from metabodesk.core.steps.transform.scaling import Scaling
from metabodesk.core.study.study import Study
from metabodesk.core.wording import listing

ModelName = Literal["forest", "svm", "boosting", "lasso", "ridge", "lda", "qda", "neural", "tree"]
RegressionName = Literal["forest", "svm", "boosting", "lasso", "ridge"]
_LEARNERS: dict[str, type[Learner]] = {
    "svm": learners.SupportVectors,
    "boosting": Boosting,
    "lasso": learners.Lasso,
    "ridge": learners.Ridge,
    "lda": learners.LinearDiscriminant,
    "qda": learners.QuadraticDiscriminant,
    "tree": DecisionTree,
}
_REGRESSIONS: dict[str, type[Learner]] = {
    "svm": SupportVectorRegression,
    "boosting": Boosting,
    "lasso": LassoRegression,
    "ridge": RidgeRegression,
}
_SOURCES = {
    "forest": "Breiman L (2001) Machine Learning 45:5",
    "boosting": "Friedman JH (2001) Annals of Statistics 29:1189",
}
_SCIKIT_LEARN = "Pedregosa F et al. (2011) Journal of Machine Learning Research 12:2825"
_MOST_LAYERS = 5


@dataclass(frozen=True, kw_only=True)
class Learning(Model):
    permutations: int = permutations_param(0)

    @abstractmethod
    def learners(self, features: int) -> list[Learner]:
        """The model, then those that it is compared with."""

    @abstractmethod
    def what(self, model: Classifier | None = None) -> str:
        """The first sentence of the methods text."""

    def picked(self, study: Study) -> list[str]:
        """The only features to use; by default, all are."""
        return []

    def doubts(self) -> dict[str, str]:
        return {}

    def described(self, model: Classifier, study: Study) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The main table, and what the summary adds to the usual figures."""
        return model.importance, {}

    def preview(self) -> Self | None:
        repeats = self.repeats if self.validation == "leave_one_out" else 1
        quick = replace(self, permutations=0, repeats=repeats)
        return None if quick == self else quick

    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult:
        chosen = self.learners(len(study.features))
        cohort = self.cohort(study, max(learner.fewest for learner in chosen), context.seed)
        cohort = replace(cohort, warnings=cohort.warnings | self.doubts())
        scaling, picked = Scaling(method="auto"), self.picked(study)
        refitter = Refitter(context.processed, cohort, context, scaling, picked)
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
                permutation_test(refitter, chosen[0], first, self.scheme, self.permutations, part)
            )
        figures, p = self.figures(found), tests[0].p if tests else np.nan
        if cohort.classes:
            verdict = judged(*auc_verdict(figures, p), cohort)
            outcome = "AUC {auc:.2f} ({auc_low:.2f}–{auc_high:.2f})".format(**figures)
        else:
            verdict = judged(*q2_verdict("relation", figures["q2"], figures["q2_sd"], p), cohort)
            outcome = f"Q² {figures['q2']:z.2f}, RMSE {figures['rmse']:.3g}"
        main, more = self.described(model, study)
        summary = {**figures, "p": p, **more, **cohort.positive, "samples": len(cohort.rows)}
        tables = {"": main, "summary": pd.DataFrame([summary | {"verdict": verdict.sentence}])}
        if len(chosen) > 1:
            names = pd.Index([own.name for own in found.validated], name="model")
            tables["comparison"] = pd.DataFrame([own.figures for own in found.validated], names)
        return AnalysisResult(
            outcome=outcome
            + ", optimistic" * ("optimistic" in cohort.warnings)
            + (f", p {p:.2g}" if tests else "")
            + cohort.positive_phrase,
            tables=tables | found.tables,
            warnings=model_warnings(study, refitter, main["importance"]) | found.warnings,
            diagnostics=(model, verdict, found, *tests, *filter(None, [model.rule])),
            sentence=f"{self.what(model)} {self.validation_sentence(refitter, repeats)}",
        )

    def sentence(self) -> str:
        return f"{self.what()} {self.validation_sentence()}"


@dataclass(frozen=True, kw_only=True)
class ChosenLearners(Learning):
    citations: ClassVar[tuple[str, ...]] = (*_SOURCES.values(), _SCIKIT_LEARN)

    model: str = "forest"
    compare: tuple[str, ...] = ()
    trees: int = param(500, "Trees", "In a random forest.", low=10, high=10_000, advanced=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        used = (_SOURCES.get(name, _SCIKIT_LEARN) for name in (self.model, *self.compare))
        object.__setattr__(self, "citations", tuple(dict.fromkeys(used)))

    @abstractmethod
    def learner(self, name: str) -> Learner:
        """Any but the forest."""

    def learners(self, features: int) -> list[Learner]:
        return [
            Forest(self.trees) if name == "forest" else self.learner(name)
            for name in dict.fromkeys([self.model, *self.compare])
        ]


@dataclass(frozen=True, kw_only=True)
class Classify(ChosenLearners, GroupModel):
    """Learns to tell groups apart, and measures how well on samples that it has not seen."""

    kind: ClassVar = "classify"
    title: ClassVar = "Classifier"

    model: ModelName = param("forest", "Model", "The classifier; it is tuned inside the folds.")
    compare: tuple[ModelName, ...] = param((), "Compare with", "Other models, on the same folds.")
    layers: tuple[int, ...] = param(
        (16,),
        "Hidden layers",
        "The units in each hidden layer of a neural network, such as 32, 16.",
        low=1,
        high=256,
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= len(self.layers) <= _MOST_LAYERS:
            raise MetaboDeskError(f"'layers' must list from 1 to {_MOST_LAYERS} hidden layers.")

    def learner(self, name: str) -> Learner:
        return learners.NeuralNetwork(self.layers) if name == "neural" else _LEARNERS[name]()

    def described(self, model: Classifier, study: Study) -> tuple[pd.DataFrame, dict[str, Any]]:
        forest = {"oob_error": model.out_of_bag_error} if self.model == "forest" else {}
        return model.importance, {"model": self.model, **forest}

    def what(self, model: Classifier | None = None) -> str:
        how = f"{self.trees} trees, each grown on a class-balanced bootstrap sample"
        if self.model != "forest":
            how = "classes weighted equally, tuned by inner cross-validation"
        if self.model == "neural":
            how = f"{listing(self.layers)} hidden units, {how}"
        return f"A classifier of '{self.column}' was built ({self.learners(1)[0].title}; {how})."


@dataclass(frozen=True, kw_only=True)
class Regress(QuantityModel, ChosenLearners):
    """Learns to predict a quantity, and measures how well on samples that it has not seen."""

    kind: ClassVar = "regress"
    title: ClassVar = "Regression model"

    permutations: int = permutations_param(0)
    model: RegressionName = param("ridge", "Model", "It is tuned inside the folds.")
    compare: tuple[RegressionName, ...] = param(
        (), "Compare with", "Other models, on the same folds."
    )

    def learner(self, name: str) -> Learner:
        return _REGRESSIONS[name]()

    def described(self, model: Classifier, study: Study) -> tuple[pd.DataFrame, dict[str, Any]]:
        return model.importance, {"model": self.model}

    def what(self, model: Classifier | None = None) -> str:
        how = "tuned by inner cross-validation"
        if self.model == "forest":
            how = f"{self.trees} trees, each grown on a bootstrap sample"
        return f"A regression of '{self.column}' was built ({self.learners(1)[0].title}; {how})."
