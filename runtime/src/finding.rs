//! What the reference reports when it watches a kernel's accesses.

use std::fmt;

use twinlane_ir::internal::{Location, StepId, Verified, locate};
use twinlane_ir::{Error, Program};

use crate::words::count;

/// What an access does to its element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AccessKind {
    /// A load, or a `uniform_load`.
    Load,
    /// A plain store.
    Store,
    /// An atomic operation.
    Atomic,
}

impl AccessKind {
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Load => "loads",
            Self::Store => "stores",
            Self::Atomic => "updates",
        }
    }
}

/// One invocation's access to one element.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// What it does.
    pub kind: AccessKind,
    /// The name of the buffer or array.
    pub array: String,
    /// The element, counted by rows. It is `u32::MAX` if one of several indices is out of bounds.
    pub index: u32,
    /// The index in each of the array's dimensions.
    pub indices: Vec<u32>,
    /// The invocation.
    pub gid: [u32; 3],
    /// The invocation's workgroup.
    pub wid: [u32; 3],
    /// Where it is written.
    pub site: Site,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = self.kind.verb();
        let Self { array, indices, gid: [x, y, z], wid: [wx, wy, wz], site, .. } = self;
        let element = element(array, indices);
        write!(f, "gid ({x}, {y}, {z}) of workgroup ({wx}, {wy}, {wz}) {verb} {element} at {site}")
    }
}

/// As in `t[3][4]`.
pub(crate) fn element(array: &str, indices: &[u32]) -> String {
    indices.iter().fold(array.escape_debug().to_string(), |text, index| format!("{text}[{index}]"))
}

/// As in `33 elements in dimension 2`.
pub(crate) fn extent(length: u32, dimension: Option<usize>) -> String {
    let dimension = dimension.map(|dimension| format!(" in dimension {}", dimension + 1));
    count(length, "element") + &dimension.unwrap_or_default()
}

/// A place in a program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// `FILE:LINE:COLUMN` in the `.lane` text, or of the Rust call that built it.
    pub position: Option<String>,
    /// The first line of the statement, as `.lane` text.
    pub statement: String,
    /// The labels of the regions around it, outermost first.
    pub regions: Vec<String>,
    /// If it is in a function, the calls that led there, innermost first.
    pub calls: Vec<CallSite>,
}

/// One call on the way to a [`Site`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallSite {
    /// The function that is called.
    pub function: String,
    /// `FILE:LINE:COLUMN` of the call.
    pub position: Option<String>,
}

impl Site {
    /// Where these steps of `program` stand in `source`, which may have another workgroup size.
    pub(crate) fn of_steps(source: &Program, program: &Verified, ids: &[StepId]) -> Result<Vec<Self>, Error> {
        let mut source = source.clone();
        source.workgroup_size = program.signature.workgroup_size;
        Ok(locate(&source, program, ids)?.iter().map(Self::new).collect())
    }

    pub(crate) fn of_step(source: &Program, program: &Verified, step: StepId) -> Result<Self, Error> {
        Ok(Self::of_steps(source, program, &[step])?.remove(0))
    }

    /// This place in `function`, as it is reached from `call`.
    pub(crate) fn within(mut self, function: &str, mut call: Self) -> Self {
        self.calls.push(CallSite { function: function.into(), position: call.position });
        self.calls.append(&mut call.calls);
        call.regions.append(&mut self.regions);
        Self { regions: call.regions, ..self }
    }

    fn new(location: &Location) -> Self {
        let calls = location.calls().iter();
        Self {
            calls: calls
                .map(|call| CallSite {
                    function: call.function.as_str().into(),
                    position: call.location.position(),
                })
                .collect(),
            position: location.position(),
            statement: location.statement().unwrap_or_default().into(),
            regions: location.regions().iter().map(|label| label.as_str().into()).collect(),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.position.iter().try_for_each(|position| write!(f, "{position} "))?;
        write!(f, "`{}`", self.statement)?;
        Location::path_of(&self.regions).iter().try_for_each(|path| write!(f, " in region {path}"))?;
        for CallSite { function, position } in &self.calls {
            write!(f, ", in `{}`", function.escape_debug())?;
            position.iter().try_for_each(|position| write!(f, " called at {position}"))?;
        }
        Ok(())
    }
}

/// The accesses that fell out of bounds, from
/// [`ReferenceBackend::take_out_of_bounds`](crate::ReferenceBackend::take_out_of_bounds).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutOfBoundsList {
    /// One for each load, store or atomic of a statement, and at most 100.
    pub entries: Vec<OutOfBoundsEntry>,
    /// The accesses for which there was no entry left.
    pub unlisted: u64,
}

/// The times that one load, store or atomic fell out of bounds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutOfBoundsEntry {
    /// The first of them.
    pub first: Access,
    /// The array's length then, in the dimension whose index was past it.
    pub length: u32,
    /// That dimension, from 0, if the array has several.
    pub dimension: Option<usize>,
    /// How many there were.
    pub count: u64,
}

impl OutOfBoundsList {
    pub(crate) const MAX_ENTRIES: usize = 100;

    pub(crate) fn add(&mut self, entry: OutOfBoundsEntry) {
        let Access { kind, array, site, .. } = &entry.first;
        let is_same = |other: &Access| (kind, array, site) == (&other.kind, &other.array, &other.site);
        match self.entries.iter().position(|other| is_same(&other.first)) {
            Some(position) => self.entries[position].count += entry.count,
            None if self.entries.len() < Self::MAX_ENTRIES => self.entries.push(entry),
            None => self.unlisted += entry.count,
        }
    }
}

/// A line for each entry.
impl fmt::Display for OutOfBoundsList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.entries.is_empty() {
            return f.write_str("no access fell out of bounds");
        }
        let lines = self.entries.iter().map(|entry| {
            let (times, length) = (count(entry.count, "time"), extent(entry.length, entry.dimension));
            format!("out of bounds {times}, first with {length}: {}", entry.first)
        });
        let rest = (self.unlisted > 0)
            .then(|| format!("out of bounds {} in other statements", count(self.unlisted, "time")));
        f.write_str(&lines.chain(rest).collect::<Vec<_>>().join("\n"))
    }
}
