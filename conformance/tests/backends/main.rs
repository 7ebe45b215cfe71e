//! One suite for every backend, optimised and not, with programs built in Rust.

mod collectives;
mod dispatch;
#[allow(dead_code, reason = "the example's command line is not called")]
#[path = "../../examples/search.rs"]
mod example;
mod grids;
mod inputs;
mod search;

use twinlane::prelude::*;
use twinlane_conformance::acquire_backend;
use twinlane_tools::skip_unless_required;

use crate::example::{bytes, words};

/// Runs a case on each backend, by default and at `-O 0`. The last line printed says which one failed.
fn on_every_backend(case: impl Fn(&dyn Backend, &DispatchConfig)) {
    for name in ["reference", "wgpu", "ptx-sim", "cuda"] {
        // A backend of its own keeps other tests out of the case's telemetry.
        let backend = match acquire_backend(name) {
            Ok(backend) => backend,
            Err(error) => {
                skip_unless_required(name, &error.to_string());
                continue;
            }
        };
        for config in [DispatchConfig::default(), DispatchConfig::default().with_opt_level(OptLevel::O0)] {
            println!("on {name} at {:?}", config.options().opt_level);
            backend.reset_telemetry();
            case(&*backend, &config);
        }
    }
}

/// Dispatches a program whose buffers all hold `u32`s.
fn run(
    backend: &dyn Backend,
    program: &Program,
    inputs: &[&[u32]],
    config: &DispatchConfig,
) -> Vec<Vec<u32>> {
    let inputs: Vec<Vec<u8>> = inputs.iter().copied().map(bytes).collect();
    backend.dispatch(program, &inputs, config).unwrap().iter().map(|result| words(result)).collect()
}

/// The buffers `input` and `out`, of `count` words each.
fn input_and_out(count: u32) -> Vec<BufferDecl> {
    vec![
        BufferDecl::read("input", 0, DataType::U32).with_count(count),
        BufferDecl::output("out", 1, DataType::U32).with_count(count),
    ]
}

/// `buffer[gid.x] = input[gid.x] + 1`, with no guard.
fn store_one_more(buffer: &str) -> Node {
    Node::store(buffer, Expr::gid_x(), Expr::add(Expr::load("input", Expr::gid_x()), Expr::u32(1)))
}

/// Adds one to `count` words, in workgroups of 128.
fn add_one(count: u32) -> Program {
    Program::wrapped(input_and_out(count), [128, 1, 1], vec![store_one_more("out")])
}
