"""Tidying one piece of text, and comparing the names of columns. This needs no pandas."""

import unicodedata

_INVISIBLE = str.maketrans("\u00a0\u202f", "  ", "\ufeff\u200b\u200e\u200f\u2060")


def tidy_cell(cell: str) -> str:
    """Trim a cell, compose its accents, and undo no-break spaces and zero-width marks.

    >>> tidy_cell(" Zu\\u0308rich\\u00a0")
    'Zürich'
    """
    lines = cell.translate(_INVISIBLE).replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", lines.strip())


def column_key(name: str) -> str:
    """Return the form in which column names are compared.

    >>> column_key(" Patient  ID"), column_key("patient_id")
    ('patient_id', 'patient_id')
    """
    return "_".join(unicodedata.normalize("NFKC", tidy_cell(name)).casefold().split())
