"""From recoded parts to sorted rows that have passed the check.

Rows that keep the promise nowhere are pooled into one group: those of a part that cannot keep it
alone, and classes that fail once equal groups from different parts are taken together. If the pool
fails too, ever more classes are added to it. All rows together keep the promise, so this ends.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from karakasa.anonymity import checker
from karakasa.anonymity.auditing.measures import Measures
from karakasa.anonymity.constraint import constraint_of, passing
from karakasa.anonymity.finishing import sort_keys
from karakasa.anonymity.partitioned.checking import recoding_faults
from karakasa.anonymity.partitioned.facts import Facts, secret
from karakasa.anonymity.partitioned.measuring import class_of, measure_sorted
from karakasa.anonymity.partitioned.recoder import STRAY, Recoder
from karakasa.anonymity.partitioned.tallies import PERSON
from karakasa.tables.large.parts import Frame, Parts, own
from karakasa.tables.people import dense_codes

GROWTH = 3  # in the number of classes that join a pool, each time that it fails


@dataclass(frozen=True)
class Settled:
    """`recoded` still has the true values, in no order. `final` is the release."""

    recoded: Parts
    final: Parts
    measures: Measures
    pooled: int


def settle(recoded: Parts, recoder: Recoder, facts: Facts) -> Settled:
    """Sort and check, and pool what fails, until nothing does."""
    failed: set[int] = set()
    helpers = 0
    while True:
        rows, pooled = _pool(recoded, recoder, sorted(failed), helpers)
        final = _sorted(rows, recoder, facts)
        measures, failing = measure_sorted(
            final,
            facts.gauge,
            lambda found: bool(facts.shortfalls(found)),
            lambda frame: _failing_classes(frame, facts),
        )
        faults = facts.shortfalls(measures)
        if not faults or pooled == facts.rows or helpers > facts.rows:
            break
        failed |= failing
        if pooled or not failing:
            helpers = GROWTH * helpers or 1
    if measures.rows != facts.rows:
        faults.append(f"it has {measures.rows:,} rows, and the source has {facts.rows:,}")
    checker.insist([*faults, *recoding_faults(rows, final, recoder, facts)])
    return Settled(rows, final.select(facts.schema), measures, pooled)


def _pool(
    recoded: Parts, recoder: Recoder, failed: Sequence[int], helpers: int
) -> tuple[Parts, int]:
    """Strays, `failed` classes and this many others as one group, and its size."""

    def first_classes(frame: Frame) -> pl.Series:
        return class_of(recoder.released(frame.filter(~pl.col(STRAY)))).unique().bottom_k(helpers)

    joining = pl.Series(failed, dtype=pl.UInt64)
    if helpers:
        joining.append(pl.concat(recoded.each(first_classes)).unique().bottom_k(helpers))

    def joins(frame: Frame) -> pl.Series:
        if joining.is_empty():
            return frame[STRAY]
        return frame[STRAY] | class_of(recoder.released(frame)).is_in(joining.implode())

    pool = recoded.map(lambda frame: frame.filter(joins(frame))).stored("Checking")
    if not pool.rows:
        return recoded, 0
    shared = recoder.as_one_group(pool)

    def with_pool(frame: Frame) -> Frame:
        inside = joins(frame)
        return frame.with_columns(
            pl.when(inside).then(pl.lit(value).first()).otherwise(name).alias(name)
            for name, value in shared.items()
        )

    return recoded.map(with_pool), pool.rows


def _sorted(rows: Parts, recoder: Recoder, facts: Facts) -> Parts:
    """The released columns in order of their values, beside what the checker needs."""

    def release(frame: Frame) -> Frame:
        hidden = [secret(name) for name in facts.edges] + [PERSON] * (PERSON in frame.columns)
        truths = [pl.col(name).alias(_true(name)) for name in facts.edges if name in facts.quasi]
        kept = facts.with_secrets(frame).select(*facts.schema, *hidden, *truths)
        return kept.with_columns(recoder.released(frame))

    return rows.map(release).sorted(sort_keys(facts.schema, facts.quasi))


def _true(name: str) -> str:
    return own(f"true {name}")


def _failing_classes(final: Frame, facts: Facts) -> list[int]:
    """The classes that the groupers' own test fails. It is a little stricter than the checker."""
    classes = class_of(final.select(facts.quasi))
    truths = (pl.col(_true(name)).alias(name) for name in facts.edges if name in facts.quasi)
    subjects = facts.subjects(final.with_columns(truths))
    passes = passing(constraint_of(facts.promise, subjects, facts.shares), dense_codes(classes))
    return classes.unique().sort().gather(np.flatnonzero(~passes)).to_list()
