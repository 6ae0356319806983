import joblib
import numpy as np
import pytest
from scipy import stats

from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Prediction, Settings
from sequester.intervals import bootstrap
from sequester.intervals.resampling import Resampler
from sequester.tasks import TASK_NAMES
from support.predictions import leaves, predictions

Z = stats.norm.ppf(0.975)


def rows(n, seed=0):
    return Resampler(np.zeros(n, dtype=np.intp), seed=seed)


@pytest.mark.parametrize(("n", "n_weightings"), [(7, 3000), (1300, 3000), (10_001, 1001)])
def test_counts_are_multinomial(n, n_weightings):
    counts = rows(n).counts(0, n_weightings).astype(np.int32)
    assert (counts.sum(axis=0) == n).all()
    assert stats.chisquare(counts.sum(axis=1)).pvalue > 1e-3
    frequencies = np.bincount(counts.ravel())[:4] / counts.size
    assert frequencies == pytest.approx(
        stats.binom.pmf(range(4), n, 1 / n), abs=2 / counts.size**0.5
    )
    half = counts[: n // 2].sum(axis=0)  # It varies across chunks, as it must.
    assert half.var() == pytest.approx(stats.binom.var(n, (n // 2) / n), rel=0.15)


def test_blocks_and_seeds_give_different_resamples():
    blocks = [rows(50, seed).counts(first, 4) for seed, first in ((0, 0), (0, 400), (1, 0))]
    assert len({block.tobytes() for block in blocks}) == 3


def test_strata_keep_their_sizes_and_a_subjects_rows_stay_together():
    unit = np.array([0, 0, 1, 2, 3, 3, 4])
    counts = Resampler(np.array([0, 0, 1, 1, 1]), unit, seed=0).counts(0, 50)
    assert (counts[0] == counts[1]).all() and (counts[4] == counts[5]).all()
    assert set(counts[[0, 2]].sum(axis=0)) == {2} and set(counts[[3, 4, 6]].sum(axis=0)) == {3}


def test_limits_match_scipy_given_its_replicates():
    values = np.random.default_rng(0).exponential(size=40)
    left_out = rows(40).jackknife(lambda weights: (values @ weights / weights.sum(axis=0))[None])
    acceleration = bootstrap.acceleration([left_out[0][0]])
    theirs = stats.bootstrap((values,), np.mean, n_resamples=999, method="BCa")
    replicates = theirs.bootstrap_distribution
    ours = bootstrap.bca(values.mean(), replicates, acceleration, Z)
    assert ours == pytest.approx(tuple(theirs.confidence_interval))
    assert bootstrap.percentile(replicates, Z) == pytest.approx(
        np.quantile(replicates, [0.025, 0.975])
    )


def test_the_grouped_jackknife_of_a_large_table_finds_the_acceleration():
    values = np.sort(np.random.default_rng(0).poisson(0.004, 5000)).astype(float)
    left_out = rows(5000).jackknife(lambda weights: (values @ weights / weights.sum(axis=0))[None])
    expected = stats.skew(values) / (6 * np.sqrt(5000))
    assert bootstrap.acceleration([left_out[0][0]]) == pytest.approx(expected, abs=0.01)


def test_an_infinite_replicate_leaves_a_limit_unbounded_rather_than_too_low():
    low, high = bootstrap.percentile(np.array([*range(90), *[np.inf] * 10]), Z)
    assert (low, high) == (pytest.approx(2.475), np.inf)


@pytest.mark.parametrize("task", TASK_NAMES)
def test_results_are_the_same_for_any_number_of_threads(task):
    # Either way there are several blocks of resamples. Masks are slow to measure.
    rows, n_resamples = (200, 900) if task == "segmentation" else (2500, 150)
    truth, model, other = predictions(task, rows)
    settings = Settings(n_resamples=n_resamples)
    results = []
    for threads in (1, 3):
        with joblib.parallel_config(n_jobs=threads):
            results.append(assess(truth, model, against=other, settings=settings))
    assert results[0] == results[1]


def test_noise_in_the_last_digits_does_not_move_the_limits():
    truth, model, other = predictions("binary", 300)
    rng = np.random.default_rng(0)
    # Ties within a class are broken either way; ties across classes would change the AUC itself.
    score = model.values + 1e-4 * truth.y_true
    names = ("auc", "brier", "mcc", "calibration_slope", "oe_ratio", "balanced_accuracy")
    before, after = (
        assess(
            truth,
            Prediction(score + noise, 0.45),
            against=other,
            settings=Settings(n_resamples=400, metrics=names),
        )
        for noise in (0, rng.normal(0, 1e-12, 300))
    )
    for section in ("metrics", "difference"):
        assert leaves(after[section]) == pytest.approx(leaves(before[section]), abs=1e-8)
