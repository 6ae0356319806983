"""What goes into a model's predictions, as digests: its files and its keys in the plan."""

import os
from collections.abc import Iterator
from pathlib import Path

from sequester.errors import AbsentFileError, InputError
from sequester.files import is_litter
from sequester.outcomes.reader import NO_FILE
from sequester.plan.base import is_inner_path
from sequester.plan.flat import flat_keys, under
from sequester.study.models.named_paths import named_paths
from sequester.study.models.score_copies import refuse_stale_copies
from sequester.study.sets.case_files import CaseFiles
from sequester.study.sets.outcomes import missing_prediction_codes, reader_of
from sequester.study.sets.sources import opener_for, path_in
from sequester.study.sets.store import StoredSets
from sequester.study.study import Study
from sequester.trail.digests import digest_of, file_digest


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


def table_digests(study: Study, name: str) -> list[str | None]:
    """Digest a model's tables of predictions and their masks, as far as they are present."""
    paths = [study.user_models / table for table in study.plan.models[name].tables]
    digests = [file_digest(path) if path.is_file() else None for path in paths]
    return [*digests, *map(CaseFiles(study.file_cache).digest, predicted_files(study, name))]


def predicted_files(study: Study, name: str) -> list[Path]:
    """Return the files that a model's tables of predictions name."""
    plan, files = study.plan, []
    for file in plan.models[name].tables if reader_of(plan).names_files else ():
        if (path := study.user_models / file).is_file():
            key = f"models.{name}"
            table = opener_for(path, plan.data, name=file, key=f"{key}.predictions").table(path)
            cells = table.column(plan.models[name].mask_column, setting=f"{key}.predicted")
            for cell in (cell for cell in cells if cell and not is_inner_path(cell)):
                raise InputError(
                    f"models/{file} names the mask {cell!r}. Put the masks in that table's folder "
                    "or below it, and give each path from there."
                )
            files += [path_in(path.parent, cell) for cell in cells if cell not in NO_FILE]
    return files


def input_digest(study: Study, name: str) -> str:
    """Digest all that a model's predictions depend on, but for the sets.

    Predictions are made, or taken as current, only through this, so it refuses those that have two
    sources which disagree.
    """
    if study.plan.models[name].tables:
        refuse_stale_copies(StoredSets(study), name)
    codes = [f"data.missing.{column}" for column in missing_prediction_codes(study.plan, name)]
    return digest_of(
        {
            "plan": under(flat_keys(study.plan), f"models.{name}", "outcome", "split", *codes),
            "files": user_files(study, name),
            "tables": table_digests(study, name),
        }
    )
