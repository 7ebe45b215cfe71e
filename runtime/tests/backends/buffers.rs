//! Resident buffers, their parts and their lifetimes.

use twinlane::prelude::*;
use twinlane_tools::SplitMix64;

use crate::{
    acquire_backend, contents, counted, launch, on_every_backend, once_on_every_backend, pattern, perform,
    scramble, scrambled,
};

const PART: usize = Buffer::ALIGNMENT;

/// Bytes that are never zero, and that differ from their neighbours.
fn filler(len: usize) -> Vec<u8> {
    (0..len).map(|n| (n % 251) as u8 + 1).collect()
}

#[test]
fn a_buffer_of_any_size_starts_as_zeros_and_gives_back_what_it_was_given() {
    once_on_every_backend(|backend, _| {
        for len in [0, 1, 2, 3, 4, 5, 7, 255, 256, 257, 4099, (1 << 20) + 1] {
            let used = backend.upload(&filler(len)).unwrap();
            assert_eq!((used.len(), used.is_empty()), (len, len == 0));
            assert!(backend.read::<u8>(&used).unwrap() == filler(len), "{len} bytes");
            // The driver is likely to hand out the same memory again.
            drop(used);
            assert!(
                backend.read::<u8>(&backend.allocate(len).unwrap()).unwrap() == vec![0; len],
                "{len} bytes"
            );
        }
    });
}

#[test]
fn several_buffers_are_uploaded_in_one_submission() {
    once_on_every_backend(|backend, _| {
        let (bytes, none, wide) = (filler(5), Vec::<u32>::new(), [u64::MAX, 1 << 40]);
        let ([a, b, c], count) = counted(backend, || backend.upload_all([&bytes, &none, &wide]).unwrap());
        assert_eq!((count.submissions, count.host_upload_bytes), (1, 21));
        let (mut first, mut second, mut third) = (vec![9u8; 100], vec![9u32], Vec::<u64>::new());
        let kept = first.as_ptr();
        let reads = Sequence::new().read(&a).read(&b).read(&c);
        backend.run_into(&reads, &mut [&mut first, &mut second, &mut third]).unwrap();
        assert_eq!(first.as_ptr(), kept, "the caller's allocation is used");
        assert_eq!((first, second, third), (bytes, none, wide.to_vec()));
    });
}

#[test]
fn uploads_zeroing_copies_and_reads_at_any_byte_agree_with_vectors_on_the_host() {
    once_on_every_backend(|backend, _| {
        let mut random = SplitMix64::new(4);
        let mut below = |bound: usize| (random.draw() % bound as u64) as usize;
        let mut models = [filler(43), filler(601)];
        let buffers = backend.upload_all([&models[0], &models[1]]).unwrap();
        for turn in 0..300 {
            let (this, len) = (below(2), [below(6), below(44)][below(2)]);
            let [to, from] = [this, 1 - this].map(|side| below(models[side].len() - len + 1));
            let part = buffers[this].slice(to..to + len).unwrap();
            // The rest of the buffer, of which an upload or a copy fills only the start.
            let rest = buffers[this].slice(to..).unwrap();
            let mut written: Vec<u8> = (0..len).map(|_| below(255) as u8 + 1).collect();
            match turn % 3 {
                0 => backend.write(&rest, &written).unwrap(),
                1 => {
                    backend.copy(&buffers[1 - this].slice(from..from + len).unwrap(), &rest).unwrap();
                    written.copy_from_slice(&models[1 - this][from..from + len]);
                }
                _ => {
                    backend.zero(&part).unwrap();
                    written.fill(0);
                }
            }
            models[this][to..to + len].copy_from_slice(&written);
            let outcome =
                backend.run(&Sequence::new().read(&part).read(&buffers[0]).read(&buffers[1])).unwrap();
            let expected = [&written[..], &models[0], &models[1]];
            assert_eq!(outcome.into_reads(), expected, "turn {turn}: {len} bytes from {from} to {to}");
        }
    });
}

#[test]
fn uploads_that_share_words_land_in_their_order() {
    once_on_every_backend(|backend, _| {
        let buffer = backend.upload(&[9u8; 14]).unwrap();
        let from = |start| buffer.slice(start..).unwrap();
        let sequence = Sequence::new()
            .upload(&from(1), &[1u8; 6])
            .upload(&from(4), &[2u8; 4])
            .upload(&from(7), &[3u8; 2])
            .upload(&from(9), &[4u8; 1])
            .read(&buffer);
        assert_eq!(
            backend.run(&sequence).unwrap().into_reads(),
            [[9, 1, 1, 1, 2, 2, 2, 3, 3, 4, 9, 9, 9, 9]]
        );
    });
}

#[test]
fn a_part_of_a_part_counts_from_its_own_start() {
    once_on_every_backend(|backend, _| {
        let buffer = backend.upload(&filler(100)).unwrap();
        let inner = buffer.slice(10..90).unwrap().slice(5..=7).unwrap();
        assert_eq!(inner, buffer.slice(15..18).unwrap());
        assert_ne!(inner, backend.allocate(100).unwrap().slice(15..18).unwrap());
        drop(buffer);
        assert_eq!(backend.read::<u8>(&inner).unwrap(), [16, 17, 18]);
    });
}

