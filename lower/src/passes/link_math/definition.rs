//! A function of the math library, lowered and optimised once for each process and kind of target.

use std::sync::{Mutex, PoisonError};

use twinlane_ir::internal::{Effects, Op, RoutineId, Type, Verified, math};

use crate::build::{Builder, Rewriter, rewrite};
use crate::module::{Function, Module, NO_STEP, Name, Opcode, Routine, Value, Verb};
use crate::options::Options;
use crate::pass::Pass;
use crate::pipeline::lower;
use crate::plan::ArgumentSource;
use crate::target::Target;

/// The most instructions for rare arguments that are written out at each use.
const LONGEST_RARE: usize = 14;

pub(super) struct Definition {
    pub of: (Op, Type),
    /// Callees first, and numbered in this order. The last is the function itself.
    pub routines: Vec<(Routine, Function)>,
    /// The names of its `variables`, and then those of its values.
    pub names: Vec<&'static str>,
    pub variables: usize,
    /// Its code with no names and no `Return`, which starts with the parameters, and the value of its result.
    pub inlined: Option<(Function, Value)>,
}

impl Definition {
    pub fn of(op: Op, ty: Type, target: &dyn Target) -> &'static Self {
        static KNOWN: Mutex<Vec<(&str, &Definition)>> = Mutex::new(Vec::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let found = known.iter().find(|(name, it)| it.of == (op, ty) && *name == target.name());
        found.map(|it| it.1).unwrap_or_else(|| {
            let definition = Box::leak(Box::new(Self::new(op, ty, target)));
            known.push((target.name(), definition));
            definition
        })
    }

    fn new(op: Op, ty: Type, target: &dyn Target) -> Self {
        // These serve launches, and loops over arrays.
        let disabled_passes = [Pass::SplitLoops, Pass::Coarsen, Pass::HostDivisors].into_iter().collect();
        let options = Options { disabled_passes, ..Options::default() };
        let lowered = math::definition(op, ty).map(|kernel| (kernel, lower(kernel, target, &options)));
        let Some((kernel, Ok(Module { mut functions, mut globals }))) = lowered else {
            unreachable!("a target that takes `{ty}` takes its functions")
        };
        functions.rotate_left(1);
        let name = &kernel.signature.name;
        if kernel.routines.iter().any(|routine| routine.name == *name) {
            functions.pop();
        } else if let Some(entry) = functions.last_mut() {
            as_routine(entry, ty, op.arity());
            entry.routine = Some(globals.routines.push(Routine::new(name.clone(), vec![ty], Vec::new())));
            globals.describe(entry);
        }

        let order: Vec<RoutineId> = functions.iter().flat_map(|function| function.routine).collect();
        let mut names: Vec<_> = kernel.variables.iter().map(|(name, _)| name.as_str()).collect();
        names.extend(kernel.names.iter().map(|(_, name)| name.as_str()));
        let variables = kernel.variables.len();
        for (function, &id) in functions.iter_mut().zip(&order) {
            function.drop_spare();
            let mut parameters = parameter_names(kernel, id).into_iter();
            for inst in function.insts_mut() {
                inst.step = NO_STEP;
                match inst.opcode() {
                    Opcode::Parameter => {
                        inst.name = Some(Name::at(names.len() - variables));
                        names.extend(parameters.next());
                    }
                    Opcode::CallRoutine(effects, callee) => {
                        let position = order.iter().take_while(|&&it| it != callee).count();
                        inst.set_opcode(Opcode::CallRoutine(effects, position.into()));
                    }
                    _ => {}
                }
            }
        }
        let inlined = functions
            .last()
            .filter(|_| target.inlines_math())
            .and_then(|it| inlined(it, ty, (order.len() - 1).into()));
        let described =
            order.iter().map(|&id| Routine { math: Some((op, ty)), ..globals.routines[id].clone() });
        Self { of: (op, ty), routines: described.zip(functions).collect(), names, variables, inlined }
    }
}

