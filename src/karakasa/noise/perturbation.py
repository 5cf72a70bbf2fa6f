"""Objective perturbation (Chaudhuri, Monteleoni and Sarwate, 2011), made safe in floating point.

Their proof is for the exact minimum under real-valued noise. A computed minimum differs from it in
ways that depend on the rows, but by no more than a public `distance`. So it is rounded to a grid
and given exact integer noise, wide enough to hide a move of that distance. Each result is then
within a factor e^c as likely as if the exact minimum had been so treated, and the whole costs the
proof's ε plus 2c. The bounds fail with a chance under 10^-30, a δ of (1 + e^ε) times that.
"""

import math
from dataclasses import dataclass

import numpy as np

from karakasa.errors import CheckFailedError
from karakasa.mining.features import Matrix
from karakasa.mining.matrices import apply, gram, pull_back
from karakasa.randomness.integers import discrete_laplace
from karakasa.randomness.radial import radial_laplace
from karakasa.tables.encoding import Floats

# The loss is ln(1 + exp(MARGIN - z)). Its slope stays near its bound of 1 for rows near the
# boundary, so they outweigh the noise nearly twice as much as under the plain logistic loss.
MARGIN = 2.0
# A row's terms, taken without their signs, must make a vector no longer than this.
MOST_CANCELLATION = 41
_CURVATURE = 0.25
_GRID_SHARE = 0.01
_MOST_GRID_NOISE = 0.05
_ROUNDOFF = 2.0**-53
_BLOCK_ROWS = 1024
_MOST_STEPS = 500


@dataclass(frozen=True)
class Plan:
    """The settings of one fit. All follow from its shape, its ε and the ridge `penalty` λ."""

    rows: int
    size: int
    epsilon: float
    penalty: float

    @classmethod
    def of(cls, rows: int, size: int, epsilon: float) -> "Plan":
        noise = size / epsilon
        penalty = max(noise * math.sqrt(noise / rows), _CURVATURE / math.expm1(epsilon / 4), 1e-3)
        # A stronger penalty pins the minimum down more closely, and so needs less grid noise.
        while (plan := cls(rows, size, epsilon, penalty)).grid_noise * plan.step > _MOST_GRID_NOISE:
            penalty *= 2
        return plan

    @property
    def rate(self) -> float:
        """The r of a noise vector b whose density is exp(-r ‖b‖).

        Replacing a row moves the b that gives any one result by at most 2, and changes the Jacobian
        by a factor of at most 1 + curvature / λ. That costs 2 r + ln(1 + curvature / λ).
        """
        return (self.epsilon * (1 - _GRID_SHARE) - math.log1p(_CURVATURE / self.penalty)) / 2

    @property
    def longest_noise(self) -> float:
        """‖b‖ has a gamma distribution, and by Chernoff's bound passes this once in e^100 times."""
        return (2 * self.size + 200) / self.rate

    @property
    def tolerance(self) -> float:
        """Twice the most that rounding adds to a gradient summed in blocks, given the scores."""
        terms = MOST_CANCELLATION * (self.rows + self.longest_noise)
        return 2 * _BLOCK_ROWS * _ROUNDOFF * terms

    @property
    def distance(self) -> float:
        """The furthest that weights whose computed gradient is within `tolerance` are from exact.

        The objective is λ-strongly convex, so a gradient of length g moves the minimum by at most
        g / λ, and an error of e in every score by at most e √(rows / λ) / 4.
        """
        reach = math.sqrt(self.rows / self.penalty)
        # The objective at the minimum is no more than at 0, where each row's loss is under 2.2.
        longest_weights = 2 * self.longest_noise / self.penalty + 2.1 * reach + 1
        score_error = (2 * self.size + 8) * _ROUNDOFF * MOST_CANCELLATION * longest_weights
        return 1.6 * self.tolerance / self.penalty + score_error * reach / 4

    @property
    def step(self) -> float:
        """Weights within `distance` round to grid points at most 2 `size` steps apart in all."""
        return self.distance / math.sqrt(self.size)

    @property
    def grid_noise(self) -> float:
        """The scale, in steps, at which hiding that move twice costs the grid's share of ε."""
        return 2 * (2 * self.size) / (self.epsilon * _GRID_SHARE)


def private_fit(rows: Matrix, transform: Floats, signs: Floats, epsilon: float) -> Floats:
    """Weights for the rows `signs` · `transform` @ [row, 1], each of length at most 1."""
    plan = Plan.of(len(signs), len(transform), epsilon)
    weights = minimize(rows, transform, signs, plan, np.array(radial_laplace(plan.rate, plan.size)))
    steps = np.rint(weights / plan.step).astype(np.int64)
    return np.asarray((steps + discrete_laplace(plan.grid_noise, plan.size)) * plan.step)


def minimize(rows: Matrix, transform: Floats, signs: Floats, plan: Plan, noise: Floats) -> Floats:
    """The least of the summed loss + λ ‖w‖² / 2 + b·w, to within `plan.distance`."""
    parts = (slice(start, start + _BLOCK_ROWS) for start in range(0, len(signs), _BLOCK_ROWS))
    blocks = [(rows[part], part) for part in parts]

    def gradient(weights: Floats) -> tuple[Floats, Floats]:
        slopes = (1 + np.tanh((MARGIN - signs * apply(rows, transform.T @ weights)) / 2)) / 2
        pulls = np.array([pull_back(block, signs[part] * slopes[part]) for block, part in blocks])
        pull = transform @ [math.fsum(column) for column in pulls.T.tolist()]
        return plan.penalty * weights + noise - pull, slopes

    weights = np.zeros(plan.size)
    residual, slopes = gradient(weights)
    # Newton's method, halving each step until the gradient shrinks, for the gradient can be driven
    # far closer to zero than the objective can be compared.
    for _ in range(_MOST_STEPS):
        if (length := np.linalg.norm(residual)) < plan.tolerance:
            return weights
        hessian = transform @ gram(rows, signs**2 * slopes * (1 - slopes)) @ transform.T
        step = np.linalg.solve(hessian + plan.penalty * np.eye(plan.size), residual)
        while np.linalg.norm((found := gradient(weights - step))[0]) > length:
            step /= 2
        weights, (residual, slopes) = weights - step, found
    raise CheckFailedError("The private fit did not converge, so no model was made.", "Try again.")
