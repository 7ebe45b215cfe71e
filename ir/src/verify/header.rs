//! Checks a kernel's arguments, workgroup size and launch expressions.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::argument::{BufferDecl, ParamDecl};
use crate::error::{Error, ErrorKind, Faults};
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::index::Few;
use crate::limits::{MAX_LAUNCH_TERMS, check_arguments, check_binding};
use crate::location::Location;
use crate::program::Program;
use crate::signature::{Buffer, LaunchExpr, LaunchTerm, Signature};
use crate::types::{DataType, Type};
use crate::walk::Repeats;

/// A launch expression of up to so many terms is written out, which every host can read.
const MOST_TERMS_WRITTEN_OUT: u16 = 4096;

fn fault(at: &Ident, message: String) -> Error {
    Error::new(ErrorKind::Header, &at.origin, message)
}

/// With `faults` it is incomplete, but enough to check the body by.
///
/// # Errors
/// If it is not even that.
pub(super) fn signature(program: &Program, faults: &mut Faults) -> Result<Arc<Signature>, Error> {
    check_arguments(&program.name, program.buffers.len() + program.params.len())?;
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
    for ParamDecl { name, ty } in program.params.iter().filter(|param| !param.ty.is_packed()) {
        if !Type::SCALARS.contains(&Type::from(*ty)) {
            let error = Error::new(
                ErrorKind::Type,
                &name.origin,
                format!("a kernel's parameter is a scalar, and `{name}` is `{ty}`"),
            );
            let is_tile = matches!(ty, DataType::Tile(_));
            let help = if is_tile {
                "pass a buffer, and use `load_tile`"
            } else {
                "pass each part by itself, or pass a buffer"
            };
            faults.push(error.with_help(help));
        }
    }
    if let Some(size) = program.subgroup_size.filter(|size| ![4, 8, 16, 32, 64].contains(size)) {
        faults.push(fault(
            &program.name,
            format!("`subgroup({size})` must have 4, 8, 16, 32 or 64 invocations"),
        ));
    }
    let threads = program.threads.as_ref().and_then(|threads| {
        let mut axis = |size| faults.keep(launch_expr(program, &program.name, size, &mut room));
        Some([axis(&threads[0])?, axis(&threads[1])?, axis(&threads[2])?])
    });
    Ok(Arc::new(Signature {
        name: program.name.bare(),
        buffers,
        params: program.params.iter().map(|param| (param.name.bare(), param.ty.value_type())).collect(),
        workgroup_size: program.workgroup_size,
        subgroup_size: program.subgroup_size,
        floats: program.floats,
        threads,
    }))
}

pub(super) fn packed_value(location: impl Into<Location>, ty: DataType) -> Error {
    Error::new(ErrorKind::Type, location, format!("`{ty}` is a type for array elements only"))
        .with_help(format!("use `{}`, which is what such an element loads as", ty.value_type()))
}

/// Checks a buffer's declaration, and gives its length.
fn checked_length(program: &Program, position: usize, room: &mut usize) -> Result<Option<LaunchExpr>, Error> {
    let BufferDecl { name, binding, access, length, .. } = &program.buffers[position];
    if let Some(other) = program.buffers[..position].iter().find(|other| other.binding == *binding) {
        let message = format!("`{}` and `{name}` both have binding {binding}", other.name);
        return Err(fault(name, message).with_help("give each buffer a binding of its own"));
    }
    check_binding(name, *binding)?;
    match length {
        None if !access.is_input() => {
            let help = "write one between its brackets, or use `with_count` or `with_length`";
            return Err(fault(name, format!("the output `{name}` has no length")).with_help(help));
        }
        Some(length) if access.is_input() && !matches!(*length.head(), Head::Literal(_)) => {
            let message = format!("the length of the input `{name}` must be an integer literal");
            return Err(fault(name, message).with_help("leave it out to take any length"));
        }
        _ => {}
    }
    length.as_ref().map(|length| launch_expr(program, name, length, room)).transpose()
}

