//! Products on NVIDIA's matrix units, on the bare simulator, which counts bank conflicts and takes any address.

use half::{bf16, f16};
use twinlane::{Compiled, Options, Target};
use twinlane_lower::host::Values;
use twinlane_ptx_sim::{Control, Memory, Module, Traffic};
use twinlane_tools::{Ptxas, SplitMix64, available};

use crate::{LEVELS, compile, options};

const ARCHES: [&str; 2] = ["sm_75", "sm_80"];
const SHIPPED: [&str; 2] = [twinlane_kernels::matmul_f16::LANE, twinlane_kernels::attention_f16::LANE];

fn target(arch: &str) -> Target {
    Target::Ptx(arch.parse().unwrap())
}

/// A buffer's bytes, how many of them an element has, and how many elements past an aligned address it starts.
type Buffer = (Vec<u8>, usize, usize);

/// Runs one launch, and gives the last buffer. An allocation ends with its buffer, so no access can pass that.
fn run(compiled: &Compiled, buffers: &[Buffer], params: &[u32], grid: [u32; 3]) -> (Vec<u8>, Traffic) {
    let (plan, mut memory) = (compiled.plan(), Memory::new());
    let pointers = Vec::from_iter(buffers.iter().map(|(bytes, size, shift)| {
        let pointer = memory.allocate(shift * size + bytes.len()).unwrap() + (shift * size) as u64;
        memory.write(pointer, bytes).unwrap();
        pointer.to_le_bytes()
    }));
    let lengths = Vec::from_iter(buffers.iter().map(|(bytes, size, _)| (bytes.len() / size) as u32));
    let params = Vec::from_iter(params.iter().map(|&it| it.into()));
    let block = compiled.procedure().pack_arguments(Values { params: &params, lengths: &lengths, grid });
    let scalars = plan.arguments.iter().map(|it| &block[it.offset as usize..][..it.size as usize]);
    let parameters = Vec::from_iter(pointers.iter().map(|it| &it[..]).chain(scalars));

    let (entry, mut control) = (&plan.entry_points[0], Control::default());
    (control.dynamic_shared_bytes, control.traffic) =
        (entry.dynamic_shared_bytes as u32, Some(Traffic::default()));
    let (module, size) = (Module::parse(compiled.text()).unwrap(), plan.program.signature.workgroup_size);
    module
        .entry(&entry.name)
        .unwrap()
        .launch_with(&mut memory, grid, size, &parameters, &mut control)
        .unwrap();
    let mut last = buffers[buffers.len() - 1].0.clone();
    memory.read(u64::from_le_bytes(pointers[buffers.len() - 1]), &mut last).unwrap();
    (last, control.traffic.unwrap())
}

