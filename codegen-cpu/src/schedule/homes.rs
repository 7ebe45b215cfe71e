//! Decides where each value and join lives, and for how long.

use twinlane_ir::internal::{Effects, IndexVec, Op, Type, table};
use twinlane_lower::module::{Function, JoinId, Opcode, Value};

use super::facts::Facts;
use super::stages::{Stage, Stages};

/// The most instructions that are run again for a line, and for any other value.
const LONGEST_RECIPE: [u8; 2] = [24, 3];
/// The most instructions of a test that is put off.
const LONGEST_TEST: u8 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    /// A scalar, worked out once for the workgroup.
    Once,
    /// Worked out from the position, in each stage that needs it.
    Recomputed,
    /// A test that is worked out where it is needed. A guard mostly needs only to know that all lanes pass.
    Deferred,
    /// Only its own stage uses it.
    Local,
    /// The frame has it for each invocation.
    Kept,
    /// It is what a join in the frame holds, which is not fed while the value lives.
    Joined(JoinId),
}

pub(crate) struct Homes {
    pub of: IndexVec<Value, Home>,
    /// Whether something outside its stage uses it.
    pub crosses: IndexVec<Value, bool>,
    pub join_crosses: IndexVec<JoinId, bool>,
    /// The last instruction at which it is live. It stays its own if nothing uses it.
    pub ends: IndexVec<Value, Value>,
    pub join_ends: IndexVec<JoinId, Value>,
}

impl Homes {
    /// All but `of`, which [`settle`](Self::settle) fills.
    pub(super) fn of(function: &Function, stages: &Stages) -> Self {
        let (joins, ends) = (function.joins.len(), function.insts().indices().collect());
        let (join_crosses, join_ends) = (table(false, joins), table(Value::default(), joins));
        let mut homes =
            Self { of: IndexVec::new(), crosses: function.table(false), join_crosses, ends, join_ends };
        let mut declarations: IndexVec<JoinId, Option<Value>> = table(None, joins);
        let mut loops = Vec::<Value>::new();
        for (value, inst) in function.iter() {
            // What a loop uses from outside lives through all its rounds.
            let end = |start: Value| {
                loops.get(loops.partition_point(|&it| it <= start)).map(|&it| stages.partners[it])
            };
            for &operand in inst.operands() {
                homes.crosses[operand] |= stages.of[operand] != stages.of[value];
                homes.ends[operand] = homes.ends[operand].max(end(operand).unwrap_or(value));
            }
            if let Some(join) = inst.join() {
                let declaration = *declarations[join].get_or_insert(value);
                homes.join_crosses[join] |= stages.of[declaration] != stages.of[value];
                homes.join_ends[join] = end(declaration).unwrap_or(value);
            }
            loops.pop_if(|&mut it| stages.partners[it] == value);
            loops.extend(inst.has(Effects::LOOPS).then_some(value));
        }
        homes
    }

    pub(super) fn settle(&mut self, function: &Function, facts: &Facts) {
        // The instructions that it takes to work out a value that is recomputed or deferred.
        let mut sizes = function.table(0u8);
        for (value, inst) in function.iter() {
            let operands = || inst.operands().iter();
            let size = operands().fold(1u8, |size, &it| size.saturating_add(sizes[it]));
            let is_free = operands().all(|&it| matches!(self.of[it], Home::Once | Home::Recomputed));
            let longest =
                LONGEST_RECIPE[usize::from(!facts.shapes[value].is_line(4) && inst.ty != Type::BOOL)];
            let is_test = match inst.opcode() {
                Opcode::Apply(op, ty) => {
                    matches!((op, ty), (Op::And, Type::BOOL) | (Op::Lt | Op::Le | Op::Gt | Op::Ge, Type::U32))
                }
                opcode => opcode == Opcode::Shortcut,
            };
            let is_scalar = inst.ty.is_scalar() && operands().all(|&it| function[it].ty.is_scalar());
            let home = match () {
                () if facts.is_once[value] => Home::Once,
                () if inst.can_move() && is_scalar && is_free && size <= longest => Home::Recomputed,
                () if self.crosses[value] => Home::Kept,
                () if is_test && size <= LONGEST_TEST => Home::Deferred,
                () => Home::Local,
            };
            sizes[value] = if matches!(home, Home::Recomputed | Home::Deferred) { size } else { 0 };
            self.of.push(home);
        }

        let mut next_feeds = table(function.end(), function.joins.len());
        for (value, inst) in function.iter().rev() {
            let end = self.ends[value];
            match (inst.opcode(), self.of[value]) {
                (Opcode::Feed(join), _) => next_feeds[join] = value,
                (Opcode::Phi(join), Home::Kept) if self.join_crosses[join] && end <= next_feeds[join] => {
                    (self.of[value], self.join_ends[join]) =
                        (Home::Joined(join), self.join_ends[join].max(end));
                }
                (_, Home::Deferred) => inst.for_each_operand(|it| self.ends[it] = self.ends[it].max(end)),
                _ => {}
            }
        }
    }

    /// Whether a stage has anything to do for each invocation.
    pub fn has_work(&self, stage: &Stage) -> bool {
        self.of[stage.range.clone()].iter().any(|it| matches!(it, Home::Local | Home::Kept))
    }
}
