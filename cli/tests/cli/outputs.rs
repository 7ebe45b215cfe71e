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

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_ends_a_kernel_that_never_would_and_leaves_the_files_as_they_were() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, Command};

    const SIGINT: i32 = 2;
    /// Waits until it has ended, or has spent so many hundredths of a second in user mode.
    fn wait_for(child: &mut Child, ticks: u32) {
        while child.try_wait().unwrap().is_none() {
            let state = std::fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
            if state.split(' ').nth(13).unwrap().parse::<u32>().unwrap() >= ticks {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    let folder = Folder::with(
        "kernel k(old: output u32[256], new: output u32[256]) workgroup(64) {
            new[gid.x] = 1;
            while old[gid.x] < 9 { old[gid.x] = (old[gid.x] + 1) & 3; }
        }",
    );
    folder.write("old.txt", "kept");
    // A shell has its background jobs ignore the signal, and these tests may be one.
    let mut command = Command::new("env");
    command.args(["--default-signal=INT", crate::EXECUTABLE]).current_dir(folder.path(""));
    let arguments = "run k.lane --backend cpu --out old=old.txt --out new=new.txt";
    let mut child = command.args(arguments.split(' ')).spawn().unwrap();
    wait_for(&mut child, 20);
    let interrupt = format!("kill -{SIGINT} {}", child.id());
    assert!(child.try_wait().unwrap().is_none(), "it ended by itself");
    assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    // One that went on would be ended here, by another signal.
    wait_for(&mut child, 1000);
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(SIGINT));
    assert_eq!((folder.read("old.txt"), folder.file_count()), (b"kept".to_vec(), 2));
}
