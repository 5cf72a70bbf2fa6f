"""Statistics formats, which store their own types: SPSS, Stata and SAS."""

import os
import re
from functools import partial
from pathlib import Path

import polars as pl

from karakasa.errors import InputError
from karakasa.files import PathLike
from karakasa.tables.kinds.cells import is_blank
from karakasa.tables.kinds.numbers import whole_if_possible
from karakasa.tables.source import TableFile
from karakasa.wording import counted

STATISTICS_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
# A date is a number with a format. The library knows the usual ones, and takes a list of others.
_DATES = re.compile(
    r"%-?t?d.*|(moyr|qyr|wkyr|date|ddmmyy|mmddyy|yymmdd|mmyy|monyy|yymm|yymon|yyq|year|weekdat"
    r"|worddat|julian|nengo|[be]8601da)(?!time|ampm)[a-z]?[0-9.]*",
    re.IGNORECASE,
)
_MOMENTS = re.compile(r"%-?tc.*(dd|yy).*|(datetime|dateampm|[be]8601dt)[0-9.]*", re.IGNORECASE)


def read_statistics(file: TableFile) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """The table in an SPSS, Stata or SAS file, with labels in place of codes, and notes."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"Reading {file} needs the stats extra.", "Install it: pip install 'karakasa[stats]'"
        ) from None
    suffix = Path(file).suffix.lower()
    options = {"encoding": file.encoding} if file.encoding and suffix != ".por" else {}
    try:
        read = partial(getattr(pyreadstat, STATISTICS_READERS[suffix]), os.fspath(file), **options)
        _, about = read(output_format="polars", metadataonly=True)
        forms = set(filter(None, about.original_variable_types.values()))
        frame, about = read(
            output_format="polars",
            extra_date_formats=list(filter(_DATES.fullmatch, forms)),
            extra_datetime_formats=list(filter(_MOMENTS.fullmatch, forms)),
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError):
        raise damaged(file, suffix) from None
    labels = about.variable_value_labels
    columns = [_labelled(column, labels.get(column.name, {})) for column in frame]
    notes = tuple(
        f"Column {column.name!r}: read a code for no answer as a blank in {counted(rows, 'row')}."
        for column, coded in zip(columns, frame, strict=True)
        if (rows := column.null_count() - coded.null_count())
    )
    return pl.DataFrame(columns), notes


def _labelled(column: pl.Series, labels: dict[float | str, str]) -> pl.Series:
    """Labels replace codes only if every value has one: an age with 99 = refused is a number."""
    if labels and all(value in labels for value in column.drop_nulls().unique()):
        return pl.Series(column.name, [labels.get(value) for value in column], pl.String)
    if not column.dtype.is_numeric():
        return column
    for code, label in labels.items():
        if code and not isinstance(code, str) and is_blank(label):  # but 0 = none is a count
            column = column.set((column == code).fill_null(False), None)
    return whole_if_possible(column) if column.dtype.is_float() else column


def damaged(file: PathLike, kind: str) -> InputError:
    """The error for a file that is not what its name says."""
    return InputError(
        f"{file} cannot be read as a {kind} file.", "Check that it is complete, or export it again."
    )
