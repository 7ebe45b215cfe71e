//! Machine instructions at `-O 1`, beside NVRTC's. None of it needs a GPU.

pub mod flow;
mod loops;

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use twinlane::{Floats, OptLevel};
use twinlane_bench_figures::{print_header, print_means, print_row, print_target, ratio};
use twinlane_tools::{Cubin, Listing, Nvdisasm, Nvrtc, Ptxas};

use self::loops::{Loop, steady_loop};
use crate::baselines::{MODES, in_both_modes, with_floats};
use crate::error::{Result, at, optional};
use crate::kernels::{Group, Kernel};
use crate::launch::{ARCH, NVRTC_ARCH, check_on_simulator, options};

/// The most that ours may be over NVRTC's, checked and unchecked: as a mean of whole kernels, and for each loop.
const MOST_IN_ALL: [f64; 2] = [1.15, 1.0];
const MOST_IN_A_LOOP: [f64; 2] = [1.35, 1.05];

const SIDES: [&str; 3] = ["checked", "unchecked", "nvrtc"];

#[derive(clap::Args)]
#[group(id = "machine")]
pub struct Options {
    /// Write the PTX and the machine code of the machine and math parts to this folder
    #[arg(long, value_name = "FOLDER")]
    pub listings: Option<PathBuf>,
}

/// One side of one kernel.
struct Code {
    ptx: String,
    cubin: Cubin,
    listing: Listing,
    steady: Option<Loop>,
}

impl Code {
    /// The instructions of one iteration where there is an open-ended loop, and else all of them.
    fn cost(&self) -> f64 {
        let whole = self.listing.instructions().len() as f64;
        self.steady.as_ref().map_or(whole, Loop::instructions_per_iteration)
    }

    /// Writes the PTX, and the machine code with a `>` before each instruction of the steady loop.
    fn write(&self, folder: &Path, stem: &str) -> Result<()> {
        let sass =
            sass(&self.listing, |at| self.steady.as_ref().is_some_and(|steady| steady.body.contains(&at)));
        for (extension, text) in [("ptx", &self.ptx), ("sass", &sass)] {
            let path = folder.join(format!("{stem}.{extension}"));
            fs::write(&path, text).map_err(at(&path))?;
        }
        Ok(())
    }
}

/// The machine code with its labels, and a `>` before each instruction that is counted.
pub fn sass(listing: &Listing, is_counted: impl Fn(usize) -> bool) -> String {
    let mut sass = String::new();
    for (position, instruction) in listing.instructions().iter().enumerate() {
        for (label, _) in listing.labels().iter().filter(|(_, place)| *place == position) {
            sass.extend([label, ":\n"]);
        }
        sass.extend([if is_counted(position) { ">   " } else { "    " }, instruction, "\n"]);
    }
    sass
}

/// A kernel, and its code for each of [`SIDES`].
struct Row {
    kernel: &'static Kernel,
    sides: Vec<Code>,
}

impl Row {
    /// Checked and unchecked, over NVRTC's.
    fn ratios(&self) -> [Option<f64>; 2] {
        [0, 1].map(|side| ratio(Some(self.sides[side].cost()), Some(self.sides[2].cost())))
    }

    fn cells(&self, figure: impl Fn(&Code) -> f64, decimals: usize) -> Vec<(Option<f64>, usize)> {
        self.sides.iter().map(|code| (Some(figure(code)), decimals)).collect()
    }
}

pub struct Tools {
    pub nvrtc: Nvrtc,
    pub ptxas: Ptxas,
    pub nvdisasm: Nvdisasm,
}

impl Tools {
    /// `None` if any is missing, which is then reported.
    pub fn find() -> Result<Option<Self>> {
        let found = (optional(Nvrtc::find())?, optional(Ptxas::find())?, optional(Nvdisasm::find())?);
        let (Some(nvrtc), Some(ptxas), Some(nvdisasm)) = found else { return Ok(None) };
        Ok(Some(Self { nvrtc, ptxas, nvdisasm }))
    }

    fn measure(&self, kernel: &'static Kernel, floats: Floats, folder: Option<&Path>) -> Result<Row> {
        let baseline = self.nvrtc.compile(kernel.cuda, NVRTC_ARCH)?;
        let ours = |unchecked| {
            check_on_simulator(
                kernel,
                ARCH.parse()?,
                &with_floats(options(OptLevel::O1, unchecked), floats),
                &baseline,
            )
        };
        let mut sides = Vec::new();
        for (side, ptx) in SIDES.into_iter().zip([ours(false)?, ours(true)?, baseline.clone()]) {
            let cubin = self.ptxas.assemble(&ptx, ARCH)?;
            let listing = self.nvdisasm.list(&cubin)?;
            let (steady, fault) =
                match kernel.open_loop.map(|marker| steady_loop(&listing, marker)).transpose() {
                    Ok(steady) => (steady, None),
                    Err(fault) => (None, Some(fault)),
                };
            // The listing is written first, since it is what explains a fault.
            let code = Code { ptx, cubin, listing, steady };
            if let Some(folder) = folder {
                code.write(folder, &format!("{}.{floats}.{side}", kernel.name))?;
            }
            if let Some(fault) = fault {
                return Err(format!("{}, {side}: {fault}", kernel.name).into());
            }
            sides.push(code);
        }
        Ok(Row { kernel, sides })
    }

