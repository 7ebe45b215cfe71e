"""The constants of sin and cos."""

from mpmath import mp

from constants import Constants
from minimax import Polynomial

from ._short import fit_short

WORDS = 20


def derive(out: Constants) -> None:
    out.number("TWO_OVER_PI", 2 / mp.pi, "2 / pi")
    out.split("HALF_PI", mp.pi / 2, "pi / 2")
    out.word("QUARTER_PI_FRACTION", int(mp.nint(mp.ldexp(mp.pi, 62))), "pi / 4, times 2^64", "u64")
    # 2 / pi is rounded, so the reduced argument may be a little larger than pi / 4.
    series = fit_short(mp.sin, (0, mp.pi / 4 + 2**-12), range(3, 15, 2), 2, given={1: 1})
    negated = Polynomial({power: -c for power, c in series.coefficients.items()}, series.error)
    out.horner("sine_series", negated, "sin r is nearly r - r^3 * sine_series(r^2).", "square")

    out.comment("The bits of 2 / pi, 64 at a time. Word 0 is the whole part.")
    out.lines += ["fn two_over_pi_word(index: u32) -> u64 {", "    var word: u64 = 0;"]
    with mp.workprec(64 * (WORDS + 1)):
        words = {index: int(mp.ldexp(2 / mp.pi, 64 * index)) % 2**64 for index in range(1, WORDS)}
    out.lines += [f"    word = select(index == {index}, {word:#018x}, word);" for index, word in words.items()]
    out.lines += ["    return word;", "}"]
