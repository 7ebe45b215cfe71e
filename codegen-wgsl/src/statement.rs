//! The statements of one entry point.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::ssa::{Inst, Kernel, Value};
use twinlane_lower::{ArgumentSource, PositionComments, push_decimal, region_comment};

use crate::declarations::Globals;
use crate::expression::Level;
use crate::names::Name;
use crate::placement::{Placement, Slot};
use crate::types::is_pair;

pub(crate) struct Body<'a, 'm> {
    pub globals: &'a mut Globals<'m>,
    pub kernel: &'a Kernel,
    pub out: String,
    pub slots: Vec<Slot>,
    /// Each join's name, once it is declared.
    pub joins: Vec<Option<Name>>,
    /// The `let` of each argument that has one, in the plan's order. It is empty if none has.
    hoisted: Vec<Option<Name>>,
    /// For each open block, whether an `else if` has taken over its brace.
    open: Vec<bool>,
    /// The last loop that was in no other.
    outer_loop: Option<Value>,
    depth: usize,
    /// The first and the last access to a writable buffer.
    buffer_accesses: Option<(Value, Value)>,
}

impl<'a, 'm> Body<'a, 'm> {
    /// Goes on from `out`, which ends with the entry point's opening brace.
    pub fn new(globals: &'a mut Globals<'m>, kernel: &'a Kernel, out: String) -> Self {
        let Placement { slots, hoisted, buffer_accesses } = Placement::new(kernel, &globals.module.arrays);
        let mut body = Self {
            joins: vec![None; kernel.joins.len()],
            hoisted: Vec::new(),
            open: Vec::new(),
            outer_loop: None,
            depth: 1,
            globals,
            kernel,
            out,
            slots,
            buffer_accesses,
        };
        hoisted.into_iter().rev().for_each(|argument| body.hoist(argument));
        body
    }

    pub fn print(mut self) -> String {
        let mut next = self.statement_from(0);
        let mut positions = PositionComments::default();
        while let Some(value) = next {
            if let Some(comment) = positions.before(self.globals.module, &self.kernel[value]) {
                self.start_line(&comment);
                self.text("\n");
            }
            let last = self.statement(value);
            next = self.statement_from(last.index() + 1);
        }
        self.out
    }

    fn field(&self, source: ArgumentSource) -> usize {
        let arguments = &self.globals.module.plan.arguments;
        arguments.iter().position(|argument| argument.source == source).unwrap_or_default()
    }

    fn hoist(&mut self, argument: Value) {
        let Inst::Argument(source) = self.kernel[argument].inst else { return };
        let field = self.field(source);
        self.hoisted.resize(self.globals.fields.len(), None);
        if self.hoisted[field].is_none() {
            let Globals { namer, fields, .. } = &mut *self.globals;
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
            _ => put!(self.out, "args.", &self.globals.namer[self.globals.fields[field]]),
        }
    }

    /// The first instruction from `index` on that has a statement of its own.
    fn statement_from(&self, index: usize) -> Option<Value> {
        let skipped = self.slots[index..].iter().position(|slot| !slot.is_inlined)?;
        Some(Value((index + skipped) as u32))
    }

    fn end_of(&self, start: Value) -> Value {
        self.slots[start.index()].partner
    }

    fn statement_after(&self, value: Value) -> Option<(Value, Inst)> {
        self.statement_from(value.index() + 1).map(|next| (next, self.kernel[next].inst))
    }

