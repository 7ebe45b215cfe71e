"""One machine instruction, parsed into what it does to a warp's registers."""

import operator
import re
from collections.abc import Callable, Iterable

from integers import NARROW, Meaning, meaning
from operands import PREDICATE, address, after, source
from values import DATA, LANES, WORD, Read, Registers, Value, choose, lanes_of, lift, spread

Writes = Iterable[tuple[str | int, Value]]
# From the registers and the active lanes.
Effect = Callable[[Registers, int], Writes]

CONTROL = {"BRA", "EXIT", "CALL", "RET", "BSSY", "BREAK", "BRX", "BRXU", "JMP", "JMX", "BPT", "KILL"}
GIVES_DATA = re.compile(
    r"F(ADD|MUL|FMA|MNMX|SET|SEL$|CHK|RND|2)|H(ADD|MUL|FMA|MNMX|SET|MMA)|D(ADD|MUL|FMA|SET)|MUFU|I2F|LD|ATOM"
)
GIVES_NOTHING = re.compile(
    r"ST[GS]?|REDG?|BAR|NOP|YIELD|WARPSYNC|ENDCOLLECTIVE|BSYNC|MEMBAR|(CGA)?ERRBAR|CCTL|(LDG)?DEPBAR|LDGSTS|FENCE"
)


class Instruction:
    def __init__(self, text: str) -> None:
        guard, self.name, rest = re.findall(r"^(?:@(\S+)\s+)?(\S+)\s*(.*)", text.replace(".reuse", ""))[0]
        op, *self.mods = self.name.split(".")
        self.text, self.op, self.args = text, op.removeprefix("U"), [a.strip() for a in rest.split(",") if a.strip()]
        self.is_uniform = op[0] == "U" or op in ("S2UR", "R2UR", "VOTEU", "REDUX")
        self.guard = all_of([guard] * bool(guard) + [a for a in self.args if self.op in CONTROL and PREDICATE.match(a)])
        self.label: str = next(iter(re.findall(r"`\((.*)\)", rest)), "")
        is_pair = {"64", "WIDE", "F64", "U64", "S64"} & set(self.mods) or op[0] == "D"
        self.words = 4 if "128" in self.mods else 2 if is_pair else 1
        self.global_address = address(rest, True) if op in ("LDG", "STG") else None
        self.effect = None if self.op in CONTROL or GIVES_NOTHING.fullmatch(self.op) else self.find_effect()

    def results(self) -> int:
        """How many of the operands are destinations."""
        op, args = self.op, self.args
        if op.startswith("VOTE"):
            return 1 if len(args) == 2 else 2
        if args and PREDICATE.match(args[0]):
            return 1 if op == "FCHK" else 2
        count = 1
        while count < min(len(args), 3) and PREDICATE.match(args[count]):
            count += 1
        return count

    def find_effect(self) -> Effect:
        op, mods, outs, ins = self.op, self.mods, self.args[: self.results()], self.args[self.results() :]
        if op in ("STL", "LDL"):
            return self.spill()
        if op.startswith("VOTE"):
            return vote(mods[0], outs, source(ins[0]))
        if op == "SHFL":
            return shuffle(mods[0], outs, [source(a) for a in ins])
        if op == "LDC" and (place := re.match(r"(c\[\w+\])\[(U?R\w+)(?:\+(\S+))?\]", ins[0])):
            names = [after(outs[0], i) for i in range(self.words)]
            return indexed_constant(names, place[1], source(place[2]), int(place[3] or "0", 16))
        if found := meaning(op, mods, outs, ins):
            wide = 0 if op == "LDC" and "64" in mods else 2 if op == "IMAD" and {"WIDE", "HI"} & set(mods) else None
            reads = [source(a, i == wide) for i, a in enumerate(ins)]
            if op == "SEL":
                return lambda regs, _: [(outs[0], choose(reads[2](regs), reads[0](regs), reads[1](regs)))]
            return arithmetic(found, reads, [i for i, a in enumerate(ins) if PREDICATE.match(a)])
        why = DATA if GIVES_DATA.match(op) else self.name
        writes = [(after(name, i), why) for name in outs for i in range(1 if PREDICATE.match(name) else self.words)]
        return lambda _regs, _mask: writes

    def spill(self) -> Effect:
        """Local memory is followed, since it may hold a loop's counter."""
        is_store, place = self.op == "STL", address(self.text, False)
        names = [after(self.args[is_store], i) for i in range(self.words)]

        def run(regs: Registers, _: int) -> Writes:
            at = place(regs)
            if not isinstance(at, int) or NARROW & set(self.mods):
                return [] if is_store else [(name, DATA) for name in names]
            if is_store:
                return [(at + 4 * i, regs.get(name, 0)) for i, name in enumerate(names)]
            return [(name, regs.get(at + 4 * i, DATA)) for i, name in enumerate(names)]

        return run


def all_of(predicates: list[str]) -> Read | None:
    reads = [source(predicate) for predicate in predicates]
    if len(reads) < 2:
        return next(iter(reads), None)
    return lambda regs: lift(operator.and_, [read(regs) for read in reads], (0, 1))


def arithmetic(found: Meaning, reads: list[Read], flags: list[int]) -> Effect:
    def part_of_result(part: Callable[[int], int]) -> Callable[..., int]:
        return lambda *sources: part(found[0](*sources))

    parts = [(name, part_of_result(part)) for name, part in found[1] if name[-1] not in "TZ"]

    def run(regs: Registers, _: int) -> Writes:
        sources = [read(regs) for read in reads]
        return [(name, lift(part, sources, flags)) for name, part in parts]

    return run


def vote(kind: str, outs: list[str], read: Read) -> Effect:
    def run(regs: Registers, mask: int) -> Writes:
        ballot = lanes_of(read(regs), mask)
        holds = lift(lambda v: int({"ALL": v == mask, "ANY": v != 0, "EQ": v in (0, mask)}[kind]), [ballot])
        return zip(outs[::-1], (holds, ballot), strict=False)

    return run


def shuffle(kind: str, outs: list[str], reads: list[Read]) -> Effect:
    def origin(lane: int, b: int, c: int) -> int:
        """The lane to read, and 32 more if it is in range."""
        first = lane & c >> 8 & 31
        limit = first | c & 31 & ~(c >> 8)
        j = {"IDX": first | b & 31 & ~(c >> 8), "UP": lane - b % 32, "DOWN": lane + b % 32, "BFLY": lane ^ b % 32}[kind]
        return j | 32 if (j >= limit if kind == "UP" else j <= limit) else lane

    def run(regs: Registers, _: int) -> Writes:
        value, *how = (read(regs) for read in reads)
        origins, lanes = lift(origin, [tuple(LANES), *how]), list(spread(value))
        return zip(outs, (lift(lambda j: j >> 5, [origins]), lift(lambda j: lanes[j % 32], [origins])), strict=False)

    return run


def indexed_constant(names: list[str], bank: str, index: Read, offset: int) -> Effect:
    def run(regs: Registers, _: int) -> Writes:
        def word(at: int, i: int) -> int | str:
            value = source(f"{bank}[{(at + offset + 4 * i) & WORD:#x}]")(regs)
            assert isinstance(value, (int, str)), "all lanes see the same constants"
            return value

        return [(name, lift(word, [index(regs), i])) for i, name in enumerate(names)]

    return run
