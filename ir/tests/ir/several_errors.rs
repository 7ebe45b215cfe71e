//! Suggestions, and errors that hold several faults.

use twinlane_ir::{Error, ErrorKind, Expr, Node};

use crate::support::{built, check, kernel};

/// `§` marks each fault. There must be no other.
#[track_caller]
fn assert_faults(marked: &str) -> Error {
    let mut places = Vec::new();
    for (line, text) in (1..).zip(marked.trim_start_matches('\u{feff}').lines()) {
        let marks = text.chars().enumerate().filter(|&(_, c)| c == '§');
        places.extend(marks.enumerate().map(|(earlier, (at, _))| (line, at - earlier + 1)));
    }
    let error = check(&marked.replace('§', "")).unwrap_err();
    let found: Vec<_> = error.faults().filter_map(|fault| fault.line_and_column()).collect();
    assert_eq!(found, places, "{marked}\n{error}");
    let each: Vec<String> = error.faults().map(|fault| fault.to_string()).collect();
    assert_eq!(error.to_string(), each.join("\n\nerror: "));
    error
}

#[test]
fn the_parser_goes_on_at_the_next_statement() {
    for body in [
        "let x = §; let y = 1 + §*; out[0] = 1;",
        "let x = 1\n§let y = 2\n§let z = §;",
        "if n > §{\n out[0] = §;\n} else {\n out[1] = 1 §1;\n}",
        "if n > 0 { } else if §) {\n} else { §) }",
        "if n > 0\n §out[0] = 1;\n} else {\n out[0] = §;\n}",
        "if n > 0 {} else §return;\nlet x = §;",
        "for §(i = 0; i < n; i++) {\n out[i] = §;\n}",
        "let x = if n > 0 { 1 §2 } else { 2 };\nvar t: §[u32; 4];",
        "let x = min(1,\n §;\nlet y = §#;",
        "whle §n > 0 {\n break;\n}\nlet gid = §; let y = gid;",
        "let x = §;\nif n > 0 {",
        "region §\"open {\n let x = ;\n}",
    ] {
        assert_faults(&kernel(body));
    }
    assert_faults(
        "kernel k(a: §red u32[]) workgroup(1) {\n let x = gid.x §1;\n}\ntest \"t\" §3 { a = §; a = 1 §}",
    );
    for tests in [
        "test \"t\" {\n a = [1];\n§test \"u\" { a = [1]; }",
        "test \"t {\n a = [1];\n}\ntest \"§u\" {\n a = [1];\n}",
        "test \"t\" { expect out0§..2] = [1; 2]; a = §; }",
    ] {
        assert_faults(&format!("{}\n{tests}", kernel("")));
    }
    assert_faults("kernel k() workgroup(1) {\n if true {\n}\n§test \"t\" { a = §; }");
}

#[test]
fn the_verifier_reports_each_fault_and_none_that_follows_from_one() {
    for body in [
        "out[0] = §0.5; f[0] = §n; §break;",
        "let x = §y; let z = x + 1; f[0] = z; f[1] = x; out[0] = §true;",
        "let n = §y; f[0] = n;",
        "if true { let n = §y; } f[0] = §n;",
        "out[0] = §typo; out[1] = typo; typo = 1;",
        "§a[0] = 1; a[1] = 2; atomic_add(a[2], 3);",
        "if §n { out[0] = §1.5; } else if §1 { §continue; } else { §n = 1; }",
        "for i in 0..§m { f[0] = i; break; } while §n { continue; }",
        "if true { §shared t: u32[1]; t[0] = 1; } var §p: u32[0]; p[0] = 1;",
        "return; §grid_barrier(); grid_barrier(); all_reduce(§gone, sum);",
        "if lid.x > 0 { §barrier(); barrier(); } if gid.x > 0 { §barrier(); }",
    ] {
        assert_faults(&kernel(body));
    }
    assert_faults(&kernel(&("if n > 0 {} else ".repeat(9) + "if §1 {} else if §2 {} else { f[0] = §n; }")));
    assert_faults("kernel §k(§p: u8, §o: output u32[], q: output u32[§m]) workgroup(0) { o[p] = §1.5; }");
}

