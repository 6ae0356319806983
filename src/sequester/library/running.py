"""What the library's evaluations share."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext

from numpy.typing import ArrayLike

from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Prediction, Settings, Truth
from sequester.errors import InputError
from sequester.library.origin import origin_of
from sequester.library.results import Evaluation
from sequester.progress import progress_bar

Groupings = Mapping[str, ArrayLike]

_LONG_WORK = 200_000_000


def metric_names(metrics: Sequence[str] | None) -> tuple[str, ...] | None:
    if metrics is None:
        return None
    return (metrics,) if isinstance(metrics, str) else tuple(metrics)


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
) -> Evaluation:
    groupings = {} if subgroups is None else {str(name): rows for name, rows in subgroups.items()}
    long = len(truth) * settings.n_resamples > _LONG_WORK and settings.method != "none"
    long |= truth.task.is_ragged
    with progress_bar("Assessing") if long else nullcontext() as progress:
        result = assess(
            truth,
            model,
            against=against,
            subject=subject,
            subgroups=groupings,
            settings=settings,
            progress=progress,
        )
    return Evaluation(result, origin_of(truth, model, against, subject, groupings, settings.level))
