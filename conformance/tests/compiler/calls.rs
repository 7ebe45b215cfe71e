//! What functions cost: nothing if they are small, and otherwise text that follows the source.

use twinlane::{Arch, Dialect, DispatchConfig, Target};
use twinlane_conformance::internal::run_text;
use twinlane_tools::{Nvdisasm, Ptxas, available};

use crate::{INTERPRETERS, options, ptx, wgsl};

/// Each has functions, a body that calls them, and that body as a person would write it with none.
const SHAPES: &[[&str; 3]] = &[
    [
        "fn lerp<F>(a: F, b: F, t: F) -> F { return a + t * (b - a); }",
        "y[gid.x] = lerp(x[gid.x], y[gid.x], 0.25);",
        "let p = x[gid.x]; y[gid.x] = p + 0.25 * (y[gid.x] - p);",
    ],
    [
        "fn row_sum(m: read f32[], row: u32, n: u32) -> f32 {
            var sum = 0.0;
            for k in 0..n { sum += m[row * n + k]; }
            return sum;
        }",
        "y[gid.x] = row_sum(x, gid.x, n);",
        "var sum = 0.0; for k in 0..n { sum += x[gid.x * n + k]; } y[gid.x] = sum;",
    ],
    [
        "fn order(a: var u32, b: var u32) { if a > b { let t = a; a = b; b = t; } }",
        "var p = a[gid.x]; var q = a[gid.x + n]; var r = n; order(p, q); order(q, r); order(p, q); out[gid.x] = q;",
        "var p = a[gid.x]; var q = a[gid.x + n]; var r = n;
        if p > q { let t = p; p = q; q = t; } if q > r { let t = q; q = r; r = t; } if p > q { let t = p; p = q; q = t; }
        out[gid.x] = q;",
    ],
    [
        "fn advance(state: var u32, by: u32) { if by > 7 { state = (state + by) & 15; } }",
        "var state = 0; for i in 0..n { advance(state, a[i]); out[i] = small[state]; }",
        "var state = 0; for i in 0..n { let by = a[i]; if by > 7 { state = (state + by) & 15; } out[i] = small[state]; }",
    ],
    [
        "fn at(a: read u32[], i: u32, other: u32) -> u32 { if i >= len(a) { return other; } return a[i] * 3; }",
        "out[gid.x] = at(a, gid.x * n, 7);",
        "let i = gid.x * n; var r = 0; if i >= len(a) { r = 7; } else { r = a[i] * 3; } out[gid.x] = r;",
    ],
    [
        "fn grade(x: u32) -> u32 { if x < 10 { return 1; } if x < 100 { return x / 3; } return x >> 4; }",
        "out[gid.x] = grade(a[gid.x]);",
        "let v = a[gid.x]; var r = 0; if v < 10 { r = 1; } else if v < 100 { r = v / 3; } else { r = v >> 4; } out[gid.x] = r;",
    ],
    [
        "fn put(a: read_write u32[], i: u32, x: u32) { if x == 0 { return; } a[i] = x; }",
        "put(out, gid.x, a[gid.x]);",
        "let v = a[gid.x]; if v == 0 {} else { out[gid.x] = v; }",
    ],
    [
        "fn find(a: read u32[], wanted: u32) -> u32 {
            for i in 0..len(a) { if a[i] == wanted { return i; } }
            return len(a);
        }",
        "out[gid.x] = find(a, gid.x);",
        "var r = len(a); for i in 0..len(a) { if a[i] == gid.x { r = i; break; } } out[gid.x] = r;",
    ],
    [
        "fn find(a: read u32[], n: u32) -> u32 {
            if n == 0 { return 7; }
            for i in 0..n { for j in 0..n { if a[i * n + j] == gid.x { return i; } } }
            return n;
        }",
        "out[gid.x] = find(a, n);",
        "var r = 0; var done = false;
        if n == 0 { r = 7; } else {
            r = n;
            for i in 0..n { for j in 0..n { if a[i * n + j] == gid.x { r = i; done = true; break; } } if done { break; } }
        }
        out[gid.x] = r;",
    ],
    [
        "fn is_sorted(a: read u32[], first: u32, n: u32) -> bool {
            var i = first;
            while i < n { if a[i] > a[i + 1] { return false; } i += 1; }
            return true;
        }",
        "if is_sorted(a, gid.x, n) { out[gid.x] = 1; }",
        "var i = gid.x; var r = true; while i < n { if a[i] > a[i + 1] { r = false; break; } i += 1; } if r { out[gid.x] = 1; }",
    ],
    [
        "fn place(i: u32, j: u32, is_transposed: bool) -> u32 { if is_transposed { return j * 4 + i; } return i * 4 + j; }",
        "out[gid.x] = small[place(gid.x & 3, n & 3, true)] + small[place(gid.x & 3, n & 3, false)];",
        "let i = gid.x & 3; let j = n & 3; out[gid.x] = small[j * 4 + i] + small[i * 4 + j];",
    ],
    [
        "fn has(a: read u32[], i: u32) -> bool { return i < len(a); } fn is_odd(a: read u32[], i: u32) -> bool { return a[i] & 1 == 1; }",
        "if has(a, gid.x) && is_odd(a, gid.x) { out[gid.x] = 1; }",
        "if gid.x < len(a) && a[gid.x] & 1 == 1 { out[gid.x] = 1; }",
    ],
    [
        "fn is_below(a: read u32[], i: u32, n: u32) -> bool { return a[i] < n; }",
        "var i = gid.x; while is_below(a, i, n) { i += 3; } out[gid.x] = i;",
        "var i = gid.x; while a[i] < n { i += 3; } out[gid.x] = i;",
    ],
    [
        "fn total(tile: read_write f32[], own: f32) -> f32 {
            tile[lid.x] = own;
            barrier();
            return subgroup_add(tile[lid.x] + tile[63 - lid.x]);
        }",
        "shared tile: f32[64]; y[gid.x] = total(tile, x[gid.x]);",
        "shared tile: f32[64]; let own = x[gid.x]; tile[lid.x] = own; barrier(); y[gid.x] = subgroup_add(tile[lid.x] + tile[63 - lid.x]);",
    ],
    [
        "fn add(sum: var f32, x: f32) { sum += x; }",
        "var sums: f32[4]; for i in 0..n { for k in 0..4 { add(sums[k], x[i * 4 + k]); } } y[gid.x] = sums[0] * sums[1] + sums[2] * sums[3];",
        "var sums: f32[4]; for i in 0..n { for k in 0..4 { let v = x[i * 4 + k]; sums[k] += v; } } y[gid.x] = sums[0] * sums[1] + sums[2] * sums[3];",
    ],
    [
        "fn scale(v: var f32x4, by: f32) { v *= by; } fn square(v: f32x4) -> f32 { return dot(v, v); }",
        "var v = load4(x, gid.x * 4); scale(v, 3.0); y[gid.x] = square(v);",
        "var v = load4(x, gid.x * 4); v *= 3.0; y[gid.x] = dot(v, v);",
    ],
];

