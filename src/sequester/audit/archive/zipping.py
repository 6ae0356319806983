"""The zip file and its manifest. Equal contents give an equal file."""

import hashlib
import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from sequester.errors import InputError, RefusedError, listing
from sequester.limits import MAX_ARCHIVE_BYTES
from sequester.trail.checks import Check

MANIFEST = "SHA256SUMS"
GET_ANOTHER = "Ask for a new copy of the archive."

_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")
_UNIX = 3
_READABLE_FILE = 0o100644 << 16
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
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


def read_zip(path: Path) -> bytes:
    """Read a file that is at least meant to be an archive."""
    try:
        with path.open("rb") as stream:
            if stream.read(2) != b"PK":
                raise InputError(f"{path} is no zip file. Give one that `sequester export` made.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Give a zip file that `sequester export` "
            "made, or nothing to verify the study here."
        ) from None


def unzipped(content: bytes) -> dict[str, bytes]:
    """Return an archive's files by name. Nothing is written, so no name can lead anywhere."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [each for each in archive.infolist() if each.file_size or not each.is_dir()]
            _refuse_oddities(members)
            return {member.filename: archive.read(member) for member in members}
    except _DAMAGE as error:
        raise RefusedError(f"The zip file is damaged ({error}). {GET_ANOTHER}") from None


def _refuse_oddities(members: list[zipfile.ZipInfo]) -> None:
    if sum(member.file_size for member in members) > MAX_ARCHIVE_BYTES:
        raise RefusedError(f"The archive unpacks to more than {MAX_ARCHIVE_BYTES:,} bytes.")
    names = Counter(member.filename for member in members)
    if twice := [name for name, count in names.items() if count > 1]:
        raise RefusedError(f"The archive holds {listing(twice)} twice. {GET_ANOTHER}")


def verify_manifest(files: Mapping[str, bytes]) -> Check:
    """Check that the manifest lists exactly these files."""
    if MANIFEST not in files:
        raise RefusedError(f"The archive has no {MANIFEST}, so `sequester export` did not make it.")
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


def sha256(content: bytes) -> str:
    """Return a digest as `sha256sum` prints it."""
    return hashlib.sha256(content).hexdigest()
