"""The user's tables and the files that they point to, checked and given places in the study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sequester.errors import InputError
from sequester.files import files_of
from sequester.outcomes.reader import NO_FILE
from sequester.plan.base import is_inner_path
from sequester.scaffold.request import Request
from sequester.study.sets.sources import path_in, refuse_labels_among_files
from sequester.tables import Table, group_labels, identifiers
from sequester.trail.digests import file_digest


@dataclass(frozen=True)
class InputTable:
    """One set's table."""

    path: Path
    name: str
    """Its file name in data/raw."""
    table: Table
    masks: dict[str, Path]
    """The files of its outcomes, if those are files, by their paths from the table."""


def read_sources(request: Request) -> dict[str, InputTable]:
    """Read each set's table, and check the columns that every set needs."""
    sources: dict[str, InputTable] = {}
    for set_name, path in request.tables().items():
        table = with_ids(request.reader.open_cases(path, request.opener), request)
        for other, source in sources.items():
            if path.samefile(source.path):
                raise InputError(f"{path} is given for both {other} and {set_name}; keep one.")
        if len(table.cells) == 0:
            raise InputError(f"{path} has no rows; give a table with at least one case.")
        if request.subject is not None:
            identifiers(table, request.subject, setting="--subject", unique=False)
        for column in request.subgroup:
            group_labels(table, column, setting="--subgroup", missing=request.missing_codes(column))
        name, taken = path.name, [source.name.casefold() for source in sources.values()]
        if request.withhold:
            name, taken = f"{path.stem}.csv", taken + ([] if set_name == "test" else ["test.csv"])
        name = f"{set_name}_{name}" if name.casefold() in taken else name
        masks: dict[str, Path] = {}
        if request.reader.names_files:
            (column,) = request.outcome_columns
            masks = named_files(
                table, path.parent, column, "--label", request.missing_codes(column)
            )
            for each in request.files:
                table.column(each, setting="--files")
            refuse_labels_among_files(table, column, request.files)
            outcome = replace(request.outcome, folder=path.parent, id=request.id)
            table = request.reader.with_contents(table, outcome)
        sources[set_name] = InputTable(path, name, table, masks)
    return sources


def with_ids(table: Table, request: Request) -> Table:
    """Return a table whose ids are sound."""
    assert request.id is not None
    identifiers(table, request.id, setting="--id", unique=True)
    return table


def raw_files(request: Request, sources: dict[str, InputTable]) -> dict[str, Path]:
    """Return all that goes to data/raw, by its path there: the tables and the files they name."""
    files = {source.name: source.path for source in sources.values()}
    for source in sources.values():
        named = [
            named_files(source.table, source.path.parent, each, "--files") for each in request.files
        ]
        for each in (*named, source.masks):
            for name, path in each.items():
                earlier = files.setdefault(name, path)
                if earlier != path and file_digest(earlier) != file_digest(path):
                    raise InputError(
                        f"{earlier} and {path} differ, and both would become data/raw/{name}. "
                        "Give each table's files a folder with a name of its own."
                    )
    return files


def named_files(
    table: Table, folder: Path, column: str, flag: str, missing: Sequence[str] | None = None
) -> dict[str, Path]:
    """Return the files that a column names, or that lie in its folders, by their paths."""
    files: dict[str, Path] = {}
    no_file = ("",) if missing is None else (*NO_FILE, *missing)
    for position, cell in enumerate(table.column(column, setting=flag)):
        if cell in no_file:
            continue
        if not (is_inner_path(cell) and (found := files_of(path_in(folder, cell)))):
            raise InputError(
                f"{table.cell(column, position)}, which is no file under "
                f"{folder.resolve()}. {flag} needs paths that start from the table's folder."
            )
        files |= {path.relative_to(folder).as_posix(): path for path in found}
    return files
