//! Grids that a launch takes from a buffer on the device.

use twinlane::prelude::*;
use twinlane::{CompileError, Error};

use crate::{contents, counted, launch, on_every_backend, perform, scramble};

/// Each invocation adds one more than its number to the element of that number. `seen` gets their total,
/// and the grid.
const CENSUS: &str = "kernel census(marks: output u32[count], seen: output u32[4], count: u32) workgroup(2) {
    let number = (gid.z * num_workgroups.y + gid.y) * num_workgroups.x * workgroup_size.x + gid.x;
    atomic_add(marks[number], number + 1);
    atomic_add(seen[0], 1);
    if number == 0 {
        seen[1] = num_workgroups.x;
        seen[2] = num_workgroups.y;
        seen[3] = num_workgroups.z;
    }
}";

/// Checks that the step which `size` makes of `words` runs each invocation of `grid` once, and no other.
fn take_census(
    backend: &dyn Backend,
    config: &DispatchConfig,
    words: &[u32],
    size: impl Fn(Step, &Buffer) -> Step,
    grid: [u32; 3],
) {
    println!("{words:?} gives {grid:?}");
    let count = 2 * grid.iter().product::<u32>();
    let [staged, source, marks, seen] =
        backend.upload_all([&words, &[9u32; 5], &vec![9u32; count as usize + 1], &[9u32; 4]]).unwrap();
    // Only an earlier step puts the words in place, so that the host can't know them.
    let source = source.slice(4..).unwrap();
    let step = launch(CENSUS, [&marks, &seen], config).with_param("count", count + 1);
    let sequence = Sequence::new().steps([Step::copy(&staged, &source), size(step, &source)]);
    let (outcome, counts) = counted(backend, || backend.run(&sequence.read(&seen).read(&marks)).unwrap());
    assert_eq!((counts.submissions, counts.waits), (1, 1));
    let expected = if count == 0 { [0; 4] } else { [count, grid[0], grid[1], grid[2]] };
    assert_eq!(outcome.get::<u32>(0).unwrap(), expected);
    assert!(outcome.get::<u32>(1).unwrap().into_iter().eq((1..=count).chain([0])));
}

#[test]
fn each_workgroup_of_a_grid_from_the_device_runs_once() {
    let empty = [[0, 1, 1], [3, 0, 2], [70_000, 70_000, 0]];
    let small = [[1, 1, 1], [5, 3, 1], [3, 4, 5]];
    let large =
        [[65_535, 1, 1], [65_536, 1, 1], [1, 65_536, 1], [1, 1, 65_537], [65_537, 2, 1], [41, 40, 43]];
    on_every_backend(|backend, config| {
        for words in [&empty[..], &small, &large].concat() {
            let grid = if words.contains(&0) { [0; 3] } else { words };
            take_census(backend, config, &words, Step::with_grid_from, grid);
        }
    });
}

#[test]
fn a_count_of_threads_is_rounded_up_to_whole_workgroups() {
    on_every_backend(|backend, config| {
        for threads in [0u32, 1, 2, 3, 131_070, 131_071] {
            take_census(backend, config, &[threads], Step::with_threads_from, [threads.div_ceil(2), 1, 1]);
        }
    });
}

#[test]
fn a_grid_given_by_the_host_bounds_the_one_from_the_device() {
    on_every_backend(|backend, config| {
        let by_grid = |step: Step, words: &Buffer| step.with_grid([4, 4, 4]).with_grid_from(words);
        take_census(backend, config, &[9, 2, u32::MAX], by_grid, [4, 2, 4]);
        let by_threads = |step: Step, words: &Buffer| step.with_threads_from(words).with_grid([4, 1, 1]);
        take_census(backend, config, &[u32::MAX], by_threads, [4, 1, 1]);
        take_census(backend, config, &[5], by_threads, [3, 1, 1]);
    });
}

