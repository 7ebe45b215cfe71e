//! Removes what no effect depends on: values, joins, private arrays, and whole branches and loops.

use twinlane_ir::internal::Space;

use super::Context;
use crate::ssa::{Inst, Kernel, Value};

/// For each instruction, the others that it needs besides its operands.
struct Needs {
    /// The `If` or loop around it.
    parents: Vec<Option<Value>>,
    /// The next in a list that lives or dies as a whole: the feeds of a join, the writes of a
    /// private array, or the exits of a loop.
    next: Vec<Option<Value>>,
    first_feeds: Vec<Option<Value>>,
    first_writes: Vec<Option<Value>>,
}

pub(super) fn run(kernel: &mut Kernel, context: &Context<'_>) -> bool {
    let length = kernel.items.len();
    let mut needs = Needs {
        parents: vec![None; length],
        next: vec![None; length],
        first_feeds: vec![None; kernel.joins.len()],
        first_writes: vec![None; context.arrays.len()],
    };
    let mut pending = needs.find_effects(kernel, context);
    let mut live = vec![false; length];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        let inst = kernel[value].inst;
        inst.for_each_operand(|operand| pending.push(operand));
        pending.extend(needs.parents[value.index()]);
        pending.extend(needs.next[value.index()]);
        pending.extend(match inst {
            Inst::Phi(join) => needs.first_feeds[join as usize],
            Inst::Load(element) => needs.first_writes[element.array as usize],
            _ => None,
        });
    }
    let mut following = None;
    for (value, item) in kernel.iter().rev() {
        let is_in_live_block = needs.parents[value.index()].is_none_or(|parent| live[parent.index()]);
        live[value.index()] |= match item.inst {
            Inst::End | Inst::Label(_) => is_in_live_block,
            Inst::Else => is_in_live_block && following != Some(Inst::End),
            _ => false,
        };
        if live[value.index()] {
            following = Some(item.inst);
        }
    }
    kernel.retain(&live);
    kernel.items.len() < length
}

impl Needs {
    /// Fills in the tables, and gives the instructions that are needed for their own sake.
    fn find_effects(&mut self, kernel: &Kernel, context: &Context<'_>) -> Vec<Value> {
        let mut effects = Vec::with_capacity(32);
        let mut open: Vec<Value> = Vec::new();
        for (value, item) in kernel.iter() {
            self.parents[value.index()] = open.last().copied();
            let list = match item.inst {
                Inst::Feed { join, .. } => Some(&mut self.first_feeds[join as usize]),
                Inst::Clear(array) => Some(&mut self.first_writes[array as usize]),
                Inst::Store(element, _) if context.arrays[element.array as usize].space == Space::Private => {
                    Some(&mut self.first_writes[element.array as usize])
                }
                Inst::Break | Inst::Continue | Inst::While(_) => open
                    .iter()
                    .rfind(|&&block| kernel[block].inst.is_loop())
                    .map(|block| &mut self.next[block.index()]),
                Inst::Store(..) | Inst::Atomic(..) | Inst::UniformLoad(_) | Inst::Barrier | Inst::Return => {
                    effects.push(value);
                    None
                }
                _ => None,
            };
            self.next[value.index()] = list.and_then(|first| first.replace(value));
            open.pop_if(|_| item.inst == Inst::End);
            open.extend(item.inst.opens_block().then_some(value));
        }
        effects
    }
}
