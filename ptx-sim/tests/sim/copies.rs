//! `cp.async`: what it copies, and the races that it can be part of.

use twinlane_ptx_sim::ErrorKind;

use crate::support::{Compiled, results, run};

#[test]
fn a_pipeline_of_copies_fills_what_it_does_not_read_with_zeros() {
    let source = r#"extern "C" __global__ void k(const unsigned char* in, unsigned* out, int n) {
        __shared__ __align__(16) unsigned char stages[3][1024];
        auto fetch = [&](int stage) {
            int at = stage * 1024 + threadIdx.x * 16;
            unsigned to = __cvta_generic_to_shared(&stages[stage % 3][threadIdx.x * 16]);
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.commit_group;"
                :: "r"(to), "l"(in + at), "r"(max(0, min(16, n - at))) : "memory");
        };
        unsigned sum = 0;
        fetch(0); fetch(1);
        for (int stage = 0; stage * 1024 < n; stage++) {
            asm volatile("cp.async.wait_group 1;" ::: "memory");
            __syncthreads();
            fetch(stage + 2);
            for (int i = threadIdx.x; i < 1024; i += 64) sum = sum * 3 + stages[stage % 3][i];
        }
        out[blockIdx.x * 64 + threadIdx.x] = sum;
    }"#;
    let Some(mut kernel) = Compiled::new(source, "k", "compute_80", "cp.async.cg") else { return };
    let bytes: Vec<u8> = (0..4501u32).map(|at| (at % 251) as u8 + 1).collect();
    let byte = |at: usize| bytes.get(at).map_or(0, |&byte| u32::from(byte));
    let sum =
        |thread| (thread..5120).step_by(64).fold(0u32, |sum, at| sum.wrapping_mul(3).wrapping_add(byte(at)));
    let expected: Vec<u32> = (0..128).map(|thread| sum(thread % 64)).collect();
    for schedule in [None, Some(1)] {
        let (input, out) = (kernel.upload(&bytes), kernel.upload(&[0u32; 128]));
        kernel.control.schedule = schedule;
        kernel.launch([2, 1, 1], [64, 1, 1], &[input, out, bytes.len() as u64]);
        assert_eq!(kernel.download::<u32>(out, 128), expected);
    }
}

/// PTX from words. `copy` copies `%t + 0x700` to a thread's own word; `own`, `next` and `far` load that, a
/// neighbour's, and one of another warp.
fn script(words: &str) -> String {
    let start = ".shared .align 16 .b32 words[64]; mov.u32 %r7, words; mad.lo.u32 %r1, %t, 4, %r7;
        xor.b32 %r2, %t, 1; mad.lo.u32 %r2, %r2, 4, %r7; xor.b32 %r3, %t, 32; mad.lo.u32 %r3, %r3, 4, %r7;
        add.u32 %r0, %t, 0x700; st.global.u32 [%own], %r0; setp.lt.u32 %p0, %t, 99;";
    let steps = words.split(' ').map(|word| match word {
        "copy" => "cp.async.ca.shared.global [%r1], [%own], 4;",
        "byte" => "cp.async.ca.shared.global [%r1], [%own], 4, 1;",
        "ignore" => "cp.async.ca.shared.global [%r1], [%own+4096], 4, %p0;",
        "commit" => "cp.async.commit_group;",
        "wait0" => "cp.async.wait_group 0;",
        "wait1" => "cp.async.wait_group 1;",
        "all" => "cp.async.wait_all;",
        "barrier" => "bar.sync 0;",
        "meet" => "bar.warp.sync -1;",
        "own" => "ld.shared.u32 %r0, [%r1];",
        "next" => "ld.shared.u32 %r0, [%r2];",
        "far" => "ld.shared.u32 %r0, [%r3];",
        "matrix" => "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r7];",
        _ => panic!("no step is called {word}"),
    });
    std::iter::once(start).chain(steps).collect()
}

#[test]
fn copies_are_seen_after_a_wait_and_by_others_after_a_barrier() {
    for (words, first) in [
        ("copy commit wait0 own", 0x700),
        ("own copy commit commit wait1 own", 0x700),
        ("copy all meet next", 0x701),
        ("far barrier copy all barrier far", 0x720),
        ("byte all meet next", 1),
        ("ignore all own", 0),
    ] {
        assert_eq!(results(64, &script(words))[0], first, "{words}");
    }
}

#[test]
fn a_missing_wait_or_barrier_is_an_error() {
    for words in [
        "copy own",
        "copy wait0 own",
        "copy commit wait1 own",
        "copy commit barrier far",
        "copy commit barrier wait0 far",
        "copy commit barrier matrix",
        "copy all next",
        "copy all meet far",
        "copy commit copy",
        "next copy",
        "far meet copy",
        "matrix copy",
    ] {
        assert_eq!(
            run(64, &script(words)).map_err(|error| error.kind()),
            Err(ErrorKind::CopyRace),
            "{words}"
        );
    }
}

#[test]
fn a_copy_keeps_to_its_sizes() {
    for (copy, kind) in [
        ("cp.async.cg.shared.global [a], [%out], 8;", ErrorKind::Operand),
        ("cp.async.ca.shared.global [a], [%out], 4, 5;", ErrorKind::Operand),
        ("cp.async.ca.shared.global [a+4], [%out], 8, 4;", ErrorKind::Misaligned),
        ("cp.async.ca.shared.global [a], [%out+4], 8, 0;", ErrorKind::Misaligned),
        ("cp.async.ca.shared.global [a], [%out], 8, 5;", ErrorKind::WildAddress),
        ("cp.async.ca.shared.global [a+16], [%out], 4;", ErrorKind::WildAddress),
    ] {
        assert_eq!(
            run(1, &format!(".shared .align 16 .b8 a[16]; {copy}")).unwrap_err().kind(),
            kind,
            "{copy}"
        );
    }
}
