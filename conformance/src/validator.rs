//! The outside compilers that must accept whatever we emit.

use naga::valid::{Capabilities, ValidationFlags};
use twinlane::ir::Program;
use twinlane::{CompileError, Dialect, Options, Target};
use twinlane_tools::{Ptxas, Tint};

use crate::outcome::{FailureKind, Outcome};

const ARCHES: [&str; 3] = ["sm_75", "sm_90", "sm_120"];

#[derive(Debug)]
pub(crate) enum Validator {
    Naga,
    Tint(Tint),
    Ptxas(Ptxas),
}

impl Validator {
    /// What it does, and its version if it tells.
    pub fn describe(&self) -> (String, Option<String>) {
        match self {
            Self::Naga => ("validates the naga dialect".to_owned(), None),
            Self::Tint(_) => ("validates standard WGSL".to_owned(), None),
            Self::Ptxas(ptxas) => {
                (format!("assembles for {}", ARCHES.join(", ")), Some(format!("ptxas {}", ptxas.version())))
            }
        }
    }

    /// Judges the text of a valid program under each of `variants`.
    pub fn judge(&self, program: &Program, uses_int64: bool, variants: &[Options]) -> Outcome {
        let each = |options: &Options| {
            let emit = |target| match twinlane::compile(program, target, options) {
                Ok(compiled) => Ok(compiled.text().to_owned()),
                Err(error @ (CompileError::Unsupported { .. } | CompileError::Limit { .. })) => {
                    Err(Outcome::Skipped(error.to_string()))
                }
                Err(error) => Err(Outcome::Failed(FailureKind::Refused, error.to_string())),
            };
            let refused = |target: &str, reason: String| {
                let grid = if options.any_grid { ", for any grid" } else { "" };
                Outcome::Failed(FailureKind::Invalid, format!("{target}{grid}: {reason}"))
            };
            match self {
                Self::Naga => {
                    let text = emit(Target::Wgsl(Dialect::Naga))?;
                    naga(&text, Capabilities::all()).map_err(|reason| refused("the naga dialect", reason))?;
                    match uses_int64.then(|| emit(Target::Wgsl(Dialect::NagaWithoutInt64))) {
                        // That dialect has no `f64`, so a kernel with one has just the text above.
                        None | Some(Err(Outcome::Skipped(_))) => Ok(()),
                        Some(text) => naga(&text?, Capabilities::all() - Capabilities::SHADER_INT64)
                            .map_err(|reason| refused("the naga dialect without int64", reason)),
                    }
                }
                Self::Tint(tint) => tint
                    .validate(&emit(Target::Wgsl(Dialect::Standard))?)
                    .map_err(|error| refused("standard WGSL", error.to_string())),
                Self::Ptxas(ptxas) => ARCHES.into_iter().try_for_each(|name| {
                    let arch =
                        name.parse().map_err(|error: CompileError| refused(name, error.to_string()))?;
                    let assembled = ptxas.assemble(&emit(Target::Ptx(arch))?, name);
                    assembled.map(drop).map_err(|error| refused(name, error.to_string()))
                }),
            }
        };
        variants.iter().try_for_each(each).err().unwrap_or(Outcome::Passed)
    }
}

fn naga(text: &str, capabilities: Capabilities) -> Result<(), String> {
    let module = naga::front::wgsl::parse_str(text).map_err(|error| error.emit_to_string(text))?;
    let mut validator = naga::valid::Validator::new(ValidationFlags::all(), capabilities);
    validator.validate(&module).map(drop).map_err(|error| error.emit_to_string(text))
}