fn kernel(functions: &str, body: &str) -> String {
    let buffers =
        "a: read u32[], small: read u32[16], x: read f32[], y: read_write f32[], out: read_write u32[]";
    format!("{functions} kernel k({buffers}, n: u32) workgroup(64) {{ {body} }}")
}

#[test]
fn small_functions_give_the_machine_code_of_their_bodies() {
    let Some((ptxas, nvdisasm)) = available(Ptxas::find()).zip(available(Nvdisasm::find())) else { return };
    let machine_code = |kernels: Vec<String>| {
        let programs: Vec<_> = kernels.iter().map(|text| text.parse().unwrap()).collect();
        let module =
            twinlane::compile_all(&programs, Target::Ptx(Arch::default()), &options(|_| {})).unwrap();
        nvdisasm.list(&ptxas.assemble(module[0].text(), "sm_80").unwrap()).unwrap().instructions().join("\n")
    };
    let both_ways = |shapes: &[[&str; 3]]| {
        let calling = shapes.iter().map(|[functions, body, _]| kernel(functions, body));
        let written_out = shapes.iter().map(|[_, _, body]| kernel("", body));
        (machine_code(calling.collect()), machine_code(written_out.collect()))
    };
    // The tools are slow to start, so shapes are tried one by one only to find which differs.
    let (found, wanted) = both_ways(SHAPES);
    for shape in SHAPES.chunks(1).filter(|_| found != wanted) {
        let (found, wanted) = both_ways(shape);
        assert!(found == wanted, "{}\n\n{found}\n\nis not\n\n{wanted}", shape[0][0]);
    }
    assert!(found == wanted && found.lines().count() > 10 * SHAPES.len());
}

