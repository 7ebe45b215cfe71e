//! A compiled kernel, and one run of it.

use std::ops::Range;

use twinlane_codegen_cpu::{Launch, Native};
use twinlane_lower::host::{HostAction, Procedure};
use twinlane_lower::{Options, Status};

use super::NAME;
use super::crew::HELPER_ROOM;
use super::device::Cpu;
use super::memory::Region;
use super::ranges::{Claims, Pace};
use super::thread::{CALLER_ROOM, for_the_compiler, with_stack};
use crate::binding::total;
use crate::{Capabilities, Dispatch, Kernel, Result, status};

const CYCLES_IN_NANOSECOND: u64 = 3;

/// What the code may read of an empty buffer.
#[repr(align(64))]
struct Nothing([u8; 64]);
static NOTHING: Nothing = Nothing([0; 64]);

pub struct Code {
    pub native: Native,
    pub procedure: Procedure,
    /// That of a workgroup, for each entry point.
    paces: Vec<Pace>,
}

impl Code {
    pub fn new(kernel: &Kernel, options: &Options, limits: &Capabilities) -> Result<Self> {
        for_the_compiler(|| {
            let native = Native::compile(&kernel.verified, options)?;
            let entries = &native.plan().entry_points;
            entries.iter().try_for_each(|entry| limits.check_shared(entry.shared_bytes))?;
            let pace = |entry| Pace::new(native.cycles(entry).map(|cycles| cycles / CYCLES_IN_NANOSECOND));
            let paces = (0..entries.len()).map(pace).collect();
            Ok(Self { procedure: Procedure::new(native.plan()), paces, native })
        })
    }
}

/// A buffer of one run.
#[derive(Clone, Copy)]
pub struct Bound {
    pub region: Region,
    /// Whether it is known to hold only zeros.
    pub is_zero: bool,
}

/// A run for which the calling thread has all that it needs. Only an `assert` can make it fail.
pub struct Ready<'a> {
    cpu: &'a Cpu,
    code: &'a Code,
    frame: Region,
    status: Option<Region>,
}

impl Cpu {
    /// Gives `work` a stack, floats and memory on which it can run this code.
    pub fn get_ready(&self, code: &Code, work: impl FnOnce(Ready<'_>) -> Result<()> + Send) -> Result<()> {
        with_stack(code.native.stack_bytes(), CALLER_ROOM, || {
            self.frames.lend(code.native.frame_bytes(), |frame| {
                let ready = |status| work(Ready { cpu: self, code, frame, status });
                match &code.native.plan().status {
                    Some(status) => self.statuses.lend(4 * status.words() as usize, |it| ready(Some(it))),
                    None => ready(None),
                }
            })
        })
    }
}

/// What the threads of a launch share.
struct Shared(Launch);

// SAFETY: nothing writes the addresses or the arguments during a launch.
unsafe impl Sync for Shared {}

impl Ready<'_> {
    /// Follows the kernel's host actions.
    ///
    /// # Safety
    /// The code serves the dispatch. The buffers have its sizes, are aligned for their elements, and are
    /// initialised. Nothing else uses one that the kernel may write, or writes any.
    pub unsafe fn run(self, dispatch: &Dispatch, buffers: &[Bound]) -> Result<()> {
        let (Self { cpu, code, status, .. }, values) = (&self, dispatch.binding.values());
        let address = |it: Region| if it.bytes == 0 { NOTHING.0.as_ptr().cast_mut() } else { it.start };
        let addresses = Vec::from_iter(buffers.iter().map(|it| it.region).chain(*status).map(address));
        let arguments = code.procedure.pack_arguments(values);
        if let Some(status) = status {
            // SAFETY: it is lent to this run. What follows the counters is written before it is read.
            unsafe { cpu.crew.zero(status.part(0..status.bytes.min(4 * Status::RECORDS as usize))) };
        }
        for (_, action) in code.procedure.judged(values).filter(|(is_due, _)| *is_due) {
            match action {
                // The binding has met the program's requirements, and the code was chosen for the grid.
                HostAction::Check(_) => {}
                HostAction::Zero(at) if buffers[*at].is_zero => {}
                // SAFETY: it is an output.
                HostAction::Zero(at) => unsafe { cpu.crew.zero(buffers[*at].region) },
                HostAction::Collective(it) if it.input == it.output => {}
                HostAction::Collective(twinlane_ir::internal::Collective { input: from, output: to, .. })
                // SAFETY: they are of one size, and the kernel may write `to`.
                | HostAction::Copy { from, to } => unsafe {
                    cpu.crew.copy(buffers[*from].region.view(), buffers[*to].region);
                },
                HostAction::Launch(it) => {
                    let (buffers, arguments) = (addresses.as_ptr(), arguments.as_ptr());
                    // SAFETY: it is what the plan asks for, by the caller's promise.
                    unsafe { self.launch(it.entry, &Shared(Launch { buffers, arguments, grid: it.blocks(values) })) };
                }
                HostAction::Repeat(never, _) => match *never {},
            }
        }
        // SAFETY: all threads have ended their work on it.
        status
            .map_or(Ok(()), |it| status::review(NAME, code.native.plan(), unsafe { it.view() }, &cpu.printed))
    }

    /// # Safety
    /// `launch` is what [`Native::run`] asks for.
    unsafe fn launch(&self, entry: usize, launch: &Shared) {
        let (Self { cpu, code: Code { native, paces, .. }, .. }, [width, height, _]) = (self, launch.0.grid);
        let [width, height] = [width, height].map(u64::from);
        let run = |frame: Region, Range { mut start, end }: Range<u64>| {
            while start < end {
                let (row, x) = (start / width, start % width);
                let count = (width - x).min(end - start);
                let (x, row) =
                    (x as u32..(x + count) as u32, [row % height, row / height].map(|at| at as u32));
                // SAFETY: each thread passes a frame that is lent to it, from within `with_stack`.
                unsafe { native.run(entry, &launch.0, frame.start, x, row) };
                start += count;
            }
        };
        let help = |claims: Claims<'_>| {
            let work = |frame| {
                claims.for_each(|range| run(frame, range));
                Ok(())
            };
            // A helper that gets no memory leaves the work to the others.
            _ = with_stack(native.stack_bytes(), HELPER_ROOM, || cpu.frames.lend(native.frame_bytes(), work));
        };
        cpu.crew.share(total(launch.0.grid), &paces[entry], |range| run(self.frame, range), help);
    }
}
