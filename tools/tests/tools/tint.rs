use twinlane_tools::{Tint, available};

use crate::assert_refused;

/// A shader with `body` on line 3.
fn shader(enables: &str, body: &str) -> String {
    format!(
        "{enables}\n@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {{\n{body}\n}}"
    )
}

#[test]
fn extensions_work_once_enabled() {
    let Some(tint) = available(Tint::find()) else { return };
    for (extension, body) in [("f16", "let x = 1.5h;"), ("subgroups", "let x = subgroupAdd(i);")] {
        assert_eq!(tint.validate(&shader(&format!("enable {extension};"), body)), Ok(()));
        assert_refused(tint.validate(&shader("", body)), extension);
    }
}

#[test]
fn a_divergent_barrier_is_refused() {
    let Some(tint) = available(Tint::find()) else { return };
    assert_eq!(tint.validate(&shader("", "workgroupBarrier();")), Ok(()));
    let divergent = tint.validate(&shader("", "if i > 1 { workgroupBarrier(); }"));
    assert_refused(
        divergent,
        ":3:12 error: 'workgroupBarrier' must only be called from uniform control flow",
    );
}

#[test]
fn warnings_and_odd_text_keep_answers_in_step() {
    let Some(tint) = available(Tint::find()) else { return };
    // The warning about unreachable code quotes its line.
    assert_eq!(tint.validate(&shader("", "return; let Δ = 1; /* \"null\" \\ \u{2028} */")), Ok(()));
    assert_refused(tint.validate("fn f() {}\0"), "null character");
    assert_eq!(tint.validate(&shader("", &format!("// {}", "é".repeat(1 << 20)))), Ok(()));
    assert_refused(tint.validate(&shader("", "let x = nobody;")), "nobody");
}

#[test]
fn each_thread_gets_its_own_answers() {
    let Some(tint) = &available(Tint::find()) else { return };
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || {
                for round in 0..100 {
                    let name = format!("v{thread}_{round}");
                    assert_eq!(tint.validate(&shader("", &format!("let {name} = i;"))), Ok(()));
                    assert_refused(tint.validate(&shader("", &format!("_ = {name};"))), &format!("'{name}'"));
                }
            });
        }
    });
}
