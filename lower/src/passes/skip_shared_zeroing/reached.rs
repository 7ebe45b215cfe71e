//! The elements that a read may reach. Each value is taken as a set of numbers, whatever the others are.

use twinlane_ir::internal::{Effects, Few, Op, Type};

use super::stored::digit_of;
use super::{DEPTH, Setting};
use crate::module::{Inst, Opcode, Value, Verb};
use crate::passes::paths::{Block, are_same, parts};

/// A set with more numbers than this is rid of those that it has twice.
const FEW: usize = 2048;

struct Reach<'a> {
    setting: &'a Setting<'a>,
    /// Values that are compared with a constant on the way to the read, each with the truth of that.
    tests: Few<(Value, Op, u32, bool)>,
}

/// For a read within these open blocks.
pub(super) fn by(setting: &Setting<'_>, read: &Inst, open: impl Iterator<Item = Block>) -> Option<Vec<u32>> {
    let (function, Opcode::Access(verb, access)) = (setting.function, read.opcode()) else { return None };
    let conditions =
        open.filter_map(|block| if let Block::If(test, truth) = block { Some((test, truth)) } else { None });
    let tests = conditions.chain(read.guard().map(|guard| (guard, true)));
    let tests = tests.flat_map(|(test, truth)| parts(function, test, truth)).filter_map(|(test, truth)| {
        let (op, Type::U32, [left, right, _]) = function[test].as_apply()? else { return None };
        (op.arity() == 2).then_some((left, op, function.constant(right)? as u32, truth))
    });
    // A uniform load takes the nearest element, but its value is used only where that is the one asked for.
    let nearest = function[read.operand(0)].operands_of(Op::Min).filter(|_| verb == Verb::UniformLoad);
    let index = nearest.map_or(read.operand(0), |[asked, _]| asked);
    Reach { setting, tests: tests.collect() }.numbers(index, DEPTH).filter(|_| access.offset == 0)
}

impl Reach<'_> {
    fn numbers(&self, value: Value, depth: u32) -> Option<Vec<u32>> {
        let function = self.setting.function;
        let tests = || self.tests.iter().filter(|test| are_same(function, test.0, value));
        let bound = || tests().find(|test| matches!((test.1, test.3), (Op::Lt, true) | (Op::Ge, false)));
        let mut numbers = self.by_definition(value, depth).or_else(|| self.under(bound()?.2))?;
        for &(_, op, right, truth) in tests() {
            match (op, truth) {
                (Op::Lt, true) => numbers.retain(|&it| it < right),
                _ => {
                    numbers.retain(|&it| (op.evaluate(Type::U32, [it.into(), right.into(), 0]) != 0) == truth)
                }
            }
        }
        Some(numbers)
    }

    fn under(&self, bound: u32) -> Option<Vec<u32>> {
        self.setting.spend(bound as usize).map(|()| (0..bound).collect())
    }

    fn by_definition(&self, value: Value, depth: u32) -> Option<Vec<u32>> {
        let inst = &self.setting.function[value];
        let operand = |at: usize| self.numbers(inst.operand(at), depth.checked_sub(1)?);
        let greatest = |at: usize| operand(at)?.into_iter().max();
        self.setting.spend(0).filter(|()| inst.ty == Type::U32)?;
        let (mut numbers, may_repeat): (Vec<u32>, _) = match inst.opcode() {
            Opcode::Constant(bits) => return Some(vec![bits.0 as u32]),
            Opcode::Builtin(builtin) => return self.under(digit_of(self.setting, builtin)?.1),
            Opcode::For { .. } => {
                let end = greatest(1)?;
                let (Some(starts), Some(&[step @ (1..)])) = (operand(0), operand(2).as_deref()) else {
                    return self.under(end);
                };
                self.setting.spend(starts.len().saturating_mul(end.div_ceil(step) as usize))?;
                (starts.iter().flat_map(|&start| (start..end).step_by(step as usize)).collect(), false)
            }
            Opcode::Apply(Op::Select, _) => ([operand(1)?, operand(2)?].concat(), true),
            Opcode::Apply(op, Type::U32) if op.arity() == 2 && !inst.has(!Effects::FAULTS) => {
                let right = operand(1)?;
                let Some(left) = operand(0) else {
                    let most = right.into_iter().max()?;
                    return match op {
                        Op::And | Op::Min => self.under(most.checked_add(1)?),
                        Op::Rem => self.under(most),
                        _ => None,
                    };
                };
                self.setting.spend(left.len().saturating_mul(right.len()))?;
                let mut all = Vec::with_capacity(left.len() * right.len());
                for &b in &right {
                    match op {
                        Op::Add => all.extend(left.iter().map(|a| a.wrapping_add(b))),
                        Op::Mul => all.extend(left.iter().map(|a| a.wrapping_mul(b))),
                        _ => all.extend(
                            left.iter().map(|&a| op.evaluate(inst.ty, [a.into(), b.into(), 0]) as u32),
                        ),
                    }
                }
                (all, !matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl))
            }
            _ => return None,
        };
        if may_repeat || (numbers.len() > FEW && depth < DEPTH) {
            self.setting.spend(4 * numbers.len())?;
            numbers.sort_unstable();
            numbers.dedup();
        }
        Some(numbers)
    }
}
