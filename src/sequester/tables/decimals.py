"""Resolving decimal commas and thousands separators, on the evidence of the whole file."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from sequester.errors import InputError
from sequester.tables.normalisation import canonical_text
from sequester.tables.source import Grid, Source
from sequester.tables.table import place, quoted
from sequester.tables.text import Mask, Text, change_where, is_ascii, is_empty, matches, may_hold

_SPACERS = r" '\x{2009}\x{2019}"
_OTHER = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{_OTHER[decimal]}{_SPACERS}][0-9]{{3}})+"
    digits = f"(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return rf"[-+\x{{2212}}]?(?:{digits})(?:[eE][-+]?[0-9]+)?"


@dataclass(frozen=True)
class _Readings:
    """Which cells of a numeric column are numbers under each decimal mark."""

    valid: Mapping[str, Mask]
    doubtful: Mask

    def proof(self, mark: str) -> Mask:
        return self.valid[mark] & ~self.valid[_OTHER[mark]]

    @property
    def marks(self) -> list[str]:
        return [mark for mark in _OTHER if self.proof(mark).any()]


def resolve_decimals(grid: Grid, positions: list[int], source: Source) -> None:
    """Rewrite the numbers in these columns with a decimal point and no separators."""
    chosen = source.options.decimal
    if chosen not in (None, *_OTHER):
        raise InputError(f"{source.setting('decimal')} is {chosen!r}; set it to '.' or ','.")
    commas_likely = chosen == "," or (chosen is None and grid.delimiter == ";")
    if not commas_likely and not any(_has_separators(grid.columns[at]) for at in positions):
        return
    readings = {at: found for at in positions if (found := _read_both_ways(grid.columns[at]))}
    proven = {mark: at for at, found in reversed(readings.items()) for mark in found.marks}
    if chosen is None and len(proven) == 2 and grid.delimiter != ";":
        raise _conflict(grid, readings, proven, source)
    for position, found in readings.items():
        marks = [chosen] if chosen else found.marks or list(proven)
        if chosen and found.marks == [_OTHER[chosen]]:
            continue
        if len(found.marks) == 2:
            raise _conflict(grid, readings, dict.fromkeys(_OTHER, position), source)
        if len(marks) != 1:
            _refuse_doubt(grid, position, found, source, points_too=commas_likely or bool(proven))
            marks = ["."]
        grid.columns[position] = _rewrite(grid.columns[position], found, marks[0])


def _has_separators(text: Text) -> bool:
    if is_ascii(text) and not may_hold(text, ", '"):
        return False
    return bool(matches(text, rf"[-+\x{{2212}}]?[0-9.]*[,{_SPACERS}][-+0-9.,eE{_SPACERS}]+").any())


def _read_both_ways(text: Text) -> _Readings | None:
    """Return None unless most of the column's values are numbers."""
    if is_ascii(text) and not may_hold(text, ".,' "):
        return None
    valid = {mark: matches(text, _pattern(mark)) for mark in _OTHER}
    numeric = valid["."] | valid[","]
    if not numeric.any():
        return None
    words = np.count_nonzero(~is_empty(canonical_text(text.filter(~numeric))))
    if words > np.count_nonzero(numeric):
        return None
    doubtful = valid["."] & valid[","]
    doubtful[doubtful] = matches(text.filter(doubtful), ".*[.,].*")
    return _Readings(valid, doubtful)


def _rewrite(text: Text, found: _Readings, mark: str) -> Text:
    def plain(cells: Text) -> Text:
        if not is_ascii(cells) or may_hold(cells, _OTHER[mark] + " '"):
            cells = pc.replace_substring_regex(cells, f"[{_OTHER[mark]}{_SPACERS}]", "")
        return pc.replace_substring(cells, ",", ".") if mark == "," else cells

    return change_where(text, found.valid[mark], plain)


def _first(grid: Grid, position: int, where: Mask, source: Source) -> str:
    row = int(where.argmax())
    cell = grid.columns[position][row].as_py()
    return f"{place(source.name, grid.rows[row], grid.headers[position])} holds {quoted(cell)}"


def _refuse_doubt(
    grid: Grid, position: int, found: _Readings, source: Source, *, points_too: bool
) -> None:
    doubtful = found.doubtful
    if not points_too:
        doubtful = doubtful & matches(grid.columns[position], ".*,.*")
    if doubtful.any():
        raise InputError(
            f"{_first(grid, position, doubtful, source)}, where the mark may be decimal or may "
            f"separate thousands. Set {source.setting('decimal')} to the decimal mark, '.' or ','."
        )


def _conflict(
    grid: Grid, readings: Mapping[int, _Readings], proven: Mapping[str, int], source: Source
) -> InputError:
    comma, point = (
        _first(grid, proven[mark], readings[proven[mark]].proof(mark), source) for mark in ",."
    )
    within_column = proven[","] == proven["."]
    advice = "" if within_column else f", or set {source.setting('decimal')} to '.' or ','"
    return InputError(
        f"{comma}, with a decimal comma, but {point}, with a decimal point. "
        f"Write both the same way{advice}."
    )
