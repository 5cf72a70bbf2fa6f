"""The space in which rows are grouped: every quasi-identifier scaled to unit variance."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.postcodes import PostcodeAxis
from karakasa.mining.features import mean_and_spread
from karakasa.tables.people import holders
from karakasa.tables.positions import positions
from karakasa.tables.table import Kind, kind_of

# A category with more values than this gets random directions in place of one axis for each.
MOST_AXES = 48
RANDOM_AXES = 32
# How far a blank lies from an average number, in standard deviations. Scaling its indicator to
# unit variance would make a rare blank an outlier and spoil the other columns of its group.
BLANK_DISTANCE = 1.5


def as_floats(values: pl.Series, origin: int = 0) -> NDArray[np.float64]:
    """Numbers or dates, less `origin`, with NaN for a blank."""
    physical = values.to_physical() if values.dtype.is_temporal() else values
    if origin:
        wide = pl.lit(physical).cast(pl.Int128) - pl.lit(origin, pl.Int128)
        physical = pl.select(wide).to_series()
    return physical.cast(pl.Float64).to_numpy()


def origin_of(values: pl.Series) -> int:
    """Where to count from. Counting whole numbers from the least keeps those above 2**53 exact."""
    whole = values.dtype.is_integer() or values.dtype.is_temporal()
    least = values.to_physical().min() if whole else None
    return least if isinstance(least, int) and abs(least) > 2**40 else 0


@dataclass(frozen=True)
class NumberAxis:
    """A column of numbers or dates: a z-score, and a second coordinate if it has blanks."""

    origin: int
    mean: float
    spread: float
    has_blanks: bool

    @classmethod
    def fit(cls, values: pl.Series) -> "NumberAxis":
        origin = origin_of(values)
        mean, spread = mean_and_spread(as_floats(values, origin))
        return cls(origin, mean, spread or 1.0, values.has_nulls())

    @property
    def width(self) -> int:
        return 1 + self.has_blanks

    def place(self, values: pl.Series, out: NDArray[np.float32]) -> None:
        scores = (as_floats(values, self.origin) - self.mean) / self.spread
        if self.has_blanks:
            blank = np.isnan(scores)
            scores[blank] = 0
            out[:, 1] = blank * BLANK_DISTANCE
        out[:, 0] = scores

    def error(self, before: pl.Series, after: pl.Series) -> float:
        """The squared error, in variances. A number that becomes blank, or the reverse, costs 1."""
        moved = (as_floats(before, self.origin) - as_floats(after, self.origin)) / self.spread
        return float(np.nansum(moved**2)) + int((before.is_null() ^ after.is_null()).sum())


@dataclass(frozen=True)
class CategoryAxis:
    """A column of categories. Only `common` values, held by at least k people, can be released.

    Codes run over the common values, commonest first, then the blank, then all rare values.
    """

    common: pl.Series
    corners: NDArray[np.float32]
    least_error: float  # the share of rows that differ from the commonest value

    @classmethod
    def of(cls, common: pl.Series, tally: pl.DataFrame) -> "CategoryAxis":
        """`tally` has each different `value`, with the `rows` that hold it."""
        counts = np.bincount(_codes(tally["value"], common), tally["rows"], len(common) + 2)
        used = np.flatnonzero(counts)
        shape = _equidistant(len(used))
        shares = counts[used] / counts.sum()
        variance = shares @ np.square(shape - shares @ shape).sum(axis=1)
        corners = np.zeros((len(counts), shape.shape[1]), np.float32)
        corners[used] = shape / np.sqrt(variance or 1.0)
        others = counts.sum() - tally["rows"].to_numpy().max()
        return cls(common, corners, float(max(others, 1) / counts.sum()))

    @property
    def width(self) -> int:
        return int(self.corners.shape[1])

    def codes(self, values: pl.Series) -> NDArray[np.int32]:
        return _codes(values, self.common)

    def place(self, values: pl.Series, out: NDArray[np.float32]) -> None:
        out[:] = self.corners[self.codes(values)]

    def error(self, before: pl.Series, after: pl.Series) -> float:
        """The rows that changed, in units of `least_error`."""
        return int(before.ne_missing(after).sum()) / self.least_error


Axis: TypeAlias = NumberAxis | CategoryAxis | PostcodeAxis


def fit_axes(
    quasi: pl.DataFrame, person: NDArray[np.int32] | None, k: int, codes: Collection[str] = ()
) -> dict[str, Axis]:
    """An axis for each column. `codes` are postcodes, even if they are written as numbers."""

    def fit(values: pl.Series) -> Axis:
        if values.name not in codes and kind_of(values.dtype) is not Kind.CATEGORY:
            return NumberAxis.fit(values)
        rows = values.alias("value").value_counts(name="rows")
        tally = holders(values, person).join(rows, "value", nulls_equal=True)
        return label_axis(tally, k, is_postcode=values.name in codes)

    return {column.name: fit(column) for column in quasi}


def label_axis(tally: pl.DataFrame, k: int, *, is_postcode: bool) -> CategoryAxis | PostcodeAxis:
    """From each different `value`, with the `people` and `rows` that hold it."""
    held = tally.drop_nulls("value").filter(pl.col("people") >= k)
    common = held.sort("people", "value", descending=[True, False])["value"]
    return PostcodeAxis.of(common, tally) if is_postcode else CategoryAxis.of(common, tally)


def embed(quasi: pl.DataFrame, axes: dict[str, Axis]) -> NDArray[np.float32]:
    """One point for each row."""
    points = np.empty((quasi.height, sum(axis.width for axis in axes.values())), np.float32)
    start = 0
    for name, axis in axes.items():
        axis.place(quasi[name], points[:, start : start + axis.width])
        start += axis.width
    return points


def coordinates_of(names: Collection[str], axes: dict[str, Axis]) -> list[int]:
    """Where `embed` puts those of these columns that have an axis."""
    owners = [name for name, axis in axes.items() for _ in range(axis.width)]
    return [place for place, name in enumerate(owners) if name in names]


def _codes(values: pl.Series, common: pl.Series) -> NDArray[np.int32]:
    return positions(values, common.extend_constant(None, 1), default=len(common) + 1)


def _equidistant(count: int) -> NDArray[np.float64]:
    """`count` points that are all equally far apart, or nearly so if there are very many."""
    if count <= 2:
        return np.arange(count, dtype=np.float64)[:, None]
    if count <= MOST_AXES:
        return np.eye(count)
    return np.random.default_rng(0).choice([-1.0, 1.0], (count, RANDOM_AXES))
