//! What the modules share.

use std::fs;
use std::path::{Path, PathBuf};

use twinlane_ir::{BufferDecl, DataType, Error, ErrorKind, Node, Program};

/// A kernel with one argument of each sort. `body` starts line 2.
pub fn kernel(body: &str) -> String {
    let buffers =
        "a: read u32[], out: output u32[4], s: read_write i32[], f: read_write f32[], b: read_write u8[]";
    format!("kernel k({buffers}, n: u32) workgroup(4) {{\n{body}\n}}")
}

/// A built kernel whose one argument is `out`.
pub fn built(nodes: Vec<Node>) -> Program {
    Program::wrapped(vec![BufferDecl::output("out", 0, DataType::U32).with_count(4)], [4, 1, 1], nodes)
}

pub fn check(text: &str) -> Result<(), Error> {
    Program::parse("k.lane", text)?.verify()
}

#[track_caller]
pub fn assert_accepted(bodies: &[&str]) {
    for body in bodies {
        check(&kernel(body)).unwrap_or_else(|error| panic!("{body}\n{error}"));
    }
}

/// Each row is a text with `§` at the line and column of its fault, and the whole message.
#[track_caller]
pub fn assert_refused(kind: ErrorKind, wrap: fn(&str) -> String, rows: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (source, message) in rows {
        let marked = wrap(source);
        let before = marked.split_once('§').expect("a mark").0;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        let expected = Some((kind, Some((before.split('\n').count(), column)), (*message).to_owned()));
        let error = check(&marked.replace('§', "")).err();
        let found = error.map(|error| (error.kind(), error.line_and_column(), error.message()));
        if found != expected {
            wrong.push(format!("{source}\n  expected {expected:?}\n     found {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The text of every conformance case, in the order of their paths.
pub fn cases() -> Vec<String> {
    case_paths().iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

pub fn case_paths() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut pending = vec![root.join("conformance/cases"), root.join("kernels")];
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "lane") {
            files.push(path);
        }
    }
    assert!(files.len() > 100, "only {} cases were found", files.len());
    files.sort();
    files
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.bits() % count as u64) as usize
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }
}
