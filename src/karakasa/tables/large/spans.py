"""Cutting a delimited file into stretches of whole records, each of which is read on its own."""

import csv
import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from karakasa.files import reading
from karakasa.tables.body import Body, count_foot
from karakasa.tables.header import Heading
from karakasa.tables.kinds.cells import PADDING
from karakasa.tables.limits import MAX_LINE_LENGTH
from karakasa.tables.sources.charset import wrong_encoding
from karakasa.tables.sources.delimited import Layout, read_carefully, read_quickly
from karakasa.tables.sources.text import Delimited, Excerpt, TextFile

_LONGEST_BLOCK = 1 << 20  # characters


class _Mark(NamedTuple):
    """A place between records, as `tell` gives it, and what lies above it."""

    place: int
    characters: int = 0
    lines: int = 0
    filled: int = 0  # characters, less those of long runs of empty rows


@dataclass(frozen=True)
class Span:
    """The records from `start` to `stop`. `head` is the text above the file's first record."""

    source: Delimited
    heading: Heading
    head: str
    start: _Mark
    stop: _Mark
    foot: int = 0  # rows at its end that are the file's totals or notes

    def read(self, as_text: bool, foot: Callable[[pl.DataFrame], int] | None = None) -> Body:
        """The records, in columns that are named by position."""
        text = self.source.text
        with _opened(text) as stream:
            stream.seek(self.start.place)
            length = self.stop.characters - self.start.characters
            content = (self.head + stream.read(length)).encode()
        excerpt = Excerpt(content, self.start.lines, foot or (lambda _records: self.foot))
        source = replace(self.source, text=replace(text, excerpt=excerpt))
        layout = Layout.under(source, self.heading)
        return read_quickly(layout, as_text) or read_carefully(layout)


def spans(layout: Layout, count: int, characters: int) -> list[Span]:
    """`count` stretches of about equal length, which is about this many characters."""
    source, size = layout.source, min(_LONGEST_BLOCK, characters // 16 + 1)
    with _opened(source.text) as stream:
        head = "".join(islice(iter(stream.readline, ""), layout.lines_before_data))
        marks = [_Mark(stream.tell())]
        for block in _blocks(stream, source.separator, size):
            _, length, lines, filled = marks[-1]
            filled += len(block) if block.strip(PADDING + source.separator) else 0
            marks.append(_Mark(stream.tell(), length + len(block), lines + _lines(block), filled))
    filled_above = [mark.filled for mark in marks]
    cuts = np.searchsorted(filled_above, np.arange(count) * math.ceil(filled_above[-1] / count))
    borders = [marks[at] for at in sorted(set(cuts)) if marks[at].filled < marks[-1].filled]
    found = [Span(source, layout.heading, head, *ends) for ends in pairwise([*borders, marks[-1]])]
    return found and [*found[:-1], _with_foot(found)]


def _with_foot(found: list[Span]) -> Span:
    """The last span. Whether a row is a total depends on all the records above it."""
    counts = []

    def judge(records: pl.DataFrame) -> int:
        earlier = (span.read(as_text=False).records for span in found[:-1])
        counts.append(count_foot(records, earlier))
        return counts[-1]

    found[-1].read(as_text=True, foot=judge)
    return replace(found[-1], foot=counts[-1] if counts else 0)


@contextmanager
def _opened(text: TextFile) -> Iterator[TextIO]:
    with reading(text.file) as path, path.open(encoding=text.encoding, newline="") as stream:
        try:
            yield stream
        except UnicodeError:
            raise wrong_encoding(text.file, text.encoding) from None


def _blocks(stream: TextIO, separator: str, size: int) -> Iterator[str]:
    """Runs of whole records. A quoted cell may go on past the end of a line."""
    texts: list[str] = []

    def further_lines() -> Iterator[str]:
        while line := stream.readline(MAX_LINE_LENGTH):
            texts.append(line)
            yield line

    while block := stream.read(size) + stream.readline(MAX_LINE_LENGTH):
        texts[:] = [block]
        if '"' in block:
            lines, count = chain(io.StringIO(block, newline=""), further_lines()), _lines(block)
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            with suppress(csv.Error):  # reading the span then names the line
                next((row for row in rows if rows.line_num >= count), None)
        yield "".join(texts)


def _lines(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")
