"""What each column is taken to hold."""

from datetime import UTC, date, datetime, time, timedelta
from itertools import permutations

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from karakasa.errors import InputError
from karakasa.tables.kinds.decide import Hints, conversions, decide
from karakasa.tables.read import read_table
from karakasa.tables.table import Kind, fold


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "n/a", "NaN", "", "#DIV/0!", " 3 "], [1, None, None, None, None, 3]),
        (["３４", "−２"], [34, -2]),
        (["12.0", "1e3"], [12, 1000]),
        (["2.13E+01", ".5"], [21.3, 0.5]),
        (["1,234.5", "12"], [1234.5, 12.0]),
        (["1.234,5", "1 234,5", "3"], [1234.5, 1234.5, 3.0]),
        (["1,234", "950"], [1234, 950]),
        (["$1,200", "-$3"], [1200, -3]),
        (["12%", "7.5%"], [12.0, 7.5]),
        (["9007199254740993", "1.0"], [9007199254740993, 1]),
    ],
)
def test_numbers(column, cells, values):
    assert [(value, type(value)) for value in column(*cells)] == [(v, type(v)) for v in values]


@pytest.mark.parametrize(
    "cells",
    [
        ["02138", "10001"],
        ["038.9", "250.1"],
        ["123456789012345678901234", "1"],
        ["+819012345678", "+14155550100"],
        ["NA", "None", "-", "EU"],
        ["NA", "NA"],
        ["TRUE", "FALSE"],
        ["yes", "no"],
        ["39", "*", "20-29", "[30, 40)"],
        ["2020-01-01", "*"],
        ["$5", "€5"],
        ["1.2.10", "1.3.11"],
        ["2023-02-30", "2023-02-01"],
        ["1:40", "1:20"],
        ["50:50", "10:20"],
        ["P", "PT"],
        ["INF", "INF"],
        ["①", "10²"],
    ],
)
def test_text_that_stays_as_it_is(column, cells):
    assert column(*cells) == cells


def test_the_first_leading_zero_may_come_late(read):
    table = read("zip,n\n" + "12345,1\n" * 50_000 + "02138,1\n")
    assert table.frame["zip"].unique().sort().to_list() == ["02138", "12345"]


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999"])
def test_infinity(read, cell):
    with pytest.raises(InputError, match=r"'x' has an infinite number in data row 201"):
        read("x,y\n" + "1.5,1\n" * 200 + f"{cell},1\n")


def test_an_ambiguous_decimal_mark(read, column):
    with pytest.raises(InputError, match=r"'x'.*--decimal"):
        column("1.234", "2.500", separator=";")
    assert column("1.234", "2.500", separator=";", decimal="comma") == [1234, 2500]
    assert column("1,234", "2,500", separator=";", decimal="comma") == [1.234, 2.5]
    assert read("x;y\n1.234;0,5\n").frame.row(0) == (1234, 0.5)
    assert read("x;y\n1.234;0.5\n").frame.row(0) == (1.234, 0.5)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("昭和55年4月1日", date(1980, 4, 1)),
        ("H1.1.8", date(1989, 1, 8)),
        ("令和元年5月1日", date(2019, 5, 1)),
        ("２０２４年１月３１日（水）", date(2024, 1, 31)),
        *(
            (cell, date(2024, 1, 31))
            for cell in [
                *("2024/1/31", "31.01.2024", "1/31/2024", "31 Jan 2024", "January 31st, 2024"),
                *("31JAN2024", "31-Jan-24", "2024-01-31 00:00:00", "Wed, 31 Jan 2024"),
            ]
        ),
        ("3 May 1999", date(1999, 5, 3)),
        ("12/31/99", date(1999, 12, 31)),
        ("1/31/2024 12:05 AM", datetime(2024, 1, 31, 0, 5)),
        ("2024-01-31T13:04:05.25", datetime(2024, 1, 31, 13, 4, 5, 250_000)),
        ("2024-01-31T13:04:05+09:00", datetime(2024, 1, 31, 4, 4, 5, tzinfo=UTC)),
        ("2024-01-31 13:04-03:30", datetime(2024, 1, 31, 16, 34, tzinfo=UTC)),
    ],
)
def test_dates(column, cell, value):
    assert column(cell, "n/a") == column(cell, "") == [value, None]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["09:30", "9:30:05", "n/a"], [time(9, 30), time(9, 30, 5), None]),
        (["12:05 AM", "1:05 pm"], [time(0, 5), time(13, 5)]),
        (["25:00:00", "0:01:00"], [timedelta(hours=25), timedelta(minutes=1)]),
        (["2 days 00:00:01"], [timedelta(days=2, seconds=1)]),
        (["P1DT2H", "-PT0.5S"], [timedelta(hours=26), timedelta(seconds=-0.5)]),
    ],
)
def test_times_and_durations(column, cells, values):
    assert column(*cells) == values


