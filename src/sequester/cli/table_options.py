"""The options that `init` and `score` share, for naming columns and reading tables."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sequester.schema.indeterminate import IndeterminateRule
from sequester.tasks import TASK_NAMES, TaskName


def column(text: str, *flags: str, metavar: str = "COLUMN") -> Any:
    """Return an option that says what a column holds."""
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel="Columns")


def _reading(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Reading the files")


TaskFlag = Annotated[
    TaskName | None,
    column(f"One of {', '.join(TASK_NAMES)}, if it is not plain.", "--task", metavar="KIND"),
]
Missing = Annotated[
    list[str] | None, _reading("A further code for missing. Repeatable.", "[COLUMN=]CODE")
]
Encoding = Annotated[str | None, _reading("Such as cp1250 or shift_jis.", "NAME")]
Delimiter = Annotated[str | None, _reading("One character, or 'tab'.", "CHARACTER")]
Decimal = Annotated[Literal[".", ","] | None, _reading("'.' or ','.", "MARK")]
HeaderRow = Annotated[int | None, _reading("The header's row, from 1.", "ROW")]
Sheet = Annotated[str | None, _reading("The sheet of a workbook.", "NAME")]
Dates = Annotated[
    Literal["day_first", "month_first"] | None, _reading("day_first or month_first.", "ORDER")
]


def _images(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Boxes and masks")


Predicted = Annotated[str | None, column("Predicted classes, or the predicted masks' paths.")]
Tolerance = Annotated[float | None, _images("Segmentation: NSD's distance.", "MM")]
Iou = Annotated[
    float | None, _images("Detection: a hit's overlap, outside COCO's metrics: 0.5.", "SHARE")
]
MaxDetections = Annotated[
    int | None, _images("Detection: COCO's cap for a class in an image: 100.", "COUNT")
]
Classes = Annotated[
    str | None, column("All the classes; for an ordinal task, in their order.", metavar="A,B")
]
TruthFile = Annotated[
    Path | None, _images("Detection: the objects. FILE has the detections.", "FILE")
]


def listed(flag: str | None) -> list[str] | None:
    """Split a flag at its commas."""
    return None if flag is None else [name.strip() for name in flag.split(",")]


Competing = Annotated[
    list[str] | None, column("Survival: the code of a competing event. Repeatable.", metavar="CODE")
]


def _design(text: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Diagnostic accuracy")


Weight = Annotated[str | None, _design("The sampling weight: how many cases a row stands for.")]
Stratum = Annotated[str | None, _design("The stratum within which a row was sampled.")]
Indeterminate = Annotated[
    list[str] | None, _design("A result that is no answer. Repeatable.", "VALUE")
]
IndeterminateAs = Annotated[
    IndeterminateRule | None,
    _design("How it counts: exclude, positive, negative or wrong.", "RULE"),
]
Labels = Annotated[
    str | None, column("Multilabel: the start of each label's column.", metavar="PREFIX")
]
