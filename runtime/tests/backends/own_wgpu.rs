//! The user's own wgpu adapter, device, queue and buffers.

use twinlane::Error;
use twinlane::prelude::*;
use twinlane::wgpu::{self, BufferUsages};
use twinlane_runtime::internal::{Form, Queue, wgpu_device};
use twinlane_tools::{is_chosen, skip_unless_required};

use crate::asynchrony::block_on;
use crate::repeats::Descent;
use crate::{
    PICKY, add_one, bytes, contents, counted, launch, pattern, perform, run, scramble, scrambled, words,
};

const USAGES: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

/// The adapter that `acquire` takes, from an instance with wgpu's own defaults.
fn adapter() -> Option<wgpu::Adapter> {
    is_chosen("wgpu").then_some(())?;
    let chosen = WgpuBackend::acquire().inspect_err(|error| skip_unless_required("wgpu", &error.to_string()));
    let chosen = chosen.ok()?.device().adapter_info();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapters = block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    Some(adapters.into_iter().find(|adapter| adapter.get_info() == chosen).expect("the adapter is listed"))
}

pub fn has_timestamps() -> bool {
    adapter().is_some_and(|adapter| adapter.features().contains(wgpu::Features::TIMESTAMP_QUERY))
}

/// A device with no optional feature and the default limits, and a backend that borrows it.
struct Host {
    device: wgpu::Device,
    queue: wgpu::Queue,
    backend: WgpuBackend,
}

impl Host {
    fn open() -> Option<Self> {
        let (device, queue) = block_on(adapter()?.request_device(&Default::default())).unwrap();
        let backend =
            WgpuBackend::from_device(device.clone(), queue.clone(), &WgpuSettings::default()).unwrap();
        Some(Self { device, queue, backend })
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Reads a buffer through wgpu alone.
    fn read(&self, buffer: &wgpu::Buffer) -> Vec<u32> {
        let staging = self.buffer(buffer.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, buffer.size());
        self.queue.submit([encoder.finish()]).unwrap();
        let (sender, mapped) = std::sync::mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |result| sender.send(result).unwrap());
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        mapped.recv().unwrap().unwrap();
        words(&staging.get_mapped_range(..).unwrap())
    }
}

#[test]
fn the_users_buffer_is_bound_with_no_copy_and_stays_the_users() {
    let Some(host) = Host::open() else { return };
    let (backend, config, data) = (&host.backend, DispatchConfig::default(), pattern(128));
    let theirs = host.buffer(512, USAGES);
    host.queue.write_buffer(&theirs, 0, &bytes(&data));
    let (ours, count) = counted(backend, || backend.import(&theirs).unwrap());
    assert_eq!((ours.len(), count), (512, Telemetry::default()));

    // Their queue is ours, so their next submission needs no wait for this one.
    let pending = backend.run_async(&Sequence::new().step(scramble(&ours.slice(256..).unwrap(), 1, &config)));
    let expected = [&data[..64], &scrambled(&data[64..], [1])].concat();
    assert_eq!(host.read(&theirs), expected);
    pending.unwrap().await_result().unwrap();

    let twin = backend.import(&theirs).unwrap();
    let outcome = backend.run(&Sequence::new().step(launch(PICKY, [&ours, &twin], &config)));
    assert!(matches!(outcome, Err(Error::Aliased { .. })), "{outcome:?}");

    assert_eq!(counted(backend, || drop((ours, twin))).1.frees, 0);
    assert_eq!(host.read(&theirs), expected);
}

