//! Routines: the large functions of a program, which stay functions in its text.
//!
//! A call is a `Pass` for each parameter, a `CallRoutine`, and a `Receive` for each result. Only their order
//! pairs them with the routine's `Parameter`s, and with the `Pass`es before each of its `Return`s.
//! What callers need to know is worked out from the code after each pass, so no pass has to keep it true.

use twinlane_ir::Ident;
use twinlane_ir::internal::{ArrayId, Effects, IndexVec, Op, RoutineId, Type, table};

use super::function::Function;
use super::globals::{Globals, Module};
use super::inst::Inst;
use super::opcode::Opcode;

/// What a call of a routine takes, gives and does. All of it covers the routines that it calls in turn.
#[derive(Clone, Debug)]
pub struct Routine {
    /// The function's name, which other routines may have too.
    pub name: Ident,
    /// The types of its `Parameter`s.
    pub parameters: Vec<Type>,
    /// The types of the `Receive`s after a call.
    pub results: Vec<Type>,
    /// What its callers can tell that it does. It `STOPS` if it has a `while`.
    pub effects: Effects,
    /// The arrays that it needs from outside, in order, each with whether it reads and writes it.
    pub arrays: Vec<(ArrayId, Effects)>,
    /// The private arrays that its own code declares, in order.
    pub declared: Vec<ArrayId>,
    /// The function of the math library that it is, or is a part of.
    pub math: Option<(Op, Type)>,
}

impl Routine {
    /// One that is yet to be described.
    pub(crate) fn new(name: Ident, results: Vec<Type>, declared: Vec<ArrayId>) -> Self {
        let (parameters, effects, arrays) = (Vec::new(), Effects::empty(), Vec::new());
        Self { name, parameters, results, effects, arrays, declared, math: None }
    }
}

const TOUCHES: Effects = Effects::READS.union(Effects::WRITES);

impl Module<'_> {
    /// The functions that are launched.
    #[inline]
    pub fn entries(&self) -> &[Function] {
        &self.functions[..entry_count(&self.functions)]
    }

    /// The routines that those reach. Each comes after all that it calls.
    #[inline]
    pub fn routines(&self) -> &[Function] {
        &self.functions[entry_count(&self.functions)..]
    }

    /// Drops the routines that no launch reaches, and describes the others anew.
    #[inline]
    pub(crate) fn refresh_routines(&mut self) {
        if !self.globals.routines.is_empty() {
            self.drop_unreached();
            callees_first(&mut self.functions).for_each(|function| self.globals.describe(function));
        }
    }

    /// A routine that never returns does not show its results, so they are taken from a call.
    fn drop_unreached(&mut self) {
        let mut is_reached: IndexVec<RoutineId, bool> = table(false, self.globals.routines.len());
        for function in callees_first(&mut self.functions).rev() {
            if function.routine.is_some_and(|id| !is_reached[id]) {
                continue;
            }
            for (value, inst) in function.iter() {
                if let Opcode::CallRoutine(_, id) = inst.opcode()
                    && !std::mem::replace(&mut is_reached[id], true)
                {
                    let row = function.insts()[value + 1..].iter().filter(|it| !it.can_move());
                    let received = row.take_while(|it| it.opcode() == Opcode::Receive);
                    self.globals.routines[id].results = received.map(|it| it.ty).collect();
                }
            }
        }
        self.functions.retain(|function| function.routine.is_none_or(|id| is_reached[id]));
    }
}

/// How many of a module's functions are entry points.
#[inline]
pub(crate) fn entry_count(functions: &[Function]) -> usize {
    functions.partition_point(|function| function.routine.is_none())
}

/// A module's functions, each after all that it calls.
pub fn callees_first(functions: &mut [Function]) -> impl DoubleEndedIterator<Item = &mut Function> {
    let (entries, routines) = functions.split_at_mut(entry_count(functions));
    routines.iter_mut().chain(entries)
}

impl Globals<'_> {
    /// The arrays that an instruction reads or writes, each with which of the two.
    #[inline]
    pub fn touched(&self, inst: &Inst) -> impl Iterator<Item = (ArrayId, Effects)> + use<'_> {
        let (effects, opcode) = (inst.effects() & TOUCHES, inst.opcode());
        let called = match opcode {
            Opcode::CallRoutine(_, id) => &self.routines[id].arrays[..],
            _ => &[],
        };
        let own = opcode.array().filter(|_| !effects.is_empty()).map(|array| (array, effects));
        own.into_iter().chain(called.iter().copied())
    }

    /// The arrays that a function reads or writes and that are `wanted`, with those that its calls need, in order.
    pub fn arrays_of(&self, function: &Function, wanted: impl Fn(ArrayId) -> bool) -> Vec<ArrayId> {
        let mut arrays = function.arrays(&wanted);
        if !self.routines.is_empty() {
            let touched = function.insts().iter().flat_map(|inst| self.touched(inst));
            arrays.extend(touched.map(|(array, _)| array).filter(|&array| wanted(array)));
            arrays.sort_unstable();
            arrays.dedup();
        }
        arrays
    }

    /// Gives a function's calls the effects of their routines, and then describes it, if it is a routine itself.
    pub(crate) fn describe(&mut self, function: &mut Function) {
        for value in function.insts().indices() {
            if let Opcode::CallRoutine(_, id) = function[value].opcode() {
                function.set_opcode(value, Opcode::CallRoutine(self.routines[id].effects, id));
            }
        }
        let Some(id) = function.routine else { return };
        let (mut parameters, mut arrays, mut effects) = (Vec::new(), Vec::new(), Effects::empty());
        for inst in function.insts().iter().filter(|inst| !inst.can_move()) {
            parameters.extend((inst.opcode() == Opcode::Parameter).then_some(inst.ty));
            let is_outside =
                |(array, _): &(ArrayId, _)| self.routines[id].declared.binary_search(array).is_err();
            arrays.extend(self.touched(inst).filter(is_outside));
            if inst.opcode() != Opcode::Return {
                effects |= inst.effects() & (Effects::SYNCHRONISES | Effects::CONVERGES | Effects::STOPS);
            }
        }
        arrays.sort_unstable_by_key(|&(array, _)| array);
        arrays.dedup_by(|next, kept| {
            kept.1 |= if next.0 == kept.0 { next.1 } else { Effects::empty() };
            next.0 == kept.0
        });
        let routine = &mut self.routines[id];
        routine.effects = arrays.iter().fold(effects, |all, &(_, touches)| all | touches);
        (routine.parameters, routine.arrays) = (parameters, arrays);
    }
}
