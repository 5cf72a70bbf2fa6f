"""Whose each row is: finding the column that says so, and counting people instead of rows."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.errors import InputError
from karakasa.tables.identifiers import Finding, Identifier, Link
from karakasa.tables.kinds.labels import folded
from karakasa.tables.positions import positions

Key: TypeAlias = tuple[str, ...]

# Rows with one name are one person's if they agree this often on some column on which two rows
# picked at random rarely do, such as a birth date or a postcode.
AGREEMENT = 0.5
CHANCE = 0.15


def person_codes(rows: pl.DataFrame, key: Sequence[str]) -> NDArray[np.int32] | None:
    """A code from 0 for each row's person, or None if every row is a different person.

    Rows with no id might all be one person's, so they are counted as that.
    """
    if not key:
        return None
    codes = dense_codes(person_ids(rows, key))
    return None if codes.max() + 1 == len(codes) else codes


def dense_codes(values: pl.Series) -> NDArray[np.int32]:
    """Each value's rank among the different values, from 0. A blank comes first."""
    if values.dtype == pl.String:  # ranking would sort every row's text
        return positions(values, values.unique().sort())
    ranks = values.rank("dense").cast(pl.Int32)
    return (ranks.fill_null(0) if values.has_nulls() else ranks - 1).to_numpy()


def holders(values: pl.Series, person: NDArray[np.int32] | None) -> pl.DataFrame:
    """Each different `value`, and how many `people` hold it."""
    rows = pl.DataFrame({"value": values})
    if person is not None:
        rows = rows.with_columns(person=person).unique()
    return rows.group_by("value").len("people")


def find_person(rows: pl.DataFrame, findings: Mapping[str, Finding]) -> Key:
    """The columns of the identifier that repeats, or none. Several candidates are an error."""
    for link in (Link.DECLARED, Link.UNLABELLED, Link.CONTACT):
        ids = {key: person_ids(rows, key) for key in candidate_keys(findings, link)}
        repeated = {key: one for key, one in ids.items() if _repeats(one)}
        # An id or an address that is different on every row shows that rows are people.
        one_row_each = link is not Link.UNLABELLED and any(
            key not in repeated and not one.has_nulls() for key, one in ids.items()
        )
        if link is Link.CONTACT:
            others = [rows[name] for name in rows.columns if not _is_name(findings.get(name))]
            repeated = {
                key: one
                for key, one in repeated.items()
                if not _is_name(findings[key[0]]) or (not one_row_each and _agree(one, others))
            }
        if repeated:
            return _the_only(repeated)
        if one_row_each:
            break
    return ()


def _is_name(finding: Finding | None) -> bool:
    return finding is not None and finding.kind is Identifier.NAME


def candidate_keys(findings: Mapping[str, Finding], link: Link) -> list[Key]:
    """Each candidate. The parts of a name make one."""
    linked = [name for name, finding in findings.items() if finding.link is link]
    names = tuple(name for name in linked if _is_name(findings[name]))
    return [(name,) for name in linked if name not in names] + ([names] if names else [])


def person_ids(rows: pl.DataFrame, key: Sequence[str]) -> pl.Series:
    """One value for each row, equal where the key is, whatever its spelling."""
    parts: list[pl.Series] = []
    for name in key:
        part = rows[name]
        if part.dtype == pl.String:
            part = folded(part.str.strip_chars())
        parts.append(part.alias(str(len(parts))))
    if len(parts) == 1:
        return parts[0]
    joined = pl.concat_str(parts, separator="\x1f", ignore_nulls=True)
    return pl.select(joined.replace("", None)).to_series()


def _repeats(ids: pl.Series) -> bool:
    present = ids.drop_nulls()
    return present.n_unique() < len(present)


def _agree(ids: pl.Series, others: Sequence[pl.Series]) -> bool:
    """Whether rows with the same id look like one person's, rather than namesakes'."""
    for other in others:
        pairs = pl.DataFrame({"id": ids, "value": other}).drop_nulls()
        shares = pairs["value"].unique_counts() / max(pairs.height, 1)
        if float((shares**2).sum()) <= CHANCE:
            same = pl.col("value") == pl.col("value").shift().over("id")
            if (pairs.select(same.mean()).item() or 0) >= AGREEMENT:
                return True
    return False


def _the_only(candidates: Mapping[Key, pl.Series]) -> Key:
    """The most complete candidate, provided that the rest sort the rows into the same people."""
    best = min(candidates, key=lambda key: candidates[key].null_count())
    for ids in candidates.values():
        both = pl.DataFrame({"best": candidates[best], "other": ids}).drop_nulls()
        if not both.n_unique() == both["best"].n_unique() == both["other"].n_unique():
            listed = " or ".join(repr(",".join(key)) for key in candidates)
            raise InputError(
                f"Several identifiers repeat, and each could be the person: {listed}.",
                "Say which with --person, so that people are counted and not rows.",
            )
    return best
