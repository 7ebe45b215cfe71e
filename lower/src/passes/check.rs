//! Checks the rules of the lowered form. Debug builds do so after every pass.

use crate::ssa::{Inst, Kernel, Value};

pub(super) fn run(kernel: &Kernel, after: &str) {
    if !cfg!(debug_assertions) {
        return;
    }
    // Whether each value and each join is in scope, and those that the open blocks have brought in.
    let (mut has_value, mut has_join) = (vec![false; kernel.items.len()], vec![false; kernel.joins.len()]);
    let mut open = vec![(Vec::new(), Vec::new())];
    let mut was_fed = has_join.clone();
    for (value, item) in kernel.iter() {
        let holds =
            |rule: bool, what: &str| assert!(rule, "after {after}, {value:?} is {:?}: {what}", item.inst);
        item.inst.for_each_operand(|operand| holds(has_value[operand.index()], "an operand is not in scope"));
        let unused = match &item.inst {
            Inst::Apply { op, operands, .. } => &operands[op.arity()..],
            Inst::Atomic(op, _, operands) => &operands[op.arity()..],
            _ => &[],
        };
        holds(unused.iter().all(|&operand| operand == Value(0)), "an unused operand is set");
        if matches!(item.inst, Inst::Else | Inst::End) {
            holds(open.len() > 1, "no block is open");
            let (values, joins): (Vec<Value>, Vec<u32>) = open.pop().unwrap_or_default();
            values.into_iter().for_each(|value| has_value[value.index()] = false);
            joins.into_iter().for_each(|join| has_join[join as usize] = false);
        }
        open.extend((item.inst.opens_block() || item.inst == Inst::Else).then(Default::default));
        let Some((values, joins)) = open.last_mut() else { unreachable!("the body is never closed") };
        values.push(value);
        has_value[value.index()] = true;
        match item.inst {
            Inst::Feed { join, .. } if !std::mem::replace(&mut was_fed[join as usize], true) => {
                joins.push(join);
                has_join[join as usize] = true;
            }
            Inst::Feed { join, .. } | Inst::Phi(join) => {
                holds(has_join[join as usize], "its join is not in scope")
            }
            _ => {}
        }
    }
    assert!(open.len() == 1, "after {after}, a block is not closed");
}
