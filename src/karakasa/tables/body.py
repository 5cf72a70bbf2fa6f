"""Telling the rows below the header that are records from totals, notes and empty rows."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import polars as pl

from karakasa.tables.header import is_value
from karakasa.tables.kinds import numbers
from karakasa.tables.kinds.cells import BLANK_WORDS, PADDING, plain
from karakasa.wording import counted

FOOT_ROWS = 30  # the most rows, not counting empty ones, that a footer may have
_CONTEXT_ROWS = 200

_SURE_TOTAL = r"(grand |sub-?)?totals?|合 ?計|総合?計|小計|gesamt|summe"
_TOTAL = re.compile(
    rf"({_SURE_TOTAL})\b.{{0,30}}"
    r"|(sum|average|mean|count|all|overall|計|平均|件数|全体) ?(:|\(.*\))?"
)
_NOTE = re.compile(
    r"(source|notes?|generated|exported|printed|created|report|page|end of|copyright|confidential"
    r"|data as)\b.*[ :].*|confidential|[*#※©†] ?\w.*|[-=`*_]{3,}.*|\(?\d[\d,]* (rows?|records?)\b.*"
    r"|(注|出典|資料|出力日|作成日).*[:) ].*|以上|\d[\d,]* ?件"
)
_SUBTOTALS = ["Subtotal", "subtotal", "SUBTOTAL", "Sub-total", "小計"]

FootCounter: TypeAlias = Callable[[pl.DataFrame], int]


@dataclass(frozen=True)
class Body:
    """The records, and how many rows at the very end were not records."""

    records: pl.DataFrame
    foot_rows: int
    notes: tuple[str, ...]


def count_foot(records: pl.DataFrame, earlier: Iterable[pl.DataFrame] = ()) -> int:
    """How many of the last rows are totals or notes. In doubt, a row is a record.

    For the last part of a table, `earlier` gives the other parts. They are read only if need be.
    """
    context = records.tail(_CONTEXT_ROWS).cast(pl.String).fill_null("").rows()
    tail = [[cell.strip(PADDING) for cell in row] for row in context]
    # Only rows that hold a label, one cell alone, or nothing but numbers can be in the footer.
    start = len(tail)
    while start > max(1, len(tail) - FOOT_ROWS) and _may_be_foot(tail[start - 1]):
        start -= 1
    further_up = cache(lambda: _survey(earlier, tail[start:]))
    for first in range(start, len(tail)):
        above = _Above(records.head(records.height - len(tail) + first), tail[:first], further_up)
        row, rest = tail[first], tail[first + 1 :]
        starts_foot = row not in rest and (above.is_note(row) or above.is_total(row))
        if starts_foot and all(map(_may_follow_total, rest)):
            return len(tail) - first
    return 0


def find_body(
    rows: pl.DataFrame, header: list[str], empty_lines: int = 0, foot_of: FootCounter = count_foot
) -> Body:
    """Drop what is not a record. `rows` holds text cells, and perhaps columns of numbers.

    `empty_lines` counts the empty rows that the caller has dropped already.
    """
    if rows.width == 1:
        # An empty line of a single column cannot be told from a blank, and hiding it would raise k.
        foot = foot_of(rows) if rows.tail(1).to_series().is_not_null().any() else 0
        return Body(rows.head(rows.height - foot), foot, _skipped(foot, "row", "at the foot"))
    empty, heading = _are_empty(rows), _repeat_header(rows, header)
    subtotal = _are_subtotals(rows) & ~heading
    positions = (~(empty | heading | subtotal)).arg_true()
    records = rows if len(positions) == rows.height else rows[positions]
    foot = foot_of(records)
    kept = records.height - foot
    notes = (
        *_skipped(int(empty.sum()) + empty_lines, "empty row"),
        *_skipped(int(heading.sum()), "repeated header"),
        *_skipped(int(subtotal.sum()), "subtotal"),
        *_skipped(foot, "row", "of totals or notes at the foot"),
    )
    return Body(records.head(kept), rows.height - (positions[kept - 1] + 1 if kept else 0), notes)


def are_blank(cells: pl.Series) -> pl.Series:
    """Which cells hold nothing but padding."""
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars(PADDING) == "").fill_null(True)


def _skipped(count: int, noun: str, where: str = "") -> tuple[str, ...]:
    return (f"Skipped {counted(count, noun)} {where}".rstrip() + ".",) if count else ()


def _are_empty(rows: pl.DataFrame) -> pl.Series:
    empty = pl.repeat(True, rows.height, eager=True)
    for column in sorted(rows, key=lambda column: column.dtype == pl.String):
        empty &= are_blank(column)
        if not empty.any():
            break
    return empty


def _repeat_header(rows: pl.DataFrame, header: list[str]) -> pl.Series:
    """Rows where exports were joined end to end. Names of one letter could be values too."""
    possible = set(rows.dtypes) == {pl.String} and sum(map(len, header)) > 2 * len(header)
    same = pl.repeat(possible, rows.height, eager=True)
    for column, name in zip(rows, header, strict=True):
        if not same.any():
            break
        same &= column.str.strip_chars(PADDING).fill_null("") == name
    return same


def _are_subtotals(rows: pl.DataFrame) -> pl.Series:
    labelled = pl.repeat(False, rows.height, eager=True)
    for column in rows[:, :2]:
        # Comparing is much quicker than looking up, and rules out most ids and dates.
        if column.dtype == pl.String and (column >= min(_SUBTOTALS)).any():
            labelled |= column.is_in(_SUBTOTALS).fill_null(False)
    if not labelled.any():
        return labelled
    return labelled & pl.select(pl.any_horizontal(are_blank(column) for column in rows)).to_series()


def _labels(row: list[str]) -> list[int]:
    return [at for at, cell in enumerate(row) if _TOTAL.fullmatch(cell.casefold())]


def _may_be_foot(row: list[str]) -> bool:
    only_numbers = not all(row) and all(is_value(cell) for cell in row if cell)
    return only_numbers or _may_follow_total(row)


def _may_follow_total(row: list[str]) -> bool:
    return sum(map(bool, row)) == 1 or bool(_labels(row)) or _is_page_foot(row)


def _is_page_foot(row: list[str]) -> bool:
    """Such as `Printed 2 May` in one cell and `Page 1 of 1` in another."""
    return all(_NOTE.fullmatch(cell.casefold()) for cell in row if cell)


@dataclass(frozen=True)
class _Earlier:
    """Of a table's earlier parts, by column: the footer's words that occur, and each `_sums`."""

    cells: set[tuple[int, str]]
    sums: dict[int, list[tuple[float, int, int]]]


@dataclass(frozen=True)
class _Above:
    """The records above a row that may be a footer, and the last few of them as text."""

    records: pl.DataFrame
    last: list[list[str]]
    further_up: Callable[[], _Earlier]

    def is_note(self, row: list[str]) -> bool:
        (at, cell), *others = [(at, cell) for at, cell in enumerate(row) if cell] or [(0, "")]
        if others:
            return _is_page_foot(row) and not self._occurs(at, cell)
        if is_value(cell) or cell.lower() in BLANK_WORDS or self._occurs(at, cell):
            return False
        if len(row) == 1:
            return cell.startswith("```")
        if _NOTE.fullmatch(cell.casefold()):
            return at == 0 or self._holds_values(at)
        return at == 0 and self._holds_values(at) and len(cell.split()) >= 3

    def is_total(self, row: list[str]) -> bool:
        figures = [at for at, cell in enumerate(row) if is_value(cell) and self._holds_values(at)]
        labels = [at for at in _labels(row) if not self._occurs(at, row[at])]
        # A record would have filled the text columns that every other record fills.
        gaps = any(
            not cell and not self._holds_values(at) and all(other[at] for other in self.last)
            for at, cell in enumerate(row)
        )
        if not labels:
            only_figures = 0 < len(figures) == sum(map(bool, row))
            return only_figures and gaps and all(self._is_sum(at, row[at]) for at in figures)
        if any(map(self._holds_values, labels)) or any(self._is_sum(at, row[at]) for at in figures):
            return True
        others = [c for c in row if c.lower() not in BLANK_WORDS and not is_value(c)]
        if len(row) == 1 or len(others) > 1:
            return False
        label = row[labels[0]].casefold()
        if label.startswith(("average", "mean", "平均")):
            return bool(figures) and all(self._is_mean(at, row[at]) for at in figures)
        return bool(re.match(_SURE_TOTAL, label)) and (gaps or not figures)

    def _holds_values(self, at: int) -> bool:
        cells = [row[at] for row in self.last if row[at].lower() not in BLANK_WORDS]
        return bool(cells) and sum(map(is_value, cells)) > 0.9 * len(cells)

    def _occurs(self, at: int, cell: str) -> bool:
        return _holds(self.records.to_series(at), cell) or (at, cell) in self.further_up().cells

    def _is_sum(self, at: int, cell: str) -> bool:
        total, _, nonzero = self._sums(at)
        return nonzero >= 2 and math.isclose(_number(cell), total, rel_tol=1e-4)

    def _is_mean(self, at: int, cell: str) -> bool:
        """To as many decimals as the cell shows."""
        total, count, _ = self._sums(at)
        decimals = min(9, len(re.sub(r"^[^.,]*[.,]?", "", cell)))
        return bool(abs(_number(cell) - total / max(1, count)) <= 0.51 * 10**-decimals)

    def _sums(self, at: int) -> list[float]:
        parts = [_sums(self.records.to_series(at)), *self.further_up().sums.get(at, ())]
        return [sum(each) for each in zip(*parts, strict=True)]


def _survey(parts: Iterable[pl.DataFrame], rows: list[list[str]]) -> _Earlier:
    cells = {(at, cell) for row in rows for at, cell in enumerate(row) if cell}
    words = {(at, cell) for at, cell in cells if not is_value(cell)}
    found = _Earlier(set(), {at: [] for at, _ in cells - words})
    for part in parts:
        found.cells.update((at, cell) for at, cell in words if _holds(part.to_series(at), cell))
        for at, sums in found.sums.items():
            sums.append(_sums(part.to_series(at)))
    return found


def _holds(column: pl.Series, cell: str) -> bool:
    return (column.cast(pl.String) == cell).any()


def _sums(column: pl.Series) -> tuple[float, int, int]:
    """The total of a column's numbers, how many there are, and how many are not zero."""
    is_text = column.dtype == pl.String
    values = (numbers.roughly(plain(column)) if is_text else column.cast(pl.Float64)).drop_nulls()
    return float(values.sum()), len(values), int((values != 0).sum())


def _number(cell: str) -> float:
    return float(numbers.roughly(plain(pl.Series([cell]))).fill_null(math.nan)[0])
