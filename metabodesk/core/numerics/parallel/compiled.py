"""Compiles the few loops that NumPy cannot vectorise. Import their modules only when needed."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Serial and free of the GIL, so that `map_blocks` spreads it over the cores."""
    compiler: Any = partial(numba.njit, nogil=True, error_model="numpy")
    try:
        return cast(Function, compiler(cache=True)(function))
    except RuntimeError:  # no folder for the cache may be written, so compile at each start
        return cast(Function, compiler()(function))
