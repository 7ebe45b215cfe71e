//! A file and those that it uses, each loaded once, with the names that each defines.

use std::borrow::Cow;
use std::ops::{Index, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::index::{Item, MAX_ITEMS, Sort};
use super::{clash, cycle_of, defined_twice};
use crate::error::{Error, ErrorKind, Faults};
use crate::ident::Ident;
use crate::limits::too_many;
use crate::origin::Source;
use crate::text::cursor::{Cursor, Shadowed};
use crate::text::loader::{Loader, NO_LOADER, NOT_STANDARD, UsedFile, standard_file, standard_name, tidied};
use crate::text::unmarked;

const MAX_FILES: usize = 1000;

pub type FileId = usize;
pub type DefinitionId = usize;

/// The file that was asked for.
pub const ROOT: FileId = 0;

/// Functions have a namespace of their own.
#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    ConstantsAndTypes,
    Functions,
}

pub struct File<'a> {
    source: Arc<Source>,
    text: Cow<'a, str>,
    /// Where its last token or comment ends.
    length: usize,
    /// As the loader resolved it.
    path: Option<PathBuf>,
    pub items: Vec<Item>,
    pub uses: Vec<FileId>,
    /// Whether it may use more than those, so that no name is known to be undefined.
    pub is_partial: bool,
    /// The built-in values whose names its definitions take.
    pub shadowed: Shadowed,
    definitions: Range<DefinitionId>,
    names: [FxHashMap<Box<str>, DefinitionId>; 2],
}

impl File<'_> {
    pub fn name(&self) -> &str {
        &self.source.name
    }

    pub fn text(&self) -> &str {
        &self.text[..self.length]
    }

    /// Its own definition of a name.
    pub fn defines(&self, space: Space, name: &str) -> Option<DefinitionId> {
        self.names[space as usize].get(name).copied()
    }
}

pub struct Files<'a> {
    files: Vec<File<'a>>,
    /// Each one's file, and its position among the items there.
    definitions: Vec<(FileId, usize)>,
    item_count: usize,
    /// Those of `use`s and of names that are defined twice.
    pub faults: Option<Error>,
}

impl<'a> Index<FileId> for Files<'a> {
    type Output = File<'a>;

    fn index(&self, id: FileId) -> &File<'a> {
        &self.files[id]
    }
}

impl<'a> Files<'a> {
    /// A file without those that it uses.
    pub fn alone(source: Arc<Source>, text: &'a str) -> Result<Self, Error> {
        let mut files = Self { files: Vec::new(), definitions: Vec::new(), item_count: 0, faults: None };
        let mut faults = Faults::default();
        files.add(source, text.into(), None, &mut faults)?;
        (files.files[ROOT].is_partial, files.faults) = (true, faults.take().err());
        Ok(files)
    }

    /// # Errors
    /// Only a limit. Other faults are kept.
    pub fn load(source: Arc<Source>, text: &'a str, loader: Option<&dyn Loader>) -> Result<Self, Error> {
        let (mut files, mut faults) = (Self::alone(source, text)?, Faults::default());
        faults.keep(files.faults.take().map_or(Ok(()), Err));
        let root = &mut files.files[ROOT];
        (root.is_partial, root.path) = (false, loader.and_then(|it| it.resolve(Path::new(root.name())).ok()));
        // The files whose `use`s are being followed, each with the position of its next item.
        let mut open = vec![(ROOT, 0)];
        while let Some((id, next)) = open.last_mut() {
            let (id, position) = (*id, std::mem::replace(next, *next + 1));
            let Some(item) = files[id].items.get(position) else {
                open.pop();
                continue;
            };
            if !matches!(item.sort, Sort::Use | Sort::Stray) {
                continue;
            }
            let mut cursor = files.cursor(id, item.start);
            cursor.item_end = item.end;
            let path = if item.sort == Sort::Use { cursor.used_path().map(Some) } else { Ok(None) };
            let path = path.and_then(|path| cursor.end_of_item().map(|()| path));
            let count = files.files.len();
            let used = path.and_then(|path| {
                path.map(|path| files.follow(&path, &open, loader, &mut faults)).transpose()
            });
            match used {
                Ok(Some(used)) if !files[id].uses.contains(&used) => files.files[id].uses.push(used),
                Ok(_) => {}
                Err(error) if error.kind() == ErrorKind::Limit => return Err(error),
                Err(error) => {
                    files.files[id].is_partial = true;
                    faults.push(error);
                }
            }
            open.extend((files.files.len() > count).then_some((count, 0)));
        }
        files.faults = faults.take().err();
        Ok(files)
    }

