"""A step: fitted on the injections that are not excluded, then applied to all."""

from abc import abstractmethod
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, ClassVar, Generic, TypeVar

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.method import Findings, Method
from metabodesk.core.study.derived import derived_features
from metabodesk.core.study.study import Study

Fit = TypeVar("Fit")


class Phase(Enum):
    FILTER = "Filter"
    CORRECT = "Correct"
    NORMALIZE = "Normalize"
    QUANTIFY = "Quantify"
    IMPUTE = "Impute"
    ANNOTATE = "Annotate"
    TRANSFORM = "Transform"
    SCALE = "Scale"


RESCALING = (Phase.CORRECT, Phase.NORMALIZE, Phase.QUANTIFY)


@dataclass(frozen=True, kw_only=True, eq=False)
class StepResult(Findings):
    """What a step returns.

    study: With the new values.
    removed_samples, removed_features: The reason for each id that left.
    outcome, remark, warnings, diagnostics, sentence: As for an AnalysisResult.

    >>> result = md.StepResult(study=md.read("table.csv"), outcome="Nothing changed")
    """

    study: Study
    removed_samples: dict[str, str] = field(default_factory=dict)
    removed_features: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Step(Method, Generic[Fit]):
    """A method that changes the values. docs/plugins.md shows how to write one.

    optional: Skip it, rather than fail, where it is NotApplicable.
    enabled: False switches it off.
    assays: In a study of several, those that it is for; by default all. It gets one at a time.

    >>> isinstance(md.Recipe.preset("standard").steps[0], md.Step)
    True
    """

    phase: ClassVar[Phase]
    judges_injections: ClassVar[bool] = False  # it sets them aside as failed
    # Of a normalization: it assumes that most features do not change. The default test checks that.
    from_the_values: ClassVar[bool] = True
    # It gets all assays as one study, and may add, remove and describe features but not alter them.
    across_assays: ClassVar[bool] = False

    assays: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        names: Any = self.assays if isinstance(self.assays, list | tuple) else [self.assays]
        if not all(isinstance(name, str) for name in names):
            raise MetaboDeskError("'assays' must be a list of names, such as [\"neg\"].")
        if names and not self.can_differ_by_assay:
            raise MetaboDeskError(f"{self.title} is the same for all assays. Remove 'assays'.")
        object.__setattr__(self, "assays", tuple(names))

    @property
    def can_differ_by_assay(self) -> bool:
        return not self.across_assays and self.phase is not Phase.SCALE

    def check(self, study: Study) -> None:
        super().check(study)
        # No NotApplicable: an optional normalization must not be skipped for this.
        if self.phase in RESCALING and derived_features(study).any():
            raise MetaboDeskError(
                "This step would take a ratio or sum for a measured feature. Add those after it."
            )

    def is_for(self, assay: str) -> bool:
        return assay in self.assays or not self.assays

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        """The sample columns whose labels enter the fit. Empty for a blind step."""
        return ()

    @property
    def needs_labels_to_apply(self) -> bool:
        """True where an unlabelled sample cannot be processed, so that no model may follow."""
        return False

    @property
    def refit_in_folds(self) -> bool:
        return self.phase is Phase.SCALE or bool(self.outcome_columns)

    @abstractmethod
    def fit(self, study: Study, context: Context) -> Fit:
        """Learn from the rows that are not excluded. A model's fold excludes its test rows."""

    @abstractmethod
    def apply(self, study: Study, fit: Fit, context: Context) -> StepResult:
        """Process every row of the study that was given to `fit`."""

    def run(self, study: Study, context: Context) -> StepResult:
        self.check(study)
        context.progress(0.0)
        fit = self.fit(study, context.part(0, 2))
        context.progress(0.5)
        return self.apply(study, fit, context.part(1, 2))
