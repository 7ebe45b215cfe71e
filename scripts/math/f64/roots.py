"""The constants of rsqrt."""

from mpmath import mp

from constants import Constants
from formats import F64, Real
from minimax import fit

from ._short import SHORT_BITS


def correction(seed: int) -> list[Real]:
    """A quadratic in w = x * guess^2 that is nearly 1 / sqrt(w), for the guesses that this seed gives."""

    def value(high_word: int) -> Real:
        return mp.ldexp(1 + mp.mpf(high_word % 2**20) / 2**20, (high_word >> 20) - 1023)

    products = [value(word) * value(seed - word // 2) ** 2 for word in range(0x3FF00000, 0x40100000, 0x800)]
    return list(fit(F64, lambda w: w**-0.5, (min(products), max(products)), range(3)).coefficients.values())


def derive(out: Constants) -> None:
    # Bisect for the seed whose quadratic leads with 1, which saves a multiplication.
    seed = 0x5FE00000
    for bit in reversed(range(18)):
        if correction(seed + (1 << bit))[2] >= 1:
            seed += 1 << bit
    constant, linear, _ = correction(seed)
    out.word("RSQRT_SEED", seed, "Less half of the high word of x, it is the high word of a first guess.")
    comment = "With w = x * guess^2, 1 / sqrt(w) is nearly (w - RSQRT_CENTRE)^2 + RSQRT_BASE."
    centre = out.number("RSQRT_CENTRE", F64.round(-linear / 2, SHORT_BITS), comment)
    out.number("RSQRT_BASE", F64.round(constant - centre**2, SHORT_BITS))
