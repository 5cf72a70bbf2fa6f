"""What every part must know of the whole table, found and checked before any long work."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity import checker, postcodes, summary
from karakasa.anonymity.auditing.measures import Measures
from karakasa.anonymity.partitioned.measuring import Gauge, measure_crowds
from karakasa.anonymity.partitioned.tallies import (
    PERSON,
    TooManyValuesError,
    count_people,
    person_of,
    tally,
    with_person,
)
from karakasa.anonymity.plan import ColumnPlan, Role
from karakasa.anonymity.preparation import insist_on_reach
from karakasa.anonymity.promise import Promise, Subjects
from karakasa.anonymity.roles import RECODED, SECRET, UNCHANGED, Roles, assign_roles
from karakasa.anonymity.settings import Settings
from karakasa.anonymity.subjects import band_edges, edges_of, subjects_of
from karakasa.tables.kinds.strays import measured
from karakasa.tables.large.judging import MOST_ROWS, findings_of, judge
from karakasa.tables.large.parts import Frame, Parts, own
from karakasa.tables.large.table import LargeTable
from karakasa.tables.positions import positions
from karakasa.tables.table import Kind, Names, kind_of


@dataclass(frozen=True)
class Facts:
    """`schema` has the columns to release, in order. `edges` names every secret, with its bands.

    `values` gives a secret's numbers, where it is released as text such as `<0.5`.
    `bands` tallies each secret's bands. `whole` is each secret's distribution, if t is promised.
    """

    schema: pl.Schema
    quasi: tuple[str, ...]
    codes: tuple[str, ...]
    target: str | None
    hierarchies: Mapping[str, Path]
    promise: Promise
    settings: Settings
    rows: int
    people: int
    edges: Mapping[str, pl.Series | None]
    values: Mapping[str, pl.Expr]
    bands: Mapping[str, Frame]
    whole: Mapping[str, Frame] | None
    most_values: int

    def is_category(self, name: str) -> bool:
        return name in self.codes or kind_of(self.schema[name]) is Kind.CATEGORY

    def is_listed(self, name: str) -> bool:
        """Whether every different value of a quasi-identifier is counted."""
        return self.is_category(name) or name in self.hierarchies

    @property
    def shares(self) -> list[NDArray[np.float64]] | None:
        """For `constraint_of`, together with `subjects`."""
        if self.whole is None:
            return None
        return [(one["weight"] / one["weight"].sum()).to_numpy() for one in self.whole.values()]

    def subjects(self, frame: Frame) -> Subjects:
        """One part's people and secrets. Values are coded as in the whole table."""
        frame = frame.with_columns(**self.values)
        subjects = subjects_of(frame, person_of(frame), self.edges)
        if self.whole is None:
            return subjects
        secrets = (
            replace(one, values=positions(frame[one.name], self.whole[one.name]["value"]))
            for one in subjects.secrets
        )
        return replace(subjects, secrets=tuple(secrets))

    def with_secrets(self, frame: Frame) -> Frame:
        """Add what the checker needs of each secret: its values for t, and else only its bands."""
        for name, starts in self.edges.items():
            value = self.values.get(name, pl.col(name))
            form = value if self.whole else _band(value, starts)
            frame = frame.with_columns(form.alias(secret(name)))
        return frame

    @property
    def gauge(self) -> Gauge:
        """Measures rows that are `with_secrets`."""
        names = [secret(name) for name in self.edges]
        gauge = Gauge(self.quasi, names, self.promise.l, self.most_values)
        if self.whole is None:
            return gauge
        bands = {secret(name): partial(_band, starts=one) for name, one in self.edges.items()}
        return replace(gauge, bands=bands, whole=dict(zip(names, self.whole.values(), strict=True)))

    def shortfalls(self, measures: Measures) -> list[str]:
        """What `gauge` measured, against the promise."""
        named = dict(zip(self.edges, measures.sensitive.values(), strict=True))
        return list(checker.shortfalls(replace(measures, sensitive=named), self.promise))


def secret(name: str) -> str:
    return own(f"secret {name}")


def roles_in_parts(
    table: LargeTable,
    named: Mapping[Role, Names],
    planned: Mapping[str, ColumnPlan],
    *,
    must_know_person: bool = True,
) -> Roles:
    """See `assign_roles`."""
    findings = findings_of(table, table.head.frame.columns)
    options: dict[str, Any] = {"findings": findings, "must_know_person": must_know_person}
    linking = {} if named.get(Role.PERSON) else findings
    return judge(table, linking, lambda sample: assign_roles(sample, named, planned, **options))


