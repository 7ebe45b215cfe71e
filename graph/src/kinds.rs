//! Which edges count in an analysis.

use crate::{Error, FileError, Settings};

/// Where a graph's kinds came from.
#[derive(Clone, Debug)]
pub(crate) enum KindOrigin {
    /// The program gave them as masks, so an edge of kind 0 never counts.
    Program,
    /// They are a column of a file. It may hold weights, so it means nothing until a mask is given.
    Column,
    /// The column holds something that is no kind.
    UnfitColumn(FileError),
}

impl KindOrigin {
    /// The bits of which an edge must have one, or `None` if every edge counts.
    pub(crate) fn mask(&self, settings: &Settings) -> Result<Option<u32>, Error> {
        match (self, settings.mask) {
            (Self::Program, None) => Ok(Some(u32::MAX)),
            (Self::UnfitColumn(error), Some(_)) => Err(error.clone().into()),
            (_, mask) => Ok(mask),
        }
    }
}

pub(crate) fn counts(kind: u32, mask: Option<u32>) -> bool {
    mask.is_none_or(|mask| kind & mask != 0)
}
