//! The interpreter as a [`Device`].

use std::sync::{Arc, Mutex};

use twinlane_ir::internal::Space;

use super::code::Code;
use super::event::{Event, SLOTS, Sighting};
use super::grid::run_grid;
use super::log::Log;
use super::memory::{Memory, NAME};
use super::promise::Breach;
use super::trail::Trail;
use super::translate::translate;
use super::watch::{Checks, Halt, Machine, Watch};
use crate::host::{host_zeros, lock, refill};
use crate::{Capabilities, Device, Dispatch, Error, Kernel, OutOfBoundsList, Printed, Result, Span};

type Bytes = Mutex<Vec<u8>>;

#[derive(Clone, Default)]
pub struct Reference {
    pub checks: Checks,
    pub out_of_bounds: Arc<Mutex<OutOfBoundsList>>,
    printed: Arc<Mutex<Printed>>,
}

impl Device for Reference {
    type Memory = Bytes;
    /// One for each phase.
    type Code = Vec<Code>;

    fn name(&self) -> &str {
        NAME
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::of_host("the reference interpreter")
    }

    fn compile(&self, kernel: &Kernel) -> Result<Vec<Code>> {
        let program = &kernel.verified;
        let shared = program.arrays.iter().filter(|array| array.space == Space::Shared);
        let sizes =
            shared.map(|array| u64::from(array.count.unwrap_or(0)) * array.element.size_bytes() as u64);
        self.capabilities().check_shared(sizes.sum())?;
        Ok(program.phases.iter().map(|phase| translate(program, phase)).collect())
    }

    fn take_printed(&self) -> Result<Printed> {
        Ok(std::mem::take(&mut lock(&self.printed)))
    }

    fn allocate(&self, bytes: usize) -> Result<Bytes> {
        host_zeros(NAME, bytes).map(Mutex::new)
    }

    fn write(&self, to: Span<'_, Bytes>, data: &[u8]) -> Result<()> {
        lock(to.memory())[to.range()].copy_from_slice(data);
        Ok(())
    }

    fn read(&self, from: Span<'_, Bytes>, visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        visit(&lock(from.memory())[from.range()]);
        Ok(())
    }

    fn launch(&self, code: &Vec<Code>, dispatch: &Dispatch, buffers: &[Span<'_, Bytes>]) -> Result<()> {
        // Buffers may share an allocation, which is locked once.
        let first_user = |it: &Span<'_, Bytes>| {
            buffers.iter().position(|other| std::ptr::eq(other.memory(), it.memory())).unwrap_or(0)
        };
        let lock_first = |at: usize| (first_user(&buffers[at]) == at).then(|| lock(buffers[at].memory()));
        let locked: Vec<_> = (0..buffers.len()).map(lock_first).collect();
        let bound = dispatch.kernel.verified.signature.buffers.iter().zip(buffers);
        let inputs = bound.clone().filter(|(declared, _)| declared.access.is_input());
        let inputs = inputs.filter_map(|(_, it)| Some(&locked[first_user(it)].as_ref()?[it.range()]));
        let results = self.interpret(code, dispatch, &inputs.collect::<Vec<_>>())?;
        drop(locked);
        let written = bound.filter(|(declared, _)| declared.access.is_writable());
        written.zip(results).try_for_each(|((_, &to), result)| self.write(to, &result))
    }

    fn dispatch(
        &self,
        code: &Vec<Code>,
        dispatch: &Dispatch,
        inputs: &[&[u8]],
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<()> {
        self.interpret(code, dispatch, inputs).map(|results| refill(outputs, results))
    }
}

impl Reference {
    fn interpret(&self, phases: &[Code], dispatch: &Dispatch, inputs: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let Dispatch { kernel, source, binding, .. } = dispatch;
        let program = &kernel.verified;
        let subgroup_size = program.signature.subgroup_size.or(self.checks.subgroup_size).unwrap_or(32);
        let workgroups = binding.grid.iter().fold(1, |all: usize, &size| all.saturating_mul(size as usize));
        let slots = self.checks.schedule.map_or(1, |_| workgroups.clamp(1, SLOTS));
        let attempt = |racing: Option<Event>| {
            let mut memory = Memory::new(program, binding, inputs, slots)?;
            memory.log.awaits_breaches = self.checks.holds_to_promises;
            let mut machine = Machine { watch: Watch::new(program, self.checks, &memory, racing)?, memory };
            let ending = phases.iter().enumerate().try_for_each(|(position, code)| {
                if binding.has_invocations() {
                    run_grid(program, code, binding, subgroup_size, &mut machine)?;
                }
                if let Some(collective) = program.grid_points.get(position).and_then(|at| at.collective) {
                    machine.memory.copy(collective.input, collective.output);
                }
                Ok::<(), Halt>(())
            });
            if self.checks.lists_out_of_bounds && racing.is_none() {
                machine.watch.list_strays(source, &mut lock(&self.out_of_bounds))?;
            }
            let Log { records, total, failure, .. } = std::mem::take(&mut machine.memory.log);
            if total > 0 && racing.is_none() {
                lock(&self.printed).add_launch(program, records, total);
            }
            if let Some(failure) = failure.filter(|_| !matches!(ending, Err(Halt::Breach(_)))) {
                return Err(failure.error(program).into());
            }
            ending.map(|()| machine.memory.into_results())
        };
        let site = |trail: &Trail| trail.site(source, program);
        let access = |it: Box<Sighting>| site(&it.trail).map(|site| Box::new(it.access(program, site)));
        Err(match attempt(None) {
            Ok(results) => return Ok(results),
            Err(Halt::Failed(error)) => error,
            Err(Halt::Asserted) => unreachable!("the log has the failure"),
            Err(Halt::OutOfSteps { trail, is_loop }) => Error::StepBudget {
                budget: self.checks.step_budget.unwrap_or(u64::MAX),
                place: site(&trail)?.to_string(),
                is_loop,
            },
            Err(Halt::Breach(found)) => {
                let (Breach { promise, deed }, gid, trail) = *found;
                Error::BrokenPromise { promise, deed, gid, site: Box::new(site(&trail)?) }
            }
            Err(Halt::Race(second)) => match attempt(Some(second.event)) {
                Err(Halt::Race(first)) => Error::Race { first: access(first)?, second: access(second)? },
                Err(Halt::Failed(error)) => error,
                _ => Error::device(NAME, "a race did not come again; please report this kernel"),
            },
        })
    }
}
