"""A schema read off the rows: good for a trial, and a start for someone to edit."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from karakasa.analysis.sources import is_quantity
from karakasa.studies.folds import Rows
from karakasa.studies.trials import Trial, read_request
from karakasa.tables.encoding import infer_column
from karakasa.tables.people import holders
from karakasa.tables.read import TableLike
from karakasa.tables.schema import DEFAULT_BINS, MAX_CODES, Categories, Column, Numbers, Schema
from karakasa.tables.table import Kind, Table, fold, kind_of

# A survey's traffic grows with the square of a column's values, and noise with their number.
MOST_VALUES = 20
FEWEST_HOLDERS = 5
OTHER = "(other)"

WARNING = """\
# A DRAFT, read off private rows. It is NOT FIT TO PUBLISH, and noisy tables, private models,
# partners and surveys all show their schema. Replace each range, edge and list of values with
# what you would have written without seeing the rows, and delete the columns you do not need.
"""


def draft_schema(data: TableLike, **roles: Any) -> Schema:
    """Declare the columns that `anonymize` would release with these `roles`, `target` among them.

    The result is as private as the rows, until someone has checked every line of it.
    """
    trial = Trial.of(read_request(data, **roles))
    return draft(trial.rows, trial.owners, trial.target, trial.request.roles.codes)


def draft(rows: pl.DataFrame, owners: Rows, target: str, codes: Collection[str]) -> Schema:
    """`codes` are the columns, such as postcodes, whose numbers are only labels."""
    columns: dict[str, Column] = {}
    for cells in rows:
        present = cells.drop_nulls()
        if cells.name == target:
            column = infer_column(present, bins=DEFAULT_BINS, few=_most_labels(present))
        elif len(present) and (cells.name in codes or kind_of(cells.dtype) is Kind.CATEGORY):
            column = _commonest(cells, owners)
        else:
            # Of the different values, so that a column that is mostly 0 still gets its bins.
            column = infer_column(present.unique(), bins=DEFAULT_BINS)
        if isinstance(column, Numbers):
            column = _widened(column)
        columns[cells.name] = column.model_copy(update={"blank": cells.has_nulls()})
    return Schema(columns=columns)


def _most_labels(values: pl.Series) -> int:
    return 0 if is_quantity(Table(values.to_frame()), values.name) else MAX_CODES


def _commonest(cells: pl.Series, owners: Rows) -> Categories:
    held = holders(cells, owners.astype(np.int32)).drop_nulls()
    held = held.sort("people", "value", descending=[True, False])
    common = held.filter(pl.col("people") >= FEWEST_HOLDERS)["value"].head(MOST_VALUES)
    listed = infer_column(common, bins=1, few=MOST_VALUES).labels if len(common) else ()
    if len(common) == held.height:
        return Categories(values=listed)
    named = [value for value in listed if fold(str(value)) != OTHER]
    return Categories(values=(*named, OTHER), other=OTHER)


def _widened(column: Numbers) -> Numbers:
    """The least and greatest values are each one person's, so move them out to round numbers."""
    digits = 1 - math.floor(math.log10(max(column.high - column.low, 1e-9)) + 0.5)
    step = 10.0**-digits
    low = round(math.floor(column.low / step) * step, digits)
    high = round(math.ceil(column.high / step) * step, digits)
    return Numbers(edges=(min(low, column.low), *column.cuts[1:-1], max(high, column.high)))
