"""The zip file and its manifest. Equal contents give an equal file."""

import hashlib
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from sequester.errors import InputError, RefusedError, listing
from sequester.limits import MAX_ARCHIVE_BYTES, most_unpacked
from sequester.trail.checks import Check
from sequester.trail.digests import file_digest

MANIFEST = "SHA256SUMS"
GET_ANOTHER = "Ask for a new copy of the archive."

_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")
_UNIX = 3
_READABLE_FILE = 0o100644 << 16
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    OverflowError,
    ValueError,
)


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Pack files with their manifest, in the order of their names and with no times."""
    manifest = "".join(f"{sha256(files[name])}  {name}\n" for name in sorted(files))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted({**files, MANIFEST: manifest.encode()}.items()):
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = _UNIX, _READABLE_FILE
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def read_zip(path: Path) -> Path:
    """Check that a file is at least meant to be an archive. It is never held in memory whole."""
    try:
        with path.open("rb") as stream:
            if stream.read(2) != b"PK":
                raise InputError(f"{path} is no zip file. Give one that `sequester export` made.")
        if path.stat().st_size > MAX_ARCHIVE_BYTES:
            raise InputError(
                f"{path} is larger than {MAX_ARCHIVE_BYTES:,} bytes, the limit for an archive. "
                "Give one that `sequester export` made."
            )
        return path
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Give a zip file that `sequester export` "
            "made, or nothing to verify the study here."
        ) from None


def unzipped(path: Path) -> dict[str, bytes]:
    """Return an archive's files by name. Nothing is written, so no name can lead anywhere."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                each for each in archive.infolist() if each.file_size or each.filename[-1:] != "/"
            ]
            _refuse_oddities(members, most=most_unpacked(path.stat().st_size))
            return {member.filename: _content(archive, member) for member in members}
    except _DAMAGE as error:
        raise RefusedError(f"The zip file is damaged ({error}). {GET_ANOTHER}") from None
    except MemoryError:
        raise RefusedError("The archive does not fit in memory. Use a larger machine.") from None


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Unpack no more than the member's stated size, which is what the limit was held against."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{member.filename!r} is not packed as an export packs it")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _refuse_oddities(members: list[zipfile.ZipInfo], *, most: int) -> None:
    if sum(member.file_size for member in members) > most:
        raise RefusedError(f"The archive unpacks to more than {most:,} bytes. {GET_ANOTHER}")
    names = Counter(member.filename for member in members)
    if MANIFEST not in names:
        raise RefusedError(f"The archive has no {MANIFEST}, so `sequester export` did not make it.")
    if twice := [name for name, count in names.items() if count > 1]:
        raise RefusedError(f"The archive holds {listing(twice)} twice. {GET_ANOTHER}")


def verify_manifest(files: Mapping[str, bytes]) -> Check:
    """Check that the manifest lists exactly these files."""
    lines = [
        _LINE.fullmatch(line) for line in files[MANIFEST].decode(errors="replace").splitlines()
    ]
    listed = {line[2]: line[1] for line in lines if line}
    if len(listed) < len(lines):
        raise RefusedError(f"The archive's {MANIFEST} is damaged. {GET_ANOTHER}")
    present = {name: sha256(content) for name, content in files.items() if name != MANIFEST}
    faults = {
        "Changed": [name for name in listed if present.get(name, listed[name]) != listed[name]],
        "Removed": [name for name in listed if name not in present],
        "Added": [name for name in present if name not in listed],
    }
    problems = [
        f"{fault} since the archive was made: {listing(names)}. {GET_ANOTHER}"
        for fault, names in faults.items()
        if names
    ]
    return Check("manifest", problems)


def sha256(content: bytes | Path) -> str:
    """Return a digest as `sha256sum` prints it."""
    if isinstance(content, Path):
        return file_digest(content)
    return hashlib.sha256(content).hexdigest()
