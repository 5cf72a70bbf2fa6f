"""`karakasa inspect`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from karakasa.cli.options import DATA, JSON, MEMORY, OPTIONAL_TARGET, PERSON, SENSITIVE
from karakasa.cli.parsing import path
from karakasa.cli.terminal import finish, show_table
from karakasa.files import check_outputs
from karakasa.tables.source import TableFile


@click.command()
@path("-o", "--output", metavar="PLAN.toml", help="Write a plan.")
@OPTIONAL_TARGET
@SENSITIVE
@PERSON
@MEMORY
@JSON
@DATA
def inspect(data: TableFile, output: Path | None, as_json: bool, **options: Any) -> None:
    """Show what each column holds and the role we suggest."""
    from karakasa.anonymity import inspection

    check_outputs(output, inputs=[data])
    found = inspection.inspect(data, **options)
    if output:
        found.save_plan(output)
    header = ["column", "kind", "blanks", "distinct", "unique", "role", "reason"]
    rows = [
        (c.name, c.kind, c.blanks, c.distinct, f"{c.uniqueness:.0%}", c.role, c.reason)
        for c in found.columns
    ]
    finish(
        as_json,
        lambda: {"rows": found.rows, "columns": [asdict(column) for column in found.columns]},
        lambda: show_table(header, rows),
        notes=found.notes,
        files=[output],
        next_step="Edit it, then pass it to `karakasa anonymize` with --plan.",
    )