def test_digits_are_a_date_only_under_a_date_header(column):
    assert column("19800401", header="生年月日") == [date(1980, 4, 1)]
    assert column("19800401") == [19800401]
    assert column("45305", "19304", header="visit date") == [date(2024, 1, 14), date(1952, 11, 6)]
    assert column("45305.5", header="visit date") == [datetime(2024, 1, 14, 12)]
    assert column("19304", header="visit date") == [19304]
    assert column("45305", header="sales to date") == [45305]


def test_spellings_that_look_alike(column):
    assert column("Zoe\u0308", "a\xa0b", "Male.", "Male", "Male") == ["Zoë", "a b", *["Male"] * 3]


def test_an_ambiguous_date_order(read, column):
    with pytest.raises(InputError, match=r"'seen'.*--dates"):
        column("03/04/2014", header="seen")
    assert column("03/04/2014", dates="dmy") == [date(2014, 4, 3)]
    assert column("03/04/2014", dates="mdy") == [date(2014, 3, 4)]
    assert column("03/04/2014", "13/04/2014")[0] == date(2014, 4, 3)
    assert read("a,b\n03/04/2014,12/31/2014\n").frame["a"][0] == date(2014, 3, 4)


def test_spellings_merge_into_the_commonest_in_any_order():
    for cells in permutations(["male", " male", "ＭＡＬＥ", "Male"]):
        assert set(read_table(pl.DataFrame({"x": cells})).frame["x"]) == {"male"}
    for cells in permutations(["male", "ＭＡＬＥ", "Male"]):
        assert set(read_table(pl.DataFrame({"x": cells})).frame["x"]) == {"Male"}


@given(st.lists(st.text("aAßsＡｱアé\u0301e \u3000", min_size=1, max_size=3), min_size=1))
def test_categories_are_exactly_the_folded_spellings(cells):
    labels = read_table(pl.DataFrame({"x": cells})).frame["x"]
    assert [fold(label or "") for label in labels] == [fold(cell) for cell in cells]
    assert labels.n_unique() == len(set(map(fold, cells)))


def test_kinds_can_be_given(read):
    kinds = {"ZIP": Kind.CATEGORY, "bmi": Kind.NUMBER, "seen": Kind.DATE, "absent": Kind.DATE}
    frame = read("zip,bmi,seen\n12345,n/a,\n", kinds=kinds).frame
    assert frame.row(0) == ("12345", None, None)
    assert frame.dtypes[1].is_numeric() and frame.dtypes[2] == pl.Date
    in_memory = pl.DataFrame({"zip": [12345.0], "bmi": ["021.5"], "seen": ["2020-01-02"]})
    assert read_table(in_memory, kinds=kinds).frame.row(0) == ("12345", 21.5, date(2020, 1, 2))
    with pytest.raises(InputError, match="'bmi' must hold numbers, but data row 2"):
        read("zip,bmi\n1,2\n1,high\n", kinds=kinds)


def test_cells_as_written(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("Title\nsex,n\nmale,1\nMale,1.0\nmale,n/a\n")
    written = read_table(path, keep_written=True).written
    assert written.rows() == [("male", "1"), ("Male", "1.0"), ("male", "n/a")]


def test_a_decision_converts_each_batch_alike():
    cells = pl.DataFrame({"d": ["03/04/2014", "13/04/2014"], "n": ["1", "2,5"], "c": ["a ", "A"]})
    convert = conversions(decide(cells, Hints()))
    batches = pl.concat(batch.with_columns(convert) for batch in cells.iter_slices(1))
    assert batches.rows() == [(date(2014, 4, 3), 1.0, "A"), (date(2014, 4, 13), 2.5, "A")]


def test_finding_several_columns():
    table = read_table(pl.DataFrame({"a": [1], "b": [1], "c,d": [1]}))
    assert table.find_all(["A, b", "C,D", "a"]) == ["a", "b", "c,d"]
