//! NVIDIA's disassembler.

use crate::program::Program;
use crate::{Cubin, ToolError};

const TOOL: &str = "nvdisasm";

/// Lists the machine instructions of a cubin.
#[derive(Clone, Debug)]
pub struct Nvdisasm {
    program: Program,
}

impl Nvdisasm {
    /// Finds the program that `TWINLANE_NVDISASM` names, else `nvdisasm` on `PATH`.
    pub fn find() -> Result<Self, ToolError> {
        Ok(Self { program: Program::find(TOOL, "TWINLANE_NVDISASM", TOOL)? })
    }

    /// The code of every kernel in `cubin`.
    pub fn list(&self, cubin: &Cubin) -> Result<Listing, ToolError> {
        let folder = self.program.stage("input.cubin", cubin.bytes())?;
        let listing =
            self.program.run(folder.path(), &["--print-code", "--print-line-info", "input.cubin"])?.stdout;
        Ok(Listing::parse(&String::from_utf8_lossy(&listing)))
    }
}

/// Machine code without its padding: each `NOP`, and the branch to itself that closes a kernel.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    instructions: Vec<String>,
    labels: Vec<(String, usize)>,
    source_lines: Vec<Option<u32>>,
}

impl Listing {
    /// Reads nvdisasm's text, which has labels, as `.L_x_0:`, and instructions, as
    /// ``/*0100*/  BRA `(.L_x_0);``.
    pub fn parse(text: &str) -> Self {
        let mut listing = Self::default();
        let (mut self_branches, mut source_line) = (Vec::new(), None);
        for line in text.lines().map(str::trim) {
            if line.starts_with("//## File ") {
                source_line =
                    line.rsplit(' ').next().and_then(|number| number.parse().ok()).filter(|&line| line > 0);
            } else if let Some(label) = line.strip_suffix(':') {
                self_branches.push(format!("BRA `({label})"));
                listing.labels.push((label.into(), listing.instructions.len()));
            } else if let Some(text) = instruction(line) {
                if text != "NOP" && !self_branches.contains(&text) {
                    listing.instructions.push(text);
                    listing.source_lines.push(source_line);
                }
                self_branches.clear();
            }
        }
        listing
    }

    /// Each instruction, such as `@P0 EXIT`, in order.
    pub fn instructions(&self) -> &[String] {
        &self.instructions
    }

    /// For each instruction, the line that a `.loc` in the PTX gave it.
    pub fn source_lines(&self) -> &[Option<u32>] {
        &self.source_lines
    }

    /// Each label, and the number of instructions before it.
    pub fn labels(&self) -> &[(String, usize)] {
        &self.labels
    }
}

fn instruction(line: &str) -> Option<String> {
    let (_address, rest) = line.strip_prefix("/*")?.split_once("*/")?;
    Some(rest.split_once(';')?.0.split_whitespace().collect::<Vec<_>>().join(" "))
}
