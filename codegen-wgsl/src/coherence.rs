//! Makes a barrier order the accesses to buffers.
//!
//! WGSL promises that it does. In SPIR-V it orders only the accesses that are atomic or to a `Coherent`
//! buffer, and naga, unlike Tint, does not add that decoration by itself.

use twinlane_ir::internal::{Array, Builtin, Op, Space, Type};
use twinlane_lower::ssa::{Inst, Kernel, Module};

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

/// The buffers in which a barrier may order plain accesses of two invocations, by ascending position.
pub(crate) fn ordered_buffers(module: &Module<'_>) -> Vec<usize> {
    let with_barriers =
        module.kernels.iter().filter(|kernel| kernel.items.iter().any(|it| is_barrier(it.inst)));
    let mut ordered: Vec<usize> = with_barriers.flat_map(|kernel| ordered_in(module, kernel)).collect();
    ordered.sort_unstable();
    ordered.dedup();
    ordered
}

fn is_barrier(inst: Inst) -> bool {
    matches!(inst, Inst::Barrier | Inst::UniformLoad(_))
}

/// What a kernel does with one array.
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
        self.barriers.get_or_insert([barriers; 2])[1] = barriers;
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
fn spreads(kernel: &Kernel) -> Vec<Spread> {
    use Spread::{Own, Same, Unknown};
    let mut spreads = Vec::with_capacity(kernel.items.len());
    for item in &kernel.items {
        spreads.push(match item.inst {
            Inst::Constant(_) | Inst::Argument(_) => Same,
            Inst::Builtin(Builtin::WorkgroupId(_) | Builtin::NumWorkgroups(_)) => Same,
            Inst::Builtin(Builtin::GlobalId(0) | Builtin::LocalId(0)) => Own,
            Inst::Apply { op, ty: Type::U32, operands } if !op.is_subgroup() => {
                let of = |at: usize| spreads[operands[at].index()];
                match op {
                    _ if (0..op.arity()).all(|at| of(at) == Same) => Same,
                    Op::Add | Op::Sub if matches!((of(0), of(1)), (Same, Own) | (Own, Same)) => Own,
                    _ => Unknown,
                }
            }
            _ => Unknown,
        });
    }
    spreads
}

fn ordered_in(module: &Module<'_>, kernel: &Kernel) -> impl Iterator<Item = usize> {
    let is_line = module.plan.signature.workgroup_size[1..] == [1, 1];
    let spreads = spreads(kernel);
    let mut uses = vec![Use::default(); module.arrays.len()];
    let (mut barriers, mut depth) = (0, 0);
    // The depth of the outermost loop that is open, the barriers before it, and the arrays touched in it.
    let mut outer_loop: Option<(u32, u32, Vec<usize>)> = None;
    for inst in kernel.items.iter().map(|item| item.inst) {
        if is_barrier(inst) {
            barriers += 1;
        } else if inst.opens_block() {
            if inst.is_loop() {
                outer_loop.get_or_insert((depth, barriers, Vec::new()));
            }
            depth += 1;
        } else if inst == Inst::End {
            depth -= 1;
            // An access in a loop may come after all of that loop's barriers.
            if let Some((.., touched)) = outer_loop.take_if(|(start, ..)| *start == depth) {
                touched.into_iter().for_each(|array| uses[array].touch_after(barriers));
            }
        } else if let Some(element) = inst.element() {
            let it = &mut uses[element.array.index()];
            it.is_written |= !matches!(inst, Inst::Load(_));
            let index = kernel[element.index].inst;
            let is_own = is_line && spreads[element.index.index()] == Spread::Own;
            it.is_contended |= !is_own || *it.index.get_or_insert(index) != index;
            // It may also come before all of them.
            it.touch_after(outer_loop.as_mut().map_or(barriers, |(_, before, touched)| {
                touched.push(element.array.index());
                *before
            }));
        }
    }
    // The status buffer is past the program's arrays, and only the host reads it.
    (0..module.program.arrays.len())
        .filter(move |&array| has_plain_accesses(&module.arrays[array]) && uses[array].is_ordered())
}
