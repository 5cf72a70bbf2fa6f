"""Cross-tables with their test and ratios, from counts that may be exact, noisy or withheld."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from karakasa.errors import InputError
from karakasa.mining.estimate import Estimate, Z, with_noise
from karakasa.tables.schema import Schema, Value

if TYPE_CHECKING:
    from karakasa.tables.encoding import Encoded, Floats, Integers

MAX_CELLS = 200_000
MAX_NOISY_CELLS = 2_500
SIGNIFICANCE = 0.05
_LEAST_EXPECTED = 5


@dataclass(frozen=True)
class Independence:
    """The chi-square test. An answerer that reveals only the verdict leaves out the figures.

    `sparse` says that a cell expects under 5 rows, so that `p_value` is rough; an exact 2 x 2
    table then has Fisher's test too.
    """

    significant: bool
    degrees_of_freedom: int | None = None
    chi_square: float | None = None
    p_value: float | None = None
    sparse: bool = False
    fisher_p_value: float | None = None


@dataclass(frozen=True)
class Ratios:
    """How much likelier the second column's `outcome` is for `exposed` than for `reference`."""

    exposed: Value
    reference: Value
    outcome: Value
    odds_ratio: Estimate
    risk_ratio: Estimate


@dataclass(frozen=True)
class CrossTable:
    """Each cell maps the columns to values (None is blank), and has a `count` (None is withheld).

    A noisy count has `count_low` and `count_high`. The test and the ratios leave blanks out.
    """

    columns: tuple[str, ...]
    cells: list[dict[str, Any]]
    test: Independence | None = None
    ratios: Ratios | None = None
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": self.columns,
            "cells": self.cells,
            "test": self.test and asdict(self.test),
            "ratios": self.ratios and asdict(self.ratios),
        }


def table_shape(schema: Schema, limit: int = MAX_CELLS) -> tuple[int, ...]:
    """An axis for each column, with a place for each code, the blank being last."""
    shape = tuple(column.size + 1 for column in schema.columns.values())
    if math.prod(shape) > limit:
        raise InputError(
            f"The table would have {math.prod(shape):,} cells, over the limit of {limit:,}.",
            "Name fewer columns with --columns, or columns with fewer values.",
        )
    if clash := {"count", "count_low", "count_high"}.intersection(schema.columns):
        raise InputError(f"A table's cells have a {clash.pop()!r} already.", "Rename that column.")
    return shape


def count_cells(table: Encoded) -> Integers:
    """Exact counts, in `table_shape`."""
    shape = table_shape(table.schema)
    cells = np.ravel_multi_index(tuple(table.codes.values()), shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)


def cross_table(schema: Schema, counts: NDArray[Any], noise: float | Floats = 0.0) -> CrossTable:
    """Describe counts in `table_shape`. NaN is a withheld count, and rules out test and ratios.

    `noise` is the variance added to each count, or the covariance matrix of the flattened counts.
    """
    variances = np.diag(noise) if isinstance(noise, np.ndarray) else np.full(counts.size, noise)
    cells = _cells(schema, counts, variances.reshape(counts.shape))
    names = tuple(schema.columns)
    if counts.ndim != 2 or np.isnan(counts[:-1, :-1]).any():
        return CrossTable(names, cells)
    rows = np.flatnonzero(counts[:-1, :-1].sum(axis=1) > 0)
    columns = np.flatnonzero(counts[:-1, :-1].sum(axis=0) > 0)
    used = (rows[:, None] * counts.shape[1] + columns).ravel()
    observed = counts[np.ix_(rows, columns)].astype(np.float64)
    if min(observed.shape) < 2 or min(observed.sum(0).min(), observed.sum(1).min()) <= 0:
        return CrossTable(names, cells)
    covariance = None
    if variances.any():
        table_shape(schema, MAX_NOISY_CELLS)
        is_matrix = isinstance(noise, np.ndarray)
        covariance = (
            np.asarray(noise)[np.ix_(used, used)] if is_matrix else np.diag(variances[used])
        )
    ratios = None
    if observed.shape == (2, 2):
        first, second = (column.labels for column in schema.columns.values())
        odds, risk = _ratios(observed, np.zeros((4, 4)) if covariance is None else covariance)
        ratios = Ratios(first[rows[1]], first[rows[0]], second[columns[1]], odds, risk)
    return CrossTable(names, cells, _independence(observed, covariance), ratios)


