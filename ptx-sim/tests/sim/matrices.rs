//! The matrix instructions, on fragments that CUDA C fills by the manual's formulas.

use half::{bf16, f16};
use twinlane_ptx_sim::{ErrorKind, Module, Traffic};

use crate::support::{Compiled, HEADER, random, results, run, wrap};

/// A form of `mma`, and where element `i` of lane `4 * g + t` is in each factor, as C.
struct Product {
    shape: [usize; 2],
    types: &'static str,
    left: [&'static str; 2],
    right_row: &'static str,
}

const fn floats(depth: usize, types: &'static str) -> Product {
    let left = ["g + (i & 2 ? 8 : 0)", "2 * t + (i & 1) + (i < 4 ? 0 : 8)"];
    Product { shape: [16, depth], types, left, right_row: "2 * t + (i & 1) + (i < 2 ? 0 : 8)" }
}

const fn bytes(shape: [usize; 2], types: &'static str) -> Product {
    let left = ["g + (i & 4 ? 8 : 0)", "4 * t + (i & 3) + (i < 8 ? 0 : 16)"];
    Product { shape, types, left, right_row: "4 * t + (i & 3) + (i < 4 ? 0 : 16)" }
}

impl Product {
    /// `a * b + c` for matrices by rows, with each element's bits in a word.
    fn run(&self, a: &[u32], b: &[u32], c: &[u32]) -> Option<Vec<u32>> {
        let Product { shape: [m, k], types, left: [row, column], right_row } = *self;
        let (each, sum, letter) = if types.contains('8') { (4, "int", 'r') } else { (2, "float", 'f') };
        let counts = [m / 4, m * k / 32 / each, k / 4 / each];
        let mut next = 0..;
        let [d, x, y] = counts.map(|count| {
            next.by_ref().take(count).map(|number| format!("%{number}")).collect::<Vec<_>>().join(",")
        });
        let list = |count, text: &str| {
            (0..count).map(|i: usize| text.replace('#', &i.to_string())).collect::<Vec<_>>().join(",")
        };
        let source = format!(
            r#"extern "C" __global__ void k(const unsigned* a, const unsigned* b, {sum}* c) {{
                int g = threadIdx.x >> 2, t = threadIdx.x % 4; unsigned x[4] = {{}}, y[2] = {{}}; {sum} d[4];
                for (int i = 0; i < {m} * {k} / 32; i++) x[i / {each}] |= a[({row}) * {k} + {column}] << 32 / {each} * (i % {each});
                for (int i = 0; i < {k} / 4; i++) y[i / {each}] |= b[({right_row}) * 8 + g] << 32 / {each} * (i % {each});
                for (int i = 0; i < {m} / 4; i++) d[i] = c[(g + (i < 2 ? 0 : 8)) * 8 + 2 * t + (i & 1)];
                asm("mma.sync.aligned.m{m}n8k{k}.row.col.{types} {{{d}}}, {{{x}}}, {{{y}}}, {{{d}}};" : {} : {}, {});
                for (int i = 0; i < {m} / 4; i++) c[(g + (i < 2 ? 0 : 8)) * 8 + 2 * t + (i & 1)] = d[i];
            }}"#,
            list(counts[0], &format!("\"+{letter}\"(d[#])")),
            list(counts[1], "\"r\"(x[#])"),
            list(counts[2], "\"r\"(y[#])"),
        );
        let mut kernel = Compiled::new(&source, "k", "compute_80", "mma.sync")?;
        let arguments = [a, b, c].map(|matrix| kernel.upload(matrix));
        kernel.control.schedule = Some(k as u64);
        kernel.control.traffic = Some(Traffic::default());
        kernel.launch([1; 3], [32, 1, 1], &arguments);
        assert_eq!(kernel.control.traffic.unwrap().matrix_products, 1);
        Some(kernel.download(arguments[2], m * 8))
    }
}

