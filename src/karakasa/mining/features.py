"""How the columns of a table become the coordinates of a linear model."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from karakasa.errors import InputError
from karakasa.formats import Record
from karakasa.tables.positions import positions
from karakasa.tables.table import fold

Floats: TypeAlias = NDArray[np.float64]
# A NumPy array or a SciPy CSR array.
Matrix: TypeAlias = Any
Unit: TypeAlias = Literal["number", "date", "time"]

MICROSECONDS_A_DAY = 86_400e6
_LARGEST_DENSE_CELLS = 500_000
_PADDED_NUMBER = re.compile(r"-?(0[0-9]+(\.[0-9]+)?|[0-9]+\.[0-9]+0)$")  # 01 and 1.50
_WHOLE_FLOAT = re.compile(r"^(-?\d+)\.0$")


def unit_of(dtype: pl.DataType) -> Unit | None:
    """What a column of this type measures, or None for a category."""
    if dtype.is_numeric():
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    return "time" if dtype.is_temporal() else None


def numbers_or_days(values: pl.Series) -> Floats:
    """Numbers as they are; dates, times and durations in days; NaN for a blank."""
    if values.dtype == pl.Time:
        values = values.cast(pl.Duration("ns"))
    if values.dtype == pl.Duration:
        values = values.dt.total_microseconds() / MICROSECONDS_A_DAY
    elif values.dtype.is_temporal():
        values = values.dt.epoch("us") / MICROSECONDS_A_DAY
    return values.cast(pl.Float64).to_numpy()


def as_text(values: pl.Series) -> pl.Series:
    """Categories in the form in which they are compared: folded, and 3.0 written as 3."""
    text = values.cast(pl.String)
    spellings = text.drop_nulls().unique()
    changes = {one: plain for one in spellings if (plain := _compared(one)) != one}
    return text.replace(changes) if changes else text


def _compared(text: str) -> str:
    return _WHOLE_FLOAT.sub(r"\1", fold(text))


def significant(value: float, digits: int, *, of: float | None = None) -> float:
    """`value` rounded to the place of the last of `digits` significant digits `of` a size."""
    size = abs(value if of is None else of)
    return round(float(value), digits - 1 - math.floor(math.log10(size))) + 0.0 if size else 0.0


def mean_and_spread(numbers: Floats) -> tuple[float, float]:
    """The mean and standard deviation of what is not blank, safe from overflow."""
    present = numbers[~np.isnan(numbers)]
    size = float(np.abs(present).max(initial=0))
    if size == 0:
        return 0.0, 0.0
    shrunk = present / size
    return float(shrunk.mean()) * size, float(shrunk.std()) * size


class Number(Record):
    """One coordinate, (value - centre) / scale, which is 0 for a blank.

    With `blank`, a second coordinate is 1 for a blank. Values are first clipped to `limits`.
    """

    kind: Unit = "number"
    column: str
    centre: float
    scale: float = Field(gt=0)
    blank: bool = False
    limits: tuple[float, float] | None = None

    @property
    def width(self) -> int:
        return 1 + self.blank

    def place(self, values: pl.Series) -> Floats:
        """The coordinates of each value."""
        if unit_of(values.dtype) != self.kind and values.null_count() < len(values):
            raise InputError(
                f"Column {values.name!r} held {self.kind}s when the model was trained, but here "
                f"it holds {unit_of(values.dtype) or 'text value'}s.",
                f"Make every cell of it a {self.kind} or a blank.",
            )
        numbers = numbers_or_days(values)
        if self.limits is not None:
            numbers = np.clip(numbers, *self.limits)
        missing = np.isnan(numbers)
        scores = np.where(missing, 0.0, (numbers - self.centre) / self.scale)
        return np.column_stack([scores, missing]) if self.blank else scores[:, None]


class Category(Record):
    """A 0/1 coordinate for each of `values`, where None is a blank.

    Those that are keys of `prefixes`, such as 021**, also take any other value that begins with
    their prefix, the longest first. A value that is still left over has all coordinates 0.
    """

    kind: Literal["category"] = "category"
    column: str
    values: tuple[str | None, ...]
    prefixes: dict[str, str] = Field(default_factory=dict)

    @property
    def width(self) -> int:
        return len(self.values)

    def codes(self, values: pl.Series) -> NDArray[np.int32]:
        """Each value's position among `values`, or `width` if it is not there."""
        places = {one and _compared(one): at for at, one in enumerate(self.values)}
        labels = {fold(prefix): fold(label) for label, prefix in self.prefixes.items()}
        lengths = sorted(set(map(len, labels)), reverse=True)

        def code(spelling: str | None) -> int:
            text = spelling and _compared(spelling)
            forms = [text]
            if text and text not in places:
                forms += [_compared(str(float(text)))] if _PADDED_NUMBER.match(text) else []
                forms += [labels[text[:length]] for length in lengths if text[:length] in labels]
            return next((places[form] for form in forms if form in places), self.width)

        texts = values.cast(pl.String)
        spellings = texts.unique()
        return np.array([code(one) for one in spellings], np.int32)[positions(texts, spellings)]

    def place(self, values: pl.Series) -> Matrix:
        """The coordinates of each value, as a sparse array."""
        from scipy import sparse

        codes = self.codes(values)
        known = np.flatnonzero(codes < self.width)
        ones = (np.ones(len(known)), (known, codes[known]))
        return sparse.csr_array(ones, shape=(len(values), self.width))


Feature: TypeAlias = Annotated[Number | Category, Field(discriminator="kind")]


def as_dense(matrix: Matrix) -> Floats:
    """A NumPy array, whichever kind `matrix` is."""
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


def side_by_side(blocks: Sequence[Matrix]) -> Matrix:
    """One matrix from the features' blocks: sparse if it is large and mostly zeros.

    Only shapes decide, so that no row's values change how another's sums are rounded.
    """
    cells = sum(block.shape[0] * block.shape[1] for block in blocks)
    stored = sum(one.size if isinstance(one, np.ndarray) else one.shape[0] for one in blocks)
    if cells > max(_LARGEST_DENSE_CELLS, 4 * stored):
        from scipy import sparse

        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.hstack([as_dense(block) for block in blocks])
