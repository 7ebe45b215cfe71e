//! Finds the shared arrays that must start as zeros: those that may be read where nothing was written.
//!
//! A read is safe if its invocation has stored there, or if a barrier comes before it on every path, and before
//! that, stores to all that it can reach. `stored.rs` finds what a store surely writes, and `reached.rs` what
//! a read may reach.
//!
//! Each routine is looked at once, as if it were a kernel. A barrier in it shows that all have called it.

mod reached;
mod stored;

use std::cell::Cell;
use std::rc::Rc;

use twinlane_ir::internal::{ArrayId, Effects, Few, IndexVec, RoutineId, Space, table};

use super::paths::{Block, is_covered_by};
use crate::module::{Function, Globals, Inst, Module, Opcode, Value, Verb, callees_first};
use crate::target::Target;

/// These bound the work for one function: the stores that are followed, and the numbers that are worked out.
const MOST_WRITES: usize = 128;
const MOST_WORK: usize = 1 << 19;
/// How many operations deep an index is looked into.
const DEPTH: u32 = 20;

#[derive(Clone)]
struct Write {
    array: ArrayId,
    source: Source,
    /// How many blocks must be open for it to have happened.
    depth: usize,
    /// The depth of the barrier that has followed it.
    barrier: Option<usize>,
}

#[derive(Clone)]
enum Source {
    /// With the blocks around it that have ended, the innermost first.
    Store(Value, Few<Block, 4>),
    /// A routine, with a flag for each element.
    Call(Rc<[bool]>),
}

/// What a function does with shared memory, for its callers.
#[derive(Clone, Default)]
struct Summary {
    /// The arrays that it may read where it has not written.
    unwritten: Vec<ArrayId>,
    /// What it surely does before it returns.
    writes: Vec<Write>,
    has_barrier: bool,
}

/// What indices are worked out from.
struct Setting<'a> {
    function: &'a Function,
    globals: &'a Globals<'a>,
    /// The size of a subgroup, if each is so many consecutive invocations.
    subgroup_size: Option<u32>,
    work_left: Cell<usize>,
}

impl Setting<'_> {
    /// `None` once there has been too much.
    fn spend(&self, work: usize) -> Option<()> {
        self.work_left.set(self.work_left.get().checked_sub(work.saturating_add(16))?);
        Some(())
    }
}

struct Walk<'a> {
    setting: Setting<'a>,
    /// Each open block, with the number of jumps before it.
    open: Few<(Block, u32)>,
    jumps: u32,
    writes: Vec<Write>,
    /// For some arrays, the elements that a barrier has followed the writing of; `None` for all.
    seen: Few<(ArrayId, Option<Vec<bool>>), 4>,
    /// Whether there has been one outside all blocks.
    has_barrier: bool,
}

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>, target: &dyn Target) {
    if functions.iter().all(|function| function.zeroed.is_empty()) {
        return;
    }
    let is_named = globals.program.signature.subgroup_size.is_some();
    let subgroup_size = globals.subgroup_size().filter(|&size| is_named || target.has_subgroups_of(size));
    let mut routines: IndexVec<RoutineId, Summary> = table(Summary::default(), globals.routines.len());
    for function in callees_first(functions).filter(|it| it.routine.is_some() || !it.zeroed.is_empty()) {
        let found =
            summary(Setting { function, globals, subgroup_size, work_left: MOST_WORK.into() }, &routines);
        match function.routine {
            Some(id) => routines[id] = found,
            None => function.zeroed = found.unwritten,
        }
    }
}

fn summary(setting: Setting<'_>, routines: &IndexVec<RoutineId, Summary>) -> Summary {
    let Setting { function, globals, .. } = setting;
    let (mut unwritten, mut at_first_return) = (Vec::new(), None);
    let mut walk = Walk {
        setting,
        open: Few::new(),
        jumps: 0,
        writes: Vec::new(),
        seen: Few::new(),
        has_barrier: false,
    };
    for (value, inst) in function.iter().filter(|(_, inst)| !inst.can_move()) {
        if let Opcode::CallRoutine(_, id) = inst.opcode() {
            unwritten.extend(routines[id].unwritten.iter().filter(|&&array| walk.seen(array).is_some()));
            walk.call(&routines[id]);
            continue;
        }
        if inst.opcode() == Opcode::Return {
            at_first_return.get_or_insert_with(|| walk.surely_done());
        }
        walk.follow(value, inst);
        let Some(array) = inst.opcode().array() else { continue };
        if globals.space(array) != Space::Shared || unwritten.last() == Some(&array) {
            continue;
        }
        if let Opcode::Access(Verb::Store, _) = inst.opcode() {
            walk.add(array, Source::Store(value, Few::new()), false);
        } else if inst.has(Effects::READS) && !walk.is_written(array, inst) {
            unwritten.push(array);
        }
    }
    unwritten.sort_unstable();
    unwritten.dedup();
    Summary { unwritten, ..at_first_return.unwrap_or_else(|| walk.surely_done()) }
}

impl Write {
    /// The store, if the block at `depth` surely runs it once.
    fn plain_store(&self) -> Option<Value> {
        match &self.source {
            Source::Store(store, blocks) => blocks.is_empty().then_some(*store),
            Source::Call(_) => None,
        }
    }
}

