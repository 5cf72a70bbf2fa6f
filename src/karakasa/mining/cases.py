"""Training rows with equal ones merged, and the folds by which a penalty is chosen."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from karakasa.mining.features import Floats, Matrix
from karakasa.mining.matrices import gram

FOLDS = 5
# Tuning reads at most this many cases, and stops adding folds once it has held out a fifth of it.
MOST_TUNING_CASES = 25_000
# The search for a penalty ends after this many that do worse than the best.
PATIENCE = 2
# A release of a few dozen groups gives a noisy held-out loss, so there a penalty far from the usual
# one must earn its place: it starts DOUBT · ln(penalty / USUAL_PENALTY)² nats behind.
USUAL_PENALTY = 5.0
DOUBT = 3.0
PENALTIES = USUAL_PENALTY * 3.0 ** np.arange(4, -9, -1)


@dataclass(frozen=True)
class Cases:
    """Each case stands for `sizes` rows with the same coordinates.

    `totals` counts the rows of each label, or for a numeric target holds their sum and their sum
    of squares. Cases with the same `unit` (a group of a release, or a person) are held out
    together; units are numbered in random order. `released` says that they are a release's
    groups, and `diverse` that each was made to hold at least two values of the target.
    """

    rows: Matrix
    totals: Floats
    sizes: Floats
    unit: NDArray[np.intp]
    released: bool = False
    diverse: bool = False

    @cached_property
    def gram(self) -> Floats:
        """See `matrices.gram`. Each case weighs as many rows as it stands for."""
        return gram(self.rows, self.sizes)

    def where(self, chosen: NDArray[np.bool_]) -> "Cases":
        at = np.flatnonzero(chosen)
        parts = {name: getattr(self, name)[at] for name in ("rows", "totals", "sizes", "unit")}
        return replace(self, **parts)

    def splits(self) -> "Splits":
        """Pairs of cases to train on and cases to test on. Too few groups give none."""
        if self.released and self.unit.max() + 1 < FOLDS:
            return []
        sample = self
        if len(self.unit) > MOST_TUNING_CASES:
            last = np.partition(self.unit, MOST_TUNING_CASES)[MOST_TUNING_CASES]
            sample = self.where(self.unit <= max(last, FOLDS))
        fold = sample.unit % FOLDS
        pairs: Splits = []
        for one in np.unique(fold):
            held_out = sum(len(test.unit) for _, test in pairs)
            if not (fold == one).all() and held_out < 0.9 * MOST_TUNING_CASES / FOLDS:
                pairs.append((sample.where(fold != one), sample.where(fold == one)))
        return pairs


Splits: TypeAlias = list[tuple[Cases, Cases]]


class Fitted(NamedTuple):
    """Coefficients from all the cases, and from the training part of each split."""

    coefficients: Floats
    by_split: list[Floats]


def fit_tuned(
    cases: Cases,
    splits: Splits,
    fit: Callable[[Cases, float, Floats | None], Floats],
    loss: Callable[[Cases, Floats], float],
) -> Fitted:
    """Try ever weaker penalties on ‖w‖² / 2, until they stop helping.

    `fit` takes a penalty and the last penalty's answer to start from. `loss` is in nats.
    """
    if not splits:
        return Fitted(fit(cases, USUAL_PENALTY, None), [])
    starts: list[Floats | None] = [None] * len(splits)
    tried: list[tuple[float, float, list[Floats]]] = []
    for penalty in PENALTIES:
        fits = [fit(train, penalty, at) for (train, _), at in zip(splits, starts, strict=True)]
        cost = sum(loss(test, at) for (_, test), at in zip(splits, fits, strict=True))
        cost += cases.released * DOUBT * math.log(penalty / USUAL_PENALTY) ** 2
        tried.append((cost, penalty, fits))
        starts = list(fits)
        best = int(np.argmin([cost for cost, _, _ in tried]))
        if len(tried) - 1 - best >= PATIENCE:
            break
    _, penalty, fits = tried[best]
    return Fitted(fit(cases, penalty, fits[0]), fits)
