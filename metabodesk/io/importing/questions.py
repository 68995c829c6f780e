"""What the import asks when a file can be read in more than one way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from metabodesk.io.importing.choices import Choices, ImportFault


@dataclass(frozen=True)
class Answer:
    """One reading of a file, and the import options that give it."""

    title: str
    options: Mapping[str, Any]

    def applied_to(self, choices: Choices) -> Choices:
        """Roles and confirmations add to the earlier ones; other options replace theirs."""
        options = dict(self.options)
        options["columns"] = {**choices.columns, **options.get("columns", {})}
        options["accept"] = tuple(dict.fromkeys((*choices.accept, *options.get("accept", ()))))
        return replace(choices, **options)

    @property
    def flags(self) -> str:
        """As they are typed on the command line."""
        pairs = []
        for name, value in self.options.items():
            if name == "columns":
                pairs += [("column", f"{header}={role}") for header, role in value.items()]
            else:
                pairs += [(name, each) for each in _several(value)]
        return " ".join(
            " ".join([f"--{name.replace('_', '-')}", *(_quoted(str(v)) for v in _several(values))])
            for name, values in pairs
        )


class Question(ImportFault):
    """The file can be read in several ways. Nothing is imported until one is chosen.

    doubt: What is unclear, as a sentence.
    answers: Each has a `title`, and the `options` of `read` that give this reading.

    >>> try:
    ...     study = md.read("table.csv")
    ... except md.Question as question:
    ...     study = md.read("table.csv", **question.answers[0].options)
    """

    def __init__(
        self, doubt: str, answers: Sequence[Answer], cell: tuple[str, int, int] | None = None
    ) -> None:
        ways = "".join(f"\n  {answer.title}: {answer.flags}" for answer in answers)
        super().__init__(f"{doubt} Choose with an import option:{ways}", cell=cell)
        self.doubt, self.answers = doubt, tuple(answers)


def _several(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _quoted(word: str) -> str:
    """Double quotes work in Windows' shells and in Unix's."""
    return word if all(letter.isalnum() or letter in "_-=./" for letter in word) else f'"{word}"'
