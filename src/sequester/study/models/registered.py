"""The very predictions of an earlier registration, for a model that is given by it.

The ledger holds only their sketch. `register` keeps them on the machine, and other clones take
them from the DVC outputs of the commit that holds the registration.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from sequester.errors import AbsentFileError, InputError, counted
from sequester.files import write_atomically
from sequester.study.models.output import Output, Values
from sequester.study.models.samples import ModelInput
from sequester.study.models.store import parse_predictions
from sequester.study.models.stored_forms import count_answered
from sequester.study.study import Study
from sequester.trail.git import commit_of, git_text
from sequester.trail.ledger.entry import ENTRIES_FOLDER, short
from sequester.trail.records.history import History
from sequester.trail.records.registration import Registration
from sequester.trail.records.rows import short_digests
from sequester.trail.records.sketch import Sketch
from sequester.trail.records.spellings import known_as
from sequester.trail.records.updates import is_same_version


def registration_of(history: History, study: Study, model: str) -> Registration:
    """Return the registration that the plan gives for a model."""
    start = str(study.plan.models[model].registration)
    found = history.named(start)
    if len(found) != 1:
        problem = "several registrations start with" if found else "is no registration"
        raise InputError(
            f"models.{model}.registration is {start}, which {problem}. `sequester log` lists "
            "them; if a colleague made it, run `git pull`."
        )
    return found[0]


def registration_for(history: History, named: Registration, name: str) -> Registration | None:
    """Return the same version's registration of a set, a spent one if possible."""
    if named.set == name:
        return named
    looks = sorted(history.looks_of(name), key=lambda look: look.is_spent)
    alike = [look.registration for look in looks if is_same_version(look.registration, named)]
    return alike[-1] if alike else None


def keep_predictions(study: Study, registration: Registration) -> None:
    """Keep a new registration's predictions, which the next training would overwrite."""
    path = study.predictions / registration.model / f"{registration.set}.parquet"
    if path.is_file():
        write_atomically(_kept(study, registration), path.read_bytes())


def registered_output(study: Study, history: History, model: str, sample: ModelInput) -> Output:
    """Return a registered model's predictions for a set, with NaN for a case that came later."""
    named = registration_of(history, study, model)
    registration = registration_for(history, named, sample.set)
    if registration is None:
        note = f"{model} was never registered for {sample.set}, so it has no predictions there."
        return Output(no_predictions(study, named, len(sample)), [note])
    values = joined(*_fetched(study, history, registration, model), sample.ids)
    unscored = len(values) - count_answered(study.plan, values)
    notes = [f"{model}: no prediction for {counted(unscored, 'case')} of {sample.set}."]
    return Output(values, notes if unscored else [])


def no_predictions(study: Study, named: Registration, size: int) -> Values:
    """Return what a version has for a set that came after it."""
    if study.plan.task.is_ragged:
        return np.full(size, np.nan, dtype=object)
    development = named.outputs.development
    sketch = development and development.predictions.get(named.model)
    shape = (sketch or named.outputs.predictions[named.model]).shape[1:]
    return np.full((size, *shape), np.nan)


def joined(ids: np.ndarray, values: Values, wanted: np.ndarray) -> Values:
    """Return predictions in the order of the wanted ids, with NaN where there is none."""
    blank = np.full((1, *values.shape[1:]), np.nan)
    return np.take(np.concatenate([values, blank]), positions_in(ids, wanted), axis=0)


def positions_in(ids: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return where each wanted id is, however a later save spelled it, or -1."""
    known = short_digests(ids)
    found = known_as(wanted.tolist(), short_digests(wanted), known)
    return pd.Index(known).get_indexer(pd.Index(found))


def _kept(study: Study, registration: Registration) -> Path:
    return study.origin / ".sequester" / "registered" / f"{registration.id}.parquet"


def _fetched(
    study: Study, history: History, registration: Registration, model: str
) -> tuple[np.ndarray, Values]:
    frozen = history.freezes[registration.freeze_id].cases.ids
    sketch = registration.outputs.predictions[registration.model]
    for content in _candidates(study, registration, model):
        with suppress(InputError):
            ids, values = parse_predictions(content)
            if np.array_equal(short_digests(ids), frozen) and Sketch.of(values).agrees_with(sketch):
                write_atomically(_kept(study, registration), content)
                return ids, values
    raise AbsentFileError(
        f"The predictions of registration {short(registration.id)}, which {model} stands for, are "
        "neither here nor in DVC's cache or remote. Whoever registered it has them: ask them to "
        "run `dvc repro` with this plan, commit, and `dvc push`."
    )


def _candidates(study: Study, registration: Registration, model: str) -> Iterator[bytes]:
    if (kept := _kept(study, registration)).is_file():
        yield kept.read_bytes()

    from dvc.api import DVCFileSystem

    folder = study.origin
    project = next((each for each in (folder, *folder.parents) if (each / ".dvc").is_dir()), folder)
    top = (folder.relative_to(project) / "data" / "predictions").as_posix()
    for commit in _commits(folder, registration):
        for name in dict.fromkeys([registration.model, model]):
            # DVC raises many kinds of error for a missing file, cache, remote or credential.
            with suppress(Exception):
                files = DVCFileSystem(str(project), rev=commit)
                yield files.read_bytes(f"/{top}/{name}/{registration.set}.parquet")


def _commits(folder: Path, registration: Registration) -> list[str]:
    """Return the commits whose `dvc.lock` may name the predictions."""
    head = commit_of(folder)
    if head is None:
        return []
    entry = f"{ENTRIES_FOLDER}/{registration.id}.json"
    adding = git_text(folder, "log", "--format=%H", "--no-patch", "--", entry).split()
    made_at = registration.entry.commit and commit_of(folder, registration.entry.commit)
    return list(dict.fromkeys(filter(None, [head, *adding, made_at])))
