//! One test in place of many checks: ordinary data passes it, and no data gets past it out of bounds.

use twinlane::ir::internal::{Op, Type, Verified, verify};
use twinlane::prelude::*;
use twinlane::{Arch, Options};
use twinlane_codegen_ptx::Ptx;
use twinlane_lower::build::rewrite;
use twinlane_lower::host::{HostAction, Values};
use twinlane_lower::module::{Machine, Module, Opcode};
use twinlane_lower::{CompileError, Compiled, FloatMode, Language, Pass, Runner, Target};
use twinlane_ptx_sim::Memory;

/// The parameters `m`, `n` and `s`, the lengths of `a` and `b`, and the grid's x and y. Only `m` and `n` end loops.
type Data = [u32; 7];

/// A body that adds to `sum`; data for it; and how many workgroups that sends down a cold path.
#[rustfmt::skip]
const SHAPES: &[(&str, Data, usize)] = &[
    // Runs, and a last workgroup that is partly outside.
    ("for e in 0..4 { sum += a[gid.x * 4 + e]; b[gid.x * 4 + e] = 7; }", [0, 0, 0, 48, 48, 3, 1], 0),
    ("for e in 0..4 { sum += a[gid.x * 4 + e + s]; }", [0, 0, 2, 47, 0, 3, 1], 1),
    ("let i = gid.x * 4 + s; sum += a[i] + a[i + 1] + a[i + 2] + a[i + 3];", [0, 0, 1, 49, 0, 3, 1], 0),
    ("if gid.x < m { for e in 0..4 { sum += a[gid.x * 4 + e]; } }", [10, 0, 0, 40, 0, 3, 1], 0),
    ("if gid.x >= m { return; } for e in 0..4 { sum += a[gid.x * 4 + e]; }", [10, 0, 0, 38, 0, 3, 1], 1),
    ("for e in 0..4 { if gid.x * 4 + e < m { sum += a[gid.x * 4 + e]; } }", [45, 0, 0, 45, 0, 3, 1], 1),
    ("for e in 0..4 { sum += a[s - 1 - (gid.x << 2 | e)]; }", [0, 0, 48, 48, 0, 3, 1], 0),
    ("for e in 0..2 { let v = load4(a, gid.x * 8 + e * 4); sum += v.x + v.w; }", [0, 0, 0, 64, 0, 2, 1], 0),
    // Tiled products, with and without conditions at the edges.
    ("for base in 0..m step 4 { sum += a[gid.y * m + base + lid.x]; barrier();
        for e in 0..4 { sum += b[(base + e) * s + gid.x]; } }", [8, 0, 8, 32, 64, 2, 2], 0),
    ("for base in 0..m step 4 { for e in 0..4 {
        if gid.y < n && base + e < m { sum += a[gid.y * m + base + e]; }
        if base + e < m && gid.x < s { sum += b[(base + e) * s + gid.x]; } } barrier(); }", [8, 3, 5, 24, 40, 2, 2], 0),
    // A last round that is not whole keeps the program's own conditions, behind a test in each round.
    ("for base in 0..m step 4 { for e in 0..4 {
        if gid.y < n && base + e < m { sum += a[gid.y * m + base + e]; }
        if base + e < m && gid.x < s { sum += b[(base + e) * s + gid.x]; } } barrier(); }", [7, 3, 5, 21, 35, 2, 2], 4),
    ("for base in 0..m step 4 { for e in 0..4 { sum += a[gid.y * m + base + e] + b[(base + e) * s + gid.x]; }
        for r in 0..400 { sum = sum * 3 ^ r; } barrier(); }", [8, 0, 4, 16, 32, 1, 1], 0),
    ("var at = gid.x; for k in 0..m { sum += a[at]; at += s; }", [5, 0, 8, 40, 0, 2, 1], 0),
    ("let row = wid.x / n; let column = wid.x % n;
        for e in 0..4 { sum += a[(row * 4 + e) * s + column * 4 + lid.x]; } barrier();", [0, 2, 8, 64, 0, 4, 1], 0),
    ("let row = gid.x / n; for e in 0..4 { barrier(); sum += a[(row * 4 + e) * s + gid.x % n]; }", [0, 3, 3, 48, 0, 3, 1], 0),
    // Strided loops.
    ("for i in lid.x..m step 4 { sum += a[wid.x * m + i] + b[i]; }", [10, 0, 0, 30, 10, 3, 1], 0),
    ("for i in wid.x * m + lid.x..(wid.x + 1) * m step 4 { sum += a[i]; }", [10, 0, 0, 30, 0, 3, 1], 0),
    ("for i in gid.x * 4..m step num_workgroups.x * 16 { for e in 0..4 { sum += a[i + e]; } }", [44, 0, 0, 44, 0, 2, 1], 0),
    ("for i in lid.x..m step 8 { sum += a[i] + a[i + 4]; }", [16, 0, 0, 16, 0, 1, 1], 0),
    ("for i in 1..m step 3 { sum += a[i] + a[i + 2] + b[i - 1]; }", [10, 0, 0, 10, 7, 1, 1], 0),
    ("for i in 0..m step n { sum += a[i + n - 1]; }", [12, 3, 0, 12, 0, 1, 1], 0),
    ("for base in 0..m step 8 { for j in 0..min(8, m - base) step 2 { sum += a[base + j + 1] + b[j]; } }", [14, 0, 0, 14, 7, 1, 1], 0),
    ("var i = lid.x; while i < m { sum += a[wid.x * s + i]; i += 4; }", [10, 0, 10, 20, 0, 2, 1], 0),
    ("for i in 0..m { if i >= n { break; } sum += a[i * s + lid.x]; }", [9, 4, 4, 16, 0, 1, 1], 0),
    ("for i in s + lid.x..s + m step 3 { sum = sum * 3 + a[i - s]; }", [29, 0, 5, 29, 0, 1, 1], 0),
    ("for i in lid.x..m step 2 { sum = sum * 3 + a[i] + b[i]; }", [19, 0, 0, 19, 19, 1, 1], 0),
    ("for i in 0..m step 2 { sum += a[i * s]; }", [0, 0, 4, 0, 0, 1, 1], 0),
    // Halos.
    ("for dy in 0..3 { for dx in 0..3 { let x = gid.x + dx - 1; let y = gid.y + dy - 1;
        if x < s && y < m { sum += a[y * s + x]; } } }", [3, 0, 7, 21, 0, 2, 2], 0),
    ("for dy in -1..2 { for dx in -1..2 { let x = i32(gid.x) + dx; let y = i32(gid.y) + dy;
        if x >= 0 && y >= 0 && x < i32(s) && y < i32(m) { sum += a[u32(y * i32(s) + x)] * b[u32(dy * 3 + dx + 4)]; } } }",
        [3, 0, 7, 21, 9, 2, 2], 0),
    ("for d in -2..3 { sum += a[u32(clamp(i32(gid.x) + d, 0, i32(s) - 1))]; }", [0, 0, 7, 7, 0, 2, 1], 0),
    ("for d in 0..5 { sum += a[min(max(gid.x + d, 2) - 2, s - 1)]; }", [0, 0, 7, 7, 0, 2, 1], 0),
    ("for d in 0..5 { sum += a[gid.x + d - 2]; }", [0, 0, 0, 16, 0, 4, 1], 2),
    ("for j in 0..2 { let x = (gid.x + j - 1) * 4; for e in 0..4 { sum += if x < s { a[gid.y * s + x + e] } else { 0 }; } }",
        [0, 0, 16, 32, 0, 1, 1], 0),
    ("if gid.x >= 1 && gid.x + 1 < s { for e in 0..4 { let i = e * s + gid.x; sum += a[i - 1] + a[i + 1]; } }", [0, 0, 7, 28, 0, 2, 1], 0),
    ("for i in 0..m step 2 { sum += u32(i == 0 || a[i - 1] != a[i]); }", [9, 0, 0, 9, 0, 1, 1], 0),
    // Indices and bounds from memory, of which `b` has 0, 1, 2 and so on.
    ("for e in b[gid.x] * 3..b[gid.x + 1] * 3 step 2 { sum += a[e] + a[e + s]; }", [0, 0, 1, 25, 9, 2, 1], 0),
    ("let row = b[gid.x]; for e in 0..8 { sum += a[row * s + e]; } sum = workgroup_add(sum);", [0, 0, 8, 64, 8, 2, 1], 0),
    ("let row = b[wid.x]; for e in 0..8 { sum += a[row * s + e]; barrier(); }", [0, 0, 8, 16, 2, 2, 1], 0),
    ("for j in 0..4 { let row = b[gid.x * 4 + j]; for e in 0..8 { sum += a[row * 8 + e]; } }", [0, 0, 0, 128, 16, 1, 1], 0),
    ("for e in 0..8 { sum += a[b[gid.x * 8 + e] & 15] + a[(b[e] * 7) % s]; }", [0, 0, 16, 16, 32, 1, 1], 0),
    // A buffer that is switched off, calls, and what outlives a stretch.
    ("for e in 0..4 { sum += a[gid.x * 4 + e]; if n != 0 { sum += b[e + lid.x]; } }", [0, 0, 0, 16, 0, 1, 1], 0),
    ("for i in lid.x..m step 4 { sum += mixed(a[wid.x * m + i]) + mixed(b[i]); }", [6, 0, 0, 12, 6, 2, 1], 0),
    ("let first = a[gid.x + s]; var kept: u32[4]; var other = first; let place = gid.x * 4;
        for e in 0..4 { kept[e] = a[place + e]; other ^= kept[e]; }
        for r in 0..64 { sum = ((sum + kept[r % 4]) * 5 ^ sum >> 3) * (first | 1) + (other << r % 7); }
        for e in 0..4 { sum += b[place + e]; }", [0, 0, 1, 32, 32, 2, 1], 0),
];

