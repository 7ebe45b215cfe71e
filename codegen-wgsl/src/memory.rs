//! Loads, stores and atomics. What WGSL has no single form for gets a function for that array.

use twinlane_ir::DataType;
use twinlane_ir::internal::{Array, ArrayId, AtomicOp, Scalar, Space};
use twinlane_lower::push_decimal;
use twinlane_lower::ssa::{Element, Inst, Value};

use crate::dialect::Dialect;
use crate::expression::Level;
use crate::statement::Body;
use crate::types::{push_literal, type_name};

/// The type that an array's elements are declared with.
///
/// Packed elements are kept in words. Those are atomic if they can be written, so that stores to
/// neighbours don't race. Atomic floats are kept as their bits.
pub(crate) fn element_type(array: &Array, dialect: Dialect) -> &'static str {
    match array.element {
        element if element.is_packed() && array.space == Space::ReadBuffer => "u32",
        DataType::I32 if array.is_atomic => "atomic<i32>",
        element if array.is_atomic || element.is_packed() => "atomic<u32>",
        element => type_name(element.scalar(), dialect),
    }
}

/// A function that does one kind of access to one array.
pub(crate) struct Accessor {
    array: ArrayId,
    kind: Kind,
    name: String,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    PackedLoad,
    PackedStore,
    Cas,
    FloatAdd,
}

impl Kind {
    fn verb(self) -> &'static str {
        ["load", "store", "cas", "add"][self as usize]
    }

    /// The function's parameters, result and body.
    fn definition(self, array: &Array, name: &str) -> String {
        let (ty, width) = (array.element.scalar(), 8 * array.element.size_bytes());
        let per_word = 32 / width;
        let (word, shift) = (format!("{name}[_i / {per_word}u]"), format!("_i % {per_word}u * {width}u"));
        match self {
            Self::PackedLoad => {
                let word =
                    if array.space == Space::ReadBuffer { word } else { format!("atomicLoad(&{word})") };
                format!(
                    "(_i: u32) -> {ty} {{\n    return extractBits({ty}({word}), {shift}, {width}u);\n}}\n"
                )
            }
            // Neither step disturbs a bit that is right already, so equal stores don't race either.
            Self::PackedStore => format!(
                "(_i: u32, _value: {ty}) {{\n    \
                     let _mask = {mask:#x}u << ({shift});\n    \
                     let _bits = (u32(_value) << ({shift})) & _mask;\n    \
                     atomicAnd(&{word}, _bits | ~_mask);\n    \
                     atomicOr(&{word}, _bits);\n}}\n",
                mask = (1 << width) - 1,
            ),
            // WGSL's own exchange may fail although the values are equal.
            Self::Cas => format!(
                "(_i: u32, _expected: {ty}, _new: {ty}) -> {ty} {{\n    \
                     var _try = atomicCompareExchangeWeak(&{name}[_i], _expected, _new);\n    \
                     while !_try.exchanged && _try.old_value == _expected {{\n        \
                         _try = atomicCompareExchangeWeak(&{name}[_i], _expected, _new);\n    \
                     }}\n    \
                     return _try.old_value;\n}}\n"
            ),
            Self::FloatAdd => format!(
                "(_i: u32, _value: f32) -> f32 {{\n    \
                     var _old = atomicLoad(&{name}[_i]);\n    \
                     loop {{\n        \
                         let _try = atomicCompareExchangeWeak(&{name}[_i], _old, bitcast<u32>(bitcast<f32>(_old) + _value));\n        \
                         if _try.exchanged {{ break; }}\n        \
                         _old = _try.old_value;\n    \
                     }}\n    \
                     return bitcast<f32>(_old);\n}}\n"
            ),
        }
    }
}

fn atomic_function(op: AtomicOp) -> &'static str {
    match op {
        AtomicOp::Add => "atomicAdd(&",
        AtomicOp::Sub => "atomicSub(&",
        AtomicOp::Min => "atomicMin(&",
        AtomicOp::Max => "atomicMax(&",
        AtomicOp::And => "atomicAnd(&",
        AtomicOp::Or => "atomicOr(&",
        AtomicOp::Xor => "atomicXor(&",
        AtomicOp::Exchange | AtomicOp::Cas => "atomicExchange(&",
    }
}

