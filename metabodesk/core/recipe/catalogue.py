"""Finds the steps and analyses: our own by walking their packages, a lab's by its entry point."""

import pkgutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.method import Method
from metabodesk.core.recipe.step import Step

PLUGIN_GROUP = "metabodesk.plugins"


@dataclass(frozen=True)
class Plugin:
    name: str  # of its package, as given to pip
    version: str
    module: ModuleType | None = None
    methods: tuple[type[Method], ...] = ()
    fault: str = ""  # why it was not loaded


def modules_below(package: str) -> Iterator[ModuleType]:
    for found in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        yield import_module(found.name)


def _methods_in(modules: Iterable[ModuleType]) -> list[type[Method]]:
    members = (member for module in modules for member in vars(module).values())
    classes = (member for member in members if isinstance(member, type))
    return list(dict.fromkeys(c for c in classes if issubclass(c, Method) and "kind" in vars(c)))


@cache
def built_in_methods() -> list[type[Method]]:
    return _methods_in(
        [*modules_below("metabodesk.core.steps"), *modules_below("metabodesk.core.analyses")]
    )


@cache
def plugins() -> list[Plugin]:
    """A plug-in that is broken must not keep the program from starting."""
    found, taken = [], {method.kind: method for method in built_in_methods()}
    for entry in sorted(entry_points(group=PLUGIN_GROUP), key=lambda entry: entry.value):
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
    return next((plugin for plugin in plugins() if type(method) in plugin.methods), None)


def _kinds(base: type) -> dict[str, Any]:
    methods = [*built_in_methods(), *(method for plugin in plugins() for method in plugin.methods)]
    return {method.kind: method for method in methods if issubclass(method, base)}


@cache
def step_kinds() -> dict[str, type[Step[Any]]]:
    return _kinds(Step)


@cache
def analysis_kinds() -> dict[str, type[Analysis]]:
    return _kinds(Analysis)
