//! Writes functions. Each is made for the place of its first call, and `calls` finds others that suit it.

use std::mem::{replace, take};

use twinlane::ir::internal::{Space, Type};

use super::array::{Array, Role};
use super::callee::{Callee, Frame, Param};
use super::local::{Kind, Local, Span, Traits};
use super::state::{Flow, Generator, Ids};
use crate::fuzz::Feature;
use crate::reduce::outline::PADDING;

const MAX_DEPTH: u32 = 3;

/// A function's header, as it grows.
#[derive(Default)]
struct Head {
    generics: Vec<String>,
    spelt: Vec<String>,
    params: Vec<Param>,
}

impl Generator {
    /// Writes a function with statements of every kind, and calls it.
    pub(super) fn procedure(&mut self) {
        let depth = self.frame.map_or(1, |frame| frame.depth + 1);
        if depth > MAX_DEPTH || self.calls_left.get() == 0 {
            return self.binding();
        }
        let together = if self.dice.one_in(3) { Span::Invocation } else { self.together() };
        let span = |this: &Self| this.some_traits().same_in.min(together);
        let ty = self.dice.pick(&[Type::U32, Type::I32, Type::BOOL, self.some_type(), self.some_type()]);
        let result = (!self.dice.one_in(4)).then(|| (ty, span(self)));
        let owns_trace = result == Some((Type::U32, Span::Invocation)) && self.dice.one_in(2);

        let mut params: Vec<Param> =
            vec![Param::Id(|ids| &mut ids.noise), Param::Id(|ids| &mut ids.group_noise)];
        if !self.launch.is_flat() {
            params.extend([Param::Id(|ids| &mut ids.global), Param::Id(|ids| &mut ids.local)]);
        }
        params.extend((0..self.dice.below(3)).map(|_| Param::Value(self.some_type(), span(self))));
        params.extend(self.some_array_params(|_| true));
        let variables = self.visible().filter(|local| local.is_free()).map(|local| local.ty);
        let elements =
            self.arrays.iter().filter(|array| array.is_own()).map(|array| array.element.value_type());
        let types: Vec<Type> = variables.chain(elements).flat_map(|ty| [ty, ty, ty.lane()]).collect();
        params.extend(
            (0..self.dice.below(3)).filter_map(|_| self.dice.among(&types)).map(|&ty| Param::Var(ty)),
        );

        let loops = self.flow.loops.max(self.dice.pick(&[0, 0, 1, 2]));
        let callee =
            Callee { name: self.function_name(), params, result, together, loops, is_formula: false };
        let callee = self.define(callee, Frame { result, owns_trace, depth }, Self::procedure_body);
        self.call_statement(&callee);
    }

    fn procedure_body(&mut self) {
        for array in self.arrays.clone().iter().filter(|array| array.is_borrowed) {
            if array.is_writable() { self.write(array) } else { self.read(array) }
        }
        for Local { name, ty, .. } in self.visible().filter(|it| it.is_free()).cloned().collect::<Vec<_>>() {
            self.line(format!("{};", self.assignment(&name, ty, self.anywhere())));
        }
        self.budget += 1;
        self.statements(self.dice.between(1, 2));
        match self.dice.below(6) {
            0 => self.repeated_call(),
            1 | 2 if self.has(Feature::Shared) && self.is_converged() => self.between_barriers(),
            3 if self.has(Feature::Asserts) => self.assertion(),
            3..=5 if self.has(Feature::Subgroups) || self.has(Feature::WorkgroupOperations) => {
                self.group_operation()
            }
            _ => {}
        }
        if self.has(Feature::Returns) && self.dice.one_in(2) {
            self.early_return();
        }
        self.statements(self.dice.below(2));
        self.observe_since(self.constants.len(), self.arrays.len());
        if self.frame.is_some_and(|frame| frame.result.is_some()) || self.dice.one_in(4) {
            self.return_statement();
        }
    }

    /// A `return` under a condition, perhaps in a loop or two.
    fn early_return(&mut self) {
        let least = self.frame.and_then(|frame| frame.result).map_or(Span::Invocation, |result| result.1);
        let traits = Traits { same_in: self.some_traits().same_in.max(least), replayable: false };
        let loops = self.dice.below(3).min(2 - self.flow.loops);
        self.leave_from_loops(traits, loops);
    }

