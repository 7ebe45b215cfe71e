//! Writes each scope as `if shortcut(test) { hot } else { as written }`.

use std::ops::Range;

use twinlane_ir::internal::{IndexVec, Type, each};

use super::scopes::{Fate, Scope};
use super::survey::{Check, Survey, condition_at, parts};
use super::test::Tester;
use super::values::Values;
use crate::build::{Rewriter, Term};
use crate::formula::Formula;
use crate::module::{Opcode, Value};
use crate::plan::ArgumentSource;

/// A loop whose counter may pass this is not one that unrolling could make constant.
const LONGEST_CONSTANT: i128 = 1 << 16;

pub(super) struct Writer<'w, 'a> {
    rewriter: Rewriter<'a>,
    values: &'w Values<'w>,
    survey: &'w Survey,
    scopes: &'w [Scope],
    fates: &'w [Fate],
    last_uses: IndexVec<Value, Value>,
    /// Whether each scope's hot arm is open.
    is_hot: Vec<bool>,
    /// Whether an instruction has been written ahead of a scope that is open.
    is_ahead: IndexVec<Value, bool>,
    /// What the host is to pass, after what it passes already.
    formulas: Vec<Formula>,
}

/// Gives the formulas that the plan must be given, in order.
pub(super) fn write(
    rewriter: Rewriter<'_>,
    values: &Values<'_>,
    survey: &Survey,
    (scopes, fates): (&[Scope], &[Fate]),
) -> Vec<Formula> {
    let old = rewriter.old;
    let mut last_uses = old.table(Value::default());
    old.iter().for_each(|(user, inst)| inst.for_each_operand(|operand| last_uses[operand] = user));
    let mut used_at = |value: Value, user: Value| last_uses[value] = last_uses[value].max(user);
    for Scope { range, needs } in scopes {
        for atom in needs.iter().flat_map(|it| it.atoms(values).chain(it.when.map(|(switch, _)| switch))) {
            values.inputs(atom, range.start, &mut |input| used_at(input, range.start));
        }
    }
    // What is left of a condition is put together again from its parts.
    for (check, _) in survey.checks.iter().zip(fates).filter(|(_, fate)| !matches!(fate, Fate::Stays(_))) {
        let condition = condition_at(&old[check.user]).map(|at| old[check.user].operand(at));
        condition.into_iter().flat_map(|it| parts(old, it, true)).for_each(|(it, _)| used_at(it, check.user));
    }
    let (is_hot, is_ahead, formulas) = (vec![false; scopes.len()], old.table(false), Vec::new());
    let mut writer =
        Writer { rewriter, values, survey, scopes, fates, last_uses, is_hot, is_ahead, formulas };
    writer.write_hot(Value::new(0)..old.end(), 0);
    writer.formulas
}

