//! A module, and what its functions share.

use std::borrow::Cow;

use twinlane_ir::DataType;
use twinlane_ir::internal::{
    Array, ArrayId, IndexSlice, IndexVec, Position, RoutineId, Space, StepId, Type, Verified,
};

use super::evidence::{KeptCheck, Sharing};
use super::function::{Function, Join};
use super::inst::{Inst, Name};
use super::opcode::CalleeId;
use super::routine::Routine;
use crate::options::{FloatMode, Options};
use crate::pass::PassSet;
use crate::plan::{Plan, Status};

/// A program, on its way to one target.
#[derive(Debug)]
pub struct Module<'a> {
    /// One for each entry point, which the plan's launches name by position. Then the routines that those
    /// reach, each after all that it calls.
    pub functions: Vec<Function>,
    /// What they share. It stands apart, so that a pass can change it together with a function.
    pub globals: Globals<'a>,
}

/// All of a module but its code.
#[derive(Debug)]
pub struct Globals<'a> {
    /// The program, for its names and labels.
    pub program: &'a Verified,
    /// What the caller chose.
    pub options: &'a Options,
    /// How floats are worked out.
    pub floats: FloatMode,
    /// The target. Its `passes` are those that run, and its `grid_limit` is the one that the code relies on.
    pub machine: Machine,
    /// The program's arrays, then those that lowering adds: the status buffer, and scratch. Elements are
    /// as they are kept in memory: `u32` for `bool`, and `u16` for `bf16`.
    pub arrays: Cow<'a, IndexSlice<ArrayId, [Array]>>,
    /// The buffers that must be declared coherent, in order.
    pub coherent: Vec<ArrayId>,
    /// The signatures of the library's functions that are called.
    pub callees: IndexVec<CalleeId, Callee>,
    /// What each of the program's routines takes, gives and does. Most programs have none.
    pub routines: IndexVec<RoutineId, Routine>,
    /// The math library's names. Those of values, and those of variables, count on from the program's own.
    pub(crate) linked_names: Vec<&'static str>,
    /// What the host does. Its entry points and arguments are laid out last of all.
    pub plan: Plan,
    /// In order. They are kept only if the program has its positions.
    pub kept_checks: Vec<KeptCheck>,
    /// What `share_checks` made of each access's checks, likewise.
    pub sharings: Vec<(StepId, Sharing)>,
}

/// What the passes need to know of a target.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The most workgroups of one launch on each axis.
    pub grid_limit: [u32; 3],
    /// Whether shared memory starts as zeros.
    pub zeroes_shared_memory: bool,
    /// The device's own subgroup size, if it is known.
    pub subgroup_size: Option<u32>,
    /// Whether one thread runs a whole workgroup, and no driver optimises the code further. It has no subgroups
    /// of its own, and its accesses need no alignment.
    pub is_cpu: bool,
    /// The passes that pay on it, and whose results it can print.
    pub passes: PassSet,
}

/// A function's signature.
#[derive(Clone, Debug, PartialEq)]
pub struct Callee {
    /// Its name in the target's library.
    pub name: &'static str,
    /// The types of its operands.
    pub parameters: Vec<Type>,
    /// The type of its value.
    pub result: Type,
}

impl<'a> Globals<'a> {
    /// The invocations of a workgroup on each axis.
    #[inline]
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.program.signature.workgroup_size
    }

    /// Where an array lives.
    #[inline]
    pub fn space(&self, array: ArrayId) -> Space {
        self.arrays[array].space
    }

    /// Whether any array lives there.
    pub fn has_space(&self, space: Space) -> bool {
        self.arrays.iter().any(|array| array.space == space)
    }

    /// The type of an address in an array: shared memory has narrow ones.
    pub fn address_type(&self, array: ArrayId) -> Type {
        if self.space(array) == Space::Shared { Type::U32 } else { Type::U64 }
    }

    /// The text of a name.
    #[inline]
    pub fn name(&self, name: Name) -> &str {
        let (own, position) = (&self.program.names, name.position());
        own.get(position).map_or_else(|| self.linked_names[position - own.len()], |it| it.1.as_str())
    }

    /// What to call a join.
    #[inline]
    pub fn join_name(&self, join: Join) -> &'a str {
        let (own, Some(variable)) = (&self.program.variables, join.variable) else { return join.label };
        own.get(variable).map_or_else(|| self.linked_names[variable.index() - own.len()], |it| it.0.as_str())
    }

    /// Whether the program has any float.
    #[inline]
    pub fn has_floats(&self) -> bool {
        self.program.types.has_floats()
    }

    /// Whether a function is the math library's.
    #[inline]
    pub fn is_library(&self, function: &Function) -> bool {
        function.routine.is_some_and(|id| self.routines[id].math.is_some())
    }

    /// How a function's floats are worked out. The math library's are exact in every mode.
    #[inline]
    pub fn floats_in(&self, function: &Function) -> FloatMode {
        if self.is_library(function) { FloatMode::Exact } else { self.floats }
    }

    /// Where an instruction was written, if the program has its positions and that is known.
    pub fn position(&self, inst: &Inst) -> Option<Position> {
        *self.program.positions.as_ref()?.steps.get(inst.step)?
    }

    /// The status buffer, which is added if there is none yet.
    pub fn status(&mut self) -> ArrayId {
        if self.plan.status.is_none() {
            self.arrays.to_mut().push(self.plan.status.insert(Status::new(self.program)).array());
        }
        let added = &self.arrays[self.program.arrays.next_idx()..];
        self.program.arrays.next_idx() + added.iter().take_while(|array| !array.space.is_buffer()).count()
    }

    /// Adds an array in shared memory, which starts with anything in it.
    pub fn add_shared(&mut self, name: &str, element: DataType, count: u32) -> ArrayId {
        let space = Space::Shared;
        self.arrays.to_mut().push(Array {
            name: name.into(),
            space,
            element,
            count: Some(count),
            is_atomic: false,
        })
    }

    /// What a load from a table gives, for one lane of all that it has in a row. `None` past its end.
    pub fn table_lane(&self, array: ArrayId, lane: usize) -> Option<u64> {
        let kept = self.arrays[array].element.lane();
        self.program
            .table(array)?
            .bytes()
            .chunks_exact(kept.size_bytes())
            .nth(lane)
            .map(|bytes| kept.load(bytes))
    }

    /// A table's contents, as a buffer of the elements in [`arrays`](Self::arrays) would hold them.
    pub fn table_bytes(&self, array: ArrayId) -> Vec<u8> {
        self.program.table(array).map(|table| table.bytes().to_vec()).unwrap_or_default()
    }

    /// The subgroup size that the kernel sees, if it is known.
    #[inline]
    pub fn subgroup_size(&self) -> Option<u32> {
        self.program.signature.subgroup_size.or(self.machine.subgroup_size)
    }

    /// Whether the kernel sees a subgroup size that the device is not known to have.
    #[inline]
    pub fn emulates_subgroups(&self) -> bool {
        self.subgroup_size() != self.machine.subgroup_size || self.machine.is_cpu
    }
}
