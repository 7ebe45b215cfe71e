//! The lowered form at a point between passes, and what each pass changed.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline, group_diff_ops};
use twinlane_ir::Program;
use twinlane_ir::internal::Verified;
use twinlane_lower::{CompileError, Options, Pass, PassSet, lower, verify_for};

use crate::highlight::{Highlighter, Language};
use crate::html::Html;
use crate::listing::{self, Line};
use crate::target::Target;

const CONTEXT_LINES: usize = 2;
const MOST_LINES: usize = 400;
/// Past this, a diff is right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(500);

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
/// With no target, every pass runs, and no operation is spelled out for want of an instruction.
///
/// # Errors
/// If the program is invalid, or the target refuses it.
pub fn lowered_at(
    program: &Program,
    target: Option<Target>,
    options: &Options,
    point: Point,
) -> Result<(String, bool), CompileError> {
    let (program, options) = (verify_for(program, options)?, point.options(options));
    let module = match target {
        Some(target) => target.lowered(&program, &options)?,
        None => lower(
            &program,
            twinlane_lower::Target { passes: PassSet::ALL, ..twinlane_lower::Target::NEUTRAL },
            &options,
        )?,
    };
    Ok((module.to_string(), point.0.is_none_or(|pass| module.passes.contains(pass))))
}

pub(crate) fn show(program: &Verified, target: Target, options: &Options) -> Result<Html, CompileError> {
    let mut before = target.lowered(program, &Point(None).options(options))?.to_string();
    let mut entries = Vec::new();
    for &pass in Pass::ALL {
        let module = target.lowered(program, &Point(Some(pass)).options(options))?;
        let after = module.to_string();
        let (change, diff) = match difference(&listing::of_emitted(&before), &listing::of_emitted(&after)) {
            _ if !module.passes.contains(pass) => ("not run".into(), Html::default()),
            Some(([removed, added], diff)) => (format!("−{removed} +{added} lines"), diff),
            None => ("no change".into(), Html::default()),
        };
        let summary = Html::code(pass.name())
            + Html::text(change).classed("span", "change")
            + Html::prose(pass.description());
        entries.push(match diff.is_empty() {
            true => summary.classed("div", "idle"),
            false => (summary.within("summary", &[]) + diff).within("details", &[]),
        });
        before = after;
    }
    Ok(entries.into_iter().collect())
}

/// A value's number is its place, so one change renumbers all that follows. Lines are compared without them.
fn unnumbered(line: &Line<'_>) -> String {
    let mut is_in_value = false;
    let is_kept = |&c: &char| {
        is_in_value = c == '%' || (is_in_value && (c.is_alphanumeric() || c == '.' || c == '_'));
        !(is_in_value && c.is_ascii_digit())
    };
    line.text.trim_start().chars().filter(is_kept).collect()
}

/// The lines removed and added, and the diff.
fn difference(before: &[Line<'_>], after: &[Line<'_>]) -> Option<([usize; 2], Html)> {
    let [old, new] = [before, after].map(|lines| lines.iter().map(unnumbered).collect::<Vec<_>>());
    let operations =
        capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Instant::now().checked_add(DIFF_TIME));
    let (mut counts, mut rows) = ([0; 2], Vec::new());
    for group in group_diff_ops(operations, CONTEXT_LINES) {
        rows.extend((!rows.is_empty()).then_some(("gap", Line { text: "…", source: None })));
        for operation in group {
            let (removed, added) = (&before[operation.old_range()], &after[operation.new_range()]);
            if matches!(operation, DiffOp::Equal { .. }) {
                rows.extend(added.iter().map(|&line| ("same", line)));
            } else {
                counts = [counts[0] + removed.len(), counts[1] + added.len()];
                rows.extend(
                    removed
                        .iter()
                        .map(|&line| ("removed", line))
                        .chain(added.iter().map(|&line| ("added", line))),
                );
            }
        }
    }
    let mut highlighter = Highlighter::new(Language::Lowered);
    let shown = rows
        .iter()
        .take(MOST_LINES)
        .map(|&(class, line)| line.show(&mut highlighter, Html::default().classed("i", class)));
    let note = (rows.len() > MOST_LINES)
        .then(|| Html::prose("The rest is left out: `emit --after` prints all.").classed("p", "note"));
    (counts != [0; 2])
        .then(|| (counts, shown.collect::<Html>().classed("div", "code diff") + note.unwrap_or_default()))
}
