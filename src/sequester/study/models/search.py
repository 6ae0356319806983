"""Random hyperparameter search, inside each training split."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sequester.errors import InputError
from sequester.files import json_text, write_atomically
from sequester.plan.models import ModelPlan
from sequester.plan.search import Range, SearchPlan
from sequester.study.models.learners import Learner, Predictor
from sequester.study.models.output import Output, Runnable
from sequester.study.models.samples import ModelInput
from sequester.study.models.scoring import Score, Scorer
from sequester.trail.digests import digest_of


@dataclass(frozen=True)
class Trials:
    """The settings that were drawn, and their inner scores (NaN where undefined)."""

    params: list[dict[str, Any]]
    scores: list[float]
    best: int


@dataclass(frozen=True)
class Search:
    """A learner that tunes itself on the rows that it is given, and sees no others."""

    learner: Learner
    plan: SearchPlan
    scorer: Scorer

    def fit(
        self, sample: ModelInput, *, seed: int, params: Mapping[str, Any] | None = None
    ) -> "Tuned":
        """Search, then fit the best trial on all of the rows."""
        trials = self.run_trials(sample, seed=seed, search_seed=seed, params=params or {})
        best = self.learner.fit(sample, seed=seed, params=trials.params[trials.best])
        return Tuned(best, trials, self.scorer.metric.name)

    def run_trials(
        self, sample: ModelInput, *, seed: int, search_seed: int, params: Mapping[str, Any]
    ) -> Trials:
        """Score every trial on the same folds, which keep a subject's rows together."""
        sample = sample.labelled()
        splits = sample.by_subject().folds(
            self.plan.folds, draw=f"search {search_seed}", setting=f"{self.scorer.key}.folds"
        )
        folds = [(sample.take(split.train), sample.take(split.validation)) for split in splits]
        drawn = [
            {**draw_params(self.plan, seed=search_seed, trial=trial), **params}
            for trial in range(self.plan.trials)
        ]
        # Draws from short lists repeat, and a repeat needs no second fit.
        distinct = {repr(settings): settings for settings in drawn}
        by_settings = {
            text: [self._score(train, test, seed, settings) for train, test in folds]
            for text, settings in distinct.items()
        }
        scores = self._means([by_settings[repr(settings)] for settings in drawn])
        choose = np.nanargmax if self.scorer.higher_is_better else np.nanargmin
        return Trials(drawn, scores, int(choose(scores)))

    def _score(
        self, train: ModelInput, test: ModelInput, seed: int, params: Mapping[str, Any]
    ) -> Score:
        assert test.truth is not None
        predictor = self.learner.fit(train, seed=seed, params=params)
        return self.scorer.score(test.truth, predictor.predict(test).values)

    def _means(self, scores: list[list[Score]]) -> list[float]:
        """Average the folds that any trial can score. A trial that fails on one cannot win."""
        table = np.array([[score.value for score in trial] for trial in scores])
        table = table[:, ~np.isnan(table).all(axis=0)]
        if table.size == 0 or np.isnan(table).any(axis=1).all():
            reason = next(score.reason for score in scores[0] if math.isnan(score.value))
            raise InputError(
                f"No trial of {self.scorer.key} has a defined {self.scorer.metric.name}. {reason} "
                f"Lower {self.scorer.key}.folds, or choose another {self.scorer.key}.metric."
            )
        return [float(mean) for mean in table.mean(axis=1)]


@dataclass(frozen=True)
class Tuned:
    """The best trial's fit, with the search that chose it."""

    predictor: Predictor
    trials: Trials
    metric: str

    def predict(self, sample: ModelInput) -> Output:
        """Predict with the best trial's fit."""
        return self.predictor.predict(sample)

    def save(self, folder: Path) -> str | None:
        """Keep the model, and beside it `search.json` with the chosen settings and every trial."""
        trials = [
            {"params": params, "score": None if math.isnan(score) else score}
            for params, score in zip(self.trials.params, self.trials.scores, strict=True)
        ]
        record = {"chosen": self.trials.params[self.trials.best], "metric": self.metric}
        write_atomically(folder / "search.json", json_text(record | {"trials": trials}))
        return self.predictor.save(folder)


def with_search(learner: Learner, model: ModelPlan) -> Learner:
    """Return a learner that tunes on its own training rows, if the plan asks for a search."""
    if model.search is None:
        return learner
    assert isinstance(learner, Runnable)
    scorer = Scorer(model.search, learner.plan.outcome, f"models.{learner.name}.search")
    return Search(learner, model.search, scorer)


def draw_params(plan: SearchPlan, *, seed: int, trial: int) -> dict[str, Any]:
    """Draw one trial. Each value comes from a hash, so no random generator's version matters."""
    return {
        name: _quantile(choices, int(digest_of([seed, trial, name])[:12], 16) / 16**12)
        for name, choices in sorted(plan.params.items())
    }


def _quantile(choices: list[Any] | Range, share: float) -> Any:
    if isinstance(choices, list):
        return choices[int(share * len(choices))]
    if choices.integer is not None:
        first, last = choices.integer
        return first + int(share * (last - first + 1))
    low, high = choices.log or choices.uniform or (0, 1)
    value = low * (high / low) ** share if choices.log else low + (high - low) * share
    # Six digits can be typed into the plan, and are the same on every machine.
    return min(high, max(low, float(f"{value:.6g}")))
