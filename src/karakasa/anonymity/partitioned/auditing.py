"""`audit` for a table in parts."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.auditing import examine, risk
from karakasa.anonymity.auditing.findings import Audit
from karakasa.anonymity.partitioned.measuring import Gauge, class_of, measure_sorted
from karakasa.anonymity.partitioned.tallies import PERSON, count_people, tally, with_person
from karakasa.anonymity.release import ReleaseManifest
from karakasa.tables.large.judging import findings_of, judge
from karakasa.tables.large.parts import Frame, Parts
from karakasa.tables.large.passes import written
from karakasa.tables.large.table import LargeTable
from karakasa.tables.table import Names

# Different values are counted from this many of their least hashes: exactly, if there are fewer,
# and otherwise with a standard error of 0.4%.
SKETCH = 2**16
_ESTIMATED = "The table was measured in parts. Every figure is exact but the causes of risk."

Hashes = NDArray[np.uint64]


def audit_large(
    table: LargeTable,
    manifest: ReleaseManifest | None,
    quasi: Names,
    sensitive: Names,
    person: Names,
    options: examine.Options,
) -> Audit:
    """See `audit`. The table must have been opened with `keep_written`."""
    known, secrets = examine.roles_of(table.head, quasi, sensitive, manifest)
    others = [name for name in table.head.frame.columns if name not in (*known, *secrets)]
    findings = findings_of(table, others)
    key, notes = judge(
        table,
        findings if person is None else {},
        lambda sample: examine.person_of(sample, person, manifest, findings),
    )
    examine.refuse_two_roles(known, secrets, key)
    notes = [*table.head.notes, *notes, *examine.spelling_notes(_respelled(table, known))]

    def as_seen(frame: Frame) -> Frame:
        cells = (pl.col(written(name)).alias(name) for name in known)
        return with_person(frame, key).select(*cells, *secrets, *[PERSON] * bool(key))

    parts, most = table.parts.map(as_seen).stored(), table.budget.most_values
    people = count_people(parts) if key else parts.rows
    if not (repeats := people < parts.rows):
        parts = parts.select([*known, *secrets])
    whole = {name: tally(parts, name, most).select("value", "weight") for name in secrets}
    gauge = Gauge(known, secrets, options.l, most, whole=whole)
    measures, _ = measure_sorted(parts.sorted(known), gauge)
    histories = _unique_histories(parts, known) if repeats else None
    found = examine.Found(known, key, people, measures, _causes(parts, known), histories)
    return examine.conclude(found, options, manifest, findings, [*notes, table.note, _ESTIMATED])


def _respelled(table: LargeTable, names: Sequence[str]) -> list[str]:
    """The columns in which some part writes one value in several ways."""

    def varied(frame: Frame) -> set[str]:
        return {n for n in names if frame[written(n)].n_unique() > frame[n].n_unique()}

    found = set[str]().union(*table.parts.each(varied))
    return [name for name in names if name in found]


def _unique_histories(parts: Parts, quasi: Sequence[str]) -> int:
    """A sum of hashes, which wraps round, stands for the classes of all of a person's rows."""

    def by_person(frame: Frame) -> Frame:
        return frame.group_by(PERSON).agg(pl.sum("history"))

    def counted(frame: Frame) -> Frame:
        return by_person(frame).group_by("history").len()

    steps = parts.map(lambda rows: by_person(rows.select(PERSON, history=class_of(rows[quasi]))))
    histories = steps.regrouped([PERSON]).map(counted).regrouped(["history"])
    return sum(
        histories.each(lambda frame: int((frame.group_by("history").sum()["len"] == 1).sum()))
    )


def _causes(parts: Parts, quasi: Sequence[str]) -> tuple[risk.Cause, ...]:
    """The average risk is taken as classes over rows, or over the people in each class summed."""

    def sketch(frame: Frame) -> list[Hashes]:
        keys = [key for pair in risk.keys_of(frame, quasi) for key in pair]
        sketches = [_least(pl.Series(key).hash().to_numpy()) for key in keys]
        if PERSON in frame.columns:
            owners = frame[PERSON].to_numpy()
            sketches += (_least(pl.Series(key + owners).hash().to_numpy()) for key in keys)
        return sketches

    totals: list[Hashes] = []
    for part in parts.each(sketch, "Measuring"):
        totals = [_least(np.concatenate(both)) for both in zip(totals or part, part, strict=True)]
    counts = [
        len(least)
        if len(least) < SKETCH
        else min(parts.rows, round(SKETCH * 2**64 / int(least[-1])))
        for least in totals
    ]
    classes, members = counts[: 2 * len(quasi)], counts[2 * len(quasi) :]
    risks = np.minimum(1, np.divide(classes, members or parts.rows)).tolist()
    return risk.ranked(map(risk.Cause, quasi, classes[::2], risks[::2], risks[1::2]))


def _least(hashes: Hashes) -> Hashes:
    ordered = np.sort(hashes)
    return np.array(ordered[np.append(True, ordered[1:] != ordered[:-1])][:SKETCH])
