"""The child process of `look --run-model`: the only place in a vault where a study's code runs."""

import sys
from pathlib import Path

import cloudpickle
import numpy as np

from sequester.errors import SequesterError
from sequester.study.models.commands import Commands, FittedCommands
from sequester.study.models.estimators import FittedEstimator
from sequester.study.models.importing import find_factory
from sequester.study.models.learners import Predictor, learner_for
from sequester.study.models.samples import ModelInputs
from sequester.study.models.store import write_predictions
from sequester.study.sets.store import StoredSets
from sequester.study.study import Study

ROWS, OUTPUT, FIT = "rows.npy", "output.parquet", "fit"


def predict(job: Study, model: str, name: str) -> None:
    """Write a fitted model's predictions for the job's rows of a set."""
    stored = StoredSets(job)
    sample = ModelInputs(stored, model).of(name).take(np.load(job.root / ROWS))
    write_predictions(
        job.root / OUTPUT, sample.ids, _predictor(stored, model).predict(sample).values
    )


def _predictor(stored: StoredSets, model: str) -> Predictor:
    job = stored.study
    learner, fit = learner_for(stored, model, folder=job.fitted), job.fitted / FIT
    if isinstance(learner, Commands):
        return FittedCommands(learner, fit if learner.model.fit else None, job.plan.split.seed)
    # The pickle may name classes in models/, which this makes importable.
    setting = f"models.{model}.estimator"
    find_factory(str(learner.model.estimator), root=job.root, code=learner.code, setting=setting)
    return FittedEstimator(learner, cloudpickle.loads(fit.read_bytes()))


if __name__ == "__main__":
    try:
        predict(Study(Path.cwd()), *sys.argv[1:])
    except SequesterError as error:
        sys.exit(f"Error: {error}")