fn parameter_names(kernel: &'static Verified, id: RoutineId) -> Vec<&'static str> {
    match kernel.routines.get(id) {
        Some(routine) => routine.parameters.iter().map(|(name, _)| name.as_str()).collect(),
        None => kernel.signature.params.iter().map(|(name, _)| name.as_str()).collect(),
    }
}

/// Has a kernel take its arguments as parameters, and return what it stores.
fn as_routine(entry: &mut Function, ty: Type, arity: usize) {
    rewrite(entry, |mut rewriter| {
        let builder = rewriter.builder;
        let parameters: Vec<_> = (0..arity).map(|_| builder.define(Opcode::Parameter, ty, &[])).collect();
        for (value, inst) in rewriter.old.iter() {
            match inst.opcode() {
                Opcode::Argument(ArgumentSource::Param(at)) => {
                    rewriter.replace(value, parameters[at as usize])
                }
                Opcode::Access(Verb::Store, _) => {
                    builder.define(Opcode::Pass, ty, &[rewriter.term(inst.operand(1)).value]);
                    builder.emit(Opcode::Return, &[]);
                }
                _ => rewriter.copy(value),
            }
        }
    });
}

/// Early returns become exits from a loop of one round, so there is none for a routine that returns from a loop.
///
/// In `f32` functions, an `if` with no `else` is for rare arguments. Where it is long, the copy leaves those to the
/// routine, which is `id`.
fn inlined(routine: &Function, ty: Type, id: RoutineId) -> Option<(Function, Value)> {
    let (builder, ends) = (Builder::new(Function::default()), routine.partners());
    let returns: Vec<Value> =
        routine.iter().filter(|it| it.1.opcode() == Opcode::Return).map(|it| it.0).collect();
    let mut loops = routine.iter().filter(|(_, inst)| inst.has(Effects::LOOPS));
    if loops.any(|(start, _)| returns.iter().any(|at| (start..ends[start]).contains(at))) {
        return None;
    }
    let mut copy = Rewriter::new(routine, &builder);
    let is_parameter = |value: &Value| routine[*value].opcode() == Opcode::Parameter;
    routine.insts().indices().filter(is_parameter).for_each(|value| copy.copy(value));
    let mut result = builder.constant(ty, 0);
    let is_rare = |start: Value| {
        let arm = || routine.insts()[start + 1..ends[start]].iter().filter(|inst| inst.constant().is_none());
        (ty, routine[start].opcode()) == (Type::F32, Opcode::If)
            && arm().count() > LONGEST_RARE
            && arm().all(|inst| !matches!(inst.opcode(), Opcode::Else | Opcode::CallRoutine(..)))
    };
    let join = (returns.len() > 1 || routine.insts().indices().any(is_rare)).then(|| builder.declare(result));
    let mut next = Value::new(0);
    join.iter().for_each(|_| builder.emit(Opcode::Loop, &[]));
    for value in routine.insts().indices().filter(|value| !is_parameter(value)) {
        if value < next {
            continue;
        } else if let Some(join) = join.filter(|_| is_rare(value)) {
            copy.copy(value);
            for parameter in routine.insts().indices().filter(is_parameter) {
                builder.define(Opcode::Pass, ty, &[copy.term(parameter).value]);
            }
            builder.emit(Opcode::CallRoutine(Effects::empty(), id), &[]);
            builder.feed(join, builder.define(Opcode::Receive, ty, &[]));
            builder.emit(Opcode::Break, &[]);
            next = ends[value];
        } else if returns.contains(&(value + 1)) {
            result = copy.term(routine[value].operand(0));
        } else if !returns.contains(&value) {
            copy.copy(value);
        } else if let Some(join) = join {
            builder.feed(join, result);
            builder.emit(Opcode::Break, &[]);
        }
    }
    if let Some(join) = join {
        builder.emit(Opcode::End, &[]);
        result = builder.phi(join, ty);
    }
    let mut body = builder.take();
    body.insts_mut().iter_mut().for_each(|inst| inst.name = None);
    body.joins.iter_mut().for_each(|join| join.variable = None);
    Some((body, result.value))
}
