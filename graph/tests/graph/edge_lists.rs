//! What the comments and the header of an edge list say, and the lists that can be read in two ways.

use twinlane_graph::{FileErrorKind, Format, Remedy};

use crate::reading::{assert_edges, options, read, refusal};

#[test]
fn a_comment_or_an_option_makes_edges_lead_back() {
    for comment in [
        "# Undirected graph: pair.txt",
        "# Undirected graph (each unordered pair of nodes is saved once)",
        "#UNDIRECTED",
        "# This is an undirected network",
        "# Type: undirected",
        "# directed: false",
        "% sym unweighted",
        "%sym",
    ] {
        assert_edges(&format!("{comment}\n1 2\n2 2\n"), &options(), "1>2|2>1|2>2");
    }
    for comment in
        ["# Directed graph", "% asym positive", "# not undirected", "# undirected edges come twice"]
    {
        let text = format!("{comment}\n1 2\n");
        assert_edges(&text, &options(), "1>2");
        assert_edges(&text, &options().with_undirected(true), "1>2|2>1");
    }
    assert_edges("# Undirected graph\n1 2\n2 1\n", &options(), "1>2|2>1");
    let error = refusal("% bip unweighted\n1 2\n", &options(), 1, "number different nodes");
    assert_eq!(error.kind(), FileErrorKind::Unsupported);
}

#[test]
fn a_list_must_have_the_edges_that_it_states() {
    for (text, line) in [
        ("# Nodes: 4 Edges: 3\n0 1\n1 2\n", 1),
        ("# Nodes: 4\n# Edges: 3\na b\nb c\n", 2),
        ("# Edges: 1,000\n0 1\n", 1),
        ("% sym unweighted\n% 3 4 4\n1 2\n2 3\n", 2),
        ("# Undirected graph\n# Nodes: 4 Edges: 3\n0 1\n1 0\n1 2\n2 1\n", 2),
    ] {
        assert_eq!(refusal(text, &options(), line, "cut short").kind(), FileErrorKind::Inconsistent);
    }
    assert_edges("# Undirected graph\n# Nodes: 2 Edges: 1\n0 1\n1 0\n", &options(), "0>1|1>0");
    assert_edges("# Edges: 3 is a call, 4 an import\n0 1 3\n", &options(), "0>1");
}

#[test]
fn a_header_shows_the_columns() {
    for text in [
        "edge_id,caller,callee\n7,0,1\n8,1,2\n",
        "to\t\tfrom\n1 0\n2 1\n",
        "callee;caller\n1;0\n2;1\n",
        "time,dst_ip,src_ip\n5,1,0\n6,2,1\n",
        "weight,node1,node2\n9,0,1\n9,1,2\n",
        "package,needs,weight\n0,1,2\n1,2,0\n",
        ",a,b\n0,0,1\n1,1,2\n",
        "\"from\" \"to\"\n\"1\" 0 1\n\"2\" 1 2\n",
        "Calls in May\n\nsource,target\n0,1\n1,2\n",
        "# target source\n1 0\n2 1\n",
        "source,target\n0,1\nsource,target\n1,2\n",
    ] {
        assert_edges(text, &options(), "0>1|1>2");
    }
    assert_edges("source,target,weight\nsource,target,1\n", &options(), "source>target");
}

#[test]
fn gephi_gives_each_edge_its_direction() {
    let text = "Source,Target,Type,Id,Label,Weight\na,b,Undirected,0,,1.0\nb,c,Directed,1,x,0.0\n";
    assert_edges(text, &options(), "a>b|b>a|b>c");
}

#[test]
fn options_pick_the_columns_and_the_separator() {
    let text = "n,Foo,bar,bits\n7,a,b,4\n8,b,c,2\n";
    assert_edges(text, &options().with_columns("bar", "foo"), "b>a|c>b");
    let picked = options().with_columns("2", "3").with_kind_column("bits");
    assert_edges(text, &picked, "a>b|b>c");
    assert_eq!(read(text, &picked).graph().kinds(), [4, 2]);
    assert_edges("0,1\n5,6\n", &options().with_header(true), "5>6");
    assert_edges("from,to\nto,c\n", &options().with_header(false), "from>to|to>c");
    assert_edges("a b:c\nc:d,e\n", &options().with_separator(b':'), "a b>c|c>d,e");
    refusal(text, &options().with_columns("foo", "baz"), 1, "no column `baz`: the header has `n`, `Foo`");
    refusal("0 1\n", &options().with_columns("1", "3"), 1, "the columns are 1 to 2");
    refusal("0 1\n", &options().with_columns("1", "1"), 1, "the same column");
}

#[test]
fn a_list_with_two_readings_is_refused_and_the_remedy_settles_it() {
    use Remedy::{Columns, Header};
    for (text, remedy, settled) in [
        ("id,foo,bar\n7,0,1\n8,1,2\n", Columns, "0>1|1>2"),
        ("seq,foo,value\n7,0,1\n8,1,2\n", Columns, "0>1|1>2"),
        ("e1 a b\ne2 b c\ne2 c a\n", Columns, "a>b|b>c|c>a"),
        ("source,sink\nsource,a\n", Header, "source>sink|source>a"),
        ("source,sink,5\nsource,a,1\n", Header, "source>sink|source>a"),
        ("package,needs\na,b\n", Header, "package>needs|a>b"),
        ("0 1 2 3\n1 2\n2 3\n3 0\n", Remedy::Format, "0>1|0>2|0>3|1>2|2>3|3>0"),
        ("a b c\nb c\n", Remedy::Format, "a>b|a>c|b>c"),
        ("0: 1 2\n1: 2\n", Remedy::Format, "0>1|0>2|1>2"),
        (
            "0x100000000 0x1 0x200000000\n0x200000000 0x1\n",
            Remedy::Format,
            "0x100000000>0x1|0x100000000>0x200000000|0x200000000>0x1",
        ),
    ] {
        assert_eq!(refusal(text, &options(), 1, "").remedy(), Some(remedy), "{text:?}");
        let options = match remedy {
            Columns => options().with_columns("2", "3"),
            Header => options().with_header(false),
            _ => options().with_format(Format::AdjacencyList),
        };
        assert_edges(text, &options, settled);
    }
    refusal("Id,Label\n0,a\n1,b\n", &options(), 1, "does not say which");
}

#[test]
fn a_name_that_the_separator_cuts_is_refused() {
    refusal("Rome Oslo {}\nRome New York {}\n", &options(), 2, "`York` may be part of a name");
    refusal("Rome Oslo 2\nRome New York 3\n", &options(), 2, "`York` may be part of a name");
    refusal("from,to\nAnn,Bob\nAnn,Lee, Jo\n", &options(), 3, "past the header's last column");
    refusal("(0, 1) (0, 2) {}\n", &options(), 1, "part of a name");
    assert_edges("a b\na c calls\n", &options().with_format(Format::EdgeList), "a>b|a>c");
    assert_edges("a b calls\na c imports\n", &options(), "a>b|a>c");
}
