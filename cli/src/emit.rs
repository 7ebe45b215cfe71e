//! `twinlane emit`.

use std::path::PathBuf;

use clap::error::ErrorKind;
use twinlane::{Arch, Dialect, Target};
use twinlane_conformance::internal::{CompileFlags, print};

use crate::{Fault, load};
use twinlane_conformance::internal::{Destination, replace};

/// Print a kernel as PTX or WGSL, or in one of the compiler's own forms
#[derive(clap::Args)]
pub struct Emit {
    /// A .lane file
    file: PathBuf,
    /// What to print
    #[arg(long, value_enum)]
    target: Form,
    /// The architecture of the PTX, such as sm_90 [default: sm_75]
    #[arg(long)]
    arch: Option<Arch>,
    /// The dialect of the WGSL [default: standard]
    #[arg(long, value_enum)]
    dialect: Option<DialectName>,
    #[command(flatten)]
    flags: CompileFlags,
    /// Make code that serves any grid, also one past the target's limit on an axis
    #[arg(long)]
    any_grid: bool,
    /// Write to this file, and not to standard output
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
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

impl Emit {
    pub fn execute(self) -> Result<(), Fault> {
        if self.arch.is_some() && self.target != Form::Ptx {
            clap::Error::raw(ErrorKind::ArgumentConflict, "--arch is for --target ptx\n").exit();
        }
        if self.dialect.is_some() && self.target != Form::Wgsl {
            clap::Error::raw(ErrorKind::ArgumentConflict, "--dialect is for --target wgsl\n").exit();
        }
        let program = load(&self.file)?;
        let destination = self.output.map(|path| Destination::new(&path, &self.file)).transpose()?;
        let mut options = self.flags.config().options().clone();
        options.any_grid = self.any_grid;
        let compile =
            |target| twinlane::compile(&program, target, &options).map(|code| code.text().to_owned());
        let text = match (self.target, self.dialect) {
            (Form::Ptx, _) => compile(Target::Ptx(self.arch.unwrap_or_default()))?,
            (Form::Wgsl, None | Some(DialectName::Standard)) => compile(Target::Wgsl(Dialect::Standard))?,
            (Form::Wgsl, Some(DialectName::Naga)) => compile(Target::Wgsl(Dialect::Naga))?,
            (Form::Ir, _) => program.to_string(),
            (Form::Lowered, _) => twinlane::lowered_text(&program, &options)?,
        };
        match destination {
            Some(destination) => Ok(replace(&[(&destination, text.into_bytes())])?),
            None => Ok(print(&text)?),
        }
    }
}
