"""Whether a table is worked on whole or in parts."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from karakasa.errors import InputError
from karakasa.files import PathLike, reading
from karakasa.tables.containers import take_in
from karakasa.tables.large.budget import Budget, Memory, machine_bytes, row_cost
from karakasa.tables.read import TableLike, format_of
from karakasa.tables.source import TableFile, as_file
from karakasa.tables.sources.parquet import shards
from karakasa.tables.table import Table

_MINING_SHARE = 0.5  # of the memory that anonymizing takes; k-means comes to about this
_UNPACKING = 10  # about how much larger than its file a workbook or JSON is while it is read
_GLIMPSE, _GLIMPSE_BYTES = 1000, 2**13  # rows, and bytes at each place in a delimited file


@dataclass(frozen=True)
class Size:
    """An estimate, from the first rows and the length of the file."""

    rows: int
    row_cost: float


def is_large(data: TableLike, memory: Memory = None, cluster: Any = None) -> bool:
    """Whether `data` is worked on in parts. A table in memory is only if `memory` asks for it."""
    budget = Budget.of(memory)
    if cluster is not None or is_dask(data) or hasattr(type(data), "as_large_table"):
        return True
    if not isinstance(data, str | os.PathLike):
        return memory is not None and _exceeds(size_of(data, budget), budget)
    with reading(data):
        return _exceeds(size_of(data, budget), budget)


def require_room(data: TableLike, *, to_anonymize: bool = False) -> None:
    """Refuse a file that would exhaust the machine if it were read whole and worked on."""
    if not isinstance(data, str | os.PathLike):
        return
    machine = Budget(machine_bytes())
    with reading(data):
        size = size_of(data, machine)
    needed = Budget(int(size.rows * size.row_cost * (1 if to_anonymize else _MINING_SHARE)))
    if needed.total > machine.working:
        raise InputError(
            f"This needs all of {data} in memory: about {needed}, and the machine has {machine}.",
            "Give it a sample of the rows, or fewer columns. Only inspect, anonymize, audit, "
            "noise apply, train and predict can work in parts.",
        )


def needs_memory(what: str, instead: str) -> InputError:
    """The error for something that cannot be done a part at a time."""
    return InputError(
        f"{what} needs the whole table in memory, and this one is worked on in parts.",
        f"{instead}, or run it on one machine with a larger --memory.",
    )


def check_large_format(path: PathLike) -> None:
    """Refuse a format that cannot be written a part at a time."""
    if Path(path).suffix.lower() == ".xlsx":
        raise needs_memory("Writing a workbook", "Write .csv or .parquet")


def is_dask(data: TableLike) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(data, frames.DataFrame)


def size_of(data: TableLike, budget: Budget) -> Size:
    """A file that can only be read whole counts as small, and is refused if it cannot fit."""
    if not isinstance(data, str | os.PathLike):
        columns = list(data.frame) if isinstance(data, Table) else [c for c, _ in take_in(data)[1]]
        first = {str(place): column.head(_GLIMPSE) for place, column in enumerate(columns)}
        return Size(max(map(len, columns), default=0), _cost_of(pl.DataFrame(first)))
    file = as_file(data)
    match format_of(file):
        case "delimited":
            return _delimited_size(file)
        case "Parquet":
            files = shards(file)
            largest = max(files, key=lambda shard: shard.rows)
            return Size(sum(shard.rows for shard in files), _cost_of(largest.read(0, _GLIMPSE)))
        case other:
            if Path(file).stat().st_size * _UNPACKING > budget.total:
                raise InputError(
                    f"{file} does not fit in {budget}, and {other} files cannot be read in parts.",
                    "Save it as CSV or Parquet.",
                )
            return Size(0, row_cost(1, 0, 0))


def _exceeds(size: Size, budget: Budget) -> bool:
    return size.rows > budget.rows(size.row_cost)


def _cost_of(rows: pl.DataFrame) -> float:
    texts = [c for c in rows if c.dtype in (pl.String, pl.Categorical, pl.Enum)]
    characters = sum(column.cast(pl.String).str.len_bytes().sum() for column in texts)
    return row_cost(rows.width - len(texts), len(texts), float(characters) / max(rows.height, 1))


def _delimited_size(file: TableFile) -> Size:
    """Judged from lines all through the file. It needs no parsing, and refuses nothing."""
    size = Path(file).stat().st_size
    with Path(file).open("rb") as stream:
        blocks = []
        for eighth in range(8):
            stream.seek(size * eighth // 8)
            blocks.append(stream.read(min(_GLIMPSE_BYTES, size // 8 + 1)))
    text = b"".join(blocks)
    lines = max(text.count(b"\n"), text.count(b"\r"), 1)
    cells = text.split(max((b",", b";", b"\t", b"|"), key=text.count))
    texts = sum(bool(cell.strip(b'0123456789.,-+e"\r\n\0 ')) for cell in cells)
    numbers = len(cells) + lines - texts
    cost = row_cost(numbers / lines, texts / lines, len(text) / lines)
    return Size(size * lines // len(text), cost)
