//! The record of a builder's calls, in the order in which they were made.

use crate::argument::BufferAccess;
use crate::error::{Error, ErrorKind};
use crate::expr::Head;
use crate::function::{Function, Passing};
use crate::ident::Ident;
use crate::location::Location;
use crate::node::{Kind, Node, Unroll};
use crate::op::{AtomicOp, Op};
use crate::origin::Origin;
use crate::table::Table;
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
    /// A parameter that only a function can have, with its rank.
    FnParam(Passing, DataType, u8),
    Threads,
    Array {
        shared: bool,
        element: DataType,
        shape: Vec<u32>,
    },
    Table(Table),
    Var,
    /// The variable of the `for` that was opened just before.
    Counter,
    /// Stands for a handle that was used where it has no meaning. It is written as an unknown name.
    Stray,

    /// A literal or a built-in value.
    Leaf(Head),
    Len(Id),
    /// What names nothing, and is worked out from its operands.
    Term(Head),
    Get(Id),
    Load(Indexed),
    LoadRun(Indexed, u8),
    UniformLoad(Indexed),
    LoadTile(Id, [u16; 2]),
    Atomic(AtomicOp, Indexed),
    Function {
        function: Function,
        types: Box<[DataType]>,
        /// The type that the builder was told, if the verifier has yet to check it.
        claimed: Option<DataType>,
    },

    /// A variable or an array itself, and not its value.
    Reference(Id),
    /// An element itself.
    Element(Indexed),
    /// A part of a `Reference` or of an `Element`, which is the operand.
    PartOf(u8),

    Set(Id),
    /// The operands are a place and a value.
    SetPlace,
    Store(Indexed),
    StoreRun(Indexed, u8),
    StoreTile(Id),
    /// A statement that names nothing.
    Plain(Kind),
    Collective([Id; 2], Box<dyn Fn(Ident, Ident) -> Node>),

    Open(Construct),
    /// The value that a block ends with: a `while`'s condition, an arm, or the right side of `&&` or `||`.
    Yield,
    /// The `if` that was opened there goes on to its `else`, or the `while` to its body.
    Next(Id),
    /// Ends what was opened there. For an expression, this is its value.
    End(Id),
}

/// An array, whose indices are the first `rank` operands.
#[derive(Clone, Copy)]
pub(super) struct Indexed {
    pub array: Id,
    pub rank: usize,
}

pub(super) enum Construct {
    If,
    For(Option<Unroll>),
    While,
    Lazy(Op),
    /// An `if` expression of this type.
    Choice(DataType),
    Region {
        label: Ident,
        source: Option<Ident>,
    },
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
        matches!(self.call, Call::Buffer { .. } | Call::Param(_) | Call::FnParam(..))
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
            Call::Buffer { .. } | Call::Param(_) | Call::FnParam(..) => 0,
            Call::Array { shared: true, .. } | Call::Table(_) => 0,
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
    pub fn foreign(&mut self, made: Origin, used: Origin, is_of_a_function: bool) -> Id {
        let (message, help) = match is_of_a_function {
            true => {
                ("this uses a handle across the edge of a function", "pass it as an argument, or return it")
            }
            false => (
                "this uses a handle of another kernel's builder",
                "pass data between kernels through a buffer or a parameter",
            ),
        };
        self.stray(made, used, message, help)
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
