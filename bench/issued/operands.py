"""The operands of machine instructions, as nvdisasm spells them."""

import re
from collections.abc import Callable

from values import DATA, WORD, Read, lift, signed

PREDICATE = re.compile(r"!?U?P[0-6T]$")


def after(name: str, n: int) -> str:
    """The register n places on: R5 for R4, and RZ for RZ."""
    return re.sub(r"\d+", lambda m: str(int(m[0]) + n), name, count=1)


def source(text: str, wide: bool = False) -> Read:
    """What reads this operand. A negation is left as ~v + 1, so that it carries as on the machine."""
    top = 2**64 - 1 if wide else WORD
    if re.match(r"-?0x", text):
        constant = signed(int(text, 16)) & top
        return lambda _: constant
    if text[0] in "-~!":
        prefixes: dict[str, Callable[[int], int]] = {
            "-": lambda v: (v ^ top) + 1,
            "~": lambda v: v ^ top,
            "!": lambda v: v ^ 1,
        }
        inner, f = source(text[1:], wide), prefixes[text[0]]
        return lambda regs: lift(f, [inner(regs)])
    if wide:
        rest = re.sub(r"0x(\w+)\]$", lambda m: f"{int(m[1], 16) + 4:#x}]", text) if "[" in text else after(text, 1)
        low, high = source(text), source(rest)
        return lambda regs: lift(lambda a, b: a | b << 32, [low(regs), high(regs)])
    if text.endswith(".SIGN"):
        return lambda regs: lift(lambda v: v >> 31, [regs.get(text[:-5], 0)])
    # ptxas packs predicates into registers that it never cleared, so those read as 0.
    missing = 0 if re.fullmatch(r"U?R\d+", text) else DATA if re.match(r"c\[0x[1-9]", text) else "OPERAND " + text
    return lambda regs: regs.get(text, missing)


def address(text: str, is_global: bool) -> Read:
    """What reads the address in the last brackets of an instruction."""
    terms = re.findall(r"\[([^]]*)\]", text)[-1].split("+")
    reads = [source(t.split(".")[0], t.endswith(".64") or t[0] == "-" or (is_global and t[0] == "U")) for t in terms]
    return lambda regs: lift(lambda *v: sum(v) % 2**64, [read(regs) for read in reads])
