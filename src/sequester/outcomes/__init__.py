"""The registry of outcome readers: one per task, for the study, `init` and `score` alike."""

from collections.abc import Collection
from typing import Any

from sequester.outcomes.binary import BinaryReader
from sequester.outcomes.detection import DetectionReader
from sequester.outcomes.multiclass import MulticlassReader, task_of_labels
from sequester.outcomes.multilabel import MultilabelReader
from sequester.outcomes.ordinal import OrdinalReader
from sequester.outcomes.per_case import PerCaseReader
from sequester.outcomes.reader import OutcomeReader
from sequester.outcomes.regression import RegressionReader
from sequester.outcomes.segmentation import SegmentationReader
from sequester.outcomes.survival import SurvivalReader

__all__ = ["READERS", "implied_task", "task_of_labels"]

# Where flags imply several tasks, the first is meant.
_READERS = (
    SurvivalReader(),
    MultilabelReader(),
    MulticlassReader(),
    OrdinalReader(),
    RegressionReader(),
    DetectionReader(),
    SegmentationReader(),
    PerCaseReader(),
    BinaryReader(),
)
READERS: dict[str, OutcomeReader[Any]] = {reader.task.name: reader for reader in _READERS}


def implied_task(given: Collection[str]) -> str | None:
    """Return the task that some options belong to, by their keys in the plan, if they tell."""
    tasks = (name for name, reader in READERS.items() if not reader.implied_by.isdisjoint(given))
    return next(tasks, None)
