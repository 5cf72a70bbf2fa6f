"""The one Apriori: frequent itemsets a size at a time, then the rules among them.

Items are numbered. An itemset is a row of rising numbers, and rows are in dictionary order.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from karakasa import progress
from karakasa.errors import InputError
from karakasa.tables.schema import Categories, Column, Schema, spell

if TYPE_CHECKING:
    from karakasa.mining.rules import RuleSet, Supports
    from karakasa.tables.encoding import Flags, Integers

MAX_CANDIDATES = 5_000_000
MAX_ITEMSETS = 300_000


@dataclass(frozen=True)
class RuleOptions:
    """The least share of rows that hold an itemset, and of a rule's rows that bear it out."""

    support: float = 0.05
    confidence: float = 0.6
    max_size: int = 4

    def __post_init__(self) -> None:
        if not 0 < self.support <= 1:
            raise InputError(f"--support is a share over 0 and at most 1, not {self.support}.")
        if not 0 <= self.confidence <= 1:
            raise InputError(f"--confidence is a share from 0 to 1, not {self.confidence}.")
        if self.max_size < 1:
            raise InputError(f"--max-size must be at least 1, not {self.max_size}.")


@dataclass(frozen=True)
class Items:
    """Each item's name and group. No row holds two items of one group."""

    names: Sequence[str]
    groups: Integers

    @classmethod
    def of(cls, schema: Schema) -> Items:
        """Every value and bin of every column, in order. A blank is no item."""
        names = [
            f"{name} {_condition(column, code)}"
            for name, column in schema.columns.items()
            for code in range(column.size)
        ]
        sizes = [column.size for column in schema.columns.values()]
        return cls(names, np.repeat(np.arange(len(sizes)), sizes))


def _condition(column: Column, code: int) -> str:
    """The outer bins are open: they take numbers past their ends, which may be someone's own."""
    if isinstance(column, Categories):
        return f"= {spell(column.values[code])}"
    if code == 0:
        return f"< {spell(column.cuts[1])}" if column.size > 1 else "is not blank"
    is_last = code == column.size - 1
    return f">= {spell(column.cuts[code])}" if is_last else f"in {column.labels[code]}"


class ItemsetAnswerer(Protocol):
    def frequent(self, candidates: Integers) -> Flags:
        """Which of these itemsets, all of one size, are in at least `support` of the rows?"""
        ...

    def confident(self, wholes: Integers, antecedents: Integers) -> Flags:
        """For which pairs is count(whole) at least `confidence` times count(antecedent)?

        Both are positions among all the itemsets found frequent, in the order they were found.
        """
        ...

    def supports(self) -> Supports | None:
        """The frequent itemsets' supports, in that order; None keeps them secret."""
        ...


def find_rules(items: Items, options: RuleOptions, answerer: ItemsetAnswerer) -> RuleSet:
    """Every frequent itemset, and every confident rule with one item as its consequent."""
    from karakasa.mining.rules import RuleSet  # Polars, which `RuleOptions` should not load

    found = _Frequent(len(items.names))
    candidates = np.arange(len(items.names))[:, None]
    with progress.task("Counting itemsets"):
        while len(candidates):
            found.add(candidates[answerer.frequent(candidates)])
            if len(found.levels) == options.max_size:
                break
            candidates = found.candidates(items.groups)
    rules = found.rules()
    if len(rules):
        rules = rules[answerer.confident(rules[:, 0], rules[:, 1])]
    capped = len(found.levels) == options.max_size and len(found.levels[-1]) > options.max_size
    return RuleSet(items.names, found.levels, rules, answerer.supports(), capped)


def too_many(what: str) -> InputError:
    """The refusal of a search that would not end in reasonable time."""
    return InputError(
        f"There are too many itemsets: {what}.",
        "Raise --support, lower --max-size, or use fewer columns.",
    )


class _Frequent:
    """The frequent itemsets of each size, each keyed by its prefix's position and its last item."""

    def __init__(self, items: int) -> None:
        self.levels: list[Integers] = []
        self._items = items
        self._keys: list[Integers] = []

    def add(self, itemsets: Integers) -> None:
        self._keys.append(self._find(itemsets[:, :-1]) * self._items + itemsets[:, -1])
        self.levels.append(itemsets)
        if sum(map(len, self.levels)) > MAX_ITEMSETS:
            raise too_many(f"over {MAX_ITEMSETS:,} of up to {len(self.levels)} items are frequent")

    def _find(self, itemsets: Integers) -> Integers:
        """Each itemset's position among those of its size, or -1."""
        positions = np.zeros(len(itemsets), np.int64)
        for keys, item in zip(self._keys, itemsets.T, strict=False):
            wanted = positions * self._items + item
            positions = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            positions[keys[positions] != wanted] = -1
        return positions

    def candidates(self, groups: Integers) -> Integers:
        """Join the pairs that differ only in their last item; keep those with no rare subset."""
        last, prefixes = self.levels[-1], self._keys[-1] // self._items
        partners = np.searchsorted(prefixes, prefixes, side="right") - np.arange(len(last)) - 1
        if partners.sum() > MAX_CANDIDATES:
            raise too_many(f"{partners.sum():,} of {len(self.levels) + 1} items are candidates")
        first = np.repeat(np.arange(len(last)), partners)
        second = first + 1 + np.arange(len(first)) - (np.cumsum(partners) - partners)[first]
        joined = np.column_stack([last[first], last[second, -1]])
        joined = joined[groups[joined[:, -2]] != groups[joined[:, -1]]]
        for left_out in range(joined.shape[1] - 2):
            joined = joined[self._find(np.delete(joined, left_out, axis=1)) >= 0]
        return np.asarray(joined)

    def rules(self) -> Integers:
        """Every possible rule, as the positions of its whole, antecedent and consequent."""
        starts = np.cumsum([0, *map(len, self.levels)])
        rules = [np.zeros((0, 3), np.int64)]
        for size, wholes in enumerate(self.levels[1:], 2):
            for place in range(size):
                whole = starts[size - 1] + np.arange(len(wholes))
                antecedent = starts[size - 2] + self._find(np.delete(wholes, place, axis=1))
                rules.append(np.column_stack([whole, antecedent, self._find(wholes[:, [place]])]))
        return np.concatenate(rules)
