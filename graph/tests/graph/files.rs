//! `GraphFile`, which keeps the numbering of edge lists and Matrix Market files.

use std::io::{self, Read};

use twinlane_graph::FileErrorKind::{self, Inconsistent, Io, NodeLimit, Syntax, TooLarge, Unsupported};
use twinlane_graph::{Error, Graph, GraphFile, Settings};

const BANNER: &str = "%%MatrixMarket matrix coordinate";

fn graph(nodes: u32, edges: &[(u32, u32, u32)]) -> Graph {
    Graph::from_edges(nodes, edges.iter().copied()).unwrap()
}

/// Gives a byte at a time, so that every line end and character is cut in two.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(1).read(buffer)
    }
}

#[track_caller]
fn assert_reads(bytes: impl AsRef<[u8]>, expected: &Graph, first_node: u32) {
    let (bytes, text) = (bytes.as_ref(), String::from_utf8_lossy(bytes.as_ref()));
    for read in [GraphFile::read(bytes), GraphFile::read(Trickle(bytes))] {
        let file = read.unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!((file.graph(), file.first_node()), (expected, first_node), "{text:?}");
    }
}

#[track_caller]
fn assert_refused(text: &str, place: (u64, u64), kind: FileErrorKind, words: &str) {
    for read in [GraphFile::read(text.as_bytes()), GraphFile::read(Trickle(text.as_bytes()))] {
        let error = read.expect_err(text);
        assert_eq!(((error.line(), error.column()), error.kind()), (place, kind), "{text:?}: {error}");
        assert!(error.message().contains(words), "{text:?}: {error}");
    }
}

#[test]
fn an_edge_list_reads_the_same_however_it_is_written() {
    let expected = graph(13, &[(0, 1, 1), (1, 12, 6), (12, 0, 1)]);
    for text in [
        "0 1\n1 12 6\n12 0\n",
        "  0 \t 1\n1\t\t12\t6\t\n12\t0",
        "0,1\n1, 12 ,6\n12,0,\n,,\n",
        "sep=;\n0;1;\n1;12;6\n12;0;1\n",
        "\"0\" \"1\";\n1 12 \"6\";\n12 \"0\",\n",
        "0 1;\n1 12 0x6;\n+12 00 {}\n",
        "\u{feff}0 1\r\n\r\n1 12 6\r\n\u{feff}12 0\r\n",
        "0 1\r1 12 6\r\r12 0\r",
        "# a \"graph\n% of, three\n0 1 # first, \"\n1 12 6% kinds\n\n   \n12 0#last\n",
        "\"# a graph, saved by a spreadsheet\",,\n0,1,\n1,12,6\n12,0,\n",
        "# title\nsource target kind\n0 1\n1 12 6\n12 0\n",
        "node1,node2\n0,1\n1,12,6\n12,0\n",
        "\"From, or not\",\"To #\",\"type\"\n\"0\",\"1\",\"\"\n\"1\",\"12\",\"6\"\n\"12\",\"0\",\"1\"\n",
        "Source Node\tTarget Node\tkind\n0\t1\t\n1\t12\t6\n12\t0\n",
        "kind,ToNodeId,FromNodeId\n1,1,0\n6,12,1\n,0,12\n",
        ",src,dst,note,mask\n0,0,1,\"a, \"\"b\"\"\",1\n1,1,12,,6\n2,12,0,0.5\n",
        "0.0,1.0,1.0\n1.0,12.0,6.0\n12.00,0.0,\n",
        "0E+00,1e0\n1E+00,1.2E+01,6E+00\n12,0\n",
        "0.000e+00 1.000e+00\n1.000e+00 1.200e+01 6.000e+00\n1.200e+01 0.000e+00\n",
    ] {
        assert_reads(text, &expected, 0);
    }
    assert_reads(b"# caf\xe9\n0 1\n1 12 6\n12 0\n", &expected, 0);
    let wide = || "\u{feff}from\tto\r\n0\t1\r\n1\t12\t6\r\n12\t0\r\n".encode_utf16();
    assert_reads(Vec::from_iter(wide().flat_map(u16::to_le_bytes)), &expected, 0);
    assert_reads(Vec::from_iter(wide().flat_map(u16::to_be_bytes)), &expected, 0);
}

