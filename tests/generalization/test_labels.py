import datetime as dt
import re
from collections import Counter
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from karakasa.anonymity.generalization import generalize, named_values, untrue_rows
from karakasa.anonymity.generalization.distinct import Distinct
from karakasa.anonymity.generalization.made import made_column
from karakasa.anonymity.promise import Promise
from karakasa.tables.read import read_table
from karakasa.tables.write import write_table
from tests.generalization.oracle import anyone

AWKWARD = [
    "*",
    "(other)",
    "(blank)",
    "{a | b}",
    "a | b",
    'say "x"',
    "a;b",
    "=1+1",
    "a",
    "b",
    "東京",
]
VALUES = {
    "whole": (pl.Int64, st.integers(-30, 130) | st.integers(-(2**63), 2**63 - 1)),
    "tenths": (pl.Float64, st.integers(-50, 50).map(lambda n: n / 10)),
    "single": (pl.Float32, st.integers(-50, 50).map(lambda n: n / 10)),
    "any float": (pl.Float64, st.floats(allow_nan=False, allow_infinity=False)),
    "date": (pl.Date, st.dates() | st.dates(dt.date(1969, 12, 1), dt.date(1970, 2, 1))),
    "moment": (pl.Datetime, st.datetimes(dt.datetime(2019, 12, 30), dt.datetime(2020, 1, 2))),
    "time": (pl.Time, st.times()),
    "category": (pl.String, st.sampled_from(AWKWARD)),
    "code": (pl.String, st.text("01A", min_size=1, max_size=4)),
    "whole code": (pl.Int64, st.integers(0, 2000)),
}


def columns(kind):
    dtype, values = VALUES[kind]
    lists = st.lists(values | st.none(), min_size=2, max_size=30)
    return lists.map(lambda some: pl.Series("x", some + some[::3], dtype))


def made(values, code):
    distinct = Distinct.of(values)
    return made_column(distinct, distinct.holders(None), 2, code=code)


@pytest.mark.parametrize("kind", VALUES)
@given(data=st.data())
def test_every_label_of_a_made_hierarchy_is_true_and_means_one_thing(kind, data):
    values = data.draw(columns(kind))
    column = made(values, code="code" in kind)
    hierarchy = column.hierarchy
    levels = [hierarchy.labels.gather(level[column.leaf_of_row]) for level in hierarchy.nodes]
    labels = pl.concat(levels[1:]).alias("x").to_frame()
    assert untrue_rows(values.to_frame(), levels[0].alias("x").to_frame()) == 0
    assert untrue_rows(pl.concat([values] * hierarchy.top).to_frame(), labels) == 0
    meaning = {}
    for node, label in enumerate(hierarchy.labels):
        assert meaning.setdefault(label, hierarchy.leaves_under(node)) == hierarchy.leaves_under(
            node
        )


@given(columns("tenths"))
def test_bands_hold_their_numbers_by_plain_arithmetic(values):
    column = made(values, code=False)
    for level in column.hierarchy.nodes[1:-1]:
        labels = column.hierarchy.labels.gather(level[column.leaf_of_row])
        for value, label in zip(values, labels, strict=True):
            if value is not None:
                low, high = map(Decimal, label[1:-1].split(", "))
                assert low <= Decimal(repr(value)) < high


def hierarchy_of(values, **options):
    quasi = pl.DataFrame({"x": values})
    result = generalize(quasi, Promise(k=2), anyone(quasi), **options)
    return result.hierarchies["x"].to_text().splitlines()


def test_edges_are_round_and_steps_follow_the_calendar():
    assert "20;[20, 22);[20, 25);[20, 30);[20, 40);[0, 40);[0, 100);*" in hierarchy_of(range(100))
    days = pl.date_range(dt.date(2019, 1, 1), dt.date(2020, 12, 31), eager=True)
    assert hierarchy_of(days)[424].split(";")[:3] == [
        "2020-02-29",
        "[2020-02-01, 2020-03-01)",
        "[2020-01-01, 2020-04-01)",
    ]
    codes = ["02138", "02139", "02141", "02141", "10001", "10001"]
    assert hierarchy_of(codes, codes=["x"])[0] == "02138;0213*;021**;*"


@pytest.mark.parametrize("method", ["generalize", "lattice"])
@given(values=columns("category"), k=st.integers(2, 3))
def test_no_rare_category_is_named(method, values, k):
    quasi = pl.DataFrame({"x": values, "same": "yes"})
    result = generalize(quasi, Promise(k=k), anyone(quasi), method=method)
    holders = Counter(values)
    assert all(holders[value] >= k for value in named_values(result.labels["x"], values))
    for meaning in result.meanings.columns["x"].labels.values():
        assert all(holders[value] >= k for value in meaning.values)
    assert min(Counter(result.labels["x"]).values()) >= k


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_labels_come_back_from_a_file_as_written(tmp_path, suffix):
    quasi = pl.DataFrame(
        {"small": [1, 3, 2, 2, -7, -9, None, 12], "kind": [*"aabb", "=c", "=c", "d", None]}
    )
    labels = generalize(quasi, Promise(k=2), anyone(quasi)).labels
    write_table(labels, tmp_path / f"out.{suffix}")
    assert read_table(tmp_path / f"out.{suffix}").frame.equals(labels)
    assert not any(re.fullmatch(r"-?\d+-+\d+", label) for label in labels["small"].drop_nulls())


@pytest.mark.parametrize(
    ("value", "true", "false"),
    [
        (20, ["20", "[20, 25)", "*"], ["[15, 20)", "21", None, "twenty", "[a, b)"]),
        (0.3, ["[0.3, 0.4)"], ["[0.2, 0.3)"]),
        (-1.5, ["[-2, -1)", "-1.5"], ["[-1, 0)", "1.5"]),
        (2**53 + 1, [str(2**53 + 1)], [str(2**53)]),
        (dt.date(2020, 2, 1), ["[2020-02-01, 2020-03-01)"], ["[2020-01-01, 2020-02-01)"]),
        (dt.time(23, 30), ["[12:00:00, 24:00:00)"], ["[00:00:00, 12:00:00)"]),
        ("02138", ["021**", "{02138 | 02139}"], ["022**", "2138", "{021 | 38}", None]),
        ("a | b", ['{"a | b" | c}'], ["{a | b}"]),
        ("(other)", ['{"(other)"}', "(other)"], ["{a | (blank)}"]),
    ],
)
def test_the_check_tells_true_labels_from_false(value, true, false):
    original = pl.DataFrame({"x": [value]})
    for label in true + false:
        labels = pl.DataFrame({"x": [label]}, {"x": pl.String})
        assert untrue_rows(original, labels) == (label in false), label


def test_the_check_counts_blanks_in_bands_and_named_values_called_other():
    original = pl.DataFrame({"n": [1, None, 2, 3], "c": ["a", "b", "a", "z"]})
    labels = pl.DataFrame({"n": ["[0, 5)"] * 4, "c": ["a", "(other)", "(other)", "(other)"]})
    assert untrue_rows(original, labels) == 2
    assert named_values(pl.Series(["{a | (other)}", "z", "*"]), original["c"]).sort().to_list() == [
        "a",
        "z",
    ]
