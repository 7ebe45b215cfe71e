//! Aims at `drop_flags`: searches that set a flag and a result and leave, or that nearly do.

use twinlane::ir::internal::Type;

use super::local::{Kind, Traits};
use super::state::Generator;

impl Generator {
    pub(super) fn search(&mut self) {
        let (ty, place) = (self.some_type(), self.anywhere().shallow());
        let (first, kept) = (self.value(ty, place), self.pin(ty, Traits::default(), &self.value(ty, place)));
        let [result, found] = [ty, Type::BOOL].map(|ty| self.declare(ty, Traits::default(), Kind::Protected));
        let start = if self.dice.one_in(8) { self.noise(Type::BOOL, place) } else { "false".to_owned() };
        self.line(format!("var {result} = {first}; var {found} = {start};"));
        let counter = self.fresh_name("at");
        self.line(format!("{}for {counter} in 0..{} {{", self.unroll(), self.under(5)));
        let fill = |this: &mut Self| {
            let is_hit = || format!("({} + {counter}) % 3 == 0", this.under(7));
            let (set, flag) = (format!("{result} = {};", this.noise(ty, place)), format!("{found} = true;"));
            let near_miss = match this.dice.below(12) {
                0 => format!("if {} {{ {flag} break; }}", is_hit()),
                1 => format!("if {} {{ {set} break; }}", is_hit()),
                2 => format!("if {} {{ {set} }}", is_hit()),
                3 => format!("if {} {{ break; }}", is_hit()),
                4 => format!("if {} {{ {found} = false; }}", is_hit()),
                _ => String::new(),
            };
            let leave = if this.dice.one_in(6) { "" } else { "break; " };
            this.line(format!("if {} {{ {set} {flag} {leave}}} {near_miss}", is_hit()));
            if this.dice.one_in(8) {
                this.observe(ty, &result);
            }
        };
        self.scope(fill, |_| {});
        self.line("}");
        if self.dice.one_in(8) {
            self.observe(ty, &result);
        }
        let fallback = if self.dice.one_in(4) { self.value(ty, place) } else { kept };
        self.line(format!("if !{found} {{ {result} = {fallback}; }}"));
        self.observe(ty, &result);
    }
}
