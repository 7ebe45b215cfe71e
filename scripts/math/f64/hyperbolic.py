"""The constants of tanh."""

from mpmath import mp

from constants import Constants

from ._short import fit_short


def derive(out: Constants) -> None:
    series = fit_short(mp.tanh, (0, 1), range(3, 33, 2), 3, given={1: 1})
    out.horner("tanh_series", series, "Below 1, tanh x is nearly x + x^3 * tanh_series(x^2).", "square")
