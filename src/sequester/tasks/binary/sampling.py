"""What a weighted sample of two classes stands for, and when it holds too little to go by."""

from collections.abc import Sequence

import numpy as np

from sequester.analysis.metric import Metric
from sequester.intervals.design import Sampling
from sequester.metrics.arrays import BoolArray
from sequester.metrics.binary import BinaryCases
from sequester.schema.results import SamplingDesign

FEW_IN_CELL = 10
FEW_IN_CLASS = 50


def design_of(cases: BinaryCases, sampling: Sampling) -> SamplingDesign:
    """Describe the design of the evaluated cases."""
    weight, has_cases = sampling.weight, len(cases) > 0
    return {
        "n_weighted": float(weight.sum()),
        "n_effective": sampling.effective_size,
        "strata": len(sampling.sampled),
        "df": sampling.degrees,
        "variance": sampling.default,
        "prevalence": float(np.average(cases.positive, weights=weight)) if has_cases else None,
    }


def sampling_doubt(metric: Metric, models: Sequence[BinaryCases], sampling: Sampling) -> str | None:
    """A few heavy cases can carry an estimate, and then say little of its variance."""

    def size(rows: BoolArray) -> float:
        return sampling.take(rows).effective_size

    first = models[0]
    if "threshold" not in metric.needs:
        fewest = min(size(first.positive), size(~first.positive))
        return f"the worth of {fewest:.0f} cases in a class" if fewest < FEW_IN_CLASS else None
    for cases in models:
        among = metric.denominator(cases) if metric.denominator else np.ones(len(cases), dtype=bool)
        cells = [among & cases.correct, among & ~cases.correct]
        if metric.denominator is None:
            cells = [cases.cell == cell for cell in range(4)]
        if (fewest := min(map(size, cells))) < FEW_IN_CELL:
            return f"the worth of {fewest:.0f} cases in a cell of the two-by-two table"
        if size(among) < FEW_IN_CLASS:
            return f"the worth of {size(among):.0f} cases in the denominator"
    if len(models) > 1 and size(among & (first.correct != models[1].correct)) < 2 * FEW_IN_CELL:
        return "so few cases on which the models disagree"
    return None
