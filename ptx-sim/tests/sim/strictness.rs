//! What the manual forbids is an error, and what it leaves open is junk.

use twinlane_ptx_sim::ErrorKind::{self, *};
use twinlane_ptx_sim::Module;

use crate::support::{HEADER, results, run, wrap};

#[track_caller]
fn all_fail(kind: ErrorKind, threads: u32, bodies: &[&str]) {
    for body in bodies {
        let error = run(threads, body).expect_err(body);
        assert_eq!(error.kind(), kind, "{body}: {error}");
    }
}

#[test]
fn unknown_instructions_and_modifiers() {
    let opcodes = "frob.u32 add add.b32 add.u8 add.fast.u32 add.sat.u32 add.rn.rn.f32 add.ftz.f64 mul.u32 mul.wide.u64 \
        and.u32 shl.u32 abs.u32 popc.u32 div.f32 fma.f32 sqrt.f32 sin.f32 sin.approx.f64 mov.f16 mov.u8 selp.pred \
        setp.lt.b32 setp.lo.s32 setp.neu.u32 setp.eq.ftz.f64 setp.eq.pred cvt.f32.u32 cvt.u32.f32 cvt.rz.u32.f32 \
        cvt.f32.f64 cvt.rn.f64.f32 cvt.rn.f32.f32 cvt.rn.u32.u64 cvt.sat.s64.s32 cvt.b32.b64 ld.global.f16 \
        ld.shared.nc.u32 ld.relaxed.global.u32 ld.global.v4.u64 st.const.u32 st.acquire.gpu.u32 atom.sub.u32 \
        atom.add.s64 atom.and.u32 atom.local.add.u32 red.exch.b32 shfl.idx.b32 vote.any.pred \
        ld.shared.L1::evict_last.u32 cvt.sat.f32.bf16";
    for opcode in opcodes.split_whitespace() {
        all_fail(UnknownInstruction, 1, &[&format!("ret; {opcode} %r0, %r1;")]);
    }
}

#[test]
fn undeclared_names() {
    let bodies = [
        "mov.u32 %r8, 0;",
        "mov.u32 %r0, %x;",
        "mov.u32 %r0, %tid.w;",
        "@%p4 ret;",
        "ld.shared.u32 %r0, [s];",
    ];
    all_fail(Undeclared, 1, &bodies);
    all_fail(
        Undeclared,
        1,
        &["bra nowhere;", "bra inner; { inner: ret; }", "{ .reg .u32 x; } mov.u32 x, 0;"],
    );
}

#[test]
fn operands_of_the_wrong_size_or_class() {
    all_fail(
        Operand,
        1,
        &[
            "add.u32 %r0, %r1, %d0;",
            "add.u64 %d0, %d1, %r0;",
            "add.u32 %r0, %r1, %f0;",
            "add.u32 %r0, %r1, 1.5;",
            "add.f32 %f0, %f1, 1;",
            "{ .reg .u32 u; add.f32 %f0, %f1, u; }",
            "add.u32 %r0, %r1;",
            "not.b32 %r0, %r1, %r2;",
            "add.u32 1, %r1, %r2;",
            "add.u32 %r0, %tid.x, 1;",
            "mov.u64 %d0, %tid.x;",
            "mov.u32 %tid.x, 1;",
            "mul.wide.u32 %r0, %r1, %r2;",
            "shl.b64 %d0, %d1, %d2;",
            "popc.b64 %d0, %d1;",
            "selp.u32 %r0, 1, 0, %r1;",
            "setp.eq.u32 %r0, %r1, 0;",
            "@%r0 ret;",
            "mov.u32 %r0, %p0;",
            "ld.global.u32 %h0, [%out];",
            "ld.global.u32 %f0, [%out];",
            "ld.global.u32 %r0, [%r1];",
            "ld.global.u32 %r0, [out];",
            "ld.global.v2.u32 %r0, [%out];",
            "st.global.v4.u32 [%out], {%r0, %r1};",
            "mov.b64 %d0, {%h0, %h1};",
            "ld.global.u32 %r0, [%out+4294967296];",
            "bar.sync 16;",
            "@1 ret;",
            "cvt.rn.f32.u32 %f0, %tid.x;",
            "ld.global.u32 %r0, [0];",
            "ld.u32 %r0, [out];",
            "ld.global.v2.u32 {%r0, %d0}, [%out];",
            "add.cc.u32 _, %r0, %r1;",
        ],
    );
}

