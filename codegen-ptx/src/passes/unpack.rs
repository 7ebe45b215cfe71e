//! Turns a field of a word into a float with no conversion, and mostly with no shift.
//!
//! Under a float's exponent that gives its lowest bit a weight of one, a field is the float `2^k + field`. One
//! subtraction then takes away `2^k`, and any constant that the program adds to it. Only that step can round, and
//! it rounds the same number as the program does.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::build::rewrite;
use twinlane_lower::module::{Function, Globals, Opcode, Value};

const FRACTION_BITS: u32 = 23;

/// The float `field + addend`.
#[derive(Clone, Copy)]
struct Unpacked {
    word: Value,
    lowest: u32,
    width: u32,
    is_signed: bool,
    addend: f64,
}

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    let converts = |opcode| matches!(opcode, Opcode::Apply(Op::Convert(Type::F32), Type::U32 | Type::I32));
    if !globals.has_floats()
        || globals.options.opt_level == twinlane_lower::OptLevel::O0
        || !function.any(converts)
    {
        return;
    }
    let found: Vec<_> =
        function.iter().filter_map(|(value, _)| Some((value, Unpacked::of(function, value)?))).collect();
    if found.is_empty() {
        return;
    }
    rewrite(function, |mut rewriter| {
        let mut next = Value::new(0);
        for &(value, field) in &found {
            rewriter.copy_all(next..value);
            rewriter.stand_for(value);
            let (shift, mask, bits) = field.layout();
            let word = rewriter.term(field.word).bits();
            let word = if shift == 0 { word } else { word >> i128::from(shift) };
            let biased = ((word & i128::from(mask)) ^ i128::from(bits)).bitcast(Type::F32);
            rewriter.replace(value, biased - field.subtrahend());
            next = value + 1;
        }
        rewriter.copy_all(next..rewriter.old.end());
    });
    twinlane_lower::drop_dead_code(function, globals);
}

/// The other operand and the constant, if an integer is `op` of those.
fn with_constant(function: &Function, value: Value, op: Op) -> Option<(Value, u32)> {
    let (_, _, [a, b, _]) = function[value].as_apply().filter(|it| it.0 == op)?;
    Some((a, function.constant(b)? as u32))
}

/// The same bits, before any change between `u32` and `i32`.
fn uncast(function: &Function, mut value: Value) -> Value {
    for _ in 0..2 {
        if let Some((Op::Bitcast(_) | Op::Convert(_), Type::U32 | Type::I32, [bits, ..])) =
            function[value].as_apply()
        {
            value = bits;
        }
    }
    value
}

impl Unpacked {
    fn of(function: &Function, value: Value) -> Option<Self> {
        let (op @ (Op::Add | Op::Sub), Type::F32, [a, b, _]) = function[value].as_apply()? else {
            // By itself, a byte or a half takes one conversion and nothing else.
            let is_whole = |it: &Self| matches!(it.width, 8 | 16) && it.lowest.is_multiple_of(it.width);
            return Self::converted(function, value)
                .filter(|it| it.is_exact() && (it.addend != 0.0 || !is_whole(it)));
        };
        let (mut field, addend) = (Self::converted(function, a)?, Type::F32.to_f64(function.constant(b)?));
        field.addend += if op == Op::Add { addend } else { -addend };
        // A small multiple of 2^-16 takes part in no sum here that an `f64` rounds.
        Some(field).filter(|it| addend.abs() < 65536.0 && (addend * 65536.0).fract() == 0.0 && it.is_exact())
    }

    fn converted(function: &Function, value: Value) -> Option<Self> {
        let (Op::Convert(Type::F32), ty @ (Type::U32 | Type::I32), [integer, ..]) =
            function[value].as_apply()?
        else {
            return None;
        };
        let integer = uncast(function, integer);
        let moved = |op, sign: f64| {
            with_constant(function, integer, op).map(|(it, by)| (it, sign * f64::from(by as i32)))
        };
        let (bits, addend) = moved(Op::Sub, -1.0).or_else(|| moved(Op::Add, 1.0)).unwrap_or((integer, 0.0));
        let field = Self { addend, ..Self::field(function, uncast(function, bits))? };
        // Nothing may wrap, and the conversion must be exact.
        (field.width <= 16
            && addend.abs() < 65536.0
            && (ty.is_signed() || (addend >= 0.0 && !field.is_signed)))
            .then_some(field)
    }

    fn field(function: &Function, bits: Value) -> Option<Self> {
        let at = |word, lowest, width, is_signed| Self { word, lowest, width, is_signed, addend: 0.0 };
        if let Some((shifted, mask)) = with_constant(function, bits, Op::And) {
            let width = Some(mask.trailing_ones()).filter(|&it| it > 0 && it == mask.count_ones())?;
            let shift =
                with_constant(function, uncast(function, shifted), Op::Shr).filter(|it| it.1 + width <= 32);
            let (word, lowest) = shift.unwrap_or((shifted, 0));
            return Some(at(word, lowest, width, false));
        }
        let (raised, down) = with_constant(function, bits, Op::Shr)?;
        let shift = with_constant(function, uncast(function, raised), Op::Shl).filter(|it| it.1 <= down);
        let (word, up) = shift.unwrap_or((raised, 0));
        Some(at(word, down - up, 32 - down, function[bits].ty.is_signed()))
    }

    /// The word's shift, a mask for that, and the bits to flip: an exponent, and a signed field's highest.
    fn layout(self) -> (u32, u32, u32) {
        // The fields of a word share their shifts, and in its two halves their exponents.
        let shift = if self.lowest + self.width <= FRACTION_BITS.min(16 + self.width - 1) {
            0
        } else {
            self.lowest.min(16)
        };
        let lowest = self.lowest - shift;
        let sign = u32::from(self.is_signed) << (lowest + self.width - 1);
        (shift, ((1 << self.width) - 1) << lowest, ((1 << (FRACTION_BITS - lowest)) as f32).to_bits() | sign)
    }

    fn subtrahend(self) -> f64 {
        f64::from(f32::from_bits(self.layout().2)) - self.addend
    }

    fn is_exact(self) -> bool {
        f64::from(self.subtrahend() as f32) == self.subtrahend()
    }
}
