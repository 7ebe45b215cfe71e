//! Decides which reads of a variable become a `Phi`, where paths really meet, and which writes
//! become a `Feed`, since one of those can see them. Any other read is the value last written.

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{Few, IndexVec, Step, StepId, VariableId, Verified};

use crate::module::JoinId;

/// What becomes of a `Read` or a `Write`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    /// A `Phi` or a `Feed` of this join.
    Join(JoinId),
    /// A read that gives the value of this step.
    Forwarded(StepId),
    /// A write that no `Phi` sees.
    Dropped,
}

#[derive(Default)]
pub(super) struct Promotion {
    /// For each of the steps, by its position among them. It is empty if there are no variables.
    pub fates: Vec<Fate>,
    /// Each join's variable, and whether its declaration is among the steps.
    pub joins: IndexVec<JoinId, (VariableId, bool)>,
}

/// What a variable holds, as of the position `since`.
#[derive(Clone, Copy)]
struct Known {
    value: StepId,
    since: usize,
    /// How many blocks were open there.
    depth: usize,
}

#[derive(Default)]
struct Variable {
    known: Option<Known>,
    /// The last write, if no `Phi` has read it yet.
    unread_write: Option<usize>,
    is_declared: bool,
    join: Option<JoinId>,
}

/// `ids` are the steps of one launch.
pub(super) fn run(program: &Verified, ids: impl Iterator<Item = StepId>) -> Promotion {
    if program.variables.is_empty() {
        return Promotion::default();
    }
    let ids: Vec<StepId> = ids.collect();
    let steps = || ids.iter().map(|&id| &program.steps[id]).enumerate();
    // A launch may have few of the program's variables, so these tables are hashed.
    let room = program.variables.len().min(ids.len() / 4);
    let ahead = look_ahead(steps(), room);
    let mut promotion = Promotion { fates: vec![Fate::Dropped; ids.len()], joins: IndexVec::new() };
    let mut variables: FxHashMap<VariableId, Variable> =
        FxHashMap::with_capacity_and_hasher(room, Default::default());
    // Where each open block starts, and for a loop, where it ends.
    let mut open: Few<(usize, u32)> = Few::new();
    let (mut straight_since, mut writes) = (0, Few::<_, 16>::new());
    for (here, step) in steps() {
        let learn = |value| Some(Known { value, since: here, depth: open.len() });
        match *step {
            Step::Write { variable: id, value } => {
                let variable = variables.entry(id).or_default();
                variable.known = learn(value);
                variable.is_declared |= ids[here] == program.declarations[id];
                match variable.unread_write.replace(writes.len()) {
                    Some(earlier) if earlier >= straight_since => writes[earlier] = None,
                    _ => {}
                }
                writes.push(Some((here, id)));
            }
            Step::Read(id) => {
                let variable = variables.entry(id).or_default();
                let still_holds = |known: &Known| {
                    let is_in_scope = known.depth == 0
                        || open.get(known.depth - 1).is_some_and(|&(start, _)| start < known.since);
                    is_in_scope && open[known.depth..].iter().all(|&(_, loop_end)| ahead[here] >= loop_end)
                };
                promotion.fates[here] = match variable.known.filter(still_holds) {
                    Some(known) => Fate::Forwarded(known.value),
                    None => {
                        (variable.known, variable.unread_write) = (learn(ids[here]), None);
                        Fate::Join(
                            *variable
                                .join
                                .get_or_insert_with(|| promotion.joins.push((id, variable.is_declared))),
                        )
                    }
                };
            }
            Step::For { .. } | Step::Loop | Step::If { .. } | Step::Lazy { .. } | Step::Else | Step::End => {
                if !step.opens_block() {
                    open.pop();
                }
                let is_loop = matches!(step, Step::For { .. } | Step::Loop);
                if *step != Step::End {
                    open.push((here, if is_loop { ahead[here] } else { 0 }));
                }
                straight_since = writes.len();
            }
            Step::While { .. } | Step::Break | Step::Continue | Step::Return => straight_since = writes.len(),
            _ => {}
        }
    }
    for (position, variable) in writes.into_iter().flatten() {
        promotion.fates[position] = variables[&variable].join.map_or(Fate::Dropped, Fate::Join);
    }
    promotion
}

/// For each read, the position of the variable's next write; for each block, that of its end.
fn look_ahead<'a>(
    steps: impl DoubleEndedIterator<Item = (usize, &'a Step)> + ExactSizeIterator,
    room: usize,
) -> Vec<u32> {
    let mut ahead = vec![u32::MAX; steps.len()];
    let (mut next_writes, mut ends) =
        (FxHashMap::with_capacity_and_hasher(room, Default::default()), Few::<_>::new());
    for (here, step) in steps.rev() {
        match *step {
            Step::Write { variable, .. } => _ = next_writes.insert(variable, here as u32),
            Step::Read(variable) => ahead[here] = next_writes.get(&variable).copied().unwrap_or(u32::MAX),
            Step::End => ends.push(here as u32),
            _ if step.opens_block() => ahead[here] = ends.pop().unwrap_or(u32::MAX),
            _ => {}
        }
    }
    ahead
}
