//! Ways to run a few lines of PTX or CUDA C.

use bytemuck::Pod;
use twinlane_ptx_sim::{Control, Error, Memory, Module};
use twinlane_tools::{Nvrtc, available};

pub const HEADER: &str = ".version 7.8\n.target sm_90\n.address_size 64\n";

/// A kernel `k` around `body`. `%t` is the thread's x, `%out` the buffer, and `%own` its word number `%t`.
///
/// What comes before a `---` in `body` stands before the kernel.
pub fn wrap(body: &str) -> String {
    let (before, body) = body.split_once("---").unwrap_or(("", body));
    format!(
        "{HEADER}{before}.visible .entry k(.param .u64 out) {{
         .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %t, %r<8>; .reg .b64 %out, %own, %d<4>; .reg .f32 %f<4>;
         ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %out;
         {body}\n}}"
    )
}

/// Runs one block of `body` on a zeroed word for each thread, and gives the words.
pub fn run(threads: u32, body: &str) -> Result<Vec<u32>, Error> {
    let mut memory = Memory::new();
    let out = upload(&mut memory, &vec![0u32; threads as usize]);
    Module::parse(&wrap(body))?.entry("k")?.launch(
        &mut memory,
        [1; 3],
        [threads, 1, 1],
        &[&out.to_le_bytes()],
    )?;
    Ok(download(&memory, out, threads as usize))
}

/// What `body` leaves in each thread's `%r0`.
pub fn results(threads: u32, body: &str) -> Vec<u32> {
    run(threads, &format!("{body}\nst.global.b32 [%own], %r0;")).unwrap_or_else(|error| panic!("{error}"))
}

pub fn upload<T: Pod>(memory: &mut Memory, values: &[T]) -> u64 {
    let address = memory.allocate(size_of_val(values)).unwrap();
    memory.write(address, bytemuck::cast_slice(values)).unwrap();
    address
}

pub fn download<T: Pod>(memory: &Memory, address: u64, count: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); count];
    memory.read(address, bytemuck::cast_slice_mut(&mut values)).unwrap();
    values
}

/// Seeded xorshift numbers.
pub fn random(seed: u64) -> impl Iterator<Item = u64> {
    let step = |x: &u64| {
        let x = x ^ x << 13;
        let x = x ^ x >> 7;
        Some(x ^ x << 17)
    };
    std::iter::successors(Some(seed), step).skip(20)
}

/// NVRTC's PTX for one kernel, and a memory to run it in.
pub struct Compiled {
    module: Module,
    name: String,
    pub memory: Memory,
    pub control: Control,
}

impl Compiled {
    /// `None` without NVRTC. The PTX must hold each of the space-separated `instructions`.
    pub fn new(source: &str, name: &str, arch: &str, instructions: &str) -> Option<Compiled> {
        let ptx = available(Nvrtc::find())?.compile(source, arch).unwrap_or_else(|error| panic!("{error}"));
        for instruction in instructions.split_whitespace() {
            assert!(
                ptx.split_whitespace().any(|word| word.starts_with(instruction)),
                "no {instruction} in {ptx}"
            );
        }
        let module = Module::parse(&ptx).unwrap_or_else(|error| panic!("{error}\n{ptx}"));
        Some(Compiled { module, name: name.into(), memory: Memory::new(), control: Control::default() })
    }

    pub fn upload<T: Pod>(&mut self, values: &[T]) -> u64 {
        upload(&mut self.memory, values)
    }

    pub fn download<T: Pod>(&self, address: u64, count: usize) -> Vec<T> {
        download(&self.memory, address, count)
    }

    /// Each argument is cut to the size of its parameter.
    pub fn launch(&mut self, grid: [u32; 3], block: [u32; 3], arguments: &[u64]) {
        let entry = self.module.entry(&self.name).unwrap();
        let sized = arguments.iter().zip(entry.parameter_sizes());
        let params: Vec<&[u8]> = sized.map(|(value, &size)| &bytemuck::bytes_of(value)[..size]).collect();
        entry
            .launch_with(&mut self.memory, grid, block, &params, &mut self.control)
            .unwrap_or_else(|error| panic!("{error}"));
    }
}

/// The value of a CUDA C `expression` of `a`, `b` and `c`, for each triple of inputs.
///
/// `PTX(type, "constraint", "text", inputs...)` is the result of a piece of inline PTX.
pub fn evaluate<I: Pod, O: Pod>(
    types: [&str; 2],
    expression: &str,
    instructions: &str,
    inputs: &[[I; 3]],
) -> Option<Vec<O>> {
    let [input, output] = types;
    let source = format!(
        "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
         typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
         typedef float f32; typedef double f64;
         #define PTX(T, C, TEXT, ...) [&] {{ T r; asm(TEXT : \"=\" C(r) : __VA_ARGS__); return r; }}()
         extern \"C\" __global__ void k(const {input}* in, {output}* out, u32 n) {{
             u32 i = blockIdx.x * 96 + threadIdx.x;
             if (i >= n) return;
             {input} a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2];
             out[i] = {expression};
         }}"
    );
    let mut kernel = Compiled::new(&source, "k", "compute_90", instructions)?;
    let (count, source) = (inputs.len(), kernel.upload(inputs.as_flattened()));
    let out = kernel.memory.allocate(count * size_of::<O>()).unwrap();
    kernel.launch([count.div_ceil(96) as u32, 1, 1], [96, 1, 1], &[source, out, count as u64]);
    Some(kernel.download(out, count))
}

/// Every triple of `edges`, then some of `others`.
pub fn triples<T: Copy>(edges: &[T], others: impl Iterator<Item = T>) -> Vec<[T; 3]> {
    let others: Vec<T> = others.take(3000).collect();
    let all =
        edges.iter().flat_map(|&a| edges.iter().flat_map(move |&b| edges.iter().map(move |&c| [a, b, c])));
    all.chain(others.as_chunks().0.iter().copied()).collect()
}

/// Checks rows of `output type, CUDA C, instructions => Rust`, where the Rust may `continue` past an input.
/// Results are compared as `Debug` prints them: zeros by sign, and all NaNs alike.
macro_rules! check {
    ($inputs:expr, |$a:ident, $b:ident, $c:ident: $input:ty| $($output:ty, $code:expr, $uses:expr => $expected:expr;)*) => {
        let inputs: Vec<[$input; 3]> = $inputs;
        $(
            let types = [stringify!($input), stringify!($output)];
            let Some(results) = $crate::support::evaluate::<$input, $output>(types, $code, $uses, &inputs) else { return };
            for (input, result) in inputs.iter().zip(results) {
                #[allow(unused_variables)]
                let [$a, $b, $c] = *input;
                let expected: $output = $expected;
                if bytemuck::bytes_of(&result) != bytemuck::bytes_of(&expected) {
                    assert_eq!(format!("{result:?}"), format!("{expected:?}"), "{} of {input:?}", $code);
                }
            }
        )*
    };
}
pub(crate) use check;
