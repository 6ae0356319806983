import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sequester.errors import InputError
from sequester.tables import (
    binary_labels,
    class_labels,
    dates,
    feature,
    group_labels,
    identifiers,
    numbers,
    probability_columns,
)
from support.tables import table_of

NAN = np.nan


def read(view, cells, **options):
    return view(table_of({"x": cells}), "X", setting="the.key", **options)


def test_an_unknown_column_gets_the_nearest_name():
    with pytest.raises(InputError, match=r"no column 'agee', which the.key names.*'age'"):
        table_of({"age": [1]}).column("agee", setting="the.key")


def test_ids_stay_as_typed():
    ids = ["007", "7", "7.0", "NA", "1e3"]
    assert read(identifiers, ids, unique=True).tolist() == ids


def test_empty_and_repeated_ids_are_refused_with_their_rows():
    with pytest.raises(InputError, match="row 3, column 'x' is empty"):
        read(identifiers, ["a", ""], unique=False)
    with pytest.raises(InputError, match="holds 'a' in rows 2, 4"):
        read(identifiers, ["a", "b", "a"], unique=True)


def test_numbers_take_every_spelling_and_the_codes_for_missing():
    cells = ["1.5", "007", "yes", "No", "?", "-9.0", "Not done", "\u22122"]
    values = read(numbers, cells, missing=[-9, "not done"])
    assert_array_equal(values, [1.5, 7, 1, 0, NAN, NAN, NAN, -2])


@pytest.mark.parametrize("cell", ["about 5", "inf", "1e999", "#DIV/0!", "1,5", "85%"])
def test_what_is_no_finite_number_is_refused(cell):
    with pytest.raises(InputError, match=r"data.csv, row 3, column 'x' holds .*data.missing"):
        read(numbers, ["1", cell])


def test_a_feature_is_numeric_or_text_by_its_cells():
    assert_array_equal(read(feature, ["TRUE", "no", ""]), [1, 0, NAN])
    words = read(feature, ["Yes", "no", "Unknown", "NA"])
    assert words.fillna("gap").tolist() == ["1", "0", "unknown", "gap"]
    assert read(feature, ["01", "B"], as_typed=True).tolist() == ["01", "B"]
    assert read(feature, ["1.0", "2"], numeric=False).tolist() == ["1", "2"]


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "4", "five"],
        [*range(30), *["not done"] * 30],
        [f"{value} mg" for value in range(30)],
        [f"({value})" if value % 2 else value for value in range(30)],
    ],
)
def test_measurements_never_become_categories_in_silence(cells):
    with pytest.raises(InputError, match="needs a finite number"):
        read(feature, cells)


def test_dates_are_read_and_a_word_is_refused():
    expected = np.array(["2024-01-31", "NaT", "2024-02-01T10:30"], dtype="datetime64[us]")
    assert_array_equal(read(dates, ["2024-01-31", "NA", "2024-02-01T10:30:00"]), expected)
    with pytest.raises(InputError, match="row 3, column 'x' holds '45299'"):
        read(dates, ["2024-01-31", "45299"])


def test_binary_labels_merge_spellings():
    labels = read(binary_labels, ["TRUE", "yes", "1.0", "0", "No", "NA"], positive=None)
    assert_array_equal(labels, [1, 1, 1, 0, 0, NAN])
    assert_array_equal(read(binary_labels, ["Ill", "well", "ILL"], positive="ill"), [1, 0, 1])
    assert_array_equal(read(binary_labels, ["NA", "EU"], positive="NA"), [1, 0])
    assert_array_equal(read(binary_labels, ["well"], positive="ill"), [0])


@pytest.mark.parametrize(
    ("cells", "positive", "message"),
    [
        (["cancer", "healthy"], None, "Set outcome.positive"),
        (["1", "2"], None, "Set outcome.positive"),
        (["cancer", "healthy"], "ill", "outcome.positive is 'ill'"),
        (["1", "0", "0", "2", "1"], "1", "row 5, column 'x' holds '2'"),
        (["effect", "null"], "effect", "may be a class or may mean no label"),
    ],
)
def test_binary_labels_are_never_guessed(cells, positive, message):
    with pytest.raises(InputError, match=message):
        read(binary_labels, cells, positive=positive)


def test_classes_are_in_natural_order_under_their_commonest_spelling():
    codes, names = read(class_labels, ["10", "2", "Flu", "flu", "Flu", "?", "None", "02"])
    assert names == ["02", "2", "10", "Flu", "None"]
    assert [names[code] for code in codes if code >= 0][:3] == ["10", "2", "Flu"]
    assert codes[5] == -1


def test_na_among_words_is_a_class_only_when_the_user_says_so():
    cells = ["EU", "NA", "AS"]
    with pytest.raises(InputError, match=r"row 3.*data.missing.*outcome.classes"):
        read(class_labels, cells)
    assert read(class_labels, cells, classes=["NA", "EU", "AS"])[0].tolist() == [1, 0, 2]
    assert read(class_labels, cells, missing=["NA"])[0].tolist() == [1, -1, 0]
    assert read(class_labels, ["1", "NA", "2"])[0].tolist() == [0, -1, 1]


def test_a_label_outside_the_classes_is_refused():
    with pytest.raises(InputError, match=r"row 3.*'colt'.*Did you mean 'cold'"):
        read(class_labels, ["flu", "colt"], classes=["flu", "cold"])


def test_group_names_stay_as_typed():
    groups = read(group_labels, ["NA", "01", "1", "Bern", "BERN", "Bern", "", "-9"], missing=[-9])
    assert groups.tolist() == ["NA", "01", "1", *["Bern"] * 3, *["(missing)"] * 2]


@pytest.mark.parametrize(("view", "limit"), [(group_labels, 200), (class_labels, 1000)])
def test_too_many_levels_are_refused(view, limit):
    with pytest.raises(InputError, match=f"limit.* {limit:,}"):
        read(view, range(limit + 1))


def test_probabilities_are_matched_by_name():
    table = table_of({"p_b": [0.7], "y": ["a"], "p_1.0": [0.1], "p_a": [0.2]})
    values, names = probability_columns(table, "P_", ["A", "B", "1"], setting="the.key")
    assert (values.tolist(), names) == ([[0.2, 0.7, 0.1]], ["A", "B", "1"])
    assert probability_columns(table, "p_", None, setting="the.key")[1] == ["b", "1.0", "a"]
    with pytest.raises(InputError, match="no column 'p_c' for the class 'c'"):
        probability_columns(table, "p_", ["a", "c"], setting="the.key")


def test_a_probability_outside_its_range_is_refused():
    with pytest.raises(InputError, match="row 2, column 'p_a' holds '30'"):
        probability_columns(table_of({"p_a": [30], "p_b": [70]}), "p_", None, setting="the.key")
