//! Who races for each analysis. Ours is first. Each starts from seeds on the host, and ends with the answer there.

use twinlane::graph::kernels::{self, GraphNames};
use twinlane::graph::{Direction, Dominators, NodeSet, ResidentGraph, Settings, UNREACHED};
use twinlane::prelude::*;

use super::by_petgraph::Baseline;
use super::race::Runner;
use super::workloads::Workload;
use crate::error::Result;

pub const NAIVE: &str = "naive loop";

/// A workload, ready on the device and for petgraph.
pub struct Track<'a> {
    backend: &'a dyn Backend,
    workload: &'a Workload,
    resident: ResidentGraph<'a>,
    baseline: Baseline,
}

impl<'a> Track<'a> {
    pub fn new(backend: &'a dyn Backend, workload: &'a Workload) -> Result<Self> {
        let resident = ResidentGraph::upload(backend, &workload.graph)?;
        Ok(Self {
            backend,
            workload,
            resident,
            baseline: Baseline::new(&workload.graph, workload.direction)?,
        })
    }

    pub fn closure<'r>(&'r self, seeds: &'r [u32]) -> Result<Vec<Runner<'r>>> {
        let set = self.set(seeds)?;
        let naive = self.naive_loop(set.clone())?;
        let ours = move || {
            let solved = self.resident.closure(&set, self.workload.direction, &Settings::default())?;
            Ok((solved.value.words().to_vec(), Some(solved.rounds)))
        };
        Ok(vec![
            ("twinlane", Box::new(ours)),
            naive,
            ("petgraph `Bfs`", Box::new(|| Ok((self.baseline.breadth_first(seeds), None)))),
            ("petgraph `Dfs`", Box::new(|| Ok((self.baseline.depth_first(seeds), None)))),
        ])
    }

    pub fn depths<'r>(&'r self, seeds: &'r [u32]) -> Result<Vec<Runner<'r>>> {
        let set = self.set(seeds)?;
        let ours = move || {
            let solved = self.resident.depths(&set, self.workload.direction, &Settings::default())?;
            Ok((solved.value, Some(solved.rounds)))
        };
        Ok(vec![
            ("twinlane", Box::new(ours)),
            ("petgraph `Bfs`", Box::new(|| Ok((self.baseline.depths(seeds[0]), None)))),
        ])
    }

    /// Ours takes a graph on the host, so its time includes compacting and uploading.
    pub fn dominators(&self, entry: u32) -> Vec<Runner<'_>> {
        let graph = &self.workload.graph;
        let ours = move || {
            let tree = Dominators::of(self.backend, graph, entry, &Settings::default())?;
            let immediate = (0..graph.node_count()).map(|node| tree.immediate(node).unwrap_or(UNREACHED));
            Ok((immediate.collect(), Some(tree.rounds())))
        };
        vec![
            ("twinlane", Box::new(ours)),
            (
                "petgraph `simple_fast`",
                Box::new(move || Ok((self.baseline.immediate_dominators(entry), None))),
            ),
        ]
    }

    fn set(&self, seeds: &[u32]) -> Result<NodeSet> {
        Ok(NodeSet::from_nodes(self.workload.graph.node_count(), seeds.iter().copied())?)
    }

    /// One launch over all nodes and one readback of the flag a round. It is at its best: the graph is
    /// resident, the step works in place, and the round is prepared.
    fn naive_loop(&self, seeds: NodeSet) -> Result<Runner<'_>> {
        let backend = self.backend;
        let kernel = match self.workload.direction {
            Direction::Forward => kernels::forward_step(&GraphNames::default(), "set", "changed"),
            Direction::Backward => kernels::backward_step(&GraphNames::default(), "set", "changed"),
        };
        let [set, changed] = backend.upload_all([&seeds.words(), &[0u32]])?;
        let buffers = self.resident.buffers(Direction::Forward).into_iter().chain([&set, &changed]);
        let step = Step::launch(&kernel, buffers).with_param("allow", u32::MAX);
        let mut round =
            backend.prepare(&Sequence::new().step(Step::zero(&changed)).step(step).read(&changed))?;
        let run = move || {
            backend.write(&set, seeds.words())?;
            let (mut flag, mut rounds) = (vec![1u32], 0);
            while flag[0] != 0 {
                round.run_into(&mut [&mut flag])?;
                rounds += 1;
            }
            Ok((backend.read(&set)?, Some(rounds)))
        };
        Ok((NAIVE, Box::new(run)))
    }
}
