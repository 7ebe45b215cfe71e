//! Rewriting a program through its outline.

use twinlane::ir::internal::{Head, Kind, Op, Type};
use twinlane::prelude::*;
use twinlane_conformance::internal::{Outline, Part};
use walkdir::WalkDir;

fn program(body: &str) -> Program {
    let header = "kernel k(a: read u32[], out: output u32[4], s: read_write i32[], n: u32) workgroup(4)";
    format!("{header} {{ {body} }}").parse().unwrap()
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

#[test]
fn an_outline_gives_back_its_program() {
    let files = WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/cases")).into_iter();
    let cases = files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok()?.parse().ok());
    let deep = [("region \"r\" {", "barrier();", "}"), ("if n == 1 {} else ", "{}", "")]
        .map(|(open, inner, close)| [&open.repeat(10_000), inner, &close.repeat(10_000)].concat());
    let long = format!("out[0] = {}1;", "- ".repeat(100_000));
    let programs: Vec<Program> = cases.chain(deep.iter().chain([&long]).map(|body| program(body))).collect();
    assert!(programs.len() > 100, "only {} programs were found", programs.len());
    programs.iter().for_each(|program| assert!(Outline::of(program).program() == *program, "{program}"));
}

#[test]
fn a_large_shared_expression_is_listed_once() {
    let sum = (0..1000).fold(Expr::i32(1), |half, _| half.clone() + half);
    let program = program("").with_body(vec![Node::store("s", Expr::gid_x(), sum)]);
    let outline = Outline::of(&program);
    assert!(outline.entries.len() < 3000 && outline.program() == program);
    assert_eq!(outline.types().unwrap().last(), Some(&Some(Type::I32)));
}
