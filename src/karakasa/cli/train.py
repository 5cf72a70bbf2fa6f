"""`karakasa train` and `karakasa predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa.cli.findings import finish_tree, how_to_predict, tree_limits
from karakasa.cli.options import (
    COUNT_ROWS,
    DATA,
    JSON,
    MEMORY,
    OPTIONAL_SCHEMA,
    OUTPUT,
    PERSON,
    WEAK_EPSILON,
    check_table_output,
)
from karakasa.cli.parsing import choice, path
from karakasa.cli.terminal import finish, show, tell
from karakasa.errors import InputError
from karakasa.files import check_outputs, write_file
from karakasa.tables.source import TableFile
from karakasa.wording import counted

if TYPE_CHECKING:
    from karakasa.mining.linear import LinearModel


@click.command()
@OUTPUT
@click.option("--target", metavar="COLUMN", help="The column to predict. A release names its own.")
@choice(
    "--model",
    *("svm", "robust-svm", "linear", "tree"),
    help="By default svm; linear for a quantity; tree for a noisy table.",
)
@PERSON
@COUNT_ROWS
@click.option("--radius", type=float, help="For robust-svm, in place of the manifest's.")
@OPTIONAL_SCHEMA
@click.option(
    "--epsilon", type=float, help="Train a differentially private classifier. Needs --schema."
)
@tree_limits()
@choice(
    "--method",
    *("mixture", "global", "byclass", "local"),
    help="How a tree corrects for noise.  [default: mixture]",
)
@path("--report", metavar="FILE.html", help="Draw a tree.")
@MEMORY
@JSON
@DATA
def train(
    data: TableFile, output: Path, report: Path | None, as_json: bool, **options: Any
) -> None:
    """Train a model on a release, a noisy table or a plain one."""
    from karakasa.analysis import training
    from karakasa.mining.tree import Tree
    from karakasa.tables.manifest import manifest_path

    inputs = (data, manifest_path(data), options["schema"])
    check_outputs(output, report, inputs=inputs)
    trained = training.train(data, **options)
    if report:
        from karakasa.reports.tree import tree_page

        if not isinstance(trained, Tree):
            raise InputError("--report draws a tree.", "Add --model tree, or leave it out.")
        write_file(report, tree_page(trained), inputs=inputs)
    trained.save(output, inputs=inputs)
    if isinstance(trained, Tree):
        if options["min_leaf"] is None and not manifest_path(data).exists():
            tell(
                "Small leaves take their parent's label. For exact ID3, in a file that is not "
                "safe to share, add --min-leaf 1."
            )
        return finish_tree(trained, as_json, output, report)
    return finish(
        as_json,
        lambda: trained.model_dump(exclude={"version", "features", "weights", "intercepts"}),
        lambda: show(*_summary(trained)),
        notes=trained.notes,
        files=[output],
        next_step=how_to_predict(output),
    )


def _summary(model: "LinearModel") -> list[str]:
    kind = "regression" if model.labels is None else f"classifier with {len(model.labels)} labels"
    radius = "" if model.radius is None else f", radius {model.radius:g}"
    lines = [f"A linear {kind} for {model.target}, from {len(model.features)} columns{radius}."]
    if model.epsilon is not None:
        lines.append(
            f"It is differentially private for each row, at epsilon {model.epsilon:g}. Every "
            "further run on these rows spends that again. Its accuracy was not measured."
        )
        if model.epsilon > WEAK_EPSILON:
            lines.append(f"Above about {WEAK_EPSILON}, epsilon promises next to nothing.")
    quality = model.quality
    if quality is None:
        return lines
    rows = "groups of the release" if model.trained_on == "release" else "rows"
    if model.labels is None:
        lines.append(
            f"On held-out {rows}: root mean squared error {quality.rmse:g} "
            f"(always the mean: {quality.baseline_rmse:g})."
        )
    else:
        lines.append(
            f"On held-out {rows}: accuracy {quality.accuracy:.1%} (always the commonest label: "
            f"{quality.majority_accuracy:.1%}), balanced accuracy {quality.balanced_accuracy:.1%}."
        )
    if model.trained_on == "release":
        lines.append(
            "People in a group look alike but differ in the target, so this is not the quality on "
            "raw rows, which is often better. `karakasa sweep` measures that on the source table."
        )
    return lines


@click.command()
@click.argument("model", type=Path, help="A file that `train` wrote.")
@OUTPUT
@MEMORY
@JSON
@DATA
def predict(model: Path, data: TableFile, output: Path, memory: str | None, as_json: bool) -> None:
    """Apply a model to raw rows: DATA's rows in order, plus a column `prediction`."""
    from karakasa.analysis.models import load_model
    from karakasa.analysis.predicting import with_predictions
    from karakasa.tables.write import write_table

    check_table_output(output, inputs=[model, data])
    trained = load_model(model)
    rows, notes = with_predictions(trained, data, memory)
    write_table(rows, output, inputs=[model, data])
    finish(
        as_json,
        lambda: {"rows": rows.height, "target": trained.target},
        lambda: show(f"Predicted {trained.target} for {counted(rows.height, 'row')}."),
        notes=notes,
        files=[output],
    )
