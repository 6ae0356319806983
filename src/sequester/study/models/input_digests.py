"""What goes into a model's predictions, as digests: its files and its keys in the plan."""

import os
import re
from pathlib import Path

from sequester.errors import AbsentFileError, InputError
from sequester.plan.flat import flat_keys, under
from sequester.study.study import Study
from sequester.trail.digests import digest_of, file_digest

_SCRIPT = re.compile(r"""(?<![^\s"'=])[^\s"'=/][^\s"'=]*\.(?:py|[rR]|sh|jl|m|js|pl|ipynb)\b""")


def user_files(study: Study, name: str) -> dict[str, str]:
    """Digest the files in models/ that a model uses, other than tables of predictions.

    Nothing shows which files a script opens, so all count unless the plan lists `files`.
    """
    model, folder = study.plan.models[name], study.user_models
    _refuse_scripts_elsewhere(study, name)
    if model.files is not None:
        tops = [folder / listed for listed in model.files]
    elif model.kind == "command" or (model.estimator and is_user_code(model.estimator, folder)):
        tops = [folder]
    else:
        return {}
    tables = {folder / table for each in study.plan.models.values() for table in each.tables}
    digests = {}
    for top in tops:
        if not top.exists():
            raise AbsentFileError(
                f"models.{name} needs {top.relative_to(study.root).as_posix()}, which is missing. "
                "Put it there; if DVC tracks it, run `dvc pull`."
            )
        for path in [top] if top.is_file() else sorted(top.rglob("*")):
            if path.is_file() and path not in tables and _can_matter(path.relative_to(folder)):
                digests[path.relative_to(folder).as_posix()] = file_digest(path)
    return digests


def _refuse_scripts_elsewhere(study: Study, name: str) -> None:
    """Neither DVC nor a registration would see a change to a script outside models/."""
    for key in ("fit", "predict"):
        command = getattr(study.plan.models[name], key) or ""
        modules = [f"{each.replace('.', '/')}.py" for each in re.findall(r"-m\s+([\w.]+)", command)]
        for script in [*_SCRIPT.findall(command), *modules]:
            path = Path(os.path.normpath(study.root / script))
            if path.is_file() and not path.is_relative_to(study.user_models):
                raise InputError(
                    f"models.{name}.{key} runs {script}, where a change would go unnoticed. "
                    "Move it into models/, with the code that it imports."
                )


def _can_matter(path: Path) -> bool:
    is_hidden = any(part.startswith(".") or part == "__pycache__" for part in path.parts)
    return not (is_hidden or path.suffix == ".dvc" or path.name == "README.md")


def is_user_code(import_path: str, folder: Path) -> bool:
    """Tell whether an import path leads into models/."""
    top = import_path.replace(":", ".").split(".")[0]
    return top == folder.name or (folder / f"{top}.py").is_file() or (folder / top).is_dir()


def table_digests(study: Study, name: str) -> list[str | None]:
    """Digest a model's tables of predictions, as far as they are present."""
    paths = [study.user_models / table for table in study.plan.models[name].tables]
    return [file_digest(path) if path.is_file() else None for path in paths]


def input_digest(study: Study, name: str) -> str:
    """Digest all that a model's predictions depend on, but for the sets."""
    return digest_of(
        {
            "plan": under(flat_keys(study.plan), f"models.{name}", "outcome", "split"),
            "files": user_files(study, name),
            "tables": table_digests(study, name),
        }
    )
