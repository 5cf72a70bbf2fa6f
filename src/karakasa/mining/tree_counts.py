"""Answering the tree grower from counts, exact or estimated, and counting a table's rows."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.mining.tree_growing import TIE, Decision, Leaf, Level, Split, TreeTask
from karakasa.tables.encoding import Encoded, Floats, Integers

_COUNTS_AT_ONCE = 1 << 21

# Whose each row is, or None if every row is a different person's.
People: TypeAlias = NDArray[np.int32] | None


def count_people(codes: NDArray[Any], people: People, size: int) -> Integers:
    """How many different people have a row with each code, from 0 to `size` - 1."""
    if people is not None:
        codes = pl.DataFrame({"code": codes, "person": people}).unique()["code"].to_numpy()
    return np.bincount(codes, minlength=size)


class TreeCounts(Protocol):
    """Counts for a tree's nodes. They may be estimates, and so fractional or negative."""

    def enter(self, level: Level) -> NDArray[Any]:
        """Move to the next level, and count each label in each node: (nodes, labels)."""
        ...

    def histograms(self, nodes: Integers) -> NDArray[Any]:
        """The histograms of these nodes of the current level: (nodes, cells, labels)."""
        ...


class RowCounts:
    """Exact counts of one table's rows, which follow the tree down as it grows.

    `rows` are the labelled rows that have not reached a leaf, and `node_of_row` says where in the
    current level each one is.
    """

    def __init__(self, task: TreeTask, table: Encoded) -> None:
        self.task, self.codes = task, table.codes
        self.rows = np.flatnonzero(self.codes[task.target] < len(task.labels))
        self.node_of_row = np.zeros(len(self.rows), np.intp)
        self._nodes = 1

    def enter(self, level: Level) -> Integers:
        if level.depth:
            self._descend(level.above)
        self._nodes, labels = len(level.nodes), len(self.task.labels)
        slots = self.node_of_row * labels + self.codes[self.task.target][self.rows]
        return np.bincount(slots, minlength=self._nodes * labels).reshape(-1, labels)

    def histograms(self, nodes: Integers) -> Integers:
        place = np.full(self._nodes, -1)
        place[nodes] = np.arange(len(nodes))
        place = place[self.node_of_row]
        rows, labels = self.rows[place >= 0], len(self.task.labels)
        slots = place[place >= 0] * labels + self.codes[self.task.target][rows]
        parts = []
        for name, column in self.task.features.items():
            width = column.size + 1
            cells = slots * width + self.codes[name].take(rows)
            counts = np.bincount(cells, minlength=len(nodes) * labels * width)
            parts.append(counts.reshape(len(nodes), labels, width))
        return np.concatenate(parts, axis=2).transpose(0, 2, 1)

    def count_people(self, people: NDArray[np.int32]) -> tuple[Integers, Integers]:
        """How many different people each node of the current level holds: in all, and by label."""
        owners, labels = people[self.rows], len(self.task.labels)
        slots = self.node_of_row * labels + self.codes[self.task.target][self.rows]
        by_label = count_people(slots, owners, self._nodes * labels).reshape(-1, labels)
        return count_people(self.node_of_row, owners, self._nodes), by_label

    def _descend(self, above: Sequence[Decision]) -> None:
        splits = [decision if isinstance(decision, Split) else None for decision in above]
        widths = np.array([len(split.branches) if split else 0 for split in splits])
        cuts = np.array([split.cut or 0 if split else 0 for split in splits], np.uint16)
        offsets = np.array([self.task.offsets[split.column] if split else -1 for split in splits])
        going_on = widths[self.node_of_row] > 0
        self.rows, parents = self.rows[going_on], self.node_of_row[going_on]
        self.node_of_row = (np.cumsum(widths) - widths)[parents]
        tested = offsets[parents]
        for name in {split.column for split in splits if split}:
            here = np.flatnonzero(tested == self.task.offsets[name])
            branch, column = self.codes[name].take(self.rows[here]), self.task.features[name]
            if cuts[parents[here[:1]]].any():
                branch = (branch >= cuts[parents[here]]).astype(np.uint16) + (branch == column.size)
            self.node_of_row[here] += branch


class CountingAnswerer:
    """Applies the rule in `tree_growing` to counts that it can see.

    Where a row is not a person, `people` is `RowCounts.count_people`. `small` says of each node so
    far whether it had too few people for a label of its own.
    """

    def __init__(
        self, counts: TreeCounts, people: Callable[[], tuple[Integers, Integers]] | None = None
    ) -> None:
        self._counts, self._people = counts, people
        self.small: list[bool] = []
        self._labels_above = np.zeros(1, np.intp)
        self._rows_to_split = 0.0

    def decide(self, level: Level) -> list[Decision]:
        task = level.task
        counts = self._counts.enter(level).clip(min=0)
        sizes, labels = counts.sum(axis=1), counts.argmax(axis=1)
        is_small = sizes < task.options.min_leaf
        if self._people:
            # One person's many rows must not decide a label.
            people, holders = self._people()
            votes = counts * (holders >= task.options.min_holders)
            is_small = (people < task.options.min_leaf) | ~votes.any(axis=1)
            labels = votes.argmax(axis=1)
        self.small += is_small.tolist()
        if level.depth:
            inherited = self._labels_above[[node.parent for node in level.nodes]]
            labels = np.where(is_small, inherited, labels)
        else:
            self._rows_to_split = task.options.rows_to_split(sizes[0])
        self._labels_above = labels
        decisions: list[Decision] = [Leaf(label) for label in labels.tolist()]
        if level.is_last:
            return decisions
        is_mixed = counts.max(axis=1) < sizes
        to_split = np.flatnonzero((sizes >= self._rows_to_split) & is_mixed & ~is_small)
        step = max(1, _COUNTS_AT_ONCE // (len(task.branches) * len(task.labels)))
        for start in range(0, len(to_split), step):
            nodes = to_split[start : start + step]
            scores = split_scores(task, self._counts.histograms(nodes))
            for node, score in zip(nodes.tolist(), scores, strict=True):
                allowed = level.candidates(node)
                if allowed.any():
                    tied = allowed & (score <= score[allowed].min() + TIE * sizes[node])
                    decisions[node] = task.splits[tied.argmax()]
        return decisions


def split_scores(task: TreeTask, histograms: NDArray[Any]) -> Floats:
    """Each node's score for each split, the least being the best: (nodes, splits)."""
    counts = task.branch_counts(histograms).clip(min=0)
    by_branch = _x_ln_x(counts.sum(axis=2)) - _x_ln_x(counts).sum(axis=2)
    return np.add.reduceat(by_branch, task.first_branch, axis=1)


def _x_ln_x(counts: NDArray[Any]) -> Floats:
    return np.asarray(counts * np.log(np.where(counts > 0, counts, 1)), np.float64)
