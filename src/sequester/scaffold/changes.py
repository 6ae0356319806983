"""Changes to a folder that are all undone if anything fails."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sequester.errors import InputError


class Changes:
    """Creates files and appends lines. It replaces nothing."""

    def __init__(self, undo: ExitStack) -> None:
        self._undo = undo

    def expect(self, path: Path) -> None:
        """Note a file or folder that is about to be made, so that a failure removes it."""
        for each in [*reversed(path.parents), path]:
            if not os.path.lexists(each):
                self._undo.callback(_remove, each)
                break
        path.parent.mkdir(parents=True, exist_ok=True)

    def create(self, path: Path, content: Path | bytes, *, link: bool = False) -> None:
        """Write a new file, from bytes or from another file; or make it a hard link to that."""
        self.expect(path)
        if link and isinstance(content, Path):
            try:
                return path.hardlink_to(content.resolve())
            except OSError as error:
                raise InputError(
                    f"--link cannot link to {content} ({error.strerror}). Make the study on the "
                    "same disk, or leave the flag out."
                ) from None
        with path.open("xb") as target:
            if isinstance(content, bytes):
                target.write(content)
            else:
                with content.open("rb") as source:
                    shutil.copyfileobj(source, target)

    def add_lines(self, path: Path, lines: list[str]) -> bool:
        """Append the lines that a file lacks, with the line ends that it has. Tell if it did."""
        before = path.read_bytes() if path.exists() else b""
        present = before.splitlines()
        new = [line for line in dict.fromkeys(map(os.fsencode, lines)) if line not in present]
        if not new:
            return False
        if path.exists():
            self._undo.callback(os.truncate, path, len(before))
        self.expect(path)
        end = b"\r\n" if b"\r\n" in before else b"\n"
        start = end if before and not before.endswith(b"\n") else b""
        with path.open("ab") as stream:
            stream.write(start + end.join(new) + end)
        return True


@contextmanager
def all_or_nothing() -> Iterator[Changes]:
    """Yield changes that are kept only if the block ends without an error or an interrupt."""
    with ExitStack() as undo:
        yield Changes(undo)
        undo.pop_all()


def _remove(path: Path) -> None:
    if not path.is_dir():
        path.unlink(missing_ok=True)
        return
    for inner in path.rglob("*") if os.name == "nt" else ():
        inner.chmod(stat.S_IWRITE)  # Windows will not delete DVC's read-only cache files
    shutil.rmtree(path, ignore_errors=True)
