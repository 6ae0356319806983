"""The registry of tasks. Each is a package here, whose module `task` defines `TASK`.

A task loads on first use, so that a command's `--help` need not import NumPy.
"""

import importlib
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from sequester.analysis.metric import Metric
    from sequester.analysis.task import AnyTask

TaskName = Literal[
    "binary",
    "multiclass",
    "ordinal",
    "multilabel",
    "survival",
    "regression",
    "detection",
    "segmentation",
    "per_case",
]
TASK_NAMES: tuple[TaskName, ...] = get_args(TaskName)
# Values per case come with no outcome to freeze, so no study takes them.
STUDY_TASK_NAMES: tuple[TaskName, ...] = tuple(name for name in TASK_NAMES if name != "per_case")
DEFAULT_TASK: TaskName = "binary"


def get_task(name: str) -> "AnyTask":
    """Return a registered task."""
    task: AnyTask = importlib.import_module(f"{__name__}.{name}.task").TASK
    return task


def find_metric(name: str) -> "Metric | None":
    """Return the first metric of this name in any task. All that share it share its format."""
    tasks = map(get_task, TASK_NAMES)
    return next((task.metrics[name] for task in tasks if name in task.metrics), None)
