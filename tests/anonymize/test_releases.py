import datetime
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import karakasa
from karakasa.anonymity import microaggregation
from karakasa.errors import CheckFailedError, InputError, UnreachableError
from tests.anonymize.oracle import fewest_different, groups, smallest_group

QUASI = ["age", "weight", "born", "region", "smoker"]
METHODS = ["cluster", "mdav", "oka"]


@pytest.mark.parametrize("method", METHODS)
def test_a_mixed_table_keeps_its_kinds_and_its_promise(patients, method):
    table = karakasa.anonymize(patients, k=6, target="outcome", method=method).table
    assert table.schema == patients.schema
    assert smallest_group(table, QUASI) >= 6
    assert fewest_different(table, QUASI, table["outcome"]) == 2
    assert Counter(table["outcome"]) == Counter(patients["outcome"])
    assert all(round(weight, 1) == weight for weight in table["weight"].drop_nulls())
    assert table["age"].mean() == pytest.approx(patients["age"].mean(), abs=0.3)


def test_each_row_takes_the_mean_of_its_own_group():
    table = karakasa.anonymize(pl.DataFrame({"x": [20, 2, 3, 22, 4]}), k=2).table
    assert table["x"].to_list() == [3, 3, 3, 21, 21]


def test_nobody_is_left_alone():
    table = karakasa.anonymize(pl.DataFrame({"x": [2, 3, 3, 20, 21]}), k=2).table
    assert sorted(map(len, groups(table, ["x"]))) == [2, 3]


def test_a_rare_category_leaves_no_lone_blank():
    status = ["single", "single", "married", "married", "widowed"]
    table = karakasa.anonymize(pl.DataFrame({"status": status}), k=2).table
    assert smallest_group(table, ["status"]) >= 2
    assert set(table["status"]) == {"single", "married"}


def test_a_value_under_k_people_is_not_released_even_where_it_wins_its_group():
    data = pl.DataFrame({"x": [0] * 5 + [99] * 5, "job": ["clerk"] * 6 + ["astronaut"] * 4})
    assert set(karakasa.anonymize(data, k=5).table["job"]) == {"clerk"}


def test_a_mean_is_never_one_persons_own_value():
    data = pl.DataFrame({"x": [0, 0, 9, 9], "income": [None, 12_345, 70, 72]})
    assert 12_345 not in karakasa.anonymize(data, k=2).table["income"]


def test_the_source_order_leaves_no_trace(patients):
    shuffled = patients.sample(fraction=1, shuffle=True, seed=3)
    first, second = (karakasa.anonymize(d, target="outcome") for d in (patients, shuffled))
    assert first.table.equals(second.table)
    assert first.table.equals(first.table.sort(first.table.columns, nulls_last=True))
    assert first.manifest == second.manifest


def test_numeric_secrets_differ_by_band_not_by_a_cent():
    rng = np.random.default_rng(4)
    age = rng.integers(20, 70, 400)
    data = pl.DataFrame({"age": age, "salary": (age * 1000 + rng.random(400)).round(2)})
    table = karakasa.anonymize(data, sensitive="salary").table
    fifths = np.searchsorted(np.quantile(data["salary"], [0.2, 0.4, 0.6, 0.8]), table["salary"])
    assert fewest_different(table, ["age"], fifths) >= 2
    assert sorted(table["salary"]) == sorted(data["salary"])


def test_l_1_is_plain_k_anonymity_and_loses_less():
    data = pl.DataFrame({"x": np.arange(100) ** 2, "y": ["low"] * 50 + ["high"] * 50})
    plain, diverse = (karakasa.anonymize(data, target="y", l=l) for l in (1, None))
    assert fewest_different(plain.table, ["x"], plain.table["y"]) == 1
    assert plain.manifest.loss < diverse.manifest.loss


def test_the_summary_says_when_a_rare_value_forces_large_groups(patients):
    rare = patients.with_columns(outcome=pl.int_range(300) < 10)
    release = karakasa.anonymize(rare, target="outcome")
    assert release.manifest.groups <= 10
    assert any("forces large groups" in note for note in release.notes)
    assert not any("forces" in n for n in karakasa.anonymize(patients, target="outcome").notes)


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([2**62 + 3 * i**2 for i in range(12)]),
        pl.Series([2**64 - 1 - i**2 for i in range(12)], dtype=pl.UInt64),
        pl.Series([-128, -120, -100, -5, 0, 3, 9, 40, 100, 120, 126, 127], dtype=pl.Int8),
        pl.Series([i**2 * 1e306 for i in range(12)]),
        pl.Series([i**2 / 10 for i in range(12)], dtype=pl.Float32),
        pl.Series([Decimal(i**2) / 100 for i in range(12)], dtype=pl.Decimal(9, 2)),
        pl.Series([datetime.time(i, 7 * i % 60) for i in range(12)]),
        pl.Series(
            [datetime.datetime(2020, 1 + i, 1, i, i) for i in range(12)]
        ).dt.replace_time_zone("Asia/Tokyo"),
    ],
    ids=lambda column: str(column.dtype),
)
def test_extreme_and_exact_types_stay_within_their_group(column):
    release = karakasa.anonymize(pl.DataFrame({"x": column}), k=3, quasi=["x"])
    released = release.table["x"]
    assert released.dtype == column.dtype
    assert released.n_unique() > 1
    for rows in groups(release.table, ["x"]):
        truth = column.gather(release.review.source_rows[rows])
        assert truth.min() <= released[rows[0]] <= truth.max()
    if column.dtype in (pl.Time, pl.Datetime):
        assert set(released.dt.second()) == {0}


