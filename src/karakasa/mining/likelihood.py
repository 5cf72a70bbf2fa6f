"""The default classifier: the most likely linear scores, allowing for l-diversity.

A group's centre is the mean of its members, so its label counts can be modelled as draws from
the softmax of the centre's scores. Under l-diversity, however, a group was not allowed to hold one
label only. A lone rare label in it may have been fetched from afar and says next to nothing, so
the counts are taken as draws *given* that they are not all alike.

Where the labels turn sharply within groups, a group's shares can be nearer to a linear function of
its centre than to a softmax. Least squares is used instead if it predicts them far better.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize

from karakasa.mining.cases import Cases, Fitted, Splits, fit_tuned
from karakasa.mining.features import Floats
from karakasa.mining.least_squares import fit_shares
from karakasa.mining.matrices import apply, pull_back

# Keeps an intercept finite when a fold lacks its label.
INTERCEPT_PENALTY = 0.01
# A typical p(1 - p), with which the curvature is approximated in order to whiten the problem.
TYPICAL_CURVATURE = 0.1
# Linear shares are the cruder model, so they must leave under this much of the softmax's error.
CLEAR_LEAD = 0.5
STOPPING = {"gtol": 0.02, "ftol": 1e-8, "maxiter": 300}


def fit_classifier(cases: Cases, splits: Splits) -> Fitted:
    """Coefficients with a column for each label, or a single column for two labels."""
    fitted = fit_tuned(cases, splits, _fit, _held_out_loss)
    shares = fit_shares(cases, splits)
    if shares is not None and shares[1] < CLEAR_LEAD * _share_error(splits, fitted.by_split):
        return shares[0]
    if not cases.diverse:
        return fitted
    by_split = zip(splits, fitted.by_split, strict=True)
    return Fitted(
        _match_shares(cases, fitted.coefficients),
        [_match_shares(train, at) for (train, _), at in by_split],
    )


class Surprise:
    """The negative log-likelihood of some cases' labels, and its slope in each score.

    Arrays here have a row for each label, which NumPy sums over far faster.
    """

    def __init__(self, cases: Cases) -> None:
        self.counts = np.ascontiguousarray(cases.totals.T)
        self.sizes = cases.sizes
        self.diverse = cases.diverse
        if cases.diverse:
            _, self.group, cases_in = np.unique(cases.unit, return_inverse=True, return_counts=True)
            # A group is alike after all if its other rows were left out, for a blank label say.
            self.forced = np.count_nonzero(self._over_group(self.counts), axis=0) > 1
            self.share_of_group = self.forced / cases_in[self.group]

    def _over_group(self, values: Floats) -> Floats:
        if self.group.max() + 1 == len(self.group):
            return values
        return np.array([np.bincount(self.group, row)[self.group] for row in values])

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        logs = _log_softmax(scores.T)
        loss = -float(np.vdot(self.counts, logs))
        chances = np.exp(logs)
        if self.diverse:
            # P(this row has the label, and the rest of its group do not all have it too).
            mixed = chances * -np.expm1(self._over_group(self.sizes * logs) - logs)
            not_alike = np.maximum(mixed.sum(axis=0), 1e-300)
            loss += float(self.share_of_group @ np.log(not_alike))
            chances = np.where(self.forced, mixed / not_alike, chances)
        return loss, (self.sizes * chances - self.counts)[-scores.shape[1] :].T


def _log_softmax(scores: Floats) -> Floats:
    """Precise even for chances next to 1. A single score is the second label's over the first."""
    if len(scores) == 1:
        both = np.vstack([-scores, scores])
        return np.asarray(np.minimum(both, 0) - np.log1p(np.exp(-np.abs(scores))))
    shifted = np.subtract(scores, scores.max(axis=0), order="C")
    is_top = shifted == 0
    others = np.where(is_top, 0, np.exp(shifted)).sum(axis=0) + (is_top.sum(axis=0) - 1)
    return np.asarray(shifted - np.log1p(others))


def _held_out_loss(cases: Cases, coefficients: Floats) -> float:
    return Surprise(cases)(apply(cases.rows, coefficients))[0]


def _share_error(splits: Splits, coefficients: list[Floats]) -> float:
    """Σ rows · ‖predicted shares - true shares‖² over the held-out groups."""
    error = 0.0
    for (_, test), at in zip(splits, coefficients, strict=True):
        surplus = Surprise(test)(apply(test.rows, at))[1]
        error += float((np.square(surplus).T / test.sizes).sum())
    # With two labels, only the second has a score. The first is out by as much.
    return 2 * error if coefficients[0].shape[1] == 1 else error


def _fit(cases: Cases, penalty: float, start: Floats | None) -> Floats:
    """Minimize surprise + penalty · ‖w‖² / 2 by L-BFGS, in coordinates that make it round."""
    surprise = Surprise(cases)
    ridge = np.append(np.full(cases.rows.shape[1], penalty), INTERCEPT_PENALTY)
    root = np.linalg.cholesky(TYPICAL_CURVATURE * cases.gram + np.diag(ridge)).T
    inverse = dtrtri(root)[0]
    if start is None:
        labels = cases.totals.shape[1]
        start = np.zeros((len(ridge), 1 if labels == 2 else labels))

    def objective(whitened: Floats) -> tuple[float, Floats]:
        at = inverse @ whitened.reshape(len(ridge), -1)
        loss, slopes = surprise(apply(cases.rows, at))
        pull = ridge[:, None] * at
        gradient = inverse.T @ (pull_back(cases.rows, slopes) + pull)
        return loss + float(np.vdot(pull, at)) / 2, gradient.ravel()

    first = (root @ start).ravel()
    found = minimize(objective, first, jac=True, method="L-BFGS-B", options=STOPPING)
    return np.asarray(inverse @ found.x.reshape(start.shape))


def _match_shares(cases: Cases, coefficients: Floats) -> Floats:
    """Move the intercepts until each label is predicted as often as it occurs.

    Rows fetched into one group are missing from another, which the likelihood does not know. The
    labels' overall shares, though, are exact.
    """
    surprise, scores = Surprise(replace(cases, diverse=False)), apply(cases.rows, coefficients)
    unit = 1 / np.sqrt(TYPICAL_CURVATURE * cases.sizes.sum())

    def objective(shift: Floats) -> tuple[float, Floats]:
        loss, slopes = surprise(scores + unit * shift)
        return loss, unit * slopes.sum(axis=0)

    first = np.zeros(scores.shape[1])
    found = minimize(objective, first, jac=True, method="L-BFGS-B", options=STOPPING)
    return np.vstack([coefficients[:-1], coefficients[-1] + unit * found.x])
