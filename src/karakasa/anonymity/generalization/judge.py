"""The promise, tested on units: single rows, or sets of rows that always go together."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from karakasa.anonymity.constraint import Constraint, Ints, Scratch, keeps, scratch_for
from karakasa.kernels import bare_kernel, step

END = -1  # of a linked list


class Judge(NamedTuple):
    """Tests sets of units. Unit u is `rows[bounds[u]:bounds[u + 1]]`, or else row u."""

    constraint: Constraint
    scratch: Scratch
    rows: Ints
    bounds: NDArray[np.int64]
    buffer: Ints


def judge_of(constraint: Constraint, rows: Ints, bounds: NDArray[np.int64]) -> Judge:
    return Judge(constraint, scratch_for(constraint), rows, bounds, np.empty_like(rows))


@step
def passes(judge: Judge, units: Ints) -> bool:
    if len(judge.rows):
        count = 0
        for unit in units:
            for place in range(judge.bounds[unit], judge.bounds[unit + 1]):
                judge.buffer[count] = judge.rows[place]
                count += 1
        units = judge.buffer[:count]
    return keeps(judge.constraint, units, judge.scratch)


@bare_kernel
def fails_more_than(
    judge: Judge, group_of: NDArray[np.uint32], allowance: int, head: Ints, after: Ints, units: Ints
) -> bool:
    """Whether failing groups, but for group 0, hold more rows than `allowance`.

    It stops as soon as they do, so units are linked into lists, which is quicker than sorting them.
    `head` comes filled with `END`, and the arrays after it are scratch.
    """
    for unit in range(len(group_of)):
        after[unit], head[group_of[unit]] = head[group_of[unit]], unit
    for first in head[1:]:
        count, rows, unit = 0, 0, first
        while unit != END:
            units[count], count = unit, count + 1
            rows += judge.bounds[unit + 1] - judge.bounds[unit]
            unit = after[unit]
        if not passes(judge, units[:count]):
            allowance -= rows
            if allowance < 0:
                return True
    return False
