//! The math library: the functions that IEEE 754 leaves to a library, written in the language on its exact
//! operations. The reference runs them and lowering links them, so every backend gives the same bits.
//!
//! They are pure scalar code with no arrays, and call no function that the library itself defines.
//! `scripts/math` derives their constants.

mod files;
mod interpreter;

use std::io;
use std::path::Path;
use std::sync::OnceLock;

use self::files::{FAMILIES, text_of};
use self::interpreter::Interpreter;
use crate::argument::BufferDecl;
use crate::error::Error;
use crate::expr::Expr;
use crate::function::Function;
use crate::node::Node;
use crate::op::Op;
use crate::program::Program;
use crate::text::api::Reader;
use crate::types::Type;
use crate::verified::Verified;
use crate::verify::verify;

/// The file that defines this operation at this type, relative to the library's folder.
pub fn file(op: Op, ty: Type) -> Option<&'static str> {
    position(op, ty).map(|position| FAMILIES[position].2)
}

/// A kernel whose parameters are the operands, and whose one store has the result. There is none for `f16`,
/// which is worked out in `f32`.
pub fn definition(op: Op, ty: Type) -> Option<&'static Verified> {
    loaded(op, ty).map(Interpreter::kernel)
}

/// What [`definition`] makes of a function, whose name the kernel takes.
///
/// # Errors
/// If the function is not valid, or does not take so many operands of this type.
pub fn kernel_of(function: &Function, ty: Type, arity: usize) -> Result<Verified, Error> {
    let names = &["x", "y"][..arity];
    let call = Expr::call(function, names.iter().map(|&name| Expr::var(name)).collect());
    let result = BufferDecl::output("result", 0, ty.into()).with_length(Expr::u32(1));
    let kernel = Program::wrapped(vec![result], [1; 3], vec![Node::store("result", Expr::u32(0), call)]);
    verify(&names.iter().fold(kernel.with_name(function.name()), |it, &name| it.with_param(name, ty.into())))
}

/// The bits of the result, if the library defines this operation.
pub(crate) fn evaluate(op: Op, ty: Type, operands: [u64; 2]) -> Option<u64> {
    if ty == Type::F16 {
        let result = evaluate(op, Type::F32, operands.map(|bits| Type::F32.round(ty.to_f64(bits))))?;
        return Some(ty.round(Type::F32.to_f64(result)));
    }
    Some(loaded(op, ty)?.run(operands))
}

fn position(op: Op, ty: Type) -> Option<usize> {
    FAMILIES.iter().position(|&(of, at, _)| of == op && at == ty)
}

/// Each function is read when a process first needs it.
fn loaded(op: Op, ty: Type) -> Option<&'static Interpreter> {
    static LOADED: [OnceLock<Interpreter>; FAMILIES.len()] = [const { OnceLock::new() }; FAMILIES.len()];
    let position = position(op, ty)?;
    Some(LOADED[position].get_or_init(|| match read(op, ty, FAMILIES[position].2) {
        Ok(kernel) => Interpreter::new(kernel),
        Err(error) => unreachable!("the math library is not valid: {error}"),
    }))
}

fn read(op: Op, ty: Type, file: &str) -> Result<Verified, Error> {
    let load = |path: &Path| text_of(path).map(str::to_owned).ok_or(io::ErrorKind::NotFound.into());
    let name = format!("{}_{ty}", if op == Op::Rem { "rem" } else { op.info().name });
    kernel_of(Reader::new().loader(load).open(file)?.function(&name)?, ty, op.arity())
}
