//! The statements of one function.

use twinlane_ir::internal::{ArrayId, Op};
use twinlane_lower::module::{Access, Cooperative, Guarding, JoinId, Opcode, Value, Verb};
use twinlane_lower::{PositionComments, region_comment};

use super::accessors::Kind;
use super::body::Body;
use super::expression::Element;
use super::forms::Level;
use super::layout::{Home, Layout};

impl Body<'_, '_> {
    pub fn statements(&mut self) {
        let mut next = self.statement_from(Value::new(0));
        let mut positions = PositionComments::new(self.shared.globals.program);
        while let Some(value) = next {
            if let Some(comment) = positions.before(self.function[value].step) {
                self.start_line(&comment);
                self.text("\n");
            }
            let last = self.statement(value);
            next = self.statement_from(last + 1);
        }
    }

    /// The first instruction from `first` on that has a statement of its own.
    fn statement_from(&self, first: Value) -> Option<Value> {
        Some(first + self.slots[first..].iter().position(|slot| !slot.is_inlined)?)
    }

    /// The next statement, if it has this opcode.
    fn followed_by(&self, value: Value, opcode: Opcode) -> Option<Value> {
        self.statement_from(value + 1).filter(|&next| self.function[next].opcode() == opcode)
    }

    /// Prints the statement for `value`, and gives the last instruction that it took in.
    fn statement(&mut self, value: Value) -> Value {
        let inst = &self.function[value];
        match inst.opcode() {
            Opcode::Constant(_) | Opcode::Builtin(_) | Opcode::Argument(_) | Opcode::Phi(_) => {
                self.bind("let ", value)
            }
            Opcode::Apply(..)
            | Opcode::Shortcut
            | Opcode::Call(..)
            | Opcode::Compose
            | Opcode::Extract(_) => self.bind("let ", value),
            Opcode::Cooperative(op @ Cooperative::Store(_)) => {
                self.guarded(None, |body| body.cooperative(op, inst))
            }
            Opcode::Cooperative(_) => self.bind("let ", value),
            Opcode::CallRoutine(_, routine) => self.call_routine(value, routine),
            // The header, the call or the `return` has it.
            Opcode::Parameter | Opcode::Pass | Opcode::Receive => {}
            // naga sees through a `let`.
            Opcode::Opaque(_) => self.bind("var ", value),
            Opcode::Feed(join) => self.feed(join, inst.operand(0)),
            Opcode::Access(verb, access) => self.access(value, verb, access),
            Opcode::Clear(array) => self.clear(array),
            Opcode::Barrier => self.start_line("workgroupBarrier();\n"),
            Opcode::Fence => self.start_line("storageBarrier();\n"),
            Opcode::If => self.open_block("if ", value),
            Opcode::Else => return self.otherwise(value),
            Opcode::For { .. } => self.open_for(value),
            Opcode::Loop => return self.open_loop(value),
            Opcode::While => {
                self.start_line("if !");
                self.operand(inst.operand(0), Level::Unary);
                self.text(" { break; }\n");
            }
            Opcode::End => {
                if let Some(false) = self.open.pop() {
                    self.depth -= 1;
                    self.start_line("}\n");
                }
            }
            Opcode::Break => self.start_line("break;\n"),
            Opcode::Continue => self.start_line("continue;\n"),
            Opcode::Return => self.leave(value),
            Opcode::Label(region) => {
                self.start_line(&region_comment(self.shared.globals.program, region));
                self.text("\n");
            }
            Opcode::Repeat
            | Opcode::Transpose
            | Opcode::ReduceRows(_)
            | Opcode::Index
            | Opcode::Mma
            | Opcode::Window
            | Opcode::LoadTile(_)
            | Opcode::StoreTile(_) => unreachable!("`tiles` writes them out"),
            Opcode::IsAligned(_) | Opcode::Matrix(_) | Opcode::Address(_) | Opcode::Exact(..) => {
                unreachable!("no pass for WGSL makes it")
            }
        }
        value
    }

    #[inline]
    fn bind(&mut self, keyword: &str, value: Value) {
        self.declare(keyword, value);
        self.expression(value, Level::Any);
        self.text(";\n");
    }

    fn feed(&mut self, join: JoinId, value: Value) {
        self.start_line(if self.joins[join].is_none() { "var " } else { "" });
        let wanted = self.shared.globals.join_name(self.function.joins[join]);
        let name = *self.joins[join].get_or_insert_with(|| self.shared.namer.claim_local(wanted));
        self.word(name);
        self.text(" = ");
        self.operand(value, Level::Any);
        self.text(";\n");
    }

