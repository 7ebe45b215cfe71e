//! Loops that end within a dozen iterations, whatever the values.

use twinlane::ir::internal::Type;

use super::literal::typed;
use super::local::{Kind, Traits};
use super::state::{Flow, Generator};
use crate::fuzz::Feature;

impl Generator {
    pub(super) fn for_loop(&mut self) {
        let traits = self.some_traits();
        let (ty, place) = (self.some_integer_type(), self.place(traits).deeper());
        let array = self.dice.among(self.arrays.iter().filter(|array| self.is_open(array))).cloned();
        let array = array.filter(|_| ty == Type::U32 && self.dice.one_in(2));
        let (few, greatest) = (self.dice.between(1, 5), ty.limits().1);
        let mut step = match self.dice.below(6) {
            0 => format!(" step {}", self.dice.between(1, 3)),
            1 => format!(" step {} % 4", self.value(ty, place)),
            2 => format!(" step {}", self.placed(ty, place)),
            _ => String::new(),
        };
        let unroll = self.unroll();
        let (start, end) = match (self.dice.below(5), &array) {
            _ if !unroll.is_empty() && self.dice.one_in(2) => {
                (typed(ty, self.dice.below(2).into()), few.to_string())
            }
            (_, Some(array)) => {
                let start = format!("sat_sub(len({}), {few})", array.name);
                let end = format!("len({}){}", array.name, self.dice.pick(&["", "", " + 1"]));
                (
                    if array.length < 9 && array.has_known_len() {
                        self.dice.below(2).to_string()
                    } else {
                        start
                    },
                    end,
                )
            }
            (0, _) => (format!("{} % 3", self.value(ty, place)), format!("{} % 7", self.value(ty, place))),
            (1, _) => {
                let start = self.pin(ty, traits, &self.value(ty, place));
                (start.clone(), format!("{start} + {few}"))
            }
            (2, _) => {
                let start = format!("{greatest} - ({} & 7)", self.value(ty, place));
                (start, (greatest - i128::from(self.dice.below(2))).to_string())
            }
            (3, _) => {
                step = format!(" step max({}, {})", self.value(ty, place), greatest / 3);
                (self.value(ty, place), self.placed(ty, place))
            }
            _ => (typed(ty, self.dice.below(2).into()), few.to_string()),
        };
        let locals = self.locals.len();
        let counter = self.declare(ty, traits, Kind::Constant);
        self.line(format!("{unroll}for {counter} in {start}..{end}{step} {{"));
        self.loop_body(traits, |this| match array {
            Some(array) => this.observe(
                array.element.value_type(),
                &this.at(&array, &this.nudged(&counter), this.anywhere()),
            ),
            None if this.dice.one_in(2) => this.observe(Type::BOOL, &this.counter_check(&counter, ty)),
            None => this.observe(ty, &counter),
        });
        self.locals.truncate(locals);
    }

    /// What may stand before a `for`.
    pub(super) fn unroll(&self) -> String {
        match self.dice.below(4) {
            _ if !self.has(Feature::Unrolls) => String::new(),
            0 => String::new(),
            1 => format!("unroll({}) ", self.dice.pick(&[1, 2, 2, 3, 4, 8])),
            _ => "unroll ".to_owned(),
        }
    }

    fn counter_check(&self, counter: &str, ty: Type) -> String {
        let bound = i128::from(self.dice.below(6));
        format!(
            "({counter} {} {})",
            self.comparison(),
            self.dice.pick(&[bound, bound, ty.limits().1 - bound])
        )
    }

    pub(super) fn while_loop(&mut self) {
        let traits = self.some_traits();
        let start = format!("{} % 5", self.word(self.place(traits).shallow()));
        let fuel = self.declare(Type::U32, traits, Kind::Protected);
        self.line(format!("var {fuel} = {start};"));
        let place = self.place(traits).under(traits.same_in);
        let call = self.dice.one_in(2).then(|| self.call(Type::U32, place.deeper())).flatten();
        let condition = match self.dice.below(4) {
            _ if call.is_some() => format!("{} % 8 != 0 && {fuel} != 0", call.unwrap_or_default()),
            0 => "true".to_owned(),
            1 => format!("{fuel} > 0 && {}", self.condition(place)),
            2 => format!("{} & ({fuel} != 0)", self.condition(place)),
            _ => format!("{fuel} != 0"),
        };
        self.line(format!("while {condition} {{"));
        self.loop_body(traits, |this| {
            if condition == "true" {
                this.line(format!("if {fuel} == 0 {{ break; }}"));
            }
            this.line(format!("{fuel} -= 1;"));
        });
        self.observe(Type::U32, &fuel);
    }

    /// A body that is mostly short and straight enough to be unrolled.
    pub(super) fn lean_loop_body(&mut self, first: impl FnOnce(&mut Self)) {
        self.in_loop(Traits::default(), |this| {
            first(this);
            if this.dice.one_in(4) {
                this.line(format!("if {} {{", this.noise(Type::BOOL, this.anywhere())));
                this.block(Traits::default(), |_| {});
                this.line("}");
            }
        });
    }

    fn loop_body(&mut self, traits: Traits, first: impl FnOnce(&mut Self)) {
        self.in_loop(traits, |this| {
            first(this);
            this.statements(this.dice.between(1, 2));
            if this.has(Feature::LoopExits) && this.dice.one_in(2) {
                this.branch();
            }
            this.statements(this.dice.below(3));
        });
    }

    pub(super) fn in_loop(&mut self, traits: Traits, fill: impl FnOnce(&mut Self)) {
        let outer = self.flow;
        let must_converge = outer.must_converge.max(traits.same_in);
        self.flow =
            Flow { control: traits, exit: Some(traits), must_converge, loops: outer.loops + 1, ..outer };
        self.scope(fill, |this| {
            if this.dice.one_in(8) {
                this.perhaps_exit();
            }
        });
        self.flow = outer;
        self.line("}");
    }
}
