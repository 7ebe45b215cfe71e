//! What a routine may assume of its parameters: all that holds at each of its calls.

use twinlane_ir::internal::{Effects, IndexVec, RoutineId, table};

use super::interval::Interval;
use super::values::Values;
use crate::module::{Globals, Inst, Opcode, Value};

#[derive(Clone, Copy)]
struct Passed {
    interval: Interval,
    /// Its bits, if it is a constant. An interval says nothing of a float.
    bits: Option<u64>,
}

pub(super) struct Calls {
    /// For each routine, what the calls so far have in common.
    passed: IndexVec<RoutineId, Option<Vec<Passed>>>,
    /// The same for the parameters still to come in this function, the next one last.
    parameters: Vec<Passed>,
}

impl Calls {
    #[inline]
    pub fn new(globals: &Globals<'_>) -> Self {
        Self { passed: table(None, globals.routines.len()), parameters: Vec::new() }
    }

    /// Starts a function. Either all of its callers have been seen, or none.
    #[inline]
    pub fn enter(&mut self, routine: Option<RoutineId>) {
        self.parameters = routine.and_then(|id| self.passed[id].take()).unwrap_or_default();
        self.parameters.reverse();
    }

    /// Takes a `Parameter`, or a part of a call.
    pub fn add(&mut self, values: &mut Values, inst: Inst) -> Value {
        let known = self.parameters.pop_if(|_| inst.opcode() == Opcode::Parameter);
        let value = values.push(inst, known.map_or(Interval::whole(inst.ty), |known| known.interval));
        if let Opcode::CallRoutine(effects, id) = inst.opcode() {
            self.record(values, value, id);
            if effects.intersects(Effects::WRITES | Effects::SYNCHRONISES) {
                values.straight_since = value;
            }
        }
        known.and_then(|known| known.bits).map_or(value, |bits| values.constant(inst.ty, bits))
    }

    fn record(&mut self, values: &Values, call: Value, id: RoutineId) {
        let row = values.out.insts()[..call].iter().rev().filter(|inst| !inst.can_move());
        let operands = row.take_while(|inst| inst.opcode() == Opcode::Pass).map(|inst| inst.operand(0));
        let mut row: Vec<Passed> = operands
            .map(|value| Passed { interval: values.facts.interval(value), bits: values.out.constant(value) })
            .collect();
        row.reverse();
        for (now, before) in row.iter_mut().zip(self.passed[id].iter().flatten()) {
            let bits = now.bits.filter(|&bits| before.bits == Some(bits));
            *now = Passed { interval: now.interval.union(before.interval), bits };
        }
        self.passed[id] = Some(row);
    }
}
