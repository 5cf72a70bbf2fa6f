"""`match`: the ids that two lists share, their number, or a sum over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from pydantic import Field

from karakasa.crypto.blocks import Words
from karakasa.crypto.garbling import open_circuit
from karakasa.crypto.transfer import Session
from karakasa.errors import InputError, suggest
from karakasa.formats import Record
from karakasa.joint import amounts, intersection
from karakasa.joint.ids import MAX_IDS, Ids, read_ids
from karakasa.joint.link import Link
from karakasa.joint.meeting import Outcome, meet, own_people
from karakasa.joint.terms import MIN_PEOPLE, Terms, check_min_people
from karakasa.tables.one_row_each import Counting
from karakasa.tables.read import TableLike
from karakasa.tables.table import fold

Learner: TypeAlias = Literal["both", "listener", "connector"]


@dataclass(frozen=True)
class Matches:
    """How many distinct ids matched, with our `rows` that hold them or their `sum`.

    None is what was not asked for, was withheld, or went only to the other side.
    """

    own_ids: int
    their_ids: int
    count: int | None = None
    sum: Decimal | None = None
    rows: Any = None


class _List(Record):
    """What is public about a side's list."""

    ids: int = Field(ge=1, le=MAX_IDS)
    has_values: bool


def learns(link: Link, learner: Learner) -> bool:
    """Whether our end of `link` gets the result."""
    return learner in ("both", "listener" if link.listen else "connector")


def match(
    data: TableLike,
    link: Link,
    *,
    on: str | Sequence[str],
    count_only: bool = False,
    sum: str | None = None,
    learner: Learner = "both",
    min_people: int | None = None,
    person: str | None = None,
    count_rows: bool = False,
) -> Outcome[Matches]:
    """Intersect our ids with the other side's. `count_only` and `sum` show no id to anyone.

    Both sides name the column to `sum`, and whichever has it contributes its values. Their
    threshold counts ids, so `person` keeps one id for each person, with all its rows.
    """
    shows_ids = sum is None and not count_only
    counting = Counting(person, count_rows)
    _check_options(count_only, sum, learner, min_people, counting)
    least = MIN_PEOPLE if min_people is None else min_people
    ids = read_ids(data, on)
    column = {fold(name): name for name in ids.table.frame.columns}.get(fold(sum)) if sum else None
    if not shows_ids:
        ids = _one_id_each(ids, column, link, counting)
    if not shows_ids and len(ids) < least:
        raise InputError(
            f"A list of {len(ids)} ids is too short to hide in; --min-people is {least}.",
            "Bring a longer list, or agree on a lower --min-people.",
        )
    payloads = None if shows_ids else amounts.payloads(ids, column)
    terms = Terms.of(
        "match",
        ids.facts,
        on=ids.on,
        count_only=count_only,
        sum=sum and fold(sum),
        learner=learner,
        min_people=None if shows_ids else least,
        count_rows=count_rows,
    )
    we_learn = learns(link, learner)
    they_learn = learner == "both" or not we_learn

    def work(session: Session) -> Matches:
        own = _List(ids=len(ids), has_values=column is not None)
        session.channel.send_record(own)
        theirs = session.channel.receive_record(_List)
        # Asking costs more for each id than answering, so where it is free the shorter list asks.
        we_ask = (own.ids, session.leads) < (theirs.ids, not session.leads)
        if payloads is None:
            return _which(session, ids, theirs.ids, we_ask, we_learn, they_learn)
        if sum is not None and not (own.has_values or theirs.has_values):
            advice = suggest(sum, ids.table.frame.columns)
            raise InputError(f"Neither side has a column {sum!r}.", advice)
        shares = _shares(session, ids, payloads, own, theirs, we_ask)
        circuit = open_circuit(session)
        return Matches(
            own.ids, theirs.ids, *amounts.open_totals(circuit, shares, least, we_learn, they_learn)
        )

    their_output = ["-o", "OUT.csv"] if shows_ids and they_learn else []
    return meet(link, terms, _reveals(shows_ids, sum, learner, least), work, their_output)


def _one_id_each(ids: Ids, summed: str | None, link: Link, counting: Counting) -> Ids:
    """Ids such as visit or order numbers would let one person pass for several."""
    values = [] if summed is None else [summed]
    is_bare_list = len(set(ids.table.frame.columns) - set(values)) == 1
    if is_bare_list and counting.person is None:
        return ids
    return ids.only(own_people(ids.first_rows(), values, link, counting, row="id"))


def _check_options(
    count_only: bool, sum: str | None, learner: str, min_people: int | None, counting: Counting
) -> None:
    if count_only and sum is not None:
        raise InputError("Give --count-only or --sum, not both.", "--sum gives the count too.")
    if sum is not None and not sum.strip():
        raise InputError("--sum names no column.")
    if learner not in get_args(Learner):
        raise InputError(f"{learner!r} is not a learner.", suggest(learner, get_args(Learner)))
    if min_people is not None:
        check_min_people(min_people)
        if not count_only and sum is None:
            raise InputError("--min-people applies only with --count-only or --sum.")
    if counting != Counting() and not count_only and sum is None:
        raise InputError("--person and --count-rows apply only with --count-only or --sum.")


def _reveals(shows_ids: bool, sum: str | None, learner: Learner, least: int) -> list[str]:
    whom = "both sides" if learner == "both" else f"the {learner} alone"
    lines = ["to both sides, how many distinct ids each list has"]
    if shows_ids:
        return [*lines, f"to {whom}, the ids that are on both lists", "nothing of any other id"]
    lines.append(f"to {whom}, how many ids are on both lists, if none or at least {least} are")
    if sum is not None:
        lines.append(
            f"to {whom}, the sum of {sum} over those ids, if at least {least} of them have a value "
            "other than 0 on each side that has the column; such a side may tell from a sum of few "
            "or unusual values whose they are"
        )
    return [*lines, "if a figure is withheld, that too few are behind it", "no id"]


def _which(
    session: Session, ids: Ids, their_ids: int, we_ask: bool, we_learn: bool, they_learn: bool
) -> Matches:
    if we_learn and (we_ask or not they_learn):
        matched = intersection.ask_which(session, ids.digests, their_ids)
        if they_learn:
            intersection.tell_which(session, ids.digests, matched)
    else:
        intersection.answer_which(session, ids.digests, their_ids)
        if not we_learn:
            return Matches(len(ids), their_ids)
        matched = intersection.hear_which(session, ids.digests)
    return Matches(len(ids), their_ids, int(matched.sum()), rows=ids.rows_of(matched))


def _shares(
    session: Session, ids: Ids, payloads: Words, own: _List, theirs: _List, we_ask: bool
) -> Words:
    """Each side that has values asks in turn. With no values, one pass gives the count."""
    turns, length = [we_ask], amounts.COUNT_WORDS
    if own.has_values or theirs.has_values:
        in_order = (session.leads, not session.leads)
        turns = [ours for ours in in_order if (own if ours else theirs).has_values]
        length = amounts.SUM_WORDS
    return np.array(
        [
            intersection.ask_sum(session, ids.digests, payloads, theirs.ids)
            if ours
            else intersection.answer_sum(session, ids.digests, length, theirs.ids)
            for ours in turns
        ]
    )
