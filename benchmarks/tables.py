"""Time reading, normalising and the leakage checks on a long table and on a wide one.

Usage: python benchmarks/tables.py
"""

import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from sequester.study.sets.leakage.checks import check_leakage
from sequester.study.sets.leakage.target_leakage import leaking_features
from sequester.tables import binary_labels, canonical, read_table

SHAPES = ((60, 2_000), (1_000_000, 20))
BLOCK_ROWS = 50_000


def write_table(path: Path, rows: int, features: int) -> None:
    """Write ids, labels and floats of full precision, in blocks to keep memory low."""
    rng = np.random.default_rng(0)
    with path.open("wb") as stream:
        for start in range(0, rows, BLOCK_ROWS):
            size = min(BLOCK_ROWS, rows - start)
            columns = {"id": [f"P{start + row}" for row in range(size)]}
            columns |= {"y": rng.integers(0, 2, size)}
            columns |= {f"x{number}": rng.normal(size=size) for number in range(features)}
            options = pyarrow.csv.WriteOptions(include_header=start == 0)
            pyarrow.csv.write_csv(pa.table(columns), stream, options)


@contextmanager
def measured(step: str) -> Iterator[None]:
    start = time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"  {step:<10} {time.process_time() - start:5.1f} CPU s, peak so far {peak:,.0f} MB")


def run(path: Path) -> None:
    with measured("read"):
        table = read_table(path, text_columns=["id"])
    with measured("normalise"):
        for key in table.cells.columns:
            canonical(table.cells[key])
    held_out = np.arange(len(table.cells)) % 10 < 3
    first, second = table.take(~held_out), table.take(held_out)
    with measured("leakage"):
        check_leakage(
            first,
            second,
            names=("development", "test"),
            id="id",
            subject=None,
            outcome=["y"],
            file_columns=[],
            relation="split",
            shared_ids="auto",
        )
        labels = binary_labels(first, "y", positive=None, setting="y").astype(int)
        leaking_features(first, list(table.cells.columns[2:]), labels, missing={})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for rows, features in SHAPES:
            print(f"{rows:,} rows, {features + 2:,} columns")
            write_table(Path(folder, "table.csv"), rows, features)
            run(Path(folder, "table.csv"))
