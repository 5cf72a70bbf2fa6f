"""Workbooks, JSON Lines, Parquet and statistics files."""

import subprocess
import sys
from datetime import date, time, timedelta

import polars as pl
import pytest
import xlsxwriter

from karakasa.errors import InputError
from karakasa.tables.read import read_table
from karakasa.tables.source import TableFile

TABLE = [["a", "b"], *[[n, "x"] for n in range(5)]]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


def test_the_example_export(examples):
    table = read_table(examples / "visits.xlsx")
    frame = table.frame
    assert frame["visit_no"].to_list() == list(range(1, 2001))
    assert frame["patient_id"].n_unique() == 900
    assert set(frame["sex"]) == {"Female", "Male"}
    assert frame["postcode"].str.starts_with("0").all()
    assert frame.schema["birth_date"] == pl.Date
    assert "Skipped 2 rows above the header." in table.notes
    assert "Skipped 1 row of totals or notes at the foot." in table.notes


def test_the_examples_are_what_their_script_makes(examples, tmp_path):
    subprocess.run([sys.executable, examples / "make_visits.py", tmp_path], check=True)
    for name in ("visits.xlsx", "new_visits.csv"):
        assert read_table(tmp_path / name).frame.equals(read_table(examples / name).frame)


def test_workbook_cells_keep_their_values(tmp_path):
    rows = [
        ["x", "id", "day", "at", "region"],
        [0.1234567890123, "12345678901234567890", date(2020, 1, 2), time(3, 4), "NA"],
        [1e-12, "007", "2020/1/3", time(5, 6), "NULL"],
    ]
    assert read_table(workbook(tmp_path / "a.xlsx", One=rows)).frame.rows() == [
        (0.1234567890123, "12345678901234567890", date(2020, 1, 2), time(3, 4), "NA"),
        (1e-12, "007", date(2020, 1, 3), time(5, 6), "NULL"),
    ]


def test_numbers_shown_with_leading_zeros_keep_them(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("Data")
        for at, form in enumerate(["00000", r"[<=999]000;[<=9999]000\-00;000\-0000", "0.00"], 2):
            style = book.add_format({"num_format": form})
            sheet.write_column(1, at, [f"c{at}", 2138, 100001], style)
    assert read_table(tmp_path / "a.xlsx").frame.rows() == [
        ("02138", "000-2138", 2138),
        ("100001", "010-0001", 100001),
    ]


def test_elapsed_time_in_a_workbook(tmp_path):
    days = [0.25, 1.5, 70.125]
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        style = book.add_format({"num_format": "[h]:mm:ss"})
        book.add_worksheet().write_column(0, 0, ["stay", *days], style)
    assert read_table(tmp_path / "a.xlsx").frame["stay"].to_list() == list(map(timedelta, days))


def test_choosing_a_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"], ["Twice"]], Data=TABLE, Empty=[])
    assert read_table(path).frame.height == 5
    path = workbook(tmp_path / "b.xlsx", North=TABLE, South=TABLE[:4])
    with pytest.raises(InputError, match=r"'North', 'South'.*--sheet"):
        read_table(path)
    assert read_table(TableFile(path, sheet="south")).frame.height == 3
    with pytest.raises(InputError, match="Did you mean 'South'"):
        read_table(TableFile(path, sheet="Suoth"))


def test_a_json_array_is_read_as_its_records(read):
    table = read('\n[\n {"a": 1, "b": "x"},\n {"a": 2}\n]\n', "a.json")
    assert table.frame.rows() == [(1, "x"), (2, None)]
    for broken in '[{"a": 1}', "[1, 2]":
        with pytest.raises(InputError, match="one whole array of objects"):
            read(broken, "a.json")


def test_json_lines(read):
    content = (
        '\ufeff{"id": 123456789012345678901, "at": {"zip": "02138"}, "x": 1.234, "ok": true}\r\n\n'
        '{"id": 2, "day": "2020-01-02", "x": NaN, "ok": null}\n'
    )
    assert read(content, "a.jsonl").frame.to_dict(as_series=False) == {
        "id": ["123456789012345678901", "2"],
        "at.zip": ["02138", None],
        "x": [1.234, None],
        "ok": ["true", None],
        "day": [None, date(2020, 1, 2)],
    }


@pytest.mark.parametrize("line", ['{"a": ', "[1]", '{"a":' * 50_000], ids=len)
def test_a_bad_json_line_is_named(read, line):
    with pytest.raises(InputError, match="Line 2"):
        read('{"a": 1}\n' + line, "a.jsonl")


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.sav", "a.dta", "a.sas7bdat"])
def test_a_damaged_file(read, name):
    with pytest.raises(InputError, match=name):
        read("not what its name says", name)


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt"])
def test_statistics_files(tmp_path, suffix):
    pyreadstat = pytest.importorskip("pyreadstat")
    frame = pl.DataFrame({"sex": [1, 2], "age": [34.0, 99.0], "bmi": [21.5, None], "z": ["02", ""]})
    path = str(tmp_path / f"a.{suffix}")
    if suffix == "xpt":
        pyreadstat.write_xport(frame, path)
    else:
        labels = {"sex": {1: "F", 2: "M"}, "age": {99: "refused"}}
        getattr(pyreadstat, f"write_{suffix}")(frame, path, variable_value_labels=labels)
    female, male, age = (1, 2, 99) if suffix == "xpt" else ("F", "M", None)
    assert read_table(path).frame.rows() == [(female, 34, 21.5, "02"), (male, age, None, None)]


@pytest.mark.parametrize(
    ("writer", "suffix", "form", "number"),
    [
        ("sav", "sav", "MOYR8", (date(2020, 1, 1) - date(1582, 10, 14)).total_seconds()),
        ("dta", "dta", "%tdDD/NN/CCYY", (date(2020, 1, 1) - date(1960, 1, 1)).days),
        ("xport", "xpt", "MONYY7.", (date(2020, 1, 1) - date(1960, 1, 1)).days),
    ],
)
def test_a_date_in_an_unusual_format_is_no_number(tmp_path, writer, suffix, form, number):
    write = getattr(pytest.importorskip("pyreadstat"), f"write_{writer}")
    path = str(tmp_path / f"a.{suffix}")
    write(pl.DataFrame({"seen": [float(number)]}), path, variable_format={"seen": form})
    assert read_table(path).frame.item() == date(2020, 1, 1)
