//! Has the device do exact arithmetic, with one branch for many operations.
//!
//! A device that flushes is right unless an operand or a result is subnormal. `bounds` proves that none is,
//! provided that a few *watched* values are zero or not too small. One that is sets a flag, `doubt`, which stays
//! set to the end of the function, and starts set on a device that lacks the facts.
//!
//! A *quick* operation is the device's, with no test, and all that follows from it is *unsure*. Before anything
//! unsure can have an effect, `if doubt` works it out again, with the helpers that test for themselves. That takes in
//! whole `if`s and loops, if they write no memory and end whatever their floats are.
//!
//! This is sound by induction: the first quick operation to go wrong has right operands, so a watch on those, or
//! on what they came from, saw right values and has set the flag.

mod bounds;
mod uniform;
mod writer;

use twinlane_ir::internal::{Type, table};
use twinlane_lower::FloatMode;
use twinlane_lower::build::rewrite;
use twinlane_lower::module::{Inst, Module, Opcode};

use crate::dialect::Dialect;

/// Deeper operations keep their own tests, since a cold side adds a level, and compilers limit those.
const DEEPEST: i32 = 16;

/// A loop that is run again has a second copy of each function that it calls, so those may be no longer than this.
const LONGEST_REPEATED: usize = 160;

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>, dialect: Dialect) {
    if !globals.has_floats() {
        return;
    }
    let mut uniform_routines = table(false, globals.routines.len());
    let mut repeatable = uniform_routines.clone();
    for (routine, function) in functions.iter().filter_map(|it| Some((it.routine?, it))) {
        let is_short = function.insts().len() <= LONGEST_REPEATED
            && !function.any(|it| matches!(it, Opcode::CallRoutine(..)));
        repeatable[routine] = is_short && globals.is_library(function);
    }
    let entries = functions.iter().take_while(|function| function.routine.is_none()).count();
    for position in (0..entries).chain((entries..functions.len()).rev()) {
        let function = &mut functions[position];
        if globals.floats_in(function) != FloatMode::Exact {
            continue;
        }
        // The result of a math function depends on all its arguments anyway.
        if let Some(routine) = function.routine.filter(|_| globals.is_library(function)) {
            uniform_routines[routine] = false;
        }
        let is_uniform = uniform::needed(function, &mut uniform_routines);
        let (mut depth, mut is_in_row) = (0, false);
        let choices = bounds::choose(function, globals, |value, inst| {
            (depth, is_in_row) = (depth + inst.nesting(), leaves_row_open(inst, is_in_row));
            matches!(inst.ty, Type::F32 | Type::F64) && depth <= DEEPEST && !is_in_row && !is_uniform[value]
        });
        if choices.iter().any(|choice| choice.is_quick) {
            rewrite(function, |rewriter| {
                writer::write(rewriter, globals, dialect, &choices, &is_uniform, &repeatable)
            });
        }
    }
}

/// No branch may stand between a `Pass` and its call.
fn leaves_row_open(inst: &Inst, was_open: bool) -> bool {
    inst.opcode() == Opcode::Pass || (was_open && inst.can_move())
}