#[test]
fn no_edges_self_loops_and_repeated_edges_are_valid() {
    for text in ["", "\u{feff}", "\n\n", "# nothing", "source,target\n", "# Nodes: 0"] {
        assert_reads(text, &graph(0, &[]), 0);
    }
    assert_reads("1 1 0\n1 1 4294967295\n", &graph(2, &[(1, 1, 0), (1, 1, u32::MAX)]), 0);
}

#[test]
fn a_stated_count_adds_nodes_and_bounds_them() {
    for text in
        ["# Nodes: 5\n0 1", "#nodes:5, Edges: 1\n0 1", "0 1\n# Nodes: 5,,", "# Nodes: 5\n0 1\n# Nodes: 5"]
    {
        assert_reads(text, &graph(5, &[(0, 1, 1)]), 0);
    }
    assert_reads("# Nodes: packages\n0 1", &graph(2, &[(0, 1, 1)]), 0);
    assert_refused(
        "# Nodes: 3\n1 2\n2 3\n1 3\n",
        (3, 3),
        Inconsistent,
        "node 3 is out of range: line 1 states 3",
    );
    assert_refused("0 7\n# Nodes: 3\n", (1, 3), Inconsistent, "node 7 is out of range: line 2");
    assert_refused("# Nodes: 3\n# Nodes: 4\n", (2, 10), Inconsistent, "line 1 states 3");
    assert_refused("# Nodes: 1,000\n", (1, 10), Syntax, "`1,000`");
}

#[test]
fn snap_counts_the_numbers_in_use() {
    assert_reads("# Nodes: 3 Edges: 2\n30\t10\n10\t20\n", &graph(31, &[(30, 10, 1), (10, 20, 1)]), 0);
    assert_refused("# Nodes: 5 Edges: 2\n0 1\n1 20\n", (3, 3), Inconsistent, "node 20");
}

#[test]
fn a_bad_line_is_refused_with_its_place() {
    for (text, place, words) in [
        ("O 1\n1 2\n", (1, 1), "the source must be a whole number"),
        ("0 l\n1 2\n", (1, 3), "`l`"),
        ("0x 1y\n", (1, 1), "`0x`"),
        ("a b\nc d\n", (1, 1), "`NamedGraph` reads names"),
        ("0 1\nsource target\n", (2, 1), "`NamedGraph` reads names"),
        ("0 1\r\n\r\n\r2\n", (4, 2), "the target is missing"),
        ("0,,1\n", (1, 3), "the target is missing"),
        (",0,1\n", (1, 1), "the source is missing"),
        ("a\tb\tc\n0\t\t1\n", (2, 3), "the target is missing"),
        ("0 -1\n", (1, 3), "`-1`"),
        ("0 1.5\n", (1, 3), "`1.5`"),
        ("0 1.000\n", (1, 3), "`1.000`"),
        ("0 1.25E+01\n", (1, 3), "`1.25E+01`"),
        ("1,000 2\n", (1, 3), "`000 2`"),
        ("1,5;2\n", (1, 1), "`1,5`"),
        ("0,1\n#N/A,1\n", (2, 1), "`#N/A`"),
        ("0,\"1\n", (1, 3), "not closed"),
        ("0 1\u{a0}\n", (1, 3), "`1\\u{a0}`"),
    ] {
        assert_refused(text, place, Syntax, words);
    }
    assert_refused("\x1f\x08\x00 abc\n", (1, 1), Unsupported, "unpack");
}

