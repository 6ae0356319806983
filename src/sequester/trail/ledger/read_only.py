"""The switch for a checkout that will be thrown away, where a new entry would be lost."""

import os

from sequester.errors import RefusedError

VARIABLE = "SEQUESTER_READ_ONLY"


def is_read_only() -> bool:
    """Tell whether this run may record nothing, and so may open no held-out set."""
    return os.environ.get(VARIABLE, "") not in ("", "0")


def refuse_if_read_only(need: str) -> None:
    """Stop whatever needs the ledger to be written."""
    if is_read_only():
        raise RefusedError(
            f"{need}, and this run records nothing ({VARIABLE} is set). Run it in your own "
            "checkout, without that variable, and commit ledger/."
        )
