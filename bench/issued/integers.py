"""What the machine's instructions on integers and predicates compute in one lane."""

import operator
import struct
from collections.abc import Callable

from operands import after
from values import WORD, signed, to_bits, to_float

# Each destination, with what picks its part of the result.
Parts = list[tuple[str, Callable[[int], int]]]
# A function from the sources to one int that holds all results, and its parts.
Meaning = tuple[Callable[..., int], Parts]

COMPARE = {name: getattr(operator, name.lower()) for name in ("EQ", "NE", "LT", "LE", "GT", "GE")}
COMBINE = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}
NARROW = {"U8", "S8", "U16", "S16"}


def low(v: int) -> int:
    return v & WORD


def high(v: int) -> int:
    return v >> 32 & WORD


def carry(v: int) -> int:
    return int(v >> 32 > 0)


def bit(at: int) -> Callable[[int], int]:
    return lambda v: v >> at & 1


def rounded_up(x: int) -> int:
    return to_bits(x) + (to_float(to_bits(x)) < x)


def truth_table(lut: int, a: int, b: int, c: int) -> int:
    rows = ((a if i & 4 else ~a) & (b if i & 2 else ~b) & (c if i & 1 else ~c) for i in range(8) if lut >> i & 1)
    return sum(row & WORD for row in rows)


def picked_byte(v: int, pick: int) -> int:
    byte = v >> pick % 8 * 8 & 255
    return (byte >> 7) * 255 if pick & 8 else byte


# Those with one result and no variants, by their whole name.
PLAIN: dict[str, Callable[..., int]] = {
    "SEL": lambda a, b, p: a if p else b,
    "IABS": lambda a: abs(signed(a)),
    "POPC": int.bit_count,
    "BREV": lambda a: int(f"{a:032b}"[::-1], 2),
    "FLO.U32": lambda a: a.bit_length() - 1,
    "FLO.U32.SH": lambda a: 32 - a.bit_length() if a else -1,
    "SGXT": lambda a, n: signed(a, min(n, 32)) if n else 0,
    "SGXT.U32": lambda a, n: a % 2 ** min(n, 32),
    "BMSK": lambda at, n: 2 ** min(n, 32) - 1 << min(at, 32),
    "PRMT": lambda a, picks, b: sum(picked_byte(a | b << 32, picks >> 4 * i & 15) << 8 * i for i in range(4)),
    # The floats within an integer division.
    "I2F.U32.RP": rounded_up,
    "I2F.RP": lambda a: rounded_up(abs(signed(a))),
    "MUFU.RCP": lambda a: to_bits(1 / to_float(a)) if a >> 23 & 255 else 0x7F800000,
    "F2I.FTZ.U32.TRUNC.NTZ": lambda a: int(min(max(0, to_float(a)), WORD)),
}


def lea(mods: list[str], ins: list[str]) -> Callable[..., int]:
    sign, ins[0] = ins[0][0], ins[0].lstrip("-~")  # It applies after the shift.
    if "HI" not in mods or "SX32" in mods:
        ins.insert(2, "RZ")

    def compute(a: int, b: int, c: int, by: int, p: int = 0) -> int:
        v = (signed(a) if "SX32" in mods else a | c << 32) << by >> 32 * ("HI" in mods) & WORD
        return ((v ^ WORD) + (sign == "-") if sign in "-~" else v) + b + p

    return compute


def funnel_shift(mods: list[str]) -> Callable[..., int]:
    width, keeps_sign = 64 if {"U64", "S64"} & set(mods) else 32, bool({"S32", "S64"} & set(mods))

    def compute(a: int, by: int, b: int) -> int:
        v, by = a | (signed(b) if keeps_sign else b) << 32, by % width if "W" in mods else min(by, width)
        return (v << by if "L" in mods else v >> by) >> 32 * ("HI" in mods)

    return compute


