"""The examples in the pages on sample sizes, scoring and procedures."""

import re
import shlex

import numpy as np
import pytest
import yaml

from sequester.plan.plan import Plan
from support.newcomers import blocks, cases, scored
from support.studies import PROJECT


def text_of(page):
    return (PROJECT / "docs" / page).read_text()


def test_each_sample_size_prints_what_the_page_shows(desk):
    sessions = re.findall(r"^\$ sequester (.*)\n((?:[^$`].*\n)+)", text_of("sample-size.md"), re.M)
    assert len(sessions) == 5
    for line, shown in sessions:
        assert desk.sequester(*shlex.split(line)).text == shown


def test_each_way_to_score_a_table_runs(desk):
    table = scored(cases())
    classes = {"diagnosis": table["hospital"], "p_A": table["p"]}
    classes |= dict.fromkeys(["p_B", "p_C"], (1 - table["p"]) / 2)
    survival = {"days": np.arange(1, 121) * 5, "died": table["y"], "risk": table["a"]}
    weights = {"weight": 70 + 10 * table["a"], "predicted": 70 + 9 * table["a"] + table["b"]}
    desk.save("results.csv", table.assign(disease=table["y"], **classes, **survival, **weights))
    lines = re.findall(r"^sequester (.*)", text_of("score.md"), re.M)
    metrics = ["sensitivity", "balanced_accuracy", "uno_c", "within_tolerance"]
    for line, metric in zip(lines, metrics, strict=True):
        assert f'"{metric}"' in desk.sequester(*shlex.split(line), "--json").text


@pytest.mark.parametrize(
    "heading", ["Comparing procedures", "Sweeps", "Cores, clusters and resuming"]
)
def test_the_plans_for_procedures_fit_the_example(heading):
    plan = yaml.safe_load((PROJECT / "params.yaml").read_text())
    added = yaml.safe_load(blocks("procedures.md", heading, "yaml")[0])
    models = plan["models"] | added.get("models", {})
    parsed = Plan.model_validate(plan | added | {"models": models})
    assert added.keys() <= parsed.model_fields_set
