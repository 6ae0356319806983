"""The development data as the evaluation sees it: out of sample, and by resubstitution."""

from dataclasses import replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from sequester.analysis.inputs import Prediction, Truth, are_probabilities
from sequester.errors import InputError
from sequester.plan.evaluation import ThresholdRule
from sequester.plan.variants import MAIN, Variant, models_of, thresholds_of
from sequester.study.models.combining import Units, units
from sequester.study.models.horizons import truth_at, values_at
from sequester.study.models.output import Values
from sequester.study.models.scored import Scored, described_columns, score_set
from sequester.study.models.store import OutOfSample, StoredPredictions
from sequester.study.models.stored_forms import prediction_of
from sequester.study.sets.splits import Positions


class DevelopmentData:
    """Validation and training rows with their predictions, and the thresholds fitted on them."""

    def __init__(self, predictions: StoredPredictions, variant: Variant = MAIN) -> None:
        self._predictions, self._stored = predictions, predictions.stored
        self._plan, self._variant = predictions.stored.plan, variant
        names = models_of(self._plan, variant)
        scored = [name for name in names if predictions.has(name, "development")]
        self.models = scored if names[0] in scored else []
        """The model and the comparator, as far as they have predictions here."""
        self.validated = list(takewhile(self._is_new_to, self.models))
        """Those of them that can be validated here. Without the model there are none."""

    def of(self, variant: Variant) -> "DevelopmentData":
        """Return the same data with another comparator, threshold or horizon."""
        return self if variant == self._variant else DevelopmentData(self._predictions, variant)

    def _values(self, values: Values) -> Values:
        return values_at(self._plan.outcome, values, self._variant.horizon)

    @property
    def _truth(self) -> Truth:
        return truth_at(self._stored.development_truth, self._variant.horizon)

    def _is_new_to(self, name: str) -> bool:
        return not self._plan.models[name].saw_development

    @cached_property
    def thresholds(self) -> dict[str, float]:
        """Each model's threshold, where the task has one."""
        evaluation = self._plan.evaluation
        if self._variant != MAIN:
            return thresholds_of(self._plan, self._variant, self.of(MAIN).thresholds)
        wanted = [
            (name, self._rule(name, evaluation.own_thresholds.get(name, evaluation.threshold)))
            for name in evaluation.models
        ]
        return {
            name: self._fit_threshold(name, rule) if isinstance(rule, ThresholdRule) else rule
            for name, rule in wanted
            if rule is not None
        }

    def _rule(self, name: str, rule: ThresholdRule | float | None) -> ThresholdRule | float | None:
        if self._plan.models[name].registration is not None:
            return self._predictions.registered_threshold(name)
        return self._default(name) if rule is None else rule

    def _default(self, name: str) -> float | None:
        """Return the task's default threshold, if all of the model's scores are probabilities."""
        default = self._plan.task.default_threshold
        if default is None:
            return None
        sets = [each for each in self._stored.manifest.sets if self._predictions.has(name, each)]
        is_suited = all(are_probabilities(self._predictions.values(name, each)) for each in sets)
        return default if is_suited else None

    def validation(self) -> Units:
        """Return each case with its first out-of-sample prediction, so that none counts twice."""
        return self._with_thresholds(self._validation)

    def splits(self) -> list[Units]:
        """Return each split's validation rows, with the predictions of that split's fit."""
        if not self._out_of_sample:
            return []
        numbers = next(iter(self._out_of_sample.values())).split
        positions = np.split(np.arange(len(numbers)), np.flatnonzero(np.diff(numbers)) + 1)
        return [self._with_thresholds(self._validated(each)) for each in positions]

    def resubstitution(self, described: list[str] | None = None) -> Units:
        """Return the final model's predictions for the rows that it was trained on."""
        scored = self._scored if described is None else self._score(described)
        truth = self._truth
        return self._with_thresholds(units(truth, scored, self._plan.evaluation.combine))

    @cached_property
    def validated_rows(self) -> Positions:
        """The development rows behind `validation`, before any are combined."""
        if not self._out_of_sample:
            return np.arange(len(self._truth))
        return np.unique(next(iter(self._out_of_sample.values())).rows)

    @cached_property
    def _scored(self) -> Scored:
        available = list(self._stored.manifest.columns("development"))
        return self._score(described_columns(self._stored, available))

    @cached_property
    def _scored_for_validation(self) -> Scored:
        assert self.validated
        return self._scored if len(self.validated) > 1 else replace(self._scored, against=None)

    def _score(self, described: list[str]) -> Scored:
        final = [
            prediction_of(
                self._plan, self._predictions.values(name, "development"), self._variant.horizon
            )
            for name in self.models
        ]
        return score_set(self._stored, "development", final, described)

    @cached_property
    def _out_of_sample(self) -> dict[str, OutOfSample]:
        trained = [name for name in self.validated if self._plan.models[name].is_trained]
        return {name: self._predictions.out_of_sample(name) for name in trained}

    @cached_property
    def _validation(self) -> Units:
        if not self._out_of_sample:
            truth = self._truth
            return units(truth, self._scored_for_validation, self._plan.evaluation.combine)
        rows = next(iter(self._out_of_sample.values())).rows
        return self._validated(np.unique(rows, return_index=True)[1])

    def _validated(self, positions: Positions) -> Units:
        """Take some out-of-sample predictions; a model made elsewhere keeps those it has."""
        rows = next(iter(self._out_of_sample.values())).rows[positions]
        scored = self._scored_for_validation.take(rows)
        values: list[Values | None] = [None, None]
        for place, (name, final) in enumerate(zip(self.models, _pair(scored), strict=False)):
            is_trained = name in self._out_of_sample
            values[place] = (
                self._values(self._out_of_sample[name].values[positions])
                if is_trained
                else final.values
            )
        assert values[0] is not None
        truth = self._truth.take(rows)
        return units(truth, scored.with_values(values[0], values[1]), self._plan.evaluation.combine)

    def _with_thresholds(self, cases: Units) -> Units:
        model, *against = (
            replace(prediction, threshold=self.thresholds.get(name))
            for name, prediction in zip(self.models, _pair(cases.scored), strict=False)
        )
        scored = replace(cases.scored, model=model, against=against[0] if against else None)
        return replace(cases, scored=scored)

    def _fit_threshold(self, name: str, rule: ThresholdRule) -> float:
        if name not in models_of(self._plan, self._variant):
            return self.of(Variant(against=name))._fit_threshold(name, rule)
        if name not in self.validated:
            key = "threshold" if name == self._plan.evaluation.model else "against_threshold"
            raise InputError(
                f"evaluation.threshold is fitted on validation data, where {name} has no "
                f"predictions. Supply them, or set evaluation.{key} to a number."
            )
        truth = self._validation.truth
        prediction = _pair(self._validation.scored)[self.models.index(name)]
        settings = rule.model_dump(exclude_none=True)
        return truth.task.fit_threshold(truth, prediction.values, **settings)


def _pair(scored: Scored) -> list[Prediction]:
    return [scored.model] if scored.against is None else [scored.model, scored.against]
