//! Tables, as constants of the text or as fields of the block of arguments.
//!
//! Tint makes of a `const` array one variable that is never written, which is the form that drivers know for a
//! table. naga's SPIR-V copies all of it at each access, and its Metal copies a `var<private>` in each
//! invocation. So in wgpu's dialects a table is in the uniform buffer, which is WGSL's constant memory.

use twinlane_ir::internal::{Array, ArrayId, IndexVec, Space, Type};
use twinlane_lower::module::{Globals, Module};
use twinlane_lower::{FloatMode, push_hexadecimal};

use super::layout::{Declared, Home, Layout, Word};
use super::names::{Name, Namer, Scope};
use super::types::{is_plain_float, push_literal};
use crate::Wgsl;
use crate::dialect::Dialect;
use crate::library::Library;

/// The longest array whose value every compiler of WGSL must take.
const MOST_CONSTANTS: u64 = 2047;
/// A line of constants ends once it is this long.
const LINE: usize = 96;

/// Gives each table that is read its home, and the plan the contents of those in the block, which is `args`.
pub(super) fn place(
    Module { functions, globals }: &mut Module<'_>,
    target: &Wgsl,
    (args, fields): (Name, Scope),
    arrays: &mut IndexVec<ArrayId, Declared>,
    namer: &mut Namer,
) {
    let is_table = |array| globals.space(array) == Space::Table;
    let mut tables = Vec::from_iter(functions.iter().flat_map(|function| function.arrays(is_table)));
    tables.sort_unstable();
    tables.dedup();
    for id in tables {
        let (array, declared, bytes) = (&globals.arrays[id], &mut arrays[id], globals.table_bytes(id));
        let ty = array.element.value_type();
        let is_native = ty.is_float() && globals.floats != FloatMode::Exact;
        if is_native && !lanes(array, &bytes).all(|bits| is_plain_float(ty.lane(), bits)) {
            declared.layout = Layout::Words(Word::Plain);
        }
        let is_constant =
            target.dialect == Dialect::Standard && declared.layout.entries(array) <= MOST_CONSTANTS;
        let end = globals.plan.tables_offset() as usize + globals.plan.tables.len() + bytes.len();
        if is_constant || end.next_multiple_of(16) > target.uniform_bytes as usize {
            declared.home = Home::Module;
            continue;
        }
        let field = namer.claim_in(fields, "", array.name.as_str());
        let layout = match (array.element.size_bytes(), ty.lanes()) {
            (4, 1) => Layout::Vectors(4),
            (16, _) => Layout::Plain,
            _ => Layout::Words(Word::InVector),
        };
        *declared = Declared { name: namer.member(args, field), layout, home: Home::Arguments(field) };
        let all = &mut globals.plan.tables;
        all.extend(bytes);
        all.resize(all.len().next_multiple_of(16), 0);
    }
}

/// The bits of each lane of each element.
fn lanes<'a>(array: &Array, bytes: &'a [u8]) -> impl Iterator<Item = u64> + 'a {
    numbers(bytes, array.element.size_bytes() / array.element.value_type().lanes())
}

fn numbers(bytes: &[u8], size: usize) -> impl Iterator<Item = u64> {
    bytes.chunks(size).map(|bytes| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}

/// The entries of a table that is a constant, each followed by a comma.
pub(super) fn push_entries(
    out: &mut String,
    globals: &Globals<'_>,
    id: ArrayId,
    layout: Layout,
    library: &mut Library,
) {
    let (array, bytes) = (&globals.arrays[id], globals.table_bytes(id));
    let ty = if layout == Layout::Plain { array.element.value_type() } else { Type::U32 };
    let numbers = Vec::from_iter(numbers(&bytes, ty.width() as usize / 8));
    let mut line_start = None;
    for entry in numbers.chunks(ty.lanes()) {
        if line_start.is_none_or(|start| out.len() - start >= LINE) {
            line_start = Some(out.len());
            out.push_str("\n   ");
        }
        out.push(' ');
        match *entry {
            [word] if layout != Layout::Plain => {
                out.push_str("0x");
                push_hexadecimal(out, word, 8);
                out.push('u');
            }
            [bits] => push_literal(out, ty, bits, library),
            _ => {
                out.push_str(library.type_name(ty));
                for (lane, &bits) in entry.iter().enumerate() {
                    out.push_str(if lane == 0 { "(" } else { ", " });
                    push_literal(out, ty.lane(), bits, library);
                }
                out.push(')');
            }
        }
        out.push(',');
    }
    out.push('\n');
}
