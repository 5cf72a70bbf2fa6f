"""Words and limits among measurements."""

from datetime import date

import polars as pl
import pytest

import karakasa
from karakasa.errors import InputError
from karakasa.tables.kinds.strays import measured
from karakasa.tables.read import read_table

READINGS = [f"{at}.{at % 7}" for at in range(1, 41)]
NUMBERS = [float(cell) for cell in READINGS]
DAYS = [f"2024-01-{day:02}" for day in range(1, 21)]


def lines(*cells, header="crp"):
    return "\n".join([f"{header},ward", *(f'"{cell}",A' for cell in cells)])


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[("<0.5", 0.5), ("> 90", 90), ("≥90", 90), ("<=1,200.5", 1200.5), ("90+", 90)],
        *[("＜０．５", 0.5), ("0.5未満", 0.5)],
        *[("pending", None), ("Refused", None), ("not done", None), ("測定不能", None)],
    ],
)
@pytest.mark.parametrize("times", [1, 300])
def test_a_limit_is_its_number_and_a_reason_is_a_blank(read, cell, value, times):
    table = read(lines(*[cell] * times, *READINGS))
    assert table.frame["crp"].to_list() == [value] * times + NUMBERS
    assert any("'crp'" in note and f" in {times} row" in note for note in table.notes)


@pytest.mark.parametrize("cell", ["about 7", "forty", "7O", "10-12", "12 mg", "negative"])
def test_other_text_is_a_question_that_does_not_quote_it(read, cell):
    content = lines(*READINGS, cell, cell)
    with pytest.raises(InputError, match=r"'crp'.* row 41 .*nor is 1 more.*--stray") as error:
        read(content)
    assert cell not in str(error.value)
    assert read(content, stray="blank").frame["crp"].to_list() == [*NUMBERS, None, None]
    assert read(content, stray="text").frame["crp"].to_list() == [*READINGS, cell, cell]


def test_one_unit_throughout_is_left_out(column):
    assert column(*(f"{cell} mg/dL" for cell in READINGS), "<1 mg/dL") == [*NUMBERS, 1]
    assert column("5 mg", "10 mg") == ["5 mg", "10 mg"]
    with pytest.raises(InputError, match="row 41"):
        column(*(f"{cell} kg" for cell in READINGS), "150 lb")


def test_text_among_dates(read, column):
    assert column(*DAYS, "pending")[-2:] == [date(2024, 1, 20), None]
    with pytest.raises(InputError, match="row 21 is not a date"):
        column(*DAYS, "2023-02-30")
    assert column(*DAYS, "last week", stray="blank")[-2:] == [date(2024, 1, 20), None]


@pytest.mark.parametrize(
    "cells",
    [
        ["<30", ">30"],
        ["pending", "cancelled", "404"],
        ["0", "1", "2", "3", "4", "5+"],
        [*READINGS, "V57", "E909"],
        [*READINGS, "*", "[20, 30)"],
        [*READINGS, "038.9", "other"],
    ],
)
def test_bands_codes_and_labels_stay_categories(column, cells):
    assert column(*cells) == cells


def test_a_column_that_must_not_change_keeps_its_limits(tmp_path):
    path = tmp_path / "labs.csv"
    path.write_text(lines(*READINGS, "<0.5", "trace"))
    crp, ward = read_table(path, unchanged="CRP").frame
    assert crp[-2:].to_list() == ["<0.5", "trace"]
    assert measured(crp).to_list() == [*NUMBERS, 0.5, None]
    assert measured(ward).equals(ward)
    assert read_table(path, kinds={"ward": "category"}).frame["crp"][-1] == "trace"


def test_a_column_that_must_not_change_keeps_its_reasons(tmp_path):
    path = tmp_path / "labs.csv"
    path.write_text(lines(*READINGS, "refused"))
    assert karakasa.anonymize(path, k=3, sensitive="crp").table["crp"].is_in(["refused"]).sum() == 1


def test_a_table_in_memory_is_numbers_only_where_strays_made_it_text():
    def read_back(cells, dtype=pl.String):
        return read_table(pl.DataFrame({"crp": pl.Series(cells, dtype=dtype)})).frame["crp"][0]

    assert read_back([*READINGS, "<0.5"]) == read_back([*READINGS, "pending"]) == 1.1
    assert read_back(READINGS) == read_back([*READINGS, "<0.5"], pl.Categorical) == "1.1"


def test_the_release_keeps_the_measurements(tmp_path):
    path = tmp_path / "labs.csv"
    path.write_text(lines(*READINGS, "<0.5", ">90", "pending", "refused"))
    released = karakasa.anonymize(path, k=3).table["crp"]
    assert released.dtype.is_numeric() and released.n_unique() > 8
