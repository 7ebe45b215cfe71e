//! The counts that a file states, and whether it meets them.

use twinlane_tables::{Cell, Place};

use super::number::required;
use crate::{Edge, FileError, FileErrorKind};

/// A number, and where the file has it.
#[derive(Clone, Copy)]
pub struct Count {
    pub value: u64,
    pub place: Place,
}

impl Count {
    pub fn read(cell: Cell<'_>, role: &str) -> Result<Self, FileError> {
        Ok(Self { value: required(cell, role)?, place: cell.place() })
    }

    /// Says that the file has only `found` of the `things`.
    pub fn unmet(self, found: u64, things: &str) -> FileError {
        let message = format!(
            "this states {} {things}, but the file has {found}; it may have been cut short, or else mend this count",
            self.value
        );
        FileError::new(self.place, FileErrorKind::Inconsistent, message)
    }

    /// Says that the `thing` at `place` is one too many.
    pub fn passed(self, place: Place, thing: &str) -> FileError {
        let Self { value, place: Place { line, .. } } = self;
        let message = format!("this {thing} is past the {value} that line {line} states; mend that count");
        FileError::new(place, FileErrorKind::Inconsistent, message)
    }

    /// Checks that a file of `rows` edges was not cut short. `edges` are sorted if they are undirected.
    ///
    /// An undirected file may list each edge both ways, and then counts its rows, half of them, or its pairs.
    pub fn check_edges(self, rows: u64, edges: &[Edge], is_undirected: bool) -> Result<(), FileError> {
        if rows < self.value {
            return Err(self.unmet(rows, "edges"));
        } else if !is_undirected || rows == self.value || rows / 2 >= self.value {
            return Ok(());
        }
        let pairs = edges.chunk_by(|a, b| (a.from, a.to) == (b.from, b.to));
        match pairs.filter(|same| same[0].from <= same[0].to).count() as u64 {
            pairs if pairs < self.value => Err(self.unmet(pairs, "undirected edges")),
            _ => Ok(()),
        }
    }
}

/// A stated count of nodes, by what it means.
#[derive(Clone, Copy)]
pub enum StatedNodes {
    /// The nodes are the numbers below it.
    Bound(Count),
    /// The same, or else so many different numbers are in use, as in SNAP's files.
    BoundOrInUse(Count),
    /// There are so many nodes, and no check is left to make.
    AtLeast(Count),
}

impl StatedNodes {
    pub fn count(self) -> Count {
        let (Self::Bound(count) | Self::BoundOrInUse(count) | Self::AtLeast(count)) = self;
        count
    }

    /// `greatest` is the greatest node, if the file numbers them and does not name them.
    pub fn check(self, greatest: Option<Count>, in_use: impl FnOnce() -> u64) -> Result<(), FileError> {
        let Count { value: stated, place } = self.count();
        match (self, greatest) {
            (Self::AtLeast(_), _) => Ok(()),
            (_, Some(greatest)) if greatest.value < stated => Ok(()),
            (_, Some(greatest)) => {
                if matches!(self, Self::BoundOrInUse(_)) && in_use() == stated {
                    return Ok(());
                }
                let message = format!(
                    "node {} is out of range: line {} states {stated} nodes, and they are numbered from 0; \
                     mend the edge, or raise or remove that count",
                    greatest.value, place.line
                );
                Err(FileError::new(greatest.place, FileErrorKind::Inconsistent, message))
            }
            (_, None) => match in_use() {
                found if found > stated => {
                    let message =
                        format!("this states {stated} nodes, but the file has {found}; mend this count");
                    Err(FileError::new(place, FileErrorKind::Inconsistent, message))
                }
                _ => Ok(()),
            },
        }
    }
}
