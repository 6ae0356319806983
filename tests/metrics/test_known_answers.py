"""Each metric against scikit-learn, scikit-survival, or its definition worked out pair by pair."""

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from sequester.library.evaluation import evaluate, evaluate_multiclass
from sequester.library.survival import evaluate_survival
from sequester.tasks import get_task
from support.predictions import predictions


def values(result):
    return {name: each.estimate for name, each in result.items()}


def binned_error(happened, probability):
    bins = np.ceil(probability * 10)
    return sum(abs((happened - probability)[bins == b].sum()) for b in set(bins)) / len(bins)


def test_binary_metrics_match_scikit_learn_and_their_definitions():
    from scipy.optimize import brentq

    truth, model, _ = predictions("binary", 400)
    y, p = truth.y_true, model.values
    flagged, log_odds = p >= 0.45, np.log(p / (1 - p))
    sensitivity, specificity = (sk.recall_score(y, flagged, pos_label=c) for c in (1, 0))
    ppv, npv = (sk.precision_score(y, flagged, pos_label=c) for c in (1, 0))
    precision, recall, _ = sk.precision_recall_curve(y, p)
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    expected = {
        "auc": sk.roc_auc_score(y, p),
        "average_precision": sk.average_precision_score(y, p),
        "average_precision_interpolated": -np.diff(recall) @ np.maximum.accumulate(precision)[:-1],
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": ppv,
        "npv": npv,
        "ppv_at_prevalence": 0.1 * sensitivity / (0.1 * sensitivity + 0.9 * (1 - specificity)),
        "npv_at_prevalence": 0.9 * specificity / (0.9 * specificity + 0.1 * (1 - sensitivity)),
        "accuracy": sk.accuracy_score(y, flagged),
        "balanced_accuracy": sk.balanced_accuracy_score(y, flagged),
        "markedness": ppv + npv - 1,
        "lr_pos": sk.class_likelihood_ratios(y, flagged)[0],
        "lr_neg": sk.class_likelihood_ratios(y, flagged)[1],
        "f1": sk.f1_score(y, flagged),
        "mcc": sk.matthews_corrcoef(y, flagged),
        "brier": sk.brier_score_loss(y, p),
        "brier_scaled": sk.r2_score(y, p),
        "log_loss": sk.log_loss(y, p),
        "ece": binned_error(y, p),
        "calibration_slope": fit.fit(log_odds[:, None], y).coef_[0, 0],
        "calibration_intercept": brentq(
            lambda shift: (y - 1 / (1 + np.exp(-shift - log_odds))).sum(), -5, 5
        ),
        "oe_ratio": y.sum() / p.sum(),
        "net_benefit": np.mean(flagged * (y - (1 - y) * 0.45 / 0.55)),
    }
    assert set(expected) == set(get_task("binary").metrics)
    found = evaluate(y, p, threshold=0.45, target_prevalence=0.1, interval="none")
    assert values(found) == pytest.approx(expected, abs=1e-8)


def test_multiclass_metrics_match_scikit_learn():
    truth, model, _ = predictions("multiclass", 100)
    y, p = truth.y_true, model.values
    predicted = p.argmax(axis=1)
    expected = {
        "auc": sk.roc_auc_score(y, p, multi_class="ovr"),
        "accuracy": sk.accuracy_score(y, predicted),
        "balanced_accuracy": sk.balanced_accuracy_score(y, predicted),
        "f1": sk.f1_score(y, predicted, average="macro"),
        "mcc": sk.matthews_corrcoef(y, predicted),
        "brier": ((p - np.eye(3)[y]) ** 2).sum(axis=1).mean(),
        "log_loss": sk.log_loss(y, p),
        "ece": binned_error(y == predicted, p.max(axis=1)),
    }
    assert set(expected) == set(get_task("multiclass").metrics)
    found = evaluate_multiclass(y, p, interval="none")
    assert values(found) == pytest.approx(expected)
    assert found.confusion["matrix"] == sk.confusion_matrix(y, predicted).tolist()


