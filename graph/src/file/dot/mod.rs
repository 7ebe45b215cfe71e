//! Graphviz's DOT. Only nodes and visible edges are kept: other attributes are about drawing.

mod statements;

use std::borrow::Cow;
use std::io::Read;

use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::{Pair, Pairs};
use twinlane_tables::{Place, Shown, read_all};

use self::grammar::{Grammar, Rule};
use self::statements::Statements;
use super::contents::{Contents, Ids};
use crate::{FileError, FileErrorKind};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "file/dot/grammar.pest"]
    pub struct Grammar;
}

/// Whether the text opens a graph.
pub fn starts(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    // `graph theory {}` is an edge, as NetworkX writes it.
    Grammar::parse(Rule::opening, &head).is_ok_and(|mut opening| {
        let rest = &head[opening.next().map_or(0, |pair| pair.as_span().end())..];
        !rest.starts_with('\'') && rest.strip_prefix('}').is_none_or(|rest| rest.trim().is_empty())
    })
}

pub fn read(bytes: impl Read, contents: &mut Contents) -> Result<(), FileError> {
    if contents.ids == Ids::Numbers {
        let message = "this is DOT, whose nodes have names; read it as a `NamedGraph`";
        return Err(FileError::new(Place::START, FileErrorKind::Unsupported, message));
    }
    let bytes = read_all(bytes).map_err(FileError::of_text)?;
    // Labels and comments may be in any encoding. An id that this damages is refused.
    let text = String::from_utf8_lossy(&bytes);
    let mut source = Source { text: &text, start: 0, end: 0 };
    (contents.spellings.is_exact, contents.lists_every_node) = (true, true);

    let mut opening = source.parse(Rule::opening, "`digraph {` or `graph {`")?.into_inner();
    let is_strict = opening.clone().any(|word| word.as_rule() == Rule::strict);
    let is_directed = opening.any(|word| word.as_rule() == Rule::digraph);
    contents.is_undirected |= !is_directed;
    let mut statements = Statements::new(text.len());
    while !statements.is_closed() {
        let piece = source.parse(Rule::piece, "a node, an edge, attributes or a brace")?;
        let taken = match piece.as_rule() {
            Rule::node => {
                let id = source.id(piece.into_inner())?.unwrap_or_default();
                statements.node(contents.spellings.add(&id, || source.place())?, contents)
            }
            Rule::arrow if !is_directed => {
                Err("a `graph` has `--` for an edge; `->` needs a `digraph`".into())
            }
            Rule::dashes if is_directed => {
                Err("a `digraph` has `->` for an edge; `--` needs a `graph`".into())
            }
            Rule::arrow | Rule::dashes => statements.edge(contents),
            Rule::comma => statements.comma(),
            Rule::open => statements.open(source.id(piece.into_inner())?, contents),
            Rule::close => statements.close(contents),
            Rule::EOI => Err("the graph is not closed with `}`; the file may have been cut short".into()),
            Rule::attributes => statements.end_with_style(is_invisible(piece), contents),
            Rule::setting if is_edge_defaults(&piece) => {
                statements.set_default_style(is_invisible(piece), contents)
            }
            _ => statements.end(contents),
        };
        taken.map_err(|fault| FileError::new(source.place(), fault.kind, fault.message))?;
    }
    source.parse(Rule::ending, "the end of the file, which has one graph")?;
    if is_strict {
        if !is_directed {
            contents
                .edges
                .iter_mut()
                .for_each(|edge| (edge.from, edge.to) = (edge.from.min(edge.to), edge.from.max(edge.to)));
        }
        contents.edges.sort_unstable();
        contents.edges.dedup();
    }
    Ok(())
}

fn is_edge_defaults(setting: &Pair<'_, Rule>) -> bool {
    setting.clone().into_inner().next().is_some_and(|word| word.as_str().eq_ignore_ascii_case("edge"))
}

/// What the last `style` in a piece says, if it has one.
fn is_invisible(piece: Pair<'_, Rule>) -> Option<bool> {
    let attributes = piece.into_inner().flatten().filter(|pair| pair.as_rule() == Rule::attribute);
    let styles = attributes.filter_map(|attribute| {
        let mut ids = attribute.into_inner().map(|id| id.as_str().trim().trim_matches('"'));
        ids.next().filter(|name| *name == "style").and(ids.next())
    });
    styles.last().map(|style| style.split([',', ' ']).any(|word| matches!(word, "invis" | "invisible")))
}

/// The text, and the bytes of it that were parsed last.
struct Source<'a> {
    text: &'a str,
    start: usize,
    end: usize,
}

impl<'a> Source<'a> {
    fn parse(&mut self, rule: Rule, expected: &str) -> Result<Pair<'a, Rule>, FileError> {
        let rest = &self.text[self.end..];
        let parsed = Grammar::parse(rule, rest).map_err(|error| match error.location {
            InputLocation::Pos(at) | InputLocation::Span((at, _)) => at,
        });
        match parsed.and_then(|mut pairs| pairs.next().ok_or(0)) {
            Ok(pair) => {
                (self.start, self.end) = (self.end + pair.as_span().start(), self.end + pair.as_span().end());
                Ok(pair)
            }
            Err(at) => {
                self.start = self.end + at;
                let message = match rest[at..].lines().next() {
                    None => "the file ends too soon; it may have been cut short".to_owned(),
                    Some(line) if line.starts_with(['"', '<']) && rule == Rule::piece => {
                        format!("{} is not closed", Shown(line.as_bytes()))
                    }
                    Some(line) => format!("DOT needs {expected}, but has {}", Shown(line.as_bytes())),
                };
                Err(FileError::syntax(self.place(), message))
            }
        }
    }

    fn place(&self) -> Place {
        Place::after(&self.text.as_bytes()[..self.start])
    }

    /// The value of the first id among `pairs`.
    fn id(&self, mut pairs: Pairs<'a, Rule>) -> Result<Option<Cow<'a, str>>, FileError> {
        let Some(id) = pairs.find(|pair| pair.as_rule() == Rule::id) else { return Ok(None) };
        let mut value = Cow::Borrowed("");
        for part in id.into_inner() {
            let text = part.as_str();
            let inner = || &text[1..text.len() - 1];
            value += match part.as_rule() {
                Rule::quoted if text.contains('\\') => unescaped(inner()).into(),
                Rule::quoted | Rule::html => inner().into(),
                _ => Cow::Borrowed(text),
            };
        }
        if value.contains(char::REPLACEMENT_CHARACTER) {
            return Err(FileError::syntax(
                self.place(),
                "this id is damaged or not UTF-8; save the file as UTF-8",
            ));
        }
        Ok(Some(value))
    }
}

/// Only a quote and a line end are escaped in an id. Two backslashes stay two.
fn unescaped(quoted: &str) -> String {
    Vec::from_iter(quoted.split("\\\\").map(|part| part.replace("\\\"", "\"").replace("\\\n", "")))
        .join("\\\\")
}
