//! The options that say how an input's file is to be read.

use std::str::FromStr;

use twinlane_cli_support::terminal::wrong_usage;
use twinlane_data::Choices;

#[derive(clap::Args)]
#[command(next_help_heading = "Data files (with no NAME=, for every input that is a file)")]
pub struct ChoiceFlags {
    /// Read this column of a table, by its name or its number from 1; repeat it for more
    #[arg(long, value_name = "[NAME=]COLUMN")]
    column: Vec<String>,
    /// Read this array of a .npz, .safetensors or JSON file, and not the one with the input's name
    #[arg(long, value_name = "[NAME=]ARRAY")]
    array: Vec<String>,
    /// What divides a line's numbers: comma, semicolon, tab, space, any of those, a punctuation mark, or none
    #[arg(long, value_name = "[NAME=]SEPARATOR")]
    separator: Vec<String>,
    /// The decimal mark: point or comma. The other may group thousands
    #[arg(long, value_name = "[NAME=]MARK")]
    decimal: Vec<String>,
}

impl ChoiceFlags {
    /// Ends the process if an option names no input, and there is no file for it either.
    pub fn check_usage(&self, names: &[&str], has_files: bool) {
        let mut settings = [&self.column, &self.array, &self.separator, &self.decimal].into_iter().flatten();
        if let Some(setting) = settings.find(|setting| !has_files && split_at_name(setting, names).is_none())
        {
            let setting = setting.escape_debug();
            wrong_usage(&format!("no input is a file, so put an input's name and `=` before `{setting}`"));
        }
    }

    /// The choices for `names[index]`.
    pub fn of<'a>(&'a self, names: &[&str], index: usize, is_file: bool) -> Choices<'a> {
        // Those that name the input come in place of those that name none.
        let values = |settings: &'a [String]| {
            let (mut own, mut common) = (Vec::new(), Vec::new());
            for setting in settings {
                match split_at_name(setting, names) {
                    Some((named, value)) if named == index => own.push(value),
                    None if is_file => common.push(setting.as_str()),
                    _ => {}
                }
            }
            if own.is_empty() { common } else { own }
        };
        Choices {
            columns: values(&self.column),
            array: only("--array", &values(&self.array)),
            separator: parsed("--separator", &values(&self.separator)),
            decimal: parsed("--decimal", &values(&self.decimal)),
        }
    }
}

fn only<'a>(flag: &str, values: &[&'a str]) -> Option<&'a str> {
    if values.len() > 1 {
        wrong_usage(&format!("{flag} is given twice for one input"));
    }
    values.first().copied()
}

fn parsed<T: FromStr<Err = &'static str>>(flag: &str, values: &[&str]) -> Option<T> {
    only(flag, values).map(|value| {
        value
            .parse()
            .unwrap_or_else(|help| wrong_usage(&format!("`{flag} {}`: {help}", value.escape_debug())))
    })
}

/// Splits `NAME=VALUE` after the longest of `names` that fits, since a name may hold a `=` itself.
pub fn split_at_name<'a>(setting: &'a str, names: &[&str]) -> Option<(usize, &'a str)> {
    let fit = |(index, name): (usize, &&str)| Some((index, setting.strip_prefix(name)?.strip_prefix('=')?));
    names.iter().enumerate().filter_map(fit).min_by_key(|(_, value)| value.len())
}
