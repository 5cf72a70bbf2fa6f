"""Microaggregation of a table: place its rows, group them, and write each group's centre."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa import progress
from karakasa.anonymity.centres import column_losses, recode
from karakasa.anonymity.displacement import measure_displacement
from karakasa.anonymity.grouping import form_groups, mend
from karakasa.anonymity.job import Job, Recoded
from karakasa.anonymity.points import Axis, coordinates_of, embed, fit_axes
from karakasa.anonymity.promise import Promise, Secret, Subjects
from karakasa.anonymity.pseudonyms import group_whole_persons


def microaggregate_table(job: Job) -> Recoded:
    """Group and recode every quasi-identifier."""
    axes = fit_axes(job.quasi, job.subjects.person, job.promise.k, job.codes)
    rows, groups = group_rows(job, axes)
    with progress.task("Recoding"):
        return _recoded(job, axes, rows, groups)


def _recoded(
    job: Job, axes: dict[str, Axis], rows: NDArray[np.int64], groups: NDArray[np.int32]
) -> Recoded:
    quasi, subjects = job.quasi[rows], job.subjects.take(rows)
    # MDAV and OKA stay as they were published.
    target = subjects.secret(job.target) if job.settings.method == "cluster" else None
    if job.linked:  # nobody is in two groups
        released = recode(quasi, axes, groups, subjects.person, target)
    else:
        released = recode_groups(quasi, axes, groups, job.promise, subjects, target=target)
    losses = column_losses(quasi, released, axes)
    displacement = measure_displacement(
        quasi, released, person=subjects.person, k=job.promise.k, codes=job.codes
    )
    mean_loss = sum(losses.values()) / len(losses)
    return Recoded(released, rows, mean_loss, losses, displacement=displacement)


def recode_groups(
    quasi: pl.DataFrame,
    axes: dict[str, Axis],
    groups: NDArray[np.int32],
    promise: Promise,
    subjects: Subjects,
    shares: Sequence[NDArray[np.float64]] | None = None,
    target: Secret | None = None,
) -> pl.DataFrame:
    """The released quasi-identifiers, such that the groups still keep the promise as they appear.

    Groups with one centre look like one group. A person who is in both then counts once, not
    twice, which can tip the shares that entropy, c and t depend on.
    """
    released = recode(quasi, axes, groups, subjects.person, target)
    by_shares = promise.t is not None or promise.diversity != "distinct"
    while by_shares and subjects.person is not None:
        classes = np.unique(released.hash_rows().to_numpy(), return_inverse=True)[1]
        groups = mend(embed(quasi, axes), classes, promise, subjects, shares=shares)
        if groups.max() == classes.max():
            break
        released = recode(quasi, axes, groups, subjects.person, target)
    return released


def group_rows(job: Job, axes: dict[str, Axis]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The rows that stay, in an order that their values alone decide, and the group of each."""
    facts = [secret.values for secret in job.subjects.secrets]
    if job.subjects.person is not None:
        facts.append(job.subjects.person)
    fingerprints = pl.DataFrame([job.quasi.hash_rows().to_numpy(), *facts], orient="col")
    order = np.argsort(fingerprints.hash_rows().to_numpy())
    points, subjects = embed(job.quasi[order], axes), job.subjects.take(order)
    settings = job.settings
    telling = coordinates_of([secret.name for secret in subjects.secrets], axes)
    if job.linked:
        kept, groups = group_whole_persons(points, job.promise, subjects, settings, telling)
        return order[kept], groups
    return order, form_groups(
        points,
        job.promise,
        subjects,
        method=settings.method,
        effort=settings.effort,
        seed=settings.seed,
        telling=telling,
    )
