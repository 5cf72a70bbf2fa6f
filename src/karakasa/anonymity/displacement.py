"""How far microaggregation moved the rows: what a manifest tells a learner, and no more.

Moments are given for numeric columns only, since those of a category's indicators can spell out
the record of the one person who holds it. Each rests on enough people, is clipped so that nobody
dominates it, and is rounded. None is given by label: such means would help to guess the label of
someone whose other values are known.
"""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from karakasa.formats import Record
from karakasa.mining.features import Floats, mean_and_spread, numbers_or_days, significant, unit_of

FEWEST_PEOPLE = 20
DIGITS = 2


class Movement(Record):
    """Original minus released values of a numeric column, in its own units (days, for dates).

    `spread` is their root mean square, if enough people moved.
    `scale` estimates the original standard deviation from the release and `spread` alone.
    """

    scale: float = Field(gt=0)
    spread: float | None = Field(default=None, ge=0)

    def fits(self, released_spread: float) -> bool:
        """Whether a released column with this standard deviation could be the one described."""
        expected = math.hypot(released_spread, self.spread or 0)
        return not expected or math.isclose(expected, self.scale, rel_tol=0.06)


class Displacement(Record):
    """`numbers` has every quasi-identifier that was averaged; the others are categories.

    `mean_distance` bounds the mean distance between a row and its released form, where a number
    is divided by its `scale`, a blank number is the released mean plus a 0/1 coordinate of its
    own, and a category has a 0/1 coordinate for each value.
    """

    mean_distance: float = Field(ge=0)
    numbers: dict[str, Movement]


def measure_displacement(
    original: pl.DataFrame,
    released: pl.DataFrame,
    *,
    person: NDArray[np.int32] | None,
    k: int,
    codes: Collection[str] = (),
    whole: Mapping[str, tuple[float, float]] | None = None,
    known: Mapping[str, Movement] | None = None,
) -> Displacement:
    """Summarize row-aligned quasi-identifiers. `codes` are categories written as numbers.

    For part of a table, `whole` has each released number's mean and standard deviation over all
    parts, and `known` its movement over all parts once `merge_movements` has found it.
    """
    fewest = max(k, FEWEST_PEOPLE)
    numeric = [c.name for c in released if unit_of(c.dtype) and c.name not in codes]
    squared_distance = np.zeros(released.height)
    numbers = {}
    for name in released.columns:
        if name not in numeric:
            squared_distance += 2 * original[name].ne_missing(released[name]).to_numpy()
            continue
        before, after = numbers_or_days(original[name]), numbers_or_days(released[name])
        centre, released_spread = whole[name] if whole else mean_and_spread(after)
        moves = np.nan_to_num(before, nan=centre) - np.nan_to_num(after, nan=centre)
        movement = known[name] if known else _summarize(moves, released_spread, person, fewest)
        numbers[name] = movement
        # A column released as one value teaches nothing, so no model gives it a coordinate.
        if released_spread:
            squared_distance += np.square(moves / movement.scale)
        squared_distance += np.isnan(before) ^ np.isnan(after)
    return Displacement(
        mean_distance=_mean_rounded_up(np.sqrt(squared_distance), person, fewest), numbers=numbers
    )


def merge_movements(
    parts: Sequence[tuple[Displacement, int]], whole: Mapping[str, tuple[float, float]]
) -> dict[str, Movement]:
    """Each number's movement in a table, from its parts' displacements and row counts."""
    total, movements = sum(rows for _, rows in parts), {}
    for name, (_, released_spread) in whole.items():
        terms = ((part.numbers[name].spread or 0) * math.sqrt(rows / total) for part, rows in parts)
        spread = significant(math.hypot(*terms), DIGITS)
        scale = significant(math.hypot(released_spread, spread), DIGITS)
        movements[name] = Movement(scale=scale or 1.0, spread=spread or None)
    return movements


def merge_distances(parts: Sequence[tuple[Displacement, int]]) -> Displacement:
    """A table's displacement, from parts that were measured with the same `known` movements."""
    mean = sum(part.mean_distance * rows for part, rows in parts) / sum(rows for _, rows in parts)
    return Displacement(mean_distance=mean and _rounded_up(mean), numbers=parts[0][0].numbers)


def _by_person(values: Floats, person: NDArray[np.int32] | None) -> Floats:
    """Each person's mean."""
    if person is None:
        return values
    rows = np.bincount(person)
    return np.asarray(np.bincount(person, values)[rows > 0] / rows[rows > 0])


def _summarize(
    moves: Floats, released_spread: float, person: NDArray[np.int32] | None, fewest: int
) -> Movement:
    sizes = _by_person(np.abs(moves), person)
    if np.count_nonzero(sizes) < fewest:
        return Movement(scale=significant(released_spread, DIGITS) or 1.0)
    # With this limit nobody supplies more than 4 / (4 + fewest - 1) of the mean square.
    limit = 2 * np.partition(sizes, -fewest)[-fewest]
    clipped = np.clip(moves / limit, -1, 1)
    spread = significant(limit * math.sqrt(_by_person(clipped**2, person).mean()), DIGITS)
    scale = significant(math.hypot(released_spread, spread), DIGITS)
    return Movement(scale=scale, spread=spread)


def _mean_rounded_up(distances: Floats, person: NDArray[np.int32] | None, fewest: int) -> float:
    """To two digits, or to a power of two if few people moved."""
    mean = float(distances.mean())
    if mean == 0:
        return 0.0
    if np.count_nonzero(_by_person(distances, person)) < fewest:
        return float(2.0 ** math.ceil(math.log2(mean)))
    return _rounded_up(mean)


def _rounded_up(mean: float) -> float:
    step = 10.0 ** (math.floor(math.log10(mean)) + 1 - DIGITS)
    return significant(math.ceil(mean / step) * step, DIGITS)
