"""A column that names people, and whose values cross the split, draws a warning."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from sequester.study.sets.leakage.checks import check_leakage
from sequester.tables import column_key
from support.tables import table_of

PEOPLE = np.arange(120) % 30


def warnings(column, values, relation="split", **changes):
    """Each of 30 people has four slides, and the last 20 slides are held out."""
    size = np.random.default_rng(0).normal(size=120)
    frame = pd.DataFrame({"slide": [f"s{row}" for row in range(120)], "size": size, "y": 1})
    frame[column_key(column)] = values
    settings = {"id": "slide", "subject": "slide", "outcome": ["y"], "file_columns": []}
    settings |= {"shared_ids": "auto", "relation": relation, **changes}
    parts = table_of(frame[:100]), table_of(frame[100:])
    return check_leakage(*parts, names=("development", "test"), **settings)


@pytest.mark.parametrize("relation", ["split", "test_file", "cohort"])
@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("patient", 500 + PEOPLE),
        ("PatientID", 500 + PEOPLE),
        ("Subject No.", 500 + PEOPLE),
        ("admission_id", 500 + PEOPLE),
        ("who", [f"P-{person:03}" for person in PEOPLE]),
        ("who", [hashlib.sha256(bytes(person)).hexdigest() for person in PEOPLE.tolist()]),
    ],
)
def test_an_id_like_column_with_values_on_both_sides_is_named(column, values, relation):
    (warning,) = warnings(column, values, relation)
    assert (
        f"{column_key(column)!r} looks like an id, and 20 of its 20 values in test are in"
        in warning
    )
    assert "data.subject" in warning


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("age", 40 + PEOPLE),
        ("patient_age", 40 + PEOPLE),
        ("site_id", PEOPLE % 6),
        ("inpatient", PEOPLE % 2),
        ("admitted", [f"2024-01-{day + 1:02}" for day in PEOPLE]),
        ("diagnosis", [f"{'CEI'[code % 3]}{code}" for code in PEOPLE]),
        ("patient", np.arange(120) // 4),
        ("patient", [*(np.arange(90) // 3), *["NA"] * 30]),
    ],
)
def test_other_columns_and_people_who_stay_on_one_side_draw_none(column, values):
    assert warnings(column, values) == []


def test_files_that_each_count_their_people_from_one_are_unrelated():
    numbers = [*(1 + np.arange(100) // 4), *(1 + np.arange(20) // 2)]
    assert warnings("patient", numbers, "cohort") == []
    assert warnings("patient", 500 + PEOPLE, "cohort", shared_ids="unrelated") == []
