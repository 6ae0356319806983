"""Coverage and speed of the generalisation analyses, on simulated sets whose truth is known.

python benchmarks/generalisation.py [--sets N] [pooling drop site within reweighting grouping speed]
"""

import argparse
import time

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri

from sequester.analysis.assessment import assess
from sequester.analysis.calibration.grouping_loss import grouping_loss
from sequester.analysis.generalisation.cohorts import pool_cohorts
from sequester.analysis.generalisation.confounder_levels import within_levels
from sequester.analysis.generalisation.confounding import confounder_column
from sequester.analysis.generalisation.diagnosis import Development, diagnose
from sequester.analysis.generalisation.domain_classifier import domain_auc
from sequester.analysis.generalisation.reweighting import reweighted
from sequester.analysis.inputs import Prediction, Settings
from sequester.analysis.sample import sample_of
from sequester.intervals.independent import independent_difference
from sequester.tasks import get_task
from sequester.tasks.binary.truth import Binary

AUC_ONLY = Settings(metrics=("auc",))


def covers(interval, truth):
    """A missing interval counts as a miss."""
    return interval.get("low") is not None and interval["low"] <= truth <= interval["high"]


def show(label, hits):
    print(f"{label}: {np.mean(hits):.1%}", flush=True)


def binormal(auc, n, rng, prevalence=0.3):
    labels = (rng.random(n) < prevalence).astype(float)
    return Binary(labels), Prediction(rng.normal(np.sqrt(2) * ndtri(auc) * labels))


def calibrated(x, rng):
    risks = expit(1.5 * x - 0.5)
    return Binary((rng.random(len(x)) < risks).astype(float)), Prediction(risks, 0.5)


def pooling(sets, rng):
    for k, tau in [(3, 0.0), (3, 0.4), (5, 0.4), (10, 0.4)]:
        mean, new = [], []
        for _ in range(sets):
            *aucs, next_auc = expit(rng.normal(logit(0.8), tau, k + 1))
            results = {
                str(number): assess(*binormal(auc, rng.integers(100, 500), rng), settings=AUC_ONLY)
                for number, auc in enumerate(aucs)
            }
            pooled = pool_cohorts(results, task=get_task("binary"), level=0.95)["metrics"]["auc"]
            mean.append(covers(pooled, 0.8))
            new.append(covers(pooled["prediction"], next_auc))
        show(f"pooled AUC, {k} cohorts, tau {tau}", mean)
        show("  prediction interval", new)


def drop(sets, rng):
    for n in (50, 200):
        hits = []
        for _ in range(sets):
            both = (assess(*binormal(auc, n, rng), settings=AUC_ONLY) for auc in (0.9, 0.75))
            hits.append(covers(independent_difference(*(r["metrics"]["auc"] for r in both)), 0.15))
        show(f"drop in AUC, {n} cases a set", hits)


def site(sets, rng):
    def drawn(n, width, moved):
        features = pd.DataFrame(rng.normal(size=(n, width)))
        features[0] += moved
        return sample_of(Binary(np.zeros(n)), Prediction(np.zeros(n)), features)

    for n, width, moved in [(100, 1, 0), (100, 10, 0), (300, 10, 0), (1000, 1, 1)]:
        pairs = ((drawn(n, width, 0), drawn(n, width, moved)) for _ in range(sets))
        results = [domain_auc(*pair, settings=Settings(), rng=rng) for pair in pairs]
        truth = ndtr(moved / np.sqrt(2))
        show(
            f"site AUC {truth:.2f}, {n} a set, {width} features",
            [covers(r, truth) for r in results],
        )


def within(sets, rng):
    for n, n_levels in [(100, 2), (300, 10)]:
        hits = []
        for _ in range(sets):
            z = confounder_column("z", rng.integers(n_levels, size=n))
            sample = sample_of(*binormal(0.8, n, rng), pd.DataFrame(), confounder=z)
            result = within_levels(sample, sample.confounder, settings=Settings())
            hits.append(covers(result["within"]["auc"], 0.8))
        show(f"AUC within {n_levels} levels, {n} cases", hits)


def reweighting(sets, rng):
    population = calibrated(rng.normal(0.6, 0.9, 2_000_000), rng)
    truth = assess(*population, settings=Settings(method="none"))["metrics"]
    for n in (100, 300):
        results = []
        for _ in range(sets):
            x = rng.normal(size=n)
            sample = sample_of(*calibrated(x, rng), pd.DataFrame({"x": x}))
            target = {"x": {"mean": 0.6, "sd": 0.9}}
            results.append(reweighted(sample, target, settings=Settings(), rng=rng)["metrics"])
        for name in results[0]:
            hits = [covers(result[name], truth[name]["estimate"]) for result in results]
            show(f"reweighted {name}, {n} cases", hits)


def grouping(sets, rng):
    for n, gap in [(500, 0), (5000, 0), (500, 0.15), (5000, 0.15)]:
        results = []
        for _ in range(sets):
            features = pd.DataFrame(rng.normal(size=(n, 5)))
            scores = 0.15 + 0.7 * expit(2 * features[0].to_numpy())
            labels = rng.random(n) < scores + gap * np.sign(features[1].to_numpy())
            sample = sample_of(Binary(labels.astype(float)), Prediction(scores), features)
            results.append(grouping_loss(sample, level=0.95, rng=rng))
        mean = np.mean([result["estimate"] for result in results])
        label = f"grouping loss {gap**2:.4f}, {n} cases: mean bound {mean:.4f}, above noise"
        show(label, [result["estimate"] > result["noise"] for result in results])


def speed(_sets, rng):
    def drawn(n, width):
        features = pd.DataFrame(rng.normal(size=(n, width))).add_prefix("x")
        return Development(*calibrated(features["x0"].to_numpy(), rng), features)

    for n, width in [(300, 20), (300, 20), (300, 2000), (1_000_000, 20)]:
        here, development = drawn(n, width), drawn(n, width)
        start = time.process_time()
        diagnose(
            here.truth,
            here.prediction,
            features=here.features,
            development=development,
            target_population={"x0": {"mean": 0.3, "sd": 1.0}, "x1": {"mean": 0.2}},
            confounder=("x2", here.features["x2"]),
            settings=Settings(),
        )
        print(f"every analysis, {n:,} x {width}: {time.process_time() - start:.2f} CPU s")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (pooling, drop, site, within, reweighting, grouping, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--sets", type=int, default=1000)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.sets, np.random.default_rng(0))
