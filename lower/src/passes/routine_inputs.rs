//! Has callers pass to routines what only an entry point can read: built-in values, or the kernel's arguments.

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{IndexVec, RoutineId, Type, table};

use crate::build::{Term, rewrite};
use crate::module::{Function, Module, Opcode, callees_first};

/// An instruction with no operand, whose value is the same wherever it stands.
type Input = (Opcode, Type);

/// Leaves the inputs that are `wanted` in entry points alone. A routine takes those that it or its callees
/// need as parameters, after its own.
pub fn pass_inputs(module: &mut Module<'_>, wanted: impl Fn(Opcode) -> bool) {
    if module.globals.routines.is_empty() {
        return;
    }
    let mut needs: IndexVec<RoutineId, Vec<Input>> = table(Vec::new(), module.globals.routines.len());
    for function in callees_first(&mut module.functions) {
        let (inputs, positions) = inputs_of(function, &needs, &wanted);
        let routine = function.routine;
        rewrite(function, |mut rewriter| {
            let (old, builder) = (rewriter.old, rewriter.builder);
            old.iter()
                .filter(|(_, it)| it.opcode() == Opcode::Parameter)
                .for_each(|(it, _)| rewriter.copy(it));
            let added: Vec<Term<'_>> =
                inputs.iter().map(|&(_, ty)| builder.define(Opcode::Parameter, ty, &[])).collect();
            let parameter = |opcode| positions.get(&opcode).map(|&position| added[position]);
            for (value, inst) in old.iter().filter(|(_, it)| it.opcode() != Opcode::Parameter) {
                rewriter.stand_for(value);
                if let Opcode::CallRoutine(_, id) = inst.opcode() {
                    for &(opcode, ty) in &needs[id] {
                        let input = parameter(opcode).unwrap_or_else(|| builder.define(opcode, ty, &[]));
                        builder.define(Opcode::Pass, ty, &[input.value]);
                    }
                }
                match wanted(inst.opcode()).then(|| parameter(inst.opcode())).flatten() {
                    Some(parameter) => rewriter.replace(value, parameter),
                    None => rewriter.copy(value),
                }
            }
        });
        if let Some(id) = routine {
            needs[id] = inputs;
        }
    }
}

/// What a function must be passed, and where each is among those.
fn inputs_of(
    function: &Function,
    needs: &IndexVec<RoutineId, Vec<Input>>,
    wanted: impl Fn(Opcode) -> bool,
) -> (Vec<Input>, FxHashMap<Opcode, usize>) {
    let (mut inputs, mut positions) = (Vec::new(), FxHashMap::default());
    for inst in function.insts().iter().filter(|_| function.routine.is_some()) {
        let needed = match inst.opcode() {
            Opcode::CallRoutine(_, id) => &needs[id][..],
            opcode if wanted(opcode) => &[(opcode, inst.ty)],
            _ => &[],
        };
        for &input in needed {
            if *positions.entry(input.0).or_insert(inputs.len()) == inputs.len() {
                inputs.push(input);
            }
        }
    }
    (inputs, positions)
}
