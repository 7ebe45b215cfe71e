//! `twinlane graph`.

use std::process::Stdio;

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

#[test]
fn the_default_backend_is_named_and_gives_sqlites_dominators() {
    let folder = folder();
    folder.write("vdbe", include_str!("../../../conformance/tests/data/sqlite-vdbe.edges"));
    let run = folder.twinlane("graph dominators vdbe --entry 0");
    assert!(run.err.contains("backend: "), "{run:?}");
    assert_eq!(run.ok(), include_str!("../../../conformance/tests/data/sqlite-vdbe.idom"));
}

#[test]
fn bad_data_exits_with_1_and_wrong_usage_with_2() {
    let folder = folder();
    folder.write("bad", "0 1\r\n\r\n1 two\r\n");
    folder.write("empty", "");
    folder.write("sparse", "0 999999999\n");
    folder.write("bare.mtx", "3 3 1\n1 2\n");
    for (arguments, code, words) in [
        ("reach bad --source 0", 1, "bad:3:3: the target"),
        ("reach absent --source 0", 1, "cannot read absent"),
        ("reach . --source 0", 1, "cannot read"),
        ("reach empty --source 0", 1, "empty has no nodes"),
        ("reach sparse --source 0", 1, "raise the limit with --max-nodes"),
        ("reach g.csv --source 0 --max-nodes 6", 1, "g.csv:1:10: this makes a graph of 7 nodes"),
        ("reach bare.mtx --source 1", 1, "must start with a banner"),
        ("reach g.csv --source 0,7", 1, "the source 7 is out of range: g.csv has the nodes 0 to 6"),
        ("reach g.mtx --source 0", 1, "the source 0 is out of range: g.mtx has the nodes 1 to 4"),
        ("dominators g.mtx --entry 5", 1, "the entry 5 is out of range"),
        ("reach g.csv --source 5 --budget 1", 1, "budget of 1 "),
        ("dominators g.csv --entry 0 --budget 0", 1, "budget of zero"),
        ("reach g.csv", 2, "--source"),
        ("reach g.csv --source 0,x", 2, "a node's number"),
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
