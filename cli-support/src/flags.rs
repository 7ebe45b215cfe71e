//! The flags that both commands have.

use twinlane::ir::Reader;
use twinlane::{DispatchConfig, Floats, OptLevel};

/// The options that say what to make of a `.lane` file.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct SourceFlags {
    /// Take only this kernel of the file
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Replace a const or a type at the top of the file, as in TILE=32 or T=f16; repeat it for more
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    pub settings: Vec<(String, String)>,
}

/// Splits `NAME=VALUE`.
///
/// # Errors
/// If either is missing.
pub fn setting(text: &str) -> Result<(String, String), &'static str> {
    // A name between backticks may hold a `=`, and so may a value.
    let quoted = text.strip_prefix('`').and_then(|rest| rest.split_once("`="));
    let parts = quoted.or_else(|| text.split_once('=')).map(|(name, value)| (name.trim(), value.trim()));
    match parts {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => Ok((name.into(), value.into())),
        _ => Err("expected a name, `=` and a value, as in TILE=32"),
    }
}

impl SourceFlags {
    /// A reader with these settings, and no loader. Of two for one name, the later holds.
    pub fn reader(&self) -> Reader {
        self.settings.iter().fold(Reader::new(), |reader, (name, value)| reader.set(name, value))
    }
}

/// The options that change generated code.
#[derive(Clone, Debug, clap::Args)]
pub struct CompileFlags {
    /// How hard to optimise: 0, 1 or 2 [default: 2]
    #[arg(short = 'O', value_name = "N", value_parser = opt_level)]
    pub opt_level: Option<OptLevel>,
    /// exact gives the same bits on every backend; native compiles every kernel as if it said floats(native)
    /// [default: exact]
    #[arg(long, value_name = "MODE", value_parser = floats)]
    pub floats: Option<Floats>,
    /// Allow what native floats do, and also approximate instructions, flushing and reordering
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

fn floats(text: &str) -> Result<Floats, &'static str> {
    text.parse().map_err(|_| "the modes are exact and native")
}

impl CompileFlags {
    /// A configuration with these options and nothing else.
    pub fn config(&self) -> DispatchConfig {
        let config = DispatchConfig::default()
            .with_opt_level(self.opt_level.unwrap_or_default())
            .with_floats(self.floats.unwrap_or_default())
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
