//! Where a piece of a program was written.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;

/// A text that was parsed, with the name to call it by in errors.
#[derive(Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

#[derive(Debug)]
pub(crate) struct Span {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl Span {
    /// Both count from 1, and the column counts characters.
    pub fn line_and_column(&self) -> (usize, usize) {
        let before = &self.source.text[..self.range.start];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1)
    }
}

/// The source text behind a name, expression or statement, or the Rust call that built it.
///
/// All origins are equal, so that they never tell two programs apart.
#[derive(Clone, Debug, Default)]
pub struct Origin(Place);

#[derive(Clone, Debug, Default)]
enum Place {
    #[default]
    Unknown,
    Text(Arc<Span>),
    Call(&'static Location<'static>),
}

impl Origin {
    pub(crate) fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        Self(Place::Text(Arc::new(Span { source: source.clone(), range })))
    }

    /// The nearest call that is not within a `#[track_caller]` function.
    #[track_caller]
    pub(crate) fn caller() -> Self {
        Self(Place::Call(Location::caller()))
    }

    pub(crate) fn span(&self) -> Option<&Span> {
        if let Place::Text(span) = &self.0 { Some(span) } else { None }
    }

    pub(crate) fn call(&self) -> Option<&'static Location<'static>> {
        if let Place::Call(call) = self.0 { Some(call) } else { None }
    }

    /// This origin if it is known, else `fallback`.
    pub(crate) fn or<'a>(&'a self, fallback: &'a Self) -> &'a Self {
        if matches!(self.0, Place::Unknown) { fallback } else { self }
    }
}

pub(crate) static UNKNOWN: Origin = Origin(Place::Unknown);

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Origin {}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
