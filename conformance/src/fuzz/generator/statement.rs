//! Statements and blocks.

use twinlane::ir::Floats;
use twinlane::ir::internal::{Op, Type};

use super::array::Array;
use super::local::{Kind, Local, Span, Traits};
use super::state::Generator;
use super::value::Place;
use crate::fuzz::Feature;

const LABELS: [&str; 5] = ["step", "", "Δ */ \\n next", "// \\\"quoted\\\"", "a\\u{2028}b"];
const MAX_NESTING: u32 = 4;

impl Generator {
    pub(super) fn statements(&mut self, count: u32) {
        for _ in 0..count {
            if self.budget > 0 {
                self.budget -= 1;
                self.statement();
            }
        }
    }

    fn statement(&mut self) {
        let may_nest = self.flow.nesting < MAX_NESTING;
        let may_loop = may_nest && self.flow.loops < 2;
        if self.has(Feature::FloatShapes) && self.dice.one_in(2) && self.float_shape(may_loop).is_some() {
            return;
        }
        match self.dice.below(36) {
            0..=2 if may_nest && self.has(Feature::Branches) => self.branch(),
            3 | 4 if may_loop && self.has(Feature::ForLoops) => self.for_loop(),
            5 if may_loop && self.has(Feature::WhileLoops) => self.while_loop(),
            6 if may_nest && self.has(Feature::Regions) => self.region(|this| this.statements(2)),
            7 | 8 if self.has(Feature::Shared) && self.is_converged() => self.between_barriers(),
            9 if may_nest && self.has(Feature::Ranges) => self.checked_access(),
            10 if may_nest && self.has(Feature::Ranges) => self.relation(),
            11 if self.has(Feature::Ranges) => self.observe(Type::BOOL, &self.at_the_edge(self.anywhere())),
            12 if self.has(Feature::PrivateArrays) => self.private_array(),
            13 if self.has(Feature::Asserts) => self.assertion(),
            14 | 15 if may_loop && self.has(Feature::ForLoops) => self.walking_loop(),
            16 if may_loop && self.has(Feature::ForLoops) && self.has(Feature::Ranges) => {
                self.wandering_index()
            }
            17 | 18 if self.has(Feature::Divisions) => self.division(),
            19 => self.store_then_load(),
            20..=22 if self.has(Feature::Prints) => self.print(),
            23 | 24 if self.has(Feature::Functions) => self.procedure(),
            25 if self.has(Feature::Functions) => self.repeated_call(),
            26 if self.has(Feature::Tables) => self.table(),
            27 | 28 if self.has(Feature::Subgroups) || self.has(Feature::WorkgroupOperations) => {
                self.group_operation()
            }
            29..=31
                if may_nest && self.has(Feature::DivergentSubgroups) && self.together() >= Span::Subgroup =>
            {
                self.by_subgroup()
            }
            32 if may_loop && self.has(Feature::ForLoops) && self.has(Feature::LoopExits) => self.search(),
            33 | 34 if self.has(Feature::Runs) => self.run(),
            35 if self.has(Feature::Vectors) => self.compare_vectors(),
            _ => self.plain_statement(),
        }
    }

    fn plain_statement(&mut self) {
        let control = Traits { same_in: self.together(), ..self.flow.control };
        let variables =
            || self.visible().filter(|local| local.kind == Kind::Variable && control.includes(local.traits));
        let variable = self.dice.among(variables()).cloned();
        let array = self.dice.among(self.arrays.iter().filter(|array| array.is_writable())).cloned();
        match (self.dice.below(10), variable, array) {
            (0..=2, Some(Local { name, ty, traits, .. }), _) => {
                self.line(format!("{};", self.assignment(&name, ty, self.place(traits))));
            }
            // Values that trade places in a loop are what SSA is most easily wrong about.
            (3, Some(Local { name, ty, traits, .. }), _) => {
                let is_alike =
                    |other: &&Local| other.ty == ty && other.traits == traits && other.name != name;
                let Some(other) = self.dice.among(variables().filter(is_alike)).cloned() else {
                    return self.binding();
                };
                let kept = self.pin(ty, traits, &name);
                self.line(format!("{name} = {};", other.name));
                self.line(format!("{} = {kept};", other.name));
            }
            (4..=6, _, Some(array)) => self.write(&array),
            _ => self.binding(),
        }
    }

