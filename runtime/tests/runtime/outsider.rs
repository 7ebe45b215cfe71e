//! A backend written outside this crate, with only the required methods.

use twinlane_ir::Program;
use twinlane_runtime::{Backend, BackendExt, Capabilities, DispatchConfig, Error, Telemetry};

use crate::{ADD_ONE, bytes, parse, plain};

/// Gives its inputs back, and borrows its name so that it is not `'static`.
struct Echo<'a>(&'a str);

impl Backend for Echo<'_> {
    fn name(&self) -> &str {
        self.0
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.device = "a mirror".into();
        capabilities
    }

    fn dispatch(&self, _: &Program, inputs: &[Vec<u8>], _: &DispatchConfig) -> Result<Vec<Vec<u8>>, Error> {
        if inputs.is_empty() { Err(Error::device(self.0, "nothing\n  to echo")) } else { Ok(inputs.to_vec()) }
    }
}

#[test]
fn every_default_goes_through_dispatch() {
    let name = String::from("echo");
    let (backend, program): (&dyn Backend, _) = (&Echo(&name), parse(ADD_ONE));
    let inputs = [bytes(&[1, 2])];
    assert_eq!(backend.dispatch_borrowed(&program, &[&inputs[0]], &plain()).unwrap(), inputs);
    assert_eq!(backend.dispatch_async(&program, &inputs, &plain()).unwrap().await_result().unwrap(), inputs);
    let typed = backend.dispatch_typed(&program, &[&[1u32, 2]], &plain()).unwrap();
    assert_eq!(typed.get::<u32>("out").unwrap(), [1, 2]);

    let pipeline = backend.compile_native(&program, &plain()).unwrap();
    let mut outputs = Vec::new();
    pipeline.dispatch_into(&[&inputs[0]], &plain(), &mut outputs).unwrap();
    assert_eq!(outputs, inputs);
    let error = pipeline.dispatch(&[], &plain()).unwrap_err();
    assert_eq!(error.message(), "the echo backend failed: nothing to echo");
    assert!(pipeline.detach().is_none());
    assert_eq!(backend.telemetry_snapshot(), Telemetry::default());
}

#[test]
fn the_default_pipeline_refuses_an_invalid_program() {
    let program = parse("kernel k(a: read u32[]) workgroup(1) { a[0] = 1; }");
    assert!(matches!(Echo("echo").compile_native(&program, &plain()), Err(Error::Compile(_))));
}