#[test]
fn each_shape_multiplies_matrices() {
    let encode = |ty: &str, number: i64| match ty {
        "f16" => f16::from_f32(number as f32).to_bits().into(),
        "bf16" => bf16::from_f32(number as f32).to_bits().into(),
        "f32" => (number as f32).to_bits(),
        "s32" => number as u32,
        _ => u32::from(number as u8),
    };
    let mut numbers = random(3);
    for product in [
        floats(8, "f32.f16.f16.f32"),
        floats(16, "f32.f16.f16.f32"),
        floats(8, "f32.bf16.bf16.f32"),
        floats(16, "f32.bf16.bf16.f32"),
        bytes([8, 16], "s32.s8.u8.s32"),
        bytes([16, 16], "s32.u8.u8.s32"),
        bytes([16, 32], "s32.s8.s8.s32"),
        bytes([16, 32], "satfinite.s32.u8.s8.s32"),
    ] {
        let ([m, k], types) = (product.shape, product.types.rsplit('.').collect::<Vec<_>>());
        let mut matrix = |ty: &str, count| -> (Vec<i64>, Vec<u32>) {
            // Sums of integers start next to overflow.
            let least =
                [("u8", 0), ("s32", i64::from(i32::MAX) - 255)].iter().find(|it| it.0 == ty).map(|it| it.1);
            let values = numbers.by_ref().take(count).map(|bits| least.unwrap_or(-128) + (bits % 256) as i64);
            values.map(|value| (value, encode(ty, value))).unzip()
        };
        let (a, b, c) = (matrix(types[2], m * k), matrix(types[1], k * 8), matrix(types[0], m * 8));
        let greatest = if types.contains(&"satfinite") { i32::MAX.into() } else { i64::MAX };
        let exact =
            |at: usize| c.0[at] + (0..k).map(|i| a.0[at / 8 * k + i] * b.0[i * 8 + at % 8]).sum::<i64>();
        let expected: Vec<u32> = (0..m * 8).map(|at| encode(types[0], exact(at).min(greatest))).collect();
        let Some(sums) = product.run(&a.1, &b.1, &c.1) else { return };
        assert_eq!(sums, expected, "{m} by {k}, {}", product.types);
    }
}

#[test]
fn float_sums_lose_small_terms_and_round_towards_zero() {
    let sum = |a: f32, b: f32, c: f32| {
        let [a, b] = [a, b].map(|value| u32::from(f16::from_f32(value).to_bits()) * 0x1_0001);
        let body = format!(
            "mov.b32 %r1, {a}; mov.b32 %r2, {b}; mov.b32 %r3, {};
             mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{%r0, %r4, %r5, %r6}}, {{%r1, %r1, %r1, %r1}},
                 {{%r2, %r2}}, {{%r3, %r3, %r3, %r3}};",
            c.to_bits()
        );
        f32::from_bits(results(32, &body)[0])
    };
    let large = 2f32.powi(27);
    // Floats are 16 apart there, and terms count in fours.
    assert_eq!(sum(1.0, 4.0, large), large + 64.0);
    assert_eq!(sum(1.0, 3.5, large), large);
    assert_eq!(sum(1.0, -7.0, -large), -large - 64.0);
    assert_eq!(sum(2f32.powi(-24), 2f32.powi(-24), 0.0), 2f32.powi(-44));
    assert!(sum(f32::INFINITY, 0.0, 1.0).is_nan());
}

/// Lane `t` fills a line of 8 halves with the numbers from `8 * t`, and `%r7` is the address of line `31 - t`.
const LINES: &str = ".shared .align 16 .b8 lines[512]; mov.u32 %r7, lines; mad.lo.u32 %r6, %t, 16, %r7;
    mad.lo.u32 %r0, %t, 0x80008, 0x10000; add.u32 %r1, %r0, 0x20002; add.u32 %r2, %r0, 0x40004;
    add.u32 %r3, %r0, 0x60006; st.shared.v4.b32 [%r6], {%r0, %r1, %r2, %r3}; bar.sync 0;
    xor.b32 %r6, %t, 31; mad.lo.u32 %r7, %r6, 16, %r7;";

