//! Gives each declaration a name that nothing else in the kernel has.

use rustc_hash::{FxHashMap, FxHashSet};

use super::tape::{Call, Entry};
use crate::ident::Ident;

pub(super) struct Names<'t> {
    /// Every name that the user wrote. No numbered name is one of these.
    written: FxHashSet<&'t str>,
    /// The written names that are given out already.
    given: FxHashSet<&'t str>,
    /// The last number after each stem.
    numbers: FxHashMap<String, usize>,
}

impl<'t> Names<'t> {
    pub fn new(entries: &'t [Entry]) -> Self {
        let name = |entry: &'t Entry| entry.name.as_ref().map(Ident::as_str);
        Self {
            written: entries.iter().filter_map(name).collect(),
            given: entries.iter().filter(|entry| entry.is_argument()).filter_map(name).collect(),
            numbers: FxHashMap::default(),
        }
    }

    pub fn give(&mut self, entry: &'t Entry) -> Ident {
        // A stem never ends in a digit, so two stems can't give one name.
        let (stem, first) = match (&entry.name, &entry.call) {
            (Some(name), _) if entry.is_argument() || self.given.insert(name.as_str()) => {
                return name.written_at(entry.origin.clone());
            }
            (Some(name), _) => (format!("{name}_"), 2),
            (None, Call::Counter) => ("i".to_owned(), 1),
            (None, Call::Array { .. } | Call::Table(_)) => ("a".to_owned(), 1),
            (None, _) => ("v".to_owned(), 1),
        };
        let number = self.numbers.entry(stem.clone()).or_insert(first - 1);
        loop {
            *number += 1;
            let name = format!("{stem}{number}");
            if !self.written.contains(name.as_str()) {
                return Ident::at(&name, entry.origin.clone());
            }
        }
    }
}
