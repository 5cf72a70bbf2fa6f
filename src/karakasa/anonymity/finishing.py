"""From recoded columns to a release: put it together, sort it, check it and describe it."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity import checker, summary
from karakasa.anonymity.auditing.measures import Measures
from karakasa.anonymity.generalization import named_values, untrue_rows
from karakasa.anonymity.job import Job, Recoded
from karakasa.anonymity.plan import Method, Role
from karakasa.anonymity.preparation import Prepared
from karakasa.anonymity.promise import Promise
from karakasa.anonymity.release import Release, ReleaseManifest, Review
from karakasa.anonymity.roles import RECODED, Roles
from karakasa.tables.table import Kind, kind_of


def finish(prepared: Prepared, recoded: Recoded) -> Release:
    """Rows are sorted by their released values, so their order says nothing else."""
    job, roles = prepared.job, prepared.roles
    frame = prepared.original[recoded.rows].with_columns(recoded.quasi.get_columns())
    labels = recoded.labels
    if preset := prepared.safe_harbor:
        frame, labels = preset.settle(frame), labels and preset.settle_meanings(labels)
    pseudonym = next(iter(roles.having(Role.PSEUDONYM)), None)
    mapping = None
    if pseudonym is not None:
        codes, mapping = _pseudonymize(prepared, pseudonym)
        frame = frame.insert_column(0, codes.gather(recoded.rows))
    keys = sort_keys(frame.columns, job.quasi.columns)
    order = frame.select(pl.arg_sort_by(keys, nulls_last=True)).to_series()
    frame, source_rows = frame[order], recoded.rows[order.to_numpy()]

    measures = _check(prepared, recoded, frame, source_rows, pseudonym)
    about = {
        "displacement": recoded.displacement,
        "labels": labels,
        "pseudonym": pseudonym,
        "people_repeat": job.subjects.person is not None,
    }
    manifest = manifest_of(roles, job.settings.method, job.promise, measures, recoded.loss, **about)
    review = Review(
        original=prepared.original,
        person=job.subjects.person,
        source_rows=source_rows,
        decisions=roles.decisions,
        column_loss=recoded.column_loss,
        people=prepared.people,
        smallest_group=measures.k,
        largest_group=int(measures.sizes["people"][-1]),
        safe_harbor=prepared.safe_harbor,
    )
    notes = (*prepared.notes, *recoded.notes, *_outcome_notes(job, recoded.quasi, measures))
    return Release(
        frame=frame,
        manifest=manifest,
        notes=notes,
        review=review,
        source=prepared.table,
        inputs=prepared.inputs,
        pseudonyms=mapping,
        hierarchies=recoded.hierarchies,
    )


def sort_keys(columns: Collection[str], quasi: Collection[str]) -> list[str]:
    """A release is sorted by all its columns, the quasi-identifiers first."""
    return [*quasi, *(name for name in columns if name not in quasi)]


def manifest_of(
    roles: Roles, method: Method, promise: Promise, measures: Measures, loss: float, **about: Any
) -> ReleaseManifest:
    """`measures` are the checker's. `about` has the manifest's optional fields."""
    return ReleaseManifest(
        rows=measures.rows,
        method=method,
        promise=promise,
        quasi=tuple(roles.having(*RECODED)),
        sensitive=tuple(roles.having(Role.SENSITIVE)),
        target=next(iter(roles.having(Role.TARGET)), None),
        keep=tuple(roles.having(Role.KEEP)),
        groups=measures.classes,
        loss=round(loss, 4),
        **about,
    )


def _outcome_notes(job: Job, released: pl.DataFrame, measures: Measures) -> Iterator[str]:
    rows = job.subjects.rows
    if left_out := rows - released.height:
        why = "so that linked rows are alike in number" if job.linked else "that fit no group"
        yield f"Left out {left_out:,} of {rows:,} rows {why}."
    yield from summary.blank_notes(job.quasi.null_count(), released.null_count(), rows, job.promise)
    commonest = {one.name: int(np.bincount(one.bands).max()) for one in job.subjects.secrets}
    yield from summary.outcome_notes(job.quasi, released, commonest, rows, job.promise, measures)


def _pseudonymize(prepared: Prepared, column: str) -> tuple[pl.Series, pl.DataFrame]:
    """Each source row's pseudonym, and the list of which id has which."""
    from karakasa.anonymity.pseudonyms import random_pseudonyms

    person = prepared.job.subjects.person
    codes = random_pseudonyms(prepared.people)
    codes = codes if person is None else codes.gather(person)
    mapping = pl.DataFrame({column: prepared.table.frame[column], f"{column} pseudonym": codes})
    return codes.alias(column), mapping.unique().sort(pl.first())


def _check(
    prepared: Prepared,
    recoded: Recoded,
    frame: pl.DataFrame,
    source_rows: NDArray[np.int64],
    pseudonym: str | None,
) -> Measures:
    job = prepared.job
    quasi = pl.DataFrame([frame[name] for name in job.quasi.columns])
    person = None if job.subjects.person is None else job.subjects.person[source_rows]
    secrets = [
        frame[secret.name]
        if secret.name not in quasi.columns and secret.dtype == frame[secret.name].dtype
        else secret.gather(source_rows)
        for secret in prepared.secrets
    ]
    measures = checker.measure_release(quasi, secrets, prepared.edges, person, job.promise.l)
    faults = list(checker.shortfalls(measures, job.promise))
    if prepared.safe_harbor:
        # The preset only opens the ends of labels, into forms that no hierarchy lists.
        prepared.safe_harbor.check(frame)
        faults += _recoding_faults(job, recoded.quasi, recoded.rows)
    else:
        faults += _recoding_faults(job, quasi, source_rows)
    if pseudonym is not None:
        faults += checker.lone_histories(quasi, frame[pseudonym], job.promise.k)
    checker.insist(faults)
    return measures


def _recoding_faults(
    job: Job, quasi: pl.DataFrame, source_rows: NDArray[np.int64]
) -> Iterator[str]:
    if job.settings.truthful:
        if untrue := untrue_rows(job.quasi[source_rows], quasi, job.hierarchies):
            yield f"the labels of {untrue:,} rows are not true of them"
        for name in quasi.columns:
            given = name in job.hierarchies
            named = named_values(quasi[name], job.quasi[name], given=given).to_frame()
            yield from checker.rare_texts(named, job.quasi, job.subjects.person, job.promise.k)
        return
    texts = [c for c in quasi if c.name in job.codes or kind_of(c.dtype) is Kind.CATEGORY]
    yield from checker.rare_texts(
        pl.DataFrame(texts), job.quasi, job.subjects.person, job.promise.k
    )
