"""Generalization of a table in parts, under one hierarchy for each column."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.constraint import Ints
from karakasa.anonymity.generalization.describe import describe
from karakasa.anonymity.generalization.distinct import Distinct
from karakasa.anonymity.generalization.given import given_column, without_rare_names
from karakasa.anonymity.generalization.hierarchy import Column
from karakasa.anonymity.generalization.labels import plain
from karakasa.anonymity.generalization.local import recode_locally
from karakasa.anonymity.generalization.made import made_column
from karakasa.anonymity.generalization.meanings import Meanings
from karakasa.anonymity.grouping.geometry import Points
from karakasa.anonymity.partitioned.cuts import Proposal
from karakasa.anonymity.partitioned.facts import Facts
from karakasa.anonymity.partitioned.recoder import STRAY, Outcome, by_likeness, new, stands_alone
from karakasa.anonymity.partitioned.tallies import tally
from karakasa.errors import InputError
from karakasa.tables.large.parts import Frame, Parts
from karakasa.tables.positions import positions

# A number with more different values than this has a hierarchy over a sample of them.
MOST_LEAVES = 2**16
SPIKE = 1000  # a value of one row in this many of a part is a leaf, whatever the sample holds
LEAST_SHARE = 0.05  # of rows, on the smaller side of a cut


@dataclass(frozen=True)
class _Between(Column):
    """A number whose rows may lie between two leaves. Its labels cover the leaf `above` too."""

    above: Ints

    def spans(self, groups: Ints) -> tuple[Ints, Ints]:
        first, last = super().spans(groups)
        np.maximum.at(last, groups, self.above)
        return first, last


@dataclass(frozen=True)
class Labelling:
    """A `Recoder` whose `new` values are nodes. `columns` have a row for each different value.

    `people` counts the holders of each of those, except in numbers that have a made hierarchy.
    """

    facts: Facts
    columns: Mapping[str, Column]
    people: Mapping[str, NDArray[np.int64]]

    @classmethod
    def fit(cls, parts: Parts, facts: Facts) -> "Labelling":
        leaves = _number_leaves(parts, [n for n in facts.quasi if not facts.is_listed(n)])
        columns, people = {}, {}
        for name in facts.quasi:
            if facts.is_listed(name):
                tallied = tally(parts, name, facts.most_values)
                distinct = Distinct.of(tallied["value"].alias(name))
                people[name] = np.bincount(distinct.of_row, tallied["people"]).astype(np.int64)
            else:
                distinct = Distinct.of(leaves[name])
            held, k = people.get(name, distinct.holders(None)), facts.promise.k
            if name in facts.hierarchies:
                given = _given(distinct, facts.hierarchies[name], parts)
                columns[name] = without_rare_names(given, held, k)
            else:
                columns[name] = made_column(distinct, held, k, code=name in facts.codes)
        return cls(facts, columns, people)

    def recode(self, parts: Parts) -> Parts:
        alike = by_likeness(parts, self.facts, self._leaves, self._borders)
        return alike.map(self._labelled).stored("Grouping")

    def _column_of(self, name: str, frame: Frame) -> Column:
        column, cells = self.columns[name], plain(frame[name])
        values = column.distinct.values
        if name in self.people:
            return replace(column, distinct=Distinct(values, positions(cells, values)))
        blanks = values.null_count()
        above = values[blanks:].search_sorted(cells).cast(pl.Int32) + blanks
        above = above.set(cells.is_null(), 0)
        below = above - values.gather(above).ne_missing(cells).cast(pl.Int32)
        distinct = Distinct(values, below.to_numpy())
        return _Between(distinct, column.hierarchy, column.leaf_of_value, above.to_numpy())

    def _leaves(self, frame: Frame) -> Points:
        leaves = [self._column_of(name, frame).leaf_of_row for name in self.columns]
        return np.column_stack(leaves).astype(np.float64)

    def _borders(self, leaves: Points, rng: np.random.Generator) -> Iterator[Proposal]:
        """Cuts between wide labels, which a group would seldom span anyway. The best come first."""
        axes, found = np.eye(leaves.shape[1]), []
        for axis, column, own in zip(axes, self.columns.values(), leaves.T, strict=True):
            hierarchy, ordered = column.hierarchy, np.sort(own).astype(np.int32)
            first, last = ordered[:-1], ordered[1:]
            spanning = hierarchy.nodes[hierarchy.common_level(first, last), first]
            share = np.arange(1, len(ordered)) / len(ordered)
            share = np.minimum(share, 1 - share)
            worth = hierarchy.loss[spanning] ** 2 * share * (share >= LEAST_SHARE)
            if worth[at := worth.argmax()] > 0:
                # The border of the widest label that parts the two, wherever the sample's rows end.
                level = hierarchy.nodes[hierarchy.common_level(first[[at]], last[[at]])[0] - 1]
                border = np.searchsorted(level, level[last[at]]) - 0.5
                found.append((worth[at], Proposal(axis, float(border))))
        yield from (proposal for _, proposal in sorted(found, key=lambda one: -one[0]))
        yield Proposal(axes[leaves.std(axis=0).argmax()])

    def _labelled(self, frame: Frame) -> Frame:
        """Strays get the labels that fit them all."""
        facts, subjects = self.facts, self.facts.subjects(frame)
        columns = [self._column_of(name, frame) for name in self.columns]
        if stands := stands_alone(subjects, facts):
            effort = facts.settings.effort
            nodes = recode_locally(columns, facts.promise, subjects, effort, None, facts.shares)
        else:
            everyone = np.zeros(frame.height, np.int32)
            nodes = [column.covering_nodes(everyone)[everyone] for column in columns]
        labelled = (
            pl.Series(new(name), one) for name, one in zip(self.columns, nodes, strict=True)
        )
        return frame.with_columns(*labelled, pl.lit(not stands).alias(STRAY))

    def released(self, frame: Frame) -> Frame:
        return pl.DataFrame(
            {
                name: one.hierarchy.labels.gather(frame[new(name)])
                for name, one in self.columns.items()
            }
        )

    def as_one_group(self, rows: Parts) -> dict[str, Any]:
        values = {}
        for name, counts in self._rows_of_nodes(rows).items():
            hierarchy = self.columns[name].hierarchy
            runs = [hierarchy.leaves_under(node) for node in np.flatnonzero(counts).tolist()]
            first, last = np.array([[min(r.start for r in runs)], [max(r.stop for r in runs) - 1]])
            values[new(name)] = pl.Series(
                hierarchy.nodes[hierarchy.common_level(first, last), first]
            )
        return values

    def outcome(self, parts: Parts) -> Outcome:
        facts, losses, meanings = self.facts, {}, {}
        for name, counts in self._rows_of_nodes(parts).items():
            column = self.columns[name]
            losses[name] = float(counts @ column.hierarchy.loss) / facts.rows
            held = self.people.get(name, column.distinct.holders(None))
            meanings[name] = describe(
                column, counts, held, facts.promise.k, code=name in facts.codes
            )
        return Outcome(losses, labels=Meanings(columns=meanings), hierarchies=self._texts)

    def _rows_of_nodes(self, parts: Parts) -> dict[str, NDArray[np.int64]]:
        names = list(self.columns)
        counts = {
            n: np.zeros(len(one.hierarchy.labels), np.int64) for n, one in self.columns.items()
        }
        for part in parts.each(lambda frame: [frame[new(name)].value_counts() for name in names]):
            for name, (nodes, rows) in zip(names, part, strict=True):
                counts[name][nodes.to_numpy()] += rows.to_numpy()
        return counts

    def _texts(self) -> dict[str, str]:
        for name, column in self.columns.items():
            if name not in self.people and len(column.distinct.values) > MOST_LEAVES:
                raise InputError(
                    f"The hierarchy of {name!r} would list more than {MOST_LEAVES:,} values.",
                    "Leave out --export-hierarchies, or raise --memory until the table fits.",
                )
        return {name: column.hierarchy.to_text() for name, column in self.columns.items()}


def _given(distinct: Distinct, file: Path, parts: Parts) -> Column:
    name = distinct.values.name

    def match(frame: Frame) -> Frame:
        given_column(Distinct.of(frame[name]), file)
        return frame.clear()

    try:
        return given_column(distinct, file)
    except InputError:  # it would name a row of the tally, so let the table's own rows fail
        parts.checked(match, "Checking")
        raise


def _number_leaves(parts: Parts, names: list[str]) -> dict[str, pl.Series]:
    """Every value of each number, or else its extremes, its spikes and a sample of the others.

    The values with the least hashes are an even sample of the different values, so a band's share
    of them is its share of all.
    """

    def least_hashes(values: pl.Series) -> pl.Series:
        if len(values) <= MOST_LEAVES + 1:
            return values
        return values.gather(
            np.argpartition(values.hash().to_numpy(), MOST_LEAVES)[: MOST_LEAVES + 1]
        )

    def look(frame: Frame) -> dict[str, tuple[pl.Series, pl.Series]]:
        found = {}
        for name in names:
            values, rows = plain(frame[name]).alias("value").value_counts()
            ends = [at for at in (values.arg_min(), values.arg_max()) if at is not None]
            spikes = values.filter(values.is_null() | (rows > max(1, frame.height // SPIKE)))
            found[name] = least_hashes(values), pl.concat([values.gather(ends), spikes])
        return found

    samples: dict[str, pl.Series] = {}
    needed: dict[str, list[pl.Series]] = {name: [] for name in names}
    for part in parts.each(look) if names else ():
        for name, (sample, must) in part.items():
            samples[name] = least_hashes(pl.concat([samples.get(name, sample), sample]).unique())
            needed[name].append(must)
    return {name: pl.concat([samples[name], *needed[name]]).alias(name) for name in names}
