"""Giving DVC the files that git must not hold, so that `dvc push` carries them."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sequester.errors import RefusedError
from sequester.plan.base import is_inner_path
from sequester.study.models.input_digests import predicted_files
from sequester.study.models.used_files import used_files
from sequester.study.study import Study
from sequester.trail.git import run_git
from sequester.trail.records.registration import pinned_path


def ignored_by_git(folder: Path, names: Iterable[str]) -> list[str]:
    """Return those of some paths from `folder` that git ignores and does not already track."""
    request = b"".join(os.fsencode(name) + b"\0" for name in names)
    found = run_git(folder, "check-ignore", "--stdin", "-z", stdin=request, accept=(0, 1))
    return os.fsdecode(found).split("\0")[:-1]


def dvc_add(folder: Path, paths: list[Path]) -> None:
    """Do as `dvc add`, but with no advice, no staging in git and no use of the network."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo(str(folder), config={"core": {"autostage": False}}) as project:
            project.scm_context.quiet = True
            project.add([str(path) for path in paths])
    except DvcException as error:
        raise RefusedError(f"DVC cannot track {paths[0].name}: {error}") from error


def link_to_cache(folder: Path) -> None:
    """Have DVC, on this machine, link files to its cache instead of keeping a second copy."""
    from dvc.repo import Repo

    with Repo(str(folder)) as project, project.config.edit("local") as settings:
        settings["cache"]["type"] = "hardlink,copy"


def is_as_tracked(folder: Path, path: Path) -> bool:
    """Tell whether a path holds what its `.dvc` file names."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo(str(folder)) as project:
            return not project.status(targets=[f"{path}.dvc"])
    except DvcException as error:
        raise RefusedError(f"DVC cannot check {path.name}: {error}") from error


@contextmanager
def dvc_index(folder: Path) -> Iterator[Any]:
    """Yield DVC's view of every stage and pointer in the project around a folder."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo(str(folder)) as project:
            yield project.index
    except DvcException as error:
        raise RefusedError(f"DVC cannot read this project's stages: {error}") from error


def unknown_to_dvc(folder: Path, paths: Iterable[Path]) -> list[Path]:
    """Leave out the paths that a pointer or a stage's output covers. DVC allows only one."""
    paths = [path for path in paths if not has_pointer(path, folder)]
    if not paths:
        return []
    with dvc_index(folder) as index:
        outputs = {Path(out.fs_path) for out in index.outs}
    return [path for path in paths if outputs.isdisjoint((path, *path.parents))]


def awaiting_pull(study: Study, pinned: Iterable[str]) -> set[str]:
    """Return the pinned files that are absent, and that DVC keeps."""
    paths = {name: Path(os.path.normpath(study.root / pinned_path(name))) for name in pinned}
    absent = {name: path for name, path in paths.items() if not path.exists()}
    lost = set(unknown_to_dvc(study.root, absent.values()))
    return {name for name, path in absent.items() if path not in lost}


def track_model_files(study: Study) -> None:
    """Give DVC each file that a model uses and that neither git nor DVC would keep."""
    for path in _loose_files(study):
        _track(path, study.root)
        name = path.relative_to(study.root).as_posix()
        print(f"DVC now tracks {name}, which git ignores. Commit {name}.dvc.")


def ignored_files(study: Study, models: Collection[str]) -> list[Path]:
    """Return the files in models/ that some models use, that git ignores and no pointer tracks."""
    folder = study.user_models
    used = {table for name in models for table in study.plan.models[name].tables}
    used |= {path for name in models for path in used_files(study, name) if is_inner_path(path)}
    masks = (path for name in models for path in predicted_files(study, name))
    used |= {path.relative_to(folder).as_posix() for path in masks}
    untracked = sorted(name for name in used if not has_pointer(folder / name, study.root))
    if not untracked or folder.is_symlink():
        return []
    return [folder / name for name in ignored_by_git(folder, _outside_links(folder, untracked))]


def _loose_files(study: Study) -> list[Path]:
    """Find them. A folder under models/ that holds nothing else counts as one file."""
    folder = study.user_models
    loose = unknown_to_dvc(study.root, ignored_files(study, study.plan.models))
    by_top: dict[Path, list[Path]] = {}
    for path in loose:
        by_top.setdefault(folder / path.relative_to(folder).parts[0], []).append(path)
    return [
        path
        for top, paths in by_top.items()
        for path in ([top] if set(filter(Path.is_file, top.rglob("*"))) == set(paths) else paths)
    ]


def has_pointer(path: Path, root: Path) -> bool:
    """Tell whether a `.dvc` file under `root` tracks a path, or a folder that holds it."""
    inside = [each for each in (path, *path.parents) if root in each.parents]
    return any(each.with_name(f"{each.name}.dvc").is_file() for each in inside)


def _outside_links(folder: Path, names: list[str]) -> list[str]:
    """Leave out files in a linked folder or a nested repository: those are kept elsewhere."""
    return [
        name
        for name in names
        if not any(
            (folder / parent).is_symlink() or (folder / parent / ".git").exists()
            for parent in Path(name).parents
        )
    ]


def _track(path: Path, root: Path) -> None:
    """Add a copy and keep its pointer, since DVC adds nothing that a running stage reads."""
    with tempfile.TemporaryDirectory(prefix="tracking-", dir=root) as scratch:
        (Path(scratch) / ".gitignore").write_text("/*\n!/*.dvc\n")
        copy = Path(scratch) / path.name
        (shutil.copytree if path.is_dir() else shutil.copyfile)(path, copy)
        dvc_add(root, [copy])
        pointer = f"{path.name}.dvc"
        copy.with_name(pointer).replace(path.with_name(pointer))
