"""The declaration that steps and analyses share."""

import inspect
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from metabodesk.core.recipe.parameters import Settings
from metabodesk.core.study.requirements import Requirement
from metabodesk.core.study.study import Study

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Method(Settings, ABC):
    """A subclass that sets `kind` is offered to users; its docstring is its help."""

    kind: ClassVar[str]
    title: ClassVar[str]
    citations: ClassVar[tuple[str, ...]] = ()
    requires: ClassVar[tuple[Requirement, ...]] = ()

    optional: bool = False
    enabled: bool = True

    @classmethod
    def description(cls, *, brief: bool = False) -> str:
        """The docstring on one line; if `brief`, only its first paragraph."""
        text = inspect.getdoc(cls) or ""
        return " ".join((text.partition("\n\n")[0] if brief else text).split())

    def check(self, study: Study) -> None:
        """Raise NotApplicable where the study lacks something that is needed."""
        for requirement in self.requires:
            requirement.check(study)

    def memory_needed(self, study: Study) -> float:
        """About the most bytes that it allocates. Methods with square matrices say more."""
        return 3.0 * study.values.nbytes

    @abstractmethod
    def sentence(self) -> str:
        """What was done, in the past tense, for a paper's methods section."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Findings:
    """What a method has to say of its run."""

    outcome: str
    remark: str = ""
    warnings: dict[str, str] = field(default_factory=dict)
    diagnostics: tuple[object, ...] = ()
    sentence: str = ""

    def diagnostic(self, wanted: type[T]) -> T | None:
        return next((found for found in self.diagnostics if isinstance(found, wanted)), None)
