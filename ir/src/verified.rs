//! What the verifier hands on: the program as written, flattened, with names resolved and types known.
//!
//! Nothing here is checked, guarded or optimised: an access still means what the language says,
//! in bounds or not. The reference runs these steps, and lowering reads them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::collective::Collective;
use crate::effects::Effects;
use crate::ident::Ident;
use crate::index::{ArrayId, IndexVec, RegionId, RoutineId, StepId, VariableId};
use crate::location::Location;
use crate::node::Unroll;
use crate::program::Program;
use crate::signature::{DefaultGrid, NoDefaultGrid, Signature};
use crate::step::Step;
use crate::table::Table;
use crate::types::{DataType, Type};

/// A program that has passed the verifier, which alone can make one. Clones share it.
#[derive(Clone)]
pub struct Verified(pub(crate) Arc<Listing>);

impl std::fmt::Debug for Verified {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Verified").field(&self.signature.name).finish()
    }
}

impl std::ops::Deref for Verified {
    type Target = Listing;

    fn deref(&self) -> &Listing {
        &self.0
    }
}

/// The contents of a [`Verified`].
#[derive(Debug)]
pub struct Listing {
    /// The header.
    pub signature: Arc<Signature>,
    /// Every evaluation and statement, in the order in which they happen: the phases, and then the routines.
    pub steps: IndexVec<StepId, Step>,
    /// Buffers, then shared and private arrays and tables.
    pub arrays: IndexVec<ArrayId, Array>,
    /// Each `var`.
    pub variables: IndexVec<VariableId, (Ident, Type)>,
    /// Each variable's first `Write`.
    pub declarations: IndexVec<VariableId, StepId>,
    /// Each region's label, and its source's.
    pub regions: IndexVec<RegionId, (Ident, Option<Ident>)>,
    /// What each `assert` says.
    pub assertions: Vec<Message>,
    /// What each `print` says.
    pub prints: Vec<Message>,
    /// The names that `let` and `for` gave to values, by ascending step.
    pub names: Vec<(StepId, Ident)>,
    /// The stretches between grid-wide points: one more than there are such points.
    pub phases: Vec<Phase>,
    /// The grid-wide point after each phase but the last.
    pub grid_points: Vec<GridPoint>,
    /// The types of values and elements that the program has.
    pub types: TypeSet,
    /// Whether it has a subgroup operation or built-in value.
    pub uses_subgroups: bool,
    /// Whether some subgroup operation is under control that is uniform only within each subgroup.
    pub has_divergent_subgroups: bool,
    /// Whether it has a workgroup operation.
    pub uses_workgroup_operations: bool,
    /// Whether any value or element is a vector.
    pub uses_vectors: bool,
    /// Whether any value is a tile. No routine has one.
    pub uses_tiles: bool,
    /// The functions that stay functions. One may call another that comes before or after it.
    pub routines: IndexVec<RoutineId, Routine>,
    /// The contents of each array in [`Space::Table`], by ascending array.
    pub tables: Vec<(ArrayId, Table)>,
    /// The dimensions of each array that has several, outermost first, by ascending array.
    pub shapes: Vec<(ArrayId, Box<[u32]>)>,
    /// The steps of each `load2`, `load4`, `store2` and `store4`, ascending: a `Load` or a `Store` for each lane.
    pub runs: Vec<Range<StepId>>,
    /// Each `For` that asks to be unrolled, ascending.
    pub unrolls: Vec<(StepId, Unroll)>,
    /// Where its steps were written, if that was asked for.
    pub positions: Option<Positions>,
    /// The program, if it has routines, or if its steps rest on what its clones share. An equal one may then
    /// have other steps.
    pub(crate) program: Option<Box<Program>>,
    pub(crate) default_grid: OnceLock<Box<Result<DefaultGrid, NoDefaultGrid>>>,
}

