//! Aims at range analysis: indices and comparisons that are just inside, or just outside, what can be proved.

use twinlane::ir::internal::{Op, Slot, Type};

use super::array::Array;
use super::literal::typed;
use super::local::Traits;
use super::state::Generator;
use super::value::{Place, spell};

/// An expression with the values that it can have, or at least the extreme ones, ascending.
struct Ranged {
    text: String,
    values: Vec<i128>,
}

impl Generator {
    fn ranged(&self, ty: Type, place: Place) -> Ranged {
        let is_numeric = |(op, from): &(Op, Type)| {
            from.is_integer()
                && !from.is_vector()
                && !op.is_group()
                && !op.info().operands.contains(&Slot::Fixed(Type::BOOL))
        };
        let operation = self.dice.among(self.operations_giving(ty).filter(is_numeric));
        let Some((op, from)) = operation.filter(|_| place.depth > 0) else { return self.narrow(ty, place) };
        let slots = op.info().operands.iter().map(|slot| slot.resolve(from));
        let mut combinations = vec![[0; 3]];
        let mut texts = Vec::new();
        for (at, ty) in slots.enumerate() {
            let Ranged { text, values } =
                self.ranged(ty, if at == 0 { place.deeper() } else { place.shallow() });
            let with = |mut operands: [u64; 3], value: i128| {
                operands[at] = ty.wrap(value);
                operands
            };
            let extended = combinations
                .iter()
                .flat_map(|&earlier| values.iter().map(move |&value| with(earlier, value)));
            combinations = extended.collect();
            texts.push(text);
        }
        let mut values: Vec<i128> =
            combinations.into_iter().map(|operands| ty.to_i128(op.evaluate(from, operands))).collect();
        values.sort_unstable();
        values.dedup();
        if values.len() > 8 {
            values.drain(4..values.len() - 4);
        }
        Ranged { text: spell(op, &texts), values }
    }

    /// A value with so few possibilities that the invocations try them all.
    fn narrow(&self, ty: Type, place: Place) -> Ranged {
        let dice = &self.dice;
        if let Some(load) = self.packed_load(ty, place).filter(|_| dice.one_in(3)) {
            return load;
        }
        let noise = format!("({} >> {})", self.noise(Type::U32, place), dice.between(9, 20));
        let axis = dice.pick(&[0, 0, 1, 2]);
        let of_axis = |name: &str| self.builtin(&format!("{name}.{}", ["x", "y", "z"][axis]));
        let (word, values): (String, Vec<u32>) = match dice.below(8) {
            0 => {
                let bits = self.edge_bits(ty);
                return Ranged { text: typed(ty, bits), values: vec![ty.to_i128(bits)] };
            }
            1 if place.traits.varies() => (of_axis("lid"), vec![0, self.launch.size[axis] - 1]),
            2 => (of_axis(dice.pick(&["wid", "num_workgroups"])), vec![0, 1]),
            3 => (format!("{}({noise} & 1)", dice.pick(&["ctz", "clz"])), vec![0, 31, 32]),
            4 | 5 => {
                let count = dice.between(2, 5);
                (format!("({noise} % {count})"), (0..count).collect())
            }
            _ => {
                let mask = dice.pick(&[1, 3, 3, 5, 6, 7]);
                (format!("({noise} & {mask})"), (0..8).filter(|value| value & !mask == 0).collect())
            }
        };
        let offset = match dice.below(6) {
            0 => self.edge_bits(ty),
            1 | 2 => ty.wrap(i128::from(dice.below(7)) - if ty.is_signed() { 5 } else { 0 }),
            _ => 0,
        };
        let mut values: Vec<i128> = values
            .into_iter()
            .map(|value| ty.to_i128(ty.wrap(i128::from(value) + i128::from(offset))))
            .collect();
        values.sort_unstable();
        let converted = if ty == Type::U32 { word } else { format!("{ty}({word})") };
        let text = if offset == 0 { converted } else { format!("({converted} + {})", typed(ty, offset)) };
        Ranged { text, values }
    }

    fn packed_load(&self, ty: Type, place: Place) -> Option<Ranged> {
        let is_packed = |array: &&Array| array.element.is_packed() && array.element.value_type() == ty;
        let array =
            self.dice.among(self.arrays.iter().filter(is_packed).filter(|it| !it.space.is_writable()))?;
        let count = 1 << (8 * array.element.size_bytes());
        let least = if ty.is_signed() { -count / 2 } else { 0 };
        Some(Ranged { text: self.spread_over(array, place), values: vec![least, least + count - 1] })
    }

    /// Compares a value with the least or the greatest that it can be.
    pub(super) fn at_the_edge(&self, place: Place) -> String {
        let ty = self.some_integer_type();
        let Ranged { text, values } =
            self.ranged(ty, Place { depth: self.dice.pick(&[0, 1, 1, 2]), ..place });
        let edge = self.dice.pick(&[values[0], values[values.len() - 1]]);
        format!("({text} {} {})", self.comparison(), typed(ty, ty.wrap(edge)))
    }

