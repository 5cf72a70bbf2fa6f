"""Scores of predictions on held-out rows, their 95% intervals, and the baseline to beat."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from karakasa.errors import InputError, suggest
from karakasa.mining.estimate import Estimate, Z
from karakasa.mining.features import Floats, as_text, numbers_or_days
from karakasa.studies.folds import Rows, Split, owners_of

Metric: TypeAlias = Literal["accuracy", "balanced-accuracy", "rmse"]


# Something that happened to none of n people may still have a chance of -ln(0.025) / n.
_UNSEEN = 3.69


def metrics_for(*, numeric: bool, chosen: Metric | None = None) -> list[Metric]:
    """The metrics that suit a quantity or a label, the chosen one or else the default first."""
    suited: tuple[Metric, ...] = ("rmse",) if numeric else ("accuracy", "balanced-accuracy")
    if chosen is not None and chosen not in suited:
        kind = "a quantity" if numeric else "a label"
        raise InputError(f"The metric {chosen!r} does not apply to {kind}.", suggest("", suited))
    return sorted(suited, key=lambda name: name != chosen)


def baseline(known: pl.Series, rows: int, *, numeric: bool) -> pl.Series:
    """Predictions that use no column: the mean of the `known` targets, or the commonest."""
    usual = known.cast(pl.Float64).mean() if numeric else known.drop_nulls().mode().min()
    return pl.repeat(usual, rows, dtype=pl.Float64 if numeric else known.dtype, eager=True)


class Scoreboard:
    """Scores predictions for the test rows of some splits. Rows with a blank `truth` do not count.

    Predictions come as one series for each split. They are first turned into `marks`: for each
    row 1 if its label is right, or else its squared error.
    """

    def __init__(
        self, truth: pl.Series, owners: Rows, splits: Sequence[Split], *, numeric: bool
    ) -> None:
        tested = np.concatenate([split.test for split in splits])
        self._counts = truth.gather(tested).is_not_null().to_numpy()
        if not self._counts.any():
            raise InputError(f"No held-out row has a {truth.name}.", "Give more rows.")
        fold = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
        self._fold = owners_of(fold[self._counts], 0)
        self._owners = owners_of(owners[tested[self._counts]], 0)
        self._truth = truth.gather(tested[self._counts])
        self._numeric = numeric

    def marks(self, predictions: Sequence[pl.Series]) -> Floats:
        """What `score` and `cost` take."""
        if self._numeric:
            predicted = np.concatenate([numbers_or_days(part) for part in predictions])
            return np.asarray(np.square(predicted[self._counts] - numbers_or_days(self._truth)))
        labels = pl.concat([as_text(part) for part in predictions]).filter(self._counts)
        return np.asarray(labels.eq_missing(self._labels), np.float64)

    def score(self, metric: Metric, marks: Floats) -> Estimate:
        """One metric, over all the test rows together."""
        ends = self._mean(metric, marks)
        if metric == "rmse":
            return Estimate(*(math.sqrt(max(end, 0)) for end in ends))
        return Estimate(*(min(max(end, 0.0), 1.0) for end in ends))

    def cost(self, metric: Metric, marks: Floats, reference: Floats) -> Estimate:
        """How much worse than `reference`, row by row: a fall in accuracy, or a relative rise in
        RMSE. Pairing the rows cancels the luck that both share."""
        if metric != "rmse":
            return Estimate(*self._mean(metric, reference - marks))
        # Against a model that makes no error, any error is a huge rise, but a finite one.
        least = float(reference.mean()) or 1e-12 * float(marks.mean()) or 1.0
        ends = self._mean(metric, marks - reference)
        return Estimate(*(math.sqrt(max(1 + end / least, 0)) - 1 for end in ends))

    @cached_property
    def _labels(self) -> pl.Series:
        return as_text(self._truth)

    def _mean(self, metric: Metric, values: Floats) -> tuple[float, float, float]:
        """The mean and its interval. Balanced accuracy is the mean of each label's mean."""
        stratum = np.zeros(len(values), np.intp)
        if metric == "balanced-accuracy":
            stratum = self._labels.rank("dense").to_numpy().astype(np.intp) - 1
        sizes = np.bincount(stratum)
        means = np.bincount(stratum, values) / sizes
        weights = 1 / (len(sizes) * sizes[stratum])
        pulls = weights * (values - means[stratum])
        margin = max(self._margin_of_people(pulls), self._margin_of_folds(pulls))
        if metric != "rmse":
            margin = max(margin, _UNSEEN * float(np.sum(np.bincount(self._owners, weights) ** 2)))
        mean = float(means.mean())
        return mean, mean - margin, mean + margin

    def _margin_of_people(self, pulls: Floats) -> float:
        """The luck of who was tested. One person's rows err together, so they are summed first."""
        sums = np.bincount(self._owners, pulls)
        return Z * math.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1))

    def _margin_of_folds(self, pulls: Floats) -> float:
        """The spread between folds, which also holds the luck of training and of grouping.

        Folds share training rows, so the variance of their mean is taken as s²(1/K + 1/(K - 1)),
        not s²/K: Nadeau and Bengio's correction.
        """
        rows = np.bincount(self._fold)
        if (folds := len(rows)) < 2:
            return 0.0
        from scipy.special import stdtrit

        variance = np.var(np.bincount(self._fold, pulls) * rows.sum() / rows, ddof=1)
        return float(stdtrit(folds - 1, 0.975) * np.sqrt(variance * (1 / folds + 1 / (folds - 1))))
