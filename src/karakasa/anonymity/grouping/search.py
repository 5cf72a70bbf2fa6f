"""Simulated annealing over groups that keep the promise, and go on keeping it."""

import math
from functools import partial

import numpy as np

from karakasa.anonymity.constraint import Constraint, Floats, Ints, Scratch
from karakasa.anonymity.grouping.lanes import Padded, apart
from karakasa.anonymity.grouping.ledger import NOBODY, Ledger, in_blocks, settle, would_keep
from karakasa.anonymity.grouping.moves import SAMPLE, dissolve, exchange, found, is_checked
from karakasa.anonymity.grouping.problem import Problem
from karakasa.anonymity.grouping.splitting import split_large
from karakasa.kernels import bare_kernel, step
from karakasa.progress import Advance

NEIGHBOURS = 14
HURRIED_NEIGHBOURS = 9
HURRIED_HEAT = 0.6  # of the usual: there is no time to cool from more
HURRIED_MELT = 5.0  # times the heat
PASSES = 3  # over the rows in each round
SPLIT_EVERY = 12  # rounds
WIDE_SHARE = 0.02  # of the groups: those with most scatter may dissolve into any others


def anneal(
    problem: Problem,
    groups: Ints,
    heats: Floats,
    rng: np.random.Generator,
    advance: Advance = lambda _rounds: None,
) -> Ints:
    """One round of new blocks at each heat."""
    constraint, guarded = problem.constraint, problem.guarded
    # A short run gains from dissolving some groups at a loss: their rows give others room to move.
    # Such groups seldom form again, so in a long run or under a guard they would dwindle away.
    hurried = len(heats) < SPLIT_EVERY and not guarded and problem.k <= SAMPLE
    melt, reach = (HURRIED_MELT, HURRIED_NEIGHBOURS) if hurried else (0.0, NEIGHBOURS)
    heats = heats * (HURRIED_HEAT if hurried else 1)

    def work(heat: float, ledger: Ledger, scratch: Scratch, seed: int) -> None:
        count = int(np.count_nonzero(ledger.size))
        neighbours = np.zeros((count, min(reach, count - 1)), np.int32)
        gaps, limits = np.full(neighbours.shape, np.inf), np.full(count, np.inf)
        _find_neighbours(ledger.centre, neighbours, gaps, limits)
        everyone = np.arange(count, dtype=np.int32)
        wide = np.sort(ledger.scatter)[-2 - int(WIDE_SHARE * count)]
        _sweep(ledger, neighbours, everyone, wide, constraint, scratch, guarded, heat, melt, seed)

    for number, heat in enumerate(heats):
        if number % SPLIT_EVERY == 2:
            groups = split_large(problem, groups, rng)
        groups = in_blocks(problem, groups, rng, partial(work, float(heat)))
        advance(1)
    return groups


@bare_kernel
def _find_neighbours(centre: Padded, neighbours: Ints, gaps: Floats, limits: Floats) -> None:
    """The nearest groups to each, nearest first. `limits` repeats the last of each one's gaps."""
    # Going back from each group meets close ones early, which spares most insertions.
    for group in range(len(neighbours)):
        for other in range(group - 1, -1, -1):
            distance = apart(centre, group, centre, other)
            if distance < limits[group]:
                limits[group] = _insert(neighbours, gaps, group, other, distance)
            if distance < limits[other]:
                limits[other] = _insert(neighbours, gaps, other, group, distance)


@step
def _insert(neighbours: Ints, gaps: Floats, group: int, other: int, distance: float) -> float:
    hole = neighbours.shape[1] - 1
    while hole > 0 and gaps[group, hole - 1] > distance:
        gaps[group, hole] = gaps[group, hole - 1]
        neighbours[group, hole] = neighbours[group, hole - 1]
        hole -= 1
    gaps[group, hole], neighbours[group, hole] = distance, other
    return gaps[group, -1]  # type: ignore[no-any-return]


@bare_kernel
def _sweep(
    ledger: Ledger,
    neighbours: Ints,
    everyone: Ints,
    wide: float,
    constraint: Constraint,
    scratch: Scratch,
    guarded: bool,
    heat: float,
    melt: float,
    seed: int,
) -> None:
    """Give each row its turns to move, and then each group a turn to bud and one to dissolve."""
    np.random.seed(seed)
    k, size = constraint.k, ledger.size
    for _ in range(PASSES):
        for row in range(len(ledger.group)):
            near, warmth = neighbours[ledger.group[row]], _warmth(heat)
            settle(ledger, exchange(ledger, row, near, warmth, guarded, constraint, scratch))
    unused = len(everyone)  # a group founded here rests until the next round finds its neighbours
    for group in everyone:
        near = neighbours[group]
        if size[group] > k and k <= SAMPLE and unused < len(size):
            kept = found(ledger, group, near, unused, k)
            settle(ledger, kept and (not guarded or _all_keep(ledger, constraint, scratch)))
            unused += size[unused] > 0
        if size[group]:
            # A group that straddles two clumps has its centre in neither, and may know only one.
            near = everyone if ledger.scatter[group] > wide else near
            kept = dissolve(ledger, group, near, melt * _warmth(heat))
            settle(ledger, kept and (not guarded or _all_keep(ledger, constraint, scratch)))


@step
def _warmth(heat: float) -> float:
    """How far uphill one change may go: exponential, as in Metropolis's rule."""
    return -heat * math.log(1 - np.random.random()) if heat else 0.0


@step
def _all_keep(ledger: Ledger, constraint: Constraint, scratch: Scratch) -> bool:
    """Whether every group that the journal's rows left or joined is seen to keep the promise."""
    journal, size = ledger.journal, ledger.size
    checked = -1
    for entry in range(1, journal[0, 0] + 1):
        for group in (journal[entry, 1], ledger.group[journal[entry, 0]]):
            if size[group] and group != checked:
                if not is_checked(size[group]):
                    return False
                if not would_keep(ledger, group, NOBODY, NOBODY, constraint, scratch):
                    return False
                checked = group
    return True
