"""Short cuts for columns written in one standard way, whose values need not be listed.

Each gives what the general rules would, and only after checking every cell.
"""

import re

import numpy as np
import polars as pl

from karakasa.tables.identifiers.headers import Header
from karakasa.tables.kinds.cells import Cells, OnCells, Reading
from karakasa.tables.limits import MAX_CELL_LENGTH
from karakasa.tables.table import Kind

_DAY = "[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}"
_TIME = "[0-9]{2}:[0-9]{2}:[0-5][0-9]"
_ISO = {
    "%Y-%m-%d": _DAY,
    **{
        f"%Y-%m-%d{gap}%H:%M:%S{fraction}": f"{_DAY}{gap}{_TIME}{digits}"
        for gap in " T"
        for fraction, digits in [("", ""), ("%.3f", r"\.[0-9]{3}"), ("%.6f", r"\.[0-9]{6}")]
    },
}
_INTEGER = "^-?(0|[1-9][0-9]{0,17})$"
_DECIMAL = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,30})?$"


def read_if_clean(cells: Cells, wanted: Kind | None) -> Reading | None:
    """A reading for ISO dates or plain numbers, or None."""
    if cells.glimpse.is_empty():
        return None
    if wanted in (None, Kind.DATE) and (reading := _as_iso(cells)):
        return reading
    if wanted is Kind.NUMBER or (wanted is None and not Header.of(cells.name).says_date):
        return _as_plain_numbers(cells)
    return None


def are_tidy_labels(cells: Cells) -> bool:
    """Whether a column of mostly different values, such as ids, can be left as it is."""
    if not (cells.seldom_repeat and _are_plain_ascii(cells.first)):
        return False
    fit = cells.all(lambda cell: cell.str.len_bytes().is_between(1, MAX_CELL_LENGTH))
    return fit and _are_plain_ascii(cells.column.collect().to_series())


def _are_plain_ascii(texts: pl.Series) -> bool:
    """In one letter case, with no space, quote, # or full stop: nothing can merge or change."""
    codes = np.frombuffer(texts.str.join().cast(pl.Binary).item(), np.uint8)
    if codes.min() < ord("-") or codes.max() > ord("z") or (codes == ord(".")).any():
        return False
    return not all((codes - ord(first) < 26).any() for first in "Aa")  # unsigned, so it wraps


def _as_iso(cells: Cells) -> Reading | None:
    first = cells.first[0]
    layout = next((layout for layout, form in _ISO.items() if re.fullmatch(form, first)), None)
    if layout is None or cells.first.str.contains("00:00:00", literal=True).all():
        return None
    dtype = pl.Datetime("us") if "%H" in layout else pl.Date()
    # The parser also takes short fields and signed years. These two tests rule them out, at a
    # tenth of the cost of a pattern.
    return _if_exact(
        cells,
        lambda cell: (cell.str.len_bytes() == len(first)) & (cell >= "1"),
        lambda cell: cell.str.strptime(dtype, layout, strict=False, cache=False),
    )


def _as_plain_numbers(cells: Cells) -> Reading | None:
    if cells.first.str.contains(_INTEGER).all():
        return _if_exact(cells, _has_form(_INTEGER), lambda cell: cell.cast(pl.Int64, strict=False))
    # One cell such as 70.5 shows that the point is decimal, and that not every value is whole.
    if cells.first.str.contains(r"^-?[0-9]{1,6}\.([0-9]?|[0-9]{3,8})[1-9]$").any():
        return _if_exact(
            cells, _has_form(_DECIMAL), lambda cell: cell.cast(pl.Float64, strict=False), "point"
        )
    return None


def _has_form(form: str) -> OnCells:
    return lambda cell: cell.str.contains(form)


def _if_exact(
    cells: Cells, test: OnCells, convert: OnCells, shows: str | None = None
) -> Reading | None:
    if not cells.all(test):
        return None
    values = cells.column.select(convert(pl.col("cell"))).collect().to_series()
    if values.null_count() > cells.nulls:
        return None
    return Reading(convert, shows=shows, values=values)
