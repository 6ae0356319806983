"""Telling the encoding of a text file."""

import codecs
import re
from collections.abc import Iterator

from sequester.errors import InputError
from sequester.tables.source import Source

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_BLOCK_BYTES = 1 << 22
# Western text has no long runs of accented letters, and no UTF-8 sequences among them.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]")


def find_encoding(source: Source) -> str:
    """Return an encoding in which the whole file can be read."""
    declared = _chosen(source) or _marked(source)
    line = _first_unreadable_line(source, declared or "utf-8")
    if line is None:
        return declared or "utf-8"
    if not declared and _is_western(source):
        return "cp1252"
    tried = declared or "UTF-8 or Windows-1252"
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


def _marked(source: Source) -> str | None:
    with source.path.open("rb") as stream:
        start = stream.read(200)
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    for offset, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if start[offset::2].count(0) > len(start) / 4 and 0 not in start[1 - offset :: 2]:
            return encoding
    return None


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
    if any(_NOT_WESTERN.search(block) for block in _blocks(source) if not block.isascii()):
        return False
    return _first_unreadable_line(source, "cp1252") is None
