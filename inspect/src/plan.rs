//! What a host does to run the kernel, and what it binds.

use twinlane_ir::internal::{LaunchExpr, LaunchTerm, Quoted, Signature, Syntax};
use twinlane_ir::{BufferAccess, Floats};
use twinlane_lower::{Action, ArgumentSource, COARSENING, Compiled, FloatFacts, GridRule, Plan};

use crate::html::Html;
use crate::listing::{MOST_LINES, left_out, shortened};
use twinlane::Target;

fn buffer(signature: &Signature, position: usize) -> Html {
    Html::code(signature.buffer_name(position))
}

/// As it would be written, up to the length of a long line.
fn formula(signature: &Signature, expression: &LaunchExpr) -> String {
    // Each value's text, and how tightly that binds.
    let (mut stack, mut kept) = (Vec::<(String, u8)>::new(), Vec::new());
    for &term in &expression.0 {
        let (text, binds) = match term {
            LaunchTerm::Constant(number) => (number.to_string(), u8::MAX),
            LaunchTerm::Param(param) => (Quoted(signature.params[param].0.as_str()).to_string(), u8::MAX),
            LaunchTerm::Len(input) => (format!("len({})", signature.buffer_name(input)), u8::MAX),
            LaunchTerm::Keep(_) => {
                kept.push(stack.last().cloned().unwrap_or_default());
                continue;
            }
            LaunchTerm::Kept(number) => kept[number].clone(),
            LaunchTerm::Apply(op) => {
                let (name, (right, left)) =
                    (op.info().name, stack.pop().zip(stack.pop()).unwrap_or_default());
                let at_least = |(text, binds): (String, u8), least: u8| {
                    if binds < least { format!("({text})") } else { text }
                };
                match op.info().syntax {
                    Syntax::Infix(binds) => {
                        (at_least(left, binds) + &format!(" {name} {}", at_least(right, binds + 1)), binds)
                    }
                    _ => (format!("{name}({}, {})", left.0, right.0), u8::MAX),
                }
            }
        };
        // Copying all of it at each term would take quadratic time.
        stack.push((shortened(&text).into_owned(), binds));
    }
    stack.pop().unwrap_or_default().0
}

pub(crate) fn show_launches(plan: &Plan) -> Html {
    let signature = &plan.program.signature;
    let [x, y, z] = signature.workgroup_size;
    let size = Html::text(format_args!("workgroups of {x} × {y} × {z}"));
    let cover = |what: Html| {
        Html::text("Unless a grid is given, take enough ") + size.clone() + " to cover " + what + "."
    };
    let mut steps = vec![match plan.program.default_grid() {
        Ok(grid) if signature.threads.is_some() => cover(Html::code(format_args!(
            "threads({})",
            grid.threads.each_ref().map(|axis| formula(signature, axis)).join(", ")
        ))),
        Ok(grid) if grid.is_inferred => cover(
            Html::text("what the kernel's guards and indices call for, which is ")
                + Html::code(grid.threads.each_ref().map(|axis| formula(signature, axis)).join(" × ")),
        ),
        Ok(_) => cover(Html::text("the longest writable buffer")),
        Err(_) => {
            Html::text("Take a grid of ") + size.clone() + " from the caller: the kernel has no default."
        }
    }];
    steps.push(match plan.grid {
        GridRule::AtMost([x, y, z]) => Html::prose(&format!(
            "Test that the grid is within {x} × {y} × {z}. A larger one needs `--any-grid`."
        )),
        GridRule::Folded => Html::text("Fold the grid into one that every device allows."),
    });
    if plan.is_coarsened {
        steps.push(Html::text(format_args!(
            "Launch one block for every {COARSENING} workgroups on x: a thread runs {COARSENING} invocations."
        )));
    }
    for (position, _) in signature.buffers.iter().enumerate().filter(|(_, buffer)| !buffer.access.is_input())
    {
        let condition = if plan.fills[position].is_some() {
            " only if the launch may not overwrite all of it."
        } else {
            "."
        };
        steps.push(Html::text("Zero ") + buffer(signature, position) + condition);
    }
    steps.extend(plan.status.is_some().then(|| {
        Html::text("Zero the status buffer, and read it at the end for a failed assertion or printed lines.")
    }));
    steps.extend(plan.actions.iter().take(MOST_LINES).map(|action| match *action {
        Action::Launch(entry) => {
            let entry = &plan.entry_points[entry];
            let shared = (entry.shared_bytes > 0)
                .then(|| format!(", with {} bytes of shared memory", entry.shared_bytes));
            Html::text("Launch ") + Html::code(&entry.name) + Html::text(shared.unwrap_or_default()) + "."
        }
        Action::Collective(collective) => {
            let [input, output] =
                [collective.input, collective.output].map(|position| buffer(signature, position));
            let effect = match collective.input == collective.output {
                true => Html::text("leave ") + input + " as it is.",
                false => Html::text("copy ") + input + " to " + output + ".",
            };
            Html::text("For ") + Html::code(collective.kind.name()) + " with one rank, " + effect
        }
    }));
    steps.into_iter().map(|step| step.within("li", &[])).collect::<Html>().within("ol", &[])
        + left_out(plan.actions.len(), MOST_LINES, "steps")
}

