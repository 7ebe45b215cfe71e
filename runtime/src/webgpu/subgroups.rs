//! Whether a device's own subgroups can serve `subgroup(N)`. wgpu can't ask for a size, or for full subgroups.

/// The size of every subgroup in a workgroup that is a line of whole ones, if the device is bound to one.
pub fn fixed_size(device: &wgpu::Device) -> Option<u32> {
    let info = device.adapter_info();
    let has_one_size = device.features().contains(wgpu::Features::SUBGROUP)
        && info.subgroup_min_size == info.subgroup_max_size;
    (has_one_size && fills_subgroups(device)).then_some(info.subgroup_min_size)
}

/// From Vulkan 1.3 on wgpu writes SPIR-V 1.6, for which a driver must fill them. On DX12, naga only guesses
/// `subgroup_id` from the place in the workgroup.
#[cfg(any(windows, target_os = "linux", target_os = "android"))]
fn fills_subgroups(device: &wgpu::Device) -> bool {
    const VULKAN_1_3: u32 = 1 << 22 | 3 << 12;
    // SAFETY: the handles are those of an open device, and are only asked for its properties.
    unsafe {
        device.as_hal::<wgpu::hal::api::Vulkan>().is_some_and(|vulkan| {
            let instance = vulkan.shared_instance().raw_instance();
            instance.get_physical_device_properties(vulkan.raw_physical_device()).api_version >= VULKAN_1_3
        })
    }
}

#[cfg(not(any(windows, target_os = "linux", target_os = "android")))]
fn fills_subgroups(_: &wgpu::Device) -> bool {
    false
}
