//! Edits of expressions.

use twinlane::ir::internal::{Constant, Head, Kind, Literal, Type};

use super::values::{plain_values, simpler};
use crate::reduce::outline::{Entry, Outline, Part};
use crate::reduce::search::Search;
use crate::reduce::write_out::{repeated, statement, term};

/// How many values are looked at, and how many of the distinct ones are tried.
const WATCHED: usize = 256;
const TRIED: usize = 3;
const MARK: &str = "the value watched: ";
/// In levels of an expression.
const LEAST_SHORTCUT: usize = 4;

/// Replaces each expression, the outer ones first: by zero or one, by an operand of its type, or by
/// a value that it has in a run. Literals become simpler.
pub(super) fn replace(search: &mut Search<'_>) {
    let mut types = search.best.outline.types().unwrap_or_default();
    search.each_position(|search, at| {
        let is_changed =
            types.get(at).copied().flatten().is_some_and(|ty| replace_at(search, at, ty, &types));
        if is_changed {
            types = search.best.outline.types().unwrap_or_default();
        }
        is_changed
    });
}

fn replace_at(search: &mut Search<'_>, at: usize, ty: Type, types: &[Option<Type>]) -> bool {
    let by_any = |search: &mut Search<'_>, values: &[Constant]| {
        values
            .iter()
            .any(|&value| search.attempt(|subject| subject.outline.replace(at, &repeated(ty, value.bits))))
    };
    if let Part::Term(Head::Literal(literal)) = search.best.outline.entries[at].part.clone() {
        let ty = ty.widened().lane();
        let by = |value: Constant| {
            search.attempt(|subject| subject.outline.replace(at, &repeated(ty, value.bits)))
        };
        return literal.fit(ty).is_ok_and(|value| simpler(value).into_iter().any(by));
    }
    // A vector of one literal is as simple as a vector gets, but for that literal.
    let outline = &search.best.outline;
    let is_repeated = !ty.is_scalar()
        && outline.subtree(at).len() == 2
        && matches!(outline.entries[at].part, Part::Term(Head::Construct(_)))
        && matches!(outline.entries[at + 1].part, Part::Term(Head::Literal(_)));
    if is_repeated {
        return false;
    }
    if by_any(search, &plain_values(ty.widened().lane())) {
        return true;
    }
    let inner = [shortcuts(&search.best.outline, at), operands(&search.best.outline, at, types)].concat();
    let by_operand = inner.into_iter().any(|operand| {
        let tree = search.best.outline.tree(operand);
        search.attempt(|subject| subject.outline.replace(at, &tree))
    });
    by_operand || !ty.is_tile() && watch(search, at, ty).is_some_and(|values| by_any(search, &values))
}

/// The terms half of the way down to the deepest one within `at`, a quarter of the way, and so on.
/// Without them a long chain would lose one link a trial.
fn shortcuts(outline: &Outline, at: usize) -> Vec<usize> {
    let depth = |inner: usize| outline.entries[inner].depth - outline.entries[at].depth;
    let deepest = outline.subtree(at).max_by_key(|&inner| depth(inner)).unwrap_or(at);
    let levels =
        (1..).map(|halvings| depth(deepest) >> halvings).take_while(|&level| level >= LEAST_SHORTCUT);
    levels.filter_map(|level| (at..deepest).rfind(|&inner| depth(inner) == level)).collect()
}

/// The nearest terms within `at` that have its type, and its other operands too: where the place
/// takes any type, as a conversion does, they may serve.
fn operands(outline: &Outline, at: usize, types: &[Option<Type>]) -> Vec<usize> {
    let (mut found, mut within) = (Vec::new(), outline.subtree(at));
    within.start += 1;
    while let Some(inner) = within.next() {
        let is_alike = types[inner] == types[at];
        if is_alike || outline.entries[inner].depth == outline.entries[at].depth + 1 {
            found.push(inner);
        }
        if is_alike {
            within.start = outline.subtree(inner).end;
        }
    }
    found
}

/// Some values that the term at `at` has on the reference, found by printing it before its statement.
fn watch(search: &Search<'_>, at: usize, ty: Type) -> Option<Vec<Constant>> {
    let mut subject = search.best.clone();
    let outline = &mut subject.outline;
    // A term of the header is worked out at the start of the body.
    let own = outline.entries[..at].iter().rposition(|entry| matches!(entry.part, Part::Statement(_)));
    let (place, depth) = own.map_or((outline.body() + 1, 1), |at| (at, outline.entries[at].depth));
    let value = if ty.is_vector() { term(Head::Part(0), [outline.tree(at)]) } else { outline.tree(at) };
    let print = statement(Kind::Print(format!("{MARK}{{}}").into()), [value]);
    outline
        .entries
        .splice(place..place, print.into_iter().map(|entry| Entry { depth: entry.depth + depth, ..entry }));

    let (lines, ty) = (search.oracle.printed(&subject)?, ty.lane());
    let texts = lines.iter().filter_map(|line| line.text.strip_prefix(MARK)).take(WATCHED);
    let mut values: Vec<u64> =
        texts.filter_map(|text| Some(Literal::parse(text).ok()?.fit(ty).ok()?.bits)).collect();
    values.retain(|&bits| plain_values(ty).iter().all(|plain| plain.bits != bits));
    values.sort_unstable();
    values.dedup();
    let spread = values.iter().rev().step_by(values.len().div_ceil(TRIED).max(1));
    Some(spread.map(|&bits| Constant { ty, bits }).collect())
}