#[test]
fn matrix_market_is_numbered_from_one_and_its_values_are_ignored() {
    let general = graph(4, &[(1, 0, 1), (2, 2, 1)]);
    let mirrored = graph(4, &[(0, 1, 1), (1, 0, 1), (2, 2, 1)]);
    for (field, value) in [("pattern", ""), ("integer", "0"), ("real", "-1.5e-3"), ("complex", "0.5 2")] {
        for (symmetry, expected) in [
            ("general", &general),
            ("symmetric", &mirrored),
            ("skew-symmetric", &mirrored),
            ("hermitian", &mirrored),
        ] {
            let text =
                format!("{BANNER} {field} {symmetry}\n% Nodes: 9\n\n4 4 2\n2 1 {value}\n 3\t3 {value}\n");
            assert_reads(&text, expected, 1);
            assert_reads(
                format!("\u{feff}\r\n{}", text[1..].to_uppercase().replace('\n', "\r\n")),
                expected,
                1,
            );
        }
    }
    assert_reads(format!("{BANNER} pattern general\n0 0 0"), &graph(0, &[]), 1);
    assert_reads("% MatrixMarket is another format\n0 1", &graph(2, &[(0, 1, 1)]), 0);
}

#[test]
fn a_bad_matrix_is_refused_with_its_place() {
    for (rest, place, kind, words) in [
        ("", (1, 33), Syntax, "the banner ends where it needs `pattern` or"),
        (" real upper\n", (1, 39), Syntax, "`upper`"),
        (" real general\n", (1, 1), Syntax, "rows columns entries"),
        (" real general\n3 3\n", (2, 4), Syntax, "the count of entries is missing"),
        (" real general\n3 4 0\n", (2, 1), Unsupported, "3 by 4"),
        (" real general\n3 3 1\n1 2\n", (3, 4), Syntax, "a value is missing"),
        (" pattern general\n3 3 1\n0 2\n", (3, 1), Inconsistent, "the row `0` is out of range"),
        (" pattern general\n3 3 1\n1 4\n", (3, 3), Inconsistent, "the column `4` is out of range"),
        (" pattern general\n3 3 2\n1 2\n", (2, 5), Inconsistent, "states 2 entries, but the file has 1"),
        (" pattern general\n3 3 1\n1 2\n2 3\n", (4, 1), Inconsistent, "past the 1"),
        (" pattern general\n3 3 99999999999999\n", (2, 5), Inconsistent, "the file has 0"),
        (" pattern general\n900000000 900000000 0\n", (2, 1), NodeLimit, "900000000 nodes"),
    ] {
        assert_refused(&format!("{BANNER}{rest}"), place, kind, words);
    }
    assert_refused("%%MatrixMarket matrix array real general\n", (1, 23), Unsupported, "`coordinate`");
    assert_refused(&format!("0 1\n{BANNER} real general\n"), (2, 1), Syntax, "must come first");
}

#[test]
fn a_few_bytes_cannot_claim_much_memory() {
    assert_refused("0 1\n1 4000000000\n", (2, 3), TooLarge, "with no gaps");
    assert_refused("0 99999999999999999999999999\n", (1, 3), TooLarge, "with no gaps");
    assert_refused("0 1\n67108864 1\n", (2, 1), NodeLimit, "67108865 nodes, and the limit is 67108864");
    assert_refused("# Nodes: 900000000\n", (1, 10), NodeLimit, "900000000 nodes");
    assert_eq!(GraphFile::read_with_max_nodes(&b"0 9"[..], 9).unwrap_err().kind(), NodeLimit);
    assert_eq!(GraphFile::read_with_max_nodes(&b"0 9"[..], 10).unwrap().into_graph().node_count(), 10);
    assert!(GraphFile::read(io::repeat(b'1')).unwrap_err().message().contains("over 1 MiB"));
}

