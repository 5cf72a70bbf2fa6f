"""A noisy column as the miners see it: its reports, and the chance of each given the truth."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.errors import InputError
from karakasa.noise.design import GRID_POINTS, NoisyColumn
from karakasa.noise.mechanisms import MAX_ANSWERS, STEPS, Additive, Unary, Window
from karakasa.noise.reports import read_reports
from karakasa.tables.encoding import Floats, Integers, encode_column
from karakasa.tables.schema import Categories, Numbers

Rows = slice | Integers

_GAUSSIAN_REACH = 4
_MOST_REPORT_BANDS = 256


@dataclass(frozen=True)
class Channel:
    """The truth is one of the *states*: the codes of `fine`, and the blank if there can be one.

    `fine` is the declared column, or for noised numbers a finer one with a bin for each point of
    the grid. `bins` gives each state's declared code. `matrix[state, report]` is a probability.
    """

    declared: Numbers | Categories
    fine: Numbers | Categories
    bins: Integers
    matrix: Floats
    reports: NDArray[Any]
    is_noisy: bool = True

    @property
    def is_smooth(self) -> bool:
        """Whether neighbouring states are so alike that the reports can hardly tell them apart."""
        return self.is_noisy and isinstance(self.fine, Numbers)

    @cached_property
    def flat(self) -> Floats:
        """The distribution of states to start from."""
        widths = np.ones(len(self.matrix))
        if self.is_smooth and isinstance(self.fine, Numbers):
            widths[: self.fine.size] = np.diff(self.fine.cuts) / np.diff(self.fine.cuts).mean()
        return np.asarray(widths / widths.sum())

    @cached_property
    def counts(self) -> Floats:
        """How often each report was made."""
        return np.bincount(self.reports, minlength=self.matrix.shape[1]).astype(np.float64)

    def look_up(self, table: Floats, rows: Rows) -> Floats:
        """For each of `rows`, the row of `table` for its report."""
        return table.take(self.reports[rows], axis=0)

    def likelihoods(self, rows: Rows) -> Floats:
        """(rows, states): the chance of each row's report in each state, up to a factor a row."""
        return self.look_up(self.matrix.T, rows)


@dataclass(frozen=True)
class UnaryChannel(Channel):
    """A row makes as many reports as it sets bits. `matrix[state, bit]` is the chance of each."""

    @cached_property
    def counts(self) -> Floats:
        bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
        by_octet = [np.bincount(octet, minlength=256) @ bits for octet in self.reports.T]
        return np.concatenate(by_octet)[: len(self.matrix)].astype(np.float64)

    def bits(self, rows: Rows) -> NDArray[np.uint8]:
        return np.unpackbits(self.reports[rows], axis=1, count=len(self.matrix), bitorder="little")

    @property
    def false_rate(self) -> float:
        return float(self.matrix[0, 1])

    def likelihoods(self, rows: Rows) -> Floats:
        return np.asarray(1 + (1 / self.false_rate - 2) * self.bits(rows))


def noisy_channel(cells: pl.Series, column: NoisyColumn) -> Channel:
    """The channel of a noised column."""
    declared, mechanism, reports = column.declared, column.mechanism, read_reports(cells, column)
    if isinstance(mechanism, Unary):
        matrix = np.where(np.eye(mechanism.bits), 0.5, mechanism.false_rate)
        return UnaryChannel(declared, declared, np.arange(mechanism.bits), matrix, reports)
    fine, bins = declared, np.arange(declared.size)
    if isinstance(declared, Numbers):
        middles = (float(f"{(a + b) / 2:.14g}") for a, b in pairwise(column.grid.points))
        fine = Numbers(edges=(declared.low, *middles, declared.high))
        bins = np.repeat(bins, column.grid.sizes)
    if isinstance(mechanism, Additive):
        assert isinstance(fine, Numbers)
        return Channel(declared, fine, bins, *_additive(column, mechanism, fine, reports))
    answers = np.arange(len(bins))
    if declared.blank:
        answers, bins = np.append(answers, column.blank_answer), np.append(bins, declared.size)
    return Channel(declared, fine, bins, _window(mechanism, answers, column.blank_answer), reports)


def clear_channel(cells: pl.Series, declared: Numbers | Categories) -> Channel:
    """The channel of a kept column, whose report is the truth."""
    if declared.size > MAX_ANSWERS:
        raise InputError(
            f"Column {cells.name!r} has {declared.size:,} values; beside noisy columns the limit "
            f"is {MAX_ANSWERS:,}.",
            "Leave it out with --columns.",
        )
    codes = encode_column(cells, declared).astype(np.int64)
    states = declared.size + bool((codes == declared.size).any())
    return Channel(declared, declared, np.arange(states), np.eye(states), codes, is_noisy=False)


def _window(mechanism: Window, answers: Integers, blank: int) -> Floats:
    distance = np.arange(mechanism.reports) - answers[:, None]
    weights = np.where(
        (distance >= 0) & (distance < mechanism.width), mechanism.high, mechanism.low
    )
    merged = np.add.reduceat(weights, np.arange(min(blank + 1, mechanism.reports)), axis=1)
    return np.asarray(merged / mechanism.total)


def _additive(
    column: NoisyColumn, mechanism: Additive, fine: Numbers, steps: Integers
) -> tuple[Floats, Integers]:
    """Reports are counted in bands of steps; the two outer bands have no outer limit."""
    from scipy.special import ndtr

    reach = STEPS * (_GAUSSIAN_REACH if mechanism.kind == "gaussian" else 1)
    whole = mechanism.span + 2 * reach
    band = max(mechanism.span // GRID_POINTS, -(-whole // _MOST_REPORT_BANDS))
    limits = np.arange(-reach + band, mechanism.span + reach + 1, band) - 0.5
    origin, step = column.lattice
    cuts = (np.array(fine.cuts) - origin) / step
    # A true value lies anywhere in its state's bin, which matters when the noise is narrow.
    places = cuts[:-1] + np.linspace(0.1, 0.9, 5)[:, None] * np.diff(cuts)
    # Values often pile up at the very ends of a range.
    places[:, [0, -1]] = cuts[[0, -1]]
    distance = (limits - places[:, :, None]) / STEPS
    if mechanism.kind == "gaussian":
        under = ndtr(distance).mean(axis=0)
    else:
        under = (0.5 + distance * STEPS / (2 * STEPS + 1)).clip(0, 1).mean(axis=0)
    matrix = np.diff(under, axis=1, prepend=0, append=1).clip(min=1e-12)
    return matrix, ((steps + reach) // band).clip(0, len(limits))