#[test]
fn a_built_program_has_its_faults_in_the_order_of_its_statements() {
    let (last, first) = (Node::break_loop(), Node::store("out", Expr::u32(0), Expr::f32(1.0)));
    let error = built(vec![first, last]).verify().unwrap_err();
    assert_eq!(
        Vec::from_iter(error.faults().map(|fault| fault.kind())),
        [ErrorKind::Type, ErrorKind::Placement]
    );
}

#[test]
fn there_are_twenty_at_most() {
    for statement in ["break;\n", "let x = ;\n"] {
        for (count, says_more) in [(20, false), (21, true), (100_000, true)] {
            let error = check(&kernel(&statement.repeat(count))).unwrap_err();
            let lines = error.faults().map(|fault| fault.line_and_column().unwrap().0);
            assert_eq!(Vec::from_iter(lines), Vec::from_iter(2..22));
            let shown = error.to_string();
            assert_eq!((shown.matches("-->").count(), shown.ends_with("the first 20")), (20, says_more));
        }
    }
}

#[test]
fn a_file_saved_on_windows_has_the_same_places() {
    let text =
        "\u{feff}kernel k(§o: output u32[]) workgroup(1) {\r\n\to[0] = §é; // é\r\n\r\n\t\t§break;\r\n}\r\n";
    let shown = assert_faults(text).to_string();
    let lines: Vec<&str> = shown.lines().collect();
    let line = lines.iter().position(|line| line.ends_with("break;")).unwrap();
    assert_eq!(lines[line].find('b'), lines[line + 1].find('^'), "{shown}");
    assert_eq!(check(&text.replace('§', "").replace("\r\n", "\r")).unwrap_err().to_string(), shown);
    assert!(shown.contains("k.lane:4:3") && !shown.contains(['\r', '\u{feff}']), "{shown}");
}

#[test]
fn the_nearest_name_is_suggested() {
    let test = |text| format!("{}\n{text}", kernel(""));
    for (text, meant) in [
        (kernel("let total = 1; let x = totla;"), Some("total")),
        (kernel("let x = N;"), Some("n")),
        (kernel("let outs = 1; ouy[0] = 1;"), Some("out")),
        (kernel("let outs = 1; let x = outt;"), Some("outs")),
        (kernel("if true { let total = 1; } let x = totl;"), None),
        (kernel("let x = m;"), None),
        (kernel("let x = subgroup_lan;"), Some("subgroup_lane")),
        (kernel("let x = gid_y;"), Some("gid.y")),
        (kernel("let x = gdi.x;"), Some("gid")),
        (kernel("let x = ::workgroup_sise.x;"), Some("workgroup_size")),
        (kernel("let x = sqr(2.0);"), Some("sqrt")),
        (kernel("atomicAdd(out[0], 1);"), Some("atomic_add")),
        (kernel("let x: F32 = 1;"), Some("f32")),
        (kernel("retrun;"), Some("return")),
        (kernel("lett x = 1;"), Some("let")),
        (kernel("if true {} esle {}"), Some("else")),
        (kernel("regoin \"r\" {}"), Some("region")),
        (kernel("for i in 0..4 stpe 2 {}"), Some("step")),
        (kernel("all_reduce(out, summ);"), Some("sum")),
        ("kernel k(a: readwrite u32[]) workgroup(1) {}".to_owned(), Some("read_write")),
        ("kernel k() workgroup(1) thread(1) {}".to_owned(), Some("threads")),
        ("kernel k(rows: u32) workgroup(1) threads(row) {}".to_owned(), Some("rows")),
        ("kernel k(input: read u32[], o: output u32[len(inptu)]) workgroup(1) {}".to_owned(), Some("input")),
        (test("tset \"t\" {}"), Some("test")),
        (test("test \"t\" gird(1) {}"), Some("grid")),
        (test("test \"t\" { exepct out = [1]; }"), Some("expect")),
        (test("test \"t\" { expect eror \"x\"; }"), Some("error")),
        (test("test \"t\" { expect out = refrence; }"), Some("reference")),
        (test("test \"t\" { expect f = [1.0] withn 1 ulp; }"), Some("within")),
    ] {
        let message = check(&text).unwrap_err().message();
        let suggested = message.split_once("did you mean `").and_then(|(_, rest)| rest.strip_suffix("`?"));
        assert_eq!(suggested, meant, "{text}\n{message}");
    }
}
