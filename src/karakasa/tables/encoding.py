"""Whole tables as a schema's codes, and declarations for columns that came without one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.errors import InputError
from karakasa.tables.positions import positions
from karakasa.tables.schema import (
    MAX_CODES,
    MAX_MAGNITUDE,
    Categories,
    Column,
    Numbers,
    Schema,
    Value,
    is_blank,
    spell,
    undeclared,
)
from karakasa.tables.table import Kind, Table, fold, kind_of

Codes: TypeAlias = NDArray[np.uint16]
Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

DAYS_A_YEAR = 365.2425
_UNDECLARED = MAX_CODES + 1


@dataclass(frozen=True)
class Encoded:
    """For each of the schema's columns, in its order, one code per row."""

    schema: Schema
    codes: dict[str, Codes]

    @property
    def rows(self) -> int:
        return len(next(iter(self.codes.values())))


def encode(table: Table, schema: Schema) -> Encoded:
    """Code the declared columns of `table`, by the rules in `tables.schema`."""
    codes = {
        name: encode_column(table.frame[table.find(name)], column)
        for name, column in schema.columns.items()
    }
    return Encoded(schema, codes)


def out_of_range(table: Table, schema: Schema) -> list[str]:
    """A note for each column with numbers that `encode` moves into its range."""
    notes = []
    for name, column in schema.columns.items():
        if isinstance(column, Numbers):
            values = as_numbers(table.frame[table.find(name)])
            if outside := np.count_nonzero((values < column.low) | (values > column.high)):
                notes.append(
                    f"Column {name!r}: {outside:,} outside {column.span(0, column.size)} were "
                    "counted at the nearer end."
                )
    return notes


def encode_column(cells: pl.Series, column: Column, *, lenient: bool = False) -> Codes:
    """One code per cell. When `lenient`, an undeclared category is a blank and not an error."""
    if isinstance(column, Numbers):
        values = as_numbers(cells)
        codes = np.searchsorted(column.cuts[1:-1], values, side="right").astype(np.uint16)
        codes[np.isnan(values)] = column.size
        return codes
    cells, unknown = _as_written(cells), column.size if lenient else _UNDECLARED
    codes = _each_value(cells, lambda x: unknown if (c := column.code(x)) is None else c, np.uint16)
    if (wrong := codes == _UNDECLARED).any():
        raise _refusal(cells, column, wrong)
    return codes


def as_numbers(cells: pl.Series) -> Floats:
    """Cells as floats, with NaN for a blank. A date is a year with a fraction; a time is hours."""
    if cells.dtype in (pl.Time, pl.Duration):
        cells = cells.cast(pl.Duration("us")).dt.total_microseconds() / 3.6e9
    if cells.dtype in (pl.Date, pl.Datetime):
        days = 365 + cells.dt.is_leap_year().cast(pl.Int32)
        cells = cells.dt.year() + (cells.dt.ordinal_day() - 1) / days
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return _as_written(cells).cast(pl.Float64).to_numpy()
    anything = Numbers(range=(-MAX_MAGNITUDE, MAX_MAGNITUDE))

    def number(value: object) -> float:
        found = math.nan if is_blank(value) else anything.clamp(value)
        return math.inf if found is None else found

    values = _each_value(cells, number, np.float64)
    if (wrong := np.isinf(values)).any():
        raise _refusal(cells, anything, wrong)
    return values


def _as_written(cells: pl.Series) -> pl.Series:
    """By way of text, a single-precision 0.7 stays 0.7, and so on its side of a bin's edge."""
    return cells.cast(pl.String).cast(pl.Float64) if cells.dtype == pl.Float32 else cells


def as_series(name: str, values: Sequence[Value]) -> pl.Series:
    """Declared values as a column: of their own type if they share one, and otherwise text."""
    kinds = {type(value) for value in values}
    if kinds == {int, float}:
        return pl.Series(name, values, pl.Float64)
    return pl.Series(name, values if len(kinds) == 1 else [spell(value) for value in values])


def _each_value(cells: pl.Series, result: Callable[[Any], float], dtype: type) -> NDArray[Any]:
    """`result` of each cell, which is called once for each distinct value and with None."""
    is_whole = cells.dtype.is_signed_integer() and len(cells) and not cells.has_nulls()
    if is_whole and (keys := cells.to_numpy()).min() >= 0 and keys.max() <= len(cells):
        # Small whole numbers index an array, which is far quicker than hashing them.
        present = np.flatnonzero(np.bincount(keys))
        by_key: NDArray[Any] = np.zeros(present[-1] + 1, dtype)
        by_key[present] = [result(key) for key in present.tolist()]
        return by_key.take(keys)
    distinct = cells.drop_nulls().unique()
    results: NDArray[Any] = np.array([*map(result, distinct), result(None)], dtype)
    return results.take(positions(cells, distinct, default=len(distinct)))


def _refusal(cells: pl.Series, column: Column, wrong: Flags) -> InputError:
    row = int(np.argmax(wrong))
    return undeclared(cells.name, column, cells[row], f" in row {row + 1:,}")


def infer_column(cells: pl.Series, *, bins: int, few: int = 0) -> Column:
    """A declaration drawn from the cells, and so as private as they are: for plain mining only.

    Numbers get up to `bins` bins of about equal counts, or are categories if they take at most
    `few` values.
    """
    cells = _as_written(cells.drop_nulls())
    if cells.is_empty():
        return Numbers(edges=(0, 1))
    if kind_of(cells.dtype) is Kind.CATEGORY or _has_few(cells, few):
        return Categories(values=_spellings(cells))
    values = np.sort(as_numbers(cells)).clip(-MAX_MAGNITUDE / 2, MAX_MAGNITUDE / 2)
    starts = np.flatnonzero(np.diff(values)) + 1
    if len(starts) >= bins:
        wanted = np.arange(1, bins) * len(values) / bins
        starts = starts[np.unique(np.searchsorted(starts, wanted).clip(max=len(starts) - 1))]
    edges = [values[0], *(_roundest(values[at - 1], values[at]) for at in starts)]
    top = values[-1] if values[-1] > edges[-1] else np.nextafter(edges[-1], np.inf)
    return Numbers(edges=(*edges, top))


def _has_few(cells: pl.Series, few: int) -> bool:
    return all(part.n_unique() <= few for part in (cells.head(2 * few + 1), cells))


def _spellings(cells: pl.Series) -> tuple[Value, ...]:
    """The distinct values in order, each in its most common spelling."""
    counted = cells.rename("value").value_counts().sort("count", "value", descending=[True, False])
    if len(counted) > MAX_CODES:
        raise InputError(
            f"Column {cells.name!r} has {len(counted):,} values, over the limit of {MAX_CODES:,}.",
            "Leave it out, or group its values first.",
        )
    commonest: dict[str, Value] = {}
    for value in counted["value"]:
        commonest.setdefault(fold(spell(value)), value if isinstance(value, Value) else str(value))
    if cells.dtype.is_numeric():
        return tuple(sorted(commonest.values()))
    return tuple(commonest[key] for key in sorted(commonest))


def _roundest(below: float, above: float) -> float:
    """The number with the fewest digits near the middle of (below, above]."""
    middle = float(below + above) / 2
    coarsest = -math.ceil(math.log10(above - below))
    rounded = (round(middle, digits) for digits in range(coarsest, coarsest + 3))
    return next((number for number in rounded if below < number <= above), float(above))
