//! Rewriting a program through its outline.

use twinlane_ir::Program;
use twinlane_ir::internal::{Head, Kind, Op, Outline, Part};

use crate::support::kernel;

fn program(body: &str) -> Program {
    kernel(body).parse().unwrap()
}

fn find(outline: &Outline, is_wanted: fn(&Part) -> bool) -> usize {
    outline.entries.iter().position(|entry| is_wanted(&entry.part)).unwrap()
}

#[test]
fn subtrees_move_between_depths() {
    let mut outline = Outline::of(&program("if n > 0 { out[0] = a[1] * (n + 2); barrier(); } return;"));
    let product = find(&outline, |part| matches!(part, Part::Term(Head::Apply(Op::Mul))));
    let sum = outline.entries[outline.subtree(outline.children(product)[1])].to_vec();
    outline.replace(product, &sum);
    let branch = find(&outline, |part| matches!(part, Part::Statement(Kind::If)));
    let then = outline.entries[outline.subtree(outline.children(branch)[1])].to_vec();
    outline.replace(branch, &then[1..]);
    assert_eq!(outline.program(), program("out[0] = n + 2; barrier(); return;"));
}

#[test]
fn terms_have_the_types_that_their_places_give() {
    let outline = Outline::of(&program("let x = 2.0; for i in -1..3 { if x < 1 { s[0] += 1 << n; } }"));
    let types: Vec<&str> = outline.types().unwrap().into_iter().flatten().map(|ty| ty.name()).collect();
    assert_eq!(types.join(" "), "u32 f32 i32 i32 bool f32 f32 u32 i32 i32 u32");
    assert!(Outline::of(&program("out[0] = true;")).types().is_err());
}
