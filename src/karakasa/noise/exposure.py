"""How closely true values can be recovered from a noisy row, found by trying.

The attacker knows the true values of half of a sample, fits a ridge regression from their noisy
rows, and is scored on the other half. A cleverer one may do better.
"""

import os
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from karakasa.noise.design import NoiseManifest, NoisyColumn
from karakasa.noise.mechanisms import Unary
from karakasa.noise.reports import noise_batch, read_reports
from karakasa.randomness.integers import Entropy
from karakasa.tables.encoding import Codes, Floats, as_numbers, encode_column
from karakasa.tables.schema import Categories, Numbers
from karakasa.tables.table import Kind, Table, kind_of

FEWEST_ROWS = 100
_SAMPLE_ROWS = 10_000
_MOST_FEATURES = 1_500
_NUMERIC_BANDS = 8


@dataclass(frozen=True)
class Exposure:
    """The attacker's result knowing nothing of the row, its own report, and the whole noisy row.

    For numbers the `measure` is the width of an interval that holds 95% of the errors, as a share
    of the range. For categories it is the share guessed right.
    """

    measure: Literal["interval", "guessed"]
    unseen: float
    own_report: float
    whole_row: float


def measure_exposure(
    rows: pl.DataFrame, manifest: NoiseManifest, entropy: Entropy = os.urandom
) -> dict[str, Exposure]:
    """Attack each noised column, under noise drawn for the purpose. Too few rows give no result."""
    if rows.height < FEWEST_ROWS:
        return {}
    true = Table(rows.sample(min(rows.height, _SAMPLE_ROWS), shuffle=True, seed=0))
    # The products are small, and waking BLAS's threads costs more than they save.
    with threadpool_limits(1, "blas"):
        return _attack(true, noise_batch(true, manifest, entropy), manifest)


def _attack(true: Table, noisy: pl.DataFrame, manifest: NoiseManifest) -> dict[str, Exposure]:
    most = max(1, _MOST_FEATURES // noisy.width)
    clues = {c.name: _clues(c, manifest.columns.get(c.name), most) for c in noisy}
    whole_row = _Attacker(np.hstack(list(clues.values())))
    exposure = {}
    for name, column in manifest.columns.items():
        cells = true.frame[true.find(name)]
        attackers = _Attacker(clues[name][:, :0]), _Attacker(clues[name]), whole_row
        # Whoever knows more can always fall back on a guess that needs less.
        if isinstance(declared := column.declared, Numbers):
            shares = ((as_numbers(cells) - declared.low) / column.grid.width).clip(0, 1)
            widths = [attacker.interval(shares) for attacker in attackers]
            exposure[name] = Exposure("interval", *accumulate(widths, min))
        else:
            codes = encode_column(cells, declared)
            right = [attacker.guessed(codes) for attacker in attackers]
            exposure[name] = Exposure("guessed", *accumulate(right, max))
    return exposure


def _clues(cells: pl.Series, column: NoisyColumn | None, most: int) -> Floats:
    if column and isinstance(column.mechanism, Unary):
        bits = np.unpackbits(read_reports(cells, column), axis=1, bitorder="little")
        return bits[:, np.argsort(bits.mean(axis=0))[-most:]].astype(np.float64)
    if kind_of(cells.dtype) is Kind.CATEGORY or (
        column and isinstance(column.declared, Categories)
    ):
        ranks = cells.rank("dense").fill_null(0).to_numpy()
        return np.asarray(ranks[:, None] == np.argsort(np.bincount(ranks))[-most:], np.float64)
    values = as_numbers(cells.to_physical())
    blank = np.isnan(values)
    values = np.where(blank, 0 if blank.all() else np.nanmean(values), values)
    values = (values - values.mean()) / (values.std() or 1)
    bands = np.quantile(values, np.arange(1, _NUMERIC_BANDS) / _NUMERIC_BANDS)
    return np.column_stack([values, blank, values[:, None] > bands])[:, :most]


class _Attacker:
    def __init__(self, clues: Floats) -> None:
        self._half = len(clues) // 2
        clues = clues - clues[: self._half].mean(axis=0)
        self._known, self._targets = clues[: self._half], clues[self._half :]
        ridge = (1 + clues.shape[1] / 10) * np.eye(clues.shape[1])
        self._inverse = np.linalg.inv(self._known.T @ self._known + ridge)

    def _guess(self, truth: Floats) -> Floats:
        mean = truth[: self._half].mean(axis=0)
        weights = self._inverse @ (self._known.T @ (truth[: self._half] - mean))
        return np.asarray(mean + self._targets @ weights)

    def guessed(self, codes: Codes) -> float:
        present = np.unique(codes)
        guesses = present[self._guess((codes[:, None] == present) * 1.0).argmax(axis=1)]
        return float((guesses == codes[self._half :]).mean())

    def interval(self, shares: Floats) -> float:
        blank = np.isnan(shares)
        if blank[self._half :].all():
            return 1.0
        guesses = self._guess(np.where(blank, np.nanmean(shares), shares))
        low, high = np.nanquantile(guesses - shares[self._half :], [0.025, 0.975])
        return float(high - low)
