//! Has the workgroup take the rounds of a loop such as `for i in gid.x..n step stride` together.
//!
//! A gang that ran all its rounds at once would take one line of the cache from each of many places. With the loop
//! over the gangs inside, memory is read in runs as long as the workgroup. A barrier in the body does that.

use twinlane_ir::internal::{Builtin, Effects, IndexVec, each};
use twinlane_lower::build::rewrite;
use twinlane_lower::module::{Function, Globals, Inst, Module, Opcode, Value};

use crate::locks::may_wait;

/// With a shorter stride, what one gang has read is still in the cache for the next.
const SHORTEST_STRIDE: u64 = 2048;

pub(crate) fn run(module: &mut Module<'_>) {
    if !may_wait(module) {
        let entries =
            module.functions.iter_mut().filter(|it| it.routine.is_none() && it.may_have(Effects::LOOPS));
        entries.for_each(|function| take_together(function, &module.globals));
    }
}

fn take_together(function: &mut Function, globals: &Globals<'_>) {
    let (ends, size) = (function.partners(), i128::from(globals.workgroup_size()[0]));
    let loops = find(function, globals, &ends);
    if loops.is_empty() {
        return;
    }
    rewrite(function, |mut rewriter| {
        let (builder, mut copied) = (rewriter.builder, Value::new(0));
        for opener in loops {
            rewriter.copy_all(copied..opener);
            rewriter.stand_for(opener);
            let (mut rounds, lid) = (rewriter.old[opener], builder.builtin(Builtin::LocalId(0)));
            let end = rewriter.term(rounds.operand(1));
            rounds.map_operands(|it| rewriter.term(it).value);
            rounds.set_operand(0, (builder.builtin(Builtin::WorkgroupId(0)) * size).value);
            let first = builder.add(rounds);
            builder.emit(Opcode::Barrier, &[]);
            builder.emit(Opcode::If, &[lid.lt(end - first).value]);
            rewriter.replace(opener, first + lid);
            copied = ends[opener] + 1;
            rewriter.copy_all(opener + 1..copied);
            builder.emit(Opcode::End, &[]);
        }
        rewriter.copy_all(copied..rewriter.old.end());
    });
}

/// Those that all invocations reach, and that none jumps out of.
fn find(function: &Function, globals: &Globals<'_>, ends: &IndexVec<Value, Value>) -> Vec<Value> {
    let (mut is_uniform, mut loops, mut divergent_until) = (function.table(false), Vec::new(), Value::new(0));
    for (value, inst) in function.iter().take_while(|it| it.1.opcode() != Opcode::Return) {
        let takes_uniform = |from: usize| inst.operands()[from..].iter().all(|&it| is_uniform[it]);
        let is_strided = matches!(inst.opcode(), Opcode::For { .. })
            && value >= divergent_until
            && function.is_own(inst.operand(0))
            && takes_uniform(1)
            && function.constant(inst.operand(2)).is_none_or(|step| step >= SHORTEST_STRIDE);
        let body = || each(value..ends[value]).map(|it| &function[it]);
        let reaches_buffer =
            |inst: &Inst| inst.access().is_some_and(|it| globals.space(it.array).is_buffer());
        if is_strided && body().any(reaches_buffer) && !body().any(|it| it.has(Effects::JUMPS)) {
            loops.push(value);
        }
        if inst.nesting() > 0 && !(inst.opcode() == Opcode::If && takes_uniform(0)) {
            divergent_until = divergent_until.max(ends[value]);
        }
        let is_position =
            matches!(inst.opcode(), Opcode::Builtin(Builtin::GlobalId(_) | Builtin::LocalId(_)));
        is_uniform[value] = inst.can_move() && !is_position && takes_uniform(0);
    }
    loops
}
