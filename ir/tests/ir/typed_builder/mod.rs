//! `Program::build`, against the text that a person would write.

use twinlane_ir::{BF16, Builder, CollectiveOp, CommGroup, F16, Program, Unroll};

mod functions;
mod tiles;
mod vectors;

/// Verifies the program, and checks that its text parses back to it.
#[track_caller]
fn checked(body: impl FnOnce(&Builder)) -> Program {
    let program = Program::build("k", [4, 1, 1], body);
    program.verify().unwrap();
    assert_eq!(program.to_string().parse::<Program>().unwrap(), program);
    program
}

#[track_caller]
fn assert_builds(header: &str, text: &str, body: impl FnOnce(&Builder)) {
    let expected: Program = format!("kernel k{header} {{ {text} }}").parse().unwrap();
    assert_eq!(checked(body), expected);
}

const ONE_BUFFER: &str = "(m: read_write u32[]) workgroup(4)";

#[test]
fn the_header() {
    let header =
        "(a: read u8[], b: read_write bf16[8], c: output i16[(max(len(a), 1) - 1) * n], d: output f64[3],
        n: u32, h: f16) workgroup(4) threads(max(len(a), 1) - 1, n, 2)";
    assert_builds(header, "b[0] = f32(h); c[0] = i32(a[max(len(a), 1) - 1]);", |k| {
        let (a, b) = (k.read::<u8>("a"), k.read_write::<BF16>("b").with_count(8));
        let (n, last) = (k.param::<u32>("n"), a.len().max(1) - 1);
        let c = k.output::<i16>("c", last * n);
        k.output::<f64>("d", 3);
        k.threads_3d(last, n, 2);
        b.store(0, k.param::<F16>("h").cast());
        c.store(0, a.load(last).cast());
    });
}

#[test]
fn every_statement() {
    let text = r#"shared a1: u32[2];
        region "outer" in "source" {
            var a2: i32[3];
            var v1 = 0;
            for i1 in 0..len(m) step 2 {
                if i1 == 1 { break; } else if i1 == 2 { continue; } else { v1 += i1; }
            }
            for i2 in -1i32..1i32 { a2[0] = i2; }
            while v1 > 0 && m[v1] != 0 || false { v1 >>= 1; }
            barrier();
            let v2 = uniform_load(a1[0]);
            atomic_cas(a1[1], 0, 1);
            assert(v1 == 0, "empty");
        }
        grid_barrier();
        all_gather(m, n); reduce_scatter(m, n, sum); all_reduce(m, max); broadcast(n, 1, group(2));
        return;"#;
    assert_builds("(m: read_write u32[], n: read_write u32[]) workgroup(4)", text, |k| {
        let (m, n) = (k.read_write::<u32>("m"), k.read_write::<u32>("n"));
        k.region_in("outer", "source", || {
            let (shared, private, x) = (k.shared::<u32>(2), k.private::<i32>(3), k.var(0));
            k.loop_for_step(0, m.len(), 2, |i| {
                let otherwise = || k.if_then_else(i.eq(2), || k.continue_loop(), || x.set(x.get() + i));
                k.if_then_else(i.eq(1), || k.break_loop(), otherwise);
            });
            k.loop_for(-1, 1, |i| private.store(0, i));
            let goes_on = || x.get().gt(0).and(|| m.load(x.get()).ne(0)).or(|| false);
            k.loop_while(goes_on, || x.set(x.get() >> 1));
            k.barrier();
            shared.uniform_load(0);
            shared.atomic_cas(1, 0, 1);
            k.assert(x.get().eq(0), "empty");
        });
        k.grid_barrier();
        k.all_gather(m, n, CommGroup::WORLD);
        k.reduce_scatter(m, n, CollectiveOp::Sum, CommGroup::WORLD);
        k.all_reduce(m, CollectiveOp::Max, CommGroup::WORLD);
        k.broadcast(n, 1, CommGroup(2));
        k.return_early();
    });
}

