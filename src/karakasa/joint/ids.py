"""A table's ids, in the one form that every side gives them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from karakasa import progress
from karakasa.crypto.blocks import Blocks
from karakasa.errors import InputError
from karakasa.joint.meeting import own_rows
from karakasa.tables.encoding import Flags, Integers
from karakasa.tables.kinds.cells import BLANK_WORDS, PADDING
from karakasa.tables.one_row_each import Rows
from karakasa.tables.read import TableLike
from karakasa.tables.table import Kind, Table, fold, split_names

MAX_IDS = 10_000_000
_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Ids:
    """A 128-bit digest of each distinct id, and for each of `rows` the position of its id.

    `columns` are our own names for the id. `on` and `facts` are what the sides must agree on for
    their digests to be comparable.
    """

    table: Table
    digests: Blocks
    rows: Integers
    positions: Integers
    columns: list[str]
    on: str
    facts: dict[str, tuple[str, ...]]

    def __len__(self) -> int:
        return len(self.digests)

    def rows_of(self, chosen: Flags) -> Any:
        """Every row of the chosen ids, in the table's own order and kind."""
        return self.table.like_source(self.table.frame[self.rows[chosen[self.positions]]])

    def first_rows(self) -> Table:
        """The first row of each id."""
        firsts = np.unique(self.positions, return_index=True)[1]
        return Table(self.table.frame[self.rows[firsts]])

    def only(self, chosen: Rows) -> "Ids":
        """These ids alone, each with all its rows."""
        digests = self.digests[chosen]
        moved = np.full(len(self), -1)
        moved[chosen] = np.arange(len(digests))
        positions = moved[self.positions]
        kept = positions >= 0
        return replace(self, digests=digests, rows=self.rows[kept], positions=positions[kept])


def read_ids(data: TableLike, on: str | Sequence[str]) -> Ids:
    """`on` names columns. SHARED=OWN gives a column the name that the other sides use."""
    table = own_rows(data)
    columns = _columns(table, on)
    texts = pl.DataFrame({shared: _normalised(table, own) for shared, own in columns.items()})
    # "n/a" or "unknown" is nobody's id, though one such word may be a part of one.
    usable = pl.all_horizontal(pl.all() != "") & ~pl.all_horizontal(pl.all().is_in(BLANK_WORDS))
    joined = texts.select(id=pl.when(usable).then(pl.concat_str(pl.all(), separator=_SEPARATOR)))
    kept = joined.with_row_index("row").drop_nulls()
    first = kept.select(pl.col("row").first().over("id")).to_series()
    distinct = kept.filter(kept["row"] == first)
    if not 0 < distinct.height <= MAX_IDS:
        raise InputError(
            f"There are {distinct.height:,} ids; a list holds 1 to {MAX_IDS:,}.",
            "Check the columns named with --on.",
        )
    if skipped := joined.height - kept.height:
        progress.announce(f"Rows with a blank id match nothing: {skipped:,}.")
    with progress.task("Hashing the ids"):
        encoded = distinct["id"].cast(pl.Binary).to_list()
        digests = b"".join([hashlib.blake2s(text).digest() for text in encoded])
    rows = kept["row"].to_numpy().astype(np.int64)
    positions = np.searchsorted(distinct["row"].to_numpy(), first.to_numpy())
    facts: dict[str, tuple[str, ...]] = {
        f"the id column {shared!r}": ("dates" if table.kind(own) is Kind.DATE else "not dates",)
        for shared, own in columns.items()
    }
    blocks = np.frombuffer(digests, np.uint64).reshape(-1, 4)[:, :2].copy()
    return Ids(table, blocks, rows, positions, list(columns.values()), ",".join(columns), facts)


def _columns(table: Table, on: str | Sequence[str]) -> dict[str, str]:
    """Each shared name, in alphabetical order, and our column for it."""
    known, columns = set(map(fold, table.frame.columns)), {}
    for name in split_names(on, table.frame.columns):
        shared, _, own = (name, "", "") if fold(name) in known else name.partition("=")
        columns[fold(shared)] = table.find(own or shared)
    if not columns:
        raise InputError("No id column was named.", "Name it with --on.")
    return dict(sorted(columns.items()))


def _normalised(table: Table, name: str) -> pl.Series:
    """Each cell by itself, as written, so that the rest of its column cannot change an id."""
    if table.kind(name) is Kind.DATE:
        cells = table.frame[name]
        if isinstance(cells.dtype, pl.Datetime):
            if cells.dtype.time_zone:
                cells = cells.dt.convert_time_zone("UTC")
            return cells.dt.to_string("%F %T%.6f").str.strip_suffix(" 00:00:00.000000")
        return cells.cast(pl.String)
    texts = (table.frame if table.written is None else table.written)[name].cast(pl.String)
    if texts.str.contains(r"[^\x00-\x7f]").any():
        texts = pl.Series([text and fold(text) for text in texts], dtype=pl.String)
    texts = texts.str.to_lowercase().str.strip_chars(PADDING)
    texts = texts.str.replace_all(rf"[\s{_SEPARATOR}]+", " ")
    # A spreadsheet may have written the id 1234 as 1,234 or as 1234.0.
    dressed = texts.str.contains(r"^(\d+\.0+|\d{1,3}(,\d{3})+(\.0+)?)$").fill_null(False)
    if dressed.any():
        texts = texts.str.replace_all(r",|\.0+$", "").zip_with(dressed, texts)
    return texts
