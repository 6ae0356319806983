"""Why a model does worse on a set of cases than it did in development."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sequester.analysis.calibration.brier_decomposition import (
    decompose_brier,
    miscalibration_if_calibrated,
)
from sequester.analysis.calibration.grouping_loss import grouping_loss
from sequester.analysis.generalisation.confounder_levels import within_levels
from sequester.analysis.generalisation.confounding import confounder_column
from sequester.analysis.generalisation.moments import TargetPopulation
from sequester.analysis.generalisation.reweighting import reweighted
from sequester.analysis.generalisation.shift import shift
from sequester.analysis.inputs import Binary, Prediction, Settings, Truth, are_probabilities
from sequester.analysis.sample import Sample, sample_of

FEWEST_CASES = 10


@dataclass(frozen=True)
class Development:
    """The final model on its own training rows."""

    truth: Truth
    prediction: Prediction
    features: pd.DataFrame
    subject: ArrayLike | None = None


def diagnose(
    truth: Truth,
    model: Prediction,
    *,
    features: pd.DataFrame,
    subject: ArrayLike | None = None,
    development: Development | None = None,
    target_population: TargetPopulation | None = None,
    confounder: tuple[str, ArrayLike] | None = None,
    settings: Settings,
) -> dict[str, Any]:
    """Run each analysis that applies, on the cases that have a label and a prediction.

    The keys are `shift`, `brier`, `grouping_loss`, `reweighted` and `confounder`. An analysis
    that the set cannot support holds a `reason` in place of numbers: this runs inside a recorded
    look, where an error would spend the set for nothing.
    """
    column = None if confounder is None else confounder_column(*confounder)
    sample = sample_of(truth, model, features, subject, column)
    # One stream per analysis, so that asking for another changes none of the rest.
    rng = np.random.default_rng(settings.seed).spawn(4)
    analyses: dict[str, Callable[[], dict[str, Any]]] = {}
    if development is not None:
        analyses["shift"] = lambda: shift(
            _sample(development), sample, settings=settings, rng=rng[0]
        )
    if isinstance(truth, Binary):
        analyses["brier"] = lambda: _brier(sample, settings.level, rng[1])
        analyses["grouping_loss"] = lambda: _grouping_loss(sample, settings.level, rng[2])
    if target_population:
        analyses["reweighted"] = lambda: reweighted(
            sample, target_population, settings=settings, rng=rng[3]
        )
    if (declared := sample.confounder) is not None:
        analyses["confounder"] = lambda: within_levels(sample, declared, settings=settings)
    if len(sample) < FEWEST_CASES:
        reason = f"Fewer than {FEWEST_CASES} cases have both a label and a prediction."
        return {name: {"reason": reason} for name in analyses}
    return {name: analyse() for name, analyse in analyses.items()}


def _sample(development: Development) -> Sample:
    return sample_of(
        development.truth, development.prediction, development.features, development.subject
    )


def _not_probabilities(sample: Sample) -> dict[str, Any] | None:
    if not are_probabilities(sample.model.values):
        return {"reason": "The scores are not probabilities: some lie outside 0 to 1."}
    return None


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
