"""The default grouper: groups peeled from the outside in, repaired, and then annealed."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from karakasa import progress
from karakasa.anonymity.constraint import Floats, Ints, passing
from karakasa.anonymity.grouping.geometry import Points, centres_of
from karakasa.anonymity.grouping.ledger import BLOCK_GROUPS
from karakasa.anonymity.grouping.mending import merge_failing
from karakasa.anonymity.grouping.peeling import first_groups
from karakasa.anonymity.grouping.problem import Problem
from karakasa.anonymity.grouping.search import PASSES, anneal
from karakasa.anonymity.grouping.splitting import split_large
from karakasa.anonymity.numbering import renumber
from karakasa.threads import in_threads

HOTTEST = 0.7
FULL_HEAT_K = 10  # see `_cooling`
RESUMED_ROUNDS = 3
REPAIR_ROUNDS = 3  # more, to smooth out what repairs leave
SHORT_TRY = 36  # rounds, beyond which a cooling gains little
REHEATS = (1.0, 0.6)  # shares of the usual heat, for each pair of tries under the best effort
SLACK = 0.2  # see `repaired`


class Effort(NamedTuple):
    """A budget counted in work, not seconds, so that the result does not depend on the machine."""

    turns: int  # rows x passes for a table of 10 columns; a wider one gets fewer
    least: int  # rounds, however large the table is
    most: int  # and however small

    def rounds(self, points: Points) -> int:
        rows, columns = points.shape
        affordable = self.turns * 40 // (30 + columns) // (PASSES * rows)
        # A tiny table is soon solved.
        return max(self.least, min(affordable, self.most, max(SHORT_TRY, 12 * rows)))


NORMAL = Effort(turns=300_000, least=3, most=SHORT_TRY)
BEST = Effort(turns=30_000_000, least=100, most=20_000)


def cluster(problem: Problem, best: bool, rng: np.random.Generator) -> Ints:
    """A group for each row, in time that grows little faster than the rows."""
    groups = improved(problem, drafted(problem, rng), rng, NORMAL.rounds(problem.points))
    return _bettered(problem, groups, rng) if best else groups


def drafted(problem: Problem, rng: np.random.Generator) -> Ints:
    """Groups that keep the promise, and have yet to be annealed."""
    points = problem.points
    if problem.telling:
        # Otherwise every group would start with one value of the secret, and have to be merged.
        points = points.copy()
        points[:, list(problem.telling)] = 0
    groups = first_groups(points, problem.k, rng)
    with progress.task("Repairing groups"):
        return repaired(problem, groups, rng)


def improved(
    problem: Problem, groups: Ints, rng: np.random.Generator, rounds: int = RESUMED_ROUNDS
) -> Ints:
    """Groups that lose no more than these, which must each keep the promise already."""
    heats = _cooling(rounds + problem.guarded * REPAIR_ROUNDS, problem.k)
    with progress.task("Improving groups", len(heats)) as advance:
        tried = anneal(problem, groups, heats, rng, advance)
        return min([groups, tried], key=lambda g: centres_of(problem.points, g)[1].sum())


def _bettered(problem: Problem, groups: Ints, rng: np.random.Generator) -> Ints:
    """Two slow coolings, then many quick ones, keeping each part that comes out better."""
    rounds = BEST.rounds(problem.points) // len(REHEATS)
    slow, quick = 2 * rounds // 3, 2 * SHORT_TRY
    lengths = [slow] + [quick] * ((rounds - slow) // quick)
    with progress.task("Improving groups", sum(lengths) * len(REHEATS)) as advance:
        for length in lengths:
            schedules = [share * _cooling(length, problem.k) for share in REHEATS]
            for tried in _tries(problem, groups, schedules, rng, advance):
                groups = _better_parts(problem.points, groups, tried)
    return groups


def _tries(
    problem: Problem,
    groups: Ints,
    schedules: list[Floats],
    rng: np.random.Generator,
    advance: progress.Advance,
) -> list[Ints]:
    """Anneal the same groups under each schedule of heats, side by side."""
    rngs = rng.spawn(len(schedules))
    tries = [groups] * len(schedules)

    def carry_on(start: int, index: int) -> Ints:
        heats = schedules[index][start : start + SHORT_TRY]
        return anneal(problem, tries[index], heats, rngs[index], advance)

    # Ctrl-C must wait for threads, so they work in stretches. Many blocks fill the cores anyway.
    side_by_side = in_threads if groups.max() < 4 * BLOCK_GROUPS else map
    for start in range(0, len(schedules[0]), SHORT_TRY):
        tries = list(side_by_side(partial(carry_on, start), range(len(tries))))
    return tries


def _better_parts(points: Points, first: Ints, second: Ints) -> Ints:
    """Wherever some groups of each cover the very same rows, those with less scatter."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    scatters = [centres_of(points, groups)[1] for groups in (first, second)]
    second = second + len(scatters[0])
    count = sum(map(len, scatters))
    overlaps = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    _, part = connected_components(overlaps, directed=False)
    gain = np.bincount(part, np.concatenate([scatters[0], -scatters[1]]))
    return renumber(np.where(gain[part[first]] > 0, second, first))


def repaired(problem: Problem, groups: Ints, rng: np.random.Generator) -> Ints:
    """Groups like these that keep the promise."""
    constraint = problem.constraint
    if passing(constraint, groups).all():
        return groups
    if constraint.t < math.inf or constraint.c or constraint.entropy:
        # A large group that only just meets a bound on shares can never be cut, for rounding
        # fails one half. So the first merging and cutting aims a little inside the bounds.
        strict = constraint._replace(
            t=constraint.t * (1 - SLACK),
            c=constraint.c * (1 - SLACK / 2),
            entropy=constraint.entropy * (1 + SLACK / 4),
        )
        cautious = replace(problem, constraint=strict)
        groups = split_large(cautious, merge_failing(cautious, groups, rng, lend=True), rng)
    else:
        groups = merge_failing(problem, groups, rng, lend=True)
    return split_large(problem, groups, rng)


def _cooling(rounds: int, k: int) -> Floats:
    """Heats that fall to 0, and stay there for the last rounds. A short run starts cooler."""
    heat = min(HOTTEST, 0.12 * rounds**0.35)
    # One row moves the centre of a large group little, so the same heat would stir it far more.
    heat *= min(1, FULL_HEAT_K / k)
    return np.linspace(heat, -heat / 12, rounds).clip(0)
