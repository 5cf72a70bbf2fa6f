"""A text file, as lines and as delimited rows. Both stream, and both keep to the limits."""

import csv
import io
import mmap
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from karakasa.errors import InputError
from karakasa.tables.body import FootCounter, count_foot
from karakasa.tables.header import HEAD_ROWS
from karakasa.tables.limits import MAX_CELL_LENGTH, MAX_LINE_LENGTH
from karakasa.tables.source import TableFile
from karakasa.tables.sources.charset import find_encoding, wrong_encoding

# In a tie the earlier wins: a comma is the likeliest to be part of a cell.
_SEPARATORS = "\t;|,"
_ONE_COLUMN = "\x1f"
_DECIMAL_COMMA = re.compile(r"(-?\d+(,\d+)?)?\s*")
_DECLARATION = re.compile(r'"?sep=([^\w"])"?[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Excerpt:
    """The heading of a large file and then a stretch of its records, in UTF-8."""

    content: bytes
    lines_skipped: int
    count_foot: FootCounter


@dataclass(frozen=True)
class TextFile:
    """A file and its encoding. With an `excerpt`, only that is read."""

    file: TableFile
    encoding: str
    excerpt: Excerpt | None = None

    @classmethod
    def of(cls, file: TableFile) -> "TextFile":
        return cls(file, find_encoding(file))

    @property
    def lines_skipped(self) -> int:
        return self.excerpt.lines_skipped if self.excerpt else 0

    @property
    def count_foot(self) -> FootCounter:
        """An excerpt alone cannot tell which of its rows are the file's footer."""
        return self.excerpt.count_foot if self.excerpt else count_foot

    def in_utf8(self) -> mmap.mmap | bytes:
        """The bytes of the text, which are loaded only if they must be converted."""
        if self.excerpt:
            return self.excerpt.content
        return mapped(self.file) if self.is_utf8 else b"".join(map(str.encode, self.lines()))

    @property
    def is_utf8(self) -> bool:
        return self.encoding in ("utf-8", "utf-8-sig", "ascii")

    @property
    def notes(self) -> tuple[str, ...]:
        guessed = not (self.file.encoding or self.encoding.startswith("utf"))
        return (f"Read the text as {self.encoding}.",) if guessed else ()

    def lines(self) -> Iterator[str]:
        """Each line with its ending, whichever kind that is."""
        try:
            with io.TextIOWrapper(
                io.BytesIO(self.excerpt.content) if self.excerpt else Path(self.file).open("rb"),
                "utf-8" if self.excerpt else self.encoding,
                newline="",
            ) as stream:
                for number, line in enumerate(
                    iter(lambda: stream.readline(MAX_LINE_LENGTH), ""), 1 + self.lines_skipped
                ):
                    if len(line) == MAX_LINE_LENGTH:
                        raise InputError(
                            f"Line {number:,} of {self.file} reaches the limit of "
                            f"{MAX_LINE_LENGTH:,} characters.",
                            "Check that the file is a table with one record on each line.",
                        )
                    yield line.removeprefix("\ufeff")
        except UnicodeError:
            raise wrong_encoding(self.file, self.encoding) from None


@dataclass(frozen=True)
class Delimited:
    """A text file and what separates its cells."""

    text: TextFile
    separator: str
    declared: bool = False  # by a first line such as `sep=;`

    @classmethod
    def of(cls, file: TableFile, *, headed: bool = True) -> "Delimited":
        text = TextFile.of(file)
        head = list(_within(islice(text.lines(), HEAD_ROWS), MAX_LINE_LENGTH))
        if head and head[0].count("\0") > len(head[0]) // 3:
            raise wrong_encoding(file, text.encoding)
        if head and (declaration := _DECLARATION.fullmatch(head[0])):
            return cls(text, declaration[1], declared=True)
        best = max(_SEPARATORS, key=lambda separator: _fit(head, separator, headed))
        lone_decimals = headed and best == "," and all(map(_DECIMAL_COMMA.fullmatch, head[1:]))
        if _fit(head, best, headed) and not (lone_decimals and best not in head[0]):
            return cls(text, best)
        spaced = Path(file).suffix.lower() in (".txt", ".dat") and _fit(head, " ", headed)
        return cls(text, " " if spaced else _ONE_COLUMN)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's cells, with the number of the line on which it ends."""
        reader = csv.reader(
            self.text.lines(), delimiter=self.separator, skipinitialspace=True, strict=True
        )
        line = 0
        try:
            for row in reader:
                line = reader.line_num + self.text.lines_skipped
                if not (self.declared and reader.line_num == 1):
                    yield line, row
        except csv.Error as error:
            fault = (
                f"a cell longer than the limit of {MAX_CELL_LENGTH:,} characters"
                if "limit" in str(error)
                else "a quotation mark that is not closed at the end of its cell"
            )
            raise InputError(
                f"The row at line {line + 1:,} of {self.text.file} has {fault}.",
                'Check its quotes: a " inside a quoted cell is written as "".',
            ) from None


def mapped(file: TableFile) -> mmap.mmap:
    """The bytes of a file, without loading them."""
    with Path(file).open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


def _within(lines: Iterable[str], characters: int) -> Iterator[str]:
    for line in lines:
        yield line
        characters -= len(line)
        if characters < 0:
            return


def _fit(head: list[str], separator: str, headed: bool) -> int:
    """How well a separator explains the first lines: it should split them all, and alike."""
    widths = []
    try:
        for row in csv.reader(head, delimiter=separator, skipinitialspace=True):
            if len(row) > 1 or "".join(row).strip():
                widths.append(len(row))
    except csv.Error:
        pass  # an overlong cell, which `Delimited.rows` reports with its line
    split = [width for width in widths if width > 1]
    if not split:
        return 0
    start = widths.index(split[0])
    # Below a first line that does not split, a few stray commas do not make a table.
    if headed and start and (len(split) < 2 or len(split) < 0.6 * (len(widths) - start)):
        return 0
    return len(split) + max(Counter(split).values())
