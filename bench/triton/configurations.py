"""The tiles that both sides try, and the sizes that they are timed on. A label lists a kernel's constants."""

from dataclasses import dataclass

# The first of each is what the kernel's file has.
LABELS = {
    "matmul_f16": [
        f"ROWS={rows},COLUMNS={columns},DEPTH={depth},INVOCATIONS={invocations}"
        for rows, columns, depth, invocations in [
            (128, 128, 64, 128),
            (128, 128, 32, 128),
            (128, 128, 64, 256),
            (128, 256, 32, 256),
            (128, 256, 64, 256),
            (256, 128, 64, 256),
        ]
    ],
    "attention_f16": [
        f"WIDTH={width},QUERIES={queries},KEYS={keys},INVOCATIONS={invocations}"
        for width, queries, keys, invocations in [
            (64, 128, 64, 128),
            (64, 64, 64, 128),
            (64, 128, 64, 256),
            (64, 128, 128, 256),
            (128, 128, 32, 128),
            (128, 128, 64, 256),
        ]
    ],
}

# Triton's `num_stages`.
STAGES = (3, 4)

SIZES = {
    "matmul_f16": [
        {"m": 4096, "n": 4096, "k": 4096},
        {"m": 4001, "n": 4048, "k": 4016},
        {"m": 2047, "n": 2045, "k": 2043},
    ],
    "attention_f16": [
        {"heads": 32, "queries": 4096, "keys": 4096, "width": 64},
        {"heads": 32, "queries": 3001, "keys": 2999, "width": 64},
        {"heads": 16, "queries": 4096, "keys": 4096, "width": 128},
    ],
}


@dataclass(frozen=True)
class Baseline:
    """A kernel as Triton has compiled it."""

    name: str
    ptx: str
    cubin: bytes
    invocations: int
    shared_bytes: int


def constants_of(label: str) -> dict[str, int]:
    return {name: int(value) for name, value in (it.split("=") for it in label.split(","))}
