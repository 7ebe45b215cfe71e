//! Names and labels.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use crate::origin::Origin;

/// A name or label. Any text will do, and clones are cheap.
#[derive(Clone)]
pub struct Ident {
    name: Arc<Name>,
    pub(crate) origin: Origin,
}

struct Name {
    /// Stands for the text in hashes and most comparisons, which then need not read it.
    key: u64,
    text: Box<str>,
}

/// A text of fewer bytes than this has a key that no other has.
const LONG: usize = 8;

/// A short text's bytes under a leading 1, or a long one's hash with the top bit set.
#[inline]
fn key_of(text: &str) -> u64 {
    if text.len() < LONG {
        text.bytes().fold(1, |key, byte| key << 8 | u64::from(byte))
    } else {
        FxBuildHasher.hash_one(text) | 1 << 63
    }
}

/// Fibonacci hashing.
#[inline]
fn scatter(key: u64) -> u64 {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Name {
    #[inline(always)]
    fn is(&self, key: u64, text: &str) -> bool {
        self.key == key && (key < 1 << 63 || *self.text == *text)
    }
}

/// The names that a parser has met lately, so that using one again allocates nothing.
pub(crate) struct RecentNames([Option<Arc<Name>>; 256]);

impl Default for RecentNames {
    fn default() -> Self {
        Self([const { None }; 256])
    }
}

impl RecentNames {
    #[inline(always)]
    pub fn ident(&mut self, text: &str, origin: Origin) -> Ident {
        let key = key_of(text);
        let name = match &mut self.0[(scatter(key) >> 56) as usize] {
            Some(name) if name.is(key, text) => name.clone(),
            slot => slot.insert(Arc::new(Name { key, text: text.into() })).clone(),
        };
        Ident { name, origin }
    }
}

impl PartialEq for Ident {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.name.is(other.name.key, &other.name.text)
    }
}

impl Eq for Ident {}

impl Hash for Ident {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.name.key);
    }
}

impl Ident {
    /// The text, with no quoting or escapes.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.name.text
    }

    /// A hash of the text, whose high bits are the best.
    #[inline]
    pub(crate) fn scattered(&self) -> u64 {
        scatter(self.name.key)
    }

    pub(crate) fn at(text: &str, origin: Origin) -> Self {
        Self { name: Arc::new(Name { key: key_of(text), text: text.into() }), origin }
    }

    /// The same text, from another place.
    #[inline]
    pub(crate) fn written_at(&self, origin: Origin) -> Self {
        Self { name: self.name.clone(), origin }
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
        &self.name.text
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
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
