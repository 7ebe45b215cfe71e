//! A whole `.lane` file: its kernels with their cases, and its functions.

use std::collections::HashSet;

use twinlane::ir::internal::{LaneFile, LaneKernel, nearest};
use twinlane::ir::{Function, Reader, UsedFile};

use super::CaseFile;
use crate::terminal::ticked;

/// A file whose tests could be read.
#[derive(Debug)]
pub struct Suite {
    /// Each kernel, and after it a variant for each of its tests that has `set` lines.
    pub kernels: Vec<CaseFile>,
    /// The file's own.
    pub functions: Vec<Function>,
    /// Those that it reaches by `use`.
    pub used_files: Vec<UsedFile>,
    names: Vec<String>,
}

impl Suite {
    /// Fails only if the tests cannot be read, or a file with no kernel has a fault of syntax.
    pub fn read(reader: &Reader, name: &str, text: &str) -> Result<Self, String> {
        let file = LaneFile::read(reader, name, text).map_err(|error| error.to_string())?;
        let names = Vec::from_iter(file.kernels.iter().map(|kernel| kernel.name.as_str().to_owned()));
        let mut kernels = Vec::new();
        for LaneKernel { name: own, program, tests } in file.kernels {
            let kernel = (names.len() > 1).then(|| own.as_str().to_owned());
            let of = |program, is_variant| CaseFile {
                kernel: kernel.clone(),
                is_variant,
                ..CaseFile::of(name, program)
            };
            let (plain, setting): (Vec<_>, Vec<_>) =
                tests.into_iter().partition(|test| test.program.is_none());
            kernels.push(of(program, false).with_tests(plain));
            for mut test in setting {
                kernels.extend(test.program.take().map(|program| of(program, true).with_tests(vec![test])));
            }
        }
        Ok(Self { kernels, functions: file.functions, used_files: file.used_files, names })
    }

    /// Whether `kernel`, which is one of this file's, has this name.
    pub fn is_named(&self, kernel: &CaseFile, name: &str) -> bool {
        kernel.kernel.as_ref().or(self.names.first()).is_some_and(|own| own == name)
    }

    /// Fails, with the names that there are, unless a kernel has this one.
    pub fn find(&self, name: &str) -> Result<(), String> {
        if self.names.iter().any(|own| own == name) {
            return Ok(());
        }
        // A fault of syntax may have hidden the name.
        if let Some(error) = self.kernels.iter().find_map(|kernel| kernel.program.as_ref().err()) {
            return Err(error.to_string());
        }
        let known = Vec::from_iter(self.names.iter().map(ticked)).join(", ");
        let guess = nearest(name, self.names.iter().map(String::as_str));
        Err(format!(
            "no kernel is named {}; the file has {}{}",
            ticked(name),
            if known.is_empty() { "none" } else { &known },
            guess.map(|near| format!("\nhelp: did you mean {}?", ticked(near))).unwrap_or_default()
        ))
    }

    /// What is wrong with the functions, whether or not a kernel calls them.
    pub fn faults_of_functions(&self) -> Vec<String> {
        distinct(self.functions.iter().filter_map(|function| Some(function.verify().err()?.to_string())))
    }

    /// Checks that the kernels are valid and their tests well formed, and gives the number of tests. Unless
    /// one kernel is named, it checks the functions too.
    ///
    /// # Errors
    /// The faults of the kernels; or else those of the functions and the tests.
    pub fn check(&self, only: Option<&str>) -> Result<usize, Vec<String>> {
        only.map_or(Ok(()), |name| self.find(name)).map_err(|fault| vec![fault])?;
        let kernels =
            self.kernels.iter().filter(|kernel| only.is_none_or(|name| self.is_named(kernel, name)));
        let refusals =
            kernels.clone().filter(|it| !it.is_variant).filter_map(|it| it.verified.as_ref().err());
        let (mut faults, tests) =
            (distinct(refusals.map(ToString::to_string)), kernels.flat_map(|it| &it.tests));
        if faults.is_empty() {
            faults = if only.is_none() { self.faults_of_functions() } else { Vec::new() };
            faults.extend(tests.clone().filter_map(|(_, case)| case.as_ref().err().cloned()));
        }
        if faults.is_empty() { Ok(tests.count()) } else { Err(faults) }
    }
}

/// A fault in what several kernels share is told once.
fn distinct(faults: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    faults.filter(|fault| seen.insert(fault.clone())).collect()
}
