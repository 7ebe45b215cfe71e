//! What is wanted of a file.

use std::str::FromStr;

use twinlane_ir::DataType;
use twinlane_tables::{Separator, Shown, listed};

use crate::Mark;

/// The buffer or parameter that a file is read for.
pub struct Request<'a> {
    /// Its name, which picks an array and shows in messages.
    pub name: &'a str,
    /// The type of its elements.
    pub element: DataType,
    /// How to read the file.
    pub choices: Choices<'a>,
}

/// What the user has stated of the file.
#[derive(Default)]
pub struct Choices<'a> {
    /// Names, or numbers from 1.
    pub columns: Vec<&'a str>,
    /// The array or JSON member to read.
    pub array: Option<&'a str>,
    /// What divides the numbers of a text.
    pub separator: Option<Division>,
    /// The decimal mark.
    pub decimal: Option<Mark>,
}

/// What divides the numbers of a text.
#[derive(Clone, Copy)]
pub enum Division {
    /// A table.
    Cells(Separator),
    /// A list, in which commas, semicolons, blanks and brackets all divide.
    Any,
}

impl FromStr for Division {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "any" => Ok(Self::Any),
            "none" => Ok(Self::Cells(NO_SEPARATOR)),
            _ => text.parse().map(Self::Cells).map_err(|_| {
                "expected comma, semicolon, tab, space, one punctuation mark, `any` of the first four, or `none`"
            }),
        }
    }
}

/// Takes a line as one cell, since no text has this control character.
pub const NO_SEPARATOR: Separator = Separator::Byte(0x1f);

impl Request<'_> {
    /// The type of each number. A file has the parts of vectors in a row.
    pub(crate) fn lane(&self) -> DataType {
        self.element.lane()
    }

    /// Refuses numbers that are left over after the last vector.
    pub(crate) fn whole_vectors(&self, bytes: Vec<u8>) -> Result<Vec<u8>, String> {
        let (element, count) = (self.element, bytes.len() / self.lane().size_bytes());
        match count % element.lanes() {
            0 => Ok(bytes),
            over => Err(format!(
                "each `{element}` takes {} numbers, and {count} leaves {over} over; add or remove some",
                element.lanes()
            )),
        }
    }

    /// Refuses rows that a vector would straddle, such as points of 3 numbers for `f32x4`.
    pub(crate) fn check_rows(&self, width: usize) -> Result<(), String> {
        let (element, lanes) = (self.element, self.element.lanes());
        if width == 1 || width.is_multiple_of(lanes) {
            return Ok(());
        }
        Err(format!(
            "the rows have {width} numbers, and each `{element}` takes {lanes}; pad the rows, or flatten them if \
             a vector may span two"
        ))
    }

    /// As [`check_rows`](Self::check_rows), for an array of this shape.
    pub(crate) fn check_shape(&self, shape: impl Iterator<Item = usize>) -> Result<(), String> {
        shape.skip(1).last().map_or(Ok(()), |width| self.check_rows(width))
    }

    /// An option for this input, as a message offers it.
    pub(crate) fn option(&self, flag: &str, value: impl std::fmt::Display) -> String {
        format!("`--{flag} {}={value}`", self.name.escape_debug())
    }

    /// Of the arrays in a file: the one that the user chose, or that has the buffer's name, or the only one.
    pub(crate) fn pick_array<'a>(&self, names: &[&'a str]) -> Result<&'a str, String> {
        let wanted = self.choices.array.unwrap_or(self.name);
        match (names.iter().find(|name| **name == wanted), names) {
            (Some(name), _) => Ok(name),
            (None, [only]) if self.choices.array.is_none() => Ok(only),
            (None, []) => Err("the file holds no arrays".to_owned()),
            (None, _) => Err(format!(
                "no array is named {}; the file has {}; pick one with {}",
                Shown(wanted.as_bytes()),
                listed(names),
                self.option("array", "NAME")
            )),
        }
    }

    pub(crate) fn refuse_array(&self) -> Result<(), String> {
        let message = "--array is for .npz, .safetensors and JSON objects, and this has no named arrays";
        self.choices.array.map_or(Ok(()), |_| Err(message.to_owned()))
    }

    pub(crate) fn refuse_columns(&self) -> Result<(), String> {
        let message = "--column is for tables of text, and this is none; `--column NAME=COLUMN` is for one \
                       input alone, and --array picks an array or a JSON member";
        self.choices.columns.first().map_or(Ok(()), |_| Err(message.to_owned()))
    }
}