impl<'m> Body<'_, 'm> {
    fn array(&self, id: ArrayId) -> &'m Array {
        &self.globals.module.arrays[id as usize]
    }

    /// The statement for an instruction that names an array.
    pub(crate) fn memory(&mut self, value: Value) {
        let item = self.kernel[value];
        let is_used = self.use_counts[value.index()] > 0;
        match (item.inst, item.inst.element().and_then(|element| element.guard)) {
            (Inst::Clear(id), _) => self.clear(id),
            (Inst::UniformLoad(_), _) => {
                self.storage_barrier(value);
                self.bind(value);
                self.storage_barrier(value);
            }
            (Inst::Store(element, stored), guard) => self.guarded(guard, |body| body.store(element, stored)),
            (Inst::Atomic(..), guard) if !is_used => self.guarded(guard, |body| body.read(value)),
            (_, None) => self.bind(value),
            (_, guard) => {
                self.declare("var ", value);
                push_literal(self.out, item.ty, 0, self.globals.dialect, &mut self.globals.library);
                self.text(";\n");
                self.guarded(guard, |body| {
                    body.name(value);
                    body.text(" = ");
                    body.read(value);
                });
            }
        }
    }

    fn guarded(&mut self, guard: Option<Value>, statement: impl FnOnce(&mut Self)) {
        self.start_line("");
        if let Some(guard) = guard {
            self.text("if ");
            self.operand(guard, Level::Any);
            self.text(" { ");
        }
        statement(self);
        self.text(if guard.is_some() { "; }\n" } else { ";\n" });
    }

    fn clear(&mut self, id: ArrayId) {
        let array = self.array(id);
        self.start_line("var ");
        self.out.extend([
            &self.globals.arrays[id as usize],
            " = array<",
            element_type(array, self.globals.dialect),
            ", ",
        ]);
        push_decimal(self.out, array.count.unwrap_or(0).into());
        self.text(">();\n");
    }

    /// `before`, then `array[index]`, then `after`.
    fn place(&mut self, before: &str, element: Element, after: &str) {
        self.out.extend([before, &self.globals.arrays[element.array as usize], "["]);
        self.operand(element.index, Level::Any);
        self.out.extend(["]", after]);
    }

    /// The expression for a load or an atomic, without its guard.
    pub(crate) fn read(&mut self, value: Value) {
        let inst = self.kernel[value].inst;
        let Some(element) = inst.element() else { unreachable!("only accesses read") };
        let array = self.array(element.array);
        let is_float_bits = array.is_atomic && array.element == DataType::F32;
        let function = match inst {
            Inst::Atomic(AtomicOp::Cas, _, [expected, new]) => {
                return self.accessor(Kind::Cas, element, &[expected, new]);
            }
            Inst::Atomic(_, _, [addend, _]) if is_float_bits => {
                return self.accessor(Kind::FloatAdd, element, &[addend]);
            }
            Inst::Atomic(op, _, [operand, _]) => {
                self.place(atomic_function(op), element, ", ");
                self.operand(operand, Level::Any);
                return self.text(")");
            }
            Inst::UniformLoad(_) => "workgroupUniformLoad(&",
            _ if array.element.is_packed() => return self.accessor(Kind::PackedLoad, element, &[]),
            _ if array.is_atomic => "atomicLoad(&",
            _ => return self.place("", element, ""),
        };
        self.text(if is_float_bits { "bitcast<f32>(" } else { "" });
        self.place(function, element, if is_float_bits { "))" } else { ")" });
    }

    fn store(&mut self, element: Element, stored: Value) {
        let array = self.array(element.array);
        if array.element.is_packed() {
            self.accessor(Kind::PackedStore, element, &[stored]);
        } else if array.is_atomic {
            self.place("atomicStore(&", element, ", ");
            if array.element.scalar() == Scalar::F32 {
                self.call("bitcast<u32>", &[stored]);
            } else {
                self.operand(stored, Level::Any);
            }
            self.text(")");
        } else {
            self.place("", element, " = ");
            self.operand(stored, Level::Any);
        }
    }

    fn accessor(&mut self, kind: Kind, element: Element, operands: &[Value]) {
        let (array, globals) = (self.array(element.array), &mut *self.globals);
        let known = globals.accessors.iter().find(|known| known.array == element.array && known.kind == kind);
        let name = known.map(|known| known.name.clone()).unwrap_or_else(|| {
            let array_name = &globals.arrays[element.array as usize];
            let name = globals.namer.claim(&format!("{}_{array_name}", kind.verb()));
            let text = format!("fn {name}{}", kind.definition(array, array_name));
            globals.accessors.push(Accessor { array: element.array, kind, name: name.clone(), text });
            name
        });
        self.call(&name, &[&[element.index], operands].concat());
    }
}
