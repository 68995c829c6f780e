"""Compiles the few loops that NumPy cannot vectorise. Import their modules only when needed."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Serial and free of the GIL, so that `map_blocks` spreads it over the cores."""
    compiler: Any = numba.njit
    return cast(Function, compiler(nogil=True, cache=True, error_model="numpy")(function))
