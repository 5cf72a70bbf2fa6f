"""The analyst: cross-tables, statistics, trees and rules from records that it cannot read.

What loads Polars is imported on use, since a cross-table needs none of it.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from karakasa import progress
from karakasa.crypto.channel import PeerError, RefusedError, Traffic
from karakasa.crypto.identity import Identity
from karakasa.crypto.pairing import CONNECT_SECONDS, Address, connect
from karakasa.errors import InputError
from karakasa.files import PathLike
from karakasa.mining.apriori import RuleOptions
from karakasa.mining.crosstab import (
    MAX_CELLS,
    MAX_NOISY_CELLS,
    CrossTable,
    cross_table,
    table_shape,
)
from karakasa.survey.batch import Batch, SealedLike
from karakasa.survey.inquiry import Inquiry
from karakasa.survey.queries import Moments, Table
from karakasa.survey.terms import MILLION, SurveyLike, millionths, read_survey
from karakasa.tables.schema import Numbers, Schema
from karakasa.tables.table import Names

if TYPE_CHECKING:
    from karakasa.mining.moments import Statistics
    from karakasa.mining.rules import RuleSet
    from karakasa.mining.tree import Tree

Result = TypeVar("Result")

_REASONS = {
    "malformed": "malformed or for another survey",
    "invented": "with an invented invitation",
    "used": "with an invitation that another record has used",
    "repeated": "repeating an invitation",
}


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """A `result` over so many `people`, and what it cost.

    `charged` is the epsilon that each person paid, which is 0 for a repeat, and `budget_left` the
    least that any of them has left. `seconds` and `traffic` count from connecting.
    """

    result: Result
    people: int
    rejected: dict[str, int]
    charged: float
    budget_left: float
    seconds: float
    traffic: Traffic

    def about(self) -> dict[str, Any]:
        """All but the result, for JSON."""
        fields = {name: value for name, value in vars(self).items() if name != "result"}
        return {**fields, "traffic": asdict(self.traffic)}


class Analyst:
    """Asks the key manager at `connect` about a folder of sealed records, or a list of them.

    The records are read once, at the first query. With `cache`, a folder's unsealed records are
    kept for later runs, encrypted under `key`. Every query's `epsilon` is its whole cost.
    """

    def __init__(
        self,
        survey: SurveyLike,
        sealed: SealedLike,
        *,
        key: Identity | PathLike,
        connect: str,
        cache: bool = True,
        wait: float = CONNECT_SECONDS,
    ) -> None:
        self.survey = read_survey(survey)
        self._key = self.survey.key_of("analyst", key)
        self._address, self._wait = str(Address.parse(connect)), wait
        self._sealed, self._cache = sealed, cache
        self._batch: Batch | None = None

    def table(self, columns: Names = None, *, epsilon: float) -> Outcome[CrossTable]:
        """Counts with intervals; for two columns, a test and ratios that allow for the noise."""
        schema, wiring, cost = self.survey.select(columns), self.survey.wiring, millionths(epsilon)
        shape = table_shape(schema, MAX_NOISY_CELLS if len(schema.columns) == 2 else MAX_CELLS)
        wires = [wiring.wire_of[name] for name in schema.columns]
        query = Table(wires=tuple(sorted(wires)))
        query.prepare(wiring)

        def count(inquiry: Inquiry) -> CrossTable:
            found, variances = inquiry.run(query, cost)
            found = found.reshape([wiring.widths[wire] for wire in query.wires])
            found = found.transpose([query.wires.index(wire) for wire in wires])
            counts = np.zeros(shape)
            counts[tuple(map(slice, found.shape))] = found
            table = cross_table(schema, counts, float(variances[0]))
            required = [name for name, column in schema.columns.items() if not column.blank]
            cells = [c for c in table.cells if all(c[name] is not None for name in required)]
            return replace(table, cells=cells)

        return self._ask(["table", query.wires], cost, count)

    def stats(self, columns: Names = None, *, epsilon: float) -> Outcome[Statistics]:
        """Means, variances and correlations of numeric questions, by default all of them."""
        from karakasa.mining.moments import check_width
        from karakasa.survey.describing import describe

        wiring, cost = self.survey.wiring, millionths(epsilon)
        chosen = self.survey.select(columns).columns
        names = [name for name, column in chosen.items() if isinstance(column, Numbers)]
        if columns is not None and (listed := [name for name in chosen if name not in names]):
            raise InputError(f"{listed[0]!r} is not a number.", "Count it with `table`.")
        check_width(len(names))
        query = Moments(wires=tuple(sorted(wiring.wire_of[name] for name in names)))
        query.prepare(wiring).variances(cost)

        return self._ask(["stats", query.wires], cost, partial(describe, names, query, cost))

    def tree(
        self,
        target: str,
        columns: Names = None,
        *,
        epsilon: float,
        max_depth: int = 3,
        min_rows: int | None = None,
        min_leaf: int | None = None,
    ) -> Outcome[Tree]:
        """A decision tree. By default `min_leaf` is 5, or the noise in a count if that is more."""
        from karakasa.mining.tree_growing import MIN_LEAF, TreeOptions
        from karakasa.survey.growing import Growing

        target, cost = self.survey.find(target), millionths(epsilon)
        schema = self._in_order([*self.survey.select(columns).columns, target])
        options = TreeOptions(max_depth, min_rows, MIN_LEAF if min_leaf is None else min_leaf)
        growing = Growing(self.survey, schema, target, options, cost, floor_leaves=min_leaf is None)
        plan = ["tree", target, list(schema.columns), asdict(growing.task.options)]
        return self._ask(plan, cost, growing.grow)

    def rules(
        self,
        columns: Names = None,
        *,
        epsilon: float,
        support: float = RuleOptions.support,
        confidence: float = RuleOptions.confidence,
        max_size: int = 3,
    ) -> Outcome[RuleSet]:
        """Association rules. Another `confidence` on the same search costs nothing."""
        from karakasa.survey.searching import Searching

        schema, cost = self._in_order(self.survey.select(columns).columns), millionths(epsilon)
        options = RuleOptions(support, confidence, max_size)
        searching = Searching(self.survey, schema, options, cost)
        plan = ["rules", list(schema.columns), float(support), max_size]
        return self._ask(plan, cost, searching.search)

    def _in_order(self, names: Iterable[str]) -> Schema:
        """However the columns were listed, the query is the same."""
        return self.survey.select(sorted(set(names), key=self.survey.wiring.wire_of.__getitem__))

    def _ask(self, plan: object, cost: int, work: Callable[[Inquiry], Result]) -> Outcome[Result]:
        batch = self._batch = self._batch or Batch(
            self.survey, self._sealed, self._key, self._cache
        )
        with connect(self._address, self._key, self.survey.manager, wait=self._wait) as channel:
            start, inquiry = time.perf_counter(), Inquiry(channel, self.survey, batch, self._key)
            try:
                inquiry.offer()
                grant = inquiry.pay(plan, cost)
                result = work(inquiry)
                inquiry.finish()
            except RefusedError as error:
                reason = error.cause.partition(": ")[2]
                raise RefusedError(f"The key manager refused. {reason}") from None
            except PeerError as error:
                again = "Ask the same again: a query is never charged twice."
                raise PeerError(error.cause, again) from None
            finally:
                _tell_rejected(inquiry.rejected)
                batch.remember()
        seconds, people = time.perf_counter() - start, len(inquiry.rows)
        charged, left = grant.charged / MILLION, grant.left / MILLION
        return Outcome(result, people, inquiry.rejected, charged, left, seconds, channel.traffic)


def _tell_rejected(rejected: dict[str, int]) -> None:
    if reasons := [f"{count:,} {_REASONS[name]}" for name, count in rejected.items() if count]:
        progress.announce(f"Records rejected: {'; '.join(reasons)}.")
