"""Follows one warp through machine code. Of lanes that have parted, the earliest go first."""

from itertools import islice

from instruction import CONTROL, Instruction
from values import ALL_LANES, DATA, LANES, Lost, Registers, Value, choose, lanes_of, spread

MOST_STEPS = 3_000_000
FIXED: Registers = {"RZ": 0, "URZ": 0, "SRZ": 0, "PT": 1, "UPT": 1}


class Warp:
    def __init__(
        self, code: list[Instruction], labels: dict[str, int], regs: Registers, alive: int, buffers: list[range]
    ) -> None:
        self.code, self.labels, self.regs, self.buffers = code, labels, regs | FIXED, buffers
        self.pc, self.alive, self.mask = 0, alive, alive
        self.waiting: dict[int, int] = {}  # the lanes at each other place
        self.barriers: dict[str, int] = {}  # the lanes that each is to bring together
        self.guesses = 0

    def walk(self) -> list[Instruction]:
        """All that it issues, in order."""
        issued: list[Instruction] = []
        while self.mask or self.waiting:
            if len(issued) == MOST_STEPS:
                raise Lost(f"a warp issues more than {MOST_STEPS} instructions")
            if self.waiting:
                self.park(self.pc, self.mask)
                self.pc = min(self.waiting, key=lambda at: (self.is_held(at), at))
                self.mask = self.waiting.pop(self.pc)
            now = self.code[self.pc]
            issued.append(now)
            self.pc += 1
            test = now.guard(self.regs) if now.guard else 1
            if now.op in CONTROL:
                self.branch(now, self.taken(now, test))
            elif test != 0:
                self.execute(now, test)
        return issued

    def lost(self, now: Instruction, why: str) -> Lost:
        return Lost(f"`{now.text}` at {16 * self.pc - 16:#x} {why}")

    def park(self, at: int, lanes: int) -> None:
        if lanes:
            self.waiting[at] = self.waiting.get(at, 0) | lanes
            self.mask &= ~lanes

    def is_held(self, at: int) -> bool:
        now = self.code[at]
        needed = self.barriers.get(now.args[0], 0) if now.op == "BSYNC" else ALL_LANES * (now.op in ("BAR", "WARPSYNC"))
        return bool(needed & self.alive & ~self.waiting[at])

    def leads_to_call(self, at: int) -> bool:
        ends = ("CALL", "BRA", "EXIT", "RET", "BSYNC")
        return bool(next(each.op for each in islice(self.code, at, None) if each.op in ends) == "CALL")

    def taken(self, now: Instruction, test: Value) -> int:
        """The lanes that branch. On data, they avoid a slow path's call, or else fall through."""
        lanes = lanes_of(test, self.mask)
        if isinstance(lanes, str):
            if lanes != DATA or (now.op == "BRA" and self.labels[now.label] < self.pc):
                raise self.lost(now, f"depends on {lanes}, which is not modelled")
            is_slow = (False, now.op == "CALL")
            if now.op == "BRA":
                is_slow = (self.leads_to_call(self.pc), self.leads_to_call(self.labels[now.label]))
            lanes = self.mask * (is_slow == (True, False))
            self.guesses += not any(is_slow)
        is_moot = {"DIV", "CONV"} & set(now.mods) and (self.mask == self.alive) == ("DIV" in now.mods)
        return 0 if is_moot else lanes

    def branch(self, now: Instruction, taken: int) -> None:
        if now.op == "BSSY":
            self.barriers[now.args[0]] = taken
        elif now.op == "BREAK":
            self.barriers[now.args[-1]] &= ~taken
        elif now.op == "EXIT":
            self.alive, self.mask = self.alive & ~taken, self.mask & ~taken
        elif now.op == "RET":  # Each lane goes to its own caller.
            for lane, at in enumerate(spread(self.regs[now.args[0].split()[0]])):
                if taken >> lane & 1:
                    self.park(int(at) // 16, 1 << lane)
        elif taken and (now.op not in ("BRA", "CALL") or now.label not in self.labels):
            raise self.lost(now, "can't be followed")
        elif taken == self.mask:
            self.pc = self.labels[now.label]
        elif taken:
            self.park(self.labels[now.label], taken)

    def execute(self, now: Instruction, test: Value) -> None:
        regs = self.regs
        if self.mask != ALL_LANES and not now.is_uniform:
            test = choose(tuple(self.mask >> i & 1 for i in LANES), test, 0)
        if now.global_address:  # This also catches a walk that has gone wrong.
            lanes = zip(spread(now.global_address(regs)), spread(test), strict=True)
            used = [at for at, is_on in lanes if is_on == 1 and isinstance(at, int)]
            if used and not any(min(used) in buffer and max(used) in buffer for buffer in self.buffers):
                raise self.lost(now, "reaches outside the buffers")
        if now.effect:
            for name, value in now.effect(regs, self.mask):
                if name not in FIXED:
                    regs[name] = value if test == 1 else choose(test, value, regs.get(name, 0))
