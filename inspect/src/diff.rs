//! How two lowered forms differ, at a cost that does not grow with them.

use std::fmt::{self, Write};

use similar::{Algorithm, DiffOp, capture_diff_slices, group_diff_ops};
use twinlane_lower::module::Module;

use crate::highlight::{Highlighter, Language};
use crate::html::Html;
use crate::listing::{self, Line};
use crate::sources::Numbering;

const CONTEXT_LINES: usize = 2;
const MOST_LINES_SHOWN: usize = 400;
/// From the first that differs. A diff takes quadratic time.
const MOST_LINES_COMPARED: usize = 1500;
const MOST_BYTES_PRINTED: usize = 1 << 20;

/// A lowered form as text, or the start of a long one.
#[derive(PartialEq)]
pub(crate) struct Printed {
    text: String,
    is_whole: bool,
}

impl Printed {
    pub fn of(module: &Module<'_>) -> Self {
        let mut printed = Self { text: String::new(), is_whole: true };
        if write!(printed, "{module}").is_err() {
            printed.text.truncate(printed.text.rfind('\n').unwrap_or(0));
        }
        printed
    }
}

/// An error ends the printing.
impl Write for Printed {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        self.is_whole = self.text.len() <= MOST_BYTES_PRINTED;
        if self.is_whole { Ok(()) } else { Err(fmt::Error) }
    }
}

pub(crate) struct Difference {
    /// The lines removed and added, if all were compared.
    pub counts: Option<[usize; 2]>,
    /// Empty if those that were compared are alike.
    pub shown: Html,
}

/// A value's number is its place, so one change renumbers all that follows. Lines are compared without them.
fn unnumbered<'a>(line: &Line<'a>) -> impl Iterator<Item = char> + use<'a> {
    let mut is_in_value = false;
    line.text.trim_start().chars().filter(move |&c| {
        is_in_value = c == '%' || (is_in_value && (c.is_alphanumeric() || c == '.' || c == '_'));
        !(is_in_value && c.is_ascii_digit())
    })
}

/// The stretch of each side that lies between what is alike at both ends, with lines of context.
fn middles<'l, 'a>(sides: [&'l [Line<'a>]; 2], are_whole: bool) -> [&'l [Line<'a>]; 2] {
    let is_alike = |(a, b): &(&Line<'_>, &Line<'_>)| a.text == b.text || unnumbered(a).eq(unnumbered(b));
    let start = sides[0].iter().zip(sides[1]).take_while(is_alike).count();
    let [old, new] = sides.map(|lines| lines[start..].iter().rev());
    let end = if are_whole { old.zip(new).take_while(is_alike).count() } else { 0 };
    sides.map(|lines| {
        &lines[start.saturating_sub(CONTEXT_LINES)..lines.len() - end.saturating_sub(CONTEXT_LINES)]
    })
}

pub(crate) fn difference(before: &Printed, after: &Printed, numbering: &Numbering<'_>) -> Difference {
    let lines = [before, after].map(|printed| listing::of_emitted(&printed.text, numbering));
    let are_whole = before.is_whole && after.is_whole;
    let middles = middles([&lines[0], &lines[1]], are_whole);
    let is_whole = are_whole && middles.iter().all(|lines| lines.len() <= MOST_LINES_COMPARED);
    let [before, after] = middles.map(|lines| &lines[..lines.len().min(MOST_LINES_COMPARED)]);
    let [old, new] = [before, after]
        .map(|lines| Vec::<String>::from_iter(lines.iter().map(|line| unnumbered(line).collect())));
    let mut operations = capture_diff_slices(Algorithm::Patience, &old, &new);
    // Where the sides were cut, one runs on past the other for that reason alone.
    operations.pop_if(|last| !is_whole && matches!(last, DiffOp::Insert { .. } | DiffOp::Delete { .. }));

    let (mut counts, mut rows) = ([0; 2], Vec::new());
    for group in group_diff_ops(operations, CONTEXT_LINES) {
        rows.extend((!rows.is_empty()).then_some(("gap", Line { text: "…", source: None })));
        for operation in group {
            let (removed, added) = (&before[operation.old_range()], &after[operation.new_range()]);
            if matches!(operation, DiffOp::Equal { .. }) {
                rows.extend(added.iter().map(|&line| ("same", line)));
            } else {
                counts = [counts[0] + removed.len(), counts[1] + added.len()];
                rows.extend(removed.iter().map(|&line| ("removed", line)));
                rows.extend(added.iter().map(|&line| ("added", line)));
            }
        }
    }
    let mut highlighter = Highlighter::new(Language::Lowered);
    let shown = rows.iter().take(MOST_LINES_SHOWN);
    let shown = shown.map(|&(class, line)| line.show(&mut highlighter, Html::default().classed("i", class)));
    let code = (counts != [0; 2]).then(|| shown.collect::<Html>().classed("div", "code diff"));
    let note = (!is_whole || rows.len() > MOST_LINES_SHOWN)
        .then(|| Html::prose("The rest is left out: `emit --after` prints all.").classed("p", "note"));
    Difference { counts: is_whole.then_some(counts), shown: code.into_iter().chain(note).collect() }
}
