//! `twinlane graph`.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Folder, Run};

/// A diamond from 0 to 3, a tail to 4, and 5, which nothing reaches.
const DIAMOND: &str = "# Nodes: 7\nsource,target,kind\n0,1,1\n0,2,2\n1,3,1\n2,3,2\n3,4,16\n5,0\n";
/// The undirected path 1 - 2 - 3, and 4 alone.
const MATRIX: &str = "%%MatrixMarket matrix coordinate real symmetric\n4 4 2\n2 1 0.5\n3 2 0\n";

fn folder() -> Folder {
    let folder = Folder::with("");
    folder.write("g.csv", DIAMOND);
    folder.write("g.mtx", MATRIX);
    folder
}

fn graph(folder: &Folder, arguments: &str) -> Run {
    folder.twinlane(&format!("graph {arguments} --backend reference"))
}

#[test]
fn answers_are_ascending_and_numbered_as_the_file_is() {
    let folder = folder();
    for (arguments, expected) in [
        ("reach g.csv --source 0", "0\n1\n2\n3\n4\n"),
        ("reach g.csv --source 6,3,3", "3\n4\n6\n"),
        ("reach g.csv --source 2 --backward", "0\n2\n5\n"),
        ("reach g.csv --source 0 --mask 2", "0\n2\n3\n"),
        ("reach g.csv --source 0 --mask 0x11", "0\n1\n3\n4\n"),
        ("reach g.csv --source 0 --mask 0", "0\n"),
        ("reach g.mtx --source 1", "1\n2\n3\n"),
        ("reach g.mtx --source 4", "4\n"),
        ("dominators g.csv --entry 0", "0 0\n1 0\n2 0\n3 0\n4 3\n"),
        ("dominators g.csv --entry 0 --mask 1", "0 0\n1 0\n3 1\n"),
        ("dominators g.mtx --entry 3", "1 2\n2 3\n3 3\n"),
    ] {
        let run = graph(&folder, arguments);
        assert_eq!((run.code, run.out.as_str(), run.err.as_str()), (0, expected, ""), "{arguments}");
    }
}

/// The files in a folder of the test data, by name.
fn samples(folder: &str) -> Vec<(String, Vec<u8>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../graph/tests/data").join(folder);
    let files = fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file());
    files.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn files_that_are_easy_to_misread_give_their_graphs() {
    let folder = folder();
    samples("graph-files").into_iter().for_each(|(name, bytes)| folder.write(&name, bytes));
    for (file, source, expected) in [
        ("undirected.txt", "2", "0\n1\n2\n"),
        ("out.sym", "3", "1\n2\n3\n"),
        ("zero_weight.edges", "0", "0\n1\n2\n"),
        ("float_weight.edges", "0", "0\n1\n2\n"),
        ("networkx.edgelist", "0", "0\n1\n2\n"),
        ("four_columns.edges", "0", "0\n1\n2\n"),
        ("networkx.adjlist", "0", "0\n1\n2\n3\n"),
        ("unknown_header.csv", "0", "0\n1\n2\n"),
        ("calls.facts", "main", "main\nparse\nnext token\n"),
        ("calls.dot", "main", "main\nparse\nlex\n"),
        ("addresses.edges", "0x401000", "0x401000\n0x401a20\n0x7f0000001000\n"),
        ("sparse_ids.edges", "0 --max-nodes 2", "0\n60000000\n"),
    ] {
        assert_eq!(graph(&folder, &format!("reach {file} --source {source}")).ok(), expected, "{file}");
    }
    graph(&folder, "reach out.bip --source 1").refused(1, "the two columns number different nodes");
    graph(&folder, "reach cut_short.txt --source 0").refused(1, "states 3 edges, but the file has 2");
}

#[test]
fn what_networkx_pandas_and_graphviz_write_is_one_graph() {
    let (folder, files) = (folder(), samples("graph-files/written"));
    let expected = json!({"main": "main", "parse": "main", "émit": "main", "lex": "parse"});
    assert_eq!(files.len(), 8);
    for (name, bytes) in files {
        folder.write(&name, &bytes);
        let named = graph(&folder, &format!("dominators {name} --entry main --json"));
        let piped = folder.piped("graph dominators - --entry main --json --backend reference", &bytes);
        for run in [named, piped] {
            assert_eq!(serde_json::from_str::<Value>(&run.ok()).unwrap(), expected, "{name}");
        }
    }
}

#[test]
fn gzip_that_is_cut_short_gives_no_answer() {
    let packed = include_bytes!("../../../graph/tests/data/graph-files/written/weighted.edgelist.gz");
    for end in [packed.len() - 1, packed.len() - 20] {
        folder().piped("graph reach - --source main", &packed[..end]).refused(1, "cut short");
    }
}

