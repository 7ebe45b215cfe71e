//! Why a program could not be compiled.

use std::fmt;

/// Why a program could not be compiled for a target.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum CompileError {
    /// The program breaks a rule of the language.
    Invalid(twinlane_ir::Error),
    /// The program is valid, but the target lacks something that it needs.
    #[non_exhaustive]
    Unsupported {
        /// What is missing, such as `f64`.
        feature: String,
        /// What lacks it.
        target: String,
    },
    /// The program is valid, but asks for more than the target has.
    #[non_exhaustive]
    Limit {
        /// What is limited, such as `bytes of shared memory`.
        name: String,
        /// How much the program asks for.
        asked: u64,
        /// How much the target has.
        available: u64,
    },
}

impl CompileError {
    /// An error that says that `target` lacks `feature`.
    pub fn unsupported(feature: impl Into<String>, target: impl Into<String>) -> Self {
        Self::Unsupported { feature: feature.into(), target: target.into() }
    }

    /// Checks that `asked` is within `available`.
    ///
    /// # Errors
    /// [`CompileError::Limit`] if it is not.
    pub fn check_limit(name: &str, asked: impl Into<u64>, available: impl Into<u64>) -> Result<(), Self> {
        let (asked, available) = (asked.into(), available.into());
        if asked <= available { Ok(()) } else { Err(Self::Limit { name: name.into(), asked, available }) }
    }
}

impl From<twinlane_ir::Error> for CompileError {
    fn from(error: twinlane_ir::Error) -> Self {
        Self::Invalid(error)
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(error) => error.fmt(f),
            Self::Unsupported { feature, target } => {
                write!(f, "the kernel needs the feature `{feature}`, which {target} does not have")
            }
            Self::Limit { name, asked, available } => {
                write!(f, "past the limit on {name}: {asked} asked for, and the target has {available}")
            }
        }
    }
}

impl std::error::Error for CompileError {}
