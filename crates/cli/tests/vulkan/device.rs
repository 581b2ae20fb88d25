//! Dispatches, synchronisation and failures.

use ash::vk;

use crate::gpu::*;

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// Runs groups 2 and 3 of a shader, on the second half of a buffer of 16 words.
fn dispatch(gpu: &Gpu, body: &str) -> Result<Vec<u32>, vk::Result> {
    let head = "layout(local_size_x = 2) in;
        layout(constant_id = 5) const uint SCALE = 1u;
        layout(push_constant) uniform Pushed { uint added; };
        layout(binding = 0) buffer Out { uint words[]; };";
    let code = spirv(
        "comp",
        &format!("{head} void main() {{ uint id = gl_GlobalInvocationID.x; {body} }}"),
    );
    let ty = vk::DescriptorType::STORAGE_BUFFER_DYNAMIC;
    let ((layout, set), (buffer, read)) = (gpu.layout(ty, STAGE), gpu.buffer(&[0; 16]));
    let (entries, scale) = (
        [vk::SpecializationMapEntry {
            constant_id: 5,
            offset: 0,
            size: 4,
        }],
        10u32.to_le_bytes(),
    );
    let constants = vk::SpecializationInfo::default()
        .map_entries(&entries)
        .data(&scale);
    let info = vk::ComputePipelineCreateInfo::default()
        .flags(vk::PipelineCreateFlags::DISPATCH_BASE)
        .layout(layout);
    let info = info.stage(gpu.stage(STAGE, &code).specialization_info(&constants));
    let part = [vk::DescriptorBufferInfo {
        buffer,
        offset: 0,
        range: 32,
    }];
    unsafe {
        let pipeline = gpu.keep(
            gpu.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
                .unwrap(),
        );
        gpu.update_descriptor_sets(
            &[vk::WriteDescriptorSet::default()
                .dst_set(set)
                .descriptor_type(ty)
                .buffer_info(&part)],
            &[],
        );
        gpu.try_run(|commands| {
            gpu.cmd_bind_pipeline(commands, COMPUTE, pipeline);
            gpu.cmd_bind_descriptor_sets(commands, COMPUTE, layout, 0, &[set], &[32]);
            gpu.cmd_push_constants(commands, layout, STAGE, 0, &3u32.to_le_bytes());
            gpu.cmd_dispatch_base(commands, 2, 0, 0, 2, 1, 1);
        })?;
    }
    Ok(read())
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn it_is_this_driver_and_claims_no_conformance() {
    let (gpu, mut driver) = (Gpu::new(), vk::PhysicalDeviceDriverProperties::default());
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    unsafe {
        gpu.instance
            .get_physical_device_properties2(gpu.physical, &mut all)
    };
    assert_eq!(
        (
            driver.driver_name_as_c_str(),
            driver.conformance_version.major
        ),
        (Ok(c"Shadelane"), 0)
    );
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn a_dispatch_takes_its_constants_and_offsets_and_a_wild_index_harms_nothing() {
    let body = "words[id] = id * SCALE + added + words[id << 20];
        words[id - 8u] = 9u;
        words[id + 8u] = 9u;";
    assert_eq!(
        dispatch(&Gpu::new(), body).unwrap(),
        [&[0; 12][..], &[43, 53, 63, 73]].concat()
    );
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn alone_an_endless_shader_loses_the_device() {
    let gpu = Gpu::new();
    assert_eq!(
        dispatch(&gpu, "while (added > 0u) words[id]++;"),
        Err(vk::Result::ERROR_DEVICE_LOST)
    );
    assert_eq!(gpu.try_run(|_| {}), Err(vk::Result::ERROR_DEVICE_LOST));
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn alone_what_cannot_be_had_is_an_error() {
    let gpu = Gpu::new();
    let huge = unsafe {
        gpu.allocate_memory(
            &vk::MemoryAllocateInfo::default().allocation_size(1 << 50),
            None,
        )
    };
    assert_eq!(huge, Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
    let features = vk::PhysicalDeviceFeatures::default().geometry_shader(true);
    let made = unsafe {
        gpu.instance.create_device(
            gpu.physical,
            &vk::DeviceCreateInfo::default().enabled_features(&features),
            None,
        )
    };
    assert_eq!(made.err(), Some(vk::Result::ERROR_FEATURE_NOT_PRESENT));
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn a_submission_waits_for_the_host_to_signal_a_timeline() {
    let gpu = Gpu::new();
    let mut kind =
        vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
    let timeline = [make!(gpu, create_semaphore, destroy_semaphore, info)];
    let (buffer, read) = gpu.buffer(&[0; 2]);
    let buffers = [gpu
        .record(|commands| unsafe { gpu.cmd_fill_buffer(commands, buffer, 4, vk::WHOLE_SIZE, 7) })];
    let mut values = vk::TimelineSemaphoreSubmitInfo::default()
        .wait_semaphore_values(&[1])
        .signal_semaphore_values(&[2]);
    let submission = vk::SubmitInfo::default()
        .wait_semaphores(&timeline)
        .wait_dst_stage_mask(&[vk::PipelineStageFlags::TRANSFER]);
    let submission = submission
        .command_buffers(&buffers)
        .signal_semaphores(&timeline)
        .push_next(&mut values);
    let done = vk::SemaphoreWaitInfo::default()
        .semaphores(&timeline)
        .values(&[2]);
    unsafe {
        gpu.queue_submit(gpu.queue, &[submission], vk::Fence::null())
            .unwrap();
        assert_eq!(
            (gpu.wait_semaphores(&done, 20_000_000), read()),
            (Err(vk::Result::TIMEOUT), vec![0, 0])
        );
        gpu.signal_semaphore(
            &vk::SemaphoreSignalInfo::default()
                .semaphore(timeline[0])
                .value(1),
        )
        .unwrap();
        assert_eq!(
            (gpu.wait_semaphores(&done, u64::MAX), read()),
            (Ok(()), vec![0, 7])
        );
    }
}
