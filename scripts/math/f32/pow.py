"""The constants of pow's logarithm."""

from mpmath import mp

from constants import Constants
from formats import F32
from minimax import fit


def derive(out: Constants) -> None:
    root = mp.sqrt(2)
    out.number("SQRT_HALF", 1 / root, "The square root of 1/2")
    estimate = fit(F32, lambda m: 1 / (m + 1), (1 / root, root), range(4))
    out.horner("reciprocal_of_successor", estimate, "Nearly 1 / (m + 1), for m in [0.707, 1.414].", "m")

    linear = out.split("ATANH_1", 2 / mp.ln2, "log2((1 + s) / (1 - s)) is s * ATANH_1 + s^3 * ATANH_3 + ...")
    cubic = out.number("ATANH_3", 2 / mp.ln2 / 3)
    given = {1: sum(linear), 3: cubic}
    series = fit(F32, lambda s: 2 * mp.atanh(s) / mp.ln2, (0, (root - 1) / (root + 1)), range(3, 11, 2), given)
    out.horner("atanh_series", series, "The rest of that is s^3 * atanh_series(s^2), for |s| <= 0.1716.", "square")
