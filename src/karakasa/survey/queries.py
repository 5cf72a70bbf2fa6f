"""The four queries. From each, both parties derive the same circuit and the same size of noise.

Questions are named by their wires. Sensitivity is for replacing one person's record by any other.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise, product
from typing import Annotated, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from karakasa.errors import InputError
from karakasa.formats import Record
from karakasa.randomness.integers import (
    MAX_SCALE,
    Entropy,
    discrete_laplace,
    discrete_laplace_variance,
)
from karakasa.survey.counting import Cell, Counting, Test
from karakasa.survey.gates import Word
from karakasa.survey.summing import Summing, Term
from karakasa.survey.terms import MILLION
from karakasa.survey.wires import HALF_RANGE, Wiring

MAX_CELLS = 50_000
MAX_GROUPS = 4_096
MAX_TESTS = 80
MAX_NUMBERS = 30
MAX_BYTES_EACH = 16 << 20
_BYTES_AT_ONCE = 12 << 20
_DECOYS = 256
NOISE_REACH = 40  # noise passes this many times its scale with probability e^-40
_PEOPLE_LEAST, _PEOPLE_MOST = 4, 4_096

Wires: TypeAlias = Annotated[tuple[int, ...], Field(min_length=1, max_length=MAX_TESTS)]


@dataclass(frozen=True)
class Prepared:
    """A circuit, and for each output the scale its noise would need at epsilon 1."""

    circuit: Counting | Summing
    sensitivities: Sequence[int]

    def __post_init__(self) -> None:
        _at_most(self.circuit.bytes_each, MAX_BYTES_EACH, "bytes for each person")

    @property
    def people_at_once(self) -> int:
        """Enough to hide the cost of a call, and few enough to need little memory."""
        return min(max(_BYTES_AT_ONCE // self.circuit.memory_each, _PEOPLE_LEAST), _PEOPLE_MOST)

    def word_bytes(self, most: int, cost: int) -> int:
        """The narrowest word that holds counts up to `most` with their noise, to save traffic."""
        span = most + 2 * NOISE_REACH * (max(self.sensitivities) * MILLION // cost + 1)
        sizes = self.circuit.word_sizes
        return next((size for size in sizes if span < 256**size), sizes[-1])

    def word(self, size: int) -> Word:
        """The type of the shares. One too narrow only wraps the result, noise and all."""
        _require(size in self.circuit.word_sizes, "its words have the wrong size")
        return cast(Word, np.dtype(f"u{size}").type)

    def variances(self, cost: int) -> NDArray[np.float64]:
        """The variance of each output's noise, for `cost` millionths of epsilon."""
        each = {s: discrete_laplace_variance(s * MILLION / cost) for s in set(self.sensitivities)}
        if max(each) * MILLION > MAX_SCALE * cost:
            raise InputError("The noise would drown the result.", "Raise --epsilon.")
        return np.array([each[sensitivity] for sensitivity in self.sensitivities])

    def draw(self, cost: int, entropy: Entropy) -> NDArray[np.int64]:
        """Each output's noise. Decoys keep the time taken from telling its size."""
        sensitivities = np.array(self.sensitivities)
        noise = np.empty(len(sensitivities), np.int64)
        for sensitivity, count in Counter(self.sensitivities).items():
            scale = Fraction(sensitivity * MILLION, cost)
            drawn = discrete_laplace(scale, count + _DECOYS, entropy)
            noise[sensitivities == sensitivity] = drawn[:count]
        return noise


class Table(Record):
    """The count of each combination of answers, the last question varying fastest."""

    kind: Literal["table"] = "table"
    wires: Wires

    def prepare(self, wiring: Wiring) -> Prepared:
        _check_wires(wiring, self.wires)
        _at_most(math.prod(wiring.widths[wire] for wire in self.wires), MAX_CELLS, "cells")
        cells = list(product(*(_each_value(wiring, wire) for wire in self.wires)))
        return _counts(wiring, cells, 2)  # a person leaves one cell and enters another


class Histograms(Record):
    """For each of several groups that share nobody, the count of each answer to each question."""

    kind: Literal["histograms"] = "histograms"
    groups: tuple[Annotated[Cell, Field(max_length=MAX_TESTS)], ...] = Field(min_length=1)
    wires: Annotated[tuple[int, ...], Field(min_length=1)]

    def prepare(self, wiring: Wiring) -> Prepared:
        _check_wires(wiring, self.wires)
        _at_most(len(self.groups), MAX_GROUPS, "groups")
        tests = [test for wire in self.wires for test in _each_value(wiring, wire)]
        _at_most(len(self.groups) * len(tests), MAX_CELLS, "cells")
        _check_apart(wiring, self.groups)
        cells = [(*group, test) for group in self.groups for test in tests]
        return _counts(wiring, cells, 2 * len(self.wires))


