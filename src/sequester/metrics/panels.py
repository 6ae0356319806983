"""Stand a few points in for many cases, in sums of a function that is smooth in x."""

from typing import NamedTuple

import numpy as np

from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.weighted import Weights, group_sums


class Panels(NamedTuple):
    """Stretches of x, each with Chebyshev nodes among which its cases share their weight."""

    panel: IntArray
    shares: FloatArray
    x: FloatArray
    """The nodes."""
    group: IntArray
    """The group of each node."""

    def masses(self, weights: Weights) -> FloatArray:
        """Return the weight of each node, as (nodes, weightings). Some may be negative."""
        n_panels = len(self.x) // self.shares.shape[1]
        return group_sums(weights, self.panel, n_panels, self.shares).reshape(len(self.x), -1)


def panels(x: FloatArray, group: IntArray, width: float, n_nodes: int, most: int) -> Panels | None:
    """Cut each group's x into panels, unless that takes more than `most` nodes. -1 is left out.

    A polynomial of degree below `n_nodes` has the same weighted sum over nodes as over cases.

    >>> few = panels(np.array([0.1, 0.2, 0.4, 0.9]), np.array([0, 0, 0, -1]), 1.0, 3, 3)
    >>> round(float(few.x**2 @ few.masses(np.ones((4, 1)))[:, 0]), 12)
    0.21
    """
    start, n_groups = np.floor(x / width), group.max(initial=0) + 1
    keys, panel = np.unique(start * n_groups + np.maximum(group, 0), return_inverse=True)
    if len(keys) * n_nodes > most:
        return None
    nodes = (np.cos(np.pi * (np.arange(n_nodes) + 0.5) / n_nodes) + 1) / 2
    within, shares = x / width - start, np.ones((n_nodes, len(x)))
    for column, node in enumerate(nodes):  # Lagrange's basis polynomials.
        for other in np.delete(nodes, column):
            shares[column] *= (within - other) / (node - other)
    starts, groups = np.divmod(keys, n_groups)
    return Panels(
        np.where(group >= 0, panel, -1),
        np.ascontiguousarray(shares.T),
        ((starts[:, None] + nodes) * width).ravel(),
        np.repeat(groups.astype(np.intp), n_nodes),
    )
