import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sequester import limits
from sequester.errors import InputError
from sequester.tables import ReadOptions, delimited, read_table
from support.tables import frozen, read_text

CLEAN = """patient_id,site,seen,sick,dose
007,Zürich,2024-01-13,1,1234.5
008,São Paulo,2024-02-03,0,-0.7
009,Zürich,2024-12-01,1,
"""
EXPECTED = {
    "patient_id": ["007", "008", "009"],
    "site": ["zürich", "são paulo", "zürich"],
    "seen": ["2024-01-13", "2024-02-03", "2024-12-01"],
    "sick": ["1", "0", "1"],
    "dose": ["1234.5", "-0.7", ""],
}


def with_dates(*dates):
    text = CLEAN
    for old, new in zip(EXPECTED["seen"], dates, strict=True):
        text = text.replace(old, new)
    return text


SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "big-endian utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-32 with no mark": CLEAN.encode("utf-32-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1\u202f234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "separator line": "sep=;\n" + SEMICOLONS,
    "pipes": CLEAN.replace(",", "|"),
    "title": "Visits, first year\n\n" + CLEAN,
    "padded title and notes": "Visits,,,,\nExported,2024-12-31,,,\n,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n008", "\n\n,,,,\n   \n008") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "quoted and spaced": '"' + CLEAN.strip().replace(",", '" , "').replace("\n", '" \n"') + '"',
    "header spelling": CLEAN.replace("patient_id,site", "Patient ID,SITE"),
    "words for truth": CLEAN.replace(",1,1", ",TRUE,1").replace(",0,", ",no,"),
    "number spelling": CLEAN.replace("-0.7", "\u2212.70").replace("1234.5", "1.2345E3"),
    "missing token": CLEAN.replace("1,\n", "1,N/A\n"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308").replace("o P", "o\u00a0P"),
    "day first": with_dates("13/01/2024", "03/02/2024", "01/12/2024"),
    "month first": with_dates("1/13/2024", "2/3/2024", "12/1/2024"),
    "dotted dates": with_dates("13.01.2024", "3.2.2024", "01.12.2024"),
    "month names": with_dates("13 Jan 2024", '"February 3, 2024"', "01DEC2024"),
    "midnights": with_dates("2024-01-13 00:00", "2024/02/03", "2024-12-01T01:00:00+01:00"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_cells(tmp_path, form):
    assert frozen(read_text(tmp_path, SAVED[form])) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be"])
def test_an_accent_late_in_a_long_file_is_read(tmp_path, encoding):
    text = "id,site\n" + "1234567,Basel\n" * 100_000 + "8,Zürich\n"
    assert read_text(tmp_path, text.encode(encoding)).cells["site"].iloc[-1] == "Zürich"


def test_windows_1252_is_announced_once_unless_it_was_chosen(tmp_path, capsys):
    read_text(tmp_path, CLEAN.encode("utf-16"))
    read_text(tmp_path, CLEAN.encode("cp1252"), encoding="cp1252")
    assert capsys.readouterr().err == ""
    read_text(tmp_path, CLEAN.encode("cp1252"))
    read_text(tmp_path, CLEAN.encode("cp1252"))
    (line,) = capsys.readouterr().err.splitlines()
    assert "data.csv is not Unicode, and was read as Windows-1252" in line
    assert "data.read.encoding" in line


@pytest.mark.parametrize("dose_type", [pa.float32(), pa.float64(), pa.decimal128(8, 3)])
def test_parquet_gives_the_clean_cells(tmp_path, dose_type):
    columns = {
        "patient_id": EXPECTED["patient_id"],
        "site": pa.array(["Zürich", "São Paulo", "Zürich"]).dictionary_encode(),
        "seen": pa.array(EXPECTED["seen"]).cast(pa.timestamp("ns")),
        "sick": [True, False, True],
        "dose": pa.array(["1234.5", "-0.7", None]).cast(dose_type),
    }
    pq.write_table(pa.table(columns), tmp_path / "data.parquet")
    assert frozen(read_table(tmp_path / "data.parquet")) == EXPECTED


def test_ids_that_parquet_stores_as_floats_keep_their_digits(tmp_path):
    pd.DataFrame({"id": [7.0, 123456789012.0]}).to_parquet(tmp_path / "data.parquet")
    assert read_table(tmp_path / "data.parquet").cells["id"].tolist() == ["7", "123456789012"]


def test_nested_parquet_values_are_refused(tmp_path):
    pq.write_table(pa.table({"p": [[0.1, 0.9]]}), tmp_path / "data.parquet")
    with pytest.raises(InputError, match="column 'p' holds values of type list"):
        read_table(tmp_path / "data.parquet")


@pytest.fixture
def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Visits")
    sheet.append(["Visits in 2024"])
    sheet.append([])
    sheet.append([None, *EXPECTED])
    sheet.append([None, 7, "Zürich", datetime.date(2024, 1, 13), True, 1234.5])
    sheet.append([None, "008", "São Paulo", datetime.datetime(2024, 2, 3), False, -0.7])
    sheet.append([None, "009", "Zürich", "2024-12-01", 1])
    sheet["B4"].number_format = "000"
    return book


def test_a_workbook_gives_the_clean_cells_with_the_sheets_row_numbers(tmp_path, workbook):
    workbook.save(tmp_path / "data.xlsx")
    table = read_table(tmp_path / "data.xlsx")
    assert frozen(table) == EXPECTED
    assert table.cells.index.tolist() == [4, 5, 6]


def test_two_sheets_with_tables_need_the_setting(tmp_path, workbook):
    workbook.copy_worksheet(workbook["Visits"])["C4"] = "Bern"
    workbook.save(tmp_path / "data.xlsx")
    with pytest.raises(InputError, match=r"'Visits', 'Visits Copy'. Set data.read.sheet"):
        read_table(tmp_path / "data.xlsx")
    table = read_table(tmp_path / "data.xlsx", options=ReadOptions(sheet="visits copy"))
    assert table.cells["site"].iloc[0] == "Bern"


def test_a_formula_with_no_saved_value_does_not_pass_as_missing(tmp_path, workbook):
    workbook["Visits"]["F6"] = "=F4*2"
    workbook.save(tmp_path / "data.xlsx")
    with pytest.raises(InputError, match="row 6, column F holds a formula"):
        read_table(tmp_path / "data.xlsx")


@pytest.mark.parametrize("note", ["plain", '"a, ""b""\nc"'], ids=["regular", "irregular"])
def test_rows_keep_the_numbers_that_a_spreadsheet_shows(tmp_path, note):
    table = read_text(tmp_path, f"Title\n\nid,age,note\n1,50,{note}\n\n2,60,x\n")
    assert table.cells.index.tolist() == [4, 6]
    assert table.cells["id"].tolist() == ["1", "2"]


def test_quoted_cells_and_lone_inch_marks_are_read_as_written(tmp_path):
    table = read_text(tmp_path, 'id,n,note\n1,1,"a, ""b""\r\nc"\n2,1,5" tall\n3,1,"""x"""\n')
    assert table.cells["note"].tolist() == ['a, "b"\nc', '5" tall', '"x"']


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 10_000)


def test_cells_with_line_breaks_are_whole_throughout_a_long_file(tmp_path, small_blocks):
    note = "a line\n" * 100 + "the end"
    table = read_text(tmp_path, "id,n,note\n" + f'1,2, "{note}" \n' * 400)
    assert table.cells["note"].tolist() == [note] * 400
    assert table.cells.index[-1] == 401


@pytest.mark.parametrize("lead", [0, 150, 5_000], ids=["early", "late", "in a later block"])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2,b\n", "has 2 cells"),
        ("2,Smith, John,5\n", "has 4 cells"),
        ("2,Smith, John,\n", "has 4 cells"),
        ("2,b,1,2,3,4,5,6\n", "has 8 cells"),
        ('2,"b,5\n', "has a quotation mark that is not closed"),
        ('2,"b" c,5\n', "has a quotation mark that is not closed"),
        ('2,"b" "c",5\n', "has a quotation mark that is not closed"),
        ('2,",5\n3,",6\n', "has a quotation mark that joins 2 lines"),
        ("id,name,age\n", "repeats the header"),
    ],
)
def test_a_broken_row_is_refused_with_its_number(tmp_path, small_blocks, lead, rows, message):
    text = "id,name,age\n" + "1,a,4\n" * (lead + 1) + rows + "9,z,7\n"
    with pytest.raises(InputError, match=f"data.csv, row {lead + 3} {message}"):
        read_text(tmp_path, text)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n\n", "has a header but no rows"),
        ("id,n\na,1\nb,2\nTotal,3\n", "row 4 begins with 'Total'"),
        (b"\xd0\xcf\x11\xe0rest", "old or password-protected Excel"),
        (b"PK\x03\x04broken", "cannot be read as an Excel workbook"),
        (b"PAR1\x15broken", "cannot be read as Parquet"),
        (b"a,b\n1,\0\n22,\0\n", "row 2 is not text in"),
        (b"a,b\n1,x\n2,\x81\n", "row 3 is not text in.*data.read.encoding"),
    ],
)
def test_a_file_that_is_no_table_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, content)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("content", "message", "options", "cells"),
    [
        ("a;b\n1;1.234\n", "row 2, column 'b' holds '1.234'", {"decimal": ","}, ["1234"]),
        ("a;b\n1;1,234\n", "row 2, column 'b' holds '1,234'", {"decimal": ","}, ["1.234"]),
        ('a,b\n1,"1,234"\n', "row 2, column 'b' holds '1,234'", {"decimal": "."}, ["1234"]),
        ('a,b\n0.5,"1,2"\n', "column 'b' holds '1,2'", {"decimal": "."}, ["1,2"]),
        ("a,b\n1,01/02/2024\n", "row 2, column 'b'", {"dates": "day_first"}, ["2024-02-01"]),
        ("a,b\n1,01/02/2024\n", "row 2, column 'b'", {"dates": "month_first"}, ["2024-01-02"]),
        ("a,b\n1,青森\n".encode("shift_jis"), "row 2", {"encoding": "shift_jis"}, ["青森"]),
    ],
)
def test_doubt_names_the_cell_and_the_setting_that_settles_it(
    tmp_path, content, message, options, cells
):
    (option,) = options
    with pytest.raises(InputError, match=f"{message}.*data.read.{option}"):
        read_text(tmp_path, content)
    assert read_text(tmp_path, content, **options).cells["b"].tolist() == cells


