//! Names and labels.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use crate::origin::Origin;

/// A name or label. Any text will do, and clones are cheap.
#[derive(Clone)]
pub struct Ident {
    text: Arc<str>,
    /// Stands for the text in hashes and most comparisons, which then need not read it.
    key: u64,
    pub(crate) origin: Origin,
}

/// A text of fewer bytes than this has a key that no other has.
const LONG: usize = 8;

/// A short text's bytes under a leading 1, or a long one's hash with the top bit set.
fn key_of(text: &str) -> u64 {
    if text.len() < LONG {
        text.bytes().fold(1, |key, byte| key << 8 | u64::from(byte))
    } else {
        FxBuildHasher.hash_one(text) | 1 << 63
    }
}

impl PartialEq for Ident {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && (self.text.len() < LONG || self.text == other.text)
    }
}

impl Eq for Ident {}

impl Hash for Ident {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.key);
    }
}

impl Ident {
    /// The text, with no quoting or escapes.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn at(text: &str, origin: Origin) -> Self {
        Self { text: text.into(), key: key_of(text), origin }
    }

    /// The same text, from another place.
    pub(crate) fn written_at(&self, origin: Origin) -> Self {
        Self { text: self.text.clone(), key: self.key, origin }
    }

    /// The text alone, which is cheaper to clone and to drop.
    #[inline]
    pub(crate) fn bare(&self) -> Self {
        self.written_at(Origin::default())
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

#[cfg(test)]
mod tests {
    use super::Ident;

    #[test]
    fn idents_are_equal_just_when_their_texts_are() {
        let texts =
            ["", "\0", "\0\0", "\u{1}", "a", "\0a", "a\0", "abcdefg", "abcdefh", "abcdefgh", "bbcdefgh"];
        for a in texts {
            for b in texts {
                assert_eq!(Ident::from(a) == Ident::from(b), a == b, "{a:?} and {b:?}");
            }
        }
    }
}
