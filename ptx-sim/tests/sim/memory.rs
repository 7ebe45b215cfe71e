//! The state spaces: constant tables, narrow and vector accesses, wide atomics and dynamic shared memory.

use twinlane_ptx_sim::{Control, ErrorKind, MOST_SHARED_BYTES, Memory, Module};

use crate::support::{Compiled, download, run, upload, wrap};
use crate::threads::block;

#[test]
fn narrow_and_vector_elements_in_every_space() {
    let declarations = "__constant__ uint4 table[2] = {{1, 2, 3, 4}, {50, 60, 70, 80}};
        __device__ __noinline__ void fill(uint4* to, signed char* bytes, u32 x) {
            for (u32 i = 0; i < 3; i++) { to[i] = make_uint4(x, i, 0, 0); bytes[i] = x >> i; }
        }";
    let body = "__shared__ short halves[45]; __shared__ unsigned char bytes[45]; __shared__ uint2 pairs[45];
        halves[t] = x; bytes[t] = x >> 8; pairs[t] = make_uint2(t, 1); __syncthreads();
        uint4 own[3]; signed char small[3]; fill(own, small, x);
        uint4 row = table[t % 2], mine = own[t % 3]; uint2 pair = pairs[44 - t];
        out[t] = halves[44 - t] + bytes[44 - t] + small[t % 3] + row.x * row.y + row.z * row.w
            + (mine.x ^ mine.y) + mine.z * mine.w + pair.x * pair.y;";
    let uses = "ld.const.v4 ld.local.v4 ld.shared.v2 ld.shared.s16 ld.shared.u8 st.shared.u8 ld.local.s8";
    let Some((input, out)) = block(declarations, body, uses) else { return };
    for (t, result) in out.into_iter().enumerate() {
        let (x, other) = (input[t], input[44 - t]);
        let narrow =
            i32::from(other as i16) + i32::from((other >> 8) as u8) + i32::from((x >> (t % 3)) as i8);
        let small = narrow + [14, 8600][t % 2] + 44 - t as i32;
        assert_eq!(result, (x ^ (t % 3) as u32).wrapping_add(small as u32), "thread {t}");
    }
}

#[test]
fn a_vector_is_aligned_to_its_whole_size_in_every_space() {
    for space in ["shared", "local", "const"] {
        for (align, offset, is_aligned) in [(16, 16, true), (16, 8, false), (8, 0, false)] {
            let body = format!(
                ".{space} .align {align} .b8 a[32]; ld.{space}.v4.u32 {{%r0, %r1, %r2, %r3}}, [a+{offset}];"
            );
            let fault = run(1, &body).err().map(|error| error.kind());
            assert_eq!(fault, (!is_aligned).then_some(ErrorKind::Misaligned), "{body}");
        }
    }
}

#[test]
fn wide_atomics() {
    let body = "typedef unsigned long long u64; u64 *wide = (u64*)out, v = (u64)x << 32 | t;
        __shared__ u64 near; near = 0; __syncthreads();
        atomicAdd(&near, v); atomicMin((long long*)wide, (long long)v); atomicMax(wide + 1, v);
        atomicXor(wide + 2, v); atomicOr(wide + 3, 1ull << t); atomicAdd(wide + 5, atomicExch(wide + 4, v));
        for (u64 seen = 0, old; (old = atomicCAS(wide + 6, seen, seen + v)) != seen;) seen = old;
        __syncthreads(); wide[7] = near; __syncthreads(); atomicAnd(wide + 3, ~(1ull << 40));";
    let uses = "atom.shared.add.u64 atom.global.min.s64 atom.global.max.u64 atom.global.xor.b64 \
        atom.global.or.b64 atom.global.and.b64 atom.global.exch.b64 atom.global.cas.b64";
    let Some((input, out)) = block("", body, uses) else { return };
    let values = || (0..).zip(&input).map(|(t, &x)| u64::from(x) << 32 | t);
    let wide = |at: usize| u64::from(out[2 * at + 1]) << 32 | u64::from(out[2 * at]);
    assert_eq!(Some(wide(0) as i64), values().map(|v| v as i64).min());
    assert_eq!(Some(wide(1)), values().max());
    assert_eq!([wide(2), wide(3)], [values().fold(0, |all, v| all ^ v), (1 << 45) - 1 - (1 << 40)]);
    let sum = values().fold(0, u64::wrapping_add);
    assert_eq!([wide(4).wrapping_add(wide(5)), wide(6), wide(7)], [sum; 3]);
}

#[test]
fn dynamic_shared_memory_lies_apart_from_the_static() {
    let source = r#"extern __shared__ unsigned far[]; extern __shared__ unsigned alias[];
        extern "C" __global__ void k(unsigned* out) {
            __shared__ unsigned near[64]; unsigned t = threadIdx.x;
            near[t] = t; far[t * 400] = 1000 * t; __syncthreads();
            out[t] = near[63 - t] + alias[(t ^ 1) * 400];
        }"#;
    let Some(mut kernel) = Compiled::new(source, "k", "compute_90", ".extern") else { return };
    let out = kernel.upload(&[0u32; 64]);
    kernel.control.dynamic_shared_bytes = 64 * 1600;
    kernel.launch([2, 1, 1], [64, 1, 1], &[out]);
    assert_eq!(kernel.download::<u32>(out, 64), Vec::from_iter((0..64).map(|t| 63 - t + 1000 * (t ^ 1))));
}

#[test]
fn dynamic_shared_memory_is_junk_of_the_size_that_the_launch_gives() {
    let body = ".extern .shared .align 16 .b8 far[]; --- .shared .u32 near;
        ld.shared.u32 %r0, [far+60000]; st.global.u32 [%own], %r0;";
    let module = Module::parse(&wrap(body)).unwrap();
    let launch = |bytes| {
        let (mut memory, mut control) = (Memory::new(), Control::default());
        let (out, entry) = (upload(&mut memory, &[0u32]), module.entry("k").unwrap());
        control.dynamic_shared_bytes = bytes;
        let outcome = entry.launch_with(&mut memory, [1; 3], [1; 3], &[&out.to_le_bytes()], &mut control);
        outcome.map(|()| download::<u32>(&memory, out, 1) != [0]).map_err(|error| error.kind())
    };
    assert_eq!([0, 60_003].map(launch), [Err(ErrorKind::WildAddress); 2]);
    assert_eq!([60_004, MOST_SHARED_BYTES - 16].map(launch), [Ok(true); 2]);
    assert_eq!(launch(MOST_SHARED_BYTES - 15), Err(ErrorKind::Launch));
}
