//! Rewrites one function, so that the invocations which would go another way sit out.

use twinlane_ir::DataType;
use twinlane_ir::internal::{ArrayId, Effects, IndexVec, RoutineId, Type, each};

use super::divergence::{Entry, Fact, needs_mask};
use crate::build::{Builder, Rewriter, Term};
use crate::module::{Function, Globals, Inst, JoinId, Opcode, Value, Verb};

/// A loop of up to so many known rounds is run even if all sit out, which costs less than asking.
const FEW_ROUNDS: u64 = 16;

pub(super) struct Context<'c, 'g> {
    pub facts: &'c IndexVec<Value, Fact>,
    pub entries: &'c IndexVec<RoutineId, Entry>,
    /// A shared word, for asking whether any invocation is active.
    pub votes: &'c mut Option<ArrayId>,
    pub globals: &'c mut Globals<'g>,
}

/// An open block of the old function. `entered` is what `active` was before it.
enum Block<'a> {
    /// It is uniform and stays, perhaps inside an `if` that skips it where all sit out.
    Kept { is_skippable: bool },
    /// `other` is who is active after the arm that is not being written.
    Arms { entered: Term<'a>, other: Term<'a>, is_left: bool },
    /// `counter` is the join of a `for`'s counter, with the old `For`.
    Rounds { entered: Term<'a>, converges: bool, counter: Option<(JoinId, Value)> },
}

/// How things stood when a block opened.
#[derive(Clone, Copy)]
struct Before {
    has_active: bool,
    /// The jumps that had been written, if any leaves the block.
    jumps: Option<usize>,
}

pub(super) struct Predicator<'a, 'c, 'g> {
    rewriter: Rewriter<'a>,
    builder: &'a Builder,
    context: Context<'c, 'g>,
    open: Vec<Block<'a>>,
    /// For each of those.
    before: Vec<Before>,
    /// How many jumps have become flags.
    jumps: usize,
    /// For each open `Rounds`, whether the invocation is still in it.
    looping: Vec<JoinId>,
    active: JoinId,
    /// Whether that is known to hold for some invocation.
    has_active: bool,
    /// Its value, if that is at hand in this block.
    known_active: Option<Term<'a>>,
    /// Whether the invocation has not returned.
    running: JoinId,
    /// In a routine, what it will give.
    results: Option<Vec<(JoinId, Type)>>,
    /// What is passed to the call or the `Return` that comes next.
    passed: Vec<Term<'a>>,
    next: Value,
}

impl<'a, 'c, 'g> Predicator<'a, 'c, 'g> {
    pub fn start(
        mut rewriter: Rewriter<'a>,
        context: Context<'c, 'g>,
        takes_flag: bool,
        results: Option<Vec<Type>>,
    ) -> Self {
        let builder = rewriter.builder;
        let flag = takes_flag.then(|| builder.define(Opcode::Parameter, Type::BOOL, &[]));
        let next = rewriter
            .old
            .insts()
            .rposition(|it| it.opcode() == Opcode::Parameter)
            .map_or(Value::new(0), |it| it + 1);
        rewriter.copy_all(Value::new(0)..next);
        let yes = builder.constant(Type::BOOL, 1);
        let (active, running) = (builder.declare(flag.unwrap_or(yes)), builder.declare(yes));
        let declare = |ty| (builder.declare(builder.constant(ty, 0)), ty);
        let results = results.map(|types| types.into_iter().map(declare).collect());
        Self {
            rewriter,
            builder,
            context,
            open: Vec::new(),
            before: Vec::new(),
            jumps: 0,
            looping: Vec::new(),
            active,
            has_active: !takes_flag,
            known_active: flag.or(Some(yes)),
            running,
            results,
            passed: Vec::new(),
            next,
        }
    }

