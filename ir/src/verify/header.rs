//! Checks a kernel's arguments, workgroup size and launch expressions.

use crate::argument::BufferDecl;
use crate::error::{Error, ErrorKind, Faults};
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::limits::{MAX_ARGUMENTS, MAX_BINDING, MAX_LAUNCH_TERMS};
use crate::location::Location;
use crate::program::Program;
use crate::signature::{Buffer, LaunchExpr, LaunchTerm, Signature};
use crate::types::{DataType, Type};

fn fault(at: &Ident, message: String) -> Error {
    Error::new(ErrorKind::Header, &at.origin, message)
}

/// With `faults` it is incomplete, but enough to check the body by.
///
/// # Errors
/// If it is not even that.
pub(super) fn signature(program: &Program, faults: &mut Faults) -> Result<Signature, Error> {
    check_names(program)?;
    let [x, y, z] = program.workgroup_size;
    if x.checked_mul(y).and_then(|plane| plane.checked_mul(z)).unwrap_or(0) == 0 {
        let message =
            format!("`workgroup({x}, {y}, {z})` must have at least one invocation, and fewer than 2^32");
        faults.push(fault(&program.name, message));
    }
    let mut room = MAX_LAUNCH_TERMS;
    let mut buffers = Vec::with_capacity(program.buffers.len());
    for (position, BufferDecl { name, binding, access, element, .. }) in program.buffers.iter().enumerate() {
        if room == 0 {
            faults.take()?;
        }
        let length = faults.keep(checked_length(program, position, &mut room)).flatten();
        buffers.push(Buffer {
            name: name.bare(),
            binding: *binding,
            access: *access,
            element: *element,
            length,
        });
    }
    for param in program.params.iter().filter(|param| param.ty.is_packed()) {
        faults.push(packed_value(&param.name.origin, param.ty));
    }
    let threads = program.threads.as_ref().and_then(|threads| {
        let mut axis = |size| faults.keep(launch_expr(program, &program.name, size, &mut room));
        Some([axis(&threads[0])?, axis(&threads[1])?, axis(&threads[2])?])
    });
    Ok(Signature {
        name: program.name.bare(),
        buffers,
        params: program.params.iter().map(|param| (param.name.bare(), param.ty.value_type())).collect(),
        workgroup_size: program.workgroup_size,
        threads,
    })
}

pub(super) fn packed_value(location: impl Into<Location>, ty: DataType) -> Error {
    Error::new(ErrorKind::Type, location, format!("`{ty}` is a type for buffer elements only"))
        .with_help(format!("use `{}`, which is what such an element loads as", ty.value_type()))
}

fn check_names(program: &Program) -> Result<(), Error> {
    let names = program.argument_names();
    if program.buffers.len() + program.params.len() > MAX_ARGUMENTS {
        let message = format!("too many arguments: the limit is {MAX_ARGUMENTS}");
        return Err(Error::new(ErrorKind::Limit, &program.name.origin, message));
    }
    match names
        .clone()
        .enumerate()
        .find(|&(position, name)| names.clone().take(position).any(|other| other == name))
    {
        Some((_, name)) => {
            Err(Error::new(ErrorKind::Name, &name.origin, format!("two arguments are named `{name}`")))
        }
        None => Ok(()),
    }
}

/// Checks a buffer's declaration, and gives its length.
fn checked_length(program: &Program, position: usize, room: &mut usize) -> Result<Option<LaunchExpr>, Error> {
    let BufferDecl { name, binding, access, length, .. } = &program.buffers[position];
    if let Some(other) = program.buffers[..position].iter().find(|other| other.binding == *binding) {
        let message = format!("`{}` and `{name}` both have binding {binding}", other.name);
        return Err(fault(name, message).with_help("give each buffer a binding of its own"));
    }
    if *binding > MAX_BINDING {
        return Err(fault(name, format!("`{name}` has binding {binding}, and the limit is {MAX_BINDING}")));
    }
    match length.as_ref().map(Expr::head).as_deref() {
        None if !access.is_input() => {
            let help = "write one between its brackets, or use `with_count` or `with_length`";
            return Err(fault(name, format!("the output `{name}` has no length")).with_help(help));
        }
        Some(head) if access.is_input() && !matches!(head, Head::Literal(_)) => {
            let message = format!("the length of the input `{name}` must be an integer literal");
            return Err(fault(name, message).with_help("leave it out to take any length"));
        }
        _ => {}
    }
    length.as_ref().map(|length| launch_expr(program, name, length, room)).transpose()
}

/// `owner` is the output or the kernel that the expression belongs to, and `room` the terms left.
fn launch_expr(program: &Program, owner: &Ident, root: &Expr, room: &mut usize) -> Result<LaunchExpr, Error> {
    // Each head is met before its operands, right to left, which is postfix order backwards.
    let mut terms = Vec::with_capacity(1);
    let (mut next, mut pending) = (Some(root), Vec::new());
    while let Some(expr) = next {
        let refuse = |problem: String| {
            let message = format!("in a launch expression of `{owner}`: {problem}");
            Error::new(ErrorKind::Header, expr.origin().or(&owner.origin), message).with_help(
                "a launch expression has integer literals, `u32` parameters, `len()` of inputs, `+ - * / %`, `min` and `max`",
            )
        };
        let too_many = || refuse(format!("too many terms: the limit is {MAX_LAUNCH_TERMS}"));
        *room = room.checked_sub(1).ok_or_else(too_many)?;
        let term = launch_term(program, &expr.head());
        terms.push(term.map_err(|problem| suggest(program, &expr.head(), refuse(problem)))?);
        pending.extend(expr.operands());
        next = pending.pop();
    }
    terms.reverse();
    let expr = LaunchExpr(terms);
    // One that always faults is left for the dispatch to report, like any other.
    let is_constant =
        expr.0.iter().all(|term| matches!(term, LaunchTerm::Constant(_) | LaunchTerm::Apply(_)));
    Ok(match (is_constant && expr.0.len() > 1).then(|| expr.evaluate(&[], &[])) {
        Some(Ok(number)) => LaunchExpr(vec![LaunchTerm::Constant(number)]),
        _ => expr,
    })
}

fn suggest(program: &Program, head: &Head, error: Error) -> Error {
    let params = program.params.iter().filter(|param| param.ty == DataType::U32);
    let inputs = program.buffers.iter().filter(|buffer| buffer.access.is_input());
    match head {
        Head::Name(name) => error.with_suggestion(name.as_str(), params.map(|param| param.name())),
        Head::Len(name) => error.with_suggestion(name.as_str(), inputs.map(|buffer| buffer.name())),
        _ => error,
    }
}

fn launch_term(program: &Program, head: &Head) -> Result<LaunchTerm, String> {
    match head {
        Head::Literal(literal) => Ok(LaunchTerm::Constant(literal.fit(Type::U32)?.bits as u32)),
        Head::Apply(op) if LaunchExpr::OPS.contains(op) => Ok(LaunchTerm::Apply(*op)),
        Head::Name(name) => {
            let position =
                program.params.iter().position(|param| param.name == *name && param.ty == DataType::U32);
            position.map(LaunchTerm::Param).ok_or_else(|| format!("`{name}` is not a `u32` parameter"))
        }
        Head::Len(name) => {
            let position =
                program.buffers.iter().position(|buffer| buffer.name == *name && buffer.access.is_input());
            position.map(LaunchTerm::Len).ok_or_else(|| format!("`{name}` is not an input"))
        }
        _ => Err("the host cannot work this out".into()),
    }
}
