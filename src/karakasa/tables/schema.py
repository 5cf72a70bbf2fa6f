"""The public description of a table: each column's range or values, and the codes they give.

A column with `size` bins or values has the codes 0 to size - 1, and the code `size` for a blank.
A number outside its range counts in the nearest bin. An undeclared value is refused, unless the
column names an `other`. Nothing here needs NumPy or Polars, so one record is coded at no cost.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import Discriminator, Field, Tag, model_validator

from karakasa.errors import InputError, suggest
from karakasa.files import PathLike
from karakasa.formats import Document, Record
from karakasa.tables.table import Kind, Names, find_column, fold, split_names

DEFAULT_BINS = 8
MAX_CODES = 10_000
MAX_COLUMNS = 2_000
MAX_MAGNITUDE = 1e18

Value: TypeAlias = str | bool | int | float
Bound: TypeAlias = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]


def spell(value: object) -> str:
    """A value as people write it: 20, not 20.0."""
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_blank(value: object) -> bool:
    """None, NaN and empty text all mean that no answer was given."""
    return value is None or fold(str(value)) == "" or (isinstance(value, Real) and value != value)


def _number(value: object) -> float | None:
    try:
        number = float(fold(value) if isinstance(value, str) else value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


class Numbers(Record):
    """A numeric column, cut into bins that hold their lower edge and not their upper one.

    `blank` matters to local noise alone, where the answer "blank" costs accuracy and is declared.
    """

    range: tuple[Bound, Bound] | None = None
    bins: int | None = Field(default=None, ge=1, le=MAX_CODES)
    edges: tuple[Bound, ...] | None = Field(default=None, min_length=2, max_length=MAX_CODES + 1)
    blank: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.range is None and self.edges is None:
            raise ValueError("give `range = [low, high]` for numbers, or `values` for categories")
        if self.edges and self.bins:
            raise ValueError("give `bins` or `edges`, not both")
        if self.edges and self.range and self.range != (self.edges[0], self.edges[-1]):
            raise ValueError("`edges` must begin and end where `range` does")
        if any(lower >= upper for lower, upper in pairwise(self.cuts)):
            raise ValueError("`range` and `edges` must rise from low to high")
        return self

    @cached_property
    def cuts(self) -> tuple[float, ...]:
        """Every bin edge, both ends of the range included."""
        if self.range is None or self.edges:
            return self.edges or ()
        (low, high), bins = self.range, self.bins or DEFAULT_BINS
        # Rounded, so that 0.3 falls in the bin that starts at 0.1 * 3.
        inner = (float(f"{low + (high - low) * step / bins:.14g}") for step in range(1, bins))
        return (low, *inner, high)

    @property
    def low(self) -> float:
        return self.cuts[0]

    @property
    def high(self) -> float:
        return self.cuts[-1]

    @property
    def size(self) -> int:
        """How many bins there are, which is also the code of a blank."""
        return len(self.cuts) - 1

    @cached_property
    def labels(self) -> tuple[Value, ...]:
        """What each code but the blank stands for."""
        return tuple(self.span(code, code + 1) for code in range(self.size))

    def span(self, start: int, stop: int) -> str:
        """The bins from `start` up to `stop`, in words."""
        under = "" if stop == self.size else "<"
        return f"{spell(self.cuts[start])} to {under}{spell(self.cuts[stop])}"

    def clamp(self, value: object) -> float | None:
        """`value` as a number inside the range, or None if it is no number."""
        number = _number(value)
        return None if number is None else min(max(number, self.low), self.high)

    def code(self, value: object) -> int | None:
        """The bin of `value`, or None if it is neither a number nor blank."""
        number = self.clamp(value)
        if number is None:
            return self.size if is_blank(value) else None
        return bisect_right(self.cuts, number, 1, self.size) - 1


class Categories(Record):
    """A column of listed values, matched whatever their case, width or surrounding spaces.

    `other` is the listed value that stands for all unlisted ones. A value that is a key of
    `prefixes` stands for the unlisted ones that begin with its prefix. For `blank`, see `Numbers`.
    """

    values: tuple[Value, ...] = Field(min_length=1, max_length=MAX_CODES)
    other: Value | None = None
    prefixes: dict[str, str] | None = None
    blank: bool = False

    @model_validator(mode="before")
    @classmethod
    def _listed_blank(cls, fields: Any) -> Any:
        """Listing "" among the values is another way to say `blank = true`."""
        values = fields.get("values") if isinstance(fields, dict) else None
        if isinstance(values, list | tuple) and any(map(is_blank, values)):
            return {**fields, "values": [v for v in values if not is_blank(v)], "blank": True}
        return fields

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self._by_text) < len(self.values):
            raise ValueError("a value is listed twice, perhaps in another letter case")
        if any(fold(spell(value)) not in self._by_text for _, value in self.stand_ins):
            raise ValueError("`other`, and the keys of `prefixes`, must be among `values`")
        return self

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {fold(spell(value)): code for code, value in enumerate(self.values)}

    @cached_property
    def stand_ins(self) -> list[tuple[str, Value]]:
        """Prefixes with their values, the longest first. `other` has the empty prefix."""
        pairs: list[tuple[str, Value]] = [(fold(p), v) for v, p in (self.prefixes or {}).items()]
        pairs.sort(key=lambda pair: -len(pair[0]))
        return pairs if self.other is None else [*pairs, ("", self.other)]

    @cached_property
    def _by_number(self) -> dict[float | None, int]:
        """A reader may give 1.5 for the value listed as "1.50"."""
        numbers = ((_number(value), code) for code, value in enumerate(self.values))
        return {number: code for number, code in numbers if number is not None}

    @property
    def size(self) -> int:
        """How many values there are, which is also the code of a blank."""
        return len(self.values)

    @property
    def labels(self) -> tuple[Value, ...]:
        """What each code but the blank stands for."""
        return self.values

    def code(self, value: object) -> int | None:
        """The position of `value`, or None if it is not declared."""
        if is_blank(value):
            return self.size
        text = fold(spell(value))
        # A reader merges spellings that differ by a last full stop, and may have kept either.
        spellings = (text, text.removesuffix("."), f"{text}.")
        code = next((self._by_text[one] for one in spellings if one in self._by_text), None)
        if code is None:
            code = self._by_number.get(_number(value))
        for prefix, stand_in in self.stand_ins if code is None else ():
            if text.startswith(prefix):
                return self._by_text[fold(spell(stand_in))]
        return code


def _kind(column: Any) -> str:
    listed = "values" in column if isinstance(column, dict) else isinstance(column, Categories)
    return "categories" if listed else "numbers"


Column: TypeAlias = Annotated[
    Annotated[Numbers, Tag("numbers")] | Annotated[Categories, Tag("categories")],
    Discriminator(_kind),
]


def undeclared(name: str, column: Column, value: object, where: str = "") -> InputError:
    """The refusal of a value that has no code."""
    if isinstance(column, Numbers):
        return InputError(
            f"Column {name!r} holds {spell(value)[:60]!r}{where}, which is not a number.",
            "Correct it, or declare the column with `values`.",
        )
    return InputError(
        f"Column {name!r} holds {spell(value)[:60]!r}{where}, which the schema does not list.",
        f"{suggest(spell(value), map(spell, column.values))} Or add it to `values`, or name a "
        "value as `other`.",
    )


def text_kinds(columns: Mapping[str, Column | None]) -> dict[str, Kind]:
    """For `read_table`: a column that lists text stays text, even "007", "none" or "1,2".

    So does one with an `other`, or a single word in it would change how all its cells are read.
    """
    return {
        name: Kind.CATEGORY
        for name, column in columns.items()
        if isinstance(column, Categories)
        and (column.stand_ins or any(isinstance(v, str) for v in column.values))
    }


class Schema(Document):
    """Columns in their declared order, which is also the order in which ties are settled."""

    noun: ClassVar[str] = "schema"
    syntax: ClassVar[Literal["json", "toml"]] = "toml"

    columns: dict[str, Column] = Field(min_length=1, max_length=MAX_COLUMNS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({fold(name) for name in self.columns}) < len(self.columns):
            raise ValueError("a column is declared twice, perhaps in another letter case")
        return self

    @property
    def kinds(self) -> dict[str, Kind]:
        """See `text_kinds`."""
        return text_kinds(self.columns)

    def find(self, name: str) -> str:
        """The declared column that `name` means."""
        try:
            return find_column(name, self.columns)
        except InputError as error:
            raise InputError(f"The schema declares no column {name!r}.", error.next_step) from None

    def select(self, names: Names) -> "Schema":
        """Only these columns, in this order. None is all."""
        if names is None:
            return self
        found = [self.find(name) for name in split_names(names, self.columns)]
        if not found:
            raise InputError("No column was named.", suggest("", self.columns))
        return Schema(columns={name: self.columns[name] for name in found})

    def answers(self, record: Mapping[str, object]) -> dict[str, object]:
        """One person's value for each declared column. Other keys are ignored."""
        return {
            name: record[name if name in record else find_column(name, record)]
            for name in self.columns
        }

    def encode_record(self, record: Mapping[str, object]) -> list[int]:
        """One person's code for each declared column."""
        codes = []
        for name, value in self.answers(record).items():
            code = self.columns[name].code(value)
            if code is None:
                raise undeclared(name, self.columns[name], value)
            codes.append(code)
        return codes


SchemaLike: TypeAlias = Schema | PathLike | Mapping[str, Any]


def read_schema(schema: SchemaLike) -> Schema:
    """A schema from its TOML file, or from a mapping of the same shape."""
    if isinstance(schema, Schema):
        return schema
    if isinstance(schema, Mapping):
        return Schema.from_fields(dict(schema), "The mapping given")
    return Schema.load(schema)
