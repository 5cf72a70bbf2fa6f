"""Which of the original's values each released label is true of."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.auditing.classes import Codes, Floats
from karakasa.anonymity.auditing.spans import read_span
from karakasa.anonymity.generalization.labels import BLANK, OTHER, plain
from karakasa.mining.features import as_text, numbers_or_days
from karakasa.tables.table import fold

# The values under each label whose own text does not tell, as a hierarchy lists them.
Members: TypeAlias = Mapping[str, Collection[str | None]]

Run: TypeAlias = tuple[int, int]

_QUOTED_OR_BARE = re.compile(r'\s*(?:"((?:[^"\\]|\\.)*)"|([^|]+))')
_PREFIX = re.compile(r"([^*]+)\*[-* ]*|([0-9]+)")


@dataclass(frozen=True)
class Coverage:
    """The original's values are ranked, and each label covers one or more runs of ranks."""

    rank_of_row: Codes
    starts: Codes
    stops: Codes
    first_run: Codes
    has_labels: bool
    has_unread: bool

    @classmethod
    def of(cls, labels: pl.Series, truth: pl.Series, members: Members) -> "Coverage":
        """A label that cannot be read may mean any value."""
        domain = _Domain(truth)
        listed = {fold(label): values for label, values in members.items()}
        texts = as_text(labels).to_list()
        runs = [domain.runs(text, listed) for text in texts]
        others = domain.runs_outside(run for found in runs for run in found)
        for text, found in zip(texts, runs, strict=True):
            if OTHER in (text, *listed.get(text, ())) or (text or "").endswith(f"| {OTHER}}}"):
                found += others
        unread = [place for place, found in enumerate(runs) if not found]
        for place in unread:
            runs[place] = [(0, domain.size)]
        flat = np.array([run for found in runs for run in found], np.int64)
        return cls(
            rank_of_row=domain.rank_of_row,
            starts=flat[:, 0],
            stops=flat[:, 1],
            first_run=np.cumsum([0, *map(len, runs[:-1])]),
            has_labels=any(text is not None and text not in domain.ranks for text in texts),
            has_unread=bool(unread),
        )

    def covers(self, rows: Codes) -> NDArray[np.bool_]:
        """For each label (down), whether it is true of each of these rows (across)."""
        ranks = self.rank_of_row[rows]
        inside = (self.starts[:, None] <= ranks) & (ranks < self.stops[:, None])
        return np.logical_or.reduceat(inside, self.first_run)

    def shares(self) -> Floats:
        """The share of the original's rows that each label covers."""
        below = np.concatenate([[0], np.cumsum(self._shares_of_values())])
        return np.add.reduceat(below[self.stops] - below[self.starts], self.first_run)

    def spread(self, rows_of_label: Codes) -> Floats:
        """Rows at each rank, if a label's rows are shared equally among the values it covers."""
        runs = np.diff(self.first_run, append=len(self.starts))
        covered = np.add.reduceat(self.stops - self.starts, self.first_run)
        each = np.repeat(rows_of_label / np.maximum(covered, 1), runs)
        length = int(self.rank_of_row.max()) + 2
        steps = np.bincount(self.starts, each, length) - np.bincount(self.stops, each, length)
        return np.maximum(np.cumsum(steps)[:-1], 0)

    @property
    def variance(self) -> float:
        """The total variance of the original's indicator columns."""
        return 1 - float(np.square(self._shares_of_values()).sum())

    def _shares_of_values(self) -> Floats:
        return np.bincount(self.rank_of_row) / len(self.rank_of_row)


class _Domain:
    """A column's different values in order. Rank 0 is the blank."""

    def __init__(self, truth: pl.Series) -> None:
        truth = plain(truth)
        ordered = truth.dtype != pl.String
        keys = truth if ordered else as_text(truth)
        values = keys.drop_nulls().unique().sort()
        self.size, self.has_blanks = len(values) + 1, truth.has_nulls()
        self.rank_of_row = keys.rank("dense").fill_null(0).to_numpy().astype(np.int64)
        self.texts: list[str] = [] if ordered else values.to_list()
        self.ranks = {text: rank for rank, text in enumerate(self.texts, 1)}
        self.dates = truth.dtype.is_temporal()
        self.points = numbers_or_days(values).tolist() if ordered else None

    def runs(self, label: str | None, listed: Members) -> list[Run]:
        """The runs of ranks that a folded label covers, or none if it cannot be read."""
        if label is None:
            return [(0, 1)]
        if label in listed:
            values = (fold(value or "") or BLANK for value in listed[label])
            return [run for value in values for run in self._named(value)] or [(0, 0)]
        if found := list(self._named(label)):
            return found
        inside = label[1:-1] if label.startswith("{") and label.endswith("}") else label
        parts = [
            bare.strip() or quoted.replace('\\"', '"')
            for quoted, bare in _QUOTED_OR_BARE.findall(inside)
        ]
        if inside != label and len(parts) == 1 and parts[0] not in self.ranks:
            parts = [part.strip() for part in re.split("[,;]", inside)]
        return [run for part in parts for run in self._named(part)]

    def runs_outside(self, runs: Iterable[Run]) -> list[Run]:
        """The runs of values that none of `runs` names one by one."""
        named = sorted({0, self.size, *(start for start, stop in runs if stop == start + 1)})
        gaps = [(low + 1, high) for low, high in pairwise(named) if high > low + 1]
        return gaps or [(0, 0)]

    def _named(self, label: str) -> Iterator[Run]:
        if label in self.ranks:
            yield self.ranks[label], self.ranks[label] + 1
        elif label == BLANK:
            yield 0, 1
        elif label and not label.strip("*"):
            yield (0 if self.has_blanks else 1), self.size
        elif self.points is not None:
            if span := read_span(label, dates=self.dates):
                yield bisect_left(self.points, span[0]) + 1, bisect_right(self.points, span[1]) + 1
        elif found := _PREFIX.fullmatch(label):
            prefix = found[1] or found[2]
            last = prefix + chr(0x10FFFF)
            yield bisect_left(self.texts, prefix) + 1, bisect_left(self.texts, last) + 1