    fn access(&mut self, value: Value, verb: Verb, access: Access) {
        let inst = &self.function[value];
        match verb {
            Verb::Store => {
                self.guarded(inst.guard(), |body| {
                    body.store(Element(access.array, inst.operand(0), None), inst.operand(1))
                });
            }
            Verb::Atomic(_) if self.slots[value].uses == 0 => {
                self.guarded(inst.guard(), |body| body.read(value, None))
            }
            Verb::Load | Verb::UniformLoad | Verb::Atomic(_) if access.guarding != Some(Guarding::If) => {
                self.bind("let ", value)
            }
            Verb::Load | Verb::UniformLoad | Verb::Atomic(_) => {
                self.declare("var ", value);
                self.literal(inst.ty, 0);
                self.text(";\n");
                self.guarded(inst.guard(), |body| {
                    body.name(value);
                    body.text(" = ");
                    body.read(value, None);
                });
            }
        }
    }

    fn guarded(&mut self, guard: Option<Value>, statement: impl FnOnce(&mut Self)) {
        self.indent();
        if let Some(guard) = guard {
            self.text("if ");
            self.operand(guard, Level::Any);
            self.text(" { ");
        }
        statement(self);
        self.text(if guard.is_some() { "; }\n" } else { ";\n" });
    }

    fn store(&mut self, element: Element, stored: Value) {
        let ty = self.function[stored].ty;
        if !self.is_entry(element.0, ty) {
            let is_run = ty.lanes() > self.shared.globals.arrays[element.0].element.lanes();
            self.accessor(if is_run { Kind::StoreRun(ty.lanes()) } else { Kind::Store }, element, &[stored]);
        } else if self.shared.arrays[element.0].layout == Layout::Atomic {
            self.text("atomicStore(&");
            self.place(element);
            self.text(", ");
            self.bridged(ty, "bits", |body| body.operand(stored, Level::Any));
            self.text(")");
        } else {
            self.place(element);
            self.text(" = ");
            self.operand(stored, Level::Any);
        }
    }

    fn clear(&mut self, id: ArrayId) {
        let declared = self.shared.arrays[id];
        self.start_line(if declared.home == Home::Function { "var " } else { "" });
        self.word(declared.name);
        self.text(" = ");
        self.shared.array_type(id, &mut self.out);
        self.text("();\n");
    }

    /// `head`, and then the condition of the instruction `test`.
    fn open_block(&mut self, head: &str, test: Value) {
        self.start_line(head);
        self.operand(self.function[test].operand(0), Level::Any);
        self.enter(" {\n");
    }

    fn enter(&mut self, brace: &str) {
        self.text(brace);
        self.open.push(false);
        self.depth += 1;
    }

    fn otherwise(&mut self, value: Value) -> Value {
        self.depth -= 1;
        if let Some(inner) = self.followed_by(value, Opcode::If)
            && self.statement_from(self.partners[inner] + 1) == Some(self.partners[value])
            && let Some(is_handed_over) = self.open.last_mut()
        {
            *is_handed_over = true;
            self.open_block("} else if ", inner);
            return inner;
        }
        self.start_line("} else {\n");
        self.depth += 1;
        value
    }

    /// A bare `loop` with no way out is an error in WGSL, and `while true` is not.
    fn open_loop(&mut self, value: Value) -> Value {
        if let Some(test) = self.followed_by(value, Opcode::While) {
            self.open_block("while ", test);
            return test;
        }
        self.start_line("while true");
        self.enter(" {\n");
        value
    }

    fn open_for(&mut self, counter: Value) {
        let inst = &self.function[counter];
        let (&[start, end, step, ref ceiling @ ..], ty) = (inst.operands(), inst.ty) else {
            unreachable!("it is a counter")
        };
        let is_pair = self.shared.library.dialect.is_pair(ty);
        // The header's operations are no instructions, so no pass has made calls of them.
        let operation = |body: &mut Self, op: Op, name: &str, right: Value| match is_pair {
            true => {
                let name = body.shared.library.function(ty, name);
                body.call(name, &[counter, right]);
            }
            false => body.operation(op, ty, &[counter, right], Level::Any),
        };
        self.declare("for (var ", counter);
        self.operand(start, Level::Any);
        self.text("; ");
        operation(self, Op::Lt, "lt", end);
        self.text("; ");
        self.name(counter);
        match *ceiling {
            [ceiling] => {
                let add = if is_pair { self.shared.library.function(ty, "add") } else { "" };
                put!(self.out, " = ", add, if is_pair { "(" } else { "" });
                operation(self, Op::Min, "min", ceiling);
                self.text(if is_pair { ", " } else { " + " });
                self.operand(step, Level::Product);
                self.text(if is_pair { ")" } else { "" });
            }
            _ if ty.width() == 32 && self.function.constant(step) == Some(1) => self.text("++"),
            _ => {
                self.text(" = ");
                operation(self, Op::Add, "add", step);
            }
        }
        self.enter(") {\n");
    }
}
