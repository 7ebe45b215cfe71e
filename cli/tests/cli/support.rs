//! Runs the binary in a folder of its own.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

pub const SAXPY: &str = "kernel saxpy(x: read f32[], y: read_write f32[], a: f32) workgroup(64) {
    y[gid.x] = fma(a, x[gid.x], y[gid.x]);
}";

/// A file in `tests/data`.
pub fn sample(name: &str) -> Vec<u8> {
    fs::read(format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    /// A folder with `text` in `k.lane`.
    pub fn with(text: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("k.lane", text);
        folder
    }

    /// With a kernel that gives its buffer `a` back as it came.
    pub fn echoing(ty: &str) -> Self {
        Self::with(&format!("kernel echo(a: read_write {ty}[]) workgroup(1) {{}}"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn file_count(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(crate::EXECUTABLE);
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command
    }

    pub fn twinlane(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs with `input` on standard input.
    pub fn piped(&self, arguments: &str, input: impl AsRef<[u8]>) -> Run {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(input.as_ref()).unwrap();
        drop(writer);
        Run::of(self.command(arguments).stdin(reader))
    }

    /// Runs `k.lane` on the reference.
    pub fn run(&self, arguments: &str) -> Run {
        self.twinlane(&format!("run k.lane --backend reference {arguments}"))
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// The standard output of a success.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.out
    }

    #[track_caller]
    pub fn refused(self, code: i32, words: &str) {
        assert_eq!((self.code, self.out.as_str()), (code, ""), "{self:?}");
        assert!(self.err.contains(words), "no `{words}` in: {}", self.err);
    }
}