    pub(super) fn binding(&mut self) {
        let (ty, traits) = (self.some_type(), self.some_traits());
        let (keyword, kind) = self.dice.pick(&[("let", Kind::Constant), ("var", Kind::Variable)]);
        let rest = match self.dice.one_in(4) {
            true => format!(": {ty} = {}", self.placed(ty, self.place(traits))),
            false => format!(" = {}", self.value(ty, self.place(traits))),
        };
        let name = self.declare(ty, traits, kind);
        self.line(format!("{keyword} {name}{rest};"));
    }

    /// `target = value`, or a compound form of it, perhaps for one part.
    pub(super) fn assignment(&self, target: &str, ty: Type, place: Place) -> String {
        let (target, ty) = self.perhaps_part(target, ty);
        let operators: &[&str] = match ty {
            _ if self.dice.one_in(2) => &[""],
            Type::BOOL => &["&", "|", "^"],
            _ if ty.is_integer() && self.has(Feature::InBounds) => {
                &["+", "-", "^", "*", "&", "|", "<<", ">>"]
            }
            _ if ty.is_integer() => &["+", "+", "-", "^", "*", "/", "%", "&", "|", "<<", ">>"],
            _ if self.floats == Floats::Native || self.spend_on(Op::Add, ty).is_none() => &[""],
            _ if self.has(Feature::MathFunctions)
                && self.dice.one_in(8)
                && self.spend_on(Op::Rem, ty).is_some() =>
            {
                &["%"]
            }
            _ => &["+", "+", "-", "*", "/"],
        };
        let operator = self.dice.pick(operators);
        format!(
            "{target} {operator}= {}",
            self.placed(if operator.len() == 2 { Type::U32 } else { ty }, place)
        )
    }

    /// Mixes a value into the trace, which each invocation writes out in the end.
    pub(super) fn observe(&mut self, ty: Type, value: &str) {
        let is_read_twice = ty.is_float() || ty.width() == 64 || ty.is_vector();
        let is_name = self.locals.iter().any(|local| local.name == value);
        let value = if is_read_twice && !is_name { &self.pin(ty, Traits::default(), value) } else { value };
        let trace = &self.ids.trace;
        // Two wrong signs would cancel in the top bit.
        let earlier = if ty.is_float() { &format!("rotl({trace}, 5)") } else { trace };
        self.line(format!("{trace} = {earlier} * 31 + {};", self.digest(value, ty)));
    }

    /// Observes most of what has been declared since these many locals and arrays.
    pub(super) fn observe_since(&mut self, locals: usize, arrays: usize) {
        let is_wanted = |local: &&Local| local.kind != Kind::Protected && !self.dice.one_in(8);
        for Local { name, ty, .. } in self.visible_from(locals).filter(is_wanted).cloned().collect::<Vec<_>>()
        {
            self.observe(ty, &name);
        }
        for at in arrays..self.arrays.len() {
            self.read(&self.arrays[at].clone());
        }
    }

    /// A scope whose braces the caller writes. `end` runs once its values have been observed.
    pub(super) fn scope(&mut self, fill: impl FnOnce(&mut Self), end: impl FnOnce(&mut Self)) {
        let (locals, arrays) = (self.locals.len(), self.arrays.len());
        self.flow.nesting += 1;
        fill(self);
        self.observe_since(locals, arrays);
        end(self);
        self.flow.nesting -= 1;
        self.locals.truncate(locals);
        self.arrays.truncate(arrays);
    }

