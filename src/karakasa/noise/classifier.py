"""A linear classifier with ε-differential privacy, trained on true rows.

Two tables are neighbours if one row is replaced, so the number of rows is public. Bounds and labels
come from the schema, and every setting from ε and the table's shape: the rows are read only through
the two private steps, which are centring and `perturbation.private_fit`.
"""

import math
from fractions import Fraction

import numpy as np
import polars as pl

from karakasa import progress
from karakasa.errors import InputError
from karakasa.mining.features import Category, Matrix, Number, side_by_side, significant, unit_of
from karakasa.mining.linear import LinearModel
from karakasa.noise.perturbation import private_fit
from karakasa.randomness.integers import discrete_laplace
from karakasa.tables.encoding import DAYS_A_YEAR, Codes, Floats, as_series, encode
from karakasa.tables.one_row_each import Counting
from karakasa.tables.schema import Categories, Numbers, Schema, spell
from karakasa.tables.table import Table

MAX_COORDINATES = 2_000
MAX_LABELS = 100
LEAST_EPSILON, MOST_EPSILON = 0.001, 1000
_CENTRE_SHARE = 0.08
# Each coordinate gets a centre of its own when the noise's scale in it would be under this.
_TOLERABLE_NOISE = 0.04
_LEVELS = 1 << 16
# A category's 0/1 coordinates would otherwise outweigh numbers, which seldom fill their range.
_CATEGORY_SCALE = 0.4
# No row is shorter than this times √width, and a coordinate and its centre are each at most 1. That
# keeps within `perturbation.MOST_CANCELLATION`.
_INTERCEPT_SCALE = 0.05


def train_private(
    table: Table, schema: Schema, target: str, epsilon: float, counting: Counting
) -> LinearModel:
    """The whole model, as stored, is ε-differentially private for each row that is counted."""
    if not LEAST_EPSILON <= epsilon <= MOST_EPSILON:
        raise InputError(f"--epsilon must be {LEAST_EPSILON} to {MOST_EPSILON}, not {epsilon}.")
    target = schema.find(target)
    labels = schema.columns[target]
    if not isinstance(labels, Categories) or not 2 <= labels.size <= MAX_LABELS:
        raise InputError(
            f"The schema must list 2 to {MAX_LABELS} labels as the `values` of {target!r}.",
            "They are public, and are never taken from the rows.",
        )
    chosen = counting.rows(table, schema.columns)
    coded = encode(table, schema).codes
    codes = coded.pop(target)[chosen]
    cells = {
        name: _as_declared(table.frame[table.find(name)], schema.columns[name], own)[chosen]
        for name, own in coded.items()
    }
    features = [_feature(name, schema.columns[name], cells[name]) for name in cells]
    if not 0 < (width := sum(feature.width for feature in features)) <= MAX_COORDINATES:
        raise InputError(
            f"The schema's other columns make {width:,} coordinates; 1 to {MAX_COORDINATES:,} "
            "are allowed."
        )
    rows = side_by_side([feature.place(cells[feature.column]) for feature in features])
    centre = _private_centre(rows, features, epsilon * _CENTRE_SHARE)
    scales = np.concatenate(
        [[_CATEGORY_SCALE if isinstance(f, Category) else 1.0] * f.width for f in features]
    )
    # Row x becomes transform @ [x, 1], and is then cut to length 1, which keeps a score's sign.
    transform = np.diag([*scales, _INTERCEPT_SCALE * math.sqrt(width)])
    transform[:-1, -1] = -scales * centre
    squares = (
        rows**2 @ scales**2 - 2 * (rows @ (scales**2 * centre)) + (transform[:, -1] ** 2).sum()
    )
    counted = (codes < labels.size) / np.sqrt(squares * (1 + 1e-9))
    positives = range(labels.size) if labels.size > 2 else [1]
    share = epsilon * (1 - _CENTRE_SHARE) / len(positives)
    fitted = []
    with progress.task("Training", len(positives)) as advance:
        for positive in positives:
            signs = np.where(codes == positive, counted, -counted)
            fitted.append(transform.T @ private_fit(rows, transform, signs, share))
            advance(1)
    return LinearModel(
        target=target,
        labels=tuple(as_series(target, labels.values)),
        features=tuple(features),
        weights=tuple(tuple(significant(w, 4) for w in one[:-1]) for one in fitted),
        intercepts=tuple(significant(one[-1], 4) for one in fitted),
        epsilon=epsilon,
    )


def _as_declared(cells: pl.Series, column: Numbers | Categories, codes: Codes) -> pl.Series:
    """Categories in the schema's spelling, since a reader's choice of one depends on every row."""
    if isinstance(column, Categories):
        return pl.Series([*map(spell, column.values), None], dtype=pl.String).gather(codes)
    if cells.null_count() == len(cells):
        # The model says whether a column holds dates, which would show whether anyone has one.
        raise InputError(f"Column {cells.name!r} is all blank.", "Take it out of the schema.")
    return cells


def _feature(name: str, column: Numbers | Categories, cells: pl.Series) -> Number | Category:
    """A number runs from -1/2 to 1/2 over its range."""
    if isinstance(column, Categories):
        prefixes = {} if column.other is None else {spell(column.other): ""}
        values = (*map(spell, column.values), *[None] * column.blank)
        return Category(column=name, values=values, prefixes=prefixes | (column.prefixes or {}))
    kind, (low, high) = unit_of(cells.dtype) or "number", (column.low, column.high)
    if kind == "date":
        low, high = ((year - 1970) * DAYS_A_YEAR for year in (low, high))
    elif kind == "time":
        low, high = low / 24, high / 24
    middle, blank = (low + high) / 2, column.blank
    return Number(
        kind=kind, column=name, centre=middle, scale=high - low, limits=(low, high), blank=blank
    )


def _private_centre(rows: Matrix, features: list[Number | Category], epsilon: float) -> Floats:
    """Each coordinate's mean; or, if the budget is too small for that, one mean for all numbers."""
    count = rows.shape[0]
    # Replacing a row moves a number by 1, and a category by 1 in each of two coordinates.
    sensitivity = sum(2 if isinstance(f, Category) else f.width for f in features)
    if sensitivity / (epsilon * count) < _TOLERABLE_NOISE:
        return _noisy_means(rows, sensitivity, epsilon)
    # The guesses are public: equal shares for a category's values, and no blank numbers.
    guesses = [
        [1 / f.width] * f.width if isinstance(f, Category) else [np.nan, 0][: f.width]
        for f in features
    ]
    centre = np.concatenate(guesses)
    numbers = np.isnan(centre)
    if numbers.any():
        averages = (rows @ (numbers / numbers.sum())).clip(-0.5, 0.5)
        centre[numbers] = _noisy_means(averages[:, None], 1, epsilon).clip(-0.35, 0.35)
    return centre


def _noisy_means(rows: Matrix, sensitivity: int, epsilon: float) -> Floats:
    sums = np.rint(rows * _LEVELS).sum(axis=0).astype(np.int64)
    noise = discrete_laplace(sensitivity * _LEVELS / Fraction(epsilon), len(sums))
    return np.asarray((sums + noise) / _LEVELS / rows.shape[0]).clip(-0.5, 1)
