//! Literals and test data, which lean to the edges of each type.

use twinlane::ir::DataType;
use twinlane::ir::internal::{Constant, Type};

use super::state::Generator;
use super::vectors::from_parts;

/// A literal with its suffix.
pub(super) fn typed(ty: Type, bits: u64) -> String {
    let constant = Constant { ty, bits };
    match ty {
        Type::BOOL => constant.to_string(),
        _ if ty.is_float() => format!("{constant}_{ty}"),
        _ => format!("{constant}{ty}"),
    }
}

impl Generator {
    pub(super) fn edge_bits(&self, ty: Type) -> u64 {
        if ty.is_float() {
            return self.float_bits(ty);
        }
        let dice = &self.dice;
        let nudge = i128::from(dice.pick(&[-1, 0, 0, 1]));
        ty.wrap(match dice.below(8) {
            0..=2 => dice.below(10).into(),
            3 => dice.pick(&[0, -1, -2, ty.sign_bit().into(), i128::from(ty.sign_bit()) - 1]) + nudge,
            4 => dice.pick(&[16, 32, 64, 128, 256, 1 << 16, 1 << 31, 1 << 32]) + nudge,
            5 => dice.pick(&[1, 1, -1]) * (1 << dice.below(ty.width())) + nudge,
            _ => dice.draw().into(),
        })
    }

    pub(super) fn literal(&self, ty: Type) -> String {
        if ty.is_vector() {
            let words = || self.literal(Type::U32.vector(ty.lanes()));
            return match ty.lane() {
                Type::BOOL => format!("({} < {})", words(), words()),
                lane if self.dice.one_in(4) => format!("{ty}({})", self.literal(lane)),
                lane => from_parts(ty, || Constant { ty: lane, bits: self.edge_bits(lane) }.to_string()),
            };
        }
        let bits = self.edge_bits(ty);
        match self.dice.below(8) {
            0 if ty.is_integer() && ty.to_i128(bits) >= 0 => format!("{bits:#x}{ty}"),
            1 => format!("{ty}({})", Constant { ty, bits }),
            _ => typed(ty, bits),
        }
    }

    /// Literals with no suffix, for a place that gives them the type `ty`.
    pub(super) fn untyped(&self, ty: Type) -> String {
        let literal = || Constant { ty, bits: self.edge_bits(ty) };
        match self.dice.below(6) {
            0 if ty.is_integer() => {
                format!("({} {} {})", literal(), self.dice.pick(&["+", "-", "*", "/", "%", "^"]), literal())
            }
            0 if ty.is_float() => self.dice.below(100).to_string(),
            _ => literal().to_string(),
        }
    }

    /// A literal that a scalar element holds as it is.
    pub(super) fn stored_literal(&self, element: DataType) -> String {
        let (ty, bytes) = (element.value_type(), &mut [0; 8][..element.size_bytes()]);
        element.store(self.edge_bits(ty), bytes);
        Constant { ty, bits: element.load(bytes) }.to_string()
    }

    /// What a test sets a buffer to.
    pub(super) fn data(&self, element: DataType, length: u32) -> String {
        let (ty, length) = (element.value_type(), length * element.lanes() as u32);
        let literal = || self.stored_literal(element.lane());
        match self.dice.below(12) {
            0 if length <= 128 && ty != Type::BOOL => format!("range({length})"),
            1 => format!("[{}; {length}]", literal()),
            2.. if length <= 48 => {
                let literals: Vec<String> = std::iter::repeat_with(literal).take(length as usize).collect();
                format!("[{}]", literals.join(", "))
            }
            _ => format!("random({length}, seed {})", self.dice.below(1000)),
        }
    }
}
