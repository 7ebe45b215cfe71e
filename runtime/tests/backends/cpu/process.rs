//! What the backend does to its process: pages, mappings and threads.

use std::fs::{read_dir, read_to_string};
use std::ptr::null_mut;

use twinlane::prelude::*;

use super::on_threads;
use crate::memory::{alone, kibibytes, with_room};
use crate::{add_one, bytes, contents, kernel, pattern, run, scramble, words};

/// Shows `work` these bytes, read-only, once just after a page that faults and once just before one.
fn between_guards(data: &[u8], mut work: impl FnMut(&[u8])) {
    /// A multiple of every size of page.
    const PAGE: usize = 64 << 10;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: all of this stays within a new mapping, and `work` only borrows from it.
    unsafe {
        let whole = libc::mmap(null_mut(), 3 * PAGE, libc::PROT_NONE, flags, -1, 0);
        assert_ne!(whole, libc::MAP_FAILED);
        let middle = whole.byte_add(PAGE);
        for offset in [0, PAGE.checked_sub(data.len()).unwrap()] {
            assert_eq!(libc::mprotect(middle, PAGE, libc::PROT_READ | libc::PROT_WRITE), 0);
            let place = std::slice::from_raw_parts_mut(middle.byte_add(offset).cast(), data.len());
            place.copy_from_slice(data);
            assert_eq!(libc::mprotect(middle, PAGE, libc::PROT_READ), 0);
            work(place);
        }
        libc::munmap(whole, 3 * PAGE);
    }
}

#[test]
fn no_load_strays_past_either_end_of_an_input() {
    let loads =
        "x[gid.x] + x[gid.x - 1] + x[gid.x + 3] + x[len(x) - gid.x] + x[gid.x * 2] + x[x[gid.x]] + x[len(x)]";
    on_threads(2, |backend, config| {
        for (element, size) in [("u8", 1), ("u16", 2), ("u32", 4)] {
            let program = kernel(&format!(
                "kernel pry(x: read {element}[], out: output u32[128]) workgroup(64) threads(128) {{
                var sum = {loads};
                for i in 0..gid.x {{ sum += x[i]; }}
                let four = load4(x, gid.x * 4);
                out[gid.x] = sum + four.x + four.w;
            }}"
            ));
            for length in [0, 1, 3, 4, 15, 16, 17, 63, 64, 65, 127, 128, 131, 255, 256, 511, 512] {
                let data = &bytes(&pattern(512))[..length * size];
                let expected =
                    ReferenceBackend::default().dispatch_borrowed(&program, &[data], config).unwrap();
                between_guards(data, |input| {
                    let results = backend.dispatch_borrowed(&program, &[input], config).unwrap();
                    assert_eq!(results, expected, "{length} of {element}");
                });
            }
        }
    });
}

#[test]
fn a_kernel_that_races_on_its_indices_stays_within_its_buffers() {
    let text = "kernel race(x: read u32[], at: read_write u32[]) workgroup(16) threads(60000) {
        let own = gid.x % (len(at) + 1);
        at[own] = gid.x % 7 * len(at) / 3;
        at[at[own]] = x[at[own]] - gid.x % 3;
        at[at[at[own]] + lid.x] = gid.x % 2 * 4000000000;
    }";
    on_threads(4, |backend, config| {
        for length in [0, 1, 17, 64] {
            let data = bytes(&vec![1; length]);
            between_guards(&data, |input| {
                let results = backend.dispatch_borrowed(&kernel(text), &[input; 2], config).unwrap();
                assert_eq!(words(&results[0]).len(), length);
            });
            let (x, arena) = (backend.upload(&data).unwrap(), backend.upload(&pattern(1024)).unwrap());
            let part = arena.slice(1024..1024 + 4 * length).unwrap();
            crate::perform(backend, [crate::launch(text, [&x, &part], config)]);
            let [mut after, mut before] = [contents(backend, &arena), pattern(1024)];
            [&mut after, &mut before].into_iter().for_each(|all| all[256..256 + length].fill(0));
            assert_eq!(after, before, "{length}");
        }
    });
}

