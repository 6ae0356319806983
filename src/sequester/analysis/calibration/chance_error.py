"""The calibration error that a perfectly calibrated model would show on this many cases."""

import numpy as np

from sequester.analysis.inputs import Settings
from sequester.metrics.arrays import FloatArray
from sequester.schema.results import IfCalibrated

_DRAWS = 1000
_BINS, _SLICES = 10, 4


def error_if_calibrated(probability: FloatArray, settings: Settings) -> IfCalibrated:
    """Draw labels from the probabilities; return the mean error and its quantile at the level.

    Each bin is cut into slices so thin that the events in one are binomial.
    """
    n_slices = _BINS * _SLICES
    piece = np.searchsorted(np.arange(1, n_slices) / n_slices, probability)
    sizes = np.bincount(piece, minlength=n_slices)
    expected = np.bincount(piece, probability, minlength=n_slices)
    chance = np.minimum(1.0, expected / np.maximum(sizes, 1))
    legacy = np.random.RandomState(np.random.PCG64(settings.seed))
    events = legacy.binomial(sizes[:, None], chance[:, None], size=(n_slices, _DRAWS))
    gaps = (events - expected[:, None]).reshape(_BINS, _SLICES, _DRAWS).sum(axis=1)
    errors = np.abs(gaps).sum(axis=0) / len(probability)
    return {"mean": float(errors.mean()), "high": float(np.quantile(errors, settings.level))}
