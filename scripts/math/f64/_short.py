"""Constants whose low words are zero. An NVIDIA instruction holds such a one, but it takes two more to load another."""

from collections.abc import Callable, Mapping

from mpmath import mp

from formats import F64, Real
from minimax import Polynomial, fit

SHORT_BITS = 21


def fit_short(
    function: Callable[[Real], Real],
    interval: tuple[Real, Real],
    powers: range,
    short: int,
    given: Mapping[int, Real] | None = None,
    weight: Callable[[Real], Real] | None = None,
) -> Polynomial:
    """As `fit`, but so many of the highest coefficients are short, and the others make up for that."""
    highest: dict[int, Real] = {}
    while True:
        # The fit divides by high powers of points near zero.
        with mp.workprec(640):
            lower = fit(F64, function, interval, powers, {**(given or {}), **highest}, weight)
        if len(highest) == short:
            return Polynomial(lower.coefficients | highest, lower.error)
        highest = {powers[-1]: F64.round(lower.coefficients[powers[-1]], SHORT_BITS)} | highest
        powers = powers[:-1]
