"""The user's tables and the files that they point to, checked and given places in the study."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sequester.errors import InputError
from sequester.plan.base import is_inner_path
from sequester.scaffold.request import Request
from sequester.study.sets.sources import path_in
from sequester.tables import Table, group_labels, identifiers, read_table
from sequester.trail.digests import file_digest


@dataclass(frozen=True)
class InputTable:
    """One set's table."""

    path: Path
    name: str
    """Its file name in data/raw."""
    table: Table


def read_sources(request: Request) -> dict[str, InputTable]:
    """Read each set's table, and check the columns that every set needs."""
    sources: dict[str, InputTable] = {}
    for set_name, path in request.tables().items():
        table = read_flagged(path, request)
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
        sources[set_name] = InputTable(path, name, table)
    return sources


def read_flagged(path: Path, request: Request) -> Table:
    """Read a table with the reading flags, and check its ids."""
    assert request.id is not None
    as_typed = [*request.identity_columns, *request.files]
    table = read_table(path, options=request.read, text_columns=as_typed, hint="--{}")
    identifiers(table, request.id, setting="--id", unique=True)
    return table


def raw_files(request: Request, sources: dict[str, InputTable]) -> dict[str, Path]:
    """Return all that goes to data/raw, by its path there: the tables and the files they name."""
    files = {source.name: source.path for source in sources.values()}
    for source in sources.values():
        for column in request.files:
            for name, path in _named_files(source, column).items():
                earlier = files.setdefault(name, path)
                if earlier != path and file_digest(earlier) != file_digest(path):
                    raise InputError(
                        f"{earlier} and {path} differ, and both would become data/raw/{name}. "
                        "Give each table's files a folder with a name of its own."
                    )
    return files


def _named_files(source: InputTable, column: str) -> dict[str, Path]:
    folder, files = source.path.parent, {}
    for position, cell in enumerate(source.table.column(column, setting="--files")):
        if not cell:
            continue
        if not (is_inner_path(cell) and path_in(folder, cell).is_file()):
            raise InputError(
                f"{source.table.cell(column, position)}, which is no file under "
                f"{folder.resolve()}. --files needs paths that start from the table's folder."
            )
        files[str(PurePosixPath(cell.replace("\\", "/")))] = path_in(folder, cell)
    return files
