//! What a file of any format has given, with a code for each node.

use twinlane_tables::{Cell, Place, Shown};

use super::counts::{Count, StatedNodes};
use super::names::Spellings;
use super::number::{complaint, required, whole};
use crate::kinds::KindOrigin;
use crate::{Edge, FileError, FileErrorKind, Graph};

/// What the ids of nodes are read as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ids {
    /// Each must be a number that a graph can have, and is its own code.
    Numbers,
    /// Any will do, and has its code from [`Spellings`].
    Names,
}

pub struct Contents {
    pub ids: Ids,
    pub spellings: Spellings,
    pub edges: Vec<Edge>,
    /// Nodes that the file lists apart from its edges.
    pub listed: Vec<u32>,
    /// The greatest code that is a number.
    pub greatest: Option<Count>,
    /// The least number that stands for a node.
    pub first_node: u32,
    /// Whether the file lists every node, so that a number which it skips is none.
    pub lists_every_node: bool,
    pub is_undirected: bool,
    pub stated_nodes: Option<StatedNodes>,
    pub stated_edges: Option<Count>,
    kind_origin: KindOrigin,
}

impl Contents {
    pub fn new(ids: Ids, is_undirected: bool) -> Self {
        Self {
            ids,
            spellings: Spellings::default(),
            edges: Vec::new(),
            listed: Vec::new(),
            greatest: None,
            first_node: 0,
            lists_every_node: false,
            is_undirected,
            stated_nodes: None,
            stated_edges: None,
            kind_origin: KindOrigin::Column,
        }
    }

    /// The code of the node in the cell that holds `role`, such as "the source".
    #[inline]
    pub fn node(&mut self, cell: Cell<'_>, role: &str) -> Result<u32, FileError> {
        self.node_placed(cell, role, || cell.place())
    }

    /// The same, where the cell's own place would take too long to work out for each of a row's cells.
    #[inline]
    pub fn node_placed(
        &mut self,
        cell: Cell<'_>,
        role: &str,
        place: impl FnOnce() -> Place,
    ) -> Result<u32, FileError> {
        let code = match Spellings::number(cell.bytes) {
            Some(number) => number,
            None if self.ids == Ids::Numbers || cell.bytes.is_empty() => number(cell, role)?,
            None => return self.spellings.add(cell.text().map_err(FileError::of_text)?, place),
        };
        self.note_number(code, place);
        Ok(code)
    }

    /// Takes a node whose number is its code.
    #[inline]
    pub fn note_number(&mut self, number: u32, place: impl FnOnce() -> Place) {
        if self.greatest.is_none_or(|greatest| greatest.value < number.into()) {
            self.greatest = Some(Count { value: number.into(), place: place() });
        }
    }

    /// As [`node`](Self::node), in a format that numbers them from 1 to `count`.
    pub fn node_from_one(&mut self, cell: Cell<'_>, role: &str, count: Count) -> Result<u32, FileError> {
        if (1..=count.value).contains(&required(cell, role)?) {
            return self.node(cell, role);
        }
        let message = format!(
            "{role} {} is out of range: line {} states {}, and they are numbered from 1",
            Shown(cell.bytes),
            count.place.line,
            count.value
        );
        Err(FileError::new(cell.place(), FileErrorKind::Inconsistent, message))
    }

    /// The kind in a cell, or 1 if it has none. Only a mask will mind if it has something else.
    #[inline]
    pub fn kind(&mut self, cell: Cell<'_>) -> u32 {
        // NetworkX writes `{}` for an edge with no attributes.
        if matches!(cell.bytes, b"" | b"{}") {
            return 1;
        }
        whole(cell.bytes).and_then(|kind| kind.try_into().ok()).unwrap_or_else(|| {
            if matches!(self.kind_origin, KindOrigin::Column) {
                let message = format!(
                    "{} is not a kind, which is a set of bits from 0 to 4294967295; \
                     give no mask, or pick another column for the kinds",
                    Shown(cell.bytes)
                );
                let error = FileError::syntax(cell.place(), message).with_remedy(super::Remedy::Columns);
                self.kind_origin = KindOrigin::UnfitColumn(error);
            }
            1
        })
    }

    #[inline]
    pub fn push(&mut self, line: u64, from: u32, to: u32, kind: u32) -> Result<(), FileError> {
        self.make_room(line, 1)?;
        self.edges.push(Edge { from, to, kind });
        Ok(())
    }

    #[inline]
    fn make_room(&mut self, line: u64, more: usize) -> Result<(), FileError> {
        if (self.edges.len() + more) as u64 > Graph::MAX_EDGES || self.edges.try_reserve(more).is_err() {
            let message = format!("there is no room for more than {} edges", self.edges.len());
            return Err(FileError::new(Place { line, column: 1 }, FileErrorKind::TooLarge, message));
        }
        Ok(())
    }

    /// The code of each node, as often as the file mentions it.
    pub fn mentions(&self) -> impl Iterator<Item = u32> + Clone {
        self.edges.iter().flat_map(|edge| [edge.from, edge.to]).chain(self.listed.iter().copied())
    }

    /// Adds the edges back if the graph is undirected, and checks that none is missing.
    pub fn finish(mut self) -> Result<Self, FileError> {
        let rows = self.edges.len() as u64;
        if self.is_undirected {
            self.add_edges_back()?;
        }
        if let Some(stated) = self.stated_edges {
            stated.check_edges(rows, &self.edges, self.is_undirected)?;
        }
        Ok(self)
    }

    /// Leaves out those that the file lists itself, and sorts the edges.
    fn add_edges_back(&mut self) -> Result<(), FileError> {
        self.edges.sort_unstable();
        let mut back =
            Vec::from_iter(self.edges.iter().map(|&edge| Edge { from: edge.to, to: edge.from, ..edge }));
        back.sort_unstable();
        let mut listed = self.edges.iter().peekable();
        back.retain(|edge| {
            while listed.next_if(|&listed| listed < edge).is_some() {}
            listed.next_if_eq(&edge).is_none()
        });
        self.make_room(1, back.len())?;
        self.edges.append(&mut back);
        // This merges the two runs.
        self.edges.sort();
        Ok(())
    }

    /// The graph of the nodes `0..nodes`, where `node` gives each code's.
    pub fn into_graph(mut self, nodes: Count, node: impl Fn(u32) -> u32) -> Result<Graph, FileError> {
        self.edges.iter_mut().for_each(|edge| (edge.from, edge.to) = (node(edge.from), node(edge.to)));
        let mut graph = Graph::from_edges(nodes.value as u32, self.edges)
            .map_err(|error| FileError::new(nodes.place, FileErrorKind::TooLarge, error.to_string()))?;
        graph.kind_origin = self.kind_origin;
        Ok(graph)
    }
}

/// The node in a cell that must hold a number.
fn number(cell: Cell<'_>, role: &str) -> Result<u32, FileError> {
    match whole(cell.bytes) {
        Some(number) if number < Graph::MAX_NODES => Ok(number as u32),
        Some(_) => Err(too_many_numbers(cell.place())),
        None => {
            let help = if cell.bytes.is_empty() { "" } else { "; `NamedGraph` reads names" };
            Err(FileError::syntax(cell.place(), complaint(cell.bytes, role) + help))
        }
    }
}

pub fn too_many_numbers(place: Place) -> FileError {
    let message = format!(
        "this is too large: a graph has at most {} nodes; number them with no gaps, or read a `NamedGraph`",
        Graph::MAX_NODES
    );
    FileError::new(place, FileErrorKind::TooLarge, message)
}
