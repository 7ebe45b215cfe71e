//! Finds the shared arrays that must start as zeros: those that may be read where nothing was written.
//!
//! A read is safe if a barrier comes before it on every path, and before that, stores to all that it
//! can reach. Elements are found by trying each invocation, for indices that are linear in `lid` and in
//! the counter of the loop directly around them.

use std::ops::Range;

use twinlane_ir::internal::{ArrayId, Builtin, Op, Space, Step, StepId, Type, Verified, each};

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
    For { counter: StepId, start: Linear, end: u32, step: u32 },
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
    program: &'a Verified,
    /// Each open block, with the number of jumps before it.
    open: Vec<(Entry, u32)>,
    jumps: u32,
    writes: Vec<Write>,
    trials: u32,
}

/// Of the shared arrays that `steps` use, in order. Without `proves`, that is all of them.
pub(crate) fn arrays_to_zero(program: &Verified, steps: Range<StepId>, proves: bool) -> Vec<ArrayId> {
    let mut arrays = Vec::new();
    if program.arrays.iter().all(|array| array.space != Space::Shared) {
        return arrays;
    }
    let mut walk = Walk { program, open: Vec::new(), jumps: 0, writes: Vec::new(), trials: 0 };
    for id in each(steps) {
        let step = program.steps[id];
        walk.follow(id, step);
        let Some((array, index, _)) = step.access() else { continue };
        if program.arrays[array].space != Space::Shared || arrays.last() == Some(&array) {
            continue;
        }
        match step {
            Step::Store { .. } if proves => walk.write(array, index),
            _ if proves && walk.is_written(array, index) => {}
            _ => arrays.push(array),
        }
    }
    arrays.sort_unstable();
    arrays.dedup();
    arrays
}

fn mark_run(elements: &mut [u64], Range { mut start, end }: Range<usize>) {
    while start < end {
        let bits = (64 - start % 64).min(end - start);
        elements[start / 64] |= u64::MAX >> (64 - bits) << (start % 64);
        start += bits;
    }
}

impl Walk<'_> {
    fn follow(&mut self, id: StepId, step: Step) {
        match step {
            Step::Barrier | Step::UniformLoad { .. } => {
                for write in self.writes.iter_mut().filter(|write| !write.is_gradual) {
                    write.barrier.get_or_insert(self.open.len());
                }
            }
            Step::Break | Step::Continue | Step::Return => self.jumps += 1,
            Step::End => self.leave(),
            Step::Else => {
                self.leave();
                self.open.push((Entry::Unknown, 0));
            }
            _ if step.opens_block() => self.open.push((self.entry(id).unwrap_or(Entry::Unknown), self.jumps)),
            _ => {}
        }
    }

    fn entry(&self, id: StepId) -> Option<Entry> {
        let linear = |id| self.linear(id, None, DEPTH);
        let constant = |id| linear(id)?.as_constant();
        match self.program.steps[id] {
            Step::For { ty: Type::U32, start, end, step } => {
                let step = constant(step).filter(|&step| step > 0)?;
                Some(Entry::For { counter: id, start: linear(start)?, end: constant(end)?, step })
            }
            Step::If { condition } => match self.program.steps[condition] {
                Step::Apply {
                    op: op @ (Op::Lt | Op::Le | Op::Eq | Op::Ge | Op::Gt),
                    ty: Type::U32,
                    operands,
                } => Some(Entry::If(op, linear(operands[0])?, constant(operands[1])?)),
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

    fn write(&mut self, array: ArrayId, index: StepId) {
        if let Some((elements, is_gradual)) = self.elements(array, index) {
            let depth = self.open.len();
            self.writes.push(Write { array, elements, depth, is_direct: true, is_gradual, barrier: None });
        }
    }

    fn is_written(&mut self, array: ArrayId, index: StepId) -> bool {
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
        self.program.arrays[array].count.unwrap_or(0) as usize
    }

    /// The elements that an access in the innermost block reaches, and whether they vary with its counter.
    fn elements(&mut self, array: ArrayId, index: StepId) -> Option<(Vec<u64>, bool)> {
        let entry = self.open.last().map_or(Entry::Unknown, |block| block.0);
        let counter = if let Entry::For { counter, .. } = entry { Some(counter) } else { None };
        let (count, [width, height, layers]) = (self.count(array), self.program.signature.workgroup_size);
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

    fn linear(&self, id: StepId, counter: Option<StepId>, depth: u32) -> Option<Linear> {
        let size = self.program.signature.workgroup_size;
        Some(match self.program.steps[id] {
            _ if Some(id) == counter => Linear::unit(COUNTER, 1),
            Step::Constant(constant) => Linear::unit(0, constant.bits as u32),
            Step::Len(array) => Linear::unit(0, self.program.arrays[array].count?),
            Step::Builtin(Builtin::WorkgroupSize(axis)) => Linear::unit(0, size[axis as usize]),
            Step::Builtin(Builtin::LocalId(axis)) => Linear::unit(1 + axis as usize, 1),
            Step::Apply {
                op: op @ (Op::Add | Op::Sub | Op::Mul | Op::Shl),
                ty: Type::U32,
                operands: [a, b, _],
            } => {
                let depth = depth.checked_sub(1)?;
                let (a, b) = (self.linear(a, counter, depth)?, self.linear(b, counter, depth)?);
                let (a, b) = match (op, a.as_constant(), b.as_constant()) {
                    (Op::Add | Op::Sub, ..) => (a, b),
                    (_, _, Some(factor)) => (a, Linear([factor; 5])),
                    (Op::Mul, Some(factor), _) => (b, Linear([factor; 5])),
                    _ => return None,
                };
                Linear(std::array::from_fn(|at| {
                    op.evaluate(Type::U32, [a.0[at].into(), b.0[at].into(), 0]) as u32
                }))
            }
            _ => return None,
        })
    }
}