fn kernel(body: &str) -> Program {
    let long = "h = (h ^ h >> 7) * 0x9e3779b1 + 1;".repeat(40);
    let b = if body.contains("= 7") { "read_write" } else { "read" };
    let text = format!(
        "fn mixed(x: u32) -> u32 {{ var h = x; {long} return h; }}
        kernel k(a: read u32[], b: {b} u32[], sums: read_write u32[64], m: u32, n: u32, s: u32) workgroup(4, 2) {{
            var sum = 1;
            {body}
            atomic_add(sums[(wid.y * 8 + wid.x) & 63], sum);
        }}"
    );
    text.parse().unwrap_or_else(|error| panic!("{error}\n{body}"))
}

fn inputs([.., a, b, _, _]: Data) -> [Vec<u32>; 3] {
    [(0..a).map(|it| it * 7919 % 1009 + 1).collect(), (0..b).collect(), vec![0; 64]]
}

/// `sums` and then, if it is written, `b`.
fn expected(program: &Program, data @ [m, n, s, .., x, y]: Data) -> Vec<u32> {
    let config = DispatchConfig::default().with_grid([x, y, 1]);
    let config = config.with_param("m", m).with_param("n", n).with_param("s", s);
    let [a, b, sums] = inputs(data);
    let results = ReferenceBackend::default().dispatch_typed(program, &[&a, &b, &sums], &config).unwrap();
    [results.get::<u32>("sums").unwrap(), results.get::<u32>("b").unwrap_or(b)].concat()
}

