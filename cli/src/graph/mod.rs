//! `twinlane graph`.

mod progress;

use std::path::PathBuf;

use twinlane::graph::{
    Direction, Dominators, Error, FileErrorKind, GraphFile, NodeSet, ResidentGraph, Settings,
};
use twinlane_conformance::internal::{examples, input_name, is_standard_stream, open, print};

use crate::Fault;
use crate::backend::BackendFlag;

/// Analyse a graph from an edge list or a Matrix Market file
#[derive(clap::Subcommand)]
#[command(after_help = examples(&[
    "twinlane graph reach calls.edges --source 0,2",
    "twinlane graph dominators calls.edges --entry 0",
]))]
pub enum Graph {
    /// Print the nodes that the sources reach, themselves included
    #[command(after_help = examples(&[
        "twinlane graph reach calls.edges --source 0,2",
        "cat calls.edges | twinlane graph reach - --source 3 --backward --mask 0x1",
    ]))]
    Reach {
        /// The nodes to start from, as the file numbers them
        #[arg(long = "source", value_name = "N[,N...]", required = true, value_delimiter = ',', value_parser = node)]
        sources: Vec<u32>,
        /// Follow edges from target to source
        #[arg(long)]
        backward: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Print `node idom` for each node that the entry reaches
    #[command(after_help = examples(&["twinlane graph dominators calls.edges --entry 0"]))]
    Dominators {
        /// The node to start from, as the file numbers it
        #[arg(long, value_name = "N", value_parser = node)]
        entry: u32,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
pub struct Common {
    /// An edge list, with `source target [kind]` on each line, or a Matrix Market file; - is standard input
    file: PathBuf,
    /// Follow only edges whose kind shares a bit with this, in decimal or 0x hex [default: all bits]
    #[arg(long, value_name = "M", value_parser = mask)]
    mask: Option<u32>,
    /// Fail if the answer takes more rounds than this [default: always enough]
    #[arg(long, value_name = "ROUNDS")]
    budget: Option<u32>,
    /// The most nodes that the file may have [default: 2^26, or 16 for each edge if that is more]
    #[arg(long, value_name = "N")]
    max_nodes: Option<u32>,
    #[command(flatten)]
    backend: BackendFlag,
}

fn node(text: &str) -> Result<u32, &'static str> {
    text.trim().parse().map_err(|_| "expected a node's number: a whole number below 2^32")
}

fn mask(text: &str) -> Result<u32, &'static str> {
    let hex = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    hex.map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16))
        .map_err(|_| "expected up to 32 bits, in decimal or in hex after 0x")
}

impl Graph {
    pub fn execute(self) -> Result<(), Fault> {
        let answer = match self {
            Self::Reach { sources, backward: false, common } => reach(&common, &sources, Direction::Forward),
            Self::Reach { sources, backward: true, common } => reach(&common, &sources, Direction::Backward),
            Self::Dominators { entry, common } => dominators(&common, entry),
        };
        Ok(print(&answer?)?)
    }
}

fn reach(common: &Common, sources: &[u32], direction: Direction) -> Result<String, Fault> {
    let file = common.read()?;
    let sources: Result<Vec<u32>, _> =
        sources.iter().map(|&source| common.index(&file, "source", source)).collect();
    let seeds = NodeSet::from_nodes(file.graph().node_count(), sources?)?;
    let backend = common.backend.acquire()?;
    let reached = progress::solving(&*backend, || -> Result<_, Error> {
        ResidentGraph::upload(&*backend, file.graph())?.closure(&seeds, direction, &common.settings())
    })?;
    Ok(reached.value.iter().map(|node| format!("{}\n", node + file.first_node())).collect())
}

fn dominators(common: &Common, entry: u32) -> Result<String, Fault> {
    let file = common.read()?;
    let (graph, first) = (file.graph(), file.first_node());
    let entry = common.index(&file, "entry", entry)?;
    let backend = common.backend.acquire()?;
    let tree = progress::solving(&*backend, || Dominators::of(&*backend, graph, entry, &common.settings()))?;
    let line = |node| Some(format!("{} {}\n", node + first, tree.immediate(node)? + first));
    Ok((0..graph.node_count()).filter_map(line).collect())
}

impl Common {
    fn read(&self) -> Result<GraphFile, String> {
        let name = input_name(&self.file);
        let metadata =
            self.file.metadata().ok().filter(|found| found.is_file() && !is_standard_stream(&self.file));
        let read =
            progress::reading(open(&self.file)?, metadata.map(|found| found.len()), |bytes| {
                match self.max_nodes {
                    Some(max_nodes) => GraphFile::read_with_max_nodes(bytes, max_nodes),
                    None => GraphFile::read(bytes),
                }
            });
        let file = read.map_err(|error| {
            let help = match error.kind() {
                FileErrorKind::NodeLimit => " with --max-nodes",
                _ => "",
            };
            format!("{name}:{}:{}: {}{help}", error.line(), error.column(), error.message())
        })?;
        // As an edge list, its line of sizes would pass for an edge.
        if file.first_node() == 0 && self.file.extension().is_some_and(|end| end.eq_ignore_ascii_case("mtx"))
        {
            let banner = "%%MatrixMarket matrix coordinate pattern general";
            return Err(format!("{name}:1:1: a .mtx file must start with a banner, such as `{banner}`"));
        }
        Ok(file)
    }

    /// The graph's node for a number of the file's.
    fn index(&self, file: &GraphFile, role: &str, number: u32) -> Result<u32, String> {
        let (first, nodes) = (file.first_node(), file.graph().node_count());
        number.checked_sub(first).filter(|&node| node < nodes).ok_or_else(|| {
            let range = match nodes {
                0 => "no nodes".to_owned(),
                _ => format!("the nodes {first} to {}", nodes - 1 + first),
            };
            format!("the {role} {number} is out of range: {} has {range}", input_name(&self.file))
        })
    }

    fn settings(&self) -> Settings {
        let settings = self.mask.into_iter().fold(Settings::default(), Settings::with_mask);
        self.budget.into_iter().fold(settings, Settings::with_budget)
    }
}
