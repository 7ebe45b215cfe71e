//! JSON: arrays within arrays, and objects that name them. Numbers stay text until their type is known.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;
use twinlane_tables::{Error, Place};

use crate::{Fault, Request, number};

/// As many dimensions as NumPy allows. Each is one more pass over the text.
const MOST_DEPTH: usize = 64;

pub enum Outcome {
    /// The text is JSON.
    Read(Result<Vec<u8>, Fault>),
    /// It has a member's name, so it is meant as JSON, but is none.
    Malformed(Fault),
    /// It may be a list of numbers.
    Other,
}

pub fn read(text: &[u8], request: &Request<'_>) -> Outcome {
    if !matches!(text.trim_ascii_start(), [b'[' | b'{', ..]) {
        return Outcome::Other;
    }
    let lossy = String::from_utf8_lossy(text);
    let text = quote_python_words(&lossy);
    match serde_json::from_str::<&RawValue>(&text) {
        Ok(value) => {
            let walk = Walk { text: &text, request, bytes: Vec::new(), has_objects: false };
            Outcome::Read(walk.all(value))
        }
        Err(error) if text.contains("\":") => Outcome::Malformed(malformed(&error).into()),
        Err(_) => Outcome::Other,
    }
}

fn malformed(error: &serde_json::Error) -> Error {
    let place = Place { line: error.line().max(1) as u64, column: error.column().max(1) as u64 };
    let message = error.to_string();
    Error::syntax(
        place,
        format!("this is not valid JSON: {}", message.split(" at line ").next().unwrap_or_default()),
    )
}

/// Python's `json` writes the floats that JSON lacks as bare words.
fn quote_python_words(text: &str) -> Cow<'_, str> {
    const WORDS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];
    if !WORDS.iter().any(|word| text.contains(word)) {
        return text.into();
    }
    let (mut quoted, mut characters) = (String::new(), text.chars());
    let (mut is_string, mut is_escaped) = (false, false);
    loop {
        let rest = characters.as_str();
        if let Some(word) = WORDS.into_iter().find(|word| !is_string && rest.starts_with(word)) {
            quoted.extend(["\"", word, "\""]);
            characters = rest[word.len()..].chars();
            continue;
        }
        let Some(character) = characters.next() else { return quoted.into() };
        is_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        quoted.push(character);
    }
}

struct Walk<'a> {
    text: &'a str,
    request: &'a Request<'a>,
    bytes: Vec<u8>,
    has_objects: bool,
}

impl Walk<'_> {
    fn all(mut self, value: &RawValue) -> Result<Vec<u8>, Fault> {
        self.request.refuse_columns()?;
        self.value(value, 0)?;
        if !self.has_objects {
            self.request.refuse_array()?;
        }
        Ok(self.bytes)
    }

    fn value(&mut self, value: &RawValue, depth: usize) -> Result<(), Error> {
        let (text, typed) = (self.text, value.get());
        let fault = |message: String| {
            let before = &text[..typed.as_ptr().addr() - text.as_ptr().addr()];
            Error::syntax(Place::after(before.as_bytes()), message)
        };
        let items = match typed.as_bytes() {
            _ if depth > MOST_DEPTH => return Err(fault(format!("arrays nest over {MOST_DEPTH} deep here"))),
            [b'[', ..] => serde_json::from_str(typed).map_err(|error| malformed(&error).message),
            [b'{', ..] => self.members(typed, depth),
            b"null" => Err("a value is missing: this is `null`; write \"nan\" if that is meant".to_owned()),
            // A number in quotes is read too.
            scalar => return number::append(scalar, self.request.lane(), &mut self.bytes).map_err(fault),
        };
        let items: Vec<&RawValue> = items.map_err(fault)?;
        if depth > 0 && !items.iter().any(|item| item.get().starts_with(['[', '{'])) {
            self.request.check_rows(items.len()).map_err(fault)?;
        }
        items.into_iter().try_for_each(|item| self.value(item, depth + 1))
    }

    /// The member that is wanted, or all of them if they are keyed 0, 1, 2 as pandas keys its rows.
    fn members<'v>(&mut self, object: &'v str, depth: usize) -> Result<Vec<&'v RawValue>, String> {
        let members: BTreeMap<String, &RawValue> =
            serde_json::from_str(object).map_err(|error| malformed(&error).message)?;
        let rows: Option<Vec<_>> =
            (0..members.len()).map(|row| members.get(&row.to_string()).copied()).collect();
        let is_table = |rows: &[&RawValue]| rows.iter().any(|row| row.get().starts_with(['[', '{']));
        match rows {
            Some(rows) if !is_table(&rows) && (depth == 0 || !rows.is_empty()) => Ok(rows),
            _ => {
                self.has_objects = true;
                let names = Vec::from_iter(members.keys().map(String::as_str));
                Ok(vec![members[self.request.pick_array(&names)?]])
            }
        }
    }
}
