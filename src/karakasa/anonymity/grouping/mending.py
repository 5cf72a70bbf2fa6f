"""Make every group keep the promise, by merging those that fail or lending them a row."""

import math

import numpy as np
from numpy.typing import NDArray

from karakasa.anonymity.constraint import Constraint, Ints, Scratch, passing
from karakasa.anonymity.grouping.lanes import apart
from karakasa.anonymity.grouping.ledger import (
    NOBODY,
    Ledger,
    in_blocks,
    settle,
    transfer,
    would_keep,
)
from karakasa.anonymity.grouping.problem import Problem
from karakasa.kernels import bare_kernel, step

# The trade between loss and bias. A group that lacks a secret value can borrow a row that has it,
# or merge with a neighbour. Borrowing loses less, but it carries rare labels into places where they
# do not occur, and a model trained on the release believes them. Merging only blurs. So a loan's
# cost counts this many times over: 1 weighs loss alone, and infinity never borrows.
DRAG_PENALTY = 2.0

LENDING_ROUNDS = 8  # Loans could go round in a circle. Mergers must come to an end.
SCANNED = 128  # rows of a lender that are looked at


def merge_failing(
    problem: Problem, groups: Ints, rng: np.random.Generator, *, lend: bool = False
) -> Ints:
    """Groups that all pass, or else one group. Unless rows are lent, groups stay whole."""
    constraint = problem.constraint
    rounds = 0 if lend and len(constraint.bands) else LENDING_ROUNDS
    # A lender may fall one short of k. It then fails, and is merged in the next round.
    lenient = constraint._replace(k=constraint.k - 1)
    row_passes = np.empty(len(groups), np.bool_)

    def work(ledger: Ledger, scratch: Scratch, _seed: int) -> None:
        passes = row_passes[ledger.origin[ledger.head[ledger.size > 0]]]
        failing = np.flatnonzero(~passes)
        failing = failing[np.argsort(ledger.size[failing], kind="stable")]
        holder = np.full(int(ledger.stratum.max()) + 1, -1, np.int32)
        drag = DRAG_PENALTY if rounds < LENDING_ROUNDS else math.inf
        _repair(ledger, failing, passes, holder, drag, constraint, lenient, scratch)

    while groups.any() and not passing(constraint, groups).take(groups, out=row_passes).all():
        groups = in_blocks(problem, groups, rng, work)
        rounds += 1
    return groups


@bare_kernel
def _repair(
    ledger: Ledger,
    failing: NDArray[np.intp],
    passes: NDArray[np.bool_],
    holder: Ints,
    drag: float,
    constraint: Constraint,
    lenient: Constraint,
    scratch: Scratch,
) -> None:
    """Give each failing group one loan or one merger."""
    size = ledger.size
    for group in failing:
        if passes[group]:
            continue
        # Ward's cost: merging groups of sizes a and b adds ab / (a + b) of their centres' gap.
        nearest, least = -1, np.inf
        for other in range(len(passes)):
            if size[other] and other != group:
                cost = apart(ledger.centre, group, ledger.centre, other)
                cost *= size[group] / (size[group] + size[other]) * size[other]
                if cost < least:
                    nearest, least = other, cost
        if drag < np.inf and size[group] >= constraint.k:
            row = _cheapest_loan(ledger, group, passes, holder, least / drag)
            if (
                row != NOBODY
                and would_keep(ledger, group, NOBODY, row, constraint, scratch)
                and would_keep(ledger, ledger.group[row], row, NOBODY, lenient, scratch)
            ):
                transfer(ledger, row, group)
                settle(ledger, True)
                continue
        if nearest >= 0:
            while size[group]:
                transfer(ledger, ledger.head[group], nearest)
            settle(ledger, True)
            passes[nearest] = True  # It may well do now. The next round will tell.


@step
def _cheapest_loan(
    ledger: Ledger, group: int, passes: NDArray[np.bool_], holder: Ints, limit: float
) -> int:
    """The nearest row of a stratum that the group lacks, if any costs under `limit`."""
    size, ring, stratum = ledger.size, ledger.ring, ledger.stratum
    row = ledger.head[group]
    for _ in range(size[group]):
        holder[stratum[row]] = group
        row = ring[row, 1]
    best = NOBODY
    for lender in range(len(passes)):
        if not passes[lender] or size[lender] < 2:
            continue
        reach = 2 * (limit + ledger.scatter[lender] / size[lender])
        if apart(ledger.centre, group, ledger.centre, lender) > reach:
            continue
        row, offers, offer, least = ledger.head[lender], 0, NOBODY, limit
        for _ in range(size[lender] if size[lender] < SCANNED else SCANNED):
            if holder[stratum[row]] != group:
                offers += 1
                cost = apart(ledger.points, row, ledger.centre, group)
                cost -= apart(ledger.points, row, ledger.centre, lender)
                if cost < least:
                    offer, least = row, cost
            row = ring[row, 1]
        if offers > 1 and offer != NOBODY:  # the lender needs one itself
            best, limit = offer, least
    return best
