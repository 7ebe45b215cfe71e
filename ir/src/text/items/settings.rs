//! Values that take the place of a top-level `const` or `type`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::files::{DefinitionId, Files, ROOT, Space};
use super::index::Sort;
use crate::error::{Error, ErrorKind};
use crate::ident::Ident;
use crate::origin::{Origin, Source};
use crate::text::cursor::Cursor;

/// `NAME = VALUE`, from the caller or from a test.
#[derive(Clone, Debug)]
pub struct Setting {
    pub name: Ident,
    /// The text that holds the value, and the bytes of that.
    pub source: Arc<Source>,
    pub value: std::ops::Range<usize>,
}

impl Setting {
    pub fn given(name: &str, value: &str) -> Self {
        let source = Source::new("<set>", &format!("{name}={value}"));
        let value = name.len() + 1..source.text.len();
        Self { name: Ident::at(name, Origin::new(&source, 0..name.len())), source, value }
    }

    /// One that sees the value, and nothing after it.
    pub(in crate::text) fn cursor(&self) -> Cursor<'_> {
        let mut cursor = Cursor::new(self.source.clone(), &self.source.text[..self.value.end]);
        cursor.go_to(self.value.start);
        cursor
    }
}

/// The last setting of each definition that has one. A name is that of the first file, or else of any other.
pub(super) fn targets<'a>(
    files: &Files<'_>,
    settings: &'a [Setting],
) -> Result<FxHashMap<DefinitionId, &'a Setting>, Error> {
    let mut targets = FxHashMap::default();
    for setting in settings {
        let (name, all) = (&setting.name, files.all().map(|(id, _)| id));
        let target = match files[ROOT].defines(Space::ConstantsAndTypes, name.as_str()) {
            Some(own) => Some(own),
            None => files.find_among(all, Space::ConstantsAndTypes, name)?,
        };
        match target {
            Some(target) => _ = targets.insert(target, setting),
            // It may be in a file that could not be read, which is the fault to tell.
            None if files.all().any(|(_, file)| file.is_partial) => {}
            None => return Err(unknown(files, name)),
        }
    }
    Ok(targets)
}

fn unknown(files: &Files<'_>, name: &Ident) -> Error {
    let items = files.all().flat_map(|(_, file)| &file.items);
    let settable = items.filter(|item| matches!(item.sort, Sort::Const | Sort::Type));
    let names = Vec::from_iter(settable.filter_map(|item| item.name.as_ref().map(Ident::as_str)));
    let message = format!(
        "cannot set `{name}`: {} has no top-level `const` or `type` of that name",
        files[ROOT].name()
    );
    let error = Error::new(ErrorKind::Name, &name.origin, message);
    let error =
        if names.is_empty() { error } else { error.with_help(format!("it has `{}`", names.join("`, `"))) };
    error.with_suggestion(name.as_str(), names)
}
