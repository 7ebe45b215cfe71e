//! Calls and `if` expressions, written out by other code than the verifier's.

use twinlane::ir::internal::Head;
use twinlane::prelude::*;
use twinlane_conformance::internal::{
    Campaign, Column, Outline, Part, Profile, Settings, Source, run, written_out,
};

const ORDER: &str = "
fn bump(n: var u32, by: u32) -> u32 { n += by; return n; }
fn first_over<T>(list: read T[], limit: T, tried: var u32) -> T {
    for round in 0..2 {
        for i in 0..len(list) {
            bump(tried, 1);
            if list[i] > limit && round == 1 { return list[i]; }
        }
    }
    let tried: T = 0;
    return tried;
}
kernel k(a: read u32[], out: output u32[8]) workgroup(1) threads(1) {
    var n = 1;
    out[0] = n * 100 + bump(n, 2) * 10 + n;
    n += bump(n, 4);
    out[1] = n;
    var tried = 0;
    out[2] = first_over(a, 5, tried) * 100 + tried;
    out[3] = first_over(a, 50, tried) * 100 + tried;
    while n < 12 && bump(n, 1) > 0 { out[4] += 1; }
    var v = u32x2(5, 6);
    out[5] = if n > 99 { bump(v.x, 1) } else { bump(v.y, 2) } + v.x * 100 + v.y * 10;
    bump(out[bump(tried, 1) - 6], 9);
    out[7] = tried;
}";

#[test]
fn the_plain_form_keeps_the_order_of_effects() {
    let program: Program = ORDER.parse().unwrap();
    let plain = written_out(&program).unwrap();
    let is_flow = |part: &Part| matches!(part, Part::Call(..) | Part::Term(Head::If));
    assert!(!Outline::of(&plain).entries.iter().any(|entry| is_flow(&entry.part)), "{plain}");
    for program in [plain, program] {
        let inputs = [[4u32, 7, 9].map(u32::to_le_bytes).concat()];
        let results = ReferenceBackend::default().dispatch(&program, &inputs, &DispatchConfig::default());
        let wanted = [133u32, 10, 705, 11, 2, 588, 9, 12].map(u32::to_le_bytes).concat();
        assert_eq!(results.unwrap(), [wanted], "{program}");
    }
}

#[test]
fn generated_programs_agree_with_their_plain_forms() {
    let columns = Column::available(&["written-out"]);
    let summary = Campaign::new(&columns, Profile::default()).run(1000..=1199, |it| panic!("{it:?}"));
    assert_eq!(summary.passed["written-out"], 200);
}

#[test]
fn so_do_the_cases_of_functions() {
    let mut sources = Source::built_in();
    sources.retain(|source| source.name().starts_with("functions/"));
    run(&sources, &Column::available(&["written-out"]), &Settings::default()).assert_passed();
}
