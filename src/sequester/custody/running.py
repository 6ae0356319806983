"""Running a registered model in a child process that is given features, and no held-out label."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from sequester.custody.policy import POLICY
from sequester.custody.runner import FIT, OUTPUT, ROWS
from sequester.custody.vault import ShownError, Vault
from sequester.custody.workspace import FETCH, Workspace
from sequester.custody.wrappers import wrapped
from sequester.errors import InputError
from sequester.files import copy_files
from sequester.plan.base import is_inner_path
from sequester.ragged import are_close
from sequester.study.models.commands import fit_digest
from sequester.study.models.output import Values
from sequester.study.models.store import parse_predictions
from sequester.study.sets.manifest import write_manifest
from sequester.study.sets.sources import DIGEST_PREFIX, file_columns, path_in
from sequester.study.sets.store import write_parquet
from sequester.study.study import Study
from sequester.terminal import warn
from sequester.trail.digests import file_digest

_MOST_ROWS_TRIED = 1_000
_TRIAL_TOLERANCE = 1e-4
_PASSED_ON = (
    "PYTHONPATH",
    "LANG",
    "LC_ALL",
    "SYSTEMROOT",
    "TZ",
    "CUDA_VISIBLE_DEVICES",
    "OMP_NUM_THREADS",
)


def run_model(vault: Vault, study: Study, workspace: Workspace, model: str) -> Values:
    """Return a model's predictions for the set, once it has repeated its development ones."""
    assert workspace.predictions is not None
    if vault.policy.wrapper is None:
        warn(f"{model} runs with your rights, and can read the vault: {POLICY} has no wrapper.")
    if workspace.predictions.has(model, "development"):
        registered = workspace.predictions.values(model, "development")
        rows = np.unique(np.linspace(0, len(registered) - 1, _MOST_ROWS_TRIED).astype(np.intp))
        tried = _predict(vault, study, workspace, model, "development", rows)
        if not are_close(tried, registered[rows], _TRIAL_TOLERANCE):
            raise ShownError(
                f"On development cases, {model} does not give its registered predictions here. "
                "Compare the software with the registration's. Nothing is spent."
            )
    vault.note_run(workspace.registration.id)
    every = np.arange(workspace.frozen.n)
    return _predict(vault, study, workspace, model, workspace.name, every)


def _predict(
    vault: Vault, study: Study, workspace: Workspace, model: str, name: str, rows: np.ndarray
) -> Values:
    """Each run has a folder of its own, which is removed with whatever the model left there."""
    folder = workspace.study.root.with_name("model")
    folder.mkdir()
    try:
        shutil.copyfile(workspace.study.root / "params.yaml", folder / "params.yaml")
        job = Study(folder)
        _add_model(job, study, workspace, model)
        source = study.raw if name == "development" else vault.tables.folder
        _add_cases(job, workspace, name, rows, source=source)
        with vault.privately(f"{model} failed on the {name} cases, and nothing is spent.") as log:
            _run(vault, folder, [model, name], log)
            return _output(folder / OUTPUT, len(rows))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _add_model(job: Study, study: Study, workspace: Workspace, model: str) -> None:
    """Copy the registered files and fit. Each copy is checked, so a later swap changes nothing."""
    registration = workspace.registration
    job.user_models.mkdir()
    for name, pinned in registration.pins.code.items():
        if not (is_inner_path(name) and _copied(study.user_models / name, job.user_models / name)):
            raise ShownError(f"The registered file models/{name} is not here. {FETCH}")
        if file_digest(job.user_models / name) != pinned:
            raise ShownError(f"models/{name} is not the registered file. {FETCH}")
    if not job.plan.models[model].is_trained:
        return
    digest, kept = (registration.outputs.fitted or {}).get(model), study.fitted / model
    target = job.fitted / FIT
    if job.plan.models[model].kind == "estimator":
        is_registered = _copied(kept / "model.pickle", target) and file_digest(target) == digest
    else:
        for fit in [each for each in kept.glob("*/") if fit_digest(each) == digest][:1]:
            shutil.copytree(fit, target)
        is_registered = target.is_dir() and fit_digest(target) == digest
    if not is_registered:
        raise ShownError(f"data/models lacks the registered fit of {model}. {FETCH}")


def _copied(source: Path, target: Path) -> bool:
    if source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        target.chmod(source.stat().st_mode & 0o700 | 0o600)
    return target.is_file()


def _add_cases(
    job: Study, workspace: Workspace, name: str, rows: np.ndarray, *, source: Path
) -> None:
    """Write the set's features, and the development data, which settles the columns' types."""
    stored = workspace.stored
    sets = {key: each for key, each in stored.manifest.sets.items() if key in (name, "development")}
    for each in sets:
        cells = stored.features(each).cells.copy(deep=False)
        if each == name:
            _add_files(job, cells, rows, source=source)
        write_parquet(job.features / f"{each}.parquet", cells)
    if stored.has_development:
        shutil.copytree(workspace.study.labels / "development", job.labels / "development")
    write_manifest(job, replace(stored.manifest, sets=sets))
    np.save(job.root / ROWS, rows)


def _add_files(job: Study, cells: pd.DataFrame, rows: np.ndarray, *, source: Path) -> None:
    """Name each file by its digest, since its path may tell the outcome."""
    for key in file_columns(job.plan):
        paths, digests = cells[key].tolist(), cells[DIGEST_PREFIX + key].tolist()
        names = [
            path and digest + "".join(Path(path).suffixes[-2:])
            for path, digest in zip(paths, digests, strict=True)
        ]
        for row in filter(paths.__getitem__, rows):
            is_inner = is_inner_path(paths[row]) and is_inner_path(names[row])
            if not (is_inner and copy_files(path_in(source, paths[row]), job.raw / names[row])):
                raise ShownError(f"A file in the column {key} is not here. {FETCH}")
        cells[key] = pd.Series(names, index=cells.index, dtype="string[pyarrow]")


def _run(vault: Vault, folder: Path, arguments: list[str], log: TextIO) -> None:
    python = vault.policy.python or sys.executable
    command = wrapped(vault, folder, [python, "-P", "-m", "sequester.custody.runner", *arguments])
    (folder / "tmp").mkdir()
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    environment |= dict.fromkeys(("HOME", "TMPDIR", "NUMBA_CACHE_DIR"), str(folder / "tmp"))
    environment["PATH"] = os.pathsep.join([str(Path(python).parent), os.environ.get("PATH", "")])
    print(f"$ {shlex.join(command)}")
    try:
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    except OSError as error:
        raise ShownError(
            f"{command[0]} cannot be run ({error.strerror}). Install it, or change the wrapper in "
            f"the vault's {POLICY}. Nothing is spent."
        ) from None
    try:
        status = child.wait(timeout=60 * vault.policy.model_minutes)
    except subprocess.TimeoutExpired:
        raise InputError(f"The model ran for longer than model_minutes in {POLICY}.") from None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL) if os.name == "posix" else child.kill()
        child.wait()
    if status != 0:
        raise InputError(f"The model ended with exit code {status}. Its output is above.")


def _output(path: Path, rows: int) -> Values:
    if path.is_symlink() or not path.is_file():
        raise InputError("The model's process left no predictions.")
    _, values = parse_predictions(path.read_bytes())
    if len(values) != rows:
        raise InputError("The model's process did not leave one prediction per case.")
    return values
