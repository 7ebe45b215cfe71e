"""The constants of erf."""

from mpmath import mp

from constants import Constants
from formats import Real

from ._short import fit_short


def derive(out: Constants) -> None:
    # Rounding costs most near 1, so the fit is closest there.
    series = fit_short(mp.erf, (0, 1), range(1, 27, 2), 2, given={1: 1}, weight=lambda x: (1 + 30 * x**2) / mp.erf(x))
    out.horner("erf_series", series, "Below 1, erf x is nearly x + x * erf_series(x^2).", "square")

    def exponent(t: Real) -> Real:
        return mp.log(mp.erfc(1 + t)) + (1 + t) ** 2

    # An error in the exponent reaches erf in proportion to 1 - erf.
    series = fit_short(exponent, (0, 5), range(19), 3, weight=lambda t: mp.erfc(1 + t))
    out.horner("erf_tail", series, "From 1 to 6, it is nearly 1 - e^(erf_tail(x - 1) - x^2).", "t")
