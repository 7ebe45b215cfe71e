"""The constants that change the base of a power or a logarithm."""

from mpmath import mp

from constants import Constants


def derive(out: Constants) -> None:
    out.split("LN2", mp.ln2, "ln 2")
    out.split("LOG2_E", 1 / mp.ln2, "1 / ln 2")
