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
from karakasa.tables.large.choosing import Size, is_dask, size_of
from karakasa.tables.large.engine import Engine, LocalEngine
from karakasa.tables.large.parts import Parts, pack, unpack
from karakasa.tables.large.passes import read_parts, written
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
    if not (opened := _source(engine, data, budget)):
        whole = read_table(data, kinds=kinds, keep_written=keep_written, unchanged=unchanged)
        return _sliced(engine, whole, budget)
    source, capacity, head = opened
    hints = hints_of(data, kinds, keep_written=keep_written, unchanged=unchanged)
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


def _source(engine: Engine, data: TableLike, budget: Budget) -> tuple[Source, int, Table] | None:
    """The source, the most rows for a part, and its origin. None if it can only be read whole."""
    if is_dask(data):
        source = sources.dask_source(engine, data)
        texts = sum(one.dtype == pl.String for one in source.types.values())
        cost = row_cost(len(source.types) - texts, texts, 20 * texts)
        head = Table(pl.DataFrame(), container="pandas", source_types=source.types)
        return source, _capacity(engine, budget, Size(CLUSTER_ROWS * data.npartitions, cost)), head
    if not isinstance(data, str | os.PathLike):
        return None
    with reading(data) as path:
        file, size = as_file(data), size_of(data, budget)
        capacity, head = _capacity(engine, budget, size), Table(pl.DataFrame(), path)
        match format_of(file):
            case "Parquet":
                return sources.parquet_source(file, capacity), capacity, head
            case "delimited":
                count = max(1, math.ceil(size.rows / capacity))
                return sources.delimited_source(engine, file, count), capacity, head
    return None


def _sliced(engine: Engine, table: Table, budget: Budget) -> LargeTable:
    """A table that is in memory already, though there is no room to work on all of it."""
    frame, capacity = table.frame, _capacity(engine, budget, size_of(table, budget))
    if table.written is not None:
        frame = frame.with_columns(one.alias(written(one.name)) for one in table.written)
    size = math.ceil(frame.height / math.ceil(frame.height / capacity))
    slices = Parts(engine, [[pack(rows)] for rows in frame.iter_slices(size)], unpack, [], capacity)
    head = replace(table, frame=table.frame.clear(), written=None)
    return LargeTable(slices.stored("Reading"), head, budget)


def _capacity(engine: Engine, budget: Budget, size: Size) -> int:
    fitting = budget.rows(size.row_cost)
    spread = max(CLUSTER_ROWS, size.rows // CLUSTER_PARTS)
    return min(fitting, spread) if engine.remote else fitting
