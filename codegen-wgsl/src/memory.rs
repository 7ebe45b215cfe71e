//! Loads, stores and atomics. What WGSL has no single form for gets a function for that array.

use twinlane_ir::DataType;
use twinlane_ir::internal::{Array, ArrayId, AtomicOp, Space, Type};
use twinlane_lower::push_decimal;
use twinlane_lower::ssa::{Element, Inst, Value};

use crate::declarations::Globals;
use crate::dialect::Dialect;
use crate::expression::Level;
use crate::guards::{self, Guarding};
use crate::library::Library;
use crate::names::{Name, Scope};
use crate::statement::Body;
use crate::types::{is_pair, push_literal, type_name};

/// The type that an array's elements are declared with.
///
/// Packed elements are kept in words. Those are atomic if they can be written, so that stores to
/// neighbours don't race. Atomic floats are kept as their bits.
pub(crate) fn element_type(array: &Array, dialect: Dialect) -> &'static str {
    match array.element {
        element if element.is_packed() && array.space == Space::ReadBuffer => "u32",
        DataType::I32 if array.is_atomic => "atomic<i32>",
        element if array.is_atomic || element.is_packed() => "atomic<u32>",
        element => type_name(element.value_type(), dialect),
    }
}

/// Whether an element is a part of a word, and is reached through that word.
fn is_in_part_of_word(array: &Array) -> bool {
    array.element.is_packed() || (array.is_atomic && array.element == DataType::F16)
}

/// Whether an element is two atomic words. It is so only for [`Coherence::Atomics`](crate::Coherence).
fn is_in_two_words(array: &Array) -> bool {
    array.is_atomic && array.element.size_bytes() == 8
}

/// The functions that each do one kind of access to one array.
#[derive(Default)]
pub(crate) struct Accessors {
    /// By array and kind. It is empty until there is one.
    names: Vec<[Option<Name>; Kind::COUNT]>,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    BoundedLoad,
    PackedLoad,
    PackedStore,
    WideLoad,
    WideStore,
    Cas,
    FloatAdd,
}

impl Kind {
    const COUNT: usize = 7;