struct Random(SplitMix64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        (self.0.draw() % bound as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// A kernel that multiplies `m` by `k` and `k` by `n` matrices.
#[derive(Debug)]
struct Subject {
    element: &'static str,
    /// Of the tiles: M, N and K.
    sides: [usize; 3],
    invocations: usize,
    /// For each factor: whether its buffer has its transpose, and whether it passes through registers.
    is_transposed: [bool; 2],
    is_computed: [bool; 2],
    /// The head of the loop that sets `base`.
    rounds: &'static str,
}

impl Subject {
    fn sum(&self) -> &'static str {
        match self.element {
            "i8" => "i32",
            "u8" => "u32",
            _ => "f32",
        }
    }

    fn text(&self) -> String {
        let (Self { element, sides: [m, n, k], invocations, rounds, .. }, sum) = (self, self.sum());
        let factor = |side: usize, array, [height, width, row, column, rows, columns]: [&str; 6]| {
            let loaded = match self.is_transposed[side] {
                true => format!(
                    "transpose(load_tile<{width}, {height}>({array}, {column}, {row}, {columns}, {rows}))"
                ),
                false => format!("load_tile<{height}, {width}>({array}, {row}, {column}, {rows}, {columns})"),
            };
            if self.is_computed[side] { format!("{element}({sum}({loaded}) + 0)") } else { loaded }
        };
        let left = factor(0, "a", ["M", "K", "wid.y * M", "base", "m", "k"]);
        let right = factor(1, "b", ["K", "N", "base", "wid.x * N", "k", "n"]);
        format!(
            "const M = {m}; const N = {n}; const K = {k};
            kernel product(a: read {element}[], b: read {element}[], c: read_write {sum}[], m: u32, n: u32, k: u32)
                workgroup({invocations}) floats(native)
            {{
                var sum: tile<{sum}, M, N> = 0;
                {rounds} sum = mma({left}, {right}, sum); }}
                store_tile(c, wid.y * M, wid.x * N, m, n, sum);
            }}"
        )
    }

    /// Whole numbers, whose sums are exact in any order.
    fn draw(&self, random: &mut Random, count: usize, shift: usize) -> (Vec<i32>, Buffer) {
        let (least, range) = [("i8", (-128, 256)), ("u8", (0, 256))]
            .into_iter()
            .find_map(|(name, it)| (name == self.element).then_some(it))
            .unwrap_or((-8, 17));
        let numbers = Vec::from_iter((0..count).map(|_| least + random.below(range) as i32));
        let bytes = numbers.iter().flat_map(|&it| match self.element {
            "f16" => f16::from_f32(it as f32).to_le_bytes().to_vec(),
            "bf16" => bf16::from_f32(it as f32).to_le_bytes().to_vec(),
            _ => vec![it as u8],
        });
        let buffer = (bytes.collect(), if range == 256 { 1 } else { 2 }, shift);
        (numbers, buffer)
    }

    /// `missing` elements are cut from the end of `a`, and `b` starts `shift` elements past an aligned address.
    fn check(&self, compiled: &Compiled, [m, n, k]: [usize; 3], missing: usize, shift: usize) -> Traffic {
        let mut random = Random(SplitMix64::new((m * n * k) as u64));
        let ((a, left), (b, right)) =
            (self.draw(&mut random, m * k - missing, 0), self.draw(&mut random, k * n, shift));
        let expected = (0..m * n).flat_map(|at| {
            let (row, column) = (at / n, at % n);
            let term = |j: usize| {
                let x = a.get(if self.is_transposed[0] { j * m + row } else { row * k + j }).unwrap_or(&0);
                x * b[if self.is_transposed[1] { column * k + j } else { j * n + column }]
            };
            let sum: i32 = (0..k).map(term).sum();
            if self.sum() == "f32" { (sum as f32).to_le_bytes() } else { sum.to_le_bytes() }
        });
        let grid = [n.div_ceil(self.sides[1]), m.div_ceil(self.sides[0]), 1].map(|it| it as u32);
        let buffers = [left, right, (vec![0xff; 4 * m * n], 4, 0)];
        let (found, traffic) = run(compiled, &buffers, &[m, n, k].map(|it| it as u32), grid);
        assert!(found.into_iter().eq(expected), "{:?}, {missing}, {shift}: {}", [m, n, k], self.text());
        traffic
    }
}

#[test]
fn products_of_any_shape_are_right_at_any_size_and_address() {
    let loops = [
        "for base in 0..k step K {",
        "let count = (k + K - 1) / K; for round in 0..count { let base = (count - 1 - round) * K;",
        "for base in 0..k + 9 * K step K { if base >= k { break; }",
        "for base in 0..k + K step K { if base >= k { continue; }",
        "var next = 0; while next < k { let base = next; next += K;",
    ];
    for seed in 0..32 {
        let (mut random, arch) = (Random(SplitMix64::new(seed)), ARCHES[seed as usize % 2]);
        let subject = Subject {
            element: random.pick(&["f16", "i8", "u8", if arch == "sm_75" { "f16" } else { "bf16" }]),
            sides: [
                random.pick(&[1, 8, 16, 32, 64]),
                random.pick(&[2, 8, 16, 32, 64]),
                random.pick(&[16, 32, 64]),
            ],
            invocations: random.pick(&[32, 64, 128]),
            is_transposed: [(); 2].map(|()| random.below(2) == 0),
            is_computed: [(); 2].map(|()| random.below(6) == 0),
            rounds: random.pick(&loops),
        };
        let level = LEVELS[usize::from(random.below(4) != 0)];
        let compiled = compile(&subject.text(), target(arch), &options(|it| it.opt_level = level));
        assert_eq!(compiled.plan().tile_products[0].plainly, None, "{subject:?}");

        // Whole chunks, with more rounds than a pipeline has slots; and then one thing that is not.
        let [m, n, k] = subject.sides;
        let sizes = [m.max(16) + 16 * usize::from(m > 16), n.max(16), 4 * k + 16];
        let traffic = subject.check(&compiled, sizes, 0, 0);
        let is_staged = m.min(n) >= 16 && subject.is_computed == [false; 2];
        assert!(traffic.matrix_products > 0 && (traffic.bank_conflicts == 0 || !is_staged), "{subject:?}");
        let sizes = [m.max(16), n.max(16), k + 16];
        match random.below(3) {
            0 => subject.check(&compiled, [m + 1, n.max(4) - 1, k + 3], 0, 0),
            1 => subject.check(&compiled, sizes, 1 + random.below(40), 0),
            _ => subject.check(&compiled, sizes, 0, random.pick(&[1, 4])),
        };
    }
}

