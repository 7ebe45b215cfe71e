//! Makes a barrier order the accesses to buffers.
//!
//! WGSL promises that it does. In SPIR-V it orders only the accesses that are atomic or to a `Coherent`
//! buffer, and naga, unlike Tint, does not add that decoration by itself.

use twinlane_ir::internal::{Array, ArrayId, Builtin, Effects, IndexVec, Op, Space, Type, table};
use twinlane_lower::module::{Function, Globals, Inst, Module, Opcode, Value};

use super::orders_memory;

/// How the text makes a buffer coherent within a workgroup.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coherence {
    /// The compiler or the device sees to it.
    Given,
    /// By naga's `@coherent`, which needs wgpu's feature `MEMORY_DECORATION_COHERENT`.
    Attribute,
    /// Each access is atomic, which needs no feature.
    Atomics,
}

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>, coherence: Coherence) {
    if coherence == Coherence::Given {
        return;
    }
    let with_barriers =
        functions.iter().filter(|it| it.may_have(Effects::SYNCHRONISES) && it.routine.is_none());
    let mut ordered: Vec<ArrayId> =
        with_barriers.flat_map(|function| ordered_buffers(function, globals)).collect();
    ordered.sort_unstable();
    ordered.dedup();
    if coherence == Coherence::Atomics {
        ordered.drain(..).for_each(|array| globals.arrays.to_mut()[array].is_atomic = true);
    }
    globals.plan.features.coherent = !ordered.is_empty();
    globals.coherent = ordered;
}

/// What a function does with one array.
#[derive(Clone, Copy, Default)]
struct Use {
    is_written: bool,
    /// Whether two invocations of a workgroup may touch one element.
    is_contended: bool,
    /// How the index of its first access is worked out.
    index: Option<Inst>,
    /// How many barriers may have come before its first access, and before its last.
    barriers: Option<[u32; 2]>,
}

impl Use {
    fn touch_after(&mut self, barriers: u32) {
        let [first, last] = self.barriers.unwrap_or([barriers; 2]);
        self.barriers = Some([first.min(barriers), last.max(barriers)]);
    }

    fn is_ordered(&self) -> bool {
        self.is_written && self.is_contended && self.barriers.is_some_and(|[first, last]| first < last)
    }
}

fn has_plain_accesses(array: &Array) -> bool {
    array.space == Space::WriteBuffer && !array.is_atomic && !array.element.is_packed()
}

/// How a value differs between the invocations of a workgroup that is a line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spread {
    /// All have the same, throughout the launch.
    Same,
    /// Each has one that no other has, throughout the launch.
    Own,
    Unknown,
}

/// That of each value.
fn spreads(function: &Function) -> IndexVec<Value, Spread> {
    use Spread::{Own, Same, Unknown};
    let mut spreads = IndexVec::with_capacity(function.insts().len());
    for inst in function.insts() {
        let of = |at: usize| spreads[inst.operand(at)];
        spreads.push(match inst.opcode() {
            Opcode::Constant(_) | Opcode::Argument(_) => Same,
            Opcode::Builtin(Builtin::WorkgroupId(_) | Builtin::NumWorkgroups(_)) => Same,
            Opcode::Builtin(Builtin::GlobalId(0) | Builtin::LocalId(0)) => Own,
            Opcode::Apply(op, Type::U32) if !op.is_subgroup() && (0..op.arity()).all(|at| of(at) == Same) => {
                Same
            }
            Opcode::Apply(Op::Add | Op::Sub, Type::U32)
                if matches!((of(0), of(1)), (Same, Own) | (Own, Same)) =>
            {
                Own
            }
            _ => Unknown,
        });
    }
    spreads
}

/// Those in which a barrier of an entry point may order plain accesses of two invocations.
fn ordered_buffers(function: &Function, globals: &Globals<'_>) -> impl Iterator<Item = ArrayId> {
    let (is_line, spreads) = (globals.workgroup_size()[1..] == [1, 1], spreads(function));
    let mut uses: IndexVec<ArrayId, Use> = table(Use::default(), globals.arrays.len());
    let (mut barriers, mut depth) = (0, 0);
    // The depth of the outermost loop that is open, the barriers before it, and the arrays touched in it.
    let mut outer_loop: Option<(i32, u32, Vec<ArrayId>)> = None;
    // For each open shortcut, its depth, and the barriers before its other arm starts or ends.
    let mut shortcuts: Vec<(i32, u32)> = Vec::new();
    for inst in function.insts() {
        // All of a workgroup takes one arm of a shortcut that has barriers.
        match (inst.opcode(), shortcuts.last_mut().filter(|(inside, _)| *inside == depth)) {
            (Opcode::If, _) if function[inst.operand(0)].opcode() == Opcode::Shortcut => {
                shortcuts.push((depth + 1, barriers))
            }
            (Opcode::Else, Some((_, other))) => std::mem::swap(other, &mut barriers),
            (Opcode::End, Some((_, other))) => {
                barriers = barriers.max(*other);
                shortcuts.pop();
            }
            _ => {}
        }
        let earlier = barriers;
        barriers += u32::from(orders_memory(inst, globals));
        if inst.has(Effects::LOOPS) {
            outer_loop.get_or_insert((depth, barriers, Vec::new()));
        }
        depth += inst.nesting();
        // An access in a loop may come after all of that loop's barriers.
        if let Some((.., touched)) = outer_loop.take_if(|(start, ..)| *start == depth) {
            touched.into_iter().for_each(|array| uses[array].touch_after(barriers));
        }
        if !inst.has(Effects::READS | Effects::WRITES) {
            continue;
        }
        for (array, effects) in globals.touched(inst) {
            let it = &mut uses[array];
            it.is_written |= effects.contains(Effects::WRITES);
            // A call may touch any element, on either side of its own barriers.
            let is_single =
                inst.access().is_some() && inst.ty.lanes() == globals.arrays[array].element.lanes();
            let own =
                is_single.then(|| inst.operand(0)).filter(|&index| is_line && spreads[index] == Spread::Own);
            it.is_contended |=
                own.is_none_or(|index| !it.index.get_or_insert(function[index]).is_same(&function[index]));
            // In a loop, it may also come before all of the loop's barriers.
            it.touch_after(outer_loop.as_mut().map_or(earlier, |(_, before, touched)| {
                touched.push(array);
                *before
            }));
            it.touch_after(barriers);
        }
    }
    // The status buffer is past the program's arrays, and only the host reads it.
    globals
        .program
        .arrays
        .indices()
        .filter(move |&it| has_plain_accesses(&globals.arrays[it]) && uses[it].is_ordered())
}
