//! The plan: the facts about emitted text from which [`host`](crate::host) works out how to run it.
//!
//! Every entry point has the same interface:
//! - In PTX, a pointer for each buffer in declaration order, a pointer to the status buffer if
//!   there is one, and then one parameter for each argument. An empty buffer's pointer is not used.
//! - In WGSL, group 0 has each buffer at its binding, the status buffer, and a uniform buffer of the
//!   arguments if there are any. A buffer's binding is a whole number of words and at least 8 bytes, or with
//!   [`Plan::has_vector_bindings`] a multiple of 16.

use std::fmt;

use twinlane_ir::DataType;
use twinlane_ir::internal::{Array, Collective, LaunchExpr, Message, Position, Space, Verified};

use crate::facts::FloatFacts;
use crate::fill::Fill;
use crate::formula::Formula;

/// The invocations that a thread runs in coarsened code.
pub const COARSENING: u32 = 4;

/// How to run a compiled program.
#[derive(Clone, Debug)]
pub struct Plan {
    /// What it runs. That knows its default grid, which is worked out only on request.
    pub program: Verified,
    /// At least one, although none may be launched.
    pub entry_points: Vec<EntryPoint>,
    /// What to do, in order. Each is done and visible before the next starts.
    pub actions: Vec<Action>,
    /// For each buffer, when the kernel overwrites all of it, if it ever does and reads none.
    pub fills: Vec<Option<Fill>>,
    /// The scalars that the code reads, by ascending offset.
    pub arguments: Vec<Argument>,
    /// What [`ArgumentSource::Reciprocal`] refers to. These are worked out as a kernel would: they wrap.
    pub divisors: Vec<LaunchExpr>,
    /// What [`ArgumentSource::Computed`] refers to. None of them can fail.
    #[doc(hidden)]
    pub computed: Vec<Formula>,
    /// The WGSL binding of the uniform buffer of arguments.
    pub arguments_binding: u32,
    /// Where failed assertions and printed lines are reported, if the kernel has either.
    pub status: Option<Status>,
    /// Which grids the code serves.
    pub grid: GridRule,
    /// Whether a block runs [`COARSENING`] workgroups of the x axis, with the threads of one.
    pub is_coarsened: bool,
    /// Whether the code has a `while`, and so might never end.
    pub has_open_loop: bool,
    /// The tables that WGSL keeps in the block of arguments, from [`tables_offset`](Self::tables_offset) on.
    pub tables: Vec<u8>,
    /// Whether WGSL declares the workgroup as one line of all its invocations.
    pub is_line: bool,
    /// Whether WGSL reaches a buffer by 16 bytes, or by vectors of its elements.
    pub has_vector_bindings: bool,
    /// Each `mma`, in the order of the code.
    pub tile_products: Vec<TileProduct>,
    /// What the device must have.
    pub features: Features,
    /// The `override`s that the WGSL declares. Each is false unless the host has run its probe.
    pub overrides: FloatFacts,
}

/// One kernel in the emitted module.
#[derive(Clone, Debug, Default)]
pub struct EntryPoint {
    /// Its name in the text.
    pub name: String,
    /// The shared memory that a workgroup takes, with each array rounded up to 16 bytes.
    pub shared_bytes: u64,
    /// How much of that the launch must ask for, on a target that can't declare it all in the text.
    pub dynamic_shared_bytes: u64,
    /// Whether the code relies on the device to zero it.
    pub needs_zeroed_shared: bool,
}

/// How one `mma` is done. It is displayed as a line that says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TileProduct {
    /// The rows and the columns of its sum, and the terms that it adds to each element.
    pub shape: [u32; 3],
    /// That of its factors.
    pub element: DataType,
    /// Where it was written, if the program has its positions.
    pub position: Option<Position>,
    /// Why it is in plain code; `None` if it is on matrix units.
    pub plainly: Option<Plainly>,
}

/// Why a product is not on matrix units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Plainly {
    /// The target has none.
    NoUnits,
    /// They add in an order of their own.
    ExactFloats,
    /// They don't take its factors' type.
    Element,
    /// A side or the workgroup is too small for them.
    Shape,
    /// The kernel leaves too little shared memory.
    Memory,
    /// The kernel names a subgroup size that is not theirs.
    Subgroups,
}

impl fmt::Display for Plainly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NoUnits => "the target has none",
            Self::ExactFloats => "floats are exact; `floats(native)` lets them add in their own order",
            Self::Element => "those of the target don't take this type",
            Self::Shape => "a side of the tiles, or the workgroup, is too small for them",
            Self::Memory => "the kernel leaves them too little shared memory",
            Self::Subgroups => "`subgroup(N)` names a size that is not the device's",
        })
    }
}

impl fmt::Display for TileProduct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, [m, n, k]) = (self.element, self.shape);
        write!(f, "mma of {m}x{k} by {k}x{n} {element}: ")?;
        match self.plainly {
            None => f.write_str("on matrix units"),
            Some(reason) => write!(f, "not on matrix units, since {reason}"),
        }
    }
}

/// One thing for the host to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Launch the entry point at this position over the grid, unless the grid is empty.
    Launch(usize),
    /// With one rank: copy the input to the output if they are different buffers.
    Collective(Collective),
}

/// One scalar that the host passes, little-endian and extended with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    /// Where its value comes from.
    pub source: ArgumentSource,
    /// Its place in the block of arguments, in bytes. Blocks have no padding.
    pub offset: u32,
    /// 4 or 8 bytes.
    pub size: u32,
}

