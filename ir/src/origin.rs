//! Where a piece of a program was written.

use std::hash::{Hash, Hasher};
use std::ops::Range;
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

/// The source text behind a name, expression or statement; built ones have none.
///
/// All origins are equal, so that they never tell two programs apart.
#[derive(Clone, Debug, Default)]
pub struct Origin(Option<Arc<Span>>);

impl Origin {
    pub(crate) fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        Self(Some(Arc::new(Span { source: source.clone(), range })))
    }

    pub(crate) fn span(&self) -> Option<&Span> {
        self.0.as_deref()
    }

    /// This origin if it is known, else `fallback`.
    pub(crate) fn or<'a>(&'a self, fallback: &'a Self) -> &'a Self {
        if self.0.is_some() { self } else { fallback }
    }
}

pub(crate) static UNKNOWN: Origin = Origin(None);

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Origin {}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