#[test]
fn a_buffer_of_any_number_of_words_can_be_read_in_runs() {
    const SUM: &str = "kernel sum(x: read u32[], out: read_write u32[]) workgroup(1) threads(1) {
        for i in 0..16 { out[0] += x[wid.x * 16 + i]; }
    }";
    let Some(backend) = adapter().and_then(|_| WgpuBackend::acquire().ok()) else { return };
    let (device, queue) = (backend.device().clone(), backend.queue().clone());
    let host = Host { device, queue, backend };
    for count in [1, 5, 16, 17] {
        let [theirs, out] = [4 * count, 4].map(|size| host.buffer(size, USAGES));
        host.queue.write_buffer(&theirs, 0, &bytes(&Vec::from_iter(1..=count as u32)));
        let [x, sum] = [&theirs, &out].map(|buffer| host.backend.import(buffer).unwrap());
        perform(&host.backend, [launch(SUM, [&x, &sum], &DispatchConfig::default())]);
        assert_eq!(host.read(&out), [(1..=count.min(16) as u32).sum::<u32>()]);
    }
}

#[test]
fn a_buffer_that_cannot_serve_is_an_error_and_the_backend_goes_on() {
    let (Some(host), config) = (Host::open(), DispatchConfig::default()) else { return };
    let stranger = Host::open().unwrap();
    let destroyed = host.buffer(16, USAGES);
    destroyed.destroy();
    for theirs in [host.buffer(16, BufferUsages::COPY_DST), destroyed, stranger.buffer(16, USAGES)] {
        let run =
            |ours: Buffer| host.backend.run(&Sequence::new().step(scramble(&ours, 1, &config)).read(&ours));
        host.backend.import(&theirs).and_then(run).unwrap_err();
    }
    assert_eq!(run(&host.backend, &add_one(2), &[&[1, 2]], &config), [[2, 3]]);
}

#[test]
fn a_borrowed_device_runs_repeats_and_large_grids_from_the_device() {
    let Some(Host { backend, .. }) = &Host::open() else { return };
    let (config, capabilities) = (DispatchConfig::default(), backend.capabilities());
    assert!(!capabilities.f16 && !capabilities.f64 && !capabilities.subgroups, "{capabilities:?}");
    let descent = Descent::new(backend, &config, 35);
    let outcome = backend.run(&descent.sequence(descent.until_clear(99, [])).with_timing(true)).unwrap();
    descent.check(backend, &outcome, 35);
    assert_eq!(outcome.device_time(), None, "it was opened with no clock");

    let [data, threads] = backend.upload_all([&vec![0u32; 65_537], &[65_536u32]]).unwrap();
    perform(
        backend,
        [scramble(&data, 1, &config).with_workgroup_size([1, 1, 1]).with_threads_from(&threads)],
    );
    assert!(contents(backend, &data) == [vec![1; 65_536], vec![0]].concat());
}

#[test]
fn a_destroyed_device_is_a_typed_error_from_every_call() {
    let Some(Host { backend, device, .. }) = &Host::open() else { return };
    let (config, buffer) = (DispatchConfig::default(), backend.upload(&[1u32; 2]).unwrap());
    let sequence = Sequence::new().step(scramble(&buffer, 1, &config)).read(&buffer);
    let (mut prepared, in_flight) =
        (backend.prepare(&sequence).unwrap(), backend.run_async(&sequence).unwrap());
    device.destroy();
    let mut vector = vec![7u32];
    let outcomes = [
        backend.run_into(&sequence, &mut [&mut vector]).map(drop),
        backend.allocate(4).map(drop),
        backend.write(&buffer, &[1u32]),
        backend.dispatch(&add_one(2), &[bytes(&[1, 2])], &config).map(drop),
        backend.run_async(&sequence).and_then(block_on).map(drop),
        prepared.run().map(drop),
    ];
    for (call, outcome) in outcomes.into_iter().enumerate() {
        assert!(
            matches!(&outcome, Err(Error::DeviceLost { message, .. }) if !message.is_empty()),
            "{call}: {outcome:?}"
        );
    }
    assert_eq!(vector, [7]);
    match in_flight.await_result() {
        Ok(outcome) => assert_eq!(outcome.get::<u32>(0).unwrap(), [4, 4]),
        Err(error) => assert!(matches!(error, Error::DeviceLost { .. }), "{error}"),
    }
}

