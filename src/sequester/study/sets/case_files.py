"""What is known of the files that cases point to, so that an unchanged one is not read again."""

import sqlite3
import weakref
from collections.abc import Callable
from pathlib import Path

from sequester.errors import InputError
from sequester.files import files_of
from sequester.images.pictures import picture_digest
from sequester.trail.digests import digest_of, file_digest

_SETUP = """
pragma synchronous = off;
pragma secure_delete = on;
create table if not exists facts (kind, path, stamp, value, primary key (kind, path));
"""


class CaseFiles:
    """With no `cache`, every file is read afresh."""

    def __init__(self, cache: Path | None = None) -> None:
        self._cache = cache
        self._opened: sqlite3.Connection | None = None

    def digest(self, path: Path) -> str | None:
        """Return a file's SHA-256, or one of a folder's names and files; None if it has none."""
        digests = {
            each.relative_to(path).as_posix(): self.remembered("sha256", each, file_digest)
            for each in files_of(path)
        }
        return digests.get(".", digest_of(digests) if digests else None)

    def pictures(self, path: Path) -> str:
        """Digest what a file or a folder's files show, whatever their names; "" if nothing."""
        shown = {self.remembered("picture", each, picture_digest) for each in files_of(path)} - {""}
        return digest_of(sorted(shown)) if shown else ""

    def remembered(self, kind: str, path: Path, find_out: Callable[[Path], str]) -> str:
        """Return a fact about a file. No edit keeps the time at which its status changed."""
        if self._cache is None or not path.is_file():
            return find_out(path)
        status = path.stat()
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        key = (kind, bytes(path), stamp)
        query = "select value from facts where kind = ? and path = ? and stamp = ?"
        if known := self._execute(query, key):
            return str(known[0])
        value = find_out(path)
        self._execute("replace into facts values (?, ?, ?, ?)", (*key, value))
        return value

    def _execute(self, query: str, values: tuple[object, ...]) -> tuple[object] | None:
        assert self._cache is not None
        try:
            if self._opened is None:
                self._cache.parent.mkdir(parents=True, exist_ok=True)
                self._opened = sqlite3.connect(
                    self._cache, timeout=60, isolation_level=None, check_same_thread=False
                )
                weakref.finalize(self, self._opened.close)
                self._opened.executescript(_SETUP)
            row: tuple[object] | None = self._opened.execute(query, values).fetchone()
        except sqlite3.Error as error:
            raise InputError(
                f"{self._cache} is unusable ({error}). Remove it; it is only a cache."
            ) from None
        return row
