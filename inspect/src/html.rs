//! Markup that users' text can't break out of.

use std::fmt::{self, Display, Write};

/// Text that is markup already. All else is escaped on its way in.
#[derive(Clone, Default)]
pub(crate) struct Html(String);

impl Html {
    /// The only way in for markup, so it can't come from a user.
    pub fn markup(markup: &'static str) -> Self {
        Self(markup.into())
    }

    pub fn text(text: impl Display) -> Self {
        let mut html = String::new();
        for c in text.to_string().chars() {
            match c {
                '&' => html.push_str("&amp;"),
                '<' => html.push_str("&lt;"),
                '>' => html.push_str("&gt;"),
                '"' => html.push_str("&quot;"),
                '\t' | '\n' => html.push(c),
                // The marks of direction could make code read as other code.
                _ if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') => {
                    html.extend(c.escape_unicode());
                }
                _ => html.push(c),
            }
        }
        Self(html)
    }

    pub fn code(text: impl Display) -> Self {
        Self::text(text).within("code", &[])
    }

    /// Text in which what stands between backticks is code. It must hold no user's text.
    pub fn prose(text: &str) -> Self {
        text.split('`')
            .enumerate()
            .map(|(at, part)| if at % 2 == 0 { Self::text(part) } else { Self::code(part) })
            .collect()
    }

    pub fn within(self, tag: &'static str, attributes: &[(&'static str, &dyn Display)]) -> Self {
        let mut html = format!("<{tag}");
        for (name, value) in attributes {
            _ = write!(html, " {name}=\"{}\"", Self::text(value));
        }
        _ = write!(html, ">{self}</{tag}>");
        Self(html)
    }

    pub fn classed(self, tag: &'static str, class: &'static str) -> Self {
        self.within(tag, &[("class", &class)])
    }

    /// Makes it stand for these lines of the source: a click selects them, and it lights up with them.
    pub fn for_lines(self, tag: &'static str, lines: Option<[u32; 2]>) -> Self {
        match lines {
            Some([first, last]) if first == last => self.within(tag, &[("data-line", &first)]),
            Some([first, last]) => self.within(tag, &[("data-line", &first), ("data-last", &last)]),
            None => self.within(tag, &[]),
        }
    }

    pub fn note(text: impl Display) -> Self {
        Self::text(text).classed("p", "note")
    }

    pub fn cells(cells: impl IntoIterator<Item = Self>) -> Self {
        cells.into_iter().map(|cell| cell.within("td", &[])).collect()
    }

    pub fn table(titles: &[&str], rows: Self) -> Self {
        let titles: Self = titles.iter().map(|title| Self::text(title).within("th", &[])).collect();
        (titles.within("tr", &[]) + rows).within("table", &[])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::ops::Add for Html {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + &other.0)
    }
}

impl std::ops::Add<&'static str> for Html {
    type Output = Self;

    fn add(self, words: &'static str) -> Self {
        self + Self::prose(words)
    }
}

impl FromIterator<Self> for Html {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}
