//! Names, and what the verifier will know of the values behind them.

use twinlane::ir::internal::{Quoted, Type};

use super::local::{Kind, Local, Span, Traits};
use super::state::Generator;
use crate::fuzz::Feature;

/// Names that mean something to WGSL, to PTX or to our own parser, or that differ only in what gets escaped.
const AWKWARD: [&str; 40] = [
    "type",
    "main",
    "array",
    "min",
    "_",
    "__x",
    "Δx",
    "a b",
    "a_b",
    "a-b",
    "for",
    "loop",
    "u32",
    "vec4",
    "step",
    "len",
    "select",
    "region",
    "barrier",
    "test",
    "expect",
    "kernel",
    "read",
    "bitcast",
    "arguments",
    "status",
    "%r1",
    "tid",
    "WARP_SZ",
    "0",
    "*/",
    "a\nb",
    "`",
    "nan",
    "fn",
    "const",
    "unroll",
    "load4",
    "f32x4",
    "変数",
];
const BUILT_IN: [&str; 8] = [
    "gid",
    "lid",
    "wid",
    "num_workgroups",
    "workgroup_size",
    "subgroup_lane",
    "subgroup_size",
    "subgroup_id",
];
/// Those of the awkward names that hide no built-in function.
const AWKWARD_FUNCTIONS: [&str; 10] =
    ["main", "fuzz", "array", "a b", "a_b", "Δx", "loop", "vec4", "%r1", "*/"];

impl Generator {
    /// A name that nothing has had yet.
    pub(super) fn fresh_name(&mut self, stem: &str) -> String {
        let pool: &[&str] =
            if self.has(Feature::ShadowedBuiltins) && self.dice.one_in(3) { &BUILT_IN } else { &AWKWARD };
        self.name_from(pool, stem)
    }

    pub(super) fn function_name(&mut self) -> String {
        self.name_from(&AWKWARD_FUNCTIONS, "f_")
    }

    pub(super) fn plain_name(&mut self, stem: &str) -> String {
        self.names.push(format!("{stem}{}", self.names.len()));
        self.names[self.names.len() - 1].clone()
    }

    fn name_from(&mut self, pool: &[&str], stem: &str) -> String {
        let awkward = Quoted(self.dice.pick(pool)).to_string();
        if !self.has(Feature::AwkwardNames) || self.names.contains(&awkward) {
            return self.plain_name(stem);
        }
        self.names.push(awkward.clone());
        awkward
    }

    /// Brings a name into scope, perhaps over another.
    pub(super) fn declare(&mut self, ty: Type, traits: Traits, kind: Kind) -> String {
        let may_shadow = self.has(Feature::Shadowing) && kind != Kind::Protected && self.dice.one_in(3);
        let shadowed =
            self.dice.among(self.visible().filter(|old| may_shadow && old.kind != Kind::Protected));
        let name = shadowed.map(|old| old.name.clone()).unwrap_or_else(|| self.fresh_name("v"));
        self.locals.push(Local { name: name.clone(), ty, traits, kind });
        name
    }

    /// Writes a `let` that later lines can rely on.
    pub(super) fn pin(&mut self, ty: Type, traits: Traits, value: &str) -> String {
        let name = self.declare(ty, traits, Kind::Protected);
        self.line(format!("let {name} = {value};"));
        name
    }

    pub(super) fn visible(&self) -> impl DoubleEndedIterator<Item = &Local> {
        self.visible_from(0)
    }

    pub(super) fn visible_from(&self, first: usize) -> impl DoubleEndedIterator<Item = &Local> {
        let is_visible = |&(at, local): &(usize, &Local)| {
            local.kind != Kind::Stale && self.locals[at + 1..].iter().all(|later| later.name != local.name)
        };
        self.locals.iter().enumerate().skip(first).filter(is_visible).map(|(_, local)| local)
    }

    /// Those that nothing shadows.
    pub(super) fn parameters(&self) -> impl Iterator<Item = &Local> {
        let (parameters, rest) = self.locals.split_at(self.header.parameters);
        parameters.iter().filter(move |parameter| rest.iter().all(|local| local.name != parameter.name))
    }

    pub(super) fn builtin(&self, name: &str) -> String {
        format!("{}{name}", if self.has(Feature::ShadowedBuiltins) { "::" } else { "" })
    }

    /// Some of the traits that a new value can have here.
    pub(super) fn some_traits(&self) -> Traits {
        let meets =
            [Feature::Shared, Feature::Subgroups, Feature::WorkgroupOperations].map(|it| self.has(it));
        let same_in = match self.together() {
            Span::Workgroup if self.dice.one_in(if meets.contains(&true) { 3 } else { 10 }) => {
                Span::Workgroup
            }
            Span::Workgroup | Span::Subgroup
                if self.has(Feature::DivergentSubgroups) && !self.dice.one_in(3) =>
            {
                Span::Subgroup
            }
            _ => Span::Invocation,
        };
        Traits { same_in, replayable: self.flow.control.replayable && self.dice.one_in(2) }
    }

    /// Those who get here together.
    pub(super) fn together(&self) -> Span {
        self.flow.control.same_in.min(self.remaining)
    }

    pub(super) fn is_converged(&self) -> bool {
        self.together() == Span::Workgroup
    }

    /// `len` of some array, or in a function that has none, a literal.
    pub(super) fn some_len(&self) -> String {
        self.dice.among(&self.arrays).map_or("7u32".to_owned(), |array| format!("len({})", array.name))
    }
}
