"""Rounding of real numbers to the float formats, and their literals."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from mpmath import mp

# A number of mpmath's, or anything that it converts.
Real: TypeAlias = Any

mp.prec = 256


@dataclass(frozen=True)
class Format:
    name: str
    precision: int
    least_exponent: int

    def round(self, value: Real, bits: int | None = None) -> Real:
        """The nearest float, or the nearest with only `bits` significant bits."""
        _, exponent = mp.frexp(value)
        last_place = max(exponent - (bits or self.precision), self.least_exponent)
        return mp.ldexp(mp.nint(mp.ldexp(value, -last_place)), last_place)

    def split(self, value: Real, *bits: int) -> list[Real]:
        """Floats that add up to nearly `value`: one for each of `bits`, of that many bits, then the rest."""
        parts: list[Real] = []
        for width in (*bits, self.precision):
            parts.append(self.round(value - mp.fsum(parts), width))
        return parts

    def literal(self, value: Real) -> str:
        """A short decimal that reads back as the float nearest to `value`."""
        nearest = self.round(value)
        decimals = (f"{float(nearest):.{digits}e}" for digits in range(17))
        return repr(float(next(text for text in decimals if self.round(mp.mpf(text)) == nearest)))


F32 = Format("f32", 24, -149)
F64 = Format("f64", 53, -1074)