impl<'a> Writer<'_, 'a> {
    /// Writes a stretch, with those of the scopes from `first` on that are in it.
    fn write_hot(&mut self, Range { mut start, end }: Range<Value>, first: usize) {
        for (position, Scope { range, .. }) in self.scopes.iter().enumerate().skip(first) {
            if (start..end).contains(&range.start) {
                each(start..range.start).for_each(|value| self.copy(value, false));
                self.write_scope(position);
                start = range.end;
            }
        }
        each(start..end).for_each(|value| self.copy(value, false));
    }

    fn write_scope(&mut self, position: usize) {
        let (Scope { range, needs }, builder) = (&self.scopes[position], self.rewriter.builder);
        let (ahead, handed_on) = self.outliving(range.clone());
        self.rewriter.stand_for(range.start);
        let (formulas, first) = (&mut self.formulas, self.values.globals.plan.computed.len());
        let mut pass = |formula: Formula| match formula.as_constant() {
            Some(number) => builder.u32(number),
            None => {
                formulas.push(formula);
                builder.argument(ArgumentSource::Computed((first + formulas.len() - 1) as u32))
            }
        };
        let (values, rewriter) = (self.values, &self.rewriter);
        let test = Tester { values, rewriter, start: range.start, pass: &mut pass }.write(needs);
        for &value in &ahead {
            let inst = &self.rewriter.old[value];
            let zero = inst.join().map(|_| builder.constant(inst.ty, 0).value);
            self.rewriter
                .copy_with(value, |copy| zero.into_iter().for_each(|zero| copy.set_operand(0, zero)));
            self.is_ahead[value] = true;
        }
        let declare = |&value: &Value| builder.declare(builder.constant(self.rewriter.old[value].ty, 0));
        let joins: Vec<_> = handed_on.iter().map(declare).collect();
        builder.emit(Opcode::If, &[builder.define(Opcode::Shortcut, Type::BOOL, &[test.value]).value]);
        for closer in [Opcode::Else, Opcode::End] {
            self.is_hot[position] = closer == Opcode::Else;
            match self.is_hot[position] {
                true => self.write_hot(range.clone(), position + 1),
                false => each(range.clone()).for_each(|value| self.copy(value, true)),
            }
            self.rewriter.stand_for(range.start);
            joins.iter().zip(&handed_on).for_each(|(&join, &it)| builder.feed(join, self.rewriter.term(it)));
            builder.emit(closer, &[]);
        }
        for (join, value) in joins.into_iter().zip(handed_on) {
            self.rewriter.replace(value, builder.phi(join, self.rewriter.old[value].ty));
        }
        ahead.into_iter().for_each(|value| self.is_ahead[value] = false);
    }

    /// Of what a scope defines and later code needs: what can be written ahead of it, which keeps its form for
    /// later passes, and what both arms must hand on.
    fn outliving(&mut self, range: Range<Value>) -> (Vec<Value>, Vec<Value>) {
        let (old, survey, mut ahead, mut handed_on) =
            (self.rewriter.old, self.survey, Vec::new(), Vec::new());
        let block = survey.blocks[range.start];
        let goes_on = range.end < block.map_or(old.end(), |block| survey.closers[block]);
        for value in each(range.clone()).rev().filter(|&it| survey.blocks[it] == block && !self.is_ahead[it])
        {
            let inst = &old[value];
            let (is_used, can_move) =
                (self.last_uses[value] >= range.end, self.values.traits[value].earliest <= range.start);
            let is_declaration = match inst.opcode() {
                Opcode::Feed(join) => survey.joins[join].0[0] == value && survey.joins[join].1 >= range.end,
                Opcode::Clear(array) => {
                    goes_on && each(range.start..value).all(|it| old[it].opcode().array() != Some(array))
                }
                _ => false,
            };
            if is_used && can_move {
                inst.for_each_operand(|it| self.last_uses[it] = self.last_uses[it].max(range.end));
            }
            match (is_declaration || (is_used && can_move), is_used) {
                (true, _) => ahead.push(value),
                (false, true) => handed_on.push(value),
                (false, false) => {}
            }
        }
        ahead.reverse();
        (ahead, handed_on)
    }

    fn copy(&mut self, value: Value, is_cold: bool) {
        let (inst, builder) = (&self.rewriter.old[value], self.rewriter.builder);
        self.rewriter.stand_for(value);
        if self.is_ahead[value] {
            let join = inst.join().and_then(|join| self.rewriter.joined(join));
            return join.into_iter().for_each(|join| builder.feed(join, self.rewriter.term(inst.operand(0))));
        }
        if matches!(inst.opcode(), Opcode::For { .. }) {
            let is_minor = is_cold && self.values.traits[value].range.high > LONGEST_CONSTANT;
            let has_room = self.decided(value).next().is_some();
            return self.rewriter.copy_with(value, |it| {
                if is_minor {
                    it.set_opcode(Opcode::For { is_minor });
                }
                if has_room {
                    it.pop_operand();
                }
            });
        }
        let Some((at, rest)) = condition_at(inst).and_then(|at| Some((at, self.undecided(value, at)?)))
        else {
            return self.rewriter.copy(value);
        };
        match rest {
            None if inst.access().is_some() => self.rewriter.copy_with(value, |it| it.set_guard(None)),
            None if inst.is_pure() => self.rewriter.replace(value, self.rewriter.term(inst.operand(1))),
            _ => {
                let rest = rest.unwrap_or_else(|| builder.constant(Type::BOOL, 1));
                self.rewriter.copy_with(value, |it| it.set_operand(at, rest.value));
            }
        }
    }

    /// The checks of an instruction that are known to pass here.
    fn decided(&self, user: Value) -> impl Iterator<Item = &Check> + Clone {
        let checks = &self.survey.checks;
        let first = checks.partition_point(|check| check.user < user);
        let own = checks[first..].iter().zip(&self.fates[first..]).take_while(move |(it, _)| it.user == user);
        let passes = |(check, fate): (_, &Fate)| match *fate {
            Fate::Stays(_) => None,
            Fate::Goes => Some(check),
            Fate::Shared(scope) => self.is_hot[scope].then_some(check),
        };
        own.filter_map(passes)
    }

    /// If any part of an instruction's condition is known here: the others, unless there are none.
    fn undecided(&self, user: Value, at: usize) -> Option<Option<Term<'a>>> {
        let (old, decided) = (self.rewriter.old, self.decided(user));
        decided.clone().next()?;
        let mut parts = parts(old, old[user].operand(at), true);
        parts.retain(|part| !decided.clone().any(|check| check.part == *part));
        let term = |(part, truth)| if truth { self.rewriter.term(part) } else { !self.rewriter.term(part) };
        Some(parts.into_iter().map(term).reduce(|all, part| all & part))
    }
}
