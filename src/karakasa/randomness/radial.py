"""A random vector whose density falls exponentially with its length."""

import secrets

import gmpy2

_BITS = 256


def radial_laplace(rate: float, size: int) -> list[float]:
    """`size` numbers, at least two, with a joint density in proportion to exp(-rate ‖b‖).

    Every step is correctly rounded to 256 bits. So, but for a chance under 10^-35, the result is a
    draw from the true distribution, off by at most 2^-52 of its length. Its last bits can still
    give a secret away: it must never be added to a value that is then released.
    """
    with gmpy2.context(precision=_BITS):
        # The direction is that of independent normal numbers, by Box and Muller's formula.
        turn = 2 * gmpy2.const_pi()
        normal = [gmpy2.sqrt(_exponential()) * gmpy2.cos(turn * _uniform()) for _ in range(size)]
        length = sum(_exponential() for _ in range(size)) / rate
        stretch = length / gmpy2.sqrt(sum(x * x for x in normal))
        return [float(x * stretch) for x in normal]


def _uniform() -> gmpy2.mpfr:
    return gmpy2.mpfr(secrets.randbits(_BITS) | 1) / (1 << _BITS)


def _exponential() -> gmpy2.mpfr:
    return -gmpy2.log(_uniform())