#[test]
fn matrices_move_between_lines_and_fragments() {
    let expected = |matrix: u32, turned: bool| -> Vec<u32> {
        let at = |row: u32, column: u32| 8 * (31 - 8 * matrix - row) + column;
        let at = |row, column| if turned { at(column, row) } else { at(row, column) };
        (0..32).map(|lane| at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16).collect()
    };
    for (matrix, count, registers) in [(0, 1, "%r0"), (1, 2, "%r1, %r0"), (2, 4, "%r1, %r2, %r0, %r3")] {
        let form = |turn| format!("sync.aligned.m8n8.x{count}{turn}.shared.b16");
        let (plain, turned) = (form(""), form(".trans"));
        let load = |form| format!("ldmatrix.{form} {{{registers}}}, [%r7];");
        for (body, is_turned) in [
            (load(&plain), false),
            (load(&turned), true),
            (load(&plain) + "movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r0;", true),
            (format!("{} stmatrix.{turned} [%r7], {{{registers}}}; {}", load(&plain), load(&plain)), true),
        ] {
            assert_eq!(results(32, &format!("{LINES}{body}")), expected(matrix, is_turned), "{body}");
        }
    }
}

#[test]
fn a_matrix_needs_a_whole_warp_and_aligned_lines() {
    let load = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r7];";
    let odd = "and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 1;";
    for (threads, body, kind) in [
        (31, load.to_string(), ErrorKind::MemberMask),
        (32, format!("{odd} @%p0 ret; {load}"), ErrorKind::MemberMask),
        (32, format!("{odd} @%p0 bra other; {load} ret; other: {load}"), ErrorKind::MemberMask),
        (32, load.replace("%r7", "%r7+-8"), ErrorKind::Misaligned),
        (32, load.replace("%r7", "%r7+16"), ErrorKind::WildAddress),
        (32, load.replace("x1", "x2"), ErrorKind::Operand),
    ] {
        assert_eq!(run(threads, &format!("{LINES}{body}")).unwrap_err().kind(), kind, "{body}");
    }
}

#[test]
fn an_instruction_needs_its_target_and_version() {
    let sums = "{%f0, %f1, %f2, %f3}";
    let mma = |form, a, b| format!("mma.sync.aligned.{form} {sums}, {{{a}}}, {{{b}}}, {sums};");
    for (body, target, version) in [
        (mma("m16n8k8.row.col.f32.f16.f16.f32", "%r0, %r1", "%r2"), 75, 65),
        (mma("m16n8k8.row.col.f32.bf16.bf16.f32", "%r0, %r1", "%r2"), 80, 70),
        (mma("m16n8k16.row.col.f32.f16.f16.f32", "%r0, %r1, %r2, %r3", "%r4, %r5"), 80, 70),
        ("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r1];".into(), 75, 65),
        ("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r1], {%r0};".into(), 90, 78),
        ("cp.async.cg.shared.global [%r0], [%out], 16, %r1;".into(), 80, 70),
        ("cp.async.cg.shared.global.L2::128B [%r0], [%out], 16;".into(), 80, 74),
        ("cp.async.cg.shared.global [%r0], [%out], 16, %p0;".into(), 80, 75),
        ("cvt.rn.bf16x2.f32 %r0, %f0, %f1;".into(), 80, 70),
    ] {
        let refusal = |target: u32, version: u32| {
            let header = format!(
                ".version {}.{}\n.target sm_{target}\n.address_size 64\n",
                version / 10,
                version % 10
            );
            Module::parse(&wrap(&body).replace(HEADER, &header)).err().map(|error| error.kind())
        };
        assert_eq!(refusal(target, version), None, "{body}");
        assert_eq!(refusal(target - 1, version), Some(ErrorKind::UnknownInstruction), "{body}");
        assert_eq!(refusal(target, version - 1), Some(ErrorKind::UnknownInstruction), "{body}");
    }
}

#[test]
fn two_singles_pack_as_brain_floats() {
    let expected = [1.0 + 3.0 / 256.0, -3e38].map(|value| u32::from(bf16::from_f32(value).to_bits()));
    assert_eq!(results(1, "cvt.rn.bf16x2.f32 %r0, 1.01171875, -3e38;"), [expected[0] << 16 | expected[1]]);
}