#[test]
fn flags_say_how_to_read_the_file() {
    let folder = folder();
    folder.write("t", "n:foo:bar:bits\n7:a:b:1\n8:b:c:2\n");
    folder.write("n", "0 1 2\n1 3\n");
    for (arguments, expected) in [
        ("t --separator : --columns foo,bar --source b", "b\nc\n"),
        ("t --separator : --columns 3,2 --source b", "b\na\n"),
        ("t --separator : --columns foo,bar,bits --source c --undirected --mask 2", "b\nc\n"),
        ("n --source 0", "0\n1\n3\n"),
        ("n --source 0 --format adjacency-list", "0\n1\n2\n3\n"),
        ("n --source 3 --backward --header", "1\n3\n"),
    ] {
        assert_eq!(graph(&folder, &format!("reach {arguments}")).ok(), expected, "{arguments}");
    }
}

#[test]
fn any_name_goes_into_an_option_and_comes_out_whole() {
    let folder = folder();
    folder.write("g", "from,to\n\"f(a,b)\",next token\nnext token,\"two\n\"\"lines\"\"\"\n-1,x\n");
    let quoted = r#""two\n\"lines\"""#;
    for (arguments, expected) in [
        ("reach g --source f(a,b)", format!("f(a,b)\nnext token\n{quoted}\n")),
        ("reach g --source x,\"f(a,b)\" --backward", "f(a,b)\n-1\nx\n".to_owned()),
        (&format!("reach g --source {quoted} --source -1"), format!("{quoted}\n-1\nx\n")),
        ("reach g --source f(a,b) --json", format!("[\"f(a,b)\", \"next token\", {quoted}]\n")),
        (
            "dominators g --entry f(a,b)",
            format!("f(a,b) f(a,b)\n\"next token\" f(a,b)\n{quoted} \"next token\"\n"),
        ),
    ] {
        assert_eq!(graph(&folder, arguments).ok(), expected, "{arguments}");
    }
}

#[test]
fn the_default_backend_is_named_and_gives_sqlites_dominators() {
    let folder = folder();
    folder.write("vdbe", include_str!("../../../graph/tests/data/sqlite-vdbe.edges"));
    let run = folder.twinlane("graph dominators vdbe --entry 0");
    assert!(run.err.contains("backend: "), "{run:?}");
    assert_eq!(run.ok(), include_str!("../../../graph/tests/data/sqlite-vdbe.idom"));
}

#[test]
fn bad_data_exits_with_1_and_wrong_usage_with_2() {
    let folder = folder();
    folder.write("bad", "0 1\r\n\r\n1 2.5\r\n");
    folder.write("empty", "");
    folder.write("weights", "0 1 0.5\n");
    folder.write("unclear", "n,foo,bar\n7,0,1\n");
    folder.write("names", "main parse_all\n");
    folder.write("bare.mtx", "3 3 1\n1 2\n");
    for (arguments, code, words) in [
        ("reach bad --source 0", 1, "bad:3:3: the target"),
        ("reach absent --source 0", 1, "cannot read absent"),
        ("reach . --source 0", 1, "cannot read"),
        ("reach empty --source 0", 1, "empty has no nodes"),
        ("reach weights --source 0 --mask 1", 1, "weights:1:5: `0.5` is not a kind"),
        ("dominators weights --entry 0 --mask 1", 1, "weights:1:5: `0.5` is not a kind"),
        ("reach unclear --source 0", 1, "pick the columns with --columns"),
        ("reach names --source Parse", 1, "`Parse` is not a node: names has nodes such as `parse_all`"),
        ("reach g.csv --source 0 --columns source", 2, "two or three columns"),
        ("reach g.csv --source 0 --format gml", 2, "expected one of edge-list"),
        ("reach g.csv --source 0 --max-nodes 6", 1, "g.csv:1:10: this makes a graph of 7 nodes"),
        ("reach bare.mtx --source 1", 1, "must start with a banner"),
        ("reach g.csv --source 0,7", 1, "the source 7 is out of range: g.csv has the nodes 0 to 6"),
        ("reach g.mtx --source 0", 1, "the source 0 is out of range: g.mtx has the nodes 1 to 4"),
        ("dominators g.mtx --entry 5", 1, "the entry 5 is out of range"),
        ("reach g.csv --source 5 --budget 1", 1, "budget of 1 "),
        ("dominators g.csv --entry 0 --budget 0", 1, "budget of zero"),
        ("reach g.csv", 2, "--source"),
        ("reach g.csv --source 0,x", 1, "the source `x` is not a node"),
        ("reach g.csv --source 0 --mask 0x100000000", 2, "up to 32 bits"),
        ("dominators g.csv", 2, "--entry"),
    ] {
        graph(&folder, arguments).refused(code, words);
    }
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = folder();
    let mut command = folder.command("graph reach g.csv --source 0");
    command.stdout(Stdio::from(writer.try_clone().unwrap())).stderr(Stdio::from(writer));
    assert_eq!(command.status().unwrap().code(), Some(0));
}
