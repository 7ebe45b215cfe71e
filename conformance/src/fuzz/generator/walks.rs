//! Aims at the passes on loops: indices that follow a counter, or that a loop halves or masks.

use twinlane::ir::internal::Type;

use super::array::{Array, Role};
use super::local::{Kind, Traits};
use super::state::Generator;
use super::vectors::converted;

impl Generator {
    /// A loop in steps of one, whose accesses stay in bounds for some invocations, and for others leave or wrap.
    pub(super) fn walking_loop(&mut self) {
        let is_walked = |array: &&Array| self.is_open(array) || self.is_flagged_anywhere(array);
        let arrays = (0..self.dice.between(1, 2))
            .filter_map(|_| self.dice.among(self.arrays.iter().filter(is_walked)));
        let arrays: Vec<Array> = arrays.cloned().collect();
        let Some(first) = arrays.first() else { return };
        let start = match self.dice.below(6) {
            0 => self.under(3),
            1 => format!("{} - {}", u32::MAX, self.under(14)),
            2 => format!("len({}) - {}", first.name, self.under(12)),
            _ => "u32(0)".to_owned(),
        };
        let start = self.pin(Type::U32, Traits::default(), &start);
        let end = match self.dice.below(6) {
            0 => format!("min({}, sat_add({start}, 12))", self.length_near(first)),
            1 => format!("sat_add({start}, {})", self.under(13)),
            2 => format!("min({}, sat_add({start}, 12))", self.under(13)),
            _ => format!("{start} + {}", self.under(13)),
        };
        let bases: Vec<String> = arrays.iter().map(|array| self.walk_base(array, &start)).collect();
        let counter = self.declare(Type::U32, Traits::default(), Kind::Protected);
        self.line(format!("{}for {counter} in {start}..{end} {{", self.unroll()));
        self.lean_loop_body(|this| {
            for (array, base) in arrays.iter().zip(bases) {
                this.step_on(array, &this.walk(&counter, &base), &counter);
            }
        });
        self.locals.pop();
    }

    /// A number under `limit` that differs between invocations.
    pub(super) fn under(&self, limit: u32) -> String {
        format!("({} >> 9) % {limit}", self.noise(Type::U32, self.anywhere()))
    }

    /// What takes a counter from `start` to somewhere near an end of `array`.
    fn walk_base(&mut self, array: &Array, start: &str) -> String {
        let first = match self.dice.below(3) {
            0 => format!("len({}) - {}", array.name, self.under(14)),
            1 => format!("{} - 3", self.under(8)),
            _ => self.under(array.length + 1),
        };
        self.pin(Type::U32, Traits::default(), &format!("{first} - {start}"))
    }

    fn walk(&self, counter: &str, base: &str) -> String {
        let small = self.dice.between(1, 4);
        let scale = self.dice.pick(&[small.to_string(), self.builtin("num_workgroups.x")]);
        match self.dice.below(12) {
            0 | 1 => counter.to_owned(),
            2 => format!("{counter} + {small}"),
            3 => format!("{counter} - {small}"),
            4 => format!("{base} + {counter} + {small}"),
            5 => format!("{counter} * {scale} + {base}"),
            6 => format!("({base} + {counter}) * {scale} - {small}"),
            7 => format!("(({counter} - {small}) << {scale}) + {base}"),
            8 => format!("{counter} + {base}"),
            _ => format!("{base} + {counter}"),
        }
    }

    fn step_on(&mut self, array: &Array, index: &str, counter: &str) {
        let (ty, element) = (array.element.value_type(), self.at(array, index, self.anywhere()));
        match &array.role {
            Role::Flagged(value) => self.line(format!("{element} = {value};")),
            Role::Private if self.dice.one_in(2) => {
                self.line(format!("{element} = {};", converted(ty, &format!("{counter} & 15"))))
            }
            _ if self.dice.one_in(8) => {
                let check = format!("{counter} {} {}", self.comparison(), self.length_near(array));
                self.observe(Type::BOOL, &format!("({check} && {})", self.is_not_zero(&element, ty)));
            }
            _ => self.observe(ty, &element),
        }
    }

    /// A variable that each round of a loop keeps under about an array's length, or nearly does.
    pub(super) fn wandering_index(&mut self) {
        let Some(array) = self.dice.among(self.arrays.iter().filter(|array| self.is_open(array))).cloned()
        else {
            return;
        };
        let limit = (array.length + self.dice.below(2)).max(1);
        let start = self.dice.pick(&[format!("u32({})", limit - 1), self.under(limit), "u32(1)".to_owned()]);
        let index = self.declare(Type::U32, Traits::default(), Kind::Protected);
        self.line(format!("var {index} = {start};"));
        let counter = self.fresh_name("round");
        self.line(format!("for {counter} in 0..{} {{", self.under(7)));
        self.lean_loop_body(|this| {
            this.observe(array.element.value_type(), &this.at(&array, &this.nudged(&index), this.anywhere()));
            for _ in 0..this.dice.between(1, 2) {
                let stride = this.under(5);
                let next = this.dice.pick(&[
                    format!("{index} / 2"),
                    format!("{index} >> 1"),
                    format!("{index} * 2"),
                    format!("{index} - 1"),
                    format!("({index} + {stride}) & {}", limit.next_power_of_two() - 1),
                    format!("({index} + {stride}) % {limit}"),
                    format!("min({index} + {stride}, {limit})"),
                ]);
                this.line(format!("{index} = {next};"));
            }
        });
        self.observe(Type::BOOL, &format!("({index} {} {})", self.comparison(), limit - 1));
    }
}
