//! The checks of a function, with the blocks and the conditions around each.

use std::iter::successors;

use twinlane_ir::internal::{Effects, Few, IndexVec, Op, Step, Type, table};

use super::worth::{Weigher, constant_rounds};
use crate::module::{Function, Globals, Inst, JoinId, Opcode, Value};

/// How many parts of one condition, and how many conditions around a check, are looked at.
const MOST_PARTS: usize = 16;
/// A constant loop of more rounds is taken to stay a loop.
const MOST_UNROLLED: u64 = 64;

/// A part of a condition, and what it is known to be.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub part: Value,
    pub truth: bool,
    /// The instruction that tests it.
    pub by: Value,
    earlier: Option<usize>,
}

/// `below + gap <= above`, as one instruction needs it.
pub(super) struct Check {
    /// The access, `select` or `if`, and the part of its condition; or a `for` and its ceiling.
    pub user: Value,
    pub part: (Value, bool),
    pub sides: [Value; 2],
    pub gap: i64,
    /// Whether it is a comparison that the program makes itself, which need not be true as a rule.
    pub is_written: bool,
    /// What it counts for, if its index follows no loop; and whether it does.
    pub weight: u64,
    pub follows_loops: bool,
    known: Option<usize>,
}

pub(super) struct Survey {
    /// In the order of their users.
    pub checks: Vec<Check>,
    known: Vec<Known>,
    /// The `If`, `Else` or loop that each instruction stands directly in.
    pub blocks: IndexVec<Value, Option<Value>>,
    /// For each of those, the `Else` or `End` that closes it.
    pub closers: IndexVec<Value, Value>,
    pub partners: IndexVec<Value, Value>,
    /// How much code comes before each place, once constant loops are unrolled.
    pub sizes: IndexVec<Value, u64>,
    /// For each join: its `Feed`s, and its last use.
    pub joins: IndexVec<JoinId, (Few<Value, 2>, Value)>,
}

/// Where an instruction has its guard or its condition.
pub(super) fn condition_at(inst: &Inst) -> Option<usize> {
    match inst.opcode() {
        Opcode::If | Opcode::Apply(Op::Select, _) => Some(0),
        _ => inst.guard().map(|_| inst.operands().len() - 1),
    }
}

/// Values that are all as given if `condition` is `truth`, and only then.
pub(super) fn parts(function: &Function, condition: Value, truth: bool) -> Few<(Value, bool)> {
    let (mut parts, mut at): (Few<_>, _) = (Few::from_elem((condition, truth), 1), 0);
    while let Some(&(part, truth)) = parts.get(at).filter(|_| parts.len() < MOST_PARTS) {
        match (function[part].as_apply(), truth) {
            (Some((Op::And, Type::BOOL, [a, b, _])), true)
            | (Some((Op::Or, Type::BOOL, [a, b, _])), false) => {
                parts[at].0 = a;
                parts.push((b, truth));
            }
            (Some((Op::Not, Type::BOOL, [a, ..])), false) => parts[at] = (a, true),
            (Some((Op::Not, Type::BOOL, [a, ..])), true) => parts[at] = (a, false),
            _ => at += 1,
        }
    }
    parts
}

/// The lesser side, the greater, and the least gap between them, where a comparison is `truth`.
pub(super) fn order(inst: &Inst, truth: bool) -> Option<([Value; 2], i64)> {
    let (op, Type::U32 | Type::I32, [a, b, _]) = inst.as_apply()? else { return None };
    match (op, truth) {
        (Op::Lt, true) | (Op::Ge, false) => Some(([a, b], 1)),
        (Op::Le, true) | (Op::Gt, false) => Some(([a, b], 0)),
        (Op::Gt, true) | (Op::Le, false) => Some(([b, a], 1)),
        (Op::Ge, true) | (Op::Lt, false) => Some(([b, a], 0)),
        _ => None,
    }
}

/// Whether a comparison is one that translation made: of an index, or of a loop's step with zero.
fn is_added(inst: &Inst, globals: &Globals<'_>) -> bool {
    match globals.program.steps.get(inst.step) {
        Some(Step::For { .. }) => inst.operands_of(Op::Gt).is_some(),
        step => inst.operands_of(Op::Lt).is_some() && step.is_some_and(|step| step.access().is_some()),
    }
}

