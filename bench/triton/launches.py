"""Runs each side's kernel on a GPU, through CuPy, on PyTorch's tensors."""

import json
import operator
import re
import statistics
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cupy
import numpy
import torch
from configurations import Baseline

Run = Callable[[], object]
Formula = Sequence[int | str | Mapping[str, int]]

OPERATORS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.floordiv,
    "div_ceil": lambda a, b: -(-a // b),
    "rem": operator.mod,
    "min": min,
    "max": max,
    "eq": operator.eq,
    "le": operator.le,
    "lt": operator.lt,
}


def launcher(path: Path, name: str, grid: Sequence[int], block: Sequence[int], shared: int, values: list[Any]) -> Run:
    kernel = cupy.RawModule(path=str(path)).get_function(name)
    kernel.max_dynamic_shared_size_bytes = shared
    arguments = tuple(numpy.uint32(it) if isinstance(it, int) else numpy.uint64(it.data_ptr()) for it in values)
    return lambda: kernel(tuple(grid), tuple(block), arguments, shared_mem=shared)


def ours(ptx: Path, values: Mapping[str, Any]) -> Run:
    """All that the manifest beside the PTX has a host do, which may be to zero the output too."""
    manifest = json.loads(ptx.with_suffix(".json").read_text())
    buffers = [values[it["name"]] for it in manifest["buffers"]]
    inputs = {"param": [values[it["name"]] for it in manifest["params"]], "length": [it.numel() for it in buffers]}

    def evaluate(formula: Formula) -> int:
        stack: list[int] = []
        for term in formula:
            if isinstance(term, str):
                stack[-2:] = [OPERATORS[term.removeprefix("wrapping_")](*stack[-2:]) % 2**32]
            else:
                stack += [term] if isinstance(term, int) else [inputs[kind][at] for kind, at in term.items()]
        return stack[0]

    inputs["grid"] = [evaluate(it) for it in manifest["default_grid"]]
    fields = manifest["arguments"]["fields"]
    scalars = [inputs["param"][it["param"]] if it["kind"] == "param" else evaluate(it["value"]) for it in fields]
    steps: list[Run] = []
    for action in (it for it in manifest["actions"] if evaluate(it.get("when", [1]))):
        if action["kind"] == "zero":
            steps.append(buffers[action["buffer"]].zero_)
        elif action["kind"] in ("launch", "launch_shared"):
            name, shared = manifest["entry_points"][action["entry_point"]]["name"], action.get("shared_bytes", 0)
            grid = [evaluate(it) for it in action["workgroups"]]
            steps.append(launcher(ptx, name, grid, manifest["workgroup_size"], shared, buffers + scalars))
        elif action["kind"] != "check" or not evaluate(action["holds"]):
            raise ValueError(action.get("message", f"an unknown action: {action['kind']}"))
    return lambda: [step() for step in steps]


def theirs(kernel: Baseline, grid: Sequence[int], values: list[Any]) -> Run:
    """Triton's own machine code. Its last parameters are scratch, which these kernels don't use."""
    unused = len(re.findall(r"^\s*\.param ", kernel.ptx, re.M)) - len(values)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.cubin")
        path.write_bytes(kernel.cubin)
        return launcher(
            path, kernel.name, grid, [kernel.invocations], kernel.shared_bytes, values + values[:1] * unused
        )


def microseconds(runs: Sequence[Run], rounds: int = 5, repeats: int = 4) -> list[float]:
    """The median for each. They take turns, so that none gets the cooler GPU."""
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds):
        for run, own in zip(runs, times, strict=True):
            start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            run()
            start.record()
            for _ in range(repeats):
                run()
            end.record()
            end.synchronize()
            own.append(1000 * start.elapsed_time(end) / repeats)
    return [statistics.median(it) for it in times]
