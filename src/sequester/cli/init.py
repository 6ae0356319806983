"""`sequester init`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sequester.cli import table_options
from sequester.cli.table_options import ANY_TASK, IMAGES, SURVIVAL, option
from sequester.errors import InputError
from sequester.tasks import STUDY_TASK_NAMES, TaskName
from sequester.terminal import printable, warn

if TYPE_CHECKING:
    from sequester.scaffold.destination import Destination
    from sequester.scaffold.draft import Draft

SETS = "Development and held-out data"
TRAINED = "A model trained in the study"
SUPPLIED = "Predictions made elsewhere"
CUSTODY = "Custody"


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or one in a repository.")
    ],
    example: Annotated[
        bool, typer.Option("--example", help="Make the heart disease example.")
    ] = False,
    data: Annotated[Path | None, option(SETS, "The table to develop on.", "FILE")] = None,
    test: Annotated[
        str | None,
        option(SETS, "A test table, or a share of --data. Default 0.3.", "FILE|SHARE"),
    ] = None,
    test_site: Annotated[
        list[str] | None, option(SETS, "Hold out these rows of --data. Repeatable.", "COLUMN=VALUE")
    ] = None,
    test_from: Annotated[
        str | None, option(SETS, "Hold out the rows of --data from this day on.", "COLUMN=DATE")
    ] = None,
    external: Annotated[
        list[str] | None, option(SETS, "A held-out cohort. Repeatable.", "NAME=FILE")
    ] = None,
    id: Annotated[
        str | None, option(ANY_TASK, "A pseudonymous id for each row.", "COLUMN", "--id")
    ] = None,
    subject: table_options.Subject = None,
    label: table_options.Label = None,
    positive: table_options.Positive = None,
    task: Annotated[TaskName | None, table_options.task_option(STUDY_TASK_NAMES)] = None,
    threshold: Annotated[
        float | None, option(ANY_TASK, "A score at or above this is positive.", "NUMBER")
    ] = None,
    subgroup: table_options.Subgroup = None,
    features: Annotated[
        list[str] | None,
        option(TRAINED, "The columns to learn from. By default, all usable ones.", "A,B"),
    ] = None,
    categorical: Annotated[
        list[str] | None, option(TRAINED, "A column whose numbers are codes. Repeatable.")
    ] = None,
    predictions: Annotated[
        Path | None,
        option(SUPPLIED, "Their table. With no other table, it is also the test set.", "FILE"),
    ] = None,
    score: Annotated[str | None, option(SUPPLIED, table_options.SCORE_HELP)] = None,
    predicted: Annotated[str | None, option(SUPPLIED, table_options.PREDICTED_HELP)] = None,
    weight: table_options.Weight = None,
    stratum: table_options.Stratum = None,
    indeterminate: table_options.Indeterminate = None,
    indeterminate_as: table_options.IndeterminateAs = None,
    probabilities: table_options.Probabilities = None,
    classes: table_options.Classes = None,
    labels: table_options.Labels = None,
    time: table_options.Time = None,
    event: table_options.Event = None,
    competing: table_options.Competing = None,
    horizon: Annotated[
        float | None, option(SURVIVAL, "The time at which to evaluate risks.", "TIME")
    ] = None,
    censor_at_horizon: Annotated[
        bool | None,
        typer.Option(
            "--censor-at-horizon/--no-censor-at-horizon",
            help="End all follow-up at the horizon. On by default, if there is a horizon.",
            show_default=False,
            rich_help_panel=SURVIVAL,
        ),
    ] = None,
    probability: Annotated[
        str | None, option(SURVIVAL, "A supplied probability of an event by the horizon.")
    ] = None,
    within: table_options.Within = None,
    files: Annotated[
        list[str] | None, option(IMAGES, "Paths of images, other files or folders. Repeatable.")
    ] = None,
    link: Annotated[
        bool,
        option(
            IMAGES, "Link to the files, and make no copy. They become read-only.", None, "--link"
        ),
    ] = False,
    iou: table_options.Iou = None,
    max_detections: table_options.MaxDetections = None,
    tolerance: table_options.Tolerance = None,
    vault: Annotated[
        Path | None,
        option(CUSTODY, "A new folder, outside the study, for the held-out data.", "DIR"),
    ] = None,
    withhold: Annotated[
        str | None,
        option(CUSTODY, "What developers do not get: the labels (default) or all.", "labels|all"),
    ] = None,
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

    Evaluate predictions: `--predictions scored.csv --id id --label y --score p`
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
