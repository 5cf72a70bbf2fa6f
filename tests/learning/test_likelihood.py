"""The default learners, against enumeration and scikit-learn."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge

from karakasa.mining.cases import MOST_TUNING_CASES, USUAL_PENALTY, Cases
from karakasa.mining.least_squares import fit_regression
from karakasa.mining.likelihood import Surprise, fit_classifier


def single_rows(X, totals, unit=None, **options):
    unit = np.arange(len(X)) if unit is None else np.array(unit)
    return Cases(X, totals, np.ones(len(X)), unit, **options)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_diverse_group_is_as_likely_as_enumeration_says(classes):
    labels = [0, 1, 1, 0]
    scores = np.random.default_rng(0).normal(size=(4, 1 if classes == 2 else classes))
    chances = softmax(np.hstack([0 * scores, scores]) if classes == 2 else scores, axis=1)
    outcomes = [one for one in product(range(classes), repeat=4) if len(set(one)) > 1]
    allowed = sum(chances[range(4), one].prod() for one in outcomes)
    surprise = Surprise(single_rows(scores, np.eye(classes)[labels], [7] * 4, diverse=True))

    loss, slopes = surprise(scores)
    assert loss == pytest.approx(-np.log(chances[range(4), labels].prod() / allowed))
    numerical = approx_fprime(scores.ravel(), lambda flat: surprise(flat.reshape(4, -1))[0])
    assert slopes.ravel() == pytest.approx(numerical, abs=1e-5)


@pytest.mark.parametrize("score", [-30.0, -300.0])
def test_a_lone_forced_label_is_no_surprise_however_unlikely(score):
    group = Cases(
        np.zeros((1, 1)), np.array([[9.0, 1]]), np.array([10.0]), np.zeros(1), diverse=True
    )
    loss, slopes = Surprise(group)(np.array([[score]]))
    assert loss == pytest.approx(np.log(10))  # It could have been any of the ten.
    assert slopes == pytest.approx(0, abs=1e-6)


def test_plain_rows_get_logistic_and_ridge_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    value = X[:, 0] + rng.normal(size=300)
    y = np.digitize(value, [-0.6, 0.6])
    ours = fit_classifier(single_rows(X, np.eye(3)[y]), []).coefficients
    peer = LogisticRegression(C=1 / USUAL_PENALTY).fit(X, y)
    assert pytest.approx(peer.coef_, abs=0.01) == ours[:-1].T

    ours = fit_regression(single_rows(X, np.column_stack([value, value**2])), []).coefficients
    assert ours[:-1, 0] == pytest.approx(Ridge(USUAL_PENALTY).fit(X, value).coef_)


@pytest.mark.parametrize("units", [2, 40, MOST_TUNING_CASES])
def test_no_unit_is_on_both_sides_of_a_split(units):
    unit = np.repeat(np.arange(units), 3)
    splits = single_rows(np.zeros((len(unit), 1)), np.ones((len(unit), 2)), unit).splits()
    assert splits
    for train, test in splits:
        assert len(train.unit) and len(test.unit) and not np.intersect1d(train.unit, test.unit).size


def test_shares_that_are_linear_in_the_centres_are_fitted_as_such():
    """The signal lies in a direction in which the centres barely vary."""
    rng = np.random.default_rng(0)
    share, weights = rng.integers(1, 20, 30) / 20, rng.choice([-0.25, 0.25], 16)
    centres = rng.normal(size=(30, 16))
    centres += np.outer(share - centres @ weights, weights)
    totals = 20 * np.column_stack([1 - share, share])
    groups = Cases(centres, totals, totals.sum(axis=1), np.arange(30), released=True, diverse=True)
    found = fit_classifier(groups, groups.splits()).coefficients[:, 0]
    assert found == pytest.approx([*(2 * weights), -1], abs=0.01)
