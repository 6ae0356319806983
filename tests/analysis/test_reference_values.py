"""Every value computed in R for a method and a convention that Sequester offers."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

from sequester.library.evaluation import evaluate, evaluate_multiclass
from sequester.library.survival import evaluate_survival
from sequester.tasks import get_task

BINARY = (
    *("asah_ties", "asah_ordinal", "pima_two_models", "heart_switzerland_imbalanced"),
    *("dermatology_near_perfect", "dermatology_perfect", "parkinsons_clustered"),
)
HORIZONS = {"gbsg_external": 1826, "gbsg_tied_years": 4, "retinopathy_clustered": 48}
CASES = (*BINARY, "heart_sites", "dermatology_multiclass", *HORIZONS, "asah_equal_times")

NOT_OFFERED = re.compile(
    "^wrong_|^pooled_|^pairs_|_hmisc|_sksurv_rule|_strict$|_bias_corrected$|_unpaired_p$"
    "|trapezoid|_joint$|_breslow$|chisq|kappa|hand_till|ovr_weighted|subject_mean"
    "|^harrell_c_at_|^km_risk|^net_benefit_treat_all|^auc_delong_logit$"
)
"""Other conventions, and values that are held by tests of their own, here or in pooling."""
RENAMED = {
    "ap_step": "average_precision",
    "ap_interpolated": "average_precision_interpolated",
    "ppv_at_prevalence_0.05": "ppv_at_prevalence",
    "ece_10_equal_width": "ece",
    "harrell_c": "c_index",
    "td_auc": "auc",
    "f1_macro": "f1",
    "auc_ovr_macro": "auc",
    "auc_rows_merged": "auc",
}
METHODS = {"log": "wald", "bca_midrank": "bca"}
FACTS = {
    "n": ("n",),
    "n_positive": ("counts", "events"),
    "n_events": ("counts", "events"),
    **{cell: ("confusion", cell) for cell in ("tp", "fp", "fn", "tn")},
    "auc_difference_delong_z": ("tests", "delong", "z"),
    "auc_difference_delong_p": ("tests", "delong", "p"),
    "only_a_correct": ("tests", "mcnemar", "only_model"),
    "only_b_correct": ("tests", "mcnemar", "only_against"),
    "mcnemar_exact_p": ("tests", "mcnemar", "p"),
}
NAME = re.compile(
    r"(?P<metric>.+?)(?P<section>_b|_difference)?(_boot_(?P<scheme>[a-z]+)|(?P<cluster>_cluster))?"
    r"(_(?P<method>delong|wilson|clopper_pearson|wald|log|percentile|normal|bca_midrank))?"
    r"(?P<se>_se)?"
)


@cache
def table(folder, case):
    return pd.read_csv(folder / "cases" / f"{case}.csv")


@cache
def expected(folder):
    return json.loads((folder / "cases" / "expected.json").read_text())


@cache
def run(folder, case, metric=None, *, scheme=None, horizon=None, threshold=None, **options):
    data = table(folder, case)
    options |= {"metrics": metric and [metric], "n_resamples": 20_000 if scheme else 20}
    options |= {"subject": data["subject"]} if scheme == "cluster" else {}
    options |= {"resample": "class"} if scheme == "stratified" else {}
    threshold = threshold or expected(folder)[case]["threshold"]
    if "time" in data:
        options |= {"probability": data.get("prob")} if horizon else {}
        options |= {"horizon": horizon, "threshold": threshold, "against": data.get("risk_b")}
        return evaluate_survival(data.time, data.event, data.risk, **options).to_dict()
    if "score" not in data:
        probabilities = data.filter(like="p_").rename(columns=lambda name: name[2:])
        return evaluate_multiclass(data.y, probabilities, **options).to_dict()
    options |= {"against": data.get("score_b"), "threshold": threshold, "target_prevalence": 0.05}
    options |= {"subgroups": data[["site"]]} if "site" in data else {}
    return evaluate(data.y, data.score, **options).to_dict()


def cut_out(pattern, name):
    found = re.search(pattern, name)
    return (name.replace(found[0], ""), found[1]) if found else (name, None)


def ours(folder, case, name):
    """Return our value or limits for a name in the reference, with the metric's range."""
    name, site = cut_out("_(cleveland|hungary|switzerland|va_long_beach)", name)
    name, label = cut_out(r"_class_(\d)", name)
    name, horizon = cut_out(r"_at_(\d+)", name)
    name, threshold = cut_out(r"(?<=net_benefit)_([\d.]+)", name)
    if name == "n_subjects":
        return run(folder, case, scheme="cluster", interval="none")["counts"]["subjects"], None
    if name in FACTS:
        value = run(folder, case, interval="none")
        for key in (("subgroups", "site", site) if site else ()) + FACTS[name]:
            value = value[key]
        return value, None
    if (case, name) == ("asah_equal_times", "auc"):
        name = "harrell_c"
    parts = NAME.fullmatch(name)
    metric = RENAMED.get(parts["metric"], parts["metric"])
    method = METHODS.get(parts["method"], parts["method"]) or ("wald" if parts["se"] else "none")
    result = run(
        folder,
        case,
        None if label else metric,
        scheme="cluster" if parts["cluster"] else parts["scheme"],
        horizon=horizon and float(horizon),
        threshold=threshold and float(threshold),
        interval="normal" if parts["scheme"] and parts["se"] else method,
    )
    result = result["subgroups"]["site"][site] if site else result
    result = result["classes"][label] if label else result
    result = result["against"] if parts["section"] == "_b" else result
    entry = result["difference" if parts["section"] == "_difference" else "metrics"][metric]
    if parts["se"]:
        return entry.get("se", 0), None
    if not parts["method"]:
        return entry["estimate"], None
    known = {**get_task("survival").metrics, **get_task("binary").metrics}[metric]
    return [entry["low"], entry["high"]], None if parts["section"] else known.bounds


