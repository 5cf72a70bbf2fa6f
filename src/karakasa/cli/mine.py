"""`karakasa mine`: cross-tables, statistics, rules and clusters."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa.cli import findings
from karakasa.cli.options import (
    COLUMNS,
    DATA,
    JSON,
    OPTIONAL_OUTPUT,
    OPTIONAL_SCHEMA,
    check_table_output,
)
from karakasa.cli.parsing import Group
from karakasa.cli.terminal import finish, show, show_table
from karakasa.errors import InputError
from karakasa.tables.source import TableFile
from karakasa.wording import counted

if TYPE_CHECKING:
    from karakasa.mining.kmeans import Clusters

mine = Group("mine", help="Find patterns in a plain table, a release or a noisy table.")

CLUSTER = "cluster"

_BINS = click.option(
    "--bins", type=int, help="Ranges of equal counts for each undeclared number.  [default: 4]"
)


@mine.command()
@COLUMNS
@OPTIONAL_SCHEMA
@_BINS
@JSON
@DATA
def table(data: TableFile, as_json: bool, **options: Any) -> None:
    """Cross-tabulate, with chi-square and, for 2 x 2, odds and risk ratios."""
    from karakasa.analysis import mine

    findings.finish_cross_table(mine.table(data, **options), as_json)


@mine.command()
@COLUMNS
@OPTIONAL_SCHEMA
@JSON
@DATA
def stats(data: TableFile, as_json: bool, **options: Any) -> None:
    """Means, variances and correlations."""
    from karakasa.analysis import mine

    findings.finish_statistics(mine.stats(data, **options), as_json)


@mine.command()
@COLUMNS
@OPTIONAL_SCHEMA
@_BINS
@findings.rule_limits()
@click.option("--items", metavar="COLUMN", help="A column of items, or of lists of them.")
@click.option("--basket", metavar="COLUMN", help="With --items: each row's basket.")
@click.option("--baskets", is_flag=True, help="DATA has a basket on each line, and no header.")
@OPTIONAL_OUTPUT
@JSON
@DATA
def rules(data: TableFile, output: Path | None, as_json: bool, **options: Any) -> None:
    """Association rules, by Apriori. -o writes those that rest on 5 people or more, as a table."""
    import polars as pl

    from karakasa.analysis import mine
    from karakasa.tables.write import write_table

    inputs = [data, options["schema"]]
    check_table_output(output, inputs=inputs)
    found = mine.rules(data, **options)
    if output:
        listed = found.shareable_rules.with_columns(pl.col("antecedent").list.join(" and "))
        write_table(listed, output, inputs=inputs)
        if rare := len(found.rules) - len(listed):
            note = f"The file omits {counted(rare, 'rule')} that may rest on under 5 people."
            found = replace(found, notes=(*found.notes, f"{note} --json gives all."))
    findings.finish_rules(found, as_json, output)


@mine.command()
@click.option("-k", "--clusters", "k", default=3, help="How many clusters.")
@COLUMNS
@OPTIONAL_SCHEMA
@click.option("--seed", default=0, help="Decides where the search starts.")
@OPTIONAL_OUTPUT
@JSON
@DATA
def clusters(data: TableFile, output: Path | None, as_json: bool, **options: Any) -> None:
    """Clusters, by k-means. -o writes DATA's rows in order, plus a column `cluster`."""
    import polars as pl

    from karakasa.analysis import mine
    from karakasa.tables.read import read_table
    from karakasa.tables.write import write_table

    inputs = [data, options["schema"]]
    check_table_output(output, inputs=inputs)
    found = mine.clusters(data, **options)
    if output:
        rows = read_table(data).frame
        if CLUSTER in rows.columns:
            raise InputError(f"{data} already has a column {CLUSTER!r}.", "Rename or remove it.")
        write_table(rows.with_columns(pl.Series(CLUSTER, found.labels)), output, inputs=inputs)
    finish(as_json, found.to_json, lambda: _show_clusters(found), notes=found.notes, files=[output])


def _show_clusters(found: "Clusters") -> None:
    header = [CLUSTER, *(str(number + 1) for number in range(len(found.sizes)))]
    lines = [
        [column.name, *(findings.figure(x) if isinstance(x, float) else x for x in column)]
        for column in found.centres
    ]
    show_table(header, [["rows", *(f"{size:,}" for size in found.sizes)], *lines])
    show("", f"The clusters explain {found.explained:.0%} of the variance.")
