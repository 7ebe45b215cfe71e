//! Finds the shared arrays that must start as zeros: those that may be read where nothing was written.
//!
//! A read is safe if a barrier comes before it on every path, and before that, stores to all that it
//! can reach. Elements are found by trying each invocation, for indices that are linear in `lid` and in
//! the counter of the loop directly around them.
//!
//! Each routine is looked at once, as if it were a kernel. A barrier in it shows that all have called it.

use std::ops::Range;

use twinlane_ir::internal::{ArrayId, Builtin, Effects, IndexVec, Op, RoutineId, Space, Type, table};

use crate::module::{Function, Globals, Inst, Module, Opcode, Value, Verb, callees_first};

/// These bound the work: indices that are tried, rounds for each, and operations in each.
const MOST_TRIALS: u32 = 32;
const MOST_ROUNDS: u32 = 1 << 15;
const DEPTH: u32 = 6;

/// The factors of 1, `lid.x`, `lid.y`, `lid.z` and the counter, in wrapping arithmetic.
#[derive(Clone, Copy, Default)]
struct Linear([u32; 5]);

const COUNTER: usize = 4;

impl Linear {
    fn unit(position: usize, factor: u32) -> Self {
        Self(std::array::from_fn(|at| if at == position { factor } else { 0 }))
    }

    fn as_constant(self) -> Option<u32> {
        (self.0[1..] == [0; 4]).then_some(self.0[0])
    }

    fn at(self, point: [u32; 5]) -> u32 {
        self.0.iter().zip(point).fold(0, |sum, (factor, x)| sum.wrapping_add(factor.wrapping_mul(x)))
    }
}

/// Which invocations enter a block, and for which values of its counter.
#[derive(Clone, Copy)]
enum Entry {
    Unknown,
    If(Op, Linear, u32),
    For { counter: Value, start: Linear, end: u32, step: u32 },
}

#[derive(Clone)]
struct Write {
    array: ArrayId,
    /// A bit for each element.
    elements: Vec<u64>,
    /// How many blocks must be open for it to have happened.
    depth: usize,
    /// Whether it stands directly in that block, and so took its entry into account.
    is_direct: bool,
    /// Whether it is whole only when that block, a loop, has ended.
    is_gradual: bool,
    /// The depth of the barrier that has followed it.
    barrier: Option<usize>,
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

struct Walk<'a> {
    function: &'a Function,
    globals: &'a Globals<'a>,
    /// Each open block, with the number of jumps before it.
    open: Vec<(Entry, u32)>,
    jumps: u32,
    writes: Vec<Write>,
    /// Whether there has been one outside all blocks.
    has_barrier: bool,
    trials: u32,
}

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>) {
    if functions.iter().all(|function| function.zeroed.is_empty()) {
        return;
    }
    let mut routines: IndexVec<RoutineId, Summary> = table(Summary::default(), globals.routines.len());
    for function in callees_first(functions) {
        match function.routine {
            Some(id) => routines[id] = summary(function, globals, &routines),
            None if function.zeroed.is_empty() => {}
            None => function.zeroed = summary(function, globals, &routines).unwritten,
        }
    }
}

