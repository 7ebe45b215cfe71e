//! Rows of bits: a set for each node.

use std::fmt;

use crate::Error;
use crate::error::zeros;
use crate::node_set::{contains, insert, members, word_count};

/// A matrix of bits. Each row starts a word, column `c` is bit `c % 32` of its word `c / 32`, and its
/// spare bits are clear.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BitMatrix {
    pub(crate) rows: u32,
    pub(crate) columns: u32,
    pub(crate) words: Vec<u32>,
}

impl BitMatrix {
    /// A matrix with no bit set. It may have no rows, or no columns.
    ///
    /// # Errors
    /// If it takes 2^32 words or more, or the host has no memory for it.
    pub fn new(rows: u32, columns: u32) -> Result<Self, Error> {
        Ok(Self { rows, columns, words: zeros(total_words(rows, columns)?)? })
    }

    /// The matrix that has a bit set for each `(row, column)`.
    ///
    /// # Errors
    /// As [`new`](Self::new), or if a pair is out of range.
    pub fn from_pairs(
        rows: u32,
        columns: u32,
        pairs: impl IntoIterator<Item = (u32, u32)>,
    ) -> Result<Self, Error> {
        let mut matrix = Self::new(rows, columns)?;
        pairs.into_iter().try_for_each(|(row, column)| matrix.insert(row, column).map(drop))?;
        Ok(matrix)
    }

    /// Takes the words as they are, row after row.
    ///
    /// # Errors
    /// If they are not just enough for such a matrix, or a spare bit is set.
    pub fn from_words(rows: u32, columns: u32, words: Vec<u32>) -> Result<Self, Error> {
        if words.len() != total_words(rows, columns)? {
            return Err(Error::MatrixLength { words: words.len(), rows, columns });
        }
        if !columns.is_multiple_of(32) {
            for (row, bits) in (0..).zip(words.chunks(word_count(columns))) {
                let spare = bits[columns as usize / 32] >> (columns % 32);
                if spare != 0 {
                    return Err(Error::BitOutOfRange {
                        row,
                        column: columns + spare.trailing_zeros(),
                        rows,
                        columns,
                    });
                }
            }
        }
        Ok(Self { rows, columns, words })
    }

    /// Sets a bit, and says whether it was clear.
    ///
    /// # Errors
    /// If it is out of range.
    pub fn insert(&mut self, row: u32, column: u32) -> Result<bool, Error> {
        if row >= self.rows || column >= self.columns {
            return Err(Error::BitOutOfRange { row, column, rows: self.rows, columns: self.columns });
        }
        let span = self.span(row);
        Ok(insert(&mut self.words[span], column))
    }

    /// Whether a bit is set. One that is out of range is not.
    pub fn contains(&self, row: u32, column: u32) -> bool {
        contains(&self.words[self.span(row)], column)
    }

    /// The columns that are set in a row, ascending; none if it is out of range.
    pub fn row(&self, row: u32) -> impl Iterator<Item = u32> + '_ {
        members(&self.words[self.span(row)])
    }

    /// How many rows there are.
    pub fn row_count(&self) -> u32 {
        self.rows
    }

    /// How many columns there are.
    pub fn column_count(&self) -> u32 {
        self.columns
    }

    /// The bits, row after row.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// Where a row's words are; nowhere if it is out of range.
    pub(crate) fn span(&self, row: u32) -> std::ops::Range<usize> {
        let width = word_count(self.columns);
        if row < self.rows { row as usize * width..(row as usize + 1) * width } else { 0..0 }
    }
}

impl fmt::Debug for BitMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries((0..self.rows).map(|row| self.row(row).collect::<Vec<_>>())).finish()?;
        write!(f, " of {} columns", self.columns)
    }
}

fn total_words(rows: u32, columns: u32) -> Result<usize, Error> {
    let words = u64::from(rows) * word_count(columns) as u64;
    Error::check_size("words in a bit matrix", words, u32::MAX.into())?;
    Ok(words as usize)
}
