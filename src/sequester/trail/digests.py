"""Canonical JSON and SHA-256: the same value gives the same digest on every machine."""

import hashlib
import json
from pathlib import Path


def canonical_json(value: object) -> bytes:
    """Return JSON in UTF-8 with sorted keys and no spaces. NaN and infinity are refused.

    >>> canonical_json({"b": [1, 0.5], "a": None})
    b'{"a":null,"b":[1,0.5]}'
    """
    text = json.dumps(
        value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
    )
    # A stray byte in a command's argument arrives as a lone surrogate, which UTF-8 cannot hold.
    return text.encode(errors="backslashreplace")


def digest_of(value: object) -> str:
    """Return the SHA-256 of a value's canonical JSON, in hexadecimal."""
    return hashlib.sha256(canonical_json(value)).hexdigest()


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file, as `sha256sum` prints it."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
