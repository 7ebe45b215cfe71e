//! Turns a field of a word into a float with no conversion, and mostly with no shift.
//!
//! Under a float's exponent that gives its lowest bit a weight of one, a field is the float `2^k + field`. One
//! subtraction then takes away `2^k`, and any constant that the program adds to it. Only that step can round, and
//! it rounds the same number as the program does.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::build::rewrite;
use twinlane_lower::module::{Function, Globals, Opcode, Value};
use twinlane_lower::{OptLevel, drop_dead_code};

use crate::field::{Field, uncast, with_constant};

const FRACTION_BITS: u32 = 23;

/// The float `field + addend`.
#[derive(Clone, Copy)]
struct Unpacked {
    field: Field,
    addend: f64,
}

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    let converts = |opcode| matches!(opcode, Opcode::Apply(Op::Convert(Type::F32), Type::U32 | Type::I32));
    if !globals.has_floats() || globals.options.opt_level == OptLevel::O0 || !function.any(converts) {
        return;
    }
    let found: Vec<_> =
        function.iter().filter_map(|(value, _)| Some((value, Unpacked::of(function, value)?))).collect();
    if found.is_empty() {
        return;
    }
    rewrite(function, |mut rewriter| {
        let mut next = Value::new(0);
        for &(value, unpacked) in &found {
            rewriter.copy_all(next..value);
            rewriter.stand_for(value);
            let (shift, mask, bits) = unpacked.layout();
            let word = rewriter.term(unpacked.field.word).bits();
            let word = if shift == 0 { word } else { word >> i128::from(shift) };
            let biased = ((word & i128::from(mask)) ^ i128::from(bits)).bitcast(Type::F32);
            rewriter.replace(value, biased - unpacked.subtrahend());
            next = value + 1;
        }
        rewriter.copy_all(next..rewriter.old.end());
    });
    drop_dead_code(function, globals);
}

impl Unpacked {
    fn of(function: &Function, value: Value) -> Option<Self> {
        let (op @ (Op::Add | Op::Sub), Type::F32, [a, b, _]) = function[value].as_apply()? else {
            // By itself, a byte or a half takes no more as a conversion.
            return Self::converted(function, value)
                .filter(|it| it.is_exact() && (it.addend != 0.0 || !it.field.is_whole()));
        };
        let (mut unpacked, addend) = (Self::converted(function, a)?, Type::F32.to_f64(function.constant(b)?));
        unpacked.addend += if op == Op::Add { addend } else { -addend };
        // A small multiple of 2^-16 takes part in no sum here that an `f64` rounds.
        Some(unpacked)
            .filter(|it| addend.abs() < 65536.0 && (addend * 65536.0).fract() == 0.0 && it.is_exact())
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
        let field = Field::of(function, uncast(function, bits))?;
        // Nothing may wrap, and the conversion must be exact.
        (field.width <= 16
            && addend.abs() < 65536.0
            && (ty.is_signed() || (addend >= 0.0 && !field.is_signed)))
            .then_some(Self { field, addend })
    }

    /// The word's shift, a mask for that, and the bits to flip: an exponent, and a signed field's highest.
    fn layout(self) -> (u32, u32, u32) {
        let Field { lowest, width, is_signed, .. } = self.field;
        // The fields of a word share their shifts, and in its two halves their exponents.
        let shift = if lowest < 16 && lowest + width <= FRACTION_BITS { 0 } else { lowest.min(16) };
        let lowest = lowest - shift;
        let sign = u32::from(is_signed) << (lowest + width - 1);
        (shift, ((1 << width) - 1) << lowest, ((1 << (FRACTION_BITS - lowest)) as f32).to_bits() | sign)
    }

    fn subtrahend(self) -> f64 {
        f64::from(f32::from_bits(self.layout().2)) - self.addend
    }

    fn is_exact(self) -> bool {
        f64::from(self.subtrahend() as f32) == self.subtrahend()
    }
}
