"""`anonymize` for a table in parts: partition by likeness, recode locally and check globally."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from karakasa.anonymity import summary
from karakasa.anonymity.finishing import manifest_of
from karakasa.anonymity.partitioned.facts import Facts, gather_facts, roles_in_parts
from karakasa.anonymity.partitioned.recoder import Recoder
from karakasa.anonymity.partitioned.settling import Settled, settle
from karakasa.anonymity.plan import Plan, Role
from karakasa.anonymity.preparation import hierarchy_files, insist_on_quasi
from karakasa.anonymity.release import Finished, Summary
from karakasa.anonymity.roles import unchanged_names
from karakasa.anonymity.settings import Settings
from karakasa.errors import UnreachableError
from karakasa.files import PathLike
from karakasa.tables.large.budget import FEWEST_ROWS, Memory
from karakasa.tables.large.choosing import needs_memory
from karakasa.tables.large.judging import two_values
from karakasa.tables.large.parts import Parts
from karakasa.tables.large.table import open_large
from karakasa.tables.large.writing import LargeRows
from karakasa.tables.read import TableLike
from karakasa.tables.table import Names


@dataclass(frozen=True, repr=False, kw_only=True)
class LargeRelease(Finished):
    """A checked release whose rows are on disk or on a cluster, for as long as it lives."""

    stored: LargeRows
    review: Summary

    @property
    def rows(self) -> LargeRows:
        return self.stored

    @property
    def table(self) -> Any:
        """The released rows: a Dask DataFrame if one came in, and a Polars LazyFrame for a file."""
        return self.rows.like_source()

    @property
    def frame(self) -> pl.DataFrame:
        """All rows, brought into memory whatever the budget."""
        return self.rows.collect()


def anonymize_large(
    data: TableLike,
    named: Mapping[Role, Names],
    settings: Settings,
    plan: Plan,
    hierarchy: Mapping[str, PathLike],
    memory: Memory,
    cluster: Any,
) -> LargeRelease:
    """See `anonymize`."""
    _refuse_whole_table_options(settings, plan)
    table = open_large(data, memory, cluster, unchanged=unchanged_names(named, plan.columns))
    roles = roles_in_parts(table, named, plan.columns)
    insist_on_quasi(roles)
    hierarchies = hierarchy_files(table.head, roles, settings, plan, hierarchy)
    parts, facts, notes = gather_facts(table, roles, settings, hierarchies)
    notes.append(table.note)
    if settings.truthful:  # a row then carries its labels as text, beside its values
        parts = replace(parts, capacity=max(FEWEST_ROWS, parts.capacity // 2))
    recoder = _recoder(parts, facts, table.budget.working)
    table = table.without_rows()
    recoded = replace(recoder.recode(parts), capacity=parts.capacity)
    del parts
    settled = settle(recoded, recoder, facts)
    notes += _outcome_notes(settled, facts)
    outcome, measures = recoder.outcome(settled.recoded), settled.measures
    loss = sum(outcome.column_loss.values()) / len(facts.quasi)
    about = {
        "displacement": outcome.displacement,
        "labels": outcome.labels,
        "people_repeat": facts.people < facts.rows,
    }
    manifest = manifest_of(roles, settings.method, facts.promise, measures, loss, **about)
    largest = int(measures.sizes["people"][-1])
    review = Summary(roles.decisions, outcome.column_loss, facts.people, measures.k, largest)
    inputs = tuple(path for path in (table.head.path, *hierarchies.values()) if path)
    return LargeRelease(
        stored=LargeRows(settled.final, table),
        manifest=manifest,
        notes=tuple(notes),
        review=review,
        inputs=inputs,
        hierarchies=outcome.hierarchies,
    )


def _refuse_whole_table_options(settings: Settings, plan: Plan) -> None:
    if settings.method not in ("cluster", "generalize"):
        instead = "generalize" if settings.truthful else "cluster"
        raise needs_memory(f"The method {settings.method}", f"Choose --method {instead}")
    if plan.preset:
        raise needs_memory("The Safe Harbor preset", "Leave it out")
    if any(column.role is Role.PSEUDONYM for column in plan.columns.values()):
        raise needs_memory("A pseudonym", 'Give its column role = "person"')


def _recoder(parts: Parts, facts: Facts, working_bytes: int) -> Recoder:
    if facts.settings.truthful:
        from karakasa.anonymity.partitioned.labelling import Labelling

        return Labelling.fit(parts, facts)
    from karakasa.anonymity.partitioned.averaging import Averaging

    return Averaging.fit(parts, facts, working_bytes)


def _outcome_notes(settled: Settled, facts: Facts) -> Iterator[str]:
    """Also refuses a release that has nothing left."""
    source, final = settled.recoded.select(facts.quasi), settled.final.select(facts.quasi)
    before, after, promise = two_values(source), two_values(final), facts.promise
    if summary.nothing_left(before, after, facts.people, promise.k):
        raise UnreachableError(
            summary.NOTHING_LEFT, "Lower k or l, raise t, or name fewer columns with --quasi."
        )
    yield from summary.blank_notes(source.null_count(), final.null_count(), facts.rows, promise)
    commonest = {name: max(bands["rows"]) for name, bands in facts.bands.items()}
    yield from summary.outcome_notes(
        before, after, commonest, facts.rows, promise, settled.measures
    )
    if settled.pooled:
        yield (
            f"{settled.pooled:,} rows share one group, because their parts of the table could not "
            "keep the promise alone."
        )
