//! An entry point that is being printed: its text so far, and the names of its values.

use twinlane_ir::internal::{ArrayId, IndexVec, Type, table};
use twinlane_lower::module::{Function, Globals, JoinId, Opcode, Value};
use twinlane_lower::{ArgumentSource, push_decimal};

use super::accessors::Accessors;
use super::names::{Name, Namer};
use super::placement::{Placement, Slot};
use super::types::push_literal;
use crate::library::Library;

/// What all of a module's entry points share.
pub(super) struct Shared<'m> {
    pub globals: &'m Globals<'m>,
    pub namer: Namer,
    pub library: Library,
    pub arrays: IndexVec<ArrayId, Name>,
    /// Each argument's field in `args`, in the plan's order.
    pub fields: Vec<Name>,
    pub accessors: Accessors,
}

pub(super) struct Body<'a, 'm> {
    pub shared: &'a mut Shared<'m>,
    pub function: &'m Function,
    pub out: String,
    pub slots: IndexVec<Value, Slot>,
    /// See [`Function::partners`].
    pub partners: IndexVec<Value, Value>,
    /// Each join's name, once it is declared.
    pub joins: IndexVec<JoinId, Option<Name>>,
    /// The `let` of each argument that has one, in the plan's order. It is empty if none has.
    hoisted: Vec<Option<Name>>,
    /// For each open block, whether an `else if` has taken over its brace.
    pub open: Vec<bool>,
    pub depth: usize,
}

impl<'a, 'm> Body<'a, 'm> {
    /// Goes on from `out`, which ends with the entry point's opening brace.
    pub fn new(shared: &'a mut Shared<'m>, function: &'m Function, out: String) -> Self {
        let partners = function.partners();
        let Placement { slots, hoisted } = Placement::new(function, shared.globals, &partners);
        let joins = table(None, function.joins.len());
        let mut body = Self {
            shared,
            function,
            out,
            slots,
            partners,
            joins,
            hoisted: Vec::new(),
            open: Vec::new(),
            depth: 1,
        };
        hoisted.into_iter().rev().for_each(|argument| body.hoist(argument));
        body
    }

    fn field(&self, source: ArgumentSource) -> usize {
        self.shared
            .globals
            .plan
            .arguments
            .iter()
            .position(|argument| argument.source == source)
            .unwrap_or_default()
    }

    fn hoist(&mut self, argument: Value) {
        let Opcode::Argument(source) = self.function[argument].opcode() else { return };
        let field = self.field(source);
        self.hoisted.resize(self.shared.fields.len(), None);
        if self.hoisted[field].is_none() {
            let Shared { namer, fields, .. } = &mut *self.shared;
            let name = namer.claim_again(fields[field]);
            put!(self.out, "    let ", &namer[name], " = args.", &namer[fields[field]], ";\n");
            self.hoisted[field] = Some(name);
        }
    }

    /// An argument, as it is passed.
    pub fn argument(&mut self, source: ArgumentSource) {
        let field = self.field(source);
        match self.hoisted.get(field) {
            Some(&Some(name)) => self.word(name),
            _ => put!(self.out, "args.", &self.shared.namer[self.shared.fields[field]]),
        }
    }

    #[inline(always)]
    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    pub fn word(&mut self, name: Name) {
        self.out.push_str(&self.shared.namer[name]);
    }

    pub fn literal(&mut self, ty: Type, bits: u64) {
        push_literal(&mut self.out, ty, bits, self.shared.library.dialect);
    }

    #[inline(always)]
    pub fn start_line(&mut self, text: &str) {
        self.indent();
        self.text(text);
    }

    pub fn indent(&mut self) {
        (0..self.depth).for_each(|_| self.text("    "));
    }

    /// Starts a line with `keyword NAME = `, and so gives `value` its name.
    #[inline]
    pub fn declare(&mut self, keyword: &str, value: Value) {
        let inst = &self.function[value];
        if let Some(name) = inst.name.filter(|_| !matches!(inst.opcode(), Opcode::Opaque(_))) {
            self.slots[value].name = Some(self.shared.namer.claim(self.shared.globals.name(name)));
        }
        self.start_line(keyword);
        self.name(value);
        self.text(" = ");
    }

    pub fn name(&mut self, value: Value) {
        match self.slots[value].name {
            Some(name) => self.word(name),
            None => {
                self.out.push('_');
                push_decimal(&mut self.out, value.raw());
            }
        }
    }
}
