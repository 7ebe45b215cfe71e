//! One instruction.

use std::num::NonZeroU8;

use twinlane_ir::internal::{ArrayId, Effects, Op, StepId, Type};

use super::opcode::{Access, Bits, Guarding, JoinId, Opcode, Verb};

twinlane_ir::index_types! {
    /// An instruction of a function, and so the value that it defines.
    pub struct Value;
}

/// Stands for what lowering adds to a function as a whole. An `Option` would make each instruction larger.
pub const NO_STEP: StepId = StepId::from_raw_unchecked(u32::MAX);

/// One of the names that the program gave to values. It takes three bytes, to keep instructions small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name([u8; 2], NonZeroU8);

impl Name {
    /// Past 16 million names, a value gets an earlier one, which only a reader could tell.
    pub(crate) fn at(position: usize) -> Self {
        Self((position as u16).to_le_bytes(), NonZeroU8::MIN.saturating_add((position >> 16) as u8))
    }

    pub(crate) fn position(self) -> usize {
        usize::from(self.1.get() - 1) << 16 | usize::from(u16::from_le_bytes(self.0))
    }
}

/// An opcode with its operands.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    opcode: Opcode,
    /// Those past `count` are zero, so that whole arrays can be compared.
    operands: [Value; 4],
    count: u8,
    /// The type of its value, or of the value that it stores, feeds or passes; otherwise `bool`.
    pub ty: Type,
    /// From the table. Every pass asks for them.
    effects: Effects,
    /// The user's name for its value.
    pub name: Option<Name>,
    /// The step that it was made for, or [`NO_STEP`].
    pub step: StepId,
}

const _: () = assert!(size_of::<Inst>() <= 40, "every pass copies them");

impl Inst {
    /// One with no name and no step.
    #[inline(always)]
    pub fn new(opcode: Opcode, ty: Type, operands: &[Value]) -> Self {
        let (count, effects) = (operands.len() as u8, opcode.row().effects);
        let operands = std::array::from_fn(|at| operands.get(at).copied().unwrap_or_default());
        Self { opcode, operands, count, ty, effects, name: None, step: NO_STEP }
    }

    /// An operation. Operands past its arity must be value 0.
    #[inline(always)]
    pub fn applying(op: Op, ty: Type, [a, b, c]: [Value; 3]) -> Self {
        Self { count: op.arity() as u8, ..Self::new(Opcode::Apply(op, ty), op.result(ty), &[a, b, c]) }
    }

    /// An access at `index`. `values` are the verb's own operands.
    #[inline(always)]
    pub fn access_to(verb: Verb, array: ArrayId, ty: Type, index: Value, values: &[Value]) -> Self {
        let access = Access { array, offset: 0, guarding: None, is_addressed: false };
        let mut inst = Self::new(Opcode::Access(verb, access), ty, &[index]);
        values.iter().for_each(|&value| inst.push_operand(value));
        inst
    }

    /// What it does.
    #[inline(always)]
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// Has it do something else with the same operands.
    #[inline(always)]
    pub fn set_opcode(&mut self, opcode: Opcode) {
        (self.opcode, self.effects) = (opcode, opcode.row().effects);
    }

    /// The values that it uses.
    #[inline(always)]
    pub fn operands(&self) -> &[Value] {
        &self.operands[..usize::from(self.count).min(4)]
    }

