"""Where the functions that can't be tried on every input are sampled, and their true values by MPFR."""

import math
import random
import struct
from collections.abc import Callable
from dataclasses import dataclass

import gmpy2

from formats import F32, F64, Format, Real

Draw = Callable[[], float]
Region = Callable[[], tuple[float, ...]]

gmpy2.get_context().precision = 128


@dataclass(frozen=True)
class Function:
    format: Format
    exact: Callable[..., Real]
    regions: dict[str, Region]
    # Whether a result that is a float must come out exactly.
    keeps_exact: bool = False


class Floats:
    """Random floats of one format."""

    def __init__(self, format: Format) -> None:
        self.format = format
        self.code = "d" if format == F64 else "f"
        self.size = struct.calcsize(self.code)
        self.top = 3 - format.least_exponent - format.precision

    def nearest(self, value: Real) -> float:
        try:
            return float(struct.unpack(self.code, struct.pack("=" + self.code, float(value)))[0])
        except OverflowError:
            return math.copysign(math.inf, value)

    def last_place(self, value: Real) -> int:
        """The exponent of a ULP. At a power of two, it is that of the smaller gap."""
        exponent, fraction = gmpy2.frexp(gmpy2.mpfr(value))
        return int(max(exponent - (abs(fraction) == 0.5) - self.format.precision, self.format.least_exponent))

    def any(self) -> float:
        return float(struct.unpack(self.code, random.randbytes(self.size))[0])

    def positive(self) -> float:
        return abs(self.any())

    def edge(self) -> float:
        least, whole = 2.0**self.format.least_exponent, 2.0**self.format.precision
        greatest = math.ldexp(1 - 1 / whole, self.top)
        sizes = [0, least, least * whole / 2, 0.5, 1 - 1 / whole, 1, 1.5, 2, 3, whole - 1, whole, greatest]
        return math.copysign(random.choice([*sizes, math.inf, math.nan]), sign())

    def subnormal(self) -> float:
        bits = random.randint(1, self.format.precision)
        return math.ldexp(random.getrandbits(bits) | 1 << (bits - 1), self.format.least_exponent)

    def between(self, low: float, high: float) -> Draw:
        return lambda: self.nearest(low + (high - low) * gmpy2.mpfr(random.getrandbits(80)) / 2**80)

    def sized(self, low: int, high: int) -> Draw:
        """Of either sign, with an exponent from `low` up to `high`."""
        return lambda: sign() * self.nearest(math.ldexp(self.between(1, 2)(), random.randrange(low, high)))

    def near(self, *places: Real) -> Draw:
        """At every distance from a ULP to a 2^-10th part."""

        def draw() -> float:
            place = random.choice(places)
            steps = random.getrandbits(random.randrange(self.format.precision - 10))
            return self.nearest(place + sign() * math.ldexp(steps, self.last_place(place)))

        return draw

    def near_quadrant(self) -> float:
        return sign() * self.nearest(gmpy2.const_pi() / 2 * (1 + random.getrandbits(random.randrange(52))))

    def nearest_quadrants(self) -> list[float]:
        """For each exponent, a float as near to a multiple of pi / 2 as any, by continued fractions."""
        found = []
        with gmpy2.context(precision=2 * self.top):
            for exponent in range(1 - self.format.precision, self.top - self.format.precision + 1):
                rest, before, significand = gmpy2.frac(gmpy2.exp2(exponent + 1) / gmpy2.const_pi()), 0, 1
                while (after := int(gmpy2.floor(1 / rest)) * significand + before) < 2**self.format.precision:
                    rest, before, significand = gmpy2.frac(1 / rest), significand, after
                found.append(math.ldexp(significand, exponent))
        return found

    def power(self, base: Draw, logarithm: Draw) -> Region:
        """Arguments of pow whose result has about this logarithm to base 2."""

        def draw() -> tuple[float, float]:
            x = base()
            return x, self.nearest(logarithm() / (math.log2(x) or 1) if x > 0 else 1)

        return draw

    def exact_power(self) -> tuple[float, float]:
        """(a^q)^(n / q), for q a power of two, and any a and n for which both powers are floats."""
        q = 2 ** random.choice([0, 0, 0, 1, 1, 2, 3, 4])
        n = random.randint(1, random.choice([4, 34, 1100]))
        widest = max(n, q)
        odd = random.randint(1, int(2 ** (self.format.precision / widest) - 1e-9) or 1) - 1 | 1
        shift = random.randint(
            -(-self.format.least_exponent // widest), (self.top - (odd**widest).bit_length()) // widest
        )
        x, y = math.ldexp(odd**q, shift * q), n / q * (sign() if odd == 1 else 1)
        return x * (sign() if q == 1 else 1), y


def sign() -> int:
    return random.choice([-1, 1])


def pair(x: Draw, y: Draw) -> Region:
    return lambda: (x(), y())


def of_one(exact: Callable[[Real], Real], regions: dict[str, Draw], keeps_exact: bool = False) -> Function:
    def single(draw: Draw) -> Region:
        return lambda: (draw(),)

    f = Floats(F64)
    regions = {"any bits": f.any, "edges": f.edge, "subnormal": f.subnormal, "small": f.sized(-60, 0), **regions}
    return Function(F64, exact, {name: single(draw) for name, draw in regions.items()}, keeps_exact)


def of_two(format: Format) -> dict[str, Function]:
    f = Floats(format)
    least, top = format.least_exponent, f.top
    everywhere = {
        "any bits": pair(f.any, f.any),
        "edges": pair(f.edge, f.edge),
        "edge, any": pair(f.edge, f.any),
        "any, edge": pair(f.any, f.edge),
        "usual": pair(f.between(-10, 10), f.between(-10, 10)),
        "subnormal": pair(f.subnormal, f.subnormal),
        "unequal": pair(f.sized(-40, 40), f.sized(-40, 40)),
    }
    in_range = f.between(least - 2, top + 1)
    powers = {
        "any base": f.power(f.positive, in_range),
        "usual base": f.power(f.between(0, 4), f.between(-30, 30)),
        "base under 2": f.power(f.between(0.5, 2), in_range),
        "base near 1": f.power(f.near(1), in_range),
        "base near a root of 2": f.power(f.near(2**0.5, 2**-0.5), in_range),
        "subnormal base": f.power(f.subnormal, in_range),
        "thresholds": f.power(f.between(0, 4), f.near(least - 1, least, 2 - top, top)),
        "whole power": pair(f.between(-10, 10), lambda: random.randint(-60, 60)),
        "exact": f.exact_power,
    }

    def near_multiple() -> tuple[float, float]:
        y = f.sized(-20, 20)()
        return f.nearest(y * random.getrandbits(random.randrange(60))), y

    remainders = {"subnormal divisor": pair(f.any, f.subnormal), "near a multiple": near_multiple}
    functions = {
        "pow": Function(format, gmpy2.context(precision=128).pow, everywhere | powers, keeps_exact=True),
        "rem": Function(format, gmpy2.fmod, everywhere | remainders, keeps_exact=True),
    }
    if format == F32:
        huge, tiny = f.sized(top - 4, top), f.sized(least, least + 40)
        extremes = {"huge": pair(huge, huge), "tiny": pair(tiny, tiny), "near 1": pair(f.near(1, -1), f.near(1, -1))}
        functions["atan2"] = Function(format, gmpy2.atan2, everywhere | extremes)
        functions["hypot"] = Function(format, gmpy2.hypot, everywhere | extremes)
    return functions


def rsqrt(x: Real) -> Real:
    # MPFR, unlike IEEE 754, drops the sign of a zero here.
    return 1 / gmpy2.sqrt(x)


def functions() -> dict[str, Function]:
    """By their names in the library."""
    f = Floats(F64)

    def exponential(unit: float) -> dict[str, Draw]:
        return {
            "usual": f.between(-10, 10),
            "in range": f.between(-1076 * unit, 1025 * unit),
            "subnormal result": f.between(-1076 * unit, -1020 * unit),
            "thresholds": f.near(*(unit * k for k in (-1075, -1074, -1022, 1024)), -1100, -708, 708, 1100),
            "whole": lambda: random.randint(-1080, 1030),
        }

    logarithm = {
        "usual": f.between(0, 10),
        "under 2": f.between(0.5, 2),
        "near 1 or a root of 2": f.near(1, 2**0.5, 2**-0.5),
        "powers of 2": lambda: 2.0 ** random.randint(-1074, 1023),
    }
    hardest = f.nearest_quadrants()
    circular = {
        "usual": f.between(-7, 7),
        "large": f.sized(0, 60),
        "near a quadrant": f.near_quadrant,
        "nearest to a quadrant": lambda: sign() * random.choice(hardest),
    }
    sigmoid = {"under 1.5": f.between(-1.5, 1.5), "usual": f.between(-7, 21), "joins": f.near(1, 6, 20)}
    table = {
        "exp": of_one(gmpy2.exp, exponential(math.log(2))),
        "exp2": of_one(gmpy2.exp2, exponential(1), keeps_exact=True),
        "log": of_one(gmpy2.log, logarithm),
        "log2": of_one(gmpy2.log2, logarithm, keeps_exact=True),
        "sin": of_one(gmpy2.sin, circular),
        "cos": of_one(gmpy2.cos, circular),
        "tanh": of_one(gmpy2.tanh, sigmoid),
        "erf": of_one(gmpy2.erf, sigmoid),
        "rsqrt": of_one(rsqrt, logarithm),
    }
    families = [table | of_two(F64), of_two(F32)]
    return {f"{name}_{it.format.name}": it for family in families for name, it in family.items()}
