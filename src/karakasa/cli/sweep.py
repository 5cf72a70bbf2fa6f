"""`karakasa sweep` and `karakasa bounds`: what a release costs a model."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa.cli.options import DATA, JSON, OPTIONAL_SCHEMA, RELEASE_SETTINGS, REPORT, ROLES, K
from karakasa.cli.parsing import choice, numbers
from karakasa.cli.terminal import finish, show, show_table, tell
from karakasa.files import check_outputs, write_file
from karakasa.tables.source import TableFile

if TYPE_CHECKING:
    from karakasa.studies.bounding import Bound, Bounds
    from karakasa.studies.curves import Curve

KS = numbers("-k", int, "2,5,10", help="The values to try.  [default: 3,5,10,25,50,100]")
TOLERANCE = click.option(
    "--tolerance", default=0.01, help="The fall in accuracy, or relative rise in error, to accept."
)
METRIC = choice(
    "--metric",
    *("accuracy", "balanced-accuracy", "rmse"),
    help="What the tolerance is in. By default accuracy, or rmse for a quantity.",
)
FOLDS = click.option("--folds", type=int, help="Folds of cross-validation.  [default: 5]")
SEED = click.option("--seed", type=int, help="Varies who is held out, and the grouping.")


def files_of(options: dict[str, Any]) -> list[Path | None]:
    """The files that these options of `anonymize` read, beside the table."""
    from karakasa.anonymity.plan import Plan

    plan = Plan.of(options["plan"])
    planned = (column.hierarchy for column in plan.columns.values())
    return [options["plan"], plan.population, *planned, *(options["hierarchy"] or {}).values()]


def finish_curve(
    curve: "Curve",
    report: Path | None,
    inputs: list[Any],
    as_json: bool,
    *,
    notes: Sequence[str] = (),
    files: Sequence[Path] = (),
    **extra: object,
) -> None:
    """Write the report if one is wanted, and print the table and the advice."""
    from karakasa.reports import curves

    def show_text() -> None:
        show_table(*curves.table_of(curve))
        show("", *curves.unreached(curve), curves.advice(curve), *curve.cautions)
        tell(curves.method_of(curve))

    if report:
        write_file(report, curves.curve_page(curve, Path(inputs[0]).name), inputs=inputs)
    finish(
        as_json,
        lambda: {**curve.to_dict(), **extra},
        show_text,
        notes=[*curve.notes, *notes],
        files=[*files, report],
    )


@click.command()
@KS
@TOLERANCE
@METRIC
@choice("--model", "svm", "linear", "tree", help="By default svm, or linear for a quantity.")
@FOLDS
@SEED
@REPORT
@ROLES
@RELEASE_SETTINGS
@JSON
@DATA
def sweep(data: TableFile, report: Path | None, as_json: bool, **options: Any) -> None:
    """Measure risk, loss and model quality over a range of k, and recommend one."""
    from karakasa.studies import sweeping

    inputs = [data, *files_of(options)]
    check_outputs(report, inputs=inputs)
    finish_curve(sweeping.sweep(data, **options), report, inputs, as_json)


@click.command()
@K
@choice("--model", "svm", "robust-svm", default="svm", help="As in `train`.")
@OPTIONAL_SCHEMA
@click.option("--gamma", type=float, help="The width of the domain's cells. By default the best.")
@click.option("--delta", default=0.05, help="The chance that a bound may fail.")
@SEED
@ROLES
@RELEASE_SETTINGS
@JSON
@DATA
def bounds(data: TableFile, as_json: bool, **options: Any) -> None:
    """Bound the error of a classifier that is trained on a release."""
    from karakasa.studies import bounding

    found = bounding.bounds(data, **options)
    finish(as_json, found.to_dict, lambda: show(*_described(found)), notes=found.notes)


def _described(found: "Bounds") -> list[str]:
    error, training, general = found.held_out, found.training, found.generalization
    lines = [
        f"Error on {found.tested:,} held-out people at k = {found.k}: {error.value:.1%}, with an "
        f"exact {100 * (1 - found.delta):g}% interval of {error.low:.1%} to {error.high:.1%}."
    ]
    if training:
        certified = _limit(training.certificate, of_error=False)
        lines += [
            f"Rows moved {training.mean_move:.3g} on average and {training.largest_move:.3g} at "
            f"most. Balls of that radius cover the {training.people:,} training rows: "
            f"{training.sample_cover:,} suffice.",
            f"Certificate on the original rows' hinge loss: {certified}. The "
            f"loss is {training.original_loss:.3f} on them, and {training.released_loss:.3f} on "
            f"the release; the weights' norm is {training.norm:.3g}.",
        ]
    if general:
        power = general.log10_domain_cover
        cover = f"{10**power:,.0f}" if power < 9 else f"10^{power:.1f}"
        lines += [
            f"Covering number of the domain at radius {general.gamma / 2:.3g}: at most {cover}.",
            f"Sound bound on the error: {_limit(general.sound)}.",
            f"Theorem 3 as printed, which is no guarantee: {_limit(general.theorem_3)}.",
        ]
    return lines


def _limit(bound: "Bound", *, of_error: bool = True) -> str:
    if bound.value is None:
        return "says nothing"
    if bound.says_nothing:
        return f"says nothing ({bound.value:.3g} is not below 1)"
    weak = of_error and bound.value >= 0.5
    return f"at most {bound.value:.3f}" + ", which a coin toss also meets" * weak
