//! Statements that make tiles, change them, and pass them through memory.

use twinlane::ir::internal::Type;

use super::Writer;
use crate::fuzz::Feature;

impl Writer {
    /// Every tile that `write` declares is stored at the end.
    pub(super) fn block(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = self.tiles.len();
        write(self);
        for (name, ty, _) in self.tiles.split_off(outer) {
            self.observe(&name, ty);
        }
    }

    /// `head { ... }`, where `counter` is in scope too.
    pub(super) fn nest(&mut self, head: String, counter: Option<String>, write: impl FnOnce(&mut Self)) {
        let outer = self.counters.len();
        if head == "else" {
            self.body.pop();
            self.body += " else {\n";
        } else {
            self.line(format!("{head} {{"));
        }
        self.counters.extend(counter);
        self.depth += 1;
        self.block(write);
        self.depth -= 1;
        self.counters.truncate(outer);
        self.line("}");
    }

    pub(super) fn declare(&mut self, ty: Type, value: &str, is_variable: bool) -> String {
        let name = self.fresh_name("t");
        self.line(format!("{} {name} = {value};", if is_variable { "var" } else { "let" }));
        self.tiles.push((name.clone(), ty, is_variable));
        name
    }

    fn new_tile(&mut self, is_variable: bool) -> (String, Type) {
        let ty = self.dice.among(self.tiles.iter().map(|it| it.1)).filter(|_| self.dice.one_in(2));
        let ty = ty.unwrap_or_else(|| self.any_type());
        let value = self.value(ty, self.dice.between(1, if self.is_small { 2 } else { 3 }));
        (self.declare(ty, &value, is_variable), ty)
    }

    fn assignment(&mut self) {
        let Some((name, ty, _)) = self.dice.among(self.tiles.iter().filter(|it| it.2).cloned()) else {
            return;
        };
        let adds = !ty.is_packed() && ty.lane() != Type::BOOL && self.dice.one_in(2);
        let value = self.value(ty, self.dice.between(1, 2));
        self.line(format!("{name} {}= {value};", if adds { "+" } else { "" }));
    }

    pub(super) fn maybe_leave_loop(&mut self) {
        if self.may(Feature::LoopExits) && self.dice.one_in(6) {
            let condition = self.condition();
            self.line(format!("if {condition} {{ {}; }}", self.dice.pick(&["break", "continue"])));
        }
    }

    pub(super) fn unroll(&self) -> &'static str {
        if self.may(Feature::Unrolls) && self.dice.one_in(6) {
            self.dice.pick(&["unroll ", "unroll(2) "])
        } else {
            ""
        }
    }

    pub(super) fn statement(&mut self) {
        let (choice, counter) = (self.dice.below(if self.depth < 3 { 10 } else { 5 }), self.fresh_name("i"));
        let (name, ty) = self.new_tile(choice >= 4);
        let body = |writer: &mut Self| {
            writer.assignment();
            if writer.dice.one_in(3) {
                writer.statement();
            }
        };
        let round = |writer: &mut Self| {
            body(writer);
            writer.maybe_leave_loop();
            writer.assignment();
        };
        match choice {
            2 => {
                let (place, element) = self.observe(&name, ty);
                let again = format!("load_tile<{}, {}>({place})", ty.columns(), ty.rows());
                self.declare(element.tile(ty.columns(), ty.rows()), &again, false);
            }
            3 if self.depth == 1
                && self.may(Feature::Shared)
                && (self.may(Feature::PackedArrays) || !ty.is_packed()) =>
            {
                self.through_shared(&name, ty)
            }
            4 => self.assignment(),
            5 | 6 if self.may(Feature::ForLoops) => {
                let head =
                    format!("{}for {counter} in 0..{}", self.unroll(), self.number(self.dice.below(4)));
                self.nest(head, Some(counter), round);
            }
            7 if self.may(Feature::WhileLoops) => {
                let rounds = self.number(self.dice.below(4));
                self.line(format!("var {counter} = {rounds};"));
                self.nest(format!("while {counter} > 0"), Some(counter.clone()), |writer| {
                    writer.line(format!("{counter} -= 1;"));
                    round(writer);
                });
            }
            8 | 9 if self.may(Feature::Branches) => {
                let head = format!("if {}", self.condition());
                self.nest(head, None, body);
                if choice == 9 {
                    self.nest("else".into(), None, body);
                }
            }
            _ => {}
        }
    }

    /// Invocations and tiles take turns at a shared array, with only the barriers that the tiles bring.
    fn through_shared(&mut self, tile: &str, ty: Type) {
        let (name, (at, matrix), element) = (self.fresh_name("s"), self.place(ty), ty.lane());
        let (length, wide) = (matrix.end().max(self.invocations), element.widened());
        let place = format!("{name}, {at}, {}", self.extent(matrix, None));
        let load = format!("load_tile<{}, {}>({place})", ty.rows(), ty.columns());
        self.line(format!("shared {name}: {element}[{length}];"));
        let fill = format!("{name}[own] = {wide}(own * 3 + group);");
        self.line(&fill);
        if self.dice.one_in(2) {
            self.declare(ty, &load, false);
            self.line(&fill);
        }
        self.line(format!("store_tile({place}, {tile});"));
        let (output, kept, start) = self.region(wide, self.invocations * self.grid[0] * self.grid[1]);
        let index = format!("{start} + group * {} + own", self.invocations);
        self.line(format!("{output}[{index}] = {}({name}[(own * 5 + 1) % {length}]);", kept.widened()));
        self.declare(ty, &load, false);
    }
}
