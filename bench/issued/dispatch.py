"""The launches and arguments with which each side of a pair solves the problem in its NAME.json."""

import json
import operator
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolkit import nvrtc, run
from values import WORD, Lost, to_bits

Json = dict[str, Any]

OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "div": operator.floordiv,
    "div_ceil": lambda a, b: -(-a // b),
    "rem": operator.mod,
    "min": min,
    "max": max,
}
STATUS_ADDRESS = 2**35


@dataclass
class Dispatch:
    ptx: str
    launches: list[tuple[str, list[int]]]  # each an entry's name and a grid
    block: list[int]
    arguments: list[int]
    buffers: list[range]  # their addresses


class Problem:
    """A kernel's manifest, and the buffers and parameters that a problem gives it."""

    def __init__(self, spec: Json, twinlane: Path, lane: Path, flags: list[str]) -> None:
        self.spec = spec
        self.emit: list[str | Path] = [twinlane, "emit", lane, "--target", "ptx", "--arch", "sm_90", *flags]
        self.manifest: Json = json.loads(run(*self.emit, "--manifest").stdout)
        self.lengths, self.buffers = [], []
        for i, buffer in enumerate(self.manifest["buffers"]):
            # A problem counts scalars, and a kernel may take them as vectors.
            length = spec["buffers"][buffer["name"]] // int(buffer["type"].partition("x")[2] or 1)
            self.lengths.append(length)
            self.buffers.append(range(i + 1 << 36, (i + 1 << 36) + length * buffer["element_bytes"]))
        self.params = [bits_of(spec["params"][param["name"]], param["type"]) for param in self.manifest["params"]]

    def value(self, formula: list[Any]) -> int:
        stack: list[int] = []
        inputs = {"param": self.params, "length": self.lengths, "grid": self.spec["lane"]["grid"]}
        for term in formula:
            if isinstance(term, str):
                name = term.removeprefix("wrapping_")
                stack[-2:] = [(OPERATIONS.get(name) or getattr(operator, name))(*stack[-2:]) & WORD]
            else:
                stack += [term] if isinstance(term, int) else [inputs[kind][i] for kind, i in term.items()]
        return stack[0]

    def actions(self) -> list[Json]:
        """Those that a host takes. Its checks must hold."""
        actions = [action for action in self.manifest["actions"] if self.value(action.get("when") or [1])]
        for action in actions:
            kind = action["kind"]
            if kind not in ("check", "zero", "launch") or (kind == "check" and not self.value(action["holds"])):
                raise Lost(action.get("message", "an unknown action: " + kind))
        return actions

    def ours(self) -> Dispatch:
        manifest, buffers = self.manifest, list(self.buffers)
        bound = {buffer["binding"]: place.start for buffer, place in zip(manifest["buffers"], buffers, strict=True)}
        if status := manifest["status"]:
            bound[status["binding"]] = STATUS_ADDRESS
            buffers.append(range(STATUS_ADDRESS, STATUS_ADDRESS + status["bytes"]))
        if block := manifest["arguments"]:
            for binding, field in enumerate(block["fields"], block["binding"]):
                bound[binding] = self.params[field["param"]] if field["kind"] == "param" else self.value(field["value"])
        launches = [
            (manifest["entry_points"][action["entry_point"]]["name"], list(map(self.value, action["workgroups"])))
            for action in self.actions()
            if action["kind"] == "launch"
        ]
        arguments = [bound[binding] for binding in sorted(bound)]
        return Dispatch(run(*self.emit).stdout, launches, manifest["workgroup_size"], arguments, buffers)

    def experts(self, cuda: Path) -> Dispatch:
        names = [each["name"] for each in self.manifest["buffers"] + self.manifest["params"]]
        named = dict(zip(names, [buffer.start for buffer in self.buffers] + self.params, strict=True))
        launch = self.spec["cuda"]
        arguments = [named[name] for name in launch["arguments"]]
        return Dispatch(
            nvrtc(cuda.read_text()), [(cuda.stem, launch["grid"])], launch["block"], arguments, self.buffers
        )


def bits_of(value: float, type_name: str) -> int:
    return to_bits(value) if type_name == "f32" else int(value) & (2**64 - 1 if "64" in type_name else WORD)
