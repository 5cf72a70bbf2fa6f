"""The circuit that sums powers of numeric answers, and products of two such powers."""

from collections.abc import Sequence
from math import comb
from typing import TypeAlias

import numpy as np

from karakasa.crypto.blocks import Words
from karakasa.survey.gates import Indices, Shares, Side
from karakasa.survey.wires import Wiring

# (wire, exponent): the number to the power 0, 1 or 2, or else 0 if it is blank.
Power: TypeAlias = tuple[int, int]
Term: TypeAlias = tuple[Power, ...]


class Summing:
    """Each term is one power, or the product of two."""

    word_sizes: tuple[int, ...] = (8,)

    def __init__(self, wiring: Wiring, terms: Sequence[Term]) -> None:
        self._wiring, self._terms = wiring, terms
        # For each power, the products it is part of, and the other part of each.
        self._partners: dict[Power, list[tuple[int, Power]]] = {p: [] for t in terms for p in t}
        for position, term in enumerate(terms):
            if len(term) == 2:
                self._partners[term[0]].append((position, term[1]))
                self._partners[term[1]].append((position, term[0]))
        self.bytes_each = self.memory_each = 8 * sum(
            (1 + len(partners))
            * ((1 + exponent) * wiring.widths[wire] + wiring.widths[wiring.step_wire[wire]])
            for (wire, exponent), partners in self._partners.items()
        )

    def run(self, side: Side) -> Shares:
        """Shares of the terms' sums over the side's people."""
        wires = sorted({wire for wire, _ in self._partners})
        numbers = {wire: _Number(side, self._wiring, wire) for wire in wires}
        ones = np.ones((side.people, 1), np.uint64)
        shares = {power: numbers[power[0]].times(power[1], ones) for power in self._partners}
        # With masks a and b: (x + a)(y + b) - xb - ya = xy + ab, and the manager's product is ab.
        sums = np.array(
            [np.prod([shares[power] for power in term], axis=0).sum() for term in self._terms]
        )
        for (wire, exponent), partners in self._partners.items():
            if partners:
                masks = np.hstack([shares[other] for _, other in partners])
                positions = [position for position, _ in partners]
                sums[positions] -= numbers[wire].times(exponent, masks).sum(axis=0)
        return sums


class _Number:
    """x = start + stride * step, so a power of x is the sum over d of c_d(bin) * step^d."""

    def __init__(self, side: Side, wiring: Wiring, wire: int) -> None:
        self._side, self._wire, self._step_wire = side, wire, wiring.step_wire[wire]
        self._grid = wiring.grids[wire]
        self._steps = side.look_up(self._step_wire, 2, _step_powers)

    def times(self, exponent: int, factors: Words) -> Shares:
        """Shares of the power times each of the manager's factors: (people, factors)."""
        side, count = self._side, factors.shape[1]
        coefficients = self._coefficients(exponent)

        def by_bin(bins: Indices) -> Shares:
            # The constant term also cancels c_d times the mask of step^d.
            own = coefficients[bins]
            own[..., 0] -= (own[..., 1:] * self._steps[:, :exponent]).sum(axis=-1)
            return (own[..., None] * factors[:, None, :]).reshape(*bins.shape, -1)

        scaled = side.look_up(self._wire, (1 + exponent) * count, by_bin)
        total, *higher = np.split(scaled, 1 + exponent, axis=1)
        if not higher:
            return total

        def by_step(steps: Indices) -> Shares:
            powers = _step_powers(steps)
            return np.asarray(sum(powers[..., d, None] * mask for d, mask in enumerate(higher)))

        products = sum(self._steps[:, d, None] * share for d, share in enumerate(higher))
        return np.asarray(total + products - side.look_up(self._step_wire, count, by_step))

    def _coefficients(self, exponent: int) -> Words:
        """c_0 to c_exponent for each bin, and zeros for a blank."""
        rows = [
            [comb(exponent, d) * start ** (exponent - d) * stride**d for d in range(exponent + 1)]
            for start, stride in zip(self._grid.starts, self._grid.strides, strict=True)
        ]
        return np.array([*rows, [0] * (exponent + 1)], np.int64).view(np.uint64)


def _step_powers(steps: Indices) -> Words:
    return np.stack([steps, steps * steps], axis=-1).astype(np.uint64)
