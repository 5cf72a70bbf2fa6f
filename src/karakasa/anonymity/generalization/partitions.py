"""The groups at one point of the lattice, found by splitting those of a point above it.

Equal rows are collapsed into weighted units. A group with fewer than k rows, or fewer than l
values, is dropped as soon as it appears: it fails, and so does every part of it at every point
below. That makes each point's loss a lower bound, and for plain k and l the exact figure.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from karakasa.anonymity.constraint import Floats, Ints
from karakasa.anonymity.generalization.forest import UNUSABLE, Forest, equal_rows
from karakasa.anonymity.generalization.hierarchy import representatives
from karakasa.anonymity.promise import Promise, Subjects
from karakasa.kernels import bare_kernel

# Unsigned indices spare a test for negative ones.
Counts: TypeAlias = NDArray[np.uint32]
Bits: TypeAlias = NDArray[np.int64]

DROPPED = 0  # the group of the units that are left out
# Of two levels that lose the same, such as `[0, 100)` and `*`, the lower wins by this much a row.
_TIE = 1e-10
_MOST_PARTS_A_UNIT = 4


class Split(NamedTuple):
    """Groups cut by one column. Group g has the parts from g * fan on, one for each child label."""

    groups: Counts  # [unit]
    fan: int
    start_of: Counts  # [unit]
    child_of: Counts  # [start]: its label's place among those with the same parent


@dataclass(frozen=True)
class Point:
    """One level for each column. Losses are summed over cells."""

    levels: Ints
    split: Split
    group_of_part: Counts
    group_count: int  # `DROPPED` included
    dropped_rows: int
    column_loss: Floats  # of the rows that are not dropped

    @cached_property
    def loss(self) -> float:
        return float(self.column_loss.sum()) + self.dropped_rows * len(self.levels)

    @cached_property
    def groups(self) -> Counts:
        """Each unit's group. Many points are ruled out before this is needed."""
        groups = np.empty_like(self.split.groups)
        _look_up(*self.split, self.group_of_part, groups)
        return groups


class Partitions:
    """Makes the points of one table's lattice."""

    def __init__(self, forest: Forest, promise: Promise, subjects: Subjects, limit: int) -> None:
        self.forest, self.promise, self.limit = forest, promise, limit
        self.unit_of_row = equal_rows(forest.starts)
        self._weight = np.bincount(self.unit_of_row).astype(np.uint32)
        starts = forest.starts[:, representatives(self.unit_of_row)]
        self._starts = np.ascontiguousarray(starts, np.uint32)
        self._seen, self._fields = _bands_seen(promise, subjects, self.unit_of_row)
        self._loss = forest.loss[forest.above] + _TIE * np.arange(len(forest.above))[:, None]
        self._child_of = np.stack([_among_siblings(*pair) for pair in pairwise(forest.above)])
        self._fans = np.maximum.reduceat(self._child_of, starts.min(axis=1), axis=1) + 1
        plain_l = promise.diversity == "distinct" and (
            promise.l == 1 or len(self._fields) == len(subjects.secrets)
        )
        self.exact = plain_l and promise.t is None and subjects.person is None

    def top(self) -> Point:
        zeros, tops = np.zeros_like(self._weight), self.forest.tops
        column_loss = self._loss[tops, self._starts[:, 0]] * len(self.unit_of_row)
        return Point(tops, Split(zeros, 1, zeros, zeros), np.ones(1, np.uint32), 2, 0, column_loss)

    def lower(self, point: Point, column: int) -> Point | None:
        """The point with `column` one level lower, or None if it drops too many rows."""
        levels, column_loss = point.levels.copy(), point.column_loss.copy()
        levels[column] -= 1
        split, parts = self._split(point, column, levels[column])
        rows, sample, group_of_part = np.zeros((3, parts), np.uint32)
        seen = np.zeros(parts, np.int64)
        _tally(*split, self._weight, self._seen, rows, sample, seen)
        count, dropped = _sift(
            rows, sample, seen, self._fields, self.promise.k, self.promise.l, self.limit,
            point.groups, point.dropped_rows, self._starts, self.forest.above, self._loss,
            levels, column, column_loss, group_of_part,
        )  # fmt: skip
        if dropped > self.limit:
            return None
        return Point(levels, split, group_of_part, count, dropped, column_loss)

    def groups_of_rows(self, point: Point) -> Ints:
        """Each row's group. A dropped row is put alone, where it fails again."""
        groups = point.groups.astype(np.int32)[self.unit_of_row]
        groups[groups == DROPPED] = point.group_count + np.arange(point.dropped_rows)
        return groups

    def loss_keeping(self, point: Point, kept: NDArray[np.bool_]) -> float:
        """The loss at `point` if these rows are the ones that stay."""
        rows = np.bincount(self.unit_of_row, kept)
        spared = sum(
            rows @ (1 - self._loss[level].take(starts))
            for level, starts in zip(point.levels, self._starts, strict=True)
        )
        return float(self.forest.starts.size - spared)

    def _split(self, point: Point, column: int, level: int) -> tuple[Split, int]:
        """The split, and how many parts it has room for."""
        fan = int(self._fans[level, column])
        start_of, child_of = self._starts[column], self._child_of[level]
        if point.group_count * fan <= _MOST_PARTS_A_UNIT * len(start_of):
            return Split(point.groups, fan, start_of, child_of), point.group_count * fan
        # Most parts would be empty, so only the others get a number.
        used = equal_rows([point.groups, child_of[start_of]]).astype(np.uint32)
        return Split(used, 1, start_of, np.zeros_like(child_of)), len(used)


