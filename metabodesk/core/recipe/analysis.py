"""An analysis: from the processed study to tables."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, Self, TypeVar

import pandas as pd

from metabodesk.core.errors import MetaboDeskError, Need, NotApplicable
from metabodesk.core.progress import Progress
from metabodesk.core.recipe.context import Context
from metabodesk.core.recipe.edits import Target
from metabodesk.core.recipe.method import Findings, Method
from metabodesk.core.recipe.parameters import param
from metabodesk.core.recipe.processed import Processed, Stage, Status
from metabodesk.core.study.study import Study

T = TypeVar("T")
_RESERVED_NAMES = ("processed", "normalized", "imputed", "samples", "features", "removed")


@dataclass(frozen=True, kw_only=True)
class AnalysisContext(Context):
    """Adds the study's history, and the pipeline with which to try other recipes."""

    processed: Processed
    pipeline: Runner


@dataclass(frozen=True, kw_only=True, eq=False)
class AnalysisResult(Findings):
    """What an analysis returns.

    tables: By suffix, "" for the main one. An index named sample or feature links to the plots.
    outcome: One short line, for the card.
    remark: One more sentence, for the open card and the summary.
    warnings: Sentences, each under a stable name.
    diagnostics: Typed values that views draw.
    sentence: Replaces the method's own, where the data decided what was done.

    >>> result = md.AnalysisResult(outcome="1 row", tables={"": pd.DataFrame({"median": [1.0]})})
    """

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Analysis(Method):
    """A method that makes tables. docs/plugins.md shows how to write one.

    name: Names its tables; by default, its kind.
    optional: Skip it, rather than fail, where it is NotApplicable.
    enabled: False switches it off.

    >>> [analysis.kind for analysis in md.Recipe.preset("standard").analyses]
    ['pca', 'compare']
    """

    implicit: ClassVar[bool] = False  # its views run it with defaults if the recipe lacks it
    slow: ClassVar[bool] = False  # the window runs it in the background lane
    per_assay: ClassVar[bool] = False  # it judges a run, and so gets one assay at a time
    whole_samples: ClassVar[bool] = False  # it can use only the samples that every assay has

    name: str = param("", "Name", "Names the result tables; by default, the kind.", advanced=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        fit_for_a_file = all(letter.isalnum() or letter in "_-+ " for letter in self.name)
        if not fit_for_a_file or len(self.name) > 80 or self.name.lower() in _RESERVED_NAMES:
            raise MetaboDeskError(
                f"The name '{self.name}' cannot be given to a result file. Use up to 80 letters, "
                f"digits, spaces, _, + or -, and none of {', '.join(_RESERVED_NAMES)}."
            )

    def table_name(self, suffix: str = "") -> str:
        return "_".join(filter(None, [self.name or self.kind, suffix]))

    def among(self, analyses: tuple[Analysis, ...]) -> Self:
        """This analysis as it runs beside these: one that examines the others takes them in."""
        return self

    def midway(self) -> Self:
        """The form that the window shows of the data at an earlier step."""
        return self

    @property
    def shown_name(self) -> str:
        """The user's name for it, or else its title, with the number that tells it from others."""
        number = self.name.removeprefix(f"{self.kind}_")
        return (
            f"{self.title} {number}"
            if number != self.name and number.isdigit()
            else self.name or self.title
        )

    def preview(self) -> Self | None:
        """A quicker form that the window shows while this one finishes in the background."""
        return None

    @abstractmethod
    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult: ...


@dataclass(frozen=True, eq=False)
class Analysed:
    """An analysis with its result. One that did not run has no tables, and says why."""

    analysis: Analysis
    status: Status
    result: AnalysisResult
    need: Need | None = None
    assays: Mapping[str, Analysed] = field(default_factory=dict)  # if it ran on each by itself

    @property
    def headline(self) -> str:
        return self.status.headline(self.result.outcome)

    def require(self, wanted: type[T]) -> T:
        """A diagnostic. Raises NotApplicable, with the reason, where the analysis did not run."""
        if (found := self.result.diagnostic(wanted)) is None:
            raise NotApplicable(self.result.outcome, self.need)
        return found

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {self.analysis.table_name(key): table for key, table in self.result.tables.items()}


class Runner(Protocol):
    """The pipeline, as an analysis sees it."""

    def rerun(
        self,
        processed: Processed,
        progress: Progress,
        *,
        restoring: Collection[Target] = (),
        without: Collection[Stage] = (),
    ) -> Processed: ...

    def analyse(self, processed: Processed, analysis: Analysis, progress: Progress) -> Analysed: ...
