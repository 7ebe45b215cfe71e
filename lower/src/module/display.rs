//! A module as text, for people to read.

use std::fmt::{self, Display, Formatter};

use twinlane_ir::internal::{ArrayId, Constant, Effects, Quoted, RoutineId, Syntax};

use super::function::Function;
use super::globals::{Globals, Module};
use super::inst::{Inst, Value};
use super::opcode::{Bits, Guarding, Opcode};
use crate::plan::{Action, ArgumentSource, COARSENING, GridRule};
use crate::spelling::{PositionComments, region_comment};

impl Display for Module<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (plan, signature) = (&self.globals.plan, &self.globals.program.signature);
        writeln!(f, "plan {} {{", Quoted(signature.name.as_str()))?;
        match plan.grid {
            GridRule::AtMost([u32::MAX, u32::MAX, u32::MAX]) => {}
            GridRule::AtMost(limit) => writeln!(f, "    require grid <= {limit:?}")?,
            GridRule::Folded => writeln!(f, "    fold the grid")?,
        }
        if plan.is_coarsened {
            writeln!(f, "    a block runs {COARSENING} workgroups")?;
        }
        let overwritten = plan.fills.iter().enumerate().filter(|(_, fill)| fill.is_some());
        for (buffer, _) in overwritten.filter(|&(buffer, _)| !signature.buffers[buffer].access.is_input()) {
            writeln!(f, "    {} needs no zeroing where the grid covers it", signature.buffer_name(buffer))?;
        }
        for &buffer in &self.globals.coherent {
            writeln!(f, "    {} is coherent", signature.buffer_name(buffer.index()))?;
        }
        for action in &plan.actions {
            match *action {
                Action::Launch(kernel) => {
                    let is_zeroed = !self.functions[kernel].zeroed.is_empty();
                    let zeroed = if is_zeroed { ", with shared memory zeroed" } else { "" };
                    writeln!(f, "    launch kernel {kernel}{zeroed}")?;
                }
                Action::Collective(collective) => {
                    let [input, output] =
                        [collective.input, collective.output].map(|at| signature.buffer_name(at));
                    let effect = if collective.input == collective.output { "keep" } else { "copy" };
                    writeln!(f, "    {}: {effect} {input} -> {output}", collective.kind.name())?;
                }
            }
        }
        writeln!(f, "}}")?;
        for (number, function) in self.functions.iter().enumerate() {
            match function.routine {
                None => writeln!(f, "\nkernel {number} {{")?,
                Some(id) => writeln!(f, "\nroutine {} {{", routine_name(&self.globals, id))?,
            }
            Listing { globals: &self.globals, function }.fmt(f)?;
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}

fn routine_name(globals: &Globals<'_>, id: RoutineId) -> String {
    format!("{}.{id}", Quoted(globals.routines[id].name.as_str()))
}

struct Listing<'a> {
    globals: &'a Globals<'a>,
    function: &'a Function,
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (mut depth, mut positions) = (1, PositionComments::new(self.globals.program));
        for (value, inst) in self.function.iter().filter(|(_, inst)| inst.constant().is_none()) {
            if let Some(comment) = positions.before(inst.step) {
                writeln!(f, "{:1$}{comment}", "", 4 * depth)?;
            }
            depth -= usize::from(inst.has(Effects::CLOSES));
            write!(f, "{:1$}", "", 4 * depth)?;
            if inst.opcode().row().result.is_some() && !inst.has(Effects::OPENS) {
                write!(f, "{}: {} = ", self.value(value), inst.ty)?;
            }
            let brace = if inst.has(Effects::OPENS) { " {" } else { "" };
            writeln!(f, "{}{brace}", self.instruction(value, inst).trim_end())?;
            depth += usize::from(inst.has(Effects::OPENS));
        }
        Ok(())
    }
}

