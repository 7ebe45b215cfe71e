//! The winners on disk: a folder for each device, and a file for each problem.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use etcetera::BaseStrategy;
use twinlane_runtime::Backend;

use crate::Settings;

pub(crate) fn default_folder() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("twinlane").join("tuned"))
}

/// The file of one problem. It only saves time, so one that can't be understood counts as missing.
pub(crate) struct Entry(pub PathBuf);

impl Entry {
    pub fn new(folder: &Path, backend: &dyn Backend, problem: impl Hash) -> Self {
        let device = backend.capabilities();
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), &device.device, &device.driver, problem).hash(&mut hasher);
        let name = format!("{} {}", backend.name(), device.device);
        let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut name = Vec::from_iter(words).join("-");
        name.truncate(100);
        Self(folder.join(name).join(format!("{:016x}", hasher.finish())))
    }

    /// The position of the combination that it names.
    pub fn read<'a>(&self, mut combinations: impl Iterator<Item = &'a Settings>) -> Option<usize> {
        let text = fs::read_to_string(&self.0).ok()?;
        combinations.position(|settings| line(settings) == text)
    }

    pub fn write(&self, winner: &Settings) -> io::Result<()> {
        self.0.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&self.0, line(winner))
    }
}

/// With its end, a line that was cut short is no other combination's.
fn line(settings: &Settings) -> String {
    format!("{settings}\n")
}
