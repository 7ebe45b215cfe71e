"""The constants of log and log2, and of the finer logarithm in pow."""

from mpmath import mp

from constants import Constants
from formats import Real

from ._short import fit_short

# The high word of the least reduced argument, which is just under the root of a half.
LEAST_WORD = 0x3FE6A09E


def logarithm(u: Real) -> Real:
    return 2 * mp.atanh(u / 2)


def derive(out: Constants) -> None:
    out.word("LEAST_SIGNIFICAND", LEAST_WORD << 32, "Nearly the root of a half.", "i64")
    reach = (0, 2 * (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1) + 2**-20)
    series = fit_short(logarithm, reach, range(3, 17, 2), 1, given={1: 1})
    out.horner("log_series", series, "ln((2 + u) / (2 - u)) is nearly u + u^3 * log_series(u^2).", "square")

    twelfth = sum(out.split("TWELFTH", mp.mpf(1) / 12, "1 / 12"))
    series = fit_short(logarithm, reach, range(5, 21, 2), 2, given={1: 1, 3: twelfth})
    out.horner("fine_log_series", series, "More nearly, it is u + u^3 / 12 + u^5 * fine_log_series(u^2).", "square")