impl Listing<'_> {
    fn value(&self, value: Value) -> String {
        let inst = &self.function[value];
        match (inst.constant(), inst.name) {
            (Some(bits), _) => Constant { ty: inst.ty, bits }.to_string(),
            (_, Some(name)) => format!("%{}.{value}", Quoted(self.globals.name(name))),
            (_, None) => format!("%{value}"),
        }
    }

    fn array(&self, array: ArrayId) -> Quoted<'_> {
        Quoted(self.globals.arrays[array].name.as_str())
    }

    /// Most are their name in the table, and then their operands.
    fn instruction(&self, value: Value, inst: &Inst) -> String {
        let (program, name) = (self.globals.program, inst.opcode().row().name);
        let mut operands: Vec<String> = inst.operands().iter().map(|&it| self.value(it)).collect();
        match inst.opcode() {
            Opcode::Builtin(builtin) => return builtin.to_string(),
            Opcode::Argument(source) => return self.argument(source),
            Opcode::Label(region) => return region_comment(program, region),
            Opcode::Else => return "} else".into(),
            Opcode::End => return "}".into(),
            Opcode::Apply(op, _) => {
                return match op.info().syntax {
                    Syntax::Prefix => format!("{name}{}", operands[0]),
                    Syntax::Infix(_) => operands.join(&format!(" {name} ")),
                    Syntax::Call => format!("{name}({})", operands.join(", ")),
                };
            }
            Opcode::For { is_minor } => {
                let ceiling = operands.get(3).map(|it| format!(" ceiling {it}")).unwrap_or_default();
                let ([start, end, step], minor) =
                    ([0, 1, 2].map(|at| &operands[at]), if is_minor { " minor" } else { "" });
                return format!("for {} in {start}..{end} step {step}{ceiling}{minor}", self.value(value));
            }
            Opcode::Access(_, access) => {
                let guard = access.guarding.map(|guarding| {
                    let word = match guarding {
                        Guarding::If => "if",
                        Guarding::Masked => "masked by",
                        Guarding::Below => "below",
                    };
                    format!(" {word} {}", operands.pop().unwrap_or_default())
                });
                let offset = if access.offset == 0 { String::new() } else { format!(" + {}", access.offset) };
                let at = if access.is_addressed { "at " } else { "" };
                operands[0] = format!("{}[{at}{}{offset}]", self.array(access.array), operands[0]);
                return format!("{name} {}{}", operands.join(", "), guard.unwrap_or_default());
            }
            Opcode::Opaque(Bits(bits)) => operands.push(Constant { ty: inst.ty, bits }.to_string()),
            Opcode::ReduceRows(op) => operands.insert(0, op.info().name.into()),
            Opcode::Matrix(op) => {
                operands.splice(..0, op.array().map(|it| self.array(it).to_string()));
                operands.extend(op.number().map(|it| it.to_string()));
            }
            Opcode::Extract(lane) => operands.push(lane.to_string()),
            Opcode::Call(_, callee) => operands.insert(0, self.globals.callees[callee].name.into()),
            Opcode::CallRoutine(_, id) => operands.push(routine_name(self.globals, id)),
            Opcode::Phi(join) | Opcode::Feed(join) => {
                let name = Quoted(self.globals.join_name(self.function.joins[join]));
                operands.insert(0, format!("{name}.{join}"));
            }
            opcode => {
                operands.splice(..0, opcode.array().map(|it| self.array(it).to_string())).for_each(drop)
            }
        }
        format!("{name} {}", operands.join(", "))
    }

    fn argument(&self, source: ArgumentSource) -> String {
        match source {
            ArgumentSource::Param(param) => {
                format!("param {}", Quoted(self.globals.program.signature.params[param as usize].0.as_str()))
            }
            ArgumentSource::Length(buffer) => format!("len({})", self.array(ArrayId::from_raw(buffer))),
            ArgumentSource::Computed(position) => format!("computed {position}"),
            ArgumentSource::Zero => "zero".into(),
            ArgumentSource::Grid(axis) => format!("grid {axis}"),
            ArgumentSource::Reciprocal(divisor) => format!("reciprocal {divisor}"),
        }
    }
}
