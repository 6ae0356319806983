"""CPU time of bootstrap intervals at 100,000 rows and 2000 resamples, beside two peers.

    pip install fast-cindex
    python benchmarks/speed.py [--peer-resamples 40]

Each time is the best of several runs on one thread, after compiling. Work that is compared takes
turns, since a shared machine's speed drifts. The peers run fewer resamples and their time is scaled
up; pass 2000 to run them in full. Exits 1 if a target is missed.
"""

import argparse
import os
import resource
import sys
import time
from functools import partial

import joblib
import numpy as np

from sequester.library.evaluation import evaluate
from sequester.library.survival import evaluate_survival
from sequester.metrics.arrays import expit

ROWS, RESAMPLES = 100_000, 2000


def cpu_seconds(*works, runs=3):
    times = np.empty((runs, len(works)))
    for run, place in np.ndindex(times.shape):
        start = time.process_time()
        works[place]()
        times[run, place] = time.process_time() - start
    return times.min(axis=0)


def binary_data(n):
    rng = np.random.default_rng(0)
    probability = expit(rng.normal(-1, 1.5, n))
    return (rng.random(n) < probability).astype(int), probability


def survival_data(n):
    rng = np.random.default_rng(0)
    risk = rng.normal(size=n)
    event_time, end = rng.exponential(np.exp(-risk)), rng.exponential(2, n)
    return np.minimum(event_time, end), (event_time <= end).astype(int), risk


def every_binary_metric(n, **options):
    options |= {"threshold": 0.5, "target_prevalence": 0.1}
    return partial(evaluate, *binary_data(n), **options)


def every_survival_metric(n, *, competing=False):
    follow_up, event, risk = survival_data(n)
    options = {"horizon": 1, "probability": -np.expm1(-np.exp(risk)), "threshold": 0.5}
    if competing:
        event[::3] *= 2
        options["competing"] = 2
    return partial(evaluate_survival, follow_up, event, risk, **options)


def small_study():
    rng = np.random.default_rng(1)
    groups = {"sex": rng.integers(0, 2, 300), "site": rng.integers(0, 3, 300)}
    weaker = expit(rng.normal(size=300) + 2 * binary_data(300)[1])
    return every_binary_metric(300, against=weaker, subgroups=groups)


def by_scipy(resamples):
    from scipy.stats import bootstrap
    from sklearn.metrics import roc_auc_score

    options = {"paired": True, "vectorized": False, "method": "percentile", "batch": 10}
    return partial(bootstrap, binary_data(ROWS), roc_auc_score, n_resamples=resamples, **options)


def by_fast_cindex(resamples):
    from fast_cindex import bootstrap_cindex

    follow_up, event, risk = survival_data(ROWS)
    bootstrap_cindex(follow_up[:100], risk[:100], event[:100], n_bootstraps=2)
    return partial(bootstrap_cindex, follow_up, risk, event, n_bootstraps=resamples)


def peak_gigabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-resamples", type=int, default=40)
    peer_resamples = parser.parse_args().peer_resamples

    (million,) = cpu_seconds(every_binary_metric(10 * ROWS, interval="bca"))
    memory = peak_gigabytes()
    auc, every, scipy = cpu_seconds(
        partial(evaluate, *binary_data(ROWS), metrics=["auc"], interval="bca"),
        every_binary_metric(ROWS, interval="bca"),
        by_scipy(peer_resamples),
        runs=10,
    )
    c_index, survival, competing, fast_cindex = cpu_seconds(
        partial(evaluate_survival, *survival_data(ROWS), metrics=["c_index"]),
        every_survival_metric(ROWS),
        every_survival_metric(ROWS, competing=True),
        by_fast_cindex(peer_resamples),
    )
    scipy, fast_cindex = (each * RESAMPLES / peer_resamples for each in (scipy, fast_cindex))

    print("| Work | Sequester | Peer | Ratio | Target |\n|---|---|---|---|---|")
    races = [
        ("AUC with BCa", auc, scipy, 200),
        ("All binary metrics with BCa", every, scipy, 130),
        ("Harrell's C with BCa", c_index, fast_cindex, 20),
    ]
    for work, ours, peer, target in races:
        print(f"| {work} | {ours:.2f} s | {peer:.0f} s | {peer / ours:.0f} | {target} |")
    print(f"\n1,000,000 rows: {million:.1f} s, {million / every:.1f} times (target at most 15),")
    print(f"and {memory:.2f} GB at the peak (target at most 1).")
    print(f"All survival metrics: {survival:.1f} s, {survival / c_index:.1f} times Harrell's C")
    print(f"(target at most 3). With competing risks: {competing:.1f} s.")
    print(f"300 rows, a comparator and two groupings: {cpu_seconds(small_study())[0]:.2f} s.")
    slow = any(peer / ours < target for _, ours, peer, target in races)
    return int(slow or survival > 3 * c_index or million > 15 * every or memory > 1)


if __name__ == "__main__":
    os.environ["NUMBA_NUM_THREADS"] = "1"
    with joblib.parallel_config(n_jobs=1):
        raise SystemExit(main())