/// Each method must give the language's function of the same name, with its operands in order.
macro_rules! assert_functions {
    ($ty:ident: $($name:ident($($operand:ident),*))*) => {$(
        let header = format!("(x: {0}, y: {0}, z: {0}) workgroup(4)", stringify!($ty));
        let text = concat!("var v1 = ", stringify!($name), "(x", $(", ", stringify!($operand),)* ");");
        assert_builds(&header, text, |k| {
            let [x, y, z] = ["x", "y", "z"].map(|name| k.param::<$ty>(name));
            let _named = |name: &str| if name == "y" { y } else { z };
            k.var(x.$name($(_named(stringify!($operand))),*));
        });
    )*};
}

#[test]
fn every_function() {
    assert_functions! { u32:
        min(y) max(y) clamp(y, z) abs() abs_diff(y) sat_add(y) sat_sub(y) mul_hi(y) popcount() clz() ctz()
        reverse_bits() rotl(y) rotr(y) subgroup_add() subgroup_min() subgroup_max() subgroup_and()
        subgroup_or() subgroup_xor() subgroup_exclusive_add() subgroup_shuffle(y) subgroup_inclusive_add()
        subgroup_shuffle_xor(y) subgroup_shuffle_up(y) subgroup_shuffle_down(y) dot4_u8(y, z)
        workgroup_add() workgroup_min() workgroup_max() workgroup_exclusive_add()
    }
    assert_functions! { f32:
        sign() floor() ceil() trunc() round() fma(y, z) sqrt() rsqrt() is_nan() is_inf() is_finite() exp()
        exp2() log() log2() pow(y) sin() cos() tan() asin() acos() atan() sinh() cosh() tanh()
        log1p() expm1() erf() atan2(y) hypot(y) cbrt() copysign(y)
    }
    assert_functions! { f64: exp() exp2() log() log2() pow(y) sin() cos() tanh() erf() copysign(y) }
    assert_functions! { bool: select(y, z) subgroup_any() subgroup_all() subgroup_ballot() }
    let atomics = ["add", "sub", "min", "max", "and", "or", "xor", "exchange"];
    assert_builds(ONE_BUFFER, &atomics.map(|op| format!("atomic_{op}(m[0], 1);")).concat(), |k| {
        let m = k.read_write::<u32>("m");
        _ = (m.atomic_add(0, 1), m.atomic_sub(0, 1), m.atomic_min(0, 1), m.atomic_max(0, 1));
        _ = (m.atomic_and(0, 1), m.atomic_or(0, 1), m.atomic_xor(0, 1), m.atomic_exchange(0, 1));
    });
}

#[test]
fn literals_need_no_suffix_on_either_side() {
    let text = "var v1 = (1 - u) * 2 / 3 % 4 + 5;
        var v2 = popcount(1 << u) & 6 | 7 ^ !u >> 8;
        var v3 = abs_diff(-i + -1i32, 9i32) << 1;
        var v4 = 5000000000u64 * w >> u;
        var v5 = 1.0f32 / f - 0.5f32;
        var v6 = 0.1f16 * bitcast<f16>(f16(f));
        var v7 = min(select((u < 1) & (u <= 2) | (u > 3) ^ (u >= 4), 1, u), 5);";
    assert_builds("(u: u32, i: i32, w: u64, f: f32) workgroup(4)", text, |k| {
        let (u, i) = (k.param::<u32>("u"), k.param::<i32>("i"));
        let (w, f) = (k.param::<u64>("w"), k.param::<f32>("f"));
        k.var((1 - u) * 2 / 3 % 4 + 5);
        k.var((1 << u).popcount() & 6 | 7 ^ !u >> 8);
        k.var((-i + -1).abs_diff(9) << 1);
        k.var((5_000_000_000 * w) >> u);
        k.var(1.0 / f - 0.5);
        k.var(F16(0.1) * f.cast::<F16>().bitcast::<F16>());
        k.var((u.lt(1) & u.le(2) | u.gt(3) ^ u.ge(4)).select(1, u).min(5));
    });
}

