from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from karakasa.errors import InputError
from karakasa.randomness.integers import (
    below,
    discrete_gaussian,
    discrete_laplace,
    discrete_laplace_variance,
)


def seeded():
    return np.random.default_rng(0).bytes


def follows(draws, log_weight):
    values = np.arange(-400, 401)
    expected = np.exp(log_weight(values))
    expected *= len(draws) / expected.sum()
    observed, common = np.bincount(draws + 400, minlength=801), expected > 10
    pooled = [np.append(counts[common], counts[~common].sum()) for counts in (observed, expected)]
    return stats.chisquare(*pooled).pvalue > 0.001


@pytest.mark.parametrize("bound", [3, 7, 31])
def test_every_word_once_gives_every_integer_equally(bound):
    streams = iter([bytes(range(256)), bytes(256)])
    draws = below(bound, 256, lambda size: next(streams)[:size])
    # The words past the last whole multiple are drawn again, here as zeros.
    assert np.bincount(draws).tolist() == [256 // bound + 256 % bound] + [256 // bound] * (
        bound - 1
    )


@pytest.mark.parametrize("bound", [1000, 3 << 30, 3 << 61, 1 << 63])
def test_large_bounds_are_uniform(bound):
    assert stats.kstest((below(bound, 5000, seeded()) + 0.5) / bound, "uniform").pvalue > 0.001


@pytest.mark.parametrize("scale", [Fraction(1, 2), 3, 1 / 0.3, Fraction(41, 7)])
def test_laplace(scale):
    assert follows(discrete_laplace(scale, 100_000, seeded()), lambda k: -abs(k) / float(scale))
    assert discrete_laplace_variance(scale) == pytest.approx(stats.dlaplace(1 / float(scale)).var())


@pytest.mark.parametrize("sigma", [1, 20])
def test_gaussian(sigma):
    assert follows(discrete_gaussian(sigma, 100_000, seeded()), lambda k: -((k / sigma) ** 2) / 2)


def test_the_largest_scale_does_not_wrap():
    assert np.abs(discrete_laplace(2**48, 10_000)).mean() == pytest.approx(2**48, rel=0.1)
    with pytest.raises(InputError, match="scale"):
        discrete_laplace(2**48 + 1, 1)
