//! Bytes as lines and cells.

use std::io::{self, Read, Write};

use flate2::write::GzEncoder;
use twinlane_tables::{Error, ErrorKind, Place, Reader, Separator, read_all};

/// Gives a byte at a time, so that every line end and character is cut in two.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(1).read(buffer)
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Each line as its cells in angle brackets, and then its comment.
fn rows(bytes: impl Read) -> Result<Vec<String>, Error> {
    let mut reader = Reader::new(bytes)?;
    reader.set_comment_marks(b"#%");
    reader.limit_lines(1 << 20);
    let mut rows = Vec::new();
    while reader.advance()? {
        let row = reader.row(Separator::of(reader.line().data))?;
        let cells = row.cells().flat_map(|cell| [b"<", cell.bytes, b">"]);
        rows.push(String::from_utf8_lossy(&Vec::from_iter(cells.chain([row.line.comment])).concat()).into());
    }
    Ok(rows)
}

#[test]
fn each_way_to_save_a_text_gives_its_lines() {
    let text = "# é\n\na,1\nb,2\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let forms: [Vec<u8>; 6] = [
        text.into(),
        text.trim_end().into(),
        text.replace('\n', "\r").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
    ];
    for plain in forms {
        let (head, tail) = plain.split_at(7);
        for bytes in [gzip(&plain), [gzip(head), gzip(tail)].concat(), plain.clone()] {
            assert_eq!(rows(&bytes[..]).unwrap(), ["# é", "", "<a><1>", "<b><2>"]);
            assert_eq!(rows(Trickle(&bytes)), rows(&bytes[..]));
            assert_eq!(read_all(Trickle(&bytes)).unwrap().trim_ascii_end(), text.trim_end().as_bytes());
        }
    }
}

#[test]
fn a_line_is_split_by_its_strongest_separator() {
    for (line, cells) in [
        ("  1 2   3 ", "<1><2><3>"),
        ("1,5\t2;3", "<1,5><2;3>"),
        ("1,5; 2,25", "<1,5><2,25>"),
        ("a b, c|d", "<a b><c|d>"),
        ("1|2", "<1><2>"),
        ("\t1,\t2", "<1><2>"),
        ("1\t\t2\t", "<1><><2><>"),
        (",1,,", "<><1><><>"),
        ("0 1;", "<0><1;>"),
        ("0 1 {'a': 1, 'b': 2}", "<0><1><{'a':><1,><'b':><2}>"),
        ("\"a;b\" , \"c \"\"d\"\"\",\"\"", "<a;b><c \"d\"><>"),
        ("\"a, b\" \"\" c", "<a, b><><c>"),
        ("1,\"a\r\n\r\n# b\",2", "<1><a\n\n# b><2>"),
        ("\"1\"2,5\" disk", "<\"1\"2><5\" disk>"),
    ] {
        assert_eq!(rows(line.as_bytes()).unwrap(), [cells], "{line}");
    }
}

#[test]
fn a_mark_within_a_cell_starts_no_comment() {
    for (line, parts) in [
        (" %a, \"b", "%a, \"b"),
        ("\"# a, b\",,", "# a, b\",,"),
        ("0 1#a", "<0><1>#a"),
        ("0,0x6% a", "<0><0x6>% a"),
        ("0,1 #a", "<0><1>#a"),
        ("a b #c", "<a><b>#c"),
        ("a,b # c", "<a><b># c"),
        ("#N/A,1", "<#N/A><1>"),
        ("0,50%", "<0><50%>"),
        ("0,1,#ff0000", "<0><1><#ff0000>"),
        ("C# a%20b", "<C#><a%20b>"),
        ("Node #5,\"a # b\"", "<Node #5><a # b>"),
        ("\"#a\",\"#b\"", "<#a><#b>"),
    ] {
        assert_eq!(rows(line.as_bytes()).unwrap(), [parts], "{line}");
    }
}

#[test]
fn where_cells_may_start_with_a_mark_a_comment_needs_a_blank() {
    let mut reader = Reader::of_text(b"#a,b\n#a,b # c\n###\n1\t#2\n1 ### 3\n# a\n#\n## Notes\n\"#a\",,");
    reader.set_comment_marks(b"#");
    reader.allow_marked_cells_from(2);
    for data in ["", "#a,b ", "###", "1\t#2", "1 ### 3", "", "", "", "\"#a\",,"] {
        assert!(reader.advance().unwrap());
        assert_eq!(String::from_utf8_lossy(reader.line().data), data);
    }
}

#[test]
fn cells_keep_their_bytes_and_know_their_place() {
    let mut reader = Reader::new(&b"\n\xc3\xa9, \"a\nb\",\xe8,\xb5\n\"x\ty\n"[..]).unwrap();
    assert!(reader.advance().unwrap() && reader.line().is_blank() && reader.advance().unwrap());
    let row = reader.row(Separator::COMMA).unwrap();
    let places = [0, 1, 2, 3, 4].map(|index| row.cell(index).place()).map(|at| (at.line, at.column));
    assert_eq!(places, [(2, 1), (2, 4), (3, 4), (3, 6), (3, 7)]);
    assert_eq!([row.cell(2).bytes, row.cell(3).bytes], [b"\xe8", b"\xb5"]);
    assert!(row.cell(2).text().unwrap_err().to_string().starts_with("3:4: `\\xe8` is damaged or not UTF-8"));
    assert_eq!(reader.row(Separator::COMMA).unwrap().len(), 4);

    reader.set_quoting(false);
    assert!(reader.advance().unwrap());
    let row = reader.row(Separator::TAB).unwrap();
    assert_eq!((row.line.number, row.cell(0).bytes, row.len()), (4, &b"\"x"[..], 2));
}

#[test]
fn a_fault_has_its_place_and_its_cause() {
    let packed = gzip(b"1\n2\n");
    let rows_of_faults: [(&[u8], _, _, _); 5] = [
        (b"1\n0,\"1\n2\n", (2, 3), ErrorKind::Syntax, "not closed"),
        (b"0 \"1\n2\"\n", (1, 3), ErrorKind::Syntax, "not closed"),
        (b"#\0\n\x001\0", (2, 1), ErrorKind::NotText, "UTF-16 with no byte-order mark"),
        (&packed[..packed.len() - 3], (3, 1), ErrorKind::Io(io::ErrorKind::UnexpectedEof), "gzip"),
        (&vec![b'1'; (1 << 20) + 1], (1, 1), ErrorKind::Syntax, "over 1 MiB"),
    ];
    for (bytes, (line, column), kind, words) in rows_of_faults {
        let error = rows(bytes).unwrap_err();
        assert_eq!((error.place, error.kind), (Place { line, column }, kind), "{error}");
        assert!(error.message.contains(words), "{error}");
    }
    assert!(rows(b"0,\"".chain(io::repeat(b'\n'))).unwrap_err().message.contains("not closed"));
}

#[test]
fn a_separator_can_be_stated() {
    for separator in [Separator::Blanks, Separator::TAB, Separator::SEMICOLON, Separator::Byte(b':')] {
        assert_eq!(separator.to_string().parse(), Ok(separator));
    }
    assert!(["", "x", "\"", ";;"].iter().all(|text| text.parse::<Separator>().is_err()));
    assert_eq!(Separator::hinted(b"sep=;"), Some(Separator::SEMICOLON));
    assert_eq!(Separator::hinted(b"sep=1"), None);
}
