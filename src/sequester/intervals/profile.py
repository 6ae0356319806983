"""Profile-likelihood limits for the fitted values of a logistic regression.

Wald's limits open out to 0 and 1 where every case has the same outcome. These do not.
"""

from dataclasses import dataclass

import numpy as np

from sequester.metrics.arrays import FloatArray, expit

_MOST_STEPS = 30
_PULLS = (1, 10, 100, 1e3, 1e4, 1e5)
"""A limit falls short by one standard error over the pull."""


@dataclass(frozen=True)
class LogisticLikelihood:
    """Binomial counts with a row of `basis` each. Coefficients may be stacked, one set per row."""

    basis: FloatArray
    hits: FloatArray
    trials: FloatArray

    def value(self, coefficients: FloatArray) -> FloatArray:
        log_odds = coefficients @ self.basis.T
        # This is np.logaddexp(0, log_odds), several times as fast.
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        return np.asarray(log_odds @ self.hits - softplus @ self.trials)

    def score(self, coefficients: FloatArray) -> FloatArray:
        return (self.hits - self.trials * expit(coefficients @ self.basis.T)) @ self.basis

    def information(self, coefficients: FloatArray) -> FloatArray:
        fitted = expit(coefficients @ self.basis.T)
        weights = self.trials * fitted * (1 - fitted)
        return np.asarray((self.basis.T * weights[..., None, :]) @ self.basis)

    def maximum(self) -> FloatArray | None:
        """Return the likeliest coefficients, or None where they are not finite and unique."""
        coefficients = np.zeros(self.basis.shape[1])
        for _ in range(_MOST_STEPS):
            information = self.information(coefficients)
            if not np.linalg.cond(information) < 1e12:
                return None
            step = np.linalg.solve(information, self.score(coefficients))
            coefficients = coefficients + step
            if np.abs(step).max() < 1e-7:
                return coefficients
        return None

    def highest(self, rows: FloatArray, best: FloatArray, z: FloatArray) -> FloatArray:
        """Return each row's greatest log odds among fits within its z²/2 of the `best` one.

        Those fits form a convex set, so a log barrier, pulled ever harder, finds its edge.
        """
        se = np.sqrt((rows * np.linalg.solve(self.information(best), rows.T).T).sum(axis=1))
        floor = self.value(best) - z**2 / 2
        fits = np.tile(best, (len(rows), 1))
        for pull in _PULLS:
            fits = self._climb(fits, rows * (pull / se)[:, None], floor)
        return np.asarray((rows * fits).sum(axis=1))

    def _climb(self, fits: FloatArray, pull: FloatArray, floor: FloatArray) -> FloatArray:
        """Maximise pull · fit + ln(likelihood - floor) by Newton's method, for every row."""
        for _ in range(_MOST_STEPS):
            slack = (self.value(fits) - floor)[:, None]
            inwards = self.score(fits) / slack
            curvature = self.information(fits) / slack[..., None]
            curvature += inwards[:, :, None] * inwards[:, None, :]
            step = (np.linalg.pinv(curvature, hermitian=True) @ (pull + inwards)[..., None])[..., 0]
            if ((pull + inwards) * step).sum(axis=1).max() < 0.01:
                break
            too_far, least = np.arange(len(fits)), floor + slack[:, 0] / 10
            for _ in range(_MOST_STEPS):
                too_far = too_far[~(self.value(fits[too_far] + step[too_far]) > least[too_far])]
                if not len(too_far):
                    break
                step[too_far] /= 2
            step[too_far] = 0
            fits = fits + step
        return fits
