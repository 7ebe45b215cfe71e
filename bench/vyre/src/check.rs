//! Holds the two forms of a program to the same outputs, each on its own reference interpreter.

use twinlane::{BackendExt, DispatchConfig, Elements, ReferenceBackend};
use vyre_reference::value::Value;
use vyre_reference::{output_index, reference_eval_with_grid};

use crate::Result;
use crate::programs::{ALLOW, Subject};

pub fn same_outputs(subject: Subject) -> Result<()> {
    let (ours, theirs) = (subject.ours()?, subject.theirs(0));
    if theirs.fingerprint() == subject.theirs(1).fingerprint() {
        return Err("a serial number doesn't change vyre's fingerprint, so its caches could answer".into());
    }
    let (workgroups, data) = subject.data();
    let grid = [workgroups, 1, 1];

    let passed = ours.buffers.iter().zip(&data).filter(|(buffer, _)| buffer.access().is_input());
    let inputs: Vec<&dyn Elements> = passed.map(|(_, words)| words as &dyn Elements).collect();
    let config = DispatchConfig::default().with_grid(grid);
    let config = ours.params().iter().fold(config, |config, param| config.with_param(param.name(), ALLOW));
    let our_outputs = ReferenceBackend::default().dispatch_typed(&ours, &inputs, &config)?;

    let inputs: Vec<Value> =
        data.iter().map(|words| Value::Bytes(bytemuck::cast_slice(words).into())).collect();
    let their_outputs = reference_eval_with_grid(&theirs, &inputs, grid)?;

    for (buffer, before) in ours.buffers.iter().zip(&data).filter(|(buffer, _)| buffer.access().is_writable())
    {
        let name = buffer.name();
        let position = output_index(&theirs, name).ok_or_else(|| format!("vyre gives no `{name}`"))?;
        let bytes = their_outputs[position].to_bytes();
        let mut theirs: Vec<u32> = bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect();
        let mut ours: Vec<u32> = our_outputs.get(name)?;
        if ours == *before {
            return Err(format!("{}: the data leaves `{name}` as it was", subject.name()).into());
        }
        // Invocations append to this queue in any order.
        if name == "next" {
            ours.sort_unstable();
            theirs.sort_unstable();
        }
        if ours != theirs {
            return Err(format!("{}: vyre's `{name}` differs from ours", subject.name()).into());
        }
    }
    Ok(())
}
