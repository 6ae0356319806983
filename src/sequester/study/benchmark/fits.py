"""One fit of one procedure: what defines it, how it runs, and where its predictions are kept."""

import hashlib
import io
import shlex
import sys
import tempfile
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from sequester import __version__
from sequester.files import remove_others, write_atomically
from sequester.plan.flat import flat_keys, under
from sequester.ragged import from_bytes, is_ragged, to_bytes
from sequester.study.models.commands import Commands
from sequester.study.models.estimators import Estimator
from sequester.study.models.learners import learner_for
from sequester.study.models.output import Values
from sequester.study.models.samples import ModelInput, ModelInputs
from sequester.study.models.search import Search, with_search
from sequester.study.sets.store import StoredSets
from sequester.trail.digests import digest_of, file_digest
from sequester.trail.records.rows import Mask

Fitted = dict[str, Values]
"""`values`, the predictions. With every trial, also `inner` scores and `trials`' predictions."""


@dataclass(frozen=True)
class Fit:
    """Train a model on some labelled development rows, and predict others."""

    model: str
    train: Mask
    test: Mask
    seed: int
    search_seed: int
    params: dict[str, Any] = field(default_factory=dict)
    every_trial: bool = False
    """Whether each trial of a search, and not only the best, predicts the test rows."""


@dataclass(frozen=True)
class Procedure:
    """A model's learner and rows: all that a worker needs."""

    learner: Estimator | Commands
    sample: ModelInput

    def run(self, fit: Fit) -> Fitted:
        """Fit and predict. A search sees the training rows alone."""
        train = self.sample.take(np.flatnonzero(fit.train))
        test = self.sample.take(np.flatnonzero(fit.test))
        if isinstance(self.learner, Commands):
            return {"values": _run_commands(self.learner, fit, train, test)}

        def predicted(params: dict[str, Any]) -> Values:
            return self.learner.fit(train, seed=fit.seed, params=params).predict(test).values

        # A seed that the plan fixes is luck like any other, so it is redrawn too.
        fixed = [key for key in self.learner.model.params if key.endswith("random_state")]
        params = dict.fromkeys(fixed, fit.seed) | fit.params
        search = with_search(self.learner, self.learner.model)
        if not isinstance(search, Search):
            return {"values": predicted(params)}
        trials = search.run_trials(train, seed=fit.seed, search_seed=fit.search_seed, params=params)
        if not fit.every_trial:
            return {"values": predicted(trials.params[trials.best])}
        every = np.stack([predicted(each) for each in trials.params])
        return {"values": every[trials.best], "inner": np.array(trials.scores), "trials": every}


def _run_commands(learner: Commands, fit: Fit, train: ModelInput, test: ModelInput) -> Values:
    """Keep the predictions and not the weights, of which there would be one copy per run."""
    params = {key: fit.params.get(key, value) for key, value in learner.model.params.items()}
    options = [shlex.join([key, str(fit.params[key])]) for key in fit.params if key not in params]
    command = " ".join([str(learner.model.fit).rstrip(), *options])
    with tempfile.TemporaryDirectory() as scratch:
        model = learner.model.model_copy(update={"fit": command, "params": params})
        fitted = replace(learner, model=model, folder=Path(scratch)).fit(train, seed=fit.seed)
        return fitted.predict(test).values


def procedure_for(stored: StoredSets, name: str) -> Procedure:
    """Return a model with the labelled development rows."""
    development = ModelInputs(stored, name).development
    assert development is not None
    return Procedure(learner_for(stored, name, folder=stored.study.fitted), development.labelled())


class KeptFits:
    """One procedure's finished fits. Those of its earlier recipes or data are removed."""

    def __init__(self, stored: StoredSets, procedure: Procedure) -> None:
        top = stored.study.root / ".sequester" / "fits"
        write_atomically(top / ".gitignore", "*\n")
        self._searches = procedure.learner.model.search is not None
        self._folder = top / procedure.learner.name / _input_digest(stored, procedure)[:32]
        remove_others(self._folder.parent, keep=[self._folder.name])

    def path(self, fit: Fit) -> Path:
        """Return where a fit is kept. Fits that must end alike share a path."""
        rows = hashlib.sha256(np.packbits([fit.train, fit.test]).tobytes()).hexdigest()
        search = [fit.search_seed, fit.every_trial] if self._searches else None
        return self._folder / f"{digest_of([rows, fit.seed, search, repr(fit.params)])[:32]}.npz"


def load_fit(path: Path) -> Fitted | None:
    """Return a kept fit, or None if it is missing or damaged."""
    try:
        with np.load(io.BytesIO(path.read_bytes())) as arrays:
            if "sizes" not in arrays:
                return dict(arrays)
            parts = np.split(arrays["content"], np.cumsum(arrays["sizes"])[:-1])
            return {"values": from_bytes([part.tobytes() or None for part in parts])}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def keep_fit(path: Path, fitted: Fitted) -> None:
    """Store a finished fit."""
    buffer = io.BytesIO()
    arrays: dict[str, Any] = fitted
    if is_ragged(fitted["values"]):
        parts = [part or b"" for part in to_bytes(fitted["values"])]
        arrays = {
            "content": np.frombuffer(b"".join(parts), np.uint8),
            "sizes": list(map(len, parts)),
        }
    np.savez(buffer, **arrays)
    write_atomically(path, buffer.getvalue())


def _input_digest(stored: StoredSets, procedure: Procedure) -> str:
    """Digest all that a fit depends on, but for its rows and seeds."""
    study, learner = stored.study, procedure.learner
    sections = ("data.id", "data.subject", "data.missing", "data.files", "outcome")
    tables = [study.features, study.labels / "development"]
    return digest_of(
        {
            "plan": repr(under(flat_keys(study.plan), f"models.{learner.name}", *sections)),
            "params": repr(learner.model.params),
            "code": learner.code,
            "features": list(procedure.sample.features.columns),
            "classes": learner.classes,
            "tables": [file_digest(folder / "development.parquet") for folder in tables],
            "contents": stored.manifest.columns("development"),
            "software": [__version__, *_installed()],
        }
    )


def _installed() -> list[str]:
    """Name every installed package with its version, since a model's code may use any."""
    return sorted({path.name for folder in sys.path for path in Path(folder).glob("*.dist-info")})
