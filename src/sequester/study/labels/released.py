"""`data/raw/released`: what a vault gives a study of its sets, and which freezes that is of."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sequester.errors import AbsentFileError, InputError, RefusedError, listing
from sequester.files import copy_files, json_text, remove_others, write_atomically
from sequester.plan.plan import Plan
from sequester.study.labels.raw import CaseTable, cases_of
from sequester.study.sets.sources import file_columns, outcome_columns, path_in, plain_csv
from sequester.study.study import Study
from sequester.tables import ReadOptions, Table, read_table
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History

RELEASED = "released"

_FREEZES = "freezes.json"
_FILES = "files"
_AS_WRITTEN = ReadOptions(encoding="utf-8", delimiter=",", header_row=1)
_FETCH = "Run `git pull` and `dvc pull`."
STALE = (
    "data/raw is older than the vault's freeze. Run `git pull`; undo any change that `dvc repro` "
    "made to data/raw.dvc, with `git checkout`; and run `dvc pull --force data/raw.dvc`."
)


def refuse_other_custody(plan: Plan, history: History) -> None:
    """Keep a set from leaving its vault, or entering one, by an edit of the plan."""
    custody = history.custody
    if plan.data.withhold and any(each.custody is None for each in history.freezes.values()):
        raise RefusedError(
            "The ledger has a set that was frozen without a vault. Its labels have been in the "
            "study, so it cannot move into one. Remove data.withhold, or make a new study of new "
            "cases with `sequester init --vault`."
        )
    if custody is None:
        return
    if plan.data.withhold != custody["withhold"]:
        raise RefusedError(
            f"This study's held-out sets are in the vault of {custody['custodian']}. Put "
            f"`withhold: {custody['withhold']}` back under data in params.yaml."
        )
    if outcome_columns(plan) != custody["outcome"]:
        raise RefusedError(
            f"The vault holds the outcome in {listing(custody['outcome'])}, and the plan names "
            "another. Undo that; another outcome needs a study and a vault of its own."
        )


def released_freezes(study: Study, history: History) -> dict[str, Freeze]:
    """Return the freeze of each of the plan's held-out sets that the study's files are of."""
    try:
        listed = dict(json.loads((study.raw / RELEASED / _FREEZES).read_bytes()))
        named = {name: str(each["freeze"]) for name, each in listed.items()}
    except (FileNotFoundError, KeyError, ValueError, TypeError):
        if history.custody is not None:
            raise AbsentFileError(f"data/raw/{RELEASED} is missing or damaged. {_FETCH}") from None
        named = {}
    freezes = {}
    for name in study.plan.held_out:
        in_force = {each.entry.id: each for each in study.freezes_in_force(history, name) if each.n}
        if name in named and named[name] not in history.freezes:
            raise RefusedError(
                f"The ledger lacks the vault's freeze of {name}. Run `git pull`, `git fetch` and "
                "`sequester sync`. The custodian can restore it with `sequester sync --vault DIR`."
            )
        if not in_force:
            raise InputError(
                f"The vault has not frozen {name}, and every held-out set of this study must be "
                f"in it. Ask the custodian to run `sequester freeze {name} --vault DIR --reason "
                '"..."`, or take the set out of the plan until then.'
            )
        if named.get(name) not in in_force:
            raise AbsentFileError(f"The vault has frozen {name} since it was fetched: {STALE}")
        freezes[name] = in_force[named[name]]
    return freezes


def read_released(study: Study, freeze: Freeze) -> CaseTable:
    """Read a set's features exactly as the vault wrote them."""
    path = study.raw / RELEASED / f"{freeze.set}.csv"
    if not path.is_file():
        raise AbsentFileError(f"data/raw/{RELEASED}/{path.name} is missing. {_FETCH}")
    table = read_table(path, options=_AS_WRITTEN, text_columns=freeze.columns)
    if added := table.cells.columns.difference(list(freeze.columns)).tolist():
        raise RefusedError(
            f"data/raw/{RELEASED}/{path.name} has {listing(added)}, which the vault did not "
            "release. Restore it with `dvc checkout --force`; only the custodian can add a column."
        )
    return cases_of(table, study.plan, folder=study.raw, cache=study.file_cache)


def write_release(
    study: Study, freezes: Mapping[str, Freeze], tables: Mapping[str, Table], *, source: Path
) -> None:
    """Replace the folder's content by these sets' features, and their files from `source`."""
    folder, plan = study.raw / RELEASED, study.plan
    remove_others(folder, keep=())
    paths: set[str] = set()
    for name, table in tables.items():
        cells = table.cells.copy(deep=False)
        for key in file_columns(plan):
            paths.update(cells[key])
            cells[key] = (f"{RELEASED}/{_FILES}/" + cells[key]).where(cells[key] != "", "")
        content = plain_csv(replace(table, cells=cells), plan, without=outcome_columns(plan))
        write_atomically(folder / f"{name}.csv", content)
    for path in sorted(paths - {""}):
        copy_files(path_in(source, path), path_in(folder / _FILES, path))
    # This changes with a withheld cell too, which is how DVC knows to run `split` again.
    named = {
        name: {"freeze": freeze.entry.id, "columns": sorted(freeze.columns)}
        for name, freeze in freezes.items()
    }
    write_atomically(folder / _FREEZES, json_text(named))
