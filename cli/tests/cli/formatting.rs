//! `twinlane fmt`.

use std::fs;

use crate::support::Folder;

const UNTIDY: &str = "kernel k()workgroup(1){// Δ\nreturn;}";
const TIDY: &str = "kernel k() workgroup(1) { // Δ\n    return;\n}\n";

#[test]
fn check_shows_what_would_change_and_writes_nothing() {
    let folder = Folder::with(UNTIDY);
    let run = folder.twinlane("fmt --check k.lane");
    assert!(
        run.code == 1 && run.out.contains("\n+    return;\n") && run.err.contains("1 file would change"),
        "{run:?}"
    );
    assert_eq!(folder.read("k.lane"), UNTIDY.as_bytes());
    for arguments in ["fmt k.lane", "fmt --check k.lane"] {
        let run = folder.twinlane(arguments);
        assert_eq!((run.code, &*run.out, &*run.err), (0, "", ""));
        assert_eq!((folder.read("k.lane"), folder.file_count()), (TIDY.into(), 1));
    }
}

#[test]
fn standard_input_goes_to_standard_output() {
    for text in [UNTIDY, TIDY] {
        let run = Folder::with("").piped("fmt -", text);
        assert_eq!((run.code, &*run.out), (0, TIDY));
    }
}

#[test]
fn a_file_keeps_its_encoding_and_its_line_ends() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide =
        |text: &str, unit: fn(u16) -> [u8; 2]| Vec::from_iter(windows(text).encode_utf16().flat_map(unit));
    let forms =
        |text| [windows(text).into_bytes(), wide(text, u16::to_le_bytes), wide(text, u16::to_be_bytes)];
    let folder = Folder::with("");
    for (before, after) in forms(UNTIDY).into_iter().zip(forms(TIDY)) {
        folder.write("k.lane", before);
        assert_eq!((folder.twinlane("fmt k.lane").code, folder.read("k.lane")), (0, after));
    }
}

#[test]
fn a_faulty_file_stays_as_it_is_and_stops_no_other() {
    let folder = Folder::with(UNTIDY);
    let kept: [(&str, &[u8]); 4] = [
        ("broken.lane", b"kernel k()workgroup(1){ let x = ; }"),
        ("latin.lane", b"const  A = 1; // caf\xe9"),
        (".hidden.lane", UNTIDY.as_bytes()),
        ("notes.txt", UNTIDY.as_bytes()),
    ];
    kept.iter().for_each(|(name, bytes)| folder.write(name, bytes));
    fs::create_dir(folder.path("lib")).unwrap();
    folder.write("lib/deep.lane", UNTIDY);
    let run = folder.twinlane("fmt . missing.lane");
    for told in
        ["broken.lane:1:33", "latin.lane is not all UTF-8", "cannot read missing.lane", "3 files could not"]
    {
        assert!(run.code == 1 && run.err.contains(told), "{run:?}");
    }
    kept.iter().for_each(|(name, bytes)| assert_eq!(folder.read(name), *bytes));
    assert_eq!([folder.read("k.lane"), folder.read("lib/deep.lane")], [TIDY.as_bytes(); 2]);
}

#[cfg(unix)]
#[test]
fn a_link_stays_one_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with(UNTIDY);
    fs::set_permissions(folder.path("k.lane"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("k.lane", folder.path("link.lane")).unwrap();
    assert_eq!(folder.twinlane("fmt link.lane").code, 0);
    assert!(folder.path("link.lane").is_symlink() && folder.read("k.lane") == TIDY.as_bytes());
    assert_eq!(folder.path("k.lane").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
