"""Finds the steps and analyses, so that adding one means adding only its class."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from metabodesk.core.recipe.analysis import Analysis
from metabodesk.core.recipe.step import Step


def modules_below(package: str) -> Iterator[ModuleType]:
    for found in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        yield import_module(found.name)


def _kinds(package: str, base: type) -> dict[str, Any]:
    return {
        vars(member)["kind"]: member
        for module in modules_below(package)
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, base) and "kind" in vars(member)
    }


@cache
def step_kinds() -> dict[str, type[Step[Any]]]:
    return _kinds("metabodesk.core.steps", Step)


@cache
def analysis_kinds() -> dict[str, type[Analysis]]:
    return _kinds("metabodesk.core.analyses", Analysis)
