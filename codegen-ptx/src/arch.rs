//! The GPU architectures that we emit for.

use std::fmt;
use std::str::FromStr;

use twinlane_lower::{CompileError, MatrixUnits};

/// Each architecture, with the lowest PTX version that has it.
const KNOWN: [(&str, &str); 11] = [
    ("sm_75", "6.3"),
    ("sm_80", "7.0"),
    ("sm_86", "7.1"),
    ("sm_87", "7.4"),
    ("sm_89", "7.8"),
    ("sm_90", "7.8"),
    ("sm_100", "8.6"),
    ("sm_103", "8.8"),
    ("sm_110", "9.0"),
    ("sm_120", "8.7"),
    ("sm_121", "8.8"),
];

/// An NVIDIA architecture, such as `sm_90`. Its PTX also runs on every later one.
///
/// The default is the oldest, `sm_75`, which asks the least of a driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch(usize);

impl Arch {
    /// Every architecture that has a name here, oldest first.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..KNOWN.len()).map(Self)
    }

    pub(crate) fn name(self) -> &'static str {
        KNOWN[self.0].0
    }

    /// The lowest version that serves, so that the oldest drivers can load it.
    pub(crate) fn ptx_version(self, needs_version_7: bool) -> &'static str {
        KNOWN[self.0.max(needs_version_7.into())].1
    }

    /// Code for any of the later ones also runs on `sm_120`, which gives a block 99 KiB.
    pub(crate) fn matrix_units(self) -> MatrixUnits {
        let is_ampere = self != Self::default();
        MatrixUnits { is_ampere, shared_bytes: if is_ampere { 99 << 10 } else { 64 << 10 } }
    }

    /// Whether it converts to `bf16`, which came with `sm_80`.
    pub(crate) fn has_bf16(self) -> bool {
        self != Self::default()
    }

    /// Whether it has `redux.sync`, which came with `sm_80`.
    pub(crate) fn has_redux(self) -> bool {
        self != Self::default()
    }
}

impl FromStr for Arch {
    type Err = CompileError;

    fn from_str(name: &str) -> Result<Self, CompileError> {
        Self::all().find(|arch| arch.name() == name).ok_or_else(|| {
            let names: Vec<&str> = Self::all().map(Self::name).collect();
            CompileError::unsupported(name, format!("the PTX generator ({})", names.join(", ")))
        })
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
