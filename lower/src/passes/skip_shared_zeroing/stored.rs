//! The elements that a store surely writes, found by working its index out for each invocation and round.

use std::borrow::Cow;

use twinlane_ir::internal::{Builtin, Effects, Few, Op, Type};

use super::{DEPTH, Setting};
use crate::module::{Opcode, Value};
use crate::passes::paths::{Block, parts};

/// What a value is at each point.
enum Column<'a> {
    Same(u32),
    Each(Cow<'a, [u32]>),
}

impl Column<'_> {
    fn at(&self, point: usize) -> u32 {
        match self {
            Self::Same(number) => *number,
            Self::Each(numbers) => numbers[point],
        }
    }

    /// Each arm is a loop of its own, which the processor can take several numbers at a time.
    #[inline(always)]
    fn zip(&self, other: &Self, apply: impl Fn(u32, u32) -> u32) -> Self {
        Self::Each(match (self, other) {
            (&Self::Same(a), &Self::Same(b)) => return Self::Same(apply(a, b)),
            (Self::Each(a), &Self::Same(b)) => a.iter().map(|&a| apply(a, b)).collect(),
            (&Self::Same(a), Self::Each(b)) => b.iter().map(|&b| apply(a, b)).collect(),
            (Self::Each(a), Self::Each(b)) => a.iter().zip(&b[..]).map(|(&a, &b)| apply(a, b)).collect(),
        })
    }
}

/// The times that a block runs: each is an invocation, and a round of each loop that has been entered.
struct Points<'a> {
    setting: &'a Setting<'a>,
    /// The number of each one's invocation in the workgroup.
    invocations: Vec<u32>,
    counters: Few<(Value, Vec<u32>), 2>,
}

/// Sets the flags of what `store` writes, where all invocations come to the outermost of `blocks`, the last.
pub(super) fn mark(
    setting: &Setting<'_>,
    store: Value,
    blocks: &[Block],
    elements: &mut [bool],
) -> Option<()> {
    let (function, store) = (setting.function, &setting.function[store]);
    let invocations = setting.globals.workgroup_size().into_iter().try_fold(1u32, u32::checked_mul)?;
    setting.spend(invocations as usize)?;
    let mut points = Points { setting, invocations: (0..invocations).collect(), counters: Few::new() };
    for block in blocks.iter().rev() {
        match *block {
            Block::If(condition, truth) => points.keep(condition, truth)?,
            Block::For(counter) => points.repeat(counter)?,
            Block::Unknown => return None,
        }
    }
    for (test, truth) in store.guard().iter().flat_map(|&guard| parts(function, guard, true)) {
        if !points.surely_passes(test, store.operand(0), elements.len()) {
            points.keep(test, truth)?;
        }
    }
    let (index, offset) = (points.column(store.operand(0), DEPTH)?, usize::from(store.access()?.offset));
    let mut mark = |&index: &u32| elements.get_mut(index as usize + offset).map_or((), |it| *it = true);
    match index {
        Column::Each(indices) => indices.iter().for_each(mark),
        Column::Same(index) => points.invocations.first().map_or((), |_| mark(&index)),
    }
    Some(())
}

