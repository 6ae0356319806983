"""The options that `init` and `score` share, and the panels in which `--help` groups them.

Panels appear in the order of a command's parameters.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sequester.schema.indeterminate import IndeterminateRule
from sequester.tasks import TaskName

ANY_TASK = "Any task"
BINARY = "Binary outcomes"
CLASSES = "Several classes, grades or labels"
SURVIVAL = "Survival"
REGRESSION = "Regression"
IMAGES = "Images, boxes and masks"
READING = "Reading the files"


def option(panel: str, text: str, metavar: str | None = "COLUMN", *flags: str) -> Any:
    """Return an option that `--help` lists in a panel."""
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=panel)


def task_option(names: tuple[TaskName, ...]) -> Any:
    """Return `--task`, offering these tasks."""
    text = f"One of {', '.join(names)}. Needed only if the other flags do not imply it."
    return option(ANY_TASK, text, "KIND", "--task")


def listed(flag: str | None) -> list[str] | None:
    """Split a flag at its commas."""
    return None if flag is None else [name.strip() for name in flag.split(",")]


Subject = Annotated[str | None, option(ANY_TASK, "The person, if one can have several rows.")]
Label = Annotated[str | None, option(ANY_TASK, "The true class or value, or the true mask's path.")]
Positive = Annotated[
    str | None,
    option(ANY_TASK, "The positive class or event code, unless it is 1, true or yes.", "VALUE"),
]
Subgroup = Annotated[
    list[str] | None, option(ANY_TASK, "Also report by the levels of this column. Repeatable.")
]
SCORE_HELP = "A score that is higher for positives or earlier events, or the predicted value."
PREDICTED_HELP = "Predicted classes in place of scores, or the predicted masks' paths."

Weight = Annotated[
    str | None, option(BINARY, "The sampling weight: how many cases a row stands for.")
]
Stratum = Annotated[str | None, option(BINARY, "The stratum within which a row was sampled.")]
Indeterminate = Annotated[
    list[str] | None,
    option(BINARY, "A prediction that gives no answer, such as ungradable. Repeatable.", "VALUE"),
]
IndeterminateAs = Annotated[
    IndeterminateRule | None,
    option(BINARY, "How those count: exclude, positive, negative or wrong.", "RULE"),
]

Probabilities = Annotated[
    str | None,
    option(CLASSES, "The prefix of the probability columns, one per class or label.", "PREFIX"),
]
Classes = Annotated[
    str | None,
    option(CLASSES, "All the classes, also of boxes or masks. List grades from the lowest.", "A,B"),
]
Labels = Annotated[
    str | None, option(CLASSES, "Multilabel: the prefix of the true labels' columns.", "PREFIX")
]

Time = Annotated[str | None, option(SURVIVAL, "The time to the event or to censoring.")]
Event = Annotated[str | None, option(SURVIVAL, "1 for an event, 0 for censoring.")]
Competing = Annotated[
    list[str] | None, option(SURVIVAL, "The code of a competing event. Repeatable.", "CODE")
]

Within = Annotated[
    float | None, option(REGRESSION, "Also report the share of errors up to this size.", "ERROR")
]

Iou = Annotated[
    float | None,
    option(IMAGES, "Detection: the IoU for a hit, except in COCO's metrics. Default 0.5.", "SHARE"),
]
MaxDetections = Annotated[
    int | None,
    option(IMAGES, "Detection: COCO's cap per class and image. Default 100.", "COUNT"),
]
Tolerance = Annotated[
    float | None,
    option(IMAGES, "Segmentation: the tolerance of surface Dice, in mm or pixels.", "DISTANCE"),
]
TruthFile = Annotated[
    Path | None, option(IMAGES, "Detection: the true boxes, as COCO JSON or a table.", "FILE")
]

Missing = Annotated[
    list[str] | None,
    option(READING, "Another code for a missing value. Repeatable.", "[COLUMN=]CODE"),
]
Encoding = Annotated[str | None, option(READING, "Such as cp1250 or shift_jis.", "NAME")]
Delimiter = Annotated[str | None, option(READING, "One character, 'tab' or 'space'.", "CHARACTER")]
Decimal = Annotated[Literal[".", ","] | None, option(READING, "'.' or ','.", "MARK")]
HeaderRow = Annotated[int | None, option(READING, "The header's row, counted from 1.", "ROW")]
Sheet = Annotated[str | None, option(READING, "The sheet of a workbook.", "NAME")]
Dates = Annotated[
    Literal["day_first", "month_first"] | None,
    option(READING, "day_first or month_first.", "ORDER"),
]
