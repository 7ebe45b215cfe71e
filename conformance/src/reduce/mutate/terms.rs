//! Edits of expressions.

use twinlane::ir::internal::{Builtin, Constant, Head, Kind, Literal, Op, Type};
use twinlane::ir::{BufferAccess, Ident};

use super::values::{plain_values, simpler};
use crate::reduce::outline::{Entry, Outline, Part};
use crate::reduce::search::Search;
use crate::reduce::subject::elements;

/// How many invocations' values are looked at, and how many of the distinct ones are tried.
const WATCHED: u32 = 64;
const TRIED: usize = 3;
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
            .any(|&value| search.attempt(|subject| subject.outline.replace(at, &[literal(0, value)])))
    };
    if let Part::Term(Head::Literal(literal)) = &search.best.outline.entries[at].part {
        return literal.fit(ty).is_ok_and(|value| by_any(search, &simpler(value)));
    }
    if by_any(search, &plain_values(ty)) {
        return true;
    }
    let inner = [shortcuts(&search.best.outline, at), operands(&search.best.outline, at, types)].concat();
    let by_operand = inner.into_iter().any(|operand| {
        let tree = search.best.outline.entries[search.best.outline.subtree(operand)].to_vec();
        search.attempt(|subject| subject.outline.replace(at, &tree))
    });
    by_operand || watch(search, at, ty).is_some_and(|values| by_any(search, &values))
}

fn literal(depth: usize, value: Constant) -> Entry {
    Entry { depth, part: Part::Term(Head::Literal(Literal::Typed(value))) }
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

/// Some values that the term at `at` has on the reference, found by storing it to a new output.
fn watch(search: &Search<'_>, at: usize, ty: Type) -> Option<Vec<Constant>> {
    let mut subject = search.best.clone();
    let outline = &mut subject.outline;
    let term = outline.entries[outline.subtree(at)].to_vec();
    // A term of the header is worked out at the start of the body.
    let statement = outline.entries[..at].iter().rposition(|entry| matches!(entry.part, Part::Statement(_)));
    let (place, depth) = statement.map_or((outline.body() + 1, 1), |at| (at, outline.entries[at].depth));

    let (name, count) = (Ident::from("the values watched"), Constant { ty: Type::U32, bits: WATCHED.into() });
    let store = [
        Entry { depth, part: Part::Statement(Kind::Store { array: name.clone(), op: None, part: None }) },
        Entry { depth: depth + 1, part: Part::Term(Head::Apply(Op::Rem)) },
        Entry { depth: depth + 2, part: Part::Term(Head::Builtin(Builtin::GlobalId(0))) },
        literal(depth + 2, count),
        literal(depth + 1, count),
    ];
    let value = place + store.len() - 1;
    outline.entries.splice(place..place, store);
    outline.replace(value, &term);
    let part =
        Part::Buffer { name, binding: u16::MAX.into(), access: BufferAccess::Output, element: ty.into() };
    outline.entries.splice(..0, [Entry { depth: 0, part }, literal(1, count)]);

    let mut values = elements(ty.into(), search.oracle.results(&subject)?.first()?);
    values.retain(|&bits| plain_values(ty).iter().all(|plain| plain.bits != bits));
    values.sort_unstable();
    values.dedup();
    let spread = values.iter().rev().step_by(values.len().div_ceil(TRIED).max(1));
    Some(spread.map(|&bits| Constant { ty, bits }).collect())
}
