"""`karakasa anonymize`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from karakasa import progress
from karakasa.cli.options import (
    CLUSTER,
    DATA,
    JSON,
    MEMORY,
    OUTPUT,
    RELEASE_SETTINGS,
    REPORT,
    ROLES,
    K,
)
from karakasa.cli.parsing import path
from karakasa.cli.terminal import finish, show
from karakasa.errors import InputError
from karakasa.files import atomic_path, check_outputs
from karakasa.tables.source import TableFile
from karakasa.wording import counted

if TYPE_CHECKING:
    from karakasa.anonymity.partitioned.pipeline import LargeRelease
    from karakasa.anonymity.release import Release


@click.command()
@OUTPUT
@K
@ROLES
@RELEASE_SETTINGS
@path("--export-hierarchies", metavar="FOLDER", help="Write the hierarchies that were used.")
@REPORT
@click.option("--threshold", type=float, help="The risk that the report accepts.  [default: 0.09]")
@path("--notice", metavar="FILE.html", help="Write a notice for the public.")
@path("--mapping", help="Write who has which pseudonym.")
@click.option("--seed", type=int, help="Varies the grouping, and nothing else.")
@MEMORY
@CLUSTER
@JSON
@DATA
def anonymize(
    data: TableFile,
    output: Path,
    k: int | None,
    export_hierarchies: Path | None,
    report: Path | None,
    threshold: float | None,
    notice: Path | None,
    mapping: Path | None,
    memory: str | None,
    cluster: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Write a k-anonymous release of a table, and its manifest."""
    from karakasa.anonymity import pipeline
    from karakasa.tables.manifest import manifest_path
    from karakasa.tables.write import check_format

    outputs = [output, manifest_path(output), report, notice, mapping]
    check_outputs(*outputs, inputs=[data, options["plan"], *(options["hierarchy"] or {}).values()])
    for table in filter(None, (output, mapping)):
        check_format(table)
    if threshold is not None and report is None:
        raise InputError("--threshold applies only to the report.", "Add --report FILE.html.")
    _refuse_in_parts(data, memory, cluster, output, report)
    release = pipeline.anonymize(data, k, memory=memory, cluster=cluster, **options)
    with ExitStack() as drafts:
        for file, page in _pages(release, options, report, threshold, notice).items():
            draft = atomic_path(file, inputs=release.inputs, private=file == report)
            drafts.enter_context(draft).write_text(page, "utf-8")
        release.save(output, mapping=mapping, hierarchies=export_hierarchies)
    finish(
        as_json,
        lambda: _fields(release),
        lambda: _summarize(release),
        notes=release.notes,
        files=[*outputs, export_hierarchies],
    )


def _refuse_in_parts(
    data: TableFile, memory: str | None, cluster: str | None, output: Path, report: Path | None
) -> None:
    """Say before the long work what a table that is worked on in parts cannot have."""
    from karakasa.tables.large.choosing import check_large_format, is_large, needs_memory

    if (report or output.suffix.lower() == ".xlsx") and is_large(data, memory, cluster):
        check_large_format(output)
        raise needs_memory("--report", "Leave it out and use `karakasa audit OUT --report FILE`")


def _pages(
    release: "Release | LargeRelease",
    options: dict[str, Any],
    report: Path | None,
    threshold: float | None,
    notice: Path | None,
) -> dict[Path, str]:
    if report is None and notice is None:
        return {}
    from karakasa.reports.release import public_notice, reviewer_report

    pages = {}
    with progress.task("Drawing"):
        if report is not None:
            release = cast("Release", release)  # any other was refused
            chosen: dict[str, Any] = {} if threshold is None else {"threshold": threshold}
            if release.manifest.target is not None:
                from karakasa.studies.model_cost import PendingCost

                chosen["model_cost"] = PendingCost(release, options)
            pages[report] = reviewer_report(release, **chosen)
        if notice is not None:
            pages[notice] = public_notice(release)
    return pages


def _fields(release: "Release | LargeRelease") -> dict[str, object]:
    manifest, review = release.manifest, release.review
    return {
        **manifest.promise.model_dump(),
        **manifest.model_dump(include={"method", "rows", "groups", "loss"}),
        "people": review.people,
        "smallest_group": review.smallest_group,
        "largest_group": review.largest_group,
        "roles": {name: decision.role for name, decision in review.decisions.items()},
        "column_loss": review.column_loss,
    }


def _summarize(release: "Release | LargeRelease") -> None:
    manifest, review = release.manifest, release.review
    promise = manifest.promise
    achieved = f"k = {promise.k}"
    achieved += f", l = {promise.l}" if promise.l > 1 else ""
    achieved += "" if promise.t is None else f", t = {promise.t}"
    show(
        f"Checked {achieved}: {manifest.rows:,} rows in {counted(manifest.groups, 'group')} "
        f"of {review.smallest_group:,} to {review.largest_group:,} people.",
        f"Information lost: {manifest.loss:.1%}, over "
        f"{counted(len(manifest.quasi), 'quasi-identifier')}.",
    )
