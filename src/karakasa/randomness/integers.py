"""Exact samplers of integers. No floating-point number takes part, so none can leak.

The Laplace and Gaussian samplers follow Canonne, Kamath and Steinke, "The Discrete Gaussian for
Differential Privacy" (2020), a whole array at a time.
"""

import math
import os
from collections.abc import Callable
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from karakasa.errors import InputError

# A source of random bytes. Only simulations, with no privacy, pass another than `os.urandom`.
Entropy: TypeAlias = Callable[[int], bytes]
Draws: TypeAlias = NDArray[np.int64]

MAX_SCALE = 1 << 48


def below(bound: int, count: int, entropy: Entropy = os.urandom) -> Draws:
    """`count` integers, each uniform from 0 to `bound` - 1, for a bound of up to 2^63."""
    if bound == 1:
        return np.zeros(count, np.int64)
    # A word is kept only under a whole multiple of the bound; spare bits make that nearly sure.
    width = next((size for size in (1, 2, 4) if bound << 3 <= 1 << 8 * size), 8)
    words = np.frombuffer(entropy(count * width), f"<u{width}")
    draws: Draws = (words - words // bound * bound).astype(np.int64)
    refused = np.flatnonzero(words > (1 << 8 * width) // bound * bound - 1)
    if len(refused):
        draws[refused] = below(bound, len(refused), entropy)
    return draws


def discrete_laplace(scale: Fraction | float, count: int, entropy: Entropy = os.urandom) -> Draws:
    """`count` integers k, each with probability proportional to exp(-|k| / scale).

    A scale of sensitivity / ε gives ε-differential privacy. One whose numerator or denominator is
    over 2^48 is rounded up, which only adds privacy.
    """
    if not 0 < scale <= MAX_SCALE:
        raise InputError(
            f"The noise would have a scale of {float(scale):.3g}; it must lie between 0 and 2^48.",
            "Choose another epsilon, or narrower ranges.",
        )
    top, bottom = Fraction(scale).as_integer_ratio()
    if max(top, bottom) > MAX_SCALE:
        bottom = MAX_SCALE // math.ceil(scale)
        top = math.ceil(Fraction(scale) * bottom)

    def propose(wanted: int) -> Draws:
        # remainder + top * wholes is geometric with ratio exp(-1 / top).
        remainder = below(top, wanted, entropy)
        remainder = remainder[_decays(remainder, top, entropy)]
        size = (remainder + top * _wholes(len(remainder), entropy)) // bottom
        negative = below(2, len(size), entropy) == 1
        return np.asarray(np.where(negative, -size, size)[~(negative & (size == 0))])

    return _collect(propose, count)


def discrete_laplace_variance(scale: Fraction | float) -> float:
    """The variance of one draw of `discrete_laplace`."""
    return 2 * math.exp(-1 / scale) / math.expm1(-1 / scale) ** 2


def discrete_gaussian(sigma: int, count: int, entropy: Entropy = os.urandom) -> Draws:
    """`count` integers k, each with probability proportional to exp(-k² / 2 sigma²)."""

    def propose(wanted: int) -> Draws:
        # A Laplace draw is kept with probability exp(-(|k| - sigma)² / 2 sigma²).
        draws = discrete_laplace(sigma, wanted, entropy)
        wholes, rest = np.divmod((np.abs(draws) - sigma) ** 2, 2 * sigma**2)
        kept = _decays(rest, 2 * sigma**2, entropy)
        far = np.flatnonzero(wholes)
        kept[far] &= _wholes(len(far), entropy) >= wholes[far]
        return draws[kept]

    return _collect(propose, count)


def _collect(propose: Callable[[int], Draws], count: int) -> Draws:
    parts, missing = [np.zeros(0, np.int64)], count
    while missing > 0:
        parts.append(propose(missing + 16))
        missing -= len(parts[-1])
    return np.concatenate(parts)[:count]


def _decays(tops: Draws, bottom: int, entropy: Entropy) -> NDArray[np.bool_]:
    """True with probability exp(-x), for each x = top / bottom of at most 1.

    Trial k succeeds with probability x / k. The first failure is odd with probability
    1 - x + x²/2! - ... = exp(-x).
    """
    result = np.ones(len(tops), bool)
    going, trial = np.flatnonzero(below(bottom, len(tops), entropy) < tops), 1
    while len(going):
        trial += 1
        result[going] = trial % 2 == 1
        going = going[below(bottom * trial, len(going), entropy) < tops[going]]
    return result


def _wholes(count: int, entropy: Entropy) -> Draws:
    """Integers that are at least k with probability exp(-k)."""
    wholes, going = np.zeros(count, np.int64), np.arange(count)
    while len(going):
        going = going[_decays(np.ones(len(going), np.int64), 1, entropy)]
        wholes[going] += 1
    return wholes
