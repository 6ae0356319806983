"""Keeping `sequester score`, which records nothing, away from a study's held-out cases."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sequester.custody.vault import is_vault
from sequester.errors import InputError, RefusedError, counted
from sequester.study.labels.questions import case_matches
from sequester.study.sets.sources import identity_columns
from sequester.study.study import Study
from sequester.tables import Table, canonical, column_key
from sequester.trail.ledger.location import is_study, studies_in_repository
from sequester.trail.records.cases import CaseDigests, beyond_chance
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.rows import NormalisedRows, isin, short_digests
from sequester.trail.records.spellings import known_as

_MOST_ID_COLUMNS = 20


def refuse_held_out(
    table: Table, *paths: Path, outcome: Sequence[str], id: str | None, subject: str | None = None
) -> None:
    """Refuse a table with held-out cases of a study near its files or the working folder.

    A study is near a folder that it holds, or that is in its repository.
    With no `outcome` to compare, the ids decide.
    """
    if any(is_vault(folder) for path in paths for folder in path.resolve().parents):
        raise RefusedError(
            f"{table.source} is in a vault, and `score` records nothing. Use `sequester look`."
        )
    starts = (Path.cwd().resolve(), *(path.resolve().parent for path in paths))
    around = {each for start in starts for each in (start, *start.parents) if is_study(each)}
    for root in sorted(around.union(*map(studies_in_repository, set(starts)))):
        study = Study(root)
        for name, count in _held_out_cases(study, table, outcome, [id, subject]):
            way_on = (
                f"Run `sequester register {name}` and `dvc repro`; if the results were seen "
                "already, record that with `sequester disclose`."
            )
            if study.plan.data.withhold:
                way_on = way_on.replace("`dvc repro`", "ask the custodian for the look")
            if name not in study.plan.held_out:
                way_on = (
                    "The plan no longer names that set: put it back, or give it up with "
                    f'`sequester freeze {name} --reason "..."`.'
                )
            raise RefusedError(
                f"{table.source} holds {counted(count, 'case')} of the held-out set {name}, and "
                f"`score` records nothing. {way_on}"
            )


def _held_out_cases(
    study: Study, table: Table, outcome: Sequence[str], flagged: list[str | None]
) -> Iterator[tuple[str, int]]:
    history = History(study.ledger.entries())  # the whole ledger, even in a read-only run
    names = dict.fromkeys(freeze.set for freeze in history.freezes.values())
    freezes = [each for name in names for each in study.freezes_in_force(history, name) if each.n]
    for freeze in freezes:
        if count := _by_content(table, freeze):
            yield freeze.set, count

    named = [column_key(column) for column in flagged if column]
    named += [key for key in identity_columns(study.plan) if key in table.cells]
    distinct = [key for key in table.cells.columns if table.cells[key].is_unique]
    id_columns = list(dict.fromkeys([*named, *distinct]))[:_MOST_ID_COLUMNS]
    if not outcome:
        yield from _by_ids(table, named, id_columns, freezes, [])
        return
    ids, theirs = [table.cells[key] for key in id_columns], table.cells[column_key(outcome[-1])]
    try:
        matches = case_matches(study, history, ids=ids, outcome=theirs)
    except InputError:
        yield from _by_id_alone(table, named, freezes)
        return
    yield from ((name, count) for name, count in matches.items() if name != "development")
    dropped = [each for each in freezes if each.custody or each.set not in study.plan.held_out]
    # An id that is also a development case's is cleared, if the outcomes show that it is one.
    cleared = [history.cases[entry.id] for entry in history.of_kind("development")]
    cleared = cleared if "development" in matches else []
    yield from _by_ids(table, named, id_columns, dropped, cleared)


def _by_ids(
    table: Table,
    named: list[str],
    possible: list[str],
    freezes: list[Freeze],
    cleared: Sequence[CaseDigests],
) -> Iterator[tuple[str, int]]:
    """Any id counts in a column that is named as one, and a majority in a column that may be."""
    yield from _by_id_alone(table, named, freezes, cleared)
    for name, count in _by_id_alone(table, possible, freezes, cleared):
        if 2 * count > min(len(table.cells), *(each.n for each in freezes if each.set == name)):
            yield name, count


def _by_content(table: Table, freeze: Freeze) -> int:
    """Count rows that are frozen rows, whatever their ids. The ledger alone shows this."""
    for columns, content in freeze.cases.contents.items():
        if set(columns) <= set(table.cells.columns):
            cells = pd.DataFrame({name: canonical(table.cells[name]) for name in columns})
            nameless = np.zeros(len(cells), dtype=np.uint64)
            digests = NormalisedRows(cells, (), nameless, nameless).contents(columns)
            count = int(isin(digests, content.digests).sum())
            if beyond_chance(count, pairs=len(cells) * freeze.n, coincidence=content.coincidence):
                return count
    return 0


def _by_id_alone(
    table: Table, id_columns: list[str], freezes: list[Freeze], cleared: Sequence[CaseDigests] = ()
) -> Iterator[tuple[str, int]]:
    """Count the ids shared with sets whose outcomes are not at hand to compare."""
    for column in id_columns if freezes else ():
        texts = table.cells[column].tolist()
        typed = short_digests(texts)
        for freeze in freezes:
            known = np.concatenate([freeze.cases.ids, freeze.cases.subjects])
            for cases in cleared:
                known = known[~isin(known, cases.ids) & ~isin(known, cases.subjects)]
            if count := int(isin(known_as(texts, typed, known), known).sum()):
                yield freeze.set, count