    /// An index that is often the last of `array`, and often one more.
    pub(super) fn index(&self, array: &Array, place: Place) -> String {
        let dice = &self.dice;
        let length = self.length_near(array);
        let word = || self.word(place);
        match dice.below(14) {
            0 => length,
            1 => array.length.saturating_sub(dice.below(3)).to_string(),
            2..=4 => format!("{} % {length}", word()),
            5 => format!("min({}, {length})", word()),
            6 => format!("{} & {}", word(), (array.length + dice.below(2)).next_power_of_two() - 1),
            7 => format!("{} >> {}", word(), 32 - array.length.max(2).ilog2() - dice.below(2)),
            8 | 9 => {
                let Ranged { text, values } = self.ranged(Type::U32, Place { depth: dice.below(2), ..place });
                let shift = i128::from(array.length) - i128::from(dice.below(2)) - values[values.len() - 1];
                format!("{text} {} {}", if shift < 0 { "-" } else { "+" }, shift.unsigned_abs() as u32)
            }
            10 | 11 if place.traits.varies() => self.nudged(dice.pick(&[&self.ids.global, &self.ids.local])),
            _ => word(),
        }
    }

    /// About the length of `array`, or that of another.
    pub(super) fn length_near(&self, array: &Array) -> String {
        match self.dice.below(6) {
            0 => self.some_len(),
            1 => typed(Type::U32, array.length.into()),
            _ => self.nudged(&format!("len({})", array.name)),
        }
    }

    pub(super) fn nudged(&self, value: &str) -> String {
        match self.dice.below(5) {
            0 => format!("({value} + 1)"),
            1 => format!("({value} - 1)"),
            _ => value.to_owned(),
        }
    }

    /// An access under a check that is right, or nearly so.
    pub(super) fn checked_access(&mut self) {
        let Some(array) = self.dice.among(self.arrays.iter().filter(|array| self.is_open(array))).cloned()
        else {
            return;
        };
        let near_the_end =
            format!("len({}) - 2 + {} % 5", array.name, self.noise(Type::U32, self.anywhere()));
        let index = match self.dice.below(3) {
            0 => format!("u32({})", self.index(&array, self.anywhere())),
            1 => self.ids.global.clone(),
            _ => near_the_end,
        };
        let index = self.pin(Type::U32, Traits::default(), &index);
        let check = self.ordered(&self.nudged(&index), &self.length_near(&array));
        let element = self.at(&array, &self.nudged(&index), self.anywhere());
        let ty = array.element.value_type();
        match self.dice.below(4) {
            0 => self.observe(ty, &format!("select({check}, {element}, {})", self.literal(ty))),
            1 => {
                let lazy = self.dice.pick(&["&&", "||"]);
                self.observe(Type::BOOL, &format!("({check} {lazy} {})", self.is_not_zero(&element, ty)));
            }
            _ => self.on_both_sides(&check, |this| this.observe(ty, &element)),
        }
    }

    /// Compares two close values, and asks again where the answer is known.
    pub(super) fn relation(&mut self) {
        let (ty, place) = (self.some_integer_type(), self.anywhere().shallow());
        let first = if self.dice.one_in(2) { self.narrow(ty, place).text } else { self.value(ty, place) };
        let first = self.pin(ty, Traits::default(), &first);
        let second = match self.dice.one_in(2) {
            true => self.narrow(ty, place).text,
            false => format!("{first} + {ty}({} % 3) - 1", self.noise(Type::U32, place)),
        };
        let second = self.pin(ty, Traits::default(), &second);
        let question = |this: &Self| {
            let is_binary = |(op, from): &(Op, Type)| *from == ty && op.info().operands == [Slot::T; 2];
            let operands = [first.clone(), this.dice.pick(&[second.clone(), this.narrow(ty, place).text])];
            match this.dice.among(this.operations_giving(ty).filter(is_binary)) {
                Some((op, _)) if this.dice.one_in(2) => {
                    this.ordered(&spell(op, &operands), this.dice.pick(&[&first, &second]))
                }
                _ => this.ordered(&first, &second),
            }
        };
        let check = match self.dice.below(4) {
            0 => format!("{} {} {}", question(self), self.dice.pick(&["&&", "||", "&", "|"]), question(self)),
            _ => self.ordered(&first, &second),
        };
        self.on_both_sides(&check, |this| this.observe(Type::BOOL, &question(this)));
    }

    fn ordered(&self, a: &str, b: &str) -> String {
        let (a, b) = self.dice.pick(&[(a, b), (a, b), (b, a)]);
        format!("{}({a} {} {b})", if self.dice.one_in(6) { "!" } else { "" }, self.comparison())
    }

    /// Writes `probe` where `check` holds, perhaps where it does not, and perhaps where the two meet again.
    fn on_both_sides(&mut self, check: &str, probe: impl Fn(&mut Self)) {
        self.line(format!("if {check} {{"));
        self.block(Traits::default(), &probe);
        if self.dice.one_in(2) {
            self.line("} else {");
            self.block(Traits::default(), &probe);
        }
        self.line("}");
        if self.dice.one_in(2) {
            probe(self);
        }
    }
}
