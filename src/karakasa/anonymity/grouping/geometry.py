"""Distances, centres and principal axes.

Distances are always taken from differences, never from |a|² - 2ab + |b|², so a large offset or an
outlier costs the other rows no precision.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from karakasa.anonymity.constraint import Floats, Ints, members_of
from karakasa.kernels import bare_kernel, step, summing_step
from karakasa.threads import in_threads

Points: TypeAlias = NDArray[np.floating]

AXIS_SAMPLE = 256  # rows that are enough to find a group's long axis


@summing_step
def gap(first: Points, i: int, second: Points, j: int) -> float:
    """The squared distance from first[i] to second[j]."""
    total = 0.0
    for column in range(first.shape[1]):
        # Unsigned indices spare the test for counting from the end.
        difference = first[np.uint64(i), column] - second[np.uint64(j), column]
        total += difference * difference
    return total


@step
def select(gaps: Floats, count: int, nearest: Ints) -> None:
    """Fill `nearest` with the places of the smallest of gaps[:count], as a heap, largest first."""
    size = len(nearest)
    limit = np.inf
    for place in range(count):
        distance = gaps[place]
        if place < size:
            hole = place
            while hole and gaps[nearest[(hole - 1) >> 1]] < distance:
                nearest[hole] = nearest[(hole - 1) >> 1]
                hole = (hole - 1) >> 1
        elif distance < limit:
            hole = 0
            while 2 * hole + 1 < size:
                child = 2 * hole + 1
                if child + 1 < size and gaps[nearest[child + 1]] > gaps[nearest[child]]:
                    child += 1
                if gaps[nearest[child]] <= distance:
                    break
                nearest[hole] = nearest[child]
                hole = child
        else:
            continue
        nearest[hole] = place
        limit = gaps[nearest[0]]


def centres_of(points: Points, groups: Ints, count: int = 0) -> tuple[Floats, Floats]:
    """Each group's mean, and its scatter: the sum of squared distances from that mean."""
    sizes = np.bincount(groups, minlength=count)
    centres, scatter = np.zeros((len(sizes), points.shape[1])), np.zeros(len(sizes))
    _accumulate(points, groups, np.zeros(len(sizes)), centres, scatter)
    return centres, scatter


@bare_kernel
def _accumulate(
    points: Points, groups: Ints, sizes: Floats, centres: Floats, scatter: Floats
) -> None:
    """Welford's update, under which equal rows have a scatter of exactly 0."""
    for row in range(len(points)):
        group = groups[row]
        sizes[group] += 1
        share = 1 / sizes[group]
        if share < 1:
            scatter[group] += (1 - share) * gap(points, row, centres, group)
        for column in range(points.shape[1]):
            centres[group, column] += share * (points[row, column] - centres[group, column])


def ranks_within(groups: NDArray[np.integer], order: NDArray[np.integer]) -> Floats:
    """How far through its own group each row comes in `order`, from 0 to 1."""
    places, bounds = members_of(groups[order])
    sizes = np.diff(bounds)
    rank = np.arange(len(order)) + 0.5 - np.repeat(bounds[:-1], sizes)
    ranks = np.empty(len(order))
    ranks[order[places]] = rank / np.repeat(sizes, sizes)
    return ranks


def along_axes(points: Points, rows: Ints, groups: Ints, rng: np.random.Generator) -> Floats:
    """Where each of `rows` lies along a long axis of its group, measured from about the centre.

    The axis is a random one after a few steps of power iteration.
    """
    places, bounds = members_of(groups)
    start = rng.standard_normal(points.shape[1:])
    sorted_positions, positions = np.empty((2, len(rows)))
    work = np.empty((3, points.shape[1]))
    _project(points, rows[places], bounds, start, 4, work, sorted_positions)
    positions[places] = sorted_positions
    return positions


@bare_kernel
def _project(
    points: Points,
    rows: Ints,
    bounds: NDArray[np.int64],
    start: Floats,
    turns: int,
    work: Floats,
    positions: Floats,
) -> None:
    centre, axis, turned = work[0], work[1], work[2]
    columns = range(len(start))
    for group in range(len(bounds) - 1):
        first, stop = bounds[group], bounds[group + 1]
        sample = range(first, stop, 1 + (stop - first) // AXIS_SAMPLE)
        for column in columns:
            centre[column], axis[column], turned[column] = 0, start[column], 0
        for count, place in enumerate(sample):
            share = 1 / (count + 1)
            for column in columns:
                centre[column] += share * (points[rows[place], column] - centre[column])
        for _ in range(turns):
            for place in sample:
                reach = _reach(points, rows[place], centre, axis)
                for column in columns:
                    turned[column] += reach * (points[rows[place], column] - centre[column])
            length = 0.0
            for column in columns:
                length += abs(turned[column])
            for column in columns:
                if length > 0:
                    axis[column], turned[column] = turned[column] / length, 0
        for place in range(first, stop):
            positions[place] = _reach(points, rows[place], centre, axis)


@summing_step
def _reach(points: Points, row: int, centre: Floats, axis: Floats) -> float:
    total = 0.0
    for column in range(len(axis)):
        total += (points[row, column] - centre[column]) * axis[column]
    return total


def blocks_of(points: Points, largest: int, rng: np.random.Generator) -> list[Ints]:
    """The rows, in compact blocks of at most `largest`. Each call draws other borders."""

    def halve(job: tuple[Ints, Floats, float]) -> list[Ints]:
        rows, start, share = job
        if len(rows) <= largest:
            return [rows]
        positions, work = np.empty(len(rows)), np.empty((3, len(start)))
        _project(points, rows, np.array([0, len(rows)]), start, 2, work, positions)
        cut = int(share * len(rows))
        return [np.sort(half) for half in np.split(rows[np.argpartition(positions, cut)], [cut])]

    blocks: list[Ints] = [np.arange(len(points), dtype=np.int32)]
    while max(map(len, blocks)) > largest:
        jobs = [(b, rng.standard_normal(points.shape[1:]), rng.uniform(0.4, 0.6)) for b in blocks]
        halved = in_threads(halve, jobs) if len(points) > 100_000 else map(halve, jobs)
        blocks = [half for halves in halved for half in halves]
    return blocks
