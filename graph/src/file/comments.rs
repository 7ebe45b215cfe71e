//! What the comments of an edge list or an adjacency list declare, as SNAP and KONECT write them.

use twinlane_tables::{Line, Reader};

use super::contents::Contents;
use super::counts::{Count, StatedNodes};
use super::dialect::Dialect;
use super::matrix_market;
use super::number::{complaint, digits, is_numeric, whole};
use crate::{FileError, FileErrorKind};

/// What may stand before the direction, as in `This is an undirected graph` and `Type: undirected`.
const LEADING_WORDS: [&str; 11] =
    ["this", "is", "a", "an", "graph", "network", "type", "format", "simple", "weighted", "unweighted"];

/// The comments so far.
#[derive(Default)]
pub struct Comments {
    has_direction: bool,
    /// Whether the last comment was KONECT's first, which its counts follow.
    follows_konect: bool,
}

impl Comments {
    /// Takes the comments up to the next line that has data, and tells whether there is one.
    #[inline]
    pub fn advance_to_row(
        &mut self,
        reader: &mut Reader<'_>,
        dialect: Dialect,
        contents: &mut Contents,
    ) -> Result<bool, FileError> {
        while reader.advance().map_err(FileError::of_text)? {
            let line = dialect.line(reader);
            if !line.is_blank() {
                return Ok(true);
            }
            self.take(&line, contents)?;
        }
        Ok(false)
    }

    fn take(&mut self, line: &Line<'_>, contents: &mut Contents) -> Result<(), FileError> {
        let Some((&mark, text)) = line.comment.split_first() else { return Ok(()) };
        if matrix_market::banner(line).is_some() {
            return Err(matrix_market::misplaced_banner(line));
        }
        let words = text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let words: Vec<&[u8]> = words.take(8).collect();
        if std::mem::take(&mut self.follows_konect) {
            take_konect_counts(line, &words, contents);
        }
        if !self.has_direction && contents.edges.is_empty() {
            self.take_direction(line, mark, &words, contents)?;
        }
        take_counts(line, text, contents)
    }

    fn take_direction(
        &mut self,
        line: &Line<'_>,
        mark: u8,
        words: &[&[u8]],
        contents: &mut Contents,
    ) -> Result<(), FileError> {
        let lowered =
            Vec::from_iter(words.iter().map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()));
        let lowered = lowered.iter().map(String::as_str).skip_while(|word| LEADING_WORDS.contains(word));
        let is_konect = mark == b'%' && words.len() <= 2;
        let is_undirected = match Vec::from_iter(lowered)[..] {
            ["bip", ..] if is_konect => {
                let message = "`bip` says that the two columns number different nodes, each from 1, so a number \
                               names no one node; give each column's nodes a prefix, and remove this line";
                return Err(FileError::new(line.place(words[0]), FileErrorKind::Unsupported, message));
            }
            [structure @ ("sym" | "asym"), ..] if is_konect => {
                self.follows_konect = true;
                structure == "sym"
            }
            ["undirected"] | ["undirected", "true" | "yes"] | ["directed", "false" | "no"] => true,
            ["undirected", ref rest @ ..] if rest.iter().take(3).any(|word| is_about_the_whole(word)) => true,
            ["directed", ..] => false,
            _ => return Ok(()),
        };
        self.has_direction = true;
        contents.is_undirected |= is_undirected;
        Ok(())
    }
}

/// Tells `Undirected graph` from a remark such as `undirected edges are listed twice`.
fn is_about_the_whole(word: &str) -> bool {
    ["graph", "multigraph", "network", "weighted", "unweighted"].contains(&word)
}

/// `% edges sources targets`, where nodes are numbered from 1.
fn take_konect_counts(line: &Line<'_>, words: &[&[u8]], contents: &mut Contents) {
    let count = |word: &&[u8]| Some(Count { value: digits(word)?, place: line.place(word) });
    if let Some(&[edges, ref nodes @ ..]) = words.iter().map(count).collect::<Option<Vec<_>>>().as_deref() {
        contents.stated_edges = Some(edges);
        let nodes = nodes.iter().max_by_key(|nodes| nodes.value);
        contents.stated_nodes =
            nodes.map(|&nodes| StatedNodes::AtLeast(Count { value: nodes.value.saturating_add(1), ..nodes }));
    }
}

/// `Nodes: N`, `Edges: M`, or both.
fn take_counts(line: &Line<'_>, text: &[u8], contents: &mut Contents) -> Result<(), FileError> {
    let text = text.trim_ascii_start();
    let find = |label| (0..text.len()).find_map(|at| labelled(&text[at..], label));
    let (nodes, edges) = match (labelled(text, "nodes:"), labelled(text, "edges:")) {
        (Some(nodes), _) => (Some(nodes), find("edges:")),
        // In `Edges: 1 is a call, 2 an import` there is no count.
        (None, Some(edges)) if find("nodes:").is_some() || !edges.1.iter().any(u8::is_ascii_alphabetic) => {
            (find("nodes:"), Some(edges))
        }
        _ => return Ok(()),
    };
    if let Some((word, _)) = edges {
        let ungrouped = Vec::from_iter(word.iter().copied().filter(|byte| !b",_".contains(byte)));
        let count = digits(&ungrouped).map(|value| Count { value, place: line.place(word) });
        contents.stated_edges =
            contents.stated_edges.into_iter().chain(count).max_by_key(|count| count.value);
    }
    if let Some((word, _)) = nodes {
        let place = line.place(word);
        let value =
            whole(word).ok_or_else(|| FileError::syntax(place, complaint(word, "the count of nodes")))?;
        match contents.stated_nodes {
            Some(StatedNodes::Bound(first) | StatedNodes::BoundOrInUse(first)) if first.value != value => {
                let message =
                    format!("line {} states {} nodes; keep only one count", first.place.line, first.value);
                return Err(FileError::new(place, FileErrorKind::Inconsistent, message));
            }
            _ => contents.stated_nodes = Some(StatedNodes::Bound(Count { value, place })),
        }
    }
    if let (Some(StatedNodes::Bound(nodes)), Some(_)) = (contents.stated_nodes, contents.stated_edges) {
        contents.stated_nodes = Some(StatedNodes::BoundOrInUse(nodes));
    }
    Ok(())
}

/// If `text` is `label` and then something like a number, that word and the rest.
fn labelled<'a>(text: &'a [u8], label: &str) -> Option<(&'a [u8], &'a [u8])> {
    let (head, rest) = text.split_at_checked(label.len())?;
    let rest = head.eq_ignore_ascii_case(label.as_bytes()).then(|| rest.trim_ascii_start())?;
    // A comma between digits stays in the word, so that `1,000` is not taken for 1.
    let ends_word = |at: &usize| {
        let is_mark = b",;\".".contains(&rest[*at]) && !rest.get(at + 1).is_some_and(u8::is_ascii_digit);
        is_mark || rest[*at].is_ascii_whitespace()
    };
    is_numeric(rest).then(|| rest.split_at((0..rest.len()).find(ends_word).unwrap_or(rest.len())))
}
