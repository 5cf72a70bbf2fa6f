"""Excel workbooks."""

import zipfile
import zlib
from datetime import datetime
from pathlib import Path

import fastexcel
import polars as pl

from karakasa.errors import InputError, suggest
from karakasa.tables.body import find_body
from karakasa.tables.header import HEAD_ROWS, find_header
from karakasa.tables.limits import check_columns
from karakasa.tables.source import TableFile
from karakasa.tables.sources.grid import Grid, with_names
from karakasa.tables.sources.workbook_xml import check_size, padded_columns
from karakasa.tables.table import fold

_DAY_ZERO = "1899-12-31 "  # the date that a time of day is stored with


def read_workbook(file: TableFile) -> Grid:
    """The records of the chosen sheet, or of the only one that holds a table."""
    try:
        if is_packed := zipfile.is_zipfile(file):
            check_size(file)
        book = fastexcel.read_excel(Path(file).read_bytes())
        name, texts, notes = _choose_sheet(book, file)
        check_columns(texts.width)
        floats = _load(book, name, "float")
        forms = padded_columns(file, name) if is_packed else {}
        cells = pl.DataFrame(
            [
                _as_shown(
                    _with_elapsed_times(_with_full_precision(text, exact)),
                    forms.get(column.absolute_index),
                )
                for text, exact, column in zip(
                    texts, floats.to_polars(), floats.selected_columns, strict=True
                )
            ]
        )
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        pl.exceptions.PanicException,
    ):
        raise InputError(
            f"{file} is not a workbook that can be opened: it is damaged, or has a password.",
            "Save it again as .xlsx, without a password.",
        ) from None
    heading = find_header(cells.head(HEAD_ROWS).fill_null("").rows())
    body = find_body(cells.slice(heading.rows), heading.cells)
    records, renamed = with_names(body.records, heading.cells)
    return Grid(records, (*notes, *heading.notes, *body.notes, *renamed))


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _choose_sheet(
    book: fastexcel.ExcelReader, file: TableFile
) -> tuple[str, pl.DataFrame, tuple[str, ...]]:
    if file.sheet is not None:
        for name in sorted(book.sheet_names, key=lambda name: name != file.sheet):
            if fold(name) == fold(file.sheet):
                return name, _load(book, name, "string").to_polars(), ()
        raise InputError(
            f"{file} has no sheet {file.sheet!r}.", suggest(file.sheet, book.sheet_names)
        )
    sheets = {name: _load(book, name, "string") for name in book.sheet_names}
    filled = {name: sheet for name, sheet in sheets.items() if sheet.width}
    shown = {name: sheet for name, sheet in filled.items() if sheet.visible == "visible"}
    if not shown:
        raise InputError(f"{file} has no visible sheet with cells.", "Check that it is the export.")
    # Cover notes and code lists are a single column, or tiny beside the table.
    sizes = {name: sheet.height * (sheet.width - 1) + 1 for name, sheet in shown.items()}
    largest = max(sizes.values())
    tables = [
        name for name, size in sizes.items() if size == largest or size > max(1, largest / 10)
    ]
    if len(tables) > 1:
        raise InputError(
            f"{file} has tables on several sheets: {', '.join(map(repr, tables))}.",
            "Choose one with --sheet (in Python, TableFile(sheet=...)).",
        )
    note = f"Read the sheet {tables[0]!r}, the largest of {len(filled)}."
    return tables[0], shown[tables[0]].to_polars(), (note,) if len(filled) > 1 else ()


def _with_full_precision(text: pl.Series, exact: pl.Series) -> pl.Series:
    """As text, the library rounds numbers to nine decimals. Put the exact ones back."""
    rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
    if rounded.any():
        text = exact.cast(pl.String).zip_with(rounded, text)
    return text


def _with_elapsed_times(text: pl.Series) -> pl.Series:
    """The library gives a time of day, and one such as 36:00:00, as a moment early in 1900."""
    is_elapsed = text.str.contains(f"^({_DAY_ZERO}|1900-)")
    if is_elapsed.any() and (is_elapsed == text.str.contains("^[0-9]{4}-")).all():
        moments = text.str.to_datetime("%Y-%m-%d %T%.f", time_unit="ms", strict=False)
        if (moments.dt.year() == 1900).any() and (moments.dt.hour() > 0).any():
            # Excel counts a 29 February 1900, which the calendar does not have.
            leap = (moments >= datetime(1900, 3, 1)).cast(pl.Int64)
            elapsed = moments - datetime(1899, 12, 31) + (leap * 86_400_000).cast(pl.Duration("ms"))
            return elapsed.dt.to_string("iso").fill_null(text)
    return text.str.strip_prefix(_DAY_ZERO)


def _as_shown(cells: pl.Series, form: str | None) -> pl.Series:
    """Whole numbers in a form such as `000-0000`."""
    if form is None:
        return cells
    first, *later = map(len, form.split("-"))
    groups = f"^([0-9]{{{first},}})" + "".join(f"([0-9]{{{size}}})" for size in later) + "$"
    joined = "-".join(f"${{{group}}}" for group in range(1, len(later) + 2))
    shown = cells.str.zfill(first + sum(later)).str.replace(groups, joined)
    return shown.zip_with(cells.str.contains("^[0-9]+$"), cells)
