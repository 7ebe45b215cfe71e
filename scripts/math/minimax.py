"""Polynomials of least greatest error whose coefficients are floats."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from mpmath import mp

from formats import Format, Real

POINTS_PER_TERM = 16


@dataclass(frozen=True)
class Polynomial:
    # By power, from the lowest up.
    coefficients: dict[int, Real]
    # The greatest weighted error on the grid of the fit, in exact arithmetic.
    error: Real


def fit(
    format: Format,
    function: Callable[[Real], Real],
    interval: tuple[Real, Real],
    powers: range,
    given: Mapping[int, Real] | None = None,
    weight: Callable[[Real], Real] | None = None,
) -> Polynomial:
    """Fits the terms of `powers`, added to the `given` ones, to `function`.

    The error is multiplied by `weight`, and is relative without one. Coefficients are rounded from the lowest
    power up, and after each the others are fitted again, to make up for it. Nothing is evaluated at an end of
    the interval. Where `powers` has a step of 2, the interval must lie on one side of zero.
    """
    low, high = map(mp.mpf, interval)
    count = POINTS_PER_TERM * (len(powers) + 1)
    grid = [low + (high - low) * mp.sinpi(mp.mpf(2 * i + 1) / (4 * count)) ** 2 for i in range(count)]
    values = [function(x) for x in grid]
    weights = [abs(weight(x) if weight else 1 / value) for x, value in zip(grid, values, strict=True)]
    rests = [y - sum(c * x**power for power, c in (given or {}).items()) for x, y in zip(grid, values, strict=True)]

    coefficients = {}
    variables = [x**powers.step for x in grid]
    for done, power in enumerate(powers):
        # With the lowest power divided out, the fit is that of a whole polynomial, whose error alternates.
        terms = [x**power for x in grid]
        targets = [rest / term for rest, term in zip(rests, terms, strict=True)]
        scales = [abs(term) * scale for term, scale in zip(terms, weights, strict=True)]
        coefficients[power] = format.round(remez(variables, targets, scales, len(powers) - done)[0])
        rests = [rest - coefficients[power] * term for rest, term in zip(rests, terms, strict=True)]
    return Polynomial(coefficients, max(abs(rest) * scale for rest, scale in zip(rests, weights, strict=True)))


def remez(grid: Sequence[Real], targets: Sequence[Real], weights: Sequence[Real], terms: int) -> list[Real]:
    """The best polynomial of `terms` terms on the grid, by Remez's exchange."""
    # A symmetric start would level the error of an odd or even function to zero.
    reference = [(3 * i + 1) * len(grid) // (3 * terms + 3) for i in range(terms + 1)]
    while True:
        points = [grid[i] for i in reference]
        exact = interpolate(points, [targets[i] for i in reference])
        ripple = interpolate(points, [(-1) ** n / weights[i] for n, i in enumerate(reference)])
        # Just this much of the ripple cancels the one term too many.
        level = exact.pop() / ripple.pop()
        coefficients = [e - level * r for e, r in zip(exact, ripple, strict=True)]
        errors = [(y - horner(coefficients, x)) * w for x, y, w in zip(grid, targets, weights, strict=True)]
        if max(map(abs, errors)) <= abs(level) * 1.001:
            return coefficients
        reference = alternating_peaks(errors, terms + 1)


def interpolate(points: Sequence[Real], values: Sequence[Real]) -> list[Real]:
    """The coefficients of the polynomial with these values, by Newton's divided differences."""
    terms = list(values)
    for order in range(1, len(terms)):
        for i in reversed(range(order, len(terms))):
            terms[i] = (terms[i] - terms[i - 1]) / (points[i] - points[i - order])
    for order in reversed(range(len(terms) - 1)):
        for i in range(order, len(terms) - 1):
            terms[i] -= points[order] * terms[i + 1]
    return terms


def horner(coefficients: Sequence[Real], x: Real) -> Real:
    value = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        value = value * x + coefficient
    return value


def alternating_peaks(errors: Sequence[Real], count: int) -> list[int]:
    """The places of `count` large errors whose signs alternate, with the largest among them."""

    def size(place: int) -> Real:
        return abs(errors[place])

    peaks = [max(run, key=size) for _, run in groupby(range(len(errors)), lambda place: errors[place] > 0)]
    if len(peaks) < count:
        raise ArithmeticError("the error does not alternate: is the function itself such a polynomial?")
    while len(peaks) > count:
        least = peaks.index(min(peaks if len(peaks) > count + 1 else (peaks[0], peaks[-1]), key=size))
        del peaks[least]
        if 0 < least < len(peaks):
            peaks.remove(min(peaks[least - 1 : least + 1], key=size))
    return peaks
