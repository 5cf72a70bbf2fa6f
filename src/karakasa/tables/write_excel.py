"""Writing a workbook in which text is only ever text, and no value is rounded."""

import io
import tempfile
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import IO, Any

import polars as pl
import xlsxwriter

from karakasa import progress
from karakasa.errors import InputError

_MAX_TEXT = 32_767
_MAX_DIGITS = 15
_FIRST_DAY = date(1900, 3, 1)  # Excel's calendar is wrong before this day, and stops at 1900
_BATCH_ROWS = 2000

CellWriter = Callable[[int, int, Any], object]


class _Unrounded(float):
    """XlsxWriter formats a number to 16 digits, and a float needs up to 17."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self)


def write_excel(frame: pl.DataFrame, stream: IO[bytes]) -> None:
    """Write one sheet, with the header frozen above the rows."""
    columns = [_storable(column) for column in frame]
    packed = io.BytesIO()
    with (
        tempfile.TemporaryDirectory() as scratch,
        progress.task("Writing the workbook", frame.height) as advance,
    ):
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(packed, options)
        sheet = book.add_worksheet("Data")
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        for at, name in enumerate(frame.columns):
            least = 20 if columns[at].dtype == pl.Datetime else 12
            sheet.set_column(at, at, min(40, max(len(name) + 2, least)))
            _write_text(sheet, 0, at, name, bold)
        writers = [_cell_writer(book, sheet, column.dtype) for column in columns]
        for start in range(0, frame.height, _BATCH_ROWS):
            batch = [column.slice(start, _BATCH_ROWS).to_list() for column in columns]
            for row, values in enumerate(zip(*batch, strict=True), start + 1):
                for at, value in enumerate(values):
                    if value is not None:
                        writers[at](row, at, value)
            advance(len(batch[0]))
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    stream.write(packed.getbuffer())


def _storable(column: pl.Series) -> pl.Series:
    """The column itself if Excel can hold it exactly, or else its text."""
    dtype = column.dtype
    if dtype.is_float() and (column.fill_nan(None).abs() >= 2.0**63).any():
        return column.fill_nan(None).cast(pl.String)  # with an exponent, or it would read as an id
    if dtype == pl.Float64:
        return column.fill_nan(None)
    if dtype.is_float():  # through text, or a 32-bit 0.1 would show as 0.100000001
        return column.fill_nan(None).cast(pl.String).cast(pl.Float64)
    if dtype.is_numeric():
        digits = column.cast(pl.String).str.count_matches("[0-9]")
        return column.cast(pl.String if (digits > _MAX_DIGITS).any() else pl.Float64)
    if dtype.is_temporal():
        fits = dtype in (pl.Date, pl.Datetime) and not getattr(dtype, "time_zone", None)
        fits = fits and (column.cast(pl.Date) >= _FIRST_DAY).all()
        fits = fits and (dtype == pl.Date or (column.dt.nanosecond() % 1_000_000 == 0).all())
        return column if fits else column.dt.to_string()
    if dtype == pl.String and (column.str.len_chars() > _MAX_TEXT).any():
        raise InputError(
            f"Column {column.name!r} has text longer than Excel's {_MAX_TEXT:,} characters.",
            "Write .csv or .parquet instead.",
        )
    return column


def _cell_writer(book: Any, sheet: Any, dtype: pl.DataType) -> CellWriter:
    if dtype == pl.Float64:
        return lambda row, at, value: sheet.write_number(row, at, _Unrounded(value))
    if dtype == pl.Boolean:
        return partial(sheet.write_boolean)
    if dtype.is_temporal():
        layout = "yyyy-mm-dd" if dtype == pl.Date else "yyyy-mm-dd hh:mm:ss"
        return partial(sheet.write_datetime, cell_format=book.add_format({"num_format": layout}))
    return partial(_write_text, sheet)


def _write_text(sheet: Any, row: int, at: int, text: str, style: Any = None) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy such text into the sheet as markup. As pieces, it is escaped.
        sheet.write_rich_string(row, at, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, at, text, style)
