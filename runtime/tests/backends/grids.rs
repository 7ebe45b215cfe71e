//! Grids and workgroup sizes that a dispatch overrides.

use twinlane::prelude::*;

use crate::{add_one, on_every_backend, run, words};

#[test]
fn an_overridden_grid_or_workgroup_size_decides_which_elements_are_reached() {
    on_every_backend(|backend, config| {
        let grid = |grid| config.clone().with_grid(grid);
        let cases = [
            (grid([2, 1, 1]), 256),
            (grid([9, 1, 1]), 300),
            (grid([0, 1, 1]), 0),
            (grid([3, 1, 0]), 0),
            (config.clone().with_workgroup_size([7, 1, 1]), 300),
            (grid([3, 1, 1]).with_workgroup_size([7, 1, 1]), 21),
            (grid([1, 1, 1]).with_workgroup_size([256, 1, 1]), 256),
        ];
        for (config, reached) in cases {
            let mut expected = vec![42; reached];
            expected.resize(300, 0);
            assert_eq!(run(backend, &add_one(300), &[&[41; 300]], &config), [expected], "{config:?}");
        }
    });
}

/// Each invocation adds one more than its number to the element of that number, and 1 to `total`.
fn census() -> Program {
    let width = Expr::num_workgroups_x() * Expr::workgroup_size_x();
    let height = Expr::num_workgroups_y() * Expr::workgroup_size_y();
    let buffers = vec![
        BufferDecl::output("out", 0, DataType::U32).with_length(Expr::var("count")),
        BufferDecl::output("total", 1, DataType::U32).with_count(1),
    ];
    let nodes = vec![
        Node::let_bind("number", (Expr::gid_z() * height + Expr::gid_y()) * width + Expr::gid_x()),
        Node::atomic(Expr::atomic_add("out", Expr::var("number"), Expr::var("number") + Expr::u32(1))),
        Node::atomic(Expr::atomic_add("total", Expr::u32(0), Expr::u32(1))),
    ];
    Program::wrapped(buffers, [2, 1, 1], nodes).with_param("count", DataType::U32)
}

/// Checks that each invocation of the grid runs once, and that no other does.
fn take_census(pipeline: &Pipeline<'_>, config: &DispatchConfig, grid: [u32; 3]) {
    let workgroup = config.workgroup_size().unwrap_or(census().workgroup_size);
    let count: u32 = grid.iter().chain(&workgroup).product();
    let results = pipeline.dispatch(&[], &config.clone().with_grid(grid).with_param("count", count)).unwrap();
    assert_eq!(words(&results[1]), [count], "{grid:?} of {workgroup:?}");
    assert!(words(&results[0]).into_iter().eq(1..=count), "{grid:?} of {workgroup:?}");
}

#[test]
fn one_pipeline_serves_other_workgroup_sizes() {
    on_every_backend(|backend, config| {
        let pipeline = backend.compile_native(&census(), config).unwrap();
        for size in [[1, 1, 1], [33, 1, 1], [4, 3, 5], [16, 16, 1]] {
            take_census(&pipeline, &config.clone().with_workgroup_size(size), [3, 2, 4]);
        }
        take_census(&pipeline, config, [3, 2, 4]);
    });
}

#[test]
fn one_pipeline_serves_small_grids_and_grids_past_the_limit_of_an_axis() {
    on_every_backend(|backend, config| {
        let pipeline = backend.compile_native(&census(), config).unwrap();
        for grid in
            [[3, 2, 2], [1, 65_535, 1], [65_536, 1, 1], [1, 1, 1], [2, 65_537, 1], [1, 1, 70_001], [5, 1, 3]]
        {
            take_census(&pipeline, config, grid);
        }
        assert!(backend.telemetry_snapshot().compilations <= 2, "one variant serves every large grid");
    });
}
