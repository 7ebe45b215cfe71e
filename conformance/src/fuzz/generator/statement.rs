//! Statements and blocks.

use twinlane::ir::internal::{Space, Type};

use super::array::{Array, Role};
use super::features::Feature;
use super::local::{Kind, Local, Traits};
use super::state::Generator;
use super::value::Place;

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
        match self.dice.below(28) {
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
            _ => self.plain_statement(),
        }
    }

    fn plain_statement(&mut self) {
        let control = Traits { uniform: self.is_converged(), ..self.flow.control };
        let variables =
            || self.visible().filter(|local| local.kind == Kind::Variable && control.includes(local.traits));
        let variable = self.dice.among(variables()).cloned();
        let array = self.dice.among(self.arrays.iter().filter(|array| array.is_writable())).cloned();
        match (self.dice.below(10), variable, array) {
            (0..=2, Some(Local { name, ty, traits, .. }), _) => {
                self.line(format!("{name} {};", self.assignment(ty, self.place(traits))));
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

    /// `= value`, or a compound form of it.
    pub(super) fn assignment(&self, ty: Type, place: Place) -> String {
        let operators: &[&str] = match ty {
            _ if self.dice.one_in(2) => &[""],
            Type::BOOL => &["&", "|", "^"],
            _ if ty.is_integer() => &["+", "+", "-", "^", "*", "/", "%", "&", "|", "<<", ">>"],
            _ if self.floats == crate::fuzz::Floats::Strict => &["+", "-", "*", "/"],
            _ => &[""],
        };
        let operator = self.dice.pick(operators);
        format!("{operator}= {}", self.placed(if operator.len() == 2 { Type::U32 } else { ty }, place))
    }

    /// Mixes a value into the trace, which each invocation writes out in the end.
    pub(super) fn observe(&mut self, ty: Type, value: &str) {
        let is_read_twice = ty.is_float() || ty.width() == 64;
        let is_name = self.locals.iter().any(|local| local.name == value);
        let value = if is_read_twice && !is_name { &self.pin(ty, Traits::default(), value) } else { value };
        self.line(format!("{0} = {0} * 31 + {1};", self.ids.trace, self.digest(value, ty)));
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
        let may_return = self.has(Feature::Returns) && self.is_last_phase;
        match self.dice.below(10) {
            0..=4
                if self.has(Feature::LoopExits)
                    && self.flow.exit.is_some_and(|exit| self.flow.control.includes(exit)) =>
            {
                self.line(self.dice.pick(&["break;", "continue;"]));
            }
            5 if may_return && (self.flow.control.uniform || !self.flow.must_converge) => {
                if !self.dice.one_in(8) {
                    self.write_trace();
                }
                self.line("return;");
                self.has_diverged |= !self.flow.control.uniform;
            }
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
            let place = Place { is_converged: place.is_converged && (arm == 0 || traits.uniform), ..place };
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
    fn between_barriers(&mut self) {
        if self.flow.nesting == 0 {
            return self.exchange();
        }
        let (flow, before) = (self.flow, self.arrays.clone());
        (self.flow.exit, self.flow.must_converge) = (None, true);
        self.exchange();
        self.statements(self.dice.below(2));
        self.line("barrier();");
        self.flow = flow;
        self.arrays[..before.len()].clone_from_slice(&before);
    }

    fn private_array(&mut self) {
        let (name, ty, length) = (self.fresh_name("own"), self.some_type(), self.dice.between(1, 9));
        self.line(format!("var {name}: {ty}[{length}];"));
        let array = Array {
            name,
            space: Space::Private,
            element: ty.into(),
            length,
            role: Role::Private,
            is_tally: false,
        };
        self.arrays.push(array.clone());
        if self.flow.loops > 0 {
            // What the last iteration left must be gone.
            self.read(&array);
        }
        self.write(&array);
    }

    fn print(&mut self) {
        let values =
            (0..self.dice.below(4)).map(|_| format!(", {}", self.value(self.some_type(), self.anywhere())));
        let values: Vec<String> = values.collect();
        let places = " {{{}}}".repeat(values.len());
        self.line(format!("print(\"{}{places}\"{});", self.dice.pick(&LABELS), values.concat()));
    }

    /// An assertion that holds, although the compiler may not see why.
    fn assertion(&mut self) {
        let array = self.dice.pick(&self.arrays);
        let condition = match self.dice.below(3) {
            0 => format!("len({}) == {}", array.name, array.length),
            1 => format!("{} || len({}) <= {}", self.condition(self.anywhere()), array.name, array.length),
            _ => format!("({} | 1) * 3 != 0", self.word(self.anywhere())),
        };
        self.line(format!("assert({condition}, \"holds {}\");", self.dice.pick(&LABELS)));
    }
}
