//! `twinlane graph`.

mod answer;
mod file;
mod names;

use twinlane::graph::{Direction, Dominators, Error, NodeSet, ResidentGraph, Settings};
use twinlane_cli_support::help::examples;
use twinlane_cli_support::terminal::print;

use self::file::FileFlags;
use crate::backend::BackendFlag;
use crate::fault::Fault;
use crate::progress;

/// Analyse a graph from an edge list, an adjacency list, DOT, DIMACS, Matrix Market or Datalog facts
#[derive(clap::Subcommand)]
#[command(after_help = examples(&[
    "twinlane graph reach calls.edges --source 0,2",
    "twinlane graph dominators calls.dot --entry main",
]))]
pub enum Graph {
    /// Print the nodes that the sources reach, themselves included
    #[command(after_help = examples(&[
        "twinlane graph reach calls.edges --source 0,2",
        "twinlane graph reach calls.csv.gz --columns caller,callee --source main",
        "cat calls.edges | twinlane graph reach - --source 3 --backward --mask 0x1",
    ]))]
    Reach {
        /// The nodes to start from, as the file names them; may be repeated
        #[arg(
            long = "source",
            value_name = "NODE[,NODE...]",
            required = true,
            allow_negative_numbers = true
        )]
        sources: Vec<String>,
        /// Follow edges from target to source
        #[arg(long)]
        backward: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Print `node idom` for each node that the entry reaches
    #[command(after_help = examples(&["twinlane graph dominators calls.edges --entry 0"]))]
    Dominators {
        /// The node to start from, as the file names it
        #[arg(long, value_name = "NODE", allow_negative_numbers = true)]
        entry: String,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    file: FileFlags,
    /// Follow only edges whose kind shares a bit with this, in decimal or 0x hex [default: every edge]
    #[arg(long, value_name = "M", value_parser = mask)]
    mask: Option<u32>,
    /// Fail if the answer takes more rounds than this [default: always enough]
    #[arg(long, value_name = "ROUNDS")]
    budget: Option<u32>,
    /// Print the answer as JSON, with each node's name as a string
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    backend: BackendFlag,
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
            Self::Dominators { entry, common } => dominators(&common, &entry),
        };
        Ok(print(&answer?)?)
    }
}

fn reach(common: &Common, sources: &[String], direction: Direction) -> Result<String, Fault> {
    let file = common.file.read(sources.iter().flat_map(|list| names::candidates(list)))?;
    let mut seeds = Vec::new();
    for list in sources {
        seeds.extend(names::nodes(&file, list).map_err(|name| common.file.absent(&file, "source", &name))?);
    }
    let seeds = NodeSet::from_nodes(file.graph().node_count(), seeds)?;
    let backend = common.backend.acquire()?;
    let reached = progress::solving(&*backend, || {
        ResidentGraph::upload(&*backend, file.graph())?.closure(&seeds, direction, &common.settings())
    });
    let reached = common.explained(reached)?.value;
    let names = reached.iter().filter_map(|node| file.name(node));
    Ok(if common.json { answer::json_list(names) } else { answer::lines(names) })
}

fn dominators(common: &Common, entry: &str) -> Result<String, Fault> {
    let file = common.file.read(names::candidates(entry))?;
    let graph = file.graph();
    let entry = names::node(&file, entry).ok_or_else(|| common.file.absent(&file, "entry", entry))?;
    let backend = common.backend.acquire()?;
    let tree = progress::solving(&*backend, || Dominators::of(&*backend, graph, entry, &common.settings()));
    let tree = common.explained(tree)?;
    let pair = |node| Some([file.name(node)?, file.name(tree.immediate(node)?)?]);
    let pairs = (0..graph.node_count()).filter_map(pair);
    Ok(if common.json { answer::json_object(pairs) } else { answer::columns(pairs) })
}

impl Common {
    /// A mask finds fault with the file only once an analysis uses it.
    fn explained<T>(&self, result: Result<T, Error>) -> Result<T, Fault> {
        result.map_err(|error| match error {
            Error::File(error) => self.file.explain(&error).into(),
            error => error.into(),
        })
    }

    fn settings(&self) -> Settings {
        let settings = self.mask.into_iter().fold(Settings::default(), Settings::with_mask);
        self.budget.into_iter().fold(settings, Settings::with_budget)
    }
}
