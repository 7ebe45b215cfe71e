//! Finds the outputs that a kernel overwrites whole, which the host then need not zero.
//!
//! Those are the buffers that nothing reads, and in which every invocation whose `gid.x` is in bounds stores there.

use twinlane_ir::internal::{Effects, Few, LaunchTerm, Op, Signature, Space};

use crate::module::{Function, Globals, Inst, Opcode, Value};
use crate::plan::ArgumentSource;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    let signature = &*globals.program.signature;
    if globals.plan.actions.len() > 1
        || function.routine.is_some()
        || signature
            .buffers
            .iter()
            .zip(&*globals.arrays)
            .all(|(it, array)| it.access.is_input() || array.is_atomic)
    {
        return;
    }
    // The bound, if `inst` is an `if` that compares `gid.x` with one in this way.
    let bound_in = |inst: &Inst, comparison: Op| {
        let condition = (inst.opcode() == Opcode::If).then(|| inst.operand(0))?;
        let [index, bound] = function[condition].operands_of(comparison)?;
        function.is_own(index).then(|| as_length(function, signature, bound))?
    };
    // For each open block, the bound that `gid.x` is under inside it; `None` where anything else decides.
    let mut open: Few<Option<LaunchTerm>> = Few::new();
    // The same for those who have not returned, if any may have.
    let mut remaining: Option<Option<LaunchTerm>> = None;
    let (mut fills, mut read) = (std::mem::take(&mut globals.plan.fills), Few::<_>::new());
    for (value, inst) in function.iter().filter(|(_, inst)| !inst.can_move()) {
        if inst.has(Effects::READS) {
            let reads = globals.touched(inst).filter(|(_, effects)| effects.contains(Effects::READS));
            read.extend(
                reads.map(|(array, _)| array).filter(|&array| globals.space(array) == Space::WriteBuffer),
            );
        }
        if inst.is_pure() {
            continue;
        }
        if inst.has(Effects::CLOSES) {
            open.pop();
        }
        if inst.has(Effects::OPENS) {
            open.push(bound_in(inst, Op::Lt));
        } else if inst.has(Effects::STOPS) {
            let bound =
                value.index().checked_sub(1).and_then(|before| bound_in(&function[before.into()], Op::Ge));
            remaining = Some(bound.filter(|_| remaining.is_none_or(|earlier| earlier == bound)));
        } else if let Some(buffer) = inst.opcode().array().map(usize::from).filter(|&it| it < fills.len()) {
            let length = Some(length_of(signature, buffer));
            fills[buffer] |= function.is_at_own_element(inst)
                && open.iter().chain(&remaining).all(|&bound| bound == length);
        }
    }
    for array in read {
        fills.get_mut(array.index()).into_iter().for_each(|fill| *fill = false);
    }
    globals.plan.fills = fills;
}

/// The buffer that stands for all of its length, or the parameter or number that is declared to be that length.
fn length_of(signature: &Signature, buffer: usize) -> LaunchTerm {
    let owner = signature.length_owner(buffer);
    match signature.buffers[owner].length.as_ref().map(|length| &length.0[..]) {
        Some(&[term @ (LaunchTerm::Param(_) | LaunchTerm::Constant(_))]) => term,
        _ => LaunchTerm::Len(owner),
    }
}

fn as_length(function: &Function, signature: &Signature, bound: Value) -> Option<LaunchTerm> {
    match function[bound].opcode() {
        Opcode::Argument(ArgumentSource::Length(buffer)) => Some(length_of(signature, buffer as usize)),
        Opcode::Argument(ArgumentSource::Param(param)) => Some(LaunchTerm::Param(param as usize)),
        _ => function.constant(bound).map(|bits| LaunchTerm::Constant(bits as u32)),
    }
}
