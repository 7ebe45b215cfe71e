//! Aims at shared arrays that need no zeroing: they are written whole, or nearly so, before a barrier.

use twinlane::ir::internal::Type;

use super::array::Array;
use super::state::Generator;

impl Generator {
    /// No two invocations store to one element. The array must be frozen after the barrier that this ends with.
    pub(super) fn fill_tile(&mut self, array: &Array) {
        if self.dice.one_in(8) {
            return self.fill_between_reads(array);
        }
        let (ty, name, counter) = (array.element.value_type(), &array.name, self.fresh_name("at"));
        let (local, size, place) = (&self.ids.local, &self.ids.group_size, self.anywhere());
        let store = |index: &str| format!("{} = {};", self.at(array, index, place), self.noise(ty, place));
        let (own, end) = (store(local), self.nudged(&format!("len({name})")));
        let chance = self.noise(Type::BOOL, place);
        let exit = match self.dice.below(6) {
            0 => format!("if {chance} {{ {}; }} ", self.dice.pick(&["break", "continue"])),
            _ => String::new(),
        };
        let fill = match self.dice.below(10) {
            0 => store(&self.nudged(local)),
            1 => format!("{own} {}", store(&format!("{local} + {size}"))),
            2 => format!("if {local} {} {end} {{ {own} }}", self.comparison()),
            3 => format!("if {local} < {end} {{ }} else {{ {own} }}"),
            4 => format!("if {chance} {{ {own} }}"),
            5 => {
                let rounds = self.dice.pick(&[1, 2, 2]);
                format!(
                    "for {counter} in 0..{rounds} {{ {exit}{} }}",
                    store(&format!("{local} * 2 + {counter}"))
                )
            }
            6..=8 => format!("for {counter} in {local}..{end} step {size} {{ {exit}{} }}", store(&counter)),
            _ => own,
        };
        self.line(fill);
        self.line("barrier();");
        let index = match self.dice.below(3) {
            0 => format!("len({name}) - 1 - {}", self.ids.local),
            1 => format!("{} * 2 + {}", self.ids.local, self.dice.below(2)),
            _ => self.nudged(&self.ids.local),
        };
        self.observe(ty, &self.at(array, &index, self.anywhere()));
    }

    /// The first round reads what only the second writes.
    fn fill_between_reads(&mut self, array: &Array) {
        let (ty, name, counter) = (array.element.value_type(), &array.name, self.fresh_name("at"));
        let (local, value) = (self.ids.local.clone(), self.noise(ty, self.anywhere()));
        self.line(format!("for {counter} in 0..2 {{"));
        let fill = |this: &mut Self| {
            let index = format!("{counter} * {} + {local}", this.ids.group_size);
            this.line(format!("{} = {value};", this.at(array, &index, this.anywhere())));
            this.line("barrier();");
            this.observe(ty, &this.at(array, &format!("len({name}) - 1 - {local}"), this.anywhere()));
            this.line("barrier();");
        };
        self.scope(fill, |_| {});
        self.line("}");
    }
}
