"""Curves for right-censored times. Times are a round grid, never a case's own."""

import numpy as np

from sequester.analysis.calibration.smoothing import smooth_calibration
from sequester.analysis.curves import (
    DECISION_THRESHOLDS,
    design_factor,
    points,
    risk_groups,
    roc,
    round_step,
)
from sequester.intervals.bootstrap import normal_quantile
from sequester.intervals.proportions import wilson
from sequester.metrics import survival
from sequester.metrics.arrays import FloatArray, IntArray, ratio
from sequester.metrics.life_table import Timeline
from sequester.metrics.survival import SurvivalCases
from sequester.metrics.weighted import unweighted
from sequester.schema.results import Curve

_TIMES = 24


def survival_curves(
    cases: SurvivalCases, level: float, cluster: IntArray | None
) -> dict[str, Curve]:
    over_time = "kaplan_meier" if cases.competing is None else "cumulative_incidence"
    found = {over_time: _by_risk_group(cases, level, cluster)}
    if not {"horizon", "cases", "controls"} & cases.unmet.keys():
        weights = survival.horizon_weights(unweighted(cases))[:, 0]
        found["roc"] = roc(
            cases.by_horizon[weights > 0], cases.risk[weights > 0], weights[weights > 0]
        )
    if not {"horizon", "probabilities", "follow-up"} & cases.unmet.keys():
        calibration = [] if cases.only_classes else _calibration(cases, level, cluster)
        found |= {"calibration": calibration, "decision": _decision(cases)}
    if not {"horizon", "probabilities", "risks", "controls"} & cases.unmet.keys():
        found["calibration_smooth"] = _smooth_calibration(cases, level, cluster)
    return found


def _smooth_calibration(cases: SurvivalCases, level: float, cluster: IntArray | None) -> Curve:
    """Fit the binary task's curve to the cases and controls, under their censoring weights."""
    assert cases.probability is not None
    weights = survival.horizon_weights(unweighted(cases))[:, 0]
    known = weights > 0
    subjects = None if cluster is None else np.unique(cluster[known], return_inverse=True)[1]
    curve = smooth_calibration(
        cases.by_horizon[known], cases.probability[known], level, subjects, weights[known]
    )
    return points(curve) if curve else []


def _kaplan_meier(
    cases: SurvivalCases, rows: IntArray, times: FloatArray, level: float, cluster: IntArray | None
) -> dict[str, FloatArray]:
    """Return survival at the times, with Wilson's limits at Greenwood's effective sample size."""
    time, event = cases.time[rows], cases.event[rows]
    ordered = np.sort(time)
    moments, events = np.unique(time[event], return_counts=True)
    exposed = len(time) - np.searchsorted(ordered, moments)
    passed = np.searchsorted(moments, times, side="right")
    alive = np.append(1.0, np.cumprod(1 - events / exposed))[passed]
    greenwood = np.append(0.0, np.cumsum(ratio(events, exposed * (exposed - events))))
    at_risk = len(time) - np.searchsorted(ordered, times)
    limits = np.full((2, len(times)), np.nan)
    for place, (moment, share) in enumerate(zip(times, alive, strict=True)):
        if not at_risk[place] and share > 0:
            continue
        failed = event & (time <= moment)
        size, residual = float(at_risk[place] if share else event.sum()), np.zeros(len(rows))
        if 0 < share < 1:
            size = (1 - share) / (share * greenwood[passed[place]])
            own = np.searchsorted(moments, np.minimum(time, moment), side="right")
            residual = failed * np.append(0.0, ratio(1, np.maximum(exposed - events, 1)))[own]
            residual -= greenwood[own]
        factor = design_factor(residual, None if cluster is None else cluster[rows])
        limits[:, place] = wilson(share * size, size, normal_quantile(level) * factor)
    return {"survival": alive, "low": limits[0], "high": limits[1], "at_risk": at_risk}


def _aalen_johansen(
    cases: SurvivalCases, rows: IntArray, times: FloatArray, level: float, cluster: IntArray | None
) -> dict[str, FloatArray]:
    """Return the cumulative incidence at the times, with Wilson's limits at its effective size."""
    assert cases.competing is not None
    time, event, competing = cases.time[rows], cases.event[rows], cases.competing[rows]
    at_risk = len(time) - np.searchsorted(np.sort(time), times)
    risk, low, high = np.full((3, len(times)), np.nan)
    for place, moment in enumerate(times):
        timeline = Timeline(time, event, moment, competing)
        risk[place] = share = timeline.observed.risk[0]
        if np.isnan(share):
            continue
        influence = timeline.risk_influence()
        size = float(((time >= moment) | event | competing).sum())
        if 0 < share < 1:
            size = share * (1 - share) / (influence**2).sum()
        factor = design_factor(influence, None if cluster is None else cluster[rows])
        low[place], high[place] = wilson(share * size, size, normal_quantile(level) * factor)
    return {"incidence": risk, "low": low, "high": high, "at_risk": at_risk}


def _observed_risk(
    cases: SurvivalCases, rows: IntArray, level: float, cluster: IntArray | None
) -> dict[str, FloatArray]:
    horizon = np.array([cases.horizon])
    if cases.competing is not None:
        found = _aalen_johansen(cases, rows, horizon, level, cluster)
        return {"observed": found["incidence"], "low": found["low"], "high": found["high"]}
    found = _kaplan_meier(cases, rows, horizon, level, cluster)
    return {"observed": 1 - found["survival"], "low": 1 - found["high"], "high": 1 - found["low"]}


def _by_risk_group(cases: SurvivalCases, level: float, cluster: IntArray | None) -> Curve:
    longest = float(cases.time.max())
    if longest == 0:
        return []
    step = round_step(longest, _TIMES)
    times = np.arange(int(longest / step + 1e-9) + 1, dtype=np.float64) * step
    curve, estimator = [], _kaplan_meier if cases.competing is None else _aalen_johansen
    for group, rows in enumerate(risk_groups(cases.risk, most=4, smallest=20), start=1):
        estimate = estimator(cases, rows, times, level, cluster)
        curve += points({"group": np.full(len(times), group), "time": times, **estimate})
    return curve


def _calibration(cases: SurvivalCases, level: float, cluster: IntArray | None) -> Curve:
    assert cases.probability is not None
    curve = []
    for rows in risk_groups(cases.probability, most=10, smallest=30):
        observed = _observed_risk(cases, rows, level, cluster)
        predicted = [cases.probability[rows].mean()]
        curve += points({"predicted": predicted, **observed, "n": [len(rows)]})
    return curve


def _decision(cases: SurvivalCases) -> Curve:
    sample = unweighted(cases)
    risk = survival.life_table(sample).risk[0]
    model = [survival.net_benefit_at(sample, float(cut))[0] for cut in DECISION_THRESHOLDS]
    treat_all = (risk - DECISION_THRESHOLDS) / (1 - DECISION_THRESHOLDS)
    return points({"threshold": DECISION_THRESHOLDS, "model": model, "treat_all": treat_all})
