//! Parts of one allocation that don't meet, used together.

use twinlane::Error;
use twinlane::prelude::*;

use crate::{bytes, contents, launch, on_every_kind_of_backend, pattern, perform};

const PART: usize = Buffer::ALIGNMENT;

#[test]
fn a_kernel_reads_and_writes_parts_of_one_allocation() {
    // The barrier is under a condition that is uniform only since `input` is not written.
    let text = "kernel k(input: read u32[], small: read u8[], none: read u32[], out: output u32[len(input)],
                         total: read_write u32[1]) workgroup(64) {
        shared row: u32[64];
        row[lid.x] = input[gid.x] + small[gid.x % 3] + len(none);
        if input[0] != 0 { barrier(); }
        out[gid.x] = row[63 - lid.x];
        atomic_add(total[0], 1);
    }";
    on_every_kind_of_backend(|backend, config| {
        let mut words = pattern(4 * 64);
        let arena = backend.upload(&words).unwrap();
        let part = |at: usize, len| arena.slice(at * PART..at * PART + len).unwrap();
        perform(
            backend,
            [launch(text, [&part(2, PART), &part(2, 3), &part(1, 0), &part(1, PART), &part(0, 4)], config)],
        );

        let (input, small) = (words[128..192].to_vec(), words[128].to_le_bytes());
        (0..64).for_each(|i| words[127 - i] = input[i].wrapping_add(small[i % 3].into()));
        words[0] += 64;
        assert_eq!(contents(backend, &arena), words);
    });
}

#[test]
fn any_bytes_are_copied_within_one_allocation_also_in_a_round_that_may_not_run() {
    on_every_kind_of_backend(|backend, _| {
        let flag = backend.allocate(4).unwrap();
        for (from, to, len) in [(0, 512, 512), (8, 0, 8), (0, 1, 1), (3, 10, 7), (601, 5, 300), (2, 302, 300)]
        {
            let mut expected = bytes(&pattern(256));
            let arenas = backend.upload_all([&expected; 2]).unwrap();
            let [plain, gated] = arenas
                .each_ref()
                .map(|it| Step::copy(&it.slice(from..from + len).unwrap(), &it.slice(to..).unwrap()));
            backend.run(&Sequence::new().step(plain).repeat(Repeat::until_clear(&flag, 9, [gated]))).unwrap();
            expected.copy_within(from..from + len, to);
            for arena in &arenas {
                assert_eq!(backend.read::<u8>(arena).unwrap(), expected, "{len} bytes from {from} to {to}");
            }
        }
    });
}

#[test]
fn a_collective_copies_between_parts_of_one_allocation() {
    let text =
        "kernel k(input: read u32[], all: output u32[len(input)]) workgroup(1) { all_gather(input, all); }";
    on_every_kind_of_backend(|backend, config| {
        let arena = backend.upload(&pattern(128)).unwrap();
        perform(
            backend,
            [launch(text, [&arena.slice(..PART).unwrap(), &arena.slice(PART..).unwrap()], config)],
        );
        assert_eq!(contents(backend, &arena), pattern(64).repeat(2));
    });
}

#[test]
fn the_race_detector_names_the_part_and_counts_from_its_start() {
    let text = "kernel k(input: read u32[], out: read_write u32[]) workgroup(2) threads(2) { out[1] = input[gid.x]; }";
    let backend = ReferenceBackend::default().with_race_detection(true);
    let arena = backend.upload(&pattern(128)).unwrap();
    let racy =
        launch(text, [&arena.slice(..PART).unwrap(), &arena.slice(PART..).unwrap()], &Default::default());
    let nest = Repeat::times(2, [Step::repeat(Repeat::times(2, [racy]))]);
    let Err(Error::Race { first, .. }) = backend.run(&Sequence::new().repeat(nest)) else {
        panic!("it races")
    };
    assert_eq!((first.array.as_str(), first.index), ("out", 1));
}
