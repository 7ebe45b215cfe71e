//! How each array is declared, and so how its elements are reached.

use twinlane_ir::DataType;
use twinlane_ir::internal::{Array, ArrayId, IndexVec, Space, Type, table};
use twinlane_lower::module::{Function, Globals, Module, Opcode, Verb};
use twinlane_lower::{FloatMode, Pass};

use super::names::{Name, Namer};
use crate::Wgsl;
use crate::library::Library;

/// What the entries of an array's declaration are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// Its elements.
    Plain,
    /// Its elements, as atomics. Floats are kept as their bits.
    Atomic,
    /// Vectors of so many of its elements.
    Vectors(u8),
    /// Pairs of `u64`s, which hold four words. A driver on the CPU gathers those in half the steps.
    Longs,
    /// Words, of which an element takes a part, one or several.
    Words(Word),
}

/// How a word is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Word {
    Plain,
    /// So that stores to neighbours don't race.
    Atomic,
    /// Four to a vector, as a uniform buffer demands.
    InVector,
}

/// Where an array is declared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Module,
    /// In the function that clears it.
    Function,
    /// In the block of arguments, as this field.
    Arguments(Name),
    /// It is a table that no code reads.
    Nowhere,
}

/// An array, as the text has it.
#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub name: Name,
    pub layout: Layout,
    pub home: Home,
}

impl Layout {
    /// That of an array by itself. `has_atomics` is false if only coherence has made it atomic.
    #[inline]
    fn of(array: &Array, has_atomics: bool, floats: FloatMode) -> Self {
        let is_word = || matches!(array.element, DataType::U32 | DataType::I32 | DataType::F32);
        if array.is_atomic {
            if has_atomics || is_word() { Self::Atomic } else { Self::Words(Word::Atomic) }
        } else if array.element.is_packed()
            || (floats == FloatMode::Exact && array.element.lane() == DataType::F16)
        {
            let is_contended =
                array.element.size_bytes() < 4 && matches!(array.space, Space::WriteBuffer | Space::Shared);
            Self::Words(if is_contended { Word::Atomic } else { Word::Plain })
        } else {
            Self::Plain
        }
    }

    /// The type of an entry.
    pub fn entry_type(self, array: &Array, library: &mut Library) -> &'static str {
        let ty = array.element.value_type();
        match self {
            Self::Plain => library.type_name(ty),
            Self::Vectors(lanes) => library.type_name(ty.vector(lanes.into())),
            Self::Longs => "vec2<u64>",
            Self::Atomic if ty == Type::I32 => "atomic<i32>",
            Self::Atomic if ty == Type::U64 => "atomic<u64>",
            Self::Atomic if ty == Type::I64 => "atomic<i64>",
            Self::Atomic | Self::Words(Word::Atomic) => "atomic<u32>",
            Self::Words(Word::Plain) => "u32",
            Self::Words(Word::InVector) => "vec4u",
        }
    }

    /// The number of entries of an array that is no buffer.
    pub fn entries(self, array: &Array) -> u64 {
        let count = u64::from(array.count.unwrap_or(0));
        let bytes = count * array.element.size_bytes() as u64;
        match self {
            Self::Plain | Self::Atomic => count,
            Self::Vectors(lanes) => count.div_ceil(lanes.into()),
            Self::Words(Word::Plain | Word::Atomic) => bytes.div_ceil(4),
            Self::Words(Word::InVector) | Self::Longs => bytes.div_ceil(16),
        }
    }
}

/// Names and lays out all arrays but tables, and tells the plan what that asks of bindings.
pub(super) fn declare(
    module: &mut Module<'_>,
    target: &Wgsl,
    namer: &mut Namer,
) -> IndexVec<ArrayId, Declared> {
    let Module { functions, globals } = module;
    let declare = |(id, array): (ArrayId, &Array)| {
        let has_atomics = array.is_atomic && globals.program.arrays.get(id).is_some_and(|it| it.is_atomic);
        let layout = Layout::of(array, has_atomics, globals.floats);
        let home = match array.space {
            // Any other is reached through functions of its own.
            Space::Private if layout == Layout::Plain => Home::Function,
            Space::Table => Home::Nowhere,
            Space::ReadBuffer | Space::WriteBuffer | Space::Shared | Space::Private => Home::Module,
        };
        Declared { name: namer.claim(array.name.as_str()), layout, home }
    };
    let mut arrays: IndexVec<ArrayId, Declared> = globals.arrays.iter_enumerated().map(declare).collect();
    for &(array, _) in globals.routines.iter().flat_map(|routine| &routine.arrays) {
        if arrays[array].home == Home::Function {
            arrays[array].home = Home::Module;
        }
    }
    if !globals.program.runs.is_empty() || globals.machine.passes.contains(Pass::FindRuns) {
        lay_out_runs(functions, globals, &mut arrays);
    }
    let mut buffers = globals.arrays.iter().zip(&arrays).filter(|(array, _)| array.space.is_buffer());
    globals.plan.has_vector_bindings =
        buffers.any(|(array, it)| array.element.size_bytes() > 8 || matches!(it.layout, Layout::Vectors(_)));
    for (array, declared) in globals.arrays.iter().zip(&mut arrays).filter(|_| target.widens_reads) {
        let entry = match declared.layout {
            Layout::Plain => array.element.value_type(),
            Layout::Vectors(lanes) => array.element.value_type().vector(lanes.into()),
            Layout::Atomic | Layout::Words(_) | Layout::Longs => continue,
        };
        if array.space == Space::ReadBuffer && (entry.lanes(), entry.width()) == (4, 32) {
            declared.layout = Layout::Longs;
        }
    }
    arrays
}

/// Declares as vectors the scalar arrays that have vector accesses. Those of exact `f16`s stay words, with no atomics.
///
/// WGSL takes a store to a part of a vector for one to all of it. So the stores fix the lanes, and the
/// only single ones are for a run that ends out of bounds.
fn lay_out_runs(functions: &[Function], globals: &Globals<'_>, arrays: &mut IndexVec<ArrayId, Declared>) {
    // The most lanes of each array's loads, and of its stores.
    let mut most: IndexVec<ArrayId, [u8; 2]> = table([0; 2], arrays.len());
    for inst in functions.iter().flat_map(|function| function.insts()) {
        if let Opcode::Access(verb, access) = inst.opcode() {
            let lanes = &mut most[access.array][usize::from(verb == Verb::Store)];
            *lanes = (*lanes).max(inst.ty.lanes() as u8);
        }
    }
    for ((declared, array), [loaded, stored]) in arrays.iter_mut().zip(globals.arrays.iter()).zip(most) {
        let lanes = if stored > 0 { stored } else { loaded };
        if lanes > 1 && array.element.value_type().lanes() == 1 {
            let is_packed = matches!(declared.layout, Layout::Words(_));
            declared.layout = if is_packed { Layout::Words(Word::Plain) } else { Layout::Vectors(lanes) };
        }
    }
}
