//! Why a backend could not be had, or a dispatch failed.

use twinlane_ir::DataType;
use twinlane_lower::CompileError;

/// Why a backend could not be had, or a dispatch failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program is invalid, or needs a feature or a limit that the device lacks.
    #[error(transparent)]
    Compile(#[from] CompileError),

    /// There is no driver or no device that serves.
    #[error("the {backend} backend is not available: {reason}")]
    #[non_exhaustive]
    Unavailable {
        /// The backend's name.
        backend: String,
        /// What is missing.
        reason: String,
    },

    /// There are more or fewer inputs than the kernel takes.
    #[error("the kernel takes {}{}, but was given {given}", count(.expected.len(), "input"), names(.expected))]
    #[non_exhaustive]
    InputCount {
        /// The names of the kernel's inputs.
        expected: Vec<String>,
        /// How many were given.
        given: usize,
    },

    /// An input is not of its declared length, or not a whole number of elements.
    #[error(
        "the input `{buffer}` must be {}, but has {}",
        expected_size(*.element, *.expected_elements),
        size(*.element, *.given_bytes as u64)
    )]
    #[non_exhaustive]
    InputSize {
        /// The buffer's name.
        buffer: String,
        /// The type of its elements.
        element: DataType,
        /// Its declared length, if it has one.
        expected_elements: Option<u32>,
        /// The size of what was given.
        given_bytes: usize,
    },

    /// A typed slice's elements are not the size of the buffer's.
    #[error(
        "`{buffer}` holds `{element}`, of {} each, but the Rust type has {}",
        count(.element.size_bytes(), "byte"),
        count(*.given_bytes, "byte")
    )]
    #[non_exhaustive]
    ElementSize {
        /// The buffer's name.
        buffer: String,
        /// The type of its elements.
        element: DataType,
        /// The size of the Rust type.
        given_bytes: usize,
    },

    /// A result was asked for by a name that none has.
    #[error("no result is named `{name}`: the kernel has {}{}", count(.results.len(), "result"), names(.results))]
    #[non_exhaustive]
    UnknownResult {
        /// The name that was asked for.
        name: String,
        /// The names of the kernel's results.
        results: Vec<String>,
    },

    /// A parameter is missing, unknown or of the wrong type.
    #[error("the parameter `{name}` {problem}")]
    #[non_exhaustive]
    Parameter {
        /// The parameter's name.
        name: String,
        /// What is wrong, and how to mend it.
        problem: String,
    },

    /// An output's length or `threads` overflowed or divided by zero.
    #[error("cannot work out {subject}: {fault}")]
    #[non_exhaustive]
    LaunchExpression {
        /// What was being worked out.
        subject: String,
        /// The operation that failed.
        fault: String,
    },

    /// The kernel has no default grid, and none was given.
    #[error("the kernel has no `threads` and no writable buffer, so it needs a grid to be given")]
    NoGrid,

    /// The grid has more than 2^32 invocations on an axis.
    #[error("the grid has {invocations} invocations on {axis}, and the limit is 2^32")]
    #[non_exhaustive]
    GridTooLarge {
        /// `x`, `y` or `z`.
        axis: char,
        /// The workgroups on that axis, times their size on it.
        invocations: u64,
    },

    /// An `assert` failed.
    #[error("assertion failed at gid ({}, {}, {}): {text}", .gid[0], .gid[1], .gid[2])]
    #[non_exhaustive]
    Assertion {
        /// The assertion's text.
        text: String,
        /// An invocation that failed it.
        gid: [u32; 3],
    },

    /// A backend was given a setting that it can't take.
    #[error("{message}")]
    #[non_exhaustive]
    Setting {
        /// What is wrong, and what is allowed.
        message: String,
    },

    /// The device or its driver failed: out of memory, a lost device, or code that it refused.
    #[error("the {backend} backend failed: {message}")]
    #[non_exhaustive]
    Device {
        /// The backend's name.
        backend: String,
        /// What was being done, and the driver's own words.
        message: String,
    },
}

impl Error {
    /// An [`Error::Unavailable`].
    pub fn unavailable(backend: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Unavailable { backend: backend.into(), reason: reason.into() }
    }

    /// An [`Error::Device`].
    pub fn device(backend: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Device { backend: backend.into(), message: message.into() }
    }

    /// An [`Error::Assertion`].
    pub fn assertion(text: impl Into<String>, gid: [u32; 3]) -> Self {
        Self::Assertion { text: text.into(), gid }
    }

    /// What is wrong and how to mend it, on one line, with no source text.
    pub fn message(&self) -> String {
        let text = match self {
            Self::Compile(CompileError::Invalid(error)) => error.message(),
            _ => self.to_string(),
        };
        text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

impl From<twinlane_ir::Error> for Error {
    fn from(error: twinlane_ir::Error) -> Self {
        Self::Compile(error.into())
    }
}

pub(crate) fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// The names in brackets after a space, or nothing.
pub(crate) fn names(names: &[impl AsRef<str>]) -> String {
    let quoted: Vec<String> = names.iter().map(|name| format!("`{}`", name.as_ref())).collect();
    if quoted.is_empty() { String::new() } else { format!(" ({})", quoted.join(", ")) }
}

fn size(element: DataType, bytes: u64) -> String {
    let each = element.size_bytes() as u64;
    let over = match bytes % each {
        0 => String::new(),
        over => format!(" and {} over", count(over, "byte")),
    };
    format!("{}{over} ({})", count(bytes / each, "element"), count(bytes, "byte"))
}

fn expected_size(element: DataType, elements: Option<u32>) -> String {
    let each = element.size_bytes();
    match elements {
        Some(elements) => format!("{} of `{element}`", size(element, u64::from(elements) * each as u64)),
        None => format!("a whole number of `{element}` elements, of {each} bytes each"),
    }
}
