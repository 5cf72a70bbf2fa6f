"""`karakasa survey`: the key manager's, the respondent's and the analyst's commands."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa.cli import findings
from karakasa.cli.options import (
    COLUMNS,
    JSON,
    ONE_ROW_EACH,
    OPTIONAL_OUTPUT,
    TARGET,
    WEAK_EPSILON,
    table_argument,
)
from karakasa.cli.parsing import Group, gathered, path, together
from karakasa.cli.parties import ADDRESS, KEY
from karakasa.cli.terminal import finish, show, tell
from karakasa.files import check_outputs
from karakasa.tables.source import TableFile

if TYPE_CHECKING:
    from karakasa.survey.analyst import Analyst, Outcome

survey = Group("survey", help="Mine answers that no insider can read.")

_SURVEY = click.argument("terms", type=Path, metavar="SURVEY.toml", help="The public survey file.")
_FOLDER = path("-o", "--output", required=True, metavar="DIR", help="The folder to fill.")


@survey.command()
@path("--schema", required=True, help="The questions, as a schema.")
@path("--manager", required=True, metavar="M.pub", help="The key manager's public key.")
@path("--analyst", required=True, metavar="A.pub", help="The analyst's public key.")
@click.option(
    "--invite", type=int, required=True, metavar="N", help="How many invitations to make."
)
@click.option("--epsilon", type=float, required=True, help="Each person's total privacy budget.")
@_FOLDER
@click.option("--min-batch", default=100, help="The fewest people in a query.")
@JSON
def create(invite: int, output: Path, as_json: bool, **options: Any) -> None:
    """Key manager: make the survey file, the invitations and the ledger."""
    from karakasa.survey import creating

    terms = creating.create(invite=invite, output=output, **options)
    public, codes = output / creating.SURVEY_FILE, output / creating.INVITATIONS_FILE
    ledger = output / creating.LEDGER_FILE
    notes = []
    if required := sum(not column.blank for column in terms.columns.values()):
        notes += [
            f"{required} questions must be answered; `blank = true` in a schema allows a skip."
        ]
    if terms.epsilon > WEAK_EPSILON:
        notes += [f"A budget over {WEAK_EPSILON} protects little against an analyst who tries."]
    finish(
        as_json,
        lambda: {"survey": public, "invitations": codes, "ledger": ledger, "invited": invite},
        lambda: show(
            f"{public} is public: give it to the analyst and to everyone invited.",
            f"{codes} has a code for each of {invite:,} people. The analyst must never see it.",
            f"{ledger} is secret, and must never be replaced by an older copy.",
        ),
        notes=notes,
        files=[output],
        next_step=f"Next: karakasa survey serve {shlex.quote(str(output))} --key M.key "
        f"--listen {ADDRESS}",
    )


@survey.command()
@_SURVEY
@path("--invitations", required=True, help="A code a line, one a row.")
@_FOLDER
@ONE_ROW_EACH
@JSON
@table_argument("ANSWERS", "A table with a row a person.")
def answer(terms: Path, data: TableFile, output: Path, as_json: bool, **options: Any) -> None:
    """Respondent: seal each row into a file of its own, offline."""
    from karakasa.survey import answering
    from karakasa.survey.terms import read_survey

    public = read_survey(terms)
    records = answering.answer(public, data, output=output, **options)
    finish(
        as_json,
        lambda: {"sealed": len(records), "bytes_each": len(records[0])},
        lambda: show(f"Records sealed: {len(records):,}."),
        notes=[
            f"Each person's budget is epsilon {public.epsilon:g}. Before sending, compare these "
            "keys with the fingerprints that their owners publish:",
            f"  key manager {public.manager.fingerprint}",
            f"  analyst     {public.analyst.fingerprint}",
        ],
        files=[output],
        next_step="Its files go to the analyst.",
    )


@survey.command()
@click.argument("folder", type=Path, metavar="DIR", help="The folder that `create` made.")
@KEY
@click.option("--listen", required=True, metavar=ADDRESS, help="Where to wait for the analyst.")
@JSON
def serve(folder: Path, key: Path, listen: str, as_json: bool) -> None:
    """Key manager: serve the analyst's queries until stopped."""
    from karakasa.survey.service import Service

    service = Service(folder, key=key, listen=listen)
    with suppress(KeyboardInterrupt):  # a service has no other way to end, so it is no failure
        finish(as_json, lambda: {"address": service.address})
        tell(
            f"Listening on {service.address}. The analyst runs:",
            "  karakasa survey ask table survey.toml SEALED_DIR --key A.key "
            f"--connect {service.address} --epsilon E --columns A,B",
        )
        service.run()
    tell("Stopped.")


@survey.group()
def ask() -> None:
    """Analyst: get a result from sealed records."""


def _analyst(
    terms: Path, sealed: Path, key: Path, connect: str, cache: bool, wait: float
) -> "Analyst":
    from karakasa.survey.analyst import Analyst

    check_outputs(click.get_current_context().params.get("output"), inputs=[terms, key])
    return Analyst(terms, sealed, key=key, connect=connect, cache=cache, wait=wait)


_QUERY = together(
    click.option(
        "--epsilon", type=float, required=True, help="What each person pays for this whole query."
    ),
    COLUMNS,
    JSON,
    gathered(
        "analyst",
        _analyst,
        _SURVEY,
        click.argument(
            "sealed", type=Path, metavar="SEALED_DIR", help="The folder of sealed records."
        ),
        KEY,
        click.option(
            "--connect", required=True, metavar=ADDRESS, help="The key manager's service."
        ),
        click.option(
            "--cache/--no-cache",
            default=True,
            help="Keep unsealed records, encrypted, for the next query.",
        ),
        click.option(
            "--wait", default=300.0, metavar="SECONDS", help="How long to try to connect."
        ),
    ),
)


def _sign_off(outcome: "Outcome[Any]") -> None:
    paid = f"Epsilon charged: {outcome.charged:g}" if outcome.charged else "A repeat, so free"
    tell(f"{outcome.people:,} people. {paid}. Budget left: {outcome.budget_left:g}.")


@ask.command()
@_QUERY
def table(analyst: "Analyst", as_json: bool, **options: Any) -> None:
    """A cross-table, with a test and ratios for two columns."""
    outcome = analyst.table(**options)
    findings.finish_cross_table(outcome.result, as_json, **outcome.about())
    _sign_off(outcome)


@ask.command()
@_QUERY
def stats(analyst: "Analyst", as_json: bool, **options: Any) -> None:
    """Means, variances and correlations."""
    outcome = analyst.stats(**options)
    findings.finish_statistics(outcome.result, as_json, **outcome.about())
    _sign_off(outcome)


@ask.command()
@TARGET
@OPTIONAL_OUTPUT
@findings.tree_limits(max_depth=3)
@_QUERY
def tree(analyst: "Analyst", output: Path | None, as_json: bool, **options: Any) -> None:
    """A decision tree, which `predict` can use."""
    outcome = analyst.tree(**options)
    if output:
        outcome.result.save(output)
    findings.finish_tree(outcome.result, as_json, output, **outcome.about())
    _sign_off(outcome)


@ask.command()
@findings.rule_limits(max_size=3)
@_QUERY
def rules(analyst: "Analyst", as_json: bool, **options: Any) -> None:
    """Association rules."""
    outcome = analyst.rules(**options)
    findings.finish_rules(outcome.result, as_json, **outcome.about())
    _sign_off(outcome)
