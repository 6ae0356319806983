"""Telling the encoding of a text file."""

import codecs
import math
import sys
from functools import cache
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from sequester.errors import InputError
from sequester.tables.source import Source

_BLOCK_BYTES = 1 << 20
_SAMPLE_LINES = 1_000


def find_encoding(source: Source) -> str:
    """Return an encoding in which the whole file can be read."""
    chosen = _chosen(source)
    encoding = chosen or _detected(source.path)
    _check_text(source, encoding)
    if not chosen and encoding == "cp1252":
        _announce(source.path.absolute(), source.setting("encoding"))
    return encoding


def _detected(path: Path) -> str:
    """Take the first candidate that fits. The library's own ranking is for prose, not tables."""
    with path.open("rb") as stream:
        sample = stream.read(_BLOCK_BYTES)
        if b"\0" in sample[:200]:
            order = "be" if sample[0] == 0 else "le"
            candidates = ["utf_32", "utf_16", f"utf_32_{order}", f"utf_16_{order}"]
        else:
            stream.seek(0)
            telling = (line for line in stream if not line.isascii())
            sample = b"".join(islice(telling, _SAMPLE_LINES))
            candidates = ["utf_8", "cp1252"]
    matches = from_bytes(sample, cp_isolation=candidates, threshold=math.inf)
    fitting = (match.encoding for match in matches)
    return codecs.lookup(min(fitting, key=candidates.index, default="utf_8")).name


def _chosen(source: Source) -> str | None:
    name = source.options.encoding
    if name is None:
        return None
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(
            f"{source.setting('encoding')} is {name!r}, which is not a known encoding. "
            "Examples are utf-8, cp1252 and shift_jis."
        ) from None
    return codecs.lookup(name).name


@cache
def _announce(path: Path, setting: str) -> None:
    """Say it once, though a command may read a file several times."""
    print(
        f"{path.name} is not Unicode, and was read as Windows-1252. If its letters come out "
        f"wrong, set {setting} to its encoding, such as cp1250.",
        file=sys.stderr,
    )


def _check_text(source: Source, encoding: str) -> None:
    """Refuse a file that is not text, or has too many lines, before any of it is kept."""
    decoder, lines = codecs.getincrementaldecoder(encoding)(), 0
    with source.path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            try:
                text, zero, _ = decoder.decode(block, final=not stream.peek(1)).partition("\0")
            except UnicodeError as error:
                lines += block.count(b"\n", 0, getattr(error, "start", 0))
                raise _not_text(source, lines + 1, encoding) from None
            lines += text.count("\n")
            if zero:
                raise _not_text(source, lines + 1, encoding)
            source.check_size(rows=lines - 1)


def _not_text(source: Source, row: int, encoding: str) -> InputError:
    return InputError(
        f"{source.name}, row {row} is not text in {encoding}. Save the file as CSV in UTF-8, or "
        f"set {source.setting('encoding')} to its encoding, such as cp1250 or shift_jis."
    )
