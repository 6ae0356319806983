import numpy as np
import pandas as pd
import pytest

from sequester.errors import RefusedError
from sequester.study.sets.leakage.checks import check_leakage
from sequester.study.sets.leakage.target_leakage import leaking_features
from sequester.tables import Table, read_table
from support.tables import table_of


def check(first, second, relation, **changes):
    tables = [each if isinstance(each, Table) else table_of(each) for each in (first, second)]
    settings = {"id": "id", "subject": None, "outcome": ["y"], "file_columns": []}
    settings |= {"shared_ids": "auto", **changes}
    return check_leakage(*tables, names=("development", "test"), relation=relation, **settings)


def patients(n, seed, prefix=None):
    """Return unrelated people, numbered from 1 unless their ids have a prefix."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(30, 80, n),
            "sex": rng.integers(0, 2, n),
            "chol": rng.integers(120, 400, n),
            "pressure": rng.integers(90, 180, n),
            "marker": rng.normal(size=n).round(3),
            "y": rng.choice(["ill", "well"], n),
        }
    )
    return numbered(frame, prefix)


def numbered(frame, prefix=None):
    return frame.assign(id=[f"{prefix or ''}{row + 1}" for row in range(len(frame))])


@pytest.mark.parametrize("relation", ["split", "test_file", "cohort"])
def test_renumbered_copies_are_refused_with_the_count(relation):
    first = patients(200, 0, "a")
    second = numbered(pd.concat([patients(80, 1), first[:20]]), "b")
    assert check(first, second[:80], relation) == []
    with pytest.raises(RefusedError, match=r"20 of the 100 rows of test \(data.csv, rows 82, 83"):
        check(first, second, relation)


def test_copies_are_found_despite_respelling_recoding_and_bookkeeping():
    first = patients(100, 0, "a").assign(site="Bern", centre=1, line=range(100))
    second = numbered(first[:30][::-1], "b").assign(site="Lyon", centre=2, line=range(30), extra=1)
    second = second.assign(age=second.age.astype(float), y=second.y == "ill")
    with pytest.raises(RefusedError, match="30 of the 30 rows") as refusal:
        check(first, second, "cohort")
    assert "True" not in str(refusal.value)


def test_two_identical_pairs_in_one_table_are_only_a_warning():
    first = patients(200, 0, "a")
    second = numbered(pd.concat([patients(80, 1), first[:2]]), "b")
    (warning,) = check(first, second, "split")
    assert "test has 2 rows (data.csv, rows 82, 83)" in warning


def coarse(rng, n):
    return {"age": rng.integers(30, 80, n), "sex": rng.integers(0, 2, n)}


def derived(rng, n):
    height, weight = rng.normal(170, 9, n).round(), rng.normal(78, 14, n).round()
    return {"cm": height, "kg": weight, "bmi": weight / height**2, "bsa": np.sqrt(height * weight)}


def questionnaire(rng, n):
    mood = rng.normal(2, 2, n)
    return {f"q{item}": (mood + rng.normal(0, 0.6, n)).round().clip(0, 4) for item in range(15)}


def one_hot(rng, n):
    levels = rng.integers(0, 8, (3, n))
    return {f"c{row}_{level}": levels[row] == level for row in range(3) for level in range(8)}


@pytest.mark.parametrize("relation", ["split", "cohort"])
@pytest.mark.parametrize("columns", [coarse, derived, questionnaire, one_hot])
def test_rows_that_coincide_by_chance_pass(columns, relation):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(columns(rng, 1000))
    assert len(frame[:700].drop_duplicates().merge(frame[700:])) > 20
    frame = numbered(frame.assign(y=rng.random(1000) < 0.3))
    assert len(check(frame[:700], frame[700:], relation)) <= 1


def test_coarse_copies_are_told_by_always_crossing_between_the_files():
    first = numbered(pd.DataFrame(one_hot(np.random.default_rng(0), 150)), "a")
    with pytest.raises(RefusedError, match="150 of the 150 rows"):
        check(first, numbered(first, "b"), "test_file")


def test_a_files_content_in_both_is_refused_whatever_the_column():
    first = {"id": ["a", "b"], "left": ["d1", ""], "right": ["d2", "d3"]}
    second = {"id": ["c", "d"], "left": ["d4", "d2"], "right": ["", "d5"]}
    assert check(first, second, "split", file_columns=["left"]) == []
    with pytest.raises(RefusedError, match=r"1 row of test \(data.csv, row 3\)"):
        check(first, second, "split", file_columns=["left", "right"])


@pytest.mark.parametrize("relation", ["split", "test_file", "cohort"])
def test_a_subject_in_both_is_refused(relation):
    first = patients(4, 0, "a").assign(person=["P1", "P1", "P2", "P3"])
    second = patients(3, 1, "b").assign(person=["P3", "P3", "P4"])
    with pytest.raises(RefusedError, match=r"share 1 subject \(P3\)"):
        check(first, second, relation, subject="person")


def test_a_subject_in_another_spelling_draws_a_warning():
    first, second = patients(1, 0, "a").assign(person="P1"), patients(1, 1, "b").assign(person="p1")
    assert "another spelling" in check(first, second, "split", subject="person")[0]


def test_a_test_file_may_share_ids_only_if_both_files_just_count_their_rows():
    (warning,) = check(patients(200, 0), patients(90, 1), "test_file")
    assert "share 90 ids" in warning
    with pytest.raises(RefusedError, match=r"share 90 ids.*data.shared_ids"):
        check(patients(200, 0, "P"), patients(90, 1, "P"), "test_file")


def test_the_plan_settles_shared_ids():
    first, second = patients(50, 0, "P"), patients(20, 1, "P")
    assert check(first, second, "test_file", shared_ids="unrelated") == []
    with pytest.raises(RefusedError, match="share 20 ids"):
        check(first, second, "cohort", shared_ids="same")


def test_the_same_people_measured_again_are_refused_without_naming_the_outcome():
    first = patients(100, 0)
    second = patients(100, 1).assign(age=first.age, y=first.y)[::-1]
    with pytest.raises(RefusedError, match=r"agree far beyond chance \(on age\)"):
        check(first, second, "cohort")


@pytest.mark.parametrize("order", ["y", "age"])
def test_cohorts_that_are_sorted_alike_pass(order):
    cohorts = [numbered(patients(500, seed).sort_values(order)) for seed in (0, 1)]
    cohorts = [each.assign(eye=["L", "R"] * 250, scan="scan_" + each.id) for each in cohorts]
    assert "look unrelated" in check(*cohorts, "cohort")[-1]


def test_the_pima_test_file_appended_to_the_training_file_is_refused(reference):
    train, test = (pd.read_csv(reference / f"data/pima_{part}.csv") for part in ("train", "test"))
    settings = {"id": "patient_id", "outcome": ["type"]}
    assert check(train, test, "test_file", **settings) == []
    with pytest.raises(RefusedError, match="332 of the 332 rows"):
        check(pd.concat([train, test]), test, "test_file", **settings)


def test_rotterdam_and_gbsg_merely_share_numbers(reference):
    cohorts = [read_table(reference / f"data/{name}.csv") for name in ("rotterdam", "gbsg")]
    (warning,) = check(*cohorts, "cohort", id="pid", outcome=[])
    assert "share 682 ids" in warning


def test_the_identical_heart_rows_pass_when_a_split_parts_them(reference):
    table = read_table(reference / "data/heart_va_long_beach.csv")
    parts = table.take(np.arange(150)), table.take(np.arange(150, 200))
    (warning,) = check(*parts, "split", id="patient_id", outcome=["num"])
    assert "row 189" in warning


def giveaways(columns, y, missing=None):
    table = table_of(columns)
    return leaking_features(table, list(columns), np.asarray(y), missing=missing or {})


def test_features_that_give_the_outcome_away_draw_a_warning():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 200)
    columns = {
        "ward": np.where(y ^ (np.arange(200) < 3), "oncology", "home"),
        "dose": y * 10 + rng.normal(size=200),
        "stage": np.where(y, rng.integers(1, 4, 200), -9),
        "strong": y * 2 + rng.normal(size=200),
        "name": [f"n{row}" for row in range(200)],
    }
    warnings = giveaways(columns, np.where(np.arange(200) > 190, -1, y), {"Stage": [-9]})
    assert [warning.split(" (")[0] for warning in warnings] == [
        "The feature 'ward' gives the outcome away by its value",
        "The feature 'dose' gives the outcome away by its size",
        "The feature 'stage' gives the outcome away by whether it is missing",
    ]


def test_among_several_classes_a_giveaway_must_tell_them_all():
    y = np.arange(120) % 4
    noise = np.random.default_rng(0).random(120)
    (warning,) = giveaways({"code": (y * 3) % 4 + noise / 2, "sign": y == 2}, y)
    assert "'code'" in warning


def test_lucky_noise_in_a_small_wide_table_is_quiet():
    noise = np.random.default_rng(0).normal(size=(12, 600))
    y = np.arange(12) < 3
    assert (noise[y].min(axis=0) > noise[~y].max(axis=0)).any()
    assert giveaways({f"g{gene}": noise[:, gene] for gene in range(600)}, y.astype(int)) == []


def test_one_class_gives_nothing_to_warn_of():
    assert giveaways({"x": [1, 2, 3]}, [1, 1, -1]) == []
