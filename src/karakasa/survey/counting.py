"""The circuit that counts the people in each of many cells, at two words a cell and person."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, product
from typing import NamedTuple, TypeAlias

import numpy as np

from karakasa.crypto.blocks import Blocks
from karakasa.survey.gates import Flags, Indices, Shares, Side, inner_products
from karakasa.survey.wires import Wiring

# (wire, start, stop): the wire's value is at least `start` and under `stop`.
Test: TypeAlias = tuple[int, int, int]
Cell: TypeAlias = tuple[Test, ...]


class _Grid(NamedTuple):
    """Each of some leading `runs` of tests, crossed with each of some last `tests`.

    A wire's last value is `implied` if all its others are there: it counts whoever is left.
    """

    runs: list[Cell]
    tests: list[Test]
    implied: dict[Test, slice]


class Counting:
    """A cell holds the people who pass all its tests, of which the last is for a single value.

    Each distinct test becomes a bit, and each distinct run of leading tests an AND of two earlier
    bits. A cell's count is the sum over people of its leading bit times its last test's bit.
    """

    word_sizes: tuple[int, ...] = (2, 4, 8)

    def __init__(self, wiring: Wiring, cells: Sequence[Cell]) -> None:
        self._cells, self._grids = cells, _grids(wiring, cells)
        leading = {cell[:-1] for cell in cells}
        tests = sorted(set().union(*leading, *(grid.tests for grid in self._grids)))
        self._truths = _truths(wiring, tests)
        self._place: dict[Cell, int] = {(test,): position for position, test in enumerate(tests)}
        self._layers: list[Indices] = []
        for length in range(2, max(map(len, cells))):
            runs = sorted({run[:length] for run in leading if len(run) >= length})
            pairs = [(self._place[run[:-1]], self._place[run[-1:]]) for run in runs]
            self._layers.append(np.array(pairs).T)
            self._place |= {run: position for position, run in enumerate(runs, len(self._place))}
        factors = leading | {(test,) for grid in self._grids for test in grid.tests}
        self._factors = sorted(self._place[factor] for factor in factors if factor)
        tables = [16 * len(t) * min(t.shape[1], _direct_tests(t)) for t in self._truths.values()]
        products = sum(len(grid.runs) * len(grid.tests) for grid in self._grids)
        self.bytes_each = sum(tables) + 32 * len(self._place) + 8 * products
        self.memory_each = max(tables) + 64 * len(self._place)

    def run(self, side: Side) -> Shares:
        """Shares of the counts among the side's people."""
        bits, made = np.empty((len(self._place), side.people, 2), np.uint64), 0
        for wire, truths in self._truths.items():
            bits[made : (made := made + truths.shape[1])] = _test(side, wire, truths)
        for first, second in self._layers:
            bits[made : (made := made + len(first))] = side.both(bits[first], bits[second])
        words = np.empty(bits.shape[:2], side.word)
        words[self._factors] = side.as_words(bits[self._factors])
        counts = [self._cross(side, grid, bits, words) for grid in self._grids]
        return np.concatenate(counts)[self._outputs]

    @cached_property
    def _outputs(self) -> Indices:
        """Where each cell lies among the grids' counts, laid end to end."""
        pairs = (pair for g in self._grids for pair in product(g.runs, [*g.tests, *g.implied]))
        place_of = {(*run, last): place for place, (run, last) in enumerate(pairs)}
        return np.array([place_of[cell] for cell in self._cells])

    def _cross(self, side: Side, grid: _Grid, bits: Blocks, words: Shares) -> Shares:
        """Shares of a grid's counts, run by run."""
        last = [self._place[test,] for test in grid.tests]
        if grid.runs == [()]:
            return np.asarray(words[last].sum(axis=1, dtype=side.word))
        leading = [self._place[run] for run in grid.runs]
        x, y = words[leading], words[last]
        # With masks a and b: (x + a)(y + b) - xb - ya = xy + ab, and the manager's product is ab.
        counts = inner_products(x, y) - side.times(bits[leading], y) - side.times(bits[last], x).T
        sizes = x.sum(axis=1, dtype=side.word)
        rest = [sizes - counts[:, own].sum(1, side.word) for own in grid.implied.values()]
        return np.column_stack([counts, *rest]).ravel()


def _grids(wiring: Wiring, cells: Sequence[Cell]) -> list[_Grid]:
    """Grids that cover the cells. Last tests share one if their wires follow the same runs."""
    runs_of, tests_of = defaultdict[int, set[Cell]](set), defaultdict[int, set[Test]](set)
    for cell in cells:
        runs_of[cell[-1][0]].add(cell[:-1])
        tests_of[cell[-1][0]].add(cell[-1])
    grids: dict[frozenset[Cell], _Grid] = {}
    for wire, runs in runs_of.items():
        grid = grids.setdefault(frozenset(runs), _Grid(sorted(runs), [], {}))
        tests, start = sorted(tests_of[wire]), len(grid.tests)
        if any(runs) and len(tests) == wiring.widths[wire] > 1:
            last = tests.pop()
            grid.implied[last] = slice(start, start + len(tests))
        grid.tests.extend(tests)
    return list(grids.values())


def _direct_tests(truths: Flags) -> int:
    """How many tests of a wire cost as much as a test of each binary digit and an AND a value."""
    return (len(truths) - 1).bit_length() + 2


def _test(side: Side, wire: int, truths: Flags) -> Blocks:
    """`side.test` costs a block for each value and test, so many tests go by the wire's digits."""
    if truths.shape[1] <= _direct_tests(truths):
        return side.test(wire, truths)
    width = len(truths)
    places = 1 << np.arange((width - 1).bit_length())
    digits = side.test(wire, np.arange(width)[:, None] & places > 0)
    equals = np.stack([side.invert(digits[0]), digits[0]])  # whether the digits so far spell 0, 1…
    for digit in digits[1:]:
        lower = equals[: width - len(equals)]
        higher = side.both(lower, np.broadcast_to(digit, lower.shape))
        lower ^= higher
        equals = np.concatenate([equals, higher])
    return np.array([np.bitwise_xor.reduce(equals[passing]) for passing in truths.T])


def _truths(wiring: Wiring, tests: Sequence[Test]) -> dict[int, Flags]:
    """For each wire of these sorted tests, which of its values pass each: (values, tests)."""
    truths = {}
    for wire, own in groupby(tests, key=lambda test: test[0]):
        values, (_, starts, stops) = np.arange(wiring.widths[wire])[:, None], np.array([*own]).T
        truths[wire] = (starts <= values) & (values < stops)
    return truths
