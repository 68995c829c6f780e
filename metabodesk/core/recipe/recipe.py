"""The recipe: everything that was done to a study, and its TOML form."""

from __future__ import annotations

import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeVar

import tomli_w

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.catalogue import find_kind, kinds_of, plugin_of, plugins
from metabodesk.core.recipe.edits import Edit, Exclusion, Keep, Target
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.named_files import files_beside
from metabodesk.core.recipe.parameters import Settings, parameters
from metabodesk.core.recipe.processing import Processing
from metabodesk.core.recipe.repairs import Repair
from metabodesk.core.recipe.step import Step
from metabodesk.core.recipe.unavailable import Unavailable, stand_in
from metabodesk.core.resources import RESOURCES
from metabodesk.core.study.amounts import is_panel
from metabodesk.core.study.study import Study
from metabodesk.core.wording import suggestion

FORMAT = 1
_PRESETS = RESOURCES / "presets"
_SWITCHES = {"optional": False, "enabled": True}
Section = Literal["steps", "analyses"]
S = TypeVar("S", bound=Settings)


@dataclass(frozen=True, kw_only=True)
class Recipe(Processing):
    """All that is done to a study. Get one with `preset`, `load` or `from_toml`; see `to_toml`.

    steps, analyses: The processing steps in their order, and the analyses of their result.
    edits, exclusions, keeps: Changed metadata; what is left out; what no filter may remove.
    repairs: Values that were integrated again or filled in from the raw files.
    seed: For all random numbers, so that a result can be repeated.

    >>> standard = md.Recipe.preset("standard")
    >>> without_analyses = md.Recipe(steps=standard.steps, seed=1)
    """

    analyses: tuple[Analysis, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        names = Counter(analysis.table_name().lower() for analysis in self.analyses)
        if repeated := [name for name, times in names.items() if times > 1]:
            raise MetaboDeskError(
                f"Two analyses would both write the table '{repeated[0]}'. Give one a 'name'."
            )

    @staticmethod
    def preset_names() -> list[str]:
        return sorted(entry.name.removesuffix(".toml") for entry in _PRESETS.iterdir())

    @classmethod
    def preset(cls, name: str) -> Recipe:
        """Return a built-in recipe.

        name: `standard`, `lcms`, `gcms`, `targeted`, `proteomics` or `none`.

        >>> md.Recipe.preset("none").steps
        ()
        """
        if name not in cls.preset_names():
            raise MetaboDeskError(f"No preset '{name}'. {suggestion(name, cls.preset_names())}")
        return cls.from_toml((_PRESETS / f"{name}.toml").read_text("utf-8"))

    @classmethod
    def default_for(cls, study: Study) -> Recipe:
        """Return the preset `targeted` for a panel that is to be quantified, else `standard`.

        study: The raw data.

        >>> md.Recipe.default_for(md.read("table.csv")) == md.Recipe.preset("standard")
        True
        """
        return cls.preset("targeted" if is_panel(study) else "standard")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Recipe:
        """Return the recipe in a file.

        path: A TOML file, such as the `recipe.toml` that `write_results` writes.

        >>> _ = Path("mine.toml").write_text("seed = 7")
        >>> md.Recipe.load("mine.toml").seed
        7
        """
        try:
            with files_beside(Path(path)):
                return cls.from_toml(Path(path).read_text("utf-8-sig"))
        except OSError as error:
            raise MetaboDeskError(f"{path}: cannot be read ({error.strerror}).") from error
        except UnicodeDecodeError as error:
            raise MetaboDeskError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
        except MetaboDeskError as error:
            raise MetaboDeskError(f"{path}: {error}") from error

    @classmethod
    def from_toml(cls, text: str) -> Recipe:
        """Return the recipe that a text describes.

        text: TOML, in the form that docs/command-line.md shows.

        >>> md.Recipe.from_toml('step = [{kind = "log", base = 10}]').steps[0].base
        10.0
        """
        try:
            document = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise MetaboDeskError(f"The recipe is not valid TOML: {error}.") from error
        if (version := document.get("format", FORMAT)) != FORMAT:
            raise MetaboDeskError(
                f"The recipe has format {version!r}, and this MetaboDesk reads format {FORMAT}. "
                "Open it with a newer version."
            )
        sections = "edit", "exclude", "keep", "repair", "step", "analysis"
        _check_keys(document, ["format", "seed", *sections])
        return cls(
            seed=document.get("seed", 0),
            edits=_section(document, "edit", lambda entry: _settings(Edit, entry)),
            exclusions=_section(document, "exclude", lambda entry: _settings(Exclusion, entry)),
            keeps=_section(document, "keep", lambda entry: _settings(Keep, entry)),
            repairs=_section(document, "repair", lambda entry: _settings(Repair, entry)),
            steps=_section(document, "step", lambda entry: _method(Step, entry)),
            analyses=_section(document, "analysis", lambda entry: _method(Analysis, entry)),
        )

    def to_toml(self) -> str:
        """Return the recipe as TOML. Defaults are written out, in case a later version changes one.

        >>> recipe = md.Recipe.preset("standard")
        >>> md.Recipe.from_toml(recipe.to_toml()) == recipe
        True
        """
        by_hand: dict[str, Iterable[Target]]
        by_hand = {"edit": self.edits, "exclude": self.exclusions, "keep": self.keeps}
        by_hand["repair"] = self.repairs
        entries = [
            (section, {key: value for key, value in asdict(target).items() if value})
            for section, targets in by_hand.items()
            for target in targets
        ]
        entries += [("step", _written(step)) for step in self.steps]
        entries += [("analysis", _written(analysis)) for analysis in self.analyses]
        tables = [f"[[{section}]]\n{tomli_w.dumps(entry)}" for section, entry in entries]
        return "\n".join([f"format = {FORMAT}\nseed = {self.seed}\n", *tables])

    def editing(self, edits: Iterable[Edit]) -> Recipe:
        """With these edits, which replace earlier ones of the same cells."""
        cells = {(e.place, e.column): e for e in (*self.edits, *edits)}
        return replace(self, edits=tuple(cells.values()))

    def renaming(self, study: Study, column: str, names: Mapping[str, str]) -> Recipe:
        """With a sample column's levels renamed, also in the methods that name them."""
        edits = [
            Edit(sample=sample, column=column, value=names[level])
            for sample, level in zip(study.samples.index, study.labels(column), strict=True)
            if names.get(level, level) != level
        ]
        return replace(
            self.editing(edits),
            steps=tuple(step.renaming(column, names) for step in self.steps),
            analyses=tuple(analysis.renaming(column, names) for analysis in self.analyses),
        )

    def excluding(self, exclusions: Iterable[Exclusion]) -> Recipe:
        targets = {e.place: e for e in (*self.exclusions, *exclusions)}
        return replace(self, exclusions=tuple(targets.values()))

    def repairing(self, repairs: Iterable[Repair]) -> Recipe:
        """With these repairs, which replace earlier ones of the same features."""
        latest = {repair.feature: repair for repair in (*self.repairs, *repairs)}
        return replace(self, repairs=tuple(latest.values()))

    def replacing(self, section: Section, index: int, *methods: Method) -> Recipe:
        """With `methods` in the place of one step or analysis; with none, it is removed."""
        old = getattr(self, section)
        changed: dict[str, Any] = {section: (*old[:index], *methods, *old[index + 1 :])}
        return replace(self, **changed)

    def adding(self, analysis: Analysis) -> Recipe:
        """With one more analysis, numbered if its name is taken."""
        taken = {other.table_name().lower() for other in self.analyses}
        if (name := analysis.table_name()).lower() in taken:
            free = next(n for n in count(2) if f"{name}_{n}".lower() not in taken)
            analysis = replace(analysis, name=f"{name}_{free}")
        return replace(self, analyses=(*self.analyses, analysis))


def _check_keys(entry: Mapping[str, Any], known: list[str]) -> None:
    if unknown := [key for key in entry if key not in known]:
        raise MetaboDeskError(f"'{unknown[0]}' is not known here. {suggestion(unknown[0], known)}")


def _section(
    document: Mapping[str, Any], name: str, build: Callable[[dict[str, Any]], S]
) -> tuple[S, ...]:
    entries = document.get(name, [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise MetaboDeskError(f"Start each {name} with [[{name}]], in double brackets.")
    built = []
    for number, entry in enumerate(entries, 1):
        try:
            built.append(build(entry))
        except MetaboDeskError as error:
            raise MetaboDeskError(f"[[{name}]] number {number}: {error}") from error
    return tuple(built)


def _settings(owner: type[S], entry: Mapping[str, Any]) -> S:
    _check_keys(entry, list(parameters(owner)))
    return owner(**entry)


def _method(base: type, entry: Mapping[str, Any]) -> Any:
    kind, plugin = str(entry.get("kind", "")), entry.get("plugin")
    if wrong := [name for name in _SWITCHES if not isinstance(entry.get(name, True), bool)]:
        raise MetaboDeskError(f"'{wrong[0]}' must be true or false.")
    given = {key: value for key, value in entry.items() if key not in ("kind", "plugin")}
    undeclared = [*_SWITCHES, *["assays"] * (base is Step)]
    try:
        if (method := find_kind(base, kind)) is None:
            raise MetaboDeskError(f"There is no kind '{kind}'. {suggestion(kind, kinds_of(base))}")
        given = {key: value for key, value in given.items() if key not in method.retired}
        _check_keys(given, [*undeclared, *parameters(method)])
        return method(**given)
    except MetaboDeskError as error:
        if not plugin:
            raise
        common = {key: given[key] for key in (*undeclared, *parameters(base)) if key in given}
        kept = tomli_w.dumps({key: value for key, value in entry.items() if key not in common})
        return stand_in(base, kind)(entry=kept, reason=_fault(plugin, error), **common)


def _fault(name: str, error: MetaboDeskError) -> str:
    if (plugin := next((found for found in plugins() if found.name == name), None)) is None:
        return f"It needs the plug-in '{name}', which is not installed."
    if plugin.fault:
        return f"It needs the plug-in '{name}', which could not be loaded ({plugin.fault})."
    return f"Version {plugin.version} of the plug-in '{name}' cannot read it. {error}"


def _written(method: Method) -> dict[str, Any]:
    entry: dict[str, Any] = {"kind": method.kind}
    if isinstance(method, Unavailable):
        entry = tomllib.loads(method.entry)
    elif plugin := plugin_of(method):
        entry["plugin"] = plugin.name
    entry |= {key: not usual for key, usual in _SWITCHES.items() if getattr(method, key) != usual}
    if isinstance(method, Step) and method.assays:
        entry["assays"] = list(method.assays)
    declared = parameters(type(method))
    return entry | {name: declared[name].written(getattr(method, name)) for name in declared}
