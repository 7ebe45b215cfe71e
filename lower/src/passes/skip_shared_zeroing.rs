//! Finds the shared arrays that must start as zeros: those that may be read where nothing was written.
//!
//! A read is safe if a barrier comes before it on every path, and before that, stores to all that it
//! can reach. Elements are found by trying each invocation, for indices that are linear in `lid` and in
//! the counter of the loop directly around them.

use std::ops::Range;

use twinlane_ir::internal::{ArrayId, Builtin, Effects, Op, Space, Type};

use crate::module::{Function, Globals, Inst, Opcode, Value, Verb};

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

struct Walk<'a> {
    function: &'a Function,
    globals: &'a Globals<'a>,
    /// Each open block, with the number of jumps before it.
    open: Vec<(Entry, u32)>,
    jumps: u32,
    writes: Vec<Write>,
    trials: u32,
}

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    if function.zeroed.is_empty() {
        return;
    }
    let mut zeroed = Vec::new();
    let mut walk = Walk { function, globals, open: Vec::new(), jumps: 0, writes: Vec::new(), trials: 0 };
    for (value, inst) in function.iter().filter(|(_, inst)| !inst.can_move()) {
        walk.follow(value, inst);
        let Some(array) = inst.opcode().array() else { continue };
        if globals.space(array) != Space::Shared || zeroed.last() == Some(&array) {
            continue;
        }
        match inst.opcode() {
            Opcode::Access(Verb::Store, _) => walk.write(array, inst.operand(0)),
            Opcode::Access(verb, _)
                if walk.is_written(array, index_used(function, verb, inst.operand(0))) => {}
            _ => zeroed.push(array),
        }
    }
    zeroed.sort_unstable();
    zeroed.dedup();
    function.zeroed = zeroed;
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

impl Walk<'_> {
    fn follow(&mut self, value: Value, inst: &Inst) {
        if inst.has(Effects::SYNCHRONISES) {
            for write in self.writes.iter_mut().filter(|write| !write.is_gradual) {
                write.barrier.get_or_insert(self.open.len());
            }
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

    fn write(&mut self, array: ArrayId, index: Value) {
        if let Some((elements, is_gradual)) = self.elements(array, index) {
            let depth = self.open.len();
            self.writes.push(Write { array, elements, depth, is_direct: true, is_gradual, barrier: None });
        }
    }

    fn is_written(&mut self, array: ArrayId, index: Value) -> bool {
        let written = |writes: &[Write], word: usize| {
            let seen = writes.iter().filter(|write| write.array == array && write.barrier.is_some());
            seen.fold(0, |bits, write| bits | write.elements[word])
        };
        let count = self.count(array);
        let all = |word: usize| u64::MAX >> (64 * (word + 1)).saturating_sub(count);
        (0..count.div_ceil(64)).all(|word| written(&self.writes, word) == all(word))
            || self.elements(array, index).is_some_and(|(read, _)| {
                read.iter().enumerate().all(|(word, bits)| bits & !written(&self.writes, word) == 0)
            })
    }

    fn count(&self, array: ArrayId) -> usize {
        self.globals.arrays[array].count.unwrap_or(0) as usize
    }

    /// The elements that an access in the innermost block reaches, and whether they vary with its counter.
    fn elements(&mut self, array: ArrayId, index: Value) -> Option<(Vec<u64>, bool)> {
        let entry = self.open.last().map_or(Entry::Unknown, |block| block.0);
        let counter = if let Entry::For { counter, .. } = entry { Some(counter) } else { None };
        let (count, [width, height, layers]) = (self.count(array), self.globals.workgroup_size());
        let is_small =
            count <= MOST_ROUNDS as usize && width.saturating_mul(height).saturating_mul(layers) <= 1024;
        let index = self.linear(index, counter, DEPTH).filter(|_| is_small && self.trials < MOST_TRIALS)?;
        self.trials += 1;

        let (mut elements, mut rounds) = (vec![0u64; count.div_ceil(64)], 0);
        for (y, z) in (0..layers).flat_map(|z| (0..height).map(move |y| (y, z))) {
            let row_start = index.at([1, 0, y, z, 0]);
            if matches!(entry, Entry::Unknown)
                && index.0[1] == 1
                && let Some(end) = row_start.checked_add(width)
            {
                mark_run(&mut elements, row_start as usize..count.min(end as usize));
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
                            mark(element.wrapping_add(index.0[COUNTER].wrapping_mul(counter)));
                        }
                    }
                    _ => mark(element),
                }
            }
        }
        Some((elements, index.0[COUNTER] != 0))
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
            Opcode::Apply(op, Type::U32) if op.arity() == 2 && !op.is_subgroup() => op,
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
