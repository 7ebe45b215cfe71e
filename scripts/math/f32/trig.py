"""sin, cos and tan."""

from mpmath import mp

from constants import Constants
from formats import F32
from minimax import fit

# The short reduction serves up to here. Its rounded 2/pi lets the angle go a little past pi/4.
LIMIT = 2**17


def derive(out: Constants) -> None:
    out.number("SHORT_LIMIT", LIMIT, "From here on, three parts of pi/2 are too few.")
    slope = out.number("TWO_OVER_PI", 2 / mp.pi)
    high = out.number(
        "HALF_PI_HIGH", mp.floor(mp.pi * 2**22) / 2**23, "Rounded down, so that the next part keeps a zero's sign."
    )
    middle = out.number("HALF_PI_MIDDLE", mp.pi / 2 - high)
    out.number("HALF_PI_LOW", mp.pi / 2 - high - middle)

    out.comment("2/pi * 2^199, from the highest word down.")
    for word in range(7):
        out.word(f"TWO_OVER_PI_{word}", int(2 / mp.pi * 2 ** (7 + 32 * word)) % 2**32)

    angles = (0, mp.pi / 4 + LIMIT * abs(slope * mp.pi / 2 - 1))
    sine = fit(F32, lambda x: -mp.sin(x), angles, range(3, 9, 2), given={1: -1})
    out.horner("sin_series", sine, "(x - sin(x)) / x^3.", "square")
    cosine = fit(F32, mp.cos, angles, range(2, 10, 2), given={0: 1})
    out.horner("cos_series", cosine, "(cos(x) - 1) / x^2.", "square")
    tangent = fit(F32, lambda x: -mp.tan(x), angles, range(3, 15, 2), given={1: -1})
    out.horner("tan_series", tangent, "(x - tan(x)) / x^3.", "square")
