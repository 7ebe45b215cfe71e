//! What helps a user to type a command: examples and completions.

use clap::builder::StyledStr;
use clap::builder::styling::Styles;
use clap_complete::Shell;

use crate::terminal::print;

/// The end of a `--help`, for clap's `after_help`. Tests run each command in it.
pub fn examples(commands: &[&str]) -> StyledStr {
    let style = *Styles::default().get_header();
    let lines: String = commands.iter().map(|command| format!("\n  {command}")).collect();
    format!("{style}Examples:{style:#}{lines}").into()
}

/// Print a script that lets a shell complete this command
#[derive(Clone, Debug, clap::Args)]
pub struct Completions {
    /// The shell that will load the script
    shell: Shell,
}

impl Completions {
    /// Prints the script for `command`.
    ///
    /// # Errors
    /// As [`print()`].
    pub fn print(&self, mut command: clap::Command) -> Result<(), String> {
        // The generator panics if a write fails, so it is not given standard output.
        let (name, mut script) = (command.get_name().to_owned(), Vec::new());
        clap_complete::generate(self.shell, &mut command, name, &mut script);
        print(&String::from_utf8_lossy(&script))
    }
}
