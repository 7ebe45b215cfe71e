//! Why a program could not be compiled.

/// Why a program could not be compiled for a target.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    /// The program breaks a rule of the language.
    #[error(transparent)]
    Invalid(#[from] twinlane_ir::Error),
    /// The program is valid, but the target lacks something that it needs.
    #[error("the kernel needs the feature `{feature}`, which {target} does not have")]
    #[non_exhaustive]
    Unsupported {
        /// What is missing, such as `f64`.
        feature: String,
        /// What lacks it.
        target: String,
    },
    /// The program is valid, but asks for more than the target has.
    #[error("past the limit on {name}: {asked} asked for, and the target has {available}")]
    #[non_exhaustive]
    Limit {
        /// What is limited, such as `bytes of shared memory`.
        name: String,
        /// How much the program asks for.
        asked: u64,
        /// How much the target has.
        available: u64,
    },
    /// One of several kernels that are compiled together is `Unsupported`, or past a `Limit`.
    #[error("in the kernel `{kernel}`: {error}")]
    #[non_exhaustive]
    InKernel {
        /// The kernel's name.
        kernel: String,
        /// What is wrong with it.
        error: Box<CompileError>,
    },
}

impl CompileError {
    /// An error that says that `target` lacks `feature`.
    pub fn unsupported(feature: impl Into<String>, target: impl Into<String>) -> Self {
        Self::Unsupported { feature: feature.into(), target: target.into() }
    }

    /// The same error, which names its kernel unless it has a place already. It is not part of the API.
    #[doc(hidden)]
    pub fn in_kernel(self, kernel: &str) -> Self {
        match self {
            Self::Invalid(_) | Self::InKernel { .. } => self,
            Self::Unsupported { .. } | Self::Limit { .. } => {
                Self::InKernel { kernel: kernel.into(), error: Box::new(self) }
            }
        }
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
