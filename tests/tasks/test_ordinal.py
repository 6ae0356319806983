"""Ordered grades, and predicted classes with no scores."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from sequester import InputError, evaluate_multiclass, evaluate_ordinal
from support.studies import HELD_OUT, QUICK, StudyFolder, simulated

SCALE = ["none", "mild", "moderate", "severe"]


def test_a_grade_with_no_case_keeps_its_place_and_text_is_never_sorted():
    true, predicted = ([SCALE[at] for at in each] for each in ([0, 1, 3, 3], [1, 0, 3, 1]))
    result = evaluate_ordinal(true, predicted, classes=SCALE)
    assert result["kappa_quadratic"].estimate == pytest.approx(1 - 1.5 / 3.125)
    assert (result["mae"].estimate, result["within_one"].estimate) == (1, 0.75)
    assert math.isnan(result["rps"].estimate)


def test_the_ranked_probability_score_is_a_mean_over_cuts():
    result = evaluate_ordinal([2], [[0.2, 0.5, 0.3]], classes=[1, 2, 3])
    assert result["rps"].estimate == pytest.approx((0.04 + 0.09) / 2)


def test_one_grade_throughout_leaves_kappa_undefined():
    assert math.isnan(evaluate_ordinal([2] * 5, [2] * 5, classes=[1, 2, 3])["kappa"].estimate)


def test_predicted_classes_in_the_library():
    result = evaluate_multiclass(list("aabc"), ["a", "b", "b", None], classes=list("abc"))
    assert (result.n, result["accuracy"].estimate) == (3, 2 / 3)
    with pytest.raises(InputError, match="y_pred holds 5"):
        evaluate_ordinal([1, 2], [1, 5], classes=[1, 2, 3])


def scored(desk, *words):
    return json.loads(desk.sequester("score", *words, "--json").text)


@pytest.mark.parametrize(
    "flags",
    [
        ("--probabilities", "p_", "--against", "b_"),
        ("--predicted", "grade", "--against", "grade_b"),
    ],
)
def test_agreement_with_r(reference, tmp_path, flags):
    expected = json.loads((reference / "tasks/expected.json").read_text())
    values = expected.get("cases", expected)["pbc_stage"]["values"]
    scale = ("--task", "ordinal", "--label", "y", "--classes", "1,2,3,4")
    words = (StudyFolder(tmp_path), reference / "tasks/pbc_stage.csv", *scale, *flags)
    result = scored(*words)
    found = {
        "": result["metrics"],
        "_b": result["against"]["metrics"],
        "_difference": result["difference"],
    }
    resampled = scored(*words, "--interval", "percentile", "--resamples", 20_000)
    wald = scored(*words, "--interval", "wald")["metrics"]
    names = [name for name in result["metrics"] if name != "rps" or "p_" in flags]
    assert len(names) >= 6

    def check(key, entry):
        if key in values:
            for ours, theirs in (("estimate", "value"), ("low", "low"), ("high", "high")):
                if theirs in values[key]:
                    wanted = pytest.approx(values[key][theirs], abs=values[key]["tolerance"])
                    assert entry[ours] == wanted, key

    for name in names:
        assert name in values
        for suffix, entries in found.items():
            check(name + suffix, entries[name])
        check(f"{name}_se", {"estimate": result["metrics"][name].get("se")})
        check(f"{name}_fisher_z", result["metrics"][name])
        check(f"{name}_wald", wald[name])
        check(f"{name}_boot_rows_percentile", resampled["metrics"][name])
        check(f"{name}_difference_boot_rows_percentile", resampled["difference"][name])


def test_a_device_that_gives_two_classes(tmp_path):
    device = ["Pos"] * 8 + ["neg"] * 2 + ["pos"] + ["Neg"] * 8 + ["invalid"]
    pd.DataFrame({"y": ["pos"] * 10 + ["neg"] * 10, "device": device}).to_csv(tmp_path / "t.csv")
    desk, flags = (
        StudyFolder(tmp_path),
        ("t.csv", "--label", "y", "--predicted", "device", "--positive", "pos"),
    )
    assert "'invalid'" in desk.sequester("score", *flags, expect=2).text
    result = scored(desk, *flags, "--missing", "invalid")
    assert result["confusion"] == {"tp": 8, "fn": 2, "fp": 1, "tn": 8}
    assert result["worst_case"]["metrics"]["specificity"]["estimate"] == 0.8
    assert "does not go with" in desk.sequester("score", *flags, "--threshold", 1, expect=2).text


@pytest.mark.end_to_end
@pytest.mark.parametrize(
    "flags",
    [
        (
            "--task",
            "ordinal",
            "--label",
            "stage",
            "--classes",
            ",".join(SCALE),
            "--predicted",
            "read",
        ),
        (
            "--task",
            "ordinal",
            "--label",
            "stage",
            "--classes",
            ",".join(SCALE),
            "--features",
            "a,b",
        ),
        ("--task", "multiclass", "--label", "stage", "--predicted", "read"),
        ("--label", "y", "--predicted", "device"),
    ],
)
def test_a_study_reaches_a_verified_archive(tmp_path, flags):
    cases = simulated(300, seed=4)
    cuts = [-99, -1, 0, 1, 99]
    cases["stage"] = pd.cut(cases.a + cases.noise / 2, cuts, labels=SCALE)
    cases["read"] = pd.cut(cases.a, cuts, labels=SCALE)
    cases["device"] = np.where(cases.a > 0, "yes", "no")
    cases.drop(columns="noise").to_csv(tmp_path / "cases.csv", index=False)
    StudyFolder(tmp_path).sequester("init", "s", "--data", "cases.csv", "--id", "id", *flags)
    study = StudyFolder(tmp_path / "s")
    study.change_plan(QUICK | {"evaluation.subgroups": ["sex"]})
    study.run()
    study.sequester("rehearse")
    study.sequester("register", "test")
    study.finish(HELD_OUT)
    study.commit()
    if "--predicted" in flags:
        test = cases[cases.id.astype(str).isin(study.ids("test"))]
        right = test[flags[-1]].astype(str) == test[flags[flags.index("--label") + 1]].astype(str)
        accuracy = study.results("test")["test"]["metrics"]["accuracy"]["estimate"]
        assert accuracy == pytest.approx(right.mean())
    study.sequester("diff", "HEAD")
    study.sequester("export", tmp_path / "audit.zip", "--no-pdf")
    study.sequester("verify", tmp_path / "audit.zip")