#[test]
fn malformed_text() {
    all_fail(
        Syntax,
        1,
        &[
            "ret",
            "{",
            "}",
            "/* open",
            "// Δ",
            "a: a:",
            ".reg .u32 %t;",
            ".reg .u32 WARP_SZ;",
            ".reg .u32 %r1;",
            ".shared .b8 s[0];",
        ],
    );
    let function = format!("{HEADER}.func f() {{ call f; }} .entry k() {{ call f; }}");
    for text in ["", ".version 7.8\n.target sm_90\n.address_size 32", &function] {
        assert_eq!(Module::parse(text).unwrap_err().kind(), Syntax);
    }
}

#[test]
fn no_cut_or_gap_in_the_text_panics() {
    let text = wrap(
        ".const .align 8 .f32 c[] = {1.5e-3, 0f3f800000}; .pragma \"x\"; top: @!%p0 mov.b64 {%r0, _}, %d0;
         ld.const.v2.f32 {%f0, %f1}, [c+0]; setp.lt.or.f32 %p1|%p2, %f0, -.5, !%p0; /* c */ @%p1 bra top;",
    );
    Module::parse(&text).unwrap();
    for cut in HEADER.len() + 1..text.len() {
        assert!(Module::parse(&text[..cut]).unwrap_err().line().is_some());
        if let Err(error) = Module::parse(&[&text[..cut], &text[cut + 1..]].concat()) {
            assert!(error.line().is_some());
        }
    }
}

#[test]
fn wild_addresses() {
    all_fail(
        WildAddress,
        2,
        &[
            "ld.global.u32 %r0, [%own+4];",
            "st.global.u8 [%out+-1], 0;",
            "red.global.add.u32 [%out+8], 1;",
            "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%out];",
            "mov.u64 %d0, 0; ld.u32 %r0, [%d0];",
            "and.b64 %d0, %out, 0xffffffff; ld.u32 %r0, [%d0];",
            "add.u64 %d0, %out, 0x100000000; ld.u32 %r0, [%d0];",
            ".shared .u32 a[2], b[2]; st.shared.u32 [a+8], 0;",
            ".shared .u32 a[2], b[2]; ld.shared.u32 %r0, [b+-4];",
            ".local .u32 a[2], b[2]; ld.local.u32 %r0, [a+8];",
            ".shared .u32 a; mov.u32 %r1, 0; ld.shared.u32 %r0, [%r1];",
            ".shared .u32 a; mov.u64 %d0, a; ld.u32 %r0, [%d0];",
            ".shared .u32 a; .local .u32 b; mov.u64 %d0, a; ld.local.u32 %r0, [%d0];",
            ".const .u32 a = 1; cvta.const.u64 %d0, a; st.u32 [%d0], 2;",
            ".local .u32 a; red.add.u32 [a], 2;",
            "ld.param.u32 %r0, [out+8];",
        ],
    );
}

#[test]
fn misaligned_addresses() {
    all_fail(
        Misaligned,
        8,
        &[
            "ld.global.u32 %r0, [%out+2];",
            "st.global.v2.u32 [%out+4], {0, 0};",
            "red.global.add.u64 [%out+4], 1;",
            ".shared .b8 a[8]; st.shared.u32 [a], 0;",
            ".local .align 4 .b8 a[16]; ld.local.u64 %d0, [a];",
        ],
    );
}

#[test]
fn non_coherent_loads_of_written_bytes() {
    all_fail(
        NonCoherent,
        2,
        &[
            "ld.global.nc.u32 %r0, [%own]; st.global.u8 [%own+3], 1;",
            "st.global.u32 [%own], 1; ld.global.nc.u32 %r0, [%out];",
            "ld.global.nc.u32 %r0, [%own]; red.add.u32 [%out], 1;",
        ],
    );
    assert_eq!(run(1, "ld.global.nc.u8 %r0, [%out]; st.global.u8 [%out+1], 1;").unwrap(), [256]);
}

#[test]
fn divergent_barriers() {
    for first in [1, 32] {
        for rest in [
            "@%p0 ret; bar.sync 0;",
            "@%p0 bar.sync 0;",
            "@%p0 bar.sync 0; @!%p0 bar.sync 0;",
            "bar.sync 0; @!%p0 barrier.sync 0;",
        ] {
            all_fail(DivergentBarrier, 64, &[&format!("setp.lt.u32 %p0, %t, {first}; {rest}")]);
        }
    }
}

