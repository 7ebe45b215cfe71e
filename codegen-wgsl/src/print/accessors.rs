//! A function for each kind of access that WGSL has no single form for.

use twinlane_ir::internal::{Array, ArrayId, IndexVec, Type};

use super::layout::{Declared, Layout, Word};
use super::names::{Name, Namer, Scope};
use super::types::push_literal;
use crate::library::Library;

/// The functions that each do one kind of access to one array.
#[derive(Default)]
pub(super) struct Accessors {
    /// By array. It is empty until there is one.
    names: IndexVec<ArrayId, Vec<(Kind, Name)>>,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    BoundedLoad,
    /// This and the next two are for an element that is not an entry of the declaration.
    Load,
    UniformLoad,
    Store,
    /// This and the next are for so many neighbours that are not one entry.
    LoadRun(usize),
    StoreRun(usize),
    Cas,
    FloatAdd,
    FloatMin,
    FloatMax,
}

impl Kind {
    fn prefix(self) -> &'static str {
        match self {
            Self::BoundedLoad | Self::Load => "load_",
            Self::UniformLoad => "uniform_load_",
            Self::Store => "store_",
            Self::LoadRun(2) => "load2_",
            Self::LoadRun(_) => "load4_",
            Self::StoreRun(2) => "store2_",
            Self::StoreRun(_) => "store4_",
            Self::Cas => "cas_",
            Self::FloatAdd => "add_",
            Self::FloatMin => "min_",
            Self::FloatMax => "max_",
        }
    }
}

impl Accessors {
    /// The function for the array `id`. It is written at the first call.
    pub fn get(
        &mut self,
        kind: Kind,
        (id, array, declared): (ArrayId, &Array, Declared),
        namer: &mut Namer,
        library: &mut Library,
    ) -> Name {
        if self.names.len() <= id {
            self.names.resize(id.index() + 1, Vec::new());
        }
        if let Some(&(_, own)) = self.names[id].iter().find(|(known, _)| *known == kind) {
            return own;
        }
        let own = namer.claim_in(Scope::MODULE, kind.prefix(), array.name.as_str());
        let (name, ty, bytes) =
            (&namer[declared.name], array.element.value_type(), array.element.size_bytes());
        let accessed = Accessed { name, layout: declared.layout, ty, bytes, index: "_i" };
        put!(self.text, "\nfn ", &namer[own], &accessed.definition(kind, library));
        self.names[id].push((kind, own));
        own
    }
}

/// The array that a function is for.
#[derive(Clone, Copy)]
struct Accessed<'a> {
    name: &'a str,
    layout: Layout,
    /// What a load gives.
    ty: Type,
    /// The size of an element.
    bytes: usize,
    /// Which element.
    index: &'a str,
}