impl Listing {
    /// An empty one, with room for about so many statements and steps.
    #[inline(always)]
    pub(crate) fn with_capacity(signature: Arc<Signature>, statements: usize, steps: usize) -> Self {
        Self {
            steps: IndexVec::with_capacity(steps),
            arrays: IndexVec::with_capacity(signature.buffers.len() + 2),
            signature,
            variables: IndexVec::new(),
            declarations: IndexVec::new(),
            regions: IndexVec::new(),
            assertions: Vec::new(),
            prints: Vec::new(),
            names: Vec::with_capacity(statements + 8),
            phases: Vec::with_capacity(1),
            grid_points: Vec::new(),
            types: TypeSet::LEAST,
            uses_subgroups: false,
            has_divergent_subgroups: false,
            uses_workgroup_operations: false,
            uses_vectors: false,
            uses_tiles: false,
            routines: IndexVec::new(),
            tables: Vec::new(),
            shapes: Vec::new(),
            runs: Vec::new(),
            unrolls: Vec::new(),
            positions: None,
            program: None,
            default_grid: OnceLock::new(),
        }
    }

    /// Whether it has anything to tell the host besides its results.
    pub fn reports(&self) -> bool {
        !(self.assertions.is_empty() && self.prints.is_empty())
    }

    /// The contents of an array, if it is a table.
    pub fn table(&self, array: ArrayId) -> Option<&Table> {
        Some(&self.tables[self.tables.binary_search_by_key(&array, |it| it.0).ok()?].1)
    }

    /// The dimensions of an array, if it has several.
    pub fn shape(&self, array: ArrayId) -> Option<&[u32]> {
        Some(&self.shapes[self.shapes.binary_search_by_key(&array, |it| it.0).ok()?].1)
    }

    /// The array that a step touches, or those that a call does.
    pub(crate) fn arrays_of(&self, step: Step) -> impl Iterator<Item = ArrayId> {
        let called = if let Step::Call(routine) = step { &self.routines[routine].arrays[..] } else { &[] };
        step.access().map(|(array, ..)| array).into_iter().chain(called.iter().map(|&(array, _)| array))
    }

    /// What a step may do. A load from a `read` buffer or a table is as good as an operation.
    #[inline(always)]
    pub(crate) fn effects(&self, step: Step) -> Effects {
        match step {
            Step::Load { array, .. } if !self.arrays[array].space.is_writable() => Effects::empty(),
            Step::Call(routine) => self.routines[routine].effects,
            Step::Read(_) | Step::Write { .. } if self.uses_tiles && self.tile_of(step).is_some() => {
                step.effects() | Effects::CONVERGES
            }
            _ => step.effects(),
        }
    }

    /// The type of the tile that a step gives, writes or stores, if it is one of tiles.
    pub fn tile_of(&self, step: Step) -> Option<Type> {
        let ty = match step {
            Step::Read(variable) | Step::Write { variable, .. } => self.variables[variable].1,
            Step::Apply { op, ty, .. } => op.result(ty),
            Step::Repeat { ty, .. } | Step::Transpose { ty, .. } | Step::ReduceRows { ty, .. } => ty,
            Step::Index(ty) | Step::Mma { ty, .. } | Step::LoadTile { ty, .. } => ty,
            // Only a function that is checked by itself has such a parameter.
            Step::Receive { ty, .. } => ty,
            Step::StoreTile { tile, .. } => return self.tile_of(self.steps[tile]),
            _ => return None,
        };
        ty.is_tile().then_some(ty)
    }
}

/// A function, for one set of types and arrays. Its steps name those arrays directly.
#[derive(Clone, Debug)]
pub struct Routine {
    /// The function's name, which another routine may have too.
    pub name: Ident,
    /// Its value and `var` parameters.
    pub parameters: Vec<(Ident, Type)>,
    /// The function's value if it has one, and then each `var` parameter.
    pub results: Vec<Type>,
    /// They start with a `Receive` for each parameter. Every path through them ends in a `Return`.
    pub steps: Range<StepId>,
    /// What a call may do, of `READS`, `WRITES`, `SYNCHRONISES`, `CONVERGES`, `FAULTS`, `REPORTS`, `VARIES`, and
    /// for a `while`, `STOPS`. Its own private arrays and what can't be written count for nothing.
    pub effects: Effects,
    /// The arrays that it or its callees touch, ascending, each with whether they write it. Their own private
    /// arrays are left out.
    pub arrays: Vec<(ArrayId, bool)>,
}

