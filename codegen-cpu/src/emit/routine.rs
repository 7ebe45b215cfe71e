//! Calls. No routine is running twice at once, so each has fixed places in the frame for its parameters and results.

use cranelift_codegen::ir::InstBuilder;
use cranelift_module::Module as _;
use rustc_hash::FxHashMap;
use twinlane_ir::internal::RoutineId;
use twinlane_lower::module::{Function, Opcode, Value};

use super::{Emitter, Version};
use crate::frame::{Frame, Place};

/// The place of each `Pass`, `Parameter` and `Receive`.
pub(super) fn slots(function: &Function, frame: &Frame) -> FxHashMap<Value, Place> {
    let (mut slots, mut passes) = (FxHashMap::default(), Vec::new());
    let own = function.routine.map(|id| &frame.routines[id]);
    let mut received = own.map_or(&[][..], |it| &it.parameters).iter();
    for (value, inst) in function.iter() {
        match inst.opcode() {
            Opcode::Pass => passes.push(value),
            Opcode::Parameter | Opcode::Receive => slots.extend(received.next().map(|&place| (value, place))),
            Opcode::CallRoutine(_, id) => {
                slots.extend(passes.drain(..).zip(frame.routines[id].parameters.iter().copied()));
                received = frame.routines[id].results.iter();
            }
            Opcode::Return => {
                slots.extend(passes.drain(..).zip(own.into_iter().flat_map(|it| it.results.clone())))
            }
            _ => {}
        }
    }
    slots
}

impl Emitter<'_, '_> {
    /// Other lanes may have left a result there already.
    pub(super) fn pass(&mut self, value: Value) {
        let (inst, Some(&place)) = (&self.function[value], self.slots.get(&value)) else { return };
        let lanes = self.get(inst.operand(0));
        self.keep_running(place, &lanes, inst.ty);
    }

    pub(super) fn receive(&mut self, value: Value) {
        let lanes =
            self.fetch(self.slots[&value], self.schedule.facts.shapes[value], self.function[value].ty);
        self.set(value, lanes);
    }

    pub(super) fn call_routine(&mut self, routine: RoutineId) {
        let function = self.frame.routines[routine].function;
        let is_nested = self.unit.schedules[function].stages.is_nested;
        let version = Version { function, width: if is_nested { self.width } else { 0 } };
        let callee = *self.callees.entry(version).or_insert_with(|| {
            let id = self.unit.declare(self.jit, version);
            let callee = self.jit.declare_func_in_func(id, self.builder.func);
            // Functions may lie further apart than a relative call reaches.
            self.builder.func.dfg.ext_funcs[callee].colocated = false;
            callee
        });
        let mut arguments = vec![self.call, self.frame_start, self.workgroup];
        if is_nested {
            arguments.extend(self.lid);
            arguments.push(self.running());
        }
        self.ins().call(callee, &arguments);
    }
}
