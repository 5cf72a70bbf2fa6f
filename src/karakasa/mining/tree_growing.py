"""The one tree grower: ID3, a level at a time, from an answerer that it asks about each node.

Every answerer decides a node of n rows by the same rule.

1. It is a leaf if it has no candidate, if n is under `TreeOptions.rows_to_split`, or if all its
   rows have one label.
2. A leaf takes its most common label, the first declared on a tie. If n is under `min_leaf` it
   takes its parent's most common label.
3. Otherwise each candidate scores the sum over its branches b of n_b ln n_b - sum_c n_bc ln n_bc,
   where n_bc counts label c. That is n times the entropy left, so the least score gains the most
   information. The split is the first candidate whose score is at most the least plus `TIE` n.

A row with a blank label counts nowhere. Where people have several rows, `min_leaf` counts people,
and a node takes only a label that `TreeOptions.min_holders` of them hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from karakasa import progress
from karakasa.errors import InputError
from karakasa.mining.tree import MAX_DEPTH, LeafNode, SplitNode, Tree, categories_tested
from karakasa.tables.encoding import Flags
from karakasa.tables.schema import Categories, Numbers, Schema

TIE = 1e-4  # nats a row
DEFAULT_SPLIT_PERCENT = 2
MIN_LEAF = 5
MAX_NODES = 500_000
MAX_LABELS = 256


@dataclass(frozen=True)
class TreeOptions:
    """Without `min_rows`, a node is split if it holds `DEFAULT_SPLIT_PERCENT` of all rows."""

    max_depth: int = 8
    min_rows: int | None = None
    min_leaf: int = MIN_LEAF

    def __post_init__(self) -> None:
        if not 0 <= self.max_depth <= MAX_DEPTH:
            raise InputError(f"--max-depth must be 0 to {MAX_DEPTH}, not {self.max_depth}.")
        for option, count in (("--min-rows", self.min_rows), ("--min-leaf", self.min_leaf)):
            if count is not None and count < 1:
                raise InputError(f"{option} must be at least 1, not {count}.")

    @property
    def min_holders(self) -> int:
        """The fewest people who are most of a leaf."""
        return self.min_leaf // 2 + 1

    def rows_to_split(self, total: float) -> float:
        """The fewest rows that a node needs to be split, when the root has `total`."""
        return max(self.min_rows or total * DEFAULT_SPLIT_PERCENT / 100, self.min_leaf)


class Condition(NamedTuple):
    """The rows whose code in `column` is at least `start` and under `stop`."""

    column: str
    start: int
    stop: int


class Split(NamedTuple):
    """A way to divide a node. `cut` is the first bin over a threshold; None for categories."""

    column: str
    cut: int | None
    branches: tuple[Condition, ...]


class TreeTask:
    """Everything public about a tree to be grown.

    A node's *histogram* has a row for each code of each feature, blanks included, beginning at
    `offsets[feature]`, and a column for each label. `splits` is in the order that settles ties:
    by column as declared, then by rising threshold. `branches` lists theirs end to end, those of
    split s beginning at `first_branch[s]`.
    """

    def __init__(self, schema: Schema, target: str, options: TreeOptions) -> None:
        self.schema, self.options = schema, options
        self.target = schema.find(target)
        self.labels = schema.columns[self.target].labels
        self.features = {n: column for n, column in schema.columns.items() if n != self.target}
        if not self.features:
            raise InputError(f"There is no column to predict {self.target!r} from.", "Add one.")
        if len(self.labels) > MAX_LABELS:
            raise InputError(
                f"{self.target!r} has {len(self.labels):,} labels; a tree takes {MAX_LABELS}.",
                "Group them first, or declare `bins` for the column in a schema.",
            )
        starts = np.cumsum([0, *(column.size + 1 for column in self.features.values())]).tolist()
        self.offsets: dict[str, int] = dict(zip(self.features, starts, strict=False))
        self.cells: int = starts[-1]
        self.splits = [s for name, column in self.features.items() for s in _splits(name, column)]
        self.branches = [branch for split in self.splits for branch in split.branches]
        self.first_branch = np.cumsum([0, *(len(split.branches) for split in self.splits)])[:-1]
        self._starts = np.array([self.offsets[b.column] + b.start for b in self.branches], np.intp)
        self._stops = np.array([self.offsets[b.column] + b.stop for b in self.branches], np.intp)
        self._first_split: dict[str, int] = {}
        for position, split in enumerate(self.splits):
            self._first_split.setdefault(split.column, position)

    def branch_counts(self, histograms: NDArray[Any]) -> NDArray[Any]:
        """(nodes, cells, labels) -> (nodes, branches, labels). Linear, so it works on shares."""
        running = np.pad(histograms, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1)
        return np.asarray(running.take(self._stops, axis=1) - running.take(self._starts, axis=1))

    def candidates(self, path: Sequence[Condition]) -> Flags:
        """Which of `splits` can still divide the rows that meet `path`."""
        allowed = np.ones(len(self.splits), bool)
        for name, start, stop in path:
            column, first = self.features[name], self._first_split[name]
            if isinstance(column, Categories):
                allowed[first] = False
            else:
                cuts = np.arange(1, column.size)
                allowed[first : first + len(cuts)] &= (start < cuts) & (cuts < stop)
        return allowed


def _splits(name: str, column: Numbers | Categories) -> list[Split]:
    size = column.size
    if isinstance(column, Categories):
        return [Split(name, None, tuple(Condition(name, c, c + 1) for c in range(size + 1)))]
    blank = Condition(name, size, size + 1)
    return [
        Split(name, cut, (Condition(name, 0, cut), Condition(name, cut, size), blank))
        for cut in range(1, size)
    ]


class Leaf(NamedTuple):
    """The answer "stop here". `label` is a position in `TreeTask.labels`."""

    label: int


Decision: TypeAlias = Leaf | Split


class Node(NamedTuple):
    """The rows that meet every condition of `path`. `parent` is a position in the level above."""

    path: tuple[Condition, ...]
    parent: int


@dataclass(frozen=True)
class Level:
    """The question: what becomes of each of these nodes?

    `above` holds the answers to the level before; `nodes` are their branches, in order.
    """

    task: TreeTask
    depth: int
    nodes: Sequence[Node]
    above: Sequence[Decision]

    @property
    def is_last(self) -> bool:
        """Whether every node here must be a leaf."""
        return self.depth >= self.task.options.max_depth or not self.task.splits

    def candidates(self, node: int) -> Flags:
        """Which of `task.splits` the node at this position may take."""
        return self.task.candidates(self.nodes[node].path) & (not self.is_last)


class TreeAnswerer(Protocol):
    def decide(self, level: Level) -> Sequence[Decision]:
        """For each node, a `Leaf` or one of its candidates. Levels come once each, in order."""
        ...


def grow_tree(task: TreeTask, answerer: TreeAnswerer) -> Tree:
    """Ask about one level after another until only leaves are left."""
    stored: list[LeafNode | SplitNode] = []
    level = Level(task, 0, [Node((), 0)], [])
    leaves = [LeafNode(label=label) for label in task.labels]
    with progress.task("Growing the tree", task.options.max_depth + 1) as advance:
        while level.nodes:
            decisions = answerer.decide(level)
            below: list[Node] = []
            next_level_at = len(stored) + len(level.nodes)
            for position, (node, decision) in enumerate(zip(level.nodes, decisions, strict=True)):
                if isinstance(decision, Leaf):
                    stored.append(leaves[decision.label])
                    continue
                stored.append(_stored_split(task, decision, next_level_at + len(below)))
                below += [Node((*node.path, branch), position) for branch in decision.branches]
                if next_level_at + len(below) > MAX_NODES:
                    raise InputError(
                        f"The tree would have over {MAX_NODES:,} nodes.",
                        "Lower --max-depth or raise --min-rows.",
                    )
            level = Level(task, level.depth + 1, below, decisions)
            advance(1)
    categories = categories_tested(stored, task.features)
    return Tree(target=task.target, labels=task.labels, categories=categories, nodes=tuple(stored))


def _stored_split(task: TreeTask, split: Split, first_child: int) -> SplitNode:
    column = task.features[split.column]
    return SplitNode(
        column=split.column,
        threshold=column.cuts[split.cut] if isinstance(column, Numbers) and split.cut else None,
        children=tuple(range(first_child, first_child + len(split.branches))),
    )
