"""Finding a study, and the repository that outlives the present run."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from sequester.errors import InputError, RefusedError, listing
from sequester.trail.git import GitError, git_text
from sequester.trail.ledger.entry import ENTRIES_FOLDER

_EXPERIMENTS = Path(".dvc", "tmp", "exps")


@dataclass(frozen=True)
class Location:
    """Where a study's ledger is kept."""

    root: Path  # the top of the work tree
    prefix: str  # the study's path under it: "" or "studies/heart/"
    git_folder: Path  # shared by all worktrees
    hash_algorithm: str  # of git's objects
    shallow: bool
    checkout: Path  # the work tree whose code is running: a throwaway one in some experiments

    @property
    def study(self) -> Path:
        """The study's folder."""
        return self.root / self.prefix

    @property
    def entries_folder(self) -> Path:
        """The folder of the entry files."""
        return self.study / ENTRIES_FOLDER


def find_study(start: Path) -> Path:
    """Return the nearest folder, from `start` upwards, that holds params.yaml and dvc.yaml."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if (folder / "params.yaml").is_file() and (folder / "dvc.yaml").is_file():
            if not is_study(folder) and (studies := studies_in_repository(folder)):
                shown = listing(os.path.relpath(study, start) for study in studies)
                raise InputError(f"{folder} has a pipeline that is no study. Change to {shown}.")
            return folder
    raise InputError(
        f"{start} is not in a study: no folder from there upwards holds both params.yaml and "
        "dvc.yaml. Change to the study's folder, or make one with `sequester init`."
    )


def is_study(folder: Path) -> bool:
    """Tell a study from any other DVC project, which may have params.yaml and dvc.yaml too."""
    own = ("ledger/entries", "ledger/state.json", "stages/train_predict.py")
    return (folder / "params.yaml").is_file() and any((folder / name).exists() for name in own)


def studies_in_repository(folder: Path) -> list[Path]:
    """Return the studies that git tracks anywhere in the repository around a folder."""
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return []
    paths = git_text(folder, "ls-files", "-z", ":/*ledger/state.json").split("\0")[:-1]
    return list(filter(is_study, ((folder / path).resolve().parents[1] for path in paths)))


def locate(study: Path) -> Location:
    """Return the place of the ledger. In a temporary experiment, that is the original study."""
    running = _repository_of(study)
    project = _project_that_started(running.root)
    if project is None:
        return running
    return replace(locate(project), prefix=running.prefix, checkout=running.root)


def _repository_of(folder: Path) -> Location:
    questions = ["--show-toplevel", "--show-prefix", "--git-common-dir", "--show-object-format"]
    try:
        answers = git_text(folder, "rev-parse", *questions, "--is-shallow-repository")
    except GitError as error:
        raise RefusedError(
            f"The ledger needs a git repository, and {folder.resolve()} is not in one that git "
            f"can use. If there is none, run `git init`. ({error})"
        ) from error
    top, prefix, git_folder, algorithm, shallow = answers.split("\n")
    root = Path(top).resolve()
    shared = (folder / git_folder).resolve()
    return Location(root, prefix, shared, algorithm, shallow == "true", checkout=root)


def _project_that_started(root: Path) -> Path | None:
    """Return the DVC project of which `root` is a throwaway copy, if it is one.

    DVC makes such copies under the project's .dvc/tmp/exps. DVC_ROOT is needed when that folder
    is a link, but it may be left over from another project, so it faces the same test.
    """
    named = os.environ.get("DVC_ROOT")
    candidates = [*root.parents, Path(named)] if named else root.parents
    for project in candidates:
        experiments = (project / _EXPERIMENTS).resolve()
        if experiments in (root.parent, root.parent.parent):
            return project
    return None
