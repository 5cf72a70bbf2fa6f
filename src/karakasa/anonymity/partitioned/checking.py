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
        labels, faults = recoder.released(frame), list[str]()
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
        yield from _rare_texts(rows, final, name, facts)


def _rare_texts(rows: Parts, final: Parts, name: str, facts: Facts) -> Iterator[str]:
    """Up to k holders of each true value are brought into one part, which is all that it takes."""
    k, truthful = facts.promise.k, facts.settings.truthful
    shown = pl.concat(final.each(lambda frame: frame[name].unique(), "Checking")).unique()

    def holders(frame: Frame) -> Frame:
        held = frame.select(name, PERSON).unique() if PERSON in frame else frame.select(name)
        held = held.sort(name)
        return held.filter(held[name].ne_missing(held[name].shift(k)))

    def check(held: Frame) -> tuple[int, list[str]]:
        if truthful:
            named = named_values(shown, held[name], given=name in facts.hierarchies)
        else:
            named = shown.filter(shown.is_in(held[name].implode()))
        return len(named), list(checker.rare_texts(named.to_frame(), held, person_of(held), k))

    found = list(rows.map(holders).regrouped([name]).each(check, "Checking"))
    yield from dict.fromkeys(fault for _, faults in found for fault in faults)
    if not truthful and sum(count for count, _ in found) < shown.count():
        yield f"{name!r} shows a value that nobody holds"