    /// An arm under a condition with these traits: `first`, some statements, and perhaps an early exit.
    pub(super) fn block(&mut self, control: Traits, first: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.flow.control, control);
        let fill = |this: &mut Self| {
            first(this);
            this.statements(this.dice.below(2));
        };
        self.scope(fill, Self::perhaps_exit);
        self.flow.control = outer;
    }

    pub(super) fn perhaps_exit(&mut self) {
        match self.dice.below(10) {
            0..=4
                if self.has(Feature::LoopExits)
                    && self.flow.exit.is_some_and(|exit| self.flow.control.includes(exit)) =>
            {
                self.line(self.dice.pick(&["break;", "continue;"]));
            }
            5 if self.may_return() => self.return_statement(),
            _ => {}
        }
    }

    pub(super) fn branch(&mut self) {
        let traits = self.flow.exit.filter(|&exit| self.flow.control.includes(exit) && self.dice.one_in(2));
        let traits = traits.unwrap_or_else(|| self.some_traits());
        // Past eight arms, WGSL gets them in another form.
        let arms =
            if self.dice.one_in(40) { self.dice.between(9, 11) } else { self.dice.pick(&[1, 1, 1, 2, 3]) };
        for arm in 0..arms {
            let place = self.place(traits);
            let place = if arm == 0 { place } else { place.under(traits.same_in) };
            let condition = match arms {
                ..=3 => self.condition(place),
                _ => format!("{} % 11 == 0", self.noise(Type::U32, place)),
            };
            self.line(format!("{}if {condition} {{", if arm == 0 { "" } else { "} else " }));
            self.block(traits, Self::arm);
        }
        if self.dice.one_in(2) {
            self.line("} else {");
            self.block(traits, Self::arm);
        }
        self.line("}");
    }

    fn arm(&mut self) {
        if self.budget == 0 || self.dice.one_in(3) {
            self.observe(Type::U32, &self.dice.between(1, 999).to_string());
        }
        self.statements(self.dice.below(3));
    }

    pub(super) fn region(&mut self, fill: impl FnOnce(&mut Self)) {
        let source =
            if self.dice.one_in(3) { format!(" in \"{}\"", self.dice.pick(&LABELS)) } else { String::new() };
        self.line(format!("region \"{}\"{source} {{", self.dice.pick(&LABELS)));
        self.scope(fill, |_| {});
        self.line("}");
    }

    /// New roles for good where every invocation passes just once, and else until a second barrier.
    pub(super) fn between_barriers(&mut self) {
        if self.flow.nesting == 0 && self.frame.is_none() {
            return self.exchange();
        }
        let (flow, before) = (self.flow, self.arrays.clone());
        (self.flow.exit, self.flow.must_converge) = (None, Span::Workgroup);
        self.exchange();
        self.statements(self.dice.below(2));
        self.line("barrier();");
        self.flow = flow;
        self.arrays[..before.len()].clone_from_slice(&before);
    }

    /// Some values for a message, each after a comma, and their places in its text.
    fn shown(&self, most: u32) -> (String, String) {
        let count = self.dice.below(most + 1);
        let values =
            (0..count).map(|_| format!(", {}", self.value(self.some_scalar_type(), self.anywhere())));
        (values.collect(), " {{{}}}".repeat(count as usize))
    }

    fn print(&mut self) {
        let (values, places) = self.shown(3);
        self.line(format!("print(\"{}{places}\"{values});", self.dice.pick(&LABELS)));
    }

    /// An assertion that holds, although the compiler may not see why.
    pub(super) fn assertion(&mut self) {
        let array = self.dice.among(self.arrays.iter().filter(|array| array.has_known_len()));
        let condition = match (self.dice.below(3), array) {
            (0, Some(array)) => format!("len({}) == {}", array.name, array.length),
            (1, Some(Array { name, length, .. })) => {
                format!("{} || len({name}) <= {length}", self.condition(self.anywhere()))
            }
            _ => format!("({} | 1) * 3 != 0", self.word(self.anywhere())),
        };
        let (values, places) = self.shown(if self.has(Feature::AssertValues) { 2 } else { 0 });
        self.line(format!("assert({condition}, \"holds {}{places}\"{values});", self.dice.pick(&LABELS)));
    }

    /// An assertion that fails for one invocation, and the test's line that expects it.
    pub(super) fn failing_assertion(&mut self) {
        let (global, culprit) = (&self.ids.global, self.dice.below(self.launch.invocations()));
        let (text, message) = match self.has(Feature::AssertValues) {
            true => {
                let ty = self.some_scalar_type();
                let value = if ty == Type::BOOL { "true" } else { "7" };
                let shown = if ty.is_float() { "7.0" } else { value };
                (
                    format!("\"fails at {{}}, {{}}!\", {global}, {ty}({value})"),
                    format!("fails at {culprit}, {shown}!"),
                )
            }
            false => ("\"fails\"".to_owned(), "fails".to_owned()),
        };
        self.line(format!("assert({global} != {culprit}, {text});"));
        self.header.test_lines.push(format!("expect error \"{message}\";"));
    }
}
