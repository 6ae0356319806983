"""Where the error in a binary model's probabilities comes from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sequester.analysis.calibration.brier_decomposition import (
    decompose_brier,
    miscalibration_if_calibrated,
)
from sequester.analysis.calibration.grouping_loss import grouping_loss
from sequester.analysis.inputs import Prediction, are_probabilities
from sequester.analysis.sample import Sample
from sequester.analysis.scales import are_classes, without_rounding_error
from sequester.analysis.task import Diagnoses
from sequester.metrics.binary import NO_RISKS, NOT_PROBABILITIES


def binary_diagnoses(sample: Sample, level: float, rng: Sequence[np.random.Generator]) -> Diagnoses:
    """Return the parts of the Brier score, and a bound on the grouping loss."""
    sample = replace(sample, model=Prediction(without_rounding_error(sample.model.values)))
    return {
        "brier": lambda: _brier(sample, level, rng[0]),
        "grouping_loss": lambda: _grouping_loss(sample, level, rng[1]),
    }


def _not_probabilities(sample: Sample) -> dict[str, Any] | None:
    if not are_probabilities(sample.model.values):
        return {"reason": NOT_PROBABILITIES}
    return {"reason": NO_RISKS} if are_classes(sample.model.values) else None


def _brier(sample: Sample, level: float, rng: np.random.Generator) -> dict[str, Any]:
    if refusal := _not_probabilities(sample):
        return refusal
    parts = decompose_brier(sample.outcome, sample.model.values)
    if sample.clustered:
        chance = {"reason": "Labels cannot be simulated row by row when subjects repeat."}
    else:
        chance = miscalibration_if_calibrated(
            sample.model.values, parts["miscalibration"], level=level, rng=rng
        )
    return {**parts, "if_calibrated": chance}


def _grouping_loss(sample: Sample, level: float, rng: np.random.Generator) -> dict[str, Any]:
    return _not_probabilities(sample) or grouping_loss(sample, level=level, rng=rng)