impl Accessed<'_> {
    /// The function's parameters, result and body.
    fn definition(&self, kind: Kind, library: &mut Library) -> String {
        let Self { name, ty, .. } = *self;
        let result = library.type_name(ty);
        match kind {
            Kind::BoundedLoad => {
                let mut zero = String::new();
                push_literal(&mut zero, ty, 0, library);
                let (first, element) = match self.layout {
                    Layout::Vectors(_) | Layout::Words(_) | Layout::Longs => {
                        let element = Self { index: "_at", ..*self }.loaded(false, library);
                        ("let _at = select(0u, _i, _i < _length);\n    ", element)
                    }
                    Layout::Plain | Layout::Atomic => ("", self.element("select(0u, _i, _i < _length)")),
                };
                let (head, tail) = ("(_i: u32, _length: u32) -> ", ", _i < _length);\n}\n");
                [head, result, " {\n    ", first, "return select(", &zero, ", ", &element, tail].concat()
            }
            Kind::Load | Kind::UniformLoad => {
                let value = self.loaded(kind == Kind::UniformLoad, library);
                format!("(_i: u32) -> {result} {{\n    return {value};\n}}\n")
            }
            Kind::Store => format!("(_i: u32, _value: {result}) {{\n{}}}\n", self.stores(library)),
            // A run of exact `f16`s is aligned, so it is whole words. One of `Longs` is a whole pair.
            Kind::LoadRun(lanes) | Kind::StoreRun(lanes)
                if matches!(self.layout, Layout::Words(_) | Layout::Longs) =>
            {
                let index = if lanes == 2 { "(_i / 2u)" } else { "(_i / 4u)" };
                let run = Self { ty: ty.vector(lanes), bytes: lanes * self.bytes, index, ..*self };
                run.definition(if kind == Kind::LoadRun(lanes) { Kind::Load } else { Kind::Store }, library)
            }
            Kind::StoreRun(_) => unreachable!("any other run that is stored is one entry"),
            Kind::LoadRun(lanes) => {
                let indices = &["_i", "(_i + 1u)", "(_i + 2u)", "(_i + 3u)"][..lanes];
                let parts = Vec::from_iter(indices.iter().map(|index| self.element(index))).join(", ");
                let result = library.type_name(ty.vector(lanes));
                format!("(_i: u32) -> {result} {{\n    return {result}({parts});\n}}\n")
            }
            // WGSL's own exchange may fail although the values are equal.
            Kind::Cas => format!(
                "(_i: u32, _expected: {ty}, _new: {ty}) -> {ty} {{\n    \
                     var _try = atomicCompareExchangeWeak(&{name}[_i], _expected, _new);\n    \
                     while !_try.exchanged && _try.old_value == _expected {{\n        \
                         _try = atomicCompareExchangeWeak(&{name}[_i], _expected, _new);\n    \
                     }}\n    \
                     return _try.old_value;\n}}\n"
            ),
            Kind::FloatAdd if !library.is_exact => {
                self.exchange_loop("bitcast<u32>(bitcast<f32>(_old) + _value)", library)
            }
            Kind::FloatAdd | Kind::FloatMin | Kind::FloatMax => {
                let operation =
                    library.function(ty, &["soft_", kind.prefix().trim_end_matches('_')].concat());
                let value = if library.is_exact { "_value" } else { "bitcast<u32>(_value)" };
                self.exchange_loop(&format!("{operation}(_old, {value})"), library)
            }
        }
    }

    /// An atomic on a float's bits. Where it would change nothing, the load was all of it.
    fn exchange_loop(&self, new: &str, library: &mut Library) -> String {
        let (name, ty) = (self.name, library.type_name(self.ty));
        let old = if library.is_exact { "_old" } else { "bitcast<f32>(_old)" };
        format!(
            "(_i: u32, _value: {ty}) -> {ty} {{\n    \
                 var _old = atomicLoad(&{name}[_i]);\n    \
                 loop {{\n        \
                     let _new = {new};\n        \
                     if _new == _old {{ break; }}\n        \
                     let _try = atomicCompareExchangeWeak(&{name}[_i], _old, _new);\n        \
                     if _try.exchanged {{ break; }}\n        \
                     _old = _try.old_value;\n    \
                 }}\n    \
                 return {old};\n}}\n"
        )
    }

    /// An element of an array that is not kept as words.
    fn element(&self, index: &str) -> String {
        match self.layout {
            Layout::Vectors(lanes) => format!("{}[{index} / {lanes}u][{index} % {lanes}u]", self.name),
            Layout::Plain | Layout::Atomic | Layout::Words(_) | Layout::Longs => {
                [self.name, "[", index, "]"].concat()
            }
        }
    }

    /// The words that hold the element.
    fn words(&self, word: Word) -> Vec<String> {
        let element = self.index;
        let index = |at| match (self.bytes, at) {
            (..4, _) => format!("{element} / {}u", 4 / self.bytes),
            (4, _) => element.into(),
            (bytes, 0) => format!("{}u * {element}", bytes / 4),
            (bytes, _) => format!("{}u * {element} + {at}u", bytes / 4),
        };
        let place = |index: String| match word {
            Word::InVector if index.contains('+') => format!("{}[({index}) / 4u][({index}) % 4u]", self.name),
            Word::InVector => format!("{}[{index} / 4u][{index} % 4u]", self.name),
            Word::Plain | Word::Atomic => format!("{}[{index}]", self.name),
        };
        (0..self.bytes.div_ceil(4)).map(index).map(place).collect()
    }

    /// The lowest bit and the width of the element in its word.
    fn field(&self) -> (String, usize) {
        (format!("{} % {}u * {}u", self.index, 4 / self.bytes, 8 * self.bytes), 8 * self.bytes)
    }

    /// The value of the element.
    fn loaded(&self, is_uniform: bool, library: &mut Library) -> String {
        let word = match self.layout {
            Layout::Words(word) => word,
            Layout::Longs => {
                let (ty, index) = (library.type_name(self.ty), self.index);
                let words =
                    |pair: &str| format!("vec4u({}.xxyy >> vec4u(0u, 32u, 0u, 32u))", self.element(pair));
                return match self.bytes {
                    4 => format!("bitcast<{ty}>({}[{index} % 4u])", words(&format!("{index} / 4u"))),
                    _ => format!("bitcast<{ty}>({})", words(index)),
                };
            }
            Layout::Vectors(lanes) if is_uniform => {
                return format!("workgroupUniformLoad(&{}[_i / {lanes}u])[_i % {lanes}u]", self.name);
            }
            Layout::Plain | Layout::Atomic | Layout::Vectors(_) => return self.element(self.index),
        };
        let load = |place| match word {
            _ if is_uniform => format!("workgroupUniformLoad(&{place})"),
            Word::Atomic => format!("atomicLoad(&{place})"),
            Word::Plain | Word::InVector => place,
        };
        let (ty, words) = (self.ty, Vec::from_iter(self.words(word).into_iter().map(load)));
        if self.bytes >= 4 {
            return from_words(ty, &words, library);
        }
        let (word, (shift, width)) = (&words[0], self.field());
        match ty {
            Type::F16 => format!("{}({word} >> ({shift}))", library.low_half()),
            _ => format!("extractBits({ty}({word}), {shift}, {width}u)"),
        }
    }

    /// The statements that store `_value` to the element.
    fn stores(&self, library: &mut Library) -> String {
        let Layout::Words(word) = self.layout else {
            return format!("    {} = _value;\n", self.element("_i"));
        };
        let places = self.words(word);
        if self.bytes >= 4 {
            let store = |(to, it): (&String, String)| match word {
                Word::Atomic => format!("    atomicStore(&{to}, {it});\n"),
                Word::Plain | Word::InVector => format!("    {to} = {it};\n"),
            };
            return places.iter().zip(to_words(self.ty, library)).map(store).collect();
        }
        let (place, (shift, width)) = (&places[0], self.field());
        let bits =
            if self.ty == Type::F16 && !library.is_exact { library.function(self.ty, "bits") } else { "u32" };
        if word == Word::Plain {
            return format!("    {place} = insertBits({place}, {bits}(_value), {shift}, {width}u);\n");
        }
        // Neither step disturbs a bit that is right already, so equal stores don't race either.
        format!(
            "    let _mask = {mask:#x}u << ({shift});\n    \
             let _bits = ({bits}(_value) << ({shift})) & _mask;\n    \
             atomicAnd(&{place}, _bits | ~_mask);\n    \
             atomicOr(&{place}, _bits);\n",
            mask = (1 << width) - 1,
        )
    }
}

