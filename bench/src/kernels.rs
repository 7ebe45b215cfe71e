//! The benchmark kernels, and data for them at any size.

use half::f16;
use twinlane_lower::Compiled;
use twinlane_lower::host::{HostAction, Values};
use twinlane_tools::SplitMix64;

use crate::error::Result;

/// What an output holds before a launch, where it matters that the launch or its host writes all of it.
pub const STALE: u32 = 0xdead_beef;

pub struct Kernel {
    pub name: &'static str,
    pub lane: &'static str,
    pub cuda: &'static str,
    pub wgsl: &'static str,
    /// The form of `lane` that keeps the promises of `--unchecked`, where it does not itself.
    pub unchecked_lane: Option<&'static str>,
    /// Whether it stays in bounds only on whole workgroups.
    pub needs_whole_workgroups: bool,
    /// With such a loop, unrolling decides the number of instructions, so one iteration is counted instead.
    pub open_loop: Option<Marker>,
    make_workload: fn(&mut Data, u32) -> Workload,
}

impl Kernel {
    /// Seeded data whose largest buffer has about `words` words, which is at least 1,024.
    pub fn workload(&self, words: u32) -> Workload {
        (self.make_workload)(&mut Data::seeded(), words)
    }
}

/// What tells how far a loop was unrolled: each iteration has `each` machine instructions of this name.
#[derive(Clone, Copy)]
pub struct Marker {
    pub opcode: &'static str,
    pub each: usize,
}

const fn marked(opcode: &'static str, each: usize) -> Option<Marker> {
    Some(Marker { opcode, each })
}

macro_rules! kernel {
    ($name:ident) => {
        Kernel {
            name: stringify!($name),
            lane: twinlane_kernels::$name::LANE,
            cuda: twinlane_kernels::$name::CUDA,
            wgsl: twinlane_kernels::$name::WGSL,
            unchecked_lane: None,
            needs_whole_workgroups: false,
            open_loop: None,
            make_workload: $name,
        }
    };
}

/// The kernels that the targets were set for.
pub static KERNELS: [Kernel; 10] = [
    kernel!(add_one),
    kernel!(saxpy),
    kernel!(hash_bucket),
    Kernel { needs_whole_workgroups: true, ..kernel!(reduce_sum) },
    kernel!(stencil),
    Kernel {
        unchecked_lane: Some(include_str!("histogram_unchecked.lane")),
        open_loop: marked("ATOMS", 1),
        ..kernel!(histogram)
    },
    Kernel { open_loop: marked("FFMA", 1), ..kernel!(matmul) },
    Kernel { open_loop: marked("FFMA", 1), ..kernel!(spmv) },
    Kernel { open_loop: marked("ATOMG.E.OR", 1), ..kernel!(queue_delta) },
    Kernel { open_loop: marked("LDG", 2), ..kernel!(dominator_step) },
];

/// More kernels, which show how far the figures carry over. They have means of their own.
pub static OTHERS: [Kernel; 5] = [
    kernel!(gather),
    kernel!(transpose),
    kernel!(prefix_sum),
    Kernel { open_loop: marked("FFMA", 1), ..kernel!(convolve) },
    Kernel { open_loop: marked("LDG", 1), ..kernel!(binary_search) },
];

pub fn all() -> impl Iterator<Item = &'static Kernel> {
    KERNELS.iter().chain(&OTHERS)
}

/// A kernel that need have no baseline.
pub struct Example {
    pub name: &'static str,
    pub lane: &'static str,
    make_workload: fn(&mut Data, u32) -> Workload,
}

impl Example {
    /// Seeded data for a run whose work grows with `size`, which is at least 1,024.
    pub fn workload(&self, size: u32) -> Workload {
        (self.make_workload)(&mut Data::seeded(), size)
    }
}

macro_rules! examples {
    ($($name:ident)*) => {
        [$(Example { name: stringify!($name), lane: twinlane_kernels::$name::LANE, make_workload: $name }),*]
    };
}

/// Those that compute with exact floats.
pub static FLOAT_KERNELS: [Example; 10] =
    examples!(saxpy stencil matmul spmv convolve softmax rms_norm matvec_q4 attention nbody);

