//! Writes the quick operations, their watches, and the cold side that does the work again.

use std::mem::take;
use std::ops::Range;

use twinlane_ir::internal::{Effects, IndexVec, Op, RoutineId, Type, each, table};
use twinlane_lower::build::{Rewriter, Term};
use twinlane_lower::module::{Globals, Inst, Join, JoinId, Opcode, Value};

use super::bounds::Choice;
use super::{DEEPEST, leaves_row_open};
use crate::dialect::Dialect;
use crate::library;
use crate::passes::library_calls::call;

struct Writer<'a, 'g, 'm> {
    rewriter: Rewriter<'a>,
    globals: &'g mut Globals<'m>,
    dialect: Dialect,
    choices: &'g IndexVec<Value, Choice>,
    /// The routines that a loop may call, and still be run again.
    repeatable: &'g IndexVec<RoutineId, bool>,
    last_uses: IndexVec<Value, Value>,
    doubt: JoinId,
    /// The values whose watches and checks are still to be written.
    unwatched: Vec<Value>,
    /// What the next cold side does again: single instructions, and whole blocks.
    unsure: Vec<Range<Value>>,
    has_unsure_block: bool,
    is_unsure: IndexVec<Value, bool>,
    is_join_unsure: IndexVec<JoinId, bool>,
    /// What the cold side first sets joins back to.
    saved: Vec<(JoinId, Term<'a>)>,
}

pub(super) fn write(
    rewriter: Rewriter<'_>,
    globals: &mut Globals<'_>,
    dialect: Dialect,
    choices: &IndexVec<Value, Choice>,
    is_uniform: &IndexVec<Value, bool>,
    repeatable: &IndexVec<RoutineId, bool>,
) {
    let old = rewriter.old;
    let (partners, mut last_uses) = (old.partners(), old.table(Value::default()));
    old.iter().for_each(|(value, inst)| inst.for_each_operand(|operand| last_uses[operand] = value));
    let mut writer = Writer {
        doubt: rewriter.builder.new_join(Join { label: "doubt", ..Join::of(Type::BOOL) }),
        rewriter,
        globals,
        dialect,
        choices,
        repeatable,
        last_uses,
        unwatched: Vec::new(),
        unsure: Vec::new(),
        has_unsure_block: false,
        is_unsure: old.table(false),
        is_join_unsure: table(false, old.joins.len()),
        saved: Vec::new(),
    };
    let first = old.iter().rfind(|(_, inst)| inst.opcode() == Opcode::Parameter);
    let first = first.map_or(Value::new(0), |(last, _)| last + 1);
    let (mut value, mut depth, mut is_in_row) = (Value::new(0), 0, false);
    while value < old.end() {
        if value == first {
            writer.declare_doubt();
        }
        let inst = &old[value];
        if inst.nesting() == 1 && !is_uniform[value] && writer.try_block(value..partners[value] + 1, depth) {
            value = partners[value] + 1;
            continue;
        }
        let may_be_unsure = inst.can_move() || (inst.join().is_some() && !is_uniform[value]);
        // An unsure block is run again on the memory and the joins that it read.
        let must_settle = is_control(inst)
            || inst.opcode() == Opcode::Pass
            || writer.uses_unsure(inst)
            || (writer.has_unsure_block && !inst.is_pure());
        if must_settle && !may_be_unsure && !is_in_row {
            writer.settle(value);
        }
        writer.write_single(value);
        (value, depth, is_in_row) = (value + 1, depth + inst.nesting(), leaves_row_open(inst, is_in_row));
    }
}

