"""A column as its different values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.generalization.labels import plain, spell
from karakasa.tables.positions import positions


@dataclass(frozen=True)
class Distinct:
    """A column's different values in ascending order, a blank first, and which one each row has."""

    values: pl.Series
    of_row: NDArray[np.int32]

    @classmethod
    def of(cls, column: pl.Series) -> "Distinct":
        column = plain(column)
        values = column.unique().sort()
        return cls(values, positions(column, values))

    def holders(self, person: NDArray[np.int32] | None) -> NDArray[np.intp]:
        """How many people hold each value."""
        codes, size = self.of_row, len(self.values)
        if person is not None:
            codes = pl.Series(person.astype(np.int64) * size + codes).unique().to_numpy() % size
        return np.bincount(codes, minlength=size)

    def only(self, kept: NDArray[np.bool_]) -> "Distinct":
        return Distinct(self.values, self.of_row[kept])

    @cached_property
    def texts(self) -> pl.Series:
        return spell(self.values)
