"""`open_large`: the one way in for a table that is worked on in parts."""

import math
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from karakasa.files import reading
from karakasa.tables.large import sources
from karakasa.tables.large.budget import Budget, Memory, row_cost
from karakasa.tables.large.choosing import is_dask, size_of
from karakasa.tables.large.engine import Engine, LocalEngine
from karakasa.tables.large.parts import Parts
from karakasa.tables.large.passes import read_parts
from karakasa.tables.large.sources import Source
from karakasa.tables.large.spellings import merge_spellings
from karakasa.tables.read import TableLike, format_of, hints_of, read_table
from karakasa.tables.source import as_file
from karakasa.tables.table import Kind, Names, Table

# On a cluster, parts are small enough to keep every worker busy, however much memory each has.
CLUSTER_ROWS, CLUSTER_PARTS = 250_000, 1024


@dataclass(frozen=True)
class LargeTable:
    """Typed rows in `parts`. `head` has their columns and origin and the reader's notes, no rows.

    If they were asked for, each column's cells as written are in the column `written(name)`.
    """

    parts: Parts
    head: Table
    budget: Budget
    is_dask: bool = False

    @property
    def note(self) -> str:
        where = "on the cluster" if self.parts.engine.remote else f"to stay within {self.budget}"
        return f"Worked on {self.parts.rows:,} rows in parts, {where}."

    def without_rows(self) -> "LargeTable":
        """What is known of the table, so that the space its rows take can be freed."""
        return replace(self, parts=replace(self.parts, inputs=[]))


def open_large(
    data: TableLike,
    memory: Memory = None,
    cluster: Any = None,
    *,
    kinds: Mapping[str, Kind] | None = None,
    keep_written: bool = False,
    unchanged: Names = None,
    here: bool = False,
) -> LargeTable:
    """Read and type `data` in two passes, as `read_table` would in one.

    Work that draws secret randomness must be done `here`: a cluster may repeat a step.
    """
    if hasattr(type(data), "as_large_table"):
        held: LargeTable = data.as_large_table(keep_written)
        return held
    engine, budget = (LocalEngine(), Budget.of(memory)) if here else _engine(data, memory, cluster)
    hints = hints_of(data, kinds, keep_written=keep_written, unchanged=unchanged)
    source, capacity, head = _source(engine, data, budget)
    parts, schema, said = read_parts(engine, source, hints, capacity, keep_written=keep_written)
    empty, notes = pl.DataFrame(schema=schema), [*head.notes, *said]
    if texts := [name for name, dtype in schema.items() if dtype == pl.String]:
        escaped = source.separator is not None
        parts, merged = merge_spellings(parts, texts, budget.most_values, escaped=escaped)
        notes += merged
    return LargeTable(parts, replace(head, frame=empty, notes=tuple(notes)), budget, is_dask(data))


def _engine(data: TableLike, memory: Memory, cluster: Any) -> tuple[Engine, Budget]:
    """A Dask DataFrame runs on the cluster that Dask itself would use, if there is one."""
    if cluster is None and is_dask(data) and "distributed" in sys.modules:
        with suppress(ValueError):
            cluster = sys.modules["distributed"].default_client()
    if cluster is None:
        return LocalEngine(), Budget.of(memory)
    from karakasa.tables.large.cluster import DaskEngine

    engine = DaskEngine(cluster)
    return engine, Budget.of(memory or engine.task_bytes())


def _source(engine: Engine, data: TableLike, budget: Budget) -> tuple[Source, int, Table]:
    """The source, the most rows for a part, and what is known of the table's origin."""

    def capacity_for(rows: int, cost: float) -> int:
        spread = max(CLUSTER_ROWS, rows // CLUSTER_PARTS)
        return min(budget.rows(cost), spread) if engine.remote else budget.rows(cost)

    if is_dask(data):
        source = sources.dask_source(engine, data)
        texts = sum(one.dtype == pl.String for one in source.types.values())
        cost = row_cost(len(source.types) - texts, texts, 20 * texts)
        head = Table(pl.DataFrame(), container="pandas", source_types=source.types)
        return source, capacity_for(CLUSTER_ROWS * len(source.inputs), cost), head
    if isinstance(data, str | os.PathLike):
        with reading(data) as path:
            file, size = as_file(data), size_of(data, budget)
            capacity, head = capacity_for(size.rows, size.row_cost), Table(pl.DataFrame(), path)
            if format_of(file) == "Parquet":
                return sources.parquet_source(file, capacity), capacity, head
            if format_of(file) == "delimited":
                count = max(1, math.ceil(size.rows / capacity))
                return sources.delimited_source(engine, file, count), capacity, head
    table = read_table(data)
    capacity = capacity_for(table.frame.height, size_of(table, budget).row_cost)
    return sources.frame_source(table.frame, capacity), capacity, table
