"""The private fit: its budget, its two noises, and the error that the second must hide."""

import math

import gmpy2
import numpy as np
import pytest
from scipy import stats

from karakasa.noise import perturbation
from karakasa.noise.perturbation import MARGIN, Plan, minimize, private_fit

UNLABELLED = np.ones((10, 3)), np.eye(4), np.zeros(10)


@pytest.mark.parametrize("epsilon", [1e-5, 0.1, 1, 900])
@pytest.mark.parametrize("rows", [1, 500, 10**7])
@pytest.mark.parametrize("size", [2, 31, 2001])
def test_the_budget_adds_up(rows, size, epsilon):
    plan = Plan.of(rows, size, epsilon)
    steps_moved = plan.distance * math.sqrt(size) / plan.step + size
    spent = 2 * plan.rate + math.log1p(0.25 / plan.penalty) + 2 * steps_moved / plan.grid_noise
    assert plan.rate > 0
    assert spent == pytest.approx(epsilon)
    assert stats.gamma(size, scale=1 / plan.rate).sf(plan.longest_noise) < 1e-40


def test_the_noise_is_as_large_as_the_budget_demands():
    """With no labelled row the minimum is -b / λ, so the noise vector b can be read off."""
    plan = Plan.of(10, 4, 1)
    noises = -plan.penalty * np.array([private_fit(*UNLABELLED, 1) for _ in range(500)])
    lengths = np.linalg.norm(noises, axis=1)
    assert stats.kstest(lengths, stats.gamma(4, scale=1 / plan.rate).cdf).pvalue > 1e-9
    # A coordinate of a uniform direction in four dimensions follows the semicircle law.
    for coordinate in (noises / lengths[:, None]).T:
        assert stats.kstest(coordinate, stats.semicircular.cdf).pvalue > 1e-9


def test_the_weights_are_grid_points_with_integer_noise(monkeypatch):
    monkeypatch.setattr(perturbation, "minimize", lambda *_: np.full(4, 1e-7 / 3))
    plan = Plan.of(10, 4, 1)
    steps = np.ravel([private_fit(*UNLABELLED, 1) for _ in range(150)]) / plan.step
    assert steps == pytest.approx(np.rint(steps), abs=1e-6)
    expected = stats.laplace(1e-7 / 3 / plan.step, plan.grid_noise)
    assert stats.kstest(steps, expected.cdf).pvalue > 1e-9


@pytest.mark.parametrize("epsilon", [0.1, 900])
def test_the_computed_minimum_is_within_its_distance_of_the_exact_one(epsilon):
    random = np.random.default_rng(0)
    rows, transform = random.uniform(0.49, 0.5, (2500, 2)), np.diag([1, 1, 0.07])
    transform[:2, 2] = -0.495
    ones = np.column_stack([rows, np.ones(len(rows))])
    signs = np.sign(rows[:, 0] - 0.495) / np.linalg.norm(ones @ transform.T, axis=1)
    plan = Plan.of(len(rows), 3, epsilon)
    noise = random.normal(0, 2 / plan.rate, 3)
    found = minimize(rows, transform, signs, plan, noise)
    with gmpy2.context(precision=200):
        exact = np.frompyfunc(gmpy2.mpfr, 1, 1)
        placed = exact(ones) @ exact(transform.T) * exact(signs)[:, None]
        slopes = [1 / (1 + gmpy2.exp(score - MARGIN)) for score in placed @ exact(found)]
        gradient = plan.penalty * exact(found) + exact(noise) - np.array(slopes) @ placed
    assert np.linalg.norm(gradient.astype(float)) / plan.penalty <= plan.distance
