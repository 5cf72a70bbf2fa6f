"""`anonymize`: from a table and the user's choices to a release that has passed its check."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from karakasa import progress
from karakasa.anonymity.finishing import finish
from karakasa.anonymity.job import Job, Recoded
from karakasa.anonymity.plan import Effort, Method, Plan
from karakasa.anonymity.preparation import Prepared, prepare
from karakasa.anonymity.promise import Diversity
from karakasa.anonymity.release import Release
from karakasa.anonymity.roles import NAMED, assign_roles, unchanged_names
from karakasa.anonymity.settings import Settings
from karakasa.anonymity.summary import NOTHING_LEFT, nothing_left
from karakasa.errors import UnreachableError
from karakasa.files import PathLike
from karakasa.tables.large.budget import Memory
from karakasa.tables.large.choosing import is_large
from karakasa.tables.read import TableLike, read_table
from karakasa.tables.table import Names

if TYPE_CHECKING:
    from karakasa.anonymity.partitioned.pipeline import LargeRelease


def anonymize(
    data: TableLike,
    k: int | None = None,
    *,
    plan: PathLike | Plan | None = None,
    quasi: Names = None,
    sensitive: Names = None,
    target: str | None = None,
    keep: Names = None,
    person: Names = None,
    l: int | None = None,
    diversity: Diversity | None = None,
    c: float | None = None,
    t: float | None = None,
    method: Method | None = None,
    effort: Effort | None = None,
    hierarchy: Mapping[str, PathLike] | None = None,
    max_suppression: float | None = None,
    seed: int | None = None,
    memory: Memory = None,
    cluster: Any = None,
) -> "Release | LargeRelease":
    """Make a release in which at least `k` people (default 5) share each row's quasi-identifiers.

    With no roles, identifiers and free text are dropped and every other column but the target is a
    quasi-identifier. With `quasi` or a `plan`, every column without a role is dropped. The target
    and `sensitive` columns are released unchanged, and every group holds `l` (default 2) different
    values of each. Arguments win over the plan.

    A file that does not fit in `memory` (such as "2GB"; by default half the machine's) is worked on
    in parts. So is a Dask DataFrame, or any table given a `cluster`'s address or client.
    """
    options = dict(locals())
    inputs = [] if plan is None or isinstance(plan, Plan) else [Path(plan)]
    plan = Plan.of(plan)
    settings = Settings.first_given(options, dict(plan))
    data = plan.to_read(data)
    named = {role: options[role] for role in NAMED}
    if is_large(data, memory, cluster):
        from karakasa.anonymity.partitioned.pipeline import anonymize_large

        large = anonymize_large(data, named, settings, plan, hierarchy or {}, memory, cluster)
        return replace(large, inputs=(*inputs, *large.inputs))
    table = read_table(data, unchanged=unchanged_names(named, plan.columns))
    with progress.task("Examining columns"):
        roles = assign_roles(table, named, plan.columns)
        prepared = prepare(table, roles, settings, plan, hierarchy or {})
    release = release_of(prepared)
    return replace(release, inputs=(*inputs, *release.inputs))


def release_of(prepared: Prepared) -> Release:
    """Recode a table whose roles are settled, and check the result."""
    recoded = _recode(prepared.job)
    if _nothing_left(prepared.job, recoded.quasi):
        raise UnreachableError(NOTHING_LEFT, _what_is_reachable(prepared.job))
    with progress.task("Checking"):
        return finish(prepared, recoded)


def _recode(job: Job) -> Recoded:
    if job.settings.truthful:
        from karakasa.anonymity.labelling import label_table

        return label_table(job)
    from karakasa.anonymity.microaggregation import microaggregate_table

    return microaggregate_table(job)


def _nothing_left(job: Job, released: pl.DataFrame) -> bool:
    return nothing_left(job.quasi, released, job.subjects.people, job.promise.k)


def _what_is_reachable(job: Job) -> str:
    """Loosen the promise a step at a time, and name the first step that leaves something."""
    promise = job.promise
    steps: list[tuple[str, dict[str, object]]] = []
    if promise.t is not None:
        steps += [(f"t = {t}", {"t": t}) for t in (0.05, 0.1, 0.2, 0.4, 0.8) if t > promise.t]
    if promise.l > 1:
        steps.append(("l = 1", {"l": 1, "diversity": "distinct", "c": None}))
    for words, change in steps:
        promise = promise.model_copy(update=change)
        if not _nothing_left(job, _recode(replace(job, promise=promise)).quasi):
            also_t = "" if promise.t == job.promise.t or "t" in change else f" with t = {promise.t}"
            return f"{words}{also_t} can be met."
    return "Lower k, or name fewer columns with --quasi."
