"""Evaluate predictions of times to an event. Nothing is read or recorded."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.data import is_missing
from sequester.analysis.inputs import Prediction, are_probabilities, check_alignment
from sequester.errors import InputError
from sequester.library import arguments
from sequester.library.arguments import Seed, numbers
from sequester.library.results import Evaluation
from sequester.library.running import (
    Groupings,
    comparators,
    grouping_columns,
    imputation_rows,
    listed,
    of_comparator,
    over_lists,
    run,
    settings_from,
)
from sequester.metrics.arrays import FloatArray, Rows
from sequester.metrics.life_table import COMPETING
from sequester.tasks.survival.truth import COMPETING_RISKS, Survival


def evaluate_survival(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    *,
    competing: int | str | Sequence[int | str] | None = None,
    horizon: float | Sequence[float] | None = None,
    censor_at_horizon: bool = False,
    probability: ArrayLike | None = None,
    threshold: float | Sequence[float] | None = None,
    against: ArrayLike | Mapping[str, ArrayLike] | None = None,
    against_probability: ArrayLike | Mapping[str, ArrayLike] | None = None,
    subject: ArrayLike | None = None,
    subgroups: Groupings | None = None,
    imputation: ArrayLike | None = None,
    id: ArrayLike | None = None,
    metrics: Sequence[str] | None = None,
    interval: str = "auto",
    n_resamples: int = 2000,
    level: float = 0.95,
    rng: Seed = 0,
) -> Evaluation:
    """How well does a risk score predict right-censored times, and how sure is that?

    `event` is 1 for an event and 0 for censoring, and a higher risk means an earlier event. An
    event is compared with every case that has a later time or is censored at the same time;
    equal risks earn half. `probability` is the predicted chance of an event by `horizon`, which
    the Brier score, observed/expected and net benefit at `threshold` need. Without it, risks
    that all lie from 0 to 1 serve. Harrell's C and the calibration slope use all follow-up, unless
    `censor_at_horizon` ends it at the horizon. The other options are those of `evaluate`.

    With a list of horizons, a probability has a column for each, and `result.at(horizon=...)` has
    the results of those after the first.

    `competing` is the code in `event`, or a list of the codes, of events that rule the predicted
    one out. The probability must then be a cumulative incidence, `uno_c` and `c_index` are
    Wolbers' C with and without weights, and every metric stops at the horizon.

    >>> result = evaluate_survival([2, 4, 6, 8], [1, 1, 1, 0], [9, 5, 7, 1], interval="none")
    >>> round(result["c_index"].estimate, 3)
    0.833
    """
    rivals, horizons = comparators(against), listed(horizon, "horizon")
    columns = (time, event, risk, probability, against_probability, subject, imputation, id)
    check_alignment(*columns, *(each for _, each in rivals.values()), *grouping_columns(subgroups))
    if horizon is None and not (probability is None and against_probability is None):
        raise InputError("A probability is of an event by some time; give that time as horizon.")
    if len(rivals) > 1 and not isinstance(against_probability, Mapping | None):
        raise InputError("With several comparators, give against_probability by their names.")
    codes = [] if competing is None else np.ravel(np.array(competing, dtype=object)).tolist()
    happened, times = _events(event, codes), numbers(time, "time")
    imputations = imputation_rows(imputation, id, len(times))
    settings = settings_from(metrics, interval, n_resamples, level, rng)

    def measure(against: tuple[Any, Any], threshold: float | None, horizon: Any) -> Evaluation:
        (name, scores), comparator = against, None
        by_then = partial(_by_horizon, list(horizons.values()), horizon)
        theirs = by_then(scores, of_comparator(against_probability, name))
        if scores is not None or theirs is not None:
            comparator = _risks(theirs if scores is None else scores, theirs, threshold, "against")
        truth = Survival(times, happened, horizon, censor_at_horizon, bool(codes))
        model = _risks(risk, by_then(risk, probability), threshold, "risk")
        return run(truth, model, comparator, subject, subgroups, settings, imputations=imputations)

    thresholds = listed(threshold, "threshold")
    return over_lists(measure, against=rivals, threshold=thresholds, horizon=horizons)


def _by_horizon(horizons: list[Any], horizon: Any, risk: Any, probability: Any) -> Any:
    """Return one horizon's column of probabilities. One column cannot serve for several times."""
    if len(horizons) == 1:
        return probability
    if probability is None and (risk is None or not are_probabilities(numbers(risk, "risk"))):
        return None
    if np.shape(probability)[1:] != (len(horizons),):
        raise InputError(
            f"With {len(horizons)} horizons, a probability needs a column for each, in their order."
        )
    return numbers(probability, "probability", dimensions=2)[:, horizons.index(horizon)]


def _events(event: ArrayLike, competing: list[Any]) -> FloatArray:
    advice = COMPETING_RISKS.format("competing=")
    if not competing:
        return arguments.binary_labels(event, None, "event", if_more=advice)
    for code in competing:
        if is_missing(code) or code in (0, 1):
            raise InputError(
                f"competing has {code!r}, but 1 is the predicted event and 0 is censoring. "
                "Give the codes of the other events."
            )
    cells: Rows = np.ma.filled(np.ma.array(event, dtype=object), np.nan)
    is_competing = np.vectorize(set(competing).__contains__, otypes=[bool])(cells)
    others = np.where(is_competing, None, cells)  # type: ignore[call-overload]
    happened = arguments.binary_labels(others, None, "event", if_more=advice)
    return np.where(is_competing.ravel(), COMPETING, happened)


def _risks(risk: Any, probability: Any, threshold: float | None, name: str) -> Prediction:
    scores = numbers(risk, name)
    if probability is None:
        return Prediction(scores, threshold)
    chances = numbers(probability, "probability")
    if len(chances) != len(scores):
        raise InputError(f"{name} has {len(scores):,} rows, but its probability {len(chances):,}.")
    return Prediction(np.column_stack([scores, chances]), threshold)