class Itemsets(Record):
    """The count of each set of (wire, value) pairs. The sets are distinct and of one size."""

    kind: Literal["itemsets"] = "itemsets"
    itemsets: tuple[
        Annotated[tuple[tuple[int, int], ...], Field(min_length=1, max_length=MAX_TESTS)], ...
    ] = Field(min_length=1)

    def prepare(self, wiring: Wiring) -> Prepared:
        _at_most(len(self.itemsets), MAX_CELLS, "itemsets")
        _require(len(set(self.itemsets)) == len(self.itemsets), "an itemset is there twice")
        _require(len(set(map(len, self.itemsets))) == 1, "its itemsets differ in size")
        on_wires = Counter(tuple(wire for wire, _ in itemset) for itemset in self.itemsets)
        for wires in on_wires:
            _check_wires(wiring, wires)
        cells = [tuple((wire, v, v + 1) for wire, v in itemset) for itemset in self.itemsets]
        _check_tests(wiring, cells)
        # Among the itemsets on the same questions, a person leaves one and enters one at most.
        return _counts(wiring, cells, sum(min(count, 2) for count in on_wires.values()))


class Moments(Record):
    """The sums that give these numeric questions' means, variances and correlations."""

    kind: Literal["moments"] = "moments"
    wires: Annotated[tuple[int, ...], Field(min_length=1)]

    def terms(self, wiring: Wiring) -> list[Term]:
        """The distinct sums. A question that must be answered needs no count."""
        single = [term(wiring, (wire, power)) for wire in self.wires for power in range(3)]
        paired = [
            term(wiring, (first, a), (second, b))
            for first, second in combinations(self.wires, 2)
            for a, b in ((0, 0), (1, 0), (2, 0), (0, 1), (0, 2), (1, 1))
        ]
        return [each for each in dict.fromkeys(single + paired) if each]

    def prepare(self, wiring: Wiring) -> Prepared:
        _check_wires(wiring, self.wires)
        _at_most(len(self.wires), MAX_NUMBERS, "numeric columns")
        _require(all(wire in wiring.grids for wire in self.wires), "a question is not numeric")
        terms = self.terms(wiring)
        # Single powers share one half of the budget, and products the other.
        alike = Counter(map(len, terms))
        spreads = [_spread(each) * alike[len(each)] * len(alike) for each in terms]
        return Prepared(Summing(wiring, terms), spreads)


Query: TypeAlias = Annotated[Table | Histograms | Itemsets | Moments, Field(discriminator="kind")]


def term(wiring: Wiring, *powers: tuple[int, int]) -> Term:
    """A product of powers, without those that are always 1."""
    return tuple(sorted(p for p in powers if p[1] or wiring.questions[p[0]].blank))


def _spread(term: Term) -> int:
    """The greatest value of a term less its least: an odd power makes it take either sign."""
    exponents = [exponent for _, exponent in term]
    return int(HALF_RANGE ** sum(exponents)) * (2 if 1 in exponents else 1)


def _counts(wiring: Wiring, cells: Sequence[Cell], sensitivity: int) -> Prepared:
    return Prepared(Counting(wiring, cells), [sensitivity] * len(cells))


def _each_value(wiring: Wiring, wire: int) -> list[Test]:
    return [(wire, value, value + 1) for value in range(wiring.widths[wire])]


def _check_wires(wiring: Wiring, wires: Sequence[int]) -> None:
    bounded = (-1, *wires, len(wiring.questions))
    _require(all(a < b for a, b in pairwise(bounded)), "its questions are unknown or out of order")


def _check_tests(wiring: Wiring, cells: Sequence[Cell]) -> None:
    for wire, start, stop in {test for cell in cells for test in cell}:
        _check_wires(wiring, [wire])
        _require(0 <= start < stop <= wiring.widths[wire], "it tests for an impossible answer")


def _check_apart(wiring: Wiring, groups: Sequence[Cell]) -> None:
    """Two groups share nobody if on some wire their ranges do not meet."""
    _check_tests(wiring, groups)
    ranges: dict[int, dict[int, tuple[int, int]]] = {}
    for position, group in enumerate(groups):
        for wire, start, stop in group:
            low, high = ranges.setdefault(wire, {}).get(position, (start, stop))
            ranges[wire][position] = max(low, start), min(high, stop)
    apart = np.eye(len(groups), dtype=bool)
    for bounds in ranges.values():
        starts, stops = np.array(list(bounds.values())).T
        apart[np.ix_(list(bounds), list(bounds))] |= stops[:, None] <= starts
    _require(bool((apart | apart.T).all()), "its groups overlap")


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise InputError(f"The query is not allowed: {fault}.")


def _at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"The query needs {count:,} {what}, over the limit of {limit:,}.",
            "Name fewer columns with --columns, or columns with fewer values.",
        )
