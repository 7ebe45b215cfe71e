//! Decides which values are written where they are used, and which get a `let` where they were made.
//!
//! A value moves only down its own block, to its one use, and never past a call that it could tell
//! from. So any two calls whose order matters keep it, whatever the order of operands.

use super::tape::{Call, Construct, Entry, Id};
use crate::argument::BufferAccess;
use crate::expr::Head;

/// An expression of this many operations gets a line of its own.
const LONG_EXPRESSION: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    /// Nothing uses its value, and it has no effect.
    Dropped,
    /// It is written at each use.
    Inlined,
    /// It stays where it was made: a statement, or a value with a `let`.
    Kept,
    /// It stays for its effect alone.
    Unused,
}

/// What an expression may not be moved past. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    Nothing,
    Statements,
    /// Atomics, `uniform_load` and `load_tile`.
    Effects,
    /// Loads from what can be written.
    Loads,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    count: usize,
    is_in_another_block: bool,
}

/// The fate of each entry.
pub(super) fn plan(entries: &[Entry], is_function: bool) -> Vec<Fate> {
    let uses = count_uses(entries);
    let mut fates = vec![Fate::Kept; entries.len()];
    // Of each entry, with all that was inlined into it: its obstacle and its number of operations.
    let mut trees = vec![(Obstacle::Nothing, 0); entries.len()];
    // For each obstacle, the latest entry that is one.
    let mut latest: [Id; 4] = [0; 4];
    for (id, entry) in entries.iter().enumerate() {
        let is_used = uses[id].count > 0;
        if entry.is_header() || !is_used && has_no_effect(&entry.call) {
            fates[id] = Fate::Dropped;
            continue;
        }
        if is_free_to_repeat(entry) {
            fates[id] = Fate::Inlined;
            continue;
        }
        let (mut obstacle, is_itself) = obstacles(entries, id, is_function);
        let mut size =
            usize::from(!matches!(entry.call, Call::Get(_) | Call::Yield | Call::Next(_) | Call::End(_)));
        let mut absorb = |part: (Obstacle, usize)| (obstacle, size) = (obstacle.max(part.0), size + part.1);
        // A place that is passed is read in its turn, so no atomic may move in after it.
        let takes_place = entry.operands.iter().any(|&operand| is_place(&entries[operand].call));
        for &operand in &entry.operands {
            let (tree, made) = (trees[operand], &entries[operand]);
            let is_only_use = uses[operand].count == 1 && !uses[operand].is_in_another_block;
            let is_clear = latest[tree.0 as usize] <= operand && !(takes_place && tree.0 == Obstacle::Loads);
            if is_only_use && is_clear && may_move(made) && tree.1 < LONG_EXPRESSION {
                fates[operand] = Fate::Inlined;
                absorb(tree);
            }
        }
        // An expression's opener gathers its blocks, each of which ends with its `Yield`.
        if let Call::Next(opener) | Call::End(opener) = entry.call
            && is_expression(entries, id)
        {
            absorb(trees[opener]);
            absorb(trees[id - 1]);
            trees[opener] = (obstacle, size);
        }
        trees[id] = (obstacle, size);
        if let Some(first) = is_itself {
            latest[first as usize..].fill(id);
        }
        if !is_used {
            fates[id] = Fate::Unused;
        }
    }
    fates
}

/// Counts only the uses by what stays, and none by launch expressions.
fn count_uses(entries: &[Entry]) -> Vec<Uses> {
    let mut uses = vec![Uses::default(); entries.len()];
    for (id, entry) in entries.iter().enumerate().rev() {
        if entry.is_header() || uses[id].count == 0 && has_no_effect(&entry.call) {
            continue;
        }
        for &operand in &entry.operands {
            uses[operand].count += 1;
            uses[operand].is_in_another_block |= entries[operand].block != entry.block;
        }
    }
    uses
}

fn has_no_effect(call: &Call) -> bool {
    matches!(
        call,
        Call::Leaf(_) | Call::Len(_) | Call::Term(_) | Call::Get(_) | Call::Load(_) | Call::LoadRun(..)
    ) || is_place(call)
}

fn is_place(call: &Call) -> bool {
    matches!(call, Call::Reference(_) | Call::Element(_) | Call::PartOf(_))
}

/// A place takes in no operand, so each of its indices is worked out where it was written.
fn is_free_to_repeat(entry: &Entry) -> bool {
    match entry.call {
        Call::Param(_) | Call::Counter => true,
        Call::Leaf(_) | Call::Len(_) => entry.name.is_none(),
        ref call => is_place(call),
    }
}

/// A call may change variables, which no expression does. A type that is claimed is checked by a `let`.
fn may_move(entry: &Entry) -> bool {
    entry.name.is_none()
        && !is_call_with_effect(&entry.call)
        && !matches!(entry.call, Call::Function { claimed: Some(_), .. })
}

fn is_call_with_effect(call: &Call) -> bool {
    matches!(call, Call::Function { function, .. } if function.0.summary.has_effect)
}

/// Whether this entry opens, goes on with or ends an `&&`, an `||` or an `if` that has a value.
fn is_expression(entries: &[Entry], id: Id) -> bool {
    let opener = if let Call::Next(opener) | Call::End(opener) = entries[id].call { opener } else { id };
    matches!(entries[opener].call, Call::Open(Construct::Lazy(_) | Construct::Choice(_)))
}

/// What this call may not pass, and the obstacle that it is itself.
fn obstacles(entries: &[Entry], id: Id, is_function: bool) -> (Obstacle, Option<Obstacle>) {
    let is_constant = |array: Id| {
        matches!(entries[array].call, Call::Buffer { access: BufferAccess::ReadOnly, .. } | Call::Table(_))
    };
    match entries[id].call {
        // Lanes may leave at a statement.
        Call::Term(Head::Apply(op)) if op.is_group() => (Obstacle::Statements, None),
        Call::Get(_) => (Obstacle::Statements, None),
        // It could move further, but a load that is written early is meant to start early. In a function,
        // what is only read may be written under another name.
        Call::Load(at) | Call::LoadRun(at, _) if is_constant(at.array) && !is_function => {
            (Obstacle::Statements, None)
        }
        Call::Load(_) | Call::LoadRun(..) => (Obstacle::Effects, Some(Obstacle::Loads)),
        ref call @ Call::Function { .. } if !is_call_with_effect(call) => {
            (Obstacle::Effects, Some(Obstacle::Loads))
        }
        Call::Atomic(..) | Call::UniformLoad(_) | Call::LoadTile(..) => {
            (Obstacle::Loads, Some(Obstacle::Effects))
        }
        Call::Leaf(_) | Call::Len(_) | Call::Term(_) | Call::Yield => (Obstacle::Nothing, None),
        _ if is_expression(entries, id) => (Obstacle::Nothing, None),
        _ => (Obstacle::Nothing, Some(Obstacle::Statements)),
    }
}
