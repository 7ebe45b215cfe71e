//! How arrays are declared, and a function for each kind of access that WGSL has no single form for.

use twinlane_ir::DataType;
use twinlane_ir::internal::{Array, ArrayId, IndexVec, Space, Type};

use super::names::{Name, Namer, Scope};
use super::types::{push_literal, type_name};
use crate::dialect::Dialect;
use crate::library::Library;

/// The type that an array's elements are declared with.
///
/// Packed elements are kept in words. Those are atomic if they can be written, so that stores to
/// neighbours don't race. Atomic floats are kept as their bits.
pub(super) fn element_type(array: &Array, dialect: Dialect) -> &'static str {
    match array.element {
        element if element.is_packed() && array.space == Space::ReadBuffer => "u32",
        DataType::I32 if array.is_atomic => "atomic<i32>",
        element if array.is_atomic || element.is_packed() => "atomic<u32>",
        element => type_name(element.value_type(), dialect),
    }
}

/// Whether an element is a part of a word, and is reached through that word.
pub(super) fn is_in_part_of_word(array: &Array) -> bool {
    array.element.is_packed() || (array.is_atomic && array.element == DataType::F16)
}

/// Whether an element is two atomic words. It is so only for [`Coherence::Atomics`](crate::Coherence).
pub(super) fn is_in_two_words(array: &Array) -> bool {
    array.is_atomic && array.element.size_bytes() == 8
}

/// The functions that each do one kind of access to one array.
#[derive(Default)]
pub(super) struct Accessors {
    /// By array and kind. It is empty until there is one.
    names: IndexVec<ArrayId, [Option<Name>; Kind::COUNT]>,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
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
    fn definition(self, array: &Array, name: &str, library: &mut Library) -> String {
        let dialect = library.dialect;
        let (ty, width) = (array.element.value_type(), 8 * array.element.size_bytes());
        let packing =
            || (format!("{name}[_i / {}u]", 32 / width), format!("_i % {}u * {width}u", 32 / width));
        match self {
            Self::BoundedLoad => {
                let mut zero = String::new();
                push_literal(&mut zero, ty, 0, dialect);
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
                let value = match dialect.is_pair(ty) {
                    true => format!("vec2u({low}, {high})"),
                    false => format!("bitcast<{ty}>(u64({low}) | (u64({high}) << 32u))"),
                };
                format!("(_i: u32) -> {} {{\n    return {value};\n}}\n", type_name(ty, dialect))
            }
            Self::WideStore => {
                let [low, high] = match dialect.is_pair(ty) {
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

impl Accessors {
    /// The function for the array `id`, which is called `name`. It is written at the first call.
    pub fn get(
        &mut self,
        kind: Kind,
        (id, array, name): (ArrayId, &Array, Name),
        namer: &mut Namer,
        library: &mut Library,
    ) -> Name {
        if self.names.len() <= id {
            self.names.resize(id.index() + 1, [None; Kind::COUNT]);
        }
        *self.names[id][kind as usize].get_or_insert_with(|| {
            let own = namer.claim_in(Scope::Module, kind.prefix(), array.name.as_str());
            put!(self.text, "\nfn ", &namer[own], &kind.definition(array, &namer[name], library));
            own
        })
    }
}
