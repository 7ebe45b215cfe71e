//! Expressions, with the parentheses that WGSL demands.

use twinlane_ir::internal::{ArrayId, AtomicOp, Builtin, Op, Type};
use twinlane_lower::module::{Bits, Guarding, Opcode, Value, Verb};

use super::accessors::Kind;
use super::body::Body;
use super::forms::{Form, Level, atomic_function, form};
use super::layout::Layout;
use super::placement::distinct_operands;

/// An array, an index, and a guard that sends the access to element 0 where it fails.
#[derive(Clone, Copy)]
pub(super) struct Element(pub ArrayId, pub Value, pub Option<Value>);

impl Body<'_, '_> {
    /// A value at one of its uses.
    #[inline]
    pub fn operand(&mut self, value: Value, place: Level) {
        if self.slots[value].is_inlined { self.expression(value, place) } else { self.name(value) }
    }

    /// What an instruction computes. Placement bounds how deep this recurses.
    pub fn expression(&mut self, value: Value, place: Level) {
        let inst = &self.function[value];
        match inst.opcode() {
            Opcode::Constant(Bits(bits)) | Opcode::Opaque(Bits(bits)) => {
                let is_negative = || inst.ty != Type::BOOL && bits & inst.ty.sign_bit() != 0;
                self.parenthesised(place == Level::Unary && is_negative(), |body| {
                    body.literal(inst.ty, bits)
                });
            }
            Opcode::Builtin(builtin) => self.builtin(builtin),
            Opcode::Argument(source) if inst.ty == Type::F16 => {
                put!(self.out, self.shared.library.low_half());
                self.parenthesised(true, |body| body.argument(source));
            }
            Opcode::Argument(source) => self.argument(source),
            Opcode::Phi(join) => self.joins[join].into_iter().for_each(|name| self.word(name)),
            Opcode::Apply(op, ty) => self.operation(op, ty, inst.operands(), place),
            Opcode::Cooperative(op) => self.cooperative(op, inst),
            Opcode::Shortcut => self.operand(inst.operand(0), place),
            Opcode::Compose => {
                let name = self.shared.library.type_name(inst.ty);
                self.call(name, distinct_operands(inst))
            }
            Opcode::Extract(lane) => {
                self.operand(inst.operand(0), Level::Unary);
                self.text([".x", ".y", ".z", ".w"][usize::from(lane)]);
            }
            Opcode::Call(_, callee) => {
                let name = self.shared.globals.callees[callee].name;
                self.shared.library.include(name);
                self.bridged(inst.ty, "from_bits", |body| {
                    put!(body.out, name, "(");
                    body.arguments(inst.operands(), true);
                    body.text(")");
                });
            }
            Opcode::Access(_, access) if access.guarding == Some(Guarding::Below) => {
                self.accessor(
                    Kind::BoundedLoad,
                    Element(access.array, inst.operand(0), None),
                    &inst.operands()[1..],
                );
            }
            Opcode::Access(..) => {
                self.selected(inst.guard(), (inst.ty, 0), |body| body.read(value, inst.guard()))
            }
            opcode => unreachable!("{opcode:?} is no expression in WGSL"),
        }
    }

    fn builtin(&mut self, builtin: Builtin) {
        if builtin == Builtin::SubgroupId || builtin == Builtin::NumSubgroups {
            self.shared.library.require("subgroup_id");
        }
        let (name, axis) = builtin.parts();
        self.text(name);
        if let Some(axis) = axis {
            self.text([".x", ".y", ".z"][usize::from(axis)]);
        }
    }

    pub fn operation(&mut self, op: Op, ty: Type, operands: &[Value], place: Level) {
        match form(op, ty, &mut self.shared.library) {
            Form::Same => self.operand(operands[0], place),
            Form::Prefix(symbol) => self.parenthesised(place < Level::Prefixed, |body| {
                body.text(symbol);
                body.operand(operands[0], Level::Unary);
            }),
            Form::Infix(symbol, level, [left, right]) => self.parenthesised(place < level, |body| {
                // A run of one bitwise or logical operator needs no parentheses on its left.
                let is_run = matches!(op, Op::And | Op::Or)
                    && body.function[operands[0]].opcode() == Opcode::Apply(op, ty);
                body.operand(operands[0], if is_run { Level::Any } else { left });
                put!(body.out, " ", symbol, " ");
                body.operand(operands[1], right);
            }),
            Form::Call(name) if op == Op::Select => self.call(name, &[operands[2], operands[1], operands[0]]),
            Form::Call(name) => self.call(name, operands),
            Form::Bitcast(to) => {
                put!(self.out, "bitcast<", to);
                self.call(">", operands);
            }
            Form::PackedDot(name) => self.parenthesised(place < Level::Sum, |body| {
                body.shared.library.require("packed_4x8_integer_dot_product");
                body.call(name, &operands[..2]);
                body.text(" + ");
                body.operand(operands[2], Level::Product);
            }),
        }
    }

    #[inline(always)]
    fn parenthesised(&mut self, is_needed: bool, print: impl FnOnce(&mut Self)) {
        if is_needed {
            self.text("(");
        }
        print(self);
        if is_needed {
            self.text(")");
        }
    }

