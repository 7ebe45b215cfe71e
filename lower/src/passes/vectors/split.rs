//! Splits the vector operations, joins, parameters and results that a target lacks into lanes, or for `f16`
//! into pairs if it has those. Later passes and the target's hazards then see scalars.
//!
//! An access stays whole, with a `Compose` before it or `Extract`s after it.

use twinlane_ir::internal::{IndexVec, Op, Type, table};

use crate::build::{Builder, Rewriter, Term, rewrite};
use crate::module::{Function, Globals, Inst, Join, JoinId, Opcode, Value};
use crate::options::FloatMode;
use crate::passes::expand::{join, split};
use crate::target::Target;

/// A vector as parts of one type, the low lanes first.
type Parts<'a> = Vec<Term<'a>>;

struct Splitter<'a, 't> {
    rewriter: Rewriter<'a>,
    builder: &'a Builder,
    target: &'t dyn Target,
    floats: FloatMode,
    /// What stands for each old vector that is split. It is empty for any other value.
    parts: IndexVec<Value, Parts<'a>>,
    joins: IndexVec<JoinId, Vec<JoinId>>,
}

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>, target: &dyn Target) {
    if function.insts().iter().all(|inst| inst.ty.lanes() == 1) {
        return;
    }
    rewrite(function, |rewriter| {
        let (old, builder) = (rewriter.old, rewriter.builder);
        let (parts, joins) = (old.table(Vec::new()), table(Vec::new(), old.joins.len()));
        let mut splitter = Splitter { rewriter, builder, target, floats: globals.floats, parts, joins };
        for (value, inst) in old.iter() {
            splitter.rewriter.stand_for(value);
            splitter.instruction(value, inst);
        }
    });
}

/// The type of the parts of a `ty`: the widest that the target `takes`.
fn part_of(ty: Type, takes: impl Fn(Type) -> bool) -> Type {
    let pair = (ty.lane() == Type::F16).then(|| ty.vector(2));
    [ty].into_iter().chain(pair).find(|&it| ty.lanes() > 1 && takes(it)).unwrap_or(ty.lane())
}

impl<'a> Splitter<'a, '_> {
    fn instruction(&mut self, value: Value, inst: &Inst) {
        let (builder, old) = (self.builder, self.rewriter.old);
        let held = part_of(inst.ty, |ty| self.target.holds_vector(ty));
        let count = inst.ty.lanes() / held.lanes();
        let parts = match inst.opcode() {
            Opcode::Extract(lane) => vec![self.lane(inst.operand(0), lane.into())],
            Opcode::Apply(Op::Bitcast(to), from) if to.lanes() != from.lanes() => {
                self.bitcast(inst.operand(0), to)
            }
            Opcode::Apply(op, ty) if ty.lanes() > 1 => self.operation(op, ty, inst),
            Opcode::Compose if count > 1 => {
                inst.operands().iter().map(|&it| self.rewriter.term(it)).collect()
            }
            Opcode::Phi(join) if count > 1 => {
                self.joins[join].iter().map(|&it| builder.phi(it, held)).collect()
            }
            opcode @ (Opcode::Parameter | Opcode::Receive) if count > 1 => {
                (0..count).map(|_| builder.define(opcode, held, &[])).collect()
            }
            Opcode::Feed(join) if count > 1 => {
                self.joins[join]
                    .resize_with(count, || builder.new_join(Join { ty: held, ..old.joins[join] }));
                let parts = self.as_parts(inst.operand(0), held.lanes());
                return self.joins[join].iter().zip(parts).for_each(|(&join, part)| builder.feed(join, part));
            }
            Opcode::Pass if count > 1 => {
                let parts = self.as_parts(inst.operand(0), held.lanes());
                return parts
                    .into_iter()
                    .for_each(|part| _ = builder.define(Opcode::Pass, held, &[part.value]));
            }
            _ => return self.copy(value, inst),
        };
        match *parts {
            [whole] => self.rewriter.replace(value, whole),
            _ => self.parts[value] = parts,
        }
    }

    /// Copies an instruction that takes its operands whole.
    fn copy(&mut self, value: Value, inst: &Inst) {
        let is_split = |(_, operand): &(usize, &Value)| !self.parts[**operand].is_empty();
        let composed: Vec<_> = (inst.operands().iter().enumerate().filter(is_split))
            .map(|(at, &operand)| {
                (at, self.as_parts(operand, self.rewriter.old[operand].ty.lanes())[0].value)
            })
            .collect();
        self.rewriter
            .copy_with(value, |inst| composed.into_iter().for_each(|(at, it)| inst.set_operand(at, it)));
    }

    fn lane(&self, vector: Value, lane: usize) -> Term<'a> {
        let parts = &self.parts[vector];
        match parts.first().map(|part| part.ty.lanes()) {
            Some(lanes) => parts[lane / lanes].lane(lane % lanes),
            None => self.rewriter.term(vector).lane(lane),
        }
    }

    /// An old value, in parts of so many lanes.
    fn as_parts(&self, old: Value, lanes: usize) -> Parts<'a> {
        let ty = self.rewriter.old[old].ty;
        let compose = |first: usize| self.builder.compose(lanes, |lane| self.lane(old, first + lane));
        match self.parts[old].first() {
            None if ty.lanes() == lanes => vec![self.rewriter.term(old)],
            Some(part) if part.ty.lanes() == lanes => self.parts[old].clone(),
            _ => (0..ty.lanes()).step_by(lanes).map(compose).collect(),
        }
    }

    fn operation(&self, op: Op, ty: Type, inst: &Inst) -> Parts<'a> {
        let on = |part: Type| match op {
            Op::Convert(to) => Op::Convert(to.vector(part.lanes())),
            Op::Bitcast(to) => Op::Bitcast(to.vector(part.lanes())),
            _ => op,
        };
        let part = part_of(ty, |part| self.target.has_vector(on(part), part, self.floats));
        let operands: Vec<_> = inst.operands().iter().map(|&it| self.as_parts(it, part.lanes())).collect();
        let apply = |at: usize| {
            let operands: Vec<Value> = operands.iter().map(|parts| parts[at].value).collect();
            self.builder.define(Opcode::Apply(on(part), part), on(part).result(part), &operands)
        };
        (0..ty.lanes() / part.lanes()).map(apply).collect()
    }

    /// A cast that changes the number of lanes goes through words. Every target casts a word to and from `f16x2`.
    fn bitcast(&self, old: Value, to: Type) -> Parts<'a> {
        let words = match self.rewriter.old[old].ty.width() {
            64 => split(self.rewriter.term(old).bits()).to_vec(),
            width => self.as_parts(old, 32 / width as usize).iter().map(|it| it.bitcast(Type::U32)).collect(),
        };
        match to.width() {
            64 => vec![join([words[0], words[1]]).bitcast(to)],
            width => words.into_iter().map(|word| word.bitcast(to.vector(32 / width as usize))).collect(),
        }
    }
}