    pub fn finish(mut self) {
        let (old, builder) = (self.rewriter.old, self.builder);
        let ends = old.partners();
        while self.next < old.end() {
            let (value, inst) = (self.next, &old[self.next]);
            self.next += 1;
            self.rewriter.stand_for(value);
            match inst.nesting() {
                1 => self.open_block(value, ends[value]),
                _ if inst.has(Effects::CLOSES) => self.close_block(value),
                _ => self.instruction(value, inst),
            }
        }
        if let Some(results) = self.results {
            let results: Vec<_> = results.into_iter().map(|(join, ty)| builder.phi(join, ty)).collect();
            results.into_iter().for_each(|result| pass(result));
            builder.emit(Opcode::Return, &[]);
        }
    }

    fn active(&mut self) -> Term<'a> {
        *self.known_active.get_or_insert_with(|| self.builder.phi(self.active, Type::BOOL))
    }

    fn set_active(&mut self, to: Term<'a>) {
        self.builder.feed(self.active, to);
        (self.known_active, self.has_active) = (Some(to), false);
    }

    /// Writes code that only the active invocations run.
    fn if_active(&mut self, write: impl FnOnce(&mut Rewriter<'a>)) {
        let active = self.active();
        self.builder.emit(Opcode::If, &[active.value]);
        write(&mut self.rewriter);
        self.builder.emit(Opcode::End, &[]);
    }

    /// The same, for code that defines these old values. They are zero for the others.
    fn define_if_active(&mut self, values: &[Value], write: impl FnOnce(&mut Rewriter<'a>)) {
        let (builder, old) = (self.builder, self.rewriter.old);
        let joins: Vec<_> =
            values.iter().map(|&it| builder.declare(builder.constant(old[it].ty, 0))).collect();
        self.if_active(|rewriter| {
            write(rewriter);
            values.iter().zip(&joins).for_each(|(&value, &join)| builder.feed(join, rewriter.term(value)));
        });
        for (&value, join) in values.iter().zip(joins) {
            self.rewriter.replace(value, builder.phi(join, old[value].ty));
        }
    }

    /// Whether `flag` holds for any invocation, as a uniform value.
    fn any(&mut self, flag: Term<'a>) -> Term<'a> {
        let (builder, Context { votes, globals, .. }) = (self.builder, &mut self.context);
        let votes = *votes.get_or_insert_with(|| globals.add_shared("any_active", DataType::U32, 1));
        // WGSL counts even stores of one value as a race.
        globals.arrays.to_mut()[votes].is_atomic = true;
        let zero = builder.u32(0);
        builder.store(votes, zero, zero, None);
        builder.emit(Opcode::Barrier, &[]);
        builder.store(votes, zero, builder.u32(1), Some(flag));
        builder.add(Inst::access_to(Verb::UniformLoad, votes, Type::U32, zero.value, &[])).ne(0)
    }

    /// Copies a marker of a block that stays.
    fn keep(&mut self, value: Value) {
        self.rewriter.copy(value);
        self.known_active = None;
    }

    fn open_block(&mut self, value: Value, end: Value) {
        let (builder, old, fact) = (self.builder, self.rewriter.old, self.context.facts[value]);
        let inst = &old[value];
        if !fact.converges && !fact.is_left {
            self.next = end + 1;
            let copy = |rewriter: &mut Rewriter<'a>| rewriter.copy_all(value..end + 1);
            return if fact.is_masked { self.if_active(copy) } else { copy(&mut self.rewriter) };
        }
        self.before.push(Before { has_active: self.has_active, jumps: fact.is_left.then_some(self.jumps) });
        if !fact.varies {
            // A loop that no invocation should have reached may be endless.
            let is_skippable =
                fact.is_masked && !self.has_active && inst.has(Effects::LOOPS) && !is_short(old, inst);
            if is_skippable {
                let active = self.active();
                builder.emit(Opcode::If, &[self.any(active).value]);
                self.has_active = true;
            }
            self.keep(value);
            return self.open.push(Block::Kept { is_skippable });
        }
        let entered = self.active();
        if inst.opcode() == Opcode::If {
            let [condition] = self.rewriter.operands(inst);
            self.set_active(entered & condition);
            return self.open.push(Block::Arms {
                entered,
                other: entered & !condition,
                is_left: fact.is_left,
            });
        }
        let looping = builder.declare(entered);
        let is_counted = inst.opcode() != Opcode::Loop;
        let counter = is_counted.then(|| (builder.declare(self.rewriter.term(inst.operand(0))), value));
        builder.emit(Opcode::Loop, &[]);
        self.set_active(builder.phi(looping, Type::BOOL));
        self.open.push(Block::Rounds { entered, converges: fact.converges, counter });
        self.looping.push(looping);
        if let Some((counter, _)) = counter {
            let counter = builder.phi(counter, inst.ty);
            self.rewriter.replace(value, counter);
            self.test(counter.lt(self.rewriter.term(inst.operand(1))));
        } else if !has_test(old, value, end) {
            self.test(builder.constant(Type::BOOL, 1));
        }
    }

    /// Those for which `condition` fails are done with the innermost block, a loop. It ends when all are.
    fn test(&mut self, condition: Term<'a>) {
        let (Some(&Block::Rounds { converges, .. }), Some(&looping)) =
            (self.open.last(), self.looping.last())
        else {
            unreachable!("a test stands in its loop")
        };
        let active = self.active();
        let still_looping = self.clear(looping, active & !condition);
        self.set_active(active & condition);
        let goes_on = if converges { self.any(still_looping) } else { still_looping };
        self.builder.emit(Opcode::While, &[goes_on.value]);
        self.has_active = converges;
    }

    /// Clears a flag where `who` holds, and gives it.
    fn clear(&self, flag: JoinId, who: Term<'a>) -> Term<'a> {
        let left = self.builder.phi(flag, Type::BOOL) & !who;
        self.builder.feed(flag, left);
        left
    }

    fn close_block(&mut self, value: Value) {
        let (builder, old) = (self.builder, self.rewriter.old);
        let is_else = old[value].opcode() == Opcode::Else;
        match self.open.pop() {
            Some(block @ Block::Kept { .. }) if is_else => {
                self.keep(value);
                self.has_active = self.before.last().is_some_and(|before| before.has_active);
                self.open.push(block);
            }
            Some(Block::Kept { is_skippable }) => (0..=u8::from(is_skippable)).for_each(|_| self.keep(value)),
            Some(Block::Arms { entered, other, is_left }) if is_else => {
                let after_first = self.active();
                self.set_active(other);
                self.open.push(Block::Arms { entered, other: after_first, is_left });
            }
            Some(Block::Arms { entered, other, is_left }) => {
                let active = if is_left { self.active() | other } else { entered };
                self.set_active(active);
            }
            Some(Block::Rounds { entered, counter, .. }) => {
                if let Some((join, start)) = counter {
                    let (counter, [_, _, step, ceiling]) =
                        (self.rewriter.term(start), self.rewriter.operands(&old[start]));
                    builder.feed(
                        join,
                        if old[start].operands().len() > 3 { counter.min(ceiling) } else { counter } + step,
                    );
                }
                self.keep(value);
                self.looping.pop();
                self.set_active(entered & builder.phi(self.running, Type::BOOL));
            }
            None => unreachable!("only an open block ends"),
        }
        if let Some(before) = self.before.pop_if(|_| !is_else) {
            self.has_active = before.has_active && before.jumps.is_none_or(|jumps| jumps == self.jumps);
        }
    }

    fn instruction(&mut self, value: Value, inst: &Inst) {
        let (builder, fact) = (self.builder, self.context.facts[value]);
        let needs_mask = fact.is_masked && needs_mask(inst, self.context.globals);
        match inst.opcode() {
            Opcode::Pass => self.passed.push(self.rewriter.term(inst.operand(0))),
            Opcode::CallRoutine(_, routine) => self.call(value, routine),
            Opcode::Feed(_) if fact.is_partial => self.if_active(|rewriter| rewriter.copy(value)),
            Opcode::While if fact.is_partial => self.test(self.rewriter.term(inst.operand(0))),
            opcode if fact.is_partial => self.jump(opcode),
            // The verifier knows its index to be uniform, but a target may not any longer.
            Opcode::Access(Verb::UniformLoad, access) if fact.varies => {
                let [index] = self.rewriter.operands(inst);
                builder.emit(Opcode::Barrier, &[]);
                let loaded = builder.define(Opcode::Access(Verb::Load, access), inst.ty, &[index.value]);
                self.rewriter.replace(value, loaded);
                builder.emit(Opcode::Barrier, &[]);
            }
            Opcode::Access(..) if needs_mask => {
                let active = self.active();
                let guard = inst.guard().map_or(active, |guard| active & self.rewriter.term(guard));
                self.rewriter.copy_with(value, |inst| *inst = inst.guarded_by(Some(guard.value)));
            }
            _ if needs_mask => self.define_if_active(&[value], |rewriter| rewriter.copy(value)),
            _ => self.rewriter.copy(value),
        }
    }

    fn jump(&mut self, opcode: Opcode) {
        let (builder, active) = (self.builder, self.active());
        self.jumps += 1;
        let loops_left = match opcode {
            Opcode::Continue => 0,
            Opcode::Break => 1,
            _ => {
                let results = self.results.iter().flatten().map(|&(join, _)| join);
                let given: Vec<_> = results.zip(self.passed.drain(..)).collect();
                if !given.is_empty() {
                    self.if_active(|_| {
                        given.into_iter().for_each(|(join, result)| builder.feed(join, result))
                    });
                }
                self.clear(self.running, active);
                usize::MAX
            }
        };
        self.looping.iter().rev().take(loops_left).for_each(|&looping| _ = self.clear(looping, active));
        self.set_active(builder.constant(Type::BOOL, 0));
    }

    /// A routine that may be called while some sit out takes `active` as its first parameter.
    fn call(&mut self, value: Value, routine: RoutineId) {
        let (old, mut arguments) = (self.rewriter.old, std::mem::take(&mut self.passed));
        if self.context.entries[routine].is_masked {
            arguments.insert(0, self.active());
        }
        let results = self.context.globals.routines[routine].results.len();
        let received: Vec<Value> =
            each(value..old.end()).filter(|&it| old[it].opcode() == Opcode::Receive).take(results).collect();
        let write = |rewriter: &mut Rewriter<'a>| {
            arguments.into_iter().for_each(pass);
            [value].iter().chain(&received).for_each(|&value| rewriter.copy(value));
        };
        if self.context.facts[value].is_masked && !old[value].has(Effects::CONVERGES) {
            self.define_if_active(&received, write);
        } else {
            write(&mut self.rewriter);
        }
        // Whatever stands among the results may use them, so it comes after.
        self.next = received.last().map_or(self.next, |&last| last + 1);
        each(value + 1..self.next).filter(|&it| old[it].can_move()).for_each(|it| self.rewriter.copy(it));
    }
}

fn pass(value: Term<'_>) {
    value.builder.define(Opcode::Pass, value.ty, &[value.value]);
}

fn is_short(function: &Function, opener: &Inst) -> bool {
    let bound = |at: usize| function.constant(*opener.operands().get(at)?);
    bound(0).zip(bound(1)).is_some_and(|(start, end)| end.wrapping_sub(start) <= FEW_ROUNDS)
}

/// Whether a `While` stands directly in a loop.
fn has_test(function: &Function, start: Value, end: Value) -> bool {
    let mut depth = 0;
    each(start + 1..end).any(|value| {
        depth += function[value].nesting();
        depth == 0 && function[value].opcode() == Opcode::While
    })
}