/// The bytes of all the executable mappings that no file backs.
fn bytes_of_generated_code() -> usize {
    let maps = read_to_string("/proc/self/maps").unwrap();
    let size = |line: &str| {
        let fields = Vec::from_iter(line.split_whitespace());
        let (start, end) = fields[0].split_once('-')?;
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).unwrap());
        (fields[1].contains('x') && fields[4] == "0").then_some(end - start)
    };
    maps.lines().filter_map(size).sum()
}

#[test]
fn code_is_freed_with_its_pipeline() {
    alone("cpu::process::code_is_freed_with_its_pipeline", || {
        let (before, mut pipelines) = (bytes_of_generated_code(), Vec::new());
        on_threads(2, |backend, config| {
            pipelines.extend((1..=20).map(|n| backend.compile_native(&add_one(n), config).unwrap().detach()));
        });
        while let Some(pipeline) = pipelines.pop() {
            let (count, held) = (pipelines.len() + 1, bytes_of_generated_code());
            let results = pipeline.unwrap().dispatch(&[vec![0; 4 * count]], &DispatchConfig::default());
            assert_eq!(results.unwrap(), [bytes(&vec![1; count])]);
            assert!(held > before, "the code is not where this test looks");
        }
        assert_eq!(bytes_of_generated_code(), before);
    });
}

#[test]
fn small_launches_start_no_thread_and_long_ones_do() {
    let helpers = || {
        let name = |task: std::fs::DirEntry| read_to_string(task.path().join("comm")).ok();
        let names = read_dir("/proc/self/task").unwrap().filter_map(|task| name(task.ok()?));
        names.filter(|name| name.trim() == "twinlane-cpu").count()
    };
    let wait_for = |count| {
        let has_come =
            |_| (helpers() == count) || (std::thread::sleep(std::time::Duration::from_millis(5)), false).1;
        assert!((0..4000).any(has_come), "{} helpers, not {count}", helpers());
    };
    alone("cpu::process::small_launches_start_no_thread_and_long_ones_do", || {
        on_threads(3, |backend, config| {
            let buffer = backend.allocate(1024).unwrap();
            backend.run(&Sequence::new().repeat(Repeat::times(500, [scramble(&buffer, 1, config)]))).unwrap();
            (0..500)
                .for_each(|n| assert_eq!(run(backend, &add_one(256), &[&[n; 256]], config), [[n + 1; 256]]));
            assert_eq!(helpers(), 0);
            crate::perform(backend, [scramble(&backend.allocate(16 << 20).unwrap(), 1, config)]);
            wait_for(2);
        });
        wait_for(0);
    });
}

#[test]
fn a_buffer_takes_no_memory_until_it_is_written() {
    alone("cpu::process::a_buffer_takes_no_memory_until_it_is_written", || {
        on_threads(2, |backend, _| {
            let (before, buffer) = (kibibytes("VmRSS"), backend.allocate(1 << 30).unwrap());
            assert_eq!(contents(backend, &buffer.slice((1 << 30) - 4..).unwrap()), [0]);
            assert!(kibibytes("VmRSS") < before + (64 << 10));
        });
    });
}

#[test]
fn a_dispatch_needs_no_room_for_a_copy_of_its_input_or_its_result() {
    const BYTES: usize = 96 << 20;
    alone("cpu::process::a_dispatch_needs_no_room_for_a_copy_of_its_input_or_its_result", || {
        on_threads(1, |backend, config| {
            let pipeline = backend.compile_native(&add_one(BYTES as u32 / 4), config).unwrap();
            let (input, mut outputs) = (vec![0; BYTES], vec![vec![0; BYTES]]);
            with_room(BYTES / 2, || pipeline.dispatch_into(&[&input], config, &mut outputs)).unwrap();
            assert_eq!(words(&outputs[0][BYTES - 8..]), [1, 1]);
        });
    });
}
