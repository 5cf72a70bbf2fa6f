"""Answering the tree grower with noisy counts from a survey."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from karakasa.mining.tree import Tree
from karakasa.mining.tree_counts import CountingAnswerer
from karakasa.mining.tree_growing import Level, Node, TreeOptions, TreeTask, grow_tree
from karakasa.survey.counting import Cell
from karakasa.survey.inquiry import Inquiry
from karakasa.survey.queries import MAX_CELLS, MAX_GROUPS, NOISE_REACH, Histograms
from karakasa.survey.terms import MILLION, Survey
from karakasa.tables.encoding import Floats, Integers
from karakasa.tables.schema import Schema

# One query counts labels, at a sensitivity of 2, where a histogram's grows with the columns.
_LABELS_SHARE = 0.25


class Growing:
    """Each level costs a count of its nodes' labels and, but for the last, their histograms."""

    def __init__(
        self,
        survey: Survey,
        columns: Schema,
        target: str,
        options: TreeOptions,
        cost: int,
        *,
        floor_leaves: bool,
    ) -> None:
        depth = options.max_depth
        self._label_cost = int(cost * (_LABELS_SHARE if depth else 1)) // (depth + 1)
        self._histogram_cost = (cost - self._label_cost * (depth + 1)) // max(depth, 1)
        self._label_scale = 2 * MILLION / self._label_cost
        if floor_leaves:
            # A leaf no larger than the deviation of its counts' noise would get a random label.
            deviation = math.sqrt(2) * self._label_scale
            options = replace(options, min_leaf=max(options.min_leaf, math.ceil(deviation)))
        self.task = task = TreeTask(columns, target, options)
        self._wiring = wiring = survey.wiring
        self._target = wiring.wire_of[task.target]
        self._features = tuple(wiring.wire_of[name] for name in task.features)
        widths = [wiring.widths[wire] for wire in self._features]
        self._cells = np.concatenate(
            [offset + np.arange(w) for offset, w in zip(task.offsets.values(), widths, strict=True)]
        )
        labels, branches = len(task.labels), max(3, *widths)
        self._most_splits = (
            min(
                MAX_CELLS // ((labels + 1) * max(sum(widths), branches)),
                MAX_GROUPS // max(labels, branches),
            )
            or 1
        )
        self._histograms([Node((), 0)]).prepare(wiring)  # so that a refusal comes before paying
        self._nodes: Sequence[Node] = ()
        self._notes: list[str] = []

    def grow(self, inquiry: Inquiry) -> Tree:
        self._inquiry = inquiry
        tree = grow_tree(self.task, CountingAnswerer(self))
        return tree.model_copy(update={"notes": tuple(self._notes[:1])})

    def enter(self, level: Level) -> Floats:
        self._nodes, labels = level.nodes, len(self.task.labels)
        groups = [self._group(node) for node in level.nodes]
        # Nobody is on the blank branch of a question that must be answered.
        possible = [
            position
            for position, group in enumerate(groups)
            if all(stop <= self._wiring.widths[wire] for wire, _, stop in group)
        ]
        query = Histograms(groups=tuple(groups[p] for p in possible), wires=(self._target,))
        found, _ = self._inquiry.run(query, self._label_cost, steers=not level.is_last)
        counts = np.zeros((len(groups), labels))
        counts[possible] = found.reshape(len(possible), -1)[:, :labels].clip(min=0)
        self._most = math.ceil(counts.max() + 2 * NOISE_REACH * self._label_scale)
        if not level.depth:
            self._rows_to_split = self.task.options.rows_to_split(counts.sum())
        if not level.is_last:
            self._stop_smallest(counts)
        return counts

    def histograms(self, nodes: Integers) -> Floats:
        query, labels = self._histograms([self._nodes[n] for n in nodes]), len(self.task.labels)
        most = min(self._most, len(self._inquiry.rows))
        found, _ = self._inquiry.run(query, self._histogram_cost, steers=True, most=most)
        histograms = np.zeros((len(nodes), self.task.cells, labels))
        histograms[:, self._cells] = found.reshape(len(nodes), labels, -1).transpose(0, 2, 1)
        return histograms

    def _group(self, node: Node) -> Cell:
        return tuple((self._wiring.wire_of[name], start, stop) for name, start, stop in node.path)

    def _histograms(self, nodes: Sequence[Node]) -> Histograms:
        labels = [(self._target, label, label + 1) for label in range(len(self.task.labels))]
        groups = tuple((*self._group(node), label) for node in nodes for label in labels)
        return Histograms(groups=groups, wires=self._features)

    def _stop_smallest(self, counts: Floats) -> None:
        """Make the nodes that one query has no room for look pure, so that they become leaves."""
        sizes = counts.sum(axis=1)
        mixed = np.flatnonzero((sizes >= self._rows_to_split) & (counts.max(axis=1) < sizes))
        extra = mixed[np.argsort(-sizes[mixed], kind="stable")[self._most_splits :]]
        if len(extra):
            labels = counts[extra].argmax(axis=1)
            counts[extra] = 0
            counts[extra, labels] = sizes[extra]
            self._notes.append(f"Only the largest {self._most_splits} nodes of a level were split.")
