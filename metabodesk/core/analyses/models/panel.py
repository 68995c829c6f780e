"""The biomarker panel: a classifier that uses only a few features."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from metabodesk.core.analyses.models import learners
from metabodesk.core.analyses.models.base import GroupModel
from metabodesk.core.analyses.models.classifier_validation import Classifier
from metabodesk.core.analyses.models.classify import Learning
from metabodesk.core.analyses.models.learners import Learner
from metabodesk.core.analyses.models.logistic import Equation, Logistic
from metabodesk.core.analyses.models.sample_split import SampleSplit
from metabodesk.core.errors import NotApplicable
from metabodesk.core.numerics.arrays import Mask
from metabodesk.core.recipe.parameters import IS_SET, Picks, param
from metabodesk.core.study.study import Study
from metabodesk.core.wording import count, suggestion

_PANEL_SIZES = (1, 2, 3, 5, 10, 20)
_FIRTH = "Firth D (1993) Biometrika 80:27"
_SUBJECTS_A_FEATURE = 3


@dataclass(frozen=True, kw_only=True)
class BiomarkerPanel(Learning, GroupModel):
    """Combines the few best features, selecting them again in every fold.

    Features that you pick yourself are combined in a logistic equation, with its odds ratios and
    its cut-off.
    """

    kind: ClassVar = "panel"
    title: ClassVar = "Biomarker panel"

    size: int | None = param(
        None,
        "Features",
        "In the panel; chosen by nested cross-validation unless given.",
        low=1,
        high=200,
        unset="auto",
        when={"features": ((),)},
    )
    features: tuple[str, ...] = param(
        (),
        "Pick features",
        "The panel's members; by default, the best are selected inside the folds.",
        picks=Picks.FEATURE,
        unset="auto",
    )
    picked_elsewhere: bool = param(
        False,
        "Picked on other samples",
        "They come from another study or the literature. Otherwise the result is optimistic.",
        when={"features": IS_SET},
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "citations", (_FIRTH,) if self.features else ())

    def labelled(self, study: Study, held_out: Mask, fewest: int) -> SampleSplit:
        cohort = super().labelled(study, held_out, fewest)
        if self.features and len(cohort.classes) > 2:
            raise NotApplicable(
                f"An equation tells two groups apart, and '{self.column}' has "
                f"{len(cohort.classes)}. Choose two under Groups."
            )
        subjects = cohort.outcome().subject_count
        if len(set(self.features)) > (most := subjects // _SUBJECTS_A_FEATURE):
            raise NotApplicable(
                f"{count(subjects, 'subject')} can support an equation of at most "
                f"{count(most, 'feature')}. Pick fewer."
            )
        return cohort

    def picked(self, study: Study) -> list[str]:
        """By id or, where that is unambiguous, by name."""
        labels = study.features["label"].drop_duplicates(keep=False)
        ids = dict(zip(labels, labels.index, strict=True)) | {n: n for n in study.features.index}
        if unknown := [name for name in self.features if name not in ids]:
            raise NotApplicable(
                f"No feature '{unknown[0]}' is left after the steps. {suggestion(unknown[0], ids)}"
            )
        return [ids[name] for name in self.features]

    def doubts(self) -> dict[str, str]:
        text = (
            "If these features were picked by looking at these samples, every figure is too good, "
            "and even noise can score well. Check the panel on new samples."
        )
        return {"optimistic": text} if self.features and not self.picked_elsewhere else {}

    def learners(self, features: int) -> list[Learner]:
        def fixed(size: int) -> Learner:
            return learners.BestFeatures((size,), f"Best {count(size, 'feature')}")

        if self.features:
            return [Logistic()]
        if self.size:
            return [fixed(min(self.size, features))]
        sizes = [size for size in _PANEL_SIZES if size <= features]
        return [learners.BestFeatures(sizes, "Size chosen in folds"), *map(fixed, sizes)]

    def described(self, model: Classifier, study: Study) -> tuple[pd.DataFrame, dict[str, Any]]:
        if isinstance(equation := model.rule, Equation):
            table = model.importance[["importance"]].assign(in_panel=True)
            return table.join(equation.odds_ratios(study.scale)), {
                "size": len(table),
                "intercept": equation.intercept,
                "cut_off": equation.cut_off,
                "equation": equation.written(study.feature_names(table.index), study.scale),
            }
        members = model.final_importance > 0
        return model.importance.assign(in_panel=members), {"size": model.setting}

    def what(self, model: Classifier | None = None) -> str:
        if self.features:
            where = "on other samples"
            if not self.picked_elsewhere:
                where = "outside the folds, so its performance is overestimated"
            return (
                f"A panel for '{self.column}' combined {count(len(set(self.features)), 'feature')} "
                f"by Firth's logistic regression; they were picked {where}."
            )
        size = model.setting if model else self.size
        features = count(size, "feature") if size else "features"
        tuned = "" if self.size else ", as was their number"
        return (
            f"A panel for '{self.column}' combined the {features} "
            "with the highest F ratio in a linear discriminant; they were selected inside the "
            f"folds{tuned}."
        )
