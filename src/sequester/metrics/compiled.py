"""Compile a loop with Numba, but only once there is enough work to repay importing it."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

INTERPRETED_WEIGHTS = 10_000
"""Loops run in Python until one of them has seen this many weights. The results are the same."""
_LANES_PER_STEP, _ROWS_PER_STEP = 2000, 5
"""So many lanes, or rows of them, count as one weight. It is about what repays loading Numba."""

_COMPILING, _LOADED = threading.Lock(), threading.Event()
_UNREGISTERED: list[Callable[..., Any]] = []

Helper = TypeVar("Helper", bound=Callable[..., Any])


def inlined(helper: Helper) -> Helper:
    """Let kernels in the same file call this function."""
    _UNREGISTERED.append(helper)
    return helper


class Kernel:
    """A loop whose first argument is a block of weights, and which fills the arrays it is given.

    `uncompiled` does the same work while there is little of it, if the loop itself is too slow.
    """

    def __init__(
        self, loop: Callable[..., None], uncompiled: Callable[..., None] | None = None
    ) -> None:
        self.__doc__ = loop.__doc__
        self._loop = loop
        self._uncompiled = uncompiled or loop
        self._compiled: Callable[..., None] | None = None
        self._weights_seen = 0

    def __call__(self, weights: Any, *arguments: Any, work: int | None = None) -> None:
        """Run the loop. `work` counts its steps in Python, if they are not one for each weight."""
        self._weights_seen += weights.size if work is None else work
        if self._weights_seen <= INTERPRETED_WEIGHTS and not _LOADED.is_set():
            with np.errstate(all="ignore"):
                self._uncompiled(weights, *arguments)
            return
        with _COMPILING:
            if self._compiled is None:
                self._compiled = _compile(self._loop)
        self._compiled(weights, *arguments)


class LaneKernel(Kernel):
    """A loop over rows that takes their weightings as lanes, so that Python pays by the row."""

    def __call__(self, weights: Any, *arguments: Any, work: int | None = None) -> None:
        work = 1 + len(weights) // _ROWS_PER_STEP + weights.size // _LANES_PER_STEP
        super().__call__(np.ascontiguousarray(weights), *arguments, work=work)


def _compile(loop: Callable[..., None]) -> Callable[..., None]:
    import numba.extending

    import sequester.metrics.vectors  # noqa: F401

    _LOADED.set()
    while _UNREGISTERED:
        numba.extending.register_jitable(_UNREGISTERED.pop())
    compiled: Callable[..., None]
    try:
        compiled = numba.njit(loop, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # Neither the install folder nor the user's cache can be written.
        compiled = numba.njit(loop, nogil=True, error_model="numpy")
    return compiled
