"""Counts the sm_90 instructions that warps issue, for each NAME.lane against its NAME.cu, and prints Markdown."""

import argparse
import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean

from count import Figures, count
from dispatch import Problem
from toolkit import VARIABLES
from values import Lost

KERNELS = Path(__file__).resolve().parents[2] / "kernels/expert"
# The most that the geometric mean of each of our sides may be, over the expert's count.
MOST_MEAN = {"checked": 1.10, "unchecked": 1.00, "vectors": 1.05}
MOST_OF_ONE = 1.35

Row = dict[str, Figures]


def source_of(spec: Path, side: str) -> Path:
    return spec.parent / ("vectors" if side == "vectors" else "") / f"{spec.stem}.lane"


def measure(spec: Path, side: str, twinlane: Path) -> Figures:
    flags = ["--unchecked"] * (side == "unchecked")
    try:
        problem = Problem(json.loads(spec.read_text()), twinlane, source_of(spec, side), flags)
        return count(problem.experts(spec.with_suffix(".cu")) if side == "expert" else problem.ours())
    except Lost as error:
        raise Lost(f"{spec.stem}, {side}: {error}") from None


def print_table(rows: dict[str, Row], sides: list[str]) -> bool:
    """Gives whether all targets are met."""
    ratios = {side: [row[side].issued / row["expert"].issued for row in rows.values()] for side in sides}
    print(f"Registers and local bytes are those of {'/'.join(['expert', *sides])}.\n")
    print(f"| Kernel | Expert's count | {' | '.join(map(str.capitalize, sides))} | Registers | Local bytes |")
    print("|---|" + "--:|" * (len(sides) + 3))
    for i, (name, row) in enumerate(rows.items()):
        cells = [name, f"{row['expert'].issued:,}", *(f"{ratios[side][i]:.3f}" for side in sides)]
        cells += ["/".join(str(getattr(it, field)) for it in row.values()) for field in ("registers", "local")]
        print(f"| {' | '.join(cells)} |")
    means = " | ".join(f"{geometric_mean(ratios[side]):.3f}" for side in sides)
    print(f"| geometric mean of {len(rows)} | | {means} | | |\n")

    are_met = True
    for side in sides:
        misses = ["the mean"] * (geometric_mean(ratios[side]) > MOST_MEAN[side])
        for (name, row), ratio in zip(rows.items(), ratios[side], strict=True):
            misses += [name] * (ratio > MOST_OF_ONE or row[side].local > 0)
        are_met &= not misses
        verdict = f"**missed** by {', '.join(misses)}" if misses else "met"
        target = f"at most {MOST_MEAN[side]:.2f} in the mean and {MOST_OF_ONE} for each, with no local memory"
        print(f"- Target: {side}, {target}. It is {verdict}.")
    for name, row in rows.items():
        if any(it.guesses for it in row.values()):
            guesses = "/".join(str(it.guesses) for it in row.values())
            print(f"- In {name}, the sampled warps guessed at {guesses} branches on data.")
    print()
    return are_met


def print_opcodes(name: str, row: Row) -> None:
    """Each opcode's share, in hundredths of the expert's whole count."""
    print(f"| {name} | {' | '.join(row)} |\n|---|" + "--:|" * len(row))
    most = {
        opcode: max(it.opcodes.get(opcode, 0) for it in row.values()) for it in row.values() for opcode in it.opcodes
    }
    for opcode in sorted(most, key=lambda opcode: -most[opcode]):
        shares = (f"{100 * it.opcodes.get(opcode, 0) / row['expert'].issued:.1f}" for it in row.values())
        print(f"| {opcode} | {' | '.join(shares)} |")
    print()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("twinlane", type=Path, help="the built command")
    parser.add_argument(
        "folders", type=Path, nargs="*", default=[KERNELS, KERNELS / "further"], help="a table for each"
    )
    parser.add_argument("--kernels", type=lambda text: text.split(","), help="only these names, split by commas")
    parser.add_argument("--side", action="append", choices=MOST_MEAN, help="only this form of ours; may be repeated")
    parser.add_argument("--opcodes", action="store_true", help="also show each opcode's share of the count")
    parser.add_argument("--strict", action="store_true", help="fail if a target is missed")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    print("## Issued instructions on sm_90\n")
    if missing := [variable for variable in VARIABLES if variable not in os.environ]:
        print(f"skipped: {missing[0]} is not set; run scripts/install-tools, and this under scripts/with-tools\n")
        return
    specs = [spec for folder in args.folders for spec in sorted(folder.glob("*.json"))]
    if absent := set(args.kernels or []) - {spec.stem for spec in specs}:
        sys.exit(f"error: there is no kernel {min(absent)}; there are: {', '.join(spec.stem for spec in specs)}")
    specs = [spec for spec in specs if spec.stem in (args.kernels or [spec.stem])]
    if not specs:
        sys.exit("error: the folders hold no NAME.json")
    are_met = True
    with ProcessPoolExecutor() as pool:
        for folder in dict.fromkeys(spec.parent for spec in specs):
            own = [spec for spec in specs if spec.parent == folder]
            sides = [side for side in args.side or MOST_MEAN if all(source_of(spec, side).exists() for spec in own)]
            if not sides:
                continue
            jobs = {
                spec.stem: {
                    side: pool.submit(measure, spec, side, args.twinlane.resolve()) for side in ["expert", *sides]
                }
                for spec in own
            }
            try:
                rows = {name: {side: job.result() for side, job in row.items()} for name, row in jobs.items()}
            except (Lost, OSError) as error:
                pool.shutdown(cancel_futures=True)
                sys.exit(f"error: {error}")
            print(f"### The kernels of `{folder.name}`\n")
            are_met &= print_table(rows, sides)
            for name, row in rows.items() if args.opcodes else []:
                print_opcodes(name, row)
    if args.strict and not are_met:
        sys.exit("error: a target is missed")


if __name__ == "__main__":
    main()
