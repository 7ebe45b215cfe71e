//! A device's features and limits are checked before it is asked to do anything.

use std::convert::Infallible;
use std::time::Duration;

use twinlane_ir::internal::Verified;
use twinlane_lower::{CompileError, Compiled, Options};
use twinlane_runtime::internal::{Batch, Command, Form, Queue, Runtime};
use twinlane_runtime::{Backend, Capabilities, Error};

use crate::{parse, plain};

/// Has little, and fails to submit any batch.
struct Small;

impl Queue for Small {
    type Module = ();
    type Memory = ();
    type Staging = ();
    type Recording = ();
    type Submission = Infallible;

    fn name(&self) -> &str {
        "small"
    }

    fn capabilities(&self) -> Capabilities {
        let mut has = Capabilities::default();
        has.device = "the small device".into();
        (has.max_workgroup_size, has.max_workgroup_invocations) = ([8, 8, 2], 16);
        (has.max_shared_bytes, has.max_buffer_bytes) = (64, 32);
        (has.max_buffers, has.max_binding) = (2, 9);
        has
    }

    fn generate(&self, program: &Verified, options: &Options, _: Form) -> Result<Compiled, CompileError> {
        twinlane_lower::compile(
            program,
            &twinlane_codegen_wgsl::Wgsl::from(twinlane_codegen_wgsl::Dialect::Standard),
            options,
        )
    }

    fn load(&self, _: &Compiled, _: Form) -> Result<(), Error> {
        Ok(())
    }

    fn allocate(&self, _: usize, _: bool) -> Result<(), Error> {
        Ok(())
    }

    fn allocate_staging(&self, _: usize) -> Result<(), Error> {
        Ok(())
    }

    fn record(&self, _: &mut (), _: &[Command], _: bool) -> Result<u64, Error> {
        Ok(0)
    }

    fn submit(&self, _: Batch<'_, (), ()>) -> Result<Infallible, Error> {
        Err(Error::device("small", "it was reached"))
    }

    fn is_done(&self, submission: &mut Infallible) -> bool {
        match *submission {}
    }

    fn wait(&self, submission: &mut Infallible) -> Result<Option<Duration>, Error> {
        match *submission {}
    }

    fn read_staging(&self, _: &mut (), _: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        Ok(())
    }
}

fn refusal(arguments: &str, workgroup: &str, body: &str) -> Error {
    let program = parse(&format!("kernel k({arguments}) workgroup({workgroup}) {{ {body} }}"));
    Runtime::on(Small).dispatch(&program, &[], &plain().with_grid([1; 3])).unwrap_err()
}

#[test]
fn a_missing_feature_is_named() {
    let missing = |body| match refusal("o: output u32[1]", "1", body) {
        Error::Compile(CompileError::Unsupported { feature, target, .. }) => format!("{feature}, {target}"),
        other => panic!("{other}"),
    };
    assert_eq!(missing("o[0] = u32(f16(gid.x));"), "f16, the small device");
    assert_eq!(missing("o[0] = u32(f64(gid.x));"), "f64, the small device");
    assert_eq!(missing("o[0] = subgroup_size;"), "subgroups, the small device");
}

#[test]
fn a_limit_is_named_with_both_numbers() {
    let limit = |arguments, workgroup, body| match refusal(arguments, workgroup, body) {
        Error::Compile(CompileError::Limit { name, asked, available, .. }) => {
            format!("{name}: {asked} > {available}")
        }
        other => other.message(),
    };
    let two = "a: output u32[8], b: output u32[1]";
    assert_eq!(limit(two, "8, 1, 2", ""), "the small backend failed: it was reached");
    assert_eq!(limit(two, "8, 3", ""), "invocations in a workgroup: 24 > 16");
    assert_eq!(limit(two, "1, 1, 3", ""), "workgroup size on z: 3 > 2");
    assert_eq!(
        limit(two, "1", r#"assert(a[0] == 0, "zero");"#),
        "buffers, with the hidden one that `assert` needs: 3 > 2"
    );
    assert_eq!(limit("a: output u32[1] @10", "1", ""), "binding numbers: 10 > 9");
    assert_eq!(limit("a: output u32[9]", "1", ""), "bytes in the buffer `a`: 36 > 32");
    let shared = "shared s: u32[20]; s[a[0]] = 1; barrier(); a[1] = s[a[2]];";
    assert_eq!(limit(two, "4", shared), "bytes of shared memory: 80 > 64");
}
