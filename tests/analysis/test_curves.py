import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve, roc_auc_score

from sequester.analysis.assessment import assess
from sequester.analysis.curves import curves
from sequester.analysis.inputs import Prediction, Settings
from sequester.tasks import TASK_NAMES, get_task
from sequester.tasks.binary.truth import Binary
from sequester.tasks.survival.truth import Survival
from support.predictions import predictions

NAMES = {
    "binary": "roc precision_recall calibration calibration_smooth decision distribution",
    "multiclass": "roc calibration calibration_smooth distribution",
    "ordinal": "roc calibration calibration_smooth distribution",
    "multilabel": "roc calibration",
    "survival": "kaplan_meier roc calibration calibration_smooth decision",
    "regression": "scatter bland_altman group_means",
    "detection": "precision_recall froc",
    "segmentation": "dice_by_case hd95_by_case",
    "per_case": "",
}


def column(curve, name):
    return np.array([point[name] for point in curve])


def calibrated(n, power=1.0):
    rng = np.random.default_rng(0)
    probability = rng.beta(2, 2, n)
    return Binary((rng.random(n) < probability**power).astype(float)), Prediction(probability)


@pytest.mark.parametrize("task", TASK_NAMES)
def test_curves_are_short_and_do_not_depend_on_row_order(task):
    n = 300 if get_task(task).is_ragged else 3000
    truth, model, _ = predictions(task, n)
    found = curves(truth, model)
    rows = np.random.default_rng(0).permutation(n)
    assert set(found) == set(NAMES[task].split())
    most = {"regression": 25**2, "binary": 100, "survival": 100}.get(task, 300)
    assert all(len(curve) <= most for curve in found.values())
    assert curves(truth.take(rows), model.take(rows)) == found


def test_the_thinned_curves_keep_the_area_and_hold_only_real_points():
    truth, model = calibrated(5000)
    found = curves(truth, model)
    area = np.trapezoid(column(found["roc"], "tpr"), column(found["roc"], "fpr"))
    assert area == pytest.approx(roc_auc_score(truth.y_true, model.values), abs=1e-3)
    precision, recall, _ = precision_recall_curve(truth.y_true, model.values)
    for point in found["precision_recall"]:
        assert np.hypot(recall - point["recall"], precision - point["precision"]).min() < 1e-5
    assert column(found["distribution"], "positives").sum() == truth.y_true.sum()


def test_calibration_curves_find_a_known_miscalibration():
    found = curves(*calibrated(20_000, power=2))
    for name in ("calibration", "calibration_smooth"):
        truth = column(found[name], "predicted") ** 2
        assert column(found[name], "observed") == pytest.approx(truth, abs=0.025)
        inside = (column(found[name], "low") < truth) & (truth < column(found[name], "high"))
        assert inside.mean() >= 0.7


@pytest.mark.parametrize("task", ["binary", "survival"])
def test_bands_do_not_narrow_when_each_subjects_row_is_copied(task):
    truth, model, _ = predictions(task, 1500)
    rows = np.repeat(np.arange(1500), 4)
    once, copied = curves(truth, model), curves(truth.take(rows), model.take(rows), subject=rows)
    for name in once.keys() & {"calibration", "calibration_smooth", "kaplan_meier"}:
        widths = [np.mean(column(c[name], "high") - column(c[name], "low")) for c in (once, copied)]
        assert widths[1] == pytest.approx(widths[0], rel=0.1), name


def test_kaplan_meier_without_censoring_is_a_proportion_with_wilsons_limits():
    from scipy.stats import binomtest

    truth = Survival(np.arange(1.0, 21), np.ones(20))
    point = curves(truth, Prediction(np.zeros(20)))["kaplan_meier"][5]
    limits = binomtest(15, 20).proportion_ci(method="wilson")
    assert (point["time"], point["survival"], point["at_risk"]) == (5, 0.75, 16)
    assert (point["low"], point["high"]) == pytest.approx(limits, abs=1e-5)


def test_the_time_dependent_roc_curve_encloses_the_auc():
    truth, model, _ = predictions("survival", 300)
    roc = curves(truth, model)["roc"]
    auc = assess(truth, model, settings=Settings(method="none"))["metrics"]["auc"]["estimate"]
    assert np.trapezoid(column(roc, "tpr"), column(roc, "fpr")) == pytest.approx(auc, abs=1e-4)


def test_other_scores_have_no_calibration_and_round_bins():
    truth, model = calibrated(200)
    found = curves(truth, Prediction(model.values * 37 - 3))
    assert set(found) == {"roc", "precision_recall", "distribution"}
    assert (column(found["distribution"], "from") % 2 == 0).all()


def test_the_smooth_band_stays_high_where_every_case_is_an_event():
    probability = np.linspace(0.3, 0.999, 200)
    happened = (probability > 0.7) | (np.random.default_rng(0).random(200) < probability)
    curve = curves(Binary(happened.astype(float)), Prediction(probability))["calibration_smooth"]
    # The top 28 cases alone put Wilson's lower limit at 28 / (28 + 1.96²) = 0.88.
    assert column(curve, "low")[column(curve, "predicted") >= 0.9].min() > 0.88
