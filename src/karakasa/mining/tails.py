"""The p-values of a cross-table. Loading SciPy for these sums would take longer than the table."""

import math


def chi_square_tail(freedom: int, statistic: float) -> float:
    """With x half the statistic, each two degrees of freedom add a term x^a e^-x / Γ(a + 1)."""
    if (x := statistic / 2) <= 0:
        return 1.0
    powers = (twice / 2 for twice in range(freedom % 2, freedom, 2))
    terms = (math.exp(a * math.log(x) - x - math.lgamma(a + 1)) for a in powers)
    return min(freedom % 2 * math.erfc(math.sqrt(x)) + sum(terms), 1.0)


def fisher_exact(a: int, b: int, c: int, d: int) -> float:
    """The chance, given the margins, of a 2 x 2 table that is no likelier than this one."""

    def log_weight(moved: int) -> float:
        return -sum(math.lgamma(n + 1) for n in (a + moved, b - moved, c - moved, d + moved))

    logs = [log_weight(moved) for moved in range(-min(a, d), min(b, c) + 1)]
    top, bound = max(logs), log_weight(0) + 1e-6  # equal chances may differ by rounding
    return sum(math.exp(x - top) for x in logs if x <= bound) / sum(math.exp(x - top) for x in logs)
