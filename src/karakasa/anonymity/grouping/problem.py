"""What is to be grouped, and the promise that each group must keep."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from karakasa.anonymity.constraint import Constraint, Floats, Ints, constraint_of
from karakasa.anonymity.grouping.geometry import Points
from karakasa.anonymity.numbering import renumber
from karakasa.anonymity.promise import Promise, Subjects

MOST_BINS = 16  # that the values of an ordered secret are cut into, to be shared out evenly


@dataclass(frozen=True)
class Problem:
    """Rows of one stratum have much the same secrets, so that one can stand in for another.

    `telling` lists the coordinates that are themselves a secret.
    """

    points: Points
    constraint: Constraint
    strata: Ints
    telling: Sequence[int]

    @property
    def k(self) -> int:
        return self.constraint.k

    @property
    def guarded(self) -> bool:
        """Whether a group needs more than k rows to pass."""
        return len(self.constraint.person) > 0 or len(self.constraint.bands) > 0


def problem_of(
    points: Points,
    promise: Promise,
    subjects: Subjects,
    shares: Sequence[Floats] | None = None,
    telling: Sequence[int] = (),
) -> Problem:
    constraint = constraint_of(promise, subjects, shares)
    strata = np.zeros(len(points), np.int32)
    for secret, values in enumerate(constraint.values):
        codes = constraint.bands[secret].astype(np.int64)
        if constraint.ladder[secret] and constraint.t < math.inf:
            bins = min(MOST_BINS, math.ceil(1 / constraint.t))
            quantile = (constraint.below[secret, values] * bins).astype(np.int64)
            codes = quantile + (codes * (bins + 1) if promise.l > 1 else 0)
        joint = np.unique(codes * len(points) + strata, return_inverse=True)[1]
        strata = renumber(joint)
    kind = np.float32 if points.dtype == np.float32 else np.float64
    points = np.require(points, kind, ["C", "A", "W", "E"])
    return Problem(points, constraint, strata, telling if len(constraint.bands) else ())