#[test]
fn every_launch_of_a_step_has_the_grid_that_the_step_started_with() {
    let text = "kernel spoil(grid: read_write u32[3], calls: output u32[2]) workgroup(8) {
        shared fresh: u32[1];
        atomic_add(fresh[0], 1);
        barrier();
        if lid.x == 0 { atomic_add(calls[0], fresh[0]); }
        grid[0] = 1;
        grid_barrier();
        atomic_add(calls[1], 1);
    }";
    on_every_backend(|backend, config| {
        let [grid, calls] = backend.upload_all([&[700u32, 3, 1], &[9u32; 2]]).unwrap();
        let step = launch(text, [&grid, &calls], config).with_grid_from(&grid);
        for workgroups in [2100, 3] {
            perform(backend, [step.clone()]);
            assert_eq!(contents(backend, &calls), [8 * workgroups; 2]);
        }
    });
}

#[test]
fn the_length_of_a_queue_sizes_each_round() {
    // Word 0 of a queue is its length. A node has three children, and those below `nodes` exist.
    let text = "kernel expand(queue: read u32[], next: output u32[len(queue)], launched: read_write u32[],
                              depths: read_write u32[], nodes: u32) workgroup(4) {
        let depth = depths[queue[1]];
        if lid.x == 0 { atomic_add(launched[depth], 1); }
        if gid.x < queue[0] {
            let node = queue[1 + gid.x];
            for child in 3 * node + 1..min(3 * node + 4, nodes) {
                depths[child] = depth + 1;
                next[1 + atomic_add(next[0], 1)] = child;
            }
        }
    }";
    const NODES: u32 = 200;
    let mut depths = vec![0u32];
    (1..NODES as usize).for_each(|node| depths.push(depths[(node - 1) / 3] + 1));
    let widths = (0..8).map(|depth| depths.iter().filter(|&&other| other == depth).count() as u32);
    let workgroups: Vec<u32> = widths.map(|width| width.div_ceil(4)).collect();
    assert_eq!(workgroups, [1, 1, 3, 7, 21, 20, 0, 0]);

    on_every_backend(|backend, config| {
        for is_until in [false, true] {
            let [queue, next, launched, found] =
                [NODES, NODES, 8, NODES].map(|n| backend.allocate(4 * n as usize).unwrap());
            let step = launch(text, [&queue, &next, &launched, &found], config);
            let steps = [step.with_param("nodes", NODES).with_threads_from(&queue)];
            let repeat =
                if is_until { Repeat::until_clear(&next, 50, steps) } else { Repeat::times(9, steps) };
            let sequence = Sequence::new().upload(&queue, &[1u32, 0]).repeat(repeat.swap(&queue, &next));
            let (outcome, count) =
                counted(backend, || backend.run(&sequence.read(&launched).read(&found)).unwrap());
            assert_eq!((outcome.rounds(), count.waits), (if is_until { 6 } else { 9 }, 1));
            assert_eq!(outcome.get::<u32>(0).unwrap(), workgroups);
            assert_eq!(outcome.get::<u32>(1).unwrap(), depths);
        }
    });
}

#[test]
fn a_grid_too_large_to_run_is_an_error_and_runs_nothing() {
    on_every_backend(|backend, config| {
        for (words, is_past_an_axis) in [([1 << 31, 1, 1], true), ([1, 65_536, 65_536u32], false)] {
            let [grid, data] = backend.upload_all([&words, &[1u32]]).unwrap();
            let sequence = Sequence::new().step(scramble(&data, 1, config).with_grid_from(&grid));
            match backend.run(&sequence).unwrap_err() {
                Error::GridTooLarge { axis: 'x', .. } if is_past_an_axis => {}
                Error::Compile(CompileError::Limit { asked, .. }) if !is_past_an_axis => {
                    assert_eq!(asked, 1 << 32)
                }
                other => panic!("{other}"),
            }
            assert_eq!(contents(backend, &data), [1]);
        }
    });
}
