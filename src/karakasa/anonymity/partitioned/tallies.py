"""Counts over all parts, in rows and in people."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.errors import InputError
from karakasa.tables.large.parts import Frame, Parts, own
from karakasa.tables.people import dense_codes, person_ids

# A hash of each row's person. Should two people share one, they count as one, which only lowers k.
PERSON = own("person")
MOST_HOLDERS = 32


class TooManyValuesError(InputError):
    """A column has more different values than can be listed within the memory budget."""


def with_person(frame: Frame, key: Sequence[str]) -> Frame:
    """Add the `PERSON` column, if there is a key. Rows with no id are one person's."""
    return frame.with_columns(person_ids(frame, key).hash().alias(PERSON)) if key else frame


def person_of(frame: Frame) -> NDArray[np.int32] | None:
    """The people of one part, as codes from 0."""
    return dense_codes(frame[PERSON]) if PERSON in frame.columns else None


def count_people(parts: Parts) -> int:
    return parts.count_different(lambda frame: frame[PERSON])


def tally(
    parts: Parts,
    name: str,
    most: int,
    *,
    value: pl.Expr | None = None,
    within: pl.Expr | None = None,
    holders: bool = False,
) -> Frame:
    """For each `class` and `value` of a column, ascending: its `rows`, `people` and `weight`.

    A person weighs 1 within a class, shared among their rows. Without `within`, the table is one
    class. `holders` adds a list of some of the people. `value` replaces the column's own values.
    """
    keys = ["class", "value"]
    columns = {
        "class": pl.lit(0, pl.UInt64) if within is None else within,
        "value": pl.col(name) if value is None else value,
    }

    def count(frame: Frame) -> Frame:
        rows = frame.with_columns(**columns)
        by = [*keys, PERSON] if PERSON in frame.columns else keys
        return rows.group_by(by).agg(rows=pl.len().cast(pl.Int64))

    def weigh(counts: Frame) -> Frame:
        """Each person's rows in a class lie in this one part."""
        share = pl.col("rows") / pl.sum("rows").over("class", PERSON)
        # Each value lists other people, so that a large matching can be found among the lists.
        listed = pl.col(PERSON).bottom_k_by(pl.struct(PERSON, "value").hash(), MOST_HOLDERS)
        return (
            counts.group_by(*keys, PERSON)
            .sum()
            .with_columns(weight=share)
            .group_by(keys)
            .agg(
                pl.sum("rows", "weight"),
                people=pl.len().cast(pl.Int64),
                **({"holders": listed} if holders else {}),
            )
        )

    def add(counts: Frame) -> Frame:
        totals = [pl.exclude(*keys, "holders").sum()]
        if "holders" in counts.columns:
            totals.append(pl.col("holders").explode().sort().head(MOST_HOLDERS))
        return counts.group_by(keys).agg(totals)

    counts = parts.map(count).stored()
    if has_person := next(counts.only(0).each(lambda frame: PERSON in frame.columns)):
        counts = counts.regrouped(["class", PERSON]).map(weigh).stored()
    totals = counts.regrouped(keys).map(add).stored()
    if totals.rows > most:
        raise TooManyValuesError(
            f"{name!r} has {totals.rows:,} different values to count, and this memory budget "
            f"allows {most:,}.",
            "Round or group its values, leave it out, or raise --memory.",
        )
    found = pl.concat(totals.each(lambda frame: frame)).sort(keys)
    if has_person:
        return found
    return found.with_columns(people="rows", weight=pl.col("rows").cast(pl.Float64))
