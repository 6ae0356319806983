"""Two-sided tests of whether two models differ on the same cases."""

import math
from typing import Any

import numpy as np

from sequester.analysis.closed_forms import paired_formula_for
from sequester.analysis.data import AnyCases
from sequester.intervals.bootstrap import upper_tail
from sequester.intervals.sign_flip import bandos_terms, sign_flip_p
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray
from sequester.metrics.binary import BinaryCases
from sequester.metrics.registry import metrics_for
from sequester.metrics.survival import SurvivalCases
from sequester.metrics.weighted import unweighted

Test = dict[str, Any]


def paired_tests(first: AnyCases, second: AnyCases, cluster: IntArray | None) -> dict[str, Test]:
    """Return the tests that suit the task. A subject's rows are never treated as independent."""
    if isinstance(first, SurvivalCases) or isinstance(second, SurvivalCases):
        return {"c_index": _z_test("c_index", first, second, cluster)}
    tests = {}
    if isinstance(first, BinaryCases) and isinstance(second, BinaryCases):
        tests["delong"] = _z_test("auc", first, second, cluster)
        tests["bandos"] = _bandos(first, second, cluster)
    if "threshold" not in first.unmet | second.unmet:
        tests["mcnemar"] = _mcnemar(first.correct, second.correct, cluster)
    return tests


def _by_subject(terms: FloatArray, cluster: IntArray | None) -> FloatArray:
    return terms if cluster is None else np.asarray(np.bincount(cluster, terms), dtype=np.float64)


def _z_test(name: str, first: AnyCases, second: AnyCases, cluster: IntArray | None) -> Test:
    metric = metrics_for(first.task)[name]
    if reason := metric.obstacle(first):
        return {"z": None, "p": None, "reason": reason}
    difference = float(
        metric.function(unweighted(first))[0] - metric.function(unweighted(second))[0]
    )
    formula = paired_formula_for(name, first, second, difference)
    assert formula is not None and formula.influence is not None
    terms, se = _by_subject(formula.influence, cluster), formula.se
    if cluster is not None:
        se = math.sqrt((terms**2).sum() * len(terms) / max(1, len(terms) - 1))
    if not se > 1e-10:
        return {"z": None, "p": None, "reason": "Its variance is zero or undefined."}
    z = difference / se
    if cluster is None:
        return {"z": z, "p": 2 * upper_tail(abs(z))}
    from scipy.special import stdtr

    return {"z": z, "p": 2 * float(stdtr(len(terms) - 1, -abs(z)))}


def _bandos(first: BinaryCases, second: BinaryCases, cluster: IntArray | None) -> Test:
    if reason := metrics_for("binary")["auc"].obstacle(first):
        return {"p": None, "reason": reason}
    terms = bandos_terms(first.positive, first.score, second.score)
    p, method = sign_flip_p(_by_subject(terms, cluster))
    return {"p": p, "method": method}


def _mcnemar(first: BoolArray, second: BoolArray, cluster: IntArray | None) -> Test:
    if not len(first):
        return {"p": None, "reason": "There are no cases that both models scored."}
    gain = first.astype(np.float64) - second
    p, method = sign_flip_p(_by_subject(gain, cluster))
    only = {"only_model": int((gain > 0).sum()), "only_against": int((gain < 0).sum())}
    return {"p": p, "method": method, **only}