@pytest.mark.parametrize(
    ("convert", "kind"), [(pl.DataFrame.to_pandas, pd.DataFrame), (pl.DataFrame.to_arrow, pa.Table)]
)
def test_a_table_comes_back_in_the_kind_it_came_in(patients, convert, kind):
    table = karakasa.anonymize(convert(patients), target="outcome").table
    assert isinstance(table, kind)
    assert len(table) == 300


@pytest.mark.parametrize("method", ["cluster", "generalize"])
@pytest.mark.parametrize("shape", [(10, 70), (60, 200)])
def test_wide_tables(shape, method):
    data = pl.DataFrame(np.random.default_rng(5).normal(size=shape))
    table = karakasa.anonymize(data, k=5, method=method).table
    assert smallest_group(table, table.columns) >= 5
    assert table.n_unique() >= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 301}, "allows k = 300"),
        ({"target": "outcome", "l": 3}, "'outcome' allows only l = 2"),
        ({"target": "outcome", "diversity": "entropy"}, r"allows only entropy l = 1\.8"),
        ({"target": "outcome", "diversity": "recursive", "c": 1.5}, "allows only c above 2"),
    ],
)
def test_what_cannot_be_met_says_what_can(patients, options, message):
    with pytest.raises(UnreachableError, match=message):
        karakasa.anonymize(patients, **options)


def test_a_release_with_nothing_left_is_not_a_success(patients):
    one_case = patients.with_columns(outcome=pl.int_range(300) == 0)
    with pytest.raises(UnreachableError, match=r"Nothing would be left.*l = 1"):
        karakasa.anonymize(one_case, target="outcome")


def test_a_t_that_cannot_be_met_names_one_that_can():
    data = pl.DataFrame({"x": np.arange(23) ** 2, "y": ["a"] * 7 + ["b"] * 16})
    with pytest.raises(UnreachableError, match=r"t = 0\.\d+") as refusal:
        karakasa.anonymize(data, sensitive="y", t=0)
    reachable = float(str(refusal.value).split("t = ")[-1].split()[0].rstrip("."))
    assert karakasa.anonymize(data, sensitive="y", t=reachable).manifest.groups > 1


@pytest.mark.parametrize(
    "options",
    [
        {"method": "mdav", "effort": "best"},
        {"max_suppression": 0.1},
        {"hierarchy": {"age": "age.csv"}},
        {"l": 2},
        {"t": 0.3},
        {"c": 2, "target": "outcome"},
    ],
    ids=str,
)
def test_an_option_that_does_not_apply_is_an_error(patients, options):
    with pytest.raises(InputError, match=r"does not apply|none is named|go together"):
        karakasa.anonymize(patients, **options)


@pytest.mark.parametrize(
    ("size", "message"), [(4, "allows k = 4"), (5, "'outcome' allows only l = 1")]
)
def test_the_checker_stops_a_faulty_grouper(patients, monkeypatch, size, message):
    monkeypatch.setattr(
        microaggregation,
        "form_groups",
        lambda points, *_, **__: np.arange(len(points), dtype=np.int32) // size,
    )
    with pytest.raises(CheckFailedError, match=message):
        karakasa.anonymize(patients, k=5, target="outcome")


def test_the_checker_stops_a_recoder_that_shows_a_rare_value(patients, monkeypatch):
    recode = microaggregation.recode
    monkeypatch.setattr(
        microaggregation,
        "recode",
        lambda *given: recode(*given).with_columns(region=pl.lit("moon")),
    )
    with pytest.raises(CheckFailedError, match="'region' shows a value that fewer than 5"):
        karakasa.anonymize(patients.with_columns(patients["region"].scatter(0, "moon")))


@given(
    rows=st.lists(
        st.tuples(
            st.none() | st.integers(-50, 50),
            st.sampled_from([None, "a", "b", "c", "d", "e"]),
            st.sampled_from([None, "x", "y"]),
        ),
        min_size=6,
        max_size=60,
    ),
    k=st.integers(2, 5),
    method=st.sampled_from(METHODS),
)
def test_any_table_is_released_safely_or_refused(rows, k, method):
    data = pl.DataFrame(rows, {"n": pl.Int64, "c": pl.String, "s": pl.String}, orient="row")
    try:
        table = karakasa.anonymize(data, k, quasi="n,c", sensitive="s", method=method).table
    except UnreachableError:
        assume(False)
    assert smallest_group(table, ["n", "c"]) >= k
    assert fewest_different(table, ["n", "c"], table["s"]) >= 2
    assert all(Counter(data["c"])[value] >= k for value in table["c"].drop_nulls())
    assert Counter(table["s"]) == Counter(data["s"])


def test_limits_in_a_secret_are_released_as_written_and_banded_as_numbers(tmp_path):
    """Neighbours in age have neighbouring results, which as categories would count as diverse."""
    results = ["<0.5"] * 10 + [f"{1 + row / 10:.1f}" for row in range(90)]
    pl.DataFrame({"age": range(100), "crp": results}).write_csv(tmp_path / "a.csv")
    table = karakasa.anonymize(tmp_path / "a.csv", k=2, sensitive="crp").table
    assert sorted(table["crp"]) == sorted(results)
    fifths = [results.index(text) // 20 for text in table["crp"]]
    assert fewest_different(table, ["age"], fifths) == 2


def test_the_summary_names_a_column_that_came_out_mostly_blank():
    rare = [f"clan {row // 2}" for row in range(80)]
    data = pl.DataFrame({"age": range(100), "clan": rare + ["big"] * 20})
    notes = karakasa.anonymize(data, quasi="age,clan").notes
    assert any(note.startswith("clan is blank in 80% of rows") for note in notes)