def test_one_column_settles_another(tmp_path):
    table = read_text(tmp_path, "a;b;c;d\n0,5;1.234;31/01/2024;01/02/2024\n")
    assert table.cells.iloc[0].tolist() == ["0.5", "1234", "2024-01-31", "2024-02-01"]


def test_a_column_with_both_decimal_marks_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"row 3.*decimal comma.*row 2.*decimal point"):
        read_text(tmp_path, "a;b\n1;0.5\n2;0,7\n")


def test_two_digit_years_are_read_only_when_the_order_is_set(tmp_path):
    text = "a,b\n1,13/02/24\n2,01/03/69\n"
    assert read_text(tmp_path, text).cells["b"].tolist() == ["13/02/24", "01/03/69"]
    table = read_text(tmp_path, text, dates="day_first")
    assert table.cells["b"].tolist() == ["2024-02-13", "1969-03-01"]


def test_text_columns_stay_as_typed(tmp_path):
    text = "ID;Batch;p\n1.000;01/02/2024;0,5\n"
    table = read_text(tmp_path, text, text_columns=["id", "batch"])
    assert table.cells.iloc[0].tolist() == ["1.000", "01/02/2024", "0.5"]
    assert table.headers == {"id": "ID", "batch": "Batch", "p": "p"}


@pytest.mark.parametrize(
    ("text", "options", "keys"),
    [
        (",y,s\n0,1,0.5\n", {}, ["unnamed_1", "y", "s"]),
        ("Site,Basel\nYear,2024\n\ny,s\n1,0.5\n0,0.1\n", {}, ["y", "s"]),
        ("y,s\n\nill,NA\nwell,0.1\n", {}, ["y", "s"]),
        ("id,0,1\na,0.4,0.6\n", {}, ["id", "0", "1"]),
        ("x,y,z\nid,a,b\n1,2,3\n", {"header_row": 2}, ["id", "a", "b"]),
        ("y s\n1   0.5\n", {"delimiter": "space"}, ["y", "s"]),
    ],
)
def test_the_header_is_found(tmp_path, text, options, keys):
    assert list(read_text(tmp_path, text, **options).cells.columns) == keys


def test_a_flag_is_named_as_it_is_typed(tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="row 9, which --header-row names"):
        read_table(tmp_path / "data.csv", options=ReadOptions(header_row=9), hint="--{}")


def test_a_table_past_the_limits_is_refused(tmp_path):
    with pytest.raises(InputError, match="50,001 columns, and the limit is 50,000"):
        read_text(tmp_path, "a," * limits.MAX_COLUMNS + "a\n")
    nothing = pa.chunked_array([pa.nulls(limits.MAX_ROWS // 100)] * 101)
    pq.write_table(pa.table({"a": nothing}), tmp_path / "data.parquet")
    with pytest.raises(InputError, match="more than 20,000,000 rows"):
        read_table(tmp_path / "data.parquet")


def test_taken_rows_keep_their_numbers(tmp_path):
    table = read_text(tmp_path, CLEAN)
    assert table.take(np.array([False, True, True])).cells.index.tolist() == [3, 4]
    assert table.take([2, 0]).cells["patient_id"].tolist() == ["009", "007"]
    assert table.take([]).cells.empty
