"""The constants of tanh."""

from mpmath import mp

from constants import Constants

from ._short import fit_short


def derive(out: Constants) -> None:
    end = out.number("TANH_SERIES_END", 0.9375, "Where the series hands over to the exponential.")
    series = fit_short(mp.tanh, (0, end), range(3, 33, 2), 3, given={1: 1})
    out.horner("tanh_series", series, "tanh x is nearly x + x^3 * tanh_series(x^2).", "square")
