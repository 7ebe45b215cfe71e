//! Each kind of text file as people save it, by name and on standard input.

use crate::support::{Folder, SAXPY};

const KERNEL: &str =
    "// café\nkernel k(a: read_write u32[]) workgroup(1) {\n    a[0] = 1; // one\n    a[1] = 2;\n}\n";

/// A command with `FILE` in it, a file's name and text, and a part of the right output.
const FILES: [(&str, &str, &str, &str); 4] = [
    ("run FILE --backend reference --in a=0,0,7", "K.LANE", KERNEL, "a = [1, 2, 7]\n"),
    ("run k.lane --backend reference --in a=@FILE", "A.CSV", "# café\n1, 2\n3, 4\n", "a = [1, 2, 3, 4]\n"),
    ("graph reach FILE --backend reference --source 1", "G.EDGES", "# café\n0 1\n1 2\n", "1\n2\n"),
    (
        "graph reach FILE --backend reference --source 2",
        "G.MTX",
        "%%MatrixMarket matrix coordinate pattern general\n% café\n3 3 2\n1 2\n2 3\n",
        "2\n3\n",
    ),
];

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

fn readable_forms(text: &str) -> [Vec<u8>; 7] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        text.trim_end().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace("    ", "\t").replace("1 ", "1\t").into(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        windows.into(),
    ]
}

#[test]
fn each_form_gives_the_clean_files_result() {
    let folder = Folder::echoing("u32");
    for (command, name, text, result) in FILES {
        for bytes in readable_forms(text) {
            folder.write(name, &bytes);
            assert_eq!(folder.twinlane(&command.replace("FILE", name)).ok(), result, "{bytes:?}");
            assert_eq!(folder.piped(&command.replace("FILE", "-"), &bytes).ok(), result, "{bytes:?}");
        }
    }
}

#[test]
fn each_form_has_its_fault_in_the_same_place() {
    for bytes in readable_forms(&KERNEL.replace("a[1] = 2", "\na[1] = b")) {
        Folder::with("").piped("check -", bytes).refused(1, "<stdin>:5:8");
    }
}

#[test]
fn an_encoding_that_would_be_a_guess_is_named() {
    let folder = Folder::echoing("u32");
    for (command, _, text, result) in FILES {
        let read = |bytes: Vec<u8>| folder.piped(&command.replace("FILE", "-"), bytes);
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            read(utf16(text, order)).refused(1, "UTF-16 with no byte-order mark");
        }
        let latin = read(text.chars().map(|character| character as u8).collect());
        assert_eq!(latin.ok(), result, "a comment may hold any bytes");
    }
    folder.piped("check -", b"kernel `// caf\xe9`").refused(1, "<stdin>:1:15: this character is not UTF-8");
    folder.piped("check -", b"\xff\xfe/\0/\0\n\0k").refused(1, "<stdin>:2:1: the UTF-16 is damaged");
    folder.piped("check -", b"\xff\xfe\0\0k\0\0\0").refused(1, "UTF-32");
}

#[test]
fn standard_input_is_read_once_and_a_result_can_be_piped() {
    let folder = Folder::with(SAXPY);
    for arguments in ["run - --in x=@-", "run k.lane --in x=@- --in y=@-", "diff - - --target ir"] {
        folder.piped(arguments, SAXPY).refused(2, "only once");
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("/dev/stdin", folder.path("link")).unwrap();
        for name in ["/dev/stdin", "/dev/fd/0", "link"] {
            folder.piped(&format!("run k.lane --in x=@{name} --in y=@-"), "1").refused(2, "only once");
        }
        folder.piped("run /dev/stdin --in x=@link", SAXPY).refused(2, "only once");
        std::fs::remove_file(folder.path("link")).unwrap();
    }
    let run = "run k.lane --backend reference --in x=@- --in y=10,20 --in a=2 --out y=-";
    assert_eq!(folder.piped(run, "1 2").ok(), "12.0\n24.0\n");
    folder.piped(&format!("{run} --json"), "1 2").refused(2, "both write to standard output");
    assert!(folder.twinlane("emit k.lane --target ptx -o -").ok().contains(".entry saxpy"));
    assert_eq!(folder.file_count(), 1);
}
