//! The fuzzer catches a backend whose floats are wrong in the ways that drivers' are, even by one bit.

use twinlane::ir::internal::{Head, Op, Type};
use twinlane::{DispatchConfig, ReferenceBackend};
use twinlane_conformance::internal::{
    Column, FailureKind, Feature, Outline, Part, Profile, Size, generate, judge_text,
};

use crate::reduce_mocks::{applies, faulty, sound};

const SEEDS: u64 = 1000;

type Evaluator = fn(Op, Type, [u64; 3]) -> u64;

/// The names of the columns that pass all the small programs of so many seeds.
fn uncaught(mut columns: Vec<Column>, seeds: u64) -> Vec<String> {
    let without = [Feature::NativeFloats, Feature::Gangs, Feature::Nests, Feature::InBounds, Feature::Tiles]
        .into_iter()
        .collect();
    let profile = Profile { size: Size::Small, without, ..Profile::default() };
    let mut texts = (0..seeds).map(|seed| generate(seed, &profile)).filter(|text| text.contains("f32"));
    while let Some(text) = texts.next().filter(|_| !columns.is_empty()) {
        for row in judge_text("fuzz", &text, &Vec::from_iter(&columns), &DispatchConfig::default()) {
            let Some((kind, message)) = row.failure() else { continue };
            assert_eq!(kind, FailureKind::Mismatch, "{message}\n{text}");
            columns.retain(|column| Some(column.name()) != row.column.as_deref());
        }
    }
    columns.iter().map(|column| column.name().to_owned()).collect()
}

fn evaluating(name: &'static str, evaluator: Evaluator) -> Column {
    sound(name, ReferenceBackend::default().with_evaluator(evaluator))
}

fn is_subnormal(bits: u64) -> bool {
    f32::from_bits(bits as u32).is_subnormal()
}

/// `op`, but at `f32` with what `wrong` gives, from the operands and the right result.
fn unless(op: Op, ty: Type, operands: [u64; 3], wrong: fn(Op, [f32; 3], f32) -> Option<f32>) -> u64 {
    let (right, float) = (op.evaluate(ty, operands), |bits| f32::from_bits(bits as u32));
    let wrong =
        (ty == Type::F32 && op.result(ty) == ty).then(|| wrong(op, operands.map(float), float(right)));
    wrong.flatten().map_or(right, |number| number.to_bits().into())
}

macro_rules! at_f32 {
    (|$op:pat, $operands:pat, $right:ident| if $condition:expr => $wrong:expr) => {
        |op, ty, operands| {
            unless(op, ty, operands, |op, $operands, $right| {
                (matches!(op, $op) && $condition).then(|| $wrong)
            })
        }
    };
}