def test_survival_metrics_match_scikit_survival():
    theirs = pytest.importorskip("sksurv.metrics")
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.nonparametric import CensoringDistributionEstimator, kaplan_meier_estimator
    from sksurv.util import Surv

    truth, model, _ = predictions("survival", 200)
    event, (risk, p) = truth.event == 1, model.values.T
    # Their censoring curve is read at an event's time and ours just before: break those ties.
    time, horizon = truth.time + 0.01 * ~event, 6.005
    y = Surv.from_arrays(event, time)

    def observed(rows):
        times, survival = kaplan_meier_estimator(event[rows], time[rows])
        return 1 - survival[times <= horizon][-1]

    overall = observed(slice(None))
    brier = theirs.brier_score(y, y, 1 - p, horizon)[1][0]
    uncensored = CensoringDistributionEstimator().fit(y).predict_proba(np.minimum(time, horizon))
    is_case = event & (time <= horizon)
    weights = (is_case | (time > horizon)) / uncensored
    tn, fp, fn, tp = sk.confusion_matrix(is_case, p >= 0.4, sample_weight=weights).ravel()
    cox = CoxPHSurvivalAnalysis(ties="efron", tol=1e-12).fit(risk[:, None] / 2, y)
    expected = {
        "c_index": theirs.concordance_index_censored(event, time, risk)[0],
        "uno_c": theirs.concordance_index_ipcw(y, y, risk, tau=horizon)[0],
        "auc": theirs.cumulative_dynamic_auc(y, y, risk, horizon)[0][0],
        "brier": brier,
        "brier_scaled": 1 - brier / (overall * (1 - overall)),
        "calibration_slope": cox.coef_[0],
        "oe_ratio": overall / p.mean(),
        "net_benefit": np.mean(p >= 0.4) * (observed(p >= 0.4) - 0.4) / 0.6,
        "sensitivity": tp / (tp + fn),
        "specificity": tn / (tn + fp),
        "ppv": tp / (tp + fp),
        "npv": tn / (tn + fn),
    }
    assert set(expected) == set(get_task("survival").metrics)
    found = evaluate_survival(
        time, event, risk, probability=p, horizon=horizon, threshold=0.4, interval="none"
    )
    assert values(found) == pytest.approx(expected, abs=1e-7)


def test_an_event_is_compared_with_a_censoring_at_its_time_but_not_with_another_event():
    # Pairs: (a, c) right, (a, d) tied, (b, c) wrong, (b, d) wrong; a and b are not compared.
    result = evaluate_survival([1, 1, 1, 2], [1, 1, 0, 0], [5, 2, 3, 5], interval="none")
    assert result["c_index"].estimate == 1.5 / 4


def test_probabilities_of_0_and_1_that_prove_right_do_not_move_the_calibration_fit():
    truth, model, _ = predictions("binary")
    names = ["calibration_slope", "calibration_intercept"]
    plain = evaluate(truth.y_true, model.values, metrics=names, interval="none")
    more = evaluate([*truth.y_true, 0, 1], [*model.values, 0, 1], metrics=names, interval="none")
    assert values(more) == pytest.approx(values(plain))


def test_the_slope_is_found_for_probabilities_crowded_together():
    truth, model, _ = predictions("binary", 2000)
    log_odds = np.log(model.values / (1 - model.values))
    crowded = 1 / (1 + np.exp(6 - log_odds / 1000))
    usual, steep = (
        evaluate(truth.y_true, p, metrics=["calibration_slope"], n_resamples=200)
        for p in (model.values, crowded)
    )
    for end in ("estimate", "low", "high"):
        found, expected = (getattr(each["calibration_slope"], end) for each in (steep, usual))
        assert found == pytest.approx(1000 * expected, rel=1e-5)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_perfect_ordering_has_no_finite_slope(sign):
    risk = sign * np.array([2.0, 1.5, 0.3, 0.2, -1.0, -3.0])
    logistic = evaluate([1, 1, 1, 0, 0, 0], 1 / (1 + np.exp(-risk)))
    cox = evaluate_survival(range(1, 7), [1] * 6, risk)
    for slope in (logistic["calibration_slope"], cox["calibration_slope"]):
        assert np.isnan(slope.estimate) and "infinite" in slope.reason


def test_a_risk_that_gives_away_the_time_has_no_slope_rather_than_a_wrong_one():
    time = np.random.default_rng(0).exponential(size=300)
    slope = evaluate_survival(time, np.ones(300), -time, interval="none")["calibration_slope"]
    assert np.isnan(slope.estimate) and slope.reason


@pytest.mark.parametrize(("baseline", "decimals"), [(0, 2), (0, 4), (2, 17), (-9.5, 4)])
def test_a_probability_of_0_or_1_spoils_the_slope_only_if_the_risk_cannot_stand_in(
    baseline, decimals
):
    truth, model, _ = predictions("survival")
    risk = 1.5 * model.values[:, 0]
    risk *= 2 / risk.max() if baseline < 0 else 1
    rounded = -np.expm1(-np.exp(risk + baseline)).round(decimals)

    def slope(risk, **options):
        result = evaluate_survival(truth.time, truth.event, risk, interval="none", **options)
        return result["calibration_slope"].estimate

    assert rounded.max() == 1 or rounded.min() == 0
    for score in (risk, np.exp(risk)):
        assert slope(score, probability=rounded, horizon=6) == pytest.approx(slope(risk))
    assert np.isnan(slope(risk / 2, probability=rounded, horizon=6))
