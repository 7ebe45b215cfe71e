//! Proves the accuracy of the math library: prints a function's steps as C, and runs that over every input.

mod print;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use twinlane_ir::internal::{Op, Syntax, Type, Verified, math};
use twinlane_ir::{FileSystem, Reader};

const USAGE: &str = "\
usage: prove-math [OPTION...] FUNCTION...      as in: prove-math sin_f32 pow_f32

Run it at the root of the checkout. It reads each function from ir/src/math/, and leaves target/math/FUNCTION.so,
with `void evaluate(const T *x, const T *y, T *out, size_t count)`. It then holds an f32 function to 2 ULP of the
host's double one, and to its special values: on all 2^32 inputs, or on 2^28 pairs.

  --stride N       take one Nth of the inputs
  --range A B      take only those with A <= |x| <= B
  --library-only   stop at the shared library
  --tie            first check on a sample that it gives the bits of the reference, as built into this program";

const WORK: &str = "target/math";
const SAMPLES: usize = 1 << 16;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

fn run() -> Outcome {
    let (mut stride, mut range) = (std::num::NonZeroU16::MIN, [0.0, f32::INFINITY]);
    let (mut judges, mut ties, mut names) = (true, false, Vec::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().ok_or(USAGE);
        match argument.as_str() {
            "--stride" => stride = value()?.parse().map_err(|_| "a stride is from 1 to 65535")?,
            "--range" => range = [value()?.parse().map_err(|_| USAGE)?, value()?.parse().map_err(|_| USAGE)?],
            "--library-only" => judges = false,
            "--tie" => ties = true,
            _ if argument.starts_with('-') => return Err(USAGE.into()),
            _ => names.push(argument),
        }
    }
    if names.is_empty() || !(0.0..=range[1]).contains(&range[0]) {
        return Err(USAGE.into());
    }
    let mut failed = Vec::new();
    for name in &names {
        let native = Native::build(name)?;
        if ties {
            native.tie()?;
        }
        if judges && native.ty == Type::F32 {
            let mut judge = native.program("judge", include_str!("judge.c"))?;
            if !judge.arg(stride.to_string()).args(range.map(|end| format!("{end:e}"))).status()?.success() {
                failed.push(name.as_str());
            }
            if native.stem == "pow" {
                let mut powers = native.program("powers", include_str!("powers.c"))?;
                if !powers.arg(stride.to_string()).status()?.success() {
                    failed.push("the hard cases of pow_f32");
                }
            }
        }
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("failed: {}", failed.join(", ")).into()) }
}

/// A function of the library, compiled for this machine.
struct Native<'a> {
    name: &'a str,
    /// The name without its type.
    stem: &'a str,
    ty: Type,
    arity: usize,
}

impl<'a> Native<'a> {
    fn build(name: &'a str) -> Outcome<Self> {
        let (stem, ty) = match name.rsplit_once('_') {
            Some((stem, "f32")) => (stem, Type::F32),
            Some((stem, "f64")) => (stem, Type::F64),
            _ => return Err(format!("`{name}` ends in neither `_f32` nor `_f64`").into()),
        };
        let kernel = read(name, ty)?;
        let native = Self { name, stem, ty, arity: kernel.signature.params.len() };
        let text = include_str!("lanes.h").to_owned() + &print::functions(&kernel)?;
        native.compile("so", &text, &["-shared", "-fPIC"])?;
        Ok(native)
    }

