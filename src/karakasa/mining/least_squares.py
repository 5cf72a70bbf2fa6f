"""The default regression: least squares with a tuned ridge penalty.

A group's mean target is linear in its centre if each member's is linear in their own values, so
least squares on a release is already nearly unbiased. Adding the displacement's variances to the
normal equations, or guarding against the worst case, predicts raw rows less well.
"""

import math

import numpy as np

from karakasa.mining.cases import PENALTIES, Cases, Fitted, Splits, fit_tuned
from karakasa.mining.features import Floats, as_dense
from karakasa.mining.matrices import apply, pull_back

MOST_SHARE_CELLS = 200_000
# With fewer groups to spare than this, a close fit of the shares could be luck.
SPARE_GROUPS = 5


def fit_regression(cases: Cases, splits: Splits) -> Fitted:
    """A single column of coefficients."""
    return fit_tuned(cases, splits, _fit, _held_out_loss)


def fit_shares(cases: Cases, splits: Splits) -> tuple[Fitted, float] | None:
    """A classifier that takes each label's share of a group to be linear in the group's centre.

    It comes with Σ rows · ‖predicted shares - true shares‖², each group held out in turn. It is
    only for a small release with more groups than independent coordinates.
    """
    groups, width = cases.rows.shape
    one_case_each = cases.released and groups == cases.unit.max() + 1
    if not (splits and one_case_each and groups * width <= MOST_SHARE_CELLS):
        return None
    root = np.sqrt(cases.sizes)[:, None]
    rows, shares = (
        root * (values - np.average(values, axis=0, weights=cases.sizes))
        for values in (as_dense(cases.rows), cases.totals / cases.sizes[:, None])
    )
    left, sizes, _ = np.linalg.svd(rows, full_matrices=False)
    if groups - np.count_nonzero(sizes > 1e-9 * sizes[0]) - 1 < SPARE_GROUPS:
        return None

    def held_out_error(penalty: float) -> float:
        """Generalized cross-validation: each residual is divided by 1 - the mean leverage."""
        kept = sizes**2 / (sizes**2 + penalty)
        residuals = shares - (left * kept) @ (left.T @ shares)
        return float(np.square(residuals / (1 - (kept.sum() + 1) / groups)).sum())

    penalty = min(PENALTIES, key=held_out_error)
    fits = [_ridge(one, penalty, one.totals) for one in (cases, *(train for train, _ in splits))]
    whole, *by_split = (np.diff(fit) if fit.shape[1] == 2 else fit for fit in fits)
    return Fitted(whole, by_split), held_out_error(penalty)


def squared_error(cases: Cases, coefficients: Floats) -> float:
    """The sum over all the rows that the cases stand for."""
    total, squares = cases.totals.T
    predicted = apply(cases.rows, coefficients)[:, 0]
    return max(0.0, float((squares - 2 * predicted * total + cases.sizes * predicted**2).sum()))


def _held_out_loss(cases: Cases, coefficients: Floats) -> float:
    """The Gaussian log-likelihood with the variance that fits best, less a constant."""
    return float(cases.sizes.sum()) / 2 * math.log(squared_error(cases, coefficients) + 1e-300)


def _fit(cases: Cases, penalty: float, _start: Floats | None) -> Floats:
    return _ridge(cases, penalty, cases.totals[:, :1])


def _ridge(cases: Cases, penalty: float, totals: Floats) -> Floats:
    ridge = np.append(np.full(cases.rows.shape[1], penalty), 0)
    sums = pull_back(cases.rows, totals)
    return np.asarray(np.linalg.solve(cases.gram + np.diag(ridge), sums), np.float64)
