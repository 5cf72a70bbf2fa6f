"""What to tell the user about a release, in sentences that hold no cell's value."""

from collections.abc import Iterator, Mapping

import polars as pl

from karakasa.anonymity.auditing.measures import Measures
from karakasa.anonymity.plan import Role
from karakasa.anonymity.promise import Promise
from karakasa.anonymity.roles import Roles

NOTHING_LEFT = (
    "Nothing would be left of the quasi-identifiers: the only way found to keep this promise is to "
    "make every row alike."
)


def role_notes(roles: Roles, rows: int, blanks: int, people: int, l: int) -> Iterator[str]:
    """What was dropped, who the people are, and what is unprotected. `blanks` rows have no id."""
    dropped: dict[str, list[str]] = {}
    for name in roles.having(Role.DROP):
        dropped.setdefault(roles.decisions[name].reason, []).append(name)
    for reason, names in dropped.items():
        yield f"Dropped {', '.join(names)} ({reason})."
    if key := roles.person:
        fate = "replaced by random pseudonyms" if roles.having(Role.PSEUDONYM) else "dropped"
        yield (
            f"Took {', '.join(key)} as the person ({roles.decisions[key[0]].reason}): k counts "
            f"{people:,} people, not {rows:,} rows. It is {fate}."
        )
        if blanks:
            yield f"Rows with no {key[0]} ({blanks:,}) are counted as one person's."
    for name in roles.having(Role.GUARDED) if l > 1 else ():
        yield (
            f"{name} is recoded, and no group's members all share one true value of it. "
            f"--sensitive {name} would release it unchanged."
        )
    if kept := roles.having(Role.KEEP):
        yield f"Kept unchanged and unprotected: {', '.join(kept)}."


def shortened_note(name: str) -> str:
    return f"Shortened {name}, since too few people share a whole postcode."


def nothing_left(before: pl.DataFrame, after: pl.DataFrame, people: int, k: int) -> bool:
    """A single group is a result only if there were too few people for two, or all were alike."""
    if any(column.n_unique() > 1 for column in after):
        return False
    if all(value in (None, "*") for value in after.row(0)):
        return True
    return people >= 2 * k and any(column.n_unique() > 1 for column in before)


def blank_notes(
    before: pl.DataFrame, after: pl.DataFrame, rows: int, promise: Promise
) -> Iterator[str]:
    """The columns that came out mostly blank, from each one's count of blanks."""
    for name, blanks in after.row(0, named=True).items():
        if blanks - before[name].item() > rows / 2:
            yield (
                f"{name} is blank in {blanks / rows:.0%} of rows, since few of its values are "
                f"held by {promise.k} people. Group or round them first."
            )


def outcome_notes(
    before: pl.DataFrame,
    after: pl.DataFrame,
    commonest: Mapping[str, int],
    rows: int,
    promise: Promise,
    measures: Measures,
) -> Iterator[str]:
    """What the protection cost beyond the expected, from the quasi-identifiers' values.

    `commonest` counts, among the source's `rows`, those of each secret's commonest band.
    """
    if emptied := [c.name for c in after if c.n_unique() == 1 < before[c.name].n_unique()]:
        yield f"Only one value is left in {', '.join(emptied)}. Fewer quasi-identifiers keep more."
    for name, count in commonest.items():
        yield from _rarity_notes(name, count, rows, promise, measures)


def _rarity_notes(
    name: str, commonest: int, rows: int, promise: Promise, measures: Measures
) -> Iterator[str]:
    """Whether a secret, whose commonest band has so many of the rows, forced large groups."""
    if promise.l > 1:
        # Every group needs l - 1 rows from outside the commonest value.
        uncommon = rows - commonest
        if (least_mean := rows * (promise.l - 1) / uncommon) > 1.25 * promise.k:
            yield (
                f"A rare value of {name} forces large groups: only {uncommon / rows:.1%} "
                f"of rows differ from its commonest, so groups must average {least_mean:,.0f} rows "
                f"or more (they average {measures.rows / measures.classes:,.0f}). -l 1 lifts this, "
                "but then a group can give its members' value away."
            )
