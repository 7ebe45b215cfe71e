//! Why a backend could not be had, or a dispatch failed.

use twinlane_ir::DataType;
use twinlane_lower::CompileError;

use crate::finding::element;
use crate::words::{count, names};
use crate::{Access, Site};

pub type Result<T, E = Error> = std::result::Result<T, E>;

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
        "`{buffer}` holds `{element}`, of {} each{}, but the Rust type has {}",
        count(.element.size_bytes(), "byte"),
        if .element.lanes() > 1 { format!(" or {} a part", .element.lane().size_bytes()) } else { String::new() },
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

    /// A typed slice has integers where the buffer has floats, or the reverse.
    #[error("`{buffer}` holds `{element}`, but the Rust type is `{given}`, and nothing converts; {}", numbers_help(.element.lane()))]
    #[non_exhaustive]
    ElementType {
        /// The buffer's name.
        buffer: String,
        /// The type of its elements.
        element: DataType,
        /// The Rust type, or that of its parts.
        given: DataType,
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

    /// No grid was given, and a default one might leave work undone.
    #[error(
        "nothing tells how many invocations the kernel needs on {axis}: add `threads(...)` after its \
         `workgroup(...)`, or give a grid\n  each further one could do more at {site}"
    )]
    #[non_exhaustive]
    NoExtent {
        /// `x`, `y` or `z`.
        axis: char,
        /// A store or an atomic that depends on the position on that axis, with no bound.
        site: Box<Site>,
    },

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
        /// The assertion's text, with its values.
        text: String,
        /// An invocation that failed it.
        gid: [u32; 3],
    },

    /// The reference's race detector found two accesses that race.
    #[error("a race on {}: no barrier orders these accesses\n  {first}\n  {second}", element(&.first.array, &.first.indices))]
    #[non_exhaustive]
    Race {
        /// The one that ran first.
        first: Box<Access>,
        /// The other.
        second: Box<Access>,
    },

    /// The reference found that a kernel does what unchecked code must not.
    #[error("the kernel breaks the promise of unchecked code: {promise}\n  gid ({}, {}, {}) {deed} at {site}", .gid[0], .gid[1], .gid[2])]
    #[non_exhaustive]
    BrokenPromise {
        /// What was promised, such as `no access out of bounds`.
        promise: &'static str,
        /// What the invocation does, such as `loads x[4], of 4 elements,`.
        deed: String,
        /// The invocation.
        gid: [u32; 3],
        /// Where it does so.
        site: Box<Site>,
    },

    /// A dispatch went round its loops more often than the backend's step budget allows.
    #[error("the step budget of {budget} ran out in the {} at {place}", if *.is_loop { "loop" } else { "call" })]
    #[non_exhaustive]
    StepBudget {
        /// The steps that were allowed.
        budget: u64,
        /// The loop that did not end.
        place: String,
        /// False if calls alone took the steps; the place is then one of those.
        is_loop: bool,
    },

    /// A backend was given a setting that it can't take.
    #[error("{message}")]
    #[non_exhaustive]
    Setting {
        /// What is wrong, and what is allowed.
        message: String,
    },

    /// The backend lacks a part of the [`Backend`](crate::Backend) trait.
    #[error("the {backend} backend does not have {feature}")]
    #[non_exhaustive]
    Unsupported {
        /// The backend's name.
        backend: String,
        /// What it lacks.
        feature: String,
    },

    /// A buffer or a pipeline was made by another backend, which may be of the same kind.
    #[error("a {what} belongs to another backend; only the one that made it, and its clones, can use it")]
    #[non_exhaustive]
    Foreign {
        /// `buffer` or `pipeline`.
        what: &'static str,
    },

    /// A range of bytes is not within its buffer.
    #[error("the bytes {start}..{end} are not within a buffer of {}", count(.len, "byte"))]
    #[non_exhaustive]
    OutOfBounds {
        /// The range's first byte.
        start: usize,
        /// The byte after its last.
        end: usize,
        /// The size of the buffer, or of the part.
        len: usize,
    },

    /// A part of a buffer starts where it can't be used.
    #[error("{subject} starts at byte {offset} of its buffer, which must be a multiple of {alignment}")]
    #[non_exhaustive]
    Misaligned {
        /// What the part is used as.
        subject: String,
        /// Where it starts in its allocation.
        offset: usize,
        /// What that must be a multiple of.
        alignment: usize,
    },

    /// Bytes that a step writes are given to it twice, or a buffer is in two swaps of one repeat.
    #[error("{first} and {second} overlap, and one is written; give each bytes of its own")]
    #[non_exhaustive]
    Aliased {
        /// One use.
        first: String,
        /// The other.
        second: String,
    },

    /// A step has more or fewer buffers than its kernel declares.
    #[error("the kernel has {}{}, but the step gives {given}", count(.expected.len(), "buffer"), names(.expected))]
    #[non_exhaustive]
    BufferCount {
        /// The names of all the kernel's buffers.
        expected: Vec<String>,
        /// How many were given.
        given: usize,
    },

    /// The buffer given for an `output` is not of its declared length.
    #[error(
        "the output `{buffer}` has {expected_bytes} bytes, but was given {given_bytes}; `Buffer::slice` gives a part"
    )]
    #[non_exhaustive]
    OutputSize {
        /// The output's name.
        buffer: String,
        /// The size that the kernel declares.
        expected_bytes: usize,
        /// The size of what was given.
        given_bytes: usize,
    },

    /// A sequence is put together wrongly, or its uploads or reads are asked for wrongly.
    #[error("the sequence {problem}")]
    #[non_exhaustive]
    Sequence {
        /// What is wrong.
        problem: String,
    },

    /// The device or the host is out of memory. The backend still works.
    #[error("out of memory ({backend}): {message}")]
    #[non_exhaustive]
    OutOfMemory {
        /// The backend's name, or `host`.
        backend: String,
        /// What was being done, and the driver's own words.
        message: String,
    },

    /// The device is gone, with all its buffers, or the system aborted its work. On `wgpu`, acquire a new
    /// backend. On `cuda`, a fault of the device ends CUDA for the whole process: restart it.
    #[error("the {backend} backend lost its device: {message}")]
    #[non_exhaustive]
    DeviceLost {
        /// The backend's name.
        backend: String,
        /// What was being done, and the driver's own words.
        message: String,
    },

    /// The driver could not compile the generated code. The backend still works.
    #[error("the {backend} backend's driver refused the code: {message}")]
    #[non_exhaustive]
    DriverCompile {
        /// The backend's name.
        backend: String,
        /// The compiler's own words.
        message: String,
    },

    /// The device or its driver failed in some other way.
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

    /// An [`Error::Unsupported`].
    pub fn unsupported(backend: impl Into<String>, feature: impl Into<String>) -> Self {
        Self::Unsupported { backend: backend.into(), feature: feature.into() }
    }

    /// An [`Error::OutOfMemory`].
    pub fn out_of_memory(backend: impl Into<String>, message: impl Into<String>) -> Self {
        Self::OutOfMemory { backend: backend.into(), message: message.into() }
    }

    /// An [`Error::DeviceLost`].
    pub fn device_lost(backend: impl Into<String>, message: impl Into<String>) -> Self {
        Self::DeviceLost { backend: backend.into(), message: message.into() }
    }

    /// An [`Error::DriverCompile`].
    pub fn driver_compile(backend: impl Into<String>, message: impl Into<String>) -> Self {
        Self::DriverCompile { backend: backend.into(), message: message.into() }
    }

    pub(crate) fn sequence(problem: impl Into<String>) -> Self {
        Self::Sequence { problem: problem.into() }
    }

    /// An [`Error::Assertion`].
    pub fn assertion(text: impl Into<String>, gid: [u32; 3]) -> Self {
        Self::Assertion { text: text.into(), gid }
    }

    /// An [`Error::StepBudget`].
    pub fn step_budget(budget: u64, place: impl Into<String>) -> Self {
        Self::StepBudget { budget, place: place.into(), is_loop: true }
    }

    /// What is wrong and how to mend it, on one line, with no source text.
    pub fn message(&self) -> String {
        let text = match self {
            Self::Compile(CompileError::Invalid(error)) => error.message(),
            Self::Race { first, .. } => {
                let element = element(&first.array, &first.indices);
                let region = twinlane_ir::internal::Location::path_of(&first.site.regions);
                let region = region.map(|path| format!(" in region {path}")).unwrap_or_default();
                format!("a race on {element}{region}: no barrier orders two accesses")
            }
            Self::StepBudget { budget, is_loop, .. } => {
                format!("the step budget of {budget} ran out in a {}", if *is_loop { "loop" } else { "call" })
            }
            // The second line quotes the source.
            Self::NoExtent { .. } | Self::BrokenPromise { .. } => self.to_string().lines().take(1).collect(),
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

fn size(element: DataType, bytes: u64) -> String {
    let each = element.size_bytes() as u64;
    let over = match bytes % each {
        0 => String::new(),
        over => format!(" and {} over", count(over, "byte")),
    };
    format!("{}{over} ({})", count(bytes / each, "element"), count(bytes, "byte"))
}

fn numbers_help(element: DataType) -> String {
    match element {
        DataType::F16 | DataType::BF16 => "use its bits, as `u16`".into(),
        DataType::F32 | DataType::F64 => format!("write numbers as in `1.0{element}`"),
        _ => format!(
            "write numbers as in `1{}`",
            if element == DataType::Bool { DataType::U32 } else { element }
        ),
    }
}

fn expected_size(element: DataType, elements: Option<u32>) -> String {
    let each = element.size_bytes();
    match elements {
        Some(elements) => format!("{} of `{element}`", size(element, u64::from(elements) * each as u64)),
        None => format!("a whole number of `{element}` elements, of {each} bytes each"),
    }
}
