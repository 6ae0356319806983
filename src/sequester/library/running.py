"""What the library's evaluations share."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.assessment import assess, assess_stacked
from sequester.analysis.data import factorize
from sequester.analysis.imputation import rows_by_imputation
from sequester.analysis.inputs import Prediction, Settings, Truth
from sequester.errors import InputError
from sequester.library.arguments import Seed, numbers, seed_from
from sequester.library.origin import origin_of
from sequester.library.results import Evaluation, with_further
from sequester.limits import MAX_LISTED
from sequester.metrics.arrays import IntArray
from sequester.progress import progress_bar

Groupings = Mapping[str, ArrayLike]

_LONG_WORK = 200_000_000


def settings_from(
    metrics: Sequence[str] | None,
    interval: str,
    n_resamples: int,
    level: float,
    rng: Seed,
    **of_task: Any,
) -> Settings:
    """Return the settings for the options that every `evaluate` function has, and its own."""
    if metrics is not None:
        metrics = (metrics,) if isinstance(metrics, str) else tuple(metrics)
    return Settings(interval, n_resamples, level, seed_from(rng), metrics=metrics, **of_task)


def grouping_columns(subgroups: Groupings | None) -> list[ArrayLike]:
    if subgroups is None:
        return []
    if not hasattr(subgroups, "items") or getattr(subgroups, "ndim", 2) != 2:
        raise InputError('subgroups must name each grouping, as in {"sex": values}.')
    return [values for _, values in subgroups.items()]


def run(
    truth: Truth,
    model: Prediction,
    against: Prediction | None,
    subject: ArrayLike | None,
    subgroups: Groupings | None,
    settings: Settings,
    *,
    imputations: IntArray | None = None,
    shows_progress: bool = False,
) -> Evaluation:
    """Assess one model. The curves of a table of imputations are those of the first."""
    groupings = {} if subgroups is None else {str(name): rows for name, rows in subgroups.items()}
    long = len(truth) * settings.n_resamples > _LONG_WORK and settings.method != "none"
    long |= truth.task.is_ragged or shows_progress
    measure = assess if imputations is None else partial(assess_stacked, imputations=imputations)
    with progress_bar("Assessing") if long else nullcontext() as progress:
        result = measure(
            truth,
            model,
            against=against,
            subject=subject,
            subgroups=groupings,
            settings=settings,
            progress=progress,
        )
    origin = origin_of(truth, model, against, subject, groupings, settings.level)
    return Evaluation(result, origin if imputations is None else origin.take(imputations[:, 0]))


def imputation_rows(
    imputation: ArrayLike | None, id: ArrayLike | None, n_rows: int
) -> IntArray | None:
    """Return the rows of each imputation, if there are any."""
    if imputation is None:
        return None
    factorize(imputation, n_rows, "imputation")
    return rows_by_imputation(imputation, id, setting="imputation")


def over_lists(measure: Callable[..., Evaluation], **lists: Mapping[Any, Any]) -> Evaluation:
    """Measure the first item of every list, and then each further item with the other firsts.

    A list maps the name of each item to the value that `measure` takes.
    """
    for key, items in lists.items():
        if not 1 <= len(items) <= 1 + MAX_LISTED:
            raise InputError(f"{key} lists {len(items):,} items; give from 1 to {1 + MAX_LISTED}.")
    firsts = {key: next(iter(items.values())) for key, items in lists.items()}
    return with_further(
        measure(**firsts),
        [
            ({key: name}, measure(**firsts | {key: value}))
            for key, items in lists.items()
            for name, value in list(items.items())[1:]
        ],
    )


def listed(given: Any, name: str) -> dict[Any, Any]:
    """Name each of one or several numbers by itself."""
    if np.ndim(given) == 0:
        return {None: given}
    values = numbers(given, name).tolist()
    if len(set(values)) < len(values):
        raise InputError(f"{name} lists a value twice; give each once.")
    return dict(zip(values, given, strict=True))


def comparators(against: Any) -> dict[Any, tuple[Any, Any]]:
    """Give each comparator its name and predictions. One that stands alone has no name."""
    if not isinstance(against, Mapping):
        return {None: (None, against)}
    return {str(name): (name, values) for name, values in against.items()}


def of_comparator(setting: Any, comparator: Any) -> Any:
    """Return what a setting holds for one comparator."""
    return setting.get(comparator) if isinstance(setting, Mapping) else setting
