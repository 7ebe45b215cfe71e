//! A phase's steps, with blocks turned into jumps and values into registers.

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{ArrayId, AtomicOp, Builtin, Op, RoutineId, StepId, Type};

use super::registers::Register;
use super::tile::TileStep;
use super::vector::Parts;

/// A position in [`Code::instructions`].
pub type Target = u32;

/// What a step becomes. `to` is where its value goes.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    /// Gives these bits.
    Constant { to: Register, bits: u64 },
    /// Gives one of the invocation's built-in values.
    Builtin { to: Register, builtin: Builtin },
    /// Gives the parameter at this position.
    Param { to: Register, position: u32 },
    /// Gives the elements of an array.
    Len { to: Register, array: ArrayId },
    /// Reads or writes a variable.
    Copy { to: Register, from: Register },
    /// Works out an operation, which reads as many operands as it has.
    Apply { to: Register, op: Op, ty: Type, operands: [Register; 3] },
    /// Gives one part of a value's whole bits, read as another type.
    Recut { to: Register, from: Parts, into: Type, lane: u8 },
    /// Gives the position of an element among all the rows, or `u32::MAX` if an index is out of bounds.
    Nest { to: Register, outer: Register, inner: Register, rows: u32, columns: u32 },
    /// Gives an element, or zero out of bounds.
    Load { to: Register, array: ArrayId, index: Register },
    /// Sets an element, unless it is out of bounds.
    Store { array: ArrayId, index: Register, value: Register },
    /// A `Load` of a vector, which is one access.
    LoadVector { to: Parts, array: ArrayId, index: Register },
    /// A `Store` of one.
    StoreVector { array: ArrayId, index: Register, value: Parts },
    /// Updates an element, and gives what it held.
    Atomic { to: Register, op: AtomicOp, array: ArrayId, index: Register, operands: [Register; 2] },
    /// Zeroes the invocation's copy of a private array.
    Clear(ArrayId),
    /// Fails the dispatch unless the condition holds.
    Assert { condition: Register, assertion: u32 },
    /// Adds a value to the next line or assertion.
    Show(Register),
    /// Logs that line, with the format at this position.
    Print(u32),
    /// Goes on elsewhere.
    Jump(Target),
    /// Jumps if the truth of the condition is `when`.
    JumpIf { condition: Register, when: bool, target: Target },
    /// Sets the counter, and jumps out if there is no first round.
    EnterFor { counter: Counter, start: Register, exit: Target },
    /// Moves the counter on, and jumps back if there is another round.
    RepeatFor { counter: Counter, body: Target },
    /// Goes back to a `while`'s condition.
    Repeat { body: Target },
    /// Enters the routine at this position in [`Code::frames`].
    Call { frame: u32 },
    /// Goes back to the caller.
    Leave { link: Register },
    /// Waits for the others, which then do this together.
    Meet(Meeting),
    /// Ends the invocation.
    Return,
}

#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub ty: Type,
    pub value: Register,
    pub end: Register,
    pub step: Register,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meeting {
    Barrier,
    Subgroup(Exchange),
    Workgroup(Exchange),
    /// A position in [`Code::tile_steps`].
    Tile(u32),
}

/// An operation on a value from each invocation of a group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exchange {
    pub to: Register,
    pub op: Op,
    pub ty: Type,
    pub operands: [Register; 2],
}

/// A routine. Nothing recurses, so it has registers of its own, and there is no stack.
#[derive(Clone, Copy)]
pub struct Frame {
    pub routine: RoutineId,
    pub entry: Target,
    /// Holds the position of the `Call` that entered it.
    pub link: Register,
}

/// One phase, ready to run.
#[derive(Default)]
pub struct Code {
    /// The phase's own, which end in a `Return`, and then those of each routine.
    pub instructions: Vec<Instruction>,
    /// The step that each instruction comes from. The foot of a loop has its opener.
    pub steps: Vec<StepId>,
    /// By ascending entry.
    pub frames: Vec<Frame>,
    /// For each access with several indices, where those still are when it is made.
    pub subscripts: FxHashMap<StepId, Vec<Register>>,
    pub tile_steps: Vec<TileStep>,
    pub registers: usize,
    /// Whether invocations wait for each other, and so need registers of their own.
    pub meets: bool,
    /// Whether they do so at a subgroup operation.
    pub meets_in_subgroups: bool,
    /// Whether the program prints, in any phase.
    pub prints: bool,
}

impl Code {
    pub fn new_register(&mut self) -> Register {
        self.registers += 1;
        self.registers as Register - 1
    }

    /// The most elements that the tiles of a workgroup have at once.
    pub fn tile_elements(&self) -> u64 {
        let mut largest = FxHashMap::default();
        for TileStep { ty, to, .. } in &self.tile_steps {
            let known = largest.entry(to).or_insert(0);
            *known = u64::from(ty.rows() * ty.columns()).max(*known);
        }
        largest.values().sum()
    }

    /// The `Call`s through which an invocation has come to `at`, innermost first, each with its routine.
    pub fn calls(&self, mut at: Target, registers: &[u64]) -> impl Iterator<Item = (Target, RoutineId)> {
        std::iter::from_fn(move || {
            let frame = self.frames[..self.frames.partition_point(|frame| frame.entry <= at)].last()?;
            at = registers[frame.link as usize] as Target;
            Some((at, frame.routine))
        })
    }
}
