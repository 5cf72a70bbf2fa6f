"""The changes that the search tries.

Each looks for a change that lowers the scatter, enters it in the ledger and says whether it did.
The caller keeps the change or takes it back. An exchange has been checked against the promise by
then; the caller checks the others.

Some may go uphill, by `heat` times the scatter per row nearby, so that dense and sparse regions
anneal alike.
"""

import numpy as np

from karakasa.anonymity.constraint import Constraint, Ints, Scratch
from karakasa.anonymity.grouping.lanes import apart, inner
from karakasa.anonymity.grouping.ledger import NOBODY, Ledger, transfer, would_keep
from karakasa.kernels import step

SAMPLE = 24  # rows looked at in a group of any size
CHECKED_ROWS = 256  # on average, to confirm the move of one row
LEAST_GAIN = 1e-5  # relative; anything less is rounding


@step
def exchange(
    ledger: Ledger,
    row: int,
    neighbours: Ints,
    heat: float,
    guarded: bool,
    constraint: Constraint,
    scratch: Scratch,
) -> bool:
    """Move a row to a neighbouring group, or swap it for one there, if the promise allows."""
    points, centre, size, scatter = ledger.points, ledger.centre, ledger.size, ledger.scatter
    home = ledger.group[row]
    if scatter[home] <= 0 and size[home] == constraint.k:
        return False
    own = apart(points, row, centre, home)
    # While it is warm, begin with any neighbour, or rows would only go back and forth.
    first = int(np.random.random() * len(neighbours)) if heat else 0
    place, alike_only = first - len(neighbours), False
    while place < first:
        other = neighbours[place]
        place += 1
        if size[other] == 0:
            continue
        away = apart(points, row, centre, other)
        spread = (scatter[home] + scatter[other]) / (size[home] + size[other])
        allowance = (heat - LEAST_GAIN) * spread
        partner = NOBODY
        moves = size[home] > constraint.k and not alike_only
        if moves:
            change = away * size[other] / (size[other] + 1) - own * size[home] / (size[home] - 1)
            moves = change < allowance
        if not moves:
            # A swap pays only if one of its rows is near the border. The other has its own turn.
            weight = 1 / size[home] + 1 / size[other]
            if 2 * (away - own) >= weight * (away + spread) + allowance:
                continue
            partner = _best_partner(ledger, row, other, weight, allowance, alike_only)
            if partner == NOBODY:
                continue
        if guarded and not (
            is_checked(size[home])
            and is_checked(size[other])
            and would_keep(ledger, home, row, partner, constraint, scratch)
            and would_keep(ledger, other, partner, row, constraint, scratch)
        ):
            if alike_only:
                break
            # If the best exchange breaks the promise, one within a stratum seldom does.
            place, alike_only = place - 1, True
            continue
        transfer(ledger, row, other)
        if partner != NOBODY:
            transfer(ledger, partner, home)
        return True
    return False


@step
def is_checked(size: int) -> bool:
    """Most changes to a huge group are passed over, or checks would turn quadratic."""
    return size <= CHECKED_ROWS or np.random.random() * size < CHECKED_ROWS


@step
def _best_partner(
    ledger: Ledger, row: int, other: int, weight: float, limit: float, alike_only: bool
) -> int:
    """The row of another group whose swap for this one costs least, if that is under `limit`."""
    points, centre = ledger.points, ledger.centre
    here, ours, theirs = points[row], centre[ledger.group[row]], centre[other]
    partner, candidate = NOBODY, ledger.head[other]
    for _ in range(ledger.size[other] if ledger.size[other] < SAMPLE else SAMPLE):
        if not alike_only or ledger.stratum[candidate] == ledger.stratum[row]:
            # 2 v·(their centre - ours) - weight |v|², where v runs from the row to its partner.
            there = points[np.uint64(candidate)]
            change = 2 * inner(there, here, theirs, ours) - weight * inner(there, here, there, here)
            if change < limit:
                partner, limit = candidate, change
        candidate = ledger.ring[np.uint64(candidate), 1]
    ledger.head[other] = candidate  # so that the next sample is of other rows
    return partner


@step
def dissolve(ledger: Ledger, group: int, neighbours: Ints, heat: float) -> bool:
    """Share a group's rows out among its neighbours."""
    size = ledger.size
    budget = ledger.scatter[group] * (1 - LEAST_GAIN + heat / size[group])
    while size[group]:
        row, to, least = ledger.head[group], -1, budget
        for other in neighbours:
            if size[other] and other != group:
                cost = apart(ledger.points, row, ledger.centre, other)
                cost *= size[other] / (size[other] + 1)
                if cost < least:
                    to, least = other, cost
        if to < 0:
            return False
        budget -= least
        transfer(ledger, row, to)
    return True


@step
def found(ledger: Ledger, group: int, neighbours: Ints, new: int, k: int) -> bool:
    """Start a group from a row of this one, and fill it with rows that others can spare."""
    size = ledger.size
    spare = size[group] - k
    for other in neighbours:
        spare += size[other] - k if size[other] else 0
    if spare < k:
        return False
    budget = -LEAST_GAIN * ledger.scatter[group]
    budget -= transfer(ledger, ledger.head[group], new)
    while size[new] < k:
        best, least = -1, np.inf
        for place in range(len(neighbours) + 1):
            donor = neighbours[place] if place < len(neighbours) else group
            if size[donor] <= k:
                continue
            row = ledger.head[donor]
            for _ in range(size[donor] if size[donor] < SAMPLE else SAMPLE):
                cost = apart(ledger.points, row, ledger.centre, new) * size[new] / (size[new] + 1)
                saved = apart(ledger.points, row, ledger.centre, donor)
                cost -= saved * size[donor] / (size[donor] - 1)
                if cost < least:
                    best, least = row, cost
                row = ledger.ring[row, 1]
        if best < 0:
            return False
        budget -= transfer(ledger, best, new)
    return budget > 0  # type: ignore[no-any-return]
