"""Telling the encoding of a text file."""

import codecs
import math
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from sequester.errors import InputError
from sequester.tables.source import Source

_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_SAMPLE_BYTES = 1 << 10
_BLOCK_BYTES = 1 << 20
# Western text has no long runs of accented letters, and no UTF-8 sequences among them.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]|\xef\xbb\xbf")


def find_encoding(source: Source) -> str:
    """Return an encoding in which the whole file can be read.

    The detector is asked about UTF-16 and UTF-32 only. Given the others too, it takes some short
    Windows-1252 tables for UTF-16, and a sample cannot show a byte that comes late in a file.
    """
    chosen = _chosen(source)
    encoding = chosen or _wide_encoding(source)
    line = _first_unreadable_line(source, encoding or "utf-8")
    if line is None:
        return encoding or "utf-8"
    if not encoding and _is_western(source):
        _announce(source.path.absolute(), source.setting("encoding"))
        return "cp1252"
    tried = encoding or "UTF-8 or Windows-1252"
    raise InputError(
        f"{source.name}, row {line} is not text in {tried}. Save the file as CSV in UTF-8, or set "
        f"{source.setting('encoding')} to its encoding, such as cp1250 or shift_jis."
    )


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


def _wide_encoding(source: Source) -> str | None:
    """Tell UTF-16 or UTF-32 from the start of a file, where any separator has a zero byte."""
    with source.path.open("rb") as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if b"\0" not in sample:
        return None

    from charset_normalizer import from_bytes

    while len(sample) > _SAMPLE_BYTES / 2 and not sample[-2:].isascii():
        sample = sample[:-4]  # half a character would rule UTF-16 out
    # The detector scores prose, and a table of numbers can look better with its bytes swapped.
    # So no reading is dropped for its score, and one with no mark must begin in Latin letters.
    for match in from_bytes(sample, cp_isolation=_WIDE, threshold=math.inf):
        start = str(match)[:100]
        if match.bom or sum("\0" < letter <= "\xff" for letter in start) > len(start) / 2:
            return codecs.lookup(match.encoding).name
    return None


@cache
def _announce(path: Path, setting: str) -> None:
    """Say it once, though a command may read a file several times."""
    print(
        f"{path.name} is not Unicode, and was read as Windows-1252. If its accents come out "
        f"wrong, set {setting} to its encoding, such as cp1250.",
        file=sys.stderr,
    )


def _blocks(source: Source) -> Iterator[bytes]:
    with source.path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            yield block
    yield b""


def _first_unreadable_line(source: Source, encoding: str) -> int | None:
    """Decode the file. The same pass counts lines, so an oversized file is refused early."""
    decoder = codecs.getincrementaldecoder(encoding)()
    lines = 0
    for block in _blocks(source):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            return lines + block[: getattr(error, "start", 0)].count(b"\n") + 1
        if "\0" in text:
            return lines + text[: text.index("\0")].count("\n") + 1
        lines += text.count("\n")
        source.check_size(rows=lines - 1)
    return None


def _is_western(source: Source) -> bool:
    """Nearly any bytes decode as Windows-1252, so look for other scripts and mixed encodings."""
    if any(_NOT_WESTERN.search(block) for block in _blocks(source) if not block.isascii()):
        return False
    return _first_unreadable_line(source, "cp1252") is None