/// Those that have no baseline.
pub static EXAMPLES: [Example; 8] =
    examples!(attention attention_f16 matmul_f16 matvec_q4 nbody rms_norm sha256 softmax);

/// Those of all kernels.
pub fn names() -> impl Iterator<Item = &'static str> {
    all().map(|kernel| kernel.name).chain(EXAMPLES.iter().map(|kernel| kernel.name))
}

/// Kernels that share a table and a mean. There is at least one.
pub struct Group {
    pub title: &'static str,
    pub kernels: Vec<&'static Kernel>,
}

/// The kernels of these names, or all of them if there is no name.
pub fn groups(names: &[String]) -> Vec<Group> {
    let is_wanted = |kernel: &&Kernel| names.is_empty() || names.iter().any(|name| name == kernel.name);
    let groups = [("The main kernels", &KERNELS[..]), ("The other kernels", &OTHERS[..])]
        .map(|(title, kernels)| Group { title, kernels: kernels.iter().filter(is_wanted).collect() });
    groups.into_iter().filter(|group| !group.kernels.is_empty()).collect()
}

/// The arguments of one launch. No index that follows from them is out of bounds.
pub struct Workload {
    /// Every buffer in declaration order, with zeros for an output.
    pub buffers: Vec<Vec<u32>>,
    /// The bits of each parameter.
    pub params: Vec<u32>,
    /// The lengths that the baseline takes after the parameters.
    pub lengths: Vec<u32>,
    /// The invocations on x and y.
    pub threads: [u32; 2],
    /// A buffer whose order depends on scheduling.
    pub unordered: Option<usize>,
}

impl Workload {
    pub fn new(buffers: Vec<Vec<u32>>, params: &[u32], lengths: &[u32], threads: [u32; 2]) -> Self {
        Self { buffers, params: params.into(), lengths: lengths.into(), threads, unordered: None }
    }

    /// The workgroups of this size that cover it.
    pub fn grid(&self, block: [u32; 3]) -> [u32; 3] {
        [self.threads[0].div_ceil(block[0]), self.threads[1].div_ceil(block[1]), 1]
    }

    /// What a host does for it, which must be one plain launch.
    pub fn setup(&self, compiled: &Compiled) -> Result<Setup> {
        let signature = &compiled.plan().program.signature;
        let grid = self.grid(signature.workgroup_size);
        let refusal = || format!("{}: its plan is not one plain launch", signature.name);
        let params: Vec<u64> = self.params.iter().map(|&bits| bits.into()).collect();
        let buffers = self.buffers.iter().zip(&signature.buffers);
        let lengths: Vec<u32> =
            buffers.map(|(words, it)| (size_of_val(&words[..]) / it.element.size_bytes()) as u32).collect();
        let (procedure, values) = (compiled.procedure(), Values { params: &params, lengths: &lengths, grid });
        let (mut launches, mut zeroed) = (Vec::new(), Vec::new());
        for (_, action) in procedure.judged(values).filter(|(is_due, _)| *is_due) {
            match action {
                HostAction::Check(check) if check.holds.evaluate(values) != 0 => {}
                HostAction::Zero(buffer) => zeroed.push(*buffer),
                HostAction::Launch(launch) => launches.push(launch.blocks(values)),
                _ => return Err(refusal().into()),
            }
        }
        let [blocks] =
            launches.try_into().ok().filter(|_| compiled.plan().status.is_none()).ok_or_else(refusal)?;
        Ok(Setup { grid, blocks, zeroed, arguments: procedure.pack_arguments(values) })
    }
}

/// One launch of our code over a workload.
pub struct Setup {
    /// The workgroups that cover the workload, and the blocks that are launched for them.
    pub grid: [u32; 3],
    pub blocks: [u32; 3],
    /// The outputs to zero first.
    pub zeroed: Vec<usize>,
    pub arguments: Vec<u8>,
}

pub struct Data(SplitMix64);

impl Data {
    pub fn seeded() -> Self {
        Self(SplitMix64::new(1))
    }

    fn fill(&mut self, count: u32, shape: impl Fn(u32) -> u32) -> Vec<u32> {
        (0..count).map(|_| shape(self.0.draw() as u32)).collect()
    }

    pub fn words(&mut self, count: u32) -> Vec<u32> {
        self.fill(count, |word| word)
    }

