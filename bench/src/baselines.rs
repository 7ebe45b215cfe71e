//! The PTX of the hand-written CUDA, in a form that any CUDA 12 driver loads.

use std::fs;
use std::path::{Path, PathBuf};

use twinlane::ir::internal::{Type, verify};
use twinlane::{Arch, Floats, Options, Target, compile};
use twinlane_tools::{Nvrtc, Ptxas};

use crate::error::{Result, at, optional};
use crate::kernels::{self, Group, Kernel};
use crate::pairs::{self, Pair, UNFUSED};

/// The newest PTX that CUDA 12.0 takes.
const CUDA_12: [u32; 2] = [8, 0];
const DIRECTIVE: &str = ".version ";

/// What each part that compares with the baselines says of the modes.
pub const MODES: &str = "Our floats are exact unless a table says native. CUDA's are its default.";

/// The groups with exact floats, and then their float kernels again with native ones.
pub fn in_both_modes(groups: &[Group]) -> Vec<(Group, Floats)> {
    let has_floats = |kernel: &&Kernel| {
        kernel.lane.parse().and_then(|it| verify(&it)).is_ok_and(|it| it.types.contains(Type::F32))
    };
    let kernels = groups.iter().flat_map(|group| group.kernels.iter().copied()).filter(has_floats).collect();
    let native = (Group { title: "The float kernels, with native floats", kernels }, Floats::Native);
    let exact =
        groups.iter().map(|group| (Group { kernels: group.kernels.clone(), ..*group }, Floats::Exact));
    exact.chain([native]).filter(|(group, _)| !group.kernels.is_empty()).collect()
}

pub fn with_floats(mut options: Options, floats: Floats) -> Options {
    options.floats = floats;
    options
}

/// Where the PTX comes from.
pub enum Baselines<'a> {
    /// As [`write()`] left it.
    Folder(&'a Path),
    Nvrtc(Nvrtc),
}

impl<'a> Baselines<'a> {
    /// The folder if there is one, or else NVRTC unless that is missing.
    pub fn find(folder: Option<&'a Path>) -> Result<Option<Self>> {
        folder.map_or_else(|| Ok(optional(Nvrtc::find())?.map(Self::Nvrtc)), |it| Ok(Some(Self::Folder(it))))
    }

    pub fn ptx(&self, kernel: &Kernel, arch: Arch) -> Result<String> {
        self.get(kernel.name, kernel.cuda, &[], arch)
    }

    /// For the last of [`expert_archs`] that `arch` takes.
    pub fn expert(&self, pair: &Pair, arch: Arch) -> Result<String> {
        let arch = expert_archs().filter(|&it| it <= arch).last().unwrap_or(arch);
        self.get(pair.name, pair.cuda, UNFUSED, arch)
    }

    fn get(&self, name: &str, cuda: &str, flags: &[&str], arch: Arch) -> Result<String> {
        match self {
            Self::Folder(folder) => {
                let path = path(folder, name, arch);
                Ok(fs::read_to_string(&path).map_err(at(&path))?)
            }
            Self::Nvrtc(nvrtc) => restamped(&from_nvrtc(nvrtc, cuda, flags, arch)?, arch),
        }
    }
}

/// The experts' CUDA is slow to compile, and uses nothing of a later architecture than these.
fn expert_archs() -> impl Iterator<Item = Arch> {
    Arch::all().take(2)
}

/// Writes every baseline for every architecture. ptxas refuses one that needs a later version than it claims.
pub fn write(folder: &Path) -> Result<()> {
    let (baselines, ptxas) = (Baselines::Nvrtc(Nvrtc::find()?), Ptxas::find()?);
    fs::create_dir_all(folder).map_err(at(folder))?;
    let write = |name, arch: Arch, ptx: String| -> Result<()> {
        let path = path(folder, name, arch);
        ptxas.check(&ptx, &arch.to_string()).map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(fs::write(&path, ptx).map_err(at(&path))?)
    };
    for kernel in kernels::all() {
        Arch::all().try_for_each(|arch| write(kernel.name, arch, baselines.ptx(kernel, arch)?))?;
    }
    for pair in pairs::all() {
        expert_archs().try_for_each(|arch| write(pair.name, arch, baselines.expert(pair, arch)?))?;
    }
    Ok(())
}

fn path(folder: &Path, name: &str, arch: Arch) -> PathBuf {
    folder.join(format!("{name}.{arch}.ptx"))
}

fn from_nvrtc(nvrtc: &Nvrtc, cuda: &str, flags: &[&str], arch: Arch) -> Result<String> {
    Ok(nvrtc.compile_with(cuda, &arch.to_string().replace("sm_", "compute_"), flags)?)
}

/// NVRTC stamps its own version on PTX that needs nothing so new, and an older driver refuses it for that alone.
/// This gives it CUDA 12.0's, or the first that has the architecture, which is the one in our own PTX.
fn restamped(ptx: &str, arch: Arch) -> Result<String> {
    let ours = compile(&"kernel empty() workgroup(1) {}".parse()?, Target::Ptx(arch), &Options::default())?;
    let [major, minor] = version(ours.text()).ok_or("our PTX has no version")?.max(CUDA_12);
    let stamp = format!("{DIRECTIVE}{major}.{minor}");
    let lines = ptx.lines().map(|line| if line.starts_with(DIRECTIVE) { &stamp } else { line });
    Ok(lines.flat_map(|line| [line, "\n"]).collect())
}

fn version(ptx: &str) -> Option<[u32; 2]> {
    let (major, minor) = ptx.lines().find_map(|line| line.strip_prefix(DIRECTIVE))?.split_once('.')?;
    Some([major.parse().ok()?, minor.parse().ok()?])
}

#[cfg(test)]
mod tests {
    use twinlane_tools::{Nvdisasm, available};

    use super::*;
    use crate::kernels::KERNELS;
    use crate::launch::check_on_simulator;

    #[test]
    fn the_version_is_the_oldest_from_cuda_12_on_and_changes_no_machine_code() {
        let tools = (available(Nvrtc::find()), available(Ptxas::find()), available(Nvdisasm::find()));
        let (Some(nvrtc), Some(ptxas), Some(nvdisasm)) = tools else { return };
        // By the PTX manual's table of releases.
        for (name, expected) in [("sm_75", [8, 0]), ("sm_90", [8, 0]), ("sm_120", [8, 7])] {
            let original = from_nvrtc(&nvrtc, KERNELS[8].cuda, &[], name.parse().unwrap()).unwrap();
            let older = restamped(&original, name.parse().unwrap()).unwrap();
            assert_eq!(version(&older), Some(expected));
            if name == "sm_90" {
                let [before, after] =
                    [original, older].map(|ptx| nvdisasm.list(&ptxas.assemble(&ptx, name).unwrap()).unwrap());
                assert_eq!(before.instructions(), after.instructions());
            }
        }
    }

    /// The part `gpu` does this first, for whichever GPU it meets. NVRTC has another compiler from `sm_100` on.
    #[test]
    fn the_simulator_runs_the_baselines_of_the_newest_architecture() {
        let Some(baselines) = available(Nvrtc::find()).map(Baselines::Nvrtc) else { return };
        let arch = Arch::all().last().unwrap();
        for kernel in kernels::all() {
            let baseline = baselines.ptx(kernel, arch).unwrap();
            check_on_simulator(kernel, arch, &Options::default(), &baseline).unwrap();
        }
    }
}
