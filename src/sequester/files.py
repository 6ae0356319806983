"""Writing, listing and copying files. A reader sees old content or new, never a part."""

import io
import json
import os
import re
import shutil
import sys
import uuid
from collections.abc import Collection
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_LITTER = re.compile(
    r"(eh)?thumbs(_vista)?\.db|desktop\.ini|\$recycle\.bin|.*:zone\.identifier"  # Windows
    r"|\.ds_store|\._.*|icon\r|__macosx|@eadir"  # macOS, and Synology's shares
    r"|~\$.*|.*~|#.*#",  # an open workbook's lock, and editors' backups
    re.IGNORECASE,
)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` with `content` in one step, and leave it alone if it is already equal."""
    data = content.encode() if isinstance(content, str) else content
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def json_text(value: object) -> str:
    """Return JSON laid out for a line-by-line diff. NaN is refused: undefined is `null`."""
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def remove_others(folder: Path, *, keep: Collection[str]) -> None:
    """Empty a folder that the pipeline owns of all but the named files and folders."""
    for path in folder.iterdir() if folder.is_dir() else ():
        if path.name in keep:
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def print_as_utf8() -> None:
    """Make standard output UTF-8, so that no name in a user's table can fail to print."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def is_litter(path: Path, folder: Path) -> bool:
    """Tell a file that a file manager or an editor leaves in a folder unasked."""
    return any(_LITTER.fullmatch(part) for part in path.relative_to(folder).parts)


def files_of(path: Path) -> list[Path]:
    """Return a file itself, or all that a folder holds but for litter. Nothing else has any."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    return [
        each for each in sorted(path.rglob("*")) if each.is_file() and not is_litter(each, path)
    ]


def copy_files(source: Path, target: Path) -> bool:
    """Copy a file or a folder's files, and tell whether there were any."""
    files = files_of(source)
    for each in files:
        place = target / each.relative_to(source)
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(each, place)
    return bool(files)
