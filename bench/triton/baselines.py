"""Matrix multiplication and attention in Triton, compiled for `mma.sync` with no GPU."""

import os
from collections.abc import Mapping

import triton
import triton.language as tl
from configurations import Baseline
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

# Otherwise Triton takes `wgmma` on sm_90.
os.environ["DISABLE_MMA_V3"] = "1"

# Workgroups go down this many rows of tiles before they move right, so that they share the L2 cache.
BAND = tl.constexpr(8)


@triton.jit
def load_block(
    pointers: tl.tensor, rows: tl.tensor, columns: tl.tensor, height: int, width: int, WHOLE: tl.constexpr
) -> tl.tensor:
    if WHOLE:
        block = tl.load(pointers)
    else:
        block = tl.load(pointers, mask=(rows[:, None] < height) & (columns[None, :] < width), other=0.0)
    return block


@triton.jit
def matmul_f16(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: int,
    n: int,
    k: int,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
    WHOLE: tl.constexpr,
) -> None:
    """With `WHOLE`, the sizes are multiples of the tile's, and nothing is masked."""
    in_band = BAND * tl.cdiv(n, COLUMNS)
    top, place = tl.program_id(0) // in_band * BAND, tl.program_id(0) % in_band
    height = tl.minimum(tl.cdiv(m, ROWS) - top, BAND)
    rows = (top + place % height) * ROWS + tl.arange(0, ROWS)
    columns = place // height * COLUMNS + tl.arange(0, COLUMNS)
    depths = tl.arange(0, DEPTH)
    left_at = a + rows[:, None] * k + depths[None, :]
    right_at = b + depths[:, None] * n + columns[None, :]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for base in range(0, k, DEPTH):
        left = load_block(left_at, rows, depths, m, k - base, WHOLE)
        right = load_block(right_at, depths, columns, k - base, n, WHOLE)
        total = tl.dot(left, right, total)
        left_at += DEPTH
        right_at += DEPTH * n
    tl.store(c + rows[:, None] * n + columns[None, :], total, mask=(rows[:, None] < m) & (columns[None, :] < n))


@triton.jit
def attend(
    query: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    left: int,
    greatest: tl.tensor,
    total: tl.tensor,
    mixed: tl.tensor,
    KEYS: tl.constexpr,
    WIDTH: tl.constexpr,
    WHOLE: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Takes in one tile of keys and values, of which `left` exist."""
    scale: tl.constexpr = 1.4426950408889634 / WIDTH**0.5
    rows, columns = tl.arange(0, KEYS), tl.arange(0, WIDTH)
    offsets = rows[:, None] * WIDTH + columns[None, :]
    scores = tl.dot(query, tl.trans(load_block(k + offsets, rows, columns, left, WIDTH, WHOLE)))
    if not WHOLE:
        scores = tl.where(rows[None, :] < left, scores, -1e30)
    peak = tl.maximum(greatest, tl.max(scores, 1) * scale)
    weights, fade = tl.exp2(scores * scale - peak[:, None]), tl.exp2(greatest - peak)
    values = load_block(v + offsets, rows, columns, left, WIDTH, WHOLE)
    return peak, total * fade + tl.sum(weights, 1), tl.dot(weights.to(tl.float16), values, mixed * fade[:, None])


@triton.jit
def attention_f16(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    queries: int,
    keys: int,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    WIDTH: tl.constexpr,
    WHOLE: tl.constexpr,
) -> None:
    """Only a last, partial tile of keys is masked."""
    rows, columns = tl.program_id(0) * QUERIES + tl.arange(0, QUERIES), tl.arange(0, WIDTH)
    own = (tl.program_id(1) * queries + rows[:, None]) * WIDTH + columns[None, :]
    query = load_block(q + own, rows, columns, queries, WIDTH, WHOLE)
    k += tl.program_id(1) * keys * WIDTH
    v += tl.program_id(1) * keys * WIDTH
    greatest, total = tl.full((QUERIES,), -1e30, tl.float32), tl.zeros((QUERIES,), tl.float32)
    mixed = tl.zeros((QUERIES, WIDTH), tl.float32)
    for _ in range(keys // KEYS):
        greatest, total, mixed = attend(query, k, v, KEYS, greatest, total, mixed, KEYS, WIDTH, True)
        k += KEYS * WIDTH
        v += KEYS * WIDTH
    if not WHOLE:
        greatest, total, mixed = attend(query, k, v, keys % KEYS, greatest, total, mixed, KEYS, WIDTH, False)
    tl.store(out + own, (mixed / total[:, None]).to(tl.float16), mask=rows[:, None] < queries)


def build(name: str, constants: Mapping[str, int], sizes: Mapping[str, int], arch: int) -> Baseline:
    """Compiles a kernel with all that Triton's own launcher would know of these sizes, and of aligned buffers."""
    kernel = {"matmul_f16": matmul_f16, "attention_f16": attention_f16}[name]
    sides = {"m": "ROWS", "n": "COLUMNS", "k": "DEPTH", "queries": "QUERIES", "keys": "KEYS"}
    is_whole = all(size % constants[sides[it]] == 0 for it, size in sizes.items() if it in sides)
    known = {it: value for it, value in constants.items() if it in kernel.arg_names} | {"WHOLE": is_whole}
    types = {
        it: "constexpr" if it in known else "i32" if it in sizes else "*fp32" if it == "c" else "*fp16"
        for it in kernel.arg_names
    }
    multiples = [at for at, it in enumerate(types) if it not in known and sizes.get(it, 0) % 16 == 0]
    source = ASTSource(kernel, types, known, {(at,): [["tt.divisibility", 16]] for at in multiples})
    options = {"num_warps": constants["INVOCATIONS"] // 32, "num_stages": constants["STAGES"]}
    built = triton.compile(source, target=GPUTarget("cuda", arch, 32), options=options)
    return Baseline(name, built.asm["ptx"], built.asm["cubin"], constants["INVOCATIONS"], built.metadata.shared)