/// The same from the simulator, which refuses any access outside a buffer.
fn simulated(compiled: &Compiled, module: &twinlane_ptx_sim::Module, data: Data) -> Result<Vec<u32>, String> {
    let ([m, n, s, a, b, x, y], mut memory) = (data, Memory::new());
    let pointers = inputs(data).map(|words| {
        let pointer = memory.allocate(4 * words.len()).unwrap();
        memory.write(pointer, &Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()))).unwrap();
        pointer.to_le_bytes()
    });
    let values = Values { params: &[m, n, s].map(u64::from), lengths: &[a, b, 64], grid: [x, y, 1] };
    let (plan, block) = (compiled.plan(), compiled.procedure().pack_arguments(values));
    let Some((_, HostAction::Launch(launch))) = compiled.procedure().actions.last() else {
        panic!("no launch")
    };
    let scalars = plan.arguments.iter().map(|it| &block[it.offset as usize..][..it.size as usize]);
    let parameters: Vec<&[u8]> = pointers.iter().map(|bytes| &bytes[..]).chain(scalars).collect();
    let entry = module.entry(&plan.entry_points[0].name).unwrap();
    entry.launch(&mut memory, launch.blocks(values), [4, 2, 1], &parameters).map_err(|it| it.to_string())?;
    let mut bytes = vec![0; 4 * (64 + b as usize)];
    let (sums, rest) = bytes.split_at_mut(4 * 64);
    memory.read(u64::from_le_bytes(pointers[2]), sums).unwrap();
    memory.read(u64::from_le_bytes(pointers[1]), rest).unwrap();
    Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

/// PTX in which every cold arm ends the invocation, and every access to `a` that has a check does nothing.
struct HotOnly(Ptx);

impl Target for HotOnly {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn machine(&self, options: &Options) -> Machine {
        self.0.machine(options)
    }

