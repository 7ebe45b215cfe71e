//! Puts the math library's code in place of each function that the target does not bring itself.
//!
//! It runs after the optimiser, to which `exp(x)` is one pure instruction. A function becomes a routine, or on a
//! target whose calls are dear, is written out as long as a budget lasts.

mod definition;

use twinlane_ir::internal::{Op, RoutineId, Type, math};

use self::definition::Definition;
use super::expand::is_common;
use crate::build::{Builder, Rewriter, Term, replace_each};
use crate::module::{Function, Globals, Inst, Module, Name, Opcode, entry_count};
use crate::options::FloatMode;
use crate::target::Target;

/// The instructions that may be written out in one kernel. Past that, the instruction cache would pay for them.
const MOST_INLINED: usize = 2048;

/// A function that the module uses.
struct Used {
    definition: &'static Definition,
    /// The first of its routines, once the module has them.
    first: Option<RoutineId>,
}

struct Linker<'m, 'a> {
    globals: &'m mut Globals<'a>,
    target: &'m dyn Target,
    used: Vec<Used>,
    routines: Vec<Function>,
    budget: usize,
}

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>, target: &dyn Target) {
    let floats = globals.floats;
    let find = |_: &Function, inst: &Inst| {
        function_of(inst).filter(|&op| floats == FloatMode::Exact || !target.has(op, inst.ty.lane(), floats))
    };
    let budget = if target.inlines_math() { MOST_INLINED } else { 0 };
    let mut linker = Linker { globals, target, used: Vec::new(), routines: Vec::new(), budget };
    for function in functions.iter_mut() {
        replace_each(function, find, |rewriter, inst, op| {
            let operands: [Term<'_>; 2] = rewriter.operands(inst);
            rewriter.builder.compose(inst.ty.lanes(), |lane| {
                let operands: Vec<_> = operands[..op.arity()].iter().map(|it| it.lane(lane)).collect();
                linker.apply(op, &operands)
            })
        });
    }
    let entries = entry_count(functions);
    functions.splice(entries..entries, linker.routines);
}

/// The operation, if the library defines it.
#[inline]
pub(super) fn function_of(inst: &Inst) -> Option<Op> {
    let Opcode::Apply(op, ty) = inst.opcode() else { return None };
    (ty.is_float() && !is_common(op, ty) && math::file(op, ty.lane()).is_some()).then_some(op)
}

impl Linker<'_, '_> {
    fn apply<'b>(&mut self, op: Op, operands: &[Term<'b>]) -> Term<'b> {
        let Term { builder, ty, .. } = operands[0];
        let position = self.position(op, ty);
        let definition = self.used[position].definition;
        let inner = definition.routines.len() - 1;
        match definition.inlined.as_ref().filter(|(body, _)| body.insts().len() <= self.budget) {
            Some((body, result)) => {
                self.budget -= body.insts().len();
                let calls = body.any(|opcode| matches!(opcode, Opcode::CallRoutine(..)));
                let first = if calls { self.link(position) } else { RoutineId::new(0) };
                self.inline(builder, body, operands, first).term(*result)
            }
            None => {
                let routine = self.link(position) + inner;
                operands.iter().for_each(|operand| _ = builder.define(Opcode::Pass, ty, &[operand.value]));
                builder.emit(Opcode::CallRoutine(self.globals.routines[routine].effects, routine), &[]);
                builder.define(Opcode::Receive, ty, &[])
            }
        }
    }

    fn position(&mut self, op: Op, ty: Type) -> usize {
        self.used.iter().position(|it| it.definition.of == (op, ty)).unwrap_or_else(|| {
            self.used.push(Used { definition: Definition::of(op, ty, self.target), first: None });
            self.used.len() - 1
        })
    }

    /// Gives the module a function's routines, if it lacks them, and says which is the first.
    fn link(&mut self, position: usize) -> RoutineId {
        let (Used { definition, first }, globals) = (&mut self.used[position], &mut *self.globals);
        *first.get_or_insert_with(|| {
            let (first, earlier) = (globals.routines.next_idx(), globals.linked_names.len());
            let Globals { program, .. } = *globals;
            let variables = program.variables.len() + earlier;
            let names = program.names.len() + earlier + definition.variables;
            globals.linked_names.extend(&definition.names);
            for (routine, function) in &definition.routines {
                let mut function = function.clone();
                function.routine = Some(globals.routines.push(routine.clone()));
                for inst in function.insts_mut() {
                    inst.name = inst.name.map(|name| Name::at(names + name.position()));
                    renumber_call(inst, first);
                }
                function.joins.iter_mut().flat_map(|join| &mut join.variable).for_each(|it| *it += variables);
                self.routines.push(function);
            }
            first
        })
    }

    fn inline<'b>(
        &self,
        builder: &'b Builder,
        body: &'b Function,
        operands: &[Term<'b>],
        first: RoutineId,
    ) -> Rewriter<'b> {
        let (mut copy, step) = (Rewriter::new(body, builder), builder.step.get());
        let is_marked = self.globals.floats != FloatMode::Exact;
        for (value, _) in body.iter() {
            match operands.get(value.index()) {
                Some(&operand) => copy.replace(value, operand),
                None => copy.copy_with(value, |inst| {
                    inst.step = step;
                    match inst.opcode() {
                        Opcode::Apply(op, ty) if is_marked && ty.is_float() => {
                            inst.set_opcode(Opcode::Exact(op, ty))
                        }
                        _ => renumber_call(inst, first),
                    }
                }),
            }
        }
        copy
    }
}

#[inline]
fn renumber_call(inst: &mut Inst, first: RoutineId) {
    if let Opcode::CallRoutine(effects, id) = inst.opcode() {
        inst.set_opcode(Opcode::CallRoutine(effects, first + id.index()));
    }
}
