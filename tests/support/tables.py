"""Small ways to make tables for tests."""

import numpy as np
import pandas as pd

from sequester.tables import ReadOptions, Table, canonical, read_table


def table_of(columns, source="data.csv"):
    """Return a table as the reader would, from a frame or a dict of columns."""
    frame = pd.DataFrame(columns)
    cells = frame.astype(object).where(frame.notna(), "").astype(str).astype("str")
    cells.index = np.arange(len(cells)) + 2
    return Table(source, cells, {name: name for name in cells.columns})


def read_text(folder, content, *, text_columns=(), **options):
    """Save text or bytes as data.csv, and read it."""
    path = folder / "data.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, options=ReadOptions(**options), text_columns=text_columns)


def frozen(table):
    """Return the cells that a freeze would hash, by column."""
    return {key: canonical(table.cells[key]).tolist() for key in table.cells.columns}
