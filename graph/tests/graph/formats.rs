//! Adjacency lists and matrices, facts and DIMACS, and how each format is known.

use twinlane_graph::{FileErrorKind, Format, Remedy};

use crate::reading::{assert_edges, named, names, options, read, refusal};

#[test]
fn an_adjacency_list_is_known_by_its_name_or_its_stamp() {
    let (text, edges) = ("0 1 2\n1 2 0\n2 0 1\n", "0>1|0>2|1>2|1>0|2>0|2>1");
    for options in
        [named("g.adjlist"), named("a.b/G.ADJLIST.gz"), options().with_format(Format::AdjacencyList)]
    {
        assert_edges(text, &options, edges);
    }
    assert_edges(&format!("#save.py\n# GMT Thu Dec 31\n# \n{text}"), &named("g.txt"), edges);
    assert_edges(text, &named("g.adjlist").with_format(Format::EdgeList), "0>1|1>2|2>0");
}

#[test]
fn an_adjacency_list_reads_the_same_however_it_is_written() {
    for text in [
        "a b c\nb\nd\n",
        "a,b,c\nb,,\nd\n",
        "a\tb\tc\r\nd\r\n",
        "a: b, c\nb:\nd:\n",
        "a -> b,c\nd ->\n",
        "a b\nd\na c",
    ] {
        assert_edges(text, &named("g.adjlist"), "a>b|a>c");
        assert_eq!(read(text, &named("g.adjlist")).graph().node_count(), 4, "{text:?}");
    }
    assert_edges(
        "New York\tSan Jose\tLa Paz\nSan Jose\nLa Paz\n",
        &named("g.adjlist"),
        "New York>San Jose|New York>La Paz",
    );
    refusal("a 1\nb {'weight': 2}\n", &named("g.adjlist"), 2, "`write_adjlist`");
    let hub = String::from_iter((0..300_000).map(|node| format!("{node} ")));
    assert_eq!(read(&hub, &named("g.adjlist")).graph().edge_count(), 299_999);
}

#[test]
fn a_matrix_has_an_edge_for_each_entry_but_zero() {
    for text in
        [";a;b;c\na;0;1;0,5\nb;0;0;0\nc;;-2;0.0\n", ",a,b,c\na,False,True,True\nb,,,\nc,False,True,False\n"]
    {
        assert_edges(text, &options(), "a>b|a>c|c>b");
    }
    refusal(";a;b;c\na;0;1;0\nb;0;0;1\n", &options(), 1, "3 rows, but the file has 2");
    refusal(";a;b\na;0;1\nb;0\n", &options(), 3, "this row has 1");
    refusal(";a;b\na;0;1\nb;x;0\n", &options(), 3, "`x`");
    let matrix = options().with_format(Format::AdjacencyMatrix);
    refusal(";a;b\nb;0;1\na;0;0\n", &matrix, 2, "named as the columns are");

    let square = ",0,1\n0,0,3\n1,3,4\n";
    assert_eq!(refusal(square, &options(), 1, "may be an adjacency matrix").remedy(), Some(Remedy::Format));
    assert_edges(square, &matrix, "0>1|1>0|1>1");
    assert_edges(square, &options().with_format(Format::EdgeList), "0>3|3>4");
}

#[test]
fn facts_have_tabs_and_no_quotes_comments_or_header() {
    let text = "source\ttarget\n\"a\t#b, c\n#b, c\t50% d\textra\n";
    assert_edges(text, &named("Edge.facts"), "source>target|\"a>#b, c|#b, c>50% d");
    assert_edges("i1\ta\tb\n", &named("Call.facts").with_columns("2", "3"), "a>b");
    refusal("a\tb\nb c\n", &named("Edge.facts"), 2, "the target is missing");
}

#[test]
fn dimacs_has_arcs_or_edges_and_its_counts_hold() {
    assert_edges("c roads\np sp 4 2\nc\na 1 2 0\na 2 3 7\n", &options(), "1>2|2>3");
    assert_edges("p max 3 1\nn 1 s\nn 3 t\na 1 3 4\n", &options(), "1>3");
    assert_edges("p edge 3 2\ne 1 2\ne 3 2\n", &options(), "1>2|2>1|2>3|3>2");
    assert_eq!(names(&read("p sp 900000000 0\n", &options().with_roots(["0", "4"]))), ["4"]);
    for (text, line, words) in [
        ("p sp 3 2\na 1 2 1\n", 1, "cut short"),
        ("p sp 3 1\na 1 2 1\na 2 3 1\n", 3, "past the 1"),
        ("p sp 3 1\na 0 2 1\n", 2, "numbered from 1"),
        ("p edge 3 1\ne 1 4\n", 2, "out of range"),
        ("p sp 3 1\n1 2\n", 2, "out of place"),
        ("p cnf 3 1\n1 -2 0\n", 1, "`cnf` is not read"),
    ] {
        refusal(text, &options(), line, words);
    }
}

#[test]
fn words_that_start_a_format_may_be_nodes() {
    assert_edges("c p\np q\n", &options(), "c>p|p>q");
    assert_edges("graph theory {}\ntheory proof {}\n", &options(), "graph>theory|theory>proof");
}

#[test]
fn a_format_that_is_not_read_is_named() {
    for (text, format) in [
        ("<?xml version='1.0'?>\n<graphml>", "XML"),
        ("{\"directed\": true}", "JSON"),
        ("*Vertices 2\n1 a\n", "Pajek"),
        ("graph [\n  directed 1\n", "GML"),
    ] {
        assert_eq!(refusal(text, &options(), 1, format).kind(), FileErrorKind::Unsupported);
    }
}

#[test]
fn other_shapes_do_not_pass_for_edge_lists() {
    let matrix = "0 1 0 0\n0 0 1 0\n0 0 0 1\n0 0 0 0\n";
    for text in [matrix.to_owned(), matrix.replace(' ', ","), matrix.replace('0', "0.0e+00")] {
        refusal(&text, &options(), 1, "adjacency matrix");
        assert_edges(&text, &options().with_format(Format::AdjacencyMatrix), "0>1|1>2|2>3");
    }
    refusal("a b c\nb d e\nc f g\n", &options(), 1, "adjacency list");
    let from_r = "from to\n1 1 5\n2 5 6\n";
    refusal(from_r, &options(), 1, "one name short");
    assert_edges(from_r, &options().with_columns("2", "3"), "1>5|5>6");
}

#[test]
fn each_spelling_in_facts_is_a_symbol_of_its_own() {
    assert_edges("1\t01\n01\t2\n2\t007\n7\t9\n", &named("calls.facts"), "1>01|01>2|2>007|7>9");
}