def gather_facts(
    table: LargeTable, roles: Roles, settings: Settings, hierarchies: Mapping[str, Path]
) -> tuple[Parts, Facts, list[str]]:
    """The columns to release with each row's `PERSON`, the facts about them, and notes."""
    names, key, most = roles.having(*RECODED, *UNCHANGED), roles.person, table.budget.most_values
    secrets = roles.having(*SECRET, Role.GUARDED)
    promise = settings.promise(has_secrets=bool(secrets))
    parts, people, blanks = table.parts.select(names), table.parts.rows, 0
    if key:
        parts = table.parts.map(lambda frame: with_person(frame, key).select(*names, PERSON))
        parts = parts.stored()
        blanks = min(table.parts.select(key).null_count().row(0))
        people = count_people(parts)
    notes = [*table.head.notes, *summary.role_notes(roles, parts.rows, blanks, people, promise.l)]
    if people == parts.rows:
        parts = parts.select(names)
    for name in () if settings.truthful else roles.codes:
        if shorter := _shortened(parts, name, promise.k, most):
            parts = shorter
            notes.append(summary.shortened_note(name))

    schema = next(parts.only(0).each(lambda frame: frame.select(names).schema))
    texts = (name for name in secrets if schema[name] == pl.String)
    values = {name: one for name in texts if (one := _numbers(parts, name, most)) is not None}
    true_values = parts.map(lambda frame: frame.with_columns(**values))
    edges, bands, whole = {}, {}, {}
    for name in secrets:
        is_category = kind_of(schema[name]) is Kind.CATEGORY and name not in values
        edges[name], whole[name] = _spread(true_values, name, is_category, promise, most)
        bands[name] = tally(true_values, name, most, value=_band(pl.col(name), edges[name]))
    facts = Facts(
        schema=schema,
        quasi=tuple(roles.having(*RECODED)),
        codes=tuple(roles.codes),
        target=next(iter(roles.having(Role.TARGET)), None),
        hierarchies=hierarchies,
        promise=promise,
        settings=settings,
        rows=parts.rows,
        people=people,
        edges=edges,
        values=values,
        bands=bands,
        whole=None if promise.t is None else whole,
        most_values=most,
    )
    if secrets or people < promise.k:
        (everyone,) = measure_crowds(parts.map(facts.with_secrets), facts.gauge).values()
        insist_on_reach(facts.shortfalls(everyone), people)
    return parts, facts, notes


def _band(value: pl.Expr, starts: pl.Series | None) -> pl.Expr:
    return value if starts is None else checker.band_of(value, starts)


def _numbers(parts: Parts, name: str, most: int) -> pl.Expr | None:
    """The numbers in a text column, if it holds measurements."""
    cells = tally(parts, name, most)["value"].drop_nulls().shuffle(seed=0)
    numbers = measured(cells)
    return None if numbers.dtype == pl.String else pl.col(name).replace_strict(cells, numbers)


def _spread(
    parts: Parts, name: str, is_category: bool, promise: Promise, most: int
) -> tuple[pl.Series | None, Frame]:
    """A secret's band edges and its distribution. Only t needs every value of a number."""
    l = promise.l
    try:
        counts = tally(parts, name, most)
    except TooManyValuesError:
        if is_category or promise.t is not None:
            raise
        sample = parts.select([name]).sample(MOST_ROWS)
        return sample.whole(lambda frame: band_edges(frame[name], l)), pl.DataFrame()
    present = counts.drop_nulls("value")
    edges = None if is_category else edges_of(present["value"], present["rows"], l)
    return edges, counts.select("value", "weight")


def _shortened(parts: Parts, name: str, k: int, most: int) -> Parts | None:
    text = pl.col(name).cast(pl.String)
    width = max(parts.each(lambda frame: frame.select(text.str.len_chars().max()).item() or 0))

    def shortened(length: int) -> Parts:
        return parts.map(lambda rows: rows.with_columns(postcodes.cut(rows[name], length, width)))

    def holders(length: int) -> pl.Series:
        try:
            return tally(shortened(length), name, most).drop_nulls()["people"]
        except TooManyValuesError:
            return pl.Series([1])  # as good as saying that too few people share each

    length = postcodes.releasable_length(holders, width, k)
    return None if length is None else shortened(length)
