//! What must hold of each reader on any bytes. `scripts/fuzz-readers` looks for bytes on which it doesn't.

// The command's readers, which are in no library. `data` is a link, so that a package of this crate has them.
#[path = "data/npy.rs"]
mod npy;
#[path = "data/number.rs"]
mod number;
#[path = "data/text.rs"]
mod text;

use twinlane::graph::{FileError, Format, Graph, GraphFile, NamedGraph, ReadOptions};
use twinlane::ir::{DataType, Program};
use twinlane::{Dialect, Options, Target};

/// An error can be shown. A valid kernel prints and parses back, and compiles or is refused.
pub fn lane(bytes: &[u8]) {
    let parsed = String::from_utf8_lossy(bytes).parse::<Program>();
    let program = match parsed.and_then(|program| twinlane::check(&program).map(|()| program)) {
        Ok(program) => program,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    assert!(program.to_string().parse::<Program>().is_ok_and(|again| again == program), "{program}");
    for target in [Target::Ptx(Default::default()), Target::Wgsl(Dialect::Standard)] {
        match twinlane::compile(&program, target, &Options::default()) {
            Ok(compiled) => assert!(!compiled.text().is_empty()),
            Err(error) => assert!(!error.to_string().is_empty()),
        }
    }
}

/// The first byte picks the element type, and the rest is a `.npy` file or text. What is read is whole
/// elements, and comes back from a `.npy` file.
pub fn data(bytes: &[u8]) {
    use DataType::*;
    const TYPES: [DataType; 13] = [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F32, F64];
    let Some((&choice, file)) = bytes.split_first() else { return };
    let element = TYPES[usize::from(choice) % TYPES.len()];
    let read = match file.starts_with(npy::MAGIC) {
        true => npy::decode(file, element),
        false => text::parse(&String::from_utf8_lossy(file), element).map_err(|fault| {
            assert!(fault.line >= 1 && fault.column >= 1);
            fault.message
        }),
    };
    if let Ok(elements) = read {
        assert_eq!(elements.len() % element.size_bytes(), 0);
        assert_eq!(
            npy::encode(&elements, element).and_then(|file| npy::decode(&file, element)),
            Ok(elements)
        );
    }
}

/// The first byte picks the options. What is read is a valid graph, in which each name finds its node.
pub fn graph(bytes: &[u8]) {
    use Format::*;
    const FORMATS: [Format; 7] = [EdgeList, AdjacencyList, AdjacencyMatrix, Facts, MatrixMarket, Dimacs, Dot];
    let Some((&choice, file)) = bytes.split_first() else { return };
    // Under the usual limit, the time would go to clearing the offsets of nodes that have no edges.
    let options = ReadOptions::default().with_max_nodes(1 << 12).with_undirected(choice & 8 != 0);
    let options =
        FORMATS.get(usize::from(choice & 7)).copied().into_iter().fold(options, ReadOptions::with_format);
    let options = match choice >> 4 {
        1 => options.with_columns("2", "1").with_kind_column("4"),
        2 => options.with_columns("a", "b"),
        3 | 4 => options.with_header(choice >> 4 == 3),
        5 => options.with_separator(b','),
        6 => options.with_roots(["3", "a"]),
        _ => options,
    };
    let check = |read: Result<Graph, FileError>| match read {
        Ok(graph) => {
            let [offsets, targets, kinds] = [graph.offsets(), graph.targets(), graph.kinds()].map(Vec::from);
            assert_eq!(Graph::from_csr(offsets, targets, kinds).ok(), Some(graph));
        }
        Err(error) => assert!(error.line() >= 1 && !error.message().contains(char::is_control)),
    };
    check(GraphFile::read_with(file, &options).map(GraphFile::into_graph));
    check(NamedGraph::read_with(file, &options).map(|named| {
        for node in 0..named.graph().node_count() {
            assert_eq!(named.name(node).and_then(|name| named.node(&name)), Some(node));
        }
        named.into_graph()
    }));
}
