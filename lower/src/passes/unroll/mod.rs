//! Unrolls the loops that ask for it.
//!
//! Whole unrolling comes early, so that the counter is a constant in all that follows. Partial unrolling comes
//! after the passes that take checks out of a loop, so that each copy of its body is without them.

mod forward;
mod rounds;

use twinlane_ir::Unroll;
use twinlane_ir::internal::{Effects, Step, Type};

use self::rounds::Rounds;
use super::{dead_code, simplify};
use crate::build::{Rewriter, Term, rewrite};
use crate::module::{Function, Globals, Inst, Module, Opcode, Value};
use crate::pass::Pass;

/// The instructions that each kind of unrolling may add to a kernel. A loop that does not fit stays as it is.
const MOST_GROWTH: u64 = 1 << 16;

pub(crate) fn whole(Module { functions, globals }: &mut Module<'_>) {
    let mut room = MOST_GROWTH;
    let times = |function: &Function, globals: &Globals<'_>, counter: Value, asked: Unroll| {
        let count = known_count(function, counter)?;
        (asked == Unroll::Whole || factor(function, globals, counter, asked)? >= count).then_some(count)
    };
    for function in functions {
        // The bounds of a loop may be constant only once they are folded, and the loop around it is unrolled.
        while function.insts().iter().any(|inst| asked(inst, globals).is_some()) {
            if globals.machine.passes.contains(Pass::Simplify) {
                simplify::run_on(function, globals);
            }
            if globals.machine.passes.contains(Pass::DeadCode) {
                dead_code::run(function, globals);
            }
            if !unroll(function, globals, &mut room, times, write_whole) {
                break;
            }
            forward::run(function);
        }
    }
}

pub(crate) fn partial(Module { functions, globals }: &mut Module<'_>) {
    let mut room = MOST_GROWTH;
    let times = |function: &Function, globals: &Globals<'_>, counter: Value, asked: Unroll| {
        factor(function, globals, counter, asked).filter(|&factor| factor > 1)
    };
    for function in functions {
        let mut has_changed = false;
        while unroll(function, globals, &mut room, times, write_partial) {
            has_changed = true;
        }
        if has_changed {
            forward::run(function);
        }
    }
}

/// How far an instruction asks to be unrolled, if it is a `for` that does.
fn asked(inst: &Inst, globals: &Globals<'_>) -> Option<Unroll> {
    let unrolls = (inst.opcode() == Opcode::For { is_minor: false }).then_some(&globals.program.unrolls)?;
    Some(unrolls[unrolls.binary_search_by_key(&inst.step, |it| it.0).ok()?].1)
}

