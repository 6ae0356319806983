import io
import json
import re
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sequester.errors import InputError
from sequester.tables import dates, feature, group_labels, read_table
from sequester.tables.columns import holds_dates
from sequester.tables.labels import merges_numbers
from support.studies import StudyFolder
from support.tables import frozen, read_text, table_of

# Of the nine pairs of an event and a non-event, only 0.5 against 0.6 is in the wrong order.
CASES = [(0, 0.1), (0, 0.2), (0, 0.6), (1, 0.5), (1, 0.8), (1, 0.9)]


def scored(folder, text, *flags):
    (folder / "data.csv").write_text(text)
    printed = StudyFolder(folder).sequester("score", "data.csv", *flags, "--json").text
    return json.loads(printed[printed.index("{") :])


@pytest.mark.parametrize(
    ("separator", "quote"), [(" ", '"'), ("\t", '"'), (",", '"'), (";", '"'), (" ", ""), ("\t", "")]
)
def test_row_names_from_r_do_not_shift_the_columns(tmp_path, capsys, separator, quote):
    rows = [['"y"', '"s"'], *([f'"{n}"', str(y), str(s)] for n, (y, s) in enumerate(CASES, 1))]
    text = "".join(separator.join(row) + "\n" for row in rows).replace('"', quote)
    cells = read_text(tmp_path, text).cells
    assert list(zip(cells["y"].astype(int), cells["s"].astype(float), strict=True)) == CASES
    assert quote or "read as a row name" in capsys.readouterr().err


def test_unquoted_decimal_commas_are_not_taken_for_row_names(tmp_path):
    with pytest.raises(InputError, match="one cell more than its header"):
        read_text(tmp_path, "id,y,s\n1,0,0,25\n2,1,0,75\n")


@pytest.mark.parametrize(
    ("name", "extra"), [("class", "abbc"), ("max", [0.7, 0.7, 0.5, 0.7]), ("index", "0112")]
)
@pytest.mark.parametrize("unseen", [False, True])
def test_a_column_that_shares_the_prefix_is_no_class(tmp_path, name, extra, unseen):
    columns = {"truth": list("abcc"), f".pred_{name}": list(extra)}
    columns |= {".pred_a": [0.7, 0.2, 0.1, 0.1], ".pred_b": [0.2, 0.7, 0.5, 0.2]}
    columns |= {".pred_c": [0.1, 0.1, 0.3, 0.6], ".pred_d": [0, 0, 0.1, 0.1]}
    frame = pd.DataFrame(columns)
    if not unseen:
        frame[".pred_c"] += frame.pop(".pred_d")
    flags = ["--label", "truth", "--probabilities", ".pred_", "--metric", "accuracy"]
    results = scored(tmp_path, frame.to_csv(index=False), *flags)
    assert results["metrics"]["accuracy"]["estimate"] == 0.75
    assert list(results["counts"]["classes"]) == list("abcd" if unseen else "abc")


@pytest.mark.parametrize("second_age", [50, 51])
def test_unused_columns_may_share_a_name(tmp_path, second_age):
    text = "y,s,age,age\n" + "".join(f"{y},{s},50,{second_age}\n" for y, s in CASES)
    results = scored(tmp_path, text, "--label", "y", "--score", "s", "--metric", "auc")
    assert results["metrics"]["auc"]["estimate"] == pytest.approx(8 / 9)


def test_a_name_that_unequal_columns_share_cannot_be_used(tmp_path):
    table = read_text(tmp_path, "Age,age ,y,y\n1,2,0,0\n")
    assert table.column("y", setting="--label").tolist() == ["0"]
    with pytest.raises(InputError, match="more than one column named 'age'"):
        table.column("Age", setting="--score")


@pytest.mark.parametrize(
    "text",
    [
        "P71,63,ill\nP72,50,well\n",
        "P71,ill\nP72,well\n",
        "Ann,ill\nBob,well\nEve,ill\n",
        "P71:63:ill\nP72:50:well\n",
        "P71,ill,ill\nP72,well,ill\n",
    ],
)
def test_a_table_with_no_header_does_not_show_its_first_case(tmp_path, text):
    with pytest.raises(InputError, match="header") as refusal:
        read_text(tmp_path, text).column("id", setting="data.id")
    assert not re.search("P71|Ann|ill", str(refusal.value))


def saved_with_formulas(path, values, *, calculation):
    """XlsxWriter stores 0 for a formula and sets fullCalcOnLoad. Excel stores the value."""
    book = openpyxl.Workbook()
    for row in [["id", "s"], [1, "=A2/4"], [2, "=A3/4"]]:
        book.active.append(row)
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as before, zipfile.ZipFile(path, "w") as after:
        for name in before.namelist():
            xml = re.sub("<calcPr[^>]*>", f"<calcPr {calculation}/>", before.read(name).decode())
            for value in values:
                xml = re.sub("<v ?/>|<v></v>", f"<v>{value}</v>", xml, count=1)
            after.writestr(name, xml)
    return path