#[test]
fn each_listed_adapter_can_be_chosen_and_a_clone_shares_its_buffers() {
    let Some(default) = adapter() else { return };
    let adapters = WgpuBackend::adapters();
    assert!(adapters.iter().any(|adapter| adapter.get_info() == default.get_info()));
    let mut settings = WgpuSettings::default();
    settings.allow_stopped_loops = true;
    let names = WgpuBackend::devices().unwrap();
    assert_eq!(names.len(), adapters.len());
    let error = WgpuBackend::from_ordinal(names.len(), &settings).unwrap_err();
    assert!(error.message().contains(&format!("there is no adapter {}", names.len())), "{error}");
    for (ordinal, adapter) in adapters.iter().enumerate() {
        let chosen = WgpuBackend::from_ordinal(ordinal, &settings).unwrap().capabilities().device;
        assert!(chosen == adapter.get_info().name && names[ordinal].starts_with(&chosen), "{chosen}");
        let backend = WgpuBackend::from_adapter(adapter, &settings).unwrap();
        assert_eq!(backend.capabilities().device, adapter.get_info().name);
        let buffer = backend.upload(&[1u32, 2]).unwrap();
        perform(&backend.clone(), [scramble(&buffer, 1, &DispatchConfig::default())]);
        assert_eq!(contents(&backend, &buffer), [4, 7]);
    }
}

#[test]
fn reads_past_the_largest_buffer_are_refused_by_name() {
    let Some(Host { backend, .. }) = Host::open() else { return };
    let buffer = backend.allocate(100 << 20).unwrap();
    let error = backend.run(&Sequence::new().read(&buffer).read(&buffer).read(&buffer)).unwrap_err();
    assert!(error.message().contains("bytes read back at once: 314572800 asked for"), "{error}");
    assert_eq!(backend.read::<u32>(&buffer.slice(..4).unwrap()).unwrap(), [0]);
}

/// Without `MEMORY_DECORATION_COHERENT`, the backend makes each access to such a buffer atomic.
#[test]
fn a_barrier_orders_buffers_of_every_type_on_a_device_with_no_coherent_attribute() {
    use wgpu::Features;
    let Some(adapter) = adapter() else { return };
    let all_types = Features::SHADER_F16 | Features::SHADER_F64 | Features::SHADER_INT64;
    for wanted in [Features::empty(), all_types] {
        let required_features = wanted & adapter.features();
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = block_on(adapter.request_device(&descriptor)).unwrap();
        let backend = WgpuBackend::from_device(device, queue, &WgpuSettings::default()).unwrap();
        let has = backend.capabilities();
        let types = [("u8", 1), ("bf16", 2), ("u32", 4), ("i32", 4), ("f32", 4), ("u64", 8), ("i64", 8)];
        for (ty, size) in
            types.into_iter().chain(has.f16.then_some(("f16", 2))).chain(has.f64.then_some(("f64", 8)))
        {
            let program = crate::kernel(&format!(
                "kernel rotate(data: read_write {ty}[], turns: u32) workgroup(8) {{
                    for turn in 0..turns {{
                        let next = data[(lid.x + 1) % 7];
                        barrier();
                        data[lid.x] = next;
                        barrier();
                    }}
                }}"
            ));
            let verified = twinlane::ir::internal::verify(&program).unwrap();
            let code = wgpu_device(&backend).generate(&verified, &Default::default(), Form::Plain).unwrap();
            let is_metal = adapter.get_info().backend == wgpu::Backend::Metal;
            assert!(is_metal || code.text().contains("data: array<atomic<"), "{}", code.text());

            // No float that these bytes make is a NaN or subnormal.
            let mut data: Vec<u8> = (0..7 * size).map(|at| 0x90 + at as u8).collect();
            let config = DispatchConfig::default().with_param("turns", 3u32);
            let results = backend.dispatch(&program, &[data.clone()], &config).unwrap();
            data.rotate_left(3 * size);
            assert_eq!(results, [data], "{ty} with {required_features:?}");
        }
    }
}
