"""`karakasa reproduce NAME`: the papers' experiments."""

from pathlib import Path

import click

from karakasa.cli.options import JSON
from karakasa.cli.parsing import Decorator, Group, numbers, path
from karakasa.cli.terminal import finish, show_table
from karakasa.files import check_outputs, write_file

reproduce = Group(
    "reproduce",
    subcommand_metavar="NAME [OPTIONS]",
    help="Run a published experiment, and draw it.",
)

_DATA_FOLDER = path("--data", metavar="DIR", help="A folder of public data sets.")
_RUNS = click.IntRange(1, 100)


def _page(default: str) -> Decorator:
    names = ("-o", "--output", "--report")
    return path(*names, metavar="FILE.html", default=default, help="The page to write.")


@reproduce.command()
@_DATA_FOLDER
@click.option("--rows", default=100_000, help="Training rows for each function.")
@click.option("--seeds", type=_RUNS, default=1, metavar="N", help="Runs to average.")
@_page("noisy-trees.html")
@JSON
def noisy_trees(data: Path | None, rows: int, seeds: int, output: Path, as_json: bool) -> None:
    """Agrawal and Srikant's five functions, learned through noise by each method."""
    from karakasa.reports.noise import noisy_trees_page
    from karakasa.studies.noisy_trees import FUNCTIONS, run

    check_outputs(output)
    results = run(rows, range(seeds))
    write_file(output, noisy_trees_page(results, rows, seeds))
    lines = results.group_by("noise", "method", maintain_order=True).agg("accuracy").iter_rows()
    finish(
        as_json,
        lambda: {"rows": rows, "seeds": seeds, "results": results.to_dicts()},
        lambda: show_table(
            ["noise", "method", *(f"Fn{number}" for number in FUNCTIONS), "mean"],
            ([*key, *(f"{a:.1%}" for a in (*each, sum(each) / len(each)))] for *key, each in lines),
        ),
        # One script can give every experiment the same folder.
        notes=[f"This experiment makes its own rows, and read nothing from {data}."]
        if data
        else [],
        files=[output],
    )


@reproduce.command()
@_DATA_FOLDER
@numbers("-k", int, "2,5,10", help="The values to try.  [default: 2,3,5,10,20,50]")
@click.option("--folds", default=10, help="Folds of cross-validation.")
@click.option("--seeds", type=_RUNS, default=5, metavar="N", help="Releases of each fold.")
@_page("robust-svm.html")
@JSON
def robust_svm(
    data: Path | None, k: list[int] | None, folds: int, seeds: int, output: Path, as_json: bool
) -> None:
    """Kobayashi and Sakuma's Figure 1. Pima and ILPD are read from --data."""
    from karakasa.reports.robust_svm import robust_svm_page
    from karakasa.studies.paper_data import data_sets
    from karakasa.studies.robust_svm import run

    sets, notes = data_sets(data)
    check_outputs(output, inputs=[one.file for one in sets])
    results = run(sets, k, folds, seeds)
    write_file(output, robust_svm_page(results, folds, seeds, notes))
    lines = results.group_by("data", "curve", maintain_order=True).agg("accuracy").iter_rows()
    finish(
        as_json,
        lambda: {"folds": folds, "seeds": seeds, "results": results.to_dicts()},
        lambda: show_table(
            ["data", "curve", *(f"k = {k}" for k in results["k"].unique().sort())],
            ([*key, *(f"{a:.1%}" for a in each)] for *key, each in lines),
        ),
        notes=notes,
        files=[output],
    )
