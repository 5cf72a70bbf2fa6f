"""`karakasa joint`: mining that organisations run together."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa.cli import findings, joint_lists
from karakasa.cli.options import COLUMNS, DATA, JSON, ONE_ROW_EACH, OPTIONAL_OUTPUT, TARGET
from karakasa.cli.parsing import Group, path, together
from karakasa.cli.parties import LINK, inputs_of, sign_off
from karakasa.files import check_outputs
from karakasa.tables.source import TableFile

if TYPE_CHECKING:
    from karakasa.joint.link import Link

joint = Group("joint", help="Mine with others, without showing them your rows.")

_SCHEMA = path("--schema", required=True, help="The public schema, the same on both sides.")
_MIN_PEOPLE = click.option(
    "--min-people", default=5, help="Withhold a figure with fewer people on a side."
)
_TASK = together(ONE_ROW_EACH, LINK, JSON, DATA)


@joint.command()
@_SCHEMA
@TARGET
@COLUMNS
@OPTIONAL_OUTPUT
@findings.tree_limits()
@_TASK
def tree(data: TableFile, link: "Link", output: Path | None, as_json: bool, **options: Any) -> None:
    """Grow the decision tree of both sides' rows. Only the tree is revealed."""
    from karakasa.joint import growing

    inputs = inputs_of(link, data, options["schema"])
    check_outputs(output, inputs=inputs)
    given = {name: value for name, value in options.items() if value is not None}
    outcome = growing.tree(data, link, **given)
    if output:
        outcome.result.save(output, inputs=inputs)
    findings.finish_tree(outcome.result, as_json, output, **outcome.about())
    sign_off(outcome)


@joint.command()
@_SCHEMA
@COLUMNS
@findings.rule_limits()
@click.option("--counts", is_flag=True, help="Also reveal rounded support, confidence and lift.")
@_MIN_PEOPLE
@_TASK
def rules(as_json: bool, **options: Any) -> None:
    """Find which association rules pass on both sides' rows."""
    from karakasa.joint import itemsets

    outcome = itemsets.rules(**options)
    findings.finish_rules(outcome.result, as_json, **outcome.about())
    sign_off(outcome)


@joint.command()
@_SCHEMA
@COLUMNS
@_MIN_PEOPLE
@_TASK
def table(as_json: bool, **options: Any) -> None:
    """Cross-tabulate both sides' rows, and test for association without showing small cells."""
    from karakasa.joint import crosstabs

    outcome = crosstabs.table(**options)
    findings.finish_cross_table(outcome.result, as_json, **outcome.about())
    sign_off(outcome)


@joint.command()
@_SCHEMA
@COLUMNS
@_MIN_PEOPLE
@_TASK
def stats(as_json: bool, **options: Any) -> None:
    """Means, variances and correlations of both sides' rows."""
    from karakasa.joint import statistics

    outcome = statistics.stats(**options)
    findings.finish_statistics(outcome.result, as_json, **outcome.about())
    sign_off(outcome)


for command in (joint_lists.match, joint_lists.repeats, joint_lists.aggregate):
    joint.add_command(command)
