"""Numba's decorator, with the types of what it decorates kept."""

from collections.abc import Callable
from typing import cast

from numba import njit


def compiled[Function: Callable[..., object]](function: Function) -> Function:
    return cast(Function, njit(cache=True, error_model="numpy")(function))