/// `owner` is the output or the kernel that the expression belongs to, and `room` the terms left.
#[inline]
fn launch_expr(program: &Program, owner: &Ident, root: &Expr, room: &mut usize) -> Result<LaunchExpr, Error> {
    if root.size() == 1 {
        return Ok(LaunchExpr(Few::from_elem(checked_term(program, owner, root, room)?, 1)));
    }
    operations(program, owner, root, room)
}

fn operations(program: &Program, owner: &Ident, root: &Expr, room: &mut usize) -> Result<LaunchExpr, Error> {
    let repeats = Repeats::among((root.size() > MOST_TERMS_WRITTEN_OUT).then_some(root));
    // Each expression comes up before its operands, and then again with its term.
    let (mut terms, mut kept) = (Few::new(), FxHashMap::default());
    let mut pending: Few<_> = Few::from_elem((root, None), 1);
    while let Some((expr, term)) = pending.pop() {
        let repeat = repeats.find(expr);
        if let Some(term) = term {
            terms.push(term);
            terms.extend(repeat.map(|_| LaunchTerm::Keep(kept.len())));
            kept.extend(repeat.map(|address| (address, kept.len())));
        } else if let Some(&number) = repeat.and_then(|address| kept.get(&address)) {
            terms.push(LaunchTerm::Kept(number));
        } else {
            pending.push((expr, Some(checked_term(program, owner, expr, room)?)));
            pending.extend(expr.operands().iter().rev().map(|operand| (operand, None)));
        }
    }
    let expr = LaunchExpr(terms);
    // One that always faults is left for the dispatch to report, like any other.
    let is_constant = !expr.0.iter().any(|term| matches!(term, LaunchTerm::Param(_) | LaunchTerm::Len(_)));
    Ok(match is_constant.then(|| expr.evaluate(&[], &[])) {
        Some(Ok(number)) => LaunchExpr(Few::from_elem(LaunchTerm::Constant(number), 1)),
        _ => expr,
    })
}

#[inline]
fn checked_term(
    program: &Program,
    owner: &Ident,
    expr: &Expr,
    room: &mut usize,
) -> Result<LaunchTerm, Error> {
    let too_many =
        || refusal(program, owner, expr, &format!("too many terms: the limit is {MAX_LAUNCH_TERMS}"));
    *room = room.checked_sub(1).ok_or_else(too_many)?;
    launch_term(program, expr).map_err(|problem| refusal(program, owner, expr, &problem))
}

#[cold]
fn refusal(program: &Program, owner: &Ident, expr: &Expr, problem: &str) -> Error {
    let message = format!("in a launch expression of `{owner}`: {problem}");
    let error = Error::new(ErrorKind::Header, expr.origin().or(&owner.origin), message).with_help(
        "a launch expression has integer literals, `u32` parameters, `len()` of inputs, `+ - * / %`, `min` and `max`",
    );
    let params = program.params.iter().filter(|param| param.ty == DataType::U32);
    let inputs = program.buffers.iter().filter(|buffer| buffer.access.is_input());
    match &*expr.head() {
        Head::Name(name) => error.with_suggestion(name.as_str(), params.map(|param| param.name())),
        Head::Len(name) => error.with_suggestion(name.as_str(), inputs.map(|buffer| buffer.name())),
        _ => error,
    }
}

#[inline]
fn launch_term(program: &Program, expr: &Expr) -> Result<LaunchTerm, String> {
    if let Expr::Count(count, _) = *expr {
        return Ok(LaunchTerm::Constant(count));
    }
    match &*expr.head() {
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
        Head::Builtin(_)
        | Head::Apply(_)
        | Head::Construct(_)
        | Head::Reinterpret(_)
        | Head::Part(_)
        | Head::If
        | Head::Call(..)
        | Head::Indices
        | Head::LoadRun(..)
        | Head::Tile(_)
        | Head::LoadTile(..)
        | Head::Load(_)
        | Head::UniformLoad(_)
        | Head::Atomic(..) => Err("the host cannot work this out".into()),
    }
}
