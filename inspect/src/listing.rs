//! A text as lines, each with the line of the source that it comes from.

use std::borrow::Cow;

use twinlane_ir::internal::line_starts;
use twinlane_lower::POSITION_COMMENT;

use crate::highlight::{Highlighter, Language};
use crate::html::Html;
use crate::sources::Numbering;

/// A browser grows slow with more.
pub(crate) const MOST_LINES: usize = 20_000;
const MOST_BYTES_IN_A_LINE: usize = 2000;

#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub text: &'a str,
    pub source: Option<u32>,
}

impl Line<'_> {
    pub fn show(self, highlighter: &mut Highlighter, before: Html) -> Html {
        // Apart, so that a long line wraps under its own start.
        let (indent, code) = self.text.split_at(self.text.len() - self.text.trim_start().len());
        let parts =
            [Html::text(indent), highlighter.line(&shortened(code))].map(|part| part.within("span", &[]));
        [before]
            .into_iter()
            .chain(parts)
            .collect::<Html>()
            .for_lines("div", self.source.map(|line| [line; 2]))
    }
}

pub(crate) fn shortened(line: &str) -> Cow<'_, str> {
    match (MOST_BYTES_IN_A_LINE..line.len()).find(|&end| line.is_char_boundary(end)) {
        Some(end) => format!("{} …", &line[..end]).into(),
        None => line.into(),
    }
}

/// Says how many of `count` things are past the `most` that are shown, if any.
pub(crate) fn left_out(count: usize, most: usize, things: &str) -> Html {
    if count > most {
        Html::note(format_args!("{} more {things} are left out.", count - most))
    } else {
        Html::default()
    }
}

/// The lines of a source itself, numbered from after `base`.
pub(crate) fn of_source(text: &str, base: u32) -> Vec<Line<'_>> {
    let starts = Vec::from_iter(line_starts(text));
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    let lines =
        starts.iter().zip(ends).map(|(&start, end)| &text[start..end]).filter(|line| !line.is_empty());
    (base + 1..)
        .zip(lines)
        .map(|(number, line)| Line { text: line.trim_end_matches(['\r', '\n']), source: Some(number) })
        .collect()
}

/// Of a text that was made with line information. That is taken out, which leaves the text as it is without.
pub(crate) fn of_emitted<'a>(text: &'a str, numbering: &Numbering<'_>) -> Vec<Line<'a>> {
    let (mut lines, mut source) = (Vec::new(), None);
    for text in text.lines() {
        let code = text.trim_start();
        let comment = code.strip_prefix(POSITION_COMMENT).or_else(|| code.strip_prefix("; at "));
        let marked = match (code.strip_prefix(".loc "), comment) {
            (Some(location), _) => Some(numbering.of_loc(location)),
            (_, Some(position)) => Some(numbering.of_comment(position)),
            _ if code.starts_with(".file ") => Some(None),
            _ => None,
        };
        match marked {
            Some(number) => source = number,
            None => {
                // Outside a function, only labels have no indentation.
                source = source.filter(|_| {
                    code.len() < text.len() || code.starts_with('$') || code.ends_with(':') || code.is_empty()
                });
                lines.push(Line { text, source: source.filter(|_| !code.is_empty()) });
            }
        }
    }
    lines
}

pub(crate) fn show(lines: &[Line<'_>], language: Language) -> Html {
    let mut highlighter = Highlighter::new(language);
    let shown = lines.iter().take(MOST_LINES).map(|line| line.show(&mut highlighter, Html::default()));
    shown.collect::<Html>().classed("div", "code") + left_out(lines.len(), MOST_LINES, "lines")
}
