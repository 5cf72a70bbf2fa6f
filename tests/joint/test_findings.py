"""Rules, tables and statistics."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from karakasa import joint
from karakasa.crypto.garbling import open_circuit
from karakasa.errors import InputError
from karakasa.joint.crosstabs import is_associated
from karakasa.joint.standouts import isolating
from tests.sides import in_session, paired

WORDS = ["sex", "town", "plan"]


def itemset_counts(rows):
    counts = {}
    for row in rows.select(WORDS).iter_rows(named=True):
        items = [f"{name} = {value}" for name, value in row.items() if value is not None]
        for size in (1, 2, 3):
            for chosen in map(frozenset, combinations(items, size)):
                counts[chosen] = counts.get(chosen, 0) + 1
    return counts


@pytest.mark.parametrize(("support", "least"), [(0.1, 20), (0.001, 5)])
def test_rules_match_brute_force_and_show_no_count(people, schema, support, least):
    rows = people(200)
    options = {"schema": schema, "columns": WORDS, "support": support, "confidence": 0.5}
    first, second = (o.result for o in paired(joint.rules, rows[:70], rows[70:], **options))
    counts = {items: n for items, n in itemset_counts(rows).items() if n >= least}
    assert set(map(frozenset, first.itemsets["items"])) == set(counts)
    assert {(frozenset(left), right) for left, right in first.rules.iter_rows()} == {
        (items - {item}, item)
        for items, n in counts.items()
        for item in items
        if len(items) > 1 and 2 * n >= counts[items - {item}]
    }
    assert first.to_json() == second.to_json()
    assert first.supports is None


def test_rule_counts_are_withheld_where_a_side_has_too_few(people, schema):
    rows = people(200)
    options = {"schema": schema, "columns": WORDS, "counts": True}
    found = paired(joint.rules, rows[:30], rows[30:], **options)[0].result
    ours, theirs = itemset_counts(rows[:30]), itemset_counts(rows[30:])
    supports = {frozenset(items): support for items, support, *_ in found.itemsets.rows()}
    shares = {items: (ours.get(items, 0), theirs.get(items, 0)) for items in supports}
    for items, support in supports.items():
        rounded = sum(5 * round(share / 5) for share in shares[items])
        assert support == (None if min(shares[items]) < 5 else rounded / 200)
    assert 0 < found.itemsets["support"].null_count() < len(found.itemsets)


def test_no_difference_of_rule_counts_shows_one_person(schema, wire):
    """With or without one woman in the east, the other side is sent the same counts."""
    options, sent = {"schema": schema, "columns": "sex,town", "counts": True}, []
    for women in (1, 0):
        ours, theirs = crossed([20, 20, women, 20, 20, 20]), crossed([20] * 6)
        found = paired(joint.rules, ours, theirs, **options)[1].result
        sent.append((found.to_json(), wire()[0][-2]))
    assert sent[0] == sent[1]
    assert np.frombuffer(sent[0][1])[0] == 100
    exact = paired(joint.rules, ours[1:], theirs, **options, min_people=1)[1].result
    assert exact.itemsets["support"][0] == 99 / 219


def test_the_messages_of_rules_depend_on_the_result_alone(people, schema, sizes):
    rows, seen = people(200), []
    for ours, theirs in ((rows[:100], rows[100:]), (rows[:1], pl.concat([rows] * 7)[1:])):
        found = paired(joint.rules, ours, theirs, schema=schema, support=0.1)[0].result
        seen.append((found.to_json(), sizes()))
    assert seen[0] == seen[1]


def crossed(counts):
    cells = [(sex, town) for sex in "FM" for town in ("north", "south", "east")]
    rows = [cell for cell, n in zip(cells, counts, strict=True) for _ in range(n)]
    return pl.DataFrame(rows, ["sex", "town"], orient="row")


def test_a_table_withholds_cells_and_gives_only_the_verdict(schema, sizes):
    results = []
    for small in (4, 0):
        ours, theirs = crossed([50, 5, 9, small, 40, 70]), crossed([5, 5, small, 90, 60, 70])
        got = paired(joint.table, ours, theirs, schema=schema, columns="sex,town")
        assert got[0].result == got[1].result
        results.append((got[0].result, sizes()))
    table = results[0][0]
    assert [cell["count"] for cell in table.cells] == [55, 10, None, None, None, 100, 140, None]
    assert (table.test.significant, table.test.chi_square, table.test.p_value) == (True, None, None)
    assert results[0] == results[1]


def test_a_table_with_no_small_cell_has_the_whole_test(schema):
    schema["columns"]["town"]["values"].remove("nowhere")
    ours, theirs = [9, 5, 9, 8, 40, 7], [5, 5, 6, 9, 6, 7]
    got = paired(joint.table, crossed(ours), crossed(theirs), schema=schema, columns="sex,town")
    expected = chi2_contingency(np.add(ours, theirs).reshape(2, 3))
    assert got[0].result.test.p_value == pytest.approx(expected.pvalue)


def test_the_hidden_verdict_is_scipys_on_both_sides_of_five_percent():
    large = 2**23
    tables = np.array(
        [
            [[20, 10, 0], [12, 18, 0]],  # significant only if the empty column is left out
            [[20, 10, 0], [13, 17, 0]],
            [[0, 0, 0], [1, 2, 3]],
            [[large + 2839, large - 2839, 0], [large - 2839, large + 2839, 0]],
            [[large + 2838, large - 2838, 0], [large - 2838, large + 2838, 0]],
        ]
    )

    def work(session, own):
        circuit = open_circuit(session)
        return [is_associated(circuit, table) for table in own]

    filled = (table[table.any(axis=1)][:, table.any(axis=0)] for table in tables)
    expected = [chi2_contingency(table, correction=False).pvalue < 0.05 for table in filled]
    assert expected == [True, False, False, True, False]
    assert in_session(work, tables // 2, tables - tables // 2) == [expected, expected]


def test_statistics_are_those_of_the_pooled_rows(people, schema):
    rows = people(400, blanks=0.1).with_columns(pl.col("age") + 10**9)
    got = paired(joint.stats, rows[:150], rows[150:], schema=schema)[1].result
    for name in ("age", "score"):
        column = got.columns[name]
        assert column.count == rows[name].count()
        assert column.mean.value == pytest.approx(rows[name].mean(), rel=1e-12)
        assert column.variance.value == pytest.approx(rows[name].var(), rel=1e-6)
    both = rows.select("age", "score").drop_nulls().to_numpy().T
    assert got.correlations["age", "score"].value == pytest.approx(np.corrcoef(both)[0, 1])


def test_a_column_of_four_people_never_goes_on_the_wire(people, schema, wire):
    ours = people(40, blanks=0).with_columns(score=pl.Series([0.1875] * 4 + [None] * 36))
    got = paired(joint.stats, ours, people(40, blanks=0), schema=schema)[1].result
    assert (got.columns["score"].count, got.columns["score"].mean) == (None, None)
    assert (got.columns["age"].count, got.correlations["age", "score"]) == (80, None)
    assert np.float64(0.75).tobytes() not in b"".join(wire()[0])


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_columns_are_refused_just_when_deleting_a_few_rows_lowers_their_rank(seed, min_people):
    values = np.random.default_rng(seed).choice([0.0, 0, 1, 2], (9, 4))
    kept, rank = np.ones((9, 1)), np.linalg.matrix_rank
    others = np.array(list(combinations(range(9), 10 - min_people)))
    for column, refused in zip(values.T, isolating(values, min_people), strict=True):
        with_it = np.column_stack([kept, column])
        assert refused == (rank(with_it[others]).min() < rank(with_it))
        kept = kept if refused else with_it


def their_view(ours, **options):
    """What the other side learns, when its own columns are all unremarkable."""
    random = np.random.default_rng(0)
    ours = pl.DataFrame({**ours, "pay": random.normal(500, 90, 100)}).fill_nan(None)
    theirs = pl.DataFrame({name: random.normal(size=100) for name in ours.columns})
    schema = {"columns": {name: {"range": [0, 1], "bins": 2} for name in ours.columns}}
    return paired(joint.stats, ours, theirs, schema=schema, **options)[1].result


def flag(start, stop):
    return np.isin(np.arange(100), range(start, stop)).astype(float)


@pytest.mark.parametrize(("people", "shown"), [(0, 1), (1, 0), (4, 0), (5, 1), (96, 0)])
def test_a_rare_flag_does_not_give_away_the_records_that_have_it(people, shown):
    """The sum of flag x pay is the pay of those who have the flag."""
    got = their_view({"flag": flag(0, people)})
    assert (got.columns["flag"].mean is not None) == shown
    assert (got.correlations["flag", "pay"] is not None) == shown
    assert got.columns["pay"].count == 200


def blank_in(start, stop):
    return np.where(flag(start, stop), np.nan, np.random.default_rng(start).normal(size=100))


def test_one_blank_withholds_only_its_own_columns_pairs():
    got = their_view({"age": blank_in(0, 0), "bonus": blank_in(1, 2)})
    assert got.columns["bonus"].count == 199
    assert [pair for pair, r in got.correlations.items() if r] == [("age", "pay")]


def test_pairs_with_blanks_use_the_same_rows_and_leave_no_few_outside():
    got = their_view({"age": blank_in(0, 10), "bonus": blank_in(5, 20)})
    assert all(got.correlations.values())
    assert got.notes[0].endswith("the rows that have none: 180 or more.")
    got = their_view({"age": blank_in(0, 10), "bonus": blank_in(1, 20)})
    assert [pair for pair, r in got.correlations.items() if r] == [("age", "pay")]


@pytest.mark.parametrize("others", [{}, {"rest": blank_in(10, 80), "last": blank_in(80, 100)}])
def test_columns_with_no_blank_keep_their_correlation_over_all_rows(others):
    """Two of the six who lack an age have the flag. With `others`, hardly a row is complete."""
    columns = {"age": blank_in(0, 6), "flag": flag(4, 50), **others}
    got, exact = their_view(columns), their_view(columns, min_people=0)
    assert got.correlations["age", "flag"] is None
    assert got.correlations["flag", "pay"] == exact.correlations["flag", "pay"] is not None


def test_no_mix_of_columns_differs_from_the_complete_rows_in_a_few():
    """first + second + complete is 1 in all rows but one, and each is multiplied by pay."""
    got = their_view({"age": blank_in(0, 30), "first": flag(0, 15), "second": flag(15, 29)})
    assert got.correlations["second", "pay"] is None
    assert None not in (got.correlations["first", "pay"], got.correlations["age", "pay"])


def test_blanks_do_not_make_a_mix_of_columns_rare():
    """Where bonus is given, the two flags differ in one row."""
    got = their_view({"first": flag(0, 40), "second": flag(0, 50), "bonus": blank_in(41, 60)})
    assert got.correlations["second", "bonus"] is None
    assert got.correlations["first", "bonus"] is not None


def test_sums_that_can_be_solved_for_a_small_count_are_withheld():
    grades = flag(0, 50) + flag(0, 1)
    got = their_view({"first": flag(0, 40), "second": flag(39, 70), "grade": grades})
    assert got.correlations["first", "second"] is None
    assert got.correlations["second", "pay"] is not None
    assert got.columns["grade"].mean is None


@pytest.mark.parametrize(
    "second",
    [flag(0, 41), flag(0, 44), flag(40, 97), np.arange(100.0) + 1e9 * flag(7, 9)],
    ids=["one row apart", "four apart", "the rest of a one-hot code", "values that dwarf the rest"],
)
def test_no_mix_of_columns_picks_out_a_few_rows(second):
    columns = {"first": flag(0, 40), "second": second}
    got = their_view(columns)
    assert (got.columns["second"].mean, got.correlations["second", "pay"]) == (None, None)
    assert got.correlations["first", "pay"] is not None
    assert their_view(columns, min_people=0).correlations["second", "pay"] is not None


def test_statistics_refuse_a_category(people, schema):
    with pytest.raises(InputError, match="'sex' is not declared as a number"):
        joint.stats(people(9), None, schema=schema, columns="age,sex")
