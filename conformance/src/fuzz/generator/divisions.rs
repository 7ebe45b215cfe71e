//! Aims at division by multiplying, which is most easily wrong just beside a large multiple of the divisor.

use twinlane::ir::internal::Type;

use super::literal::typed;
use super::state::Generator;

impl Generator {
    pub(super) fn division(&mut self) {
        let place = self.anywhere().shallow();
        let (ty, divisor) = if self.dice.one_in(2) {
            (Type::U32, self.host_value(self.dice.below(3)))
        } else {
            let ty = self.some_integer_type();
            let small = i128::from(self.dice.between(3, 1000)) * self.dice.pick(&[1, 1, -1]);
            (ty, typed(ty, self.dice.pick(&[self.edge_bits(ty), ty.wrap(small)])))
        };
        let mut dividend = self.dice.pick(&[self.noise(ty, place), self.value(ty, place)]);
        if self.dice.one_in(2) {
            let nudge = format!("{ty}({})", self.noise(Type::BOOL, place));
            dividend = format!("({dividend} / {divisor} * {divisor} - {nudge})");
        }
        self.observe(ty, &format!("({dividend} {} {divisor})", self.dice.pick(&["/", "%"])));
    }

    /// A `u32` that the host can work out, although it may wrap or divide by zero.
    fn host_value(&self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            let parameter = self.dice.among(self.parameters().filter(|local| local.ty == Type::U32));
            return match parameter {
                Some(parameter) if !self.dice.one_in(3) => parameter.name.clone(),
                _ => self.some_len(),
            };
        };
        let (left, right) =
            (self.host_value(depth), self.dice.pick(&[self.host_value(0), self.literal(Type::U32)]));
        match self.dice.pick(&["+", "-", "*", "/", "%", "min", "max"]) {
            name @ ("min" | "max") => format!("{name}({left}, {right})"),
            operator => format!("({left} {operator} {right})"),
        }
    }
}