    fn leave_from_loops(&mut self, traits: Traits, loops: u32) {
        let place = self.place(traits).under(traits.same_in);
        let Some(loops) = loops.checked_sub(1) else {
            self.line(format!("if {} {{", self.condition(place)));
            let outer = replace(&mut self.flow.control, traits);
            self.scope(|_| {}, Self::return_statement);
            self.flow.control = outer;
            return self.line("}");
        };
        let (locals, end) = (self.locals.len(), self.word(place.shallow()));
        let counter = self.declare(Type::U32, traits, Kind::Protected);
        self.line(format!("{}for {counter} in 0..{end} % 4 {{", self.unroll()));
        self.in_loop(traits, |this| {
            this.observe(Type::U32, &counter);
            this.leave_from_loops(traits, loops);
            this.observe(Type::U32, "5");
        });
        self.locals.truncate(locals);
    }

    /// Writes a function that only works out a value. Its body takes every parameter to have all traits.
    pub(super) fn formula(&mut self) {
        let result = Some((self.dice.pick(&[Type::U32, Type::BOOL, self.some_type()]), Span::Workgroup));
        let mut params = vec![Param::Value(Type::U32, Span::Workgroup)];
        params.extend((0..self.dice.below(3)).map(|_| Param::Value(self.some_type(), Span::Workgroup)));
        params.extend(self.some_array_params(|array| !array.space.is_writable() && self.is_open(array)));
        let (name, together) = (self.function_name(), Span::Invocation);
        let callee = Callee { name, params, result, together, loops: 2, is_formula: true };
        self.define(callee, Frame { result, owns_trace: false, depth: 1 }, Self::formula_body);
    }

    fn formula_body(&mut self) {
        let Some((ty, _)) = self.frame.and_then(|frame| frame.result) else { return };
        let seed = self.locals[self.constants.len()].name.clone();
        self.ids.group_noise = self.pin(Type::U32, Traits::ALL, &format!("{seed} * 2654435761 + 1"));
        let place = self.place(Traits::ALL);
        let exit =
            |this: &Self| format!("if {} {{ return {}; }}", this.condition(place), this.placed(ty, place));
        match self.dice.below(4) {
            _ if !self.has(Feature::Returns) => {}
            0 => self.line(exit(self)),
            1 if !self.has(Feature::Light) => {
                let counter = self.declare(Type::U32, Traits::ALL, Kind::Protected);
                self.line(format!("for {counter} in 0..{seed} % 4 {{ {} }}", exit(self)));
                self.locals.pop();
            }
            _ => {}
        }
        let [first, second] = [(); 2].map(|()| self.placed(ty, place));
        match self.dice.one_in(4) {
            true => self.line(format!(
                "if {} {{ return {first}; }} else {{ return {second}; }}",
                self.condition(place)
            )),
            false => self.line(format!("return {first};")),
        }
    }

    /// Some of the arrays at hand, as a function would see them.
    fn some_array_params(&self, is_allowed: impl Fn(&Array) -> bool) -> Vec<Param> {
        let mut arrays: Vec<&Array> = self.arrays.iter().filter(|array| is_allowed(array)).collect();
        let mut params = Vec::new();
        for _ in 0..self.dice.pick(&[0, 1, 1, 2, 2, 3]).min(arrays.len()) {
            let array = arrays.remove(self.dice.among_latest(0..arrays.len()).unwrap_or_default());
            let mut seen = Array { is_borrowed: true, is_of_the_file: false, ..array.clone() };
            seen.is_read_only |= !array.space.is_writable() || !array.is_writable() && self.dice.one_in(2);
            if self.is_open(array) && array.space.is_writable() && self.dice.one_in(3) {
                // It then knows so little that any array will do.
                seen = Array { space: Space::Private, role: Role::Frozen, is_read_only: true, ..seen };
            }
            params.push(Param::Array(seen));
        }
        params
    }

