//! What, besides its seed, decides a program.

use twinlane::ir::Floats;

use super::Features;

/// The settings of the generator. A seed and a profile name one program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// How long programs are.
    pub size: Size,
    /// If they are native, all programs are written for that. Otherwise a few are.
    pub floats: Floats,
    /// What every program may have, to aim a run.
    pub with: Features,
    /// What no program has, for a target that lacks it.
    pub without: Features,
}

/// How long programs are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Size {
    /// For drivers that compile slowly
    Small,
    /// About three times as long
    #[default]
    Normal,
}
