"""Why a model does worse on a set of cases than it did in development."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sequester.analysis.generalisation.confounder_levels import within_levels
from sequester.analysis.generalisation.confounding import confounder_column
from sequester.analysis.generalisation.moments import TargetPopulation
from sequester.analysis.generalisation.reweighting import reweighted
from sequester.analysis.generalisation.shift import shift
from sequester.analysis.inputs import Prediction, Settings, Truth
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

    The keys are `shift`, the task's own analyses, `reweighted` and `confounder`. An analysis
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
    analyses |= truth.task.diagnoses(sample, settings.level, rng[1:3])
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