impl Points<'_> {
    /// The commonest guards need no trial: that the index is in bounds, and that `lid` is under its limit.
    fn surely_passes(&self, test: Value, index: Value, count: usize) -> bool {
        let Setting { function, globals, .. } = *self.setting;
        let Some([below, bound]) = function[test].operands_of(Op::Lt) else { return false };
        let limit = match function[below].opcode() {
            Opcode::Builtin(Builtin::LocalId(axis)) => globals.workgroup_size()[usize::from(axis)].into(),
            _ if below == index => count as u64,
            _ => return false,
        };
        function.constant(bound) >= Some(limit)
    }

    /// Keeps the points at which `condition` has `truth`.
    fn keep(&mut self, condition: Value, truth: bool) -> Option<()> {
        let column = self.column(condition, DEPTH)?;
        let kept: Vec<_> = (0..self.invocations.len()).filter(|&at| (column.at(at) != 0) == truth).collect();
        self.pick(&kept);
        Some(())
    }

    /// Makes of each point one for each round of a loop.
    fn repeat(&mut self, counter: Value) -> Option<()> {
        let inst = &self.setting.function[counter];
        let operand = |at| self.column(inst.operand(at), DEPTH);
        let (start, end, step) = (operand(0)?, operand(1)?, operand(2)?);
        let (mut origins, mut counters) = (Vec::new(), Vec::new());
        for at in 0..self.invocations.len() {
            let [start, end, step] = [&start, &end, &step].map(|it| inst.ty.to_i128(it.at(at).into()) as i64);
            let rounds = (start..end).step_by(usize::try_from(step).ok().filter(|&step| step > 0)?);
            self.setting.spend(rounds.size_hint().1?)?;
            counters.extend(rounds.map(|counter| counter as u32));
            origins.resize(counters.len(), at);
        }
        self.pick(&origins);
        self.counters.push((counter, counters));
        Some(())
    }

    fn pick(&mut self, points: &[usize]) {
        for column in self.counters.iter_mut().map(|it| &mut it.1).chain([&mut self.invocations]) {
            *column = points.iter().map(|&at| column[at]).collect();
        }
    }

    fn column(&self, value: Value, depth: u32) -> Option<Column<'_>> {
        let inst = &self.setting.function[value];
        let operand = |at: usize| self.column(inst.operand(at), depth.checked_sub(1)?);
        if !matches!(inst.ty, Type::U32 | Type::I32 | Type::BOOL) {
            return None;
        }
        let column = match inst.opcode() {
            Opcode::Constant(bits) => Column::Same(bits.0 as u32),
            Opcode::For { .. } => Column::Each(self.counters.iter().find(|it| it.0 == value)?.1[..].into()),
            Opcode::Builtin(builtin) => {
                let (stride, count) = digit_of(self.setting, builtin)?;
                let all: u32 = self.setting.globals.workgroup_size().iter().product();
                let mut column = Column::Each(self.invocations[..].into());
                if stride > 1 {
                    column = apply(Op::Div, Type::U32, &column, &Column::Same(stride));
                }
                if stride * count < all {
                    apply(Op::Rem, Type::U32, &column, &Column::Same(count))
                } else {
                    column
                }
            }
            Opcode::Apply(Op::Select, _) => match operand(0)? {
                Column::Same(condition) => operand(if condition != 0 { 1 } else { 2 })?,
                Column::Each(conditions) => {
                    let arms = [operand(2)?, operand(1)?];
                    let choose = |(at, &it): (usize, &u32)| arms[usize::from(it != 0)].at(at);
                    Column::Each(conditions.iter().enumerate().map(choose).collect())
                }
            },
            Opcode::Apply(op, ty) if op.arity() <= 2 && !inst.has(!Effects::FAULTS) => {
                apply(op, ty, &operand(0)?, &if op.arity() == 2 { operand(1)? } else { Column::Same(0) })
            }
            _ => return None,
        };
        self.setting.spend(if let Column::Each(each) = &column { each.len() } else { 0 })?;
        Some(column)
    }
}

/// For a built-in value that is `number / stride % count`, of the invocation's number: the stride and the count.
pub(super) fn digit_of(setting: &Setting<'_>, builtin: Builtin) -> Option<(u32, u32)> {
    let size = setting.globals.workgroup_size();
    let all: u32 = size.iter().product();
    match (builtin, setting.subgroup_size) {
        (Builtin::LocalId(axis), _) => Some((size[..axis.into()].iter().product(), size[usize::from(axis)])),
        (Builtin::SubgroupLane, Some(lanes)) => Some((1, lanes.min(all))),
        (Builtin::SubgroupId, Some(lanes)) => Some((lanes, all.div_ceil(lanes))),
        _ => None,
    }
}

fn apply<'a>(op: Op, ty: Type, a: &Column<'a>, b: &Column<'a>) -> Column<'a> {
    match (op, b) {
        (Op::Add, _) => a.zip(b, u32::wrapping_add),
        (Op::Mul, _) => a.zip(b, u32::wrapping_mul),
        (Op::And, _) => a.zip(b, |a, b| a & b),
        (Op::Lt, _) if ty == Type::U32 => a.zip(b, |a, b| (a < b).into()),
        (Op::Div | Op::Rem, &Column::Same(by)) if ty == Type::U32 && by.is_power_of_two() => {
            let (shift, mask) = if op == Op::Div { (by.ilog2(), u32::MAX) } else { (0, by - 1) };
            a.zip(b, |a, _| a >> shift & mask)
        }
        _ => a.zip(b, |a, b| op.evaluate(ty, [a.into(), b.into(), 0]) as u32),
    }
}
