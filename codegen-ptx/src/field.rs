//! Fields of a word, as masks and shifts take them out.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::module::{Function, Value};

/// Some neighbouring bits of a word, as a number.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub word: Value,
    pub lowest: u32,
    pub width: u32,
    pub is_signed: bool,
}

/// The other operand and the constant, if an integer of 32 bits is `op` of those.
#[inline]
pub(crate) fn with_constant(function: &Function, value: Value, op: Op) -> Option<(Value, u32)> {
    let (found, Type::U32 | Type::I32, [a, b, _]) = function[value].as_apply()? else { return None };
    (found == op).then(|| Some((a, function.constant(b)? as u32)))?
}

/// The same bits, before any change between `u32` and `i32`.
pub(crate) fn uncast(function: &Function, mut value: Value) -> Value {
    for _ in 0..2 {
        if let Some((Op::Bitcast(_) | Op::Convert(_), Type::U32 | Type::I32, [bits, ..])) =
            function[value].as_apply()
        {
            value = bits;
        }
    }
    value
}

impl Field {
    /// The one that `bits` is, if any.
    #[inline]
    pub fn of(function: &Function, bits: Value) -> Option<Self> {
        if let Some((shifted, mask)) = with_constant(function, bits, Op::And) {
            let width = Some(mask.trailing_ones()).filter(|&it| it > 0 && it == mask.count_ones())?;
            let shift = with_constant(function, uncast(function, shifted), Op::Shr);
            let (word, lowest) = shift.filter(|it| it.1 <= 32 - width).unwrap_or((shifted, 0));
            return Some(Self { word, lowest, width, is_signed: false });
        }
        let (raised, down) = with_constant(function, bits, Op::Shr).filter(|it| it.1 < 32)?;
        let shift = with_constant(function, uncast(function, raised), Op::Shl);
        let (word, up) = shift.filter(|it| it.1 <= down).unwrap_or((raised, 0));
        Some(Self { word, lowest: down - up, width: 32 - down, is_signed: function[bits].ty.is_signed() })
    }

    /// Whether it is one of the word's bytes or halves.
    pub fn is_whole(self) -> bool {
        matches!(self.width, 8 | 16) && self.lowest.is_multiple_of(self.width)
    }
}
