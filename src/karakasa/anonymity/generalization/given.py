"""A hierarchy that the user gives, matched with a column's values and applied as it is."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.generalization.distinct import Distinct
from karakasa.anonymity.generalization.files import read_hierarchy
from karakasa.anonymity.generalization.hierarchy import Column, Hierarchy
from karakasa.anonymity.generalization.labels import (
    ANYTHING,
    is_set,
    lists,
    plain,
    set_label,
    spell,
)
from karakasa.errors import InputError
from karakasa.files import PathLike
from karakasa.mining.features import as_text
from karakasa.tables.positions import positions


def given_column(distinct: Distinct, path: PathLike) -> Column:
    """The file gains a line for blanks, and a top of `*`, if it needs them."""
    lines = read_hierarchy(path, distinct.values.dtype)
    lines = lines.with_columns(spell(plain(lines.to_series())))
    if distinct.values.has_nulls() and not lines.to_series().has_nulls():
        top = ANYTHING if (lines.to_series(-1) == ANYTHING).all() else None
        lines.extend(pl.DataFrame([[None] * (lines.width - 1) + [top]], lines.schema, orient="row"))
    lines = _in_tree_order(_without_repeats(lines, path), path)
    leaves, *levels = lines.get_columns()
    leaf_of_value = _find(distinct, leaves, path)
    # Values keep the table's spelling, whatever the file's.
    leaves = leaves.scatter(leaf_of_value, distinct.texts)
    return Column(distinct, Hierarchy.of(leaves, levels), leaf_of_value)


def without_rare_names(column: Column, people: NDArray[np.intp], k: int) -> Column:
    """A set that was made for another table, or a lower k, says `(other)` for what is now rare."""
    hierarchy, common = column.hierarchy, column.common_leaves(people, k)
    leaves, labels = hierarchy.leaves.to_list(), hierarchy.labels.to_list()
    for node in [node for node, label in enumerate(labels) if is_set(label)]:
        under = range(len(leaves))[hierarchy.leaves_under(node)]
        named = [leaf for leaf in under if lists(labels[node], leaves[leaf])]
        if not common[named].all():
            labels[node] = set_label((leaves[leaf] for leaf in named if common[leaf]), others=True)
    return replace(column, hierarchy=replace(hierarchy, labels=pl.Series(labels, dtype=pl.String)))


def _keys(texts: pl.Series) -> pl.Series:
    """Equal for spellings of one value. A date is the same as its midnight."""
    return as_text(texts).str.strip_suffix(" 00:00:00")


def _without_repeats(lines: pl.DataFrame, path: PathLike) -> pl.DataFrame:
    keyed = lines.with_columns(key=_keys(lines.to_series()))
    keyed = keyed.unique(keyed.columns[1:], keep="first", maintain_order=True)
    clashes = keyed.filter(pl.col("key").is_duplicated())
    if clashes.height:
        raise InputError(
            f"{path} has two different lines for {clashes.item(0, 0) or 'a blank'!r}.",
            "Delete one.",
        )
    return keyed.drop("key")


def _in_tree_order(lines: pl.DataFrame, path: PathLike) -> pl.DataFrame:
    """An order that keeps each label's lines together, and otherwise follows the file."""
    for level, (label, parent) in enumerate(
        zip(lines.columns[1:], lines.columns[2:], strict=False)
    ):
        torn = lines.filter(pl.col(parent).n_unique().over(label) > 1)
        if torn.height:
            raise InputError(
                f"In {path}, the label {torn[label][0]!r} at level {level + 1} falls under more "
                f"than one label of level {level + 2}.",
                "Lines that share a label must share all the labels to its right.",
            )
    first_seen = [pl.col("line").min().over(label) for label in reversed(lines.columns[1:])]
    return lines.with_row_index("line").sort(*first_seen, "line").drop("line")


def _find(distinct: Distinct, leaves: pl.Series, path: PathLike) -> NDArray[np.int32]:
    found = positions(_keys(distinct.texts), _keys(leaves), default=-1)
    if missing := int(np.count_nonzero(found < 0)):
        row = int(found[distinct.of_row].argmin())
        value = distinct.texts[int(distinct.of_row[row])]
        raise InputError(
            f"The hierarchy {path} for column {distinct.values.name!r} lacks the value "
            f"{value!r}, which is in data row {row + 1:,}.",
            "Add a line for it" + (f", and for {missing - 1:,} more." if missing > 1 else "."),
        )
    return found
