//! Which architecture a GPU's PTX is written for.

use std::env;

use twinlane_codegen_ptx::Arch;

use super::driver::Gpu;

const VARIABLE: &str = "TWINLANE_CUDA_ARCH";

/// The one that the environment asks for, or else the oldest. An error says why the GPU can't be used.
pub fn arch_for(gpu: &Gpu) -> Result<Arch, String> {
    let wish = env::var_os(VARIABLE).unwrap_or_default();
    choose(wish.to_string_lossy().trim(), &gpu.name, gpu.architecture)
}

/// `own` is the `N` of the GPU's `sm_N`. It runs the PTX of any architecture up to that.
fn choose(wish: &str, name: &str, own: u32) -> Result<Arch, String> {
    let runs = |arch: &Arch| arch.to_string()["sm_".len()..].parse().is_ok_and(|number: u32| number <= own);
    let newest = Arch::all().filter(runs).max();
    let newest = newest
        .ok_or_else(|| format!("{name} is too old: twinlane needs {} (Turing) or later", Arch::default()))?;
    let wanted = match wish {
        "" => Arch::default(),
        "native" => newest,
        _ => wish.parse().map_err(|_| {
            let names: Vec<String> = Arch::all().map(|arch| arch.to_string()).collect();
            format!("{VARIABLE} is {wish:?}; set it to `native` or to one of {}", names.join(", "))
        })?,
    };
    if wanted <= newest { Ok(wanted) } else { Err(format!("{name} is too old for {VARIABLE}={wanted}")) }
}

#[cfg(test)]
mod tests {
    use super::choose;

    #[test]
    fn a_gpu_gets_what_was_asked_for_if_it_runs_that() {
        let chosen = |wish, own| choose(wish, "it", own).map_or_else(|why| why, |arch| arch.to_string());
        assert_eq!(chosen("", 90), "sm_75");
        assert_eq!(chosen("sm_80", 90), "sm_80");
        assert_eq!(
            [75, 88, 90, 100, 990].map(|own| chosen("native", own)),
            ["sm_75", "sm_87", "sm_90", "sm_100", "sm_121"]
        );
        assert_eq!(chosen("sm_100", 90), "it is too old for TWINLANE_CUDA_ARCH=sm_100");
        assert_eq!(chosen("native", 70), "it is too old: twinlane needs sm_75 (Turing) or later");
        assert!(
            chosen("90", 90)
                .starts_with("TWINLANE_CUDA_ARCH is \"90\"; set it to `native` or to one of sm_75,")
        );
    }
}