#[test]
fn a_value_stays_where_moving_it_would_show() {
    let text = "let v1 = m[0]; m[0] = 1; m[1] = v1;
        let v2 = atomic_add(m[0], 1); m[atomic_add(m[0], 2)] = v2;
        let v3 = m[2]; m[atomic_sub(m[2], 1)] = v3;
        var v4 = 1; let v5 = v4; v4 = 2; v4 = v5 + v4;
        let v6 = gid.x * 3; for i1 in 0..4 { m[i1] = v6; }
        let v7 = atomic_or(m[3], 1) == 0; var v8 = gid.x == 0 && v7;
        let v9 = subgroup_add(1); if gid.x == 0 { return; } m[4] = v9;
        m[6] = 0; m[5] = gid.y + 1;";
    assert_builds(ONE_BUFFER, text, |k| {
        let m = k.read_write::<u32>("m");
        let before_store = m.load(0);
        m.store(0, 1);
        m.store(1, before_store);
        let first = m.atomic_add(0, 1);
        m.store(m.atomic_add(0, 2), first);
        let before_atomic = m.load(2);
        m.store(m.atomic_sub(2, 1), before_atomic);
        let x = k.var(1u32);
        let before_set = x.get();
        x.set(2);
        x.set(before_set + x.get());
        let before_loop = k.gid_x() * 3;
        k.loop_for(0, 4, |i| m.store(i, before_loop));
        let eager = m.atomic_or(3, 1).eq(0);
        k.var(k.gid_x().eq(0).and(|| eager));
        let all_lanes = k.constant(1).subgroup_add();
        k.if_then(k.gid_x().eq(0), || k.return_early());
        m.store(4, all_lanes);
        let (arithmetic, _unused) = (k.gid_y() + 1, m.load(9) * 2);
        m.store(6, 0);
        m.store(5, arithmetic);
    });
}

#[test]
fn a_condition_with_statements_becomes_an_if() {
    let text = "while true {
        var v2 = gid.x == 0;
        if !v2 { let v1 = m[0]; v2 = v1 * v1 < 9; }
        if !v2 { break; }
        atomic_add(m[0], 1);
    }";
    assert_builds(ONE_BUFFER, text, |k| {
        let m = k.read_write::<u32>("m");
        let is_small = || {
            let x = m.load(0);
            (x * x).lt(9)
        };
        k.loop_while(|| k.gid_x().eq(0).or(is_small), || _ = m.atomic_add(0, 1));
    });
}

#[test]
fn fresh_names_avoid_the_users() {
    let text = "shared a2: u32[1];
        var v3 = ::gid.x;
        let x = v3 + 1; let x_3 = x + 1; let x_2 = x_3 + 1; let v1_2 = x_2 + 1; let v2 = v1_2 + 1;
        let `let` = lid.x;
        for i2 in 0..1 { for row in 0..1 { gid[row] = v2 + `let` + v1; } }";
    let header = "(gid: read_write u32[], a1: read u32[], v1: u32, i1: u32) workgroup(4)";
    assert_builds(header, text, |k| {
        k.shared::<u32>(1);
        let start = k.var(k.gid_x()).get();
        let sum = ["x", "x", "x_2", "v1", "v2"].into_iter().fold(start, |sum, name| (sum + 1).named(name));
        let lane = k.lid_x().named("let");
        k.loop_for(0u32, 1, |_| {
            k.loop_for(0, 1, |i| {
                let late = k.read_write::<u32>("gid").named("ignored");
                late.store(i.named("row"), sum + lane + k.param::<u32>("v1"));
            });
        });
        k.read::<u32>("a1");
        k.param::<u32>("i1");
    });
}

#[test]
fn any_text_is_a_name() {
    checked(|k| {
        let m = k.read_write::<u32>("a `b`\n");
        for name in ["", "", "gid", "len", "m m", "7", "subgroup_lane", "é"] {
            m.store(k.gid_x(), k.var(m.len().named(name)).named(name).get() + k.subgroup_lane());
        }
    });
}

#[test]
fn a_value_that_is_used_twice_is_written_once() {
    let program = checked(|k| {
        let m = k.read_write::<u32>("m");
        m.store(0, (0..64).fold(m.load(0), |x, _| x * x));
    });
    let text = program.to_string();
    assert_eq!((text.matches('*').count(), text.matches("= m[0]").count()), (64, 1));
}

#[test]
fn long_chains_need_no_stack_and_make_short_lines() {
    let build = || {
        checked(|k| {
            let sum = (0..30_000).fold(k.param::<u32>("n"), |sum, term| sum + term);
            k.threads(sum);
            let all = (0..10_000).fold(sum.eq(0), |all, term| all.and(|| sum.ne(term)));
            (0..10_000).for_each(|_| _ = k.var(all).named("same"));
        })
        .to_string()
    };
    let text = std::thread::Builder::new().stack_size(256 << 10).spawn(build).unwrap().join().unwrap();
    assert!(text.lines().skip(1).all(|line| line.len() < 200));
}

