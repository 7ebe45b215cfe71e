//! Finds the accesses of one array that are a constant distance apart, and that could all happen at one place.
//!
//! That place is the first of some loads, or the last of some stores. No two buffers overlap, and another
//! invocation's access in between would be a race, so only this invocation's own use of the array can interfere.

use twinlane_ir::internal::{ArrayId, Effects, Few, Op, Space};

use crate::module::{Function, Globals, Inst, Opcode, Value, Verb};
use crate::passes::sum::{Sum, Terms};

/// These bound the work for one access. The oldest group makes room.
const MOST_OPEN: usize = 48;
const MOST_MEMBERS: usize = 1024;

/// What accesses may be moved across.
const HARMLESS: Effects = Effects::READS_JOIN
    .union(Effects::WRITES_JOIN)
    .union(Effects::FAULTS)
    .union(Effects::CONVERGES)
    .union(Effects::VARIES)
    .union(Effects::MARKS);

/// Loads, or stores, at the same terms and different constants.
pub(super) struct Neighbours {
    pub array: ArrayId,
    pub is_store: bool,
    pub terms: Terms,
    /// Each with its constant, in the order of the code.
    pub members: Few<(u32, Value)>,
    /// The `If` of the outermost shortcut that they are in.
    pub shortcut: Option<Value>,
    pub is_in_loop: bool,
    pub is_cold: bool,
    /// How many blocks are around them.
    depth: usize,
    /// For loads, the constants of the stores at the same terms that may happen after the first.
    crossed: Few<u32>,
}

/// Whether a function may have any. A few accesses of one kind to one array are aligned only by an even factor.
pub(super) fn is_promising(function: &Function) -> bool {
    let (mut seen, mut repeated) = (0u64, 0);
    for inst in function.insts().iter().filter(|inst| inst.has(Effects::READS | Effects::WRITES)) {
        let kind = inst.access().map_or(0, |it| 2 * it.array.raw()) + u32::from(inst.has(Effects::WRITES));
        repeated += seen >> (kind % u64::BITS) & 1;
        seen |= 1 << (kind % u64::BITS);
    }
    repeated >= 6 || (repeated > 0 && function.insts().iter().any(|inst| is_even_step(function, inst)))
}

fn is_even_step(function: &Function, inst: &Inst) -> bool {
    match inst.opcode() {
        Opcode::Apply(Op::Shl, _) => function.constant(inst.operand(1)).is_some(),
        Opcode::Apply(Op::Mul, _) => function.constant(inst.operand(1)).is_some_and(|it| it % 2 == 0),
        Opcode::For { .. } => function.constant(inst.operand(2)).is_some_and(|it| it % 2 == 0),
        _ => false,
    }
}

/// Whether an instruction is the `If` of a shortcut.
#[inline]
pub(super) fn is_shortcut(function: &Function, value: Value) -> bool {
    matches!(function[value].opcode(), Opcode::If)
        && matches!(function[function[value].operand(0)].opcode(), Opcode::Shortcut)
}

/// Those of more than one access, but for those of buffers in cold code: all of it, or the cold arms of shortcuts.
pub(super) fn find(function: &Function, globals: &Globals<'_>, is_cold: bool) -> Vec<Neighbours> {
    let (mut found, mut open) = (Vec::new(), Vec::<Neighbours>::new());
    let mut close = |open: &mut Vec<Neighbours>, ends: &dyn Fn(&Neighbours) -> bool| {
        found.extend(open.extract_if(.., |it| ends(it)).filter(|it| it.members.len() > 1));
    };
    // The instructions that started the open blocks, and how many of those are around a cold arm.
    let (mut blocks, mut cold) = (Few::<Value>::new(), is_cold.then_some(0));
    let is_shortcut = |block: &Value| is_shortcut(function, *block);
    for (value, inst) in function.iter().filter(|(_, inst)| inst.has(!HARMLESS)) {
        let depth = blocks.len();
        let (verb, access) = match inst.opcode() {
            Opcode::Access(verb, access) if verb != Verb::UniformLoad => (verb, access),
            opcode => {
                // A branch may stand between them. Past a loop or a barrier they would only hold registers.
                let is_branch = matches!(opcode, Opcode::If | Opcode::Else | Opcode::End | Opcode::Clear(_));
                close(&mut open, &|it| !is_branch || (inst.has(Effects::CLOSES) && it.depth == depth));
                if matches!(opcode, Opcode::Else) && blocks.last().is_some_and(is_shortcut) {
                    cold.get_or_insert(depth);
                } else if inst.nesting() > 0 {
                    blocks.push(value);
                } else if inst.nesting() < 0 {
                    blocks.pop();
                    cold.take_if(|cold| *cold == depth);
                }
                continue;
            }
        };
        let (id, array, is_store) = (access.array, &globals.arrays[access.array], verb == Verb::Store);
        if array.is_atomic
            || array.element.lanes() > 1
            || !(array.space.is_buffer() || array.space == Space::Shared)
        {
            continue;
        }
        if (cold.is_some() && array.space.is_buffer())
            || inst.ty != array.element.value_type()
            || access.is_addressed
        {
            close(&mut open, &|it| it.array == id);
            continue;
        }
        let Sum { terms, constant } = Sum::of(function, inst.operand(0));
        let constant = constant.wrapping_add(access.offset.into());
        let is_own =
            |it: &Neighbours| (it.array, it.is_store, it.depth) == (id, is_store, depth) && it.terms == terms;
        if array.space.is_writable() {
            // A later load must not go up past this store, nor an earlier store down past this access.
            let conflicts = |it: &Neighbours| match (it.is_store, is_store) {
                _ if it.members.len() + it.crossed.len() >= MOST_MEMBERS => true,
                (false, false) => it.crossed.contains(&constant) && is_own(it),
                (false, true) => it.terms != terms,
                (true, _) => it.terms != terms || it.members.iter().any(|member| member.0 == constant),
            };
            close(&mut open, &|it| it.array == id && conflicts(it));
            let loads = open.iter_mut().filter(|it| is_store && it.array == id && !it.is_store);
            loads.for_each(|it| it.crossed.push(constant));
        }
        if let Some(own) = open.iter().rposition(is_own) {
            open[own].members.push((constant, value));
            continue;
        }
        // Stores that are still open may yet go down past this load.
        let stores = open.iter().filter(|it| !is_store && it.is_store && it.array == id);
        let waiting = stores.flat_map(|it| &it.members).map(|it| it.0).collect();
        open.push(Neighbours {
            array: id,
            is_store,
            terms,
            members: [(constant, value)].into_iter().collect(),
            shortcut: blocks.iter().copied().find(is_shortcut),
            is_in_loop: blocks.iter().any(|&block| function[block].has(Effects::LOOPS)),
            is_cold: cold.is_some(),
            depth,
            crossed: waiting,
        });
        if open.len() > MOST_OPEN {
            let oldest = open[0].members[0];
            close(&mut open, &|it| it.members[0] == oldest);
        }
    }
    close(&mut open, &|_| true);
    found
}
