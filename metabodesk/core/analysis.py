"""An analysis: from the processed study to tables."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Self

import pandas as pd

from metabodesk.core.context import Context
from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.method import Findings, Method
from metabodesk.core.parameters import param
from metabodesk.core.study import Study

if TYPE_CHECKING:
    from metabodesk.core.pipeline import Pipeline
    from metabodesk.core.processed import Processed

_RESERVED_NAMES = ("processed", "normalized", "imputed", "samples", "features", "removed")


@dataclass(frozen=True, kw_only=True)
class AnalysisContext(Context):
    """Adds the study's history, and the pipeline with which to try other recipes.

    `processed.recipe` has no analyses: a result sees its neighbours only through `among`.
    """

    processed: Processed
    pipeline: Pipeline


@dataclass(frozen=True, kw_only=True, eq=False)
class AnalysisResult(Findings):
    """`tables` are keyed by suffix ("" for the main one). An index named `sample` or `feature`
    links a table to the selection."""

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Analysis(Method):
    implicit: ClassVar[bool] = False  # its views run it with defaults if the recipe lacks it
    slow: ClassVar[bool] = False  # the window runs it in the background lane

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

    def preview(self) -> Self | None:
        """A quicker form that the window shows while this one finishes in the background."""
        return None

    @abstractmethod
    def run(self, study: Study, context: AnalysisContext) -> AnalysisResult: ...
