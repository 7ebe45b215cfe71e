//! `twinlane devices`.

use twinlane::{Capabilities, Error};
use twinlane_cli_support::backends::acquire_backend;
use twinlane_cli_support::terminal::print;

use crate::fault::Fault;

pub fn list() -> Result<(), Fault> {
    for name in ["cuda", "wgpu", "cpu", "reference", "ptx-sim"] {
        let description = match acquire_backend(name) {
            Ok(backend) => {
                let facts = backend.float_facts().map(|facts| format!("\nfloat facts: {facts}"));
                describe(&backend.capabilities()) + &facts.unwrap_or_default()
            }
            Err(Error::Unavailable { reason, .. }) => format!("not available: {reason}"),
            Err(error) => format!("not available: {error}"),
        };
        print(&format!("{name}: {}\n", description.replace('\n', "\n    ")))?;
    }
    Ok(print(&format!("auto: {}\n", twinlane::best_backend().name()))?)
}

fn describe(device: &Capabilities) -> String {
    let features = [
        ("f16", device.f16),
        ("f16 with exact floats", device.emulated_f16 && !device.f16),
        ("f64", device.f64),
        ("subgroups", device.subgroups),
        ("64-bit atomics", device.int64_atomics),
    ];
    let features: Vec<&str> = features.into_iter().filter_map(|(name, has)| has.then_some(name)).collect();
    let [x, y, z] = device.max_workgroup_size;
    [
        format!("{} ({})", device.device, device.driver),
        format!("features: {}", if features.is_empty() { "none".to_owned() } else { features.join(", ") }),
        format!("workgroup: {} invocations, within {x} x {y} x {z}", device.max_workgroup_invocations),
        format!("shared memory: {} bytes", device.max_shared_bytes),
        format!("buffers: {}, of {} bytes each", device.max_buffers, device.max_buffer_bytes),
    ]
    .join("\n")
}
