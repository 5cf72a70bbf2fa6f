"""Where a large table's parts come from: a delimited file, Parquet files or a Dask DataFrame."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from karakasa.files import reading
from karakasa.tables.containers import SourceType, take_in
from karakasa.tables.formulas import unescaped
from karakasa.tables.header import unique_names
from karakasa.tables.large.engine import Engine, Inputs
from karakasa.tables.large.parts import Frame, shown
from karakasa.tables.large.spans import Span, spans
from karakasa.tables.read import no_rows
from karakasa.tables.source import TableFile
from karakasa.tables.sources.delimited import Layout
from karakasa.tables.sources.grid import on_one_line
from karakasa.tables.sources.parquet import Shard, shards


@dataclass(frozen=True)
class Batch:
    """Records as they are written. `notes` tell of the rows that were skipped."""

    records: Frame
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    """`read(inputs, numbers_as_text)` gives one part. Only a delimited file has a `separator`."""

    inputs: list[Inputs]
    read: Callable[[list[Any], bool], Batch]
    separator: str | None = None
    notes: tuple[str, ...] = ()
    unnamed: tuple[str, ...] = ()  # columns that are dropped if they hold nothing
    types: Mapping[str, SourceType] = field(default_factory=dict)


def delimited_source(engine: Engine, file: TableFile, count: int) -> Source:
    """`count` parts. The engine finds them, since that reads the whole file."""
    file = replace(file, path=Path(file).absolute()) if engine.remote else file

    def cut(_number: int, _inputs: list[Any]) -> tuple[list[Span], tuple[str, ...]]:
        with reading(file):
            layout = Layout.of(file)
            notes = *layout.source.text.notes, *layout.heading.notes
            return spans(layout, count, Path(file).stat().st_size // count), notes

    ((found, notes),) = shown(engine.run(cut, [[]]), "Reading", 1)
    if not found:
        raise no_rows()
    header = unescaped(pl.Series(found[0].heading.cells)).to_list()
    names, renamed = unique_names(map(on_one_line, header))

    def read(inputs: list[Span], numbers_as_text: bool) -> Batch:
        body = inputs[0].read(numbers_as_text)
        return Batch(pl.DataFrame(dict(zip(names, body.records, strict=True))), body.notes)

    unnamed = tuple(name for name, cell in zip(names, header, strict=True) if not cell)
    separator = found[0].source.separator
    return Source([[span] for span in found], read, separator, notes + renamed, unnamed)


def parquet_source(file: TableFile, capacity: int) -> Source:
    """Parts of about equal size. One may be a slice of a large file, or many small ones."""
    files = shards(file)
    total = sum(shard.rows for shard in files)
    if not total:
        raise no_rows()
    size, passed = math.ceil(total / math.ceil(total / capacity)), 0
    parts: list[list[tuple[Shard, int, int]]] = [[] for _ in range(0, total, size)]
    for shard in files:
        start = 0
        while start < shard.rows:
            rows = min(shard.rows - start, size - passed % size)
            parts[passed // size].append((shard, start, rows))
            start, passed = start + rows, passed + rows

    def read(inputs: list[Any], _numbers_as_text: bool) -> Batch:
        slices = inputs[0].slices
        with reading(slices[0][0].path):
            return Batch(pl.concat([shard.read(start, rows) for shard, start, rows in slices]))

    return Source([[_Slices(slices)] for slices in parts], read)


@dataclass(frozen=True)
class _Slices:
    """Each a file, the first row to read and how many. Dask would pick a bare list apart."""

    slices: list[tuple[Shard, int, int]]


def dask_source(engine: Engine, data: Any) -> Source:
    """A Dask DataFrame's own partitions, computed once. Its index counts if it has a name."""
    _, columns = take_in(data._meta)
    names, notes = unique_names(column.name for column, _ in columns)
    types = {name: source for name, (_, source) in zip(names, columns, strict=True)}
    partitions = data.to_delayed()
    if client := getattr(engine, "client", None):
        partitions = client.compute(partitions)

    def read(inputs: list[Any], _numbers_as_text: bool) -> Batch:
        rows = inputs[0] if client_computes else inputs[0].compute()
        cells = (column for column, _ in take_in(rows)[1])
        return Batch(pl.DataFrame(dict(zip(names, cells, strict=True))))

    client_computes = engine.remote
    inputs: list[Inputs] = [[partition] for partition in partitions]
    return Source(inputs, read, notes=notes, types=types)
