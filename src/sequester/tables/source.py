"""A file to be read, the settings for reading it, and what each format's reader hands back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sequester import limits
from sequester.errors import InputError
from sequester.tables.text import Text


@dataclass(frozen=True)
class ReadOptions:
    """Settings that settle what a file leaves open. None means: tell from the file."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    header_row: int | None = None
    sheet: str | None = None
    dates: Literal["day_first", "month_first"] | None = None


@dataclass(frozen=True)
class Source:
    """A file with its settings. `hint` turns an option's name into the user's name for it."""

    path: Path
    options: ReadOptions
    hint: str

    @property
    def name(self) -> str:
        return self.path.name

    def setting(self, option: str) -> str:
        """Return the plan key or the flag that sets an option."""
        name = self.hint.format(option)
        return name.replace("_", "-") if name.startswith("--") else name

    def check_size(self, *, rows: int = 0, columns: int = 0) -> None:
        """Refuse a table that is past the limits."""
        if rows > limits.MAX_ROWS:
            raise InputError(
                f"{self.name} has more than {limits.MAX_ROWS:,} rows, which is the limit. "
                "Use a random sample of its subjects."
            )
        if columns > limits.MAX_COLUMNS:
            raise InputError(
                f"{self.name} has {columns:,} columns, and the limit is {limits.MAX_COLUMNS:,}. "
                "Keep the columns that the study uses."
            )


@dataclass
class Grid:
    """Headers and cells as a format gives them, with each row's number in the file.

    `typed` holds the positions of columns stored as numbers, whose point is certainly decimal.
    """

    headers: list[str]
    columns: list[Text]
    rows: NDArray[np.int64]
    typed: frozenset[int] = frozenset()
    delimiter: str | None = None

    def keep(self, positions: list[int]) -> None:
        """Drop every other column."""
        self.headers = [self.headers[at] for at in positions]
        self.columns = [self.columns[at] for at in positions]
        self.typed = frozenset(new for new, old in enumerate(positions) if old in self.typed)
