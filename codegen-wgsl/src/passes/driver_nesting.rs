//! Mesa writes every call out, and nests in an `else` all that follows a routine's `return`, or an exit from a
//! loop that plainly runs once. Its CPU driver then silently drops the conditions that stand more than 80 deep.

use twinlane_ir::internal::{Effects, IndexVec, RoutineId, Type, each, table};
use twinlane_lower::build::rewrite;
use twinlane_lower::module::{Function, Globals, Join, Module, Opcode, Value};

/// A routine with more returns gets a `for` of one round around them, in which they don't nest.
const MOST_BARE_RETURNS: u32 = 8;

pub(crate) fn wrap_returns(function: &mut Function, _: &mut Globals<'_>) {
    if function.routine.is_none() {
        return;
    }
    // A `return` that only some take would make all of the loop divergent, so it starts after what needs company.
    let (mut start, mut depth, mut must_precede, mut returns) = (Value::new(0), 0, false, 0);
    for (value, inst) in function.iter() {
        depth += inst.nesting();
        returns += u32::from(inst.opcode() == Opcode::Return);
        must_precede |= inst.has(Effects::CONVERGES) || inst.opcode() == Opcode::Parameter;
        let is_result = inst.opcode() == Opcode::Receive && start == value;
        if depth == 0 && (std::mem::take(&mut must_precede) || is_result) {
            (start, returns) = (value + 1, 0);
        }
    }
    if returns <= MOST_BARE_RETURNS {
        return;
    }
    // The round must not end in a jump, so the last `return` moves out, and its values go through joins.
    let partners = function.partners();
    let closes_if = |value: Value| {
        function[value].opcode() == Opcode::End && !function[partners[value]].has(Effects::LOOPS)
    };
    let last = each(start..function.end()).rfind(|&value| !closes_if(value));
    let last = last.filter(|&value| function[value].opcode() == Opcode::Return);
    let row = each(start..last.unwrap_or(start)).rev().filter(|&value| !function[value].can_move());
    let mut passes: Vec<Value> = row.take_while(|&value| function[value].opcode() == Opcode::Pass).collect();
    passes.reverse();
    rewrite(function, |mut rewriter| {
        let (builder, old) = (rewriter.builder, rewriter.old);
        rewriter.copy_all(Value::new(0)..start);
        let declare = |&pass: &Value| {
            let ty = old[pass].ty;
            let join = builder.new_join(Join::of(ty));
            builder.define(Opcode::Feed(join), ty, &[builder.constant(ty, 0).value]);
            (join, ty)
        };
        let results: Vec<_> = passes.iter().map(declare).collect();
        builder.define(
            Opcode::For { is_minor: false },
            Type::U32,
            &[0, 1, 1].map(|bound| builder.u32(bound).value),
        );
        for value in each(start..old.end()).filter(|&value| Some(value) != last) {
            match passes.binary_search(&value).map(|position| results[position]) {
                Ok((join, ty)) => {
                    _ = builder.define(Opcode::Feed(join), ty, &[rewriter.term(old[value].operand(0)).value])
                }
                Err(_) => rewriter.copy(value),
            }
        }
        builder.emit(Opcode::End, &[]);
        if last.is_some() {
            let values: Vec<_> =
                results.iter().map(|&(join, ty)| builder.define(Opcode::Phi(join), ty, &[])).collect();
            values.iter().for_each(|result| _ = builder.define(Opcode::Pass, result.ty, &[result.value]));
            builder.emit(Opcode::Return, &[]);
        }
    });
}

/// A block that is open.
#[derive(Clone, Copy, Default)]
struct Block {
    is_loop: bool,
    /// The jumps within it that leave the loop around them, and whether any jump there is a `return`.
    exits: u32,
    returns: bool,
}

/// How deep the blocks of any entry point stand, once the driver has done that.
pub(crate) fn depth(module: &Module<'_>) -> u32 {
    let mut depths: IndexVec<RoutineId, u32> = table(0, module.globals.routines.len());
    let mut deepest = 0;
    for function in module.routines().iter().chain(module.entries()) {
        let (mut open, mut returns, mut own, mut has_jumped) = (Vec::<Block>::new(), 0, 0, false);
        for inst in function.insts() {
            let called = if let Opcode::CallRoutine(_, id) = inst.opcode() { depths[id] } else { 0 };
            let here = open.len() as u32 + if function.routine.is_some() { returns } else { 0 };
            own = own.max(here + called);
            let mut left = Block {
                exits: inst.has(Effects::JUMPS).into(),
                returns: inst.opcode() == Opcode::Return,
                ..Block::default()
            };
            match inst.nesting() {
                1 => open.push(Block { is_loop: inst.has(Effects::LOOPS), ..Block::default() }),
                -1 => {
                    let closed = open.pop().unwrap_or_default();
                    if closed.is_loop {
                        own = own.max(here + if has_jumped { closed.exits } else { 0 });
                        left = Block { exits: closed.returns.into(), ..closed };
                    }
                }
                _ => {}
            }
            match open.iter_mut().rfind(|block| left.exits > 0 && block.is_loop) {
                Some(outer) => {
                    (outer.exits, outer.returns) = (outer.exits + 1, outer.returns || left.returns)
                }
                None => returns += u32::from(left.returns),
            }
            has_jumped = matches!(inst.opcode(), Opcode::Break | Opcode::Return);
        }
        match function.routine {
            Some(id) => depths[id] = own,
            None => deepest = deepest.max(own),
        }
    }
    deepest
}
