//! Why a kernel was refused, and where.

use std::fmt;

use annotate_snippets::{Group, Level, Renderer};

use crate::ident::Ident;
use crate::location::{Location, brief};
use crate::origin::Origin;
use crate::suggest::nearest;

/// How many faults one error tells of.
const MAX_FAULTS: usize = 20;

const MOST_CALLS_SHOWN: usize = 8;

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

/// A kernel that was refused: what is wrong, where, and how to mend it.
///
/// It prints with the source line and a caret, or with a built program's call site and statement.
///
/// It may hold several faults, up to 20, in the order of the source. Printing shows them all, and
/// [`faults`](Self::faults) gives each. The other methods tell of the first.
///
/// ```
/// use twinlane_ir::{ErrorKind, Program};
///
/// let text = "kernel k(total: output u32[2]) workgroup(1) {
///     totl[0] = 1;
///     total[1] = 0.5;
/// }";
/// let error = text.parse::<Program>()?.verify().unwrap_err();
/// assert_eq!(error.message(), "unknown name `totl`; did you mean `total`?");
///
/// let faults: Vec<_> = error.faults().map(|fault| (fault.kind(), fault.line_and_column())).collect();
/// assert_eq!(faults, [(ErrorKind::Name, Some((2, 5))), (ErrorKind::Type, Some((3, 16)))]);
/// # Ok::<(), twinlane_ir::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Location,
    notes: Vec<(String, Location)>,
    help: Option<String>,
    /// The faults after this one, each by itself. One past the limit only shows that there are more.
    later: Vec<Error>,
}

/// The faults found so far.
#[derive(Default)]
pub(crate) struct Faults(Vec<Error>);

impl Faults {
    pub fn push(&mut self, mut error: Error) {
        let later = std::mem::take(&mut error.0.later);
        self.0.extend([error].into_iter().chain(later));
    }

    /// The value of `result`, or else nothing, with its error kept.
    #[inline]
    pub fn keep<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() > MAX_FAULTS
    }

    pub fn has_like(&self, error: &Error) -> bool {
        self.0.iter().any(|known| known.0.message == error.0.message)
    }

    /// Whether it has this very fault, as from another call of one function.
    pub fn has(&self, error: &Error) -> bool {
        let is_same = |known: &Error| {
            known.0.message == error.0.message && known.0.location.origin.is(&error.0.location.origin)
        };
        self.0.iter().any(is_same)
    }

    /// Fails with all of them as one error, if there are any, and starts anew.
    #[inline]
    pub fn take(&mut self) -> Result<(), Error> {
        if self.is_empty() { Ok(()) } else { Err(Self::join(std::mem::take(&mut self.0))) }
    }

    #[cold]
    fn join(mut faults: Vec<Error>) -> Error {
        // A program that is not all of one text keeps the order of its statements.
        let place = |fault: &Error| {
            fault.0.location.origin.span().map(|span| (std::ptr::from_ref(span.source), span.range.start))
        };
        let source = |fault: &Error| place(fault).map(|(source, _)| source);
        if faults.iter().all(|fault| source(fault) == source(&faults[0])) {
            faults.sort_by_key(place);
        }
        faults.truncate(MAX_FAULTS + 1);
        let mut first = faults.remove(0);
        first.0.later = faults;
        first
    }
}

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, location: impl Into<Location>, message: impl Into<String>) -> Self {
        let (message, location) = (brief(&message.into()), location.into());
        Self(Box::new(Details { kind, message, location, notes: Vec::new(), help: None, later: Vec::new() }))
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(brief(&help.into()));
        self
    }

    /// Names the candidate that is nearest to `written`, if any is near, in place of other help.
    #[doc(hidden)]
    #[must_use]
    pub fn with_suggestion<'a>(self, written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(written, candidates) {
            Some(name) => self.with_help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Points at `origin`, if it points at no more than its statement.
    pub(crate) fn or_at(mut self, origin: &Origin) -> Self {
        let own = &mut self.0.location.origin;
        if own.holds(origin) {
            *own = origin.clone();
        }
        self
    }

    pub(crate) fn with_note(mut self, location: impl Into<Location>, note: impl Into<String>) -> Self {
        self.0.notes.push((brief(&note.into()), location.into()));
        self
    }

    /// Each fault as an error of its own, in the order of the source. There is at least one.
    pub fn faults(&self) -> impl Iterator<Item = Self> {
        let first = Self(Box::new(Details { later: Vec::new(), ..(*self.0).clone() }));
        [first].into_iter().chain(self.0.later.iter().cloned()).take(MAX_FAULTS)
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

    /// The names of the functions that the fault is in, innermost first.
    pub fn call_chain(&self) -> impl Iterator<Item = &str> {
        self.0.location.calls.iter().map(|call| call.function.as_str())
    }

    /// The labels of the regions around the fault, outermost first.
    pub fn region_path(&self) -> &[Ident] {
        &self.0.location.regions
    }
}

/// Starts with the message, so that a caller may put `error: ` before it. Later faults have their own.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, location, notes, help, later, .. } = &*self.0;
        let title = Group::with_title(Level::ERROR.no_name().primary_title(message));
        let mut groups = vec![location.annotate(title)];
        // The ends of a long chain tell the most.
        let (calls, hidden) = (location.calls(), location.calls().len().saturating_sub(MOST_CALLS_SHOWN));
        for (position, call) in
            calls.iter().enumerate().filter(|(at, _)| !(1..=hidden).contains(&at.wrapping_sub(2)))
        {
            let gap = if hidden > 0 && position == hidden + 3 {
                format!("through {hidden} more calls, ")
            } else {
                String::new()
            };
            let note = brief(&format!("{gap}in this call of `{}`", call.function));
            groups.push(call.location.annotate(Group::with_title(Level::NOTE.primary_title(note))));
        }
        for (note, location) in notes {
            groups.push(location.annotate(Group::with_title(Level::NOTE.primary_title(note))));
        }
        groups.extend(help.iter().map(|help| Group::with_title(Level::HELP.primary_title(help))));
        f.write_str(&Renderer::plain().render(&groups))?;
        later.iter().take(MAX_FAULTS - 1).try_for_each(|fault| write!(f, "\n\nerror: {fault}"))?;
        if later.len() >= MAX_FAULTS {
            write!(f, "\n\nnote: there are more errors; these are the first {MAX_FAULTS}")?;
        }
        Ok(())
    }
}

/// The same as `Display`, so that an `unwrap` shows the caret.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} error: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {}
