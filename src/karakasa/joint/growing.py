"""Answering the tree grower from two sides' rows. See docs/protocols/joint-tree.md."""

import math

import numpy as np

from karakasa import progress
from karakasa.crypto import arithmetic, x_ln_x
from karakasa.crypto.blocks import Words, parts
from karakasa.crypto.garbling import Wires, open_circuit, out_of_step
from karakasa.crypto.transfer import Session
from karakasa.errors import InputError
from karakasa.joint.link import Link
from karakasa.joint.meeting import COUNT_BITS, MAX_POOLED, Outcome, meet, own_codes, schema_option
from karakasa.joint.terms import MIN_PEOPLE, Terms, schema_facts
from karakasa.joint.totals import at_least
from karakasa.mining.tree import Tree
from karakasa.mining.tree_counts import RowCounts
from karakasa.mining.tree_growing import (
    DEFAULT_SPLIT_PERCENT,
    TIE,
    Decision,
    Leaf,
    Level,
    TreeOptions,
    TreeTask,
    grow_tree,
)
from karakasa.tables.encoding import Encoded, Flags, Integers
from karakasa.tables.one_row_each import Counting
from karakasa.tables.read import TableLike
from karakasa.tables.schema import SchemaLike, read_schema
from karakasa.tables.table import Names

MAX_COUNTS_A_NODE = 100_000
SCORE_FRACTION_BITS = 24
_COUNTS_AT_ONCE = 1 << 17
_LABEL_COUNTS_AT_ONCE = 1 << 16


def tree(
    data: TableLike,
    link: Link,
    *,
    schema: SchemaLike,
    target: str,
    columns: Names = None,
    max_depth: int = TreeOptions.max_depth,
    min_rows: int | None = None,
    min_leaf: int = MIN_PEOPLE,
    person: str | None = None,
    count_rows: bool = False,
) -> Outcome[Tree]:
    """The tree that `train` would grow on both sides' rows. Nothing else is revealed."""
    whole = read_schema(schema)
    named = {*whole.select(columns).columns, whole.find(target)}
    declared = whole.select([name for name in whole.columns if name in named])
    task = TreeTask(declared, target, TreeOptions(max_depth, min_rows, min_leaf))
    if (counts := _counts_a_node(task)) > MAX_COUNTS_A_NODE:
        raise InputError(
            f"Each node would need {counts:,} private counts; the limit is {MAX_COUNTS_A_NODE:,}.",
            "Name fewer columns with --columns, or declare fewer bins, values or labels.",
        )
    rows = own_codes(data, declared, link, Counting(person, count_rows))
    if blank := np.count_nonzero(rows.codes[task.target] == len(task.labels)):
        progress.announce(f"Our rows with a blank {task.target!r} are left out: {blank:,}.")
    terms = Terms.of(
        "tree",
        schema_facts(declared),
        target=task.target,
        columns=",".join(task.features) if columns else None,
        max_depth=max_depth,
        min_rows=min_rows,
        min_leaf=min_leaf,
        count_rows=count_rows,
    )
    reveals = [
        "to both sides, the tree: its tests and its leaves' labels",
        "no count, gain or row total",
    ]
    if min_leaf > 1:
        reveals.append(f"no label of its own for a leaf of under {min_leaf} rows")
    return meet(
        link,
        terms,
        reveals,
        lambda session: grow_tree(task, JointAnswerer(session, task, rows)),
        schema_option(schema),
    )


def _counts_a_node(task: TreeTask) -> int:
    return len(task.branches) * (len(task.labels) + 1)


