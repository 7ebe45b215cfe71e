//! Threads working together: warp operations, atomics, state spaces and scheduling.

use crate::support::{Compiled, random, results, run};

const THREADS: usize = 45;

/// Runs CUDA C on one block with a partial warp. Thread `t` has `x = in[t]`; `all` masks its warp's lanes.
/// Gives the inputs, and `out`, which starts as zeros.
pub fn block(declarations: &str, body: &str, uses: &str) -> Option<(Vec<u32>, Vec<u32>)> {
    let source = format!(
        "typedef unsigned u32; {declarations}
         extern \"C\" __global__ void k(u32* in, u32* out) {{
             u32 t = threadIdx.x, x = in[t], all = t < 32 ? ~0u : 0x1fff; {body}
         }}"
    );
    let mut kernel = Compiled::new(&source, "k", "compute_90", uses)?;
    let input: Vec<u32> = random(8).take(THREADS).map(|x| x as u32).collect();
    let arguments = [kernel.upload(&input), kernel.upload(&[0u32; THREADS])];
    kernel.launch([1; 3], [THREADS as u32, 1, 1], &arguments);
    Some((input, kernel.download(arguments[1], THREADS)))
}

fn ballot(warp: &[u32]) -> u32 {
    warp.iter().enumerate().map(|(lane, x)| (x & 1) << lane).sum()
}

#[test]
fn warp_operations() {
    type Expected = fn(&[u32], usize) -> u32;
    let rows: [(&str, &str, Expected); 14] = [
        ("__shfl_sync(all, x, 37)", "shfl.sync.idx", |w, _| w[5]),
        ("__shfl_sync(all, x, 0, 4)", "shfl.sync.idx", |w, l| w[l / 4 * 4]),
        ("__shfl_up_sync(all, x, 3, 8)", "shfl.sync.up", |w, l| w[if l % 8 >= 3 { l - 3 } else { l }]),
        ("__shfl_down_sync(all, x, t < 32 ? 3 : 0, 16)", "shfl.sync.down", |w, l| {
            w[if w.len() == 32 && l % 16 < 13 { l + 3 } else { l }]
        }),
        ("__shfl_xor_sync(all, x, t < 44 ? 2 : 0)", "shfl.sync.bfly", |w, l| *w.get(l ^ 2).unwrap_or(&w[l])),
        ("__shfl_xor_sync(all, x, t < 32 ? 5 : 0, 4)", "shfl.sync.bfly", |w, l| {
            // A lane may read an earlier segment, but not a later one.
            w[if w.len() == 32 && l & 4 != 0 { l ^ 5 } else { l }]
        }),
        ("__ballot_sync(~0u, x & 1)", "vote.sync.ballot", |w, _| ballot(w)),
        ("__all_sync(all, t != 3) + 2 * __any_sync(all, t == 3)", "vote.sync.all vote.sync.any", |w, _| {
            if w.len() == 32 { 2 } else { 1 }
        }),
        ("__uni_sync(all, t == 3)", "vote.sync.uni", |w, _| (w.len() != 32).into()),
        ("x & 1 ? __activemask() : 0", "activemask", |w, l| (w[l] & 1) * ballot(w)),
        ("__reduce_add_sync(all, x)", "redux.sync.add", |w, _| {
            w.iter().fold(0, |sum, x| x.wrapping_add(sum))
        }),
        ("__reduce_min_sync(all, (int)x)", "redux.sync.min.s32", |w, _| {
            w.iter().map(|&x| x as i32).min().unwrap() as u32
        }),
        ("__reduce_max_sync(all, x)", "redux.sync.max.u32", |w, _| *w.iter().max().unwrap()),
        ("__reduce_xor_sync(0x55555555 << (t & 1), x)", "redux.sync.xor", |w, l| {
            w.iter().skip(l % 2).step_by(2).fold(0, |sum, x| sum ^ x)
        }),
    ];
    for (code, uses, expected) in rows {
        let Some((input, out)) = block("", &format!("out[t] = {code};"), uses) else { return };
        let wanted: Vec<_> =
            input.chunks(32).flat_map(|w| (0..w.len()).map(move |l| expected(w, l))).collect();
        assert_eq!(out, wanted, "{code}");
    }
}

#[test]
fn atomics() {
    let body = "atomicMin((int*)out, (int)x); atomicMax(out + 1, x); atomicXor(out + 2, x); atomicInc(out + 3, 9);
        atomicAdd((unsigned long long*)(out + 4), x); atomicAdd((double*)(out + 6), t); atomicAdd((float*)out + 8, t);
        atomicDec(out + 9, 99); atomicAdd(out + 11, atomicExch(out + 10, t + 1));
        for (u32 seen = 0, old; (old = atomicCAS(out + 12, seen, seen + x)) != seen;) seen = old;
        __shared__ float near; near = 0; __syncthreads();
        atomicAdd(&near, 1e-42f); atomicAdd((float*)out + 13, 1e-42f); __syncthreads();
        out[14] = __float_as_uint(near);";
    let uses =
        "atom.global.min.s32 atom.global.add.f64 atom.global.add.f32 atom.shared.add.f32 atom.global.cas";
    let Some((input, out)) = block("", body, uses) else { return };
    let sum: u64 = input.iter().map(|&x| u64::from(x)).sum();
    let xor = input.iter().fold(0, |all, x| all ^ x);
    assert_eq!(out[0] as i32, input.iter().map(|&x| x as i32).min().unwrap());
    assert_eq!(out[1..6], [*input.iter().max().unwrap(), xor, 5, sum as u32, (sum >> 32) as u32]);
    assert_eq!(out[6..10], [0, (990f64.to_bits() >> 32) as u32, 990f32.to_bits(), 55]);
    assert_eq!([out[10] + out[11], out[12]], [45 * 46 / 2, sum as u32]);
    assert_eq!(out[13..15], [0, 45 * 1e-42f32.to_bits()], "only global memory flushes subnormals");
}

