"""`train`: read the manifest, then choose the learner that suits the table."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from karakasa.analysis.sources import Source, is_quantity, open_to_fit
from karakasa.anonymity.release import Release
from karakasa.errors import InputError, check_choice, refuse_options
from karakasa.mining.linear import LinearModel
from karakasa.mining.tree import Tree
from karakasa.tables.large.budget import Memory
from karakasa.tables.one_row_each import Counting
from karakasa.tables.read import TableLike
from karakasa.tables.schema import Schema, SchemaLike, read_schema

if TYPE_CHECKING:
    from karakasa.noise.trees import Method

ModelName: TypeAlias = Literal["svm", "robust-svm", "linear", "tree"]


def train(
    data: Release | TableLike,
    *,
    target: str | None = None,
    model: ModelName | None = None,
    person: str | None = None,
    count_rows: bool = False,
    radius: float | None = None,
    schema: SchemaLike | None = None,
    epsilon: float | None = None,
    max_depth: int | None = None,
    min_rows: int | None = None,
    min_leaf: int | None = None,
    method: "Method | None" = None,
    memory: Memory = None,
) -> LinearModel | Tree:
    """Train a model that `predict`s raw rows.

    `data` is a `Release`, a path (with any manifest beside it) or a table. `target` defaults to a
    release's own. `model` defaults to "svm", or to "linear" for a number with many values, or
    to "tree" for a noisy table. `epsilon` trains a differentially private classifier within the
    bounds and labels of `schema`: it refuses a table in which a person repeats, unless `person`
    keeps one row for each or `count_rows` protects rows only. `max_depth` to `method` are a tree's.
    Of a table that does not fit in `memory`, a random sample that does is used.
    """
    if model is not None:
        check_choice("model", model, get_args(ModelName))
    declared = None if schema is None else read_schema(schema)
    counting = Counting(person, count_rows)
    counts_people = epsilon is not None or model == "tree"
    kinds = declared.kinds if declared else None
    source = open_to_fit(data, memory, kinds, counting if counts_people else None)
    target = target or (source.release.target if source.release else None)
    if target is None:
        raise InputError("The column to predict is not named.", "Add --target.")
    target = source.table.find(target)
    of_trees: dict[str, Any] = {"max_depth": max_depth, "min_rows": min_rows, "min_leaf": min_leaf}
    if epsilon is not None:
        refuse_options("--epsilon", radius=radius, method=method, **of_trees)
        return _train_private(source, target, model, declared, epsilon, counting)
    if model == "tree" or (model is None and source.noisy):
        from karakasa.analysis.trees import train_tree

        refuse_options("--model tree", radius=radius)
        of_trees["counting"] = counting
        return train_tree(source, target, schema=declared, method=method, **of_trees)
    if count_rows:
        raise InputError("--count-rows applies only to trees and with --epsilon.", "Leave it out.")
    if source.noisy:
        raise InputError(f"--model {model} cannot correct for noise.", "Use --model tree.")
    from karakasa.analysis.linear_training import train_linear

    model = model or ("linear" if is_quantity(source.table, target) else "svm")
    if model != "robust-svm":
        refuse_options(f"--model {model}", radius=radius)
    refuse_options(f"--model {model}", schema=schema, method=method, **of_trees)
    person = person and source.table.find(person)
    if person == target:
        raise InputError(f"{target!r} cannot be both the target and the person.", "Change one.")
    return train_linear(source, target, model, person, radius)


def _train_private(
    source: Source,
    target: str,
    model: ModelName | None,
    schema: Schema | None,
    epsilon: float,
    counting: Counting,
) -> LinearModel:
    from karakasa.noise.classifier import train_private

    if model not in (None, "svm"):
        refuse_options(f"--model {model}", epsilon=epsilon)
    if source.is_protected:
        raise InputError("--epsilon is for a plain table; this one is protected.", "Leave it out.")
    if schema is None:
        raise InputError(
            "--epsilon needs each column's range or values, and never takes them from the rows.",
            "Declare them in a file, and add --schema.",
        )
    return train_private(source.table, schema, target, epsilon, counting)
