"""Choosing a group's categories so that what they say of the target is what its members' say.

A mean keeps every linear score of its rows, so numbers lose little for a linear model. Commonest
values keep none. So one score is fitted to the target, and a group gives up a commonest value for
another that its members hold wherever that brings its score nearer to their mean, at a fair price.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.points import Axis, CategoryAxis, embed
from karakasa.anonymity.promise import Secret
from karakasa.mining.features import Floats

# A squared error of the target's whole variance is worth changing this many cells of each row.
CELLS_A_VARIANCE = 3.0
# With fewer people to a coordinate, the score would follow the labels of single people.
PEOPLE_A_COORDINATE = 20
# A score must also explain this many times what its coordinates would explain by chance.
TIMES_CHANCE = 5
MOST_PEOPLE = 20_000
MOST_SCORES = 3
MOST_CHANGES = 12
PENALTY = 5.0


def fit_scores(
    quasi: pl.DataFrame, axes: dict[str, Axis], target: Secret, person: NDArray[np.int32] | None
) -> dict[str, Floats]:
    """What each code of each category adds to the scores. Empty if there is nothing to steer.

    The scores are the main directions of a ridge regression of the target's bands, as 0/1 columns.
    """
    rows = np.arange(quasi.height) if person is None else np.unique(person, return_index=True)[1]
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_PEOPLE)).astype(np.intp)]
    ends = np.cumsum([axis.width for axis in axes.values()])
    categories = {name: axis for name, axis in axes.items() if isinstance(axis, CategoryAxis)}
    bands = target.bands[rows]
    variance = 1 - np.square(np.bincount(bands) / len(rows)).sum()
    if not categories or len(rows) < PEOPLE_A_COORDINATE * ends[-1] or not variance:
        return {}

    points = embed(quasi[rows], axes).astype(np.float64)
    points -= points.mean(axis=0)
    sums = np.array([np.bincount(bands, coordinate) for coordinate in points.T])
    gram = points.T @ points + PENALTY * np.eye(points.shape[1])
    weights = np.linalg.solve(gram, sums)
    # The fitted values' sums of squares are the squared singular values of this.
    _, sizes, directions = np.linalg.svd(np.linalg.cholesky(gram).T @ weights, full_matrices=False)
    if sizes @ sizes < TIMES_CHANCE * len(gram) * variance:
        return {}
    weights = weights @ directions[: min(MOST_SCORES, bands.max())].T / np.sqrt(variance)
    own = dict(zip(axes, np.split(weights, ends[:-1]), strict=True))
    return {name: axis.corners @ own[name] for name, axis in categories.items()}


def steer(
    ballots: Mapping[str, pl.DataFrame], scores: Mapping[str, Floats]
) -> dict[str, NDArray[np.int32]]:
    """Each group's code in each category. Without `scores` it is the commonest.

    A ballot has the `share` of each `group` that holds each `code`, sorted by group and with the
    commonest first. In each round, every group makes the one change that pays best.
    """
    if not ballots:
        return {}
    group, code, share = (
        np.concatenate([ballot[field].to_numpy() for ballot in ballots.values()])
        for field in ("group", "code", "share")
    )
    column = np.repeat(np.arange(len(ballots)), [len(ballot) for ballot in ballots.values()])
    first = (np.diff(group, prepend=-1) != 0) | (np.diff(column, prepend=-1) != 0)
    chosen = np.flatnonzero(first).reshape(len(ballots), -1)
    if scores:
        adds = np.vstack([scores[name][ballot["code"]] for name, ballot in ballots.items()])
        _improve(chosen, column, group, share, adds)
    return dict(zip(ballots, code[chosen], strict=True))


def _improve(
    chosen: NDArray[np.intp],
    column: NDArray[np.intp],
    group: NDArray[np.int32],
    share: Floats,
    adds: Floats,
) -> None:
    """Lower cells changed + CELLS_A_VARIANCE · ‖score - members' mean score‖², in place.

    `chosen[column, group]` is a position among the options, which the other arrays describe.
    """
    gaps = share[:, None] * (adds[chosen[column, group]] - adds)
    errors = np.array([np.bincount(group, gap) for gap in gaps.T], np.float64).T
    # No change is worth more than the group's whole error.
    worth = CELLS_A_VARIANCE * np.square(errors).sum(axis=1)
    options = np.flatnonzero((share > 0) & (share[chosen[column, group]] - share < worth[group]))
    for _ in range(MOST_CHANGES):
        whose = group[options]
        present = chosen[column[options], whose]
        moves = adds[options] - adds[present]
        growth = (moves * (2 * errors[whose] + moves)).sum(axis=1)
        costs = share[present] - share[options] + CELLS_A_VARIANCE * growth
        paying = np.flatnonzero(costs < -1e-9)
        paying = paying[np.argsort(costs[paying], kind="stable")]
        changed, firsts = np.unique(whose[paying], return_index=True)
        best = paying[firsts]
        chosen[column[options[best]], changed] = options[best]
        errors[changed] += moves[best]
        options = options[np.isin(whose, changed)]
