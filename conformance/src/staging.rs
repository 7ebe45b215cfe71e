//! Other ways to run a test's one dispatch, none of which may change its results: on misaligned buffers, and
//! among the other kernels and steps of a sequence.

use std::sync::LazyLock;

use twinlane::ir::internal::{Verified, verify};
use twinlane::ir::{BufferDecl, Program};
use twinlane::{Backend, BackendExt, Buffer, DispatchConfig, Error, Repeat, Sequence, Step, Value};
use twinlane_lower::host;
use twinlane_tools::SplitMix64;

/// The widest access of any target, in bytes.
const WIDEST: usize = 16;
/// What outputs hold before the kernel runs, and what stands before a misaligned buffer.
const JUNK: u8 = 0xa5;

static COPY: LazyLock<Program> = LazyLock::new(|| {
    helper(
        "kernel copy(from: read u8[], to: output u8[len(from)]) workgroup(64) { to[gid.x] = from[gid.x]; }",
    )
});
static COUNT_DOWN: LazyLock<Program> = LazyLock::new(|| {
    helper(
        "kernel count_down(left: read_write u32[1], again: read_write u32[1]) workgroup(1) {
             left[0] -= 1;
             again[0] = left[0];
         }",
    )
});

fn helper(text: &str) -> Program {
    text.parse().expect("it is a valid kernel")
}

/// How a dispatch is run. Each seed makes all the choices of its kind. By default, it is run as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Staging {
    /// Buffers are aligned only to their elements, as a host of PTX may have them.
    pub misalignment: Option<u64>,
    /// The kernel is a step of a sequence, on resident buffers that other steps have written.
    pub sequence: Option<u64>,
}

/// Whether a backend runs our PTX. No other can be given a misaligned buffer.
pub(crate) fn runs_ptx(backend: &str) -> bool {
    backend == "cuda" || backend.starts_with("ptx-sim")
}

impl Staging {
    /// Arguments that don't fit the kernel, and a backend with no resident buffers, get a plain dispatch.
    pub(crate) fn dispatch(
        mut self,
        backend: &dyn Backend,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>, Error> {
        self.misalignment = self.misalignment.filter(|_| runs_ptx(backend.name()));
        if self != Self::default()
            && !matches!(backend.allocate(0), Err(Error::Unsupported { .. }))
            && let Ok(kernel) = verify(&resized(program, config.workgroup_size()))
            && let Some((sizes, grid)) = measure(&kernel, inputs, config)
        {
            let mut inputs = inputs.iter().cloned();
            let start = |(buffer, size): (&BufferDecl, usize)| {
                buffer
                    .access()
                    .is_input()
                    .then(|| inputs.next())
                    .flatten()
                    .unwrap_or_else(|| vec![JUNK; size])
            };
            let contents = program.buffers.iter().zip(sizes).map(start).collect();
            return Stage { backend, program, kernel, config, contents, grid, staging: self }.run();
        }
        backend.dispatch(program, inputs, config)
    }
}

/// The program as a backend compiles it. Its default grid depends on the size that it is verified at.
fn resized(program: &Program, workgroup_size: Option<[u32; 3]>) -> Program {
    let mut resized = program.clone();
    resized.workgroup_size = workgroup_size.unwrap_or(program.workgroup_size);
    resized
}

/// The bytes of each buffer, and the grid.
fn measure(kernel: &Verified, inputs: &[Vec<u8>], config: &DispatchConfig) -> Option<(Vec<usize>, [u32; 3])> {
    let (signature, mut inputs) = (&kernel.signature, inputs.iter());
    let bits = |value: Value| value.data_type().load(&value.to_le_bytes());
    let params = signature.params.iter().map(|(name, _)| config.param(name.as_str()).map(bits));
    let params: Vec<u64> = params.collect::<Option<_>>()?;
    let given = signature.buffers.iter().map(|buffer| match buffer.access.is_input() {
        true => u32::try_from(inputs.next()?.len() / buffer.element.size_bytes()).ok(),
        false => Some(0),
    });
    let given: Vec<u32> = given.collect::<Option<_>>().filter(|_| inputs.next().is_none())?;
    let (lengths, grid) = launch(kernel, &params, &given, config.workgroup_size(), config.grid())?;
    let sizes =
        signature.buffers.iter().zip(lengths).map(|(it, length)| it.element.size_bytes() * length as usize);
    let sizes: Vec<usize> = sizes.collect();
    let is_modest = sizes.iter().all(|&size| size < 1 << 24)
        && grid.into_iter().try_fold(1, u32::checked_mul).is_some_and(|workgroups| workgroups < 1 << 24);
    is_modest.then_some((sizes, grid))
}

/// Each buffer's length, from those `given` for the inputs; and the grid, which may be the default one.
pub(crate) fn launch(
    kernel: &Verified,
    params: &[u64],
    given: &[u32],
    workgroup_size: Option<[u32; 3]>,
    grid: Option<[u32; 3]>,
) -> Option<(Vec<u32>, [u32; 3])> {
    let lengths = kernel.signature.buffers.iter().zip(given).map(|(buffer, &length)| {
        buffer.length.as_ref().map_or(Some(length), |length| length.evaluate(params, given).ok())
    });
    let lengths: Vec<u32> = lengths.collect::<Option<_>>()?;
    let workgroup_size = workgroup_size.unwrap_or(kernel.signature.workgroup_size);
    let values = host::Values { params, lengths: &lengths, ..Default::default() };
    let default = || values.grid_of(&host::default_grid(kernel, workgroup_size).ok()?).ok();
    grid.or_else(default).map(|grid| (lengths, grid))
}

struct Stage<'a> {
    backend: &'a dyn Backend,
    program: &'a Program,
    kernel: Verified,
    config: &'a DispatchConfig,
    /// What each buffer holds when the kernel starts.
    contents: Vec<Vec<u8>>,
    grid: [u32; 3],
    staging: Staging,
}

