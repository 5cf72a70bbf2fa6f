"""Keeping what only a few people hold out of the values and bin edges drawn from their rows."""

import math
from itertools import islice

import numpy as np
import polars as pl

from karakasa.mining.tree_counts import People, count_people
from karakasa.tables.encoding import Floats, as_numbers, encode_column
from karakasa.tables.schema import Categories, Numbers

# An edge is dropped where the few people nearest to it have over this many values each.
_SEARCHED = 200


def without_rare(
    column: Categories, cells: pl.Series, people: People, fewest: int
) -> tuple[Categories | Numbers, pl.Series]:
    """The values that `fewest` people hold, and the cells with every other value made blank."""
    codes = encode_column(cells, column)
    is_common = count_people(codes, people, column.size + 1) >= fewest
    common = [value for value, kept in zip(column.values, is_common, strict=False) if kept]
    if len(common) == column.size:
        return column, cells
    blanked = pl.select(pl.when(pl.Series(is_common[codes])).then(cells)).to_series()
    return Categories(values=tuple(common)) if common else Numbers(edges=(0, 1)), blanked


def safe_bins(column: Numbers, cells: pl.Series, people: People, fewest: int) -> Numbers:
    """Nearly the same bins. No inner edge is a rare value, or has under `fewest` on a side."""
    values = as_numbers(cells).clip(column.low, column.high)
    if people is None:
        values = np.sort(values[~np.isnan(values)])
        owners = np.arange(len(values))
    else:
        held = pl.DataFrame({"value": values, "person": people}).drop_nans().unique().sort("value")
        values, owners = held["value"].to_numpy(), held["person"].to_numpy()

    def reach(side: slice) -> float:
        """How far along `side` one must go to meet `fewest` people; NaN if they are not there."""
        met = set()
        for value, owner in islice(
            zip(values[side], owners[side], strict=True), fewest * _SEARCHED
        ):
            met.add(owner)
            if len(met) == fewest:
                return float(value)
        return math.nan

    def span(cut: float) -> tuple[float, float] | None:
        at = int(values.searchsorted(cut))
        ends = reach(slice(at - 1, None, -1)) if at else math.nan, reach(slice(at, None))
        return None if math.isnan(sum(ends)) else ends

    moved = {_blurred(c, values, fewest, *ends) for c in column.cuts[1:-1] if (ends := span(c))}
    kept = [c for c in moved if c < column.high and span(c) and not _is_rare(c, values, fewest)]
    return Numbers(edges=(column.low, *sorted(kept), column.high))


def _blurred(cut: float, values: Floats, fewest: int, lowest: float, highest: float) -> float:
    """`cut` on a grid about as coarse as the spread of the `fewest` people on each side of it."""
    at = values.searchsorted(cut)
    below, above = values[[at - 1, at]].tolist()
    if (lowest, highest) == (below, above):
        return cut
    step = 10.0 ** math.floor(math.log10(max((highest - lowest) / 2, 1e-300)))
    cell = (below + above) / 2 // step
    middle, off_middle = (float(f"{(cell + part) * step:.15g}") for part in (0.5, 0.45))
    return off_middle if _is_rare(middle, values, fewest) else middle


def _is_rare(number: float, values: Floats, fewest: int) -> bool:
    return bool(0 < values.searchsorted(number, "right") - values.searchsorted(number) < fewest)
