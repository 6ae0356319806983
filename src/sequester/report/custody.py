"""Who held the data and who made each look, in words."""

from collections.abc import Iterator

from sequester.errors import counted
from sequester.files import Json
from sequester.limits import FEWEST_VALUES
from sequester.report.blocks import Cell, ReportTable, Row
from sequester.report.numbers import joined, moment
from sequester.report.view import View
from sequester.trail.ledger.entry import short

_RUNS = {
    None: "no",
    "wrapped": "under the custodian's wrapper",
    "unwrapped": "with the custodian's rights",
}


def _withheld(custody: Json) -> str:
    return "held-out data" if custody["withhold"] == "all" else "held-out labels"


def in_a_line(view: View) -> str:
    """Say on the first screen who holds the data."""
    if not (custody := view.custody):
        return ""
    return f"The {_withheld(custody)} are in a vault, held by {custody['custodians'][-1]}."


def methods(view: View) -> Iterator[str]:
    """Word the custody for a paper."""
    if not (custody := view.custody):
        return
    looks = ", who made and signed each look" if custody["looks"] else ""
    yield f"The {_withheld(custody)} were kept from the study's repository by a custodian{looks}."
    if view.looked and not view.task.is_ragged:
        yield coarse_curves(view)


def coarse_curves(view: View) -> str:
    """Say that held-out curves are not exact, where they are not."""
    if not (view.custody and view.looked) or view.task.is_ragged:
        return ""
    return (
        f"Held-out curves were drawn from mean predictions in groups of {FEWEST_VALUES} or more "
        "cases, so that no step in them is one case's outcome; all other numbers are exact."
    )


def tables(view: View) -> Iterator[ReportTable]:
    """List the vault's looks."""
    if not (custody := view.custody):
        return
    rows: list[Row] = [
        [
            Cell(look["set"], short(look["registration"])),
            f"{look['number']} of {look['max_looks']}",
            moment(look["time"]),
            look["actor"],
            _RUNS[look["model_run"]],
        ]
        for look in custody["looks"]
    ]
    notes = [
        f"The {_withheld(custody)} were held by {joined(custody['custodians'])}, in a vault whose "
        f"key is {custody['key']}. `sequester verify --vault-key` checks its signatures.",
        *(
            f"The vault's leakage check of {look['set']} gave {counted(count, 'warning')}, which "
            "only the custodian can read."
            for look in custody["looks"]
            if (count := look["leakage_warnings"])
        ),
    ]
    if failed := max((look["failed_runs"] for look in custody["looks"]), default=0):
        notes.append(
            f"Under {counted(failed, 'other registration')}, a model was run on held-out features "
            "and no look followed."
        )
    head = ["Set", "Look", "Time (UTC)", "Made by", "Model run in the vault"]
    yield ReportTable(
        "Custody", head, rows or [["none yet", "", "", "", ""]], notes, layout="words"
    )


def why_lowered(view: View, registration: str) -> str | None:
    """Return the vault's reason for calling a look post hoc, if it had its own."""
    looks = view.custody["looks"] if view.custody else ()
    return next(
        (each["lowered_since"] for each in looks if each["registration"] == registration), None
    )
