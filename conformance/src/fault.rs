//! Why a dispatch gave no results, in a form that can cross from another process.

use std::panic::{AssertUnwindSafe, catch_unwind};

use twinlane::{CompileError, Error};

use crate::outcome::{FailureKind, Outcome};

/// The bytes of each writable buffer, or why there are none.
pub(crate) type Answer = Result<Vec<Vec<u8>>, Fault>;

/// An [`Error`], a panic, a crash or a hang.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub cause: Cause,
    /// One line with no source text, which `expect error` is matched against.
    pub message: String,
    /// All that there is to say.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The kernel or its arguments are wrong, or an `assert` failed.
    Refusal,
    MissingFeature,
    Limit,
    Race,
    Budget,
    /// The kernel does what unchecked code must not.
    Promise,
    /// The driver could not compile the code, or had no memory for it.
    Driver,
    /// A panic, a dead process or a failed device.
    Crash,
    Hang,
}

impl Cause {
    pub const ALL: [Self; 9] = [
        Self::Refusal,
        Self::MissingFeature,
        Self::Limit,
        Self::Race,
        Self::Budget,
        Self::Promise,
        Self::Driver,
        Self::Crash,
        Self::Hang,
    ];

    /// Whether the reference's watch found it, so that no backend should run the kernel.
    pub fn is_finding(self) -> bool {
        matches!(self, Self::Race | Self::Budget | Self::Promise)
    }
}

impl Fault {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { cause, detail: message.clone(), message }
    }

    /// Puts `context` before the detail.
    pub fn after(self, context: &str) -> Self {
        Self { detail: format!("{context}{}", self.detail), ..self }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let cause = match error {
            Error::Compile(CompileError::Unsupported { .. }) => Cause::MissingFeature,
            Error::Compile(CompileError::Limit { .. }) => Cause::Limit,
            Error::Race { .. } => Cause::Race,
            Error::StepBudget { .. } => Cause::Budget,
            Error::BrokenPromise { .. } => Cause::Promise,
            Error::DriverCompile { .. } | Error::OutOfMemory { .. } => Cause::Driver,
            Error::Device { .. } | Error::DeviceLost { .. } => Cause::Crash,
            _ => Cause::Refusal,
        };
        Self { cause, message: error.message(), detail: error.to_string() }
    }
}

impl From<Fault> for Outcome {
    fn from(fault: Fault) -> Self {
        let kind = match fault.cause {
            Cause::Refusal | Cause::MissingFeature | Cause::Limit | Cause::Driver => FailureKind::Refused,
            Cause::Race => FailureKind::Race,
            Cause::Budget => FailureKind::Budget,
            Cause::Promise => FailureKind::Unchecked,
            Cause::Crash => FailureKind::Crashed,
            Cause::Hang => FailureKind::Hung,
        };
        Self::Failed(kind, fault.detail)
    }
}

/// Turns a panic into a fault.
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let message =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Fault::new(Cause::Crash, format!("panicked: {}", message.unwrap_or("with no message")))
    })
}
