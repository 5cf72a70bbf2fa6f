"""`karakasa joint match`, `repeats` and `aggregate`: the tasks on lists of ids."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa.cli.options import (
    DATA,
    JSON,
    ONE_ROW_EACH,
    OPTIONAL_OUTPUT,
    OUTPUT,
    check_table_output,
)
from karakasa.cli.parsing import choice, repeated, together
from karakasa.cli.parties import ADDRESS, KEY, LINK, TIMEOUT, inputs_of, sign_off
from karakasa.cli.terminal import finish, show
from karakasa.errors import InputError
from karakasa.files import PathLike
from karakasa.tables.source import TableFile

if TYPE_CHECKING:
    from karakasa.joint.link import Link
    from karakasa.joint.matching import Matches
    from karakasa.joint.meeting import Outcome

_ON = repeated(
    "--on",
    required=True,
    metavar="A,B",
    help="The id columns. SHARED=OWN renames one to the others' name.",
)
_ROUND = together(
    repeated(
        "--member",
        "members",
        type=Path,
        required=True,
        metavar="M.pub",
        help="Each member's public key.",
    ),
    click.option(
        "-t", "--threshold", type=int, required=True, help="The fewest lists an id is on."
    ),
)


@click.command()
@_ON
@OPTIONAL_OUTPUT
@click.option("--count-only", is_flag=True, help="Reveal how many ids match, and no id.")
@click.option("--sum", metavar="COLUMN", help="Reveal its sum over matches, and no id.")
@choice("--learner", "both", "listener", "connector", default="both", help="Who gets the result.")
@click.option(
    "--min-people", type=int, help="Withhold a count or sum of fewer people.  [default: 5]"
)
@ONE_ROW_EACH
@LINK
@JSON
@DATA
def match(
    data: TableFile, link: "Link", output: Path | None, as_json: bool, **options: Any
) -> None:
    """Find the ids that both sides have, and nothing of the others."""
    from karakasa.joint import matching

    learner, summed = options["learner"], options["sum"]
    we_learn = matching.learns(link, learner)
    if output and not we_learn:
        raise InputError(f"Only the {learner} gets a result to write.", "Leave out -o.")
    if we_learn and not (output or options["count_only"] or summed is not None):
        raise InputError("The matching rows need a file.", "Give -o OUT, or --count-only.")
    inputs = inputs_of(link, data)
    check_table_output(output, inputs=inputs)
    outcome = matching.match(data, link, **options)
    found = outcome.result
    figures = {"count": found.count} | ({} if summed is None else {"sum": _plain_sum(found)})
    if output:
        texts = {name: [None if n is None else str(n)] for name, n in figures.items()}
        _write(texts if found.rows is None else found.rows, output, inputs)
    sizes = {"own_ids": found.own_ids, "their_ids": found.their_ids}
    lines = _match_lines(found, summed) if we_learn else [f"The result went to the {learner}."]
    finish(
        as_json,
        lambda: {**figures, **sizes, **outcome.about()},
        lambda: show(f"We have {found.own_ids:,} ids, and they have {found.their_ids:,}.", *lines),
        files=[output],
    )
    sign_off(outcome)


def _plain_sum(found: "Matches") -> float | None:
    if found.sum is None:
        return None
    return int(found.sum) if found.sum == int(found.sum) else float(found.sum)


def _match_lines(found: "Matches", column: str | None) -> list[str]:
    figures: dict[str, object] = {"Ids on both lists": found.count}
    figures |= {} if column is None else {f"Sum of {column} over them": found.sum}
    return [
        f"{what}: {'withheld, as too few people are behind it' if n is None else format(n, ',')}."
        for what, n in figures.items()
    ]


@click.command()
@_ON
@OUTPUT
@_ROUND
@LINK
@JSON
@DATA
def repeats(data: TableFile, link: "Link", output: Path, as_json: bool, **options: Any) -> None:
    """Find which of our ids are on at least t of N lists. --peer is the aggregator."""
    from karakasa.joint import repeating

    inputs = inputs_of(link, data, *options["members"])
    check_table_output(output, inputs=inputs)
    outcome = repeating.repeats(data, link, **options)
    _write(outcome.result.rows, output, inputs)
    _finish_round(outcome, f"Our ids on at least {options['threshold']} lists", as_json, output)


@click.command()
@KEY
@_ROUND
@click.option("--listen", required=True, metavar=ADDRESS, help="Wait here for the members.")
@TIMEOUT
@click.option("--wait", type=float, metavar="SECONDS", help="Give up if a member has not come.")
@JSON
def aggregate(as_json: bool, **options: Any) -> None:
    """Be the aggregator for one round of `repeats`. It sees no id."""
    from karakasa.joint import repeating

    outcome = repeating.aggregate(**options)
    _finish_round(outcome, f"Ids on at least {options['threshold']} lists", as_json)


def _finish_round(outcome: "Outcome[Any]", what: str, as_json: bool, *files: Path) -> None:
    count = outcome.result.count
    finish(
        as_json,
        lambda: {"count": count, **outcome.about()},
        lambda: show(f"{what}: {count:,}."),
        files=files,
    )
    sign_off(outcome)


def _write(rows: Any, output: Path, inputs: list[PathLike]) -> None:
    import polars as pl

    from karakasa.tables.write import write_table

    write_table(pl.DataFrame(rows), output, inputs=inputs, private=True)