@pytest.mark.parametrize("case", CASES)
def test_values_agree_with_r(reference, case):
    wrong, checked = {}, 0
    for name, target in expected(reference)[case]["values"].items():
        # The normal limits hold the bootstrap's standard error. A zero width is never shown.
        flat = "low" in target and target["low"] == target["high"]
        if NOT_OFFERED.search(name) or re.search("_boot_.*_se$", name) or flat:
            continue
        found, bounds = ours(reference, case, name)
        wanted = target["value"] if "value" in target else [target["low"], target["high"]]
        wanted = np.clip(wanted, *bounds).tolist() if bounds else wanted
        checked += 1
        if found != pytest.approx(wanted, abs=target["tolerance"] + 1e-11):
            wrong[name] = (found, wanted, target["tolerance"])
    assert checked > 4 and not wrong


def test_every_reference_case_is_checked(reference):
    assert set(expected(reference)) == set(CASES)


@pytest.mark.parametrize("case", ["asah_ties", "asah_ordinal", "pima_two_models"])
def test_the_default_auc_interval_is_logit_delong_where_data_are_not_sparse(reference, case):
    entry = run(reference, case, "auc")["metrics"]["auc"]
    target = expected(reference)[case]["values"]["auc_delong_logit"]
    assert entry["method"] == "logit_delong"
    assert (entry["low"], entry["high"]) == pytest.approx((target["low"], target["high"]))


def test_the_published_validation_of_the_rotterdam_model_is_reproduced(reference):
    metrics = run(reference, "gbsg_external", horizon=1826)["metrics"]
    found = [metrics[name]["estimate"] for name in ("c_index", "calibration_slope", "oe_ratio")]
    assert found == pytest.approx([0.652, 1.056, 1.017], abs=5e-4)


@pytest.mark.parametrize(("case", "horizon"), [*HORIZONS.items(), ("gbsg_external", 3 * 365.25)])
def test_observed_risk_is_kaplan_meier_and_never_counts_the_censored_as_negative(
    reference, case, horizon
):
    data = table(reference, case)
    halves = np.full(len(data), 0.5)
    result = evaluate_survival(data.time, data.event, halves, horizon=horizon, interval="none")
    risk = result["oe_ratio"].estimate * 0.5
    in_r = expected(reference)[case]["values"].get(f"km_risk_at_{horizon}")
    assert risk == (pytest.approx(in_r["value"]) if in_r else pytest.approx(0.357, abs=5e-4))


def test_the_decision_curve_agrees_with_r(reference):
    from sequester.analysis.curves import curves
    from sequester.analysis.inputs import Prediction
    from sequester.tasks.binary.truth import Binary

    data = table(reference, "pima_two_models")
    curve = curves(Binary(data.y.to_numpy(float)), Prediction(data.score.to_numpy()))["decision"]
    values = expected(reference)["pima_two_models"]["values"]
    for cut in (0.1, 0.2, 0.5):
        point = next(point for point in curve if point["threshold"] == cut)
        wanted = [values[f"net_benefit_{who}{cut}"]["value"] for who in ("", "treat_all_")]
        assert [point["model"], point["treat_all"]] == pytest.approx(wanted, abs=1e-5)
