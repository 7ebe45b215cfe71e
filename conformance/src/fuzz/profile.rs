//! What, besides its seed, decides a program.

use super::Features;

/// The settings of the generator. A seed and a profile name one program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// How long programs are.
    pub size: Size,
    /// Which float results count as fixed.
    pub floats: Floats,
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

/// Which float results count as fixed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Floats {
    /// IEEE 754 on any operands, as on the reference and PTX
    #[default]
    Strict,
    /// Only what WGSL fixes too
    Portable,
}
