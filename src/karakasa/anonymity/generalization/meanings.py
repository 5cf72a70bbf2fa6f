"""What each released label stands for, and how a learner turns labels into numbers."""

from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.generalization.distinct import Distinct
from karakasa.anonymity.generalization.labels import ANYTHING
from karakasa.errors import InputError
from karakasa.formats import Record
from karakasa.mining.features import Category, Floats, Unit, numbers_or_days
from karakasa.tables.table import fold

_ROUNDS = 20


class Meaning(Record):
    """The values under one label. `*`, and a label that is a value, need none.

    A number lies from `low` up to but not including `high`; dates and times are counted in days.
    A category begins with `prefix`, or is one of `values`, or, with `others`, a value not named.
    """

    low: float | None = None
    high: float | None = None
    prefix: str | None = None
    values: tuple[str | None, ...] = ()
    others: bool = False


class ColumnMeanings(Record):
    """One column's labels.

    `grain` is the gap between possible numbers, or 0. `categories` are the commonest values and
    prefix labels: the coordinates that a model of this column has.
    """

    kind: Unit | Literal["category"]
    labels: dict[str, Meaning]
    grain: float = 0
    categories: tuple[str | None, ...] = ()

    @property
    def numeric(self) -> bool:
        return self.kind != "category"

    def numbers(self, labels: pl.Series) -> tuple[Floats, Floats]:
        """The mean and variance of an even spread over each label. NaN for a blank and for `*`."""
        texts, of_row = self._different(labels)
        centre = parse_numbers(texts, self.kind).copy()
        variance = np.where(np.isnan(centre), np.nan, 0.0)
        for place, meaning in enumerate(self._meanings(texts)):
            if meaning is not None:
                centre[place] = variance[place] = np.nan
                if meaning.low is not None and meaning.high is not None:
                    width = meaning.high - meaning.low
                    centre[place] = meaning.low + (width - self.grain) / 2
                    variance[place] = max(width * width - self.grain**2, 0) / 12
            elif np.isnan(centre[place]) and texts[place] not in (None, ANYTHING):
                raise InputError(
                    f"Column {labels.name!r} holds a label that its manifest does not explain.",
                    "Use the table and the manifest as they were released.",
                )
        return centre[of_row], variance[of_row]

    def shares(self, labels: pl.Series) -> Floats:
        """For each row, the chance of each of `categories`. What is left over is "none of them".

        A label is shared out in proportion to how common its categories are, which is estimated
        from the labels themselves by expectation-maximization.
        """
        texts, of_row = self._different(labels)
        covered, rows = self._covered(texts), np.bincount(of_row)
        weight = np.ones(covered.shape[1])
        for _ in range(_ROUNDS):
            weight = 0.5 + weight * ((rows / (covered @ weight)) @ covered)
        shares: Floats = covered * weight / (covered @ weight)[:, None]
        return shares[of_row, :-1]

    def _covered(self, texts: pl.Series) -> Floats:
        """Which categories each label may stand for. The last column is "none of them"."""
        names = [fold(name or "") for name in self.categories]
        meanings = self._meanings(texts)
        owners: list[int] = []
        members: list[str | None] = []
        listed: tuple[str | None, ...]
        covered = np.zeros((len(texts), len(names) + 1))
        for place, (text, meaning) in enumerate(zip(texts, meanings, strict=True)):
            if meaning is None:
                listed = () if text == ANYTHING else (text,)
                covered[place] = text == ANYTHING
            elif meaning.prefix:
                listed, prefix = (text,), fold(meaning.prefix)
                covered[place, :-1] = [name.startswith(prefix) for name in names]
            else:
                listed = meaning.values
                covered[place, -1] = meaning.others or not listed
            owners += [place] * len(listed)
            members += listed
        prefixes = {label: one.prefix for label, one in self.labels.items() if one.prefix}
        places = Category(column="", values=self.categories, prefixes=prefixes)
        covered[owners, places.codes(pl.Series(members, dtype=pl.String))] = 1
        return covered

    def _meanings(self, texts: pl.Series) -> list[Meaning | None]:
        folded = {fold(label): meaning for label, meaning in self.labels.items()}
        return [None if t is None else self.labels.get(t, folded.get(fold(t))) for t in texts]

    @staticmethod
    def _different(labels: pl.Series) -> tuple[pl.Series, NDArray[np.int32]]:
        """A reader gives a column of exact values its own type, so it is spelled again."""
        distinct = Distinct.of(labels)
        return distinct.texts, distinct.of_row


class Meanings(Record):
    """The manifest's account of a generalized release."""

    columns: dict[str, ColumnMeanings]


def parse_numbers(texts: pl.Series, kind: str) -> Floats:
    """Values as `spell` writes them, as numbers or days. Anything else is NaN."""
    if kind == "number":
        return numbers_or_days(texts.cast(pl.Float64, strict=False))
    if kind == "time":
        days = numbers_or_days(texts.str.to_time("%H:%M:%S%.f", strict=False))
        return np.where((texts == "24:00:00").fill_null(False).to_numpy(), 1.0, days)
    moments = texts.str.replace(r"^(\S+)$", "$1 00:00:00")
    return numbers_or_days(moments.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False))