/// Functions that each call the next twice, so that the first makes `2^(length - 1)` calls of the last.
fn chain(length: u32) -> String {
    let link = |n| format!("fn f{n}(x: u32) -> u32 {{ return f{0}(f{0}(x) ^ {n}); }}\n", n + 1);
    let links: String = (1..length).rev().map(link).collect();
    format!(
        "fn f{length}(x: u32) -> u32 {{ return x * 3 + gid.x; }}\n{links}
        kernel k(out: output u32[2]) workgroup(2) {{ out[gid.x] = f1(5); }}"
    )
}

#[test]
fn the_text_of_a_chain_of_calls_follows_the_source() {
    for emit in [ptx, wgsl] {
        let [short, long] = [30, 60].map(|length| emit(&chain(length)).len());
        assert!(short < 40_000 && long < 2 * short, "{short}, {long}");
    }
}

#[test]
fn a_chain_of_calls_gives_its_value() {
    const LENGTH: u32 = 12;
    fn link(n: u32, x: u32, gid: u32) -> u32 {
        if n == LENGTH {
            x.wrapping_mul(3).wrapping_add(gid)
        } else {
            link(n + 1, link(n + 1, x, gid) ^ n, gid)
        }
    }
    let expected = [0, 1].map(|gid| link(1, 5, gid));
    let text = format!("{} test \"chain\" {{ expect out = {expected:?}; }}", chain(LENGTH));
    run_text(&text, &INTERPRETERS, &DispatchConfig::default()).assert_passed();
}

/// A kernel with this body, which may call some large functions.
fn with_large_functions(body: &str) -> String {
    let weight = "let nothing = 0".to_owned() + &" + 0".repeat(400);
    let functions = format!(
        "fn lookup(a: read u32[], i: u32, by: u32) -> u32 {{ {weight}; return a[i] / by; }}
        fn scratch(i: u32) -> u32 {{ {weight}; var own: u32[4]; own[i] = 1; return own[0]; }}
        fn counted(a: read_write u32[]) -> u32 {{ {weight}; return atomic_add(a[0], 1); }}
        fn endless(n: u32) -> u32 {{ {weight}; var i = 1; while i != n {{ i += 2; }} return i; }}"
    );
    kernel(&functions, body)
}

#[test]
fn only_calls_that_matter_keep_their_routines() {
    let text = with_large_functions(
        "let p = lookup(a, n, n); let q = scratch(n); let r = counted(out); let s = endless(n);",
    );
    for emitted in [ptx(&text), wgsl(&text)] {
        let kept = ["lookup", "scratch", "counted", "endless"].map(|name| emitted.contains(name));
        assert_eq!(kept, [false, false, true, true], "{emitted}");
    }
}

#[test]
fn a_routine_knows_what_all_its_calls_pass() {
    let routine = |body: &str| {
        let text =
            twinlane::lowered_text(&with_large_functions(body).parse().unwrap(), &options(|_| {})).unwrap();
        text.split_once("routine lookup").unwrap().1.to_owned()
    };
    let known = routine("out[0] = lookup(small, n & 7, 5) + lookup(small, 15, 5);");
    assert!(!known.contains(" if ") && known.contains(" / 5"), "{known}");
    let unknown = routine("out[0] = lookup(small, n & 7, 5) + lookup(small, 16, 0);");
    assert!(unknown.contains(" if ") && unknown.contains("max("), "{unknown}");
}

#[test]
fn several_kernels_share_a_text_and_an_error_names_its_kernel() {
    let parse = |name: &str, ty: &str| {
        format!("kernel {name}(x: read_write {ty}[]) workgroup(8) {{ x[gid.x] *= 2; }}").parse().unwrap()
    };
    let (standard, options) = (Target::Wgsl(Dialect::Standard), options(|_| {}));
    for target in [Target::Ptx(Arch::default()), standard] {
        let kernels =
            twinlane::compile_all(&[parse("k", "u32"), parse("k", "f32")], target, &options).unwrap();
        assert_eq!(kernels[0].text(), kernels[1].text());
        assert!(kernels[0].entry_points().ne(kernels[1].entry_points()));
        assert!(twinlane::compile_all(&[], target, &options).unwrap().is_empty());
    }
    let error = twinlane::compile_all(&[parse("short", "f32"), parse("long", "f64")], standard, &options);
    assert!(error.unwrap_err().to_string().starts_with("in the kernel `long`: "));
}
