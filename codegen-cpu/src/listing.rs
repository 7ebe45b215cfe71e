//! The code as text, for people to read.

use std::fmt::Write;

use cranelift_codegen::ir::Function;
use twinlane_ir::internal::{StepId, Verified};
use twinlane_lower::{CompileError, Options, Plan, PositionComments, push_ascii_name};

use crate::emit::{Unit, Version};
use crate::jit::generate;

/// The code of a program for this CPU: for each function its stages, Cranelift's IR, and the machine code.
///
/// # Errors
/// As for [`Native::compile`](crate::Native::compile).
pub fn listing(program: &Verified, options: &Options) -> Result<(String, Plan), CompileError> {
    let mut functions = Vec::new();
    let mut reader = |unit: &Unit<'_>, version: Version, written: &Function, machine_code: &str| {
        let mut text = heading(unit, version);
        push_ir(&mut text, program, written);
        _ = write!(text, "\n; machine code for {}\n{machine_code}", std::env::consts::ARCH);
        functions.push((version, text));
    };
    let plan = generate(program, options, Some(&mut reader))?.plan;
    functions.sort();
    Ok((Vec::from_iter(functions.into_iter().map(|it| it.1)).join("\n"), plan))
}

fn heading(unit: &Unit<'_>, Version { function, width }: Version) -> String {
    let (globals, schedule) = (&unit.module.globals, &unit.schedules[function]);
    let routine = unit.module.functions[function].routine.map(|id| &globals.routines[id].name);
    let mut text = String::from(if routine.is_some() { "; function " } else { "; kernel " });
    push_ascii_name(&mut text, routine.unwrap_or(&globals.program.signature.name).as_str());
    let gangs =
        |width| if width == 1 { "one invocation at a time".into() } else { format!("gangs of {width}") };
    if schedule.stages.is_nested {
        _ = write!(text, ", for {}", gangs(width));
    } else if routine.is_none() && unit.module.entries().len() > 1 {
        _ = write!(text, ", launch {function}");
    }
    let stages = schedule.stages.list.iter().zip(&schedule.widths).filter(|it| schedule.homes.has_work(it.0));
    for (number, (stage, &width)) in (1..).zip(stages) {
        let cold = if stage.is_cold { ", where a shared check fails" } else { "" };
        _ = write!(text, "\n; stage {number}: {}{cold}", gangs(width));
    }
    text + "\n"
}

/// Cranelift starts the line of an instruction with its step, as `@002a`, and indents all lines for that.
fn push_ir(text: &mut String, program: &Verified, function: &Function) {
    let mut positions = PositionComments::new(program);
    for line in function.display().to_string().lines().map(str::trim) {
        let marked = line.strip_prefix('@').and_then(|it| it.split_once(' '));
        let step = marked.and_then(|it| u32::from_str_radix(it.0, 16).ok());
        let is_outer = ["function", "block", "}"].iter().any(|it| line.starts_with(it)) || line.is_empty();
        if !is_outer
            && let Some(comment) = positions.before(StepId::from_raw_unchecked(step.unwrap_or(u32::MAX)))
        {
            _ = writeln!(text, "    ;{}", comment.trim_start_matches('/'));
        }
        _ = writeln!(
            text,
            "{}{}",
            if is_outer { "" } else { "    " },
            marked.map_or(line, |it| it.1.trim_start())
        );
    }
}