#[test]
fn the_shipped_kernels_have_no_bank_conflicts() {
    let zeros = |count: usize, size| (vec![0; count * size], size, 0);
    let runs = [
        (vec![zeros(128 * 72, 2), zeros(72 * 128, 2), zeros(128 * 128, 4)], [128, 128, 72]),
        (vec![zeros(128 * 64, 2), zeros(70 * 64, 2), zeros(70 * 64, 2), zeros(128 * 64, 2)], [1, 128, 70]),
    ];
    for (text, (buffers, params)) in SHIPPED.into_iter().zip(runs) {
        for arch in ARCHES {
            let (_, traffic) =
                run(&compile(text, target(arch), &Options::default()), &buffers, &params, [1; 3]);
            assert!(traffic.matrix_products > 0 && traffic.bank_conflicts == 0, "{arch}: {traffic:?}");
        }
    }
}

#[test]
fn the_shipped_kernels_spill_no_registers() {
    let Some(ptxas) = available(Ptxas::find()) else { return };
    for (text, arch) in SHIPPED.into_iter().flat_map(|text| ["sm_75", "sm_90"].map(|arch| (text, arch))) {
        let compiled = compile(text, target(arch), &Options::default());
        assert_eq!(ptxas.assemble(compiled.text(), arch).unwrap().spill_bytes(), 0, "{arch}");
    }
}

#[test]
fn a_pipeline_takes_only_the_shared_memory_that_every_device_has_left() {
    let subject = Subject {
        element: "f16",
        sides: [64, 64, 128],
        invocations: 128,
        is_transposed: [false; 2],
        is_computed: [false; 2],
        rounds: "shared own: u32[WORDS]; own[lid.x] = k; barrier(); for base in 0..uniform_load(own[0]) step K {",
    };
    // A round's two tiles take 32 KiB. These leave room for three rounds, two, one, and one tile.
    for (arch, limit, own) in [("sm_80", 99, 1), ("sm_80", 99, 20), ("sm_90", 99, 50), ("sm_75", 64, 40)] {
        let text = format!("const WORDS = {own} * 256; {}", subject.text());
        let compiled = compile(&text, target(arch), &Options::default());
        let kibibytes = compiled.plan().entry_points[0].shared_bytes.div_ceil(1024);
        assert!((limit - 32..=limit).contains(&kibibytes), "{kibibytes} KiB on {arch} beside {own}");
        subject.check(&compiled, [16, 16, 3 * 128 + 8], 0, 0);
    }
}

#[test]
fn a_computed_left_factor_needs_no_shared_memory() {
    let subject = Subject {
        element: "f16",
        sides: [64, 16, 32],
        invocations: 64,
        is_transposed: [false; 2],
        is_computed: [true, false],
        rounds: "for base in 0..k step K {",
    };
    let compiled = compile(&subject.text(), target("sm_75"), &Options::default());
    assert_eq!(compiled.plan().entry_points[0].shared_bytes, 32 * 16 * 2);
    assert_eq!(subject.check(&compiled, [70, 16, 80], 0, 0).bank_conflicts, 0);
}

/// The step from one copy to the next must be a wide, unsigned product.
#[test]
fn rows_may_be_over_2_gib_apart() {
    let text = "kernel k(a: read i8[], c: output i32[4096], stride: u32) workgroup(128) threads(128) {
        let rows = load_tile<64, 64>(a, 0, 0, 33, 64, stride);
        store_tile(c, 0, 0, 64, 64, mma(rows, transpose(rows), tile<i32, 64, 64>(0)));
    }";
    let compiled = compile(text, target("sm_80"), &Options::default());
    let lines = Vec::from_iter(compiled.text().lines());
    let copies = Vec::from_iter((0..lines.len()).filter(|&at| lines[at].contains("cp.async.cg")));
    let step = Vec::from_iter(lines[copies[0]..copies[1]].iter().filter(|it| it.contains("mul.")));
    assert!(matches!(step[..], [it] if it.contains("mul.wide.u32") && it.ends_with(", 32;")), "{step:?}");
}
