"""Two-sided tests of whether two models differ on the same cases."""

import math

import numpy as np

from sequester.analysis.metric import Metric
from sequester.intervals.bootstrap import upper_tail
from sequester.intervals.sign_flip import sign_flip_p
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray
from sequester.metrics.weighted import Cases, unweighted
from sequester.schema.results import PairedTest


def by_subject(terms: FloatArray, cluster: IntArray | None) -> FloatArray:
    """Add up each subject's terms."""
    return terms if cluster is None else np.asarray(np.bincount(cluster, terms), dtype=np.float64)


def z_test(metric: Metric, first: Cases, second: Cases, cluster: IntArray | None) -> PairedTest:
    """Test a difference by its influence values. Repeated subjects get Student's t."""
    if reason := metric.obstacle(first):
        return {"z": None, "p": None, "reason": reason}
    difference = float(
        metric.function(unweighted(first))[0] - metric.function(unweighted(second))[0]
    )
    assert metric.paired_form is not None
    closed_form = metric.paired_form(first, second, difference)
    assert closed_form.influence is not None
    terms, se = by_subject(closed_form.influence, cluster), closed_form.se
    if cluster is not None:
        se = math.sqrt((terms**2).sum() * len(terms) / max(1, len(terms) - 1))
    if not se > 1e-10:
        return {"z": None, "p": None, "reason": "Its variance is zero or undefined."}
    z = difference / se
    if cluster is None:
        return {"z": z, "p": 2 * upper_tail(abs(z))}
    from scipy.special import stdtr

    return {"z": z, "p": 2 * float(stdtr(len(terms) - 1, -abs(z)))}


def mcnemar(first: BoolArray, second: BoolArray, cluster: IntArray | None) -> PairedTest:
    """Test whether one model gets more cases right than the other."""
    if not len(first):
        return {"p": None, "reason": "There are no cases that both models scored."}
    gain = first.astype(np.float64) - second
    p, method = sign_flip_p(by_subject(gain, cluster))
    wins, losses = int((gain > 0).sum()), int((gain < 0).sum())
    return {"p": p, "method": method, "only_model": wins, "only_against": losses}
