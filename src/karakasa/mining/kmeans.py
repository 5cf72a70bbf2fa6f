"""k-means over numbers and categories, each column weighing the same."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from karakasa import progress
from karakasa.errors import InputError
from karakasa.mining.features import Matrix, mean_and_spread, side_by_side
from karakasa.tables.encoding import Codes, Floats, Integers, as_numbers, as_series, encode_column
from karakasa.tables.schema import Categories, Schema
from karakasa.tables.table import Table

MAX_CLUSTERS = 1_000
_STARTS = 10
_ROWS_TO_START_FROM = 10_000
_MOST_SMALL_PRODUCTS = 2_000_000


@dataclass(frozen=True)
class Clusters:
    """Clusters are numbered from 1, the largest first. `labels` has each row's.

    A centre is each number's mean and each category's commonest value. `explained` is the share of
    the scaled columns' variance that lies between clusters.
    """

    sizes: list[int]
    centres: pl.DataFrame
    explained: float
    labels: Integers = field(repr=False)
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        centres = zip(self.sizes, self.centres.to_dicts(), strict=True)
        clusters = [
            {"cluster": number, "size": size, "centre": centre}
            for number, (size, centre) in enumerate(centres, 1)
        ]
        return {"clusters": clusters, "explained": self.explained}


def find_clusters(table: Table, schema: Schema, count: int, seed: int = 0) -> Clusters:
    """Cluster by the schema's columns. A blank number stands at its column's mean."""
    rows = table.frame.height
    if not 1 <= count <= min(rows, MAX_CLUSTERS):
        raise InputError(f"-k must be 1 to {min(rows, MAX_CLUSTERS):,}, not {count}.")
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be 0 to {2**32 - 1}, not {seed}.")
    values, blocks = [], []
    for name, column in schema.columns.items():
        cells = table.frame[table.find(name)]
        if isinstance(column, Categories):
            codes = encode_column(cells, column)
            blocks.append(_indicators(codes))
            values.append(as_series(name, column.values).extend_constant(None, 1).gather(codes))
        else:
            numbers = as_numbers(cells).clip(column.low, column.high)
            mean, spread = mean_and_spread(numbers)
            blocks.append(np.nan_to_num((numbers - mean) / (spread or 1))[:, None])
            values.append(pl.Series(name, numbers, nan_to_null=True))
    points = side_by_side(blocks)
    is_small = isinstance(points, np.ndarray) and points.size * count <= _MOST_SMALL_PRODUCTS
    # With fewer different rows than clusters there are simply fewer, which needs no warning.
    with progress.task("Clustering"), warnings.catch_warnings(action="ignore"):
        found, unexplained = (_by_scipy if is_small else _by_sklearn)(points, count, seed)
    labels = np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found] + 1
    total = (points**2).sum() - (points.sum(axis=0) ** 2).sum() / rows
    explained = float(1 - unexplained / total) if total > 1e-9 * rows else 0.0
    centres = _centres(pl.DataFrame(values), schema, labels)
    return Clusters(np.bincount(labels)[1:].tolist(), centres, explained, labels)


def _by_scipy(points: Floats, count: int, seed: int) -> tuple[Integers, float]:
    """Each row's cluster, and the sum of squares. It is done before scikit-learn would load."""
    from scipy.cluster.vq import kmeans, kmeans2, vq

    random, tried = np.random.default_rng(seed), []
    for _ in range(_STARTS):
        start, _labels = kmeans2(points, count, iter=1, minit="++", seed=random)
        labels, distances = vq(points, kmeans(points, start)[0])
        tried.append((labels, float(distances @ distances)))
    return min(tried, key=lambda one: one[1])


def _by_sklearn(points: Matrix, count: int, seed: int) -> tuple[Integers, float]:
    """The same for a large table, where its threads and sparse rows repay the wait."""
    from sklearn.cluster import KMeans

    rows = points.shape[0]
    sample = np.sort(np.random.default_rng(seed).permutation(rows)[:_ROWS_TO_START_FROM])
    fitted = KMeans(count, n_init=_STARTS, random_state=seed).fit(points[sample])
    if rows > len(sample):
        fitted = KMeans(count, init=fitted.cluster_centers_, n_init=1).fit(points)
    return fitted.labels_, fitted.inertia_


def _indicators(codes: Codes) -> Matrix:
    """A coordinate for each value, scaled so that together they have a variance of 1."""
    from scipy import sparse

    variance = 1 - ((np.bincount(codes) / len(codes)) ** 2).sum()
    heights = np.full(len(codes), 1 / np.sqrt(variance or 1))
    return sparse.csr_array((heights, codes, np.arange(len(codes) + 1, dtype=np.int32)))


def _centres(values: pl.DataFrame, schema: Schema, labels: Integers) -> pl.DataFrame:
    summaries = [
        pl.nth(at).mode().sort().first() if isinstance(column, Categories) else pl.nth(at).mean()
        for at, column in enumerate(schema.columns.values())
    ]
    by_cluster = values.group_by(pl.Series(" cluster", labels))  # no column's name has that space
    return by_cluster.agg(summaries).sort(" cluster").drop(" cluster")