    /// What `print` writes. If that is a float and this code is native, it goes through `bits` or `from_bits`.
    #[inline]
    pub fn bridged(&mut self, ty: Type, bridge: &str, print: impl FnOnce(&mut Self)) {
        let is_needed = ty.is_float() && !self.shared.library.is_exact;
        if is_needed {
            put!(self.out, self.shared.library.function(ty, bridge));
        }
        self.parenthesised(is_needed, print);
    }

    pub fn call(&mut self, name: &str, arguments: &[Value]) {
        put!(self.out, name, "(");
        self.arguments(arguments, false);
        self.text(")");
    }

    #[inline]
    fn arguments(&mut self, arguments: &[Value], as_bits: bool) {
        for (position, &argument) in arguments.iter().enumerate() {
            let ty = self.function[argument].ty;
            // A bare `a < b, c > d` would be read as a template list.
            let may_open_template = position + 1 < arguments.len() && ty.lane() == Type::BOOL;
            if position > 0 {
                self.text(", ");
            }
            match as_bits && ty.is_float() {
                true => self.bridged(ty, "bits", |body| body.operand(argument, Level::Any)),
                false => self.operand(argument, if may_open_template { Level::Sum } else { Level::Any }),
            }
        }
    }

    /// The entry of the declaration that starts with an element.
    pub fn place(&mut self, Element(array, index, guard): Element) {
        let declared = self.shared.arrays[array];
        self.word(declared.name);
        self.text("[");
        self.selected(guard, (Type::U32, 0), |body| match declared.layout {
            Layout::Vectors(lanes) => {
                body.operand(index, Level::Product);
                body.text(if lanes == 2 { " / 2u" } else { " / 4u" });
            }
            Layout::Plain | Layout::Atomic | Layout::Words(_) | Layout::Longs => {
                body.operand(index, Level::Any)
            }
        });
        self.text("]");
    }

    /// Whether an access of this type takes just one entry of the array's declaration.
    #[inline]
    pub fn is_entry(&self, array: ArrayId, ty: Type) -> bool {
        match self.shared.arrays[array].layout {
            Layout::Plain => ty == self.shared.globals.arrays[array].element.value_type(),
            Layout::Atomic => true,
            Layout::Vectors(lanes) => ty.lanes() == usize::from(lanes),
            Layout::Words(_) | Layout::Longs => false,
        }
    }

    /// What `print` writes, but a constant where there is a guard and it fails.
    fn selected(&mut self, guard: Option<Value>, (ty, bits): (Type, u64), print: impl FnOnce(&mut Self)) {
        let Some(guard) = guard else { return print(self) };
        self.text("select(");
        self.literal(ty, bits);
        self.text(", ");
        print(self);
        self.text(", ");
        self.operand(guard, Level::Any);
        self.text(")");
    }

    /// A load or an atomic. Where `guard` fails, it reads element 0 and changes nothing.
    pub fn read(&mut self, value: Value, guard: Option<Value>) {
        let inst = &self.function[value];
        let Opcode::Access(verb, access) = inst.opcode() else { unreachable!("only accesses read") };
        let element = Element(access.array, inst.operand(0), guard);
        let is_atomic = self.shared.arrays[access.array].layout == Layout::Atomic;
        let is_float_bits = is_atomic && inst.ty == Type::F32;
        let function = match verb {
            Verb::Atomic(AtomicOp::Cas) => return self.accessor(Kind::Cas, element, &inst.operands()[1..3]),
            Verb::Atomic(op) if is_float_bits => {
                let kind = match op {
                    AtomicOp::Add => Kind::FloatAdd,
                    AtomicOp::Min => Kind::FloatMin,
                    AtomicOp::Max => Kind::FloatMax,
                    _ => unreachable!("`{}` takes no float", op.name()),
                };
                return self.accessor(kind, element, &[inst.operand(1)]);
            }
            Verb::Atomic(op) => {
                self.text(atomic_function(op));
                self.place(element);
                self.text(", ");
                let identity = (inst.ty, op.identity(inst.ty).unwrap_or(0));
                self.selected(guard, identity, |body| body.operand(inst.operand(1), Level::Any));
                return self.text(")");
            }
            Verb::Load | Verb::UniformLoad if !self.is_entry(access.array, inst.ty) => {
                let own = self.shared.globals.arrays[access.array].element.value_type();
                let kind = match inst.ty.lanes() / own.lanes() {
                    1 if verb == Verb::UniformLoad => Kind::UniformLoad,
                    1 => Kind::Load,
                    lanes => Kind::LoadRun(lanes),
                };
                return self.accessor(kind, element, &[]);
            }
            Verb::UniformLoad => "workgroupUniformLoad(&",
            Verb::Load if is_atomic => "atomicLoad(&",
            Verb::Load => return self.place(element),
            Verb::Store => unreachable!("a store gives nothing"),
        };
        self.bridged(if is_float_bits { inst.ty } else { Type::U32 }, "from_bits", |body| {
            body.text(function);
            body.place(element);
            body.text(")");
        });
    }

    pub fn accessor(&mut self, kind: Kind, Element(id, index, guard): Element, operands: &[Value]) {
        let shared = &mut *self.shared;
        let array = (id, &shared.globals.arrays[id], shared.arrays[id]);
        let name = shared.accessors.get(kind, array, &mut shared.namer, &mut shared.library);
        self.word(name);
        self.text("(");
        self.selected(guard, (Type::U32, 0), |body| body.operand(index, Level::Any));
        for &operand in operands {
            self.text(", ");
            self.operand(operand, Level::Any);
        }
        self.text(")");
    }
}
