//! Finds the outputs that a kernel overwrites whole, which the host then need not zero.

use twinlane_ir::internal::{Builtin, Op, Step, StepId, Verified};

/// For each buffer: whether nothing reads it, and every invocation whose `gid.x` is in its bounds
/// stores there.
pub(crate) fn filled_buffers(program: &Verified) -> Vec<bool> {
    let signature = &program.signature;
    let (mut is_stored, mut is_read) =
        (vec![false; signature.buffers.len()], vec![false; signature.buffers.len()]);
    if program.phases.len() > 1 {
        return is_stored;
    }
    let is_own = |index: StepId| program.steps[index as usize] == Step::Builtin(Builtin::GlobalId(0));
    let length_of = |array: u32| {
        ((array as usize) < signature.buffers.len()).then(|| signature.length_owner(array as usize))
    };
    // Whose length it is, if the condition is `gid.x < len(buffer)`.
    let bound_in = |condition: StepId| match program.steps[condition as usize] {
        Step::Apply { op: Op::Lt, operands: [index, bound, _], .. } if is_own(index) => {
            match program.steps[bound as usize] {
                Step::Len(array) => length_of(array),
                _ => None,
            }
        }
        _ => None,
    };
    // That bound for each open block; `None` where anything else decides who enters.
    let mut open: Vec<Option<usize>> = Vec::new();
    let mut may_have_returned = false;
    for step in &program.steps {
        match *step {
            Step::If { condition } => open.push(bound_in(condition)),
            Step::Lazy { .. } | Step::For { .. } | Step::Loop => open.push(None),
            Step::Else => open.last_mut().into_iter().for_each(|bound| *bound = None),
            Step::End => _ = open.pop(),
            Step::Return => may_have_returned = true,
            Step::Store { array, index, .. } if is_own(index) && !may_have_returned => {
                if let Some(length) = length_of(array) {
                    is_stored[array as usize] |= open.iter().all(|&bound| bound == Some(length));
                }
            }
            Step::Load { array, .. } | Step::Atomic { array, .. } => {
                is_read.get_mut(array as usize).into_iter().for_each(|is_read| *is_read = true);
            }
            _ => {}
        }
    }
    is_stored.iter().zip(is_read).map(|(is_stored, is_read)| *is_stored && !is_read).collect()
}
