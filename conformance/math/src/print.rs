//! Prints a verified function as C, in the terms of `lanes.h`.

use std::ops::Range;

use twinlane_ir::internal::{Constant, Op, Step, StepId, Type, Verified, each};

/// The routines, and then the kernel as `run`.
pub fn functions(kernel: &Verified) -> Result<String, String> {
    let mut text = String::new();
    for routine in kernel.routines.indices() {
        text += &format!("INLINE void routine{routine}(Call *call);\n");
    }
    for (id, routine) in kernel.routines.iter_enumerated() {
        text += &function(kernel, &format!("routine{id}"), routine.steps.clone())?;
    }
    Ok(text + &function(kernel, "run", kernel.phases[0].steps.clone())?)
}

fn function(kernel: &Verified, name: &str, steps: Range<StepId>) -> Result<String, String> {
    let mut text = format!("INLINE void {name}(Call *call) {{\n");
    for (variable, (_, ty)) in kernel.variables.iter_enumerated() {
        text += &format!("{ty} var{variable}[LANES];\n");
    }
    // What closes each open block, and the place of the next argument or result.
    let (mut closers, mut place) = (Vec::new(), 0);
    for id in each(steps) {
        let step = kernel.steps[id];
        let define = |ty: Type, value: String| format!("{ty} v{id}[LANES]; EACH v{id}[i] = {value};");
        let receive = |ty: Type, at: u32| define(ty, format!("call->places[{at}].as_{ty}[i]"));
        text += &match step {
            Step::Constant(Constant { ty, bits }) => define(ty, format!("FROM_BITS({ty}, {bits}u)")),
            Step::Param(position) => receive(kernel.signature.params[position as usize].1, position),
            Step::Receive { position, ty } => receive(ty, position),
            Step::Pass(value) | Step::Store { value, .. } => format!("PASS({place}, v{value});"),
            Step::Call(routine) => format!("routine{routine}(call);"),
            Step::Read(variable) => define(kernel.variables[variable].1, format!("var{variable}[i]")),
            Step::Write { variable, value } => format!("EACH var{variable}[i] = v{value}[i];"),
            Step::Apply { op, ty, .. } if !ty.is_vector() => {
                let operands: String = step.operands().map(|operand| format!(", v{operand}[i]")).collect();
                define(op.result(ty), format!("{}{operands})", operation(op, ty)))
            }
            Step::If { condition } => format!("if (AGREED(v{condition})) {{"),
            Step::Else => "} else {".into(),
            Step::For { ty, start, end, step } => format!("FOR({ty}, v{id}, v{start}, v{end}, v{step}) {{"),
            Step::Loop => "for (;;) {".into(),
            Step::While { condition } => format!("if (!AGREED(v{condition})) break;"),
            Step::End => closers.pop().unwrap_or_default(),
            Step::Break => "break;".into(),
            Step::Continue => "continue;".into(),
            Step::Return => "return;".into(),
            // A lazy block has no effect, so it can always run.
            Step::Lazy { .. } | Step::EnterRegion(_) | Step::LeaveRegion => String::new(),
            _ => return Err(format!("the library is pure scalar code, but this has {step:?}")),
        };
        text.push('\n');
        if step.opens_block() {
            closers.push(if matches!(step, Step::Lazy { .. }) { String::new() } else { "}".into() });
        }
        place = if matches!(step, Step::Pass(_)) { place + 1 } else { 0 };
    }
    Ok(text + "}\n")
}

/// The call of its macro, up to the operands.
fn operation(op: Op, ty: Type) -> String {
    match op {
        Op::Bitcast(to) => format!("BITCAST({ty}, {to}"),
        Op::Convert(Type::BOOL) => format!("Ne({ty}, 0"),
        Op::Convert(to) if ty.is_float() && to.is_integer() => format!("SATURATE({to}"),
        Op::Convert(to) => format!("CONVERT({to}"),
        Op::Min | Op::Max | Op::Clamp | Op::Abs | Op::Div | Op::Rem | Op::Not if !ty.is_float() => {
            format!("{}{op:?}({ty}", if ty == Type::BOOL { "Bool" } else { "Integer" })
        }
        _ => format!("{op:?}({ty}"),
    }
}
