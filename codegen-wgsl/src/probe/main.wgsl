// Two workgroups take each operation, and each invocation writes the facts that it saw no fault with. The
// library's words in capitals are filled in. A loop's bounds have a zero in them, so that no driver unrolls it.

const ROUNDS = 1u; const SUBNORMALS = 2u; const FUSES = 4u; const COMPARES = 8u; const DIVIDES = 16u;
const ROOTS = 32u; const CONVERTS = 64u;

@group(0) @binding(0) var<storage, read_write> verdicts: array<u32>;
// The first is for the fences. The second hides a number from the compiler, and has no part in them.
@group(0) @binding(1) var<uniform> zeros: vec4u;

fn add(a: BITS, b: BITS) -> BITS { return FLOAT_device_add(a, b, zeros.x); }
fn sub(a: BITS, b: BITS) -> BITS { return FLOAT_device_sub(a, b, zeros.x); }
fn mul(a: BITS, b: BITS) -> BITS { return FLOAT_device_mul(a, b, zeros.x); }
fn fuse(a: BITS, b: BITS, c: BITS) -> BITS { return FLOAT_device_fma(a, b, c, zeros.x); }
fn div(a: BITS, b: BITS) -> BITS { return FLOAT_device_div(a, b, zeros.x); }
fn root(a: BITS) -> BITS { return FLOAT_device_sqrt(a, zeros.x); }

// Not zero if they differ, where any NaN is as good as another.
fn off(got: BITS, want: BITS) -> BITS { return select(got ^ want, 0, FLOAT_is_nan(got) & FLOAT_is_nan(want)); }

@compute @workgroup_size(64)
fn probe(@builtin(global_invocation_id) gid: vec3u) {
    seed = gid.x * 0x85ebca6bu;
    let by_cases = broken_by_cases(gid.x / 128u, gid.x % 128u) | broken_by_conversions(gid.x);
    verdicts[gid.x] = ~(by_cases | broken_by_algebra(BITS(zeros.y * gid.x)));
}
