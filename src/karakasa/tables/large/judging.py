"""What a large table's columns are, judged on rows that are chosen to show what a sample misses."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from karakasa.tables.identifiers import Finding, Identifier, Link, recognise_all
from karakasa.tables.kinds.numbers import whole_if_possible
from karakasa.tables.large.budget import FEWEST_VALUES
from karakasa.tables.large.parts import Frame, Parts, dice, own
from karakasa.tables.large.table import LargeTable
from karakasa.tables.people import Key, candidate_keys, person_ids
from karakasa.tables.table import Table

Result = TypeVar("Result")

FEWEST_ROWS, MOST_ROWS = 20_000, 200_000
MOST_SUSPECTS = 100  # repeated ids whose rows are fetched; more would outweigh the sample
MOST_OF_A_NAME = 100  # rows in a part, beyond which they are drawn singly
# A few cells of these kinds condemn a column, so every part is searched for them.
_STRAY = (Identifier.FREE_TEXT, Identifier.NAME, Identifier.EMAIL, Identifier.PHONE)
_CELL_BYTES, _CHARACTER_BYTES = 50, 3  # while a column is recognised


def findings_of(table: LargeTable, names: Sequence[str]) -> dict[str, Finding]:
    """The identifiers among these columns. One that fits in memory alone is judged whole."""
    parts = table.parts.select(names)
    findings: dict[str, Finding] = {}
    sizes = np.sum(list(parts.each(_bytes, "Reading")), axis=0) if names else []
    room = max(table.budget.working, _CELL_BYTES * FEWEST_VALUES)
    shares = {name: room / size for name, size in zip(names, sizes, strict=True)}
    fitting = parts.by_column([name for name in names if shares[name] >= 1])
    for found in fitting.each(recognise_all, "Reading"):
        findings |= found
    for name in (name for name in names if shares[name] < 1):
        findings |= _in_samples(parts.select([name]), table.head.frame[name], shares[name])
    return findings


def _bytes(frame: Frame) -> list[float]:
    characters = (c.str.len_bytes().sum() if c.dtype == pl.String else 0 for c in frame)
    return [_CELL_BYTES * frame.height + _CHARACTER_BYTES * float(count) for count in characters]


def _in_samples(column: Parts, empty: pl.Series, share: float) -> dict[str, Finding]:
    """A column of which only `share` fits. A sample's text repeats less, which errs on caution."""
    found = column.sample(int(share * column.rows)).whole(recognise_all)
    if any(one.direct for one in found.values()):
        return found
    if empty.dtype == pl.String:
        for here in column.each(recognise_all, "Reading"):
            found |= {name: one for name, one in here.items() if one.kind in _STRAY}
    elif empty.dtype.is_numeric() and all(column.each(_is_whole)):
        for here in _scale_model(column, empty.name, share).each(recognise_all):
            found |= here
    return found


def _is_whole(frame: Frame) -> bool:
    return whole_if_possible(frame.to_series().cast(pl.Float64)).dtype.is_integer()


def _scale_model(column: Parts, name: str, share: float) -> Parts:
    """Every nth whole number, closed up. Unlike a sample, it is as dense as the column is.

    That is what shows ids that were counted out, in whatever order the rows are.
    """
    step = 10 * math.ceil(0.1 / share) + 1  # so that every last digit is kept
    column = column.map(lambda frame: frame.cast(pl.Int64, strict=False))
    lows = [low for low in column.each(lambda frame: frame.min().item()) if low is not None]
    low = min(lows, default=0)

    def shrink(frame: Frame) -> Frame:
        above = frame.to_series() - low
        kept = above.filter(above % step == 0).head(2 * frame.height // step + 1)
        return (kept // step + low).to_frame()

    return column.map(shrink).by_column([name])


def two_values(parts: Parts) -> Frame:
    """Two cells of each column, which differ if any two do."""

    def pairs(frame: Frame) -> Frame:
        return pl.DataFrame([column.gather(_differing(column)) for column in frame])

    return pairs(pl.concat(parts.each(pairs, "Measuring")))


def _differing(column: pl.Series) -> list[int]:
    return [0, column.ne_missing(column.head(1)).arg_max() or 0]


def judge(
    table: LargeTable, findings: Mapping[str, Finding], ask: Callable[[Table], Result]
) -> Result:
    """`ask` of a sample in which an identifier repeats or is blank if it is so anywhere.

    Each text column also shows two values if it has two.
    """
    head, names = table.head, table.head.frame.columns
    parts = table.parts.select(names)
    keys = [key for link in Link if link > Link.NONE for key in candidate_keys(findings, link)]
    suspects = [_repeated(parts, keys, place) for place in range(len(keys))]
    named = [place for place, key in enumerate(keys) if findings[key[0]].kind is Identifier.NAME]
    chance = min(MOST_ROWS, max(FEWEST_ROWS, parts.capacity)) / parts.rows
    texts = [name for name in names if head.frame.schema[name] == pl.String]

    def witnesses(frame: Frame) -> Frame:
        lots, hashes = dice(frame.height).random(frame.height), _hashes(frame, keys)
        for ids in (hashes[str(place)] for place in named):
            # Namesakes are told from one person by their pairs of rows, so a name is drawn whole.
            turn = ids.to_frame("id").select(pl.int_range(pl.len()).over("id")).to_series()
            by_name = (ids.is_not_null() & (turn < MOST_OF_A_NAME)).to_numpy()
            lots = np.where(by_name, ids.fill_null(0).to_numpy() / 2.0**64, lots)
        wanted = pl.Series(lots < chance)
        for name in texts:
            wanted = wanted.scatter(_differing(frame[name]), True)
        if keys:
            turn = hashes.select(pl.int_range(pl.len()).over(hashes.columns)).to_series()
            for ids, repeated in zip(hashes, suspects, strict=True):
                wanted |= ids.is_in(repeated.implode()).fill_null(False) & (turn < 2)
                wanted |= ids.is_null() & ids.is_first_distinct()
        return frame.filter(wanted)

    return parts.map(witnesses).whole(lambda frame: ask(replace(head, frame=frame)))


def _hashes(frame: Frame, keys: Sequence[Key]) -> Frame:
    ids = (person_ids(frame, key) for key in keys)
    return pl.DataFrame(
        {str(place): one.hash().set(one.is_null(), None) for place, one in enumerate(ids)}
    )


def _repeated(parts: Parts, keys: Sequence[Key], place: int) -> pl.Series:
    """Some ids of one key that repeat: first those whose rows differ in another key."""
    name, rows = str(place), own("rows")
    counts = parts.map(
        lambda frame: _hashes(frame, keys).drop_nulls(name).group_by(pl.all()).len(rows)
    ).regrouped([name])
    quota = MOST_SUSPECTS // max(len(counts), 1) + 1

    def choose(frame: Frame) -> pl.Series:
        others = [pl.col(one).drop_nulls().n_unique() for one in frame.drop(rows).columns]
        ids = frame.group_by(name).agg(pl.sum(rows), forms=pl.max_horizontal(others))
        return ids.filter(pl.col(rows) > 1).top_k(quota, by=["forms", name])[name]

    return pl.concat([pl.Series(name, [], pl.UInt64), *counts.each(choose)])
