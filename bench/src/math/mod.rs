//! The machine instructions of each float function in each mode, beside NVRTC's. None of it needs a GPU.

mod cases;
mod paths;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use twinlane::ir::internal::{Type, math};
use twinlane::ir::{FileSystem, Program, Reader};
use twinlane::{Floats, Target, compile_all};
use twinlane_bench_figures::{print_header, print_means, print_row, print_target, ratio};
use twinlane_ptx_sim::{Memory, Module};

use self::cases::Case;
use self::paths::{Paths, with_own_lines};
use crate::error::{Result, at};
use crate::launch::{ARCH, NVRTC_ARCH};
use crate::machine::{Tools, sass};

/// The most that an exact function may be over CUDA's.
const MOST: f64 = 1.2;
/// How far the two sides' results may be apart, relative to the greater of the result and 1.
const AGREEMENT: f64 = 2e-3;

#[derive(clap::Args)]
#[group(id = "math")]
pub struct Options {
    /// Measure only these in the math part, such as exp_f32 or rem_f64 [default: all, and arithmetic]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    functions: Vec<String>,
    /// Take the exact functions of the math part from this copy of the math library's folder
    #[arg(long, value_name = "FOLDER")]
    library: Option<PathBuf>,
}

/// The instructions of one side of a case, past those of the loads and the stores.
struct Count {
    /// For each pair of arguments.
    each: Vec<f64>,
    /// For a warp that has all the pairs, and so runs each of their ways.
    warp: f64,
    results: Vec<f64>,
}

impl Count {
    fn mean(&self) -> Option<f64> {
        Some(self.each.iter().sum::<f64>() / self.each.len() as f64)
    }
}

struct Bench<'a> {
    tools: Tools,
    /// The empty kernels of `f32` and `f64` come first.
    cases: Vec<Case>,
    listings: Option<&'a Path>,
}

pub fn run(options: &Options, listings: Option<&Path>) -> Result<()> {
    println!("## Float functions on {ARCH}\n");
    let names = &options.functions;
    if let Some(name) = names.iter().find(|&name| Case::all().all(|case| case.name != *name)) {
        return Err(format!("the math library has no function `{name}`; a name is like `exp_f32`").into());
    }
    let Some(tools) = Tools::find()? else { return Ok(()) };
    println!(
        "Machine instructions, less those of a kernel that only copies, with NVRTC {} and ptxas {}. Each is the \
         mean over 16 arguments, of the way that the simulator takes for each. A loop counts once. \
         \"A warp\" has all 16, and runs each instruction that any of them does.\n",
        tools.nvrtc.version(),
        tools.ptxas.version()
    );
    let bench = Bench::new(tools, |case| names.is_empty() || names.contains(&case.name), listings);
    let (cases, cuda) = (&bench.cases[2..], bench.cuda("cuda", &[])?);
    print_exact(cases, &bench.ours("exact", |_| {}, options.library.as_deref(), &cuda)?, &cuda);
    if options.library.is_none() {
        let rows = bench.native_and_fast(&cuda)?;
        println!("### Native floats, and `--fast-math`\n");
        print_header("Expression", &["Native", "CUDA", "÷", "`--fast-math`", "`--use_fast_math`", "÷"]);
        cases.iter().zip(rows).for_each(|(case, row)| print_row(&case.name, row.map(cells).as_flattened()));
        println!();
    }
    Ok(())
}

fn cells([ours, theirs]: [Option<f64>; 2]) -> [(Option<f64>, usize); 3] {
    [(ours, 1), (theirs, 1), (ratio(ours, theirs), 2)]
}

