import numpy as np
import pandas as pd
import pytest

from sequester.tables import NORMALISATION, canonical

# Recorded freezes depend on these spellings. They may change only with the version.
VERSION_1 = {
    "63": ["63", "63.0", "63.", "+63", "6.3e1", "6.300E+01"],
    "0.7": [".7", "0.70", "7e-1", "0.69999999999999996"],
    "-0.7": ["-.7", "\u22120.7"],
    "0": ["0", "-0", "-0.0", "0e0", "FALSE", "No"],
    "1": ["1.0", "True", "YES"],
    "1e-05": ["0.00001", "1E-5"],
    "0.0001": ["1e-4"],
    "12345678901.5": ["1.23456789015e10"],
    "100000000000000000000": ["1e20", "100000000000000000000.0"],
    "12345678901234567891": ["12345678901234567891", "+12345678901234567891"],
    "007": ["007"],
    "1e999": ["1E999"],
    "inf": ["Inf", "+Infinity"],
    "": ["", "NA", "n/a", "#N/A", "<NA>", "NaN", "NULL", "?", "."],
    "none": ["None"],
    "-": ["-"],
    "strasse": ["Straße", "STRASSE"],
    "flu": ["\uff26\uff4c\uff55"],
}


def spell(cells):
    return canonical(pd.Series(cells, dtype="str")).tolist()


@pytest.mark.parametrize("expected", VERSION_1)
def test_spellings_of_one_value_agree(expected):
    assert NORMALISATION == 1
    assert set(spell(VERSION_1[expected])) == {expected}


def test_different_values_stay_different():
    cells = ["7", "07", "007", "-7", "7.1", "7a", "0.1", "0.10000000000000002", "1e-300"]
    cells += ["9007199254740992", "9007199254740993", "0e1234", "0e1235", "none", "-", "+", ""]
    assert len(set(spell(cells))) == len(cells)


def test_numbers_are_spelled_as_python_spells_them():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=5000) * 10.0 ** rng.integers(-12, 15, size=5000)).tolist()
    expected = [str(int(value)) if value.is_integer() else repr(value) for value in values]
    assert spell([f"{value:.18e}" for value in values]) == expected


def test_a_cell_does_not_depend_on_its_neighbours():
    cells = [cell for spellings in VERSION_1.values() for cell in spellings]
    alone = [spell([cell])[0] for cell in cells]
    assert spell(cells * 100) == alone * 100
    assert spell(alone) == alone


def test_any_text_series_keeps_its_index():
    result = canonical(pd.Series(["1.0", None], index=["a", "b"], dtype=object))
    assert result.to_dict() == {"a": "1", "b": ""}
    assert spell([]) == []
