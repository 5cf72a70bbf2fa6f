"""The ways in: check what was asked for, and hand it to a grouper."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from karakasa import progress
from karakasa.anonymity.constraint import Floats, Ints, passing
from karakasa.anonymity.grouping.cluster import cluster, improved, repaired
from karakasa.anonymity.grouping.geometry import Points
from karakasa.anonymity.grouping.mdav import mdav
from karakasa.anonymity.grouping.mending import merge_failing
from karakasa.anonymity.grouping.oka import oka
from karakasa.anonymity.grouping.problem import problem_of
from karakasa.anonymity.grouping.search import anneal
from karakasa.anonymity.promise import Promise, Subjects
from karakasa.errors import InputError, check_choice

METHODS = ("cluster", "mdav", "oka")
EFFORTS = ("normal", "best")
QUADRATIC_WORK = 5e11  # rows² x columns / k, beyond which MDAV and OKA take more than minutes
POLISHING_ROUNDS = 6


def microaggregate(
    X: ArrayLike, k: int, method: str = "cluster", effort: str = "normal", seed: int | None = None
) -> Ints:
    """A group number, from 0, for each row of X. Groups hold k or more rows that lie close.

    X is not rescaled: standardize it first if its columns should count equally. The same
    arguments always give the same groups; another `seed` gives others that are about as good.
    """
    points = _as_points(X)
    if not isinstance(k, Integral) or not 2 <= k <= len(points):
        raise InputError(
            f"k must be a whole number from 2 to the number of rows ({len(points):,}), not {k!r}."
        )
    promise, subjects = Promise(k=int(k)), Subjects(len(points))
    return form_groups(points, promise, subjects, method=method, effort=effort, seed=seed)


def form_groups(
    points: Points,
    promise: Promise,
    subjects: Subjects,
    *,
    method: str = "cluster",
    effort: str = "normal",
    seed: int | None = None,
    shares: Sequence[Floats] | None = None,
    telling: Sequence[int] = (),
) -> Ints:
    """Groups that each keep the promise, provided that all the rows together do.

    For part of a larger table, `shares` is that table's `constraint.table_shares`. `telling`
    lists the coordinates that are themselves a secret.
    """
    _check_options(method, effort, seed)
    if not points.shape[1]:
        return np.zeros(len(points), np.int32)
    problem = problem_of(points, promise, subjects, shares, telling)
    rng = np.random.default_rng(seed or 0)
    if method == "cluster":
        return cluster(problem, effort == "best", rng)

    _check_size(method, points, promise.k)
    with progress.task("Grouping", len(points)) as advance:
        if method == "mdav":
            groups = mdav(problem.points, promise.k, advance)
        else:
            groups = oka(problem.points, promise.k, rng, advance)
    if passing(problem.constraint, groups).all():
        return groups
    # These two know only of k rows. Repairs leave seams, which a short descent smooths out.
    with progress.task("Repairing groups", POLISHING_ROUNDS) as advance:
        groups = repaired(problem, groups, rng)
        return anneal(problem, groups, np.zeros(POLISHING_ROUNDS), rng, advance)


def improve_groups(
    points: Points,
    groups: Ints,
    promise: Promise,
    subjects: Subjects,
    seed: int | None = None,
    shares: Sequence[Floats] | None = None,
) -> Ints:
    """Groups that lose no more than these, which must each keep the promise already."""
    problem = problem_of(points, promise, subjects, shares)
    return improved(problem, groups, np.random.default_rng(seed or 0))


def mend(
    points: Points,
    groups: NDArray[np.integer],
    promise: Promise,
    subjects: Subjects,
    *,
    shares: Sequence[Floats] | None = None,
) -> Ints:
    """Merge each group that fails the promise with near ones. Rows that were together stay so."""
    numbered = np.unique(groups, return_inverse=True)[1].astype(np.int32)
    problem = problem_of(points, promise, subjects, shares)
    return merge_failing(problem, numbered, np.random.default_rng(0))


def _as_points(X: ArrayLike) -> Points:
    try:
        points = np.asarray(X)
        if points.dtype.kind in "biuO":
            points = points.astype(np.float64)
    except (TypeError, ValueError):
        points = np.array([], np.str_)
    if points.dtype.kind != "f":
        raise InputError(
            "X must be a dense table of real numbers.",
            "For text, categories or dates, use karakasa.anonymize.",
        )
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2 or not points.size:
        raise InputError(f"X must have rows and columns, but its shape is {points.shape}.")
    largest = max(float(points.max()), -float(points.min()))
    if not np.isfinite(largest):
        row, column = np.argwhere(~np.isfinite(points))[0]
        raise InputError(
            f"X has a blank or an infinity at row {row}, column {column} (counted from 0).",
            "Fill it or drop the row. karakasa.anonymize accepts blanks.",
        )
    if largest and not 1e-6 < largest < 1e15:
        # Keep squares within single precision. A power of two changes no comparison.
        points = np.ldexp(points.astype(np.float64), 30 - np.frexp(largest)[1])
    return points


def _check_options(method: str, effort: str, seed: int | None) -> None:
    check_choice("grouper", method, METHODS)
    check_choice("effort", effort, EFFORTS)
    if effort != "normal" and method != "cluster":
        raise InputError(
            f"Effort {effort!r} does not apply to {method}, which is a fixed procedure.",
            "Use the method cluster, or leave the effort out.",
        )
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")


def _check_size(method: str, points: Points, k: int) -> None:
    most_rows = int((QUADRATIC_WORK * k / max(points.shape[1], 10)) ** 0.5)
    if len(points) > most_rows:
        raise InputError(
            f"{method} takes time that grows with the square of the rows. At this k and width it"
            f" accepts {most_rows:,}, and there are {len(points):,}.",
            "Use the method cluster, which is faster and loses less.",
        )
