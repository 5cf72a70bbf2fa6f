"""With next to no noise, results equal those from the plain rows. With noise, intervals hold."""

from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import karakasa
from karakasa.errors import InputError
from karakasa.survey import counting, gates, growing, queries
from tests.survey.study import HUGE, SCHEMA, counts, people


@pytest.mark.parametrize(
    "columns", [["ill"], ["smoker", "ill"], ["ill", "region"], ["region", "ill", "smoker"]]
)
def test_a_table_counts_every_person(study, columns):
    outcome = study.analyst().table(columns, epsilon=HUGE)
    assert counts(outcome.result) == Counter(study.rows.select(columns).rows())
    assert outcome.people == 600
    assert outcome.traffic.received > 600


@pytest.mark.parametrize("size", [2, 4, 8])
def test_every_width_of_word_gives_the_same_counts(study, monkeypatch, size):
    monkeypatch.setattr(counting.Counting, "word_sizes", (size,))
    monkeypatch.setattr(queries, "_PEOPLE_MOST", 250)
    monkeypatch.setattr(gates, "_BLOCKS_AT_ONCE", 750)
    table = study.analyst().table("smoker,region,ill", epsilon=HUGE).result
    assert counts(table) == Counter(study.rows.select("smoker", "region", "ill").rows())


@pytest.mark.parametrize("width", [6, 11, 16, 256])
def test_wide_questions_are_counted_through_their_digits(start, width):
    values = {"wide": {"values": list(range(width))}, "only": {"values": ["x"]}}
    rows = pl.DataFrame({"wide": [*range(width), *range(0, width, 3), 1, 1], "only": "x"})
    analyst = start(rows, schema={"version": 1, "columns": values}).analyst()
    outcome = analyst.table(epsilon=HUGE)
    assert counts(outcome.result) == Counter(rows.rows())
    assert outcome.traffic.received < 300 * width * len(rows)


def test_a_word_has_room_for_everyone_and_the_noise(study):
    prepared = queries.Table(wires=(0,)).prepare(study.survey.wiring)
    cases = [(65_000, 10**6), (65_500, 10**6), (100, 1000)]
    assert [prepared.word_bytes(*case) for case in cases] == [2, 4, 4]


def test_counts_past_half_of_a_narrow_word_do_not_wrap(study, monkeypatch):
    run = counting.Counting.run
    monkeypatch.setattr(counting.Counting, "run", lambda *given: run(*given) * 100)
    with study.inquiry() as (inquiry, _):
        inquiry.pay("hundredfold", 10**13)
        found, _ = inquiry.run(queries.Table(wires=(4,)), 10**13, most=60_000)
    assert found[0] == 100 * (study.rows["ill"] == "no").sum() > 2**15


def test_numbers_are_counted_in_their_bins(study):
    table = study.analyst().table("age,dose,ill,smoker", epsilon=HUGE).result
    by_age = Counter()
    for cell in table.cells:
        by_age[cell["age"]] += cell["count"]
    assert list(by_age.values()) == np.histogram(study.rows["age"], 4, (20, 80))[0].tolist()
    blank = sum(cell["count"] for cell in table.cells if cell["dose"] is None)
    assert blank == study.rows["dose"].null_count()


def test_statistics_match_numpy_though_blanks_depend_on_age(study):
    found = study.analyst().stats("dose,age", epsilon=HUGE).result
    for name, column in found.columns.items():
        values = study.rows[name].drop_nulls().to_numpy()
        assert column.count == len(values)
        assert column.mean.value == pytest.approx(values.mean(), abs=0.08)
        assert column.variance.value == pytest.approx(values.var(ddof=1), rel=0.03)
    pairs = study.rows.select("dose", "age").drop_nulls().to_numpy()
    assert found.correlations["dose", "age"].value == pytest.approx(
        np.corrcoef(pairs.T)[0, 1], abs=0.012
    )


