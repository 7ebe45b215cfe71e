//! NVIDIA's PTX assembler.

use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use crate::ToolError;
use crate::program::Program;

const TOOL: &str = "ptxas";

/// Assembles PTX to machine code. A warning counts as an error.
#[derive(Clone, Debug)]
pub struct Ptxas {
    program: Program,
    version: String,
}

/// The machine code of one PTX module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cubin {
    bytes: Vec<u8>,
    registers: u32,
    spill_bytes: u32,
}

impl Cubin {
    /// The ELF file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Registers per thread, of the kernel that uses most.
    pub fn registers(&self) -> u32 {
        self.registers
    }

    /// Bytes of spill stores and spill loads, summed over all kernels.
    pub fn spill_bytes(&self) -> u32 {
        self.spill_bytes
    }
}

impl Ptxas {
    /// Finds the program that `TWINLANE_PTXAS` names, else `ptxas` on `PATH`.
    pub fn find() -> Result<Self, ToolError> {
        let program = Program::find(TOOL, "TWINLANE_PTXAS", TOOL)?;
        let banner = program.run(Path::new("."), &["--version"])?.stdout;
        let banner = String::from_utf8_lossy(&banner);
        let Some(version) = banner.lines().find_map(|line| Some(line.split_once(", V")?.1.trim())) else {
            return Err(ToolError::failed(TOOL, format!("{} gives no version", program.path().display())));
        };
        Ok(Self { version: version.to_owned(), program })
    }

    /// The same, but stopped when it has taken so long, which is then a failure.
    #[must_use]
    pub fn with_time_limit(mut self, limit: Duration) -> Self {
        self.program.time_limit = limit;
        self
    }

    /// The version, such as `13.0.88`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Assembles `ptx` for `arch`, such as `sm_90`, fully optimised.
    pub fn assemble(&self, ptx: &str, arch: &str) -> Result<Cubin, ToolError> {
        let (folder, report) = self.run(ptx, arch)?;
        let bytes = std::fs::read(folder.path().join("output.cubin"))
            .map_err(|error| ToolError::failed(TOOL, format!("it wrote no cubin for {arch}: {error}")))?;
        Ok(Cubin {
            bytes,
            registers: figures(&report, " registers").max().unwrap_or(0),
            spill_bytes: figures(&report, " bytes spill").sum(),
        })
    }

    /// Checks the syntax, names and types of `ptx`, and its features against its version and `arch`.
    ///
    /// This makes no machine code, so it is quick on huge inputs. Only [`assemble`](Self::assemble) checks
    /// the limits on shared memory and registers.
    pub fn check(&self, ptx: &str, arch: &str) -> Result<(), ToolError> {
        // For a virtual architecture, ptxas stops after its front end.
        self.run(ptx, &arch.replace("sm_", "compute_")).map(drop)
    }

    /// Gives the folder that ptxas wrote to, and what it said.
    fn run(&self, ptx: &str, arch: &str) -> Result<(TempDir, String), ToolError> {
        let folder = self.program.stage("input.ptx", ptx.as_bytes())?;
        let target = format!("--gpu-name={arch}");
        let args = [&target, "--verbose", "--warning-as-error", "--output-file=output.cubin", "input.ptx"];
        let output = self.program.run(folder.path(), &args)?;
        Ok((folder, String::from_utf8_lossy(&output.stderr).into_owned()))
    }
}

/// Each number in `report` that `unit` follows.
fn figures<'a>(report: &'a str, unit: &'a str) -> impl Iterator<Item = u32> + 'a {
    report.match_indices(unit).filter_map(|(at, _)| report[..at].rsplit(' ').next()?.parse().ok())
}
