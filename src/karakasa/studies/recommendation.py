"""`recommend`: what k-anonymous rating profiles cost a collaborative filter."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from karakasa import progress
from karakasa.anonymity.ratings.profiles import make_profiles, place_users
from karakasa.anonymity.ratings.table import Ratings, as_matrix, read_ratings
from karakasa.anonymity.settings import Settings
from karakasa.errors import InputError
from karakasa.mining.collaborative import Filter
from karakasa.mining.features import Floats, Matrix
from karakasa.studies.curves import (
    DEFAULT_TOLERANCE,
    Attempt,
    Curve,
    Question,
    attempt_all,
    judge,
)
from karakasa.studies.folds import FOLDS, Rows, Split, owners_of, splits_of
from karakasa.studies.scores import Scoreboard
from karakasa.tables.read import TableLike
from karakasa.threads import in_threads

HIDDEN_SHARE = 0.2
# From this many ratings on, one fold holds out enough of them, unless `folds` asks for more.
RATINGS_FOR_ONE_FOLD = 500_000
# In the baseline, the mean of all ratings counts as this many of the user's own.
PRIOR_RATINGS = 3


def recommend(
    data: TableLike,
    k: int | Iterable[int] | None = None,
    *,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    folds: int | None = None,
    seed: int | None = None,
) -> Curve:
    """Cross-validate a collaborative filter on the profiles at each `k`, and recommend one.

    Test users are held out before anonymizing. The filter is shown most of a test user's ratings,
    as a service knows those of its own customer, and predicts the others.
    """
    question = Question.of(k, tolerance)
    return rating_curve(read_ratings(data, user, item, rating), question, folds, seed)


def rating_curve(
    ratings: Ratings, question: Question, folds: int | None, seed: int | None
) -> Curve:
    """The same, for ratings that have been read."""
    Settings(seed=seed)
    matrix = ratings.matrix
    users = matrix.tocoo().row.astype(np.intp)
    splits = splits_of(users, FOLDS if folds is None else folds, seed)
    run = splits[:1] if folds is None and matrix.nnz >= RATINGS_FOR_ONE_FOLD else splits
    hidden = _hide(users, seed)
    with progress.task("Placing users"):
        made = list(in_threads(lambda split: Fold.of(matrix, split, hidden, seed), run))
    board = Scoreboard(pl.Series(matrix.data), users, [fold.split for fold in made], numeric=True)
    attempts = attempt_all(Fold.attempt, made, (1, *question.ks))
    guesses = [fold.baseline() for fold in made]
    return Curve(
        target=ratings.rating,
        model="collaborative filter",
        people=matrix.shape[0],
        folds=len(splits),
        folds_run=len(run),
        notes=ratings.notes,
        **judge(attempts, guesses, board, ["rmse"], question.tolerance),
    )


def _hide(users: Rows, seed: int | None) -> NDArray[np.bool_]:
    """Which ratings are to be predicted: a share of each user's, but never an only one."""
    draws = pl.DataFrame(
        {"user": users, "draw": np.random.default_rng(seed or 0).random(len(users))}
    )
    share = (pl.len() * HIDDEN_SHARE).ceil().clip(upper_bound=pl.len() - 1)
    return (
        draws.select((pl.col("draw").rank("ordinal") <= share).over("user")).to_series().to_numpy()
    )


@dataclass(frozen=True)
class Fold:
    """The training users' ratings and places, and what test users show and are asked.

    `split` holds positions among the stored ratings. Each `asker` is a row of `shown`.
    """

    split: Split
    known: Matrix
    points: Floats
    shown: Matrix
    asker: Rows
    asked: Rows
    seed: int | None

    @classmethod
    def of(
        cls, ratings: Matrix, split: Split, hidden: NDArray[np.bool_], seed: int | None
    ) -> "Fold":
        entries, is_asked = ratings.tocoo(), hidden[split.test]
        if not is_asked.any():
            raise InputError("Too few users have two ratings to test a filter.", "Give more rows.")
        known = ratings[np.unique(entries.row[split.train])]
        user, item = owners_of(entries.row[split.test], 0), entries.col[split.test]
        cells = (entries.data[split.test][~is_asked], (user[~is_asked], item[~is_asked]))
        shown = sparse.csr_array(cells, (user.max() + 1, ratings.shape[1]))
        tested = Split(split.train, split.test[is_asked])
        return cls(tested, known, place_users(known), shown, user[is_asked], item[is_asked], seed)

    def attempt(self, k: int) -> Attempt:
        """Learn from the profiles at `k`, or with k = 1 from the users themselves."""
        if k == 1:
            entries = self.known.tocoo()
            cells = pl.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})
            alike = cells.group_by("user").agg("item", "rating").group_by("item", "rating").len()
            return self._learn(self.known, alike["len"].to_numpy(), 0.0)
        cells, profile_of_user = make_profiles(self.known, self.points, k, self.seed)
        sizes = np.bincount(profile_of_user[profile_of_user >= 0])
        entries, width = self.known.tocoo(), self.known.shape[1]
        released = cells["profile"].to_numpy().astype(np.int64) * width + cells["item"].to_numpy()
        kept = np.isin(profile_of_user[entries.row] * width + entries.col, released)
        return self._learn(as_matrix(cells, (len(sizes), width)), sizes, 1 - float(kept.mean()))

    def baseline(self) -> pl.Series:
        """Each test user's own mean, which needs nobody else's profile."""
        totals = self.shown.sum(axis=1) + PRIOR_RATINGS * self.known.data.mean()
        return pl.Series((totals / (np.diff(self.shown.indptr) + PRIOR_RATINGS))[self.asker])

    def _learn(self, ratings: Matrix, sizes: NDArray[np.integer], loss: float) -> Attempt:
        predicted = Filter.fit(ratings).predict(self.shown, self.asker, self.asked)
        predicted = predicted.clip(self.known.data.min(), self.known.data.max())
        return Attempt(pl.Series(predicted), 1 / int(sizes.min()), len(sizes) / sizes.sum(), loss)
