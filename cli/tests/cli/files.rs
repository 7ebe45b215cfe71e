//! Data files, in and out.

use crate::support::Folder;

/// A version 1.0 file, as NumPy's description of the format lays it out.
fn npy(descr: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

#[test]
fn every_type_goes_through_every_kind_of_file() {
    let rows: [(_, _, _, &[u8], &[u8]); 13] = [
        ("bool", "true", "|b1", &[1, 0, 0, 0], &[1]),
        ("u8", "255", "|u1", &[0xff], &[]),
        ("i8", "-2", "|i1", &[0xfe], &[]),
        ("u16", "258", "<u2", &[2, 1], &[]),
        ("i16", "-2", "<i2", &[0xfe, 0xff], &[]),
        ("u32", "258", "<u4", &258u32.to_le_bytes(), &[]),
        ("i32", "-2", "<i4", &(-2i32).to_le_bytes(), &[]),
        ("u64", "18446744073709551614", "<u8", &(u64::MAX - 1).to_le_bytes(), &[]),
        ("i64", "-2", "<i8", &(-2i64).to_le_bytes(), &[]),
        ("f16", "1.5", "<f2", &[0, 0x3e], &[]),
        ("bf16", "1.5", "<f4", &[0xc0, 0x3f], &1.5f32.to_le_bytes()),
        ("f32", "0.1", "<f4", &0.1f32.to_le_bytes(), &[]),
        ("f64", "0.1", "<f8", &0.1f64.to_le_bytes(), &[]),
    ];
    for (ty, value, descr, raw, in_npy) in rows {
        let in_npy = if in_npy.is_empty() { raw } else { in_npy };
        let folder = Folder::echoing(ty);
        let printed =
            folder.run(&format!("--in a={value},{value} --out a=a.bin --out a=a.npy --out a=a.txt")).ok();
        assert_eq!(printed, format!("a = [{value}, {value}]\n"));
        assert_eq!(folder.read("a.bin"), raw.repeat(2), "{ty}");
        let written = folder.read("a.npy");
        let (header, data) = written.split_at(10 + usize::from(written[8]));
        assert!(String::from_utf8_lossy(header).contains(&format!("'{descr}'")), "{ty}");
        assert_eq!(data, in_npy.repeat(2), "{ty}");

        let reversed: Vec<u8> = in_npy.iter().rev().copied().collect();
        folder.write(
            "big.NPY",
            npy(&format!("'{}'", descr.replace('<', ">")), false, "(2,)", &reversed.repeat(2)),
        );
        for file in ["a.bin", "a.npy", "a.txt", "big.NPY"] {
            assert_eq!(folder.run(&format!("--in a=@{file}")).ok(), printed, "{file}");
        }
    }
}

#[test]
fn an_array_of_any_shape_is_read_by_rows() {
    let rows: [(bool, &str, &[u8]); 4] = [
        (false, "(2, 2)", &[1, 2, 3, 4]),
        (true, "(1, 2)", &[1, 2]),
        (false, "()", &[1]),
        (false, "(0,)", &[]),
    ];
    for (is_fortran, shape, data) in rows {
        let folder = Folder::echoing("u8");
        folder.write("a.npy", npy("'|u1'", is_fortran, shape, data));
        assert_eq!(folder.run("--in a=@a.npy").ok(), format!("a = {data:?}\n"));
    }
}

#[test]
fn each_version_of_npy_is_read_also_from_standard_input() {
    let first = npy("'>u2'", false, "(1, 2)", &[1, 2, 0, 3]);
    // Versions 2 and 3 give the header's length in four bytes.
    let later = |version| [&first[..6], &[version, 0, 0x76, 0, 0, 0], &first[10..]].concat();
    for file in [later(2), later(3), first.clone()] {
        let run = Folder::echoing("u16").piped("run k.lane --backend reference --in a=@-", file);
        assert_eq!(run.ok(), "a = [258, 3]\n");
    }
}

#[test]
fn a_file_that_does_not_hold_the_type_is_refused() {
    let rows = [
        ("a.npy", npy("'<f4'", false, "(1,)", &[0; 4]), "astype('uint32')"),
        ("a.npy", npy("'<u8'", false, "(1,)", &[0; 8]), "'<u8'"),
        ("a.npy", npy("[('x', '<u4')]", false, "(1,)", &[0; 4]), "records"),
        ("a.npy", npy("'<u4'", true, "(2, 2)", &[0; 16]), "Fortran order"),
        ("a.npy", npy("'<u4'", false, "(2,)", &[0; 7]), "promises 2 elements"),
        ("a.npy", npy("'<u4'", false, "(1,)", &[0; 8]), "8 bytes follow"),
        ("a.npy", npy("'<u4'", false, "(4294967296, 4294967296)", &[]), "too large"),
        ("a.npy", npy("'<u4'", false, "(1,)", &[])[..20].to_vec(), "cut short"),
        ("a.npy", b"1, 2".to_vec(), "not a NumPy file"),
        ("a.bin", npy("'<u4'", false, "(1,)", &[0; 4]), "must end in .npy"),
        ("a.npy", npy("'<i4'", false, "(1,)", &[0; 4]), "'<i4'"),
        ("a.txt", npy("'<f4'", false, "(1,)", &[0; 4]), "astype('uint32')"),
        ("a.npy", b"PK\x03\x04".to_vec(), ".npz"),
        ("a.bin", vec![0; 5], "5 bytes"),
        ("a.dat", vec![0xfa; 4], "not UTF-8"),
    ];
    let folder = Folder::echoing("u32");
    for (name, contents, words) in rows {
        folder.write(name, contents);
        folder.run(&format!("--in a=@{name}")).refused(1, words);
    }
    let folder = Folder::echoing("bf16");
    folder.write("a.npy", npy("'<f4'", false, "(1,)", &0.1f32.to_le_bytes()));
    folder.run("--in a=@a.npy").refused(1, "no exact `bf16`");
}

#[test]
fn a_bad_output_is_found_before_running_and_a_failed_run_writes_nothing() {
    let folder = Folder::with("kernel k(out: output u32[1]) workgroup(1) { assert(false, \"it ran\"); }");
    folder.write("old.txt", "old");
    let rows = [
        ("--out other=new.txt", "no result is named `other`"),
        ("--out out=absent/new.txt", "cannot write absent/new.txt"),
        ("--out out=.", "cannot write ."),
        ("--out out=new/", "cannot write new/"),
        ("--out out=", "names no file"),
        ("--out out=k.lane", "the kernel's own file"),
        ("--out out=./old.txt", "twice"),
        ("--out out=new.txt", "it ran"),
    ];
    for (arguments, words) in rows {
        folder.run(&format!("--out out=old.txt {arguments}")).refused(1, words);
        assert_eq!((folder.read("old.txt"), folder.file_count()), (b"old".to_vec(), 2));
    }
}

#[test]
#[cfg(unix)]
fn a_replaced_file_keeps_its_link_and_its_permissions() {
    use std::fs::{Permissions, metadata, set_permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::echoing("u32");
    folder.write("real.txt", "1 2 # and more text than will follow");
    set_permissions(folder.path("real.txt"), Permissions::from_mode(0o640)).unwrap();
    symlink("real.txt", folder.path("link.txt")).unwrap();
    folder.run("--in a=@link.txt --out a=link.txt --out a=new.txt").ok();
    assert_eq!(folder.read("real.txt"), b"1\n2\n");
    let mode = |name| metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("real.txt"), mode("new.txt")), (0o640, mode("k.lane")));
}
