//! Coarsened code on the bare simulator, where a buffer can start at any element of an allocation.

use twinlane::{Arch, Options, Target};
use twinlane_lower::host::{HostAction, Values};
use twinlane_ptx_sim::{Memory, Module};

use crate::compile;

const LENGTHS: [u32; 10] = [1, 127, 128, 129, 255, 256, 257, 384, 511, 641];

/// A kernel on `a`, `b` and `sum`, which all have one element type.
struct Subject<'a> {
    element: &'a str,
    bytes: usize,
    body: &'a str,
    has_vectors: bool,
    /// What `sum[i]` gains, from `i` and the workgroup's width.
    gain: fn(u64, u64) -> u64,
}

/// What the buffer at this position starts with.
fn initial(buffer: u64, index: u64) -> u64 {
    (index * 7 + buffer * 13) % 61
}

impl Subject<'_> {
    fn encode(&self, values: impl Iterator<Item = u64>) -> Vec<u8> {
        values.flat_map(|value| value.to_le_bytes().into_iter().take(self.bytes)).collect()
    }

    /// With each buffer in turn off the 16-byte grid, on grids short of the data, on it and past it.
    fn check(&self, width: u32) {
        let Self { element, body, .. } = self;
        let text = format!(
            "kernel k(a: read {element}[], b: read {element}[], sum: read_write {element}[]) workgroup({width}) {{
                {body}
            }}"
        );
        let compiled = compile(&text, Target::Ptx(Arch::default()), &Options::default());
        let (plan, module) = (compiled.plan(), Module::parse(compiled.text()).unwrap());
        assert_eq!((plan.is_coarsened, compiled.text().contains(".v4")), (true, self.has_vectors), "{text}");
        let entry = module.entry(&plan.entry_points[0].name).unwrap();

        let shifts = [[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 1], [3, 3, 3]];
        let runs = LENGTHS.into_iter().flat_map(|length| shifts.map(|shifts| (length, shifts)));
        for (turn, (length, shifts)) in (0..).zip(runs) {
            let groups = (length.div_ceil(width) + turn % 3).max(2) - 1;
            let mut memory = Memory::new();
            // An allocation ends with its buffer, so the simulator refuses any access past that.
            let pointers = [0, 1, 2].map(|buffer| {
                let data = self.encode((0..length.into()).map(|index| initial(buffer, index)));
                let skipped = shifts[buffer as usize] * self.bytes;
                let pointer = memory.allocate(skipped + data.len()).unwrap() + skipped as u64;
                memory.write(pointer, &data).unwrap();
                pointer
            });
            let (addresses, grid) = (pointers.map(u64::to_le_bytes), [groups, 1, 1]);
            let values = Values { params: &[], lengths: &[length; 3], grid };
            let block = compiled.procedure().pack_arguments(values);
            let Some((_, HostAction::Launch(launch))) = compiled.procedure().actions.last() else {
                panic!("{text}")
            };
            let scalars = plan.arguments.iter().map(|it| &block[it.offset as usize..][..it.size as usize]);
            let parameters: Vec<&[u8]> = addresses.iter().map(|bytes| &bytes[..]).chain(scalars).collect();
            let place = format!("length {length}, {groups} workgroups, shifted by {shifts:?}: {text}");
            let launched = entry.launch(&mut memory, launch.blocks(values), [width, 1, 1], &parameters);
            launched.unwrap_or_else(|error| panic!("{error}\n{place}"));

            let gain =
                |index| if index < u64::from(groups * width) { (self.gain)(index, width.into()) } else { 0 };
            let expected = self.encode((0..length.into()).map(|index| initial(2, index) + gain(index)));
            let mut found = vec![0; expected.len()];
            memory.read(pointers[2], &mut found).unwrap();
            assert!(found == expected, "{place}");
        }
    }
}

#[test]
fn vectors_of_every_size_are_right_at_any_alignment() {
    let body = "sum[gid.x] += a[gid.x] + 2 * b[gid.x];";
    let gain = |index, _| initial(0, index) + 2 * initial(1, index);
    for (element, bytes) in [("u8", 1), ("i16", 2), ("u32", 4), ("u64", 8)] {
        for width in [32, 96] {
            Subject { element, bytes, body, has_vectors: bytes < 8, gain }.check(width);
        }
    }
}

#[test]
fn each_invocation_keeps_its_place_in_its_workgroup() {
    let body = "if gid.x >= len(a) { return; } sum[gid.x] += a[gid.x] + lid.x * 100 + wid.x * 1000000;";
    let gain = |index, width| initial(0, index) + index % width * 100 + index / width * 1_000_000;
    for width in [32, 96, 256, 1024] {
        Subject { element: "u32", bytes: 4, body, has_vectors: true, gain }.check(width);
    }
}

#[test]
fn a_gather_is_right_without_vectors() {
    let body = "sum[gid.x] += b[a[gid.x] % (gid.x + 1)];";
    let gain = |index, _| initial(1, initial(0, index) % (index + 1));
    for width in [32, 160] {
        Subject { element: "u32", bytes: 4, body, has_vectors: false, gain }.check(width);
    }
}
