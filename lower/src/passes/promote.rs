//! Completes SSA. Translation makes a `Phi` of every read of a variable and a `Feed` of every write;
//! this keeps only the `Phi`s where paths really meet, and the `Feed`s that one of those can see.

use crate::ssa::{Inst, Kernel, Value};

/// What a join holds, as of the instruction `since`.
#[derive(Clone, Copy)]
struct Known {
    value: Value,
    since: Value,
    /// How many blocks were open there.
    depth: usize,
}

#[derive(Clone, Copy, Default)]
struct Join {
    known: Option<Known>,
    /// The last `Feed`, if no `Phi` has read it yet.
    unread_feed: Option<Value>,
    has_phi: bool,
}

pub(super) fn run(kernel: &mut Kernel) {
    if kernel.joins.is_empty() {
        return;
    }
    let (ends, next_feeds) = (kernel.block_ends(), next_feeds(kernel));
    let mut joins = vec![Join::default(); kernel.joins.len()];
    let mut replacements: Vec<Value> = kernel.iter().map(|(value, _)| value).collect();
    let mut kept = vec![true; kernel.items.len()];
    // The `If`, `Else` or loop that starts each open block.
    let mut open: Vec<Value> = Vec::new();
    let mut straight_since = Value(0);
    for here in (0..kernel.items.len() as u32).map(Value) {
        kernel.items[here.index()]
            .inst
            .for_each_operand_mut(|operand| *operand = replacements[operand.index()]);
        let learn = |value| Some(Known { value, since: here, depth: open.len() });
        match kernel[here].inst {
            Inst::Feed { join, value } => {
                let join = &mut joins[join as usize];
                join.known = learn(value);
                if let Some(overwritten) =
                    join.unread_feed.replace(here).filter(|&feed| feed > straight_since)
                {
                    kept[overwritten.index()] = false;
                }
            }
            Inst::Phi(join) => {
                let join = &mut joins[join as usize];
                let still_holds = |known: &Known| {
                    let is_in_scope = known.depth == 0
                        || open.get(known.depth - 1).is_some_and(|&start| start < known.since);
                    let feeds_again = |start: &Value| {
                        kernel[*start].inst.is_loop() && next_feeds[here.index()] < ends[start.index()]
                    };
                    is_in_scope && !open[known.depth..].iter().any(feeds_again)
                };
                if let Some(known) = join.known.filter(still_holds) {
                    replacements[here.index()] = known.value;
                    kept[here.index()] = false;
                    let name = kernel[here].name;
                    let target = &mut kernel.items[known.value.index()].name;
                    *target = target.or(name);
                } else {
                    *join = Join { known: learn(here), unread_feed: None, has_phi: true };
                }
            }
            inst @ (Inst::If(_) | Inst::Else | Inst::For { .. } | Inst::Loop | Inst::End) => {
                open.pop_if(|_| !inst.opens_block());
                open.extend((inst != Inst::End).then_some(here));
                straight_since = here;
            }
            Inst::While(_) => straight_since = here,
            _ => {}
        }
    }
    for (value, item) in kernel.iter() {
        if let Inst::Feed { join, .. } = item.inst {
            kept[value.index()] &= joins[join as usize].has_phi;
        }
    }
    kernel.retain(&kept);
}

/// For each `Phi`, the next `Feed` of its join.
fn next_feeds(kernel: &Kernel) -> Vec<Value> {
    const NEVER: Value = Value(u32::MAX);
    let (mut of_join, mut of_phi) = (vec![NEVER; kernel.joins.len()], vec![NEVER; kernel.items.len()]);
    for (value, item) in kernel.iter().rev() {
        match item.inst {
            Inst::Feed { join, .. } => of_join[join as usize] = value,
            Inst::Phi(join) => of_phi[value.index()] = of_join[join as usize],
            _ => {}
        }
    }
    of_phi
}
