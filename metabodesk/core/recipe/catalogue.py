"""Finds the steps and analyses: our own by walking their packages, a lab's by its entry point."""

import pkgutil
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.step import Step

PLUGIN_GROUP = "metabodesk.plugins"
_PACKAGES: dict[type, str] = {Step: "metabodesk.core.steps", Analysis: "metabodesk.core.analyses"}


@dataclass(frozen=True)
class Plugin:
    name: str  # of its package, as given to pip
    version: str
    module: ModuleType | None = None
    methods: tuple[type[Method], ...] = ()
    fault: str = ""  # why it was not loaded


@cache
def _names_below(package: str) -> list[str]:
    walk = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    return [found.name for found in walk]


def modules_below(package: str) -> Iterator[ModuleType]:
    return map(import_module, _names_below(package))


def _methods_in(modules: Iterable[ModuleType]) -> list[type[Method]]:
    members = (member for module in modules for member in vars(module).values())
    classes = (member for member in members if isinstance(member, type))
    return list(dict.fromkeys(c for c in classes if issubclass(c, Method) and "kind" in vars(c)))


@cache
def built_in_methods() -> list[type[Method]]:
    return _methods_in(module for name in _PACKAGES.values() for module in modules_below(name))


def find_kind(base: type, kind: str) -> type[Method] | None:
    """The step or analysis of this kind. It imports modules only until it is found, and begins
    with those named most like it, so that a recipe does not wait for methods it does not use."""
    wanted, package = _stems(kind), _PACKAGES[base]

    def unlikeness(name: str) -> tuple[int, int]:
        return len(wanted - _stems(name)), len(_stems(name.rpartition(".")[2]) - wanted)

    for name in sorted(_names_below(package), key=unlikeness):
        for method in _methods_in([import_module(name)]):
            if method.kind == kind and issubclass(method, base):
                return method
    return kinds_of(base).get(kind)


@cache
def _stems(name: str) -> frozenset[str]:
    """The start of each word, so that `scale` is like `scaling`."""
    return frozenset(word[:4] for word in re.split("[._]", name))


@cache
def plugins() -> list[Plugin]:
    """A plug-in that is broken must not keep the program from starting."""
    from importlib.metadata import entry_points

    if not (entries := entry_points(group=PLUGIN_GROUP)):
        return []  # without loading every method
    found, taken = [], {method.kind: method for method in built_in_methods()}
    for entry in sorted(entries, key=lambda entry: entry.value):
        assert entry.dist
        plugin = Plugin(entry.dist.name, entry.dist.version)
        try:
            module = import_module(entry.module)
            own = [m for m in _methods_in([module]) if taken.get(m.kind) is not m]
            for method in own:
                if method.kind in taken:
                    raise MetaboDeskError(f"the kind '{method.kind}' is taken")
                # The menus need these, and build each method with its defaults.
                _ = method().title, issubclass(method, Step) and method.phase
        except Exception as error:
            found.append(replace(plugin, fault=f"{type(error).__name__}: {error}"))
        else:
            taken |= {method.kind: method for method in own}
            found.append(replace(plugin, module=module, methods=tuple(own)))
    return found


def plugin_of(method: Method) -> Plugin | None:
    if type(method).__module__.startswith("metabodesk."):
        return None
    return next((plugin for plugin in plugins() if type(method) in plugin.methods), None)


def kinds_of(base: type) -> dict[str, Any]:
    methods = [*built_in_methods(), *(method for plugin in plugins() for method in plugin.methods)]
    return {method.kind: method for method in methods if issubclass(method, base)}


@cache
def step_kinds() -> dict[str, type[Step[Any]]]:
    return kinds_of(Step)


@cache
def analysis_kinds() -> dict[str, type[Analysis]]:
    return kinds_of(Analysis)
