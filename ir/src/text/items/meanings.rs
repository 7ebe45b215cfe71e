//! Gives each definition its meaning, after those that it names, with no recursion.
//!
//! A definition is parsed with stand-ins for those that have no meaning yet, and notes them. They are resolved
//! next, and then it is parsed again. So each is parsed twice at most, and once if it follows what it names.

use super::cycle_of;
use super::files::{DefinitionId, FileId, Files};
use super::index::{Item, Sort};
use super::settings::{Setting, targets};
use crate::error::{Error, ErrorKind, Faults};
use crate::function::Function;
use crate::origin::Origin;
use crate::table::Table;
use crate::text::census::Census;
use crate::text::constant::Value;
use crate::text::context::Context;
use crate::text::cursor::Cursor;
use crate::types::DataType;

#[derive(Clone)]
pub enum Meaning {
    Type(DataType),
    Constant(Value),
    Table(Table),
    Function(Function),
}

#[derive(Clone)]
pub enum State {
    Waiting,
    /// It waits for those that it names.
    Open,
    /// It has a fault, or names one that has, or is only skimmed.
    Unknown,
    Known(Meaning),
}

pub struct Meanings {
    pub states: Vec<State>,
    /// Those of all the files, apart from their kernels and tests.
    pub faults: Option<Error>,
    /// Text after a definition that is no item. It may be meant for a test or a kernel, so no test expects it.
    pub stray: Option<Error>,
    /// Whether items are read only for their faults.
    pub is_skimmed: bool,
}

/// An open definition, and the uses of others that it still waits for, last first.
struct Frame {
    id: DefinitionId,
    needs: Vec<(DefinitionId, Origin)>,
}

impl Meanings {
    pub fn skimmed(files: &Files<'_>, faults: Option<Faults>) -> Self {
        let mut faults = faults.unwrap_or_default();
        faults.keep(files.faults.clone().map_or(Ok(()), Err));
        let states = vec![State::Unknown; files.definition_count()];
        Self { states, faults: faults.take().err(), stray: None, is_skimmed: true }
    }

    /// # Errors
    /// Only for a setting with no definition. Other faults are kept.
    pub fn resolve(files: &Files<'_>, settings: &[Setting]) -> Result<Self, Error> {
        let (settings, count) = (targets(files, settings)?, files.definition_count());
        let mut meanings =
            Self { states: vec![State::Waiting; count], faults: None, stray: None, is_skimmed: false };
        let (mut faults, mut strays, mut open) = (Faults::default(), Faults::default(), Vec::<Frame>::new());
        faults.keep(files.faults.clone().map_or(Ok(()), Err));
        // Used files come later, and are best resolved first.
        let mut ids = Vec::from_iter(files.all().flat_map(|(id, _)| files.definitions_of(id).rev()));
        while !faults.is_full() {
            let (next, usage) = match open.last_mut() {
                Some(frame) => frame.needs.pop().map_or((None, None), |(id, usage)| (Some(id), Some(usage))),
                None if ids.is_empty() => break,
                None => (ids.pop(), None),
            };
            let finished = match next.map(|id| (id, &meanings.states[id])) {
                Some((id, State::Waiting)) => {
                    meanings.states[id] = State::Open;
                    open.push(Frame { id, needs: Vec::new() });
                    continue;
                }
                Some((_, State::Unknown | State::Known(_))) => continue,
                Some((id, State::Open)) => Err(cycle(files, &open, id, &usage.unwrap_or_default())),
                None => {
                    let frame = open.last_mut().expect("only an open definition has no next one");
                    let (file, item) = files.definition(frame.id);
                    let mut cursor = meanings.cursor(files, file, item);
                    let setting = settings.get(&frame.id).copied();
                    let meaning = cursor.gathering(|cursor| cursor.definition(setting));
                    frame.needs = cursor.take_needs();
                    if !frame.needs.is_empty() {
                        continue;
                    }
                    meaning.inspect(|_| _ = strays.keep(cursor.end_of_item()))
                }
            };
            let frame = open.pop().expect("what is finished was open");
            meanings.states[frame.id] = faults.keep(finished).flatten().map_or(State::Unknown, State::Known);
        }
        (meanings.faults, meanings.stray) = (faults.take().err(), strays.take().err());
        Ok(meanings)
    }

    pub fn get(&self, id: DefinitionId) -> Option<&Meaning> {
        if let State::Known(meaning) = &self.states[id] { Some(meaning) } else { None }
    }

    /// One at the start of an item, that knows the names there.
    pub(in crate::text) fn cursor<'a>(
        &'a self,
        files: &'a Files<'_>,
        file: FileId,
        item: &Item,
    ) -> Cursor<'a> {
        let mut cursor = files.cursor(file, item.start);
        (cursor.item_end, cursor.shadowed) = (item.end, files[file].shadowed);
        cursor.context = Some(Box::new(Context::new(files, self, file)));
        cursor.census = self.is_skimmed.then(Census::idle);
        cursor
    }

    /// What was read with these meanings counts only if they have no fault.
    pub fn admit<T>(&self, read: Result<T, Error>) -> Result<T, Error> {
        let Some(shared) = &self.faults else { return read };
        let mut faults = Faults::default();
        faults.push(shared.clone());
        faults.keep(read);
        Err(faults.take().err().unwrap_or_else(|| shared.clone()))
    }
}

/// The last of the `open` definitions names an earlier one, or itself, at `usage`.
fn cycle(files: &Files<'_>, open: &[Frame], named: DefinitionId, usage: &Origin) -> Error {
    let first = open.iter().rposition(|frame| frame.id == named).unwrap_or(0);
    let (name, path) =
        (files.name_of(named), cycle_of(open[first..].iter().map(|it| files.name_of(it.id).as_str())));
    if files.definition(named).1.sort == Sort::Function {
        Error::new(ErrorKind::Name, usage, format!("recursion: `{name}` calls itself: {path}"))
            .with_help("a kernel has no stack for that; write a loop")
    } else {
        Error::new(ErrorKind::Name, usage, format!("recursion: `{name}` is defined by itself: {path}"))
    }
}
