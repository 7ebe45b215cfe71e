//! The number and the sizes of buffers.

use twinlane::prelude::*;
use twinlane::{CompileError, Error};

use crate::{add_one, bytes, on_every_backend};

#[test]
fn a_wrong_number_or_size_of_inputs_names_the_buffer_and_both_sizes() {
    let cases: [(Vec<Vec<u8>>, &[&str]); 5] = [
        (vec![], &["takes 1 input", "given 0"]),
        (vec![vec![0; 32]; 2], &["takes 1 input", "given 2"]),
        (vec![vec![0; 28]], &["32 bytes", "28 bytes"]),
        (vec![vec![0; 33]], &["32 bytes", "33 bytes"]),
        (vec![vec![0; 36]], &["8 elements", "9 elements"]),
    ];
    on_every_backend(|backend, config| {
        let program = add_one(8);
        let pipeline = backend.compile_native(&program, config).unwrap();
        for (inputs, sizes) in &cases {
            let outcomes = [
                backend.dispatch(&program, inputs, config),
                backend.dispatch_async(&program, inputs, config).and_then(Pending::await_result),
                pipeline.dispatch(inputs, config),
            ];
            for message in outcomes.map(|outcome| outcome.unwrap_err().message()) {
                assert!(sizes.iter().chain(&["`input`"]).all(|part| message.contains(part)), "{message}");
            }
        }
        assert_eq!(pipeline.dispatch(&[vec![0; 32]], config).unwrap(), [bytes(&[1; 8])]);
    });
}

/// Dispatches a kernel of `count` buffers, which copies each input's one word to its place in the
/// output, and checks the result.
fn collect(backend: &dyn Backend, config: &DispatchConfig, count: u32, asserts: bool) -> Result<(), Error> {
    let mut buffers = vec![BufferDecl::output("out", 0, DataType::U32).with_count(count - 1)];
    let mut nodes = Vec::new();
    for binding in 1..count {
        let name = format!("input_{binding}");
        buffers.push(BufferDecl::read(&*name, binding, DataType::U32).with_count(1));
        nodes.push(Node::store("out", Expr::u32(binding - 1), Expr::load(&*name, Expr::u32(0))));
    }
    if asserts {
        nodes.push(Node::assert(Expr::ne(Expr::load("input_1", Expr::u32(0)), Expr::u32(0)), "it is set"));
    }
    let values: Vec<u32> = (1..count).map(|binding| binding * 1001).collect();
    let inputs: Vec<Vec<u8>> = values.chunks(1).map(bytes).collect();
    let program = Program::wrapped(buffers, [1, 1, 1], nodes).with_threads(Expr::u32(1));
    assert_eq!(backend.dispatch(&program, &inputs, config)?, [bytes(&values)], "{count} buffers");
    Ok(())
}

#[test]
fn buffers_serve_up_to_the_limit_of_the_device_which_counts_the_hidden_one() {
    /// The reference, and some GPUs, have limits too high to build a kernel for.
    const MOST: u32 = 1024;
    on_every_backend(|backend, config| {
        let limit = backend.capabilities().max_buffers;
        if limit > MOST {
            println!("its limit of {limit} buffers is out of reach");
            return [9, 64].into_iter().for_each(|count| collect(backend, config, count, true).unwrap());
        }
        for (count, asserts) in [(limit.min(9), false), (limit, false), (limit - 1, true)] {
            collect(backend, config, count, asserts).unwrap();
        }
        for (count, asserts) in [(limit + 1, false), (limit, true)] {
            let error = collect(backend, config, count, asserts).unwrap_err();
            let Error::Compile(CompileError::Limit { name, asked, available, .. }) = error else {
                panic!("{error}");
            };
            assert_eq!([asked, available], [limit + 1, limit].map(u64::from), "{name}");
            assert_eq!(name.contains("assert"), asserts, "{name}");
        }
    });
}
