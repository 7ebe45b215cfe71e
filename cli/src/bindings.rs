//! Fits `--in` and `--out` to a kernel's arguments.

use std::path::{Path, PathBuf};

use twinlane::ir::internal::nearest;
use twinlane::ir::{BufferDecl, DataType, Program};
use twinlane::{DispatchConfig, Value};
use twinlane_cli_support::input::{input_name, open};
use twinlane_cli_support::output::Destination;
use twinlane_cli_support::terminal::ticked;
use twinlane_data::{self as data, Request};

use crate::choices::{ChoiceFlags, split_at_name};

/// Where results are to be written.
pub struct OutputFile {
    /// Their positions among the results.
    pub results: Vec<usize>,
    /// As it was typed, which tells its kind.
    pub path: PathBuf,
    pub destination: Destination,
}

pub fn results(program: &Program) -> Vec<&BufferDecl> {
    program.buffers.iter().filter(|buffer| buffer.access().is_writable()).collect()
}

/// Reads the input buffers, and adds the parameters to `config`.
pub fn inputs(
    program: &Program,
    settings: &[String],
    choices: &ChoiceFlags,
    mut config: DispatchConfig,
) -> Result<(Vec<Vec<u8>>, DispatchConfig), String> {
    let buffers: Vec<&BufferDecl> =
        program.buffers.iter().filter(|buffer| buffer.access().is_input()).collect();
    let params = program.params();
    let names: Vec<&str> =
        buffers.iter().map(|buffer| buffer.name()).chain(params.iter().map(|param| param.name())).collect();
    let mut values = vec![None; names.len()];
    for setting in settings {
        let (index, value) = split(setting, &names, "input or parameter")?;
        if values[index].replace(value).is_some() {
            return Err(format!("{} is set twice", ticked(names[index])));
        }
    }
    choices.check_usage(&names, values.iter().flatten().any(|value| value.starts_with('@')));
    let read = |index: usize, element: DataType| {
        let name = names[index];
        let value = values[index]
            .ok_or_else(|| format!("{} is not set; add `--in {}=...`", ticked(name), name.escape_debug()))?;
        let request = Request { name, element, choices: choices.of(&names, index, value.starts_with('@')) };
        elements(value, &request).map_err(|fault| format!("in {}: {fault}", ticked(name)))
    };

    for (index, param) in params.iter().enumerate() {
        let (ty, bytes) = (param.data_type(), read(buffers.len() + index, param.data_type())?);
        let value = Value::from_le_bytes(ty, &bytes).ok_or_else(|| {
            format!(
                "the parameter {} takes one value, not {}",
                ticked(param.name()),
                bytes.len() / ty.size_bytes()
            )
        })?;
        config = config.with_param(param.name(), value);
    }
    let inputs = buffers.iter().enumerate().map(|(index, buffer)| read(index, buffer.element()));
    Ok((inputs.collect::<Result<_, _>>()?, config))
}

/// Checks that each setting names a result, and a file that can be written and has room for it.
pub fn outputs(
    program: &Program,
    settings: &[String],
    destination: impl Fn(&Path) -> Result<Destination, String>,
) -> Result<Vec<OutputFile>, String> {
    let names: Vec<&str> = results(program).iter().map(|buffer| buffer.name()).collect();
    let mut files: Vec<OutputFile> = Vec::new();
    for setting in settings {
        let (result, path) = split(setting, &names, "result")?;
        let path = PathBuf::from(path.strip_prefix('@').unwrap_or(path));
        if path.as_os_str().is_empty() {
            return Err(format!("`--out {}` names no file", setting.escape_debug()));
        }
        let destination = destination(&path)?;
        let Some(file) = files.iter_mut().find(|file| file.destination.collides_with(&destination)) else {
            files.push(OutputFile { results: vec![result], path, destination });
            continue;
        };
        if file.results.contains(&result) || !data::holds_several(&file.path) || !data::holds_several(&path) {
            let help = "different results can share only a .npz, .safetensors or .json file";
            return Err(format!("`--out` names {} twice; {help}", path.display()));
        }
        file.results.push(result);
    }
    Ok(files)
}

/// As [`split_at_name`], or says which names there are.
fn split<'a>(setting: &'a str, names: &[&str], kind: &str) -> Result<(usize, &'a str), String> {
    split_at_name(setting, names).ok_or_else(|| {
        let name = setting.split_once('=').map_or(setting, |(name, _)| name);
        let known: Vec<String> = names.iter().map(ticked).collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        let guess = nearest(name, names.iter().copied())
            .map(|near| format!("\nhelp: did you mean {}?", ticked(near)));
        format!("no {kind} is named {}; the kernel has {known}{}", ticked(name), guess.unwrap_or_default())
    })
}

fn elements(value: &str, request: &Request<'_>) -> Result<Vec<u8>, String> {
    if let Some(path) = value.strip_prefix('@').map(Path::new) {
        return data::read(path, open(path)?, request).map_err(
            |data::Fault { place, message }| match place {
                Some(place) => format!("{}:{}:{}: {message}", input_name(path), place.line, place.column),
                None => format!("{}: {message}", input_name(path)),
            },
        );
    }
    data::parse(value, request).map_err(|fault| {
        let is_file = value == "-" || Path::new(value).is_file();
        if is_file {
            format!("{} is no number; to read that file, put `@` before it", ticked(value))
        } else {
            fault.message
        }
    })
}
