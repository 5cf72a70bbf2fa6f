"""Writing a workbook in which text is only ever text, and no value is rounded.

XlsxWriter makes the workbook around the cells. Its Python code for each cell is slow, and rounds to
16 digits, so the rows are spelled by Polars, as in ECMA-376 part 1, section 18.3.1.
"""

import io
import re
import zipfile
from datetime import date
from typing import IO

import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from karakasa import progress
from karakasa.errors import InputError
from karakasa.tables.kinds.dates import SERIAL_OF_1970

_MAX_TEXT = 32_767
_MAX_DIGITS = 15
_FIRST_DAY = date(1900, 3, 1)  # Excel's calendar is wrong before this day, and stops at 1900
_MILLISECONDS_A_DAY = 86_400_000
_BATCH_CELLS = 200_000
_SHEET = "xl/worksheets/sheet1.xml"
_LAYOUTS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
# XML's own escapes, and Excel's for the characters that XML cannot hold or would alter.
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)
}


def write_excel(frame: pl.DataFrame, stream: IO[bytes]) -> None:
    """Write one sheet, with the header frozen above the rows."""
    cells = pl.DataFrame([_storable(column) for column in frame])
    empty, bold, styles = _empty_workbook(cells)
    above, below = re.split(rb"(?<=<sheetData>).*(?=</sheetData>)", empty.read(_SHEET))
    header = pl.DataFrame([cells.columns], orient="row")
    may_be_huge = (
        100 * cells.height * cells.width + 7 * cells.estimated_size() > zipfile.ZIP64_LIMIT
    )
    with (
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as book,
        progress.task("Writing the workbook", cells.height) as advance,
    ):
        for name in empty.namelist():
            if name != _SHEET:
                book.writestr(name, empty.read(name))
        with book.open(_SHEET, "w", force_zip64=may_be_huge) as sheet:
            sheet.write(above + _rows(header, 1, [bold] * cells.width))
            size = max(1, _BATCH_CELLS // cells.width)
            for number, batch in enumerate(cells.iter_slices(size)):
                sheet.write(_rows(batch, 2 + number * size, styles))
                advance(batch.height)
            sheet.write(below)


def _empty_workbook(cells: pl.DataFrame) -> tuple[zipfile.ZipFile, int, list[int]]:
    """A workbook of the right extent, the number of its header's style, and each column's."""
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet("Data"), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        dated = {dtype: book.add_format({"num_format": _LAYOUTS[dtype]}) for dtype in _LAYOUTS}
        styles = [dated.get(type(dtype)) for dtype in cells.dtypes]
        for at, (name, dtype) in enumerate(cells.schema.items()):
            least = 20 if dtype == pl.Datetime else 12
            sheet.set_column(at, at, min(40, max(len(name) + 2, least)), styles[at])
            for row in (0, cells.height):
                sheet.write_blank(row, at, None, bold)
    return (
        zipfile.ZipFile(packed),
        bold.xf_index,
        [style.xf_index if style else 0 for style in styles],
    )


def _rows(batch: pl.DataFrame, first: int, styles: list[int]) -> bytes:
    """The XML of these rows, numbered from `first`. A blank has no cell."""
    row = pl.lit(pl.int_range(first, first + batch.height, eager=True).cast(pl.String))
    cells = (
        pl.concat_str(pl.lit(f'<c s="{style}" r="{xl_col_to_name(at)}'), row, *_content(at, dtype))
        for at, (dtype, style) in enumerate(zip(batch.dtypes, styles, strict=True))
    )
    parts = [pl.lit('<row r="'), row, pl.lit('">'), *cells, pl.lit("</row>")]
    xml: str = batch.select(pl.concat_str(parts, ignore_nulls=True).str.join()).item()
    return xml.encode()


def _content(at: int, dtype: pl.DataType) -> list[pl.Expr]:
    """A cell's XML from the end of its address."""
    value = pl.nth(at)
    if dtype == pl.String:
        text = value.str.replace_all("_(x[0-9a-fA-F]{4})", "_x005F_${1}").str.replace_many(_ESCAPES)
        return [
            pl.lit('" t="inlineStr"><is><t xml:space="preserve">'),
            text,
            pl.lit("</t></is></c>"),
        ]
    if dtype == pl.Boolean:
        return [pl.lit('" t="b"><v>'), value.cast(pl.UInt8), pl.lit("</v></c>")]
    if dtype == pl.Date:
        value = value.to_physical() + SERIAL_OF_1970
    elif dtype == pl.Datetime:
        value = value.dt.epoch("ms") / _MILLISECONDS_A_DAY + SERIAL_OF_1970
    return [pl.lit('"><v>'), value, pl.lit("</v></c>")]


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
    if dtype == pl.Null:
        return column.cast(pl.String)
    if dtype == pl.String and (column.str.len_chars() > _MAX_TEXT).any():
        raise InputError(
            f"Column {column.name!r} has text longer than Excel's {_MAX_TEXT:,} characters.",
            "Write .csv or .parquet instead.",
        )
    return column
