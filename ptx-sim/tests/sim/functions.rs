//! `.func` and `call`.

use twinlane_ptx_sim::ErrorKind::*;

use crate::support::{results, run};
use crate::threads::block;

const TWICE: &str = ".func (.reg .b32 %z) twice(.reg .b32 %a) { add.u32 %z, %a, %a; }";

#[test]
fn values_of_every_shape_go_in_and_out_of_nested_and_divergent_calls() {
    let functions = "struct Mixed { char small; short half; u32 word; unsigned long long wide; };
        __device__ __noinline__ u32 mix(u32 x, bool odd) { if (odd) return x * 3; return x >> 1; }
        __device__ __noinline__ Mixed spread(Mixed m, float4 v) {
            m.word = mix(m.word, m.word & 1) + (u32)(v.x + v.w); m.small += 1; m.half -= m.small; m.wide <<= 8;
            return m;
        }";
    let body = "Mixed m = {(char)(t % 7), (short)x, x, x};
        if (t % 3) m = spread(m, make_float4(t, 0, 0, 2)); else m.word = mix(x, true);
        out[t] = m.word + m.half + (u32)(m.wide >> 12);";
    let Some((input, out)) = block(functions, body, "call.uni .func st.param.b16") else { return };
    for (t, (x, result)) in (0u32..).zip(input.into_iter().zip(out)) {
        let mixed = if x % 2 == 1 { x.wrapping_mul(3) } else { x >> 1 };
        let (word, half, wide) = match t % 3 {
            0 => (x.wrapping_mul(3), x as i16, x >> 12),
            _ => (mixed.wrapping_add(t + 2), (x as i16).wrapping_sub(t as i16 % 7 + 1), x >> 4),
        };
        assert_eq!(result, word.wrapping_add(half as u32).wrapping_add(wide), "thread {t}");
    }
}

#[test]
fn functions_hold_barriers_warp_operations_and_local_arrays() {
    let functions = "__shared__ u32 near[45];
        __device__ __noinline__ u32 mirror(u32 t, u32 x) {
            __syncthreads(); near[t] = x; __syncthreads();
            return __shfl_sync(t < 32 ? ~0u : 0x1fff, near[44 - t], 0, 2);
        }
        __device__ __noinline__ void count(u32* own, u32 first) { for (u32 i = 0; i < 9; i++) own[i] = first + i; }
        __device__ __noinline__ u32 pick(u32 x) { u32 own[9]; count(own, 100); return own[x % 9]; }";
    let body = "u32 own[9]; count(own, t); out[t] = mirror(t, mirror(t, x)) + pick(x) + own[x % 7];";
    let Some((input, out)) = block(functions, body, "call.uni bar.sync shfl.sync .local") else { return };
    let mirrored = |t: usize| 44 - t / 2 * 2;
    for (t, result) in out.into_iter().enumerate() {
        let small = 100 + input[t] % 9 + t as u32 + input[t] % 7;
        assert_eq!(result, input[mirrored(mirrored(t))].wrapping_add(small), "thread {t}");
    }
}

#[test]
fn a_function_may_be_defined_after_its_prototype_and_called_under_a_guard() {
    let body = format!(
        ".func (.reg .b32 %z) twice(.reg .b32 %a);
         .func (.reg .b32 %z) outer(.reg .b32 %a) {{ call (%z), twice, (%a); }} {TWICE} ---
         call (%r0), twice, (21); setp.lt.u32 %p0, %t, 2; @%p0 call (%r0), outer, (%t);
         activemask.b32 %r1; add.u32 %r0, %r0, %r1;"
    );
    assert_eq!(results(4, &body), [15, 17, 57, 57], "the lanes meet again after the call");
}

#[test]
fn nothing_lasts_from_one_call_to_the_next() {
    for (kept, given) in [
        ("mov.u32 %z, %kept; mov.u32 %kept, 0;", "call (%r0), f;"),
        ("ld.local.u32 %z, [own]; st.local.u32 [own], 0;", "call (%r0), f;"),
        ("", "mov.u32 %r0, 0; call (%r0), f;"),
    ] {
        let function = format!(".func (.reg .b32 %z) f() {{ .reg .b32 %kept; .local .u32 own; {kept} }}");
        let values = results(3, &format!("{function} --- {given} {given}"));
        assert!(values.iter().all(|&value| value > 40), "{kept}: {values:?}");
    }
}

#[test]
fn what_a_call_may_not_do() {
    let wait = ".func wait() { bar.sync 0; } --- setp.lt.u32 %p0, %t, 32;";
    for (kind, body) in [
        (Operand, format!("{TWICE} --- call (%r0), twice, (%d0);")),
        (Operand, format!("{TWICE} --- call twice, (%r0);")),
        (Operand, format!("{TWICE} --- call (%r0), twice, (%r0, %r1);")),
        (Operand, format!("{TWICE} --- call (%r0), %d0, (%r0);")),
        (Operand, ".func f(.reg .pred %a) {} ---".into()),
        (Operand, ".func f(.param .b32 a) { st.param.b32 [a], 1; } ---".into()),
        (Operand, ".func (.param .b32 z) f() { .reg .b32 %a; ld.param.b32 %a, [z]; } ---".into()),
        (Undeclared, ".func f() { .reg .b64 %a; ld.param.u64 %a, [out]; } ---".into()),
        (Undeclared, ".func f(); --- call f;".into()),
        (Undeclared, "call f;".into()),
        (Syntax, ".func (.reg .b32 %y, .reg .b32 %z) f() {} ---".into()),
        (Syntax, ".func f(); .func f(.reg .b32 %a) {} ---".into()),
        (Syntax, ".func f() {} .func f() {} ---".into()),
        (WildAddress, ".param .align 8 .b8 a[12]; st.param.b64 [a+8], %d0;".into()),
        (Misaligned, ".param .align 4 .b8 a[16]; st.param.b64 [a], %d0;".into()),
        (DivergentBarrier, format!("{wait} @%p0 call wait; @!%p0 call wait;")),
        (DivergentBarrier, format!("{wait} @%p0 call wait;")),
    ] {
        let error = run(64, &body).expect_err(&body);
        assert_eq!(error.kind(), kind, "{body}: {error}");
    }
}

#[test]
fn a_parameter_is_bytes_that_may_be_read_in_another_shape() {
    let body = ".func (.reg .b32 %z) f(.param .align 16 .b8 a[16]) {
            .reg .b32 %y; ld.param.s8 %y, [a+5]; ld.param.u16 %z, [a+14]; add.u32 %z, %z, %y;
        } --- .param .align 16 .b8 a[16]; st.param.v4.b32 [a], {1, 0xfe00, 3, 0x70000}; call (%r0), f, (a);";
    assert_eq!(results(1, body), [7 - 2]);
}
