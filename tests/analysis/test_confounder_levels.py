import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from sequester.analysis.generalisation.confounder_levels import within_levels
from sequester.analysis.generalisation.confounding import confounder_column
from sequester.analysis.inputs import Settings
from support.simulated_sets import binary_sample

LABELS = np.repeat([1, 0, 1, 0], [40, 10, 10, 40])
SCORES = np.random.default_rng(0).normal(LABELS)
WARD = np.repeat(["north", "south"], 50)


def levels_of(z, labels=LABELS, scores=SCORES, subject=None):
    sample = binary_sample(labels, scores, subject=subject, confounder=confounder_column("z", z))
    return within_levels(sample, sample.confounder, settings=Settings(n_resamples=200))


def test_each_level_equals_the_filtered_table():
    result = levels_of(WARD)
    expected = [roc_auc_score(LABELS[rows], SCORES[rows]) for rows in (np.s_[:50], np.s_[50:])]
    assert [row["level"] for row in result["levels"]] == ["north", "south"]
    assert [row["outcome"]["estimate"] for row in result["levels"]] == [0.8, 0.2]
    assert [row["metrics"]["auc"]["estimate"] for row in result["levels"]] == pytest.approx(
        expected
    )
    assert result["within"]["auc"]["estimate"] == pytest.approx(np.mean(expected))


def test_the_association_with_the_outcome():
    test = stats.chi2_contingency([[40, 10], [10, 40]], correction=False)
    assert levels_of(WARD)["association"] == {
        "mutual_information": pytest.approx(0.1927, abs=5e-5),
        "cramers_v": pytest.approx(0.6),
        "p": pytest.approx(test.pvalue),
    }


def test_repeated_subjects_get_no_chi_square_test():
    assert levels_of(WARD, subject=np.arange(100) // 2)["association"]["p"] is None


def test_many_numbers_are_cut_into_fifths_and_missing_is_a_level():
    result = levels_of(np.append(np.arange(90.0), [np.nan] * 10))
    assert result["cut"]
    assert [row["n"] for row in result["levels"]] == [18] * 5 + [10]
    assert result["levels"][0]["level"] == "group 1 of 5 (mean 8.5)"
    assert result["levels"][-1]["level"] == "(missing)"


def test_a_level_of_one_class_is_shown_but_not_averaged_and_a_tiny_one_is_only_counted():
    result = levels_of(np.repeat(["sick", "mixed", "tiny"], [30, 67, 3]))
    assert [row["level"] for row in result["levels"]] == ["mixed", "sick"]
    assert (result["within"]["auc"]["levels"], result["left_out"]) == (["mixed"], 3)


def test_a_confounder_that_does_not_vary_gives_a_reason():
    assert "has 1 in this set" in levels_of(np.ones(100))["reason"]
