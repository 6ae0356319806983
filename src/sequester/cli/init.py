"""`sequester init`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sequester.cli import table_options
from sequester.cli.table_options import column
from sequester.errors import InputError
from sequester.terminal import printable, warn

if TYPE_CHECKING:
    from sequester.scaffold.destination import Destination
    from sequester.scaffold.draft import Draft


def _table(text: str, metavar: str = "FILE") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Sets")


def _model(text: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Model")


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or one in a repository.")
    ],
    example: Annotated[bool, typer.Option("--example", help="Make the heart study.")] = False,
    data: Annotated[Path | None, _table("The table to develop on.")] = None,
    external: Annotated[
        list[str] | None, _table("A held-out cohort. Repeatable.", "NAME=FILE")
    ] = None,
    test: Annotated[
        str | None, _table("A test table, or the share of --data: by default 0.3.", "FILE|SHARE")
    ] = None,
    test_site: Annotated[
        list[str] | None, _table("Test on these rows of --data. Repeatable.", "COLUMN=VALUE")
    ] = None,
    test_from: Annotated[
        str | None, _table("Test on the rows of --data from this day on.", "COLUMN=DATE")
    ] = None,
    id: Annotated[str | None, column("A pseudonymous id for each row.", "--id")] = None,
    subject: Annotated[str | None, column("The person, when one gives several rows.")] = None,
    label: Annotated[str | None, column("The true class, value or mask.")] = None,
    positive: Annotated[
        str | None,
        column("The positive class or event, unless it is 1, true or yes.", metavar="VALUE"),
    ] = None,
    task: table_options.TaskFlag = None,
    time: Annotated[str | None, column("Survival: time to the event or to censoring.")] = None,
    event: Annotated[str | None, column("Survival: 1 for an event, 0 for censoring.")] = None,
    competing: table_options.Competing = None,
    horizon: Annotated[
        float | None, column("Survival: the time at which to judge.", metavar="TIME")
    ] = None,
    censor_at_horizon: Annotated[
        bool | None,
        typer.Option(
            "--censor-at-horizon/--no-censor-at-horizon",
            help="Survival: end all follow-up at the horizon. On, if there is a horizon.",
            show_default=False,
            rich_help_panel="Columns",
        ),
    ] = None,
    within: Annotated[
        float | None, column("Regression: the largest error that is right.", metavar="ERROR")
    ] = None,
    categorical: Annotated[
        list[str] | None, column("Its numbers are codes, not quantities. Repeatable.")
    ] = None,
    files: Annotated[
        list[str] | None, column("Paths of images, other files or folders. Repeatable.")
    ] = None,
    subgroup: Annotated[list[str] | None, column("Also report by this. Repeatable.")] = None,
    features: Annotated[
        list[str] | None, _model("Columns to learn from; by default all that can serve.", "A,B")
    ] = None,
    predictions: Annotated[
        Path | None, _model("Predictions made elsewhere. Alone, it is the test set too.", "FILE")
    ] = None,
    score: Annotated[
        str | None, _model("Higher means positive, or an earlier event; or a value.")
    ] = None,
    probabilities: Annotated[
        str | None, _model("Multiclass: the start of each class's column.", "PREFIX")
    ] = None,
    probability: Annotated[
        str | None, _model("Survival: the probability of an event by the horizon.")
    ] = None,
    threshold: Annotated[
        float | None, _model("A score at or above it is positive.", "NUMBER")
    ] = None,
    vault: Annotated[
        Path | None, _table("A new folder, outside the study, to hold the held-out data.", "DIR")
    ] = None,
    withhold: Annotated[
        str | None, _table("What the vault keeps: labels, by default, or all.", "labels|all")
    ] = None,
    labels: table_options.Labels = None,
    weight: table_options.Weight = None,
    stratum: table_options.Stratum = None,
    indeterminate: table_options.Indeterminate = None,
    indeterminate_as: table_options.IndeterminateAs = None,
    predicted: table_options.Predicted = None,
    tolerance: table_options.Tolerance = None,
    iou: table_options.Iou = None,
    max_detections: table_options.MaxDetections = None,
    classes: table_options.Classes = None,
    link: Annotated[
        bool,
        typer.Option(
            "--link",
            help="Link to images and masks instead of copying them. They become read-only.",
            rich_help_panel="Boxes and masks",
        ),
    ] = False,
    missing: table_options.Missing = None,
    encoding: table_options.Encoding = None,
    delimiter: table_options.Delimiter = None,
    decimal: table_options.Decimal = None,
    header_row: table_options.HeaderRow = None,
    sheet: table_options.Sheet = None,
    dates: table_options.Dates = None,
) -> None:
    """Make a study from your own tables, ready for `dvc repro`. Overwrites nothing.

    Develop a model: `--data cases.csv --id id --label y --positive 1`

    Judge predictions: `--predictions scored.csv --id id --label y --score p`
    """
    from sequester.scaffold.creation import create_study
    from sequester.scaffold.destination import Destination
    from sequester.scaffold.draft import draft_from, example_draft
    from sequester.scaffold.next_steps import print_next_steps
    from sequester.scaffold.request import Request
    from sequester.study.study import Study
    from sequester.tables import ReadOptions

    if censor_at_horizon is None and horizon is not None:
        censor_at_horizon = True
    withhold = _withheld(vault, withhold)
    request = Request(
        data=data,
        external=external or [],
        test=test,
        test_site=test_site or [],
        test_from=test_from,
        id=id,
        subject=subject,
        label=label,
        positive=positive,
        task=task,
        time=time,
        event=event,
        competing=competing or None,
        horizon=horizon,
        censor_at_horizon=censor_at_horizon,
        within=within,
        labels=labels,
        weight=weight,
        stratum=stratum,
        indeterminate=indeterminate or None,
        indeterminate_as=indeterminate_as,
        predicted=predicted,
        tolerance=tolerance,
        iou=iou,
        max_detections=max_detections,
        classes=table_options.listed(classes),
        link=link,
        features=features or [],
        categorical=categorical or [],
        files=files or [],
        subgroup=subgroup or [],
        predictions=predictions,
        score=score,
        probability=probability,
        probabilities=probabilities,
        threshold=threshold,
        missing=tuple(missing or ()),
        read=ReadOptions(encoding, delimiter, decimal, header_row, sheet, dates),
    )
    if example and request.given():
        raise InputError(f"--example brings its own data and plan; omit {request.given()[0]}.")
    destination = Destination.at(folder)
    if example:
        draft = example_draft(software=destination.software, withhold=withhold)
    else:
        request = replace(request, withhold=withhold)
        draft = draft_from(request, title=destination.folder.name, software=destination.software)
    if vault is not None:
        _with_vault(folder, destination, draft, vault)
        return
    _tell(folder, draft, create_study(destination, draft))
    print_next_steps(folder, Study(destination.folder).plan)


def _withheld(vault: Path | None, withhold: str | None) -> str | None:
    if withhold not in (None, "labels", "all"):
        raise InputError(f"--withhold is {withhold!r}; give labels or all.")
    if vault is None and withhold is not None:
        raise InputError("--withhold needs --vault DIR, the folder that is to hold the data.")
    return None if vault is None else withhold or "labels"


def _with_vault(folder: Path, destination: "Destination", draft: "Draft", vault: Path) -> None:
    from sequester.scaffold.next_steps import print_custody_steps
    from sequester.scaffold.vault import create_with_vault, freeze_new_vault
    from sequester.study.study import Study

    _tell(folder, draft, create_with_vault(destination, draft, vault))
    if freeze_new_vault(destination.folder, vault):
        warn(
            "nothing has left this machine. To keep that from developers, remove the study and "
            "the vault, drop the column or give the cases random names, and make both again."
        )
    print_custody_steps(folder, vault.expanduser(), Study(destination.folder).plan)


def _tell(folder: Path, draft: "Draft", notes: list[str]) -> None:
    for note in notes:
        warn(printable(note))
    print(f"Made a study in {printable(str(folder))}")
    for line in draft.summary:
        print(f"  {printable(line)}")
