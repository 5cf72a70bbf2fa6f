"""Postcodes as places: the longer the beginning that two share, the nearer they are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.tables.people import dense_codes, holders
from karakasa.tables.positions import positions

# Shorten until this share of people hold a value that k people share.
RELEASABLE = 0.8
# What each character is worth: half of the one before. No postcode has more than ten.
WORTH = 0.5 ** np.arange(10)
AXES = 16
VARIANCE = 2.0  # A place weighs as much in the grouping as a latitude and a longitude would.


def shorten(values: pl.Series, person: NDArray[np.int32] | None, k: int) -> pl.Series | None:
    """The longest prefixes that are mostly releasable, as in `021**`; None if whole codes are."""
    width = _width(values)

    def people_of(length: int) -> pl.Series:
        return holders(cut(values, length, width), person).drop_nulls()["people"]

    length = releasable_length(people_of, width, k)
    return None if length is None else cut(values, length, width)


def releasable_length(people_of: Callable[[int], pl.Series], width: int, k: int) -> int | None:
    """The length to shorten to, if any. `people_of(length)` counts each prefix's holders."""
    for length in range(width, 0, -1):
        people = people_of(length)
        if people.filter(people >= k).sum() >= RELEASABLE * float(people.sum()):
            return length if length < width else None
    return None


def cut(values: pl.Series, length: int, width: int) -> pl.Series:
    """The first `length` of `width` characters, and a star for each of the rest."""
    return _text(values, width).str.head(length).str.pad_end(width, "*")


@dataclass(frozen=True)
class PostcodeAxis:
    """Only `common` postcodes, held by at least k people, can be released.

    Codes run over those, commonest first, then the blank, then the rare postcodes that begin like
    none of them. Any other rare one has the code of the common one that is nearest to it.
    """

    common: pl.Series
    areas: NDArray[np.int32]  # [level, code]: a number for its first level + 1 characters
    corners: NDArray[np.float32]
    least_error: float  # of a row, if all were given the best single postcode

    @classmethod
    def of(cls, common: pl.Series, tally: pl.DataFrame) -> "PostcodeAxis":
        """`tally` has each different `value`, with the `rows` that hold it."""
        numbered = (dense_codes(text) + 2 for text in _beginnings(common, common))
        areas = np.array([np.append(area, [0, 1]) for area in numbered], np.int32)
        rows = np.bincount(_codes(tally["value"], common), tally["rows"], len(common) + 2)
        shares = rows / rows.sum()
        # Each area adds a random step, so a squared distance is the worth of those that differ.
        rng = np.random.default_rng(0)
        steps = [rng.choice([-1.0, 1.0], (area.max() + 1, AXES))[area] for area in areas]
        shape = np.tensordot(np.sqrt(WORTH[: len(areas)]), steps, axes=1)
        variance = shares @ np.square(shape - shares @ shape).sum(axis=1)
        errors = WORTH[: len(areas)] @ [1 - np.bincount(area, shares)[area] for area in areas]
        least_error = float(max(errors.min(), 1 / rows.sum()))
        corners = shape * np.sqrt(VARIANCE / variance if variance > 1e-12 else 0.0)
        return cls(common, areas, corners.astype(np.float32), least_error)

    @property
    def width(self) -> int:
        return AXES

    def codes(self, values: pl.Series) -> NDArray[np.int32]:
        return _codes(values, self.common)

    def place(self, values: pl.Series, out: NDArray[np.float32]) -> None:
        out[:] = self.corners[self.codes(values)]

    def centres(
        self, values: pl.Series, groups: NDArray[np.int32], weights: NDArray[np.float64]
    ) -> pl.Series:
        """For each group, the member's postcode that gives the least `error`."""
        codes, blank = self.codes(values), len(self.common)
        votes, agreement = weights * (codes <= blank), np.zeros(len(codes))
        for worth, area in zip(WORTH, self.areas, strict=False):
            cell = np.unique(groups * np.int64(blank + 2) + area[codes], return_inverse=True)[1]
            agreement += worth * np.bincount(cell, votes)[cell]
        ranked = np.lexsort((codes, -agreement.round(9), groups))
        winners = codes[ranked[np.diff(groups[ranked], prepend=-1) > 0]]
        return self.common.extend_constant(None, 2).gather(winners).alias(values.name)

    def error(self, before: pl.Series, after: pl.Series) -> float:
        """The worth of each row's characters from its first wrong one on, in `least_error`s."""
        levels = zip(_beginnings(before, self.common), _beginnings(after, self.common), strict=True)
        wrong = [int(true.ne_missing(shown).sum()) for true, shown in levels]
        return float(WORTH[: len(wrong)] @ wrong) / self.least_error


def _codes(values: pl.Series, common: pl.Series) -> NDArray[np.int32]:
    distinct, rare = values.unique(), len(common) + 1
    codes = positions(distinct, common.extend_constant(None, 1), default=rare).copy()
    levels = zip(_beginnings(distinct, common), _beginnings(common, common), strict=True)
    for own, theirs in reversed(list(levels)):
        if len(left := np.flatnonzero(codes == rare)) and len(common):
            commonest = theirs.arg_unique()
            found = positions(own.gather(left), theirs.gather(commonest), default=len(commonest))
            codes[left] = np.append(commonest.to_numpy(), rare)[found]
    return codes[positions(values, distinct)]


def _beginnings(values: pl.Series, common: pl.Series) -> list[pl.Series]:
    """The first character, the first two and so on, for as many as the `common` postcodes show."""
    width = _width(common.cast(pl.String).str.strip_chars_end("*"))
    text = _text(values, width)
    return [text.str.head(length) for length in range(1, min(width, len(WORTH)) + 1)]


def _text(values: pl.Series, width: int) -> pl.Series:
    """A postcode that was stored as a number gets its leading zeros back."""
    text = values.cast(pl.String)
    return text.str.zfill(width) if values.dtype.is_integer() else text


def _width(values: pl.Series) -> int:
    return int(values.cast(pl.String).str.len_chars().drop_nulls().to_numpy().max(initial=1))
