"""Times every configuration of both sides and NVIDIA's library, after checking each one's result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import launches
import torch
from configurations import Baseline, constants_of


@dataclass(frozen=True)
class Problem:
    values: dict[str, Any]
    output: Any
    expected: Any
    # For each element.
    tolerance: Any
    operations: int
    library: tuple[str, launches.Run]


def random(*shape: int) -> Any:
    return torch.randn(*shape, device="cuda", dtype=torch.float16)


def matmul(m: int, n: int, k: int) -> Problem:
    a, b, c = random(m, k), random(k, n), torch.empty(m, n, device="cuda")
    tolerance = (a.double().abs() @ b.double().abs()) * 2**-18
    library = ("cuBLAS", lambda: torch.mm(a, b, out_dtype=torch.float32))
    values = {"a": a, "b": b, "c": c, "m": m, "n": n, "k": k}
    return Problem(values, c, a.double() @ b.double(), tolerance, 2 * m * n * k, library)


def attention(heads: int, queries: int, keys: int, width: int) -> Problem:
    q, out = random(heads, queries, width), random(heads, queries, width)
    k, v = random(heads, keys, width), random(heads, keys, width)
    weights = torch.softmax(q.float() @ k.float().mT / math.sqrt(width), -1)
    library = ("PyTorch", lambda: torch.nn.functional.scaled_dot_product_attention(q[None], k[None], v[None]))
    values = {"q": q, "k": k, "v": v, "out": out, "heads": heads, "queries": queries, "keys": keys}
    tolerance = (weights @ v.float().abs()) * 2**-9
    return Problem(values, out, weights @ v.float(), tolerance, 4 * heads * queries * keys * width, library)


def baseline(problem: Problem, constants: Mapping[str, int], compiled: Baseline) -> launches.Run:
    values = problem.values
    if "c" in values:
        grid = [math.ceil(values["m"] / constants["ROWS"]) * math.ceil(values["n"] / constants["COLUMNS"])]
    else:
        grid = [math.ceil(values["queries"] / constants["QUERIES"]), values["heads"]]
    return launches.theirs(compiled, grid, [value for name, value in values.items() if name != "heads"])


def race(name: str, sizes: Mapping[str, int], ours: list[Path], theirs: Mapping[str, Baseline]) -> bool:
    """Prints a table, and gives whether all results were right."""
    torch.manual_seed(0)
    problem = matmul(**sizes) if name == "matmul_f16" else attention(**sizes)
    runs = {("twinlane", it.stem.partition(".")[2]): launches.ours(it, problem.values) for it in ours}
    runs |= {("Triton", label): baseline(problem, constants_of(label), it) for label, it in theirs.items()}
    wrong = []
    for key, run in runs.items():
        problem.output.fill_(math.nan)
        run()
        if not ((problem.output - problem.expected).abs() <= problem.tolerance).all():
            wrong.append(key)
    runs[problem.library[0], ""] = problem.library[1]
    times = dict(zip(runs, launches.microseconds(list(runs.values())), strict=True))
    best = min((time for key, time in times.items() if key[0] == "Triton" and key not in wrong), default=math.nan)
    print(f"\n{name}, {dict(sizes)}\n")
    print("| Side | Configuration | µs | TFLOP/s | Of Triton's best speed |\n|---|---|--:|--:|--:|")
    for key, time in sorted(times.items(), key=lambda it: it[1]):
        verdict = "WRONG" if key in wrong else f"{best / time:.2f}"
        print(f"| {key[0]} | {key[1]} | {time:.0f} | {problem.operations / time / 1e6:.0f} | {verdict} |", flush=True)
    return not wrong
