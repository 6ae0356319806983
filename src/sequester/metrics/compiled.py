"""Compile a loop with Numba, but only once there is enough work to repay importing it."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

INTERPRETED_WEIGHTS = 10_000
"""A loop runs in Python until it has seen this many weights. The results are the same."""

_COMPILING = threading.Lock()
_UNREGISTERED: list[Callable[..., Any]] = []

Helper = TypeVar("Helper", bound=Callable[..., Any])


def inlined(helper: Helper) -> Helper:
    """Let kernels in the same file call this function."""
    _UNREGISTERED.append(helper)
    return helper


class Kernel:
    """A loop whose first argument is a block of weights, and which fills the arrays it is given."""

    def __init__(self, loop: Callable[..., None]) -> None:
        self.__doc__ = loop.__doc__
        self._loop = loop
        self._compiled: Callable[..., None] | None = None
        self._weights_seen = 0

    def __call__(self, weights: Any, *arguments: Any, work: int | None = None) -> None:
        """Run the loop. `work` stands for the number of weights, where that understates it."""
        self._weights_seen += weights.size if work is None else work
        if self._weights_seen <= INTERPRETED_WEIGHTS:
            with np.errstate(all="ignore"):
                self._loop(weights, *arguments)
            return
        with _COMPILING:
            if self._compiled is None:
                self._compiled = _compile(self._loop)
        self._compiled(weights, *arguments)


def _compile(loop: Callable[..., None]) -> Callable[..., None]:
    import numba.extending

    while _UNREGISTERED:
        numba.extending.register_jitable(_UNREGISTERED.pop())
    compiled: Callable[..., None]
    try:
        compiled = numba.njit(loop, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # Neither the install folder nor the user's cache can be written.
        compiled = numba.njit(loop, nogil=True, error_model="numpy")
    return compiled
