//! Which of an adapter's cooperative matrices can take `mma`. wgpu does not check a shape against the device.

use twinlane_lower::CooperativeMatrices;
use wgpu::{CooperativeMatrixProperties, CooperativeScalarType, Features};

use super::subgroups;

/// wgpu gives the feature only with this.
pub fn consent() -> wgpu::ExperimentalFeatures {
    // SAFETY: we ask for no other experimental feature. Our code uses a shape that the adapter lists, in full
    // subgroups, at aligned places within shared arrays of its own.
    unsafe { wgpu::ExperimentalFeatures::enabled() }
}

/// wgpu offers the feature wherever a driver lists shapes, and panics if the driver then refuses it, as lavapipe
/// does at all widths but one.
#[cfg(any(windows, target_os = "linux", target_os = "android"))]
pub fn can_be_enabled(adapter: &wgpu::Adapter) -> bool {
    let mut matrices = ash::vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default();
    let mut all = ash::vk::PhysicalDeviceFeatures2::default().push_next(&mut matrices);
    let is_offered = adapter.features().contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX);
    // SAFETY: the handles are those of a live adapter, which has the extension, and are only asked for its features.
    unsafe {
        if let Some(vulkan) = adapter.as_hal::<wgpu::hal::api::Vulkan>().filter(|_| is_offered) {
            let instance = vulkan.shared_instance().raw_instance();
            instance.get_physical_device_features2(vulkan.raw_physical_device(), &mut all);
        }
    }
    matrices.cooperative_matrix != 0
}

#[cfg(not(any(windows, target_os = "linux", target_os = "android")))]
pub fn can_be_enabled(_: &wgpu::Adapter) -> bool {
    false
}

/// The largest squares that add products of `f16` to `f32`, if the device was opened with them.
pub fn find(adapter: &wgpu::Adapter, device: &wgpu::Device) -> Option<CooperativeMatrices> {
    let needed = Features::EXPERIMENTAL_COOPERATIVE_MATRIX | Features::SHADER_F16;
    let subgroup_size = subgroups::fixed_size(device).filter(|_| device.features().contains(needed))?;
    // lavapipe lists the same shapes at every width, and crashes on them at any but its default.
    if device.adapter_info().name.contains("llvmpipe") && subgroup_size != 8 {
        return None;
    }
    let shared_bytes = device.limits().max_compute_workgroup_storage_size;
    let suits = |it: &CooperativeMatrixProperties| {
        (it.ab_type, it.cr_type) == (CooperativeScalarType::F16, CooperativeScalarType::F32)
            && [it.n_size, it.k_size] == [it.m_size; 2]
            && !it.saturating_accumulation
    };
    let mut sides =
        Vec::from_iter(adapter.cooperative_matrix_properties().into_iter().filter(suits).map(|it| it.m_size));
    sides.sort_unstable();
    sides.into_iter().rev().find_map(|side| CooperativeMatrices::new(side, subgroup_size, shared_bytes))
}
