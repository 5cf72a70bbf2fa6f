"""`karakasa noise`: randomize answers, and estimate what they were."""

import math
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa.cli.options import (
    DATA,
    JSON,
    KEEP,
    MEMORY,
    ONE_ROW_EACH,
    OUTPUT,
    REPORT,
    SCHEMA,
    WEAK_EPSILON,
    check_table_output,
)
from karakasa.cli.parsing import Group, together
from karakasa.cli.terminal import finish, show, show_table
from karakasa.files import check_outputs, write_file
from karakasa.tables.source import TableFile

if TYPE_CHECKING:
    from karakasa.noise.distribution import Distribution
    from karakasa.noise.exposure import Exposure
    from karakasa.noise.large import LargeNoisyTable
    from karakasa.noise.noisy_table import NoisyTable

noise = Group("noise", help="Randomize answers, and estimate what they were.")

_STRENGTH = together(
    click.option(
        "--epsilon", type=float, help="Local differential privacy: the budget for a whole row."
    ),
    click.option(
        "--gaussian",
        type=float,
        metavar="PERCENT",
        help="Add Gaussian noise instead. Its guarantee is weak.",
    ),
    click.option(
        "--uniform",
        type=float,
        metavar="PERCENT",
        help="Add uniform noise instead. It has no guarantee.",
    ),
)


@noise.command()
@SCHEMA
@OUTPUT
@_STRENGTH
@KEEP
@ONE_ROW_EACH
@MEMORY
@JSON
@DATA
def apply(**options: Any) -> None:
    """Randomize the schema's columns, and drop the others."""
    from karakasa.noise import applying

    _write(applying.apply, **options)


@noise.command()
@SCHEMA
@OUTPUT
@click.option("--seed", type=int, required=True, help="Decides the noise.")
@_STRENGTH
@KEEP
@ONE_ROW_EACH
@JSON
@DATA
def simulate(**options: Any) -> None:
    """As apply, with repeatable noise for experiments. It gives no privacy."""
    from karakasa.noise import applying

    _write(applying.simulate, **options)


@noise.command()
@SCHEMA
@OUTPUT
@click.option("--epsilon", type=float, required=True, help="The budget that the respondents used.")
@ONE_ROW_EACH
@JSON
@DATA
def collect(**options: Any) -> None:
    """Give a manifest to records that respondents randomized themselves. It adds no noise."""
    from karakasa.noise import applying

    _write(applying.collect, **options)


@noise.command()
@click.option("--column", required=True, metavar="COLUMN", help="The noised column.")
@REPORT
@JSON
@DATA
def estimate(data: TableFile, column: str, report: Path | None, as_json: bool) -> None:
    """Reconstruct a column's true distribution. --report plots it."""
    from karakasa.noise import distribution
    from karakasa.tables.manifest import manifest_path

    inputs = (data, manifest_path(data))
    check_outputs(report, inputs=inputs)
    found = distribution.estimate(data, column)
    if report:
        from karakasa.reports.noise import distribution_page

        write_file(report, distribution_page(found), inputs=inputs)
    finish(as_json, found.to_json, lambda: _show_shares(found), notes=found.notes, files=[report])


def _show_shares(found: "Distribution") -> None:
    tallest = max(share.value for share in found.shares.values())
    rows = (
        [
            "(blank)" if value is None else value,
            f"{share.value:.1%}",
            f"{share.low:.1%} to {share.high:.1%}",
            f"{found.reported[value]:.1%}",
            "#" * round(30 * share.value / tallest),
        ]
        for value, share in found.shares.items()
    )
    show_table([found.column, "estimated", "95% interval", "as reported", ""], rows)


def _write(
    make: Callable[..., "NoisyTable | LargeNoisyTable"],
    data: TableFile,
    output: Path,
    as_json: bool,
    **options: Any,
) -> None:
    from karakasa.tables.manifest import manifest_path

    files = [output, manifest_path(output)]
    check_table_output(*files, inputs=[data, options["schema"]])
    noisy = make(data, **options)
    noisy.save(output)
    finish(
        as_json,
        lambda: _summary(noisy),
        lambda: _show_summary(noisy),
        notes=[*noisy.notes, *noisy.manifest.warnings],
        files=files,
        next_step="Keep the two together.",
    )


def _epsilon(value: float) -> float | str:
    """Rounded up, so that it never promises too much."""
    return math.ceil(value * 1000) / 1000 if math.isfinite(value) else "unbounded"


def _summary(noisy: "NoisyTable | LargeNoisyTable") -> dict[str, object]:
    manifest = noisy.manifest
    columns = {
        name: {
            "mechanism": column.mechanism.name,
            "epsilon": _epsilon(column.mechanism.epsilon),
            "recovery": asdict(noisy.exposure[name]) if noisy.exposure else None,
        }
        for name, column in manifest.columns.items()
    }
    return {
        "rows": manifest.rows,
        "epsilon": _epsilon(math.inf if manifest.simulation else manifest.epsilon),
        "delta": manifest.delta,
        "columns": columns,
        "kept": list(manifest.kept),
        "dropped": noisy.dropped,
        "simulation": manifest.simulation,
    }


def _show_summary(noisy: "NoisyTable | LargeNoisyTable") -> None:
    from karakasa.noise.exposure import FEWEST_ROWS

    manifest = noisy.manifest
    attacks = ["guess with no report", "with its own", "with the whole row"] * bool(noisy.exposure)
    rows = (
        [
            name,
            column.mechanism.name,
            _epsilon(column.mechanism.epsilon),
            *_recovery(noisy.exposure.get(name)),
        ]
        for name, column in manifest.columns.items()
    )
    show_table(["column", "noise", "epsilon", *attacks], rows)
    if noisy.exposure:
        show("A number's guess is the share of its range that holds 95% of a regression's errors.")
        show("The guesses were scored on the true rows, so do not share them with the table.")
    else:
        show(f"Recovery is measured only on true rows, and on at least {FEWEST_ROWS} of them.")
    total, delta = manifest.epsilon, f" at delta {manifest.delta:g}" * bool(manifest.delta)
    show("", f"Epsilon for a whole row: {_epsilon(total)}{delta}. It adds up over a person's rows.")
    if not math.isfinite(total):
        show("Some reports rule answers out for certain. Use --epsilon for a guarantee.")
    elif total > WEAK_EPSILON:
        show(
            f"Above about {WEAK_EPSILON}, epsilon promises next to nothing for the row as a whole."
        )
    show(f"Left in the clear, outside that figure: {', '.join(manifest.kept) or 'none'}.")
    show(f"Dropped: {', '.join(noisy.dropped) or 'none'}.")


def _recovery(exposure: "Exposure | None") -> list[str]:
    if exposure is None:
        return []
    wording = "{:.0%} of range" if exposure.measure == "interval" else "{:.0%} right"
    return [wording.format(x) for x in (exposure.unseen, exposure.own_report, exposure.whole_row)]