#[test]
fn each_wrong_operation_is_caught() {
    use Op::*;
    let mistakes: [(&str, Evaluator); 13] = [
        (
            "a product of normals flushes",
            at_f32!(|Mul, [a, b, _], r| if a.is_normal() && b.is_normal() && r.is_subnormal() => r * 0.0),
        ),
        (
            "a sum of normals flushes",
            at_f32!(|Add | Sub, [a, b, _], r| if a.is_normal() && b.is_normal() && r.is_subnormal() => r * 0.0),
        ),
        (
            "a subnormal factor is zero",
            at_f32!(|Mul, [a, _, _], r| if a.is_subnormal() && r.is_normal() => r * 0.0),
        ),
        ("a difference of zero is negative", at_f32!(|Sub, _, r| if r == 0.0 => -0.0)),
        (
            "infinity times zero is zero",
            at_f32!(|Mul, [a, b, _], r| if r.is_nan() && !(a + b).is_nan() => 0.0),
        ),
        (
            "a product saturates",
            at_f32!(|Mul, [a, b, _], r| if r.is_infinite() && a.is_finite() && b.is_finite() => f32::MAX.copysign(r)),
        ),
        (
            "a tie goes away from zero",
            at_f32!(|Add, [a, b, _], r| if r > 0.0 && (f64::from(a) + f64::from(b)) * 2.0 == f64::from(r) + f64::from(r.next_up()) => r.next_up()),
        ),
        (
            "fma is not fused",
            at_f32!(|Fma, [a, b, c], r| if r.is_normal() && (a * b).is_normal() => a * b + c),
        ),
        (
            "division takes the reciprocal",
            at_f32!(|Div, [a, b, _], r| if r.is_normal() && b.recip().is_normal() => a * b.recip()),
        ),
        ("a root is one too low", at_f32!(|Sqrt, [a, _, _], r| if r.mul_add(r, -a) > 0.0 => r.next_down())),
        (
            "a function is one too high",
            at_f32!(|Exp | Exp2 | Log | Log2 | Sin | Cos | Tan | Tanh | Atan | Erf, _, r| if r.is_normal() => r.next_up()),
        ),
        ("subnormals compare as zero", |op, ty, operands| {
            let flushes = ty == Type::F32 && op.result(ty) == Type::BOOL;
            op.evaluate(ty, operands.map(|bits| if flushes && is_subnormal(bits) { 0 } else { bits }))
        }),
        ("f16 truncates", |op, ty, operands| {
            let right = op.evaluate(ty, operands);
            let grows = || Type::F16.to_f64(right).abs() > ty.to_f64(operands[0]).abs();
            right - u64::from(op == Convert(Type::F16) && ty == Type::F32 && grows())
        }),
    ];
    assert_eq!(
        uncaught(mistakes.map(|(name, evaluator)| evaluating(name, evaluator)).into(), SEEDS),
        [""; 0]
    );
}

/// Replaces each `outer(inner(a, b), c)` on floats by what `rewrite` makes of the positions of the three.
fn rewriting(outer: Op, inner: Op, rewrite: fn(&mut Outline, usize, [usize; 3])) -> Column {
    faulty(outer.info().name, ReferenceBackend::default(), move |outline, _| {
        let types = outline.types().unwrap_or_default();
        for at in (0..types.len().saturating_sub(1)).rev().filter(|&at| types[at].is_some_and(Type::is_float))
        {
            if applies(&outline.entries[at].part, outer) && applies(&outline.entries[at + 1].part, inner) {
                rewrite(outline, at, [at + 2, outline.subtree(at + 2).end, outline.subtree(at + 1).end]);
            }
        }
        Ok(())
    })
}

#[test]
fn fusing_and_cancelling_are_caught() {
    let fusing = rewriting(Op::Add, Op::Mul, |outline, at, [a, _, c]| {
        outline.entries[a..c].iter_mut().for_each(|entry| entry.depth -= 1);
        outline.entries.splice(at..a, [outline.entries[at].clone()]);
        outline.entries[at].part = Part::Term(Head::Apply(Op::Fma));
    });
    let cancelling = rewriting(Op::Sub, Op::Add, |outline, at, [a, b, c]| {
        let name = |at: usize| {
            if let Part::Term(Head::Name(name)) = &outline.entries[at].part { Some(name) } else { None }
        };
        if name(b).is_some() && name(b) == name(c) {
            outline.replace(at, &outline.tree(a));
        }
    });
    assert_eq!(uncaught(vec![fusing, cancelling], SEEDS), [""; 0]);
}

/// A NaN's sign and payload are open, so no program may show them.
#[test]
fn a_backend_with_other_nans_passes() {
    let other_nans: Evaluator = |op, ty, operands| {
        let (bits, result) = (op.evaluate(ty, operands), op.result(ty));
        if result.is_float() && !result.is_vector() && result.to_f64(bits).is_nan() {
            result.mask()
        } else {
            bits
        }
    };
    assert_eq!(uncaught(vec![evaluating("other", other_nans)], SEEDS / 2), ["other"]);
}
