//! Takes a variable straight from one copy of a loop's body to the next, where no paths meet any more.

use twinlane_ir::internal::{Effects, IndexVec, each, table};

use super::rounds::repeats;
use crate::build::rewrite;
use crate::module::{Function, JoinId, Opcode, Value};

/// What is known of a join.
#[derive(Clone, Copy, Default)]
struct Known {
    /// The old value that it holds.
    value: Option<Value>,
    /// Its last `Feed`, if no `Phi` has read that.
    unread: Option<Value>,
}

pub(super) fn run(function: &mut Function) {
    let ends = function.partners();
    let mut joins: IndexVec<JoinId, Known> = table(Known::default(), function.joins.len());
    // What stands for each `Phi` that goes. A `Feed` that goes stands for itself.
    let mut replaced = function.table(None);
    // The joins that have been fed or read in the open blocks, and how many there were when each opened.
    let (mut touched, mut open, mut straight_since) = (Vec::new(), Vec::new(), Value::new(0));
    for (value, inst) in function.iter() {
        match inst.opcode() {
            Opcode::Feed(join) => {
                if let Some(earlier) = joins[join].unread.filter(|&it| it >= straight_since) {
                    replaced[earlier] = Some(earlier);
                }
                joins[join] = Known { value: Some(inst.operand(0)), unread: Some(value) };
                touched.push(join);
            }
            Opcode::Phi(join) if joins[join].value.is_some() => replaced[value] = joins[join].value,
            Opcode::Phi(join) => {
                joins[join] = Known { value: Some(value), unread: None };
                touched.push(join);
            }
            _ if inst.has(Effects::OPENS | Effects::CLOSES | Effects::LEAVES_LOOP) => straight_since = value,
            _ => {}
        }
        if inst.has(Effects::CLOSES) {
            let start = open.pop().unwrap_or_default();
            touched.drain(start..).for_each(|join| joins[join].value = None);
        }
        open.extend(inst.has(Effects::OPENS).then_some(touched.len()));
        if repeats(function, inst) {
            let fed = each(value..ends[value]).filter(|&it| function[it].has(Effects::WRITES_JOIN));
            fed.filter_map(|it| function[it].join()).for_each(|join| joins[join].value = None);
        }
    }
    rewrite(function, |mut rewriter| {
        for (value, &replacement) in replaced.iter_enumerated() {
            match replacement {
                None => rewriter.copy(value),
                Some(held) if held != value => rewriter.replace(value, rewriter.term(held)),
                Some(_) => {}
            }
        }
    });
}
