"""A study at one git revision, or as the work tree has it, in a folder that can be thrown away."""

import io
import os
import posixpath
import tarfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from sequester.errors import InputError
from sequester.plan.base import is_inner_path
from sequester.study.study import Study
from sequester.terminal import warn
from sequester.trail.git import commit_of, run_git, unreadable_by_dvc
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History


class Revision(Study):
    """A study that reads the real history and has no ledger to write to, so it causes no look."""

    def __init__(
        self,
        root: Path,
        *,
        scratch: Path,
        origin: Path,
        commit: str | None,
        history: History,
        checked_out: set[str],
    ) -> None:
        super().__init__(root)
        self.scratch, self._origin, self.commit = scratch, origin, commit
        self._history, self.checked_out = history, checked_out

    @property
    def ledger(self) -> NoReturn:
        raise AssertionError("A revision under review records nothing.")

    @property
    def origin(self) -> Path:
        """The study's folder in the work tree."""
        return self._origin

    def history(self) -> History:
        """Return the real repository's history."""
        return self._history

    def freezes_in_force(self, history: History, name: str) -> list[Freeze]:
        """Return the freezes that a set may match at this revision."""
        return history.freezes_in_force(name, checked_out=self.checked_out)

    def write_to_scratch(self, *, sets_too: bool) -> None:
        """Send the stages' files to the temporary folder from now on."""
        folder = self.scratch / "rebuilt"
        self.fitted, self.predictions = folder / "models", folder / "predictions"
        if sets_too:
            self.features, self.labels = folder / "features", folder / "labels"

    def fetch(self, paths: Iterable[str], *, dvc_only: bool = True) -> None:
        """Add what DVC tracks under these paths, or git too, where it can be had."""
        files = self._dvc_files
        if files is None:
            return
        prefix = self.origin.relative_to(self._project)
        in_project = {path: posixpath.normpath((prefix / path).as_posix()) for path in paths}
        for path in (path for path in in_project if is_inner_path(in_project[path])):
            # DVC raises many kinds of error for a missing file, cache, remote or credential.
            # What could not be fetched is found to be missing later, and rebuilt or named.
            with suppress(Exception):
                top = f"/{in_project[path]}"
                for name in files.find(top, dvc_only=dvc_only):
                    target = self.root / path / Path(name).relative_to(top)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(files.read_bytes(name))

    @property
    def _project(self) -> Path:
        return next(each for each in (self.origin, *self.origin.parents) if _is_project(each))

    @cached_property
    def _dvc_files(self) -> Any:
        """None for the work tree, and for a commit that DVC cannot open."""
        if self.commit is None:
            return None

        from dvc.api import DVCFileSystem

        try:
            files = DVCFileSystem(str(self._project), rev=self.commit)
            files.ls("/")
        except Exception as error:
            cause = unreadable_by_dvc(self.origin) or f"{type(error).__name__}: {error}"
            warn(f"DVC cannot give the data of commit {self.commit[:13]}. {cause}")
            return None
        return files


def _is_project(folder: Path) -> bool:
    return (folder / ".dvc").is_dir() or (folder / ".git").exists()


def resolve(ledger: Ledger, revision: str) -> str:
    """Return the commit that a revision names."""
    commit = commit_of(ledger.location.root, revision)
    if commit is None:
        raise InputError(
            f"{revision!r} names no commit here. Give a branch, tag or commit, such as "
            "origin/main; a shallow clone may need `git fetch` first."
        )
    return commit


def open_revision(
    ledger: Ledger, commit: str | None, *, scratch: Path, history: History
) -> Revision | None:
    """Open the study at a commit, or in the work tree. None if the commit has no usable study."""
    root, checked_out = ledger.study, ledger.in_files()
    if commit is not None:
        root = scratch / "repository" / ledger.location.prefix
        checked_out = {entry.id for entry in ledger.entries_at(commit)}
        tree = f"{commit}:{ledger.location.prefix}"
        if not run_git(ledger.study, "ls-tree", "--name-only", commit, "--", "params.yaml"):
            return None
        _unpack(run_git(ledger.location.root, "archive", tree), root)
    return Revision(
        root,
        scratch=scratch,
        origin=ledger.study,
        commit=commit,
        history=history,
        checked_out=checked_out,
    )


def _unpack(archive: bytes, root: Path) -> None:
    """Write the files, and then the links that stay inside. Python has filters only from 3.11.4."""
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        members = [member for member in tar if is_inner_path(member.name)]
        for member in filter(tarfile.TarInfo.isfile, members):
            path, content = root / member.name, tar.extractfile(member)
            assert content is not None
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.read())
            path.chmod(member.mode & 0o755 | 0o600)
    links = {root / member.name: member for member in members if member.issym()}
    for path in links:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, member in links.items():
        if _is_inside(path.parent, root):
            path.symlink_to(member.linkname)
    # Only with every link in place does it show where a chain of them leads.
    for path in [path for path in links if _is_inside(path.parent, root)]:
        if not _is_inside(path, root):
            path.unlink()
            warn(f"{links[path].name} links to a place outside the study, and is left out.")


def _is_inside(path: Path, root: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(root.resolve())
