//! Where results go, and what is left alone.

use crate::support::Folder;

#[test]
fn a_result_that_is_written_is_printed_only_for_json() {
    let folder = Folder::with("kernel k(a: read_write u32[], b: read_write u32[]) workgroup(1) {}");
    assert_eq!(folder.run("--in a=1 --in b=2 --out a=a.txt").ok(), "b = [2]\n");
    assert_eq!(folder.run("--in a=3 --in b=4 --out a=a.txt --json").ok(), "{\"a\": [3], \"b\": [4]}\n");
    assert_eq!(folder.read("a.txt"), b"3\n");
}

#[test]
#[cfg(target_os = "linux")]
fn no_file_is_replaced_if_a_device_fails() {
    let folder = Folder::echoing("u32");
    folder.write("old.txt", "old");
    folder.run("--in a=1 --out a=old.txt --out a=/dev/full").refused(1, "cannot write /dev/full");
    assert_eq!((folder.read("old.txt"), folder.file_count()), (b"old".to_vec(), 2));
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
