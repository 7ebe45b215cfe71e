//! Expressions, with the parentheses that WGSL demands.

use twinlane_ir::internal::{Builtin, Op, Type};
use twinlane_lower::ssa::{Inst, Value};

use crate::statement::Body;
use crate::types::{is_pair, push_literal};

/// What may stand in a place without parentheses; each level admits those before it.
///
/// WGSL has no order among shifts, bitwise and logical operators, so they mix with nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    /// A name, a call, or a literal with no sign.
    Unary,
    /// Also a prefix operator.
    Prefixed,
    Product,
    Sum,
    Comparison,
    Any,
}

/// Whether WGSL, or our library for it, does this itself, of the operations that lowering could spell out.
pub(crate) fn prints(op: Op, ty: Type, fast_math: bool) -> bool {
    match op {
        Op::SubgroupAdd | Op::SubgroupExclusiveAdd => ty.width() == 32,
        // A driver's own `subgroupMin` need not treat NaN and zeros as `min` does.
        _ if op.is_subgroup() => ty.width() == 32 && (ty.is_integer() || fast_math),
        Op::MulHi => ty == Type::U32,
        Op::Rotl | Op::Rotr | Op::Tanh => false,
        Op::Rsqrt => ty == Type::F32,
        Op::Convert(to) => !(ty == Type::F16 && to.is_integer()),
        _ => true,
    }
}

