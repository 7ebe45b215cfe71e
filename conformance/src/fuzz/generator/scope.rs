//! Names, and what the verifier will know of the values behind them.

use twinlane::ir::internal::{Quoted, Type};

use super::features::Feature;
use super::local::{Kind, Local, Traits};
use super::state::Generator;

/// Names that mean something to WGSL, to PTX or to our own parser, or that differ only in what gets escaped.
const AWKWARD: [&str; 36] = [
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
    "変数",
];
const BUILT_IN: [&str; 7] =
    ["gid", "lid", "wid", "num_workgroups", "workgroup_size", "subgroup_lane", "subgroup_size"];

impl Generator {
    /// A name that nothing has had yet.
    pub(super) fn fresh_name(&mut self, stem: &str) -> String {
        let pool: &[&str] =
            if self.has(Feature::ShadowedBuiltins) && self.dice.one_in(3) { &BUILT_IN } else { &AWKWARD };
        let awkward = Quoted(self.dice.pick(pool)).to_string();
        let is_awkward = self.has(Feature::AwkwardNames) && !self.names.contains(&awkward);
        let name = if is_awkward { awkward } else { format!("{stem}{}", self.names.len()) };
        self.names.push(name.clone());
        name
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
        let meets = self.has(Feature::Shared) || self.has(Feature::Subgroups);
        Traits {
            uniform: self.is_converged() && self.dice.one_in(if meets { 3 } else { 10 }),
            replayable: self.flow.control.replayable && self.dice.one_in(2),
        }
    }

    /// Whether all of the workgroup gets here together.
    pub(super) fn is_converged(&self) -> bool {
        self.flow.control.uniform && !self.has_diverged
    }
}