    fn prefix(self) -> &'static str {
        ["load_", "load_", "store_", "load_", "store_", "cas_", "add_"][self as usize]
    }

    /// The function's parameters, result and body.
    fn definition(self, array: &Array, name: &str, dialect: Dialect, library: &mut Library) -> String {
        let (ty, width) = (array.element.value_type(), 8 * array.element.size_bytes());
        let packing =
            || (format!("{name}[_i / {}u]", 32 / width), format!("_i % {}u * {width}u", 32 / width));
        match self {
            Self::BoundedLoad => {
                let mut zero = String::new();
                push_literal(&mut zero, ty, 0, dialect, library);
                let (head, tail) =
                    ("(_i: u32, _length: u32) -> ", "[select(0u, _i, _i < _length)], _i < _length);\n}\n");
                [head, element_type(array, dialect), " {\n    return select(", &zero, ", ", name, tail]
                    .concat()
            }
            Self::PackedLoad => {
                let (word, shift) = packing();
                let word =
                    if array.space == Space::ReadBuffer { word } else { format!("atomicLoad(&{word})") };
                let value = match ty {
                    Type::F16 => format!("{}({word} >> ({shift}))", library.function(ty, "from_bits")),
                    _ => format!("extractBits({ty}({word}), {shift}, {width}u)"),
                };
                format!("(_i: u32) -> {ty} {{\n    return {value};\n}}\n")
            }
            // Neither step disturbs a bit that is right already, so equal stores don't race either.
            Self::PackedStore => {
                let (word, shift) = packing();
                format!(
                    "(_i: u32, _value: {ty}) {{\n    \
                     let _mask = {mask:#x}u << ({shift});\n    \
                     let _bits = ({bits}(_value) << ({shift})) & _mask;\n    \
                     atomicAnd(&{word}, _bits | ~_mask);\n    \
                     atomicOr(&{word}, _bits);\n}}\n",
                    mask = (1 << width) - 1,
                    bits = if ty == Type::F16 { library.function(ty, "bits") } else { "u32" },
                )
            }
            Self::WideLoad => {
                let [low, high] = ["", " + 1u"].map(|next| format!("atomicLoad(&{name}[2u * _i{next}])"));
                let value = match is_pair(ty, dialect) {
                    true => format!("vec2u({low}, {high})"),
                    false => format!("bitcast<{ty}>(u64({low}) | (u64({high}) << 32u))"),
                };
                format!("(_i: u32) -> {} {{\n    return {value};\n}}\n", type_name(ty, dialect))
            }
            Self::WideStore => {
                let [low, high] = match is_pair(ty, dialect) {
                    true => ["_value.x", "_value.y"],
                    false => ["u32(bitcast<u64>(_value))", "u32(bitcast<u64>(_value) >> 32u)"],
                };
                format!(
                    "(_i: u32, _value: {}) {{\n    \
                     atomicStore(&{name}[2u * _i], {low});\n    \
                     atomicStore(&{name}[2u * _i + 1u], {high});\n}}\n",
                    type_name(ty, dialect),
                )
            }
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
        &self.globals.module.arrays[id.index()]
    }

    /// The statement for an instruction that names an array.
    pub(crate) fn memory(&mut self, value: Value) {
        let item = self.kernel[value];
        let slot = self.slots[value.index()];
        match (item.inst, item.inst.element().and_then(|element| element.guard)) {
            (Inst::Clear(id), _) => self.clear(id),
            (Inst::UniformLoad(_), _) => {
                self.storage_barrier(value);
                self.bind(value);
                self.storage_barrier(value);
            }
            (Inst::Store(element, stored), guard) => self.guarded(guard, |body| body.store(element, stored)),
            (Inst::Atomic(..), guard) if slot.uses == 0 => self.guarded(guard, |body| body.read(value, None)),
            (_, guard) if guard.is_none() || slot.guarding != Guarding::Branch => self.bind(value),
            (_, guard) => {
                self.declare("var ", value);
                self.literal(item.ty, 0);
                self.text(";\n");
                self.guarded(guard, |body| {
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

    fn clear(&mut self, id: ArrayId) {
        let array = self.array(id);
        self.start_line("var ");
        self.word(self.globals.arrays[id.index()]);
        put!(self.out, " = array<", element_type(array, self.globals.dialect), ", ");
        push_decimal(&mut self.out, array.count.unwrap_or(0).into());
        self.text(">();\n");
    }

    /// `array[index]`.
    fn place(&mut self, element: Element) {
        self.word(self.globals.arrays[element.array.index()]);
        self.text("[");
        self.selected(element.guard, (Type::U32, 0), |body| body.operand(element.index, Level::Any));
        self.text("]");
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

    /// The expression for a load or an atomic, whose guard needs no branch.
    pub(crate) fn guarded_read(&mut self, value: Value) {
        let item = &self.kernel[value];
        match (item.inst, self.slots[value.index()].guarding) {
            (Inst::Load(element), Guarding::Function) => {
                let bound = guards::bound(self.kernel, element);
                self.accessor(Kind::BoundedLoad, Element { guard: None, ..element }, bound.as_slice());
            }
            (inst, _) => {
                let guard = inst.element().and_then(|element| element.guard);
                self.selected(guard, (item.ty, 0), |body| body.read(value, guard));
            }
        }
    }

    /// The expression for a load or an atomic. Where `guard` fails, it reads element 0 and changes nothing.
    fn read(&mut self, value: Value, guard: Option<Value>) {
        let inst = self.kernel[value].inst;
        let Some(element) = inst.element() else { unreachable!("only accesses read") };
        let (array, element) = (self.array(element.array), Element { guard, ..element });
        let is_float_bits = array.is_atomic && array.element == DataType::F32;
        let function = match inst {
            Inst::Atomic(AtomicOp::Cas, _, [expected, new]) => {
                return self.accessor(Kind::Cas, element, &[expected, new]);
            }
            Inst::Atomic(_, _, [addend, _]) if is_float_bits => {
                return self.accessor(Kind::FloatAdd, element, &[addend]);
            }
            Inst::Atomic(op, _, [operand, _]) => {
                let ty = array.element.value_type();
                self.text(atomic_function(op));
                self.place(element);
                self.text(", ");
                let identity = (ty, guards::identity(op, ty).unwrap_or(0));
                self.selected(guard, identity, |body| body.operand(operand, Level::Any));
                return self.text(")");
            }
            Inst::UniformLoad(_) => "workgroupUniformLoad(&",
            _ if is_in_part_of_word(array) => return self.accessor(Kind::PackedLoad, element, &[]),
            _ if is_in_two_words(array) => return self.accessor(Kind::WideLoad, element, &[]),
            _ if array.is_atomic => "atomicLoad(&",
            _ => return self.place(element),
        };
        put!(self.out, if is_float_bits { "bitcast<f32>(" } else { "" }, function);
        self.place(element);
        self.text(if is_float_bits { "))" } else { ")" });
    }

    fn store(&mut self, element: Element, stored: Value) {
        let (array, element) = (self.array(element.array), Element { guard: None, ..element });
        if is_in_part_of_word(array) {
            self.accessor(Kind::PackedStore, element, &[stored]);
        } else if is_in_two_words(array) {
            self.accessor(Kind::WideStore, element, &[stored]);
        } else if array.is_atomic {
            self.text("atomicStore(&");
            self.place(element);
            self.text(", ");
            if array.element.value_type() == Type::F32 {
                self.call("bitcast<u32>", &[stored]);
            } else {
                self.operand(stored, Level::Any);
            }
            self.text(")");
        } else {
            self.place(element);
            self.text(" = ");
            self.operand(stored, Level::Any);
        }
    }

    fn accessor(&mut self, kind: Kind, element: Element, operands: &[Value]) {
        let known =
            self.globals.accessors.names.get(element.array.index()).and_then(|names| names[kind as usize]);
        let name = known.unwrap_or_else(|| self.define(kind, element.array));
        self.word(name);
        self.text("(");
        self.selected(element.guard, (Type::U32, 0), |body| body.operand(element.index, Level::Any));
        for &operand in operands {
            self.text(", ");
            self.operand(operand, Level::Any);
        }
        self.text(")");
    }

    fn define(&mut self, kind: Kind, id: ArrayId) -> Name {
        let array = self.array(id);
        let Globals { namer, arrays, accessors, dialect, library, .. } = &mut *self.globals;
        let name = namer.claim_in(Scope::Module, kind.prefix(), array.name.as_str());
        let definition = kind.definition(array, &namer[arrays[id.index()]], *dialect, library);
        put!(accessors.text, "\nfn ", &namer[name], &definition);
        accessors.names.resize(arrays.len(), [None; Kind::COUNT]);
        accessors.names[id.index()][kind as usize] = Some(name);
        name
    }
}
