//! Removes what no effect depends on: values, joins, private arrays, and whole branches and `for`s.

use twinlane_ir::internal::Space;

use super::Context;
use crate::ssa::{Inst, Kernel, Value};

/// What an instruction needs besides its operands. Where it needs nothing, it names itself.
#[derive(Clone, Copy)]
struct Needs {
    /// The `If` or loop around it.
    parent: Value,
    /// The next in a list that lives or dies as a whole: the feeds of a join, the writes of a
    /// private array, or the exits of a loop.
    next: Value,
}

struct Liveness {
    live: Vec<bool>,
    needs: Vec<Needs>,
    /// The start of the list of each join, and then of each array.
    lists: Vec<Option<Value>>,
    /// Instructions that came alive after the walk backwards had passed them.
    late: Vec<Value>,
}

/// Gives whether it removed anything.
pub(super) fn run(kernel: &mut Kernel, context: &Context<'_>) -> bool {
    let length = kernel.items.len();
    let mut liveness = Liveness {
        live: vec![false; length],
        needs: Vec::with_capacity(length),
        lists: vec![None; kernel.joins.len() + context.arrays.len()],
        late: Vec::new(),
    };
    liveness.find_effects(kernel, context);
    for position in (0..length as u32).rev().map(Value) {
        let mut next = Some(position).filter(|position| liveness.live[position.index()]);
        while let Some(value) = next {
            liveness.follow(kernel, value, position);
            next = liveness.late.pop();
        }
    }
    let Liveness { mut live, needs, .. } = liveness;
    let mut is_before_end = false;
    for ((value, item), needs) in kernel.iter().rev().zip(needs.iter().rev()) {
        if matches!(item.inst, Inst::End | Inst::Label(_))
            || (matches!(item.inst, Inst::Else) && !is_before_end)
        {
            live[value.index()] = needs.parent == value || live[needs.parent.index()];
        }
        if live[value.index()] {
            is_before_end = matches!(item.inst, Inst::End);
        }
    }
    kernel.retain(&live);
    kernel.items.len() < length
}

impl Liveness {
    /// Fills in the tables, and marks the instructions that are needed for their own sake.
    fn find_effects(&mut self, kernel: &Kernel, context: &Context<'_>) {
        let (joins, mut parent) = (kernel.joins.len(), None);
        let outer =
            |needs: &[Needs], block: Value| Some(needs[block.index()].parent).filter(|&outer| outer != block);
        for (value, item) in kernel.iter() {
            let mut needs = Needs { parent: parent.unwrap_or(value), next: value };
            let mut enlist = |list: usize| needs.next = self.lists[list].replace(value).unwrap_or(value);
            match item.inst {
                Inst::Feed { join, .. } => enlist(join as usize),
                Inst::Clear(array) => enlist(joins + array.index()),
                Inst::Store(element, _) if context.arrays[element.array.index()].space == Space::Private => {
                    enlist(joins + element.array.index());
                }
                Inst::Break | Inst::Continue | Inst::While(_) => {
                    let mut blocks = std::iter::successors(parent, |&block| outer(&self.needs, block));
                    if let Some(left) = blocks.find(|&block| kernel[block].inst.is_loop()) {
                        needs.next = std::mem::replace(&mut self.needs[left.index()].next, value);
                    }
                }
                Inst::Store(..) | Inst::Atomic(..) | Inst::UniformLoad(_) | Inst::Barrier | Inst::Return => {
                    self.live[value.index()] = true;
                }
                Inst::If(_) | Inst::For { .. } => parent = Some(value),
                // A `while` may never end, and then nothing after it happens.
                Inst::Loop => (parent, self.live[value.index()]) = (Some(value), true),
                Inst::End => parent = parent.and_then(|block| outer(&self.needs, block)),
                _ => {}
            }
            self.needs.push(needs);
        }
    }

    /// Marks all that `value` needs, with the walk at `position`.
    #[inline]
    fn follow(&mut self, kernel: &Kernel, value: Value, position: Value) {
        let mut mark = |needed: Value| {
            if !std::mem::replace(&mut self.live[needed.index()], true) && needed > position {
                self.late.push(needed);
            }
        };
        let (inst, Needs { parent, next }) = (&kernel[value].inst, self.needs[value.index()]);
        inst.for_each_operand(&mut mark);
        mark(parent);
        mark(next);
        let list = match inst {
            Inst::Phi(join) => self.lists[*join as usize],
            Inst::Load(element) => self.lists[kernel.joins.len() + element.array.index()],
            _ => None,
        };
        list.into_iter().for_each(mark);
    }
}
