"""What every grouper must do, whatever the table and the promise."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from karakasa import microaggregate
from karakasa.anonymity.grouping import form_groups, mend, peeling
from karakasa.anonymity.promise import Promise, Subjects
from karakasa.errors import InputError
from tests.grouping.oracle import judge, loss, secret

every_grouper = pytest.mark.parametrize("method", ["cluster", "mdav", "oka"])
pytestmark = pytest.mark.usefixtures("little_effort")

ROWS = 400
RNG = np.random.default_rng(0)
CLOUD = RNG.standard_normal((ROWS, 3))
SHAPES = {
    "cloud": CLOUD,
    "one column": CLOUD[:, 0],
    "heavy tails": RNG.standard_cauchy((ROWS, 3)) ** 3,
    "all equal": np.ones((ROWS, 2)),
    "all equal but one": np.eye(ROWS, 1),
    "few values": RNG.integers(3, size=(ROWS, 4)),
    "indicators": np.eye(40, dtype=bool)[RNG.integers(40, size=ROWS)],
    "huge": CLOUD * 1e300,
    "single precision, by columns": np.asfortranarray(CLOUD, np.float32),
}
LABEL = secret(CLOUD[:, 0] + RNG.standard_normal(ROWS) > 1)
GRADE = secret(np.round(CLOUD[:, 1] + RNG.standard_normal(ROWS)).clip(-2, 2))
INCOME = secret(CLOUD[:, 2] + RNG.standard_normal(ROWS), ordered=True, band_width=80)
PROMISES = {
    "distinct": (Promise(k=4, l=2), (LABEL,)),
    "rare": (Promise(k=4, l=2), (secret(np.arange(ROWS) % 100 == 0),)),
    "entropy": (Promise(k=4, l=3, diversity="entropy"), (GRADE,)),
    "recursive": (Promise(k=4, l=2, diversity="recursive", c=1.5), (GRADE,)),
    "close": (Promise(k=4, t=0.1), (LABEL,)),
    "close in order": (Promise(k=4, l=2, t=0.15), (INCOME,)),
    "several": (Promise(k=3, l=2), (LABEL, GRADE, INCOME)),
}
PEOPLE = {
    "one row each": None,
    "five visits each": np.argsort(np.argsort(CLOUD[:, 0])).astype(np.int32) // 5,
    "one frequent visitor": np.maximum(np.arange(ROWS, dtype=np.int32) - 150, 0),
}


def assert_kept(groups, promise, subjects):
    keeps = judge(promise, subjects)
    assert groups.dtype == np.int32
    assert groups.shape == (subjects.rows,)
    assert groups.min() == 0
    assert all(keeps(np.flatnonzero(groups == group)) for group in range(groups.max() + 1))


@every_grouper
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("k", [2, 7, 150, ROWS])
def test_groups_hold_k_rows_and_the_input_is_untouched(method, shape, k):
    before = SHAPES[shape].copy()
    groups = microaggregate(SHAPES[shape], k, method)
    assert len(groups) == ROWS
    assert np.bincount(groups).min() >= k
    assert np.array_equal(SHAPES[shape], before)


@every_grouper
@pytest.mark.parametrize("asked", PROMISES)
@pytest.mark.parametrize("people", PEOPLE)
def test_groups_keep_the_promise_and_stay_small(method, asked, people):
    promise, secrets = PROMISES[asked]
    subjects = Subjects(ROWS, PEOPLE[people], secrets)
    groups = form_groups(CLOUD, promise, subjects, method=method)
    assert_kept(groups, promise, subjects)
    assert groups.max() + 1 >= (3 if asked == "rare" else 12)


@every_grouper
@given(
    rows=st.lists(st.tuples(*[st.integers(0, 4)] * 3, st.integers(0, 9)), min_size=6, max_size=40),
    k=st.integers(2, 4),
    l=st.integers(1, 3),
    t=st.sampled_from([None, 0.0, 0.21]),
    ordered=st.booleans(),
)
def test_any_small_table_that_can_keep_the_promise_does(method, rows, k, l, t, ordered):
    table, promise = np.array(rows), Promise(k=k, l=l, t=t)
    subjects = Subjects(len(table), table[:, 3].astype(np.int32), (secret(table[:, 2], ordered),))
    assume(judge(promise, subjects)(range(len(table))))
    assert_kept(form_groups(table[:, :2], promise, subjects, method=method), promise, subjects)


@every_grouper
def test_many_blocks_give_the_same_groups_on_any_number_of_threads(method, monkeypatch):
    points = np.random.default_rng(1).standard_normal((8000, 2))
    subjects, promise = Subjects(8000, None, (secret(points[:, 0] > 1.5),)), Promise(k=3, l=2)
    monkeypatch.setattr(peeling, "BLOCK_ROWS", 0)
    monkeypatch.setattr(peeling, "STRETCH", 700)
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(form_groups(points, promise, subjects, method=method))
    assert np.array_equal(*results)
    assert_kept(results[0], promise, subjects)


@every_grouper
def test_large_offsets_cost_no_precision(method):
    far = CLOUD + 1e9
    near = loss(CLOUD, microaggregate(CLOUD, 4, method))
    assert loss(CLOUD, microaggregate(far, 4, method)) == pytest.approx(near, rel=0.05)


@pytest.mark.parametrize("method", ["cluster", "oka"])
def test_a_seed_chooses_among_groupings(method):
    first, again, other = (microaggregate(CLOUD, 4, method, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("asked", PROMISES)
def test_mending_keeps_groups_whole(asked):
    promise, secrets = PROMISES[asked]
    subjects = Subjects(ROWS, None, secrets)
    before = microaggregate(CLOUD, 2, "mdav") * 7 - 1
    after = mend(CLOUD, before, promise, subjects)
    assert_kept(after, promise, subjects)
    assert len(set(zip(before, after, strict=True))) == len(set(before))


def test_mending_merges_with_the_nearest_and_leaves_the_rest():
    points = np.array([[0.0], [1], [10], [11], [12], [30], [31]])
    groups = mend(points, np.array([0, 0, 1, 1, 2, 3, 3]), Promise(k=2), Subjects(7))
    assert groups.tolist() == [0, 0, 1, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((CLOUD, 1), "from 2 to"),
        ((CLOUD, ROWS + 1), "from 2 to"),
        ((CLOUD, 2.5), "whole number"),
        (([[1, 2], [3, np.inf]], 2), "row 1, column 1"),
        (([[1, None], [3, 4]], 2), "row 0, column 1"),
        (([["a"], ["b"]], 2), "real numbers"),
        (([[1, 2], [3]], 2), "real numbers"),
        ((np.zeros((0, 3)), 2), "shape"),
        ((np.zeros((3, 3, 3)), 2), "shape"),
        ((CLOUD, 2, "mdva"), "Did you mean 'mdav'"),
        ((CLOUD, 2, "cluster", "most"), "no effort"),
        ((CLOUD, 2, "mdav", "best"), "does not apply"),
        ((CLOUD, 2, "cluster", "normal", -1), "seed"),
        ((np.zeros(400_000), 2, "oka"), "square of the rows"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        microaggregate(*arguments)
