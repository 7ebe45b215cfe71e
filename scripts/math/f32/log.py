"""The constants of log, log2 and log1p."""

from mpmath import mp

from constants import Constants
from formats import F32
from minimax import fit


def derive(out: Constants) -> None:
    out.number("LN2", mp.ln2, "ln 2, which is within 0.04 ULP of a float.")
    series = fit(F32, mp.log1p, (-0.25, 0.5), range(2, 11), given={1: 1})
    out.horner("log_series", series, "ln(1 + f) is f + f^2 * log_series(f), for f in [-1/4, 1/2].", "f")

    least = out.number("SQRT_HALF", mp.sqrt(0.5), "The square root of 1/2")
    log2_e = out.number("LOG2_E", 1 / mp.ln2, "1 / ln 2")
    series = fit(F32, lambda f: mp.log1p(f) / mp.ln2, (least - 1, 2 * least - 1), range(1, 11), given={1: log2_e})
    out.horner("log2_series", series, "log2(1 + f) is f * (LOG2_E + log2_series(f)), for f in [-0.293, 0.414].", "f")
