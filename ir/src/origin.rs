//! Where a piece of a program was written.

use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;

/// A text that was parsed, with the name to call it by in errors.
#[derive(Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Arc<Self> {
        // A carriage return alone ends a line too. As a line feed it moves nothing, and snippets show it.
        let mut shown = text.to_owned();
        for (at, _) in text.match_indices('\r').filter(|&(at, _)| !text[at..].starts_with("\r\n")) {
            shown.replace_range(at..=at, "\n");
        }
        Arc::new(Self { name: name.to_owned(), text: shown })
    }
}

/// Where each line starts. A line ends at a line feed, or at a carriage return that has none after it.
pub fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let ends_line =
        move |at: usize| bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
    (0..=bytes.len()).filter(move |&at| at == 0 || ends_line(at - 1))
}

pub(crate) struct Span<'a> {
    pub source: &'a Source,
    pub range: Range<usize>,
}

impl Span<'_> {
    /// Both count from 1, and the column counts characters.
    pub fn line_and_column(&self) -> (usize, usize) {
        let before = &self.source.text[..self.range.start];
        let (line, start) = (1..).zip(line_starts(before)).last().unwrap_or_default();
        (line, before[start..].chars().count() + 1)
    }
}

/// The source text behind a name, expression or statement, or the Rust call that built it.
///
/// It has no `==`, so that it never tells two programs apart.
#[derive(Clone, Debug)]
pub struct Origin(Place);

/// Every node has one, so it takes two words and no allocation.
#[derive(Clone, Debug)]
enum Place {
    Text(Arc<Source>, Range<u32>),
    Call(Option<&'static Location<'static>>),
}

pub(crate) static UNKNOWN: Origin = Origin(Place::Call(None));

impl Default for Origin {
    #[inline]
    fn default() -> Self {
        Self(Place::Call(None))
    }
}

impl Origin {
    /// Past the first 4 GiB of a text, places are unknown.
    #[inline(always)]
    pub(crate) fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        let Ok(end) = u32::try_from(range.end) else { return Self::default() };
        Self(Place::Text(source.clone(), range.start as u32..end))
    }

    /// The nearest call that is not within a `#[track_caller]` function.
    #[track_caller]
    pub(crate) fn caller() -> Self {
        Self(Place::Call(Some(Location::caller())))
    }

    pub(crate) fn span(&self) -> Option<Span<'_>> {
        let Place::Text(source, range) = &self.0 else { return None };
        Some(Span { source, range: range.start as usize..range.end as usize })
    }

    pub(crate) fn call(&self) -> Option<&'static Location<'static>> {
        if let Place::Call(call) = self.0 { call } else { None }
    }

    /// Whether they are the very same place.
    pub(crate) fn is(&self, other: &Self) -> bool {
        let place = |span: Span<'_>| (std::ptr::from_ref(span.source), span.range);
        self.span().map(place) == other.span().map(place) && self.call() == other.call()
    }

    /// Whether `part` lies within this stretch of text.
    pub(crate) fn holds(&self, part: &Self) -> bool {
        self.span().zip(part.span()).is_some_and(|(own, part)| {
            std::ptr::eq(own.source, part.source)
                && own.range.start <= part.range.start
                && part.range.end <= own.range.end
        })
    }

    /// This origin if it is known, else `fallback`.
    pub(crate) fn or<'a>(&'a self, fallback: &'a Self) -> &'a Self {
        if matches!(self.0, Place::Call(None)) { fallback } else { self }
    }
}
