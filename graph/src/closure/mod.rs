//! Everything that a set of seeds reaches.

mod rounds;
mod waves;

use waves::Record;

use crate::resident::Counted;
use crate::{Direction, Error, NodeSet, ResidentGraph, Settings, Solved, Strategy};

/// The depth of a node that no seed reaches.
pub const UNREACHED: u32 = u32::MAX;

/// One closure to work out. The graph has nodes.
#[derive(Clone, Copy)]
struct Search<'a> {
    graph: &'a ResidentGraph<'a>,
    edges: Counted<'a>,
    seeds: &'a NodeSet,
    direction: Direction,
    settings: &'a Settings,
    budget: u32,
}

impl ResidentGraph<'_> {
    /// The seeds, and every node that they reach in `direction`.
    ///
    /// One round more than the greatest depth always suffices.
    ///
    /// # Errors
    /// If the seeds are for another graph, the budget is zero or runs out, or the backend fails.
    pub fn closure(
        &self,
        seeds: &NodeSet,
        direction: Direction,
        settings: &Settings,
    ) -> Result<Solved<NodeSet>, Error> {
        let Solved { value, rounds } =
            self.search(seeds, direction, settings, |search| match settings.strategy {
                Strategy::ChangedFlag => search.in_place(),
                Strategy::TwoBuffers => search.between_two_sets(),
                Strategy::Auto | Strategy::QueueWaves => search.in_waves(Record::Set),
            })?;
        Ok(Solved { value: NodeSet::from_words(self.node_count(), value)?, rounds })
    }

    /// For each node, the fewest edges from a seed to it, or [`UNREACHED`]. It always works in waves.
    ///
    /// # Errors
    /// As [`closure`](Self::closure).
    pub fn depths(
        &self,
        seeds: &NodeSet,
        direction: Direction,
        settings: &Settings,
    ) -> Result<Solved<Vec<u32>>, Error> {
        let mut depths = self.search(seeds, direction, settings, |search| search.in_waves(Record::Depths))?;
        depths.value.iter_mut().for_each(|mark| *mark = !*mark);
        Ok(depths)
    }

    /// Where `definitions` may flow to, along edges of control or data flow: the forward closure.
    ///
    /// # Errors
    /// As [`closure`](Self::closure).
    pub fn reaching(&self, definitions: &NodeSet, settings: &Settings) -> Result<Solved<NodeSet>, Error> {
        self.closure(definitions, Direction::Forward, settings)
    }

    /// The nodes from which one of `uses` may yet be reached: the backward closure.
    ///
    /// # Errors
    /// As [`closure`](Self::closure).
    pub fn live(&self, uses: &NodeSet, settings: &Settings) -> Result<Solved<NodeSet>, Error> {
        self.closure(uses, Direction::Backward, settings)
    }

    /// The pointers that may point to an object, given the `holders` of its address. An edge from `a` to
    /// `b` says that what `a` points to is a subset of what `b` does, as after `b = a`.
    ///
    /// # Errors
    /// As [`closure`](Self::closure).
    pub fn points_to(&self, holders: &NodeSet, settings: &Settings) -> Result<Solved<NodeSet>, Error> {
        self.closure(holders, Direction::Forward, settings)
    }

    /// The backward slice: all that may affect the `criteria`. An edge from `a` to `b` says that `b`
    /// depends on `a`.
    ///
    /// # Errors
    /// As [`closure`](Self::closure).
    pub fn slice(&self, criteria: &NodeSet, settings: &Settings) -> Result<Solved<NodeSet>, Error> {
        self.closure(criteria, Direction::Backward, settings)
    }

    fn search(
        &self,
        seeds: &NodeSet,
        direction: Direction,
        settings: &Settings,
        solve: impl FnOnce(Search<'_>) -> Result<Solved<Vec<u32>>, Error>,
    ) -> Result<Solved<Vec<u32>>, Error> {
        seeds.check_fits(self.node_count())?;
        // Every round but the last finds a node that is no seed.
        let budget = settings.budget(self.node_count())?;
        let edges = self.counted(settings)?;
        if self.node_count() == 0 {
            return Ok(Solved { value: Vec::new(), rounds: 0 });
        }
        solve(Search { graph: self, edges, seeds, direction, settings, budget })
    }
}
