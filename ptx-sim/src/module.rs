//! A parsed module, and its entries.

use crate::entry::Entry;
use crate::error::{Result, fail};

/// PTX text, checked and decoded.
#[derive(Debug)]
pub struct Module {
    entries: Vec<Entry>,
}

impl Module {
    /// Parses and checks all of `source`.
    pub fn parse(source: &str) -> Result<Module> {
        crate::parse::entries(source).map(|entries| Module { entries })
    }

    /// Each `.entry`, in order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The `.entry` of this name.
    pub fn entry(&self, name: &str) -> Result<&Entry> {
        match self.entries.iter().find(|entry| entry.name == name) {
            Some(entry) => Ok(entry),
            None => {
                let names: Vec<_> = self.entries.iter().map(|entry| &entry.name).collect();
                fail!(Undeclared, "the module has no entry `{name}`, only {names:?}")
            }
        }
    }
}