/// Runs a kernel with surplus invocations on parts of `count` elements, which have other bytes on both sides.
fn check_parts(backend: &dyn Backend, config: &DispatchConfig, element: &str, size: usize, count: usize) {
    let text = format!(
        "kernel parts(input: read {element}[], data: read_write {element}[], out: output {element}[len(input)],
                      seen: output u32[4]) workgroup(16) threads(16) {{
            let i = gid.x;
            if i == 0 {{
                seen[0] = len(input);
                seen[1] = len(data);
                seen[2] = len(out);
                seen[3] = input[len(input)] | data[len(data)] | out[len(out)];
            }}
            data[i] = 0xfefefefe;
            if i != 0 {{ out[i] = input[i]; }}
        }}"
    );
    let (before, range) = (filler(3 * PART), PART..PART + count * size);
    let wholes = backend.upload_all([&before, &before, &before, &[7u32; 4]]).unwrap();
    let [input, data, out] = [0, 1, 2].map(|n| wholes[n].slice(range.clone()).unwrap());
    perform(backend, [launch(&text, [&input, &data, &out, &wholes[3]], config)]);

    let mut expected = [before.clone(), before.clone(), before];
    expected[1][range].fill(0xfe);
    expected[2][PART..PART + count.min(1) * size].fill(0);
    for (whole, expected) in wholes.iter().zip(expected) {
        assert_eq!(backend.read::<u8>(whole).unwrap(), expected, "{count} of {element}");
    }
    let len = count as u32;
    assert_eq!(contents(backend, &wholes[3]), [len, len, len, 0], "{count} of {element}");
}

#[test]
fn a_kernel_sees_and_changes_only_the_part_that_it_is_given() {
    on_every_backend(|backend, config| {
        for (element, size) in [("u8", 1), ("u16", 2), ("u32", 4)] {
            for count in [0, 1, 2, 3, 4, 5, 7] {
                check_parts(backend, config, element, size, count);
            }
        }
    });
}

#[test]
fn an_empty_buffer_or_part_has_no_elements_wherever_it_is() {
    let text = "kernel probe(narrow: read u8[], wide: read_write u64[], seen: output u32[2]) workgroup(1) threads(1) {
        seen[0] = 100 + len(narrow) + len(wide);
        seen[1] = 200 + narrow[0] + u32(wide[0]);
        wide[0] = 77;
    }";
    on_every_backend(|backend, config| {
        let before = filler(PART);
        let [a, b, seen] = backend.upload_all([&before, &before, &[0u32; 2]]).unwrap();
        let empties =
            |whole: &Buffer| [backend.allocate(0), whole.slice(..0), whole.slice(PART..)].map(Result::unwrap);
        for (narrow, wide) in empties(&a).iter().zip(&empties(&b)) {
            let steps =
                [Step::zero(wide), Step::copy(narrow, wide), launch(text, [narrow, wide, &seen], config)];
            let sequence =
                Sequence::new().upload::<u8>(narrow, &[]).steps(steps).read(wide).read(&seen).read(&b);
            let outcome = backend.run(&sequence).unwrap();
            assert!(outcome.get::<u64>(0).unwrap().is_empty());
            assert_eq!(outcome.get::<u32>(1).unwrap(), [100, 200]);
            assert_eq!(outcome.get::<u8>(2).unwrap(), before);
        }
    });
}

#[test]
fn a_buffer_is_freed_once_when_its_last_handle_goes() {
    once_on_every_backend(|backend, config| {
        let (buffer, count) = counted(backend, || backend.allocate(2 * PART).unwrap());
        assert_eq!((count.allocations, count.frees), (1, 0));
        let (clone, part) = (buffer.clone(), buffer.slice(PART..).unwrap());
        let sequence = Sequence::new().step(scramble(&part, 5, config));
        backend.run(&sequence).unwrap();
        assert_eq!(counted(backend, || drop((buffer, clone, sequence))).1.frees, 0);
        assert_eq!(contents(backend, &part), [5; PART / 4]);
        assert_eq!(counted(backend, || drop(part)).1.frees, 1);
        assert_eq!(counted(backend, || perform(backend, [])).1.frees, 0);
    });
}

#[test]
fn a_buffer_may_be_dropped_while_work_in_flight_uses_it() {
    once_on_every_backend(|backend, config| {
        let (data, result) = (pattern(1000), backend.allocate(4000).unwrap());
        for _ in 0..10 {
            let doomed = backend.upload(&data).unwrap();
            let steps =
                (0..20).map(|term| scramble(&doomed, term, config)).chain([Step::copy(&doomed, &result)]);
            let pending = backend.run_async(&Sequence::new().steps(steps).read(&doomed)).unwrap();
            drop(doomed);
            // If the memory had been freed, this would be likely to get it.
            let successor = backend.upload(&[u32::MAX; 1000]).unwrap();
            assert_eq!(pending.await_result().unwrap().get::<u32>(0).unwrap(), scrambled(&data, 0..20));
            assert_eq!(contents(backend, &result), scrambled(&data, 0..20));
            assert_eq!(contents(backend, &successor), [u32::MAX; 1000]);
        }
    });
}

#[test]
fn buffers_and_work_outlive_their_backend() {
    once_on_every_backend(|backend, config| {
        let brief = acquire_backend(backend.name()).unwrap();
        let buffer = brief.upload(&[1u32, 2]).unwrap();
        let sequence = Sequence::new().step(scramble(&buffer, 1, config)).read(&buffer);
        let (mut prepared, pending) =
            (brief.prepare(&sequence).unwrap(), brief.run_async(&sequence).unwrap());
        drop(brief);
        assert_eq!(pending.await_result().unwrap().get::<u32>(0).unwrap(), [4, 7]);
        assert_eq!(prepared.run().unwrap().get::<u32>(0).unwrap(), [13, 22]);
    });
}
