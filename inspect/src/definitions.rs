//! The functions that a kernel calls, and its tables.

use twinlane_ir::internal::{Constant, Quoted, Verified};
use twinlane_ir::{Function, Program, Table};

use crate::html::Html;
use crate::listing::left_out;
use crate::sources::Sources;

const MOST_ROWS: usize = 1000;
const MOST_VALUES: usize = 16;

/// The page's number for the line on which a function starts.
pub(crate) fn line_of(function: &Function, sources: &Sources<'_>) -> Option<u32> {
    let position = function.location().position()?;
    let (file, line) = position.rsplit_once(':')?.0.rsplit_once(':')?;
    Some(sources.number(file, line.parse().ok()?))
}

pub(crate) fn show_functions(program: &Program, sources: &Sources<'_>) -> Html {
    let functions = program.functions();
    let row = |function: &&Function| {
        let fate = if function.is_small() { "written out at each call" } else { "stays a function" };
        let line = line_of(function, sources);
        let label = line.map(|line| sources.label(line)).unwrap_or_default();
        Html::cells([Html::text(label), Html::code(Quoted(function.name())), Html::text(fate)])
            .for_lines("tr", line.map(|line| [line; 2]))
    };
    if functions.is_empty() {
        return Html::note("The kernel calls none.");
    }
    Html::table(&["Line", "Function", "In the code"], functions.iter().take(MOST_ROWS).map(row).collect())
        + left_out(functions.len(), MOST_ROWS, "functions")
}

pub(crate) fn show_tables(program: &Verified) -> Html {
    let row = |name: &str, table: &Table| {
        let shape = String::from_iter(table.shape().iter().map(|length| format!("[{length}]")));
        let ty = table.element().lane().value_type();
        let values = table.lanes().take(MOST_VALUES).map(|bits| Constant { ty, bits }.to_string());
        let values = Vec::from_iter(values.chain((table.lanes().len() > MOST_VALUES).then(|| "…".into())));
        let (ty, bytes) = (Html::code(format_args!("{}{shape}", table.element())), table.bytes().len());
        Html::cells([Html::code(Quoted(name)), ty, Html::text(bytes), Html::code(values.join(", "))])
            .within("tr", &[])
    };
    if program.tables.is_empty() {
        return Html::note("The kernel has none.");
    }
    let rows = program
        .tables
        .iter()
        .take(MOST_ROWS)
        .map(|(id, table)| row(program.arrays[*id].name.as_str(), table));
    Html::table(&["Table", "Type", "Bytes", "Contents"], rows.collect())
        + left_out(program.tables.len(), MOST_ROWS, "tables")
}