/// One of the kernel's buffers, and the allocation that it ends.
struct Placed {
    part: Buffer,
    whole: Buffer,
}

impl Stage<'_> {
    /// A buffer's offset follows from its name, so it stays while a reduction drops the others.
    fn offset(&self, buffer: &BufferDecl) -> usize {
        let Some(seed) = self.staging.misalignment else { return 0 };
        let mix = |hash: u64, byte: u8| SplitMix64::new(hash ^ u64::from(byte)).draw();
        let (rarity, own) = (1 + mix(seed, 0) % 3, buffer.name().bytes().fold(seed, mix));
        let (size, is_chosen) = (buffer.element().size_bytes(), (own >> 32).is_multiple_of(rarity));
        if is_chosen { size * (1 + own as usize % (WIDEST / size - 1).max(1)) } else { 0 }
    }

    /// The kernel's buffers, holding either what it starts from or junk.
    fn place(&self, is_ready: bool) -> Result<Vec<Placed>, Error> {
        let place = |(buffer, contents): (&BufferDecl, &Vec<u8>)| {
            let offset = self.offset(buffer);
            let mut bytes = vec![JUNK; offset + contents.len()];
            if is_ready {
                bytes[offset..].copy_from_slice(contents);
            }
            let whole = self.backend.upload(&bytes)?;
            Ok(Placed { part: whole.slice(offset..)?.with_any_alignment(), whole })
        };
        self.program.buffers.iter().zip(&self.contents).map(place).collect()
    }

    fn step(&self, buffers: &[Placed], config: &DispatchConfig) -> Step {
        Step::launch(self.program, buffers.iter().map(|placed| &placed.part)).with_config(config.clone())
    }

    /// Adds the reads of the results, each with what stands before it.
    fn reading(&self, sequence: Sequence<'static>, buffers: &[Placed]) -> Sequence<'static> {
        let results = self.program.buffers.iter().zip(buffers).filter(|(it, _)| it.access().is_writable());
        results.fold(sequence, |sequence, (_, placed)| sequence.read(&placed.whole))
    }

    fn run(&self) -> Result<Vec<Vec<u8>>, Error> {
        let buffers = self.place(self.staging.sequence.is_none())?;
        let reads = match self.staging.sequence {
            Some(seed) => self.in_sequence(&buffers, &mut SplitMix64::new(seed))?,
            None => {
                let sequence = Sequence::new().step(self.step(&buffers, self.config));
                self.backend.run(&self.reading(sequence, &buffers))?.into_reads()
            }
        };
        let writable = self.program.buffers.iter().filter(|buffer| buffer.access().is_writable());
        let result = |(buffer, mut bytes): (&BufferDecl, Vec<u8>)| {
            let result = bytes.split_off(self.offset(buffer));
            let fault = || {
                Error::device(self.backend.name(), format!("bytes before `{}` were written", buffer.name()))
            };
            bytes.iter().all(|&byte| byte == JUNK).then_some(result).ok_or_else(fault)
        };
        writable.zip(reads).map(result).collect()
    }

    /// Each round fills the buffers anew, by a kernel or by a copy, and then launches.
    fn in_sequence(&self, buffers: &[Placed], random: &mut SplitMix64) -> Result<Vec<Vec<u8>>, Error> {
        let mut one_in = |count: u64| random.draw().is_multiple_of(count);
        // A second run would print a second time.
        let may_repeat = self.kernel.prints.is_empty();
        let rounds = 1 + u32::from(!one_in(3) && may_repeat);
        let (settles, has_device_grid, swaps) = (one_in(2), one_in(3), one_in(3));
        let (is_prepared, runs_twice, fills_by_kernel) = (one_in(2), one_in(3) && may_repeat, !one_in(3));

        let mut round = Vec::new();
        for (contents, Placed { part, .. }) in self.contents.iter().zip(buffers) {
            let source = self.backend.upload(contents)?;
            round.push(if fills_by_kernel {
                Step::launch(&COPY, [&source, part])
            } else {
                Step::copy(&source, part)
            });
        }
        let number = if fills_by_kernel { buffers.len() } else { 0 };
        let decoys = if is_prepared { self.decoys() } else { Vec::new() };
        let config = decoys
            .iter()
            .fold(self.config.clone(), |config, &(name, _, decoy)| config.with_param(name, decoy));
        let [grid, all_rounds, left, again] =
            self.backend.upload_all([&self.grid, &[rounds], &[0u32], &[0u32]])?;
        let launch = self.step(buffers, &config);
        round.push(if has_device_grid { launch.with_grid_from(&grid) } else { launch });
        round.push(Step::launch(&COUNT_DOWN, [&left, &again]));

        let mut repeat =
            if settles { Repeat::until_clear(&again, 5, round) } else { Repeat::times(rounds, round) };
        for (one, other) in buffers.iter().zip(if swaps { self.place(false)? } else { Vec::new() }) {
            if !one.whole.is_empty() {
                repeat = repeat.swap(&one.whole, &other.whole);
            }
        }
        let sequence =
            self.reading(Sequence::new().step(Step::copy(&all_rounds, &left)).repeat(repeat), buffers);
        if !is_prepared {
            return Ok(self.backend.run(&sequence)?.into_reads());
        }
        let mut prepared = self.backend.prepare(&sequence)?;
        decoys.into_iter().try_for_each(|(name, value, _)| prepared.set_param(number, name, value))?;
        if runs_twice {
            prepared.run()?;
        }
        Ok(prepared.run()?.into_reads())
    }

    /// The parameters that no length follows, each with its value and another to be prepared with. What the host
    /// works out from them must then be worked out again.
    fn decoys(&self) -> Vec<(&str, Value, Value)> {
        let inputs = self.program.buffers.iter().zip(&self.contents).filter(|(it, _)| it.access().is_input());
        let inputs: Vec<Vec<u8>> = inputs.map(|(_, contents)| contents.clone()).collect();
        let (usual, mut config) = (measure(&self.kernel, &inputs, self.config), self.config.clone());
        let decoy = |(name, value)| {
            let zero = Value::from_le_bytes(Value::data_type(value), &vec![0; value.to_le_bytes().len()])?;
            let changed = config.clone().with_param(name, zero);
            let sizes = measure(&self.kernel, &inputs, &changed)?.0;
            (sizes == usual.as_ref()?.0).then(|| config = changed).map(|()| (name, value, zero))
        };
        self.config.params().filter_map(decoy).collect()
    }
}
