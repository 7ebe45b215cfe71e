//! Leaving passes out, which blame rests on.

use std::collections::HashMap;

use twinlane::ir::Program;
use twinlane::{Arch, Backend, Compiled, DispatchConfig, OptLevel, Pass, Target};
use twinlane_conformance::internal::{Column, Settings, Source, run};

use crate::reduce_mocks::simulator;

fn without(passes: &[Pass]) -> DispatchConfig {
    DispatchConfig::default().with_disabled_passes(passes.iter().copied().collect())
}

/// Between them, these give each pass something to do.
fn programs() -> [Program; 12] {
    let bodies = [
        "a[gid.x] = 1 + 2;",
        "let unused = a[gid.x] * gid.y; a[gid.x] = 1; grid_barrier(); a[gid.x] += 1;",
        "shared s: u32[32]; s[lid.x] = 1; barrier(); a[gid.x] = s[31 - lid.x];",
        "a[lid.x + 1] = gid.x / 7 + gid.x / n; a[n % 4 * 9 + 8 + lid.x] = a[n % 4 * 9 + lid.x];",
        "for i in 0..n { a[i] = n * n; }",
        "a[n] = gid.x; a[0] = a[n];",
        "a[gid.x] += n;",
        "var r = 0; var found = false; for i in 0..n { if a[i] > 1 { r = i; found = true; break; } }
         if !found { r = n; } a[gid.x] = r;",
        "unroll for i in 0..3 { a[gid.x] = a[gid.x] * n + i; }",
        "for i in 0..3 { a[gid.x] = a[gid.x] * n + i; }",
        "store4(a, lid.x * 4, load4(a, lid.x * 4) + n);",
        "var own: u32[8]; for e in 0..8 { own[e] = a[gid.x * 8 + e]; } for e in 0..8 { a[gid.x * 8 + e] = own[7 - e]; }",
    ];
    bodies.map(|body| {
        format!("kernel k(a: output u32[256], n: u32) workgroup(32) {{ {body} }}").parse().unwrap()
    })
}

#[test]
fn each_pass_has_a_switch_of_its_own() {
    let compiled = |config: DispatchConfig| {
        let compile = |program| twinlane::compile(&program, Target::Ptx(Arch::default()), config.options());
        let code = |compiled: Compiled| format!("{}{:?}", compiled.text(), compiled.plan());
        programs().map(|program| code(compile(program).unwrap())).concat()
    };
    let mut variants = HashMap::new();
    for passes in Pass::ALL.chunks(1).chain([&[][..]]) {
        assert_eq!(variants.insert(compiled(without(passes)), passes), None, "the same without {passes:?}");
    }
    assert_eq!(compiled(without(Pass::ALL)), compiled(without(&[]).with_opt_level(OptLevel::O0)));
}

#[test]
fn a_backend_keeps_their_code_apart() {
    let (backend, [_, two_phases, ..]) = (simulator(), programs());
    let launches = [&[][..], &[Pass::JoinLaunches], &[]].map(|passes| {
        backend.reset_telemetry();
        backend.dispatch(&two_phases, &[], &without(passes).with_param("n", 0u32)).unwrap();
        backend.telemetry_snapshot().launches
    });
    assert_eq!(launches, [1, 2, 1]);
}

/// No level gives the printers what `simplify` leaves behind, but the search for a pass to blame does.
#[test]
fn the_cases_pass_with_dead_code_left_in() {
    let settings = Settings { config: without(&[Pass::DeadCode]), ..Settings::default() };
    run(&Source::built_in(), &Column::available(&["ptx-sim", "naga"]), &settings).assert_passed();
}