#[test]
fn a_buffer_may_choose_its_binding() {
    let program = Program::build("k", [1, 1, 1], |k| {
        k.read::<u32>("a").with_binding(7);
        k.read::<u32>("b");
    });
    assert_eq!(program, "kernel k(a: read u32[] @7, b: read u32[]) workgroup(1) {}".parse().unwrap());
}

#[test]
fn wide_atomics_and_those_on_floats() {
    let text = "atomic_xor(w[0], 1u64); atomic_min(s[0], -1i64); atomic_max(f[0], 0.5f32);";
    assert_builds(
        "(w: read_write u64[], s: read_write i64[], f: read_write f32[]) workgroup(4)",
        text,
        |k| {
            k.read_write::<u64>("w").atomic_xor(0, 1);
            k.read_write::<i64>("s").atomic_min(0, -1);
            k.read_write::<f32>("f").atomic_max(0, 0.5);
        },
    );
}

#[test]
fn tables_and_arrays_of_several_dimensions() {
    let text = r#"const a1: u8[3] = [1, 2, 255];
        shared tile: u32[2][3];
        const a3: bf16[2][2] = [[0.5, 1.0], [1.5, -2.0]];
        var a2: i16[2][2][2];
        unroll for i1 in 0..2 { tile[i1][m[0]] = a1[i1]; }
        unroll(2) for i2 in 0..8 step 2 { a2[0][i2][1] = i32(a3[1][i2]); }
        atomic_add(tile[1][2], a1[0]);
        assert(m[0] < 3, "{} of {}", m[1], a2[1][1][0]);"#;
    assert_builds(ONE_BUFFER, text, |k| {
        let (m, mut escaped) = (k.read_write::<u32>("m"), None);
        let bytes = k.table::<u8>([1, 258, 255]);
        let (tile, cube) = (k.shared_of::<u32, 2>([2, 3]).named("tile"), k.private_of::<i16, 3>([2, 2, 2]));
        k.unrolled_for(Unroll::Whole, 0, 2, |i| {
            escaped = Some(k.table_of::<BF16, 2>([2, 2], [0.5, 1.0, 1.5, -2.0]));
            tile.store((i, m.load(0)), bytes.load(i));
        });
        let halves = escaped.unwrap();
        k.unrolled_for_step(Unroll::By(2), 0, 8, 2, |i| cube.store((0, i, 1), halves.load((1, i)).cast()));
        tile.atomic_add((1, 2), bytes.load(0));
        k.assert_with(m.load(0).lt(3), "{} of {}", [m.load(1).into(), cube.load((1, 1, 0)).into()]);
    });
}

#[test]
fn an_if_with_a_value_is_an_expression_unless_an_arm_has_statements() {
    assert_builds(ONE_BUFFER, "m[0] = (if m[1] > 0 { m[2] } else { 7 }) + 1;", |k| {
        let m = k.read_write::<u32>("m");
        m.store(0, k.if_else(m.load(1).gt(0), || m.load(2), || 7) + 1);
    });
    let text = "var v1 = 0u32; if m[1] > 0 { v1 = 7; } else { m[3] = 1; v1 = m[2]; } m[0] = v1;";
    assert_builds(ONE_BUFFER, text, |k| {
        let m = k.read_write::<u32>("m");
        let otherwise = || {
            m.store(3, 1);
            m.load(2)
        };
        m.store(0, k.if_else(m.load(1).gt(0), || 7, otherwise));
    });
    // What either arm reads keeps it from passing a store.
    for (text, is_first) in [("m[2] } else { 7", true), ("7 } else { m[2]", false)] {
        assert_builds(ONE_BUFFER, &format!("let v1 = if true {{ {text} }}; m[2] = 1; m[0] = v1;"), |k| {
            let m = k.read_write::<u32>("m");
            let arm = |loads: bool| if loads { m.load(2) } else { k.constant(7) };
            let value = k.if_else(true, || arm(is_first), || arm(!is_first));
            m.store(2, 1);
            m.store(0, value);
        });
    }
}
