//! A list of instructions.

use std::ops::{Index, Range};

use twinlane_ir::internal::{
    ArrayId, Builtin, Effects, IndexSlice, IndexVec, RoutineId, Type, VariableId, table,
};

use super::inst::{Inst, Value};
use super::opcode::{JoinId, Opcode};

/// The code of one launch, or of a routine.
#[derive(Clone, Debug, Default)]
pub struct Function {
    insts: IndexVec<Value, Inst>,
    /// The room of an earlier body, for the next. Fresh pages cost a long function more than its passes do.
    spare: Vec<Inst>,
    /// All that any of its instructions has, or once had. It spares most functions most passes.
    effects: Effects,
    /// Its joins.
    pub joins: IndexVec<JoinId, Join>,
    /// The shared arrays that must be zeros when it starts, in order.
    pub zeroed: Vec<ArrayId>,
    /// The phase of the program that it starts with.
    pub(crate) phase: usize,
    /// The routine that it is; `None` for an entry point.
    pub routine: Option<RoutineId>,
    /// What it was before it was unrolled, from then until `merge_runs` has had the chance to make a cold arm of that.
    pub(crate) rolled: Option<Box<Function>>,
}

/// A place at which the paths of a variable meet.
#[derive(Clone, Copy, Debug)]
pub struct Join {
    /// The variable, for its name. One that a pass adds has none.
    pub variable: Option<VariableId>,
    /// What to call it if it has none.
    pub label: &'static str,
    /// The type of all that is fed to it.
    pub ty: Type,
}

impl Join {
    /// One that a pass adds.
    pub fn of(ty: Type) -> Self {
        Self { variable: None, label: "value", ty }
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline(always)]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl Function {
    pub(crate) fn with_capacity(instructions: usize) -> Self {
        Self { insts: IndexVec::with_capacity(instructions), ..Self::default() }
    }

    /// An empty function in which to write its next body, with room for so many instructions.
    pub(crate) fn next_body(&mut self, instructions: usize) -> Self {
        let room = Some(std::mem::take(&mut self.spare)).filter(|spare| spare.capacity() >= instructions);
        Self { insts: room.unwrap_or_else(|| Vec::with_capacity(instructions)).into(), ..Self::default() }
    }

    /// Takes the instructions of `body` in place of its own.
    pub(crate) fn set_body(&mut self, body: Self) {
        (self.spare, self.effects) = (std::mem::replace(&mut self.insts, body.insts).raw, body.effects);
        self.spare.clear();
    }

    /// Frees what only passes need.
    pub(crate) fn drop_spare(&mut self) {
        self.spare = Vec::new();
    }

    /// The instructions, in order.
    #[inline(always)]
    pub fn insts(&self) -> &IndexSlice<Value, [Inst]> {
        &self.insts
    }

    /// The same, for changes that add no effect.
    #[inline]
    pub fn insts_mut(&mut self) -> &mut IndexSlice<Value, [Inst]> {
        &mut self.insts
    }

    /// Has an instruction do something else with the same operands, which may add effects.
    pub(crate) fn set_opcode(&mut self, value: Value, opcode: Opcode) {
        self.insts[value].set_opcode(opcode);
        self.effects |= self.insts[value].effects();
    }

    /// Each instruction with its value.
    #[inline(always)]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Inst)> + ExactSizeIterator {
        self.insts.iter().enumerate().map(|(index, inst)| (Value::new(index), inst))
    }

    /// The start, the stride, and the rows and columns that are left, of a `LoadTile` or a `StoreTile`.
    pub fn window(&self, access: &Inst) -> [Value; 4] {
        [0, 1, 2, 3].map(|position| self[access.operand(0)].operand(position))
    }

    /// The value that the next instruction will define.
    #[inline(always)]
    pub fn end(&self) -> Value {
        self.insts.next_idx()
    }

    /// A side table with `entry` for each value.
    #[inline]
    pub fn table<T: Clone>(&self, entry: T) -> IndexVec<Value, T> {
        table(entry, self.insts.len())
    }

    /// Whether some instruction may have one of these effects.
    #[inline]
    pub fn may_have(&self, effects: Effects) -> bool {
        self.effects.intersects(effects)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, inst: Inst) -> Value {
        self.effects |= inst.effects();
        self.insts.push(inst)
    }

    /// Adds a copy of `inst`, and gives it to change. That is quicker than changing it first, since a
    /// processor is slow to read whole what it has just written in parts.
    #[inline(always)]
    pub(crate) fn push_copy(&mut self, inst: &Inst) -> (Value, &mut Inst) {
        let value = self.push(*inst);
        (value, &mut self.insts[value])
    }

    /// Adds copies of a stretch of another function, and gives them to change, with its joins.
    #[inline]
    pub(crate) fn extend(
        &mut self,
        other: &Self,
        range: Range<Value>,
    ) -> (&mut [Inst], &mut IndexVec<JoinId, Join>) {
        let start = self.insts.len();
        self.effects |= other.effects;
        self.insts.extend_from_slice(&other.insts[range]);
        (&mut self.insts.raw[start..], &mut self.joins)
    }

    pub(crate) fn truncate(&mut self, end: Value) {
        self.insts.truncate(end.index());
    }

    /// The bits of a value that is a constant.
    #[inline(always)]
    pub fn constant(&self, value: Value) -> Option<u64> {
        self[value].constant()
    }

    /// Whether a value is `gid.x`.
    #[inline]
    pub fn is_own(&self, value: Value) -> bool {
        matches!(self[value].opcode(), Opcode::Builtin(Builtin::GlobalId(0)))
    }

    /// Whether an instruction is an access to just the element at `gid.x`.
    #[inline]
    pub fn is_at_own_element(&self, inst: &Inst) -> bool {
        inst.access().is_some_and(|access| access.offset == 0) && self.is_own(inst.operand(0))
    }

    /// For each instruction that opens a block, the `End`; for each `End`, the `If`, `For` or `Loop`.
    /// It is empty if there is no block.
    pub fn partners(&self) -> IndexVec<Value, Value> {
        if !self.may_have(Effects::OPENS) {
            return IndexVec::new();
        }
        // Until its block is opened, an `End` has the `End` around it.
        let (mut partners, mut end) = (self.table(Value::default()), Value::default());
        for (value, inst) in self.iter().rev().filter(|(_, inst)| inst.has(Effects::OPENS | Effects::CLOSES))
        {
            partners[value] = end;
            match inst.nesting() {
                -1 => end = value,
                1 => end = std::mem::replace(&mut partners[end], value),
                _ => {}
            }
        }
        partners
    }

    /// The arrays that its own instructions read or write and that are `wanted`, in order.
    pub fn arrays(&self, wanted: impl Fn(ArrayId) -> bool) -> Vec<ArrayId> {
        let mut arrays = Vec::new();
        for inst in self.insts.iter().filter(|inst| inst.has(Effects::READS | Effects::WRITES)) {
            arrays
                .extend(inst.opcode().array().filter(|array| arrays.last() != Some(array) && wanted(*array)));
        }
        arrays.sort_unstable();
        arrays.dedup();
        arrays
    }

    /// Whether some instruction has such an opcode.
    #[inline]
    pub fn any(&self, is_such: impl Fn(Opcode) -> bool) -> bool {
        self.insts.iter().any(|inst| is_such(inst.opcode()))
    }
}
