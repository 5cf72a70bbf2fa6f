"""`karakasa compare`, and `karakasa draft-schema` for the choices that need a schema."""

import os
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa.cli.options import DATA, JSON, OUTPUT, RELEASE_SETTINGS, REPORT, ROLES
from karakasa.cli.parsing import numbers, path
from karakasa.cli.sweep import METRIC, TOLERANCE, files_of
from karakasa.cli.terminal import finish, show, show_table
from karakasa.errors import OutputError
from karakasa.files import check_outputs, write_file
from karakasa.tables.source import TableFile

if TYPE_CHECKING:
    from karakasa.studies.comparison.results import Comparison


@click.command()
@path("--schema", help="A public schema. By default one is read off the rows.")
@numbers("-k", int, "5,25", help="The values of k to try.  [default: 5,25,100]")
@numbers("--epsilon", float, "1,3", help="The values of epsilon to try.  [default: 1,3,10]")
@TOLERANCE
@METRIC
@click.option("--max-rows", default=20_000, help="A larger table is sampled, by person.")
@click.option(
    "--folds",
    type=int,
    help="Folds of cross-validation. By default, those of 5 that fit --max-rows.",
)
@click.option("--seed", type=int, help="Varies the sample, who is held out, and the grouping.")
@REPORT
@ROLES
@RELEASE_SETTINGS
@JSON
@DATA
def compare(data: TableFile, report: Path | None, as_json: bool, **options: Any) -> None:
    """Try every protection on a table, and print the command for each."""
    from karakasa.reports.comparison import comparison_page
    from karakasa.studies.comparison import comparing

    inputs = [data, options["schema"], *files_of(options)]
    check_outputs(report, inputs=inputs)
    found = comparing.compare(data, **options)
    if report:
        write_file(report, comparison_page(found, Path(data).name), inputs=inputs)
    notes = [*found.notes, *(found.cautions if as_json else ())]
    finish(as_json, found.to_dict, lambda: _show(found), notes=notes, files=[report])


def _show(found: "Comparison") -> None:
    from karakasa.reports import comparison
    from karakasa.studies.comparison.terms import TERMS

    show_table(*comparison.table_of(found))
    for paragraph in (*comparison.not_run(found), comparison.method_of(found), *found.cautions):
        show("", *_wrapped(paragraph))
    if any(choice.traffic for choice in found.choices):
        show("", *_wrapped(comparison.ADDRESS_ADVICE, "# "))
    if found.draft_command:
        show("", *_wrapped(comparison.DRAFT_ADVICE, "# "), found.draft_command)
    for choice in found.choices:
        terms, verdict = TERMS[choice.protection], comparison.verdict(found, choice)
        heading = f"{comparison.name_of(choice)}: {terms.situation} {verdict}"
        show("", *_wrapped(heading, "# "), *_wrapped(terms.explained, "# "), *choice.commands)


def _wrapped(paragraph: str, start: str = "") -> list[str]:
    return textwrap.wrap(
        paragraph, 100, initial_indent=start, subsequent_indent=start, break_on_hyphens=False
    )


@click.command()
@OUTPUT
@ROLES
@JSON
@DATA
def draft_schema(data: TableFile, output: Path, as_json: bool, **roles: Any) -> None:
    """Read a schema off the rows, for you to edit. As written it is not fit to publish."""
    from karakasa.studies.comparison import drafting

    check_outputs(output, inputs=[data, roles["plan"]])
    if os.path.lexists(output):
        raise OutputError(f"{output} exists, and may hold your edits.", "Choose another name.")
    schema = drafting.draft_schema(data, **roles)
    write_file(output, drafting.WARNING + schema.to_text(), private=True)
    finish(
        as_json,
        lambda: {"columns": list(schema.columns)},
        files=[output],
        next_step="It was read off the rows, so edit it before anyone else sees it.",
    )
