"""Evaluate probabilities for several labels per case. Nothing is read or recorded."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from sequester.analysis.inputs import Prediction, check_alignment
from sequester.library import arguments
from sequester.library.arguments import Seed
from sequester.library.results import Evaluation
from sequester.library.running import Groupings, grouping_columns, run, settings_from
from sequester.tasks.multilabel.truth import Multilabel

Columns = ArrayLike | Mapping[Any, ArrayLike]


def evaluate_multilabel(
    y_true: Columns,
    y_proba: Columns,
    *,
    classes: Sequence[object] | None = None,
    threshold: float | Mapping[str, float] | None = None,
    against: Columns | None = None,
    subject: ArrayLike | None = None,
    subgroups: Groupings | None = None,
    metrics: Sequence[str] | None = None,
    interval: str = "auto",
    n_resamples: int = 2000,
    level: float = 0.95,
    rng: Seed = 0,
) -> Evaluation:
    """How good are probabilities for labels of which a case may have several?

    Both have a column for each label. Those of a data frame or a mapping are matched by name, and
    those of an array stand for `classes` in order. A label is 1, 0 or NaN; NaN leaves out that
    cell and not the row. The means over labels are undefined if some label has one class.
    `result.classes` has every binary metric of each label, at `threshold`: one number, or one by
    label. The other options are those of `evaluate`.

    >>> labels = {"a": [1, 0, None], "b": [1, 0, 0]}
    >>> result = evaluate_multilabel(labels, {"a": [0.9, 0.6, 0.95], "b": [0.3, 0.2, 0.1]})
    >>> result["auc"].estimate, round(result["auc_micro"].estimate, 3)
    (1.0, 0.833)
    """
    check_alignment(y_true, y_proba, against, subject, *grouping_columns(subgroups))
    labels, names = arguments.class_probabilities(y_true, classes, "y_true")
    by_label, shared = (threshold, None) if isinstance(threshold, Mapping) else (None, threshold)
    model = Prediction(arguments.class_probabilities(y_proba, names, "y_proba")[0], shared)
    comparator = None
    if against is not None:
        comparator = Prediction(arguments.class_probabilities(against, names, "against")[0], shared)
    settings = settings_from(metrics, interval, n_resamples, level, rng, label_thresholds=by_label)
    truth = Multilabel(labels, tuple(map(str, names)))
    return run(truth, model, comparator, subject, subgroups, settings)
