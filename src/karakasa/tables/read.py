"""The one way in for a table."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import polars as pl

from karakasa import progress
from karakasa.errors import InputError
from karakasa.files import PathLike, reading
from karakasa.tables.containers import take_in
from karakasa.tables.header import unique_names
from karakasa.tables.kinds.cells import PADDING
from karakasa.tables.kinds.decide import Hints, conversions, decide
from karakasa.tables.kinds.numbers import whole_if_possible
from karakasa.tables.kinds.typed import typed_cells
from karakasa.tables.source import DateOrder, DecimalMark, Stray, TableFile, as_file
from karakasa.tables.sources import stored
from karakasa.tables.sources.grid import Grid
from karakasa.tables.sources.parquet import parquet_files, read_parquet
from karakasa.tables.sources.text import Delimited
from karakasa.tables.table import Kind, Names, Table, fold, split_names

# A path, a `TableFile`, a `Table`, or a Polars, pandas or Arrow table.
TableLike: TypeAlias = Any
Format: TypeAlias = Literal["delimited", "JSON Lines", "Excel", "Parquet", "statistics"]

_CHOICES = {"dates": DateOrder, "decimal": DecimalMark, "stray": Stray}
_OPTIONS: dict[Format, set[str]] = {
    "delimited": {"encoding", *_CHOICES},
    "JSON Lines": {"encoding", *_CHOICES},
    "Excel": {"sheet", *_CHOICES},
    "Parquet": {"stray"},
    "statistics": {"encoding", "stray"},
}
_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"7z\xbc\xaf", b"BZh91AY")


def read_table(
    data: TableLike,
    *,
    kinds: Mapping[str, Kind] | None = None,
    keep_written: bool = False,
    unchanged: Names = None,
) -> Table:
    """Read and type `data`.

    `kinds` fixes the kind of the columns it names, where they exist, so that a few new rows are
    typed as a larger table was. `Kind.CATEGORY` keeps a column as text. `keep_written` fills
    `Table.written`. The `unchanged` columns stay text if numbers cannot say all that they do, as
    with `<0.5`.
    """
    hints = hints_of(data, kinds, keep_written=keep_written, unchanged=unchanged)
    if isinstance(data, Table):
        written = data.frame if keep_written and data.written is None else data.written
        frame = _from_typed(data.frame, hints).frame if kinds else data.frame
        return replace(data, frame=frame, written=written)
    if isinstance(data, str | os.PathLike):
        from karakasa.tables.large.choosing import require_room  # which imports this module

        require_room(data)
        with reading(data) as path, progress.task("Reading"):
            table = replace(_from_file(as_file(data), hints, keep_written), path=path)
    else:
        table = _from_memory(data, hints)
    return table if keep_written else replace(table, written=None)


def hints_of(
    data: TableLike,
    kinds: Mapping[str, Kind] | None,
    *,
    keep_written: bool = False,
    unchanged: Names = None,
) -> Hints:
    """What `decide` needs to know, from the arguments of `read_table`."""
    file = data if isinstance(data, TableFile) else TableFile("")
    return Hints(
        {fold(name): Kind(kind) for name, kind in (kinds or {}).items()},
        chosen=frozenset(filter(None, (file.dates, file.decimal))),
        stray="text" if isinstance(data, Table) else file.stray,
        # A caller that names its columns ignores the rest, and an audit takes cells as they are.
        may_ask=not (kinds or keep_written),
        unchanged=frozenset(map(fold, split_names(unchanged, ()))),
    )


def read_rows(path: PathLike) -> list[list[str]]:
    """The rows of a delimited file that has no header, as trimmed text. They may differ in length.

    Empty rows, and empty cells at the end of a row, are left out.
    """
    file = as_file(path)
    with reading(file):
        if format_of(file) != "delimited":
            raise InputError(f"{file} is not a delimited text file.", "Save it as CSV.")
        rows = []
        for _, row in Delimited.of(file, headed=False).rows():
            cells = [cell.strip(PADDING) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(cells)
    return rows


def format_of(file: TableFile) -> Format:
    """What a file is, by its first bytes or else its extension. Checks the options given for it."""
    path = parquet_files(file)[0] if Path(file).is_dir() else Path(file)
    if path.exists() and not path.is_file():
        raise InputError(f"{file} is a pipe or a device.", "Give the name of a file.")
    with path.open("rb") as stream:
        start = stream.read(8)
    if not start:
        raise InputError(f"{file} is empty.", "Check that the export finished.")
    if start.startswith(_COMPRESSED):
        raise InputError(f"{file} is compressed.", "Unpack it first.")
    if start.lower().startswith((b"<html", b"<!doc", b"<?xml", b"<table")):
        raise InputError(
            f"{file} is HTML or XML.", "Open it in a spreadsheet, and save it as .xlsx."
        )
    found = _format(start, path.suffix.lower())
    for option in ("sheet", "encoding", *_CHOICES):
        if getattr(file, option) is not None and option not in _OPTIONS[found]:
            raise InputError(f"--{option} does not apply to {found} files.", "Leave it out.")
    for option, choices in _CHOICES.items():
        given, allowed = getattr(file, option), get_args(choices)
        if given is not None and given not in allowed:
            raise InputError(f"{given!r} is not a choice.", f"Choose from: {', '.join(allowed)}.")
    return found


def no_rows() -> InputError:
    return InputError("The table has no rows of data.", "Check that it is the one you meant.")


def _format(start: bytes, suffix: str) -> Format:
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or suffix in (".xlsx", ".xlsm"):
        return "Excel"
    if start.startswith(b"PAR1\x15") or suffix in (".parquet", ".pq"):
        return "Parquet"
    if suffix in stored.STATISTICS_READERS:
        return "statistics"
    if suffix in (".jsonl", ".ndjson", ".json") or start.startswith(b'{"'):
        return "JSON Lines"
    return "delimited"


def _from_memory(data: Any, hints: Hints) -> Table:
    container, columns = take_in(data)
    names, renamed = unique_names(column.name for column, _ in columns)
    by_name = dict(zip(names, columns, strict=True))
    table = _from_typed(pl.DataFrame({name: cells for name, (cells, _) in by_name.items()}), hints)
    types = {name: source for name, (_, source) in by_name.items()}
    return replace(table, container=container, notes=renamed + table.notes, source_types=types)


def _from_file(file: TableFile, hints: Hints, as_written: bool) -> Table:
    # Each format's module is imported only for its own files, to keep start-up short.
    match format_of(file):
        case "Parquet":
            return _from_typed(read_parquet(file), hints)
        case "statistics":
            frame, notes = stored.read_statistics(file)
            table = _from_typed(frame, hints)
            return replace(table, notes=notes + table.notes)
        case "Excel":
            from karakasa.tables.sources.workbook import read_workbook

            grid = read_workbook(file)
        case "JSON Lines":
            from karakasa.tables.sources.json_lines import read_json_lines

            grid = read_json_lines(file)
        case "delimited":
            from karakasa.tables.sources.delimited import read_delimited

            # The quick way to read numbers forgets how they were written.
            grid = read_delimited(file, numbers_as_text=as_written or bool(hints.kinds))
    return _from_grid(grid, replace(hints, separator=grid.separator))


def _from_grid(grid: Grid, hints: Hints) -> Table:
    table = converted(grid.records, hints)
    parsed_as_floats = (column for column in grid.records if column.dtype == pl.Float64)
    frame = table.frame.with_columns(map(whole_if_possible, parsed_as_floats))
    return Table(frame, notes=grid.notes + table.notes, written=grid.records)


def _from_typed(frame: pl.DataFrame, hints: Hints) -> Table:
    return replace(converted(*typed_cells(frame, hints)), written=frame)


def converted(cells: pl.DataFrame, hints: Hints) -> Table:
    """The cells as `decide` reads them."""
    if cells.is_empty():
        raise no_rows()
    readings = decide(cells, hints)
    notes = tuple(note for reading in readings.values() for note in reading.notes)
    done = {name: one.values for name, one in readings.items() if one.values is not None}
    to_do = {name: one for name, one in readings.items() if name not in done}
    typed = cells.with_columns(*conversions(to_do), *(done[name].alias(name) for name in done))
    return Table(typed, notes=notes)