#[test]
fn state_spaces_and_vectors() {
    let declarations = "__constant__ short table[5] = {3, -4, 5}; __device__ u32 bias[2] = {7, 100};";
    let body = "__shared__ uint4 near[45]; u32 own[9];
        near[t] = make_uint4(x, 1, 2, 3); __syncthreads();
        for (u32 i = 0; i < 9; i++) own[(i + x) % 9u] = i;
        volatile u32* any = t % 2 ? &near[44 - t].x : in + t;
        uint2 pair = __ldg((uint2*)in + t / 3); __threadfence();
        out[t] = *any + own[x % 9] + own[(x + 4) % 9] + table[t % 5] + bias[t & 1] + (pair.x ^ pair.y);";
    let uses = "st.shared.v4 st.local ld.const cvta.shared ld.volatile.u32 ld.global.nc.v2 membar.gl";
    let Some((input, out)) = block(declarations, body, uses) else { return };
    for (t, result) in out.into_iter().enumerate() {
        let any = input[if t % 2 == 1 { 44 - t } else { t }];
        let small = 4 + [3, -4, 5, 0, 0][t % 5] + [7, 100][t % 2];
        assert_eq!(
            result,
            any.wrapping_add(small as u32).wrapping_add(input[t / 3 * 2] ^ input[t / 3 * 2 + 1])
        );
    }
}

#[test]
fn spinning_lanes_let_others_run() {
    // Thread t waits for its turn, and the turns go from the last thread to the first.
    let turns = "sub.u32 %r1, 69, %t;
        wait: ld.acquire.gpu.global.u32 %r0, [%out]; setp.ne.u32 %p0, %r0, %r1; @%p0 bra wait;
        red.release.gpu.global.add.u32 [%out], 1;";
    assert_eq!(run(70, turns).unwrap()[0], 70);
    let lock = "spin: atom.global.cas.b32 %r0, [%out], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra spin;
        ld.global.u32 %r1, [%out+4]; add.u32 %r1, %r1, 1; st.global.u32 [%out+4], %r1;
        atom.global.exch.b32 _, [%out], 0;";
    assert_eq!(run(70, lock).unwrap()[..2], [0, 70]);
}

#[test]
fn lanes_meet_again_after_a_loop() {
    let body =
        "mov.u32 %r1, %t; again: setp.eq.u32 %p0, %r1, 0; @%p0 bra done; sub.u32 %r1, %r1, 1; bra again;
        done: activemask.b32 %r0;";
    assert_eq!(results(35, body), [vec![!0; 32], vec![7; 3]].concat());
}

#[test]
fn lanes_meet_across_branches_and_do_not_wait_for_the_exited() {
    let apart = "setp.eq.u32 %p0, %t, 0; @%p0 bra other; shfl.sync.bfly.b32 %r0, 10, 1, 31, 3; bra done;
        other: shfl.sync.bfly.b32 %r0, 20, 1, 31, 3; done:";
    assert_eq!(results(2, apart), [10, 20]);
    let leave = "setp.eq.u32 %p0, %t, 1; @%p0 bra gone; vote.sync.ballot.b32 %r0, !%p0, -1; st.u32 [%own], %r0; gone:";
    assert_eq!(run(3, leave).unwrap(), [5, 0, 5]);
    assert_eq!(results(3, "shfl.sync.up.b32 %r1|%p0, %t, 1, 0, 7; selp.u32 %r0, %r1, 9, %p0;"), [9, 0, 1]);
}

#[test]
fn lane_registers() {
    for (name, expected) in [
        ("laneid", 2),
        ("lanemask_eq", 4),
        ("lanemask_lt", 3),
        ("lanemask_le", 7),
        ("lanemask_gt", !7),
        ("lanemask_ge", !3),
    ] {
        assert_eq!(results(40, &format!("mov.u32 %r0, %{name};"))[34], expected, "{name}");
    }
    assert_eq!(results(1, "mov.u32 %r0, WARP_SZ;"), [32]);
}

#[test]
fn inner_scopes_shadow_registers_and_labels() {
    let body = ".file 1 \"a;b.cu\"\n.loc 1 2 3\n mov.u32 %r0, 010; /* } */ mov.pred %p0, -1;
        { .reg .u32 %r0; mov.u32 %r0, 5; bra end; trap; end: .pragma \"nounroll\"; }
        { @%p0 bra end; } trap; end: add.u32 %r0, %r0, 0b11; // }";
    assert_eq!(results(1, body), [11]);
}
