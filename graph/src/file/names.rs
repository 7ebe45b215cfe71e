//! The ids of nodes: which are the same, how they are ordered, and how they are spelt.

use std::borrow::Cow;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use twinlane_tables::Place;

use super::number::{Value, digits, hex_digits, plain, whole};
use crate::{FileError, FileErrorKind, Graph};

/// The least code that is not its id's number.
const FIRST_SPELT: u32 = Graph::MAX_NODES as u32;

/// Gives each spelling a code. A small number in plain digits is its own, which spares most files a look-up.
#[derive(Clone, Debug, Default)]
pub struct Spellings {
    texts: IndexSet<Box<str>, FxBuildHasher>,
    /// Whether the format has different nodes for all different spellings, as DOT and facts do.
    pub is_exact: bool,
}

impl Spellings {
    /// The code of an id that is its own.
    #[inline]
    pub fn number(id: &[u8]) -> Option<u32> {
        plain(id).filter(|&number| number < FIRST_SPELT.into()).map(|number| number as u32)
    }

    /// The code of an id, unless it needs adding.
    pub fn code(&self, id: &str) -> Option<u32> {
        Self::number(id.as_bytes()).or_else(|| Some(FIRST_SPELT + self.texts.get_index_of(id)? as u32))
    }

    pub fn add(&mut self, id: &str, place: impl FnOnce() -> Place) -> Result<u32, FileError> {
        if let Some(code) = self.code(id) {
            return Ok(code);
        }
        if self.texts.len() as u64 == Graph::MAX_NODES || self.texts.try_reserve(1).is_err() {
            let message = format!("there is no room for more than {} names", self.texts.len());
            return Err(FileError::new(place(), FileErrorKind::TooLarge, message));
        }
        Ok(FIRST_SPELT + self.texts.insert_full(id.into()).0 as u32)
    }

    fn text(&self, code: u32) -> Option<&str> {
        Some(&self.texts[code.checked_sub(FIRST_SPELT)? as usize])
    }
}

/// The ids of a graph's nodes.
#[derive(Clone, Debug)]
pub struct Names {
    spellings: Spellings,
    /// Whether all ids are numbers, so that `007` and `7.0` are taken for 7.
    are_numbers: bool,
    /// Each node's code. Those of numbers come first, by value, and then those of names, which ascend.
    codes: Vec<u32>,
    first_name: usize,
}

/// Each code's node.
pub struct Nodes {
    /// For the least codes. It is no longer than the file warrants.
    table: Vec<u32>,
    /// For the other numbers.
    sparse: FxHashMap<u32, u32>,
    spelt: Vec<u32>,
}

impl Nodes {
    #[inline]
    pub fn of(&self, code: u32) -> u32 {
        match code.checked_sub(FIRST_SPELT) {
            Some(index) => self.spelt[index as usize],
            None => *self.table.get(code as usize).unwrap_or_else(|| &self.sparse[&code]),
        }
    }

    #[inline]
    fn set(&mut self, code: u32, node: u32) {
        match (code.checked_sub(FIRST_SPELT), self.table.get_mut(code as usize)) {
            (Some(index), _) => self.spelt[index as usize] = node,
            (None, Some(entry)) => *entry = node,
            (None, None) => drop(self.sparse.insert(code, node)),
        }
    }
}

impl Names {
    /// Numbers the nodes that are mentioned.
    pub fn new(spellings: Spellings, mentions: impl Iterator<Item = u32> + Clone) -> (Self, Nodes) {
        let numbers = mentions.filter(|&code| code < FIRST_SPELT);
        let (count, end) = numbers.clone().fold((0, 0), |(count, end), code| (count + 1, end.max(code + 1)));
        let table = vec![0; (end as usize).min(2 * count)];
        let mut nodes = Nodes { table, sparse: FxHashMap::default(), spelt: vec![0; spellings.texts.len()] };
        numbers.for_each(|code| nodes.set(code, 1));
        let in_table = (0..).zip(&nodes.table).filter(|(_, is_used)| **is_used == 1).map(|(code, _)| code);
        let spelt = FIRST_SPELT..FIRST_SPELT + spellings.texts.len() as u32;
        let mut codes = Vec::from_iter(in_table.chain(nodes.sparse.keys().copied()).chain(spelt));

        let are_numbers =
            !spellings.is_exact && spellings.texts.iter().all(|id| whole(id.as_bytes()).is_some());
        let mut names = Self { spellings, are_numbers, codes: Vec::new(), first_name: 0 };
        if names.spellings.texts.is_empty() {
            codes.sort_unstable();
        } else {
            // Of a number's spellings, the plain one or else the first is kept.
            codes.sort_by_cached_key(|&code| names.value(code).ok_or(()));
        }
        let mut last = None;
        for code in codes {
            let value = names.value(code);
            if value.is_none() || value != last {
                names.codes.push(code);
                names.first_name += usize::from(value.is_some());
            }
            nodes.set(code, names.len() - 1);
            last = value;
        }
        (names, nodes)
    }

    pub fn into_spellings(self) -> Spellings {
        self.spellings
    }

    pub fn len(&self) -> u32 {
        self.codes.len() as u32
    }

    /// The greatest id, if all could be serial numbers: decimal, and no greater than a graph can have.
    pub fn greatest_serial(&self) -> Option<u64> {
        let has_hex = self.spellings.texts.iter().any(|id| hex_digits(id.as_bytes()).is_some());
        match self.value(*self.codes.last()?)? {
            Value::Narrow(value) if !has_hex && value < FIRST_SPELT.into() => Some(value as u64),
            _ => None,
        }
    }

    pub fn name(&self, node: u32) -> Option<Cow<'_, str>> {
        let code = *self.codes.get(node as usize)?;
        let Some(id) = self.spellings.text(code) else { return Some(code.to_string().into()) };
        // `7.0` and `1e+05` are only how some program happened to write 7 and 100000.
        let is_float = digits(id.as_bytes()).is_none() && hex_digits(id.as_bytes()).is_none();
        Some(match self.value_of(id) {
            Some(Value::Narrow(value)) if is_float || id.starts_with('+') => value.to_string().into(),
            _ => id.into(),
        })
    }

    pub fn node(&self, id: &str) -> Option<u32> {
        let (numbers, names) = self.codes.split_at(self.first_name);
        let node = match self.value_of(id) {
            None => self.first_name + names.binary_search(&self.spellings.code(id)?).ok()?,
            value => numbers.binary_search_by_key(&value, |&code| self.value(code)).ok()?,
        };
        Some(node as u32)
    }

    fn value(&self, code: u32) -> Option<Value> {
        self.spellings.text(code).map_or(Some(Value::Narrow(code.into())), |id| self.value_of(id))
    }

    /// The number that an id stands for. Among names, `007` and `1e5` are names too: they may be hashes.
    fn value_of(&self, id: &str) -> Option<Value> {
        let is_hex = !self.spellings.is_exact && hex_digits(id.as_bytes()).is_some();
        (self.are_numbers || is_hex || plain(id.as_bytes()).is_some()).then(|| Value::of(id))?
    }
}
