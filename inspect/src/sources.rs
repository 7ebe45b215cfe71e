//! The file and those that it uses. The page numbers their lines in one row, so that a number names a line.

use twinlane_ir::UsedFile;
use twinlane_ir::internal::{Position, Verified};
use twinlane_lower::ascii_path;

use crate::highlight::Language;
use crate::html::Html;
use crate::listing::{self, Line};

struct File<'a> {
    name: &'a str,
    /// The lines of the files before it.
    base: u32,
    lines: Vec<Line<'a>>,
}

pub(crate) struct Sources<'a>(Vec<File<'a>>);

impl<'a> Sources<'a> {
    pub fn new(name: &'a str, text: &'a str, used: &'a [UsedFile]) -> Self {
        let (mut files, mut base) = (Vec::new(), 0);
        for (name, text) in [(name, text)].into_iter().chain(used.iter().map(|it| (&*it.name, &*it.text))) {
            let lines = listing::of_source(text, base);
            let next = base + lines.len() as u32;
            files.push(File { name, base: std::mem::replace(&mut base, next), lines });
        }
        Self(files)
    }

    pub fn show(&self) -> Html {
        let file = |(at, file): (usize, &File<'_>)| {
            let heading = (at > 0).then(|| Html::code(file.name).within("h3", &[]));
            heading.unwrap_or_default() + listing::show(&file.lines, Language::Lane)
        };
        self.0.iter().enumerate().map(file).collect()
    }

    /// The page's number for a line of the file of this name.
    pub fn number(&self, name: &str, line: u32) -> u32 {
        self.0.iter().find(|file| file.name == name).map_or(0, |file| file.base) + line
    }

    /// A line by its own number, with its file's name unless that is the first.
    pub fn label(&self, number: u32) -> String {
        match self.0.iter().rposition(|file| file.base < number) {
            None | Some(0) => number.to_string(),
            Some(at) => format!("{}:{}", self.0[at].name, number - self.0[at].base),
        }
    }

    pub fn numbering(&'a self, program: &Verified) -> Numbering<'a> {
        let names = program.positions.iter().flat_map(|positions| &positions.files);
        Numbering {
            sources: self,
            files: names.map(|name| (ascii_path(name), self.number(name, 0))).collect(),
        }
    }
}

/// Gives the page's numbers for the lines that one kernel's positions and emitted text name.
pub(crate) struct Numbering<'a> {
    pub sources: &'a Sources<'a>,
    /// For each file of the positions, what comments call it, and its base.
    files: Vec<(String, u32)>,
}

impl Numbering<'_> {
    pub fn of_position(&self, position: Position) -> u32 {
        self.files[position.file as usize].1 + position.line
    }

    /// Of what follows `.loc`: a file's number from 1, a line and a column.
    pub fn of_loc(&self, location: &str) -> Option<u32> {
        let mut numbers = location.split(' ').map(|number| number.parse::<u32>().ok().filter(|&it| it > 0));
        Some(self.files.get(numbers.next()?? as usize - 1)?.1 + numbers.next()??)
    }

    /// Of `FILE:LINE`.
    pub fn of_comment(&self, position: &str) -> Option<u32> {
        let (name, line) = position.rsplit_once(':')?;
        Some(self.files.iter().find(|(known, _)| known == name)?.1 + line.parse::<u32>().ok()?)
    }

    /// PTX whose `.loc`s have the page's numbers, since the listing of machine code gives no file.
    pub fn renumbered(&self, ptx: &str) -> String {
        let line = |line: &str| match line.trim_start().strip_prefix(".loc ").and_then(|it| self.of_loc(it)) {
            Some(number) => format!(".loc 1 {number} 1\n"),
            None => format!("{line}\n"),
        };
        ptx.lines().map(line).collect()
    }
}
