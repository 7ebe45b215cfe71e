//! What the host pays for a warm dispatch, and for a round of a repeat.

#[allow(unsafe_code)]
mod by_cuda;
mod by_wgpu;
mod contest;
mod on_cpu;
mod rounds;
mod warm;

use twinlane::{WgpuBackend, WgpuSettings, wgpu};

pub use self::on_cpu::on_cpu;
use crate::devices::{Scope, context_of, is_simulator};
use crate::error::Result;

pub fn run(scope: &Scope) -> Result<()> {
    let on_wgpu = on_wgpu(scope);
    on_cuda(scope).and(on_wgpu).and(on_cpu(scope))
}

fn on_wgpu(scope: &Scope) -> Result<()> {
    let Some(backend) = scope.wgpu("Dispatch on wgpu")? else { return Ok(()) };
    warm::report(&backend, scope, |input, zeroes| {
        Ok(by_wgpu::add_one(backend.device(), backend.queue(), input, zeroes))
    })?;
    rounds::report(&backend, scope, Some(&borrow_device(&backend)?))
}

/// A backend on the same adapter, whose device is made as a user's would be: with wgpu's defaults.
fn borrow_device(like: &WgpuBackend) -> Result<WgpuBackend> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all())).into_iter();
    let adapter = adapters.find(|adapter| adapter.get_info() == like.device().adapter_info());
    let request = adapter.ok_or("a new instance lacks the adapter")?.request_device(&Default::default());
    let (device, queue) = pollster::block_on(request)?;
    Ok(WgpuBackend::from_device(device, queue, &WgpuSettings::default())?)
}

fn on_cuda(scope: &Scope) -> Result<()> {
    let Some(backend) = scope.cuda("Dispatch on cuda")? else { return Ok(()) };
    let context = context_of(&backend)?;
    let by_hand = |input, zeroes| by_cuda::add_one(&context, input, zeroes);
    if is_simulator(&backend) {
        warm::contest(&backend, warm::SIZES[0].0, by_hand)?;
        rounds::check(&backend)?;
        println!("Every side gives the right result. The times are skipped: the device is a simulator.\n");
        return Ok(());
    }
    warm::report(&backend, scope, by_hand)?;
    rounds::report(&backend, scope, None)
}

#[cfg(test)]
mod tests {
    use twinlane::{CudaBackend, ReferenceBackend};
    use twinlane_tools::skip_unless_required;

    use super::contest::Side;
    use super::*;

    #[test]
    fn every_side_on_wgpu_gives_the_right_result() {
        match WgpuBackend::acquire() {
            Ok(backend) => {
                let by_hand =
                    |input, zeroes| Ok(by_wgpu::add_one(backend.device(), backend.queue(), input, zeroes));
                warm::contest(&backend, 1000, by_hand).unwrap();
                rounds::check(&borrow_device(&backend).unwrap()).unwrap();
            }
            Err(error) => skip_unless_required("wgpu", &error.to_string()),
        }
    }

    #[test]
    fn every_side_on_cuda_gives_the_right_result() {
        match CudaBackend::acquire() {
            Ok(backend) => {
                warm::contest(&backend, 1000, |input, zeroes| {
                    by_cuda::add_one(&context_of(&backend)?, input, zeroes)
                })
                .unwrap();
                rounds::check(&backend).unwrap();
            }
            Err(error) => skip_unless_required("cuda", &error.to_string()),
        }
    }

    #[test]
    fn a_side_that_only_copies_its_input_is_refused() {
        let idle = |input: Vec<u32>, _| -> Result<Side<'static>> {
            Ok(Box::new(move |result| {
                *result = bytemuck::cast_slice(&input).to_vec();
                Ok(())
            }))
        };
        let refusal = warm::contest(&ReferenceBackend::default(), 5, idle).err().unwrap();
        assert_eq!(refusal.to_string(), "side 0 gave a wrong result for 5 words");
    }
}
