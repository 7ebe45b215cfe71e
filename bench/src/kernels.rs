//! The benchmark kernels, and data for them at any size.

use twinlane_conformance::internal::SplitMix64;

pub struct Kernel {
    pub name: &'static str,
    pub lane: &'static str,
    pub cuda: &'static str,
    /// With such a loop, unrolling decides the number of instructions, which then says little.
    pub has_open_loop: bool,
    make_workload: fn(&mut Data, u32) -> Workload,
}

impl Kernel {
    /// Seeded data whose largest buffer has about `words` words, which is at least 1,024.
    pub fn workload(&self, words: u32) -> Workload {
        (self.make_workload)(&mut Data(SplitMix64::new(1)), words)
    }
}

macro_rules! kernels {
    ($($name:ident $has_open_loop:literal,)*) => {
        [$(Kernel {
            name: stringify!($name),
            lane: include_str!(concat!("../../kernels/", stringify!($name), ".lane")),
            cuda: include_str!(concat!("../../kernels/", stringify!($name), ".cu")),
            has_open_loop: $has_open_loop,
            make_workload: $name,
        }),*]
    };
}

pub static KERNELS: [Kernel; 10] = kernels![
    add_one false,
    saxpy false,
    hash_bucket false,
    reduce_sum false,
    stencil false,
    histogram true,
    matmul true,
    spmv true,
    queue_delta true,
    dominator_step true,
];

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
    fn new(buffers: Vec<Vec<u32>>, params: &[u32], lengths: &[u32], threads: [u32; 2]) -> Self {
        Self { buffers, params: params.into(), lengths: lengths.into(), threads, unordered: None }
    }
}

struct Data(SplitMix64);

impl Data {
    fn fill(&mut self, count: u32, shape: impl Fn(u32) -> u32) -> Vec<u32> {
        (0..count).map(|_| shape(self.0.draw() as u32)).collect()
    }

    fn words(&mut self, count: u32) -> Vec<u32> {
        self.fill(count, |word| word)
    }

    fn below(&mut self, count: u32, bound: u32) -> Vec<u32> {
        self.fill(count, |word| word % bound)
    }

    /// From -1 to 1.
    fn floats(&mut self, count: u32) -> Vec<u32> {
        self.fill(count, |word| (word as f32 / 2f32.powi(31) - 1.0).to_bits())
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
