"""A typed table in memory: what every reader returns and every part works on."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from karakasa.errors import InputError, suggest

if TYPE_CHECKING:  # schemas use `fold` and `find_column`, and must load without Polars
    import polars as pl

    from karakasa.tables.containers import Container, SourceType

# Columns as a user names them: one, several, or several in one string with commas between.
Names: TypeAlias = str | Iterable[str] | None


class Kind(StrEnum):
    """What a column holds. Text and true/false values are both categories."""

    NUMBER = "number"
    DATE = "date"
    CATEGORY = "category"


def kind_of(dtype: pl.DataType) -> Kind:
    """The kind of a column of this type."""
    if dtype.is_numeric():
        return Kind.NUMBER
    return Kind.DATE if dtype.is_temporal() else Kind.CATEGORY


def fold(text: str) -> str:
    """The form in which spellings that differ in case, width or surrounding spaces are equal."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def find_column(name: str, columns: Iterable[str]) -> str:
    """The column that `name` means, whatever its letter case or surrounding spaces."""
    columns = list(columns)
    if name in columns:
        return name
    for column in columns:
        if fold(column) == fold(name):
            return column
    raise InputError(f"There is no column {name!r}.", suggest(name, columns))


def split_names(names: Names, columns: Iterable[str]) -> list[str]:
    """Each name in a user's list. A string is split at commas, unless it is one of `columns`."""
    known = set(map(fold, columns))
    return [
        name
        for given in ([names] if isinstance(names, str) else names or ())
        for name in ([given] if fold(given) in known else given.split(","))
        if name.strip()
    ]


@dataclass(frozen=True)
class Table:
    """Typed columns in which a blank is null, and where they came from.

    `frame` holds integers, floats (never NaN or infinite), decimals, dates, times, booleans and
    strings. `written`, if asked for, holds the same records before trimming, merging and typing.
    `notes` tell the user what the reader skipped or decided, and hold no cell's value.
    """

    frame: pl.DataFrame
    path: Path | None = None
    container: Container = "polars"
    notes: tuple[str, ...] = ()
    source_types: Mapping[str, SourceType] = field(default_factory=dict)
    written: pl.DataFrame | None = None

    def find(self, name: str) -> str:
        """See `find_column`."""
        return find_column(name, self.frame.columns)

    def find_all(self, names: Names) -> list[str]:
        """The columns in a user's list, without repeats. See `split_names`."""
        return list(dict.fromkeys(map(self.find, split_names(names, self.frame.columns))))

    def kind(self, column: str) -> Kind:
        """See `kind_of`."""
        return kind_of(self.frame.schema[column])

    def like_source(self, frame: pl.DataFrame) -> Any:
        """`frame` as a Polars, pandas or Arrow table, whichever this table came in as.

        A column has its source's type again, if that type can hold its values.
        """
        from karakasa.tables.containers import give_back

        return give_back(frame, self.container, self.source_types)