def _among_siblings(nodes: Ints, parents: Ints) -> Counts:
    """For each of `nodes`, its place among the different ones that have the same parent."""
    place = equal_rows([parents, nodes])
    first = np.full(parents.max() + 1, len(place), np.int32)
    np.minimum.at(first, parents, place)
    return np.asarray(place - first[parents], np.uint32)


def _bands_seen(promise: Promise, subjects: Subjects, unit_of_row: Ints) -> tuple[Bits, Bits]:
    """A bit for each sensitive value in each unit, and the bits of each secret that fits in 63."""
    seen = np.zeros(int(unit_of_row.max()) + 1, np.int64)
    fields, used = [], 0
    for secret in subjects.secrets if promise.l > 1 else ():
        width = int(secret.bands.max()) + 1
        if used + width <= 63:
            np.bitwise_or.at(seen, unit_of_row, np.int64(1 << used) << secret.bands)
            fields.append(((1 << width) - 1) << used)
            used += width
    return seen if fields else seen[:0], np.array(fields, np.int64)


@bare_kernel
def _tally(
    groups: Counts,
    fan: int,
    start_of: Counts,
    child_of: Counts,
    weight: Counts,
    seen_in_unit: Bits,
    rows: Counts,
    sample: Counts,
    seen: Bits,
) -> None:
    """For each part: its `rows`, one `sample` unit, and the sensitive values `seen` in it."""
    for unit in range(len(groups)):
        part = np.uint32(groups[unit] * fan + child_of[start_of[unit]])
        rows[part] += weight[unit]
        sample[part] = unit
        if len(seen_in_unit):
            seen[part] |= seen_in_unit[unit]


@bare_kernel
def _sift(
    rows: Counts,
    sample: Counts,
    seen: Bits,
    fields: Bits,
    k: int,
    l: int,
    limit: int,
    parents: Counts,
    dropped: int,
    starts: Counts,
    above: Ints,
    loss: Floats,
    levels: Ints,
    column: int,
    column_loss: Floats,
    group_of_part: Counts,
) -> tuple[int, int]:
    """Number the parts that stay, and update `column_loss`.

    Returns the number of groups and of rows `dropped`, and stops once those pass the `limit`.
    """
    count, own_loss, level = DROPPED + 1, 0.0, levels[column]
    for part in range(len(rows)):
        size, unit = rows[part], sample[part]
        if size == 0 or parents[unit] == DROPPED:
            continue
        stays = size >= k and above[level, starts[column, unit]] != UNUSABLE
        for field in fields:
            values = seen[part] & field
            for _ in range(l - 1):
                values &= values - 1  # clears one bit
            stays &= values != 0
        if stays:
            group_of_part[part], count = count, count + 1
            own_loss += size * loss[level, starts[column, unit]]
        else:
            dropped += size
            if dropped > limit:
                break
            for other in range(len(levels)):
                column_loss[other] -= size * loss[levels[other], starts[other, unit]]
    column_loss[column] = own_loss
    return count, dropped


@bare_kernel
def _look_up(
    groups: Counts, fan: int, start_of: Counts, child_of: Counts, of_part: Counts, of_unit: Counts
) -> None:
    for unit in range(len(groups)):
        of_unit[unit] = of_part[np.uint32(groups[unit] * fan + child_of[start_of[unit]])]
