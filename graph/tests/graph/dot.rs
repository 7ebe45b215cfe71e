//! DOT. The edges of `GRAPHS` are those that Graphviz 2.43 finds.

use twinlane_graph::{FileErrorKind, NamedGraph};

use crate::reading::{assert_edges, named, names, options, read, refusal};

const GRAPHS: [(&str, &str); 13] = [
    ("digraph { a -> b -> c; a -> b }", "a>b|b>c|a>b"),
    ("/* x */ STRICT DiGraph \"g\" {\n// y -> z\n# 1 file\na -> b a -> b }", "a>b"),
    ("digraph { a -> {b c} -> d }", "a>b|a>c|b>d|c>d"),
    ("digraph { a, b -> c, d }", "a>c|a>d|b>c|b>d"),
    ("digraph { subgraph s { a -> b } -> c }", "a>b|a>c|b>c"),
    ("digraph { subgraph s { a } x -> subgraph s { b } }", "x>a|x>b"),
    ("digraph { a:p:n -> b:\"q\" [label=\"c -> d\", w=1; x=-.5][y=z] }", "a>b"),
    ("digraph { rankdir=LR; node [shape=box] edge [a=b] graph [c=d] nodes -> edges }", "nodes>edges"),
    ("digraph { a [label=<<b>x</b> y<br/>>]; a -> <b>; c [label=<z>] \"a\" -> é }", "a>b|a>é"),
    ("digraph { \"a\" + \"b\" -> \"c\\\"d\\\ne\" -> \"f\\\\\" }", "ab>c\"de|c\"de>f\\\\"),
    ("digraph { 7 -> 007 -> 7.0 -> -7 }", "7>007|007>7.0|7.0>-7"),
    ("digraph { a -> b [dir=none, style=dotted] }", "a>b"),
    ("digraph {}", ""),
];

#[test]
fn statements_make_the_edges_that_they_do_in_graphviz() {
    for (text, edges) in GRAPHS {
        assert_edges(text, &options(), edges);
    }
    assert_edges("graph { a -- b -- b }", &options(), "a>b|b>a|b>b");
    assert_edges("strict graph { a -- b -- a }", &options(), "a>b|b>a");
    assert_eq!(names(&read("digraph { b [label=c]; a }", &options())), ["b", "a"]);
}

#[test]
fn only_an_id_must_be_utf_8() {
    let graph = NamedGraph::read(&b"digraph { a -> b [label=\"caf\xe9\"] }"[..]).unwrap();
    assert_eq!(names(&graph), ["a", "b"]);
    assert!(NamedGraph::read(&b"digraph { a -> caf\xe9 }"[..]).unwrap_err().message().contains("UTF-8"));
}

#[test]
fn a_fault_is_refused_with_its_line() {
    for (text, line, words) in [
        ("digraph {\na -> b;\n", 3, "cut short"),
        ("digraph {\na -- b }", 2, "needs a `graph`"),
        ("graph {\na -> b }", 2, "needs a `digraph`"),
        ("digraph {\na -> ; }", 2, "no node to end at"),
        ("digraph {\n-> a }", 2, "no node before it"),
        ("digraph {\na -> \"b }\n", 2, "not closed"),
        ("digraph { a }\ndigraph { b }", 2, "one graph"),
        ("a -> b", 1, "`digraph {`"),
    ] {
        refusal(text, &named("g.dot"), line, words);
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for (text, _) in GRAPHS {
        for end in 0..text.len() {
            assert!(NamedGraph::read_with(&text.as_bytes()[..end], &named("g.gv")).is_err(), "{text}: {end}");
        }
    }
}

#[test]
fn depth_is_no_limit_and_a_small_file_cannot_claim_much_memory() {
    let (opened, closed) = ("{".repeat(50_000), "}".repeat(50_000));
    assert_edges(&format!("digraph {{ a -> {opened} b {closed} }}"), &options(), "a>b");
    let many = String::from_iter((0..3000).map(|node| format!("n{node} ")));
    let error = refusal(&format!("digraph {{ {{{many}}} -> {{{many}}} }}"), &options(), 1, "too many");
    assert_eq!(error.kind(), FileErrorKind::TooLarge);
}

#[test]
fn an_invisible_edge_only_steers_the_layout() {
    for (body, edges) in [
        (
            r#"entry:s -> body:n [style="solid,bold"]; entry:s -> exit:n [style="invis",constraint=true];"#,
            "entry>body",
        ),
        ("a -> b -> c [color=red][style=invis] d -> e", "d>e"),
        ("a -> { b -> c } -> d [style=invis]", "b>c"),
        ("a -> b; { edge [style=invis]; b -> c; { c -> d } d -> e [style=bold] } e -> f", "a>b|d>e|e>f"),
        ("node [style=invis] a [style=invis] a -> b [label=invis]", "a>b"),
    ] {
        assert_edges(&format!("digraph {{ {body} }}"), &options(), edges);
    }
}
