//! The graph's file, and the flags that say how to read it.

use std::path::PathBuf;

use twinlane::graph::{FileError, Format, NamedGraph, ReadOptions, Remedy};
use twinlane_cli_support::input::{input_name, is_standard_stream, open};
use twinlane_tables::{Separator, Shown};

use crate::progress;

#[derive(clap::Args)]
pub struct FileFlags {
    /// The graph, with or without gzip; - is standard input
    file: PathBuf,
    /// edge-list, adjacency-list, adjacency-matrix, facts, matrix-market, dimacs or dot [default: by the file]
    #[arg(long)]
    format: Option<Format>,
    /// Follow each edge both ways, even if the file does not say to
    #[arg(long)]
    undirected: bool,
    /// An edge list's columns, by their names in the header or their numbers from 1
    #[arg(long, value_name = "SOURCE,TARGET[,KIND]", value_parser = columns)]
    columns: Option<Columns>,
    /// The first row is a header
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is an edge
    #[arg(long)]
    no_header: bool,
    /// What divides the columns: tab, semicolon, comma, bar, space, or one mark [default: by the first rows]
    #[arg(long, value_name = "S")]
    separator: Option<Separator>,
    /// Refuse a file that uses or states more nodes than this
    #[arg(long, value_name = "N")]
    max_nodes: Option<u32>,
}

#[derive(Clone)]
struct Columns {
    source: String,
    target: String,
    kind: Option<String>,
}

fn columns(text: &str) -> Result<Columns, &'static str> {
    let mut parts = text.split(',').map(|part| part.trim().to_owned());
    match [parts.next(), parts.next(), parts.next(), parts.next()] {
        [Some(source), Some(target), kind, None] => Ok(Columns { source, target, kind }),
        _ => Err("expected two or three columns, such as `caller,callee` or `2,3,1`"),
    }
}

impl FileFlags {
    /// `roots` are the names that the analysis may start from.
    pub fn read(&self, roots: impl IntoIterator<Item = String>) -> Result<NamedGraph, String> {
        let options = self.options().with_roots(roots);
        let metadata =
            self.file.metadata().ok().filter(|found| found.is_file() && !is_standard_stream(&self.file));
        let length = metadata.map(|found| found.len());
        let read =
            progress::reading(open(&self.file)?, length, |bytes| NamedGraph::read_with(bytes, &options));
        read.map_err(|error| self.explain(&error))
    }

    fn options(&self) -> ReadOptions {
        let mut options = ReadOptions::default().with_file_name(&self.file).with_undirected(self.undirected);
        options = self.format.into_iter().fold(options, ReadOptions::with_format);
        options = self.max_nodes.into_iter().fold(options, ReadOptions::with_max_nodes);
        if let Some(Columns { source, target, kind }) = &self.columns {
            options = kind.iter().fold(options.with_columns(source, target), ReadOptions::with_kind_column);
        }
        if self.header || self.no_header {
            options = options.with_header(self.header);
        }
        match self.separator {
            Some(Separator::Byte(byte)) => options.with_separator(byte),
            Some(Separator::Blanks) => options.with_separator(b' '),
            None => options,
        }
    }

    pub fn explain(&self, error: &FileError) -> String {
        let help = match error.remedy() {
            Some(Remedy::Format) => " with --format edge-list, adjacency-list or another",
            Some(Remedy::Columns) => " with --columns SOURCE,TARGET[,KIND]",
            Some(Remedy::Header) => " with --header or --no-header",
            Some(Remedy::MaxNodes) => " with --max-nodes",
            _ => "",
        };
        format!("{}:{}:{}: {}{help}", input_name(&self.file), error.line(), error.column(), error.message())
    }

    /// Says that the graph has no node `name`, and what it has.
    pub fn absent(&self, graph: &NamedGraph, role: &str, name: &str) -> String {
        const MOST_EXAMPLES: usize = 3;
        let (file, nodes) = (input_name(&self.file), graph.graph().node_count());
        let numbers = graph.numbers().filter(|numbers| !numbers.is_empty());
        let has = match &numbers {
            Some(numbers) => format!("the nodes {} to {}", numbers.start, numbers.end - 1),
            None if nodes == 0 => "no nodes".to_owned(),
            None => {
                let (all, wanted) = ((0..nodes).filter_map(|node| graph.name(node)), name.to_lowercase());
                let like = all.clone().filter(|other| other.to_lowercase().contains(&wanted));
                let mut examples = Vec::from_iter(like.take(MOST_EXAMPLES));
                if examples.is_empty() {
                    examples.extend(all.take(MOST_EXAMPLES));
                }
                let shown = Vec::from_iter(examples.iter().map(|name| Shown(name.as_bytes()).to_string()));
                format!("nodes such as {}", shown.join(", "))
            }
        };
        match name.parse::<u128>() {
            Ok(_) if numbers.is_some() => format!("the {role} {name} is out of range: {file} has {has}"),
            _ => format!("the {role} {} is not a node: {file} has {has}", Shown(name.as_bytes())),
        }
    }
}