    #[inline(always)]
    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    pub fn word(&mut self, name: Name) {
        self.out.push_str(&self.globals.namer[name]);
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
    pub fn declare(&mut self, keyword: &str, value: Value) {
        if let Some(name) = self.kernel[value].name.filter(|_| self.kernel.constant(value).is_none()) {
            let wanted = &self.globals.module.program.names[name as usize].1;
            self.slots[value.index()].name = Some(self.globals.namer.claim(wanted.as_str()));
        }
        self.start_line(keyword);
        self.name(value);
        self.text(" = ");
    }

    pub fn name(&mut self, value: Value) {
        match self.slots[value.index()].name {
            Some(name) => self.word(name),
            None => {
                self.out.push('_');
                push_decimal(&mut self.out, value.0.into());
            }
        }
    }

    /// Prints the statement for `value`, and gives the last instruction that it took in.
    fn statement(&mut self, value: Value) -> Value {
        match self.kernel[value].inst {
            Inst::Load(_) | Inst::UniformLoad(_) | Inst::Store(..) | Inst::Atomic(..) | Inst::Clear(_) => {
                self.memory(value)
            }
            Inst::Constant(_) | Inst::Builtin(_) | Inst::Argument(_) | Inst::Apply { .. } | Inst::Phi(_) => {
                self.bind(value)
            }
            Inst::Feed { join, value } => self.feed(join as usize, value),
            Inst::Barrier => {
                self.storage_barrier(value);
                self.start_line("workgroupBarrier();\n");
            }
            Inst::If(condition) => {
                self.start_line("if ");
                self.open_block(value, condition);
            }
            Inst::Else => return self.otherwise(value),
            Inst::IsAligned(_) => unreachable!("WGSL is not coarsened"),
            Inst::For { start, end, step, ceiling, .. } => self.open_for(value, [start, end, step], ceiling),
            Inst::Loop => return self.open_loop(value),
            Inst::While(condition) => {
                self.start_line("if !");
                self.operand(condition, Level::Unary);
                self.text(" { break; }\n");
            }
            Inst::End => {
                if let Some(false) = self.open.pop() {
                    self.depth -= 1;
                    self.start_line("}\n");
                }
            }
            Inst::Break => self.start_line("break;\n"),
            Inst::Continue => self.start_line("continue;\n"),
            Inst::Return => self.start_line("return;\n"),
            Inst::Label(region) => {
                self.start_line(&region_comment(self.globals.module.program, region));
                self.text("\n");
            }
        }
        value
    }

    pub fn bind(&mut self, value: Value) {
        // A constant has a statement only to hide it from the compiler, and naga sees through a `let`.
        self.declare(if self.kernel.constant(value).is_some() { "var " } else { "let " }, value);
        self.expression(value, Level::Any);
        self.text(";\n");
    }

    fn feed(&mut self, join: usize, value: Value) {
        self.start_line(if self.joins[join].is_none() { "var " } else { "" });
        let wanted = &self.globals.module.program.variables[self.kernel.joins[join]].0;
        let name = *self.joins[join].get_or_insert_with(|| self.globals.namer.claim(wanted.as_str()));
        self.word(name);
        self.text(" = ");
        self.operand(value, Level::Any);
        self.text(";\n");
    }

    /// Orders buffer accesses at the barrier `at`, if there can be some on both sides of it.
    pub fn storage_barrier(&mut self, at: Value) {
        let outer_loop = self.outer_loop.map(|start| (start, self.end_of(start)));
        let (from, to) = outer_loop.filter(|&(_, end)| end > at).unwrap_or((at, at));
        if self.buffer_accesses.is_some_and(|(first, last)| first < to && last > from) {
            self.start_line("storageBarrier();\n");
        }
    }

    fn open_block(&mut self, start: Value, condition: Value) {
        self.operand(condition, Level::Any);
        self.enter(start, " {\n");
    }

    fn enter(&mut self, start: Value, brace: &str) {
        self.text(brace);
        if self.kernel[start].inst.is_loop() && self.outer_loop.is_none_or(|outer| self.end_of(outer) < start)
        {
            self.outer_loop = Some(start);
        }
        self.open.push(false);
        self.depth += 1;
    }

    fn otherwise(&mut self, value: Value) -> Value {
        self.depth -= 1;
        if let Some((inner, Inst::If(condition))) = self.statement_after(value)
            && self.statement_from(self.end_of(inner).index() + 1) == Some(self.end_of(value))
            && let Some(is_handed_over) = self.open.last_mut()
        {
            *is_handed_over = true;
            self.start_line("} else if ");
            self.open_block(inner, condition);
            return inner;
        }
        self.start_line("} else {\n");
        self.depth += 1;
        value
    }

    /// A bare `loop` with no way out is an error in WGSL, and `while true` is not.
    fn open_loop(&mut self, value: Value) -> Value {
        if let Some((test, Inst::While(condition))) = self.statement_after(value) {
            self.start_line("while ");
            self.open_block(value, condition);
            return test;
        }
        self.start_line("while true");
        self.enter(value, " {\n");
        value
    }

    fn open_for(&mut self, counter: Value, [start, end, step]: [Value; 3], ceiling: Option<Value>) {
        let ty: Type = self.kernel[counter].ty;
        let is_pair = is_pair(ty, self.globals.dialect);
        self.declare("for (var ", counter);
        self.operand(start, Level::Any);
        self.text("; ");
        self.operation(Op::Lt, ty, &[counter, end], Level::Any);
        self.text("; ");
        self.name(counter);
        match ceiling {
            None if !is_pair && ty.width() == 32 && self.kernel.constant(step) == Some(1) => self.text("++"),
            None => {
                self.text(" = ");
                self.operation(Op::Add, ty, &[counter, step], Level::Any);
            }
            Some(ceiling) => {
                let add = if is_pair { self.globals.library.function(ty, "add") } else { "" };
                put!(self.out, " = ", add, if is_pair { "(" } else { "" });
                self.operation(Op::Min, ty, &[counter, ceiling], Level::Any);
                self.text(if is_pair { ", " } else { " + " });
                self.operand(step, Level::Product);
                self.text(if is_pair { ")" } else { "" });
            }
        }
        self.enter(counter, ") {\n");
    }
}
