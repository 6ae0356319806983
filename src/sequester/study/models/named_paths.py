"""The files and folders that a model's commands and parameters name.

One in models/ or under `depends_on` is pinned with the model. One elsewhere could change
unnoticed, so it is refused.
"""

import glob
import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sequester.errors import AbsentFileError, InputError
from sequester.plan.models import PARAMETER, ModelPlan
from sequester.study.study import Study

_WORD = r"""(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\;&|<>()])+"""
_TOKEN = re.compile(rf"{_WORD}|[;&|<>()\n]+")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'|\\([ ()&])""")
_SEPARATORS = re.compile(r"""[\s"'=,:;@&|<>()\[\]]+""")
_PROGRAM_FOLDERS = {"bin", "sbin", "Scripts"}
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


class UnpinnedFileError(InputError):
    """A model names a file that no registration could pin. Release 0.1.0 let most such pass."""


def declared_paths(study: Study, name: str) -> list[Path]:
    """Return what a model's `depends_on` lists, which must exist and be no part of the study."""
    own = [study.raw, study.features, study.labels, study.fitted, study.predictions, study.reports]
    own += [study.root / each for each in ("models", "ledger", "dvc.lock")]
    paths = []
    for listed in study.plan.models[name].depends_on:
        path = Path(os.path.normpath(study.root / listed))
        if any(overlap(path.resolve(), each.resolve()) for each in own):
            raise InputError(
                f"models.{name}.depends_on lists {listed}, which is or holds the study's own data, "
                "models/ or results. List only the model's other files, such as code and weights."
            )
        if not path.exists():
            raise AbsentFileError(
                f"models.{name}.depends_on lists {listed}, which is missing. If DVC tracks it, run "
                "`dvc pull`; if a stage makes it, run `sequester upgrade` and `dvc repro`."
            )
        paths.append(path)
    return paths


def overlap(one: Path, other: Path) -> bool:
    """Tell whether two paths are the same, or one holds the other."""
    return one.is_relative_to(other) or other.is_relative_to(one)


def as_word(value: Any) -> str:
    """Spell a parameter for a command: text as it is, and all else as JSON."""
    return value if isinstance(value, str) else json.dumps(value)


def named_paths(study: Study, name: str) -> list[Path]:
    """Return what a model declares, and what its keys name there or in models/. Refuse the rest."""
    model, declared = study.plan.models[name], declared_paths(study, name)
    inside = list(declared)
    ignored = [_absolute(study.root, path) for path in model.ignore_paths]
    for key, path in _paths_by_key(model, study.root):
        if any(map(path.is_relative_to, ignored)):
            continue
        if study.user_models in path.parents or any(map(path.is_relative_to, declared)):
            inside.append(path)
        elif _is_input(path, study):
            is_near = path.drive == study.root.drive
            shown = Path(os.path.relpath(path, study.root)) if is_near else path
            raise UnpinnedFileError(
                f"models.{name}.{key} names {shown.as_posix()}, where a change would go unnoticed. "
                f"List it, with any code that it imports, under models.{name}.depends_on, or move "
                "it into models/. "
                f"List it under models.{name}.ignore_paths instead if no prediction depends on it, "
                "or to keep a look that is already made: a new path is a change of plan."
            )
    return inside


def _paths_by_key(model: ModelPlan, root: Path) -> Iterator[tuple[str, Path]]:
    for key, command in (("fit", model.fit), ("predict", model.predict)):
        words = PARAMETER.sub(lambda at: shlex.quote(as_word(model.params[at[1]])), command or "")
        yield from ((key, path) for path in _paths_in_command(words, root))
    searched = {} if model.search is None else model.search.params
    for section, params in (("params", model.params), ("search.params", searched)):
        for key, value in params.items():
            for text in _texts(value):
                yield from ((f"{section}.{key}", path) for path in _existing(text, root, root))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _paths_in_command(command: str, root: Path) -> Iterator[Path]:
    """Take each word, and each part of one such as `--weights=a.pt` or a quoted line of code."""
    folder, previous = root, ";"
    for token in _TOKEN.findall(command):
        word = _QUOTED.sub(lambda found: "".join(filter(None, found.groups())), token)
        is_on_path = previous[-1] in ";&|(\n" and re.fullmatch(r"[\w.+-]+", word)
        if previous == "cd":
            folder = _absolute(folder, word)
        elif not (previous.endswith(">") or is_on_path):
            texts = [word, word.partition("=")[2], *_SEPARATORS.split(word)]
            if previous == "-m":
                texts += [word.replace(".", "/") + end for end in (".py", "/__main__.py")]
            for text in dict.fromkeys(texts):
                yield from _existing(text, folder, root)
        previous = token


def _existing(text: str, folder: Path, root: Path) -> list[Path]:
    """Return the files and folders that a text stands for, as a shell would expand it."""
    text = re.sub(r"\$PWD\b|\$\{PWD\}", lambda _: str(root), text)
    if not re.search(r"\w", text) or "\0" in text:
        return []
    path = _absolute(folder, text)
    if os.path.lexists(path):
        return [path]
    if not re.search(r"[*?]", text):
        return []
    matches = glob.glob(_expanded(text), root_dir=folder)  # noqa: PTH207, as it may be absolute
    return [_absolute(folder, match) for match in sorted(matches)]


def _expanded(text: str) -> str:
    return os.path.expanduser(os.path.expandvars(text))  # noqa: PTH111, as `~x` may be no user


def _absolute(folder: Path, text: str) -> Path:
    return Path(os.path.normpath(folder / _expanded(text)))


def _is_input(path: Path, study: Study) -> bool:
    """Leave out devices, places to work in, installed software, and the cases' frozen files."""
    is_device = path.is_relative_to("/dev") and not path.is_relative_to("/dev/shm")
    if is_device or _is_installed(path, study.root):
        return False
    if not path.is_dir():
        return path.is_file()
    is_workplace = study.user_models.is_relative_to(path) or path == Path(tempfile.gettempdir())
    holds_cases = bool(study.plan.data.files) and path.is_relative_to(study.raw)
    return not (is_workplace or holds_cases)


def _is_installed(path: Path, root: Path) -> bool:
    """Tell whether a path is an interpreter or its environment, which `software` pins."""
    own = [folder for folder in (path, *path.parents) if not root.is_relative_to(folder)]
    if any(os.path.lexists(folder / mark) for folder in own for mark in _MARKS_OF_AN_ENVIRONMENT):
        return True
    is_program = path.parent.name in _PROGRAM_FOLDERS and os.access(path, os.X_OK)
    return root not in path.parents and (is_program or path.name in _PROGRAM_FOLDERS)
