//! Finds the first pass with which a case fails, or else the stage that is at fault.

use twinlane::Pass;

use super::failure::Failure;
use crate::column::{Column, VALIDATORS};
use crate::outcome::{FailureKind, Outcome};
use crate::staging::runs_ptx;

/// The code that a column runs or reads.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Ptx,
    Wgsl,
    Cpu,
}

impl Language {
    /// It is not known for a user's own backend.
    pub fn of(column: &Column) -> Option<Self> {
        match column.name() {
            name if name == "ptxas" || runs_ptx(name) => Some(Self::Ptx),
            "naga" | "tint" => Some(Self::Wgsl),
            "cpu" => Some(Self::Cpu),
            name => name.starts_with("wgpu").then_some(Self::Wgsl),
        }
    }
}

/// Says what is to blame for the failure of `text`. `columns` are tried before others are acquired.
pub(super) fn blame(failure: &Failure<'_>, text: &str, steps: u64, columns: &[&Column]) -> String {
    let Some(column) = failure.column else { return "the kernel itself".to_owned() };
    if column.name() == "reference" {
        return "the reference".to_owned();
    }
    let config = &failure.settings.config;
    let passes: Vec<Pass> = Pass::ALL.iter().copied().filter(|&pass| config.options().runs(pass)).collect();
    let with_first = |count: usize| {
        let disabled = Pass::ALL.iter().copied().filter(|pass| !passes[..count].contains(pass));
        let mut failure = failure.clone();
        failure.settings.config = config.clone().with_disabled_passes(disabled.collect());
        failure
    };
    let fails_with = |count: usize| count == passes.len() || with_first(count).recurs(text, steps).is_some();
    if fails_with(0) {
        return format!(
            "it fails with no optimisation{}",
            stage(&with_first(0), column, text, steps, columns)
        );
    }
    let counts: Vec<usize> = (1..=passes.len()).collect();
    let first = passes[counts.partition_point(|&count| !fails_with(count))];
    format!("it first fails with the pass `{}`", first.name())
}

/// Tells lowering from one target's own stages, by how the other target fares.
fn stage(failure: &Failure<'_>, column: &Column, text: &str, steps: u64, columns: &[&Column]) -> String {
    let language = Language::of(column);
    let (other_language, usual) =
        if language == Some(Language::Ptx) { (Language::Wgsl, "wgpu") } else { (Language::Ptx, "ptx-sim") };
    let suspects = match language {
        Some(Language::Ptx) => format!("lowering for PTX, its printer or {}", column.name()),
        Some(Language::Wgsl) => format!("lowering for WGSL, its printer or {}", column.name()),
        Some(Language::Cpu) => "lowering for the CPU, its code generator or its runtime".to_owned(),
        None => format!("lowering or {}", column.name()),
    };
    if failure.kind == FailureKind::Invalid {
        return format!(", and only the text is refused, so suspect {suspects}");
    }
    let verdict = |other: &Column| {
        let rows = Failure { column: Some(other), ..failure.clone() }.rows(text, steps);
        rows.iter().filter(|row| row.column.is_some()).find_map(|row| match row.outcome {
            Outcome::Passed => Some(format!(" but passes on {}, so suspect {suspects}", other.name())),
            Outcome::Failed(kind, _) if kind == failure.kind => {
                Some(format!(" and on {} too, so suspect lowering", other.name()))
            }
            _ => None,
        })
    };
    let is_other =
        |other: &&&Column| Language::of(other) == Some(other_language) && !VALIDATORS.contains(&other.name());
    let at_hand: Vec<&&Column> = columns.iter().filter(is_other).collect();
    let found = if at_hand.is_empty() {
        Column::select(&[usual]).iter().find_map(verdict)
    } else {
        at_hand.into_iter().find_map(|other| verdict(other))
    };
    found.unwrap_or_else(|| format!(", and no other target gives a verdict here, so suspect {suspects}"))
}
