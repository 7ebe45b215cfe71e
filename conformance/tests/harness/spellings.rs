//! Code as users write it, which must compile against every later release. Add to it, but change nothing.

use std::error::Error as StdError;
use std::fmt::{Debug, Display};
use std::str::FromStr;
use std::sync::Arc;

use twinlane::prelude::*;
use twinlane::{Error, graph};

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// `totals[0]` sums the inputs from 1 to 9, and `totals[1]` has a bit for each.
fn tally() -> Program {
    let x = || Expr::var("x");
    let is_small = Expr::bitand(Expr::gt(x(), Expr::u32(0)), Expr::lt(x(), Expr::u32(10)));
    let bit = Expr::shr(Expr::shl(Expr::u32(2), x()), Expr::u32(1));
    let body = vec![
        Node::let_bind("x", Expr::load("input", Expr::InvocationId { axis: 0 })),
        Node::if_then(
            is_small,
            vec![
                Node::let_bind("sum", Expr::atomic_add("totals", Expr::u32(0), x())),
                Node::let_bind("bits", Expr::atomic_or("totals", Expr::u32(1), bit)),
            ],
        ),
        Node::loop_for(
            "i",
            Expr::u32(0),
            Expr::u32(2),
            vec![Node::if_then(
                Expr::ne(Expr::var("i"), Expr::u32(0)),
                vec![Node::store(
                    "out",
                    Expr::gid_x(),
                    Expr::select(
                        Expr::eq(x(), Expr::u32(0)),
                        Expr::u32(7),
                        Expr::add(x(), x()) + Expr::u32(1),
                    ),
                )],
            )],
        ),
    ];
    let buffers = vec![
        BufferDecl::read("input", 0, DataType::U32).with_count(3),
        BufferDecl::storage("totals", 1, BufferAccess::ReadWrite, DataType::U32),
        BufferDecl::output("out", 2, DataType::U32).with_count(3),
    ];
    let region = Node::Region { generator: Ident::from("tally"), source_region: None, body: Arc::new(body) };
    Program::wrapped(buffers, [4, 1, 1], vec![region])
}

#[test]
fn every_form_of_dispatch_keeps_its_spelling() -> Result<(), Box<dyn StdError>> {
    let (program, config) = (tally(), DispatchConfig::default());
    assert_eq!((program.buffers.len(), program.workgroup_size), (3, [4, 1, 1]));
    let (inputs, results) = ([bytes(&[0, 2, 3]), bytes(&[0, 0])], [bytes(&[5, 0b1100]), bytes(&[7, 5, 7])]);
    let reference = ReferenceBackend::acquire()?;
    let backend: &dyn Backend = &reference;

    assert_eq!(backend.dispatch(&program, &inputs, &config)?, results);
    assert_eq!(backend.dispatch_async(&program, &inputs, &config)?.await_result()?, results);
    assert_eq!(backend.compile_native(&program, &config)?.dispatch(&inputs, &config)?, results);
    let mut outputs = Vec::new();
    backend.dispatch_into(&program, &[&inputs[0], &inputs[1]], &config, &mut outputs)?;
    assert_eq!(outputs, results);
    let typed = backend.dispatch_typed(&program, &[&[0u32, 2, 3], &vec![0u32; 2]], &config)?;
    assert_eq!(typed.get::<u32>("out")?, [7, 5, 7]);

    backend.reset_telemetry();
    let count = backend.telemetry_snapshot();
    let sent = [count.host_upload_operations, count.param_upload_bytes];
    assert_eq!((sent, count.transient_allocation_bytes_requested), ([0, 0], 0));
    Ok(())
}

#[test]
fn collectives_are_struct_literals() -> Result<(), Error> {
    let (group, op) = (CommGroup::WORLD, CollectiveOp::Sum);
    let buffers = vec![
        BufferDecl::storage("a", 0, BufferAccess::ReadOnly, DataType::U32),
        BufferDecl::output("b", 1, DataType::U32).with_count(2),
        BufferDecl::output("c", 2, DataType::U32).with_count(2),
    ];
    let nodes = vec![
        Node::AllGather { input: "a".into(), output: "b".into(), group },
        Node::ReduceScatter { input: "b".into(), output: "c".into(), op, group },
        Node::AllReduce { buffer: "c".into(), op, group },
        Node::Broadcast { buffer: "c".into(), root: 0, group },
    ];
    let program = Program::wrapped(buffers, [1, 1, 1], nodes);
    let results = ReferenceBackend::acquire()?.dispatch(&program, &[bytes(&[4, 9])], &Default::default())?;
    assert_eq!(results, [bytes(&[4, 9]), bytes(&[4, 9])]);
    Ok(())
}

#[test]
fn a_backend_behind_a_pointer_is_a_backend() -> Result<(), Error> {
    let boxed: Box<dyn Backend> = Box::new(ReferenceBackend::acquire()?);
    let shared = Arc::new(boxed);
    let backend: &dyn Backend = &shared;
    assert_eq!(backend.read::<u32>(&backend.upload(&[3u32])?)?, [3]);
    assert!(format!("{backend:?}").contains("reference"));
    Ok(())
}

/// The traits that users count on. Most come of private fields, so they are easily lost.
const _: () = {
    const fn shared<T: Debug + Send + Sync + Unpin>() {}
    const fn value<T: Clone + Debug + Send + Sync + Unpin + 'static>() {}
    const fn error<T: StdError + Clone + Send + Sync + 'static>() {}
    const fn text<T: FromStr + Display + Clone + PartialEq + Send + Sync>() {}
    const fn task<T: Future + Debug + Send + Unpin + 'static>() {}
    const fn backend<B: Backend + Clone + Debug + 'static>(_: fn() -> Result<B, Error>) {}

    text::<Program>();
    text::<twinlane::Arch>();
    backend(CudaBackend::acquire);
    backend(WgpuBackend::acquire);
    backend(ReferenceBackend::acquire);
    backend(twinlane_conformance::SimBackend::acquire);
    task::<Pending>();
    task::<Pending<Outcome>>();
    error::<Error>();
    error::<twinlane::CompileError>();
    error::<twinlane::ir::Error>();
    error::<graph::Error>();
    error::<graph::FileError>();
    value::<(Buffer, Sequence<'_>, Step, Repeat, Outcome, Outputs, Pipeline<'_>)>();
    value::<(DispatchConfig, Value, Capabilities, Telemetry, WgpuSettings)>();
    value::<(twinlane::Compiled, twinlane::Options, twinlane::Target, twinlane::OutOfBoundsList)>();
    value::<(graph::Graph, graph::NodeSet, graph::BitMatrix, graph::Dominators, graph::Settings)>();
    value::<(twinlane::SharedSlice<u32>, twinlane_conformance::Report)>();
    shared::<(Box<dyn Backend>, Prepared, graph::ResidentGraph<'_>)>();
};
