"""The files that a model uses, such as its code and weights."""

import os
from collections.abc import Iterator
from pathlib import Path

from sequester.errors import AbsentFileError
from sequester.files import is_litter
from sequester.study.models.named_paths import named_paths
from sequester.study.study import Study
from sequester.trail.digests import file_digest


def user_files(study: Study, name: str) -> dict[str, str]:
    """Digest the files that a model uses."""
    return {key: file_digest(path) for key, path in used_files(study, name).items()}


def used_files(study: Study, name: str) -> dict[str, Path]:
    """Find the files that a model uses, other than tables, by their paths from models/.

    Nothing shows which files a script opens, so all in models/ count unless the plan lists `files`.
    Those that its commands, parameters or `depends_on` name always count.
    """
    folder = study.user_models
    named = [path for top in named_paths(study, name) for path in _files_under(top)]
    listed = [path for path in _listed_files(study, name) if not is_litter(path, folder)]
    paths = dict.fromkeys([*listed, *named])
    return {Path(os.path.relpath(path, folder)).as_posix(): path for path in paths}


def user_files_as_released(study: Study, known: dict[str, str]) -> dict[str, str]:
    """Digest the files that release 0.1.0 pinned, by which its registrations are known again.

    `known` holds today's digests for the evaluated models, so that no weights are read twice.
    """
    paths = {
        path.relative_to(study.user_models).as_posix(): path
        for name in study.plan.evaluation.models
        for path in _listed_files(study, name)
    }
    return {key: known.get(key) or file_digest(path) for key, path in paths.items()}


def _listed_files(study: Study, name: str) -> Iterator[Path]:
    model, folder = study.plan.models[name], study.user_models
    if model.files is not None:
        tops = [folder / listed for listed in model.files]
    elif model.kind == "command" or (model.estimator and is_user_code(model.estimator, folder)):
        tops = [folder]
    else:
        return
    tables = {folder / table for each in study.plan.models.values() for table in each.tables}
    for top in tops:
        if not top.exists():
            raise AbsentFileError(
                f"models.{name} needs {top.relative_to(study.root).as_posix()}, which is missing. "
                "Put it there; if DVC tracks it, run `dvc pull`."
            )
        for path in [top] if top.is_file() else sorted(top.rglob("*")):
            if path.is_file() and path not in tables and _can_matter(path.relative_to(folder)):
                yield path


def _files_under(top: Path) -> list[Path]:
    if top.is_file():
        return [top]
    files = [path for path in sorted(top.rglob("*")) if path.is_file()]
    return [
        each for each in files if _can_matter(each.relative_to(top)) and not is_litter(each, top)
    ]


def _can_matter(path: Path) -> bool:
    is_hidden = any(part.startswith(".") or part == "__pycache__" for part in path.parts)
    return not (is_hidden or path.suffix == ".dvc" or path.name == "README.md")


def is_user_code(import_path: str, folder: Path) -> bool:
    """Tell whether an import path leads into models/."""
    top = import_path.replace(":", ".").split(".")[0]
    return top == folder.name or (folder / f"{top}.py").is_file() or (folder / top).is_dir()
