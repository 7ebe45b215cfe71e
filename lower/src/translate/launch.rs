//! Turns the verified steps of one launch, or of one routine, into a function.

use twinlane_ir::internal::{IndexVec, RoutineId, Space, Step, StepId, Type, each, table};

use super::promote;
use super::steps::Translator;
use crate::build::Builder;
use crate::module::{Function, Globals, Join, Opcode, Value};

/// What the launches of a program share while they are translated, which must be in order.
pub(crate) struct Translation<'a> {
    globals: &'a Globals<'a>,
    /// Each step's value. A launch sets those that it reads.
    values: IndexVec<StepId, (Value, Type)>,
    /// The steps that enter the regions which are open before the step `passed`.
    regions: Vec<StepId>,
    passed: StepId,
}

impl<'a> Translation<'a> {
    pub fn new(globals: &'a Globals<'a>) -> Self {
        let values = table((Value::default(), Type::BOOL), globals.program.steps.len());
        Self { globals, values, regions: Vec::new(), passed: StepId::new(0) }
    }

    pub fn phase(&mut self, number: usize) -> Function {
        let phase = &self.globals.program.phases[number];
        let region = self.region_at(phase.steps.start);
        self.launch(number, region, &phase.replay, each(phase.steps.clone()))
    }

    /// Several phases as one launch, which works out only once what they share.
    pub fn phases(&mut self, numbers: &[usize]) -> Function {
        let phases = &self.globals.program.phases;
        let (start, mut ids) = (phases[numbers[0]].steps.start, Vec::new());
        let region = self.region_at(start);
        for phase in numbers.iter().map(|&number| &phases[number]) {
            // It may have been entered in a phase that is left out.
            ids.extend(self.region_at(phase.steps.start).filter(|&entry| entry >= start));
            ids.extend(phase.replay.iter().copied().chain(each(phase.steps.clone())));
        }
        ids.sort_unstable();
        ids.dedup();
        let (replay, own) = ids.split_at(ids.partition_point(|&id| id < start));
        self.launch(numbers[0], region, replay, own.iter().copied())
    }

    pub fn routine(&mut self, id: RoutineId) -> Function {
        let routine = &self.globals.program.routines[id];
        let mut function = self.function(Some(id), None, &[], each(routine.steps.clone()));
        if routine.results.is_empty()
            && function.insts().last().is_some_and(|it| it.opcode() == Opcode::Return)
        {
            function.truncate(function.end() - 1);
        }
        function.routine = Some(id);
        function
    }

    /// The routines must have been described.
    fn launch(
        &mut self,
        phase: usize,
        region: Option<StepId>,
        replay: &[StepId],
        own: impl ExactSizeIterator<Item = StepId> + Clone,
    ) -> Function {
        let (mut function, globals) = (self.function(None, region, replay, own), self.globals);
        function.phase = phase;
        if !globals.options.unchecked && globals.has_space(Space::Shared) {
            function.zeroed = globals.arrays_of(&function, |array| globals.space(array) == Space::Shared);
        }
        function
    }

    fn function(
        &mut self,
        routine: Option<RoutineId>,
        region: Option<StepId>,
        replay: &[StepId],
        own: impl ExactSizeIterator<Item = StepId> + Clone,
    ) -> Function {
        let (globals, program) = (self.globals, self.globals.program);
        let steps = replay.len() + own.len();
        // Later passes use this room again, and some make a short kernel several times as long.
        let room = steps + steps / 2 + if program.phases.len() == 1 && routine.is_none() { 96 } else { 4 };
        let builder = &Builder::new(Function::with_capacity(room));
        let promotion = promote::run(program, replay.iter().copied().chain(own.clone()));
        for &(variable, is_declared) in &promotion.joins {
            let ty = program.variables[variable].1;
            let join = builder.new_join(Join { variable: Some(variable), ..Join::of(ty) });
            // A replay leaves out a declaration whose value is never used, so such a join starts here.
            if !is_declared {
                builder.define(Opcode::Feed(join), ty, &[builder.constant(ty, 0).value]);
            }
        }
        let mut translator = Translator::new(globals, builder, &mut self.values);
        if let Some(id) = routine {
            translator.receive(Opcode::Parameter, program.routines[id].parameters.iter().map(|(_, ty)| *ty));
        }
        let (replayed, rest) = promotion.fates.split_at_checked(replay.len()).unwrap_or_default();
        translator.steps(replay.iter().copied(), replayed);
        if let Some(Step::EnterRegion(region)) = region.map(|entry| program.steps[entry]) {
            builder.emit(Opcode::Label(region), &[]);
        }
        translator.steps(own, rest);
        builder.take()
    }

    /// The innermost one.
    fn region_at(&mut self, position: StepId) -> Option<StepId> {
        for id in each(std::mem::replace(&mut self.passed, position)..position) {
            let step = self.globals.program.steps[id];
            self.regions.extend(matches!(step, Step::EnterRegion(_)).then_some(id));
            self.regions.pop_if(|_| step == Step::LeaveRegion);
        }
        self.regions.last().copied()
    }
}
