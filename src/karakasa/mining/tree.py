"""A decision tree as it is stored, read and used, whoever answered the questions that grew it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field, model_validator

from karakasa.formats import Record
from karakasa.mining.model import Model
from karakasa.tables.encoding import as_numbers, as_series, encode_column
from karakasa.tables.schema import Categories, Column, Value, spell, text_kinds
from karakasa.tables.table import Kind, Table

MAX_DEPTH = 64
_LONGEST_LIST = 3


class LeafNode(Record):
    label: Value


class SplitNode(Record):
    """A test of one column. `children` are positions in `Tree.nodes`.

    With a threshold they are: under it, at or over it, blank. Without, there is one for each of
    the column's values, then one for a blank or any other value.
    """

    column: str
    threshold: float | None = None
    children: tuple[int, ...]


def categories_tested(
    nodes: Iterable[LeafNode | SplitNode], columns: Mapping[str, Column]
) -> dict[str, Categories]:
    """The lists of values that a tree with these nodes has to store."""
    tested = {node.column for node in nodes if isinstance(node, SplitNode)}
    return {n: c for n, c in columns.items() if n in tested and isinstance(c, Categories)}


class Tree(Model):
    """Nodes in breadth-first order, the root first.

    The file holds no counts, and so no `notes`, which can tell of a single row.
    """

    model: Literal["tree"] = "tree"
    labels: tuple[Value, ...]
    categories: dict[str, Categories]
    nodes: tuple[LeafNode | SplitNode, ...] = Field(min_length=1)
    notes: tuple[str, ...] = Field(default=(), exclude=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        depths, labels = [0], set(self.labels)
        for position, node in enumerate(self.nodes):
            if position >= len(depths) or depths[position] > MAX_DEPTH:
                raise ValueError(f"node {position} has no parent, or lies too deep")
            if isinstance(node, LeafNode):
                if node.label not in labels:
                    raise ValueError(f"node {position} has a label that `labels` does not list")
                continue
            if node.threshold is None and node.column not in self.categories:
                raise ValueError(f"node {position} has neither a threshold nor listed values")
            count = 3 if node.threshold is not None else self.categories[node.column].size + 1
            if node.children != tuple(range(len(depths), len(depths) + count)):
                raise ValueError(f"node {position} does not have the children it should")
            depths += [depths[position] + 1] * count
        if len(depths) != len(self.nodes):
            raise ValueError("some nodes are missing")
        return self

    @property
    def columns(self) -> list[str]:
        """The columns that `predict` needs, from the root down."""
        return list(dict.fromkeys(n.column for n in self.nodes if isinstance(n, SplitNode)))

    @property
    def kinds(self) -> dict[str, Kind]:
        return text_kinds(self.categories)

    def predictions(self, table: Table) -> pl.Series:
        cells = {name: self._prepare(name, table.frame[table.find(name)]) for name in self.columns}
        positions = {label: position for position, label in enumerate(self.labels)}
        predicted = np.zeros(table.frame.height, np.intp)
        waiting = [(self.nodes[0], np.arange(table.frame.height))]
        while waiting:
            node, rows = waiting.pop()
            if isinstance(node, LeafNode):
                predicted[rows] = positions[node.label]
                continue
            branch = cells[node.column][rows]
            if node.threshold is not None:
                branch = (branch >= node.threshold) + np.uint8(2) * np.isnan(branch)
            ends = np.cumsum(np.bincount(branch, minlength=len(node.children)))
            parts = np.split(rows[np.argsort(branch, kind="stable")], ends[:-1])
            waiting += [
                (self.nodes[child], part)
                for child, part in zip(node.children, parts, strict=True)
                if len(part)
            ]
        return as_series(self.target, self.labels).gather(predicted)

    def _prepare(self, name: str, cells: pl.Series) -> NDArray[Any]:
        if name in self.categories:
            return encode_column(cells, self.categories[name], lenient=True)
        return as_numbers(cells)

    def pruned(self, small: Sequence[bool] | None = None) -> "Tree":
        """Without the tests that change the prediction for nobody, or only in `small` nodes.

        Such tests close in on the few rows whose label differs, and so describe them.
        """
        merged = list(self.nodes)
        for position, node in reversed(list(enumerate(self.nodes))):
            if isinstance(node, SplitNode):
                large = [at for at in node.children if not (small and small[at])] or node.children
                if len({merged[at] for at in large}) == 1:
                    merged[position] = merged[large[0]]
        nodes = merged[:1]
        for position, node in enumerate(nodes):  # grows as it goes, which is breadth first
            if isinstance(node, SplitNode):
                children = tuple(range(len(nodes), len(nodes) + len(node.children)))
                nodes[position] = node.model_copy(update={"children": children})
                nodes += [merged[at] for at in node.children]
        categories = categories_tested(nodes, self.categories)
        return self.model_copy(update={"nodes": tuple(nodes), "categories": categories})

    def outline(self) -> "Outline":
        """The tree for people to read: branches that predict alike are merged."""
        outlines: dict[int, Outline] = {}
        for position, node in reversed(list(enumerate(self.nodes))):
            if isinstance(node, LeafNode):
                outlines[position] = spell(node.label)
                continue
            children = [outlines.pop(child) for child in node.children]
            alike: dict[str | int, list[int]] = {}
            for branch, child in enumerate(children):
                alike.setdefault(child if isinstance(child, str) else branch, []).append(branch)
            # The group with the blank comes last, since it may be "anything else".
            groups = sorted(alike.values(), key=lambda group: len(children) - 1 in group)
            merged = {self._condition(node, group): children[group[0]] for group in groups}
            outlines[position] = children[0] if len(merged) == 1 else merged
        return outlines[0]

    def _condition(self, node: SplitNode, branches: list[int]) -> str:
        blank = len(node.children) - 1
        given = [branch for branch in branches if branch != blank]
        if node.threshold is None:
            if blank in branches and not 0 < len(given) <= _LONGEST_LIST:
                return f"{node.column} is anything else"
            values = [spell(self.categories[node.column].values[branch]) for branch in given]
            test = f"= {values[0]}" if len(values) == 1 else f"in {{{', '.join(values)}}}"
            return f"{node.column} {test}{' or anything else' * (blank in branches)}"
        if len(given) != 1:
            return f"{node.column} is {'not ' * bool(given)}blank"
        test = f"{'>=' if given[0] else '<'} {spell(node.threshold)}"
        return f"{node.column} {test}{' or blank' * (blank in branches)}"

    def rules(self) -> str:
        """The tree as indented text, one condition a line."""
        outline = self.outline()
        if isinstance(outline, str):
            return f"always: {self.target} = {outline}"
        return "\n".join(self._lines(outline, ""))

    def _lines(self, branches: "dict[str, Outline]", indent: str) -> Iterator[str]:
        for condition, child in branches.items():
            if isinstance(child, str):
                yield f"{indent}{condition}: {self.target} = {child}"
            else:
                yield f"{indent}{condition}"
                yield from self._lines(child, indent + "|   ")


# A label, or what follows from each condition.
Outline = str | dict[str, "Outline"]