fn summary(function: &Function, globals: &Globals<'_>, routines: &IndexVec<RoutineId, Summary>) -> Summary {
    let (mut unwritten, mut at_first_return) = (Vec::new(), None);
    let (open, writes) = (Vec::new(), Vec::new());
    let mut walk = Walk { function, globals, open, jumps: 0, writes, has_barrier: false, trials: 0 };
    for (value, inst) in function.iter().filter(|(_, inst)| !inst.can_move()) {
        if let Opcode::CallRoutine(_, id) = inst.opcode() {
            unwritten.extend(routines[id].unwritten.iter().filter(|&&array| !walk.is_all_written(array)));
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
        match inst.opcode() {
            Opcode::Access(Verb::Store, _) => walk.write(array, inst),
            Opcode::Access(verb, _)
                if walk.is_written(array, index_used(function, verb, inst.operand(0))) => {}
            _ => unwritten.push(array),
        }
    }
    unwritten.sort_unstable();
    unwritten.dedup();
    Summary { unwritten, ..at_first_return.unwrap_or_else(|| walk.surely_done()) }
}

/// A uniform load takes the nearest element, but its value is used only where that is the one asked for.
fn index_used(function: &Function, verb: Verb, index: Value) -> Value {
    function[index]
        .operands_of(Op::Min)
        .filter(|_| verb == Verb::UniformLoad)
        .map_or(index, |[asked, _]| asked)
}

fn mark_run(elements: &mut [u64], Range { mut start, end }: Range<usize>) {
    while start < end {
        let bits = (64 - start % 64).min(end - start);
        elements[start / 64] |= u64::MAX >> (64 - bits) << (start % 64);
        start += bits;
    }
}

/// The elements that one row of invocations reaches, if neighbours reach neighbours and nothing wraps.
fn runs_of_row(
    entry: Entry,
    index: Linear,
    [y, z]: [u32; 2],
    width: u32,
) -> Option<impl Iterator<Item = Range<usize>>> {
    // In each round, an invocation takes part if `start + slope * x` is under `end`.
    let (start, end, step, moves) = match entry {
        Entry::Unknown => (Linear::default(), 1, 1, 0),
        Entry::If(Op::Lt, left, end) => (left, end, u32::MAX, 0),
        Entry::If(..) => return None,
        Entry::For { start, end, step, .. } => (start, end, step, index.0[COUNTER]),
    };
    let (slope, start, first) = (start.0[1], start.at([1, 0, y, z, 0]), index.at([1, 0, y, z, 0]));
    let last = u64::from(first) + u64::from(moves) * u64::from(end) + u64::from(width);
    let is_plain = slope <= 1
        && index.0[1].wrapping_add(moves * slope) == 1
        && start.checked_add(width).is_some()
        && last <= u32::MAX.into();
    let run = move |counter: u32| {
        let from = (first + moves * counter) as usize;
        from..from + if slope == 0 { width } else { width.min(end - counter) } as usize
    };
    // Where the counter does not move the index, later rounds reach nothing new.
    let rounds = if moves == 0 { 1 } else { usize::MAX };
    is_plain.then(|| (start..end).step_by(step as usize).take(rounds).map(run))
}

impl Walk<'_> {
    fn pass_barrier(&mut self) {
        self.has_barrier |= self.open.is_empty();
        for write in self.writes.iter_mut().filter(|write| !write.is_gradual) {
            write.barrier.get_or_insert(self.open.len());
        }
    }

    fn call(&mut self, routine: &Summary) {
        if routine.has_barrier {
            self.pass_barrier();
        }
        let (depth, room) = (self.open.len(), (MOST_TRIALS as usize).saturating_sub(self.writes.len()));
        let here = |write: &Write| Write {
            depth,
            is_direct: false,
            barrier: write.barrier.map(|_| depth),
            ..write.clone()
        };
        self.writes.extend(routine.writes.iter().take(room).map(here));
    }

    /// What has happened outside all blocks so far, if anyone is to ask.
    fn surely_done(&self) -> Summary {
        let outermost =
            self.writes.iter().filter(|write| write.depth == 0 && self.function.routine.is_some());
        let writes =
            outermost.map(|write| Write { barrier: write.barrier.filter(|&it| it == 0), ..write.clone() });
        Summary { unwritten: Vec::new(), writes: writes.collect(), has_barrier: self.has_barrier }
    }

    fn follow(&mut self, value: Value, inst: &Inst) {
        if inst.has(Effects::SYNCHRONISES) {
            self.pass_barrier();
        }
        self.jumps += u32::from(inst.has(Effects::JUMPS));
        if inst.has(Effects::CLOSES) {
            self.leave();
        }
        if inst.has(Effects::OPENS) {
            self.open.push((self.entry(value, inst).unwrap_or(Entry::Unknown), self.jumps));
        }
    }

    fn entry(&self, value: Value, inst: &Inst) -> Option<Entry> {
        let linear = |value| self.linear(value, None, DEPTH);
        let constant = |value| linear(value)?.as_constant();
        match (inst.opcode(), inst.operands()) {
            (Opcode::For { .. }, &[start, end, step, ..]) if inst.ty == Type::U32 => {
                let step = constant(step).filter(|&step| step > 0)?;
                Some(Entry::For { counter: value, start: linear(start)?, end: constant(end)?, step })
            }
            (Opcode::If, &[condition]) => match self.function[condition].as_apply()? {
                (op @ (Op::Lt | Op::Le | Op::Eq | Op::Ge | Op::Gt), Type::U32, [left, right, _]) => {
                    Some(Entry::If(op, linear(left)?, constant(right)?))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// A write outlasts its block if it is known who ran it, and that no jump passed it by.
    fn leave(&mut self) {
        let depth = self.open.len();
        let Some((entry, jumps)) = self.open.pop() else { return };
        let is_known = !matches!(entry, Entry::Unknown) && jumps == self.jumps;
        self.writes.retain(|write| write.depth < depth || (write.is_direct && is_known));
        for write in &mut self.writes {
            if write.depth == depth {
                (write.depth, write.is_direct, write.is_gradual) = (depth - 1, false, false);
            }
            write.barrier = write.barrier.filter(|&barrier| barrier < depth);
        }
    }

    fn write(&mut self, array: ArrayId, store: &Inst) {
        let index = store.operand(0);
        // No element is marked past the array's end in any case.
        let is_plain =
            |guard: &Value| self.function[*guard].operands_of(Op::Lt).is_some_and(|it| it[0] == index);
        if let Some((elements, is_gradual)) =
            self.elements(array, index, store.guard().filter(|it| !is_plain(it)))
        {
            let depth = self.open.len();
            self.writes.push(Write { array, elements, depth, is_direct: true, is_gradual, barrier: None });
        }
    }

    /// The bits for 64 elements that a barrier has followed the writing of.
    fn written(&self, array: ArrayId, word: usize) -> u64 {
        let seen = self.writes.iter().filter(|write| write.array == array && write.barrier.is_some());
        seen.fold(0, |bits, write| bits | write.elements[word])
    }

    fn is_all_written(&self, array: ArrayId) -> bool {
        let count = self.count(array);
        let all = |word: usize| u64::MAX >> (64 * (word + 1)).saturating_sub(count);
        (0..count.div_ceil(64)).all(|word| self.written(array, word) == all(word))
    }

    fn is_written(&mut self, array: ArrayId, index: Value) -> bool {
        self.is_all_written(array)
            || self.elements(array, index, None).is_some_and(|(read, _)| {
                read.iter().enumerate().all(|(word, bits)| bits & !self.written(array, word) == 0)
            })
    }

    /// The index in each dimension of an array, with its bound, from the guard that tests them all.
    fn dimensions(&self, mut guard: Option<Value>, counter: Option<Value>) -> Option<Vec<(Linear, u32)>> {
        let mut dimensions = Vec::new();
        while let Some(rest) = guard.take() {
            let test = match self.function[rest].as_apply()? {
                (Op::And, _, [outer, inner, _]) => {
                    guard = Some(outer);
                    inner
                }
                _ => rest,
            };
            let [index, bound] = self.function[test].operands_of(Op::Lt)?;
            dimensions.push((self.linear(index, counter, DEPTH)?, self.function.constant(bound)? as u32));
        }
        Some(dimensions)
    }

    fn count(&self, array: ArrayId) -> usize {
        self.globals.arrays[array].count.unwrap_or(0) as usize
    }

    /// The elements that an access in the innermost block reaches, and whether they vary with its counter.
    fn elements(&mut self, array: ArrayId, index: Value, guard: Option<Value>) -> Option<(Vec<u64>, bool)> {
        let entry = self.open.last().map_or(Entry::Unknown, |block| block.0);
        let counter = if let Entry::For { counter, .. } = entry { Some(counter) } else { None };
        let (count, [width, height, layers]) = (self.count(array), self.globals.workgroup_size());
        let is_small =
            count <= MOST_ROUNDS as usize && width.saturating_mul(height).saturating_mul(layers) <= 1024;
        let index = self.linear(index, counter, DEPTH).filter(|_| is_small && self.trials < MOST_TRIALS)?;
        self.trials += 1;
        let dimensions = self.dimensions(guard, counter)?;
        let is_within = |point| dimensions.iter().all(|&(index, bound)| index.at(point) < bound);

        let (mut elements, mut rounds) = (vec![0u64; count.div_ceil(64)], 0);
        for (y, z) in (0..layers).flat_map(|z| (0..height).map(move |y| (y, z))) {
            let row_start = index.at([1, 0, y, z, 0]);
            if dimensions.is_empty()
                && let Some(runs) = runs_of_row(entry, index, [y, z], width)
            {
                for run in runs {
                    rounds = Some(rounds + run.len() as u32).filter(|&rounds| rounds <= MOST_ROUNDS)?;
                    mark_run(&mut elements, run.start..count.min(run.end));
                }
                continue;
            }
            let mut mark = |element: u32| {
                if (element as usize) < count {
                    elements[element as usize / 64] |= 1 << (element % 64);
                }
            };
            for x in 0..width {
                let (point, element) = ([1, x, y, z, 0], row_start.wrapping_add(index.0[1].wrapping_mul(x)));
                match entry {
                    Entry::If(op, left, right)
                        if op.evaluate(Type::U32, [left.at(point).into(), right.into(), 0]) == 0 => {}
                    Entry::For { start, end, step, .. } => {
                        for counter in (start.at(point)..end).step_by(step as usize) {
                            rounds = Some(rounds + 1).filter(|&rounds| rounds <= MOST_ROUNDS)?;
                            if is_within([1, x, y, z, counter]) {
                                mark(element.wrapping_add(index.0[COUNTER].wrapping_mul(counter)));
                            }
                        }
                    }
                    _ if is_within(point) => mark(element),
                    _ => {}
                }
            }
        }
        Some((elements, index.0[COUNTER] != 0 || dimensions.iter().any(|(index, _)| index.0[COUNTER] != 0)))
    }

    fn linear(&self, value: Value, counter: Option<Value>, depth: u32) -> Option<Linear> {
        let inst = &self.function[value];
        let operand = |at: usize| self.linear(inst.operand(at), counter, depth.checked_sub(1)?);
        let op = match inst.opcode() {
            _ if Some(value) == counter => return Some(Linear::unit(COUNTER, 1)),
            Opcode::Builtin(Builtin::LocalId(axis)) => return Some(Linear::unit(1 + usize::from(axis), 1)),
            Opcode::Apply(Op::Select, Type::U32) => {
                return operand(if operand(0)?.as_constant()? != 0 { 1 } else { 2 });
            }
            Opcode::Apply(op, Type::U32) if op.arity() == 2 && !op.is_group() => op,
            _ => return Some(Linear::unit(0, inst.constant()? as u32)),
        };
        let apply = |a: u32, b: u32| op.evaluate(Type::U32, [a.into(), b.into(), 0]) as u32;
        let (a, b) = (operand(0)?, operand(1)?);
        let (a, b) = match (op, a.as_constant(), b.as_constant()) {
            (_, Some(a), Some(b)) => return Some(Linear::unit(0, apply(a, b))),
            (Op::Add | Op::Sub, ..) => (a, b),
            (Op::Mul | Op::Shl, _, Some(factor)) => (a, Linear([factor; 5])),
            (Op::Mul, Some(factor), _) => (b, Linear([factor; 5])),
            _ => return None,
        };
        Some(Linear(std::array::from_fn(|at| apply(a.0[at], b.0[at]))))
    }
}