/// A text with a place for each of some values.
#[derive(Clone, Debug)]
pub struct Message {
    pub(crate) text: Ident,
    /// The type of each value.
    pub types: Vec<Type>,
}

impl Message {
    /// It bounds the size of a record on the device.
    pub(crate) const MAX_VALUES: usize = 64;
    /// The lines that one run of a kernel keeps, on every backend.
    pub const MAX_LINES: u32 = 1 << 16;

    /// The text, with a `{}` for each value.
    pub fn text(&self) -> &Ident {
        &self.text
    }

    /// The text before, between and after the values. `None` for a stray brace, which the verifier refuses.
    pub fn pieces(&self) -> Option<Vec<String>> {
        let (mut pieces, mut piece, mut rest) = (Vec::new(), String::new(), self.text.as_str());
        while let Some(at) = rest.find(['{', '}']).filter(|_| !self.types.is_empty()) {
            piece += &rest[..at];
            match rest.get(at..at + 2)? {
                "{}" => pieces.push(std::mem::take(&mut piece)),
                doubled @ ("{{" | "}}") => piece += &doubled[1..],
                _ => return None,
            }
            rest = &rest[at + 2..];
        }
        pieces.push(piece + rest);
        Some(pieces)
    }
}

/// Where a program was written: in `.lane` text, or in the Rust that built it.
#[derive(Debug)]
pub struct Positions {
    /// The names of the files.
    pub files: Vec<String>,
    /// For each step, if it is known.
    pub steps: IndexVec<StepId, Option<Position>>,
}

/// A place in one of [`Positions::files`]. Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Position {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// A set of types, in which a vector counts as its lanes' type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypeSet(u16);

impl TypeSet {
    /// Every kernel counts as having these.
    pub(crate) const LEAST: Self = Self(1 << Type::BOOL.position() | 1 << Type::U32.position());

    #[inline]
    pub(crate) fn insert(&mut self, ty: impl Into<Type>) {
        self.0 |= 1 << ty.into().position();
    }

    /// Whether `ty` is in the set.
    pub fn contains(self, ty: impl Into<Type>) -> bool {
        self.0 & 1 << ty.into().position() != 0
    }

    /// Whether any float type is.
    #[inline]
    pub fn has_floats(self) -> bool {
        [Type::F16, Type::F32, Type::F64].into_iter().any(|ty| self.contains(ty))
    }
}

/// Where an array lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// A `read` buffer.
    ReadBuffer,
    /// A `read_write` or `output` buffer.
    WriteBuffer,
    /// One for each workgroup.
    Shared,
    /// One for each invocation.
    Private,
    /// A `const` array, the same for all.
    Table,
}

impl Space {
    /// Whether the array is one of the kernel's arguments.
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::ReadBuffer | Self::WriteBuffer)
    }

    /// Whether its elements can change.
    #[inline]
    pub fn is_writable(self) -> bool {
        !matches!(self, Self::ReadBuffer | Self::Table)
    }
}

/// A buffer, a shared or private array, or a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// Its name, which another array may have too.
    pub name: Ident,
    /// Where it lives.
    pub space: Space,
    /// The type of its elements.
    pub element: DataType,
    /// Its elements in all, if that is the same at every dispatch.
    pub count: Option<u32>,
    /// Whether any atomic names it, which makes its loads and stores atomic too.
    pub is_atomic: bool,
}

/// The steps between two grid-wide points.
#[derive(Clone, Debug, Default)]
pub struct Phase {
    /// Its own steps.
    pub steps: Range<StepId>,
    /// The earlier steps, ascending, that work out again the values that it uses from before.
    /// They have no effect, read no memory but `read` buffers, and their blocks are whole.
    pub replay: Vec<StepId>,
}

/// A `grid_barrier()` or a collective.
#[derive(Clone, Debug)]
pub struct GridPoint {
    /// What happens there, besides the wait.
    pub collective: Option<Collective>,
    /// Where it stands.
    pub location: Location,
}
