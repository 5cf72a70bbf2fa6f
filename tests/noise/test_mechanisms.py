"""Each mechanism's ε, found by listing the chance of every report for every answer."""

import math
import subprocess
import sys
from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats

from karakasa import noise
from karakasa.errors import InputError
from karakasa.noise.channels import noisy_channel
from karakasa.noise.design import design
from karakasa.noise.mechanisms import DELTA, STEPS, Additive, Unary, Window
from karakasa.tables.schema import read_schema

COLUMNS = {
    "number": {"edges": [0, 1, 10, 100]},
    "blank number": {"range": [-1, 1], "blank": True},
    "two": {"values": ["a", "b"]},
    "blank two": {"values": ["a", "b"], "blank": True},
    "many": {"values": list(range(11)), "blank": True},
}
ANSWERS = {"number": 9.9, "blank number": None, "two": "B", "blank two": None, "many": 9}


def planned(name, **strength):
    return design(read_schema({"columns": {name: COLUMNS[name]}}), **strength).columns[name]


def worst_log_ratio(chances):
    return np.log(chances.max(axis=0) / chances.min(axis=0)).max()


def window_chances(column):
    """`report` is constant between these draws, as the test with small weights shows."""
    window = column.mechanism
    sizes = np.array([window.low] * window.reports + [window.high - window.low] * window.width)
    assert sizes.sum() == window.total
    answers = [*range(column.blank_answer - window.width + 1)]
    rows = []
    for answer in answers + [column.blank_answer] * column.declared.blank:
        first, last = (window.report(answer, sizes.cumsum() - back) for back in (sizes, 1))
        assert (first == last).all()
        rows.append(np.bincount(first, sizes) / window.total)
    return np.array(rows)


def unary_chances(unary):
    """The chance of a set bit, over every outcome of the random bits, if true and if not."""
    draws = np.array(list(product((0, 1), repeat=unary.precision + 1)), np.uint8).T
    other, own = (unary.report(np.uint8(bit), iter(draws)).mean() for bit in (0, 1))
    reports = np.array(list(product((0, 1), repeat=unary.bits)))
    ones = np.where(np.eye(unary.bits), own, other)[:, None]
    return np.where(reports, ones, 1 - ones).prod(axis=2)


def test_every_draw_of_a_small_window():
    window = Window(reports=7, width=3, low=2, high=5)
    for answer in range(5):
        counts = np.bincount([window.report(answer, draw) for draw in range(window.total)])
        assert counts.tolist() == [5 if answer <= r < answer + 3 else 2 for r in range(7)]


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("epsilon", [0.05, 0.5, 1, 3, 20])
def test_the_true_epsilon_is_within_the_one_asked_for(name, epsilon):
    column = planned(name, epsilon=epsilon)
    is_unary = isinstance(column.mechanism, Unary)
    true = worst_log_ratio(unary_chances(column.mechanism) if is_unary else window_chances(column))
    assert 0.99 * epsilon <= true <= epsilon
    assert true == pytest.approx(column.mechanism.epsilon)


def test_a_category_beside_added_noise_states_its_true_epsilon():
    column = planned("many", gaussian=100)
    assert worst_log_ratio(window_chances(column)) == pytest.approx(column.mechanism.epsilon)


@pytest.mark.parametrize("percent", [25, 100, 200, 1000])
def test_gaussian_noise_states_its_true_epsilon(percent):
    mechanism = Additive(kind="gaussian", percent=percent)
    reports = np.arange(-12 * STEPS, 12 * STEPS)
    low, high = (-((reports - at) ** 2) / (2 * STEPS**2) for at in (0, mechanism.span))

    def delta(epsilon):
        return (np.exp(low) - np.exp(high + epsilon)).clip(min=0).sum() / np.exp(low).sum()

    assert delta(mechanism.epsilon) <= DELTA < delta(mechanism.epsilon - 0.02)


@pytest.mark.parametrize("kind", ["gaussian", "uniform"])
def test_a_percentage_is_the_width_of_the_noises_95_percent_interval(kind):
    frame, schema = pl.DataFrame({"x": [30] * 50_000}), {"columns": {"x": {"range": [20, 80]}}}
    noisy = noise.simulate(frame, schema=schema, seed=0, **{kind: 50})
    assert np.quantile(noisy.frame["x"], [0.025, 0.975]) == pytest.approx([15, 45], abs=0.3)
    assert math.isinf(noisy.manifest.epsilon) == (kind == "uniform")


def test_a_record_and_a_table_both_follow_the_channel():
    schema, rows = {"columns": COLUMNS}, 3000
    respondent = noise.Respondent(schema, epsilon=5)
    records = [respondent.randomize({**ANSWERS, "name": "x"}) for _ in range(rows)]
    assert list(records[0]) == [*COLUMNS, "_noise"]
    collected = noise.collect(records, schema=schema, epsilon=5)
    applied = noise.apply(pl.DataFrame([ANSWERS] * rows), schema=schema, epsilon=5)
    assert collected.manifest == applied.manifest
    for noisy, (name, column) in product((collected, applied), applied.manifest.columns.items()):
        channel = noisy_channel(noisy.frame[name], column)
        if name == "number":
            places = np.array(column.grid.points)
            state = np.searchsorted(places, 9.9)
            upper = (9.9 - places[state - 1]) / (places[state] - places[state - 1])
            chances = [1 - upper, upper] @ channel.matrix[state - 1 : state + 1]
        else:
            chances = channel.matrix[{"two": 1, "many": 9}.get(name, -1)]
        tails = stats.binom(rows, chances)
        assert min(tails.cdf(channel.counts).min(), tails.sf(channel.counts - 1).min()) > 1e-10


@pytest.mark.parametrize(("values", "rows"), [(8, 50), (21, 200_000), (64, 50), (70, 50)])
def test_unary_reports_are_sorted_and_stay_in_their_rows(values, rows):
    answers = np.arange(rows) % values
    schema = {"columns": {"x": {"values": list(range(values))}}}
    frame = pl.DataFrame({"x": answers, "kept": answers})
    noisy = noise.apply(frame, schema=schema, epsilon=0.6, keep="kept")
    assert noisy.frame.equals(noisy.frame.sort(pl.all()))
    assert noise.apply(frame[:50], schema=schema, epsilon=0.6).frame["x"].is_sorted()
    bits = noisy_channel(noisy.frame["x"], noisy.manifest.columns["x"]).bits(slice(None))
    own = bits[np.arange(rows), noisy.frame["kept"]].sum()
    assert stats.binomtest(own, rows).pvalue > 1e-9


@pytest.mark.parametrize("cell", ["x0g00", "y0000", "x000", "x00000", "x0 00", None])
def test_a_damaged_unary_report_is_refused(cell):
    with pytest.raises(InputError, match="Row 2 of column"):
        noisy_channel(pl.Series(["x0100", cell]), planned("many", epsilon=1))


def test_one_record_needs_neither_numpy_nor_polars():
    code = (
        "import sys, karakasa;"
        f"karakasa.noise.randomize({ANSWERS}, schema={{'columns': {COLUMNS}}}, epsilon=1);"
        "sys.exit('numpy' in sys.modules or 'polars' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