    fn below(&mut self, count: u32, bound: u32) -> Vec<u32> {
        self.fill(count, |word| word % bound)
    }

    /// From -1 to 1. One in 16 is zero.
    pub fn floats(&mut self, count: u32) -> Vec<u32> {
        self.fill(
            count,
            |word| if word % 16 == 0 { 0 } else { (word as f32 / 2f32.powi(31) - 1.0).to_bits() },
        )
    }

    pub fn pairs_of_halves(&mut self, count: u32) -> Vec<u32> {
        let half = |bits| u32::from(f16::from_f32(f32::from_bits(bits)).to_bits());
        self.floats(2 * count).chunks(2).map(|pair| half(pair[0]) | half(pair[1]) << 16).collect()
    }

    /// The offsets of rows with 0 to `2 * mean` entries each, and the number of entries.
    fn offsets(&mut self, rows: u32, mean: u32) -> (Vec<u32>, u32) {
        let (mut offsets, mut total) = (vec![0], 0);
        for length in self.below(rows, 2 * mean + 1) {
            total += length;
            offsets.push(total);
        }
        (offsets, total)
    }
}

fn zeros(count: u32) -> Vec<u32> {
    vec![0; count as usize]
}

fn add_one(data: &mut Data, n: u32) -> Workload {
    Workload::new(vec![data.words(n), zeros(n)], &[], &[n], [n, 1])
}

fn saxpy(data: &mut Data, n: u32) -> Workload {
    Workload::new(vec![data.floats(n), data.floats(n)], &[2.5f32.to_bits()], &[n], [n, 1])
}

fn hash_bucket(data: &mut Data, n: u32) -> Workload {
    Workload::new(vec![data.words(n), zeros(n)], &[1000], &[n], [n, 1])
}

fn reduce_sum(data: &mut Data, n: u32) -> Workload {
    Workload::new(vec![data.words(n), zeros(1)], &[], &[n], [n, 1])
}

fn stencil(data: &mut Data, n: u32) -> Workload {
    let width = n.isqrt().next_multiple_of(32);
    let height = n / width;
    let buffers = vec![data.floats(width * height), zeros(width * height)];
    Workload::new(buffers, &[width, height], &[], [width, height])
}

fn histogram(data: &mut Data, n: u32) -> Workload {
    Workload::new(vec![data.words(n), zeros(256)], &[], &[n], [n / 64 + 1, 1])
}

fn matmul(data: &mut Data, n: u32) -> Workload {
    let side = n.isqrt() / 16 * 16;
    let buffers = vec![data.floats(side * side), data.floats(side * side), zeros(side * side)];
    Workload::new(buffers, &[side], &[], [side, side])
}

fn spmv(data: &mut Data, n: u32) -> Workload {
    let rows = n / 8;
    let (offsets, entries) = data.offsets(rows, 8);
    let buffers =
        vec![offsets, data.below(entries, rows), data.floats(entries), data.floats(rows), zeros(rows)];
    Workload::new(buffers, &[], &[rows], [rows, 1])
}

/// Every node is queued, half of the edges are allowed, and half of the nodes have been seen.
fn queue_delta(data: &mut Data, n: u32) -> Workload {
    let nodes = n / 8;
    let (offsets, edges) = data.offsets(nodes, 8);
    let (targets, kinds) = (data.below(edges, nodes), data.below(edges, 4));
    let (queue, seen) = ((0..nodes).collect(), data.words(nodes.div_ceil(32)));
    let buffers = vec![queue, vec![nodes], offsets, targets, kinds, seen, zeros(nodes), zeros(1)];
    Workload { unordered: Some(6), ..Workload::new(buffers, &[1], &[nodes, nodes], [nodes, 1]) }
}

fn dominator_step(data: &mut Data, n: u32) -> Workload {
    const ROW_WORDS: u32 = 64;
    let nodes = n / ROW_WORDS;
    let n = nodes * ROW_WORDS;
    let (offsets, edges) = data.offsets(nodes, 2);
    let buffers = vec![offsets, data.below(edges, nodes), data.words(n), zeros(n)];
    Workload::new(buffers, &[ROW_WORDS, 0], &[n], [n, 1])
}

