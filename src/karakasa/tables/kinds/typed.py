"""Giving a table that has types of its own the same guarantees as one read from text."""

from dataclasses import replace

import polars as pl

from karakasa.errors import InputError
from karakasa.tables.kinds.dates import as_days_if_midnight
from karakasa.tables.kinds.decide import Hints, refuse_infinity
from karakasa.tables.kinds.numbers import whole_if_possible
from karakasa.tables.limits import check_columns
from karakasa.tables.table import Kind, fold, kind_of


def typed_cells(frame: pl.DataFrame, hints: Hints) -> tuple[pl.DataFrame, Hints]:
    """What `decide` needs for a table whose maker has chosen its types."""
    check_columns(frame.width)
    declared = frame.select(pl.selectors.categorical() | pl.selectors.enum()).columns
    kinds = {**dict.fromkeys(map(fold, declared), Kind.CATEGORY), **hints.kinds}
    cells = {column.name: _column(column, hints.kinds.get(fold(column.name))) for column in frame}
    return pl.DataFrame(cells), replace(hints, kinds=kinds, is_typed=True)


def _column(column: pl.Series, wanted: Kind | None) -> pl.Series:
    """With NaN as null, and as text if it holds categories or the wrong kind."""
    dtype = column.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        raise InputError(
            f"Column {column.name!r} holds {dtype.base_type()} values, not one number, date or "
            "text in each row.",
            "Drop the column, or turn it into plain columns.",
        )
    if isinstance(dtype, pl.Categorical | pl.Enum | pl.Null):
        return column.cast(pl.String)
    if dtype.is_float() and not column.is_finite().all():
        if (infinite := column.is_infinite().arg_true()).len():
            raise refuse_infinity(column.name, infinite[0] + 1)
        column = column.fill_nan(None)
    column = as_days_if_midnight(column)
    if wanted in (None, kind_of(dtype)):
        return column
    if dtype.is_temporal():
        return column.dt.to_string()
    return (whole_if_possible(column) if dtype.is_float() else column).cast(pl.String)
