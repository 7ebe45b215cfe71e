"""asin, acos, atan and atan2."""

from mpmath import mp

from constants import Constants
from formats import F32
from minimax import fit


def derive(out: Constants) -> None:
    out.split("HALF_PI", mp.pi / 2, "pi/2.")
    fold = out.number("FOLD", 0.501, "A little over 1/2, so that past it no estimate of the root reaches 1/2.")
    arcsine = fit(F32, mp.asin, (0, fold), range(3, 13, 2), given={1: 1})
    out.horner("asin_series", arcsine, "(asin(x) - x) / x^3, up to FOLD.", "square")
    arctangent = fit(F32, mp.atan, (0, 1), range(3, 19, 2), given={1: 1})
    out.horner("atan_series", arctangent, "(atan(x) - x) / x^3, up to 1.", "square")
