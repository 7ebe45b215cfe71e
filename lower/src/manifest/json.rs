//! Just enough JSON to write a manifest, since a crate for it would weigh on every build script.

use std::fmt::{self, Write};

/// A list or an object that is wider than this gets a line for each member.
const WIDTH: usize = 120;

#[derive(Clone)]
pub(super) enum Json {
    /// `null`, a truth value or a number.
    Word(String),
    Text(String),
    List(Vec<Json>),
    /// A list that stays on one line.
    Row(Vec<Json>),
    Object(Vec<(&'static str, Json)>),
}

/// An object, from fields whose values convert to [`Json`].
macro_rules! object {
    ($($name:literal: $value:expr),* $(,)?) => { Json::Object(vec![$(($name, Json::from($value))),*]) };
}
pub(super) use object;

macro_rules! words {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Json {
            fn from(value: $ty) -> Self {
                Self::Word(value.to_string())
            }
        }
    )*};
}
words!(bool, u32, u64, usize);

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(|| Self::Word("null".into()), Into::into)
    }
}

impl Json {
    pub fn list(items: impl IntoIterator<Item: Into<Json>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// Adds a field to an object.
    pub fn with(mut self, name: &'static str, value: impl Into<Json>) -> Self {
        if let Self::Object(fields) = &mut self {
            fields.push((name, value.into()));
        }
        self
    }

    /// The text of a file.
    pub fn to_document(&self) -> String {
        let mut out = String::new();
        self.lay_out(&mut out, "\n");
        out + "\n"
    }

    /// `line` is what starts a line at this depth.
    fn lay_out(&self, out: &mut String, line: &str) {
        let flat = self.to_string();
        let (open, members, close): (_, Vec<_>, _) = match self {
            _ if line.len() + flat.len() <= WIDTH => return out.push_str(&flat),
            Self::List(items) => ('[', items.iter().map(|item| (None, item)).collect(), ']'),
            Self::Object(fields) => ('{', fields.iter().map(|(name, it)| (Some(name), it)).collect(), '}'),
            _ => return out.push_str(&flat),
        };
        let inner = format!("{line}  ");
        for (position, (name, member)) in members.into_iter().enumerate() {
            out.push(if position == 0 { open } else { ',' });
            out.push_str(&inner);
            out.extend(name.map(|name| format!("\"{name}\": ")));
            member.lay_out(out, &inner);
        }
        out.push_str(line);
        out.push(close);
    }
}

/// On one line.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |position| if position == 0 { "" } else { ", " };
        match self {
            Self::Word(word) => f.write_str(word),
            Self::Text(text) => {
                f.write_char('"')?;
                for c in text.chars() {
                    match c {
                        '"' | '\\' => write!(f, "\\{c}")?,
                        // So that the text can also stand in a terminal, or in a page's `<script>`.
                        _ if c.is_control() || matches!(c, '<' | '\u{2028}' | '\u{2029}') => {
                            write!(f, "\\u{:04x}", u32::from(c))?;
                        }
                        _ => f.write_char(c)?,
                    }
                }
                f.write_char('"')
            }
            Self::List(items) | Self::Row(items) => {
                f.write_char('[')?;
                items.iter().enumerate().try_for_each(|(at, item)| write!(f, "{}{item}", comma(at)))?;
                f.write_char(']')
            }
            Self::Object(fields) => {
                f.write_char('{')?;
                for (at, (name, value)) in fields.iter().enumerate() {
                    write!(f, "{}\"{name}\": {value}", comma(at))?;
                }
                f.write_char('}')
            }
        }
    }
}