impl Walk<'_> {
    fn add(&mut self, array: ArrayId, source: Source, has_barrier: bool) {
        let depth = self.open.len();
        if self.writes.len() < MOST_WRITES {
            self.writes.push(Write { array, source, depth, barrier: has_barrier.then_some(depth) });
        }
    }

    fn pass_barrier(&mut self) {
        self.has_barrier |= self.open.is_empty();
        for write in self.writes.iter_mut().filter(|write| write.barrier.is_none()) {
            write.barrier = Some(self.open.len());
            self.seen.retain(|(array, part)| *array != write.array || part.is_none());
        }
    }

    fn call(&mut self, routine: &Summary) {
        if routine.has_barrier {
            self.pass_barrier();
        }
        for write in &routine.writes {
            self.add(write.array, write.source.clone(), write.barrier.is_some());
            self.seen.retain(|(array, part)| *array != write.array || part.is_none());
        }
    }

    /// What has happened outside all blocks so far, if anyone is to ask.
    fn surely_done(&self) -> Summary {
        let is_asked = self.setting.function.routine.is_some();
        let writes = self.writes.iter().filter(|write| write.depth == 0 && is_asked).map(|write| Write {
            source: Source::Call(self.elements(write.array, [write]).into()),
            barrier: write.barrier.filter(|&depth| depth == 0),
            ..*write
        });
        Summary { unwritten: Vec::new(), writes: writes.collect(), has_barrier: self.has_barrier }
    }

    fn follow(&mut self, value: Value, inst: &Inst) {
        if inst.has(Effects::SYNCHRONISES) {
            self.pass_barrier();
        }
        self.jumps += u32::from(inst.has(Effects::JUMPS));
        let closed = inst.has(Effects::CLOSES).then(|| self.leave()).flatten();
        if inst.has(Effects::OPENS) {
            self.open.push((Block::opened_by(value, inst, closed), self.jumps));
        }
    }

    /// A store outlasts its block if no jump passed it by. What the barriers in it showed is forgotten.
    fn leave(&mut self) -> Option<Block> {
        let (depth, (block, jumps)) = (self.open.len(), self.open.pop()?);
        let is_known = block != Block::Unknown && jumps == self.jumps;
        if let (Block::If(condition, false), true) = (block, is_known) {
            self.join_arms(condition, depth);
        }
        self.writes.retain_mut(|write| {
            if write.barrier.take_if(|barrier| *barrier >= depth).is_some() {
                self.seen.retain(|(array, _)| *array != write.array);
            }
            match &mut write.source {
                _ if write.depth < depth => return true,
                Source::Store(_, blocks) if is_known => blocks.push(block),
                Source::Store(..) | Source::Call(_) => return false,
            }
            write.depth -= 1;
            true
        });
        Some(block)
    }

    /// Where both arms of an `if` store to one element, it does not matter which ran.
    fn join_arms(&mut self, condition: Value, depth: usize) {
        let function = self.setting.function;
        let (earlier, inside) =
            self.writes.split_at(self.writes.partition_point(|write| write.depth < depth));
        let is_in_both = |write: &Write| match &write.source {
            Source::Store(first, blocks) => {
                let is_same = |second: Value| is_covered_by(function, &function[*first], &function[second]);
                (write.depth, write.barrier) == (depth - 1, None)
                    && blocks[..] == [Block::If(condition, true)]
                    && inside.iter().filter_map(Write::plain_store).any(is_same)
            }
            Source::Call(_) => false,
        };
        for at in (0..earlier.len()).filter(|&at| is_in_both(&earlier[at])).collect::<Few<_>>() {
            if let Source::Store(_, blocks) = &mut self.writes[at].source {
                blocks.clear();
            }
        }
    }

    /// A flag for each element, which says that one of `writes` has written it.
    fn elements<'w>(&self, array: ArrayId, writes: impl IntoIterator<Item = &'w Write>) -> Vec<bool> {
        let count = self.setting.globals.arrays[array].count.unwrap_or(0) as usize;
        let mut elements = vec![false; self.setting.spend(count / 16).map_or(0, |()| count)];
        for write in writes {
            match &write.source {
                Source::Store(store, blocks) => {
                    _ = stored::mark(&self.setting, *store, blocks, &mut elements)
                }
                Source::Call(own) => elements.iter_mut().zip(&own[..]).for_each(|(all, own)| *all |= own),
            }
        }
        elements
    }

    /// Where `seen` has an array, unless all invocations see all of it as written.
    fn seen(&mut self, array: ArrayId) -> Option<usize> {
        let at = self.seen.iter().position(|it| it.0 == array).unwrap_or_else(|| {
            let writes = self.writes.iter().filter(|write| write.array == array && write.barrier.is_some());
            let elements = self.elements(array, writes);
            let is_part = elements.is_empty() || !elements.iter().fold(true, |all, &it| all & it);
            self.seen.push((array, is_part.then_some(elements)));
            self.seen.len() - 1
        });
        self.seen[at].1.is_some().then_some(at)
    }

    fn is_written(&mut self, array: ArrayId, read: &Inst) -> bool {
        let Some(at) = self.seen(array) else { return true };
        let Setting { function, globals, .. } = self.setting;
        let (count, seen) = (globals.arrays[array].count, self.seen[at].1.as_deref().unwrap_or_default());
        let is_safe = |&it: &u32| seen.get(it as usize).map_or(Some(it) >= count, |&is_seen| is_seen);
        let mut own = self.writes.iter().filter(|write| write.array == array).filter_map(Write::plain_store);
        own.any(|store| is_covered_by(function, read, &function[store]))
            || reached::by(&self.setting, read, self.open.iter().map(|block| block.0))
                .is_some_and(|elements| elements.iter().all(is_safe))
    }
}