impl<'a> Writer<'a, '_, '_> {
    fn call(&mut self, ty: Type, helper: &str, operands: &[Term<'a>], result: Type) -> Term<'a> {
        call(
            self.rewriter.builder,
            self.globals,
            library::function(ty, helper, self.dialect),
            operands,
            result,
        )
    }

    fn declare_doubt(&mut self) {
        let (old, choices) = (self.rewriter.old, self.choices);
        let quick = || old.iter().filter(|&(value, _)| choices[value].is_quick).map(|(_, inst)| inst);
        let mut lacks = Vec::new();
        for ty in [Type::F32, Type::F64].into_iter().filter(|&ty| quick().any(|inst| inst.ty == ty)) {
            let fuses = quick().any(|inst| inst.opcode() == Opcode::Apply(Op::Fma, ty));
            lacks.push(self.call(ty, if fuses { "lacks_fma" } else { "lacks_arithmetic" }, &[], Type::BOOL));
        }
        if let Some(lacks) = lacks.into_iter().reduce(|a, b| a.binary(Op::Or, b)) {
            self.rewriter.builder.feed(self.doubt, lacks);
        }
    }

    fn operands(&self, inst: &Inst) -> Vec<Term<'a>> {
        inst.operands().iter().map(|&operand| self.rewriter.term(operand)).collect()
    }

    fn uses_unsure(&self, inst: &Inst) -> bool {
        inst.operands().iter().any(|&it| self.is_unsure[it])
            || inst.join().is_some_and(|it| self.is_join_unsure[it])
    }

    /// Has the cold side start from what a join holds now, unless it has worked that out itself.
    fn save(&mut self, feed: &Inst) {
        let Some(old) = feed.join().filter(|&old| !self.is_join_unsure[old]) else { return };
        if let Some(join) = self.rewriter.joined(old) {
            self.saved.push((join, self.rewriter.builder.phi(join, feed.ty)));
        }
        self.is_join_unsure[old] = true;
    }

    fn write_single(&mut self, value: Value) {
        let inst = &self.rewriter.old[value];
        let is_feed = matches!(inst.opcode(), Opcode::Feed(_));
        if is_feed && self.has_unsure_block {
            self.save(inst);
        }
        if self.choices[value].is_quick || self.uses_unsure(inst) {
            self.is_unsure[value] = true;
            inst.join().into_iter().for_each(|join| self.is_join_unsure[join] = true);
            self.unsure.push(value..value + 1);
        }
        self.write_hot(value);
    }

    /// Writes an `if` or a loop as unsure, if that is safe and spares a branch.
    fn try_block(&mut self, block: Range<Value>, depth: i32) -> bool {
        let old = self.rewriter.old;
        let (insts, opener) = (&old.insts().raw[block.start.index()..block.end.index()], &old[block.start]);
        let is_loop = opener.has(Effects::LOOPS);
        let mut depths = insts.iter().scan(depth, |depth, inst| {
            *depth += inst.nesting();
            Some(*depth)
        });
        let leaves_a_trace = |inst: &Inst| {
            inst.has(Effects::WRITES | Effects::CONVERGES)
                || inst.opcode() == Opcode::Return
                || matches!(inst.opcode(), Opcode::CallRoutine(_, it) if !(is_loop && self.repeatable[it]))
                || (!is_loop && inst.has(Effects::LOOPS | Effects::LEAVES_LOOP))
        };
        if depths.any(|depth| depth > DEEPEST) || insts.iter().any(leaves_a_trace) {
            return false;
        }
        // Wrong floats must not keep a loop going, or lead to an access that has no check.
        let is_unchecked = self.globals.options.unchecked;
        let is_open =
            |(at, inst): (usize, &Inst)| inst.has(Effects::LOOPS) && (at > 0 || inst.has(Effects::STOPS));
        let steers =
            |inst: &Inst| !inst.ty.is_float() && inst.operands().iter().any(|&it| old[it].ty.is_float());
        if (is_unchecked || insts.iter().enumerate().any(is_open)) && insts.iter().any(steers) {
            return false;
        }
        if is_loop || is_unchecked {
            self.settle(block.start);
        }
        if self.unsure.is_empty() && !each(block.clone()).any(|value| self.choices[value].is_quick) {
            return false;
        }
        insts.iter().filter(|inst| inst.has(Effects::WRITES_JOIN)).for_each(|feed| self.save(feed));
        for value in each(block.clone()) {
            if is_control(&old[value]) {
                self.write_watches();
            }
            self.write_hot(value);
        }
        self.unsure.push(block);
        self.has_unsure_block = true;
        true
    }

    fn write_hot(&mut self, value: Value) {
        let (inst, Choice { is_quick, limits }) = (&self.rewriter.old[value], self.choices[value]);
        self.rewriter.stand_for(value);
        let helpers = inst.as_apply().filter(|_| is_quick).map(|(op, ..)| helpers(op));
        if let Some((helper, _)) = helpers {
            let result = self.call(inst.ty, helper, &self.operands(inst), inst.ty);
            self.rewriter.replace(value, result);
        } else {
            self.rewriter.copy(value);
        }
        if limits != [None; 4] || helpers.is_some_and(|(_, check)| check.is_some()) {
            self.unwatched.push(value);
        }
        // Nothing may follow a jump, and only a `return` leaves any.
        if inst.has(Effects::JUMPS) {
            self.unwatched.clear();
        }
    }

    fn write_watches(&mut self) {
        if self.unwatched.is_empty() {
            return;
        }
        let (builder, old) = (self.rewriter.builder, self.rewriter.old);
        let (mut doubt, mut watches) = (builder.phi(self.doubt, Type::BOOL), Vec::new());
        for value in take(&mut self.unwatched) {
            let (term, Choice { is_quick, limits }) = (self.rewriter.term(value), self.choices[value]);
            if let Some(check) = old[value].as_apply().filter(|_| is_quick).and_then(|(op, ..)| helpers(op).1)
            {
                let operands = [self.operands(&old[value]), vec![term]].concat();
                doubt = self
                    .call(term.ty, check, &operands, Type::BOOL)
                    .select(builder.constant(Type::BOOL, 1), doubt);
            }
            watches.extend(limits.into_iter().enumerate().filter_map(|(lane, it)| Some((it?, term, lane))));
        }
        // Values with about the same limit share a comparison.
        watches.sort_by_key(|&(limit, term, _)| (term.ty.lane().width(), limit));
        for group in
            watches.chunk_by(|a, b| a.1.ty.lane() == b.1.ty.lane() && (a.0 + 2) >> 2 == (b.0 + 2) >> 2)
        {
            let (limit, ty) = (group[group.len() - 1].0, group[0].1.ty.lane());
            let ranks =
                group.iter().map(|&(_, term, lane)| self.call(ty, "rank", &[term.lane(lane)], ty.unsigned()));
            let Some(least) = ranks.reduce(Term::min) else { continue };
            let limit = builder.constant(Type::I32, Type::I32.wrap(limit.into()));
            doubt = self.call(ty, "watch", &[doubt, least, limit], Type::BOOL);
        }
        builder.feed(self.doubt, doubt);
    }

    /// Makes sure of all that `next` and later instructions use.
    fn settle(&mut self, next: Value) {
        self.write_watches();
        let (builder, old, unsure) = (self.rewriter.builder, self.rewriter.old, take(&mut self.unsure));
        let (mut results, mut feeds) = (Vec::new(), false);
        for value in unsure.iter().cloned().flat_map(each) {
            if take(&mut self.is_unsure[value]) && self.last_uses[value] >= next {
                results.push((value, builder.declare(self.rewriter.term(value))));
            }
            feeds |= old[value].join().is_some_and(|join| take(&mut self.is_join_unsure[join]));
        }
        self.has_unsure_block = false;
        if results.is_empty() && !feeds {
            return;
        }
        builder.emit(Opcode::If, &[builder.phi(self.doubt, Type::BOOL).value]);
        self.saved.drain(..).for_each(|(join, before)| builder.feed(join, before));
        for range in unsure {
            let first = &old[range.start];
            match first
                .join()
                .filter(|_| first.has(Effects::WRITES_JOIN))
                .and_then(|it| self.rewriter.joined(it))
            {
                // A copy of a join's first feed would start another join.
                Some(join) => builder.feed(join, self.rewriter.term(first.operand(0))),
                None => self.rewriter.copy_all(range),
            }
        }
        results.iter().for_each(|&(value, join)| builder.feed(join, self.rewriter.term(value)));
        builder.emit(Opcode::End, &[]);
        for (value, join) in results {
            self.rewriter.replace(value, builder.phi(join, old[value].ty));
        }
    }
}

fn is_control(inst: &Inst) -> bool {
    inst.has(Effects::OPENS | Effects::CLOSES | Effects::LEAVES_LOOP | Effects::JUMPS)
}

/// The helper for a quick operation, and the one that checks its result, if no bound makes sure of that.
fn helpers(op: Op) -> (&'static str, Option<&'static str>) {
    match op {
        Op::Add => ("device_add", None),
        Op::Sub => ("device_sub", None),
        Op::Mul => ("device_mul", None),
        Op::Fma => ("device_fma", None),
        Op::Div => ("quick_div", Some("div_fails")),
        Op::Sqrt => ("quick_sqrt", Some("sqrt_fails")),
        _ => unreachable!("`bounds` makes no other operation quick"),
    }
}
