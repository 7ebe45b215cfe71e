//! The flags that both commands have.

use twinlane::{DispatchConfig, OptLevel};

/// The options that change generated code.
#[derive(Clone, Debug, clap::Args)]
pub struct CompileFlags {
    /// How hard to optimise: 0, 1 or 2 [default: 2]
    #[arg(short = 'O', value_name = "N", value_parser = opt_level)]
    pub opt_level: Option<OptLevel>,
    /// Allow fusing and approximate functions, with no care for NaN
    #[arg(long)]
    fast_math: bool,
    /// Leave out checks: you promise no access out of bounds, no read of unwritten shared memory,
    /// and no division by zero or of MIN by -1
    #[arg(long)]
    unchecked: bool,
}

fn opt_level(text: &str) -> Result<OptLevel, &'static str> {
    match text {
        "0" => Ok(OptLevel::O0),
        "1" => Ok(OptLevel::O1),
        "2" => Ok(OptLevel::O2),
        _ => Err("the levels are 0, 1 and 2"),
    }
}

impl CompileFlags {
    /// A configuration with these options and nothing else.
    pub fn config(&self) -> DispatchConfig {
        let config = DispatchConfig::default()
            .with_opt_level(self.opt_level.unwrap_or_default())
            .with_fast_math(self.fast_math);
        if !self.unchecked {
            return config;
        }
        // SAFETY: whoever typed `--unchecked` made this very promise, for the kernels that they named.
        #[allow(unsafe_code)]
        unsafe {
            config.with_unchecked()
        }
    }
}