    /// The file that the last of the `open` ones names, which is loaded if it is new.
    fn follow(
        &mut self,
        written: &Ident,
        open: &[(FileId, usize)],
        loader: Option<&dyn Loader>,
        faults: &mut Faults,
    ) -> Result<FileId, Error> {
        let refusal = |why: &dyn std::fmt::Display| {
            Error::new(ErrorKind::Name, &written.origin, format!("cannot use {written:?}: {why}"))
        };
        let user = &self[open[open.len() - 1].0];
        let beside = |file: &Path| file.parent().unwrap_or(file).join(written.as_str());
        let (name, path) = if let Some(name) = standard_name(written.as_str()) {
            (name.to_owned(), None)
        } else {
            let (loader, name) = (loader.ok_or_else(|| refusal(&NO_LOADER))?, Path::new(user.name()));
            let path = loader.resolve(&beside(user.path.as_deref().unwrap_or(name)));
            (tidied(&beside(name)).display().to_string(), Some(path.map_err(|error| refusal(&error))?))
        };
        let is_same = |(id, file): &(FileId, &File<'_>)| {
            file.path.as_deref().map(Path::as_os_str) == path.as_deref().map(Path::as_os_str)
                && (path.is_some() || *id != ROOT && file.name() == name)
        };
        if let Some((known, _)) = self.all().find(is_same) {
            let Some(first) = open.iter().position(|&(id, _)| id == known) else { return Ok(known) };
            let cycle = cycle_of(open[first..].iter().map(|&(id, _)| self[id].name()));
            return Err(refusal(&format!("that makes a cycle: {cycle}")));
        }
        if self.files.len() > MAX_FILES {
            return Err(too_many(&written.origin, "used files", MAX_FILES));
        }
        let text: Cow<'a, str> = match loader.zip(path.as_ref()) {
            Some((loader, path)) => {
                unmarked(&loader.load(path).map_err(|error| refusal(&error))?).to_owned().into()
            }
            None => standard_file(&name).map_err(|help| refusal(&NOT_STANDARD).with_help(help))?.into(),
        };
        self.add(Source::new(&name, &text), text, path, faults)
    }

    fn add(
        &mut self,
        source: Arc<Source>,
        text: Cow<'a, str>,
        path: Option<PathBuf>,
        faults: &mut Faults,
    ) -> Result<FileId, Error> {
        let items = Cursor::new(source.clone(), &text).items(MAX_ITEMS - self.item_count)?;
        self.item_count += items.len();
        let (id, first) = (self.files.len(), self.definitions.len());
        let (mut names, mut shadowed) = (<[FxHashMap<_, DefinitionId>; 2]>::default(), Shadowed::default());
        for (position, item) in items.iter().enumerate().filter(|(_, item)| item.sort.is_definition()) {
            let definition = self.definitions.len();
            self.definitions.push((id, position));
            let Some(name) = &item.name else { continue };
            let space = if item.sort == Sort::Function { Space::Functions } else { Space::ConstantsAndTypes };
            let known = *names[space as usize].entry(name.as_str().into()).or_insert(definition);
            if let Some(earlier) =
                items[self.definitions[known].1].name.as_ref().filter(|_| known != definition)
            {
                faults.push(defined_twice(name, earlier));
            }
            if item.sort == Sort::Const {
                shadowed.declare(name);
            }
        }
        let (length, definitions, uses) = (text.trim_end().len(), first..self.definitions.len(), Vec::new());
        self.files.push(File {
            source,
            text,
            length,
            path,
            items,
            uses,
            is_partial: false,
            shadowed,
            definitions,
            names,
        });
        Ok(id)
    }

    pub fn all(&self) -> impl Iterator<Item = (FileId, &File<'a>)> {
        self.files.iter().enumerate()
    }

    pub fn used(&self) -> Vec<UsedFile> {
        let used = |file: &File<'_>| UsedFile {
            name: file.name().to_owned(),
            path: file.path.clone(),
            text: file.text.to_string(),
        };
        self.files[1..].iter().map(used).collect()
    }

    /// One that knows no names.
    pub fn cursor(&self, id: FileId, position: usize) -> Cursor<'_> {
        let mut cursor = Cursor::new(self[id].source.clone(), self[id].text());
        cursor.go_to(position);
        cursor
    }

    pub fn definition_count(&self) -> usize {
        self.definitions.len()
    }

    pub fn definitions_of(&self, id: FileId) -> Range<DefinitionId> {
        self[id].definitions.clone()
    }

    pub fn definition(&self, id: DefinitionId) -> (FileId, &Item) {
        let (file, position) = self.definitions[id];
        (file, &self[file].items[position])
    }

    /// A definition that a name has found.
    pub fn name_of(&self, id: DefinitionId) -> &Ident {
        self.definition(id).1.name.as_ref().expect("only a definition with a name can be found")
    }

    /// The one definition of `name` in these files.
    pub fn find_among(
        &self,
        files: impl Iterator<Item = FileId>,
        space: Space,
        name: &Ident,
    ) -> Result<Option<DefinitionId>, Error> {
        let mut found = files.filter_map(|file| self[file].defines(space, name.as_str()));
        match (found.next(), found.next()) {
            (Some(one), Some(other)) => Err(clash(name, self.name_of(one), self.name_of(other))),
            (only, _) => Ok(only),
        }
    }

    /// The names of this sort that a file can use, for a suggestion. Among very many, that is only some.
    pub fn names_in(&self, id: FileId, sort: Sort) -> impl Iterator<Item = &str> {
        const MOST: usize = 2000;
        let files = [id].into_iter().chain(self[id].uses.iter().copied());
        let items = files.flat_map(|file| &self[file].items).take(MOST).filter(move |item| item.sort == sort);
        items.filter_map(|item| item.name.as_ref().map(Ident::as_str))
    }
}