fn print_exact(cases: &[Case], ours: &[Count], cuda: &[Count]) {
    let title = |case: &Case| match case.function {
        None => "arithmetic, beside CUDA's default, which fuses",
        Some(_) if case.is_bare_in_cuda() => "where CUDA's default is a bare hardware approximation",
        Some(_) => "functions, beside CUDA's default",
    };
    for group in cases.iter().map(title).collect::<BTreeSet<_>>().into_iter().rev() {
        println!("### Exact: {group}\n");
        print_header("Expression", &["x from", "to", "Ours", "CUDA", "÷", "A warp: ours", "CUDA", "÷"]);
        let (mut ratios, mut verdicts) = (Vec::new(), Vec::new());
        for (case, (ours, cuda)) in cases.iter().zip(ours.iter().zip(cuda)).filter(|it| title(it.0) == group)
        {
            let (means, warps) =
                (cells([ours.mean(), cuda.mean()]), cells([Some(ours.warp), Some(cuda.warp)]));
            print_row(
                &case.name,
                &[&[(Some(case.x.start), 1), (Some(case.x.end), 1)], &means[..], &warps].concat(),
            );
            ratios.push([means[2].0]);
            if case.function.is_some() && !case.is_bare_in_cuda() {
                verdicts.push((case.name.as_str(), means[2].0.map(|ratio| ratio <= MOST)));
            }
        }
        print_means(&ratios, 4, 8);
        print_target(&format!("at most {MOST} times CUDA's"), verdicts);
        println!();
    }
}

impl<'a> Bench<'a> {
    fn new(tools: Tools, is_chosen: impl Fn(&Case) -> bool, listings: Option<&'a Path>) -> Self {
        let cases = [Type::F32, Type::F64].map(Case::empty).into_iter().chain(Case::all().filter(is_chosen));
        Self { tools, cases: cases.collect(), listings }
    }

    /// For each case and each of the two modes, our mean and CUDA's.
    fn native_and_fast(&self, cuda: &[Count]) -> Result<Vec<[[Option<f64>; 2]; 2]>> {
        let fast_cuda = self.cuda("cuda-fast", &["--use_fast_math"])?;
        let native = self.ours("native", |it| it.floats = Floats::Native, None, cuda)?;
        let fast = self.ours("fast", |it| it.fast_math = true, None, &fast_cuda)?;
        let sides = [[&native[..], cuda], [&fast, &fast_cuda]];
        Ok((0..cuda.len()).map(|at| sides.map(|pair| pair.map(|side| side[at].mean()))).collect())
    }

    fn cuda(&self, side: &str, flags: &[&str]) -> Result<Vec<Count>> {
        let kernel = |(number, Case { ty, cuda, .. }): (usize, &Case)| {
            let ty = if *ty == Type::F32 { "float" } else { "double" };
            let body = format!("using T = {ty}; T x = a[0], y = a[1]; a[2] = {cuda}; a[3] = y;");
            format!("extern \"C\" __global__ void k{number}({ty}* a) {{ {body} }}\n")
        };
        let source: String = self.cases.iter().enumerate().map(kernel).collect();
        self.count(side, &self.tools.nvrtc.compile_with(&source, NVRTC_ARCH, flags)?)
    }

    fn ours(
        &self,
        side: &str,
        choose: impl Fn(&mut twinlane::Options),
        library: Option<&Path>,
        theirs: &[Count],
    ) -> Result<Vec<Count>> {
        let programs = self.cases.iter().enumerate().map(|(number, case)| program(number, case, library));
        let (programs, mut options) = (programs.collect::<Result<Vec<_>>>()?, twinlane::Options::default());
        choose(&mut options);
        let counts =
            self.count(side, compile_all(&programs, Target::Ptx(ARCH.parse()?), &options)?[0].text())?;
        for (case, (ours, theirs)) in self.cases[2..].iter().zip(counts.iter().zip(theirs)) {
            let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= AGREEMENT * b.abs().max(1.0);
            if !ours.results.iter().zip(&theirs.results).all(agree) {
                return Err(format!(
                    "{}, {side}: {:?}, but CUDA's are {:?}",
                    case.name, ours.results, theirs.results
                )
                .into());
            }
        }
        Ok(counts)
    }

