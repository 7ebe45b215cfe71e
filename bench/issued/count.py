"""Counts what a dispatch issues: the mean of some sampled warps, times the warps launched."""

import math
import re
import struct
from collections import defaultdict
from dataclasses import dataclass

from dispatch import Dispatch
from instruction import Instruction
from integers import COMPARE
from toolkit import assemble
from values import LANES, Registers, gather
from warp import Warp

SAMPLES = 8
FIRST_PARAMETER = 0x210
STACK_POINTER = 0xFFFDC0
GOLDEN_RATIO = 0.6180339887


@dataclass
class Figures:
    issued: int
    registers: int
    local: int  # bytes of stack frame
    guesses: int  # branches on data that the sampled warps met
    opcodes: dict[str, float]  # what each adds to `issued`


def parse(listing: str, entry: str) -> tuple[list[Instruction], dict[str, int]]:
    code: list[Instruction] = []
    labels = {}
    section = listing.split(f"\n.text.{entry}:")[1].split("//-----")[0]
    for label, text in re.findall(r"^(\S+):|/\*[0-9a-f]{4,}\*/\s+(.*?)\s*;", section, re.M):
        if label:
            labels[label] = len(code)
        else:
            code.append(Instruction(text))
    return code, labels


def launch_registers(dispatch: Dispatch, entry: str, grid: list[int]) -> Registers:
    """The constant bank, and the special registers that all warps have alike."""
    bank = struct.pack("<6I16xI", *dispatch.block, *grid, STACK_POINTER).ljust(FIRST_PARAMETER, b"\0")
    declared = re.findall(rf"\.entry\s+{re.escape(entry)}\s*\((.*?)\)", dispatch.ptx, re.S)[0]
    for bits, value in zip(re.findall(r"\.param\s+\.[a-z](\d+)", declared), dispatch.arguments, strict=True):
        bank += bytes(-len(bank) % (int(bits) // 8)) + value.to_bytes(int(bits) // 8, "little")
    regs: Registers = {f"c[0x0][{at:#x}]": int.from_bytes(bank[at : at + 4], "little") for at in range(len(bank))}
    for name, compare in COMPARE.items():
        regs[f"SR_{name}MASK"] = tuple(sum(compare(j, i) << j for j in LANES) for i in LANES)
    return regs | {"SR_LANEID": tuple(LANES), "SR_CgaCtaId": 0, "SR_SWINHI": 0}


def axes(n: int, size: list[int]) -> tuple[int, int, int]:
    return n % size[0], n // size[0] % size[1], n // size[0] // size[1]


def count(dispatch: Dispatch) -> Figures:
    listing, log = assemble(dispatch.ptx)
    threads = math.prod(dispatch.block)
    warps = -(-threads // 32)
    # Each place in a block equally often, and blocks from all over the grid.
    samples = warps * -(-SAMPLES // warps)
    opcodes: dict[str, float] = defaultdict(float)
    guesses = 0
    for entry, grid in dispatch.launches:
        (code, labels), regs = parse(listing, entry), launch_registers(dispatch, entry, grid)
        weight = warps * math.prod(grid) / samples
        for sample in range(samples):
            first, place = sample % warps * 32, axes(int((sample + 0.5) * GOLDEN_RATIO % 1 * math.prod(grid)), grid)
            for i, axis in enumerate("XYZ"):
                regs[f"SR_TID.{axis}"] = gather(axes(first + lane, dispatch.block)[i] for lane in LANES)
                regs[f"SR_CTAID.{axis}"] = place[i]
            warp = Warp(code, labels, regs, 2 ** min(32, threads - first) - 1, dispatch.buffers)
            for instruction in warp.walk():
                opcodes[instruction.name.split(".")[0]] += weight
            guesses += warp.guesses
    registers, local = (max(map(int, re.findall(it, log))) for it in (r"Used (\d+) reg", r"(\d+) bytes stack frame"))
    return Figures(round(sum(opcodes.values())), registers, local, guesses, opcodes)
