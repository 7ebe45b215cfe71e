"""Compares kernels/matmul_f16.lane and kernels/attention_f16.lane with Triton on `mma.sync`. See README.md."""

import argparse
import sys
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from configurations import LABELS, SIZES, STAGES, Baseline, constants_of
from machine import measure, output_of


def emit(folder: Path, twinlane: Path, arch: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, labels in LABELS.items():
        for label in labels:
            source = Path(__file__).resolve().parents[2] / "kernels" / f"{name}.lane"
            flags = ["--target=ptx", f"--arch=sm_{arch}", *(f"--set={it}" for it in label.split(","))]
            (folder / f"{name}.{label}.ptx").write_text(output_of(twinlane, "emit", source, *flags))
            (folder / f"{name}.{label}.json").write_text(output_of(twinlane, "emit", source, *flags, "--manifest"))


def build(name: str, label: str, sizes: Mapping[str, int], arch: int) -> Baseline:
    import baselines

    return baselines.build(name, constants_of(label), sizes, arch)


def count(folder: Path, tools: Path, arch: int) -> None:
    print("| Kernel | Configuration | Instructions / `mma`s | Triton's | Ratio | Registers | Spilled bytes |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, labels in LABELS.items():
        for label in labels:
            ours = measure((folder / f"{name}.{label}.ptx").read_text(), tools)
            rivals = (build(name, f"{label},STAGES={it}", SIZES[name][0], arch).ptx for it in STAGES)
            theirs = min((measure(it, tools) for it in rivals), key=lambda it: it.ratio)
            loops = " | ".join(f"{it.loop.total()} / {it.products}" for it in (ours, theirs))
            print(
                f"| {name} | {label} | {loops} | {ours.ratio / theirs.ratio:.2f} "
                f"| {ours.registers}, {theirs.registers} | {ours.spilled_bytes}, {theirs.spilled_bytes} |"
            )


def time(folder: Path, arch: int) -> bool:
    def suits(label: str, sizes: Mapping[str, int]) -> bool:
        return constants_of(label).get("WIDTH") == sizes.get("width")

    problems = [(name, sizes) for name, each in SIZES.items() for sizes in each]
    with ProcessPoolExecutor() as pool:
        builds = [
            {
                label: pool.submit(build, name, label, sizes, arch)
                for label in (f"{it},STAGES={stages}" for it in LABELS[name] for stages in STAGES)
                if suits(label, sizes)
            }
            for name, sizes in problems
        ]
        # The other processes have started by now, and need none of what this loads.
        from race import race

        are_right = []
        for (name, sizes), jobs in zip(problems, builds, strict=True):
            ours = [it for it in sorted(folder.glob(f"{name}.*.ptx")) if suits(it.stem.partition(".")[2], sizes)]
            are_right.append(race(name, sizes, ours, {label: job.result() for label, job in jobs.items()}))
    return all(are_right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["emit", "count", "time"])
    parser.add_argument("folder", type=Path, help="for our PTX and manifests")
    parser.add_argument("--twinlane", type=Path, default="twinlane", help="the command that `emit` runs")
    parser.add_argument("--tools", type=Path, default="/usr/local/cuda/bin", help="has ptxas and nvdisasm, for `count`")
    parser.add_argument("--arch", type=int, default=90, help="90 for sm_90")
    options = parser.parse_args()
    if options.command == "emit":
        emit(options.folder, options.twinlane, options.arch)
    elif options.command == "count":
        count(options.folder, options.tools, options.arch)
    elif not time(options.folder, options.arch):
        sys.exit("some results are wrong")


if __name__ == "__main__":
    main()
