"""What a register of a warp holds, and arithmetic on all its lanes at once."""

import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import cast

# A str stands for what is unknown: DATA for what comes of memory or floats, and else the opcode that is not modelled.
Lane = int | str
# One value that all lanes share, a tuple of 32 that are all known, or a list of 32 of which some are not.
Value = Lane | tuple[int, ...] | list[Lane]
# By name. The words of local memory are here too, by address.
Registers = dict[str | int, Value]
Read = Callable[[Registers], Value]

DATA = "data"
WORD = 2**32 - 1
LANES = range(32)
ALL_LANES = 2**32 - 1


class Lost(Exception):
    """The count can't be trusted, so none is given."""


def signed(v: int, bits: int = 32) -> int:
    return (v + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def to_float(v: int) -> float:
    return float(struct.unpack("<f", struct.pack("<I", v & WORD))[0])


def to_bits(x: float) -> int:
    return int.from_bytes(struct.pack("<f", x), "little")


def spread(v: Value) -> Iterable[Lane]:
    return v if isinstance(v, (tuple, list)) else repeat(v, 32)


def gather(each: Iterable[Value]) -> Value:
    """One value from those of the 32 lanes."""
    lanes = cast("list[Lane]", list(each))
    if lanes.count(lanes[0]) == 32:
        return lanes[0]
    return lanes if str in map(type, lanes) else cast("tuple[int, ...]", tuple(lanes))


def unknown(values: Iterable[Value]) -> str:
    """Why something that depends on these is unknown. An opcode sorts before DATA."""
    return min(v for v in values if isinstance(v, str))


def lift(f: Callable[..., Lane], args: Sequence[Value], flags: Sequence[int] = ()) -> Value:
    """f on each lane. An unknown predicate, at a position in flags, does no harm if both its values give one result."""
    kinds = set(map(type, args))
    if str not in kinds and list not in kinds:
        return gather(map(f, *map(spread, args))) if tuple in kinds else f(*args)
    for i in flags:
        if isinstance(args[i], str):
            no, yes = (lift(f, [*args[:i], v, *args[i + 1 :]], flags) for v in (0, 1))
            return choose(args[i], yes, no)
    if str in kinds:
        return unknown(args)
    return gather(lift(f, lane, flags) for lane in zip(*map(spread, args), strict=True))


def choose(test: Value, yes: Value, no: Value) -> Value:
    if isinstance(test, int) or yes == no:
        return yes if test else no
    if {tuple, list} & {type(test), type(yes), type(no)}:
        return gather(map(choose, spread(test), spread(yes), spread(no)))
    return unknown((test, yes, no))


def lanes_of(test: Value, mask: int) -> Lane:
    """The lanes of mask in which a predicate holds, or why that is unknown."""
    if isinstance(test, (int, str)):
        return test if isinstance(test, str) else mask * test
    active = {i: v for i, v in enumerate(test) if mask >> i & 1}
    if str in map(type, active.values()):
        return unknown(active.values())
    return sum(int(v) << i for i, v in active.items())
