"""Estimates of x^(-1/n), in two steps.

A float's bits are nearly its logarithm, so `GUESS - bits / n` are those of a `y` for which `u = x * y^n` stays in a
narrow range. Then `y * u^(-1/n)` is the answer, and that factor is fitted by `(u - CENTRE)^2 + FLOOR`. GUESS scales
`y` so that the square needs no coefficient.
"""

import struct
from functools import cache

from mpmath import mp

from constants import Constants
from formats import F64
from minimax import Polynomial, fit

ONE = 0x3F800000
BINADE = 1 << 23


def from_bits(bits: int) -> float:
    return float(struct.unpack("<f", struct.pack("<I", bits))[0])


def estimate(out: Constants, name: str, n: int) -> None:
    @cache
    def factor(guess: int) -> Polynomial:
        # The pattern repeats after n binades, and has a corner wherever x or y is a power of two.
        corner = (guess - ONE) * n
        samples = [*range(ONE, ONE + n * BINADE, 1 << 13), corner]
        products = [from_bits(bits) * from_bits(guess - bits // n) ** n for bits in samples]
        return fit(F64, lambda u: 1 / mp.root(u, n), (min(products), max(products)), range(3))

    guess = ONE + ONE // n - BINADE
    for bit in reversed(range(24)):
        if factor(guess + (1 << bit)).coefficients[2] > 1:
            guess += 1 << bit
    constant, linear, _ = factor(guess).coefficients.values()
    error = float(mp.log(factor(guess).error, 2))
    out.word(f"{name}_GUESS", guess, f"For x^(-1/{n}), with an error of 2^{error:.1f}.")
    centre = out.number(f"{name}_CENTRE", -linear / 2)
    out.number(f"{name}_FLOOR", constant - centre**2)


def derive(out: Constants) -> None:
    estimate(out, "RECIPROCAL", 1)
    estimate(out, "RSQRT", 2)
    estimate(out, "RCBRT", 3)
