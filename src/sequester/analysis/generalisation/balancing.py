"""Entropy balancing: the most even weights under which given terms average zero."""

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray

MOST_STEPS = 100
MOST_HALVINGS = 30
# A full step can pile the weight on a rare level, where the curvature is lost as on an edge.
MOST_GROWTH = 4
LEAST_CURVATURE = 1e-13
TOLERANCE = 1e-6


def balance(terms: FloatArray, counts: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Weights for each row of `counts` (samples by cases), and whether they exist.

    `terms` (cases by moments) has its targets subtracted. The weights are proportional to
    counts * exp(terms @ multipliers) and sum to 1; Newton's method finds the multipliers that
    minimise the logarithm of that sum. They exist when 0 lies strictly inside the convex hull of
    the terms of the cases counted.

    >>> weights, found = balance(np.array([[0.0], [1], [2]]) - 10 / 7, np.ones((1, 3)))
    >>> (7 * weights).round(6).tolist(), found.tolist()
    ([[1.0, 2.0, 4.0]], [True])
    """
    basis = _whitened(terms)
    totals = counts.sum(axis=1)
    weights = counts / np.where(totals > 0, totals, 1)[:, None]
    if basis.shape[1] == 0:
        return weights, totals > 0
    found = np.zeros(len(counts), dtype=bool)
    active = np.flatnonzero(totals > 0)
    for _ in range(MOST_STEPS):
        current = weights[active]
        gradient = current @ basis
        curvature = _second_moments(current, basis) - gradient[:, :, None] * gradient[:, None, :]
        curved = np.linalg.eigvalsh(curvature)[:, 0] > LEAST_CURVATURE
        steps = np.linalg.solve(curvature[curved], -gradient[curved, :, None])[:, :, 0]
        active = active[curved]
        weights[active] = _tilted(current[curved], steps @ basis.T)
        # Towards a target on the edge of the hull the gradient vanishes too, but not the step.
        settled = np.abs(steps).max(axis=1) < TOLERANCE
        found[active[settled]] = True
        active = active[~settled]
        if len(active) == 0:
            break
    return weights, found


def _whitened(terms: FloatArray) -> FloatArray:
    """The same constraints as orthogonal terms of unit size, without the redundant ones."""
    sizes = np.sqrt(np.mean(terms**2, axis=0))
    scaled = terms[:, sizes > 0] / sizes[sizes > 0]
    values, vectors = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    kept = values > 1e-12
    return np.asarray(scaled @ (vectors[:, kept] / np.sqrt(values[kept])))


def _second_moments(weights: FloatArray, basis: FloatArray) -> FloatArray:
    return np.stack([(weights * term) @ basis for term in basis.T], axis=1)


def _tilted(weights: FloatArray, exponents: FloatArray) -> FloatArray:
    """Multiply by exp(exponents), halving them in each sample until the objective falls."""
    centre = np.einsum("ij,ij->i", weights, exponents)
    exponents -= centre[:, None]
    shrink = np.maximum(1, exponents.max(axis=1) / MOST_GROWTH)
    exponents /= shrink[:, None]
    centre /= shrink
    tilted = weights * np.exp(exponents)
    for _ in range(MOST_HALVINGS):
        worse = np.log(tilted.sum(axis=1)) + centre > 1e-12
        if not worse.any():
            break
        exponents[worse] /= 2
        centre[worse] /= 2
        tilted[worse] = weights[worse] * np.exp(exponents[worse])
    return np.asarray(tilted / tilted.sum(axis=1, keepdims=True))
