"""A column of text cells, and a decision on how to read it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from karakasa.tables.limits import check_cell_length
from karakasa.tables.table import fold

# White space, with the padding and invisible marks that exports leave.
PADDING = " \t\n\r\v\f\0\x1a\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + (
    "".join(map(chr, range(0x2000, 0x200C)))
)
# Blank in any column.
ERROR_CELLS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
# Blank among numbers or dates only: elsewhere "NA", "None" and "-" may be real categories.
BLANK_WORDS = [
    *("", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", "nil", "\\n"),
    *("missing", "unknown", "-", "--", "---", "–", "—", "―", "ー", "?", ".", ".."),
    *("0000-00-00", "0000-00-00 00:00:00", "不明", "欠損", "欠測", "未測定", "未記入", "無回答"),
    *(error.lower() for error in ERROR_CELLS),
]
# These say why there is no value. Unlike the words above, they may also be a column's name.
_REASONS = [
    *("pending", "awaited", "awaiting", "in progress", "ongoing", "tbd", "tbc", "tba", "later"),
    *("refused", "declined", "withheld", "redacted", "prefer not to say", "prefer not to answer"),
    *("don't know", "don’t know", "dont know", "do not know", "unsure", "not sure", "unk", "dk"),
    *("no answer", "no response", "no data", "no result", "no sample", "no value", "unavailable"),
    *("cancelled", "canceled", "skipped", "invalid", "error", "rejected", "insufficient", "qns"),
    *("hemolyzed", "hemolysed", "haemolysed", "clotted", "n/k", "n/r", "k.a.", "unbekannt"),
    *(f"not {word}" for word in ("applicable", "available", "known", "done", "asked", "given")),
    *(f"not {word}" for word in ("recorded", "measured", "tested", "stated", "reported", "taken")),
    *(f"not {word}" for word in ("provided", "collected", "answered", "assessed", "performed")),
    *("未実施", "未検査", "検査中", "保留", "拒否", "回答拒否", "測定不能", "該当なし", "非該当"),
    *("未回答", "未定", "不詳", "わからない", "溶血"),
]
_NO_VALUE = [*BLANK_WORDS, *_REASONS]
_GLIMPSE = 200
# No number or date can be read from a word, or from an id such as P12345.
_WORD = re.compile(r"(?!(?i:.*inf|.*∞))\D+|[A-Za-z]+[0-9]{5,}")
_CODE = re.compile("0[0-9]+")

OnCells = Callable[[pl.Expr], pl.Expr]


@dataclass(frozen=True)
class Reading:
    """How to turn a column's cells into values. It applies to any batch of the same column."""

    convert: OnCells
    notes: tuple[str, ...] = ()
    shows: str | None = None  # the only decimal mark that fits the column
    values: pl.Series | None = None  # of the cells examined, if checking them converted them


class Cells:
    """One text column."""

    def __init__(self, table: pl.DataFrame, name: str) -> None:
        self.name = name
        self.column = table.lazy().select(cell=pl.col(name))
        self._cells = table[name]
        self.nulls = self._cells.null_count()
        # Not `cached_property`, whose lock would let only one column be examined at a time.
        self._distinct: pl.Series | None = None
        self._values: pl.DataFrame | None = None
        # The first few cells: enough to rule a kind out, but never to rule it in.
        self.first = self._cells[: 10 * _GLIMPSE].drop_nulls()[:_GLIMPSE]
        check_cell_length(name, self.first)
        spellings = dict.fromkeys(self.first.to_list())
        self.seldom_repeat = len(spellings) > _GLIMPSE // 2 and _are_varied(self._cells[:20_000])
        self.hold_words = any(_WORD.fullmatch(cell) and not is_blank(cell) for cell in spellings)
        self.hold_codes = any(map(_CODE.fullmatch, spellings))

    @cached_property
    def glimpse(self) -> pl.Series:
        """The `values` of the first few cells."""
        return without_blanks(self.first)["text"]

    @property
    def distinct(self) -> pl.Series:
        """Every spelling that occurs."""
        if self._distinct is None:
            self._distinct = distinct(self._cells).drop_nulls()
            check_cell_length(self.name, self._distinct)
        return self._distinct

    @property
    def values(self) -> pl.DataFrame:
        """The `distinct` spellings, `without_blanks`."""
        if self._values is None:
            self._values = without_blanks(self.distinct)
        return self._values

    @property
    def blanks(self) -> pl.Series:
        """The `distinct` spellings that are not `values`."""
        return self.distinct.filter(~self.distinct.is_in(self.values["cell"].implode()))

    @property
    def reasons(self) -> int:
        """How many different reasons for a blank are given."""
        if len(self.values) == len(self.distinct):
            return 0
        return len(set(plain(self.blanks)).intersection(_REASONS))

    def all(self, test: OnCells) -> bool:
        """Whether every filled cell passes. It takes one pass, and lists no values."""
        cells = self.column if self.seldom_repeat else self.distinct.to_frame("cell").lazy()
        return bool(cells.select(test(pl.col("cell")).all()).collect().item())

    def count(self, spellings: pl.Series) -> int:
        """How many cells have one of these spellings."""
        return int(self._among(spellings).sum())

    def first_row(self, spellings: pl.Series) -> int:
        """The first data row, counted from 1, with one of these spellings."""
        return int(self._among(spellings).arg_true()[0]) + 1

    def without(self, spellings: pl.Series) -> "Cells":
        """The same column, with these spellings made blank."""
        return Cells(self._cells.set(self._among(spellings), None).to_frame(), self.name)

    def _among(self, spellings: pl.Series) -> pl.Series:
        return self._cells.is_in(spellings.implode()).fill_null(False)


def _are_varied(texts: pl.Series) -> bool:
    return texts.hash().n_unique() > len(texts) // 4


def distinct(texts: pl.Series) -> pl.Series:
    """`texts.unique()` in half the time. Among a million, two share a hash in 1 of 10^7 tables."""
    return texts.gather(texts.hash().arg_unique())


def is_blank(text: str) -> bool:
    """Whether a column of numbers or dates would take this cell as a blank."""
    return fold(text).strip(PADDING) in _NO_VALUE


def plain(texts: pl.Series) -> pl.Series:
    """In ordinary-width, lower-case characters, without padding."""
    if texts.str.contains(r"[^\x00-\x7f]").any():
        # Not 10² or ①, which would turn into digits that they are not.
        texts = texts.zip_with(texts.str.contains(r"\p{No}"), texts.str.normalize("NFKC"))
    return texts.str.strip_chars(PADDING).str.to_lowercase()


def without_blanks(spellings: pl.Series) -> pl.DataFrame:
    """Each spelling that is not a blank, as `cell`, and in plain characters, as `text`."""
    both = pl.DataFrame({"cell": spellings, "text": plain(spellings)})
    return both.filter(~pl.col("text").is_in(_NO_VALUE))
