"""Baskets, in the forms that shops keep them, as items and the rows that hold each."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from karakasa.errors import InputError
from karakasa.mining.apriori import Items
from karakasa.mining.item_counts import Bitmap, ItemRows, bitmap
from karakasa.tables.schema import spell
from karakasa.tables.table import fold

Baskets = tuple[Items, ItemRows]

_SEPARATORS = "[,;|、]"
_ROWS_A_BATCH = 1 << 17


def as_flags(cells: pl.Series) -> pl.Series | None:
    """The column as booleans, if it holds only true and false, or only 0 and 1."""
    if cells.dtype == pl.Boolean:
        return cells.fill_null(False) if cells.has_nulls() else cells
    choices: tuple[object, object]
    if cells.dtype == pl.String:
        cells, choices = cells.str.to_lowercase(), ("false", "true")
    elif cells.dtype.is_numeric():
        choices = (0, 1)
    else:
        return None
    held = cells == choices[1]
    return held.fill_null(False) if (held | (cells == choices[0])).all() else None


def from_flags(flags: pl.DataFrame) -> Baskets:
    """A row for each basket and a column for each item."""
    bitmaps = np.hstack([_bitmaps(part) for part in flags.iter_slices(_ROWS_A_BATCH)])
    singles = np.bitwise_count(bitmaps).sum(axis=1, dtype=np.uint32).astype(np.int64)
    rows = ItemRows(flags.height, singles, bitmaps.__getitem__)
    return Items(flags.columns, np.arange(flags.width)), rows


def _bitmaps(flags: pl.DataFrame) -> Bitmap:
    """The bitmaps that Polars already holds, which it gives out only inside an Arrow stream.

    The stream has two messages, each a marker, a length and that many bytes. Then come each
    column's bits, padded to 64 bytes, and 8 bytes that mark the end.
    """
    stream, start = flags.rechunk().write_ipc_stream(None).getbuffer(), 0
    for _ in range(2):
        start += 8 + int.from_bytes(stream[start + 4 : start + 8], "little")
    body, size = np.frombuffer(stream[start:-8], np.uint8), -(-flags.height // 8)
    if len(body) != flags.width * (size + -size % 64):  # Arrow allows a writer other layouts
        return np.array([bitmap(column.to_numpy()) for column in flags])
    bitmaps = body.reshape(flags.width, -1)[:, :size]
    bitmaps[:, -1] &= 0xFF >> -flags.height % 8
    return bitmaps


def from_lists(baskets: Iterable[Iterable[object]]) -> Baskets:
    """A list of items for each basket."""
    lists = [[spell(item) for item in basket if item is not None] for basket in baskets]
    owners = np.repeat(np.arange(len(lists)), [len(basket) for basket in lists])
    items = pl.Series([item for basket in lists for item in basket], dtype=pl.String)
    return _from_pairs(pl.DataFrame({"basket": owners, "item": items}), len(lists))


def from_columns(items: pl.Series, baskets: pl.Series | None) -> Baskets:
    """A row for each item bought, with its basket; or, without `baskets`, a list in each cell."""
    pairs = items.cast(pl.String).to_frame("item")
    if baskets is None:
        pairs = pairs.select(pl.col("item").str.replace_all(_SEPARATORS, ",").str.split(","))
        return _from_pairs(pairs.with_row_index("basket").explode("item"), len(items))
    if baskets.has_nulls():
        raise InputError(
            f"Column {baskets.name!r} is blank in row {baskets.is_null().arg_true()[0] + 1:,}.",
            "Give every row its basket.",
        )
    return _from_pairs(pairs.with_columns(basket=baskets.rank("dense") - 1), baskets.n_unique())


def _from_pairs(pairs: pl.DataFrame, baskets: int) -> Baskets:
    """Spellings that differ in case or spacing are one item, named by the commonest."""
    counted = (
        pairs["item"].drop_nulls().value_counts().sort("count", "item", descending=[True, False])
    )
    spellings = counted["item"]
    keys = pl.Series([fold(item) or None for item in spellings], dtype=pl.String)
    if keys.null_count() == len(keys):
        raise InputError("The baskets hold no items.", "Check that it is the file you meant.")
    numbers = keys.rank("dense") - 1
    names = pl.DataFrame({"name": spellings.str.strip_chars(), "number": numbers}).drop_nulls()
    names = names.unique("number", keep="first").sort("number")
    held = pairs.with_columns(pl.col("item").replace_strict(spellings, numbers, default=None))
    held = held.drop_nulls().unique().sort("item")
    owners, singles = held["basket"].to_numpy(), np.bincount(held["item"].to_numpy())
    ends = singles.cumsum()

    def holders(item: int) -> Bitmap:
        flags = np.zeros(baskets, bool)
        flags[owners[ends[item] - singles[item] : ends[item]]] = True
        return bitmap(flags)

    items = Items(names["name"].to_list(), np.arange(len(names)))
    return items, ItemRows(baskets, singles, holders)
