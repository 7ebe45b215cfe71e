//! Where an invocation is, in the terms of its source: a step, the calls that led there, and the indices as written.

use twinlane_ir::Program;
use twinlane_ir::internal::{ArrayId, RoutineId, StepId, Verified};

use super::code::Target;
use super::memory::Place;
use super::workgroup::{Invocation, Workgroup};
use crate::{Result, Site};

/// An invocation at one instruction.
#[derive(Clone, Copy)]
pub struct Actor<'a> {
    pub workgroup: &'a Workgroup<'a>,
    pub invocation: &'a Invocation,
    pub registers: &'a [u64],
    pub at: Target,
}

/// It is made only for what is reported.
#[derive(Clone)]
pub struct Trail {
    step: StepId,
    /// Innermost first. Calls that the verifier wrote out are not among them.
    calls: Vec<(StepId, RoutineId)>,
    /// For an access, one for each dimension.
    pub indices: Vec<u32>,
}

impl Actor<'_> {
    #[inline]
    pub fn gid(&self) -> [u32; 3] {
        self.workgroup.gid(self.invocation)
    }

    #[inline]
    pub fn step(&self) -> StepId {
        self.workgroup.code.steps[self.at as usize]
    }

    #[cold]
    pub fn trail(&self) -> Trail {
        let code = self.workgroup.code;
        let calls =
            code.calls(self.at, self.registers).map(|(at, routine)| (code.steps[at as usize], routine));
        Trail { step: self.step(), calls: calls.collect(), indices: Vec::new() }
    }

    #[cold]
    pub fn trail_to(&self, place: Place) -> Trail {
        let indices = match self.workgroup.code.subscripts.get(&self.step()) {
            Some(indices) => indices.iter().map(|&index| self.registers[index as usize] as u32).collect(),
            None => vec![place.index as u32],
        };
        Trail { indices, ..self.trail() }
    }
}

impl Trail {
    /// The length that an access out of bounds is past, and its dimension if the array has several.
    pub fn bound(&self, program: &Verified, array: ArrayId, length: u32) -> (u32, Option<usize>) {
        let shape = program.shape(array).filter(|_| self.indices.len() > 1).unwrap_or_default();
        let dimension = shape.iter().zip(&self.indices).position(|(length, index)| index >= length);
        (dimension.map_or(length, |dimension| shape[dimension]), dimension)
    }

    pub fn site(&self, source: &Program, program: &Verified) -> Result<Site> {
        Ok(Self::sites(&[self], source, program)?.remove(0))
    }

    /// Takes about as long for many as for one.
    pub fn sites(trails: &[&Self], source: &Program, program: &Verified) -> Result<Vec<Site>> {
        let steps =
            trails.iter().flat_map(|it| [it.step].into_iter().chain(it.calls.iter().map(|call| call.0)));
        let mut sites = Site::of_steps(source, program, &Vec::from_iter(steps))?.into_iter();
        let site = |trail: &&Self| {
            let own = sites.next()?;
            Some(trail.calls.iter().zip(sites.by_ref()).fold(own, |inner, (&(_, routine), call)| {
                inner.within(program.routines[routine].name.as_str(), call)
            }))
        };
        Ok(trails.iter().filter_map(site).collect())
    }
}