#[test]
fn a_failed_read_gives_no_graph() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::TimedOut.into())
        }
    }
    let error = GraphFile::read(b"0 1\n1 2\n".chain(Broken)).unwrap_err();
    assert_eq!((error.line(), error.kind()), (3, Io(io::ErrorKind::TimedOut)));
}

#[test]
fn every_small_change_gives_a_graph_or_a_place_in_the_file() {
    let matrix = format!("{BANNER} real symmetric\n3 3 2\n2 1 0.5\n3 3 1\n");
    for sample in ["# Nodes: 3 Edges: 2\n\"from\",to\n0,1.0e+00,0x2 % é\n\"2\";0\n", &matrix] {
        for at in 0..sample.len() {
            let (before, after) = sample.as_bytes().split_at(at);
            for byte in b"\0\t\n\r \"#%+,-.09;e\xc3\xff".chunks(1).chain([&[][..]]) {
                for rest in [after, &after[1..], &[]] {
                    let bytes = [before, byte, rest].concat();
                    let Err(error) = GraphFile::read_with_max_nodes(&bytes[..], 1000) else { continue };
                    let line = bytes.split(|byte| b"\n\r".contains(byte)).map(<[u8]>::len).max().unwrap();
                    assert!(error.line() <= 5 && error.column() <= line as u64 + 1, "{bytes:?}: {error}");
                    assert!(!error.message().contains(char::is_control), "{bytes:?}: {error}");
                }
            }
        }
    }
}

#[test]
fn a_column_that_the_header_calls_something_else_is_no_kind() {
    for text in ["source,target,weight\n0,1,0\n1,2,0.5\n", "a\tb\ttime\n0\t1\t1700000000000\n1\t2\t2\n"] {
        let graph = GraphFile::read(text.as_bytes()).unwrap().into_graph();
        assert_eq!((graph.targets(), graph.kinds()), (&[1, 2][..], &[1, 1][..]), "{text}");
    }
}

#[test]
fn only_a_mask_minds_what_the_column_of_kinds_holds() {
    let (every, masked) = (Settings::default(), Settings::default().with_mask(2));
    for (text, place) in [
        ("0 1 0.25\n", (1, 5)),
        ("0,1,50%\n", (1, 5)),
        ("0 1 -1 1700000000\n", (1, 5)),
        ("0 1 4294967296\n", (1, 5)),
        ("0 1 {'weight': 2}\n", (1, 5)),
        ("source,target,note,kind\n0,1,é,x\n", (2, 7)),
    ] {
        let read = GraphFile::read(text.as_bytes()).unwrap().into_graph();
        assert_eq!(read.counted(&every).unwrap(), graph(2, &[(0, 1, 1)]), "{text}");
        let Err(Error::File(error)) = read.counted(&masked) else { panic!("{text}") };
        assert_eq!((error.line(), error.column()), place, "{text}");
        assert!(error.message().contains("is not a kind"), "{error}");
    }
    let read = GraphFile::read("0 1 0 9\n1 2 2.0 9\n2 0 1 9\n".as_bytes()).unwrap().into_graph();
    assert_eq!(read.counted(&every).unwrap(), graph(3, &[(0, 1, 1), (1, 2, 1), (2, 0, 1)]));
    assert_eq!(read.counted(&masked).unwrap(), graph(3, &[(1, 2, 1)]));
}

#[test]
fn the_numbering_is_kept_in_every_format() {
    assert_reads("0x10 3\n", &graph(17, &[(16, 3, 1)]), 0);
    assert_reads("% sym unweighted\n% 1 3 3\n1 2\n", &graph(4, &[(1, 2, 1), (2, 1, 1)]), 0);
    assert_reads("p sp 4 1\na 3 1 6\n", &graph(4, &[(2, 0, 6)]), 1);
    assert_reads("#\n# GMT noon\n4 1 2\n6\n", &graph(7, &[(4, 1, 1), (4, 2, 1)]), 0);
    assert_refused("digraph { 0 -> 1 }", (1, 1), Unsupported, "`NamedGraph`");
}