/// Unrolls the innermost of the loops for which `times` gives a number of copies. Gives whether there was any.
fn unroll(
    function: &mut Function,
    globals: &Globals<'_>,
    room: &mut u64,
    times: impl Fn(&Function, &Globals<'_>, Value, Unroll) -> Option<u64>,
    write: impl Fn(&mut Rewriter<'_>, Rounds, u64),
) -> bool {
    let (ends, mut chosen) = (function.partners(), Vec::<(Value, Value, u64)>::new());
    for (end, _) in function.iter().filter(|(_, inst)| inst.nesting() < 0) {
        let counter = ends[end];
        let Some(asked) = asked(&function[counter], globals) else { continue };
        // A body that ends in a jump is no loop to speak of, and nothing may follow a jump.
        if function[end - 1].has(Effects::JUMPS) || chosen.last().is_some_and(|&(inner, ..)| inner > counter)
        {
            continue;
        }
        let Some(copies) = times(function, globals, counter, asked) else { continue };
        if let Some(left) = room.checked_sub(copies.saturating_mul((end - counter).index() as u64)) {
            *room = left;
            chosen.push((counter, end, copies));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    rewrite(function, |mut rewriter| {
        let mut next = Value::new(0);
        for (counter, end, copies) in chosen {
            rewriter.copy_all(next..counter);
            // What is written for the loop must not be taken to ask again.
            rewriter.stand_for(end);
            let rounds = Rounds::of(rewriter.old, counter, end);
            write(&mut rewriter, rounds, copies);
            next = end + 1;
        }
        rewriter.copy_all(next..rewriter.old.end());
    });
    true
}

/// A `for`'s start, end and step, if they are constants.
fn known_bounds(function: &Function, counter: Value) -> Option<[i128; 3]> {
    let inst = &function[counter];
    let bound = |at| Some(inst.ty.to_i128(function.constant(inst.operand(at))?));
    Some([bound(0)?, bound(1)?, bound(2)?])
}

fn known_count(function: &Function, counter: Value) -> Option<u64> {
    let [start, end, step] = known_bounds(function, counter)?;
    (step > 0).then(|| ((end - start).max(0) as u64).div_ceil(step as u64))
}

/// What is left to do of `unroll(N)`. `split_loops` may have lengthened a step of one.
fn factor(function: &Function, globals: &Globals<'_>, counter: Value, asked: Unroll) -> Option<u64> {
    let (Unroll::By(times), steps) = (asked, &globals.program.steps) else { return None };
    let is_one = |step| matches!(steps[step], Step::Constant(constant) if constant.bits == 1);
    let was_one = matches!(steps[function[counter].step], Step::For { step, .. } if is_one(step));
    let done = function.constant(function[counter].operand(2)).filter(|_| was_one).unwrap_or(1);
    Some(u64::from(times) / done)
}

fn write_whole(rewriter: &mut Rewriter<'_>, mut rounds: Rounds, count: u64) {
    let (builder, ty) = (rewriter.builder, rewriter.old[rounds.counter].ty);
    let Some([start, _, step]) = known_bounds(rewriter.old, rounds.counter) else {
        unreachable!("it has a count")
    };
    if count == 1 {
        rounds.have_only_one();
    }
    rounds.declare_flag(builder, false);
    if rounds.breaks {
        rounds::open_once(builder);
    }
    for round in 0..i128::from(count) {
        rounds.write(rewriter, builder.constant(ty, ty.wrap(start + round * step)));
    }
    if rounds.breaks {
        builder.emit(Opcode::End, &[]);
    }
}

/// One loop takes `times` rounds at once, and a second the rest. They count rounds, so neither can overflow.
fn write_partial<'a>(rewriter: &mut Rewriter<'a>, mut rounds: Rounds, times: u64) {
    let (builder, [start, end, step]) = (rewriter.builder, rewriter.operands(&rewriter.old[rounds.counter]));
    let (is_from_zero, is_by_one) = (start.as_constant() == Some(0), step.as_constant() == Some(1));
    let times = i128::from(times);
    let distance = if is_from_zero && !end.ty.is_signed() { end } else { (end.max(start) - start).bits() };
    let count = match is_by_one {
        true => distance,
        false => distance.gt(0).select((distance - 1) / step.bits().max(1) + 1, 0),
    };
    let odd = if times.count_ones() == 1 { count & (times - 1) } else { count % times };
    let middle = count - odd;
    let open = |[from, to]: [Term<'a>; 2], by: i128, is_minor| {
        let round =
            builder.define(Opcode::For { is_minor }, from.ty, &[from.value, to.value, from.like(by).value]);
        let distance = if is_by_one { round.bitcast(start.ty) } else { round.bitcast(start.ty) * step };
        if is_from_zero { distance } else { start + distance }
    };

    rounds.declare_flag(builder, true);
    let mut counter = open([count.like(0), middle], times, false);
    for round in 0..times {
        counter = if round == 0 { counter } else { counter + step };
        rounds.write(rewriter, counter);
    }
    builder.emit(Opcode::End, &[]);

    let last = rounds.has_broken.map_or(count, |flag| builder.phi(flag, Type::BOOL).select(middle, count));
    rewriter.replace(rounds.counter, open([middle, last], 1, true));
    rewriter.copy_all(rounds.counter + 1..rounds.end + 1);
}
