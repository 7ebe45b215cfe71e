//! All that the compiler knows of a target.

use twinlane_ir::internal::{Op, Type, Verified};

use crate::error::CompileError;
use crate::manifest::Language;
use crate::module::{Machine, Module};
use crate::options::Options;
use crate::pass::PassSet;
use crate::runner::Runner;

/// A code generator. What it does not do by itself, lowering spells out.
pub trait Target {
    /// What messages call it.
    fn name(&self) -> &'static str;

    /// What the passes may assume of it, and which of them to run.
    fn machine(&self, options: &Options) -> Machine;

    /// Refuses a program that has a type or a size which it can never take.
    ///
    /// # Errors
    /// What it lacks.
    fn check(&self, program: &Verified) -> Result<(), CompileError>;

    /// Whether it has this operation at this `T`. It is asked only about those that `expand` has a
    /// recipe for, and does not always use.
    fn has(&self, op: Op, ty: Type, options: &Options) -> bool;

    /// Runs its own passes, which leave only what it can print as it stands.
    fn legalise(&self, runner: &mut Runner<'_, '_>);

    /// The text of a legalised module. It also names the plan's entry points.
    ///
    /// # Errors
    /// If the code is past one of its limits.
    fn print(&self, module: &mut Module<'_>) -> Result<(String, Language), CompileError>;
}

/// A target that asks for as little lowering as any can, for showing what these passes do.
pub struct Neutral(pub PassSet);

impl Target for Neutral {
    fn name(&self) -> &'static str {
        "the lowered form"
    }

    fn machine(&self, _: &Options) -> Machine {
        Machine { grid_limit: [u32::MAX; 3], zeroes_shared_memory: true, subgroup_size: None, passes: self.0 }
    }

    fn check(&self, _: &Verified) -> Result<(), CompileError> {
        Ok(())
    }

    fn has(&self, _: Op, _: Type, _: &Options) -> bool {
        true
    }

    fn legalise(&self, _: &mut Runner<'_, '_>) {}

    fn print(&self, _: &mut Module<'_>) -> Result<(String, Language), CompileError> {
        Err(CompileError::unsupported("text for a device", self.name()))
    }
}
