"""The recoder for microaggregation: every row takes its group's mean or commonest value."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.points import Axis, CategoryAxis, NumberAxis, as_floats
from karakasa.anonymity.postcodes import PostcodeAxis
from karakasa.anonymity.promise import Secret
from karakasa.anonymity.steering import fit_scores, steer

MOST_DECIMALS = 12
_CLOCK_STEPS_IN_SECONDS = (86_400, 60, 1, 0.001, 0.000_001)
_TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


def recode(
    quasi: pl.DataFrame,
    axes: dict[str, Axis],
    groups: NDArray[np.int32],
    person: NDArray[np.int32] | None,
    target: Secret | None = None,
) -> pl.DataFrame:
    """The released quasi-identifiers, row for row, in the types and precision they came in.

    With a `target`, a category may take a value other than the commonest. See `steering`.
    """
    weights = _one_vote_each(groups, person)
    ballots = {
        name: _ballot(axis.codes(quasi[name]), len(axis.common), groups, weights)
        for name, axis in axes.items()
        if isinstance(axis, CategoryAxis)
    }
    codes = steer(ballots, fit_scores(quasi, axes, target, person) if target else {})

    def centres(name: str, axis: Axis) -> pl.Series:
        if isinstance(axis, CategoryAxis):
            return axis.common.extend_constant(None, 1).gather(codes[name]).alias(name)
        if isinstance(axis, PostcodeAxis):
            return axis.centres(quasi[name], groups, weights)
        return _mean(quasi[name], axis, groups, weights)

    return pl.DataFrame([centres(name, axis) for name, axis in axes.items()])[groups]


def column_losses(
    quasi: pl.DataFrame, released: pl.DataFrame, axes: dict[str, Axis]
) -> dict[str, float]:
    """Each column's error, as a share of the error of one value for all rows."""
    errors = column_errors(quasi, released, axes)
    return {name: loss_of(error, quasi.height) for name, error in errors.items()}


def loss_of(error: float, rows: int) -> float:
    return min(1.0, error / rows)


def column_errors(
    quasi: pl.DataFrame, released: pl.DataFrame, axes: dict[str, Axis]
) -> dict[str, float]:
    """The errors in `column_losses`. Those of a table's parts add up."""
    return {name: axis.error(quasi[name], released[name]) for name, axis in axes.items()}


def _one_vote_each(
    groups: NDArray[np.int32], person: NDArray[np.int32] | None
) -> NDArray[np.float64]:
    """Row weights under which a frequent visitor counts once in their group."""
    if person is None:
        return np.ones(len(groups))
    rows = pl.DataFrame({"group": groups, "person": person})
    return rows.select(1 / pl.len().over("group", "person")).to_series().to_numpy()


def _ballot(
    codes: NDArray[np.int32], blank: int, groups: NDArray[np.int32], weights: NDArray[np.float64]
) -> pl.DataFrame:
    """A rare value has no vote, so a group that holds nothing else is left blank."""
    shares = weights * (codes <= blank) / np.bincount(groups, weights)[groups]
    votes = pl.DataFrame({"group": groups, "code": np.minimum(codes, blank), "share": shares})
    tally = votes.group_by("group", "code").agg(pl.col("share").sum().round(9))
    return tally.sort("group", "share", "code", descending=[False, True, False])


def _mean(
    values: pl.Series, axis: NumberAxis, groups: NDArray[np.int32], weights: NDArray[np.float64]
) -> pl.Series:
    """Blank unless most of the group has a value, so that a mean is never one person's own."""
    numbers = as_floats(values, axis.origin)
    present = ~np.isnan(numbers)
    voters = np.bincount(groups, weights * present)
    shares = weights / np.maximum(voters, 1e-9)[groups]
    means = np.bincount(groups, np.where(present, numbers, 0) * shares)
    means[voters <= np.bincount(groups, weights) / 2 + 1e-9] = np.nan
    # Rounding errors in a sum must not carry a mean outside the column's range.
    means = np.clip(means, np.fmin.reduce(numbers), np.fmax.reduce(numbers))
    return _like(values, pl.Series(values.name, means, nan_to_null=True), axis.origin)


def _like(values: pl.Series, means: pl.Series, origin: int) -> pl.Series:
    """`means`, counted from `origin`, rounded to the precision of `values` and in their type."""
    dtype = values.dtype
    if isinstance(dtype, pl.Decimal):
        return means.round(dtype.scale).cast(dtype)
    if dtype.is_float():
        decimals = _decimals(values)
        return (means if decimals is None else means.round(decimals) + 0.0).cast(dtype)
    step = _clock_step(values) if dtype.is_temporal() else 1
    whole = pl.lit((means / step).round()).cast(pl.Int128) * step + pl.lit(origin, pl.Int128)
    return pl.select(whole.cast(values.to_physical().dtype).cast(dtype)).to_series()


def _decimals(values: pl.Series) -> int | None:
    """The fewest decimal places that write every value, or None for full precision."""
    numbers = values.drop_nulls().to_numpy()
    tolerance = 2 * np.finfo(numbers.dtype).eps

    def fits(sample: NDArray[np.float64], decimals: int) -> bool:
        with np.errstate(all="ignore"):
            return bool((abs(sample.round(decimals) - sample) <= tolerance * abs(sample)).all())

    places = range(MOST_DECIMALS + 1)
    return next((d for d in places if fits(numbers[:100], d) and fits(numbers, d)), None)


def _clock_step(values: pl.Series) -> int:
    """The coarsest of days, minutes, seconds and so on that writes every time, in its ticks."""
    if values.dtype == pl.Date:
        return 1
    per_second = _TICKS_PER_SECOND[getattr(values.dtype, "time_unit", "ns")]
    ticks = values.to_physical().drop_nulls()
    steps = (max(1, round(seconds * per_second)) for seconds in _CLOCK_STEPS_IN_SECONDS)
    return next((step for step in steps if (ticks % step == 0).all()), 1)