    /// On all cores, since nvdisasm takes most of a second to start.
    fn measure_all(
        &self,
        kernels: &[&'static Kernel],
        floats: Floats,
        folder: Option<&Path>,
    ) -> Result<Vec<Row>> {
        let measure = |&kernel| self.measure(kernel, floats, folder).map_err(|error| error.to_string());
        Ok(kernels.par_iter().map(measure).collect::<std::result::Result<_, _>>()?)
    }
}

pub fn run(groups: &[Group], options: &Options) -> Result<()> {
    println!("## Machine code on {ARCH}\n");
    let Some(tools) = Tools::find()? else { return Ok(()) };
    println!(
        "At `-O 1`, with NVRTC {} and ptxas {}. On the simulator, all three sides leave equal buffers. {MODES}\n",
        tools.nvrtc.version(),
        tools.ptxas.version()
    );
    let folder = options.listings.as_deref();
    folder.map(|folder| fs::create_dir_all(folder).map_err(at(folder))).transpose()?;
    for (group, floats) in &in_both_modes(groups) {
        let rows = tools.measure_all(&group.kernels, *floats, folder)?;
        let (loops, whole): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|row| row.kernel.open_loop.is_some());
        if !whole.is_empty() {
            print_whole(group, &whole);
        }
        if !loops.is_empty() {
            print_loops(group, &loops);
        }
    }
    Ok(())
}

/// Prints the costs, the ratios, the registers and what `more` gives. Returns the means of the ratios.
fn print_table(
    rows: &[Row],
    decimals: usize,
    titles: &[&str],
    more: impl Fn(&Row) -> Vec<(Option<f64>, usize)>,
) -> [Option<f64>; 2] {
    let common = ["Checked", "Unchecked", "NVRTC", "Checked ÷ NVRTC", "Unchecked ÷ NVRTC"];
    let titles = [&common[..], &["Registers, checked", "unchecked", "NVRTC"], titles].concat();
    print_header("Kernel", &titles);
    for row in rows {
        let ratios = row.ratios().map(|ratio| (ratio, 2)).to_vec();
        let registers = row.cells(|code| code.cubin.registers().into(), 0);
        print_row(row.kernel.name, &[row.cells(Code::cost, decimals), ratios, registers, more(row)].concat());
    }
    print_means(&rows.iter().map(Row::ratios).collect::<Vec<_>>(), 3, titles.len())
}

fn print_whole(group: &Group, rows: &[Row]) {
    println!("### {}: instructions, where no loop is open-ended\n", group.title);
    let means = print_table(rows, 0, &[], |_| Vec::new());
    for ((side, most), mean) in SIDES.into_iter().zip(MOST_IN_ALL).zip(means) {
        let target = format!("{side}, at most {most:.2} times NVRTC's");
        print_target(&target, [("the mean", mean.map(|mean| mean <= most))]);
    }
    println!();
}

fn print_loops(group: &Group, rows: &[Row]) {
    println!("### {}: instructions for each iteration of the innermost loop\n", group.title);
    let spills = |row: &Row| row.sides[..2].iter().map(|code| code.cubin.spill_bytes()).sum::<u32>();
    let titles = ["Unrolling, checked", "unchecked", "NVRTC", "Our spills, bytes"];
    let means = print_table(rows, 2, &titles, |row| {
        let unrolling = |code: &Code| code.steady.as_ref().map_or(1, |steady| steady.unrolling) as f64;
        [row.cells(unrolling, 0), vec![(Some(spills(row).into()), 0)]].concat()
    });
    for (side, most) in MOST_IN_A_LOOP.into_iter().enumerate() {
        let ratios = rows.iter().map(|row| (row.kernel.name, row.ratios()[side]));
        let verdicts = ratios.chain([("the mean", means[side])]);
        let target = format!("{}, at most {most:.2} times NVRTC's", SIDES[side]);
        print_target(&target, verdicts.map(|(name, ratio)| (name, ratio.map(|ratio| ratio <= most))));
    }
    print_target("no spills", rows.iter().map(|row| (row.kernel.name, Some(spills(row) == 0))));
    println!();
}
