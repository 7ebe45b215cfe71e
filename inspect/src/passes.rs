//! The lowered form at a point between passes, and what each pass changed.

use twinlane_codegen_cpu::Cpu;
use twinlane_ir::Program;
use twinlane_ir::internal::Verified;
use twinlane_lower::module::{Inst, Module};
use twinlane_lower::{CompileError, Neutral, Options, Pass, PassSet, lower, verify_for};

use crate::diff::{Difference, Printed, difference};
use crate::html::Html;
use crate::sources::Numbering;
use twinlane::Target;

/// What to lower for.
#[derive(Clone, Copy)]
pub enum Generator {
    /// Every pass runs, and no operation is spelled out for want of an instruction.
    Neutral,
    /// PTX or WGSL.
    Text(Target),
    /// This machine's own code.
    Cpu,
}

impl Generator {
    pub(crate) fn lower<'a>(
        self,
        program: &'a Verified,
        options: &'a Options,
    ) -> Result<Module<'a>, CompileError> {
        match self {
            Self::Neutral => lower(program, &Neutral(PassSet::ALL), options),
            Self::Text(target) => target.with_generator(|generator| lower(program, generator, options)),
            Self::Cpu => lower(program, &Cpu, options),
        }
    }
}

/// A point in the compiler: after a pass, or with none, before them all.
#[derive(Clone, Copy)]
pub struct Point(pub Option<Pass>);

impl Point {
    /// Every point, in order.
    pub fn all() -> impl Iterator<Item = Self> {
        [None].into_iter().chain(Pass::ALL.iter().copied().map(Some)).map(Self)
    }

    /// What the command line calls it.
    pub fn name(self) -> &'static str {
        self.0.map_or("translation", Pass::name)
    }

    /// What has just been done there.
    pub fn description(self) -> &'static str {
        self.0.map_or("Writes out every check and guard.", Pass::description)
    }

    fn options(self, options: &Options) -> Options {
        let mut options = options.clone();
        options.disabled_passes.0 |= PassSet::after(self.0).0;
        options
    }
}

/// The lowered form at `point`, and whether the pass there runs with this target and these options.
///
/// # Errors
/// If the program is invalid, or the target refuses it.
pub fn lowered_at(
    program: &Program,
    generator: Generator,
    options: &Options,
    point: Point,
) -> Result<(String, bool), CompileError> {
    let (program, options) = (verify_for(program, options)?, point.options(options));
    let module = generator.lower(&program, &options)?;
    Ok((module.to_string(), point.0.is_none_or(|pass| module.globals.machine.passes.contains(pass))))
}

struct Form {
    insts: Vec<Inst>,
    printed: Printed,
}

/// `last` is the form after all the passes.
pub(crate) fn show(
    last: &Module<'_>,
    generator: Generator,
    options: &Options,
    numbering: &Numbering<'_>,
) -> Result<Html, CompileError> {
    let form_at = |pass| {
        let options = Point(pass).options(options);
        let module = generator.lower(last.globals.program, &options)?;
        let insts = module.functions.iter().flat_map(|function| function.insts()).copied().collect();
        Ok::<_, CompileError>(Form { printed: Printed::of(&module), insts })
    };
    let (mut before, mut entries) = (form_at(None)?, Vec::new());
    for &pass in Pass::ALL {
        let (change, diff) = if last.globals.machine.passes.contains(pass) {
            let after = form_at(Some(pass))?;
            let change = describe(&before, &after, numbering);
            before = after;
            change
        } else {
            ("not run".into(), Html::default())
        };
        let summary = Html::code(pass.name())
            + Html::text(change).classed("span", "change")
            + Html::prose(pass.description());
        entries.push(match diff.is_empty() {
            true => summary.classed("div", "idle"),
            false => (summary.within("summary", &[]) + diff).within("details", &[]),
        });
    }
    Ok(entries.into_iter().collect())
}

/// What a pass did, in a few words and as a diff. Of a long form, the instructions tell what the diff can't.
fn describe(before: &Form, after: &Form, numbering: &Numbering<'_>) -> (String, Html) {
    let (old, new) = (&before.insts, &after.insts);
    if before.printed == after.printed
        && old.len() == new.len()
        && old.iter().zip(new).all(|(a, b)| a.is_same(b))
    {
        return ("no change".into(), Html::default());
    }
    let Difference { counts, shown } = difference(&before.printed, &after.printed, numbering);
    let words = match counts {
        Some([0, 0]) => "no change".into(),
        Some([removed, added]) => format!("−{removed} +{added} lines"),
        None => format!("{} to {} instructions", old.len(), new.len()),
    };
    (words, shown)
}
