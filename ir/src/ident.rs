//! Names and labels.

use std::fmt;
use std::sync::Arc;

use crate::origin::Origin;

/// A name or label. Any text will do, and clones are cheap.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Ident {
    text: Arc<str>,
    pub(crate) origin: Origin,
}

impl Ident {
    /// The text, with no quoting or escapes.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn at(text: &str, origin: Origin) -> Self {
        Self { text: text.into(), origin }
    }

    /// The same text, from another place.
    pub(crate) fn written_at(&self, origin: Origin) -> Self {
        Self { text: self.text.clone(), origin }
    }

    /// `name`, as the Rust caller wrote it.
    #[track_caller]
    pub(crate) fn here(name: impl Into<Self>) -> Self {
        Self { origin: Origin::caller(), ..name.into() }
    }
}

impl From<&str> for Ident {
    fn from(text: &str) -> Self {
        Self::at(text, Origin::default())
    }
}

impl From<String> for Ident {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&String> for Ident {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<&Ident> for Ident {
    fn from(ident: &Ident) -> Self {
        ident.clone()
    }
}

impl AsRef<str> for Ident {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl fmt::Debug for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
