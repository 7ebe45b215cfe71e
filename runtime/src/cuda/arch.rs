//! Which architecture a GPU's PTX is written for.

use std::env;

use twinlane_codegen_ptx::Arch;

use super::driver::Gpu;

const VARIABLE: &str = "TWINLANE_CUDA_ARCH";

/// The one that the environment asks for, or else its own. An error says why the GPU can't be used.
pub fn arch_for(gpu: &Gpu) -> Result<Arch, String> {
    let wish = env::var_os(VARIABLE).unwrap_or_default();
    choose_arch(wish.to_string_lossy().trim(), &gpu.name, gpu.architecture)
}

/// `own` is the `N` of the GPU's `sm_N`. It runs the PTX of any architecture up to that.
pub fn choose_arch(wish: &str, name: &str, own: u32) -> Result<Arch, String> {
    let runs = |arch: &Arch| arch.to_string()["sm_".len()..].parse().is_ok_and(|number: u32| number <= own);
    let newest = Arch::all().filter(runs).max();
    let newest = newest
        .ok_or_else(|| format!("{name} is too old: twinlane needs {} (Turing) or later", Arch::default()))?;
    let wanted = match wish {
        // Only with that do tiles get the GPU's best instructions. A driver that runs a GPU knows its PTX.
        "" | "native" => newest,
        _ => wish.parse().map_err(|_| {
            let names: Vec<String> = Arch::all().map(|arch| arch.to_string()).collect();
            format!("{VARIABLE} is {wish:?}; set it to `native` or to one of {}", names.join(", "))
        })?,
    };
    if wanted <= newest { Ok(wanted) } else { Err(format!("{name} is too old for {VARIABLE}={wanted}")) }
}
