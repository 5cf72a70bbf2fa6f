"""The groups of one block of rows, with changes that can be tried and taken back.

Blocks are what keeps the work linear in rows: each holds whole groups that lie near one another,
and is worked on alone, in its own thread. The next round draws other blocks, so no border lasts.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from karakasa.anonymity.constraint import (
    Constraint,
    Floats,
    Ints,
    Scratch,
    keeps,
    members_of,
    scratch_for,
)
from karakasa.anonymity.grouping.geometry import blocks_of, centres_of
from karakasa.anonymity.grouping.lanes import Padded, apart, padded
from karakasa.anonymity.grouping.problem import Problem
from karakasa.anonymity.numbering import renumber
from karakasa.kernels import step
from karakasa.threads import in_threads

BLOCK_GROUPS = 900
NOBODY = -1  # in place of a row


class Ledger(NamedTuple):
    """Rows and groups are numbered within the block. Some groups are empty, to be used later."""

    points: Padded
    origin: Ints  # [row]: its number in the table
    stratum: Ints  # [row]
    group: Ints  # [row]
    ring: Ints  # [row]: the rows before and after it, in a circle through its group
    head: Ints  # [group]: any one of its rows
    size: Ints  # [group]
    centre: Padded  # [group]
    scatter: Floats  # [group]: the sum of squared distances from the centre
    journal: Ints  # [entry]: a row, and the group it left. Entry 0 holds the number of entries.
    listed: Ints  # room to list one group's rows


def in_blocks(
    problem: Problem,
    groups: Ints,
    rng: np.random.Generator,
    work: Callable[[Ledger, Scratch, int], None],
) -> Ints:
    """The groups after `work(ledger, scratch, seed)` has changed each block."""
    count = int(groups.max()) + 1
    blocks = [np.arange(count, dtype=np.int32)]
    if count > BLOCK_GROUPS:
        blocks = blocks_of(centres_of(problem.points, groups)[0], BLOCK_GROUPS, rng)
    # Number the groups block by block, and line the rows up in that order.
    first_group = np.cumsum([0, *map(len, blocks)])
    groups = np.argsort(np.concatenate(blocks)).astype(np.int32)[groups]
    rows, first_row = members_of(groups)
    seeds = rng.integers(2**31, size=len(blocks)).tolist()
    result = np.empty_like(groups)
    spare_scratch: list[Scratch] = []

    def run(block: int) -> None:
        start, stop = first_row[first_group[block : block + 2]]
        members = rows[start:stop]
        ledger = _open(problem, members, groups[members] - groups[members[0]])
        try:
            scratch = spare_scratch.pop()
        except IndexError:
            scratch = scratch_for(problem.constraint)
        work(ledger, scratch, seeds[block])
        spare_scratch.append(scratch)
        result[members] = ledger.group + 2 * first_group[block]

    list((in_threads if len(blocks) > 1 else map)(run, range(len(blocks))))
    return renumber(result)


def _open(problem: Problem, rows: Ints, groups: Ints) -> Ledger:
    """A ledger for rows that come sorted by group, with as many empty groups again."""
    points = padded(problem.points, rows)
    size = np.bincount(groups, minlength=2 * (groups[-1] + 1)).astype(np.int32)
    head = np.cumsum(size, dtype=np.int32) - size
    ring = np.stack([np.arange(-1, len(rows) - 1), np.arange(1, len(rows) + 1)], axis=1)
    first, last = head[size > 0], (head + size - 1)[size > 0]
    ring[first, 0], ring[last, 1] = last, first
    centre, scatter = centres_of(points, groups, len(size))
    return Ledger(
        points=points,
        origin=rows,
        stratum=problem.strata[rows],
        group=groups,
        ring=ring.astype(np.int32),
        head=head,
        size=size,
        centre=centre.astype(np.float32),
        scatter=scatter,
        journal=np.zeros((len(rows) + 1, 2), np.int32),
        listed=np.empty(len(rows), np.int32),
    )


@step
def transfer(ledger: Ledger, row: int, to: int) -> float:
    """Move a row to another group, note that in the journal, and give the change in scatter."""
    journal = ledger.journal
    journal[0, 0] += 1
    journal[journal[0, 0], 0], journal[journal[0, 0], 1] = row, ledger.group[row]
    return _relink(ledger, row, to)


@step
def _relink(ledger: Ledger, row: int, to: int) -> float:
    points, ring, head, size = ledger.points, ledger.ring, ledger.head, ledger.size
    centre, source = ledger.centre, ledger.group[row]
    before, after = ring[row, 0], ring[row, 1]
    ring[before, 1], ring[after, 0], head[source] = after, before, after
    if size[to] == 0:
        head[to] = ring[row, 0] = row
        for column in range(points.shape[1]):
            centre[to, column] = points[row, column]
    before, after = ring[head[to], 0], head[to]
    ring[row, 0], ring[row, 1] = before, after
    ring[before, 1] = ring[after, 0] = row
    ledger.group[row] = to
    size[source] -= 1
    size[to] += 1

    # A row that makes a group's size n adds (n - 1) / n of its squared distance to the old centre.
    leaving = np.float32(1 / size[source] if size[source] else 0.0)
    joining = np.float32(1 / size[to])
    saved = (1 + leaving) * apart(points, row, centre, source)
    added = (1 - joining) * apart(points, row, centre, to)
    for column in range(points.shape[1]):
        centre[source, column] -= leaving * (points[row, column] - centre[source, column])
    for column in range(points.shape[1]):
        centre[to, column] += joining * (points[row, column] - centre[to, column])
    ledger.scatter[source] -= saved
    ledger.scatter[to] += added
    return added - saved  # type: ignore[return-value]


@step
def settle(ledger: Ledger, keep: bool) -> None:
    """Empty the journal, taking its changes back unless they are to be kept."""
    journal = ledger.journal
    while journal[0, 0] and not keep:
        _relink(ledger, journal[journal[0, 0], 0], journal[journal[0, 0], 1])
        journal[0, 0] -= 1
    journal[0, 0] = 0


@step
def would_keep(
    ledger: Ledger, group: int, leaving: int, joining: int, constraint: Constraint, scratch: Scratch
) -> bool:
    """Whether a group would keep the promise without one row and with another, or `NOBODY`."""
    row, count = ledger.head[group], 0
    for _ in range(ledger.size[group]):
        ledger.listed[count] = ledger.origin[row]
        count += row != leaving
        row = ledger.ring[row, 1]
    if joining != NOBODY:
        ledger.listed[count] = ledger.origin[joining]
        count += 1
    return keeps(constraint, ledger.listed[:count], scratch)