pub(crate) fn show_floats(code: &Compiled) -> Html {
    let mode = match code.floats() {
        None => return Html::default(),
        Some(Floats::Exact) => "Floats are exact: the same bits on every backend.",
        Some(_) => "Floats are native: their bits may differ between backends.",
    };
    let overrides = code.plan().overrides;
    let probe = (overrides != FloatFacts::NONE).then(|| {
        Html::text(" For speed, run the probe once for each device, and set ") + Html::code(overrides) + "."
    });
    (Html::text(mode) + probe.unwrap_or_default()).classed("p", "note floats")
}

pub(crate) fn show_bindings(plan: &Plan, target: Target) -> Html {
    let (signature, is_ptx) = (&plan.program.signature, matches!(target, Target::Ptx(_)));
    let mut rows = Vec::new();
    let mut row = |wgsl_place: String, name: Html, contents: Html| {
        let place = if is_ptx { rows.len().to_string() } else { wgsl_place };
        rows.push(Html::cells([Html::text(place), name, contents]).within("tr", &[]));
    };
    for (position, declared) in signature.buffers.iter().enumerate() {
        let access = match declared.access {
            BufferAccess::ReadOnly => "read",
            BufferAccess::ReadWrite => "read_write",
            _ => "output",
        };
        let length = declared.length.as_ref().map(|length| formula(signature, length)).unwrap_or_default();
        let contents = Html::code(format_args!("{access} {}[{length}]", declared.element));
        row(declared.binding.to_string(), buffer(signature, position), contents);
    }
    if let Some(status) = &plan.status {
        row(
            status.binding.to_string(),
            Html::text("the status buffer"),
            Html::code(format_args!("u32[{}]", status.words())),
        );
    }
    for argument in &plan.arguments {
        let (value, ty) = match argument.source {
            ArgumentSource::Param(param) => {
                let (name, ty) = &signature.params[param as usize];
                (Quoted(name.as_str()).to_string(), ty.name())
            }
            ArgumentSource::Length(position) => {
                (format!("len({})", signature.buffer_name(position as usize)), "u32")
            }
            ArgumentSource::Computed(position) => {
                (format!("computed {position}, by the manifest's formula"), "u32")
            }
            ArgumentSource::Zero => ("0".into(), "u32"),
            ArgumentSource::Grid(axis) => {
                (format!("num_workgroups.{}", ["x", "y", "z"][usize::from(axis)]), "u32")
            }
            ArgumentSource::Reciprocal(divisor) => {
                (format!("0xffffffff / ({})", formula(signature, &plan.divisors[divisor as usize])), "u32")
            }
        };
        row(
            format!("{}, at byte {}", plan.arguments_binding, argument.offset),
            Html::code(value),
            Html::code(ty),
        );
    }
    Html::table(&[if is_ptx { "Parameter" } else { "Binding" }, "What", "Type"], rows.into_iter().collect())
}
