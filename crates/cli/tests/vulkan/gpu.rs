//! A device, and short ways to make things on it. Every image stays in the general layout.

use std::cell::RefCell;
use std::ops::Deref;
use std::process::Command;

use ash::{ext, khr, vk};

pub const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
pub const RGBA: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub const SIDE: u32 = 8;
pub const AREA: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 0, y: 0 },
    extent: vk::Extent2D {
        width: SIDE,
        height: SIDE,
    },
};
const FULL_SCREEN: &str = "void main() {
    gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);
}";

type Cleanup = Box<dyn FnOnce(&ash::Device)>;

pub struct Gpu {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    device: ash::Device,
    pub queue: vk::Queue,
    cleanups: RefCell<Vec<Cleanup>>,
}

impl Deref for Gpu {
    type Target = ash::Device;
    fn deref(&self) -> &ash::Device {
        &self.device
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        unsafe {
            _ = self.device_wait_idle();
            self.destroy_objects();
            self.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

/// Makes an object, and has it destroyed with the others.
macro_rules! make {
    ($gpu:expr, $create:ident, $destroy:ident, $info:expr) => {{
        let info = $info;
        let handle = unsafe { $gpu.$create(&info, None) }.unwrap();
        $gpu.later(move |device| unsafe { device.$destroy(handle, None) });
        handle
    }};
}
pub(crate) use make;

pub fn spirv(stage: &str, text: &str) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    let [source, module] =
        [stage, "spv"].map(|extension| folder.path().join("shader").with_extension(extension));
    std::fs::write(&source, format!("#version 450\n{text}")).unwrap();
    let run = Command::new("glslang")
        .args(["-V", "--target-env", "vulkan1.2", "-o"])
        .args([&module, &source])
        .output()
        .unwrap();
    assert!(
        run.status.success(),
        "{}",
        String::from_utf8_lossy(&run.stdout)
    );
    bytemuck::pod_collect_to_vec(&std::fs::read(module).unwrap())
}

pub fn layers(level: u32, layer: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers {
        aspect_mask: vk::ImageAspectFlags::COLOR,
        mip_level: level,
        base_array_layer: layer,
        layer_count: 1,
    }
}

pub fn whole() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(vk::REMAINING_MIP_LEVELS)
        .layer_count(vk::REMAINING_ARRAY_LAYERS)
}

pub fn image_info() -> vk::ImageCreateInfo<'static> {
    use vk::ImageUsageFlags as Usage;
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(RGBA)
        .extent(AREA.extent.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(
            Usage::COLOR_ATTACHMENT
                | Usage::INPUT_ATTACHMENT
                | Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST,
        )
}

pub fn color(float32: [f32; 4]) -> vk::ClearValue {
    vk::ClearValue {
        color: vk::ClearColorValue { float32 },
    }
}

impl Gpu {
    pub fn new() -> Self {
        let entry = unsafe { ash::Entry::load() }.unwrap();
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let names = [
            khr::surface::NAME.as_ptr(),
            ext::headless_surface::NAME.as_ptr(),
        ];
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&names);
        let instance = unsafe { entry.create_instance(&info, None) }.unwrap();
        let physical = unsafe { instance.enumerate_physical_devices() }.unwrap()[0];

        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let names = [
            khr::swapchain::NAME,
            khr::dynamic_rendering::NAME,
            khr::synchronization2::NAME,
        ]
        .map(|name| name.as_ptr());
        let mut first = vk::PhysicalDeviceVulkan11Features::default().multiview(true);
        let mut second = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
        let mut rendering =
            vk::PhysicalDeviceDynamicRenderingFeatures::default().dynamic_rendering(true);
        let mut barriers =
            vk::PhysicalDeviceSynchronization2Features::default().synchronization2(true);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names);
        let info = info
            .push_next(&mut first)
            .push_next(&mut second)
            .push_next(&mut rendering)
            .push_next(&mut barriers);
        let device = unsafe { instance.create_device(physical, &info, None) }.unwrap();
        let queue = unsafe { device.get_device_queue(0, 0) };
        Self {
            entry,
            instance,
            physical,
            device,
            queue,
            cleanups: RefCell::default(),
        }
    }

    pub fn later(&self, cleanup: impl FnOnce(&ash::Device) + 'static) {
        self.cleanups.borrow_mut().push(Box::new(cleanup));
    }

    pub fn destroy_objects(&self) {
        self.cleanups
            .take()
            .into_iter()
            .rev()
            .for_each(|cleanup| cleanup(self));
    }

    fn memory(&self, needs: vk::MemoryRequirements) -> vk::DeviceMemory {
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        make!(self, allocate_memory, free_memory, info)
    }

    /// Also gives a way to read what it then holds.
    pub fn buffer(&self, words: &[u32]) -> (vk::Buffer, impl Fn() -> Vec<u32> + use<>) {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default()
            .size(size_of_val(words) as u64)
            .usage(usage);
        let buffer = make!(self, create_buffer, destroy_buffer, info);
        unsafe {
            let (memory, len) = (
                self.memory(self.get_buffer_memory_requirements(buffer)),
                words.len(),
            );
            self.bind_buffer_memory(buffer, memory, 0).unwrap();
            let first = self
                .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())
                .unwrap()
                .cast::<u32>();
            first.copy_from(words.as_ptr(), len);
            (buffer, move || {
                std::slice::from_raw_parts(first, len).to_vec()
            })
        }
    }

    pub fn image(&self, info: vk::ImageCreateInfo) -> vk::Image {
        let image = make!(self, create_image, destroy_image, info);
        unsafe {
            self.bind_image_memory(
                image,
                self.memory(self.get_image_memory_requirements(image)),
                0,
            )
        }
        .unwrap();
        self.run(|commands| {
            self.change_layout(commands, image, [vk::ImageLayout::UNDEFINED, GENERAL])
        });
        image
    }

    pub fn change_layout(
        &self,
        commands: vk::CommandBuffer,
        image: vk::Image,
        [old, new]: [vk::ImageLayout; 2],
    ) {
        let barriers = [vk::ImageMemoryBarrier2::default()
            .image(image)
            .old_layout(old)
            .new_layout(new)
            .subresource_range(whole())];
        let info = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        unsafe {
            khr::synchronization2::Device::new(&self.instance, self)
                .cmd_pipeline_barrier2(commands, &info)
        }
    }

    pub fn view(&self, image: vk::Image, ty: vk::ImageViewType) -> vk::ImageView {
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(ty)
            .format(RGBA)
            .subresource_range(whole());
        make!(self, create_image_view, destroy_image_view, info)
    }

    pub fn record(&self, record: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        let pool = make!(
            self,
            create_command_pool,
            destroy_command_pool,
            Default::default()
        );
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .command_buffer_count(1);
        unsafe {
            let commands = self.allocate_command_buffers(&info).unwrap()[0];
            self.begin_command_buffer(commands, &Default::default())
                .unwrap();
            record(commands);
            self.end_command_buffer(commands).unwrap();
            commands
        }
    }

    pub fn try_run(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<(), vk::Result> {
        let buffers = [self.record(record)];
        unsafe {
            self.queue_submit(
                self.queue,
                &[vk::SubmitInfo::default().command_buffers(&buffers)],
                vk::Fence::null(),
            )?;
            self.queue_wait_idle(self.queue)
        }
    }

    pub fn run(&self, record: impl FnOnce(vk::CommandBuffer)) {
        self.try_run(record).unwrap();
    }

    pub fn pixels(&self, image: vk::Image, part: vk::ImageSubresourceLayers) -> Vec<[u8; 4]> {
        let side = SIDE >> part.mip_level;
        let (buffer, read) = self.buffer(&vec![0; (side * side) as usize]);
        let region = vk::BufferImageCopy::default()
            .image_subresource(part)
            .image_extent(
                vk::Extent2D {
                    width: side,
                    height: side,
                }
                .into(),
            );
        self.run(|commands| unsafe {
            self.cmd_copy_image_to_buffer(commands, image, GENERAL, buffer, &[region])
        });
        read().into_iter().map(u32::to_le_bytes).collect()
    }

    /// A layout with one word of push constants, and a set of one descriptor.
    pub fn layout(
        &self,
        ty: vk::DescriptorType,
        stage: vk::ShaderStageFlags,
    ) -> (vk::PipelineLayout, vk::DescriptorSet) {
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(ty)
            .descriptor_count(1)
            .stage_flags(stage)];
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let layouts = [make!(
            self,
            create_descriptor_set_layout,
            destroy_descriptor_set_layout,
            info
        )];
        let sizes = [vk::DescriptorPoolSize {
            ty,
            descriptor_count: 1,
        }];
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        let pool = make!(self, create_descriptor_pool, destroy_descriptor_pool, info);
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&layouts);
        let set = unsafe { self.allocate_descriptor_sets(&info) }.unwrap()[0];
        let ranges = [vk::PushConstantRange {
            stage_flags: stage,
            offset: 0,
            size: 4,
        }];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&layouts)
            .push_constant_ranges(&ranges);
        (
            make!(self, create_pipeline_layout, destroy_pipeline_layout, info),
            set,
        )
    }

    pub fn stage(
        &self,
        stage: vk::ShaderStageFlags,
        code: &[u32],
    ) -> vk::PipelineShaderStageCreateInfo<'static> {
        let info = vk::ShaderModuleCreateInfo::default().code(code);
        let module = make!(self, create_shader_module, destroy_shader_module, info);
        vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(module)
            .name(c"main")
    }

    pub fn keep(&self, pipelines: Vec<vk::Pipeline>) -> vk::Pipeline {
        let pipeline = pipelines[0];
        self.later(move |device| unsafe { device.destroy_pipeline(pipeline, None) });
        pipeline
    }

    /// A pipeline whose three vertices fill the picture. `info` has the layout, and what it draws to.
    pub fn full_screen(
        &self,
        fragment: &[u32],
        samples: vk::SampleCountFlags,
        info: vk::GraphicsPipelineCreateInfo,
    ) -> vk::Pipeline {
        static VERTEX: std::sync::LazyLock<Vec<u32>> =
            std::sync::LazyLock::new(|| spirv("vert", FULL_SCREEN));
        let stages = [
            self.stage(vk::ShaderStageFlags::VERTEX, &VERTEX),
            self.stage(vk::ShaderStageFlags::FRAGMENT, fragment),
        ];
        let (viewports, scissors) = (
            [vk::Viewport::default()
                .width(SIDE as f32)
                .height(SIDE as f32)
                .max_depth(1.0)],
            [AREA],
        );
        let writes = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let info = vk::GraphicsPipelineCreateInfo {
            p_vertex_input_state: &Default::default(),
            p_input_assembly_state: &vk::PipelineInputAssemblyStateCreateInfo::default()
                .topology(vk::PrimitiveTopology::TRIANGLE_LIST),
            p_viewport_state: &vk::PipelineViewportStateCreateInfo::default()
                .viewports(&viewports)
                .scissors(&scissors),
            p_rasterization_state: &vk::PipelineRasterizationStateCreateInfo::default()
                .line_width(1.0),
            p_multisample_state: &vk::PipelineMultisampleStateCreateInfo::default()
                .rasterization_samples(samples),
            p_color_blend_state: &vk::PipelineColorBlendStateCreateInfo::default()
                .attachments(&writes),
            ..info.stages(&stages)
        };
        self.keep(
            unsafe { self.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }
                .unwrap(),
        )
    }
}
