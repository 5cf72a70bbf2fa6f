"""Deciding each column's kind over all the parts of a table, by the rules for a small one.

The rules are put once to a digest of every column's different cells. Each part is then read with
the digest above it, so it is read as the whole table would be. Where a part holds something that
the digest missed, the digest's own cells come out differently, and that part is added to it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from karakasa.tables.kinds.cells import Cells
from karakasa.tables.kinds.clean import read_if_clean
from karakasa.tables.kinds.decide import Hints, conversions, decide
from karakasa.tables.kinds.numbers import whole_if_possible
from karakasa.tables.large.parts import Frame
from karakasa.tables.limits import check_cell_length
from karakasa.tables.read import converted

MOST_CELLS = 2000  # different ones, of each column


@dataclass(frozen=True)
class Digest:
    """For each column, a few `first` cells, and `tallies` of different ones.

    A tally has each `cell`, the `rows` that hold it and the first `row`, from 0.
    """

    first: Mapping[str, pl.Series]
    tallies: Mapping[str, Frame]
    rows: int

    @classmethod
    def of(cls, frame: Frame, *, whole: bool = False) -> "Digest":
        first, tallies = {}, {}
        for column in frame:
            name, listed = column.name, column
            if column.dtype == pl.String:
                cells = Cells(frame, name)
                first[name] = cells.first
                if not whole and read_if_clean(cells, None):
                    listed = column.head(MOST_CELLS)
            else:
                first[name] = listed = _telling_values(column)
            tally = _tally(listed)
            if column.dtype == pl.String:
                check_cell_length(name, tally["cell"])
            tallies[name] = tally if whole else _thinned(tally)
        return cls(first, tallies, frame.height)

    def followed_by(self, part: "Digest") -> "Digest":
        """The digest of these rows and the next."""
        tallies = {}
        for name, tally in self.tallies.items():
            later = part.tallies[name].with_columns(pl.col("row") + self.rows)
            both = pl.concat([tally, later], how="vertical_relaxed")
            tallies[name] = _thinned(both.group_by("cell").agg(pl.sum("rows"), pl.min("row")))
        return Digest(self.first, tallies, self.rows + part.rows)

    def with_all_of(self, part: "Digest", rows_above: int) -> "Digest":
        """Add the cells that were left out of a part that is counted already."""
        tallies = dict(self.tallies)
        for name, tally in part.tallies.items():
            later = tally.with_columns(pl.col("row") + rows_above)
            both = pl.concat([tallies[name], later], how="vertical_relaxed")
            tallies[name] = both.unique("cell", keep="first")
        return replace(self, tallies=tallies)

    def cells(self) -> Frame:
        """A table that stands for the whole one."""
        columns = []
        for name, tally in self.tallies.items():
            different = tally.sort(pl.col("cell").hash())["cell"]
            columns.append(pl.concat([self.first[name].cast(different.dtype), different]))
        height = max(1, *map(len, columns))
        return pl.DataFrame([one.extend_constant(None, height - len(one)) for one in columns])


class _Tallied(Cells):
    """A digest's column, which counts and numbers its rows as in the whole table."""

    def __init__(self, table: Frame, name: str, tally: Frame) -> None:
        super().__init__(table, name)
        self._tally = tally

    def count(self, spellings: pl.Series) -> int:
        return int(self._entries(spellings)["rows"].sum())

    def first_row(self, spellings: pl.Series) -> int:
        return int(self._entries(spellings)["row"].sort()[0]) + 1

    def without(self, spellings: pl.Series) -> Cells:
        rest = super().without(spellings).column.collect().rename({"cell": self.name})
        return _Tallied(rest, self.name, self._tally)

    def _entries(self, spellings: pl.Series) -> Frame:
        return self._tally.filter(pl.col("cell").is_in(spellings.implode()))


@dataclass(frozen=True)
class Typing:
    """How to read every part. A category is left as text, for `merge_spellings`.

    `cells` are the digest's columns that are not categories, and `values` what they come to.
    """

    schema: pl.Schema
    cells: Frame
    values: Frame
    hints: Hints
    notes: tuple[str, ...]

    @classmethod
    def of(cls, digest: Digest, hints: Hints) -> "Typing":
        cells = digest.cells()
        readings = decide(cells, hints, lambda t, name: _Tallied(t, name, digest.tallies[name]))
        values = cells.with_columns(conversions(readings))
        if not hints.is_typed:
            floats = (column for column in cells if column.dtype == pl.Float64)
            values = values.with_columns(map(whole_if_possible, floats))
        others = [name for name, dtype in values.schema.items() if dtype != pl.String]
        notes = (note for name in others if name in readings for note in readings[name].notes)
        return cls(values.schema, cells[others], values[others], hints, tuple(notes))

    def convert(self, frame: Frame) -> Frame | None:
        """One part in its final types, or None if it would change how the digest is read."""
        if self.cells.width:
            both = pl.concat([self.cells, frame[self.cells.columns]], how="vertical_relaxed")
            typed, above = converted(both, self.hints).frame, self.cells.height
            for name in (name for name, dtype in both.schema.items() if dtype == pl.String):
                if not typed[name].head(above).equals(self.values[name], check_dtypes=True):
                    return None
            frame = frame.with_columns(typed.slice(above).get_columns())
        return frame[self.schema.names()].cast(self.schema)


def _tally(column: pl.Series) -> Frame:
    cells = column.to_frame("cell").with_row_index("row").cast({"row": pl.Int64}).drop_nulls()
    return cells.group_by("cell").agg(rows=pl.len().cast(pl.Int64), row=pl.min("row"))


def _telling_values(column: pl.Series) -> pl.Series:
    """Of a column that has a type already: its first values, and a fraction if it has one."""
    first = column.drop_nulls().head(MOST_CELLS // 10)
    if column.dtype.is_float():
        return pl.concat([first, column.filter(column != column.floor()).head(1)])
    return first


def _thinned(tally: Frame) -> Frame:
    """A fair sample, in which each shape of cell takes its turn, so that a rare shape stays."""
    if tally.height <= MOST_CELLS:
        return tally
    text = pl.col("cell").cast(pl.String)
    shape = text.str.replace_many(list("012345678"), ["9"] * 9), text.str.starts_with("0")
    tally = tally.sort(pl.col("cell").hash())
    turn = tally.select(pl.int_range(pl.len()).over(pl.struct(a=shape[0], b=shape[1]))).to_series()
    return tally.sort(turn, maintain_order=True).head(MOST_CELLS)