def comparison(mods: list[str], number: Callable[[int], int]) -> Callable[..., int]:
    compare, join = COMPARE[mods[0]], next(COMBINE[m] for m in mods if m in COMBINE)

    def compute(a: int, b: int, p: int, below: int | None = None) -> int:
        v = below if below is not None and a == b else int(compare(number(a), number(b)))
        return int(join(v, p) | join(v ^ 1, p) << 32)

    return compute


def meaning(op: str, mods: list[str], outs: list[str], ins: list[str]) -> Meaning | None:
    """None if it is not modelled. It may rewrite ins."""
    number: Callable[[int], int] = low if "U32" in mods else signed
    parts: Parts = list(zip(outs, (low, carry, lambda v: int(v >> 32 > 1)), strict=False))
    match op:
        case "LDC" if NARROW & set(mods):
            width = int(mods[0][1:])
            return (lambda a: signed(a, width) if mods[0][0] == "S" else a % 2**width), parts
        case "MOV" | "S2R" | "S2UR" | "R2UR" | "LDC":
            parts = [(outs[-1], low), (after(outs[0], 1), high)]
            return (lambda a, *_: a), parts[: 1 + ("64" in mods)]
        case "CS2R":
            return int, [(after(outs[0], i), low) for i in range(1 if "32" in mods else 2)]
        case "IADD3" | "VIADD" if set(mods) <= {"X"}:
            return (lambda *terms: sum(terms)), parts
        case "IMAD" if {"WIDE", "HI"} & set(mods):
            parts = [(outs[0], low), (after(outs[0], 1), high)] if "WIDE" in mods else [(outs[0], high)]
            parts += [(flag, bit(64)) for flag in outs[1:]]
            return (lambda a, b, c, p=0: number(a) * number(b) % 2**64 + c + p), parts
        case "IMAD":
            return (lambda a, b, c, p=0: (a * b & WORD) + c + p), parts
        case "LEA":
            return lea(mods, ins), parts
        case "SHF":
            return funnel_shift(mods), parts
        case "LOP3":
            join = operator.and_ if "PAND" in mods else operator.or_
            parts = list(zip(outs[::-1], (low, carry), strict=False))
            return (lambda a, b, c, lut, p: (v := truth_table(lut, a, b, c)) | join(v != 0, p) << 32), parts
        case "PLOP3":
            return (lambda a, b, c, x, y: (x >> (row := a * 4 + b * 2 + c) & 1) | (y >> row & 1) << 32), parts
        case "ISETP":
            return comparison(mods, number), parts
        case "IMNMX" | "VIMNMX" | "VIMNMX3" if set(mods) <= {"U32"} and len(outs) == 1:
            return (lambda *v: (min if v[-1] else max)(map(number, v[:-1]))), parts
        case "VIADDMNMX" if set(mods) <= {"U32"} and len(outs) == 1:
            return (lambda a, b, c, p: (min if p else max)(number(a + b), number(c))), parts
        case "P2R" | "P2UR":
            bits, at = [i for i in range(7) if int(ins[2], 16) >> i & 1], 8 * int(mods[0][1] if mods else 0)
            ins[:] = ins[1:] + [f"{ins[0][:-1]}{i}" for i in bits]
            return (lambda a, m, *p: a & ~(m << at) | sum(v << at + i for i, v in zip(bits, p, strict=True))), parts
        case "R2P" | "R2UP":
            ins[0], _, byte = ins[0].partition(".B")
            parts = [(f"{outs[0][:-1]}{i}", bit(i)) for i in range(7) if int(ins[1], 16) >> i & 1]
            return (lambda a, _: a >> 8 * int(byte or 0)), parts
        case "HFMA2" if ins[:2] == ["-RZ", "RZ"]:  # ptxas loads constants this way.
            is_nan = "NAN" in ins[2] + ins[3]
            ins[:] = ["NAN" if is_nan else "0x" + struct.pack(">2e", float(ins[2]), float(ins[3])).hex()]
            return int, parts
    plain = PLAIN.get(".".join([op, *mods]))
    return (plain, parts) if plain else None
