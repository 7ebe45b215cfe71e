"""Samples the f64 functions, and the f32 ones of two arguments, against MPFR, and prints their greatest errors.

Run it as `scripts/with-python scripts/math/sample.py`. It fails past 2 ULP, on a wrong special value or sign, and
where a result that must be exact is not. scripts/prove-math tries the other f32 functions on every input.
"""

import argparse
import ctypes
import math
import random
import subprocess
import sys
from array import array
from collections.abc import Sequence
from pathlib import Path

import gmpy2

from formats import F64
from regions import Floats, Function, functions

ROOT = Path(__file__).resolve().parents[2]
TABLE = ROOT / "conformance/tests/data/math-f64.txt"
ROWS_PER_REGION = 5
BATCH = 100_000
BOUND = 2


def evaluate(name: str, floats: Floats, cases: Sequence[tuple[float, ...]]) -> Sequence[float]:
    xs, ys, results = (array(floats.code, (case[index] for case in cases)) for index in (0, -1, 0))
    pointers = (ctypes.c_void_p(column.buffer_info()[0]) for column in (xs, ys, results))
    ctypes.CDLL(str(ROOT / f"target/math/{name}.so")).evaluate(*pointers, ctypes.c_size_t(len(cases)))
    return results


def error(function: Function, floats: Floats, case: tuple[float, ...], result: float) -> float:
    """In ULPs; infinite for a result that no tolerance allows."""
    exact = function.exact(*map(gmpy2.mpfr, case))
    nearest = floats.nearest(exact)
    if math.isnan(nearest) or math.isnan(result):
        return 0 if math.isnan(nearest) and math.isnan(result) else math.inf
    if math.copysign(1, nearest) != math.copysign(1, result):
        return math.inf
    overflow = gmpy2.exp2(floats.top)
    if abs(exact) >= overflow or (exact == nearest and (function.keeps_exact or not exact)):
        return 0 if result == nearest else math.inf
    # Just under the overflow, infinity counts as the next float up.
    return float(abs(gmpy2.mul_2exp(min(abs(result), overflow) - abs(exact), -floats.last_place(exact))))


def sample(name: str, function: Function, count: int) -> float:
    floats, greatest = Floats(function.format), 0.0
    for title, region in function.regions.items():
        random.seed(f"{name} {title}")
        worst: tuple[float, tuple[float, ...]] = (0, ())
        for done in range(0, count, BATCH):
            cases = [region() for _ in range(min(BATCH, count - done))]
            results = zip(cases, evaluate(name, floats, cases), strict=True)
            worst = max(worst, *((error(function, floats, case, result), case) for case, result in results))
        print(f"    {title:24}{worst[0]:.3f}" + (f" at {', '.join(map(repr, worst[1]))}" if worst[0] else ""))
        greatest = max(greatest, worst[0])
    print(f"{name}: {greatest:.3f} ULP in {count * len(function.regions):,} samples", flush=True)
    return greatest


def write_table(library: dict[str, Function]) -> None:
    lines = [
        "# From MPFR, by `scripts/with-python scripts/math/sample.py --write-table`. Each line has a function,",
        "# its arguments, the float nearest to the true result, and how many ULPs the true result lies above that.",
    ]
    floats = Floats(F64)
    for name, function in library.items():
        for title, region in function.regions.items():
            random.seed(f"{name} {title}")
            for case in (region() for _ in range(ROWS_PER_REGION) if function.format == F64 and "edge" not in title):
                exact = function.exact(*map(gmpy2.mpfr, case))
                if math.isfinite(nearest := floats.nearest(exact)):
                    offset = float(gmpy2.mul_2exp(exact - nearest, -floats.last_place(exact)))
                    last = "exact" if function.keeps_exact and exact == nearest else f"{offset:.2f}"
                    lines.append(
                        " ".join([name.removesuffix("_f64"), *(repr(float(x)) for x in (*case, nearest)), last])
                    )
    TABLE.write_text("\n".join(lines) + "\n")


def main() -> int:
    library = functions()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FUNCTION", help=f"of {', '.join(library)}; all by default")
    parser.add_argument("--count", type=int, default=100_000, help="samples in each region (default: %(default)s)")
    parser.add_argument("--no-build", action="store_true", help="take the libraries that are in target/math")
    parser.add_argument("--write-table", action="store_true", help=f"only write {TABLE.relative_to(ROOT)}, for CI")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.names) - set(library)):
        parser.error(f"no function is named {unknown[0]}; there are {', '.join(library)}")
    if arguments.count < 1:
        parser.error("--count must be at least 1")
    if arguments.write_table:
        write_table(library)
        return 0

    names = arguments.names or list(library)
    if not arguments.no_build and subprocess.call([ROOT / "scripts/prove-math", "--library-only", *names]):
        return 1
    return int(max(sample(name, library[name], arguments.count) for name in names) > BOUND)


if __name__ == "__main__":
    sys.exit(main())
