"""The checker's tests of recoded values, for a table in parts. No recoder's count is used here."""

from collections.abc import Iterator

import polars as pl

from karakasa.anonymity import checker
from karakasa.anonymity.generalization.truth import named_values, untrue_rows
from karakasa.anonymity.partitioned.facts import Facts
from karakasa.anonymity.partitioned.recoder import Recoder
from karakasa.anonymity.partitioned.tallies import PERSON, person_of
from karakasa.tables.large.parts import Frame, Parts


def recoding_faults(rows: Parts, final: Parts, recoder: Recoder, facts: Facts) -> Iterator[str]:
    """Labels that are false of their `rows`, and values in `final` that too few people hold."""
    k, truthful = facts.promise.k, facts.settings.truthful
    listed = [name for name in facts.quasi if facts.is_listed(name)]

    def label_faults(frame: Frame) -> tuple[int, list[str]]:
        labels, faults = recoder.released(frame), []
        # A number stands as itself only for a whole group, whose rows lie in one part.
        for name in (name for name in facts.quasi if name not in listed):
            named = named_values(labels[name], frame[name]).to_frame()
            faults += checker.rare_texts(named, frame, person_of(frame), k)
        return untrue_rows(frame, labels, facts.hierarchies), faults

    found = list(rows.each(label_faults, "Checking")) if truthful else []
    if untrue := sum(count for count, _ in found):
        yield f"the labels of {untrue:,} rows are not true of them"
    yield from dict.fromkeys(fault for _, faults in found for fault in faults)

    for name in listed:
        shown, holders = _different(final, name), _holders(rows, name, k)
        given = name in facts.hierarchies
        named = named_values(shown, holders[name], given=given) if truthful else shown
        yield from checker.rare_texts(named.to_frame(), holders, person_of(holders), k)


def _different(parts: Parts, name: str) -> pl.Series:
    return pl.concat(parts.each(lambda frame: frame[name].unique(), "Checking")).unique()


def _holders(rows: Parts, name: str, k: int) -> Frame:
    """A row for each holder of each true value, up to k: all that the checker needs to see."""

    def at_most_k(frame: Frame) -> Frame:
        held = frame.select(name, PERSON).unique() if PERSON in frame else frame.select(name)
        held = held.sort(name)
        return held.filter(held[name].ne_missing(held[name].shift(k)))

    return pl.concat(rows.map(at_most_k).regrouped([name]).each(at_most_k, "Checking"))
