//! Tables, which are variables of the whole text.

use std::collections::HashMap;
use std::fmt::Write;

use twinlane_ir::internal::{ArrayId, Space, Type};
use twinlane_lower::module::Module;
use twinlane_lower::push_ascii_name;

/// All the constant memory that one text may declare.
const CONSTANT_BYTES: usize = 64 << 10;
const ALIGNMENT: usize = 16;
const NUMBERS_IN_A_LINE: usize = 16;

#[derive(Clone)]
pub(super) struct Table {
    pub name: String,
    /// If constant memory has no room for it, it is global memory that nothing writes.
    pub is_constant: bool,
}

/// The tables that the text has so far, by their contents, so that kernels share them.
#[derive(Default)]
pub(super) struct Tables {
    declared: Option<HashMap<Vec<u8>, Table>>,
    constant_bytes: usize,
}

impl Tables {
    /// Declares those that a kernel loads from, and gives them in order.
    pub fn declare(
        &mut self,
        Module { functions, globals }: &Module<'_>,
        out: &mut String,
    ) -> Vec<(ArrayId, Table)> {
        if !globals.has_space(Space::Table) {
            return Vec::new();
        }
        let is_table = |array| globals.space(array) == Space::Table;
        let mut arrays: Vec<ArrayId> = functions.iter().flat_map(|it| it.arrays(is_table)).collect();
        arrays.sort_unstable();
        arrays.dedup();
        let declared = self.declared.get_or_insert_default();
        let mut declare = |id: ArrayId| {
            let (array, number) = (&globals.arrays[id], declared.len());
            let table = declared.entry(globals.table_bytes(id)).or_insert_with_key(|bytes| {
                let room = bytes.len().next_multiple_of(ALIGNMENT);
                let mut table =
                    Table { name: String::new(), is_constant: self.constant_bytes + room <= CONSTANT_BYTES };
                self.constant_bytes += if table.is_constant { room } else { 0 };
                push_ascii_name(&mut table.name, array.name.as_str());
                let _ = write!(table.name, "$table{number}");
                table.print(bytes, Type::from(array.element).width() as usize / 8, out);
                table
            });
            (id, table.clone())
        };
        arrays.into_iter().map(&mut declare).collect()
    }
}

impl Table {
    /// `size` is that of one number, in bytes.
    fn print(&self, bytes: &[u8], size: usize, out: &mut String) {
        let (space, name) = (if self.is_constant { "const" } else { "global" }, &self.name);
        let _ =
            write!(out, "\n.{space} .align {ALIGNMENT} .b{} {name}[{}] = {{", 8 * size, bytes.len() / size);
        for (at, number) in bytes.chunks(size).enumerate() {
            let bits = number.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
            let before = [",\n    ", ", "][usize::from(at % NUMBERS_IN_A_LINE != 0)];
            let _ = write!(out, "{}{bits:#x}", &before[usize::from(at == 0)..]);
        }
        out.push_str("\n};\n");
    }
}
