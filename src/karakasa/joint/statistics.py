"""Means, variances and correlations of two sides' rows. See docs/protocols/joint-table.md."""

from dataclasses import replace

import numpy as np

from karakasa.crypto.transfer import Session
from karakasa.errors import InputError
from karakasa.joint.link import Link
from karakasa.joint.meeting import Outcome, meet, own_people, own_rows, schema_option
from karakasa.joint.standouts import hides_everyone, isolating, without_small_cells
from karakasa.joint.terms import MIN_PEOPLE, Terms, check_min_people, schema_facts
from karakasa.joint.totals import allowed_by_both, totals
from karakasa.mining.moments import Statistics, check_width, moments, summarise
from karakasa.tables.encoding import Flags, Floats, as_numbers
from karakasa.tables.one_row_each import Counting
from karakasa.tables.read import TableLike
from karakasa.tables.schema import MAX_MAGNITUDE, Numbers, SchemaLike, read_schema
from karakasa.tables.table import Names

_WITHHELD = (
    "Some figures are withheld: a side has too few people behind them, or a few rows with a blank "
    "or a rare value that they would single out."
)
_FEWER_ROWS = "A column with blanks is correlated over the rows that have none: {:,.0f} or more."


def stats(
    data: TableLike,
    link: Link,
    *,
    schema: SchemaLike,
    columns: Names = None,
    min_people: int = MIN_PEOPLE,
    person: str | None = None,
    count_rows: bool = False,
) -> Outcome[Statistics]:
    """Statistics of the numeric columns, wherever each side has enough people to hide in."""
    check_min_people(min_people)
    declared = read_schema(schema).select(columns)
    names = [name for name, column in declared.columns.items() if isinstance(column, Numbers)]
    if columns is not None and (others := [name for name in declared.columns if name not in names]):
        raise InputError(f"{others[0]!r} is not declared as a number.", "Count it with `table`.")
    check_width(len(names))
    rows = own_rows(data, declared)
    values = np.column_stack([as_numbers(rows.frame[rows.find(name)]) for name in names])
    if (too_large := (np.abs(values) > MAX_MAGNITUDE).any(axis=0)).any():
        raise InputError(
            f"Column {names[too_large.argmax()]!r} holds a number beyond ±{MAX_MAGNITUDE:g}.",
            "Correct it, or use a larger unit.",
        )
    values = values[own_people(rows, declared.columns, link, Counting(person, count_rows))]
    terms = Terms.of(
        "stats",
        schema_facts(declared.select(names)),
        columns=",".join(names) if columns else None,
        min_people=min_people,
        count_rows=count_rows,
    )
    reveals = [
        f"to both sides, for each of {', '.join(names)} that each side has in at least "
        f"{min_people} rows, unless fewer stand out in it: the other side's count, mean and "
        "variance"
    ]
    if len(names) > 1:
        reveals.append(
            "the other side's correlations, and its counts, means and variances over the rows "
            f"that they use, unless that would set under {min_people} rows apart"
        )
    reveals.append(
        "where a figure is withheld that we could give, that the other side has too few rows for "
        "it, or a few with a blank or a rare value"
    )

    def work(session: Session) -> Statistics:
        shown, complete = _agree_what_to_show(session, values, min_people)
        # Sums of squares keep their precision when they are taken about the pooled mean.
        own = np.array([(~np.isnan(values)).sum(axis=0), np.nansum(values, axis=0)])
        count, total = totals(session.channel, own, np.tile(shown.diagonal(), (2, 1)))
        origins = np.nan_to_num(total / count.clip(min=1))
        centred, full = values - origins, ~np.isnan(values).any(axis=0)
        own = moments(centred)
        if not complete.all():
            over_all_rows = np.eye(len(names), dtype=bool) | np.outer(full, full)
            own = np.where(over_all_rows, own, moments(centred[complete]))
        sums = totals(session.channel, own, np.tile(shown, (4, 1, 1)))
        notes = [] if shown.all() else [_WITHHELD]
        if min_people > 1 and (fewer := sums[0][sums[0] < sums[0].diagonal()]).size:
            notes.append(_FEWER_ROWS.format(fewer.min()))
        return replace(summarise(names, sums, origins=origins), notes=tuple(notes))

    return meet(link, terms, reveals, work, schema_option(schema))


def _agree_what_to_show(session: Session, values: Floats, min_people: int) -> tuple[Flags, Flags]:
    """The columns (on the diagonal) and pairs that both sides can show, and our complete rows.

    All pairs with a blank use those rows. With each over its own, differences would isolate blanks.
    """
    given, width = ~np.isnan(values), values.shape[1]
    if min_people <= 1:
        pairs = given.T.astype(np.float32) @ given
        return allowed_by_both(session, pairs >= min_people), np.ones(len(values), bool)
    alone = np.array([hides_everyone(own[~np.isnan(own)], min_people) for own in values.T])
    blanks = len(values) - given.sum(axis=0)
    # With about as few rows as columns, the products would nearly determine the rows.
    long_enough = len(values) - blanks >= min_people * width
    hides_blanks = (blanks == 0) | (blanks >= min_people)
    paired = allowed_by_both(session, alone & long_enough & hides_blanks)
    if given[:, paired].all(axis=1).sum() < min_people * paired.sum():
        paired &= blanks == 0
    allowed, complete = np.diag(alone), np.asarray(given[:, paired].all(axis=1))
    if paired.sum() > 1:
        allowed[np.ix_(paired, paired)] = _pairs(values[:, paired], complete, min_people)
    return allowed_by_both(session, allowed), complete


def _pairs(values: Floats, complete: Flags, min_people: int) -> Flags:
    """Which of these columns (on the diagonal) and pairs hide everyone."""
    allowed = _pairs_within(values, complete, min_people)
    if complete.all():
        return allowed
    full = ~np.isnan(values).any(axis=0)
    allowed[np.ix_(full, full)] = without_small_cells(values[:, full], min_people)
    # Every sum of products is also one over all rows, of two of these columns.
    filled = np.where(complete[:, None] | full, values, values[complete].mean(axis=0))
    kept = ~isolating(np.column_stack([complete, filled]), min_people)[1:]
    return allowed & np.outer(kept, kept)


def _pairs_within(values: Floats, complete: Flags, min_people: int) -> Flags:
    """`_pairs`, if each is taken over the `complete` rows."""
    inside = values[complete]
    # A column's own sums, less those in a pair, are the sums over its other rows.
    outside = (own[~np.isnan(own)] for own in values[~complete].T)
    splits_safely = [
        hides_everyone(within, min_people) and (not len(rest) or hides_everyone(rest, min_people))
        for within, rest in zip(inside.T, outside, strict=True)
    ]
    kept = ~isolating(inside, min_people)
    joins = kept & splits_safely
    allowed = np.outer(joins, joins) & without_small_cells(inside, min_people)
    np.fill_diagonal(allowed, kept)
    return allowed
