//! `twinlane diff`.

mod numbering;

use std::io;
use std::path::PathBuf;

use clap::builder::styling::{AnsiColor, Style};
use clap::parser::ValueSource;
use clap::{Args, FromArgMatches};
use similar::TextDiff;
use twinlane_cli_support::flags::SourceFlags;
use twinlane_cli_support::help::examples;
use twinlane_cli_support::input::check_stdin_is_named_once;
use twinlane_cli_support::terminal::{note, print, takes_colour, wrong_usage};

use self::numbering::PATIENCE;
use crate::fault::Fault;
use crate::form::FormFlags;
use crate::kernel::Input;

/// Compare the emitted text of two files, or of one file under two sets of options
#[derive(Args)]
#[command(after_help = examples(&[
    "twinlane diff saxpy.lane edited.lane --target wgsl",
    "twinlane diff saxpy.lane --target ptx --against='--arch sm_90'",
    "twinlane diff saxpy.lane --target lowered -O 0 --against='-O 1' --ignore-numbering",
]))]
pub struct Diff {
    /// The .lane file of the first side, or - for standard input
    #[arg(value_name = "FILE")]
    first: PathBuf,
    /// The file of the second side [default: the same]
    #[arg(value_name = "OTHER")]
    second: Option<PathBuf>,
    /// Options for the second side alone, as one argument. They add to those of both, or replace them
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    against: Option<String>,
    /// Give the second side's registers, labels and temporaries the numbers that they have in the first
    #[arg(long)]
    ignore_numbering: bool,
    #[command(flatten, next_help_heading = "Options of both sides")]
    side: Side,
}

/// What decides the text of one side.
#[derive(Clone, Args)]
struct Side {
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    form: FormFlags,
}

impl Diff {
    pub fn execute(self) -> Result<(), Fault> {
        if self.second.is_none() && self.against.is_none() {
            wrong_usage(
                "there is nothing to compare with; give a second file, or options such as --against='-O 0'",
            );
        }
        check_stdin_is_named_once([&self.first].into_iter().chain(&self.second));
        let against: Vec<&str> = self.against.iter().flat_map(|options| options.split_whitespace()).collect();
        let second_side = changed(self.side.clone(), &against).unwrap_or_else(|error| error.exit());
        self.side.form.check_usage();
        second_side.form.check_usage();

        let first = Input::read(&self.first)?;
        let other = self.second.as_deref().map(Input::read).transpose()?;
        let second = other.as_ref().unwrap_or(&first);
        let kernels = [first.load(&self.side.source)?, second.load(&second_side.source)?];
        let labels = [first.name.clone(), [&[&*second.name], &against[..]].concat().join(" ")];
        let text = |side: &Side, at: usize| {
            side.form.text(&kernels[at].programs).map_err(|fault| format!("{}: {fault}", labels[at]))
        };
        let (old, new) = (text(&self.side, 0)?, text(&second_side, 1)?);
        let new = if self.ignore_numbering { numbering::like(&old, &new) } else { new };
        if old == new {
            note("no differences");
            return Ok(());
        }
        let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(&old, &new);
        let diff = diff.unified_diff().header(&labels[0], &labels[1]).to_string();
        Ok(print(&if takes_colour(&io::stdout()) { coloured(&diff) } else { diff })?)
    }
}

/// `side`, with the flags that `words` set and no others.
fn changed(mut side: Side, words: &[&str]) -> Result<Side, clap::Error> {
    let command = clap::Command::new("--against")
        .no_binary_name(true)
        .disable_help_flag(true)
        .override_usage("--against='OPTIONS'");
    let mut matches = Side::augment_args_for_update(command).try_get_matches_from(words)?;
    // A switch that was not typed is there too, as `false`.
    for id in matches.ids().cloned().collect::<Vec<_>>() {
        if matches.value_source(id.as_str()) == Some(ValueSource::DefaultValue) {
            matches.try_clear_id(id.as_str()).expect("the id is one of the matches'");
        }
    }
    // `--set` adds to the settings of both sides.
    let common = std::mem::take(&mut side.source.settings);
    side.update_from_arg_matches(&matches)?;
    side.source.settings.splice(..0, common);
    Ok(side)
}

fn coloured(diff: &str) -> String {
    let paint = |(index, line): (usize, &str)| {
        let style = match line.chars().next() {
            _ if index < 2 => Style::new().bold(),
            Some('@') => AnsiColor::Cyan.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            Some('+') => AnsiColor::Green.on_default(),
            _ => Style::new(),
        };
        format!("{style}{line}{style:#}\n")
    };
    diff.lines().enumerate().map(paint).collect()
}
