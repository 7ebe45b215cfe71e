//! What is wanted of a file.

use std::str::FromStr;

use twinlane_ir::DataType;
use twinlane_tables::{Separator, Shown, listed};

use crate::Mark;

/// The buffer or parameter that a file is read for.
pub struct Request<'a> {
    /// Its name, which picks an array and shows in messages.
    pub name: &'a str,
    /// The type that the values must fit.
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