def _cells(schema: Schema, counts: NDArray[Any], variances: Floats) -> list[dict[str, Any]]:
    """Every cell, but for blanks in a column that is known to have none."""
    possible, codes, values = (counts != 0) | (variances > 0), [], []
    for axis, column in enumerate(schema.columns.values()):
        width = column.size + bool(possible.take(-1, axis).any())
        codes.append(np.arange(width))
        values.append([*column.labels, None][:width])
    shown, is_noisy = np.ix_(*codes), variances.any()
    cells = []
    for labels, count, variance in zip(
        product(*values), counts[shown].flat, variances[shown].flat, strict=True
    ):
        cell: dict[str, Any] = dict(zip(schema.columns, labels, strict=True))
        if math.isnan(count):
            cell["count"] = None
        elif is_noisy:
            about = with_noise(count, variance).within(0)
            cell["count"] = round(about.value)
            cell |= {"count_low": math.floor(about.low), "count_high": math.ceil(about.high)}
        else:
            cell["count"] = round(count)
        cells.append(cell)
    return cells


def _independence(observed: Floats, noise: Floats | None) -> Independence:
    from scipy.special import chdtrc

    rows, columns = observed.sum(axis=1) / observed.sum(), observed.sum(axis=0) / observed.sum()
    expected = np.outer(rows, columns) * observed.sum()
    freedom = (len(rows) - 1) * (len(columns) - 1)
    if noise is None:
        statistic = ((observed - expected) ** 2 / expected).sum()
    else:
        # Wald's form, which is Pearson's when there is no noise: the free residuals, weighed by
        # their covariance under sampling and noise together.
        free = np.kron(*((np.eye(len(p)) - p[:, None])[:-1] for p in (rows, columns)))
        residuals = free @ observed.ravel()
        covariance = free @ (np.diag(expected.ravel()) + noise) @ free.T
        statistic = residuals @ np.linalg.solve(covariance, residuals)
    p_value, fisher = float(chdtrc(freedom, statistic)), None
    sparse = bool(expected.min() < _LEAST_EXPECTED)
    if sparse and freedom == 1 and noise is None:
        from scipy.stats import fisher_exact

        fisher = float(fisher_exact(observed.astype(np.int64)).pvalue)
    significant = (p_value if fisher is None else fisher) < SIGNIFICANCE
    return Independence(significant, freedom, float(statistic), p_value, sparse, fisher)


def _ratios(observed: Floats, noise: Floats) -> tuple[Estimate, Estimate]:
    """Wald intervals on the logarithms. If a cell is empty, each gains a half (Haldane)."""
    counts = observed.ravel() if observed.min() >= 0.5 else observed.ravel().clip(min=0) + 0.5
    d, c, b, a = counts.tolist()

    def estimate(ratio: float, slopes: list[float]) -> Estimate:
        variance = slopes @ (np.diag(counts) + noise) @ slopes
        factor = math.exp(min(Z * math.sqrt(variance), 100))
        return Estimate(ratio, ratio / factor, ratio * factor)

    odds = estimate(a * d / (b * c), [1 / d, -1 / c, -1 / b, 1 / a])
    exposed, reference = a + b, c + d
    slopes = [1 / reference, 1 / reference - 1 / c, -1 / exposed, 1 / a - 1 / exposed]
    return odds, estimate(a / exposed / (c / reference), slopes)
