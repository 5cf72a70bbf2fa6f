"""The tree of ever wider labels above a column's values."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.generalization.distinct import Distinct
from karakasa.anonymity.generalization.labels import ANYTHING, exact_labels
from karakasa.tables.write import write_delimited


@dataclass(frozen=True)
class Hierarchy:
    """`nodes[level, leaf]` is the position in `labels` of a leaf's label at that level.

    Level 0 holds the `leaves` themselves, and the last level is one label for them all.
    """

    leaves: pl.Series
    labels: pl.Series
    nodes: NDArray[np.int32]

    @classmethod
    def of(cls, leaves: pl.Series, levels: Iterable[pl.Series]) -> "Hierarchy":
        """From each leaf's label at levels 1 and up. Leaves that share a label must be adjacent."""
        labels = [exact_labels(leaves)]
        nodes = [np.arange(len(leaves), dtype=np.int32)]
        for level in levels:
            runs = level.rle_id().to_numpy().astype(np.int32)
            nodes.append(runs + nodes[-1][-1] + 1)
            labels.append(level.gather(representatives(runs)))
        if len(labels) == 1 or len(labels[-1]) > 1:
            nodes.append(np.full(len(leaves), nodes[-1][-1] + 1, np.int32))
            labels.append(pl.Series([ANYTHING]))
        return cls(leaves, pl.concat(labels, rechunk=True), np.stack(nodes))

    @property
    def top(self) -> int:
        return len(self.nodes) - 1

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        """The number of leaves under each label."""
        return np.bincount(self.nodes.ravel())

    @cached_property
    def loss(self) -> NDArray[np.float64]:
        """For each label, (leaves under it - 1) / (leaves - 1)."""
        return (self.sizes - 1) / max(len(self.leaves) - 1, 1)

    def common_level(self, first: NDArray[np.int32], last: NDArray[np.int32]) -> NDArray[np.int32]:
        """The lowest level at which each pair of leaves share a label."""
        level = np.zeros(len(first), np.int32)
        for nodes in self.nodes[:-1]:
            level += nodes[first] != nodes[last]
        return level

    def leaves_under(self, node: int) -> slice:
        level = self.nodes[np.searchsorted(self.nodes[:, -1], node)]
        first = int(np.searchsorted(level, np.int32(node)))
        return slice(first, first + int(self.sizes[node]))

    def to_text(self) -> str:
        """The hierarchy in ARX's format. It lists every value, so it is as private as the table."""
        levels = [self.leaves, *(self.labels.gather(level) for level in self.nodes[1:])]
        frame = pl.DataFrame({str(height): level for height, level in enumerate(levels)})
        stream = io.BytesIO()
        write_delimited(frame, stream, ";", header=False)
        return stream.getvalue().decode()


@dataclass(frozen=True)
class Column:
    """A quasi-identifier: its values, their hierarchy, and the leaf of each different value."""

    distinct: Distinct
    hierarchy: Hierarchy
    leaf_of_value: NDArray[np.int32]

    @cached_property
    def leaf_of_row(self) -> NDArray[np.int32]:
        return self.leaf_of_value[self.distinct.of_row]

    def common_leaves(self, people: NDArray[np.intp], k: int) -> NDArray[np.bool_]:
        """Which leaves k people hold, given the `people` who hold each different value."""
        return np.bincount(self.leaf_of_value, people, len(self.hierarchy.leaves)) >= k

    def spans(self, groups: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Each group's first and last leaf. A label that covers both covers the group."""
        first = self.leaf_of_row[representatives(groups)]
        last = first.copy()
        np.minimum.at(first, groups, self.leaf_of_row)
        np.maximum.at(last, groups, self.leaf_of_row)
        return first, last

    def covering_nodes(self, groups: NDArray[np.int32]) -> NDArray[np.int32]:
        """Each group's narrowest label."""
        first, last = self.spans(groups)
        return self.hierarchy.nodes[self.hierarchy.common_level(first, last), first]


def representatives(codes: NDArray[np.integer]) -> NDArray[np.int32]:
    """The last position of each code. Every code from 0 to the largest must occur."""
    positions = np.zeros(int(codes.max()) + 1, np.int32)
    positions[codes] = np.arange(len(codes), dtype=np.int32)
    return positions


def worth_a_level(labels: int, labels_below: int) -> bool:
    """Whether a level merges enough to pay for the search that it adds."""
    return labels <= 0.8 * labels_below
