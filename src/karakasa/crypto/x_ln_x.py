"""Shares of (a + b) ln (a + b), by oblivious polynomial evaluation.

The leading side has a. It fits a polynomial in b on each of a public list of segments, and hides
the coefficients behind one set of random masks. The other side has b. It takes its segment's row
by oblivious transfer and evaluates the masked polynomial. The masks' part is then taken off with
one transfer for each mask bit (Gilboa multiplication).

The shares add up, modulo 2^64, to 2^FRACTION_BITS · x ln x, to within RELATIVE_ERROR · x.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from karakasa.crypto.blocks import Words, parts, random_words, to_bits
from karakasa.crypto.transfer import Session

MAX_COUNT = 1 << 24
FRACTION_BITS = 36
RELATIVE_ERROR = 4e-7
COUNTS_AT_ONCE = 1 << 15

_DEGREE = 5
_COEFFICIENT_BITS = 21  # binary places of a coefficient
_BASIS_SCALE = 2.0 ** (FRACTION_BITS - _COEFFICIENT_BITS)
_FITS_AT_ONCE = 256

# 0, 1, 2 and 3 stand alone. Then two segments an octave: [4, 6), [6, 8), [8, 12), [12, 16) ...
_OCTAVES = 2 ** np.arange(2, MAX_COUNT.bit_length() - 1)
_STARTS = np.concatenate([np.arange(4), np.outer(_OCTAVES, [1, 1.5]).ravel()])
_RADII = np.concatenate([np.zeros(4), np.repeat(_OCTAVES / 4, 2)])

# With b = centre + radius · t, the fit is c_0 + radius · Σ ±c_j T_j(t), where T_j are Chebyshev's
# polynomials. The signs make every c_j positive. Dividing by the radius bounds them: c_1 is a
# slope, under ln(2 · MAX_COUNT) + 1, and the others are greatest at a = 0.
_SIGNS = np.array([1, 1, 1, -1, 1, -1])
_ANGLES = np.pi * (np.arange(_DEGREE + 1) + 0.5) / (_DEGREE + 1)
_NODES = (_STARTS + _RADII)[:, None] + _RADII[:, None] * np.cos(_ANGLES)
_VALUES_TO_FIT = np.cos(np.outer(_ANGLES, np.arange(_DEGREE + 1))) * _SIGNS * 2 / (_DEGREE + 1)
_VALUES_TO_FIT[:, 0] /= 2


class _Field(NamedTuple):
    """Where a coefficient lies in a row of two words."""

    word: int
    shift: int
    width: int

    def read(self, rows: Words) -> Words:
        return np.asarray(rows[..., self.word] >> self.shift & (1 << self.width) - 1)


# c_0 fills the top of its word, in the units of the result, so that it wraps as the ring does.
# Every other field is one bit wider than its coefficient, which `_evaluate` relies on.
_CONSTANT = _Field(0, FRACTION_BITS - _COEFFICIENT_BITS, 64 - FRACTION_BITS + _COEFFICIENT_BITS)
_FIELDS = (_Field(1, 0, 27), _Field(1, 27, 18), _Field(1, 45, 13), _Field(0, 0, 9), _Field(0, 9, 5))


def shares(session: Session, own: NDArray[Any]) -> Words:
    """This side's shares, for counts from 0 to `MAX_COUNT` in an array of any shape."""
    counts = own.ravel().astype(np.float64)
    if counts.size and not 0 <= counts.min() <= counts.max() <= MAX_COUNT:
        raise ValueError(f"counts must lie between 0 and {MAX_COUNT:,}")
    result = np.empty(counts.size, np.uint64)
    side = _offer if session.leads else _evaluate
    for batch in parts(counts.size, COUNTS_AT_ONCE):
        result[batch] = side(session, counts[batch])
    return result.reshape(own.shape)


def _offer(session: Session, counts: NDArray[np.float64]) -> Words:
    masks = random_words(len(counts), 2)
    rows = np.empty((len(counts), len(_STARTS), 2), np.uint64)
    for part in parts(len(counts), _FITS_AT_ONCE):
        rows[part] = _masked_rows(counts[part], masks[part])
    session.sender.table(rows)
    mask_bits = np.hstack([to_bits(field.read(masks), field.width) for field in _FIELDS])
    products: Words = session.receiver.products(mask_bits, np.uint64).sum(axis=1)
    return products - (_CONSTANT.read(masks) << np.uint64(_CONSTANT.shift))


def _masked_rows(counts: NDArray[np.float64], masks: Words) -> Words:
    x = counts[:, None, None] + _NODES
    fits = (x * np.log(np.maximum(x, 1))) @ (_VALUES_TO_FIT * 2**_COEFFICIENT_BITS)
    coefficients = [fits[..., 0]] + [
        (fits[..., degree] / np.maximum(_RADII, 1)).clip(0, 2 ** (field.width - 1) - 1)
        for degree, field in enumerate(_FIELDS, start=1)
    ]
    rows = np.zeros((len(counts), len(_STARTS), 2), np.uint64)
    for field, coefficient in zip((_CONSTANT, *_FIELDS), coefficients, strict=True):
        masked = np.rint(coefficient).astype(np.uint64) + field.read(masks)[:, None]
        rows[..., field.word] |= (masked & (1 << field.width) - 1) << field.shift
    return rows


def _evaluate(session: Session, counts: NDArray[np.float64]) -> Words:
    segments = np.searchsorted(_STARTS, counts, side="right") - 1
    rows = session.receiver.table(segments, len(_STARTS), 2)
    radii = _RADII[segments]
    angles = np.arccos((counts - _STARTS[segments] - radii) / np.maximum(radii, 1))
    share = _CONSTANT.read(rows) << np.uint64(_CONSTANT.shift)
    factors = []
    for degree, field in enumerate(_FIELDS, start=1):
        basis = radii * _SIGNS[degree] * np.cos(degree * angles)
        scaled = np.rint(basis * _BASIS_SCALE).astype(np.int64).view(np.uint64)
        masked = field.read(rows)
        share += masked * scaled
        # c = masked − mask + 2^width if the masking wrapped. As c < 2^(width − 1), it wrapped
        # just when the mask's top bit is set and the masked value's is not: that bit then
        # counts +2^(width − 1) in place of −2^(width − 1).
        weights = np.tile(-(1 << np.arange(field.width)), (len(counts), 1))
        weights[:, -1] *= 2 * (masked >> field.width - 1).astype(np.int64) - 1
        factors.append(weights.view(np.uint64) * scaled[:, None])
    return np.asarray(share + session.sender.products(np.hstack(factors)).sum(axis=1))