    fn compile(&self, ending: &str, text: &str, more: &[&str]) -> Outcome<PathBuf> {
        let Self { name, stem, ty, arity } = self;
        let (output, source) = (format!("{WORK}/{name}.{ending}"), format!("{WORK}/{name}.{ending}.c"));
        fs::create_dir_all(WORK)?;
        fs::write(&source, text)?;
        let real = if *ty == Type::F32 { "float" } else { "double" };
        let flags = format!(
            "-O2 -march=native -fopenmp-simd -ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv \
             -Werror=implicit-function-declaration -DNAME=\"{stem}\" -DORACLE={stem} -DREAL={real} \
             -DARITY={arity} -DSAMPLES={SAMPLES}"
        );
        let mut gcc = Command::new("gcc");
        gcc.args(flags.split(' ')).args(cfg!(target_arch = "x86_64").then_some("-mprefer-vector-width=512"));
        let status = gcc.args([&source, "-o", &output]).args(more).arg("-lm").status();
        if !status.map_err(|error| format!("can't run gcc: {error}"))?.success() {
            return Err(format!("gcc refused {source}").into());
        }
        Ok(output.into())
    }

    /// A program that calls the shared library.
    fn program(&self, ending: &str, text: &str) -> Outcome<Command> {
        Ok(Command::new(self.compile(ending, text, &[&format!("{WORK}/{}.so", self.name)])?))
    }

    /// Shows that what is proved is what the compiler and the reference use.
    fn tie(&self) -> Outcome {
        let Self { name, stem, ty, .. } = *self;
        let is_named = |op: &&Op| op.info().syntax == Syntax::Call && op.info().name == stem;
        let op = if stem == "rem" { Some(&Op::Rem) } else { Op::ALL.iter().find(is_named) };
        let op = op.ok_or_else(|| format!("`{stem}` is no operation of the language"))?;
        let (size, operands) = (ty.width() as usize / 8, samples(ty));
        let bytes: Vec<u8> =
            operands.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect();
        let input = format!("{WORK}/{name}.samples");
        fs::write(&input, bytes)?;
        let mut map = self.program("map", include_str!("map.c"))?;
        let results = map.stdin(fs::File::open(input)?).stderr(Stdio::inherit()).output()?.stdout;
        if results.len() != SAMPLES * size {
            return Err(format!("{name} did not run to its end").into());
        }
        for (at, result) in results.chunks(size).enumerate() {
            let (x, y) = (operands[at], operands[SAMPLES + at]);
            let native = twinlane_ir::DataType::from(ty).load(result);
            let reference = op.evaluate(ty, [x, y, 0]);
            if native != reference && !(ty.to_f64(native).is_nan() && ty.to_f64(reference).is_nan()) {
                let operands = &[x, y][..self.arity];
                return Err(
                    format!("{name}{operands:x?}: {native:x}, and {reference:x} on the reference").into()
                );
            }
        }
        Ok(())
    }
}

/// A kernel that stores the function of its parameters.
fn read(name: &str, ty: Type) -> Outcome<Verified> {
    let folder = Path::new("ir/src/math").join(ty.name());
    for entry in fs::read_dir(&folder).map_err(|error| format!("{}: {error}", folder.display()))? {
        let path = entry?.path();
        if !fs::read_to_string(&path).is_ok_and(|text| text.contains(&format!("fn {name}("))) {
            continue;
        }
        let module = Reader::new().loader(FileSystem).open(&path)?;
        let function = module.function(name)?;
        return Ok(math::kernel_of(function, ty, function.params().len().min(2))?);
    }
    Err(format!("no file in {} defines `{name}`", folder.display()).into())
}

/// The first operands and then the second ones: any bits, everyday sizes, and whole numbers and edges.
fn samples(ty: Type) -> Vec<u64> {
    let mut state = 1u64;
    let sample = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let (bits, sign) = (state >> (64 - ty.width()), if state >> 24 & 1 == 0 { 1.0 } else { -1.0 });
        let fraction = (state >> 11) as f64 / (1u64 << 53) as f64;
        match state >> 25 & 7 {
            0..3 => bits,
            3..7 => ty.round(sign * (fraction * 16.0 - 8.0).exp2()),
            _ => ty.round(
                sign * [0.0, 0.5, 1.0, 2.0, 3.0, 8.0, f64::INFINITY, f64::NAN][(state >> 61) as usize],
            ),
        }
    };
    (0..2 * SAMPLES).map(sample).collect()
}
