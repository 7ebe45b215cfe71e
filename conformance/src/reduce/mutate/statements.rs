//! Edits of statements and declarations.

use std::collections::HashSet;
use std::ops::Range;

use twinlane::ir::Ident;
use twinlane::ir::internal::{Head, Kind};

use crate::reduce::outline::{Entry, Outline, Part};
use crate::reduce::search::Search;

/// Drops runs of statements from each block, the outer blocks first.
pub(super) fn drop_runs(search: &mut Search<'_>) {
    search.each_position(|search, block| {
        if let Part::Block = search.best.outline.entries[block].part {
            let count = search.best.outline.children(block).len();
            search.halving(count, |subject, run| drop_run(&mut subject.outline, block, run));
        }
        false
    });
}

/// Keeps the declarations that later statements need, without which few runs could go.
fn drop_run(outline: &mut Outline, block: usize, run: Range<usize>) {
    let mut needed = HashSet::new();
    for (number, at) in outline.children(block).into_iter().enumerate().skip(run.start).rev() {
        let part = &outline.entries[at].part;
        let declared = part.declares().filter(|_| !matches!(part, Part::Statement(Kind::For(..))));
        if declared.is_some_and(|name| needed.remove(name)) || !run.contains(&number) {
            needed.extend(uses(&outline.entries[outline.subtree(at)]));
        } else {
            outline.replace(at, &[]);
        }
    }
}

fn uses(entries: &[Entry]) -> impl Iterator<Item = Ident> {
    entries.iter().flat_map(|entry| entry.part.uses())
}

/// Drops `threads`, the buffers and parameters that nothing uses, and inputs' fixed lengths.
pub(super) fn drop_arguments(search: &mut Search<'_>) {
    let header = &search.best.outline.entries[..search.best.outline.body()];
    let used: HashSet<Ident> = uses(&search.best.outline.entries).collect();
    let is_spare = |&at: &usize| match (header[at].depth, at.checked_sub(1).map(|above| &header[above].part))
    {
        (0, _) => header[at].part.declares().is_none_or(|name| !used.contains(name)),
        (_, Some(Part::Buffer { name, access, .. })) => access.is_input() && used.contains(name),
        _ => false,
    };
    let spare: Vec<usize> = (0..header.len()).filter(is_spare).collect();
    search.halving(spare.len(), |subject, run| {
        spare[run].iter().rev().for_each(|&at| subject.outline.replace(at, &[]));
    });
}

/// Puts one block of an `if`, a loop or a region in its place. A `for` leaves its first value.
pub(super) fn unwrap_blocks(search: &mut Search<'_>) {
    search.each_position(|search, at| {
        let outline = &search.best.outline;
        if !matches!(outline.entries[at].part, Part::Statement(_) | Part::Region { .. }) {
            return false;
        }
        let children = outline.children(at);
        let blocks = children.iter().filter(|&&child| matches!(outline.entries[child].part, Part::Block));
        let forests: Vec<Vec<Entry>> = blocks.map(|&block| unwrapped(outline, at, block)).collect();
        forests.iter().any(|forest| search.attempt(|subject| subject.outline.replace(at, forest)))
    });
}

fn unwrapped(outline: &Outline, at: usize, block: usize) -> Vec<Entry> {
    let mut forest = Vec::new();
    if let Entry { depth, part: Part::Statement(Kind::For(name, _)), .. } = &outline.entries[at] {
        forest.push(Entry::new(*depth, Part::Statement(constant(name))));
        forest.extend_from_slice(&outline.entries[outline.subtree(at + 1)]);
    }
    let statements = &outline.entries[outline.subtree(block)][1..];
    forest.extend(statements.iter().map(|entry| Entry { depth: entry.depth - 2, ..entry.clone() }));
    forest
}

fn constant(name: &Ident) -> Kind {
    Kind::Declare { name: name.clone(), mutable: false, ty: None }
}

/// Makes each statement one of a plainer kind: `x += e` to `x = e`, and that to `let x = e`, which
/// can be inlined. Also keeps a store's value alone, drops a `for`'s step and `unroll`, and shortens messages.
pub(super) fn simplify(search: &mut Search<'_>) {
    search.each_position(|search, at| {
        let Part::Statement(kind) = search.best.outline.entries[at].part.clone() else { return false };
        let plainer = match kind {
            Kind::Assign { name, op: Some(_), part } => Kind::Assign { name, op: None, part },
            Kind::Store { array, op: Some(_), part } => Kind::Store { array, op: None, part },
            Kind::Assign { name, .. } | Kind::Declare { name, mutable: true, .. } => constant(&name),
            Kind::Declare { .. } => Kind::Discard,
            Kind::Store { .. } | Kind::StoreRun(..) => {
                return search.attempt(|subject| {
                    subject.outline.replace(at + 1, &[]);
                    subject.outline.entries[at].part = Part::Statement(constant(&"unused".into()));
                });
            }
            Kind::For(name, Some(_)) => Kind::For(name, None),
            Kind::For(..) => {
                let [_, _, step, _] = search.best.outline.children(at)[..] else { return false };
                return search.attempt(|subject| subject.outline.replace(step, &[]));
            }
            Kind::Print(_) => return shorten_message(search, at, 0, Kind::Print),
            Kind::Assert(_) if search.best.outline.children(at).len() > 1 => {
                return shorten_message(search, at, 1, Kind::Assert);
            }
            _ => return false,
        };
        search.attempt(|subject| subject.outline.entries[at].part = Part::Statement(plainer))
    });
}

/// Drops one of its values, which start at the operand `first`, or else its words.
fn shorten_message(search: &mut Search<'_>, at: usize, first: usize, kind: fn(Ident) -> Kind) -> bool {
    let values = search.best.outline.children(at).split_off(first);
    let bare = |count: usize| Part::Statement(kind(vec!["{}"; count].join(" ").into()));
    values.iter().any(|&value| {
        search.attempt(|subject| {
            subject.outline.replace(value, &[]);
            subject.outline.entries[at].part = bare(values.len() - 1);
        })
    }) || search.attempt(|subject| subject.outline.entries[at].part = bare(values.len()))
}

/// Puts a `let`'s value where it is used, if that makes the program no longer.
pub(super) fn inline(search: &mut Search<'_>) {
    search.each_position(|search, at| {
        let outline = &search.best.outline;
        let Part::Statement(Kind::Declare { name, mutable: false, .. }) = &outline.entries[at].part else {
            return false;
        };
        let value = outline.tree(at + 1);
        let mut places = scope(outline, at, name).collect::<Vec<usize>>();
        places
            .retain(|&at| matches!(&outline.entries[at].part, Part::Term(Head::Name(used)) if used == name));
        (places.len() <= 1 || value.len() == 1)
            && search.attempt(|subject| {
                places.iter().rev().for_each(|&place| subject.outline.replace(place, &value));
                subject.outline.replace(at, &[]);
            })
    });
}

/// What follows the declaration at `at` in its block, up to the end of one that hides it.
fn scope(outline: &Outline, at: usize, name: &Ident) -> Range<usize> {
    let (start, depth) = (outline.subtree(at).end, outline.entries[at].depth);
    let mut end = start;
    while let Some(entry) = outline.entries.get(end).filter(|entry| entry.depth == depth) {
        end = outline.subtree(end).end;
        if matches!(&entry.part, Part::Statement(Kind::Declare { name: other, .. }) if other == name) {
            break;
        }
    }
    start..end
}
