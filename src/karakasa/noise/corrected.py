"""Counts and moments of the true rows, estimated from a noisy table for the miners."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import numpy as np

from karakasa import progress
from karakasa.errors import InputError
from karakasa.mining.apriori import too_many
from karakasa.mining.crosstab import MAX_NOISY_CELLS, CrossTable, cross_table, table_shape
from karakasa.mining.item_counts import shared_prefixes
from karakasa.mining.moments import (
    REPLICATES,
    Statistics,
    check_width,
    moments_from_powers,
    summarise,
)
from karakasa.noise.channels import Channel, noisy_channel
from karakasa.noise.mechanisms import Additive
from karakasa.noise.noisy_table import NoisyTable
from karakasa.noise.reconstruction import Correction, bin_correction, correction
from karakasa.tables.encoding import Floats, Integers, as_numbers, as_series
from karakasa.tables.schema import Numbers, Schema

MAX_PRODUCTS = 5e10
_NUMBERS_AT_ONCE = 1 << 21
_BOOTSTRAP_BLOCKS = 200
# The bootstrap cannot see bias, so moments are corrected until little is left.
_MOMENT_BIAS_WEIGHT = 100


def _batches(rows: int, width: int) -> Iterator[slice]:
    step = max(1, _NUMBERS_AT_ONCE // width)
    with progress.task("Correcting for the noise", rows) as advance:
        for start in range(0, rows, step):
            yield slice(start, start + step)
            advance(step)


def corrected_table(channels: Mapping[str, Channel]) -> CrossTable:
    """The cross-table of these columns' true values."""
    schema = Schema(columns={name: channel.declared for name, channel in channels.items()})
    shape = table_shape(schema, MAX_NOISY_CELLS)
    corrections = [bin_correction(channel) for channel in channels.values()]
    rows = len(corrections[0].channel.reports)
    sums = np.zeros((2, math.prod(shape[:-1]), shape[-1]))
    for batch in _batches(rows, sums.shape[1] + shape[-1]):
        *others, last = (one.of(batch) for one in corrections)
        cells = np.ones((len(last), 1))
        for other in others:
            cells = (cells[:, :, None] * other[:, None, :]).reshape(len(last), -1)
        sums += cells.T @ last, (cells**2).T @ last**2
    counts, squares = sums.reshape(2, -1)
    return cross_table(schema, counts.reshape(shape), _covariance(corrections, counts, squares))


def _outer(factors: Sequence[Floats]) -> Floats:
    """The Kronecker product: for each cell, the product of what its columns' codes have."""
    return reduce(lambda left, right: np.asarray(np.kron(left, right), np.float64), factors)


def _covariance(corrections: Sequence[Correction], counts: Floats, squares: Floats) -> Floats:
    """Of the noise in the cells. Correlations are those that independent columns would have."""
    rows = len(corrections[0].channel.reports)
    shares = [one.mean.clip(min=0) for one in corrections]
    seconds = _outer([one.second for one in corrections])
    model = rows * (seconds - np.diag(_outer(shares)))
    expected = np.diag(model).clip(min=0)
    # A true 0 or 1 equals its own square, so what the squares have beyond the counts is noise.
    variances = np.maximum(squares - counts, expected / 4)
    scales = np.sqrt(np.divide(variances, expected, out=np.zeros_like(counts), where=expected > 0))
    biased = [share**2 + one.bias for share, one in zip(shares, corrections, strict=True)]
    bias = _outer(biased) - _outer(shares) ** 2
    return np.asarray(model * np.outer(scales, scales) + np.diag(rows**2 * bias.clip(min=0)))


class CorrectedItemsets:
    """Estimates itemsets' counts for `CountingItemsets`. Items are numbered as in `Items.of`."""

    def __init__(self, channels: Mapping[str, Channel]) -> None:
        self._corrections = [bin_correction(channel) for channel in channels.values()]
        self.rows = len(self._corrections[0].channel.reports)
        self._relative_bias = np.concatenate(
            [(one.bias / (one.mean**2 + one.variance + 1e-300))[:-1] for one in self._corrections]
        )

    def estimate(self, candidates: Integers) -> tuple[Floats, Floats]:
        if len(candidates) * self.rows > MAX_PRODUCTS:
            raise too_many(f"{len(candidates):,} would be estimated over {self.rows:,} noisy rows")
        counts, squares = np.zeros((2, len(candidates)))
        prefixes, prefix_of = shared_prefixes(candidates)
        ends = np.bincount(prefix_of).cumsum()
        runs = list(zip(prefixes, map(slice, [0, *ends], ends), strict=True))
        for batch in _batches(self.rows, len(self._relative_bias)):
            held = np.vstack([one.of(batch).T[:-1] for one in self._corrections])
            held = np.ascontiguousarray(held)
            for prefix, run in runs:
                shared, last = held[prefix].prod(axis=0), held[candidates[run, -1]]
                counts[run] += last @ shared
                squares[run] += np.square(last, out=last) @ shared**2
        bias = counts**2 * self._relative_bias[candidates].sum(axis=1)
        return counts, (squares - counts).clip(min=0) + bias


def corrected_statistics(noisy: NoisyTable, names: Sequence[str]) -> Statistics:
    """Means, variances and correlations of these columns' true values."""
    check_width(len(names), noisy=True)
    origins, powers = zip(*(_powers(noisy, name) for name in names), strict=True)
    random, rows = np.random.default_rng(0), noisy.manifest.rows
    blocks = np.array_split(random.permutation(rows), min(rows, _BOOTSTRAP_BLOCKS))
    sums = np.stack(
        [moments_from_powers(*np.stack([p[block].T for p in powers], axis=2)) for block in blocks]
    )
    copies = random.multinomial(len(blocks), [1 / len(blocks)] * len(blocks), REPLICATES)
    resamples = np.tensordot(copies.astype(np.float64), sums, 1)
    return summarise(names, sums.sum(axis=0), origins=np.array(origins), resamples=resamples)


def _powers(noisy: NoisyTable, name: str) -> tuple[float, Floats]:
    """An origin, and each row's estimates of being given, and of its value and square from it."""
    cells, column = noisy.frame[noisy.noisy.find(name)], noisy.manifest.columns.get(name)
    if column is None or isinstance(column.mechanism, Additive):
        values = as_numbers(cells)
        origin = float(np.nan_to_num(values).mean())
        powers = _with_powers(values - origin)
        if column and isinstance(column.mechanism, Additive):
            powers[:, 2] -= column.mechanism.variance * column.grid.width**2
        return origin, powers
    if isinstance(column.declared, Numbers):
        values = np.array(column.grid.points)
    else:
        try:
            values = as_numbers(as_series(name, column.declared.values))
        except InputError:
            raise InputError(
                f"Column {name!r} holds categories.", "Count them with `mine table`."
            ) from None
    origin = float(values.mean())
    functions = _with_powers(np.append(values - origin, [np.nan] * column.declared.blank))
    estimates = correction(noisy_channel(cells, column), functions, bias_weight=_MOMENT_BIAS_WEIGHT)
    return origin, np.vstack([estimates.of(batch) for batch in _batches(len(cells), len(values))])


def _with_powers(values: Floats) -> Floats:
    known = np.nan_to_num(values)
    return np.column_stack([~np.isnan(values), known, known**2])
