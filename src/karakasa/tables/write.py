"""The one way out for a table."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Protocol

import polars as pl
from polars.io.plugins import register_io_source

from karakasa import progress
from karakasa.errors import InputError, OutputError
from karakasa.files import PathLike, atomic_path
from karakasa.tables.formulas import escaped
from karakasa.tables.kinds.cells import ERROR_CELLS
from karakasa.tables.kinds.dates import as_days_if_midnight

EXCEL_MAX_ROWS = 1_048_575  # below the header
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMATS = (*_SEPARATORS, ".xlsx", ".parquet")


class ManyRows(Protocol):
    """A table that is too large for memory, and writes itself with `write_batches`."""

    @property
    def height(self) -> int: ...

    @property
    def columns(self) -> list[str]: ...

    def write_to(self, draft: Path, suffix: str) -> None: ...


def check_format(path: PathLike, rows: int = 0) -> None:
    """Refuse a name whose format cannot be written, or cannot hold this many rows.

    Call it before long work, beside `files.check_outputs`.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(
            f"Cannot tell which format to write {path} in.",
            f"End its name with one of {', '.join(_FORMATS)}.",
        )
    if suffix == ".xlsx" and rows > EXCEL_MAX_ROWS:
        raise InputError(
            f"An Excel sheet holds {EXCEL_MAX_ROWS:,} rows, and the table has {rows:,}.",
            "Write .csv or .parquet instead.",
        )


def write_table(
    frame: pl.DataFrame | ManyRows,
    path: PathLike,
    *,
    inputs: Iterable[PathLike | None] = (),
    beside: Mapping[Path, str] | None = None,
    private: bool = False,
) -> None:
    """Write `frame` in the format that `path` names, and the text files `beside` it, or nothing."""
    check_format(path, frame.height)
    inputs, suffix = list(inputs), Path(path).suffix.lower()
    with ExitStack() as drafts:
        # Drafts take their names in reverse order, so the table appears last.
        draft = drafts.enter_context(atomic_path(path, inputs=inputs, private=private))
        try:
            if isinstance(frame, pl.DataFrame):
                with draft.open("wb") as stream:
                    _write(frame, stream, suffix)
            else:
                frame.write_to(draft, suffix)
        except pl.exceptions.PolarsError as error:
            raise OutputError(
                f"Cannot write {path}: {str(error).splitlines()[0]}.",
                "Check the folder's free space.",
            ) from None
        for name, text in (beside or {}).items():
            drafts.enter_context(atomic_path(name, inputs=[*inputs, path])).write_text(
                text, "utf-8"
            )


def write_batches(batches: Iterator[pl.DataFrame], stream: IO[bytes], suffix: str) -> None:
    """Write a table that comes a batch at a time, as Parquet or delimited text."""
    if suffix == ".parquet":
        first = [next(batches)]
        schema = first[0].schema

        def every_batch(*_wanted: object) -> Iterator[pl.DataFrame]:
            yield first.pop()
            yield from batches

        register_io_source(every_batch, schema=schema).sink_parquet(stream)
        return
    for number, batch in enumerate(batches):
        write_delimited(batch, stream, _SEPARATORS[suffix], header=not number, is_whole=False)


def write_delimited(
    frame: pl.DataFrame,
    stream: IO[bytes],
    separator: str = ",",
    *,
    header: bool = True,
    is_whole: bool = True,
) -> None:
    """Write a table, or a batch of one, as UTF-8."""
    cells = _as_cells(frame, is_whole)
    cells = cells.with_columns(
        escaped(pl.col(name)).alias(name)
        for name, dtype in cells.schema.items()
        if dtype == pl.String
    )
    # Alone on its line, a cell that holds a semicolon would look like two.
    quote_all = cells.width == 1 and cells.dtypes[0] == pl.String
    has_zones = any(getattr(dtype, "time_zone", None) for dtype in cells.dtypes)
    parts = [pl.DataFrame({"name": frame.columns}).select(escaped(pl.first())).transpose()] * header
    for part in [*parts, cells]:
        part.write_csv(
            stream,
            include_header=False,
            separator=separator,
            time_format="%T%.f",  # with a fraction only where there is one
            datetime_format=None if has_zones else "%Y-%m-%dT%T%.f",
            quote_style="non_numeric" if quote_all and _holds_separators(part) else "necessary",
        )


def _write(frame: pl.DataFrame, stream: IO[bytes], suffix: str) -> None:
    # Categories become text, because their levels may name values that were taken out.
    frame = frame.cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String})
    if suffix == ".xlsx":
        from karakasa.tables.write_excel import write_excel

        write_excel(_as_cells(frame), stream)
        return
    with progress.task("Writing"):
        if suffix == ".parquet":
            frame.write_parquet(stream)
        else:
            write_delimited(frame, stream, _SEPARATORS[suffix])


def _holds_separators(column: pl.DataFrame) -> bool:
    return column.to_series().str.contains("[\t;|,]").any()


def _as_cells(frame: pl.DataFrame, is_whole: bool = True) -> pl.DataFrame:
    """`frame` in the types that a sheet of cells can hold."""
    columns = [column.dt.to_string() if column.dtype == pl.Duration else column for column in frame]
    if is_whole:
        columns = [as_days_if_midnight(column) for column in columns]
    if columns and all(column.has_nulls() for column in columns):
        # A record that is blank throughout would be skipped as an empty row when it is read.
        all_blank = frame.select(pl.all_horizontal(pl.all().is_null())).to_series()
        if all_blank.any():
            at = next((at for at, column in enumerate(columns) if column.dtype == pl.String), 0)
            columns[at] = columns[at].cast(pl.String).set(all_blank, ERROR_CELLS[0])
    return pl.DataFrame({column.name: column for column in columns})
