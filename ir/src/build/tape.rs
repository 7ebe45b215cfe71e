//! The record of a builder's calls, in the order in which they were made.

use crate::argument::BufferAccess;
use crate::error::{Error, ErrorKind};
use crate::expr::Head;
use crate::ident::Ident;
use crate::location::Location;
use crate::node::{Kind, Node};
use crate::op::{AtomicOp, Op};
use crate::origin::Origin;
use crate::types::DataType;

/// A position on the tape.
pub(super) type Id = usize;

/// One call. An `Id` within it is the array or the variable that it names.
pub(super) enum Call {
    /// An output's length is the operand.
    Buffer {
        access: BufferAccess,
        element: DataType,
        count: Option<u32>,
        binding: Option<u32>,
    },
    Param(DataType),
    Threads,
    Array {
        shared: bool,
        element: DataType,
        count: u32,
    },
    Var,
    /// The variable of the `for` that was opened just before.
    Counter,
    /// Stands for a handle that was used where it has no meaning. It is written as an unknown name.
    Stray,

    /// A literal or a built-in value.
    Leaf(Head),
    Len(Id),
    Apply(Op),
    Get(Id),
    Load(Id),
    UniformLoad(Id),
    Atomic(AtomicOp, Id),

    Set(Id),
    Store(Id),
    /// A statement that names nothing.
    Plain(Kind),
    Collective([Id; 2], Box<dyn Fn(Ident, Ident) -> Node>),

    Open(Construct),
    /// The value that a block ends with: a `while`'s condition, or the right side of `&&` or `||`.
    Yield,
    /// An `if` goes on to its `else`, or a `while` to its body.
    Next,
    /// Ends what was opened there. For `&&` and `||`, this is their value.
    End(Id),
}

pub(super) enum Construct {
    If,
    For,
    While,
    Lazy(Op),
    Region { label: Ident, source: Option<Ident> },
}

pub(super) struct Entry {
    pub call: Call,
    pub operands: Vec<Id>,
    pub origin: Origin,
    /// An argument's name, or else the name that the user would like.
    pub name: Option<Ident>,
    /// The block that it stands in. The kernel's body is block 0.
    pub block: usize,
}

impl Entry {
    pub fn is_argument(&self) -> bool {
        matches!(self.call, Call::Buffer { .. } | Call::Param(_))
    }

    /// Whether the host works its operands out.
    pub fn is_header(&self) -> bool {
        matches!(self.call, Call::Buffer { .. } | Call::Threads)
    }
}

pub(super) struct Tape {
    pub entries: Vec<Entry>,
    /// The first handle that was used where it has no meaning.
    pub misuse: Option<Error>,
    /// For each block so far, whether its closure is still running.
    is_open: Vec<bool>,
    /// The open blocks within the body, each with the entry that opened its statement.
    open: Vec<(usize, Id)>,
}

impl Tape {
    pub fn new() -> Self {
        Self { entries: Vec::new(), misuse: None, is_open: vec![true], open: Vec::new() }
    }

    pub fn push(&mut self, call: Call, operands: Vec<Id>, origin: Origin) -> Id {
        let block = match call {
            Call::Buffer { .. } | Call::Param(_) | Call::Array { shared: true, .. } => 0,
            _ => self.open.last().map_or(0, |&(block, _)| block),
        };
        self.entries.push(Entry { call, operands, origin, name: None, block });
        self.entries.len() - 1
    }

    pub fn enter(&mut self, opener: Id) {
        self.open.push((self.is_open.len(), opener));
        self.is_open.push(true);
    }

    pub fn leave(&mut self) {
        if let Some((block, _)) = self.open.pop() {
            self.is_open[block] = false;
        }
    }

    /// Gives `id` if it is in scope at `used`.
    pub fn in_scope(&mut self, id: Id, used: Origin) -> Id {
        if self.is_open[self.entries[id].block] {
            return id;
        }
        let message = "this uses a handle outside the `if`, loop, region or condition that made it";
        let help = "declare a `var` before that block, and `set` it inside";
        self.stray(self.entries[id].origin.clone(), used, message, help)
    }

    /// Stands in for another builder's handle.
    pub fn foreign(&mut self, made: Origin, used: Origin) -> Id {
        let message = "this uses a handle of another kernel's builder";
        self.stray(made, used, message, "pass data between kernels through a buffer or a parameter")
    }

    fn stray(&mut self, made: Origin, used: Origin, message: &str, help: &str) -> Id {
        if self.misuse.is_none() {
            let labels = self.open.iter().filter_map(|&(_, opener)| match &self.entries[opener].call {
                Call::Open(Construct::Region { label, .. }) => Some(label.clone()),
                _ => None,
            });
            let location = Location { regions: labels.collect(), ..Location::from(&used) };
            let error = Error::new(ErrorKind::Name, location, message);
            self.misuse = Some(error.with_note(&made, "it was made here").with_help(help));
        }
        self.push(Call::Stray, Vec::new(), used)
    }
}
