"""The circuit that counts the people in each of many cells, at two words a cell and person."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, product
from typing import NamedTuple, TypeAlias

import numpy as np

from karakasa.survey.gates import Flags, Indices, Shares, Side, Word, inner_products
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

    words: tuple[Word, ...] = (np.uint16, np.uint32, np.uint64)

    def __init__(self, wiring: Wiring, cells: Sequence[Cell]) -> None:
        self._grids = _grids(wiring, cells)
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
        crossed = (pair for g in self._grids for pair in product(g.runs, [*g.tests, *g.implied]))
        wanted = {(cell[:-1], cell[-1]): output for output, cell in enumerate(cells)}
        found = {wanted[pair]: place for place, pair in enumerate(crossed) if pair in wanted}
        self._outputs = np.array([found[output] for output in range(len(cells))])
        tables = [16 * truths.size for truths in self._truths.values()]
        products = sum(len(grid.runs) * len(grid.tests) for grid in self._grids)
        self.bytes_each = sum(tables) + 32 * len(self._place) + 8 * products
        self.memory_each = max(tables) + 64 * len(self._place)

    def run(self, side: Side) -> Shares:
        """Shares of the counts among the side's people."""
        bits, made = np.empty((len(self._place), side.people, 2), np.uint64), 0
        for wire, truths in self._truths.items():
            bits[made : (made := made + truths.shape[1])] = side.test(wire, truths)
        for first, second in self._layers:
            bits[made : (made := made + len(first))] = side.both(bits[first], bits[second])
        counts = []
        for grid in self._grids:
            y_bits = bits[[self._place[test,] for test in grid.tests]]
            y = side.as_words(y_bits)
            if grid.runs == [()]:
                counts.append(y.sum(axis=1, dtype=side.word))
                continue
            x_bits = bits[[self._place[run] for run in grid.runs]]
            x = side.as_words(x_bits)
            # With masks a and b: (x + a)(y + b) - xb - ya = xy + ab, and the manager has ab.
            both = inner_products(x, y) - side.times(x_bits, y) - side.times(y_bits, x).T
            sizes = x.sum(axis=1, dtype=side.word)
            rest = [sizes - both[:, own].sum(1, side.word) for own in grid.implied.values()]
            counts.append(np.column_stack([both, *rest]).ravel())
        return np.concatenate(counts)[self._outputs]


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


def _truths(wiring: Wiring, tests: Sequence[Test]) -> dict[int, Flags]:
    """For each wire of these sorted tests, which of its values pass each: (values, tests)."""
    truths = {}
    for wire, own in groupby(tests, key=lambda test: test[0]):
        values, (_, starts, stops) = np.arange(wiring.widths[wire])[:, None], np.array([*own]).T
        truths[wire] = (starts <= values) & (values < stops)
    return truths
