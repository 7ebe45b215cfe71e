//! The ways in which one program is run.

use twinlane::OptLevel;
use twinlane_tools::SplitMix64;

use super::WrittenOut;
use crate::column::Column;
use crate::settings::Settings;
use crate::staging::runs_ptx;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    /// As the campaign says.
    Plain,
    Misaligned,
    InSequence,
    /// It counts only for a program that keeps the promise.
    Unchecked,
}

impl Way {
    /// The runs of a seed: a plain one at each level, and some in other ways at the first.
    pub fn all(seed: u64, levels: &[OptLevel], usual: &Settings) -> Vec<(Way, Settings)> {
        let at = |&level: &OptLevel| Settings {
            config: usual.config.clone().with_opt_level(level),
            ..usual.clone()
        };
        let mut runs: Vec<_> = levels.iter().map(|level| (Way::Plain, at(level))).collect();
        let Some(first) = levels.first().map(at) else { return runs };
        let mut random = SplitMix64::new(!seed);
        let mut one_in = |count: u64| random.draw().is_multiple_of(count).then_some(seed);
        for (way, rarity) in [(Way::Misaligned, 3), (Way::InSequence, 8), (Way::Unchecked, 1)] {
            let (mut settings, is_drawn, misalignment) = (first.clone(), one_in(rarity).is_some(), one_in(4));
            let staging = &mut settings.staging;
            staging.misalignment = staging.misalignment.or(misalignment);
            match way {
                Way::Plain => {}
                Way::Misaligned => staging.misalignment = Some(seed),
                Way::InSequence => staging.sequence = Some(seed),
                Way::Unchecked if usual.config.options().unchecked => continue,
                // SAFETY: no backend runs a test before the reference has seen it keep the promise.
                #[allow(unsafe_code)]
                Way::Unchecked => settings.config = unsafe { settings.config.with_unchecked() },
            }
            runs.extend(is_drawn.then_some((way, settings)));
        }
        runs
    }

    /// Whether it makes a difference to this column.
    pub fn suits(self, column: &Column) -> bool {
        match self {
            Way::Plain => true,
            Way::Misaligned => runs_ptx(column.name()),
            Way::InSequence => column.runs_tests() && column.name() != WrittenOut::NAME,
            Way::Unchecked => !["reference", WrittenOut::NAME].contains(&column.name()),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Way::Plain => "plain",
            Way::Misaligned => "misaligned",
            Way::InSequence => "in a sequence",
            Way::Unchecked => "unchecked",
        }
    }
}
