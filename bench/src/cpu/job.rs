//! What every contender is given to do, and the check that two of them did the same.

use twinlane::ir::internal::verify;
use twinlane::ir::{BufferAccess, DataType, Floats, Program};

use crate::error::Result;
use crate::kernels::{EXAMPLES, Kernel, STALE, Workload};
use crate::pairs::{Pair, Problem, Size, first_difference};

/// How a baseline's host treats a buffer. `c/serve.h` has the same list.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Role {
    Read,
    /// The baseline in CUDA C does not take it.
    Unused,
    Overwritten,
    /// An output that the baseline in CUDA C needs zeroed, which is timed.
    Zeroed,
    /// It is restored before each run, which is not timed.
    Updated,
}

pub struct Job {
    pub name: &'static str,
    pub lane: &'static str,
    /// It is empty for an example, which has no baselines.
    pub cuda: &'static str,
    /// Its outputs start stale.
    pub workload: Workload,
    pub roles: Vec<Role>,
    pub block: [u32; 3],
    elements: Vec<DataType>,
    /// How far a baseline's floats may be from ours, as a part of the greatest in their buffer.
    pub baseline_tolerance: f32,
    /// The same for our kernel on another backend.
    pub backend_tolerance: f32,
}

impl Job {
    fn new(
        name: &'static str,
        lane: &'static str,
        cuda: &'static str,
        mut workload: Workload,
    ) -> Result<Self> {
        let program = verify(&lane.parse()?)?;
        let declared = &program.signature.buffers;
        let role = |access| match access {
            BufferAccess::Output if ["reduce_sum", "stencil", "histogram"].contains(&name) => Role::Zeroed,
            BufferAccess::Output => Role::Overwritten,
            BufferAccess::ReadWrite => Role::Updated,
            _ => Role::Read,
        };
        for (words, declared) in workload.buffers.iter_mut().zip(declared) {
            if declared.access == BufferAccess::Output {
                words.fill(STALE);
            }
        }
        Ok(Self {
            name,
            lane,
            cuda,
            workload,
            roles: declared.iter().map(|buffer| role(buffer.access)).collect(),
            block: program.signature.workgroup_size,
            elements: declared.iter().map(|buffer| buffer.element).collect(),
            baseline_tolerance: 0.0,
            backend_tolerance: 0.0,
        })
    }

    pub fn of_kernel(kernel: &Kernel, words: u32) -> Result<Self> {
        Self::new(kernel.name, kernel.lane, kernel.cuda, kernel.workload(words))
    }

    pub fn of_pair(pair: &'static Pair, size: Size) -> Result<Self> {
        let Problem { workload, tolerance, expert, .. } = Problem::new(pair, size)?;
        let mut job = Self::new(pair.name, pair.lane, pair.cuda, workload)?;
        for (_, role) in job.roles.iter_mut().enumerate().filter(|(at, _)| !expert.buffers.contains(at)) {
            *role = Role::Unused;
        }
        job.baseline_tolerance = tolerance;
        if pair.lane.parse::<Program>()?.floats() == Floats::Native {
            job.backend_tolerance = tolerance;
        }
        Ok(job)
    }

    pub fn of_example(name: &str, size: u32) -> Result<Self> {
        let example =
            EXAMPLES.iter().find(|example| example.name == name).ok_or("there is no such example")?;
        let backend_tolerance = match name {
            // They have native floats.
            "attention_f16" | "matmul_f16" => 2e-3,
            // The order of its sums follows the size of a subgroup.
            "matvec_q4" => 1e-5,
            _ => 0.0,
        };
        Ok(Self { backend_tolerance, ..Self::new(example.name, example.lane, "", example.workload(size))? })
    }

    pub fn has_barriers(&self) -> bool {
        self.lane.contains("barrier()")
    }

    /// Compares what two contenders left in the buffers that they write.
    pub fn compare(&self, ours: &[Vec<u32>], theirs: &[Vec<u32>], tolerance: f32) -> Result<()> {
        let written = Vec::from_iter((0..self.roles.len()).filter(|&at| self.roles[at] >= Role::Overwritten));
        if written.iter().all(|&at| ours[at] == self.workload.buffers[at]) {
            return Err("our kernel changed no buffer".into());
        }
        for buffer in written {
            let mut sides = [ours, theirs].map(|side| side[buffer].clone());
            if self.workload.unordered == Some(buffer) {
                sides.iter_mut().for_each(|words| words.sort_unstable());
            }
            if let Some(at) = first_difference(&sides[0], &sides[1], self.elements[buffer], tolerance) {
                let [ours, theirs] = sides.map(|words| words[at]);
                return Err(
                    format!("word {at} of buffer {buffer} is {theirs:#x}, but ours is {ours:#x}").into()
                );
            }
        }
        Ok(())
    }
}
