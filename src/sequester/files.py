"""Writing files so that a reader sees the old content or the new, never a part."""

import io
import json
import os
import shutil
import sys
import uuid
from collections.abc import Collection
from pathlib import Path
from typing import Any

Json = dict[str, Any]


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
