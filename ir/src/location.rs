//! A place in a program, as messages show it.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Snippet};

use crate::ident::Ident;
use crate::origin::Origin;

/// A place in a program: a stretch of its text, or else a Rust call and its statement.
#[derive(Clone, Debug, Default)]
pub struct Location {
    pub(crate) origin: Origin,
    /// Outermost first.
    pub(crate) regions: Vec<Ident>,
    /// The first line of a built statement, as text.
    pub(crate) statement: Option<String>,
    /// Innermost first.
    pub(crate) calls: Vec<Call>,
}

/// A call on the way to some place.
#[derive(Clone, Debug)]
pub struct Call {
    /// The name of the function that is called.
    pub function: Ident,
    /// Where the call stands.
    pub location: Location,
}

impl From<&Origin> for Location {
    fn from(origin: &Origin) -> Self {
        Self { origin: origin.clone(), ..Self::default() }
    }
}

/// Text that quotes a user's, on one line and with the middle left out if it is long.
pub(crate) fn brief(text: &str) -> String {
    const KEPT_AT_EACH_END: usize = 200;
    let head = text.char_indices().nth(KEPT_AT_EACH_END).map_or(text.len(), |(at, _)| at);
    let tail = text.char_indices().nth_back(KEPT_AT_EACH_END).map_or(0, |(at, _)| at);
    let kept = if head < tail { [&text[..head], " ... ", &text[tail..]] } else { [text, "", ""] };
    let mut line = String::new();
    for c in kept.into_iter().flat_map(str::chars) {
        if c.is_control() { line.extend(c.escape_debug()) } else { line.push(c) }
    }
    line
}

impl Location {
    /// `FILE:LINE:COLUMN`, in the text or of the Rust call.
    pub fn position(&self) -> Option<String> {
        let in_text = self.origin.span().map(|span| {
            let (line, column) = span.line_and_column();
            format!("{}:{line}:{column}", span.source.name)
        });
        in_text.or_else(|| self.origin.call().map(ToString::to_string))
    }

    /// The first line of the statement, where it was kept.
    pub fn statement(&self) -> Option<&str> {
        self.statement.as_deref()
    }

    /// The labels of the regions around it, outermost first.
    pub fn regions(&self) -> &[Ident] {
        &self.regions
    }

    /// The calls that lead to it, innermost first.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// The innermost of these regions, as messages show them.
    pub fn path_of(regions: &[impl fmt::Debug]) -> Option<String> {
        const SHOWN: usize = 8;
        let hidden = regions.len().saturating_sub(SHOWN);
        let labels: Vec<String> =
            regions[hidden..].iter().map(|label| brief(&format!("{label:?}"))).collect();
        (!labels.is_empty())
            .then(|| format!("{}{}", if hidden > 0 { "... > " } else { "" }, labels.join(" > ")))
    }

    pub(crate) fn annotate<'a>(&'a self, mut group: Group<'a>) -> Group<'a> {
        if let Some(span) = self.origin.span() {
            // Only the first line is marked: an expression can run on for thousands.
            let text = &span.source.text[span.range.clone()];
            let end = span.range.start + text.find(['\r', '\n']).unwrap_or(text.len());
            let mark = AnnotationKind::Primary.span(span.range.start..end);
            group =
                group.element(Snippet::source(&span.source.text).path(&span.source.name).annotation(mark));
        } else if let Some(call) = self.origin.call() {
            let (line, column) = (call.line() as usize, call.column() as usize);
            group =
                group.element(annotate_snippets::Origin::path(call.file()).line(line).char_column(column));
        }
        group = group.elements(self.statement.iter().map(|text| Level::NOTE.with_name("at").message(text)));
        let path = Self::path_of(&self.regions);
        group.elements(path.map(|path| Level::NOTE.with_name("in region").message(path)))
    }
}
