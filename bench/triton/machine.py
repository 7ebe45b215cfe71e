"""What ptxas makes of a kernel's main loop."""

import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figures:
    loop: Counter[str]
    registers: int
    spilled_bytes: int

    @property
    def products(self) -> int:
        return self.loop["HMMA"] + self.loop["IMMA"]

    @property
    def ratio(self) -> float:
        return self.loop.total() / self.products


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed: {done.stderr}")
    return done.stdout + done.stderr


def main_loop(listing: str) -> Counter[str]:
    """The opcodes of the shortest loop that multiplies. A longer one is around it, or is for unaligned matrices."""
    opcodes: list[str] = []
    labels: dict[str, int] = {}
    loops = []
    for label, opcode, rest in re.findall(r"^(\S+):|/\*[0-9a-f]{4,}\*/\s+(?:@\S+\s+)?(\w+)(.*);", listing, re.M):
        if label:
            labels[label] = len(opcodes)
            continue
        opcodes.append(opcode)
        if opcode == "BRA" and (target := re.search(r"`\((\S+)\)", rest)) and target[1] in labels:
            loops.append(Counter(opcodes[labels[target[1]] :]))
    return min((it for it in loops if it["HMMA"] + it["IMMA"]), key=Counter.total)


def measure(ptx: str, tools: Path) -> Figures:
    """`tools` is the folder with ptxas and nvdisasm."""
    arch = re.findall(r"^\.target (\w+)", ptx, re.M)[0]
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(folder, "kernel.ptx"), Path(folder, "kernel.cubin")
        source.write_text(ptx)
        log = output_of(tools / "ptxas", f"-arch={arch}", "-v", source, "-o", binary)
        loop = main_loop(output_of(tools / "nvdisasm", "-c", binary))
    registers, spilled = (int(re.findall(it, log)[0]) for it in (r"Used (\d+) reg", r"(\d+) bytes spill stores"))
    return Figures(loop, registers, spilled)
