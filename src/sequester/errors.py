"""The errors that Sequester raises on purpose. Commands show them without a traceback."""

import difflib
from collections.abc import Iterable


class SequesterError(Exception):
    """Base of every error whose message names the cause and the way on."""

    exit_code = 1


class InputError(SequesterError, ValueError):
    """The plan, a table or an argument is wrong."""

    exit_code = 2


class AbsentFileError(InputError):
    """A file that the plan names is not here. It may only need `dvc pull`."""


class RefusedError(SequesterError):
    """Going on would break the trail: frozen data changed, or the ledger cannot be trusted."""


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or lists the first choices."""
    known = list(choices)
    nearest = difflib.get_close_matches(wrong, known, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {listing(known, most=20)}."


def listing(items: Iterable[object], *, most: int = 5) -> str:
    """Join the first few items for a message.

    >>> listing("abcd", most=2)
    'a, b and 2 more'
    """
    texts = [str(item) for item in items]
    shown = ", ".join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most} more"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun in the right number.

    >>> counted(1, "case"), counted(1200, "case")
    ('1 case', '1,200 cases')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def flag_for(name: str) -> str:
    """Return the command-line flag of an argument, for a message.

    >>> flag_for("test_site")
    '--test-site'
    """
    return "--" + name.replace("_", "-")