def test_formulas_that_were_never_calculated_do_not_pass_as_zeros(tmp_path):
    path = saved_with_formulas(tmp_path / "a.xlsx", "00", calculation='fullCalcOnLoad="1"')
    with pytest.raises(InputError, match="row 2, column B holds a formula that was never"):
        read_table(path)


@pytest.mark.parametrize(
    ("values", "calculation"),
    [(["0", "0"], 'calcId="191029"'), (["0", "0.5"], 'fullCalcOnLoad="1"')],
)
def test_zeros_that_were_calculated_are_read(tmp_path, values, calculation):
    path = saved_with_formulas(tmp_path / "a.xlsx", values, calculation=calculation)
    assert read_table(path).cells["s"].tolist() == values


def test_a_space_in_the_last_cell_of_a_sheet_is_passed_over(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["y", "s"])
    book.active.append([1, 0.5])
    book.active["XFD1048576"] = " "
    book.save(tmp_path / "a.xlsx")
    assert frozen(read_table(tmp_path / "a.xlsx")) == {"y": ["1"], "s": ["0.5"]}


@pytest.mark.parametrize("past_limit", [True, False])
def test_a_huge_file_given_to_verify_is_refused_without_being_held(tmp_path, past_limit):
    with (tmp_path / "big.zip").open("wb") as stream:
        stream.write(b"PK")
        stream.truncate(5_000_000_000 if past_limit else 200_000_000)
    folder = StudyFolder(tmp_path)
    folder.sequester("verify", "absent.zip", expect=2)  # so that imports are not counted
    tracemalloc.start()
    printed = folder.sequester("verify", "big.zip", expect=2 if past_limit else 1).text
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ("limit for an archive" if past_limit else "zip file is damaged") in printed
    assert peak < 20_000_000


def test_a_small_archive_that_unpacks_to_a_huge_one_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("SHA256SUMS", bytes(101_000_000))
    assert (
        "unpacks to more than" in StudyFolder(tmp_path).sequester("verify", "a.zip", expect=1).text
    )


@pytest.mark.parametrize("version", [114, 117, 118])
def test_a_stata_file_is_named(tmp_path, version):
    pd.DataFrame({"y": [0, 1]}).to_stata(tmp_path / "a.dta", version=version)
    with pytest.raises(InputError, match="is a Stata file"):
        read_table(tmp_path / "a.dta")


def test_a_sas_datetime_is_a_date_and_is_frozen_as_typed(tmp_path):
    table = read_text(tmp_path, "id,seen\n1,01JAN2023:00:00:00\n2,15Mar2023:13:05:00.5\n")
    expected = np.array(["2023-01-01", "2023-03-15T13:05:00.5"], dtype="datetime64[us]")
    assert (dates(table, "seen", setting="--split-by") == expected).all()
    assert frozen(table)["seen"][0] == "01jan2023:00:00:00"


def test_dates_that_a_spreadsheet_turned_into_numbers_are_named():
    with pytest.raises(InputError, match=r"'45292'.*count of days"):
        dates(table_of({"seen": ["45292"]}), "seen", setting="--split-by")
    with pytest.raises(InputError, match=r"a date, but.*count of days"):
        feature(table_of({"seen": ["2024-01-01"]}), "seen", setting="--features", numeric=True)


def test_a_whole_number_is_one_group_with_or_without_its_point():
    table = table_of({"ward": ["1", "1", "1.0", "01", "1.1", "1.10"]})
    groups = group_labels(table, "ward", setting="--subgroup")
    assert groups.tolist() == ["1", "1", "1", "01", "1.1", "1.10"]
    assert merges_numbers(table, "ward")
    assert not merges_numbers(table.take([2, 3, 4, 5]), "ward")


def test_counts_of_days_are_dates_only_under_a_name_that_says_so():
    days, sas = ["45292", "", "45300.5"], ["01JAN2023:00:00:00", "NA", "2023-01-02"]
    table = table_of({"visit_date": days, "income": days, "seen": sas})
    assert [holds_dates(table, name) for name in table.headers] == [True, False, True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32-be"])
@pytest.mark.parametrize("cell", ["0.25", "東京病院", "Ελλάδα 🙂", "±µ§°", "é"])
def test_unicode_is_read_however_little_it_looks_like_prose(tmp_path, capsys, encoding, cell):
    table = read_text(tmp_path, f"n,x\n1,{cell}\n2,{cell}\n".encode(encoding))
    assert table.cells["x"].tolist() == [cell, cell]
    assert capsys.readouterr().err == ""
