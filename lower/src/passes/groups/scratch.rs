//! The shared memory through which invocations pass values to each other.
//!
//! An exchange is a write, a barrier and reads. It takes the half that the exchange before it did not, so
//! it need not wait for that one's reads: its own barrier does. Nothing is read before it is written.

use twinlane_ir::DataType;
use twinlane_ir::internal::{ArrayId, Effects, Type};

use crate::build::{Builder, Term};
use crate::module::{Globals, Inst, Opcode, Verb};
use crate::passes::expand::{join, split};

/// Arrays of words that all functions share. Each is made when it is first needed, and grows to fit.
pub(super) type Halves = [Option<ArrayId>; 2];

pub(super) struct Scratch<'s, 'g> {
    halves: &'s mut Halves,
    globals: &'s mut Globals<'g>,
    /// The half that some invocation may still be reading.
    in_use: Option<usize>,
}

/// Room for `count` values of one type. Their high words, if they have any, follow all the low ones.
#[derive(Clone, Copy)]
pub(super) struct Slots {
    array: ArrayId,
    ty: Type,
    count: u32,
}

impl<'s, 'g> Scratch<'s, 'g> {
    pub fn new(halves: &'s mut Halves, globals: &'s mut Globals<'g>) -> Self {
        Self { halves, globals, in_use: None }
    }

    /// Writes `value` to one of `count` slots where `guard` holds, and waits until all have done so.
    pub fn publish(&mut self, count: u32, slot: Term<'_>, value: Term<'_>, guard: Option<Term<'_>>) -> Slots {
        let slots = self.take(value.ty, count);
        slots.store(slot, value, guard);
        slot.builder.emit(Opcode::Barrier, &[]);
        slots
    }

    /// Slots that may be written at once. A barrier must follow before any others are taken.
    pub fn take(&mut self, ty: Type, count: u32) -> Slots {
        let (half, words) = (usize::from(self.in_use == Some(0)), count * ty.width().div_ceil(32));
        let array = *self.halves[half].get_or_insert_with(|| {
            self.globals.add_shared(["exchange", "other_exchange"][half], DataType::U32, words)
        });
        let size = &mut self.globals.arrays.to_mut()[array].count;
        *size = Some(words).max(*size);
        self.in_use = Some(half);
        Slots { array, ty, count }
    }

    /// Reads the first slot between two barriers.
    pub fn uniform_load<'a>(&mut self, builder: &'a Builder, slots: Slots) -> Term<'a> {
        self.in_use = None;
        slots.read(Verb::UniformLoad, builder.u32(0))
    }

    /// Ends an operation. It adds a barrier, unless the `later` instructions make that needless.
    pub fn finish(
        &mut self,
        builder: &Builder,
        later: &[Inst],
        is_routine: bool,
        takes_scratch: impl Fn(&Inst) -> bool,
    ) {
        if self.in_use.is_none() {
            return;
        }
        // For each block that has opened since, whether it is a loop or in one of those.
        let mut open = Vec::new();
        let ends_straight_code = |inst: &&Inst| {
            let leaves = (inst.has(Effects::CLOSES) && open.pop().is_none())
                || (inst.has(Effects::LEAVES_LOOP) && open.last() != Some(&true))
                || (is_routine && inst.opcode() == Opcode::Return);
            let is_in_loop = inst.has(Effects::LOOPS) || open.last() == Some(&true);
            open.extend(inst.has(Effects::OPENS).then_some(is_in_loop));
            leaves || takes_scratch(inst) || inst.has(Effects::SYNCHRONISES) || may_call_for_scratch(inst)
        };
        let is_safe = match later.iter().find(ends_straight_code) {
            None => !is_routine,
            Some(_) if !open.is_empty() => false,
            Some(next) if takes_scratch(next) => return,
            Some(next) => matches!(next.opcode(), Opcode::Barrier | Opcode::Access(Verb::UniformLoad, _)),
        };
        if !is_safe {
            builder.emit(Opcode::Barrier, &[]);
        }
        self.in_use = None;
    }
}

fn may_call_for_scratch(inst: &Inst) -> bool {
    matches!(inst.opcode(), Opcode::CallRoutine(..)) && inst.has(Effects::CONVERGES)
}

impl Slots {
    pub fn store(self, slot: Term<'_>, value: Term<'_>, guard: Option<Term<'_>>) {
        let store = |slot, word| value.builder.store(self.array, slot, word, guard);
        match self.ty {
            Type::BOOL => store(slot, value.convert(Type::U32)),
            Type::F16 => store(slot, value.convert(Type::F32).bits()),
            ty if ty.width() == 32 => store(slot, value.bits()),
            _ => {
                let [low, high] = split(value.bits());
                store(slot, low);
                store(slot + i128::from(self.count), high);
            }
        }
    }

    pub fn load(self, slot: Term<'_>) -> Term<'_> {
        self.read(Verb::Load, slot)
    }

    fn read<'a>(self, verb: Verb, slot: Term<'a>) -> Term<'a> {
        let word = |at: Term<'a>| at.builder.add(Inst::access_to(verb, self.array, Type::U32, at.value, &[]));
        match self.ty {
            Type::BOOL => word(slot).ne(0),
            Type::F16 => word(slot).bitcast(Type::F32).convert(Type::F16),
            ty if ty.width() == 32 => word(slot).bitcast(ty),
            ty => join([word(slot), word(slot + i128::from(self.count))]).bitcast(ty),
        }
    }
}
