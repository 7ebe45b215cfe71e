//! The statements of one entry point.

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{Op, Scalar, Space};
use twinlane_lower::ssa::{Inst, Kernel, Value};
use twinlane_lower::{push_decimal, region_comment};

use crate::declarations::Globals;
use crate::expression::Level;
use crate::placement::inlined;
use crate::types::is_pair;

pub(crate) struct Body<'a, 'm> {
    pub globals: &'a mut Globals<'m>,
    pub kernel: &'a Kernel,
    pub out: &'a mut String,
    pub inlined: Vec<bool>,
    pub use_counts: Vec<u32>,
    ends: Vec<Value>,
    /// The names of the values that have a user's name.
    names: FxHashMap<Value, String>,
    /// Each join's name; empty until it is declared.
    pub joins: Vec<String>,
    /// For each open block, where it starts, and whether an `else if` has taken over its brace.
    open: Vec<(Value, bool)>,
    depth: usize,
    /// The first and the last access to a writable buffer.
    buffer_accesses: Option<(Value, Value)>,
}

impl<'a, 'm> Body<'a, 'm> {
    pub fn new(globals: &'a mut Globals<'m>, kernel: &'a Kernel, out: &'a mut String) -> Self {
        let (module, ends) = (globals.module, kernel.block_ends());
        let is_writable = |array: u32| module.arrays[array as usize].space == Space::WriteBuffer;
        let mut accesses = kernel
            .iter()
            .filter(|(_, item)| item.inst.element().is_some_and(|element| is_writable(element.array)));
        let buffer_accesses =
            accesses.next().map(|(first, _)| (first, accesses.next_back().map_or(first, |(last, _)| last)));
        Self {
            inlined: inlined(kernel, &module.arrays, &ends),
            use_counts: kernel.use_counts(),
            names: FxHashMap::default(),
            joins: vec![String::new(); kernel.joins.len()],
            open: Vec::new(),
            depth: 1,
            globals,
            kernel,
            out,
            ends,
            buffer_accesses,
        }
    }

    pub fn print(mut self) {
        let mut next = self.statement_from(0);
        while let Some(value) = next {
            let last = self.statement(value);
            next = self.statement_from(last.index() + 1);
        }
    }

    /// The first instruction from `index` on that has a statement of its own.
    fn statement_from(&self, index: usize) -> Option<Value> {
        (index..self.inlined.len()).find(|&index| !self.inlined[index]).map(|index| Value(index as u32))
    }

    fn statement_after(&self, value: Value) -> Option<(Value, Inst)> {
        self.statement_from(value.index() + 1).map(|next| (next, self.kernel[next].inst))
    }

    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    pub fn start_line(&mut self, text: &str) {
        self.out.extend(std::iter::repeat_n("    ", self.depth).chain([text]));
    }

    /// Starts a line with `keyword NAME = `, and so gives `value` its name.
    pub fn declare(&mut self, keyword: &str, value: Value) {
        if let Some(name) = self.kernel[value].name.filter(|_| self.kernel.constant(value).is_none()) {
            let wanted = &self.globals.module.program.names[name as usize].1;
            self.names.insert(value, self.globals.namer.claim(wanted.as_str()));
        }
        self.start_line(keyword);
        self.name(value);
        self.text(" = ");
    }

    pub fn name(&mut self, value: Value) {
        match self.names.get(&value) {
            Some(name) => self.out.push_str(name),
            None => {
                self.out.push('_');
                push_decimal(self.out, value.0.into());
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
            Inst::For { start, end, step, ceiling } => self.open_for(value, [start, end, step], ceiling),
            Inst::Loop => return self.open_loop(value),
            Inst::While(condition) => {
                self.start_line("if !");
                self.operand(condition, Level::Unary);
                self.text(" { break; }\n");
            }
            Inst::End => {
                if let Some((_, false)) = self.open.pop() {
                    self.depth -= 1;
                    self.start_line("}\n");
                }
            }
            Inst::Break => self.start_line("break;\n"),
            Inst::Continue => self.start_line("continue;\n"),
            Inst::Return => self.start_line("return;\n"),
            Inst::Label(region) => {
                self.start_line(&(region_comment(self.globals.module.program, region) + "\n"))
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
        let is_first = self.joins[join].is_empty();
        if is_first {
            self.joins[join] = self
                .globals
                .namer
                .claim(self.globals.module.program.variables[self.kernel.joins[join] as usize].0.as_str());
        }
        self.start_line(if is_first { "var " } else { "" });
        self.out.extend([&self.joins[join], " = "]);
        self.operand(value, Level::Any);
        self.text(";\n");
    }

    /// Orders buffer accesses at the barrier `at`, if there can be some on both sides of it.
    pub fn storage_barrier(&mut self, at: Value) {
        let outermost_loop =
            self.open.iter().map(|(start, _)| *start).find(|&start| self.kernel[start].inst.is_loop());
        let (from, to) = outermost_loop.map_or((at, at), |start| (start, self.ends[start.index()]));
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
        self.open.push((start, false));
        self.depth += 1;
    }

    fn otherwise(&mut self, value: Value) -> Value {
        self.depth -= 1;
        if let Some((inner, Inst::If(condition))) = self.statement_after(value)
            && self.statement_from(self.ends[inner.index()].index() + 1) == Some(self.ends[value.index()])
            && let Some((_, is_handed_over)) = self.open.last_mut()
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
        let ty: Scalar = self.kernel[counter].ty;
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
                self.out.extend([" = ", add, if is_pair { "(" } else { "" }]);
                self.operation(Op::Min, ty, &[counter, ceiling], Level::Any);
                self.text(if is_pair { ", " } else { " + " });
                self.operand(step, Level::Product);
                self.text(if is_pair { ")" } else { "" });
            }
        }
        self.enter(counter, ") {\n");
    }
}
