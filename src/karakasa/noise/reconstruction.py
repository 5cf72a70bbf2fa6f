"""From reports back to the truth: a distribution by iterated Bayes, and linear corrections."""

from dataclasses import dataclass

import numpy as np

from karakasa.noise.channels import Channel, Rows, UnaryChannel
from karakasa.tables.encoding import Floats

MAX_ROUNDS = 5_000
# Iteration stops at this gain in log-likelihood. Run to the end, a fine grid would fit the noise.
SMOOTH_GAIN = 0.01
_CATEGORY_GAIN = 1e-4
# How far the truth may lie from the reconstruction, relative to it: each state on its own, and
# together with the neighbours within reach.
_OWN_VARIANCE, _SHARED_VARIANCE, _REACH = 1.0, 0.3, 6


def reconstruct(
    channel: Channel, counts: Floats | None = None, gain: float | None = None
) -> Floats:
    """The distribution of states behind `counts` of reports, or behind each row of them.

    In each round, f(a) becomes the mean over reports w of f(a) P(w|a) / sum_z f(z) P(w|z).
    """
    given = channel.counts if counts is None else counts
    groups, matrix = np.atleast_2d(given), channel.matrix
    gain = gain or (SMOOTH_GAIN if channel.is_smooth else _CATEGORY_GAIN)
    shares = np.tile(channel.flat, (len(groups), 1))
    if not channel.is_smooth:
        # Categories have one fixed point, and it lies at or near the plain inverse.
        inverse = np.linalg.solve(matrix.T, groups.T).T
        shares = inverse.clip(min=0) + shares * np.sqrt(groups.sum(axis=1, keepdims=True) + 1) / 10
    fits, going = np.full(len(groups), -np.inf), np.flatnonzero(groups.any(axis=1))
    for _ in range(MAX_ROUNDS):
        expected = (shares[going] @ matrix).clip(min=1e-300)
        updated = shares[going] * ((groups[going] / expected) @ matrix.T)
        shares[going] = (updated / updated.sum(axis=1, keepdims=True)).clip(min=1e-30)
        fit = (groups[going] * np.log(expected)).sum(axis=1)
        improving, fits[going] = fit - fits[going] > gain, fit
        if not len(going := going[improving]):
            break
    return shares if given.ndim == 2 else shares[0]


@dataclass(frozen=True)
class Correction:
    """Weights that turn one row's report into estimates of functions of its true state.

    Different columns have independent noise, so products of their estimates estimate products.
    They are unbiased for categories. For numbers that would take enormous variance, so they have a
    small bias, whose likely square on average over rows is `bias`.

    `mean` and `second` are the mean and the mean outer product of the estimates over all rows.
    """

    channel: Channel
    weights: Floats
    bias: Floats
    mean: Floats
    second: Floats

    def of(self, rows: Rows) -> Floats:
        """(rows, functions)."""
        if isinstance(self.channel, UnaryChannel):
            return np.asarray((self.channel.bits(rows) - self.channel.false_rate) @ self.weights)
        return self.channel.look_up(self.weights, rows)

    @property
    def variance(self) -> Floats:
        """Of each `mean`: from noise, sampling and bias."""
        spread = (np.diag(self.second) - self.mean**2).clip(min=0)
        return np.asarray(spread / len(self.channel.reports) + self.bias)


def bin_correction(channel: Channel) -> Correction:
    """Estimates of whether a row has each declared code, the blank included."""
    return correction(channel, np.eye(channel.declared.size + 1)[channel.bins])


def correction(channel: Channel, functions: Floats, *, bias_weight: float = 1) -> Correction:
    """Estimates of `functions`, given as (states, functions)."""
    counts, rows = channel.counts, len(channel.reports)
    bias = np.zeros(functions.shape[1])
    if isinstance(channel, UnaryChannel):
        rate, gap = channel.false_rate, 0.5 - channel.false_rate
        shares = (counts / rows - rate) / gap
        # Given the truth, bits are independent, and the true one has variance 1/4.
        own = rate * (1 - rate) + shares.clip(0, 1) * (0.25 - rate * (1 - rate))
        second = functions.T @ ((own / gap**2 + shares.clip(0, 1))[:, None] * functions)
        return Correction(channel, functions / gap, bias, shares @ functions, second)
    if channel.is_smooth:
        weights, bias = _least_error(channel, functions, rows * bias_weight)
    else:
        weights = np.asarray(np.linalg.solve(channel.matrix, functions), np.float64)
    # A report that nobody happened to make still adds to the uncertainty.
    seen = (counts + channel.is_noisy / len(counts)) / rows
    second = weights.T @ (seen[:, None] * weights)
    return Correction(channel, weights, bias, counts @ weights / rows, second)


def _least_error(channel: Channel, functions: Floats, rows: float) -> tuple[Floats, Floats]:
    """Wiener's weights: the least variance plus squared bias, if the truth strays as expected."""
    shares, matrix = reconstruct(channel), channel.matrix
    state = np.arange(len(shares))
    together = np.exp(-0.5 * ((state[:, None] - state) / _REACH) ** 2)
    # A reconstruction dips too low beside a peak, so a state is as uncertain as its surroundings.
    size = np.maximum(shares, together @ shares / together.sum(axis=1)) + 0.1 * channel.flat
    straying = np.outer(size, size) * (
        _OWN_VARIANCE * np.eye(len(size)) + _SHARED_VARIANCE * together
    )
    summing_to_zero = np.eye(len(size)) - shares[:, None]
    straying = summing_to_zero @ straying @ summing_to_zero.T
    reports = shares @ matrix
    sampling = np.diag(reports + 1 / rows) / rows
    gains = np.linalg.solve(
        matrix.T @ straying @ matrix + sampling, matrix.T @ straying @ functions
    )
    weights = shares @ functions + gains - reports @ gains
    missed = matrix @ weights - functions
    return weights, ((straying @ missed) * missed).sum(axis=0).clip(min=0)
