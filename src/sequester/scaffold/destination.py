"""The folder that a study is to go in: the repositories around it, and what it already holds."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sequester.errors import InputError, listing
from sequester.trail.digests import file_digest
from sequester.trail.git import git_text, require_recent_git

_OWNED_BY_THE_PIPELINE = (
    *("dvc.yaml", "dvc.lock", "params.yaml", "ledger/entries", "ledger/state.json"),
    *("data.dvc", "models.dvc", "data/features", "data/labels", "data/models", "data/predictions"),
    *("reports/validation", "reports/test", "reports/external", "reports/benchmark"),
    *("reports/cohorts", "reports/report.html", "reports/report.md"),
)
_ELSEWHERE = "`init` overwrites nothing; give it a new folder, which may lie inside this one."


@dataclass(frozen=True)
class Destination:
    """Where a study will be."""

    folder: Path
    repository: Path | None
    """The top of the git work tree that the folder lies in."""
    dvc_project: Path | None
    is_empty: bool

    @classmethod
    def at(cls, folder: Path) -> "Destination":
        """Look at a folder, which need not exist, and refuse one that cannot hold a study."""
        folder = folder.resolve()
        nearest = next(each for each in (folder, *folder.parents) if each.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file; name a folder for the study.")
        _refuse_present(folder, [name for name in _OWNED_BY_THE_PIPELINE if _holds(folder, name)])
        require_recent_git(nearest)
        repository = project = None
        if any(_holds(each, ".git") for each in (nearest, *nearest.parents)):
            repository = Path(git_text(nearest, "rev-parse", "--show-toplevel")).resolve()
            inside = [each for each in (folder, *folder.parents) if each.is_relative_to(repository)]
            project = next((each for each in inside if (each / ".dvc").is_dir()), None)
        elif (folder / ".dvc").is_dir():
            raise InputError(f"{folder} is a DVC project with no git repository. {_ELSEWHERE}")
        is_empty = nearest != folder or all(each.name == ".git" for each in folder.iterdir())
        return cls(folder, repository, project, is_empty)

    @property
    def top(self) -> Path:
        """The top of the work tree, once there is one."""
        return self.repository or self.folder

    @property
    def prefix(self) -> str:
        """The study's path in the repository: "" or "studies/heart/"."""
        return "".join(f"{part}/" for part in self.folder.relative_to(self.top).parts)

    @property
    def software(self) -> str:
        """The name of the file of pinned versions, which gives way to a project's own."""
        is_taken = _holds(self.folder, "requirements.txt")
        return "requirements-study.txt" if is_taken else "requirements.txt"

    def lacking(self, files: Mapping[str, Path | bytes]) -> dict[str, Path | bytes]:
        """Return the files that are not there yet, and refuse if one is there but differs."""
        present = {name for name in files if _holds(self.folder, name)}
        differing = [name for name in present if not _is_equal(self.folder / name, files[name])]
        _refuse_present(self.folder, sorted(differing))
        return {name: content for name, content in files.items() if name not in present}

    def in_git(self, path: Path) -> bool:
        """Tell whether git already tracks a file, or any file in a folder."""
        if self.repository is None or not path.is_relative_to(self.repository):
            return False
        return bool(git_text(self.repository, "ls-files", "--", f":(literal){path}"))


def _holds(folder: Path, name: str) -> bool:
    return os.path.lexists(folder / name)


def _is_equal(path: Path, content: Path | bytes) -> bool:
    if not path.is_file():
        return False
    if isinstance(content, bytes):
        return path.read_bytes() == content
    return path.samefile(content) or file_digest(path) == file_digest(content)


def _refuse_present(folder: Path, names: list[str]) -> None:
    if names:
        raise InputError(f"{folder} already holds {listing(names)}. {_ELSEWHERE}")
