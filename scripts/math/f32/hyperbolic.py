"""The constants of sinh, cosh and tanh."""

from mpmath import mp

from constants import Constants
from formats import F32, Real
from minimax import fit


def half_reciprocal(out: Constants) -> None:
    """For a y whose bits are GUESS less those of x, u = x * y stays in a narrow range, and u * (STEP - u) is near 1/2.

    It is just over 1/2 at the low end, where x is a power of two, so that cosh does not dip below 1.
    """

    def step(low: Real) -> Real:
        return low + (0.5 + 1e-6) / low

    def imbalance(low: Real) -> Real:
        high = (1 + low) ** 2 / 4
        return step(low) ** 2 / 4 + high * (step(low) - high) - 1

    low = mp.findroot(imbalance, 0.7)
    one = 0x3F800000
    out.word("HALF_RECIPROCAL_GUESS", 2 * one - int((1 - low) * 2**24), "For an estimate of 1 / (2 x).")
    out.number("HALF_RECIPROCAL_STEP", step(low))


def derive(out: Constants) -> None:
    half_reciprocal(out)
    limit = mp.acosh(2**128)
    out.number("LAST_FINITE", mp.ldexp(mp.floor(mp.ldexp(limit, 17)), -17), "Past this, sinh and cosh overflow.")
    reduced = (0, mp.ln2 / 2)
    series = fit(F32, mp.sinh, reduced, range(3, 7, 2), given={1: 1})
    out.horner("sinh_series", series, "sinh r is r + r^3 * sinh_series(r^2), for |r| <= ln 2 / 2.", "square")
    series = fit(F32, mp.cosh, reduced, range(2, 8, 2), given={0: 1})
    out.horner("cosh_series", series, "cosh r is 1 + r^2 * cosh_series(r^2), for |r| <= ln 2 / 2.", "square")

    limit = out.number("SATURATED", mp.atanh(1 - mp.ldexp(1, -25)), "Past this, tanh rounds to 1.")
    series = fit(F32, mp.sinh, (0, limit), range(3, 15, 2), {1: 1}, lambda x: 1 / (mp.sinh(x) * mp.cosh(x) ** 2))
    comment = "x + x^3 * wide_sinh_series(x^2) is as near to sinh x as tanh needs: the error is that of tanh."
    out.horner("wide_sinh_series", series, comment, "square")