/// Rows of 256 words in a shuffled order, as in a look-up of embeddings. Each word is read once.
fn gather(data: &mut Data, n: u32) -> Workload {
    const ROW_WORDS: u32 = 256;
    let mut rows: Vec<(u32, u32)> = data.words(n / ROW_WORDS).into_iter().zip(0..).collect();
    rows.sort_unstable();
    let shuffled = rows.into_iter().flat_map(|(_, row)| row * ROW_WORDS..(row + 1) * ROW_WORDS);
    let index = shuffled.chain(n - n % ROW_WORDS..n).collect();
    Workload::new(vec![data.words(n), index, zeros(n)], &[], &[n], [n, 1])
}

fn transpose(data: &mut Data, n: u32) -> Workload {
    let width = n.isqrt().next_multiple_of(8);
    let height = n / width / 8 * 8;
    let buffers = vec![data.floats(width * height), zeros(width * height)];
    Workload::new(buffers, &[width, height], &[], [width, height])
}

fn prefix_sum(data: &mut Data, n: u32) -> Workload {
    add_one(data, n)
}

fn convolve(data: &mut Data, n: u32) -> Workload {
    const TAPS: u32 = 33;
    let places = n + 1 - TAPS;
    Workload::new(vec![data.floats(n), data.floats(TAPS), zeros(places)], &[], &[TAPS, places], [places, 1])
}

fn binary_search(data: &mut Data, n: u32) -> Workload {
    let (mut sorted, keys) = (data.words(n), n / 8);
    sorted.sort_unstable();
    Workload::new(vec![sorted, data.words(keys), zeros(keys)], &[], &[n, keys], [keys, 1])
}

/// The words in a row of the matrices below.
const ROW: u32 = 1024;

fn softmax(data: &mut Data, n: u32) -> Workload {
    let rows = n / ROW;
    let scores = data.floats(rows * ROW).into_iter().map(|bits| (f32::from_bits(bits) * 10.0).to_bits());
    Workload::new(vec![scores.collect(), zeros(rows * ROW)], &[ROW], &[], [rows * 64, 1])
}

fn rms_norm(data: &mut Data, n: u32) -> Workload {
    let rows = n / ROW;
    Workload::new(
        vec![data.floats(rows * ROW), data.floats(ROW), zeros(rows * ROW)],
        &[],
        &[],
        [rows * 64, 1],
    )
}

fn matvec_q4(data: &mut Data, n: u32) -> Workload {
    let rows = n / (ROW / 8);
    let buffers =
        vec![data.words(rows * ROW / 8), data.floats(rows * ROW / 32), data.floats(ROW), zeros(rows)];
    Workload::new(buffers, &[rows], &[], [rows.div_ceil(8) * 64, 1])
}

fn attention(data: &mut Data, n: u32) -> Workload {
    let rows = n.isqrt();
    let mut matrix = || data.floats(rows * 32);
    Workload::new(vec![matrix(), matrix(), matrix(), zeros(rows * 32)], &[], &[], [rows, 1])
}

fn nbody(data: &mut Data, n: u32) -> Workload {
    let bodies = n.isqrt();
    Workload::new(vec![data.floats(4 * bodies), zeros(4 * bodies)], &[], &[], [bodies, 1])
}

/// Messages of 0 to 256 bytes.
fn sha256(data: &mut Data, n: u32) -> Workload {
    let messages = n / 32;
    let (offsets, bytes) = data.offsets(messages, 128);
    let buffers = vec![data.words(bytes.div_ceil(4)), offsets[1..].into(), zeros(8 * messages)];
    Workload::new(buffers, &[], &[], [messages, 1])
}

fn matmul_f16(data: &mut Data, n: u32) -> Workload {
    let side = n.isqrt().next_multiple_of(2);
    let mut matrix = || data.pairs_of_halves(side * side / 2);
    let tiles = side.div_ceil(128);
    Workload::new(vec![matrix(), matrix(), zeros(side * side)], &[side; 3], &[], [tiles * 128, tiles])
}

/// One head.
fn attention_f16(data: &mut Data, n: u32) -> Workload {
    let rows = n.isqrt();
    let mut matrix = || data.pairs_of_halves(rows * 32);
    let buffers = vec![matrix(), matrix(), matrix(), zeros(rows * 32)];
    Workload::new(buffers, &[1, rows, rows], &[], [rows.next_multiple_of(128), 1])
}
