"""Properties that every metric of every registered task must have."""

import json
from dataclasses import replace

import numpy as np
import pytest

from sequester.analysis.assessment import assess
from sequester.analysis.curves import curves
from sequester.analysis.data import weighted_metrics
from sequester.analysis.inputs import Prediction, Settings
from sequester.errors import InputError
from sequester.files import json_text
from sequester.schema.results import StageResults
from sequester.schema.validation import validated
from sequester.tasks import TASK_NAMES, get_task
from support.predictions import leaves, predictions

pytestmark = pytest.mark.parametrize("task", TASK_NAMES)
QUICK = Settings(n_resamples=100, target_prevalence=0.1)


def estimates(truth, model):
    result = assess(truth, model, settings=replace(QUICK, method="none"))
    return {name: entry["estimate"] for name, entry in result["metrics"].items()}


def test_every_metric_is_defined_on_ordinary_data_and_lies_within_its_limits(task):
    truth, model, _ = predictions(task)
    entries = assess(truth, model, settings=QUICK)["metrics"]
    assert list(entries) == list(get_task(task).metrics)
    assert set(get_task(task).headline) <= set(entries)
    for name, entry in entries.items():
        lowest, highest = get_task(task).metrics[name].bounds
        if get_task(task).metrics[name].if_calibrated is None:
            assert lowest <= entry["low"] < entry["estimate"] < entry["high"] <= highest, name


@pytest.mark.parametrize("repeated", [False, True])
def test_row_order_changes_nothing(task, repeated):
    truth, model, other = predictions(task)
    subject, group = np.arange(120) // (3 if repeated else 1), np.arange(120) % 2

    def run(rows):
        return assess(
            truth.take(rows),
            model.take(rows),
            against=other.take(rows),
            subject=subject[rows],
            subgroups={"group": group[rows]},
            settings=QUICK,
        )

    assert run(np.random.default_rng(1).permutation(120)) == run(np.arange(120))


@pytest.mark.parametrize("n", [60, 1500])
def test_a_weight_counts_as_that_many_repeated_rows(task, n):
    n = min(n, 200) if task == "segmentation" else n  # Masks are slow to measure.
    truth, model, _ = predictions(task, n)
    weights = np.random.default_rng(2).integers(0, 4, (n, 3))
    weighted = weighted_metrics(truth, model, weights, target_prevalence=0.1)
    for weighting in range(3):
        rows = np.repeat(np.arange(n), weights[:, weighting])
        found = {name: values[weighting] for name, values in weighted.items()}
        assert found == pytest.approx(estimates(truth.take(rows), model.take(rows)), abs=1e-7)


def test_the_scale_of_the_weights_is_irrelevant(task):
    truth, model, _ = predictions(task)
    weights = np.random.default_rng(3).exponential(size=(120, 1)) * [1, 1e-3]
    for name, values in weighted_metrics(truth, model, weights).items():
        if not get_task(task).metrics[name].counts_cases:
            assert values[0] == pytest.approx(values[1], abs=1e-7), name


def test_a_subgroup_equals_the_filtered_table(task):
    truth, model, other = predictions(task)
    group = np.where(np.arange(120) < 70, "early", "late")
    whole = assess(truth, model, against=other, subgroups={"when": group}, settings=QUICK)
    rows = group == "late"
    alone = assess(truth.take(rows), model.take(rows), against=other.take(rows), settings=QUICK)
    late = whole["subgroups"]["when"]["late"]
    assert late == {key: alone[key] for key in ("n", "counts", "metrics", "difference")}


def test_rank_metrics_ignore_a_monotone_transform(task):
    truth, model, _ = predictions(task)
    metrics = get_task(task).metrics
    ranks = [name for name in metrics if metrics[name].chance == 0.5 or "precision" in name]
    if not ranks:
        return
    changed = 0.99 * model.values + 0.001 * np.tanh(model.values) ** 3
    settings = replace(QUICK, metrics=tuple(ranks))
    before, after = (
        assess(truth, Prediction(v), settings=settings) for v in (model.values, changed)
    )
    assert leaves(after["metrics"]) == pytest.approx(leaves(before["metrics"]))


def test_results_and_curves_have_the_published_shape(task):
    truth, model, other = predictions(task)
    model.values[:3] = np.nan
    group = {"group": np.arange(120) % 2}
    result = assess(truth, model, against=other, subgroups=group, settings=QUICK)
    stored = json.loads(json_text(result | {"curves": curves(truth, model)}))
    assert validated(stored, StageResults)["worst_case"]["n"] == 120


def test_strata_number_the_labelled_cases(task):
    truth, _, _ = predictions(task)
    strata = get_task(task).strata(truth)
    assert strata.min() == 0 and 1 + get_task(task).in_studies <= len(set(strata)) <= 10


def test_combining_copies_of_a_case_gives_that_case(task):
    truth, _, _ = predictions(task)
    subject = np.repeat(np.arange(120), 2)
    if get_task(task).is_ragged or not get_task(task).in_studies:
        with pytest.raises(InputError, match="cannot be combined"):
            get_task(task).combine_outcomes(truth.take(subject), subject, "mean")
        return
    assert get_task(task).combine_outcomes(truth.take(subject), subject, "mean").equals(truth)


def test_a_model_does_not_differ_from_itself(task):
    truth, model, _ = predictions(task)
    for name, entry in assess(truth, model, against=model, settings=QUICK)["difference"].items():
        assert entry["estimate"] == 0, name
        assert entry["low"] is None or entry["low"] < 0 < entry["high"], name


def test_a_comparator_does_not_change_the_models_own_results(task):
    truth, model, other = predictions(task)
    alone = assess(truth, model, settings=QUICK)["metrics"]
    paired = assess(truth, model, against=other, settings=QUICK)["metrics"]
    assert leaves(paired) == pytest.approx(leaves(alone))
