"""Parameters as data: one declaration feeds validation, TOML, forms and the reference page."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from functools import cache
from types import NoneType, UnionType
from typing import (
    Any,
    ClassVar,
    Literal,
    Self,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.study.metadata import as_text
from metabodesk.core.wording import listing

T = TypeVar("T")


class Picks(Enum):
    """What a text parameter names in the study, so that a form can offer a list."""

    SAMPLE_COLUMN = auto()
    NUMERIC_COLUMN = auto()
    FEATURE_COLUMN = auto()
    LEVEL = auto()  # a value in the sample column that the parameter `of` names
    FEATURE_LEVEL = auto()  # likewise in a feature column
    SAMPLE = auto()
    FEATURE = auto()
    OFFERED = auto()  # only what `Settings.offered` gives


class _Set(Container[object]):
    def __contains__(self, value: object) -> bool:
        return value not in (None, "", ())


IS_SET = _Set()  # for `when`: whatever its value, so long as it has one


def param(
    default: T,
    label: str,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    unit: str = "",
    picks: Picks | None = None,
    of: str = "column",
    unset: str = "off",
    when: Mapping[str, Container[object]] | None = None,
    advanced: bool = False,
    stored: bool = False,
) -> T:
    """Declare a field of type bool, int, float, str, a Literal, `X | None` or `tuple[X, ...]`.

    default, label, help: Its value if none is given, its name in a form, and its tooltip.
    low, high, unit: The limits and the unit of a number.
    picks, of: What a text names in the study; for a level, the parameter that names its column.
    unset: The word for None in forms and TOML, and for an empty list in forms.
    when: A form shows it only when these other parameters have one of the listed values.
    advanced: A form folds it away.
    stored: It holds what was read from a file, so a form has no field for it.

    >>> percentile: float = md.param(99.0, "Percentile", "Where to cap.", low=50, high=100)
    """
    declared = {"label": label, "help": help, "low": low, "high": high, "unit": unit}
    shown = {"picks": picks, "of": of, "unset": unset, "when": when or {}, "advanced": advanced}
    return field(default=default, metadata={"parameter": declared | shown | {"stored": stored}})


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    type: type
    choices: tuple[Any, ...]
    nullable: bool
    many: bool
    label: str
    help: str
    low: float | None
    high: float | None
    unit: str
    picks: Picks | None
    of: str
    unset: str
    when: Mapping[str, Container[object]]
    advanced: bool
    stored: bool

    @property
    def expectation(self) -> str:
        """What a valid value looks like, in words."""
        nouns = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        text = f"one of {listing(self.choices, 30)}" if self.choices else nouns[self.type]
        if self.low is not None:
            text += f" from {self.low:g}"
        if self.high is not None:
            text += f" up to {self.high:g}"
        if self.many:
            text = f"a list, each {text}"
        return f'{text}, or "{self.unset}"' if self.nullable else text

    def checked(self, value: Any) -> Any:
        """The value in its declared type. Raises ValueError where it does not fit."""
        if self.nullable and value in (None, self.unset):
            return None
        if not self.many:
            return self._checked_item(value)
        return tuple(map(self._checked_item, value if isinstance(value, list | tuple) else [value]))

    def _checked_item(self, value: Any) -> Any:
        if isinstance(value, int | float) and not isinstance(value, bool):
            if not math.isfinite(value):
                raise ValueError(value)
            if self.type is str:  # a group named 1, typed without quotes
                value = as_text(value)
            elif self.type is float or (self.type is int and value == int(value)):
                value = self.type(value)
        if isinstance(value, str):
            value = str(value)  # NumPy's strings have no TOML form
        fits_type = type(value) is self.type
        if (
            not fits_type
            or (self.choices and value not in self.choices)
            or (self.low is not None and value < self.low)
            or (self.high is not None and value > self.high)
        ):
            raise ValueError(value)
        return value

    def nearest(self, number: float) -> Any:
        """The valid value closest to a dragged position, to three significant digits."""
        number = float(f"{number:.3g}")
        number = max(number, -math.inf if self.low is None else self.low)
        number = min(number, math.inf if self.high is None else self.high)
        return round(number) if self.type is int else number

    def written(self, value: Any) -> Any:
        """The value as TOML holds it."""
        return self.unset if value is None else list(value) if self.many else value


def parameters(owner: type) -> dict[str, Parameter]:
    """The fields that a dataclass declares with `param`, by name."""
    return _declared(owner)


@cache
def _declared(owner: type) -> dict[str, Parameter]:
    hints = get_type_hints(owner)
    found = {}
    for declared in fields(owner):
        if "parameter" not in declared.metadata:
            continue
        hint = hints[declared.name]
        if nullable := get_origin(hint) in (UnionType, Union):
            (hint,) = set(get_args(hint)) - {NoneType}
        if many := get_origin(hint) is tuple:
            hint = get_args(hint)[0]
        choices = get_args(hint) if get_origin(hint) is Literal else ()
        found[declared.name] = Parameter(
            declared.name,
            declared.default,
            type(choices[0]) if choices else hint,
            choices,
            nullable,
            many,
            **declared.metadata["parameter"],
        )
    return found


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A frozen set of declared parameters, checked when it is made."""

    retired: ClassVar[tuple[str, ...]] = ()  # parameters that a stored recipe may still name

    def __post_init__(self) -> None:
        for name, parameter in parameters(type(self)).items():
            value = getattr(self, name)
            try:
                object.__setattr__(self, name, parameter.checked(value))
            except (ValueError, OverflowError):
                message = f"'{name}' is {value!r}, but must be {parameter.expectation}."
                raise MetaboDeskError(message) from None

    def offered(self, name: str) -> Sequence[str]:
        """What a form lists for a text parameter, besides what that picks from the study."""
        return ()

    def renaming(self, column: str, names: Mapping[str, str]) -> Self:
        """With the levels that it picks from this sample column renamed."""
        changes: dict[str, Any] = {}
        for name, parameter in parameters(type(self)).items():
            if (
                parameter.picks is Picks.LEVEL
                and getattr(self, parameter.of, parameter.of) == column
            ):
                value = getattr(self, name)
                many = isinstance(value, tuple)
                changes[name] = (
                    [names.get(v, v) for v in value] if many else names.get(value, value)
                )
        return replace(self, **changes)
