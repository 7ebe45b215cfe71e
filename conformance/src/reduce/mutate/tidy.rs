//! Edits that change only how a subject reads.

use std::collections::HashMap;

use twinlane::ir::Ident;
use twinlane::ir::internal::{Head, Kind, Literal, verify};

use crate::reduce::outline::{Entry, Outline, Part};
use crate::reduce::search::Search;
use crate::reduce::subject::Subject;

/// Gives each literal outside generic functions its type as a suffix, so that it keeps that wherever it moves.
pub(super) fn add_suffixes(search: &mut Search<'_>) {
    search.attempt(|Subject { outline, .. }| {
        let (types, body) = (outline.types().unwrap_or_default(), outline.body());
        let mut is_generic = false;
        for (entry, ty) in outline.entries.iter_mut().zip(types).skip(body) {
            match (&mut entry.part, ty) {
                (Part::Function { generics, .. }, _) => is_generic = !generics.is_empty(),
                _ if is_generic => {}
                (Part::Term(Head::Literal(literal)), Some(ty)) => {
                    *literal = literal.fit(ty.lane()).map_or(literal.clone(), Literal::Typed);
                }
                (Part::Statement(Kind::Declare { ty, .. }), _) => *ty = None,
                _ => {}
            }
        }
    });
}

/// Drops the suffixes that say nothing, and gives plain bindings and names.
pub(super) fn tidy(search: &mut Search<'_>) {
    let mut outline = search.best.outline.clone();
    let meaning = |outline: &Outline| verify(&outline.program()).ok().map(|verified| verified.steps.clone());
    let meant = meaning(&outline);
    for at in (0..outline.entries.len()).rev().take_while(|_| !search.is_spent()) {
        if let Part::Term(Head::Literal(Literal::Typed(value))) = outline.entries[at].part
            && let Ok(bare) = Literal::parse(&value.to_string())
        {
            let typed = std::mem::replace(&mut outline.entries[at].part, Part::Term(Head::Literal(bare)));
            if meaning(&outline) != meant {
                outline.entries[at].part = typed;
            }
        }
    }
    search.attempt(|subject| subject.outline = outline);

    search.attempt(|subject| {
        let buffers = subject.outline.entries.iter_mut().filter_map(|entry| match &mut entry.part {
            Part::Buffer { binding, .. } => Some(binding),
            _ => None,
        });
        buffers.zip(0..).for_each(|(binding, position)| *binding = position);
    });
    search.attempt(|subject| subject.outline.name = "k".into());
    search.attempt(|subject| {
        let functions = subject.outline.entries.iter_mut().filter_map(|entry| match &mut entry.part {
            Part::Function { name, .. } => Some(name),
            _ => None,
        });
        functions.zip(1..).for_each(|(name, count)| *name = nth_name(&["f", "g", "h"], count));
    });
    let renamings = plain_names(&search.best.outline);
    search
        .halving(renamings.len(), |subject, run| rename(subject, &renamings[run].iter().cloned().collect()));
}

/// Each name that is declared, with a short one that tells what it is.
fn plain_names(outline: &Outline) -> Vec<(Ident, Ident)> {
    let mut renamings: Vec<(Ident, Ident)> = Vec::new();
    let mut taken: HashMap<&str, usize> = HashMap::new();
    for Entry { part, .. } in &outline.entries {
        let Some(name) = part.declares().filter(|name| renamings.iter().all(|(old, _)| old != *name)) else {
            continue;
        };
        let choices: &[&str] = match part {
            Part::Buffer { access, .. } if access.is_writable() => &["out"],
            Part::Buffer { .. } => &["a", "b", "c"],
            Part::Param { .. } => &["p", "q"],
            Part::Statement(Kind::Array { .. } | Kind::Table(..)) => &["t", "u"],
            Part::Statement(Kind::For(..)) => &["i", "j"],
            _ => &["x", "y", "z"],
        };
        let count = taken.entry(choices[0]).and_modify(|count| *count += 1).or_insert(1);
        renamings.push((name.clone(), nth_name(choices, *count)));
    }
    renamings
}

/// Counts from 1.
fn nth_name(choices: &[&str], count: usize) -> Ident {
    choices.get(count - 1).map_or_else(|| format!("{}_{count}", choices[0]).into(), |&plain| plain.into())
}

fn rename(subject: &mut Subject, renamings: &HashMap<Ident, Ident>) {
    let names = (subject.outline.entries.iter_mut().flat_map(|entry| entry.part.names_mut()))
        .chain(subject.arguments.iter_mut().map(|argument| &mut argument.name))
        .chain(subject.checks.iter_mut().map(|check| &mut check.name));
    for name in names {
        *name = renamings.get(name).unwrap_or(name).clone();
    }
}
