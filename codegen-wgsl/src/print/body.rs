//! A function that is being printed: its text so far, and the names of its values.

use twinlane_ir::internal::{ArrayId, Few, IndexVec, RoutineId, Type, table};
use twinlane_lower::module::{Function, Globals, JoinId, Opcode, Value};
use twinlane_lower::{ArgumentSource, FloatMode, push_decimal};

use super::accessors::Accessors;
use super::inputs::Inputs;
use super::layout::Declared;
use super::names::{Name, Namer};
use super::placement::{Placement, Slot};
use super::types::push_literal;
use crate::library::Library;

/// What all of a kernel's functions share.
pub(super) struct Shared<'m> {
    pub globals: &'m Globals<'m>,
    pub functions: &'m [Function],
    pub namer: Namer,
    pub library: Library,
    pub arrays: IndexVec<ArrayId, Declared>,
    /// The block of arguments.
    pub args: Name,
    pub args_type: Name,
    /// Each argument's field in that, in the plan's order.
    pub fields: Vec<Name>,
    pub routines: IndexVec<RoutineId, Name>,
    /// The built-in values that each routine takes, once it is printed.
    pub routine_inputs: IndexVec<RoutineId, Inputs>,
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
    hoisted: Few<Option<Name>>,
    /// For each open block, whether an `else if` has taken over its brace.
    pub open: Few<bool, 16>,
    pub depth: usize,
}

impl<'a, 'm> Body<'a, 'm> {
    /// Adds a function to `out`. Only an entry point has a `name` here.
    pub fn print(shared: &'a mut Shared<'m>, function: &'m Function, name: &str, out: String) -> String {
        shared.library.is_exact = shared.globals.floats_in(function) == FloatMode::Exact;
        let partners = function.partners();
        let Placement { slots, hoisted, inputs } =
            Placement::new(function, shared.globals, &partners, &shared.routine_inputs);
        let joins = table(None, function.joins.len());
        let mut body = Self {
            shared,
            function,
            out,
            slots,
            partners,
            joins,
            hoisted: Few::new(),
            open: Few::new(),
            depth: 1,
        };
        match function.routine {
            Some(routine) => body.routine_header(routine, inputs),
            None => body.entry_header(name, inputs),
        }
        hoisted.into_iter().rev().for_each(|argument| body.hoist(argument));
        body.statements();
        function.routine.into_iter().for_each(|routine| body.routine_end(routine));
        body.text("}\n");
        body.out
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
            let Shared { namer, args, fields, .. } = &mut *self.shared;
            let name = namer.claim_again(fields[field]);
            put!(self.out, "    let ", &namer[name], " = ", &namer[*args], ".", &namer[fields[field]], ";\n");
            self.hoisted[field] = Some(name);
        }
    }

    /// An argument, as it is passed.
    pub fn argument(&mut self, source: ArgumentSource) {
        let field = self.field(source);
        match self.hoisted.get(field) {
            Some(&Some(name)) => self.word(name),
            _ => {
                let Shared { namer, args, fields, .. } = &*self.shared;
                put!(self.out, &namer[*args], ".", &namer[fields[field]]);
            }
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
        push_literal(&mut self.out, ty, bits, &mut self.shared.library);
    }

    #[inline(always)]
    pub fn start_line(&mut self, text: &str) {
        self.indent();
        self.text(text);
    }

    pub fn indent(&mut self) {
        (0..self.depth).for_each(|_| self.text("    "));
    }

    /// Gives `value` the user's name for it, if there is one.
    #[inline]
    pub fn claim(&mut self, value: Value) {
        let inst = &self.function[value];
        if let Some(name) = inst.name.filter(|_| !matches!(inst.opcode(), Opcode::Opaque(_))) {
            self.slots[value].name = Some(self.shared.namer.claim_local(self.shared.globals.name(name)));
        }
    }

    /// Starts a line with `keyword NAME = `, and so gives `value` its name.
    #[inline]
    pub fn declare(&mut self, keyword: &str, value: Value) {
        self.claim(value);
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
