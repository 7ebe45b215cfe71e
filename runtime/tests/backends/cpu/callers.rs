//! Callers whose threads have little stack, or floats of their own.

use std::arch::asm;
use std::fmt::Write;

use twinlane::prelude::*;

use super::on_threads;
use crate::{kernel, pattern, run};

fn on_a_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let builder = std::thread::Builder::new().stack_size(48 << 10);
    std::thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join().unwrap())
}

/// Each invocation has so many vectors live at once, each of which takes about 48 bytes of stack.
fn hoarder(values: u32) -> Program {
    let mut text = String::from("kernel hoard(x: read u32[], out: output u32[256]) workgroup(16) {\n");
    text += "let v0 = u32x4(x[gid.x], x[gid.x + 1], gid.x, 7);\n";
    (1..values).for_each(|at| writeln!(text, "let v{at} = v{} * v0;", at - 1).unwrap());
    text += "var sum = v0;\n";
    (1..values).rev().for_each(|at| writeln!(text, "sum = (sum + sum) ^ v{at};").unwrap());
    kernel(&(text + "out[gid.x] = sum.x + sum.y + sum.z + sum.w; }"))
}

#[test]
fn a_thread_with_little_stack_runs_any_kernel() {
    let deep = (0..55).fold("gid.x".into(), |index: String, _| format!("x[{index}]"));
    let nest =
        (0..46).fold(format!("out[gid.x] = {deep};"), |body, at| format!("if x[{at}] != 0 {{ {body} }}"));
    let nest =
        kernel(&format!("kernel nest(x: read u32[], out: output u32[256]) workgroup(16) {{ {nest} }}"));
    let arrays = kernel(
        "kernel arrays(x: read u32[], out: output u32[1024]) workgroup(1024) {
        var own: u32[2048];
        own[x[gid.x] % 2048] = gid.x;
        barrier();
        out[gid.x] = own[x[gid.x] % 2048] + own[gid.x];
    }",
    );
    let data = pattern(1024);
    on_threads(2, |backend, config| {
        for program in [hoarder(4), hoarder(1200), nest, arrays] {
            let expected = run(&ReferenceBackend::default(), &program, &[&data], config);
            assert_eq!(on_a_small_stack(|| run(backend, &program, &[&data], config)), expected);
        }
    });
}

/// Runs `work` with subnormals flushed and rounding towards zero, and checks that it leaves them so.
fn with_odd_floats<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    let (odd, exchange) = (0xffc0, |new: u32| {
        let mut old = 0u32;
        // SAFETY: the pointers are to words, and `work` leaves all floats to the backend.
        unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
        old & !0x3f
    });
    #[cfg(target_arch = "aarch64")]
    let (odd, exchange) = (0x1c0_0000, |new: u64| {
        let old: u64;
        // SAFETY: `work` leaves all floats to the backend.
        unsafe { asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) new) };
        old
    });
    let usual = exchange(odd);
    let result = work();
    assert_eq!(exchange(usual), odd);
    result
}

#[test]
fn the_callers_rounding_and_flushing_change_no_bit() {
    let program = kernel(
        "kernel third(x: read f32[], out: output f32[len(x)], folded: output f32[1]) workgroup(64) {
        out[gid.x] = x[gid.x] / 3.0;
        let one: f32 = 1.0;
        folded[0] = one / 3.0;
    }",
    );
    // Half of them are subnormal.
    let data = Vec::from_iter(pattern(200_000).into_iter().map(|bits| bits >> 8));
    let thirds = Vec::from_iter(data.iter().map(|&bits| (f32::from_bits(bits) / 3.0).to_bits()));
    on_threads(3, |backend, config| {
        // The compiler's thread and the helpers start in here, and so inherit the floats.
        let results = with_odd_floats(|| run(backend, &program, &[&data], config));
        assert!(results[0] == thirds);
        assert_eq!(results[1], [0x3eaa_aaab]);
    });
}
