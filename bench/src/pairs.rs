//! The kernels of `kernels/expert`, the problems of their JSON files, and the check that two sides agree.

use half::f16;
use serde_json::Value;
use twinlane::ir::internal::verify;
use twinlane::ir::{BufferAccess, DataType};
use twinlane::{Arch, Options};

use crate::error::Result;
use crate::kernels::{Data, STALE, Workload};
use crate::launch::{Launch, simulate};

/// NVRTC's flags for an expert, who fuses only where the source says so.
pub const UNFUSED: &[&str] = &["--fmad=false"];

/// A kernel as it is written naturally, and as an expert writes it.
pub struct Pair {
    pub name: &'static str,
    pub lane: &'static str,
    pub cuda: &'static str,
    json: &'static str,
    /// Ours with vectors and `unroll`, and the expert's WGSL. Only the five have these.
    pub vectors: Option<&'static str>,
    pub wgsl: Option<&'static str>,
}

macro_rules! text {
    ($($part:expr),*) => { include_str!(concat!("../../kernels/expert/", $($part),*)) };
}

macro_rules! pair {
    ($name:literal) => {
        Pair {
            vectors: Some(text!("vectors/", $name, ".lane")),
            wgsl: Some(text!($name, ".wgsl")),
            ..pair!("", $name)
        }
    };
    ($folder:literal, $name:literal) => {
        Pair {
            name: $name,
            lane: text!($folder, $name, ".lane"),
            cuda: text!($folder, $name, ".cu"),
            json: text!($folder, $name, ".json"),
            vectors: None,
            wgsl: None,
        }
    };
}

/// Those that the targets were set for.
static FIVE: [Pair; 5] =
    [pair!("nbody"), pair!("q4_matvec"), pair!("rmsnorm"), pair!("sgemm"), pair!("sha256")];

/// More, which show how far the figures carry over.
static FURTHER: [Pair; 7] = [
    pair!("further/", "conv2d"),
    pair!("further/", "fft"),
    pair!("further/", "flash"),
    pair!("further/", "igemm"),
    pair!("further/", "layernorm"),
    pair!("further/", "scan"),
    pair!("further/", "transpose64"),
];

pub fn all() -> impl Iterator<Item = &'static Pair> {
    FIVE.iter().chain(&FURTHER)
}

/// The pairs of these names, or all of them if there is no name, under the title of each table.
pub fn groups(names: &[String]) -> Vec<(&'static str, Vec<&'static Pair>)> {
    let is_wanted = |pair: &&Pair| names.is_empty() || names.iter().any(|name| name == pair.name);
    let groups = [("The five expert kernels", &FIVE[..]), ("The further expert kernels", &FURTHER[..])]
        .map(|(title, pairs)| (title, Vec::from_iter(pairs.iter().filter(is_wanted))));
    groups.into_iter().filter(|(_, pairs)| !pairs.is_empty()).collect()
}

#[derive(Clone, Copy)]
pub enum Size {
    /// For the simulator.
    Small,
    /// For a driver on the CPU. The pairs with WGSL have it.
    Medium,
    /// It fills an H100.
    Large,
}

/// Seeded data for a pair. Its outputs start stale, so that a store or a zeroing that is missing shows.
pub struct Problem {
    pair: &'static Pair,
    pub workload: Workload,
    /// Each output's position, name and type.
    outputs: Vec<(usize, String, DataType)>,
    /// How far floats may differ, as a part of the greatest in their buffer. With zero, all bits must be equal.
    pub tolerance: f32,
    /// The expert's launch, but for its text.
    pub expert: Launch,
}

impl Problem {
    pub fn new(pair: &'static Pair, size: Size) -> Result<Self> {
        let (spec, program): (Value, _) = (serde_json::from_str(pair.json)?, verify(&pair.lane.parse()?)?);
        let (size, signature) = (&spec[["small", "medium", "large"][size as usize]], &program.signature);
        let number =
            |value: &Value| value.as_f64().ok_or_else(|| format!("{}.json lacks a number", pair.name));
        let words =
            |list: &Value| list.as_array().into_iter().flatten().map(|it| Ok(number(it)? as u32)).collect();
        let axes = |list| -> Result<[u32; 3]> {
            let words: Result<Vec<u32>> = words(list);
            Ok(words?[..].try_into()?)
        };

        let (mut data, mut buffers, mut outputs) = (Data::seeded(), Vec::new(), Vec::new());
        for (position, buffer) in signature.buffers.iter().enumerate() {
            let name = buffer.name.as_str();
            let count = (number(&size["buffers"][name])? as usize * buffer.element.size_bytes() / 4) as u32;
            buffers.push(match (&spec["data"][name], buffer.element) {
                _ if buffer.access == BufferAccess::Output => {
                    outputs.push((position, name.into(), buffer.element));
                    vec![STALE; count as usize]
                }
                (Value::Null, DataType::F32) => data.floats(count),
                (Value::Null, DataType::F16) => data.pairs_of_halves(count),
                (Value::Null, _) => data.words(count),
                (given, _) => words(given)?,
            });
        }
        let bits = |value: &Value| {
            Ok(if value.is_f64() { (number(value)? as f32).to_bits() } else { number(value)? as u32 })
        };
        let param = |name: &str| bits(&size["params"][name]);
        let params = signature.params.iter().map(|it| param(it.0.as_str())).collect::<Result<Vec<_>>>()?;

        let (grid, block) = (axes(&size["grid"])?, axes(&spec["cuda"]["block"])?);
        let mut expert = Launch { entry: pair.name.into(), grid, block, ..Launch::default() };
        for name in spec["cuda"]["arguments"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            match signature.buffers.iter().position(|buffer| buffer.name.as_str() == name) {
                Some(position) => expert.buffers.push(position),
                None => expert.scalars.push(param(name)?.to_le_bytes().into()),
            }
        }
        let workload = Workload::new(buffers, &params, &[], [grid[0] * block[0], grid[1] * block[1]]);
        Ok(Self { pair, workload, outputs, tolerance: number(&spec["tolerance"])? as f32, expert })
    }