class JointAnswerer:
    """Applies the grower's rule inside circuits. What is sent depends on the tree alone."""

    def __init__(self, session: Session, task: TreeTask, rows: Encoded) -> None:
        self._session, self._circuit = session, open_circuit(session)
        self._task, self._counts = task, RowCounts(task, rows)
        self._own_total = 0
        self._labels_above: Wires | None = None  # never revealed for a node that was split
        first: dict[object, int] = {}
        self._same_branch = np.array([first.setdefault(b, i) for i, b in enumerate(task.branches)])
        # A score is at most n ln(labels), and is kept positive by adding the tolerance.
        largest = MAX_POOLED * (math.log(len(task.labels)) + 3 * TIE)
        self._score_bits = SCORE_FRACTION_BITS + math.ceil(largest).bit_length()

    def decide(self, level: Level) -> list[Decision]:
        own = self._counts.enter(level)
        if level.depth == 0:
            self._own_total = int(own.sum())
        allowed = np.array([level.candidates(node) for node in range(len(level.nodes))])
        splits, labels = self._stop_or_split(level, own, np.asarray(allowed.any(axis=1)))
        decisions: list[Decision] = [Leaf(label) for label in labels.tolist()]
        to_split = np.flatnonzero(splits)
        step = max(1, _COUNTS_AT_ONCE // max(1, _counts_a_node(self._task)))
        for part in parts(len(to_split), step):
            nodes = to_split[part]
            scores = self._score_shares(nodes, allowed[nodes])
            best = self._first_near_best(scores, own[nodes].sum(axis=1), allowed[nodes])
            for node, split in zip(nodes.tolist(), best.tolist(), strict=True):
                decisions[node] = self._task.splits[split]
        return decisions

    def _stop_or_split(
        self, level: Level, own: Integers, has_candidates: Flags
    ) -> tuple[Flags, Integers]:
        """Reveal, for each node, either that it is split or its label."""
        circuit, step = self._circuit, max(1, _LABEL_COUNTS_AT_ONCE // own.shape[1])
        parents = np.array([node.parent for node in level.nodes])
        judged = np.hstack(
            [self._judge(own[part], parents[part]) for part in parts(len(own), step)]
        )
        splits, self._labels_above = judged[0] * has_candidates[:, None], judged[1:]
        labels = circuit.both(self._labels_above, circuit.invert(splits))
        answers = arithmetic.reveal(circuit, np.concatenate([splits[None], labels]))
        if (answers >> 1).max() >= len(self._task.labels) or (answers & 1 > has_candidates).any():
            raise out_of_step()
        return (answers & 1).astype(bool), answers >> 1

    def _judge(self, own: Integers, parents: Integers) -> Wires:
        """A wire for whether each node deserves a split, then the wires of its label."""
        circuit, options, own_sizes = self._circuit, self._task.options, own.sum(axis=1)
        pooled = arithmetic.pooled(circuit, np.vstack([own_sizes, own.T]), COUNT_BITS)
        sizes, counts = pooled[:, 0], pooled[:, 1:]
        numbers = arithmetic.positions(circuit, own.shape[1], len(own))
        # The least complement belongs to the greatest count.
        complement, labels = arithmetic.first_least(circuit, circuit.invert(counts), numbers)
        mixed = circuit.invert(arithmetic.every(circuit, complement ^ sizes))
        hides = at_least(circuit, sizes, options.min_leaf)
        if self._labels_above is not None:
            labels = arithmetic.select(circuit, hides, labels, self._labels_above[:, parents])
        if options.min_rows is None:
            surplus = 100 * own_sizes - DEFAULT_SPLIT_PERCENT * self._own_total
            large = arithmetic.not_negative(circuit, surplus, 100 * MAX_POOLED)
        else:
            large = at_least(circuit, sizes, options.min_rows)
        splits = arithmetic.every(circuit, np.array([mixed, hides, large]))
        return np.concatenate([splits[None], labels])

    def _score_shares(self, nodes: Integers, allowed: Flags) -> Words:
        """Shares of each allowed split's score: (nodes, splits). Equal branches are scored once."""
        task = self._task
        in_use = np.repeat(allowed, [len(split.branches) for split in task.splits], axis=1)
        needed = np.zeros_like(in_use)
        node, branch = np.nonzero(in_use)
        needed[node, self._same_branch[branch]] = True
        counts = task.branch_counts(self._counts.histograms(nodes))[needed]
        shares = x_ln_x.shares(self._session, np.column_stack([counts.sum(axis=1), counts]))
        by_branch = np.zeros(needed.shape, np.uint64)
        by_branch[needed] = shares[:, 0] - shares[:, 1:].sum(axis=1)
        scores = np.add.reduceat(by_branch[:, self._same_branch], task.first_branch, axis=1)
        return np.asarray(scores >> x_ln_x.FRACTION_BITS - SCORE_FRACTION_BITS)

    def _first_near_best(self, scores: Words, own_sizes: Integers, allowed: Flags) -> Integers:
        """Reveal each node's first allowed split whose score is within the tie of the least."""
        circuit = self._circuit
        # Nodes with fewer candidates repeat theirs, so that all go through one circuit.
        most = int(allowed.sum(axis=1).max())
        candidates = np.array([np.resize(np.flatnonzero(row), most) for row in allowed])
        tolerance = np.rint(own_sizes * TIE * 2**SCORE_FRACTION_BITS).astype(np.uint64)
        raised = np.take_along_axis(scores, candidates, axis=1).T + tolerance
        pooled = arithmetic.pooled(circuit, np.vstack([tolerance, raised]), self._score_bits)
        least, _ = arithmetic.first_least(circuit, pooled[:, 1:], pooled[:0, 1:])
        bound = arithmetic.add(circuit, least, pooled[:, 0])
        too_high = arithmetic.less(circuit, bound[:, None], pooled[:, 1:])
        numbers = arithmetic.positions(circuit, most, len(allowed))
        first = arithmetic.reveal(
            circuit, arithmetic.first_least(circuit, too_high[None], numbers)[1]
        )
        if first.max() >= most:
            raise out_of_step()
        return np.asarray(candidates[np.arange(len(first)), first])
