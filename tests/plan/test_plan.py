import pytest
import yaml
from dvc.utils.serialize import parse_yaml

from sequester.errors import InputError
from sequester.plan.flat import flat_keys
from sequester.plan.reading import parse_plan
from sequester.plan.yaml12 import load_yaml, read_plan_text
from support.studies import PROJECT, SMALL_PLAN
from support.summaries import changed


def plan_with(changes):
    return yaml.safe_dump(changed(SMALL_PLAN, changes))


def test_the_example_plan_holds_out_a_test_set_and_three_cohorts():
    plan = parse_plan(read_plan_text(PROJECT / "params.yaml"))
    assert list(plan.held_out) == ["test", "hungary", "switzerland", "long_beach"]
    assert plan.data.missing == {"chol": ["0"], "trestbps": ["0"]}


@pytest.mark.parametrize(
    "scalar",
    ["1e-3", "no", "on", "Yes", "010", "0o17", "0x1F", "1_000", "1:30", ".5", "-1.", "~", "TRUE"],
)
def test_scalars_are_read_as_dvc_reads_them(scalar):
    ours = load_yaml(f"key: {scalar}", source="params.yaml")["key"]
    theirs = parse_yaml(f"key: {scalar}", "params.yaml")["key"]
    assert (ours, type(ours)) == (theirs, type(theirs))


GOAL = {"set": "test", "metric": "auc", "above": 0.7}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"split.sed": 1}, "split.sed is not a key of the plan. Did you mean 'seed'?"),
        ({"evalution": {}}, "Did you mean 'evaluation'?"),
        ({"split.test": 1.5}, "split.test is 1.5; it should be less than 1."),
        ({"split.test": True}, "split.test is true; give a number."),
        ({"split.test": {"column": "site"}}, "split.test must be a share such as 0.3, or one of"),
        ({"split.test": {"column": "day", "from": "1/2/24"}}, "split.test.from is '1/2/24'"),
        ({"split.validation": {"method": "holdout", "folds": 3}}, "folds has no effect"),
        ({"intervals": ...}, "intervals is missing; add `intervals: {}`."),
        ({"intervals.method": "percentil"}, "Did you mean 'percentile'?"),
        ({"intervals.n_resamples": 10**9}, "less than or equal to 1000000"),
        ({"data.external": {"test": "a.csv"}}, "data.external.test is the name of another set"),
        ({"data.external": {"a.b": "a.csv"}}, "is not a usable name"),
        ({"data.development": "../x.csv"}, "put the file in data/raw/"),
        ({"data.development": ...}, "data.development is missing, and models.logistic needs it"),
        ({"outcome": {"task": "survival", "time": "t"}}, "outcome.event is missing"),
        ({"models.logistic.predictions": "p.csv"}, "needs exactly one of estimator"),
        ({"models.other": {"predict": "run {features}"}}, "predict does not use {out}"),
        ({"evaluation.model": "logistc"}, "Did you mean 'logistic'?"),
        ({"evaluation.combine": "mean"}, "evaluation.combine needs data.subject"),
        ({"evaluation.goals": [GOAL | {"set": "nort"}]}, "goals.1.set is 'nort'"),
        ({"evaluation.goals": [GOAL, GOAL | {"metric": "c_index"}]}, "goals.2.metric is 'c_index'"),
        ({"evaluation.goals": [GOAL | {"difference": True}]}, "needs a comparator"),
        ({"evaluation.goals": [{"set": "test", "metric": "auc"}]}, "goals.1 needs `above` or"),
        (
            {"evaluation.goals": [GOAL | {"above": 70}]},
            "above is 70, but the value lies from 0 to 1",
        ),
        ({"format": 3}, "upgrade Sequester"),
    ],
)
def test_a_mistake_names_its_key_and_the_way_on(changes, expected):
    with pytest.raises(InputError) as refusal:
        parse_plan(plan_with(changes))
    assert expected in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: 1\nb: 2024-01-01", 'line 2: DVC cannot store an unquoted date; write "2024-01-01"'),
        ("a: 1\na: 2", "line 2: the key 'a' appears twice"),
        ("a: &a {x: 1}\nb: {<<: *a, y: 1, y: 2}", "line 2: the key 'y' appears twice"),
        ("a: !!bool perhaps", "is not readable YAML"),
        ("a: [1", "params.yaml, line 1"),
        ("- 1", "must be a mapping"),
        ("a: &a [*a]", "more than 200,000 values"),
    ],
)
def test_yaml_that_cannot_serve_is_refused(text, expected):
    with pytest.raises(InputError) as refusal:
        parse_plan(text)
    assert expected in str(refusal.value)


def test_an_oversized_plan_is_refused_before_it_is_parsed(tmp_path):
    (tmp_path / "params.yaml").write_text("#" * 1_000_001)
    with pytest.raises(InputError, match="larger than 1,000,000 bytes"):
        read_plan_text(tmp_path / "params.yaml")


def test_writing_out_a_default_changes_no_pinned_key():
    spelled = plan_with({"intervals.level": 0.95, "models.logistic.preprocess": True})
    assert flat_keys(parse_plan(spelled)) == flat_keys(parse_plan(plan_with({})))


def test_an_infinite_parameter_can_be_pinned():
    keys = flat_keys(parse_plan(plan_with({"models.logistic.params": {"C": float("inf")}})))
    assert keys["models.logistic.params.C"] == "Infinity"
