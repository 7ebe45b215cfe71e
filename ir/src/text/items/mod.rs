//! The top level of files: which items they have, which files they use, and what each definition means.

mod files;
mod index;
mod meanings;
mod settings;

pub(super) use files::{DefinitionId, FileId, Files, ROOT, Space};
pub(super) use index::{Item, Sort};
pub(super) use meanings::{Meaning, Meanings, State};
pub(super) use settings::Setting;

use crate::error::{Error, ErrorKind};
use crate::ident::Ident;

pub(super) fn defined_twice(again: &Ident, first: &Ident) -> Error {
    Error::new(ErrorKind::Name, &again.origin, format!("`{again}` is defined twice"))
        .with_note(&first.origin, "it is first defined here")
}

pub(super) fn clash(used: &Ident, one: &Ident, other: &Ident) -> Error {
    Error::new(
        ErrorKind::Name,
        &used.origin,
        format!("`{used}` is defined in more than one of the used files"),
    )
    .with_note(&one.origin, "one is here")
    .with_note(&other.origin, "another is here")
}

/// `a -> b -> a`, from the names on a cycle.
fn cycle_of<'a>(names: impl Iterator<Item = &'a str> + Clone) -> String {
    Vec::from_iter(names.clone().chain(names.take(1)).map(|name| format!("`{name}`"))).join(" -> ")
}
