"""Running a model's `fit` and `predict` commands, in any language."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from sequester.errors import InputError
from sequester.files import is_litter
from sequester.outcomes.reader import NO_FILE, Opener
from sequester.study.models.named_paths import as_word
from sequester.study.models.output import Output, Runnable
from sequester.study.models.samples import ModelInput
from sequester.study.models.supplied import PredictionTable
from sequester.study.sets.case_files import CaseFiles
from sequester.study.sets.outcomes import outcome_in, reader_of
from sequester.study.sets.sources import file_columns, path_in
from sequester.tables import Table, column_key
from sequester.trail.digests import digest_of, file_digest

_FINISHED = "finished"


class Commands(Runnable):
    """A pair of commands, of which `fit` is optional."""

    def fit(
        self, sample: ModelInput, *, seed: int, params: Mapping[str, Any] | None = None
    ) -> "FittedCommands":
        """Run `fit`, unless a fit with the same command, files and training data is kept."""
        assert self.model.fit is not None and not params
        training = self.as_csv(sample.labelled())
        portable = training.replace(str(self.root), "")
        inputs = {
            "command": self.model.fit.replace("{seed}", str(seed)),
            "code": self.code,
            "training": hashlib.sha256(portable.encode()).hexdigest(),
            "files": _digests_of_files(self, sample),
        }
        if used := self.model.params_in(self.model.fit):
            inputs["params"] = json.dumps(used)
        folder = self.folder / digest_of(inputs)[:16]
        if not (folder / _FINISHED).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            with tempfile.TemporaryDirectory() as scratch:
                train = Path(scratch) / "train.csv"
                train.write_bytes(training.encode())
                self.run("fit", train=train, model=folder / "model", seed=seed)
            (folder / _FINISHED).touch()
        return FittedCommands(self, folder, seed)

    def ready_made(self) -> "FittedCommands":
        """Return the predictor of a model that has no `fit`."""
        return FittedCommands(self, None, self.plan.split.seed)

    def as_csv(self, sample: ModelInput, *, with_outcome: bool = True) -> str:
        """Lay out the id, the subject, the features and, for training, the outcome."""
        data, truth = self.plan.data, sample.truth
        columns: dict[str, Any] = {data.id: sample.ids}
        columns |= {data.subject: sample.subjects} if data.subject else {}
        columns |= {str(name): values for name, values in sample.features.items()}
        if with_outcome and truth is not None:
            outcome = reader_of(self.plan).training_columns(truth)
            columns |= dict(zip(self.plan.outcome.columns, outcome, strict=True))
        return pd.DataFrame(columns).to_csv(index=False, lineterminator="\n", float_format=_short)

    def run(self, key: str, **values: object) -> None:
        """Run a command in the study's folder. Each value reaches it as one quoted word."""
        template = getattr(self.model, key)
        values |= {f"params.{name}": as_word(value) for name, value in self.model.params.items()}
        with tempfile.TemporaryDirectory() as scratch:
            if self.model.params:
                values["params"] = file = Path(scratch) / "params.json"
                file.write_text(json.dumps(self.model.params), encoding="utf-8")
            command = _filled_in(template, values)
            status = subprocess.call(command, shell=True, cwd=self.root, env=_environment())
        if status != 0:
            raise InputError(
                f"models.{self.name}.{key} ended with exit code {status}: {template}\n"
                "Its own output is above; fix that and run `dvc repro` again."
            )


@dataclass(frozen=True)
class FittedCommands:
    """A `predict` command, with the folder of its fit if it has one."""

    learner: Commands
    folder: Path | None
    seed: int

    def predict(self, sample: ModelInput) -> Output:
        """Run `predict` on a table that has no outcome, and join what it writes by id."""
        learner = self.learner
        with tempfile.TemporaryDirectory() as scratch:
            features, out = Path(scratch) / "features.csv", Path(scratch) / "predictions.csv"
            features.write_bytes(learner.as_csv(sample, with_outcome=False).encode())
            fitted = {} if self.folder is None else {"model": self.folder / "model"}
            learner.run("predict", features=features, out=out, seed=self.seed, **fitted)
            if not out.is_file():
                raise InputError(
                    f"models.{learner.name}.predict wrote no file at {{out}}; it must write a "
                    f"table there with the column {learner.plan.data.id} and its predictions."
                )
            plan, id = learner.plan, learner.plan.data.id
            cases = Table(features.name, pd.DataFrame({column_key(id): sample.ids}), {})
            table = reader_of(plan).open_predictions(
                out, Opener(id=id), [cases], outcome_in(plan, learner.classes)
            )
            table = _with_whole_paths(table, learner, Path(scratch))
            predictions = PredictionTable(table, learner.name, plan, learner.classes)
        return Output(predictions.join(sample), predictions.notes_on_unknown(sample.ids))

    def save(self, folder: Path) -> str | None:
        """Return the digest of what `fit` wrote, which is already in `folder`."""
        return None if self.folder is None else fit_digest(self.folder)


def _with_whole_paths(table: Table, learner: Commands, scratch: Path) -> Table:
    """A mask's path may start from the folder of {out}, or from where the command ran."""
    key = column_key(learner.model.mask_column)
    if not (reader_of(learner.plan).names_files and table.has(key)):
        return table

    def whole(cell: str) -> str:
        folder = scratch if path_in(scratch, cell).exists() else learner.root
        return cell if cell in NO_FILE else str(path_in(folder, cell))

    return replace(table, cells=table.cells.assign(**{key: table.cells[key].map(whole)}))


def fit_digest(folder: Path) -> str:
    """Digest the folder of one fit."""
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    paths = [path for path in paths if not is_litter(path, folder)]
    return digest_of({path.relative_to(folder).as_posix(): file_digest(path) for path in paths})


def _filled_in(template: str, values: Mapping[str, object]) -> str:
    names = "|".join(map(re.escape, values))
    placeholder = re.compile(r"""(["']?)\{(NAMES)\}\1""".replace("NAMES", names))
    return placeholder.sub(lambda found: as_one_word(str(values[found[2]])), template)


def _environment() -> dict[str, str]:
    """Make `python` the one that runs Sequester, even if its environment is not active."""
    own, folders = str(Path(sys.executable).parent), os.get_exec_path()
    return os.environ | {"PATH": os.pathsep.join(folders if own in folders else [own, *folders])}


def as_one_word(text: str, *, system: str = os.name) -> str:
    """Quote for the system's shell. That of Windows knows only double quotes."""
    return f'"{text}"' if system == "nt" else shlex.quote(text)


def _short(number: Any) -> str:
    return repr(float(number)).removesuffix(".0")


def _digests_of_files(learner: Commands, sample: ModelInput) -> list[str | None]:
    """Digest the files that the training table points to: their paths alone say too little."""
    keys, reader = file_columns(learner.plan), reader_of(learner.plan)
    paths = [
        Path(path)
        for name, column in sample.features.items()
        if column_key(str(name)) in keys
        for path in column.dropna()
    ]
    if reader.names_files:
        paths += [
            learner.root / path for path in reader.training_columns(sample.labelled().truth)[0]
        ]
    return list(map(CaseFiles(learner.file_cache).digest, paths))
