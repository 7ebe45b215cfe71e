//! The lowered form as text, for people to read.

use std::fmt::{self, Display, Formatter};

use twinlane_ir::internal::{ArrayId, Constant, Op, Quoted, Syntax};

use crate::plan::{Action, ArgumentSource, COARSENING, GridRule};
use crate::spelling::{PositionComments, region_comment};
use crate::ssa::{Element, Inst, Kernel, Module, Value};

impl Display for Module<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let signature = &self.plan.signature;
        writeln!(f, "plan {} {{", Quoted(signature.name.as_str()))?;
        match self.plan.grid {
            GridRule::AtMost([u32::MAX, u32::MAX, u32::MAX]) => {}
            GridRule::AtMost(limit) => writeln!(f, "    require grid <= {limit:?}")?,
            GridRule::Folded => writeln!(f, "    fold the grid")?,
        }
        if self.plan.is_coarsened {
            writeln!(f, "    a block runs {COARSENING} workgroups")?;
        }
        let overwritten = self.plan.fills.iter().enumerate().filter(|(_, is_filled)| **is_filled);
        for (buffer, _) in overwritten.filter(|&(buffer, _)| !signature.buffers[buffer].access.is_input()) {
            writeln!(f, "    {} needs no zeroing where the grid covers it", signature.buffer_name(buffer))?;
        }
        for action in &self.plan.actions {
            match action {
                Action::Launch(kernel) => {
                    let entry = &self.plan.entry_points[*kernel];
                    let zeroed = if entry.needs_zeroed_shared { ", with shared memory zeroed" } else { "" };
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
        for (number, kernel) in self.kernels.iter().enumerate() {
            writeln!(f, "\nkernel {number} {{")?;
            Listing { module: self, kernel }.fmt(f)?;
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}

struct Listing<'a> {
    module: &'a Module<'a>,
    kernel: &'a Kernel,
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (mut depth, mut positions) = (1, PositionComments::default());
        for (value, item) in self.kernel.iter().filter(|(_, item)| !matches!(item.inst, Inst::Constant(_))) {
            if let Some(comment) = positions.before(self.module, item) {
                writeln!(f, "{:1$}{comment}", "", 4 * depth)?;
            }
            depth -= usize::from(matches!(item.inst, Inst::Else | Inst::End));
            write!(f, "{:1$}", "", 4 * depth)?;
            if item.inst.is_pure() || matches!(item.inst, Inst::Atomic(..) | Inst::UniformLoad(_)) {
                write!(f, "{}: {} = ", self.value(value), item.ty)?;
            }
            writeln!(f, "{}", self.instruction(value))?;
            depth += usize::from(item.inst.opens_block() || item.inst == Inst::Else);
        }
        Ok(())
    }
}

impl Listing<'_> {
    fn value(&self, value: Value) -> String {
        let item = self.kernel[value];
        match (item.inst, item.name) {
            (Inst::Constant(bits), _) => Constant { ty: item.ty, bits }.to_string(),
            (_, Some(name)) => {
                format!("%{}.{}", Quoted(self.module.program.names[name as usize].1.as_str()), value.0)
            }
            (_, None) => format!("%{}", value.0),
        }
    }

    fn values(&self, values: &[Value], separator: &str) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(separator)
    }

    fn array(&self, array: ArrayId) -> Quoted<'_> {
        Quoted(self.module.arrays[array.index()].name.as_str())
    }

    fn access(&self, verb: &str, element: Element, operands: &[Value]) -> String {
        let operands: String = operands.iter().map(|&operand| format!(", {}", self.value(operand))).collect();
        let guard = element.guard.map(|guard| format!(" if {}", self.value(guard))).unwrap_or_default();
        let offset = if element.offset == 0 { String::new() } else { format!(" + {}", element.offset) };
        let aligned = if element.is_aligned { " aligned" } else { "" };
        format!(
            "{verb}{aligned} {}[{}{offset}]{operands}{guard}",
            self.array(element.array),
            self.value(element.index)
        )
    }

    fn instruction(&self, value: Value) -> String {
        let program = self.module.program;
        let join = |join: u32| {
            let (name, _) = &program.variables[self.kernel.joins[join as usize]];
            format!("{}.{join}", Quoted(name.as_str()))
        };
        match self.kernel[value].inst {
            Inst::Constant(_) => self.value(value),
            Inst::Builtin(builtin) => builtin.to_string(),
            Inst::Argument(ArgumentSource::Param(param)) => {
                format!("param {}", Quoted(program.signature.params[param as usize].0.as_str()))
            }
            Inst::Argument(ArgumentSource::Length(buffer)) => {
                format!("len({})", self.array(ArrayId::from_raw(buffer)))
            }
            Inst::Argument(ArgumentSource::Grid(axis)) => format!("grid {axis}"),
            Inst::Argument(ArgumentSource::Reciprocal(divisor)) => format!("reciprocal {divisor}"),
            Inst::IsAligned(buffer) => format!("is_aligned({})", self.array(buffer)),
            Inst::Apply { op, operands, .. } => self.operation(op, &operands[..op.arity()]),
            Inst::Phi(from) => format!("phi {}", join(from)),
            Inst::Feed { join: to, value } => format!("feed {}, {}", join(to), self.value(value)),
            Inst::Load(element) => self.access("load", element, &[]),
            Inst::UniformLoad(element) => self.access("uniform_load", element, &[]),
            Inst::Store(element, stored) => self.access("store", element, &[stored]),
            Inst::Atomic(op, element, operands) => self.access(op.name(), element, &operands[..op.arity()]),
            Inst::Clear(array) => format!("clear {}", self.array(array)),
            Inst::If(condition) => format!("if {} {{", self.value(condition)),
            Inst::For { start, end, step, ceiling, is_minor } => {
                let ceiling =
                    ceiling.map(|ceiling| format!(" ceiling {}", self.value(ceiling))).unwrap_or_default();
                let minor = if is_minor { " minor" } else { "" };
                format!(
                    "for {} in {} step {}{ceiling}{minor} {{",
                    self.value(value),
                    self.values(&[start, end], ".."),
                    self.value(step)
                )
            }
            Inst::While(condition) => format!("break unless {}", self.value(condition)),
            Inst::Label(region) => region_comment(program, region),
            Inst::Barrier => "barrier".into(),
            Inst::Else => "} else {".into(),
            Inst::Loop => "loop {".into(),
            Inst::End => "}".into(),
            Inst::Break => "break".into(),
            Inst::Continue => "continue".into(),
            Inst::Return => "return".into(),
        }
    }

    fn operation(&self, op: Op, operands: &[Value]) -> String {
        let name = op.info().name;
        match op.info().syntax {
            Syntax::Prefix => format!("{name}{}", self.value(operands[0])),
            Syntax::Infix(_) => self.values(operands, &format!(" {name} ")),
            Syntax::Call => format!("{name}({})", self.values(operands, ", ")),
        }
    }
}