impl Survey {
    pub fn of(function: &Function, globals: &Globals<'_>) -> Self {
        let length = function.insts().len();
        let mut survey = Self {
            checks: Vec::new(),
            known: Vec::new(),
            blocks: IndexVec::with_capacity(length),
            closers: function.table(Value::default()),
            partners: function.partners(),
            sizes: IndexVec::with_capacity(length + 1),
            joins: table(Default::default(), function.joins.len()),
        };
        // For each open block: its opener, what was known before it, and how often its code is written out.
        let mut open: Vec<(Value, Option<usize>, u64)> = Vec::new();
        let (mut known, mut size, mut weigher) = (None, 0, Weigher::default());
        for (value, inst) in function.iter() {
            if let Some((opener, before, _)) = open.pop_if(|_| inst.has(Effects::CLOSES)) {
                (survey.closers[opener], known) = (value, before);
                // What follows `if c { return; }` is as under an `else`.
                let is_if = function[opener].opcode() == Opcode::If;
                if is_if && (inst.opcode() == Opcode::Else || function[value - 1].has(Effects::JUMPS)) {
                    known = survey.assume(function, opener, false, known);
                }
                if inst.opcode() == Opcode::Else {
                    open.push((value, before, open.last().map_or(1, |it| it.2)));
                }
            }
            let around = &open[..open.len() - usize::from(inst.opcode() == Opcode::Else)];
            let (block, copies) = around.last().map_or((None, 1), |it| (Some(it.0), it.2));
            survey.blocks.push(block);
            survey.sizes.push(size);
            size += copies;
            if let Some(join) = inst.join() {
                survey.joins[join].0.extend(inst.has(Effects::WRITES_JOIN).then_some(value));
                survey.joins[join].1 = value;
            }
            survey.add_checks(function, globals, value, known, &mut weigher);
            if inst.nesting() > 0 {
                let rounds = constant_rounds(function, inst).filter(|&rounds| rounds <= MOST_UNROLLED);
                open.push((value, known, (copies * rounds.unwrap_or(1)).min(1 << 20)));
            }
            if matches!(inst.opcode(), Opcode::If | Opcode::While) {
                known = survey.assume(function, value, true, known);
            }
        }
        survey.sizes.push(size);
        survey
    }

    fn assume(&mut self, function: &Function, by: Value, truth: bool, known: Option<usize>) -> Option<usize> {
        let parts = parts(function, function[by].operand(0), truth);
        parts.into_iter().fold(known, |earlier, (part, truth)| self.know(Known { part, truth, by, earlier }))
    }

    fn know(&mut self, known: Known) -> Option<usize> {
        self.known.push(known);
        Some(self.known.len() - 1)
    }

    fn add_checks(
        &mut self,
        function: &Function,
        globals: &Globals<'_>,
        user: Value,
        known: Option<usize>,
        weigher: &mut Weigher,
    ) {
        let inst = &function[user];
        if let (Opcode::For { .. }, Type::U32, &[_, end, _, ceiling]) =
            (inst.opcode(), inst.ty, inst.operands())
        {
            let (part, sides) = ((ceiling, true), [end, ceiling]);
            let (is_written, follows_loops) = (false, false);
            self.checks.push(Check {
                user,
                part,
                sides,
                gap: 0,
                is_written,
                weight: 0,
                follows_loops,
                known,
            });
        }
        let Some(condition) = condition_at(inst).map(|at| inst.operand(at)) else { return };
        let parts = parts(function, condition, true);
        let is_written = |&(part, truth): &(Value, bool)| !(truth && is_added(&function[part], globals));
        // A bounds check matters only where the program's own parts hold.
        let with_written = (parts.iter().filter(|it| is_written(it) && inst.opcode() != Opcode::If))
            .fold(known, |earlier, &(part, truth)| self.know(Known { part, truth, by: user, earlier }));
        for it @ (part, truth) in parts {
            let Some((sides, gap)) = order(&function[part], truth) else { continue };
            let (is_written, is_unsigned) = (is_written(&it), function[sides[0]].ty == Type::U32);
            let is_step = function[part].operands_of(Op::Gt).is_some();
            let (weight, follows_loops) =
                if is_step { (0, false) } else { weigher.weigh(function, globals, inst, sides[0]) };
            let known = if is_written { known } else { with_written };
            let check = Check { user, part: it, sides, gap, is_written, weight, follows_loops, known };
            self.checks.extend(is_unsigned.then_some(check));
        }
    }

    /// What holds at a check, the latest first.
    pub fn known_at(&self, check: &Check) -> impl Iterator<Item = &Known> {
        let at = |position: Option<usize>| position.map(|position| &self.known[position]);
        successors(at(check.known), move |later| at(later.earlier)).take(MOST_PARTS)
    }

    /// An instruction, and then each `If` or loop that it stands in, from the inside out.
    pub fn statements_around(&self, function: &Function, value: Value) -> impl Iterator<Item = Value> {
        successors(Some(value), |&inner| {
            let block = self.blocks[inner]?;
            Some(if function[block].opcode() == Opcode::Else {
                self.partners[self.closers[block]]
            } else {
                block
            })
        })
    }

    /// The place after an instruction and all that it holds.
    pub fn after(&self, function: &Function, statement: Value) -> Value {
        1usize + if function[statement].nesting() > 0 { self.partners[statement] } else { statement }
    }
}
