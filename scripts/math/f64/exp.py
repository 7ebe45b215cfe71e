"""The constants of exp and exp2, which pow, tanh and erf share."""

from mpmath import mp

from constants import Constants

from ._short import fit_short


def derive(out: Constants) -> None:
    # 1 / ln 2 is rounded, so the reduced argument may be a little larger than ln 2 / 2.
    reach = mp.ln2 / 2 + 2**-30
    series = fit_short(mp.exp, (-reach, reach), range(2, 12), 3, given={0: 1, 1: 1})
    out.horner("exp_series", series, "e^r is nearly 1 + r + r^2 * exp_series(r).", "r")
    series = fit_short(lambda r: 2**r, (-0.5, 0.5), range(1, 12), 3, given={0: 1})
    out.horner("exp2_series", series, "2^r is nearly 1 + r * exp2_series(r).", "r")
