//! What went wrong, on which line, in which thread.

use std::fmt;

/// The rule that was broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not PTX, or uses a directive that the simulator lacks.
    Syntax,
    /// No supported instruction has this name, these modifiers and these types, at the module's `.target` and
    /// `.version`.
    UnknownInstruction,
    /// A register, variable, label or entry is not declared.
    Undeclared,
    /// An operand has the wrong size or class, or there are too many or too few.
    Operand,
    /// The grid, block, parameters or declared memory are beyond what a device accepts.
    Launch,
    /// An allocation cannot be made.
    OutOfMemory,
    /// An access lies outside every allocation or variable of its state space.
    WildAddress,
    /// An address is not a multiple of the size of the access.
    Misaligned,
    /// One launch both writes some bytes and reads them with `ld.global.nc`.
    NonCoherent,
    /// Shared memory is used while a `cp.async` may be writing it: a wait or a barrier is missing.
    CopyRace,
    /// The threads of a block do not all reach the same barrier.
    DivergentBarrier,
    /// A `.sync` warp operation leaves out its own lane, or waits for one that never comes; or a matrix
    /// instruction lacks a lane.
    MemberMask,
    /// The kernel ran `trap`.
    Trap,
    /// The launch has used up its [`steps`](crate::Control::steps).
    StepBudget,
}

/// A refused module, launch or memory access.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    line: Option<(u32, String)>,
    block_and_thread: Option<([u32; 3], [u32; 3])>,
}

impl Error {
    pub(crate) const BUDGET_PREFIX: &str = "the step budget ran out in the loop at ";

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), line: None, block_and_thread: None }))
    }

    /// Blames a line of `source`, unless one is blamed already.
    pub(crate) fn at_line(mut self, source: &str, line: u32) -> Self {
        self.0.line.get_or_insert_with(|| {
            let text = source.lines().nth(line as usize - 1).unwrap_or_default();
            (line, text.trim().chars().take(200).collect())
        });
        self
    }

    pub(crate) fn in_thread(mut self, block: [u32; 3], thread: [u32; 3]) -> Self {
        self.0.block_and_thread = Some((block, thread));
        self
    }

    /// The rule that was broken.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The number, from 1, and the text of the PTX line to blame.
    pub fn line(&self) -> Option<(u32, &str)> {
        self.0.line.as_ref().map(|(number, text)| (*number, text.as_str()))
    }

    /// Where the loop is that used up the steps: its label, its line, and a thread that runs it.
    pub fn endless_loop(&self) -> Option<String> {
        self.to_string().strip_prefix(Self::BUDGET_PREFIX).map(String::from)
    }

    /// The `%ctaid` of the block to blame.
    pub fn block(&self) -> Option<[u32; 3]> {
        self.0.block_and_thread.map(|(block, _)| block)
    }

    /// The `%tid` of the thread to blame.
    pub fn thread(&self) -> Option<[u32; 3]> {
        self.0.block_and_thread.map(|(_, thread)| thread)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        if let Some((number, text)) = self.line() {
            write!(f, ", at PTX line {number} `{text}`")?;
        }
        if let Some((block, thread)) = self.0.block_and_thread {
            write!(f, ", in block {block:?}, thread {thread:?}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Returns an error of a kind, with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)*) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)*)))
    };
}
pub(crate) use fail;