    /// The expert's launch, then ours, and then ours with vectors if there is that.
    pub fn launches(&self, arch: Arch, options: &Options, expert_ptx: &str) -> Result<Vec<Launch>> {
        let ours = [self.pair.lane].into_iter().chain(self.pair.vectors);
        let expert = Launch { ptx: expert_ptx.into(), ..self.expert.clone() };
        [Ok(expert)]
            .into_iter()
            .chain(ours.map(|lane| Launch::ours(lane, arch, options, &self.workload)))
            .collect()
    }

    /// Checks what ours left in the outputs against what the expert's did.
    pub fn compare(&self, ours: &[Vec<u32>], experts: &[Vec<u32>]) -> Result<()> {
        for (buffer, name, element) in &self.outputs {
            let (ours, theirs, pair) = (&ours[*buffer], &experts[*buffer], self.pair.name);
            if theirs.iter().all(|&word| word == theirs[0]) {
                return Err(format!("{pair}: the expert's kernel leaves all of {name} alike").into());
            }
            if let Some(at) = first_difference(ours, theirs, *element, self.tolerance) {
                let (ours, theirs) = (ours[at], theirs[at]);
                return Err(format!(
                    "{pair}: word {at} of {name} is {ours:#x}, but the expert's is {theirs:#x}"
                )
                .into());
            }
        }
        Ok(())
    }
}

/// The first word that differs, in floats by more than `tolerance` times the greatest of `theirs`.
pub fn first_difference(ours: &[u32], theirs: &[u32], element: DataType, tolerance: f32) -> Option<usize> {
    if ours == theirs {
        return None;
    }
    let floats = |word: u32| match element {
        DataType::F16 => [word, word >> 16].map(|bits| f16::from_bits(bits as u16).to_f32()),
        _ => [f32::from_bits(word); 2],
    };
    let greatest = theirs.iter().flat_map(|&word| floats(word)).map(f32::abs).fold(0.0, f32::max);
    let is_close = |(a, b): (f32, f32)| tolerance > 0.0 && (a - b).abs() <= tolerance * greatest;
    let differs = |(&a, &b): (&u32, &u32)| a != b && !floats(a).into_iter().zip(floats(b)).all(is_close);
    ours.iter().zip(theirs).position(differs)
}

/// Runs every side on the simulator, and compares what they leave.
pub fn check_on_simulator(
    pair: &'static Pair,
    arch: Arch,
    options: &Options,
    expert_ptx: &str,
) -> Result<()> {
    let problem = Problem::new(pair, Size::Small)?;
    let launches = problem.launches(arch, options, expert_ptx)?;
    let (expected, _) = simulate(&launches[0], &problem.workload)?;
    launches[1..].iter().try_for_each(|it| problem.compare(&simulate(it, &problem.workload)?.0, &expected))
}

#[cfg(test)]
mod tests {
    use twinlane::OptLevel;
    use twinlane_tools::{Nvrtc, available};

    use super::*;
    use crate::baselines::Baselines;
    use crate::launch::{ARCH, options};

    #[test]
    fn every_expert_agrees_with_each_form_of_ours() {
        let Some(baselines) = available(Nvrtc::find()).map(Baselines::Nvrtc) else { return };
        let arch = ARCH.parse().unwrap();
        for pair in all() {
            let expert = baselines.expert(pair, arch).unwrap();
            for is_unchecked in [false, true] {
                check_on_simulator(pair, arch, &options(OptLevel::O2, is_unchecked), &expert).unwrap();
            }
        }
    }

    #[test]
    fn only_a_pair_with_a_tolerance_may_differ_and_only_by_that() {
        let accepts = |name, last: f32| {
            let problem = Problem::new(all().find(|pair| pair.name == name).unwrap(), Size::Small).unwrap();
            let [ours, theirs] = [last, 1.0].map(|last| vec![vec![8f32.to_bits(), last.to_bits()]; 3]);
            problem.compare(&ours, &theirs).is_ok()
        };
        // rmsnorm allows 1e-5 of the greatest, which is 8.
        let lasts = [1.0, 1.00007, 1.00009, f32::NAN];
        assert_eq!(lasts.map(|last| accepts("rmsnorm", last)), [true, true, false, false]);
        assert_eq!(lasts.map(|last| accepts("sgemm", last)), [true, false, false, false]);
    }
}