#[test]
fn member_masks() {
    all_fail(
        MemberMask,
        4,
        &[
            "bar.warp.sync 7;",
            "shfl.sync.idx.b32 %r0, %t, 0, 31, 0;",
            "setp.eq.u32 %p0, %t, 0; @%p0 bar.warp.sync 15; bar.sync 0;",
            "setp.eq.u32 %p0, %t, 0; @%p0 vote.sync.any.pred %p1, %p0, 15; @!%p0 vote.sync.all.pred %p1, %p0, 15;",
            "setp.eq.u32 %p0, %t, 0; selp.u32 %r0, 15, 31, %p0; bar.warp.sync %r0;",
        ],
    );
}

#[test]
fn an_error_names_the_line_and_the_thread() {
    let error = run(40, "setp.eq.u32 %p0, %t, 37;\n  @%p0 trap; ").unwrap_err();
    assert_eq!((error.kind(), error.line()), (Trap, Some((8, "@%p0 trap;"))));
    assert_eq!((error.block(), error.thread()), (Some([0; 3]), Some([37, 0, 0])));
    assert_eq!(
        error.to_string(),
        "the kernel trapped, at PTX line 8 `@%p0 trap;`, in block [0, 0, 0], thread [37, 0, 0]"
    );
    assert_eq!(run(1, "\nbra nowhere;\nret;").unwrap_err().line(), Some((8, "bra nowhere;")));
}

#[test]
fn unspecified_values_are_repeatable_junk() {
    for body in [
        "div.u32 %r0, %t, 0;",
        "rem.u32 %r0, %t, 0;",
        "div.s32 %r0, -2147483648, -1;",
        "rem.s32 %r0, -2147483648, -1;",
        "",
        "mov.u32 %r1, 0; setp.eq.u32 %p0, %r1, 1; @%p0 mov.u32 %r0, 0;",
        "bra over; mov.u32 %r0, 0; over:",
        ".shared .u32 a; ld.shared.u32 %r0, [a];",
        ".local .u32 a; ld.local.u32 %r0, [a]; st.local.u32 [a], 0;",
        "shfl.sync.down.b32 %r1, 0, 20, 31, -1; shfl.sync.idx.b32 %r2, %r1, 0, 31, -1; setp.lt.u32 %p0, %t, 32; selp.u32 %r0, 99, %r2, %p0;",
        "mov.u32 %r1, %lanemask_eq; xor.b32 %r2, %t, 1; shfl.sync.idx.b32 %r0, 0, %r2, 31, %r1;",
    ] {
        let values = results(40, body);
        assert!(
            values.iter().all(|&value| value > 40 && value != 1 << 31 && value != !0),
            "{body}: {values:?}"
        );
        assert_eq!(values, results(40, body));
    }
}

#[test]
fn products_are_fused_unless_a_rounding_is_named() {
    let a = 0.1f32;
    let (square, error) = (a * a, a.mul_add(a, -(a * a)));
    assert_ne!(error, 0.0);
    let start = format!("mov.f32 %f0, 0f{:08x}; mov.f32 %f1, 0f{:08x};", a.to_bits(), square.to_bits());
    for (body, expected) in [
        ("mul.f32 %f2, %f0, %f0; sub.f32 %r0, %f2, %f1;", error),
        ("mul.f32 %f2, %f0, %f0; sub.f32 %r0, %f1, %f2;", -error),
        ("mul.f32 %f2, %f0, %f0; neg.f32 %f1, %f1; add.f32 %r0, %f1, %f2;", error),
        ("mul.rn.f32 %f2, %f0, %f0; sub.f32 %r0, %f2, %f1;", 0.0),
        ("mul.f32 %f2, %f0, %f0; sub.rn.f32 %r0, %f2, %f1;", 0.0),
        ("mul.f32 %f0, %f0, %f0; sub.f32 %r0, %f0, %f1;", 0.0),
        ("mov.f32 %f2, %f1; bra over; mul.f32 %f2, %f0, 2.0; over: sub.f32 %r0, %f2, %f1;", 0.0),
    ] {
        assert_eq!(results(1, &format!("{start} {body}")), [expected.to_bits()], "{body}");
    }
}
