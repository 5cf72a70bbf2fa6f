"""One level for each column: the least loss within a limit on the rows left out."""

import time
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from karakasa import progress
from karakasa.anonymity.constraint import Ints, members_of
from karakasa.anonymity.generalization.forest import Forest
from karakasa.anonymity.generalization.judge import END, fails_more_than, judge_of
from karakasa.anonymity.generalization.partitions import Partitions, Point
from karakasa.anonymity.generalization.suppression import Suppressor

SECONDS = 10.0
SECONDS_A_MILLION_ROWS = 20.0
BEST_EFFORT = 10
_COLUMNS_A_TRIAL = 6
_FRUITLESS_TRIALS_A_COLUMN = 3

# A point, and the columns that may be lowered further from it.
_Branch: TypeAlias = tuple[Point, list[int]]


@dataclass(frozen=True)
class Optimum:
    levels: Ints
    kept: NDArray[np.bool_]
    proved: bool


def time_budget(rows: int, effort: str) -> float:
    """In seconds of processor time, so that a busy machine gives no worse an answer."""
    seconds = SECONDS + SECONDS_A_MILLION_ROWS * rows / 1e6
    return seconds * (BEST_EFFORT if effort == "best" else 1)


def best_levels(forest: Forest, suppressor: Suppressor, seconds: float) -> Optimum:
    """The table as one group must keep the promise."""
    with progress.task("Choosing levels"):
        search = _Search(forest, suppressor)
        start = time.thread_time()
        pending = [(search.top, list(range(len(forest.tops))))]
        search.branch_and_bound(pending, until=start + seconds / 5)
        if pending:  # the proof may never finish, and goes faster from a good point
            search.try_few_columns(until=start + seconds * 2 / 3)
            search.branch_and_bound(pending, until=start + seconds)
    kept = suppressor.kept(search.partitions.groups_of_rows(search.best))
    assert kept is not None
    return Optimum(search.best.levels, kept, proved=not pending)


class _Search:
    def __init__(self, forest: Forest, suppressor: Suppressor) -> None:
        self.suppressor = suppressor
        self.partitions = Partitions(
            forest, suppressor.promise, suppressor.subjects, suppressor.limit
        )
        self.judge = judge_of(suppressor.constraint, *members_of(self.partitions.unit_of_row))
        self.top = self.best = self.partitions.top()
        self.least = self.top.loss
        # These compile, if need be, before the clock starts.
        self.partitions.lower(self.top, 0)
        self._true_loss(self.top)

    def branch_and_bound(self, pending: list[_Branch], until: float) -> None:
        """Find the best point in these branches. Those that there is no time for stay `pending`.

        The costliest free column is either fixed where it is or lowered by one level. Fixed
        columns and dropped rows lose at least as much everywhere in a branch: that is the bound.
        """
        while pending and time.thread_time() < until:
            point, free = pending.pop()
            losses = {one: float(point.column_loss[one]) for one in free if point.levels[one]}
            if not losses or point.loss - sum(losses.values()) >= self.least:
                continue
            column = max(losses, key=losses.__getitem__)
            child = self.partitions.lower(point, column)
            if child is not None:
                if child.loss < self.least and (loss := self._true_loss(child)) < self.least:
                    self.best, self.least = child, loss
                pending.append((child, free))
            # A step that changes no group here changes none further down, so it is always taken.
            if child is None or _shape(child) != _shape(point):
                pending.append((point, [one for one in losses if one != column]))

    def try_few_columns(self, until: float) -> None:
        """Choose the levels of a few columns afresh, with the others as in the best point."""
        random, tops = np.random.default_rng(0), self.top.levels
        size, fruitless = min(_COLUMNS_A_TRIAL, len(tops) // 2), 0
        while time.thread_time() < until and fruitless < _FRUITLESS_TRIALS_A_COLUMN * len(tops):
            levels, least = self.best.levels.copy(), self.least
            # Half are drawn from the columns that have room to give up.
            shuffled = random.permutation(len(tops)).tolist()
            lowered = [one for one in shuffled if levels[one] < tops[one]][: size // 2]
            free = list(dict.fromkeys(lowered + shuffled[::-1]))[:size]
            levels[free] = tops[free]
            point = self.top
            for column in np.repeat(np.arange(len(tops)), tops - levels).tolist():
                point = self.partitions.lower(point, column) or point
            self.branch_and_bound([(point, free)], until)
            fruitless = 0 if self.least < least else fruitless + 1

    def _true_loss(self, point: Point) -> float:
        """The loss under the whole promise, or infinity if that leaves out too many rows."""
        if self.partitions.exact:
            return point.loss
        head = np.full(point.group_count, END, np.int32)
        after, units = np.empty((2, len(point.groups)), np.int32)
        allowance = self.suppressor.limit - point.dropped_rows
        if fails_more_than(self.judge, point.groups, allowance, head, after, units):
            return np.inf
        kept = self.suppressor.kept(self.partitions.groups_of_rows(point))
        return np.inf if kept is None else self.partitions.loss_keeping(point, kept)


def _shape(point: Point) -> tuple[int, int]:
    return point.group_count, point.dropped_rows
