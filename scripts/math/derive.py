"""Derives the constants of the math library. Run it as `scripts/with-python scripts/math/derive.py`.

The module f32/exp.py has a function `derive(out: Constants)`, and that fills ir/src/math/f32/constants/exp.lane.
"""

import argparse
import importlib
import sys
from pathlib import Path

from constants import Constants
from formats import F32, F64

HERE = Path(__file__).resolve().parent
LIBRARY = HERE.parents[1] / "ir/src/math"


def main() -> int:
    formats = {f"{f.name}/{path.stem}": f for f in (F32, F64) for path in sorted(HERE.glob(f"{f.name}/[!_]*.py"))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=f"of {', '.join(formats)}; all by default")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file would change")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.families) - set(formats)):
        parser.error(f"no family is named {unknown[0]}; there are {', '.join(formats)}")

    failed = False
    for family in arguments.families or formats:
        out = Constants(formats[family], f"{family}.py")
        importlib.import_module(family.replace("/", ".")).derive(out)
        path = LIBRARY / f"{family.replace('/', '/constants/')}.lane"
        if not arguments.check:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(out.text())
        elif not path.exists() or path.read_text() != out.text():
            print(f"{path} is not what {family}.py derives: run this again without --check", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
