//! The flags that say which kernel to run, where, and on what: those that `run`, `bench` and `tune` share.

use std::path::{Path, PathBuf};

use twinlane::DispatchConfig;
use twinlane::ir::Program;
use twinlane_cli_support::flags::{CompileFlags, SourceFlags};
use twinlane_cli_support::input::check_stdin_is_named_once;

use crate::backend::BackendFlag;
use crate::bindings;
use crate::choices::ChoiceFlags;
use crate::fault::Fault;
use crate::kernel::Input;

#[derive(clap::Args)]
pub struct LaunchFlags {
    /// A .lane file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    pub source: SourceFlags,
    #[command(flatten)]
    pub backend: BackendFlag,
    /// The workgroups on each axis, in place of the kernel's default grid
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = grid)]
    grid: Option<[u32; 3]>,
    /// Set a buffer or a parameter: NAME=1,2,3, or NAME=@FILE for .npy, .npz, .safetensors, .json, raw .bin, or a table or list as text, each also as .gz; @- is standard input
    #[arg(long = "in", value_name = "NAME=VALUES", value_parser = named)]
    inputs: Vec<String>,
    /// Mark the code with the lines that it comes from, for NVIDIA's profiler
    #[arg(long)]
    line_info: bool,
    #[command(flatten)]
    flags: CompileFlags,
    #[command(flatten)]
    choices: ChoiceFlags,
}

fn grid(text: &str) -> Result<[u32; 3], &'static str> {
    let sizes: Option<Vec<u32>> = text.split(',').map(|size| size.trim().parse().ok()).collect();
    let sizes =
        sizes.filter(|sizes| sizes.len() <= 3).ok_or("expected one to three whole numbers below 2^32")?;
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

pub fn named(text: &str) -> Result<String, &'static str> {
    text.contains('=').then(|| text.to_owned()).ok_or("expected a name, then `=`")
}

impl LaunchFlags {
    /// Reads the kernel's file.
    pub fn read(&self) -> Result<Input, Fault> {
        let read = self.inputs.iter().filter_map(|setting| Some(Path::new(setting.split_once("=@")?.1)));
        check_stdin_is_named_once(read.chain([&*self.file]));
        Input::read(&self.file)
    }

    /// Reads the input buffers, and gives them with all else that a dispatch takes.
    pub fn bind(&self, program: &Program) -> Result<(Vec<Vec<u8>>, DispatchConfig), String> {
        let config = self.grid.into_iter().fold(self.flags.config(), DispatchConfig::with_grid);
        bindings::inputs(program, &self.inputs, &self.choices, config.with_line_info(self.line_info))
    }
}
