//! The edges that DOT's statements make. An edge's end may be a list of nodes, or a subgraph.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::FileErrorKind;
use crate::file::contents::Contents;

/// `{a b} -> {c d}` makes an edge for each pair. These bound that work, so that a small file can't
/// claim gigabytes.
const STEPS_OF_ANY_FILE: usize = 1 << 22;
const STEPS_FOR_EACH_BYTE: usize = 16;

/// What is wrong with the piece that was just taken.
pub struct Fault {
    pub kind: FileErrorKind,
    pub message: String,
}

impl From<&str> for Fault {
    fn from(message: &str) -> Self {
        Self { kind: FileErrorKind::Syntax, message: message.to_owned() }
    }
}

/// One end of an edge. Ranges are of `Contents::listed`, which has each mention of a node.
#[derive(Clone)]
enum End {
    Nodes(Range<usize>),
    /// Its position in `Statements::subgraphs`.
    Subgraph(usize),
}

/// A graph or subgraph whose `}` is still to come.
#[derive(Default)]
struct Scope {
    subgraph: usize,
    first_mention: usize,
    /// What stands before the statement's last `->`, and after it or at its start.
    tail: Option<End>,
    head: Option<End>,
    follows_comma: bool,
    /// The edges that the statement has made so far, as ranges of `Contents::edges`.
    made: Vec<Range<usize>>,
    /// Whether edges are invisible unless they have a style of their own.
    hides_edges: bool,
}

pub struct Statements<'a> {
    scopes: Vec<Scope>,
    /// The mentions within each subgraph. One with a name may be opened many times.
    subgraphs: Vec<Vec<Range<usize>>>,
    /// By their parent and name.
    named: FxHashMap<(usize, Cow<'a, str>), usize>,
    steps_left: usize,
}

impl<'a> Statements<'a> {
    /// Starts within the graph of a text of so many bytes.
    pub fn new(bytes: usize) -> Self {
        Self {
            scopes: vec![Scope::default()],
            subgraphs: vec![Vec::new()],
            named: FxHashMap::default(),
            steps_left: STEPS_OF_ANY_FILE.max(bytes.saturating_mul(STEPS_FOR_EACH_BYTE)),
        }
    }

    /// Whether the graph has had its `}`. No piece may follow.
    pub fn is_closed(&self) -> bool {
        self.scopes.is_empty()
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the graph is not closed")
    }

    pub fn node(&mut self, code: u32, contents: &mut Contents) -> Result<(), Fault> {
        let at = contents.listed.len();
        contents.listed.push(code);
        let scope = self.scope();
        if let (true, Some(End::Nodes(list))) = (std::mem::take(&mut scope.follows_comma), &mut scope.head) {
            list.end = at + 1;
            return Ok(());
        }
        self.make_way(contents)?;
        self.scope().head = Some(End::Nodes(at..at + 1));
        Ok(())
    }

    pub fn comma(&mut self) -> Result<(), Fault> {
        let scope = self.scope();
        scope.follows_comma = matches!(scope.head, Some(End::Nodes(_)));
        if scope.follows_comma { Ok(()) } else { Err("this comma follows no node".into()) }
    }

    /// Takes `->` or `--`.
    pub fn edge(&mut self, contents: &mut Contents) -> Result<(), Fault> {
        let head = self.connect(contents)?.ok_or("this edge has no node before it")?;
        self.scope().tail = Some(head);
        Ok(())
    }

    pub fn open(&mut self, name: Option<Cow<'a, str>>, contents: &mut Contents) -> Result<(), Fault> {
        self.make_way(contents)?;
        let (parent, new) = (self.scope().subgraph, self.subgraphs.len());
        let subgraph = name.map_or(new, |name| *self.named.entry((parent, name)).or_insert(new));
        if subgraph == new {
            self.subgraphs.push(Vec::new());
        }
        let first_mention = contents.listed.len();
        let hides_edges = self.scope().hides_edges;
        self.scopes.push(Scope { subgraph, first_mention, hides_edges, ..Scope::default() });
        Ok(())
    }

    pub fn close(&mut self, contents: &mut Contents) -> Result<(), Fault> {
        self.end(contents)?;
        let &mut Scope { subgraph, first_mention, .. } = self.scope();
        self.scopes.pop();
        if first_mention < contents.listed.len() {
            self.subgraphs[subgraph].push(first_mention..contents.listed.len());
        }
        if let Some(parent) = self.scopes.last_mut() {
            parent.head = Some(End::Subgraph(subgraph));
        }
        Ok(())
    }

    /// Ends the statement.
    pub fn end(&mut self, contents: &mut Contents) -> Result<(), Fault> {
        self.end_with_style(None, contents)
    }

    /// Ends the statement, and takes its edges back if they are invisible: those only steer the layout.
    pub fn end_with_style(
        &mut self,
        is_invisible: Option<bool>,
        contents: &mut Contents,
    ) -> Result<(), Fault> {
        self.connect(contents)?;
        let scope = self.scope();
        let is_invisible = is_invisible.unwrap_or(scope.hides_edges);
        for made in scope.made.drain(..).rev().filter(|_| is_invisible) {
            contents.edges.drain(made);
        }
        Ok(())
    }

    /// Takes `edge [style=...]`.
    pub fn set_default_style(
        &mut self,
        is_invisible: Option<bool>,
        contents: &mut Contents,
    ) -> Result<(), Fault> {
        self.end(contents)?;
        let scope = self.scope();
        scope.hides_edges = is_invisible.unwrap_or(scope.hides_edges);
        Ok(())
    }

    /// Ends the statement, unless it awaits an edge's head.
    fn make_way(&mut self, contents: &mut Contents) -> Result<(), Fault> {
        if self.scope().head.is_some() { self.end(contents) } else { Ok(()) }
    }

    /// Makes the edges from the tail, if there is one, and gives the head.
    fn connect(&mut self, contents: &mut Contents) -> Result<Option<End>, Fault> {
        let scope = self.scope();
        scope.follows_comma = false;
        let (tail, head) = match (scope.tail.take(), scope.head.take()) {
            (Some(tail), Some(head)) => (tail, head),
            (Some(_), None) => return Err("the edge before this has no node to end at".into()),
            (None, head) => return Ok(head),
        };
        let (sources, targets) = (self.members(&tail, contents)?, self.members(&head, contents)?);
        self.spend(sources.len().saturating_mul(targets.len()))?;
        let first = contents.edges.len();
        for (&from, &to) in sources.iter().flat_map(|from| targets.iter().map(move |to| (from, to))) {
            let pushed = contents.push(1, from, to, 1);
            pushed.map_err(|error| Fault { kind: error.kind(), message: error.message().to_owned() })?;
        }
        self.scope().made.push(first..contents.edges.len());
        Ok(Some(head))
    }

    fn members(&mut self, end: &End, contents: &Contents) -> Result<Vec<u32>, Fault> {
        let mentions = match end {
            End::Nodes(list) => return Ok(contents.listed[list.clone()].to_vec()),
            End::Subgraph(subgraph) => self.subgraphs[*subgraph].iter().cloned(),
        };
        let mut members = Vec::from_iter(mentions.flat_map(|range| &contents.listed[range]).copied());
        self.spend(members.len())?;
        members.sort_unstable();
        members.dedup();
        Ok(members)
    }

    fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or_else(|| Fault {
            kind: FileErrorKind::TooLarge,
            message:
                "the edges between subgraphs are too many for a file of this size; save it as an edge list"
                    .to_owned(),
        })?;
        Ok(())
    }
}
