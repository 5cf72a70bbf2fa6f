"""A first grouping for local recoding: split from the top for as long as the promise holds."""

import numpy as np

from karakasa.anonymity.constraint import Floats, Ints, members_of
from karakasa.anonymity.generalization.forest import UNUSABLE, Forest
from karakasa.anonymity.generalization.judge import Judge, passes
from karakasa.kernels import bare_kernel, step

_SHUFFLES = 4
_CELLS_A_CALL = 20_000_000  # under a second, so that an interrupt is heard


def split_down(forest: Forest, judge: Judge, blocks: Ints) -> tuple[Ints, Ints]:
    """The units in order of group, and each one's group. Each block must keep the promise.

    Groups that were split apart late are close in that order.
    """
    order, bounds = members_of(blocks)
    stop = np.zeros(len(order), np.int32)
    stop[bounds[:-1]] = bounds[1:]
    child, found, spare = np.empty((3, len(order)), np.int32)
    tally = np.zeros(len(forest.loss), np.int32)
    gain = np.empty(len(forest.tops))
    begin = 0
    while begin < len(order):
        begin = _split_some(forest, judge, begin, order, stop, child, found, spare, tally, gain)
    return order, np.cumsum(stop > 0, dtype=np.int32) - 1


@bare_kernel
def _split_some(
    forest: Forest,
    judge: Judge,
    begin: int,
    order: Ints,
    stop: Ints,
    child: Ints,
    found: Ints,
    spare: Ints,
    tally: Ints,
    gain: Floats,
) -> int:
    """Split the groups from `begin` on, for a while. Returns where to go on from.

    A group is `order[begin:stop[begin]]`, and `stop` is 0 where no group begins.
    """
    cells, k = 0, judge.constraint.k
    while begin < len(order) and cells < _CELLS_A_CALL:
        units = order[begin : stop[begin]]
        cells += len(units) * len(gain)
        was_split = False
        if len(units) >= 2 * k:
            for column in range(len(gain)):
                gain[column] = _children(forest, column, units, k, child, found, tally)
            while not was_split:
                best = 0
                for column in range(len(gain)):
                    best = column if gain[column] > gain[best] else best
                if gain[best] <= 0:
                    break
                gain[best] = 0
                _children(forest, best, units, k, child, found, tally)
                parts = _sort_by(child, units, found, spare, tally)
                was_split = _pool(judge, units, found[:parts], spare, stop[begin:], begin)
            was_split = was_split or _halve(judge, units, stop[begin:], begin)
        if not was_split:
            begin = stop[begin]
    return begin


@step
def _children(
    forest: Forest, column: int, units: Ints, k: int, child: Ints, found: Ints, tally: Ints
) -> float:
    """Put in `child` each unit's label one level below the group's. Returns what a split gains."""
    starts, above = forest.starts[column], forest.above
    first, level = starts[units[0]], 0
    for unit in units:
        while above[level, starts[unit]] != above[level, first] or above[level, first] == UNUSABLE:
            level += 1
    if level == 0:
        return 0.0
    parts = 0
    for place in range(len(units)):
        child[place] = found[parts] = node = above[level - 1, starts[units[place]]]
        parts += tally[node] == 0
        tally[node] += 1
    gain, loss = 0.0, forest.loss[above[level, first]]
    for node in found[:parts]:
        if node != UNUSABLE and tally[node] >= k:
            gain += tally[node] * (loss - forest.loss[node])
        tally[node] = 0
    return gain


@step
def _sort_by(keys: Ints, units: Ints, ends: Ints, spare: Ints, tally: Ints) -> int:
    """Bring equal keys together. Fills `ends` with where each run stops, and counts the runs."""
    parts = 0
    for key in keys[: len(units)]:
        ends[parts] = key
        parts += tally[key] == 0
        tally[key] += 1
    end = 0
    for key in ends[:parts]:
        tally[key], end = end, end + tally[key]
    for place in range(len(units)):
        spare[tally[keys[place]]] = units[place]
        tally[keys[place]] += 1
    for part in range(parts):
        key = ends[part]
        ends[part], tally[key] = tally[key], 0
    for place in range(len(units)):
        units[place] = spare[place]
    return parts


@step
def _pool(judge: Judge, units: Ints, ends: Ints, spare: Ints, stop: Ints, offset: int) -> bool:
    """Split off the runs that pass and pool the rest. False if that leaves one group.

    A pool that fails takes in the smallest runs, by doubling the size that a run must have.
    """
    least = judge.constraint.k
    while least < len(units):
        front, back, begin = 0, len(units), 0
        for end in ends:
            alone = end - begin >= least and passes(judge, units[begin:end])
            if alone:
                stop[front] = offset + front + end - begin
                place, front = front, front + end - begin
            else:
                place = back = back - (end - begin)
            for unit in units[begin:end]:
                spare[place] = unit
                place += 1
            begin = end
        if front and (front == len(units) or passes(judge, spare[front : len(units)])):
            if front < len(units):
                stop[front] = offset + len(units)
            for place in range(len(units)):
                units[place] = spare[place]
            return bool(stop[0] < offset + len(units))
        for place in range(len(units)):
            stop[place] = 0
        stop[0] = offset + len(units)
        least = 2 * least if front else len(units)
    return False


@step
def _halve(judge: Judge, units: Ints, stop: Ints, offset: int) -> bool:
    """Cut in two as the units lie, or else shuffled. A cut never adds to the loss."""
    half, state = len(units) // 2, offset + 1
    for _ in range(_SHUFFLES + 1):
        if passes(judge, units[:half]) and passes(judge, units[half:]):
            stop[0], stop[half] = offset + half, offset + len(units)
            return True
        for place in range(1, len(units)):
            state = state * 48271 % 2147483647
            other = state % (place + 1)
            units[place], units[other] = units[other], units[place]
    return False