def test_numbers_outside_the_range_count_at_its_ends(start):
    schema = {"version": 1, "columns": {"x": {"range": [0, 10]}}}
    study = start(pl.DataFrame({"x": [-1e9] * 5 + [1e9] * 15}), schema=schema)
    assert study.analyst().stats(epsilon=HUGE).result.columns["x"].mean.value == pytest.approx(
        7.5, abs=1e-3
    )


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("ill", {"max_depth": 3}),
        ("ill", {"max_depth": 0}),
        ("region", {"max_depth": 4, "min_rows": 40, "min_leaf": 9}),
    ],
)
def test_the_tree_is_the_plain_tree(study, target, options):
    tree = study.analyst().tree(target, epsilon=HUGE, **options).result
    plain = karakasa.train(study.rows, target=target, model="tree", schema=SCHEMA, **options)
    assert tree.nodes == plain.nodes


def test_a_level_too_wide_for_one_query_keeps_its_largest_nodes(study, monkeypatch):
    monkeypatch.setattr(growing, "MAX_GROUPS", 5)
    tree = study.analyst().tree("ill", epsilon=HUGE + 1).result
    assert "largest 1 " in tree.notes[0]
    assert sum(hasattr(node, "children") for node in tree.nodes) == 3


def test_itemsets_match_brute_force(study):
    names = ["smoker", "region", "ill"]
    found = study.analyst().rules(names, epsilon=HUGE, support=0.06).result
    held = Counter()
    for row in study.rows.select(names).iter_rows(named=True):
        items = [f"{name} = {value}" for name, value in row.items() if value]
        held.update(each for size in (1, 2, 3) for each in combinations(items, size))
    expected = {items: count / 600 for items, count in held.items() if count / 600 >= 0.06}
    assert {tuple(items): support for items, support in found.itemsets.rows()} == expected
    assert len(found.rules)


def test_a_search_that_outgrows_a_query_keeps_what_it_found(study, monkeypatch):
    monkeypatch.setattr(queries, "MAX_CELLS", 20)
    found = study.analyst().rules(epsilon=HUGE).result
    assert "stopped before itemsets of 2" in found.notes[0]
    assert len(found.itemsets) > 10


def test_itemsets_lost_in_noise_are_left_out_and_said_so(study):
    found = study.analyst().rules(epsilon=0.01).result
    assert "cannot be told from noise" in found.notes[0]
    assert len(found.itemsets) < 8


def test_intervals_cover_the_truth(study):
    analyst, covered = study.analyst(), []
    truth = Counter(study.rows.select("region", "ill").rows())
    for step in range(20):
        cells = analyst.table("region,ill", epsilon=0.3 + step / 1000).result.cells
        covered += [
            c["count_low"] <= truth[c["region"], c["ill"]] <= c["count_high"] for c in cells
        ]
        mean = analyst.stats("age", epsilon=0.1 + step / 1000).result.columns["age"].mean
        covered.append(mean.low <= study.rows["age"].mean() <= mean.high)
        assert mean.high - mean.low > 6  # sampling alone gives under 3
    assert np.mean(covered) > 0.82


def test_a_noisy_tree_still_predicts(study):
    tree = study.analyst().tree("ill", "smoker,age", epsilon=30, max_depth=2).result
    fresh = people(2000, seed=1)
    assert (tree.predict(fresh) == fresh["ill"].to_numpy()).mean() > 0.8


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda a: a.table("smokr", epsilon=1), "Did you mean 'smoker'"),
        (lambda a: a.table("ill", epsilon=0), "--epsilon must be"),
        (lambda a: a.table("ill", epsilon=float("inf")), "--epsilon must be"),
        (lambda a: a.table("ill", epsilon=float("nan")), "--epsilon must be"),
        (lambda a: a.stats("age,ill", epsilon=1), "'ill' is not a number"),
        (lambda a: a.tree("ill", "ill", epsilon=1), "no column to predict"),
        (lambda a: a.rules(epsilon=1, support=2), "--support"),
    ],
)
def test_a_bad_query_is_refused_before_any_record_is_read(study, tmp_path, ask, message):
    with pytest.raises(InputError, match=message):
        ask(study.analyst(tmp_path / "missing"))
