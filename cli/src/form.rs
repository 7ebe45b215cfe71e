//! Which text to make of a kernel: its form, target and options. `emit` and `diff` share these flags.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use twinlane::ir::Program;
use twinlane::{Arch, CompileError, Dialect, Options, Target};
use twinlane_cli_support::flags::CompileFlags;
use twinlane_cli_support::terminal::{note, wrong_usage};
use twinlane_inspect::{Generator, Point, lowered_at};

use crate::fault::Fault;

#[derive(Clone, clap::Args)]
pub struct FormFlags {
    /// The form of the text; it is required without --after
    #[arg(long, value_enum)]
    target: Option<Form>,
    #[command(flatten)]
    code: CodeFlags,
    /// Give the launch plan as JSON, in place of the PTX or WGSL that the same options give
    #[arg(long)]
    manifest: bool,
    /// Give the lowered form as it is after this pass, for the target if one is named
    #[arg(long, value_name = "PASS", value_parser = point())]
    after: Option<Point>,
    /// Mark the text with the lines that it comes from: .loc lines in PTX, and comments elsewhere
    #[arg(long)]
    line_info: bool,
}

/// What decides the code of each target.
#[derive(Clone, clap::Args)]
pub struct CodeFlags {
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
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    /// For CUDA
    Ptx,
    /// For WebGPU
    Wgsl,
    /// The code that the cpu backend runs on this machine, for people to read
    Cpu,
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
fn arch() -> impl TypedValueParser<Value = Arch> {
    PossibleValuesParser::new(Arch::all().map(|arch| arch.to_string())).try_map(|name| name.parse::<Arch>())
}

fn point() -> impl TypedValueParser<Value = Point> {
    let names = Point::all().map(|point| PossibleValue::new(point.name()).help(point.description()));
    PossibleValuesParser::new(names)
        .try_map(|name| Point::all().find(|point| point.name() == name).ok_or("no such pass"))
}

impl CodeFlags {
    pub fn arch(&self) -> Arch {
        self.arch.unwrap_or_default()
    }

    pub fn dialect(&self) -> Dialect {
        match self.dialect {
            None | Some(DialectName::Standard) => Dialect::Standard,
            Some(DialectName::Naga) => Dialect::Naga,
        }
    }

    pub fn options(&self) -> Options {
        let mut options = self.compile.config().options().clone();
        options.any_grid = self.any_grid;
        options
    }
}

impl FormFlags {
    /// Ends the process if a flag is for another form.
    pub fn check_usage(&self) {
        let is = |form| self.target == Some(form);
        let faults = [
            (self.target.is_none() && self.after.is_none(), "give --target ptx, wgsl, cpu, ir or lowered"),
            (self.code.arch.is_some() && !is(Form::Ptx), "--arch is for --target ptx"),
            (self.code.dialect.is_some() && !is(Form::Wgsl), "--dialect is for --target wgsl"),
            (
                self.manifest && is(Form::Cpu),
                "--manifest is for --target ptx or wgsl: no other host can launch the code of --target cpu",
            ),
            (
                self.code.any_grid && is(Form::Cpu),
                "the code of --target cpu needs no --any-grid; leave it out",
            ),
            (self.manifest && !is(Form::Ptx) && !is(Form::Wgsl), "--manifest is for --target ptx or wgsl"),
            (
                self.manifest && self.after.is_some(),
                "--manifest and --after each say what to print; leave one out",
            ),
            (is(Form::Ir) && self.after.is_some(), "--after prints the lowered form; leave out --target ir"),
            (is(Form::Ir) && self.line_info, "--line-info is for --target ptx, wgsl, cpu or lowered"),
        ];
        if let Some((_, message)) = faults.into_iter().find(|(is_wrong, _)| *is_wrong) {
            wrong_usage(message);
        }
    }

    pub fn text(&self, programs: &[Program]) -> Result<String, Fault> {
        let mut options = self.code.options();
        options.line_info = self.line_info;
        let (arch, dialect) = (self.code.arch(), self.code.dialect());
        let generator = match self.target {
            Some(Form::Ptx) => Generator::Text(Target::Ptx(arch)),
            Some(Form::Wgsl) => Generator::Text(Target::Wgsl(dialect)),
            Some(Form::Cpu) => Generator::Cpu,
            Some(Form::Ir | Form::Lowered) | None => Generator::Neutral,
        };
        if let Some(point) = self.after {
            return each(programs, |program| {
                let (text, has_run) = lowered_at(program, generator, &options, point)?;
                if !has_run {
                    note(&format!("{} does not run here: this is the form at its place", point.name()));
                }
                Ok(text)
            });
        }
        match generator {
            Generator::Text(target) => {
                let compiled = twinlane::compile_all(programs, target, &options)?;
                Ok(if self.manifest {
                    twinlane::module_manifest(&compiled)
                } else {
                    compiled[0].text().to_owned()
                })
            }
            Generator::Cpu => each(programs, |program| twinlane::cpu_text(program, &options)),
            Generator::Neutral if self.target == Some(Form::Ir) => {
                programs.iter().try_for_each(twinlane::check)?;
                Ok(twinlane::ir::print_kernels(programs))
            }
            Generator::Neutral => each(programs, |program| twinlane::lowered_text(program, &options)),
        }
    }
}

/// The text of each kernel in turn.
fn each(
    programs: &[Program],
    text: impl Fn(&Program) -> Result<String, CompileError>,
) -> Result<String, Fault> {
    let named = |program: &Program| {
        text(program)
            .map_err(|error| if programs.len() > 1 { error.in_kernel(program.name()) } else { error })
    };
    Ok(programs.iter().map(named).collect::<Result<Vec<_>, _>>()?.join("\n"))
}
