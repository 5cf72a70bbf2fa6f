"""`karakasa audit`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa.cli.options import (
    CLUSTER,
    DATA,
    HIERARCHY,
    JSON,
    MEMORY,
    PERSON,
    QUASI,
    REPORT,
    SENSITIVE,
)
from karakasa.cli.parsing import path
from karakasa.cli.terminal import finish, show, show_table
from karakasa.files import check_outputs, write_file
from karakasa.tables.source import TableFile
from karakasa.wording import counted, percent

if TYPE_CHECKING:
    from karakasa.anonymity.auditing.findings import Audit
    from karakasa.anonymity.auditing.linkage import Linkage

CAUSES_SHOWN = 5
_POSITIVE = click.IntRange(min=1)


@click.command()
@QUASI
@SENSITIVE
@PERSON
@click.option(
    "--require-k", type=_POSITIVE, metavar="N", help="Exit with status 1 if k is below N."
)
@click.option("--require-l", type=_POSITIVE, metavar="N", help="Likewise if distinct l is below N.")
@click.option("--require-t", type=float, metavar="X", help="Likewise if t is above X.")
@path("--original", help="The table before protection, to attack it.")
@HIERARCHY
@click.option("--sampling-fraction", type=float, help="The share of the population in the table.")
@click.option("--threshold", default=0.09, help="The highest acceptable risk.")
@click.option("-l", default=2, help="The l of recursive (c, l)-diversity.")
@REPORT
@MEMORY
@CLUSTER
@JSON
@DATA
def audit(
    data: TableFile, original: Path | None, report: Path | None, as_json: bool, **options: Any
) -> None:
    """Measure k, l, t and the risk of re-identification in any table."""
    from karakasa.anonymity.auditing import examine
    from karakasa.tables.manifest import manifest_path

    required = [options.pop(f"require_{measure}") for measure in "klt"]
    inputs = [data, manifest_path(data), original, *(options["hierarchy"] or {}).values()]
    check_outputs(report, inputs=inputs)
    source = original and replace(data, path=original, sheet=None, encoding=None)
    found = examine.audit(data, original=source, **options)
    shortfalls = found.shortfalls(*required)
    if report:
        from karakasa.reports.audit import audit_report

        write_file(report, audit_report(found, Path(data).name), inputs=inputs, private=True)
    finish(
        as_json,
        lambda: {**found.to_dict(), "shortfalls": shortfalls},
        lambda: _summarize(found),
        notes=found.notes,
        files=[report],
    )
    found.require(*required)


def _summarize(found: "Audit") -> None:
    measures, risk = found.measures, found.risk
    people = f" of {counted(found.people, 'person', 'people')}" if found.person else ""
    show(
        f"k = {found.k}: {counted(measures.rows, 'row')}{people} "
        f"in {counted(measures.classes, 'class', 'classes')}.",
        *(
            f"{name}: l = {one.l} (entropy {one.entropy_l:.2f}), t = {one.t:.3f}; "
            f"its class gives it away in {percent(one.rows_disclosed / measures.rows)} of rows."
            for name, one in measures.sensitive.items()
        ),
        f"Risk: prosecutor {percent(risk.prosecutor)} (average {percent(risk.prosecutor_average)}),"
        f" journalist {percent(risk.journalist)}, marketer {percent(risk.marketer)}.",
        f"{percent(risk.unique)} of rows are unique, and {percent(risk.above_threshold)} are above "
        f"the threshold of {percent(found.threshold)}.",
    )
    if risk.population_unique is not None:
        show(f"An estimated {percent(risk.population_unique)} of the population is unique.")
    if found.linkage:
        show(*_attack(found.linkage))
    show("")
    show_table(
        ["cause of risk", "values", "average risk alone", "without it"],
        [
            (cause.column, f"{cause.values:,}", percent(cause.alone), percent(cause.without))
            for cause in found.causes[:CAUSES_SHOWN]
        ],
    )


def _attack(linkage: "Linkage") -> Iterator[str]:
    yield (
        f"Matching {linkage.targets:,} original rows finds the right class for at most "
        f"{percent(linkage.right_class)}, and the right person for at most "
        f"{percent(linkage.right_person)}."
    )
    for name, learned in linkage.inferred.items():
        yield (
            f"It then guesses {name} for {percent(learned.guessed)} "
            f"({percent(learned.baseline)} without matching), "
            f"and is certain of it for {percent(learned.certain)}."
        )
