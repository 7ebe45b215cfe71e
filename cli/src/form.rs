//! Which text to make of a kernel: its form, target and options. `emit` and `diff` share these flags.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use twinlane::{Arch, Dialect, Options, Target};
use twinlane_conformance::internal::{CompileFlags, wrong_usage};

use crate::Fault;
use crate::kernel::Kernel;

#[derive(Clone, clap::Args)]
pub struct FormFlags {
    /// The form of the text
    #[arg(long, value_enum)]
    target: Form,
    /// The architecture of the PTX [default: sm_75]
    #[arg(long, value_parser = arch())]
    arch: Option<Arch>,
    /// The dialect of the WGSL [default: standard]
    #[arg(long, value_enum)]
    dialect: Option<DialectName>,
    #[command(flatten)]
    compile: CompileFlags,
    /// Make code that serves any grid, also one past the target's limit on an axis
    #[arg(long)]
    any_grid: bool,
    /// Give the launch plan as JSON, in place of the PTX or WGSL that the same options give
    #[arg(long)]
    manifest: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    /// For CUDA
    Ptx,
    /// For WebGPU
    Wgsl,
    /// The kernel as .lane text
    Ir,
    /// The optimised SSA form, for people to read
    Lowered,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DialectName {
    /// What a browser accepts
    Standard,
    /// What wgpu accepts
    Naga,
}

/// Parses `--arch` from a list, so that clap can complete a name, and suggest the nearest.
pub fn arch() -> impl TypedValueParser<Value = Arch> {
    PossibleValuesParser::new(Arch::all().map(|arch| arch.to_string())).try_map(|name| name.parse::<Arch>())
}

impl FormFlags {
    /// Ends the process if a flag is for another form.
    pub fn check_usage(&self) {
        if self.arch.is_some() && self.target != Form::Ptx {
            wrong_usage("--arch is for --target ptx");
        }
        if self.dialect.is_some() && self.target != Form::Wgsl {
            wrong_usage("--dialect is for --target wgsl");
        }
        if self.manifest && self.target().is_none() {
            wrong_usage("--manifest is for --target ptx or wgsl");
        }
    }

    /// The compiler's own forms have none.
    pub fn target(&self) -> Option<Target> {
        match (self.target, self.dialect) {
            (Form::Ptx, _) => Some(Target::Ptx(self.arch.unwrap_or_default())),
            (Form::Wgsl, None | Some(DialectName::Standard)) => Some(Target::Wgsl(Dialect::Standard)),
            (Form::Wgsl, Some(DialectName::Naga)) => Some(Target::Wgsl(Dialect::Naga)),
            (Form::Ir | Form::Lowered, _) => None,
        }
    }

    pub fn options(&self) -> Options {
        let mut options = self.compile.config().options().clone();
        options.any_grid = self.any_grid;
        options
    }

    pub fn text(&self, kernel: &Kernel) -> Result<String, Fault> {
        let (program, options) = (&kernel.program, self.options());
        Ok(match self.target() {
            Some(target) if self.manifest => twinlane::compile(program, target, &options)?.manifest(),
            Some(target) => twinlane::compile(program, target, &options)?.text().to_owned(),
            None if self.target == Form::Ir => program.to_string(),
            None => twinlane::lowered_text(program, &options)?,
        })
    }
}
