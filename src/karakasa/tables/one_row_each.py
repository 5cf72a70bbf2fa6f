"""Making rows stand for people, for the protections whose thresholds and budgets count rows."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa import progress
from karakasa.errors import InputError
from karakasa.tables.identifiers import Finding, Link, recognise
from karakasa.tables.identifiers.headers import Header
from karakasa.tables.people import Key, find_person, person_ids
from karakasa.tables.table import Table, fold

Rows: TypeAlias = slice | NDArray[np.int64]
EVERY_ROW = slice(None)


@dataclass(frozen=True)
class Counting:
    """What to do about a person with several rows. By default, such a table is refused.

    `person` names the columns that say whose a row is, and keeps one row for each person.
    `count_rows` takes every row as if it were a different person's.
    """

    person: str | None = None
    count_rows: bool = False

    def __post_init__(self) -> None:
        if self.person is not None and self.count_rows:
            raise InputError("Give --person or --count-rows, not both.", "--person is the safer.")

    def rows(
        self,
        table: Table,
        declared: Iterable[str],
        entropy: Callable[[int], bytes] = os.urandom,
        row: str = "row",
        findings: Mapping[str, Finding] | None = None,
    ) -> Rows:
        """The rows to use. The `declared` columns are the values that will be mined.

        Check and code the whole table before taking these rows, so that whether a bad cell is
        refused does not depend on the draw. `row` is what messages call a row. `findings` are
        for a sample, whose identifiers were recognised in the whole table.
        """
        if self.count_rows:
            return EVERY_ROW
        mined = set(map(fold, declared))
        if self.person is None:
            with progress.task("Looking for repeated people"):
                _refuse_repeats(table.frame, mined, row, findings)
            return EVERY_ROW
        ids = person_ids(table.frame, person_key(table, self.person, mined))
        chosen = _one_each(ids, entropy)
        self.report(len(chosen), len(ids), ids.null_count(), row)
        return chosen

    def report(self, kept: int, rows: int, blanks: int, row: str = "row") -> None:
        """Say how many of the `rows` were kept. `blanks` of them named no person."""
        if not kept:
            raise InputError(f"{self.person!r} is blank in every row.", "Name another column.")
        note = f"Kept one {row} for each person, at random: {kept:,} of {rows:,}."
        if blanks:
            note += f" Those with a blank {self.person!r} were left out: {blanks:,}."
        progress.announce(note)


def person_key(table: Table, person: str, mined: set[str]) -> Key:
    """The columns that `--person` names. `mined` are the folded names of the values used."""
    key = tuple(table.find_all(person))
    if not key:
        raise InputError("--person names no column.", "Name the one that says whose a row is.")
    for name in key:
        # The number of rows kept is public, and would be the number of this column's values.
        if fold(name) in mined:
            raise InputError(
                f"{name!r} cannot both say whose a row is and be one of the values that are used.",
                "Name another column with --person, or take this one out of the schema.",
            )
    return key


def _one_each(ids: pl.Series, entropy: Callable[[int], bytes]) -> NDArray[np.int64]:
    """Each person's row with the least random number, in the order in which people first appear.

    The draw reads no value, and one person's rows have no say in another's. So a change to any or
    all of a person's rows replaces one row of the result, which is what epsilon is stated for.
    A row with no id could be a second row of anyone, and is never taken.
    """
    lots = pl.DataFrame({"id": ids, "lot": np.frombuffer(entropy(8 * len(ids)), np.uint64)})
    people = lots.with_row_index("row").drop_nulls().group_by("id", maintain_order=True)
    drawn = people.agg(pl.col("row").get(pl.col("lot").arg_min()))
    return drawn["row"].to_numpy().astype(np.int64)


def _refuse_repeats(
    frame: pl.DataFrame, mined: set[str], row: str, known: Mapping[str, Finding] | None
) -> None:
    findings = {
        column.name: finding
        for column in frame
        if (finding := _finding(column, fold(column.name) in mined, known))
    }
    try:
        key = find_person(frame, findings)
    except InputError as doubt:
        raise InputError(doubt.cause, _next_steps("COLUMN", row)) from None
    if key:
        ids, named = person_ids(frame, key).drop_nulls(), ",".join(key)
        counts = f": {ids.n_unique():,} people have {len(ids):,} {row}s" if known is None else ""
        raise InputError(
            f"{named!r} seems to say who a person is, and it repeats{counts}. Someone with several "
            f"{row}s would be protected less than promised.",
            _next_steps(repr(named), row),
        )


def _finding(
    column: pl.Series, is_mined: bool, known: Mapping[str, Finding] | None
) -> Finding | None:
    """A column that was declared as a value is an id only if its header says whose."""
    if is_mined and not Header.of(column.name).may_name_person:
        return None
    finding = recognise(column.name, column) if known is None else known.get(column.name)
    return None if finding and is_mined and finding.link is Link.UNLABELLED else finding


def _next_steps(column: str, row: str) -> str:
    return (
        f"Add --person {column} to keep one {row} for each person, or bring a table that has only "
        f"one. To protect {row}s and not people, add --count-rows."
    )
