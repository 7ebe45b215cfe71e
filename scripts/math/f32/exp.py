"""The constants of exp, exp2 and expm1."""

from mpmath import mp

from constants import Constants
from formats import F32
from minimax import fit


def derive(out: Constants) -> None:
    out.number("LOG2_E", 1 / mp.ln2, "1 / ln 2")
    ln2, _ = out.split("LN2", mp.ln2, "ln 2")

    reduced = (-mp.ln2 / 2, mp.ln2 / 2)
    series = fit(F32, mp.exp, reduced, range(2, 7), given={0: 1, 1: 1})
    out.horner("exp_series", series, "e^r is 1 + r + r^2 * exp_series(r), for |r| <= ln 2 / 2.", "r")

    series = fit(F32, mp.expm1, reduced, range(2, 8), given={1: 1})
    out.horner("expm1_series", series, "e^r - 1 is r + r^2 * expm1_series(r), for |r| <= ln 2 / 2.", "r")

    # The low part of pow's exponent takes it a little past a half.
    series = fit(F32, lambda r: 2**r, (-0.525, 0.525), range(2, 7), given={0: 1, 1: ln2})
    out.horner("exp2_series", series, "2^r is 1 + r * LN2_HIGH + r^2 * exp2_series(r), for |r| <= 0.525.", "r")
