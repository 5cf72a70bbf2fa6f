"""Kobayashi and Sakuma's Figure 1: accuracy against k, for SVMs that learn from OKA's releases."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.svm import SVC
from sklearn.utils.parallel import Parallel, delayed

from karakasa import progress
from karakasa.analysis.training import train
from karakasa.anonymity.displacement import measure_displacement
from karakasa.anonymity.finishing import finish
from karakasa.anonymity.grouping import microaggregate
from karakasa.anonymity.grouping.geometry import centres_of
from karakasa.anonymity.job import Recoded
from karakasa.errors import InputError
from karakasa.mining.features import Floats
from karakasa.mining.matrices import distinct_rows
from karakasa.mining.robust_svm import RobustSVC
from karakasa.studies.curves import checked_ks
from karakasa.studies.folds import Split, splits_of
from karakasa.studies.paper_data import DataSet
from karakasa.studies.trials import read_request
from karakasa.tables.table import Table
from karakasa.threads import cores

KS = (2, 3, 5, 10, 20, 50)
FOLDS = 10
SEEDS = 5
# The paper's five curves under its own names, then ours.
CURVES = (
    "base line",
    "csvm",
    "svm (anon)",
    "csvm (anon)",
    "robust svm (anon)",
    "corrected radius",
    "karakasa default",
    "majority",
)
C_GRID = (0.01, 0.1, 1.0, 10.0, 100.0)
TUNING_FOLDS = 3

Labels = NDArray[np.intp]


def run(
    sets: Sequence[DataSet], ks: Sequence[int] | None = None, folds: int = FOLDS, seeds: int = SEEDS
) -> pl.DataFrame:
    """`accuracy` and `balanced_accuracy` for each `data`, `curve` and `k`, over folds and seeds."""
    ks = checked_ks(KS if ks is None else ks)
    jobs = [(one, split) for one in sets for split in splits_of(np.arange(len(one.rows)), folds)]
    if max(ks) > (largest := min(len(split.train) for _, split in jobs) // TUNING_FOLDS):
        raise InputError(f"These data sets allow k up to {largest}, not {max(ks)}.", "Lower k.")
    # The fits are tiny and spend their time in Python, so threads would only take turns.
    parallel = Parallel(cores(), return_as="generator")
    parts: list[pl.DataFrame] = []
    with progress.task("Training", len(jobs)) as advance:
        for part in parallel(delayed(_one_fold)(*job, ks, seeds) for job in jobs):
            parts.append(part)
            advance(1)
    by_label = (
        pl.concat(parts)
        .group_by("data", "curve", "k", "label")
        .agg(pl.col("right").sum(), rows=pl.len())
    )
    scores = by_label.group_by("data", "curve", "k").agg(
        accuracy=pl.col("right").sum() / pl.col("rows").sum(),
        balanced_accuracy=(pl.col("right") / pl.col("rows")).mean(),
    )
    order = pl.col("data").cast(pl.Enum([one.name for one in sets]))
    return scores.sort(order, pl.col("curve").cast(pl.Enum(CURVES)), "k")


def _one_fold(data: DataSet, split: Split, ks: Sequence[int], seeds: int) -> pl.DataFrame:
    """Whether each test row came out right, for each curve, k and seed."""
    rows, labels = data.rows[split.train], data.labels[split.train]
    new, truth = data.rows[split.test], data.labels[split.test]
    plain = {
        "base line": RobustSVC(0).fit(rows, labels).predict(new),
        "csvm": _tuned_svm(rows, labels, np.arange(len(rows)), new),
        "majority": np.full(len(new), np.bincount(labels).argmax()),
    }
    parts: list[pl.DataFrame] = []
    for k, seed in product(ks, range(seeds)):
        for curve, predicted in (plain | _from_release(rows, labels, new, k, seed)).items():
            marks = {"data": data.name, "curve": curve, "k": k, "label": truth}
            parts.append(pl.DataFrame({**marks, "right": predicted == truth}))
    return pl.concat(parts, rechunk=True)


def _from_release(
    rows: Floats, labels: Labels, new: Floats, k: int, seed: int
) -> dict[str, Labels]:
    groups = microaggregate(rows, k, method="oka", seed=seed)
    released = centres_of(rows, groups)[0][groups]
    moves = np.linalg.norm(rows - released, axis=1)
    radii = {"svm (anon)": 0, "robust svm (anon)": moves.sum(), "corrected radius": moves.mean()}
    return {
        **{name: RobustSVC(c).fit(released, labels).predict(new) for name, c in radii.items()},
        "csvm (anon)": _tuned_svm(released, labels, groups, new),
        "karakasa default": _our_default(rows, released, labels, new, k),
    }


def _tuned_svm(rows: Floats, labels: Labels, groups: NDArray[np.integer], new: Floats) -> Labels:
    """Predictions of a linear SVM whose C is cross-validated, with each group in one fold."""
    first, which = distinct_rows(np.column_stack([rows, labels]))
    rows, labels, weights = rows[first], labels[first], np.bincount(which).astype(np.float64)
    fold = groups[first] % TUNING_FOLDS

    def predict(c: float, known: NDArray[np.bool_], asked: Floats) -> Labels:
        if np.ptp(labels[known]) == 0:
            return np.full(len(asked), labels[known][0])
        svm = SVC(kernel="linear", C=c).fit(rows[known], labels[known], weights[known])
        return np.asarray(asked @ svm.coef_[0] + svm.intercept_[0] > 0, np.intp)

    def rows_right(c: float) -> float:
        held_out = (fold == one for one in range(TUNING_FOLDS))
        return sum(weights[out] @ (predict(c, ~out, rows[out]) == labels[out]) for out in held_out)

    with config_context(assume_finite=True, skip_parameter_validation=True):
        # Among equals, the C nearest the usual 1 wins.
        best = max(sorted(C_GRID, key=lambda c: abs(np.log(c))), key=rows_right)
        return predict(best, np.ones(len(rows), bool), new)


def _our_default(rows: Floats, released: Floats, labels: Labels, new: Floats, k: int) -> Labels:
    """Predictions of `train`, given the same release after its check, and its manifest."""
    before, after, asked = (pl.DataFrame(x, orient="row") for x in (rows, released, new))
    table = Table(before.with_columns(label=labels))
    request = read_request(table, k, quasi=before.columns, target="label", l=1, method="oka")
    displacement = measure_displacement(before, after, person=None, k=k)
    loss = float(np.square(rows - released).mean() / rows.var(axis=0).mean())
    recoded = Recoded(after, np.arange(len(rows)), loss, {}, displacement=displacement)
    return train(finish(request.prepared(k), recoded)).predictions(Table(asked)).to_numpy()
