//! What a kernel asks of its floats.

use std::fmt;
use std::str::FromStr;

/// How floats are worked out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Floats {
    /// The same bits on every backend, but for a NaN's sign and payload.
    #[default]
    Exact,
    /// What the target's own compilers do by default. A product may be fused into a sum, and WGSL has its bare
    /// operations and built-in functions.
    Native,
}

impl Floats {
    pub(crate) const ALL: [Self; 2] = [Self::Exact, Self::Native];

    /// Its name in `floats(...)`, and after `--floats`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Native => "native",
        }
    }
}

impl fmt::Display for Floats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Floats {
    type Err = crate::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|floats| floats.name() == name).ok_or_else(|| {
            let message = format!("floats are `exact` or `native`, and not `{name}`");
            crate::Error::new(crate::ErrorKind::Name, &crate::origin::Origin::default(), message)
        })
    }
}
