"""The evaluated cases of one set, in an order that does not depend on the order of the file."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sequester.analysis.columns import Column, columns_of
from sequester.analysis.inputs import Prediction, Truth
from sequester.errors import InputError
from sequester.intervals.means import mean_interval, no_estimate
from sequester.limits import FEWEST_VALUES
from sequester.metrics.arrays import FloatArray, IntArray, Rows
from sequester.ragged import sort_keys
from sequester.schema.results import MetricEntry


@dataclass(frozen=True)
class Sample:
    """Cases with a label and a prediction. `units` numbers their subjects from 0."""

    truth: Truth
    model: Prediction
    columns: list[Column]
    units: IntArray
    confounder: Column | None = None

    def __len__(self) -> int:
        return len(self.units)

    @property
    def n_units(self) -> int:
        return int(self.units.max(initial=-1)) + 1

    @property
    def clustered(self) -> bool:
        return self.n_units < len(self)

    @property
    def subject(self) -> IntArray | None:
        return self.units if self.clustered else None

    @property
    def outcome(self) -> FloatArray:
        """The last of the truth's columns: a class, a value, or whether an event was seen."""
        return np.asarray(self.truth.sort_keys[-1], dtype=np.float64)

    def mean_of(self, values: FloatArray, level: float) -> MetricEntry:
        """Return the mean of one value per case, unless the cases are too few to show it."""
        if len(self) < FEWEST_VALUES:
            return no_estimate(f"The set has fewer than {FEWEST_VALUES} cases.")
        return mean_interval(values, self.units, level=level)

    def take(self, rows: Rows) -> Self:
        return replace(
            self,
            truth=self.truth.take(rows),
            model=self.model.take(rows),
            columns=[column.take(rows) for column in self.columns],
            units=np.unique(self.units[rows], return_inverse=True)[1],
            confounder=None if self.confounder is None else self.confounder.take(rows),
        )

    def subsample(self, most_rows: int, rng: np.random.Generator) -> Self:
        """Whole subjects, drawn at random until they hold about `most_rows` rows."""
        if len(self) <= most_rows:
            return self
        kept = max(1, self.n_units * most_rows // len(self))
        return self.take(np.flatnonzero(rng.permutation(self.n_units)[self.units] < kept))

    def one_row_a_subject(self, rng: np.random.Generator) -> Self:
        if not self.clustered:
            return self
        shuffled = rng.permutation(len(self))
        return self.take(shuffled[np.unique(self.units[shuffled], return_index=True)[1]])


def sample_of(
    truth: Truth,
    model: Prediction,
    features: pd.DataFrame,
    subject: ArrayLike | None = None,
    confounder: Column | None = None,
) -> Sample:
    """Keep the cases that can be evaluated, and sort them by their content.

    Predictions only break ties. Their last digits differ between machines, and an order that
    hung on those would change every seeded draw.
    """
    columns = columns_of(features)
    described = columns if confounder is None else [*columns, confounder]
    subjects = np.zeros(len(truth)) if subject is None else _subject_codes(subject)
    lengths = {len(truth), len(model), len(subjects), *(len(column.values) for column in described)}
    if len(lengths) > 1:
        raise InputError(
            "The labels, predictions, features, subjects and confounder have different numbers "
            f"of rows ({', '.join(map(str, sorted(lengths)))}); give one of each per case."
        )
    predictions = sort_keys(model.values)
    order = np.lexsort((*predictions, *truth.sort_keys, _digests(described, len(truth)), subjects))
    rows = order[(truth.labelled & model.scored)[order]]
    sample = Sample(truth, model, columns, subjects.astype(np.intp), confounder).take(rows)
    return replace(sample, units=np.arange(len(rows))) if subject is None else sample


def _subject_codes(subject: ArrayLike) -> IntArray:
    return np.asarray(pd.factorize(np.asarray(subject), sort=True, use_na_sentinel=False)[0])


def _digests(columns: list[Column], n: int) -> Rows:
    digests = np.zeros(n, dtype=np.uint64)
    for column in sorted(columns, key=lambda column: column.name):
        digests = pd.util.hash_array(digests ^ column.values.view(np.uint64))
    return digests
