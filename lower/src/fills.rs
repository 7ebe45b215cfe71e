//! Finds the outputs that a kernel overwrites whole, which the host then need not zero.

use twinlane_ir::internal::{ArrayId, Builtin, LaunchTerm, Op, Step, StepId, Verified};

/// For each buffer: whether nothing reads it, and every invocation whose `gid.x` is in its bounds
/// stores there.
pub(crate) fn filled_buffers(program: &Verified) -> Vec<bool> {
    let signature = &program.signature;
    let (mut is_stored, mut is_read) =
        (vec![false; signature.buffers.len()], vec![false; signature.buffers.len()]);
    if program.phases.len() > 1 || signature.buffers.iter().all(|buffer| buffer.access.is_input()) {
        return is_stored;
    }
    let is_own = |index: StepId| program.steps[index] == Step::Builtin(Builtin::GlobalId(0));
    // The buffer that stands for all of its length, or the parameter that is declared to be that length.
    let length_of = |array: ArrayId| {
        let owner =
            (array.index() < signature.buffers.len()).then(|| signature.length_owner(array.index()))?;
        Some(match signature.buffers[owner].length.as_ref().map(|length| &length.0[..]) {
            Some(&[term @ (LaunchTerm::Param(_) | LaunchTerm::Constant(_))]) => term,
            _ => LaunchTerm::Len(owner),
        })
    };
    // The bound, if the condition is `gid.x`, `comparison` and a length.
    let bound_in = |condition: StepId, comparison: Op| match program.steps[condition] {
        Step::Apply { op, operands: [index, bound, _], .. } if op == comparison && is_own(index) => {
            match program.steps[bound] {
                Step::Len(array) => length_of(array),
                Step::Param(param) => Some(LaunchTerm::Param(param as usize)),
                Step::Constant(constant) => Some(LaunchTerm::Constant(constant.bits as u32)),
                _ => None,
            }
        }
        _ => None,
    };
    // For each open block, the bound that `gid.x` is under inside it; `None` where anything else decides.
    let mut open: Vec<Option<LaunchTerm>> = Vec::new();
    // The same for those who have not returned, if any may have.
    let mut remaining: Option<Option<LaunchTerm>> = None;
    let mut previous = Step::End;
    for step in &program.steps {
        match *step {
            Step::If { condition } => open.push(bound_in(condition, Op::Lt)),
            Step::Lazy { .. } | Step::For { .. } | Step::Loop => open.push(None),
            Step::Else => open.last_mut().into_iter().for_each(|bound| *bound = None),
            Step::End => _ = open.pop(),
            Step::Return => {
                let bound =
                    if let Step::If { condition } = previous { bound_in(condition, Op::Ge) } else { None };
                remaining = Some(bound.filter(|_| remaining.is_none_or(|earlier| earlier == bound)));
            }
            Step::Store { array, index, .. } if is_own(index) => {
                if let Some(length) = length_of(array) {
                    is_stored[array.index()] |=
                        open.iter().chain(&remaining).all(|&bound| bound == Some(length));
                }
            }
            Step::Load { array, .. } | Step::Atomic { array, .. } => {
                is_read.get_mut(array.index()).into_iter().for_each(|is_read| *is_read = true);
            }
            _ => {}
        }
        previous = *step;
    }
    is_stored.iter().zip(is_read).map(|(is_stored, is_read)| *is_stored && !is_read).collect()
}
