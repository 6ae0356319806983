"""Reading a survival outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sequester.analysis.scales import ROUNDING
from sequester.errors import InputError
from sequester.metrics.arrays import FloatArray, Rows
from sequester.metrics.life_table import COMPETING
from sequester.outcomes.classes import (
    one_class_error,
    refuse_mixed_codings,
    third_value,
    two_classes,
)
from sequester.outcomes.reader import OutcomeColumns, OutcomeReader, PredictionColumns, StarterModel
from sequester.outcomes.survival_estimators import gives_incidence, predict_incidence, predict_risks
from sequester.tables import Table, class_labels
from sequester.tables.columns import missing_setting, spellings
from sequester.tasks import get_task
from sequester.tasks.survival.truth import COMPETING_RISKS, Survival

_KINDS_OF_EVENT = frozenset("012345")
_CAUSE_SPECIFIC = StarterModel(
    "cause_specific_cox", {"estimator": "sequester.CauseSpecificCox", "params": {"alpha": 0.01}}
)


class SurvivalReader(OutcomeReader[Survival]):
    """A time and an event; and a risk score, a probability by the horizon, or both."""

    task = get_task("survival")
    implied_by = frozenset({"time", "event"})
    # The slight ridge penalty keeps the fit from failing on columns that repeat one another.
    starter = StarterModel(
        "cox",
        {"estimator": "sksurv.linear_model.CoxPHSurvivalAnalysis", "params": {"alpha": 0.01}},
        needs=(
            "sksurv",
            "The Cox model needs `pip install scikit-survival`, which is under the GPL.",
        ),
    )
    example_goal = "metric: c_index, above: 0.7"

    def starter_for(self, options: Mapping[str, Any]) -> StarterModel:
        return _CAUSE_SPECIFIC if options.get("competing") else self.starter

    def read(self, table: Table, outcome: OutcomeColumns) -> Survival:
        time = outcome.numbers(table, "time", outcome.names[0], low=0)
        return Survival(
            time,
            _events(table, outcome),
            outcome.options.get("horizon"),
            bool(outcome.options.get("censor_at_horizon")),
            competing=bool(outcome.options.get("competing")),
        )

    def check_tables(
        self, tables: Sequence[Table], truths: Sequence[Survival], outcome: OutcomeColumns
    ) -> None:
        refuse_mixed_codings(tables, list(map(self.task.strata, truths)), outcome.names[-1])

    def check_first_table(
        self, table: Table, truth: Survival, outcome: OutcomeColumns, *, trains: bool
    ) -> None:
        if trains and not (truth.event == 1).any():
            raise one_class_error(table, "event", outcome, kind="negative")
        analysed = truth.as_analysed()
        if truth.horizon is not None and not (analysed.time >= truth.horizon).any():
            raise InputError(
                f"{outcome.setting('horizon')} is {truth.horizon:g}, past every time in "
                f"{table.source}. Give it in the unit of the column {outcome.names[0]!r}."
            )
        if trains and not (analysed.event == 1).any():
            raise InputError(
                f"{outcome.setting('horizon')} is {truth.horizon:g}, before every event in "
                f"{table.source}. Give it in the unit of the column {outcome.names[0]!r}."
            )

    def read_predictions(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> FloatArray:
        if columns.probability is None:
            return super().read_predictions(table, outcome, columns)
        if outcome.options.get("horizon") is None:
            raise InputError(
                f"{columns.setting('probability')} is the risk of an event by a horizon; set "
                f"{outcome.setting('horizon')}, or name the column under `score`."
            )
        risk = columns.numbers(
            table, "probability", columns.probability, low=0, high=1, slack=ROUNDING
        )
        score = risk if columns.score is None else columns.numbers(table, "score", columns.score)
        return np.column_stack([score, risk])

    def training_columns(self, truth: Survival) -> list[Rows]:
        truth = _for_training(truth)
        return [truth.time, truth.event.astype(int)]

    def check_estimator(self, estimator: Any, outcome: OutcomeColumns, setting: str) -> None:
        if outcome.options.get("competing") and not gives_incidence(estimator):
            raise InputError(
                f"{setting} has no `predict_cumulative_incidence`, which "
                f"{outcome.setting('competing')} needs: 1 minus a survival curve overstates the "
                "risk when another event can come first. Use sequester.CauseSpecificCox, give "
                "your estimator that method, or use `fit` and `predict` commands."
            )

    def target(self, truth: Survival) -> Any:
        """Return scikit-survival's array of events and times. Competing events make it a code."""
        truth = _for_training(truth)
        kind = np.int64 if truth.competing else bool
        target = np.empty(len(truth), dtype=[("event", kind), ("time", np.float64)])
        target["event"] = truth.event if truth.competing else truth.event == 1
        target["time"] = truth.time
        return target

    def predict(
        self, estimator: Any, features: pd.DataFrame, outcome: OutcomeColumns
    ) -> FloatArray:
        predict = predict_incidence if outcome.options.get("competing") else predict_risks
        return predict(estimator, features, outcome.options.get("horizon"))


def _for_training(truth: Survival) -> Survival:
    """A model learns from the period on which it is judged. Other times reach it as they are."""
    return truth.as_analysed() if truth.censor_at_horizon else truth


def _events(table: Table, outcome: OutcomeColumns) -> FloatArray:
    """Read the competing events, and then the other rows as if those were missing."""
    codes = outcome.options.get("competing")
    if not codes:
        return _event_or_censoring(table, outcome)
    _check_competing_codes(codes, outcome)
    others = replace(outcome, missing=lambda column: [*outcome.missing(column), *codes])
    events = _event_or_censoring(table, others)
    column, setting = outcome.names[-1], outcome.setting("event")
    is_coded = class_labels(table, column, setting=setting, missing=outcome.missing(column))[0] >= 0
    return np.where(np.isnan(events) & is_coded, COMPETING, events)


def _check_competing_codes(codes: Sequence[str], outcome: OutcomeColumns) -> None:
    positive = outcome.options.get("positive") or "1"
    meanings = dict.fromkeys(["", *_spelled(outcome.missing(outcome.names[-1]))], "no outcome")
    meanings[_spelled([positive])[0]] = "the predicted event"
    if outcome.options.get("positive") is None:
        meanings["0"] = f"censoring, unless {outcome.setting('positive')} is set"
    for code, spelled in zip(codes, _spelled(codes), strict=True):
        if spelled in meanings:
            raise InputError(
                f"{outcome.setting('competing')} has {code!r}, which means {meanings[spelled]}. "
                "List only the codes of events that rule the predicted one out."
            )


def _spelled(codes: Sequence[str]) -> list[str]:
    return [spelled.casefold() for spelled in spellings(codes)]


def _event_or_censoring(table: Table, outcome: OutcomeColumns) -> FloatArray:
    """A third value is often another kind of event, which must never be taken for missing."""
    try:
        return two_classes(table, "event", outcome)
    except InputError:
        if (third := third_value(table, "event", outcome)) is None:
            raise
    finding, names = third
    advice = "If it is a slip, correct it."
    if not _KINDS_OF_EVENT.issuperset(spellings(names)):
        advice += (
            f" List it under {missing_setting(outcome.setting('event'))} only if it means that "
            "the outcome is unknown."
        )
    raise InputError(f"{finding} {COMPETING_RISKS.format(outcome.setting('competing'))} {advice}")