/// The value that has these words.
fn from_words(ty: Type, words: &[String], library: &mut Library) -> String {
    let name = library.type_name(ty);
    match words {
        _ if ty.width() == 16 && library.is_exact => {
            let pair = library.function(Type::F16, "pair");
            format!(
                "{name}({})",
                Vec::from_iter(words.iter().map(|word| format!("{pair}({word})"))).join(", ")
            )
        }
        [word] => format!("bitcast<{name}>({word})"),
        [low, high] if name == "vec2u" => format!("vec2u({low}, {high})"),
        [low, high] if ty.width() == 64 => format!("bitcast<{name}>(u64({low}) | (u64({high}) << 32u))"),
        [low, high] if ty.width() == 16 => format!("vec4h(bitcast<vec2h>({low}), bitcast<vec2h>({high}))"),
        _ => format!("bitcast<{name}>(vec{}u({}))", words.len(), words.join(", ")),
    }
}

/// The words of `_value`.
fn to_words(ty: Type, library: &mut Library) -> Vec<String> {
    let parts: &[&str] = match (ty.width(), ty.lanes()) {
        (64, _) if library.dialect.is_pair(ty) => return vec!["_value.x".into(), "_value.y".into()],
        (64, _) => {
            return vec!["u32(bitcast<u64>(_value))".into(), "u32(bitcast<u64>(_value) >> 32u)".into()];
        }
        (16, 2) => &[""],
        (16, _) => &[".xy", ".zw"],
        (_, lanes) => &[".x", ".y", ".z", ".w"][..lanes],
    };
    let word = if ty.width() == 16 && library.is_exact {
        library.function(Type::F16, "word")
    } else {
        "bitcast<u32>"
    };
    parts.iter().map(|part| format!("{word}(_value{part})")).collect()
}
