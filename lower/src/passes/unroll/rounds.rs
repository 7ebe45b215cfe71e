//! Copies of a loop's body, in which `break` and `continue` keep their meaning, and arrays their scope.

use twinlane_ir::Unroll;
use twinlane_ir::internal::{Effects, Type, each};

use crate::build::{Builder, Rewriter, Term, rewrite};
use crate::module::{Function, JoinId, Opcode, Value};
use crate::passes::counts;

/// Unrolls these loops, each given by its counter and its `End`.
pub(super) fn copy(function: &mut Function, loops: &[(Value, Value, Unroll)]) {
    rewrite(function, |mut rewriter| {
        let mut next = Value::new(0);
        for &(counter, end, how) in loops {
            rewriter.copy_all(next..counter);
            // What is written for the loop must not be taken to ask again.
            rewriter.stand_for(end);
            let rounds = Rounds::of(rewriter.old, counter, end);
            match how {
                Unroll::By(times) => write_partial(&mut rewriter, rounds, times),
                _ => write_whole(&mut rewriter, rounds),
            }
            next = end + 1;
        }
        rewriter.copy_all(next..rewriter.old.end());
    });
}

/// The body of a `for`. A `break` in a copy of it leaves the loop in which that copy is written.
struct Rounds {
    counter: Value,
    end: Value,
    breaks: bool,
    /// The loop's own `Break`s, in order.
    exits: Vec<Value>,
    /// Whether each copy needs a block of its own: for `continue` to leave, or to declare an array in.
    is_enclosed: bool,
    /// Whether a `break` was taken, where that must be known after it.
    has_broken: Option<JoinId>,
}

impl Rounds {
    fn of(function: &Function, counter: Value, end: Value) -> Self {
        // For each open block, whether it is an inner loop or in one.
        let (mut open, mut exits, mut is_enclosed) = (Vec::new(), Vec::new(), false);
        for value in each(counter + 1..end) {
            let (inst, is_inner) = (&function[value], open.last() == Some(&true));
            match inst.opcode() {
                Opcode::Break if !is_inner => exits.push(value),
                Opcode::Continue | Opcode::Clear(_) => is_enclosed |= !is_inner,
                _ if inst.nesting() > 0 => open.push(is_inner || inst.has(Effects::LOOPS)),
                _ => _ = open.pop_if(|_| inst.nesting() < 0),
            }
        }
        Self { counter, end, breaks: !exits.is_empty(), exits, is_enclosed, has_broken: None }
    }

    /// Sets `has_broken`, if the body has a `break` and the copies or the caller need that.
    fn declare_flag(&mut self, builder: &Builder, is_wanted: bool) {
        let is_needed = self.breaks && (is_wanted || self.is_enclosed);
        self.has_broken = is_needed.then(|| builder.declare(builder.constant(Type::BOOL, 0)));
    }

    fn write<'a>(&self, rewriter: &mut Rewriter<'a>, counter: Term<'a>) {
        let builder = rewriter.builder;
        rewriter.replace(self.counter, counter);
        if self.is_enclosed {
            open_once(builder);
        }
        let mut next = self.counter + 1;
        for &exit in &self.exits {
            rewriter.copy_all(std::mem::replace(&mut next, exit)..exit);
            self.has_broken.into_iter().for_each(|flag| builder.feed(flag, builder.constant(Type::BOOL, 1)));
        }
        rewriter.copy_all(next..self.end + usize::from(self.is_enclosed));
        if let Some(flag) = self.has_broken.filter(|_| self.is_enclosed) {
            builder.emit(Opcode::If, &[builder.phi(flag, Type::BOOL).value]);
            builder.emit(Opcode::Break, &[]);
            builder.emit(Opcode::End, &[]);
        }
    }
}

/// Opens a loop of one round, which is a block that a jump can leave.
fn open_once(builder: &Builder) {
    builder.open_for([builder.u32(0), builder.u32(1)], 1, true);
}

fn write_whole(rewriter: &mut Rewriter<'_>, mut rounds: Rounds) {
    let (builder, ty) = (rewriter.builder, rewriter.old[rounds.counter].ty);
    let bounds = counts::bounds(&rewriter.old[rounds.counter], |it| rewriter.old.constant(it));
    let Some(([start, _, step], count)) = bounds.zip(bounds.and_then(counts::between)) else {
        unreachable!("it has a count")
    };
    rounds.declare_flag(builder, false);
    if rounds.breaks {
        open_once(builder);
    }
    for round in 0..i128::from(count) {
        rounds.write(rewriter, builder.constant(ty, ty.wrap(start + round * step)));
    }
    if rounds.breaks {
        builder.emit(Opcode::End, &[]);
    }
}

/// One loop takes `times` rounds at once, and a second the rest. They count rounds, so neither can overflow.
fn write_partial<'a>(rewriter: &mut Rewriter<'a>, mut rounds: Rounds, times: u32) {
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