    /// One text has all the kernels of a side, since nvdisasm takes most of a second to start.
    fn count(&self, side: &str, ptx: &str) -> Result<Vec<Count>> {
        let listing = self.tools.nvdisasm.list(&self.tools.ptxas.assemble(&with_own_lines(ptx), ARCH)?)?;
        let (module, paths) = (Module::parse(ptx)?, Paths::new(&listing));
        let (mut counts, mut marked) = (Vec::<Count>::new(), BTreeSet::new());
        for (number, case) in self.cases.iter().enumerate() {
            let (name, ty) = (format!("k{number}"), case.ty);
            let empty = counts.get(usize::from(ty == Type::F64)).map_or(0.0, |empty| empty.warp);
            let (mut count, mut all) =
                (Count { each: Vec::new(), warp: 0.0, results: Vec::new() }, BTreeSet::new());
            for arguments in case.arguments() {
                let (result, lines) = simulate(&module, &name, ty, arguments)?;
                let taken =
                    paths.taken(&name, &lines).ok_or(format!("{}, {side}: no way leads out", case.name))?;
                count.each.push(taken.len() as f64 - empty);
                count.results.push(result);
                all.extend(taken);
            }
            count.warp = all.len() as f64 - empty;
            counts.push(count);
            marked.extend(all);
        }
        if let Some(folder) = self.listings {
            fs::create_dir_all(folder).map_err(at(folder))?;
            for (extension, text) in [("ptx", ptx), ("sass", &sass(&listing, |at| marked.contains(&at)))] {
                let path = folder.join(format!("math.{side}.{extension}"));
                fs::write(&path, text).map_err(at(&path))?;
            }
        }
        Ok(counts.split_off(2))
    }
}

fn program(number: usize, case: &Case, library: Option<&Path>) -> Result<Program> {
    let (ty, file) =
        (case.ty, case.function.and_then(|op| Some((op, library?.join(math::file(op, case.ty)?)))));
    let (uses, value) = match file {
        Some((op, file)) => {
            (format!("use {file:?};"), format!("{}({})", case.name, ["x", "y"][..op.arity()].join(", ")))
        }
        None => (String::new(), case.lane.clone()),
    };
    let body = format!("let x = a[0]; let y = a[1]; a[2] = {value}; a[3] = y;");
    let text = format!("{uses} kernel k{number}(a: read_write {ty}[4]) workgroup(1) {{ {body} }}");
    Ok(Reader::new().loader(FileSystem).parse("math.lane", &text)?.only_kernel()?.clone())
}

/// The result, and the lines of the PTX that ran.
fn simulate(module: &Module, name: &str, ty: Type, arguments: [f64; 2]) -> Result<(f64, BTreeSet<u32>)> {
    let (mut memory, size, mut result) = (Memory::new(), ty.width() as usize / 8, [0; 8]);
    let buffer = memory.allocate(4 * size)?;
    memory.write(buffer, &arguments.map(|it| ty.round(it).to_le_bytes()[..size].to_vec()).concat())?;
    let lines = module.entry(name)?.trace(&mut memory, [1; 3], [1; 3], &[&buffer.to_le_bytes()])?;
    memory.read(buffer + 2 * size as u64, &mut result[..size])?;
    Ok((ty.to_f64(u64::from_le_bytes(result)), lines))
}

#[cfg(test)]
mod tests {
    use twinlane::ir::internal::Op::{Cos, Exp, Exp2, Log, Log2, Pow, Rsqrt, Sin, Tan, Tanh};
    use twinlane_tools::{Nvdisasm, Nvrtc, Ptxas, available};

    use super::*;

    #[test]
    fn where_nvcc_fuses_or_approximates_we_take_no_more_instructions() {
        let found = (available(Nvrtc::find()), available(Ptxas::find()), available(Nvdisasm::find()));
        let (Some(nvrtc), Some(ptxas), Some(nvdisasm)) = found else { return };
        let approximated = [Exp, Exp2, Log, Log2, Pow, Sin, Cos, Tan, Tanh, Rsqrt];
        let is_chosen =
            |case: &Case| case.function.is_none_or(|op| case.ty == Type::F32 && approximated.contains(&op));
        let bench = Bench::new(Tools { nvrtc, ptxas, nvdisasm }, is_chosen, None);
        let rows = bench.native_and_fast(&bench.cuda("cuda", &[]).unwrap()).unwrap();
        for (case, [native, fast]) in bench.cases[2..].iter().zip(rows) {
            let is_the_librarys = case.function.is_some() && !case.is_bare_in_cuda();
            assert!(is_the_librarys || native[0] <= native[1], "{}, native: {native:?}", case.name);
            assert!(Some(1.0) <= fast[0] && fast[0] <= fast[1], "{}, fast: {fast:?}", case.name);
        }
    }
}
