"""How much the groupers lose, against brute force, plain restatements and published figures."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest

from benchmarks.bench_grouping import PUBLISHED_MDAV, SIZES, reference_table
from karakasa import microaggregate
from karakasa.anonymity.grouping import form_groups
from karakasa.anonymity.numbering import renumber
from karakasa.anonymity.promise import Promise, Subjects
from tests.grouping.oracle import judge, loss, secret


def as_sets(groups):
    return {frozenset(np.flatnonzero(groups == group).tolist()) for group in set(groups)}


def least_loss(points, keeps):
    """The best of all partitions whose groups pass `keeps`."""

    def scatter(rows):
        return ((points[rows] - points[rows].mean(axis=0)) ** 2).sum()

    @cache
    def cost(rows):
        return scatter(list(rows)) if keeps(rows) else np.inf

    @cache
    def best(left):
        if not left:
            return 0
        return min(
            cost((left[0], *others)) + best(tuple(row for row in left[1:] if row not in others))
            for size in range(len(left))
            for others in combinations(left[1:], size)
        )

    return 100 * best(tuple(range(len(points)))) / scatter(slice(None))


@pytest.mark.parametrize("promise", [Promise(k=2), Promise(k=3), Promise(k=2, l=2)], ids=str)
def test_tiny_tables_come_close_to_the_optimum(promise):
    ratios = []
    for seed in range(8):
        points = np.random.default_rng(seed).standard_normal((9, 2))
        subjects = Subjects(9, None, (secret(np.arange(9) < 4),))
        found = loss(points, form_groups(points, promise, subjects, effort="best"))
        ratios.append(found / least_loss(points, judge(promise, subjects)))
    assert np.median(ratios) == pytest.approx(1)
    assert max(ratios) < 1.25


def test_a_leftover_row_joins_its_own_side():
    assert as_sets(microaggregate([2, 3, 3, 20, 21], 2)) == {
        frozenset({0, 1, 2}),
        frozenset({3, 4}),
    }


def test_clumps_of_any_size_above_k_are_found():
    rng = np.random.default_rng(0)
    clump = np.repeat(np.arange(60), rng.integers(5, 10, 60))
    points = rng.standard_normal((60, 4))[clump] + 1e-3 * rng.standard_normal((len(clump), 4))
    assert as_sets(microaggregate(points, 5)) == as_sets(clump)


def test_rows_with_k_copies_lose_nothing():
    points = np.random.default_rng(0).integers(5, size=(20_000, 4))
    assert loss(points, microaggregate(points, 5)) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(("rows", "k"), [(200, 3), (205, 4), (209, 10), (11, 4), (7, 4)])
def test_mdav_is_the_published_procedure(rows, k):
    points = np.random.default_rng(rows).standard_normal((rows, 3))
    left, expected = list(range(rows)), set()

    def by_distance(point):
        return sorted(left, key=lambda row: ((points[row] - point) ** 2).sum())

    def take_around_farthest_from(point):
        seed = points[by_distance(point)[-1]]
        group = by_distance(seed)[:k]
        expected.add(frozenset(group))
        left[:] = set(left) - set(group)
        return seed

    while len(left) >= 3 * k:
        take_around_farthest_from(take_around_farthest_from(points[left].mean(axis=0)))
    if len(left) >= 2 * k:
        take_around_farthest_from(points[left].mean(axis=0))
    assert as_sets(microaggregate(points, k, "mdav")) == expected | {frozenset(left)}


@pytest.mark.parametrize(("rows", "k"), [(90, 3), (103, 5)])
def test_oka_is_the_published_procedure(rows, k):
    points = np.random.default_rng(rows).standard_normal((rows, 3))
    order = np.random.default_rng(5).permutation(rows).tolist()
    groups = [[row] for row in order[: rows // k]]

    def distance(row, group):
        return np.linalg.norm(points[row] - points[group].mean(axis=0))

    for row in order[rows // k :]:
        min(groups, key=lambda group: len(group) * distance(row, group)).append(row)
    groups = [sorted(group, key=lambda row: distance(row, group)) for group in groups]
    loose = {row for group in groups for row in group[k:]}
    groups = [group[:k] for group in groups]
    for row in sorted(loose, key=order.index):
        short = [group for group in groups if len(group) < k]
        min(short or groups, key=lambda group: distance(row, group)).append(row)
    assert as_sets(microaggregate(points, k, "oka", seed=5)) == set(map(frozenset, groups))


@pytest.mark.parametrize("name", PUBLISHED_MDAV)
@pytest.mark.parametrize("k", SIZES)
def test_published_losses(public_data, name, k):
    points = reference_table(public_data / f"{name}.csv")
    published = PUBLISHED_MDAV[name][SIZES.index(k)]
    assert loss(points, microaggregate(points, k, "mdav")) == pytest.approx(published, rel=0.005)
    assert loss(points, microaggregate(points, k)) <= 0.92 * published


@pytest.mark.parametrize("k", [3, 5, 100])
def test_the_default_beats_mdav_across_blocks(k):
    points = np.random.default_rng(0).standard_normal((12_000, 6))
    default, mdav = (loss(points, microaggregate(points, k, m)) for m in ("cluster", "mdav"))
    assert default < 0.97 * mdav


@pytest.mark.usefixtures("little_effort")
@pytest.mark.parametrize("columns", [2, 10, 30])
@pytest.mark.parametrize("k", [2, 3])
def test_the_default_beats_mdav_at_small_k(columns, k):
    points = np.random.default_rng(0).standard_normal((5000, columns))
    default, mdav = (loss(points, microaggregate(points, k, m)) for m in ("cluster", "mdav"))
    assert default < 0.99 * mdav


def test_no_group_straddles_two_distant_clumps():
    points = np.random.default_rng(0).standard_normal((2000, 3))
    points[:1001, 0] += 100
    groups = microaggregate(points, 5)
    assert not set(groups[:1001]) & set(groups[1001:])


def test_an_outlier_costs_the_other_rows_nothing():
    points = np.random.default_rng(0).standard_normal((1000, 3))
    together = microaggregate(np.vstack([points, 1e12 + points[:5]]), 5)
    assert loss(points, renumber(together[:1000])) < 1.05 * loss(points, microaggregate(points, 5))


@pytest.mark.usefixtures("little_effort")
def test_the_best_effort_improves_on_the_normal():
    points = np.random.default_rng(0).standard_normal((600, 5))
    normal, best = (loss(points, microaggregate(points, 4, effort=e)) for e in ("normal", "best"))
    assert best < normal


@pytest.mark.parametrize("method", ["cluster", "mdav", "oka"])
def test_a_rare_value_costs_little_more_than_the_group_size_it_forces(method):
    points = np.random.default_rng(0).standard_normal((5000, 2))
    subjects = Subjects(5000, None, (secret(np.arange(5000) % 100 == 0),))
    groups = form_groups(points, Promise(k=5, l=2), subjects, method=method)
    assert loss(points, groups) < 1.3 * loss(points, microaggregate(points, 100, "mdav"))


def test_knowing_which_coordinates_are_the_secret_loses_less():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=4000)
    points = np.hstack([rng.standard_normal((4000, 4)), 1.2 * np.eye(3)[labels]])
    asked = points, Promise(k=5, l=2), Subjects(4000, None, (secret(labels),))
    told, untold = (loss(points, form_groups(*asked, telling=at)) for at in ([4, 5, 6], []))
    assert told < 0.95 * untold