    /// Writes the function among the file's items, with nothing in scope but its parameters and those items.
    fn define(&mut self, mut callee: Callee, frame: Frame, body: fn(&mut Self)) -> Callee {
        let control = Traits { same_in: callee.together, replayable: false };
        let flow = Flow { control, loops: callee.loops, ..Flow::START };
        let tables = self.arrays.iter().filter(|array| array.is_of_the_file).cloned().collect();
        let outer = (
            replace(&mut self.flow, flow),
            replace(&mut self.remaining, Span::Workgroup),
            self.frame.replace(frame),
            replace(&mut self.locals, self.constants.clone()),
            replace(&mut self.arrays, tables),
            take(&mut self.header.parameters),
            take(&mut self.body),
            self.ids.clone(),
        );
        let mut head = Head::default();
        if frame.owns_trace {
            self.ids.trace = self.fresh_name("mix");
            self.line(format!("var {} = 1;", self.ids.trace));
        } else if !callee.is_formula {
            self.ids.trace = self.fresh_name("mix");
            head.spelt.push(format!("{}: var u32", self.ids.trace));
            head.params.push(Param::Id(|ids: &mut Ids| &mut ids.trace));
        }
        take(&mut callee.params)
            .into_iter()
            .for_each(|param| self.receive(param, callee.is_formula, &mut head));
        let padding = self.padding();
        self.body += &padding;
        body(self);

        let generics =
            if head.generics.is_empty() { String::new() } else { format!("<{}>", head.generics.join(", ")) };
        let result = frame.result.map(|(ty, _)| format!(" -> {ty}")).unwrap_or_default();
        self.items +=
            &format!("fn {}{generics}({}){result} {{\n{}}}\n", callee.name, head.spelt.join(", "), self.body);
        (
            self.flow,
            self.remaining,
            self.frame,
            self.locals,
            self.arrays,
            self.header.parameters,
            self.body,
            self.ids,
        ) = outer;
        callee.params = head.params;
        self.callees.push(callee.clone());
        callee
    }

    /// Brings a parameter into scope.
    fn receive(&mut self, param: Param, is_formula: bool, head: &mut Head) {
        let name = self.fresh_name("arg");
        let may_be_generic = self.has(Feature::Generics) && self.dice.one_in(4);
        let mut spell = |ty: String, is_packed: bool| {
            if !may_be_generic || is_packed {
                return ty;
            }
            head.generics.push(format!("T{}", head.generics.len()));
            head.generics[head.generics.len() - 1].clone()
        };
        let mut local = |ty, same_in, kind| {
            let traits = Traits { same_in, replayable: is_formula };
            self.locals.push(Local { name: name.clone(), ty, traits, kind });
        };
        let ty = match &param {
            Param::Id(id) => {
                id(&mut self.ids).clone_from(&name);
                "u32".to_owned()
            }
            &Param::Value(ty, same_in) => {
                local(ty, same_in, Kind::Constant);
                spell(ty.to_string(), false)
            }
            &Param::Var(ty) => {
                local(ty, Span::Invocation, Kind::Variable);
                format!("var {}", spell(ty.to_string(), false))
            }
            Param::Array(array) => {
                self.arrays.push(Array { name: name.clone(), ..array.clone() });
                let access = if array.is_read_only { "read" } else { "read_write" };
                let element = spell(array.element.to_string(), array.element.is_packed());
                format!("{access} {element}{}", "[]".repeat(array.other_dimensions.len() + 1))
            }
        };
        head.spelt.push(format!("{name}: {ty}"));
        head.params.push(param);
    }

    /// Perhaps a line that never runs, and that makes its function too large to inline.
    pub(super) fn padding(&self) -> String {
        let statement = match self.has(Feature::PackedArrays) {
            _ if !self.has(Feature::Routines) || self.dice.one_in(3) => return String::new(),
            true => format!("var padding: u8[{PADDING}]"),
            // Words would soon fill the room for private arrays.
            false => format!("let padding = {}", ["1"; PADDING as usize].join("+")),
        };
        format!("    if false {{ {statement}; }}\n")
    }

    /// Ends the invocation, or the call.
    pub(super) fn return_statement(&mut self) {
        let value = match self.frame {
            Some(Frame { result: Some((ty, same_in)), owns_trace, .. }) => {
                let value = self.placed(ty, self.place(Traits { same_in, replayable: false }));
                if owns_trace { format!(" {value} ^ {}", self.ids.trace) } else { format!(" {value}") }
            }
            Some(_) => String::new(),
            None => {
                if !self.dice.one_in(8) {
                    self.write_trace();
                }
                String::new()
            }
        };
        self.line(format!("return{value};"));
        self.remaining = self.remaining.min(self.flow.control.same_in);
    }

    /// Whether a `return` here would keep anyone from a meeting, or make a result differ where it must not.
    pub(super) fn may_return(&self) -> bool {
        let least = self.frame.and_then(|frame| frame.result).map_or(Span::Invocation, |result| result.1);
        let is_placed = self.is_last_phase || self.frame.is_some();
        self.has(Feature::Returns)
            && is_placed
            && self.flow.control.same_in >= self.flow.must_converge.max(least)
    }
}