    /// Calls `visit` on each operand. Unlike a loop over the slice, this is unrolled.
    #[inline(always)]
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        for at in 0..4 {
            if at >= usize::from(self.count) {
                break;
            }
            visit(self.operands[at]);
        }
    }

    /// Replaces each operand, in the same way.
    #[inline(always)]
    pub fn map_operands(&mut self, mut replace: impl FnMut(Value) -> Value) {
        for at in 0..4 {
            if at >= usize::from(self.count) {
                break;
            }
            self.operands[at] = replace(self.operands[at]);
        }
    }

    /// One of its operands.
    #[inline(always)]
    pub fn operand(&self, position: usize) -> Value {
        debug_assert!(position < self.operands().len());
        self.operands[position]
    }

    /// Replaces one of its operands.
    #[inline(always)]
    pub fn set_operand(&mut self, position: usize, value: Value) {
        debug_assert!(position < self.operands().len());
        self.operands[position] = value;
    }

    #[inline(always)]
    pub(crate) fn push_operand(&mut self, value: Value) {
        self.operands[usize::from(self.count)] = value;
        self.count += 1;
    }

    #[inline]
    pub(crate) fn pop_operand(&mut self) {
        self.count -= 1;
        self.operands[usize::from(self.count)] = Value::default();
    }

    /// Whether both do the same to the same values.
    #[inline(always)]
    pub fn is_same(&self, other: &Self) -> bool {
        (self.operands, self.ty, self.count) == (other.operands, other.ty, other.count)
            && self.opcode.is_same(other.opcode)
    }

    /// What it does besides giving a value.
    #[inline(always)]
    pub fn effects(&self) -> Effects {
        self.effects
    }

    /// Whether it has any of these effects.
    #[inline(always)]
    pub fn has(&self, effects: Effects) -> bool {
        self.effects.intersects(effects)
    }

    /// Whether it does nothing but give a value, which may depend on where it stands.
    #[inline(always)]
    pub fn is_pure(&self) -> bool {
        !self.has(!(Effects::READS | Effects::READS_JOIN | Effects::FAULTS | Effects::CONVERGES))
    }

    /// Whether it may run where it did not.
    #[inline(always)]
    pub fn can_move(&self) -> bool {
        self.effects.is_empty()
    }

    /// By how much it changes the number of open blocks.
    #[inline(always)]
    pub fn nesting(&self) -> i32 {
        i32::from(self.has(Effects::OPENS)) - i32::from(self.has(Effects::CLOSES))
    }

    /// Its bits, if it is a constant.
    #[inline(always)]
    pub fn constant(&self) -> Option<u64> {
        if let Opcode::Constant(Bits(bits)) = self.opcode { Some(bits) } else { None }
    }

    /// Its operation, `T` and operands, if it is an operation. Operands past the arity are value 0.
    #[inline(always)]
    pub fn as_apply(&self) -> Option<(Op, Type, [Value; 3])> {
        if let Opcode::Apply(op, ty) = self.opcode { Some((op, ty, self.applied_to())) } else { None }
    }

    /// Its first three operands, with value 0 for those that it lacks.
    #[inline(always)]
    pub fn applied_to(&self) -> [Value; 3] {
        [self.operands[0], self.operands[1], self.operands[2]]
    }

    /// Its operands, if it is `op` on two `u32`s.
    #[inline]
    pub fn operands_of(&self, op: Op) -> Option<[Value; 2]> {
        matches!(self.opcode, Opcode::Apply(own, Type::U32) if own == op)
            .then(|| [self.operands[0], self.operands[1]])
    }

    /// Where it goes, if it is an access.
    #[inline(always)]
    pub fn access(&self) -> Option<Access> {
        if let Opcode::Access(_, access) = self.opcode { Some(access) } else { None }
    }

    /// The same, to change. Guards change by [`set_guard`](Self::set_guard).
    #[inline(always)]
    pub fn access_mut(&mut self) -> Option<&mut Access> {
        if let Opcode::Access(_, access) = &mut self.opcode { Some(access) } else { None }
    }

    /// The join that it reads or writes.
    #[inline(always)]
    pub fn join(&self) -> Option<JoinId> {
        if let Opcode::Phi(join) | Opcode::Feed(join) = self.opcode { Some(join) } else { None }
    }

    #[inline(always)]
    pub(crate) fn join_mut(&mut self) -> Option<&mut JoinId> {
        if let Opcode::Phi(join) | Opcode::Feed(join) = &mut self.opcode { Some(join) } else { None }
    }

    /// Its guard, if it is an access that has one.
    #[inline(always)]
    pub fn guard(&self) -> Option<Value> {
        self.access()?.guarding.map(|_| self.operands[usize::from(self.count - 1) % 4])
    }

    /// Gives an access another guard, or none.
    #[inline(always)]
    pub fn set_guard(&mut self, guard: Option<(Guarding, Value)>) {
        let Some(access) = self.access_mut() else { return };
        if std::mem::replace(&mut access.guarding, guard.map(|(guarding, _)| guarding)).is_some() {
            self.pop_operand();
        }
        if let Some((_, value)) = guard {
            self.push_operand(value);
        }
    }

    /// The same access, which happens only where `condition` holds.
    #[inline(always)]
    pub fn guarded_by(mut self, condition: Option<Value>) -> Self {
        self.set_guard(condition.map(|condition| (Guarding::If, condition)));
        self
    }
}
