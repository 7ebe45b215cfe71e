//! Just enough JSON to write a manifest, since a crate for it would weigh on every build script.

/// A list or an object that is wider than this gets a line for each member.
const WIDTH: usize = 120;

pub(crate) struct Json {
    /// Its text on one line.
    flat: String,
    /// Those of a list or an object, each with the text that comes before it.
    members: Vec<(String, Json)>,
}

/// An object, from fields whose values convert to [`Json`].
macro_rules! object {
    ($($name:literal: $value:expr),* $(,)?) => { Json::word("{}")$(.with($name, $value))* };
}
pub(super) use object;

macro_rules! words {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Json {
            fn from(value: $ty) -> Self {
                Self::word(value)
            }
        }
    )*};
}
words!(bool, u32, u64, usize);

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        let escaped = text.chars().map(|c| match c {
            '"' | '\\' => format!("\\{c}"),
            // So that the text can also stand in a terminal, or in a page's `<script>`.
            _ if c.is_control() || matches!(c, '<' | '\u{2028}' | '\u{2029}') => {
                format!("\\u{:04x}", c as u32)
            }
            _ => c.into(),
        });
        Self::word(format_args!("\"{}\"", escaped.collect::<String>()))
    }
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(|| Self::word("null"), Into::into)
    }
}

impl Json {
    /// One that is written as it is displayed.
    pub fn word(text: impl ToString) -> Self {
        Self { flat: text.to_string(), members: Vec::new() }
    }

    pub fn list(items: impl IntoIterator<Item: Into<Json>>) -> Self {
        items.into_iter().fold(Self::word("[]"), |list, item| list.with_member(String::new(), item.into()))
    }

    /// Adds a field to an object.
    pub fn with(self, name: &str, value: impl Into<Json>) -> Self {
        self.with_member(format!("\"{name}\": "), value.into())
    }

    fn with_member(mut self, label: String, member: Self) -> Self {
        let (close, comma) = (self.flat.pop(), if self.members.is_empty() { "" } else { ", " });
        self.flat.extend([comma, &label, &member.flat]);
        self.flat.extend(close);
        self.members.push((label, member));
        self
    }

    pub fn on_one_line(self) -> Self {
        Self::word(self.flat)
    }

    /// Its text, where `line` is what starts a line at this depth.
    pub fn laid_out(&self, line: &str) -> String {
        if self.members.is_empty() || line.len() + self.flat.len() <= WIDTH {
            return self.flat.clone();
        }
        let (open, close, inner) = (&self.flat[..1], &self.flat[self.flat.len() - 1..], format!("{line}  "));
        let members = self.members.iter().map(|(label, it)| format!("{inner}{label}{}", it.laid_out(&inner)));
        format!("{open}{}{line}{close}", Vec::from_iter(members).join(","))
    }
}
