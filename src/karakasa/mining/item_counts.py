"""Answering Apriori from counts, exact or estimated, and counting a table's rows."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from karakasa.mining.apriori import Items, RuleOptions, too_many
from karakasa.mining.rules import Supports
from karakasa.tables.encoding import Encoded, Flags, Floats, Integers

MAX_WORD_OPERATIONS = 5e10
_WORDS_IN_CACHE = 1 << 15
_ITEMS_A_BOUND = 8

Bitmap: TypeAlias = NDArray[np.uint8]


def bitmap(flags: Flags) -> Bitmap:
    """Row r is bit r % 8 of byte r // 8, as in Arrow."""
    return np.packbits(flags, bitorder="little")


class ItemsetCounts(Protocol):
    rows: int

    def estimate(self, candidates: Integers) -> tuple[NDArray[Any], Floats]:
        """How many rows hold each itemset, and the variance of the noise in each count."""
        ...


class CountingItemsets:
    """Applies the thresholds to counts that it can see."""

    def __init__(self, counts: ItemsetCounts, options: RuleOptions) -> None:
        self._counts, self._options = counts, options
        self._found = np.zeros((2, 0))
        self._rows = max(counts.rows, 1)

    def frequent(self, candidates: Integers) -> Flags:
        possible = np.ones(len(candidates), bool)
        if isinstance(self._counts, ItemRows) and candidates.shape[1] == 2:
            possible = self._counts.bound(candidates) / self._rows >= self._options.support
        estimates = np.zeros((2, len(candidates)))
        estimates[:, possible] = self._counts.estimate(candidates[possible])
        frequent = estimates[0] / self._rows >= self._options.support
        # Among many noisy counts some pass by luck, so a count must also stand clear of its noise.
        # The largest of m normal errors is under sqrt(2 ln 20m) deviations, 19 times in 20.
        frequent &= estimates[0] ** 2 >= 2 * np.log(20 * len(candidates)) * estimates[1]
        self._found = np.hstack([self._found, estimates[:, frequent]])
        return np.asarray(frequent)

    def confident(self, wholes: Integers, antecedents: Integers) -> Flags:
        counts = self._found[0]
        # Only noise can make an itemset commoner than a part of it, and the part has less noise.
        while (counts[wholes] > counts[antecedents]).any():
            np.minimum.at(counts, wholes, counts[antecedents])
        return np.asarray(counts[wholes] / counts[antecedents] >= self._options.confidence)

    def supports(self) -> Supports:
        return Supports(self._found[0] / self._rows, self._found[1] / self._rows**2)


def shared_prefixes(candidates: Integers) -> tuple[Integers, Integers]:
    """What runs of itemsets share before their last item, and which run each itemset is in."""
    is_new = _run_starts(candidates[:, :-1])
    return candidates[is_new, :-1], is_new.cumsum() - 1


def _run_starts(rows: Integers) -> Flags:
    return np.asarray(np.diff(rows, axis=0, prepend=-1).any(axis=1) | (np.arange(len(rows)) == 0))


class ItemRows:
    """Exact counts, from a bit per row for each item that reaches a pair.

    `singles` counts each item, and `holders(item)` marks the rows that hold it.
    """

    def __init__(self, rows: int, singles: Integers, holders: Callable[[int], Bitmap]) -> None:
        self.rows, self._singles, self._holders = rows, singles, holders
        self._slots = np.full(len(singles), -1)
        self._bits = np.zeros((0, -(-rows // 64)), np.uint64)

    @classmethod
    def of(cls, table: Encoded) -> "ItemRows":
        """The rows of a table, with items numbered as in `Items.of`."""
        columns, groups = list(table.codes.values()), Items.of(table.schema).groups
        codes = (np.arange(len(groups)) - np.searchsorted(groups, groups)).tolist()
        singles = [
            np.bincount(table.codes[name], minlength=column.size)[: column.size]
            for name, column in table.schema.columns.items()
        ]
        return cls(
            table.rows, np.concatenate(singles), lambda i: bitmap(columns[groups[i]] == codes[i])
        )

    def estimate(self, candidates: Integers) -> tuple[Integers, Floats]:
        return self.count(candidates), np.zeros(len(candidates))

    def count(self, candidates: Integers) -> Integers:
        """How many rows hold each itemset."""
        if candidates.shape[1] == 1:
            return self._singles[candidates[:, 0]]
        slots = self._as_slots(candidates)
        return self._count(slots, self._bits)

    def bound(self, pairs: Integers) -> Integers:
        """At least each pair's count: the rows with its first item and any of its second's eight.

        It takes an eighth of the work, and among sparse baskets rules out nearly every pair.
        """
        slots = self._as_slots(pairs) // np.array([1, _ITEMS_A_BOUND], np.int64)
        starts = range(0, len(self._bits), _ITEMS_A_BOUND)
        any_of = [np.bitwise_or.reduce(self._bits[at : at + _ITEMS_A_BOUND]) for at in starts]
        is_new = _run_starts(slots)
        return np.asarray(self._count(slots[is_new], np.array(any_of))[is_new.cumsum() - 1])

    def _count(self, slots: Integers, lasts: NDArray[np.uint64]) -> Integers:
        """The last slot of each itemset is a row of `lasts`."""
        counts = np.zeros(len(slots), np.int64)
        step = max(1, _WORDS_IN_CACHE // max(1, self._bits.shape[1]))
        prefixes, prefix_of = shared_prefixes(slots)
        for start in range(0, len(slots), step):
            block = slice(start, start + step)
            owners = prefix_of[block]
            shared = np.bitwise_and.reduce(self._bits[prefixes[owners[0] : owners[-1] + 1]], axis=1)
            both = lasts.take(slots[block, -1], axis=0)
            both &= shared if len(shared) == 1 else shared.take(owners - owners[0], axis=0)
            counts[block] = np.bitwise_count(both).sum(axis=1, dtype=np.uint32)
        return counts

    def _as_slots(self, candidates: Integers) -> Integers:
        """Items as rows of `_bits`, where each is put when first it is needed."""
        if len(candidates) * self._bits.shape[1] > MAX_WORD_OPERATIONS:
            raise too_many(f"{len(candidates):,} would be counted over {self.rows:,} rows")
        self._pack(np.flatnonzero(np.bincount(candidates.ravel())))
        return self._slots[candidates]

    def _pack(self, items: Integers) -> None:
        new = items[self._slots[items] < 0]
        if not len(new):
            return
        packed = np.zeros((len(new), self._bits.shape[1] * 8), np.uint8)
        for row, item in zip(packed, new.tolist(), strict=True):
            row[: -(-self.rows // 8)] = self._holders(item)
        self._slots[new] = len(self._bits) + np.arange(len(new))
        self._bits = np.vstack([self._bits, packed.view(np.uint64)])
