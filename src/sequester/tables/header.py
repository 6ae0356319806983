"""Finding the header among the first rows of a sheet, below any title."""

import re
from collections import Counter
from collections.abc import Sequence

from sequester.errors import InputError
from sequester.tables.source import Source

HEAD_ROWS = 100
_NUMERIC = re.compile(r"[-+]?[.,]?\d[-\d.,/:eE+]*")

Row = Sequence[str]


def rows_to_inspect(source: Source) -> int:
    """Return how many rows `find_header` needs."""
    chosen = source.options.header_row
    if chosen is not None and not 1 <= chosen <= 1_000_000:
        raise InputError(
            f"{source.setting('header_row')} is {chosen}; give the header's row, counting from 1."
        )
    return HEAD_ROWS + (chosen or 0)


def find_header(head: Sequence[Row], source: Source) -> int:
    """Return the position of the header: the first row that is as full as any."""
    chosen = source.options.header_row
    if chosen is not None:
        if chosen > len(head) or not filled(head[chosen - 1]):
            raise InputError(
                f"{source.name} has nothing in row {chosen}, which "
                f"{source.setting('header_row')} names as the header."
            )
        return chosen - 1
    used = [position for position, row in enumerate(head) if filled(row)]
    if not used:
        raise InputError(f"{source.name} is empty. It needs a header and a row for each case.")
    width = _full_width([head[position] for position in used])
    if width == 2 and (below_notes := _header_below_notes(head, used)):
        return below_notes
    first_full = next(position for position in used if filled(head[position]) >= width)
    above = [position for position in used if position < first_full]
    for position in above:
        if _names_columns(head[position], head[first_full]):
            return position
    return first_full


def filled(row: Row) -> int:
    """Count the cells that hold something."""
    return sum(1 for cell in row if cell.strip())


def _full_width(rows: Sequence[Row]) -> int:
    """Count the cells of the fullest row of the usual length. A ragged row has no say."""
    counts = Counter(len(row) for row in rows)
    usual = max(counts, key=lambda length: ((counts[length] - 1) * (length - 1), length))
    return max(filled(row) for row in rows if len(row) == usual)


def _has_number(row: Row) -> bool:
    return any(_NUMERIC.fullmatch(cell.strip()) for cell in row)


def _names_columns(row: Row, full: Row) -> bool:
    """Tell whether a row with gaps is the header, and the first full row is already data."""
    if filled(row) == len(full) - 1 == len(row) - 1 and not row[0].strip() and len(row) > 2:
        return True  # pandas and R leave the name of their row numbers empty
    if not _has_number(full) or _has_number(row):
        return False
    return filled(row) > max(filled(full) * 0.6, 1)


def _header_below_notes(head: Sequence[Row], used: Sequence[int]) -> int | None:
    """Notes such as "Site,Basel" are as wide as a table of two columns; a gap ends them."""
    for position in used[1:10]:
        row, below = head[position], head[position + 1 : position + 2]
        after_gap = position - 1 not in used
        if after_gap and filled(row) == 2 and not _has_number(row) and any(map(_has_number, below)):
            is_first_case = position == used[1] and filled(head[used[0]]) == 2
            return None if is_first_case else position
    return None
