"""How often each test calls two equally good procedures different.

    python benchmarks/false_positives.py [DATA_SETS]

A data set has 200 cases, half of them positive, and three blocks of five normal features. A
procedure fits least squares to five features and is scored by AUC. The scenarios are:

- seeds: every procedure draws five of the fifteen features anew in each fit, so the procedures
  are equally good on every data set.
- features: each procedure has a block of its own, so they are equally good in the population,
  although one is luckier on any given data set.
- unequal: as features, but the first block is more informative. This column is power.
"""

import sys
from collections import defaultdict

import numpy as np
from scipy import stats

from sequester.analysis.procedures.outperforming import probability_of_outperforming
from sequester.analysis.procedures.ranks import friedman_test
from sequester.analysis.procedures.replicability import replicability
from sequester.analysis.procedures.t_tests import corrected_t_test, five_by_two_test

PER_CLASS, BLOCK, PROCEDURES, RUNS, SITES, ALPHA = 100, 5, 3, 29, 5, 0.05
SCENARIOS = {"seeds": (0.75, 0.75), "features": (0.75, 0.75), "unequal": (0.85, 0.75)}
"""The best AUC that the first block allows, and that each other block allows."""


def data_set(scenario, rng):
    """Return features by class, case and column."""
    first, others = SCENARIOS[scenario]
    aucs = np.repeat([first, others, others], BLOCK)
    features = rng.normal(size=(2, PER_CLASS, PROCEDURES * BLOCK))
    features[1] += stats.norm.ppf(aucs) * np.sqrt(2 / BLOCK)
    return features


def orders(count, rng):
    """Shuffle each class, `count` times."""
    return rng.random((count, 2, PER_CLASS)).argsort(axis=2)


def scores(features, order, held_back, scenario, rng):
    """Return AUCs by split and procedure. The first `held_back` of each class are scored."""
    shuffled = features[np.arange(2)[:, None], order]
    results = []
    for procedure in range(PROCEDURES):
        columns = np.tile(np.arange(BLOCK) + procedure * BLOCK, (len(order), 1))
        if scenario == "seeds":
            columns = rng.random((len(order), PROCEDURES * BLOCK)).argsort(axis=1)[:, :BLOCK]
        seen = np.take_along_axis(shuffled, columns[:, None, None, :], axis=3)
        test, train = seen[:, :, :held_back], seen[:, :, held_back:]
        means = train.mean(axis=2, keepdims=True)
        centred = (train - means).reshape(len(order), -1, BLOCK)
        weights = np.linalg.solve(centred.mT @ centred, (means[:, 1] - means[:, 0]).mT)
        negatives, positives = test[:, 0] @ weights, test[:, 1] @ weights
        results.append((positives > negatives.mT).mean(axis=(1, 2)))
    return np.column_stack(results)


def rotations(order, parts):
    """Turn shuffles into folds: each part comes first in turn."""
    turned = [np.roll(order, part * PER_CLASS // parts, axis=2) for part in range(parts)]
    return np.stack(turned, axis=1).reshape(-1, 2, PER_CLASS)


def one_data_set(scenario, rng):
    """Return each test's verdict, the procedures' mean scores, and a one-sided p-value."""
    features = data_set(scenario, rng)
    runs = scores(features, orders(RUNS, rng), PER_CLASS // 4, scenario, rng)
    folds = scores(features, rotations(orders(1, rng), 10), PER_CLASS // 10, scenario, rng)
    halves = scores(features, rotations(orders(5, rng), 2), PER_CLASS // 2, scenario, rng)
    a, b = runs[:, 0], runs[:, 1]
    corrected = corrected_t_test(a, b, test_to_train=1 / 3)
    five_by_two = five_by_two_test(halves[:, 0].reshape(5, 2), halves[:, 1].reshape(5, 2))
    verdict = probability_of_outperforming(a, b).verdict
    verdicts = {
        "Plain t over 29 runs": stats.ttest_rel(a, b).pvalue <= ALPHA,
        "Plain t over 10 folds": stats.ttest_rel(folds[:, 0], folds[:, 1]).pvalue <= ALPHA,
        "Probability of outperforming": verdict in ("better", "worse"),
        "Corrected resampled t": corrected.p <= ALPHA,
        "5x2cv t": five_by_two.p <= ALPHA,
        "5x2cv F": five_by_two.f_p <= ALPHA,
    }
    return verdicts, runs.mean(axis=0), corrected.p_greater


def rates(scenario, data_sets, rng):
    """Return the share of data sets, or of groups of them, in which each test rejects."""
    found = defaultdict(list)
    for _ in range(data_sets // SITES):
        group = [one_data_set(scenario, rng) for _ in range(SITES)]
        verdicts, means, p_values = zip(*group, strict=True)
        for test in verdicts[0]:
            found[test] += [each[test] for each in verdicts]
        found[f"Friedman, {SITES} data sets"].append(friedman_test(means).p <= ALPHA)
        found[f"Replicability count above 0, {SITES} data sets"].append(
            replicability(p_values).count > 0
        )
    return {test: np.mean(verdicts) for test, verdicts in found.items()}


def main(data_sets=4000):
    rng = np.random.default_rng(0)
    columns = [rates(scenario, int(data_sets), rng) for scenario in SCENARIOS]
    print(f"| Test | {' | '.join(SCENARIOS)} |\n|---|---|---|---|")
    for test in columns[0]:
        print(f"| {test} | {' | '.join(f'{column[test]:.1%}' for column in columns)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
