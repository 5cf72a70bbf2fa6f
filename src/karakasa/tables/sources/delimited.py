"""CSV and its relatives.

Python's csv module defines what a file means (`read_carefully`). Polars is many times faster but
pads short rows and drops leading zeros, so its result is used only where `regular` proves that
neither happened.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from karakasa.errors import InputError
from karakasa.tables.body import FOOT_ROWS, Body, find_body
from karakasa.tables.formulas import unescaped
from karakasa.tables.header import HEAD_ROWS, Heading, find_header
from karakasa.tables.identifiers.headers import Header
from karakasa.tables.kinds.cells import PADDING
from karakasa.tables.source import TableFile
from karakasa.tables.sources.grid import Grid, text_frame, with_names
from karakasa.tables.sources.regular import read_regular
from karakasa.tables.sources.text import Delimited
from karakasa.wording import counted

_BATCH_CELLS = 200_000
_INTEGER = re.compile("-?(0|[1-9][0-9]{0,17})")
_FLOAT = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_THOUSANDS_OR_WHOLE = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})([eE].*)?")


@dataclass(frozen=True)
class Layout:
    """Where the table starts in a delimited file. Finding it reads the first rows only."""

    source: Delimited
    heading: Heading
    lines_before_data: int
    first_rows: list[list[str]]

    @classmethod
    def of(cls, file: TableFile) -> "Layout":
        source = Delimited.of(file)
        return cls.under(source, find_header(row for _, row in islice(source.rows(), HEAD_ROWS)))

    @classmethod
    def under(cls, source: Delimited, heading: Heading) -> "Layout":
        """The same, for a text whose heading is known."""
        head = list(islice(source.rows(), HEAD_ROWS))
        first_rows = [row for _, row in head[heading.rows :] if len(row) == len(heading.cells)]
        lines = head[heading.rows - 1][0] - source.text.lines_skipped
        return cls(source, heading, lines, first_rows)

    @property
    def width(self) -> int:
        return len(self.heading.cells)

    def first_cells(self, position: int) -> list[str]:
        return [row[position] for row in self.first_rows if row[position]]

    def batches(self, short_rows: list[tuple[int, int, int]]) -> Iterator[pl.DataFrame]:
        """The rows below the header as text, less the empty ones, in bounded memory.

        A row with too few cells may be part of the footer. It is padded, and its position, line
        and cell count are added to `short_rows`; an empty row is added with a count of 0.
        """
        width, batch, position, doubtful = self.width, [], 0, 0
        last_named = max(at for at, name in enumerate(self.heading.cells, 1) if name)
        for line, row in islice(self.source.rows(), self.heading.rows, None):
            if len(row) != width:
                if "".join(row[width:]).strip(PADDING):
                    raise self.ragged(line, len(row))
                if width > 1 and not "".join(row).strip(PADDING):
                    short_rows.append((position, line, 0))
                    continue
                if 0 < len(row) < last_named:
                    short_rows.append((position, line, len(row)))
                    doubtful += 1
                    if doubtful > FOOT_ROWS:
                        raise self.ragged(*next(each[1:] for each in short_rows if each[2]))
                row = (row + [""] * width)[:width]
            batch.append(row)
            position += 1
            if len(batch) * width >= _BATCH_CELLS:
                yield text_frame(batch, width)
                batch = []
        yield text_frame(batch, width)

    def ragged(self, line: int, cells: int) -> InputError:
        return InputError(
            f"Line {line:,} of {self.source.text.file} has {counted(cells, 'field')}, but the "
            f"header has {counted(self.width, 'name')}.",
            "Correct the line. A cell that holds the separator needs quotes round it.",
        )


def read_delimited(file: TableFile, *, numbers_as_text: bool = False) -> Grid:
    """The records of a file."""
    layout = Layout.of(file)
    body = read_quickly(layout, numbers_as_text) or read_carefully(layout)
    header = unescaped(pl.Series(layout.heading.cells)).to_list()
    records, renamed = with_names(body.records, header)
    notes = (*layout.source.text.notes, *layout.heading.notes, *body.notes, *renamed)
    return Grid(records, notes, layout.source.separator)


def read_carefully(layout: Layout) -> Body:
    """Read row by row, checking each."""
    short_rows: list[tuple[int, int, int]] = []
    rows = pl.concat(layout.batches(short_rows))
    empty_lines = sum(not cells for _, _, cells in short_rows)
    body = find_body(rows, layout.heading.cells, empty_lines, layout.source.text.count_foot)
    for position, line, cells in short_rows:
        if cells and position < rows.height - body.foot_rows:
            raise layout.ragged(line, cells)
    return body


def read_quickly(layout: Layout, numbers_as_text: bool = False) -> Body | None:
    """Read with Polars, or give None if the result might differ from the careful one."""
    schema = {
        str(at): pl.String() if numbers_as_text else _likely_type(name, layout.first_cells(at))
        for at, name in enumerate(layout.heading.cells)
    }
    return read_regular(layout.source, layout.lines_before_data, layout.heading.cells, schema)


def _likely_type(name: str, cells: list[str]) -> pl.DataType:
    """A number type only if the first cells leave no doubt about the decimal mark."""
    if not cells or not all(map(_FLOAT.fullmatch, cells)) or Header.of(name).says_date:
        return pl.String()
    if all(map(_INTEGER.fullmatch, cells)):
        return pl.Int64()
    return pl.String() if all(map(_THOUSANDS_OR_WHOLE.fullmatch, cells)) else pl.Float64()
