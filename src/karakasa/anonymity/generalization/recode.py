"""From quasi-identifiers to their labels, by either method."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa import progress
from karakasa.anonymity.constraint import Ints
from karakasa.anonymity.generalization.describe import describe
from karakasa.anonymity.generalization.distinct import Distinct
from karakasa.anonymity.generalization.forest import plant
from karakasa.anonymity.generalization.given import given_column, without_rare_names
from karakasa.anonymity.generalization.hierarchy import Hierarchy
from karakasa.anonymity.generalization.labels import ANYTHING, OTHER
from karakasa.anonymity.generalization.lattice import best_levels, time_budget
from karakasa.anonymity.generalization.local import recode_locally
from karakasa.anonymity.generalization.made import made_column
from karakasa.anonymity.generalization.meanings import Meanings
from karakasa.anonymity.generalization.suppression import Suppressor
from karakasa.anonymity.promise import Promise, Subjects
from karakasa.errors import UnreachableError
from karakasa.files import PathLike


@dataclass(frozen=True)
class Generalized:
    """`labels` has a text column for each quasi-identifier, and a row for each `kept` row.

    `loss` is the mean over the source's cells of (leaves under the label - 1) / (leaves - 1),
    where a row that was left out counts 1. `levels` and `proved` are for the lattice alone.
    """

    labels: pl.DataFrame
    kept: NDArray[np.bool_]
    column_loss: dict[str, float]
    hierarchies: dict[str, Hierarchy]
    meanings: Meanings
    levels: dict[str, int] | None = None
    proved: bool | None = None

    @property
    def loss(self) -> float:
        return sum(self.column_loss.values()) / len(self.column_loss)


def generalize(
    quasi: pl.DataFrame,
    promise: Promise,
    subjects: Subjects,
    *,
    method: str = "generalize",
    hierarchies: Mapping[str, PathLike] | None = None,
    codes: Collection[str] = (),
    max_suppression: float = 0.05,
    effort: str = "normal",
    whole: NDArray[np.integer] | None = None,
) -> Generalized:
    """Labels under which the rows that are kept keep the promise.

    Columns without a file in `hierarchies` get a made hierarchy: of prefixes if they are among
    `codes`. `whole` gives each row a block: blocks are grouped apart, and people as a whole. It
    is not for the lattice.
    """
    given, k = hierarchies or {}, promise.k
    columns, people = [], {}
    with progress.task("Preparing hierarchies", quasi.width) as advance:
        for name in quasi.columns:
            distinct = Distinct.of(quasi[name])
            people[name] = held = distinct.holders(subjects.person)
            columns.append(
                without_rare_names(given_column(distinct, given[name]), held, k)
                if name in given
                else made_column(distinct, held, k, code=name in codes)
            )
            advance(1)
    suppressor = Suppressor(promise, subjects, math.floor(max_suppression * quasi.height + 1e-9))
    blocks = None if whole is None else np.asarray(whole, np.int32)
    kept = _kept_blocks(suppressor, blocks)
    levels, proved = None, None
    if method == "lattice":
        forest = plant(columns, k)
        optimum = best_levels(forest, suppressor, time_budget(quasi.height, effort))
        kept, proved = optimum.kept, optimum.proved
        levels = dict(zip(quasi.columns, optimum.levels.tolist(), strict=True))
        nodes = [
            column.hierarchy.nodes[level][column.leaf_of_row[kept]]
            for column, level in zip(columns, optimum.levels, strict=True)
        ]
    elif blocks is None or kept.all():
        nodes = recode_locally(columns, promise, subjects, effort, blocks)
    else:
        rest = [replace(one, distinct=one.distinct.only(kept)) for one in columns]
        staying = subjects.take(np.flatnonzero(kept))
        nodes = recode_locally(rest, promise, staying, effort, blocks[kept])

    labels, losses, meanings = {}, {}, {}
    for name, column, node in zip(quasi.columns, columns, nodes, strict=True):
        rows = np.bincount(node, minlength=len(column.hierarchy.labels))
        labels[name] = column.hierarchy.labels.gather(node)
        losses[name] = 1 - float(rows @ (1 - column.hierarchy.loss)) / quasi.height
        meanings[name] = describe(column, rows, people[name], k, code=name in codes)
    if all(one.is_in([ANYTHING, OTHER]).fill_null(False).all() for one in labels.values()):
        raise UnreachableError(
            "Keeping this promise would leave nothing of any quasi-identifier.",
            "Lower k, l or the number of quasi-identifiers, raise t or --max-suppression, or "
            "choose --method cluster.",
        )
    used = {name: column.hierarchy for name, column in zip(quasi.columns, columns, strict=True)}
    return Generalized(
        pl.DataFrame(labels), kept, losses, used, Meanings(columns=meanings), levels, proved
    )


def _kept_blocks(suppressor: Suppressor, blocks: Ints | None) -> NDArray[np.bool_]:
    """The rows of the blocks that keep the promise when each is one group."""
    rows = suppressor.subjects.rows
    kept = suppressor.kept(np.zeros(rows, np.int32) if blocks is None else blocks)
    if kept is None:
        raise UnreachableError(
            f"This promise cannot be kept without leaving out more than {suppressor.limit:,} of "
            f"the {rows:,} rows.",
            "Lower k or l, or raise t or --max-suppression.",
        )
    return kept