    fn check(&self, program: &Verified) -> Result<(), CompileError> {
        self.0.check(program)
    }

    fn has(&self, op: Op, ty: Type, floats: FloatMode) -> bool {
        self.0.has(op, ty, floats)
    }

    fn proves_uniformity(&self) -> bool {
        self.0.proves_uniformity()
    }

    fn legalise(&self, runner: &mut Runner<'_, '_>) {
        runner.each("hot_only", |function, globals| {
            rewrite(function, |mut rewriter| {
                let (old, builder, mut open) = (rewriter.old, rewriter.builder, Vec::new());
                for (value, inst) in old.iter() {
                    let is_to_a =
                        inst.access().is_some_and(|it| globals.arrays[it.array].name.as_str() == "a");
                    let length =
                        |it: &_| matches!(it, Opcode::Argument(twinlane_lower::ArgumentSource::Length(0)));
                    let last = |it| old[it].operands().last().copied();
                    let mut guard = std::iter::successors(inst.guard(), |&it| last(it));
                    if is_to_a && guard.any(|it| length(&old[it].opcode())) {
                        rewriter.replace(value, builder.constant(inst.ty, 0));
                        continue;
                    }
                    rewriter.copy(value);
                    open.extend(
                        (inst.nesting() > 0).then(|| inst.operands().first().map(|&it| old[it].opcode())),
                    );
                    open.pop_if(|_| inst.nesting() < 0);
                    if inst.opcode() == Opcode::Else && open.last() == Some(&Some(Opcode::Shortcut)) {
                        builder.emit(Opcode::If, &[builder.constant(Type::BOOL, 1).value]);
                        builder.emit(Opcode::Return, &[]);
                        builder.emit(Opcode::End, &[]);
                    }
                }
            });
        });
        self.0.legalise(runner);
    }

    fn print(&self, modules: &mut [Module<'_>]) -> Result<(String, Language), CompileError> {
        self.0.print(modules)
    }
}

#[test]
fn ordinary_data_takes_the_hot_path_which_has_no_checks() {
    let mut options = Options::default();
    // These make tests and cold paths of their own.
    options.disabled_passes = [Pass::MergeRuns, Pass::SplitLoops].into_iter().collect();
    let mut wrong = Vec::new();
    for &(body, data, cold) in SHAPES {
        let (program, target) = (kernel(body), HotOnly(Ptx::from(Arch::default())));
        let compiled = twinlane_lower::compile(&verify(&program).unwrap(), &target, &options).unwrap();
        let module = twinlane_ptx_sim::Module::parse(compiled.text()).unwrap();
        let (found, expected) = (simulated(&compiled, &module, data).unwrap(), expected(&program, data));
        let differing =
            found.iter().zip(&expected).take(64).filter(|(found, expected)| found != expected).count();
        wrong.extend((differing != cold).then(|| format!("{differing} workgroups, and not {cold}: {body}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The data with each number in turn a little less, a little more and nothing; and with strides that wrap.
fn edges(data: Data) -> Vec<Data> {
    let with = |at: usize, number: u32| {
        let mut changed = data;
        changed[at] = number;
        changed
    };
    let near = (0..7).flat_map(|at| [0, data[at].max(1) - 1, data[at] + 1].map(|number| with(at, number)));
    let far = [u32::MAX, u32::MAX - 3, 1 << 31, (1 << 31) + 1, 1 << 30, 1 << 29, u32::MAX / 3 + 1];
    let mut all: Vec<Data> = near.chain(far.map(|stride| with(2, stride))).chain([data]).collect();
    all.retain(|&[.., x, y]| x * y > 0);
    all.sort_unstable();
    all.dedup();
    all
}

#[test]
fn data_at_each_edge_gives_what_the_reference_does() {
    for (position, &(body, data, _)) in SHAPES.iter().enumerate() {
        let program = kernel(body);
        // With any grid, the host does not know the last workgroup.
        for any_grid in [false, true].into_iter().take(1 + position % 2) {
            let options = crate::options(|options| options.any_grid = any_grid);
            let compiled =
                twinlane::compile(&program, twinlane::Target::Ptx(Arch::default()), &options).unwrap();
            let module = twinlane_ptx_sim::Module::parse(compiled.text()).unwrap();
            for data in edges(data) {
                let found = simulated(&compiled, &module, data);
                assert!(found == Ok(expected(&program, data)), "{data:?}: {:?}\n{body}", found.err());
            }
        }
    }
}
