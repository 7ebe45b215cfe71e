//! A user's own device, written with the public API of `twinlane` alone.

use std::collections::BTreeMap;
use std::sync::Mutex;

use twinlane::graph::{Direction, Graph, NodeSet, ResidentGraph, Settings, UNREACHED};
use twinlane::prelude::*;
use twinlane::{Device, DeviceBackend, Dispatch, Error, Kernel, Printed, Span};

use crate::{SCRAMBLE, contents, kernel, pattern, run, scramble, scrambled};

type Bytes = Mutex<Vec<u8>>;

/// Has only the required methods, and `take_printed`. It counts its calls, and hands its kernels to the reference.
#[derive(Default)]
pub struct Mock {
    reference: ReferenceBackend,
    calls: Mutex<BTreeMap<&'static str, u32>>,
    /// The call that is to fail, and its number.
    fault: Option<(&'static str, u32)>,
    ignores_ranges: bool,
}

impl Mock {
    fn count(&self, call: &'static str) -> Result<(), Error> {
        let number = *self.calls.lock().unwrap().entry(call).and_modify(|count| *count += 1).or_insert(1);
        if self.fault == Some((call, number)) { Err(Error::device("mock", call)) } else { Ok(()) }
    }

    fn calls(&self, call: &str) -> u32 {
        self.calls.lock().unwrap().get(call).copied().unwrap_or(0)
    }
}

impl Device for Mock {
    type Memory = Bytes;
    type Code = Program;

    fn name(&self) -> &str {
        "mock"
    }

    fn compile(&self, kernel: &Kernel) -> Result<Program, Error> {
        self.count("compile").map(|()| kernel.program().clone())
    }

    fn allocate(&self, bytes: usize) -> Result<Bytes, Error> {
        self.count("allocate").map(|()| Mutex::new(vec![0; bytes]))
    }

    fn write(&self, to: Span<'_, Bytes>, data: &[u8]) -> Result<(), Error> {
        self.count("write").map(|()| to.memory().lock().unwrap()[to.range()].copy_from_slice(data))
    }

    fn read(&self, from: Span<'_, Bytes>, visit: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        let range = if self.ignores_ranges { 0..1 } else { from.range() };
        self.count("read").map(|()| visit(&from.memory().lock().unwrap()[range]))
    }

    fn take_printed(&self) -> Result<Printed, Error> {
        self.reference.take_printed()
    }

    fn launch(
        &self,
        program: &Program,
        dispatch: &Dispatch,
        buffers: &[Span<'_, Bytes>],
    ) -> Result<(), Error> {
        self.count("launch")?;
        let bound = || program.buffers.iter().map(BufferDecl::access).zip(buffers);
        let inputs = bound().filter(|(access, _)| access.is_input());
        let inputs =
            Vec::from_iter(inputs.map(|(_, span)| span.memory().lock().unwrap()[span.range()].to_vec()));
        let results = self.reference.dispatch(program, &inputs, &dispatch.config())?;
        for ((_, span), result) in bound().filter(|(access, _)| access.is_writable()).zip(results) {
            span.memory().lock().unwrap()[span.range()].copy_from_slice(&result);
        }
        Ok(())
    }
}

#[test]
fn it_gets_dispatches_resident_buffers_and_repeats_and_compiles_once() {
    let (backend, config) = (DeviceBackend::new(Mock::default()), DispatchConfig::default());
    let buffer = backend.allocate(12).unwrap();
    let sequence = Sequence::new().upload(&buffer, &[1u32, 2, 3]);
    let sequence = sequence.repeat(Repeat::times(5, [scramble(&buffer, 7, &config)])).read(&buffer);
    assert_eq!(backend.run(&sequence).unwrap().get::<u32>(0).unwrap(), scrambled(&[1, 2, 3], [7; 5]));
    let counts =
        || ["compile", "allocate", "write", "launch", "read"].map(|call| backend.device().calls(call));
    assert_eq!(counts(), [1, 1, 1, 5, 1]);

    assert_eq!(run(&backend, &kernel(SCRAMBLE), &[&[5]], &config.clone().with_param("term", 1u32)), [[16]]);
    assert_eq!(run(&backend, &kernel(SCRAMBLE), &[&[]], &config.with_param("term", 1u32)), [[0; 0]]);
    assert_eq!(counts(), [1, 3, 2, 7, 2]);
    assert_eq!(backend.telemetry_snapshot().compilations, 1);
}

#[test]
fn it_gets_the_graph_analyses() {
    let backend = DeviceBackend::new(Mock::default());
    let graph = Graph::from_edges(6, [(0, 1), (0, 2), (1, 3), (2, 3), (3, 4), (5, 0)]).unwrap();
    let resident = ResidentGraph::upload(&backend, &graph).unwrap();
    let depths =
        resident.depths(&NodeSet::from_nodes(6, [0]).unwrap(), Direction::Forward, &Settings::default());
    assert_eq!(depths.unwrap().value, [0, 1, 1, 2, 3, UNREACHED]);
    assert!(backend.device().calls("launch") > 0);
}

#[test]
fn the_default_zero_and_copy_take_large_spans_in_pieces() {
    let (backend, mut words) = (DeviceBackend::new(Mock::default()), pattern(700_000));
    let arena = backend.upload(&words).unwrap();
    backend.copy(&arena.slice(..1_200_000).unwrap(), &arena.slice(1_600_000..).unwrap()).unwrap();
    backend.zero(&arena.slice(4..1_200_004).unwrap()).unwrap();
    words.copy_within(..300_000, 400_000);
    words[1..300_001].fill(0);
    assert!(contents(&backend, &arena) == words);
    assert_eq!(backend.device().calls("write"), 1 + 2 + 2);
}

#[test]
fn its_fault_is_the_runs_and_leaves_the_vectors_untouched() {
    for fault in [("compile", 1), ("write", 1), ("launch", 2), ("read", 1), ("read", 2)] {
        let backend = DeviceBackend::new(Mock { fault: Some(fault), ..Mock::default() });
        let buffer = backend.allocate(4).unwrap();
        let repeat = Repeat::times(2, [scramble(&buffer, 1, &DispatchConfig::default())]);
        let sequence = Sequence::new().upload(&buffer, &[1u32]).repeat(repeat).read(&buffer).read(&buffer);
        let (mut first, mut second) = (vec![7u32], vec![8u32]);
        let error = backend.run_into(&sequence, &mut [&mut first, &mut second]).unwrap_err();
        assert_eq!(error.message(), format!("the mock backend failed: {}", fault.0));
        assert_eq!((first, second), (vec![7], vec![8]));
        assert_eq!(backend.run(&sequence).unwrap().get::<u32>(1).unwrap(), [13]);
    }
}

#[test]
fn a_read_of_the_wrong_size_is_an_error() {
    let backend = DeviceBackend::new(Mock { ignores_ranges: true, ..Mock::default() });
    let error = backend.read::<u32>(&backend.allocate(4).unwrap()).unwrap_err();
    assert_eq!(error.message(), "the mock backend failed: `read` did not show just the span's bytes");
}
