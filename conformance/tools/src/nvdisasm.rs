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

    /// The instructions of every kernel, such as `@P0 EXIT`, in order.
    ///
    /// Padding is left out: each `NOP`, and the branch to itself that closes a kernel.
    pub fn instructions(&self, cubin: &Cubin) -> Result<Vec<String>, ToolError> {
        let folder = self.program.stage("input.cubin", cubin.bytes())?;
        let listing = self.program.run(folder.path(), &["--print-code", "input.cubin"])?.stdout;
        Ok(parse(&String::from_utf8_lossy(&listing)))
    }
}

/// A listing has labels, as `.L_x_0:`, and instructions, as ``/*0100*/  BRA `(.L_x_0);``.
fn parse(listing: &str) -> Vec<String> {
    let mut instructions = Vec::new();
    let mut self_branches = Vec::new();
    for line in listing.lines().map(str::trim) {
        if let Some(label) = line.strip_suffix(':') {
            self_branches.push(format!("BRA `({label})"));
        } else if let Some(text) = instruction(line) {
            if text != "NOP" && !self_branches.contains(&text) {
                instructions.push(text);
            }
            self_branches.clear();
        }
    }
    instructions
}

fn instruction(line: &str) -> Option<String> {
    let (_address, rest) = line.strip_prefix("/*")?.split_once("*/")?;
    Some(rest.split_once(';')?.0.split_whitespace().collect::<Vec<_>>().join(" "))
}