/// How an operation is written.
enum Form {
    Prefix(&'static str),
    /// The symbol, its own level, and the levels of its two sides.
    Infix(&'static str, Level, [Level; 2]),
    Call(&'static str),
    /// A function of the library, by its name after the type.
    Library(&'static str),
}

fn native_form(op: Op, ty: Type) -> Form {
    use Level::*;
    let is_bool = ty == Type::BOOL;
    match op {
        Op::Neg => Form::Prefix("-"),
        Op::Not => Form::Prefix(if is_bool { "!" } else { "~" }),
        Op::Mul | Op::Div | Op::Rem => Form::Infix(op.info().name, Product, [Product, Prefixed]),
        Op::Add | Op::Sub => Form::Infix(op.info().name, Sum, [Sum, Product]),
        Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge => {
            Form::Infix(op.info().name, Comparison, [Sum; 2])
        }
        Op::Xor if is_bool => Form::Infix("!=", Comparison, [Sum; 2]),
        Op::And if is_bool => Form::Infix("&&", Any, [Comparison; 2]),
        Op::Or if is_bool => Form::Infix("||", Any, [Comparison; 2]),
        Op::Shl | Op::Shr | Op::And | Op::Or | Op::Xor => Form::Infix(op.info().name, Any, [Prefixed; 2]),
        Op::Bitcast(Type::U32) => Form::Call("bitcast<u32>"),
        Op::Bitcast(Type::I32) => Form::Call("bitcast<i32>"),
        Op::Bitcast(Type::F32) => Form::Call("bitcast<f32>"),
        Op::Bitcast(Type::U64) => Form::Call("bitcast<u64>"),
        Op::Bitcast(Type::I64) => Form::Call("bitcast<i64>"),
        Op::Bitcast(_) => Form::Call("bitcast<f64>"),
        Op::Popcount => Form::Call("countOneBits"),
        Op::Clz => Form::Call("countLeadingZeros"),
        Op::Ctz => Form::Call("countTrailingZeros"),
        Op::ReverseBits => Form::Call("reverseBits"),
        Op::Rsqrt => Form::Call("inverseSqrt"),
        Op::SubgroupAdd => Form::Call("subgroupAdd"),
        Op::SubgroupMin => Form::Call("subgroupMin"),
        Op::SubgroupMax => Form::Call("subgroupMax"),
        Op::SubgroupAnd => Form::Call("subgroupAnd"),
        Op::SubgroupOr => Form::Call("subgroupOr"),
        Op::SubgroupXor => Form::Call("subgroupXor"),
        Op::SubgroupExclusiveAdd => Form::Call("subgroupExclusiveAdd"),
        Op::SubgroupAny => Form::Call("subgroupAny"),
        Op::SubgroupAll => Form::Call("subgroupAll"),
        Op::SubgroupShuffle => Form::Call("subgroupShuffle"),
        Op::SubgroupBallot => Form::Library("ballot"),
        // The rest have the same name in both languages.
        _ => Form::Call(op.info().name),
    }
}

/// The library's name for an operation that is not a function in the language.
fn spelled_out(op: Op) -> &'static str {
    match op {
        Op::Neg => "neg",
        Op::Add => "add",
        Op::Sub => "sub",
        Op::Mul => "mul",
        Op::Div => "div",
        Op::Rem => "rem",
        Op::Shl => "shl",
        Op::Shr => "shr",
        Op::Eq => "eq",
        Op::Ne => "ne",
        Op::Lt => "lt",
        Op::Le => "le",
        Op::Gt => "gt",
        Op::Ge => "ge",
        Op::Convert(Type::U32) => "to_u32",
        Op::Convert(Type::I32) => "to_i32",
        Op::Convert(Type::U64) => "to_u64",
        Op::Convert(Type::I64) => "to_i64",
        Op::Convert(Type::F32) => "to_f32",
        Op::Convert(_) => "to_f16",
        _ => op.info().name,
    }
}

impl Body<'_, '_> {
    /// A value at one of its uses.
    #[inline]
    pub(crate) fn operand(&mut self, value: Value, place: Level) {
        if self.slots[value.index()].is_inlined { self.expression(value, place) } else { self.name(value) }
    }

    /// What a pure instruction computes. Placement bounds how deep this recurses.
    pub(crate) fn expression(&mut self, value: Value, place: Level) {
        let kernel = self.kernel;
        let item = &kernel[value];
        match item.inst {
            Inst::Constant(bits) => {
                let needs_parentheses =
                    place == Level::Unary && item.ty != Type::BOOL && bits & item.ty.sign_bit() != 0;
                self.parenthesised(needs_parentheses, |body| body.literal(item.ty, bits));
            }
            Inst::Builtin(builtin) => self.builtin(builtin),
            Inst::Argument(source) if item.ty == Type::F16 => {
                put!(self.out, self.globals.library.function(item.ty, "from_bits"));
                self.parenthesised(true, |body| body.argument(source));
            }
            Inst::Argument(source) => self.argument(source),
            Inst::Phi(join) => self.joins[join as usize].into_iter().for_each(|name| self.word(name)),
            Inst::Apply { op, ty, operands } => self.operation(op, ty, &operands[..op.arity()], place),
            _ => self.guarded_read(value),
        }
    }

    pub(crate) fn literal(&mut self, ty: Type, bits: u64) {
        push_literal(&mut self.out, ty, bits, self.globals.dialect, &mut self.globals.library);
    }

    fn builtin(&mut self, builtin: Builtin) {
        let (name, axis) = builtin.parts();
        self.text(name);
        if let Some(axis) = axis {
            self.text([".x", ".y", ".z"][axis as usize]);
        }
    }

    fn form(&mut self, op: Op, ty: Type) -> Form {
        let dialect = self.globals.dialect;
        match op {
            Op::Select | Op::Not | Op::And | Op::Or | Op::Xor => native_form(op, ty),
            Op::Bitcast(_) if is_pair(ty, dialect) => Form::Call(""),
            Op::Convert(to) if ty.is_float() && to.is_integer() => Form::Library(spelled_out(op)),
            _ if is_pair(ty, dialect) => Form::Library(spelled_out(op)),
            Op::Convert(to) if is_pair(to, dialect) => Form::Call(
                self.globals.library.function(to, if ty.is_signed() { "from_i32" } else { "from_u32" }),
            ),
            Op::MulHi | Op::IsNan | Op::IsInf | Op::IsFinite => Form::Library(spelled_out(op)),
            // lavapipe gets these two wrong for ordinary numbers.
            Op::Round | Op::Trunc if ty == Type::F64 => Form::Library(spelled_out(op)),
            Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Min | Op::Max | Op::Round
                if ty.is_float() && !self.globals.fast_math =>
            {
                Form::Library(spelled_out(op))
            }
            _ => native_form(op, ty),
        }
    }

    pub(crate) fn operation(&mut self, op: Op, ty: Type, operands: &[Value], place: Level) {
        match self.form(op, ty) {
            Form::Prefix(symbol) => self.parenthesised(place < Level::Prefixed, |body| {
                body.text(symbol);
                body.operand(operands[0], Level::Unary);
            }),
            Form::Infix(symbol, level, [left, right]) => self.parenthesised(place < level, |body| {
                // A run of one bitwise or logical operator needs no parentheses on its left.
                let is_run = matches!(op, Op::And | Op::Or)
                    && matches!(body.kernel[operands[0]].inst, Inst::Apply { op: inner, .. } if inner == op);
                body.operand(operands[0], if is_run { Level::Any } else { left });
                put!(body.out, " ", symbol, " ");
                body.operand(operands[1], right);
            }),
            Form::Call(name) if op == Op::Select => self.call(name, &[operands[2], operands[1], operands[0]]),
            Form::Call(name) => self.call(name, operands),
            Form::Library(operation) => {
                let name = self.globals.library.function(ty, operation);
                self.call(name, operands);
            }
        }
    }

    fn parenthesised(&mut self, is_needed: bool, print: impl FnOnce(&mut Self)) {
        if is_needed {
            self.text("(");
        }
        print(self);
        if is_needed {
            self.text(")");
        }
    }

    pub(crate) fn call(&mut self, name: &str, arguments: &[Value]) {
        put!(self.out, name, "(");
        for (position, &argument) in arguments.iter().enumerate() {
            // A bare `a < b, c > d` would be read as a template list.
            let may_open_template = position + 1 < arguments.len() && self.kernel[argument].ty == Type::BOOL;
            if position > 0 {
                self.text(", ");
            }
            self.operand(argument, if may_open_template { Level::Sum } else { Level::Any });
        }
        self.text(")");
    }
}
