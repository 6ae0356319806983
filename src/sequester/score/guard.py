"""Keeping `sequester score`, which records nothing, away from a study's held-out cases."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from sequester.errors import InputError, RefusedError, counted
from sequester.study.labels.questions import held_out_matches
from sequester.study.sets.sources import identity_columns
from sequester.study.study import Study
from sequester.tables import Table, canonical, column_key
from sequester.trail.ledger.location import find_study
from sequester.trail.records.cases import beyond_chance
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.rows import NormalisedRows, isin, short_digests

_MOST_ID_COLUMNS = 20


def refuse_held_out(table: Table, path: Path, *, outcome: Sequence[str], id: str | None) -> None:
    """Refuse a table with held-out cases of the study around it or around the working folder."""
    roots = set()
    for start in (Path.cwd(), path.resolve().parent):
        with suppress(InputError):
            roots.add(find_study(start))
    for root in sorted(roots):
        for name, count in _held_out_cases(Study(root), table, outcome, id):
            raise RefusedError(
                f"{table.source} holds {counted(count, 'case')} of the held-out set {name}, and "
                f"`score` records nothing. Run `sequester register {name}` and `dvc repro`; "
                "if the results were seen already, record that with `sequester disclose`."
            )


def _held_out_cases(
    study: Study, table: Table, outcome: Sequence[str], id: str | None
) -> Iterator[tuple[str, int]]:
    history = study.history()
    for name in study.plan.held_out:
        for freeze in study.freezes_in_force(history, name):
            if count := _by_content(table, freeze):
                yield name, count
    yield from _by_id_and_outcome(study, history, table, outcome, id)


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


def _by_id_and_outcome(
    study: Study, history: History, table: Table, outcome: Sequence[str], id: str | None
) -> Iterator[tuple[str, int]]:
    """Find rows with a held-out case's id and outcome. Ids alone are often shared by chance."""
    named = [column_key(id)] if id else []
    named += [key for key in identity_columns(study.plan) if key in table.cells]
    distinct = [key for key in table.cells.columns if table.cells[key].is_unique]
    id_columns = list(dict.fromkeys([*named, *distinct]))[:_MOST_ID_COLUMNS]
    ids, theirs = [table.cells[key] for key in id_columns], table.cells[column_key(outcome[-1])]
    try:
        yield from held_out_matches(study, history, ids=ids, outcome=theirs).items()
    except InputError:
        yield from _by_id_alone(study, history, table, named)


def _by_id_alone(
    study: Study, history: History, table: Table, id_columns: list[str]
) -> Iterator[tuple[str, int]]:
    """Without the raw data nothing can clear a shared id, so it counts."""
    for column in id_columns:
        ids = short_digests(table.cells[column].tolist())
        for name in study.plan.held_out:
            for freeze in study.freezes_in_force(history, name):
                if count := int(isin(ids, freeze.cases.ids).sum()):
                    yield name, count
