"""erf."""

from mpmath import mp

from constants import Constants
from formats import F32, Real
from minimax import fit


def derive(out: Constants) -> None:
    last = out.number("ERF_LAST", mp.erfinv(1 - mp.mpf(2) ** -26), "By here, erf rounds to 1.")
    near = fit(F32, mp.erf, (0, 1), range(1, 15, 2), given={1: 1})
    out.horner("erf_series", near, "erf(x) / x - 1, up to 1.", "square")

    def root(past_one: Real) -> Real:
        return mp.sqrt(mp.erfc(1 + past_one))

    far = fit(F32, root, (0, last - 1), range(12), weight=lambda past_one: 2 * root(past_one))
    out.horner("erfc_root", far, "sqrt(1 - erf(1 + past_one)). The error is that of its square.", "past_one")