/// Where an [`Argument`]'s value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ArgumentSource {
    /// The parameter at this position. A `bool` is 0 or 1.
    Param(u32),
    /// The number of elements of the buffer at this position.
    Length(u32),
    /// `u32::MAX` divided by the divisor at this position, or by one if that is zero.
    Reciprocal(u32),
    /// The formula at this position among the plan's.
    Computed(u32),
    /// A zero that the driver's compiler can't see.
    Zero,
    /// The workgroups on this axis, before folding. These come last, so that a target may leave them out.
    Grid(u8),
}

/// A hidden buffer of `u32`s. The first stays zero, or becomes one more than the position of a failed
/// assertion; the next three are then the `gid` of an invocation that failed it.
///
/// If the kernel prints, a log follows: two counters, and [`Message::MAX_LINES`] records. A record is the
/// position of a `print`, a `gid`, and the values' bits, low word first. An `f16` is widened to `f32`.
///
/// Last come the values of the failed assertion, in that same form.
#[derive(Clone, Debug)]
pub struct Status {
    /// Its WGSL binding.
    pub binding: u32,
    /// What each assertion says.
    pub assertions: Vec<Message>,
    /// The words from one record to the next; zero if there is no log.
    pub record_words: u32,
    /// The words that the values of any assertion fit in.
    pub value_words: u32,
}

impl Status {
    /// As the first word, it says that the subgroups were too wide; the second is then their size. Only the
    /// runtime asks for code that reports this.
    pub const TOO_WIDE: u32 = u32::MAX;
    /// The word that counts lines, and wraps.
    pub const LINES: u32 = 4;
    /// The word that counts each 2^31 lines. So it shows that the log is full long before the other wraps.
    pub const CARRIES: u32 = 5;
    /// The first word of the first record.
    pub const RECORDS: u32 = 6;

    pub(crate) fn new(program: &Verified) -> Self {
        let binding = program.signature.free_bindings().nth(1).unwrap_or_default();
        let words = |it: &Message| it.types.iter().map(|ty| ty.width().div_ceil(32)).sum::<u32>();
        let record_words = program.prints.iter().map(|it| 4 + words(it)).max().unwrap_or(0);
        let value_words = program.assertions.iter().map(words).max().unwrap_or(0);
        Self { binding, assertions: program.assertions.clone(), record_words, value_words }
    }

    /// The buffer's length.
    pub fn words(&self) -> u32 {
        self.values_at() + self.value_words
    }

    /// The first word of a failed assertion's values.
    pub fn values_at(&self) -> u32 {
        if self.record_words == 0 { 4 } else { Self::RECORDS + Message::MAX_LINES * self.record_words }
    }

    /// The buffer as a module has it, after the program's own arrays.
    pub(crate) fn array(&self) -> Array {
        Array {
            name: "status".into(),
            space: Space::WriteBuffer,
            element: DataType::U32,
            count: Some(self.words()),
            is_atomic: true,
        }
    }
}

/// Which grids a plan serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GridRule {
    /// A precondition: the code relies on the grid being within this. For another grid, compile
    /// again with [`Options::any_grid`](crate::Options::any_grid).
    AtMost([u32; 3]),
    /// Any grid: the code works out its place from a folded one.
    Folded,
}

/// What the code needs of a device. The first two do not depend on the options.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// `f16` values.
    pub f16: bool,
    /// `f64` values.
    pub f64: bool,
    /// Subgroup operations or built-in values.
    pub subgroups: bool,
    /// Native 64-bit integers in WGSL, which lowering may bring in.
    pub int64: bool,
    /// Atomics on 64-bit integers.
    pub atomic64: bool,
    /// Buffers that are declared `@coherent` in WGSL.
    pub coherent: bool,
    /// The matrices that [`Options::cooperative_matrices`](crate::Options::cooperative_matrices) names.
    pub cooperative_matrices: bool,
}

impl Plan {
    /// Has the host pass the value of a formula. One that names the grid is not for `any_grid` code, whose
    /// grid the host may not know.
    #[doc(hidden)]
    pub fn compute(&mut self, formula: Formula) -> ArgumentSource {
        let position =
            self.computed.iter().position(|known| *known == formula).unwrap_or(self.computed.len());
        self.computed.extend((position == self.computed.len()).then_some(formula));
        ArgumentSource::Computed(position as u32)
    }

    /// Whether passes may add arguments. With very many, those could pass a target's limit on their size.
    #[doc(hidden)]
    pub fn has_room_for_arguments(&self) -> bool {
        let signature = &self.program.signature;
        signature.buffers.len() + signature.params.len() + self.computed.len() <= 224
    }

    /// Whether there is a block of arguments.
    pub fn has_block(&self) -> bool {
        !(self.arguments.is_empty() && self.tables.is_empty())
    }

    /// Where the tables start in it.
    pub fn tables_offset(&self) -> u32 {
        self.argument_bytes().next_multiple_of(16)
    }

    /// The size of the workgroup in the text.
    #[inline]
    pub fn declared_workgroup_size(&self) -> [u32; 3] {
        let size = self.program.signature.workgroup_size;
        if self.is_line { [size.iter().product(), 1, 1] } else { size }
    }

    /// The size of the scalars in the block of arguments.
    pub fn argument_bytes(&self) -> u32 {
        self.arguments.last().map_or(0, |last| last.offset + last.size)
    }
}
