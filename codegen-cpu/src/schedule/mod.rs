//! Decides how a thread runs a workgroup: where its loops over the invocations are, how many lanes each has, and
//! where each value lives. It changes no instruction.

mod cost;
mod facts;
mod homes;
mod regular;
mod shape;
mod stages;
mod tallies;
mod widths;

use std::collections::BTreeMap;

use twinlane_ir::internal::{ArrayId, AtomicOp, IndexVec, RoutineId, table};
use twinlane_lower::module::{Function, Globals, Module, Opcode};

pub(crate) use self::cost::is_by_lanes;
use self::facts::Facts;
pub(crate) use self::homes::Home;
use self::homes::Homes;
use self::regular::Regular;
pub(crate) use self::shape::Shape;
pub(crate) use self::stages::{Stage, Stages, is_shortcut, meets};
use self::widths::Estimate;

/// The most invocations of a gang.
pub(crate) const WIDEST: u32 = 16;

/// The schedule of one function.
pub(crate) struct Schedule {
    pub stages: Stages,
    pub facts: Facts,
    pub homes: Homes,
    pub regular: Regular,
    /// The buffers that each call counts in a copy of, and how that is merged.
    pub tallies: BTreeMap<ArrayId, AtomicOp>,
    /// The lanes of each stage. A routine with no barrier has its caller's.
    pub widths: Vec<u32>,
    /// Those of a workgroup, if the length of every loop is known.
    pub cycles: Option<u64>,
}

/// One for each function, in the module's order.
pub(crate) fn schedule(Module { functions, globals }: &Module<'_>) -> Vec<Schedule> {
    let entries = functions.iter().take_while(|it| it.routine.is_none()).count();
    let callers_first = (0..entries).chain((entries..functions.len()).rev());
    let mut parameters: IndexVec<RoutineId, Vec<Shape>> = table(Vec::new(), globals.routines.len());
    let mut schedules = Vec::from_iter(callers_first.map(|at| {
        let function = &functions[at];
        let stages = Stages::of(function, globals);
        let mut homes = Homes::of(function, &stages);
        let passed = function.routine.map_or(&[][..], |id| &parameters[id]);
        let facts = Facts::of(function, globals, &stages, &homes, passed);
        homes.settle(function, &facts);
        note_arguments(function, globals, &facts, &mut parameters);
        let (regular, tallies) =
            (Regular::of(function, &stages, &facts), tallies::find(function, globals, &homes));
        Schedule { stages, facts, homes, regular, tallies, widths: Vec::new(), cycles: None }
    }));
    schedules[entries..].reverse();

    let mut estimates: IndexVec<RoutineId, Estimate> = table(Estimate::default(), globals.routines.len());
    for at in (entries..functions.len()).chain(0..entries) {
        let estimate = widths::choose(&functions[at], globals, &mut schedules[at], &estimates);
        functions[at].routine.into_iter().for_each(|id| estimates[id] = estimate);
    }
    schedules
}

/// A parameter has the shape that all its arguments have.
fn note_arguments(
    function: &Function,
    globals: &Globals<'_>,
    facts: &Facts,
    parameters: &mut IndexVec<RoutineId, Vec<Shape>>,
) {
    if globals.routines.is_empty() {
        return;
    }
    let mut arguments = Vec::new();
    for inst in function.insts() {
        match inst.opcode() {
            Opcode::Pass => arguments.push(facts.shapes[inst.operand(0)]),
            Opcode::CallRoutine(_, id) => {
                let shapes = arguments.drain(..).map(|it| if meets(inst) { it.lasting() } else { it });
                let known = std::mem::take(&mut parameters[id]);
                let met =
                    shapes.enumerate().map(|(at, it)| known.get(at).map_or(it, |&known| it.meet(known)));
                parameters[id] = met.collect();
            }
            Opcode::Return => arguments.clear(),
            _ => {}
        }
    }
}
