"""Finding an estimator by its import path, in a library or in the study's models/ folder."""

import importlib
import os
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sequester.errors import InputError, suggestion
from sequester.study.models.used_files import is_user_code

_in_use: dict[Path, str] = {}
"""The models/ folder that this process imports from, with the digest of its code."""


def find_factory(import_path: str, *, root: Path, code: str, setting: str) -> Callable[..., Any]:
    """Return the class or function that makes an estimator."""
    if is_user_code(import_path, root / "models"):
        _import_from(root / "models", code)
    module_name, _, attribute = import_path.replace(":", ".").rpartition(".")
    try:
        module = pkgutil.resolve_name(module_name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{setting} is {import_path!r}, which cannot be imported ({error}). Give a full path "
            "such as sklearn.linear_model.LogisticRegression, or models.mine.build for the "
            "function build in models/mine.py, and install what it needs."
        ) from None
    factory: Callable[..., Any] | None = getattr(module, attribute, None)
    if factory is None or not callable(factory):
        public = [name for name in dir(module) if not name.startswith("_")]
        raise InputError(
            f"{setting} is {import_path!r}, but {module_name} has no class or function "
            f"{attribute!r}. {suggestion(attribute, public)}"
        )
    return factory


def _import_from(folder: Path, code: str) -> None:
    """Make a folder importable. A long-lived worker first forgets older code."""
    if _in_use == {folder: code}:
        return
    for earlier in _in_use:
        _forget(earlier)
    _in_use.clear()
    _in_use[folder] = code
    # Cached bytecode would hide an edit of equal size within one second.
    sys.dont_write_bytecode = True
    sys.path[:0] = [str(folder.parent), str(folder)]
    importlib.invalidate_caches()


def _forget(folder: Path) -> None:
    inside = f"{folder}{os.sep}"
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if name == folder.name or str(file).startswith(inside):
            del sys.modules[name]
    sys.path[:] = [path for path in sys.path if path not in (str(folder), str(folder.parent))]
