"""What the tasks with classes share."""

import numpy as np

from sequester.analysis.task import Task, TruthT
from sequester.analysis.warnings import FEW_CASES
from sequester.errors import counted
from sequester.metrics.arrays import IntArray
from sequester.metrics.weighted import CasesT
from sequester.schema.results import Group

FEW_IN_CELL = 5
FEW_DISAGREEMENTS = 10


class Classification(Task[TruthT, CasesT]):
    """A task whose outcome is a class, numbered from 0."""

    def strata(self, truth: TruthT) -> IntArray:
        return np.where(truth.labelled, truth.sort_keys[0], -1).astype(np.intp)

    def class_sizes(self, cases: CasesT) -> IntArray:
        return np.bincount(self.classes(cases))

    def scarcity(self, cases: CasesT) -> str | None:
        sizes = self.class_sizes(cases)
        fewest = int(sizes[sizes > 0].min(initial=len(cases)))
        return f"{counted(fewest, 'case')} in the smallest class" if fewest < FEW_CASES else None

    def too_few_to_train(self, strata: IntArray, fewest: int) -> str | None:
        if np.sort(np.bincount(strata, minlength=2))[-2] < fewest:
            return f"It lacks two classes with {fewest} subjects each."
        return None

    def precision(self, group: Group) -> float:
        counts = group["counts"]
        sizes = (
            counts["classes"].values()
            if "classes" in counts
            else (counts["events"], counts["non_events"])
        )
        return float(1 / sum(1 / size for size in sizes if size))


def few_disagreements(count: int, among: str = "") -> str | None:
    """A difference between two models' decisions rests on the cases that they decide apart."""
    if count >= FEW_DISAGREEMENTS:
        return None
    return f"{counted(count, 'case')}{among} that only one model gets right"
