//! One combination of the values to try.

use std::fmt;

use twinlane_ir::Reader;
use twinlane_ir::internal::Quoted;

/// A value for each name that is tuned, in the order in which the names were given.
///
/// It prints as `TILE=16 DEPTH=4`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Settings(pub(crate) Vec<(String, String)>);

impl Settings {
    /// The value of a name, if it is tuned.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|&(own, _)| own == name).map(|(_, value)| value)
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// A reader that [sets](Reader::set) each of them.
    pub fn reader(&self) -> Reader {
        self.iter().fold(Reader::new(), |reader, (name, value)| reader.set(name, value))
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = Vec::from_iter(self.iter().map(|(name, value)| format!("{}={value}", Quoted(name))));
        f.pad(&parts.join(" "))
    }
}
