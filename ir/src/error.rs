//! Why a kernel was refused, and where.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::ident::Ident;
use crate::origin::Origin;

/// The kind of rule that a refused kernel breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not `.lane`.
    Syntax,
    /// A name is unknown, declared twice, or used as what it is not.
    Name,
    /// Types disagree, or a literal does not fit its place.
    Type,
    /// A write or an atomic goes to something that does not allow it.
    Access,
    /// The header's bindings, sizes or launch expressions are wrong.
    Header,
    /// A statement stands where it may not.
    Placement,
    /// A barrier or subgroup operation may be reached by only some of the workgroup.
    Uniformity,
    /// A rule of collectives or of `grid_barrier()` is broken.
    GridWide,
    /// The program is past a limit of the language.
    Limit,
}

/// A place in a program: a stretch of its text, or else a Rust call and its statement.
#[derive(Clone, Debug, Default)]
pub struct Location {
    pub(crate) origin: Origin,
    /// Outermost first.
    pub(crate) regions: Vec<Ident>,
    /// The first line of a built statement, as text.
    pub(crate) statement: Option<String>,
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

    /// The innermost of these regions, as messages show them.
    pub fn path_of(regions: &[impl fmt::Debug]) -> Option<String> {
        const SHOWN: usize = 8;
        let hidden = regions.len().saturating_sub(SHOWN);
        let labels: Vec<String> =
            regions[hidden..].iter().map(|label| brief(&format!("{label:?}"))).collect();
        (!labels.is_empty())
            .then(|| format!("{}{}", if hidden > 0 { "... > " } else { "" }, labels.join(" > ")))
    }

    fn annotate<'a>(&'a self, mut group: Group<'a>) -> Group<'a> {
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

/// A kernel that was refused: what is wrong, where, and how to mend it.
///
/// It prints with the source line and a caret, or with a built program's call site and statement.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Location,
    notes: Vec<(String, Location)>,
    help: Option<String>,
}

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, location: impl Into<Location>, message: impl Into<String>) -> Self {
        let (message, location) = (brief(&message.into()), location.into());
        Self(Box::new(Details { kind, message, location, notes: Vec::new(), help: None }))
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(brief(&help.into()));
        self
    }

    pub(crate) fn with_note(mut self, location: impl Into<Location>, note: impl Into<String>) -> Self {
        self.0.notes.push((brief(&note.into()), location.into()));
        self
    }

    /// The kind of rule that was broken.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong and how to mend it, on one line, with no source text.
    pub fn message(&self) -> String {
        let notes = self.0.notes.iter().map(|(note, _)| note);
        let parts: Vec<&str> =
            [&self.0.message].into_iter().chain(notes).chain(&self.0.help).map(|part| &**part).collect();
        parts.join("; ")
    }

    /// The line and column of the fault, both from 1, if the program was parsed from text.
    pub fn line_and_column(&self) -> Option<(usize, usize)> {
        self.0.location.origin.span().map(|span| span.line_and_column())
    }

    /// The Rust call that wrote the fault, if the program was built.
    pub fn call_site(&self) -> Option<&'static std::panic::Location<'static>> {
        self.0.location.origin.call()
    }

    /// The labels of the regions around the fault, outermost first.
    pub fn region_path(&self) -> &[Ident] {
        &self.0.location.regions
    }
}

/// Starts with the message, so that a caller may put `error: ` before it.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, location, notes, help, .. } = &*self.0;
        let title = Group::with_title(Level::ERROR.no_name().primary_title(message));
        let mut groups = vec![location.annotate(title)];
        for (note, location) in notes {
            groups.push(location.annotate(Group::with_title(Level::NOTE.primary_title(note))));
        }
        groups.extend(help.iter().map(|help| Group::with_title(Level::HELP.primary_title(help))));
        f.write_str(&Renderer::plain().render(&groups))
    }
}

/// The same as `Display`, so that an `unwrap` shows the caret.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} error: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {}
