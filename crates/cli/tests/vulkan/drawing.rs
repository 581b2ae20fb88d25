//! Passes, and presentation.

use ash::{ext, khr, vk};

use crate::gpu::*;

const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;
const FRAGMENT: vk::ShaderStageFlags = vk::ShaderStageFlags::FRAGMENT;
const ONE: vk::SampleCountFlags = vk::SampleCountFlags::TYPE_1;

fn fragment(head: &str, color: &str) -> Vec<u32> {
    spirv(
        "frag",
        &format!("{head}\nlayout(location = 0) out vec4 color; void main() {{ color = {color}; }}"),
    )
}

/// Clears an image to blue, draws a shader over it, and then records `more`.
fn render(
    gpu: &Gpu,
    image: vk::Image,
    code: &[u32],
    samples: vk::SampleCountFlags,
    view_mask: u32,
    more: impl FnOnce(vk::CommandBuffer),
) {
    let layout = gpu.layout(vk::DescriptorType::SAMPLER, FRAGMENT).0;
    let mut formats = vk::PipelineRenderingCreateInfo::default()
        .view_mask(view_mask)
        .color_attachment_formats(&[RGBA]);
    let pipeline = gpu.full_screen(
        code,
        samples,
        vk::GraphicsPipelineCreateInfo::default()
            .layout(layout)
            .push_next(&mut formats),
    );
    let colors = [vk::RenderingAttachmentInfo::default()
        .image_view(gpu.view(image, vk::ImageViewType::TYPE_2D_ARRAY))
        .image_layout(GENERAL)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .clear_value(color([0.0, 0.0, 1.0, 1.0]))];
    let info = vk::RenderingInfo::default()
        .render_area(AREA)
        .layer_count(1)
        .view_mask(view_mask)
        .color_attachments(&colors);
    let rendering = khr::dynamic_rendering::Device::new(&gpu.instance, gpu);
    gpu.run(|commands| unsafe {
        rendering.cmd_begin_rendering(commands, &info);
        gpu.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
        gpu.cmd_draw(commands, 3, 1, 0, 0);
        more(commands);
        rendering.cmd_end_rendering(commands);
    });
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn each_view_is_drawn_and_cleared_in_its_own_layer() {
    let gpu = Gpu::new();
    let image = gpu.image(image_info().array_layers(3));
    let code = fragment(
        "#extension GL_EXT_multiview : require",
        "vec4(gl_ViewIndex + 1, gl_FragCoord.y - 0.5, 0, 255) / 255.0",
    );
    let white = vk::ClearAttachment {
        aspect_mask: vk::ImageAspectFlags::COLOR,
        color_attachment: 0,
        clear_value: color([1.0; 4]),
    };
    let corner = vk::ClearRect {
        rect: vk::Extent2D {
            width: 3,
            height: 1,
        }
        .into(),
        base_array_layer: 0,
        layer_count: 1,
    };
    render(&gpu, image, &code, ONE, 0b101, |commands| unsafe {
        gpu.cmd_clear_attachments(commands, &[white], &[corner])
    });
    for layer in [0, 2] {
        let expected = (0..64).map(|index| {
            if index < 3 {
                [255; 4]
            } else {
                [layer + 1, index / 8, 0, 255]
            }
        });
        assert_eq!(
            gpu.pixels(image, layers(0, layer.into())),
            Vec::from_iter(expected)
        );
    }
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn a_resolve_gives_the_mean_of_the_samples() {
    let (gpu, four) = (Gpu::new(), vk::SampleCountFlags::TYPE_4);
    let [samples, picture] = [four, ONE].map(|count| gpu.image(image_info().samples(count)));
    render(
        &gpu,
        samples,
        &fragment("", "vec4(0.8, 0, 0.2, 1); gl_SampleMask[0] = 4"),
        four,
        0,
        |_| {},
    );
    let region = vk::ImageResolve::default()
        .src_subresource(layers(0, 0))
        .dst_subresource(layers(0, 0))
        .extent(AREA.extent.into());
    gpu.run(|commands| unsafe {
        gpu.cmd_resolve_image(commands, samples, GENERAL, picture, GENERAL, &[region])
    });
    assert_eq!(gpu.pixels(picture, layers(0, 0)), [[51, 0, 204, 255]; 64]);
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn a_subpass_reads_what_the_one_before_drew() {
    let gpu = Gpu::new();
    let images = [(); 2].map(|()| gpu.image(image_info()));
    let views = images.map(|image| gpu.view(image, vk::ImageViewType::TYPE_2D));
    let attachments = [
        vk::AttachmentStoreOp::DONT_CARE,
        vk::AttachmentStoreOp::STORE,
    ]
    .map(|store| {
        vk::AttachmentDescription::default()
            .format(RGBA)
            .samples(ONE)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .store_op(store)
            .initial_layout(GENERAL)
            .final_layout(GENERAL)
    });
    let [first, second] = [0, 1].map(|attachment| {
        [vk::AttachmentReference {
            attachment,
            layout: GENERAL,
        }]
    });
    let subpasses = [
        vk::SubpassDescription::default().color_attachments(&first),
        vk::SubpassDescription::default()
            .input_attachments(&first)
            .color_attachments(&second),
    ];
    let order = [vk::SubpassDependency::default()
        .dst_subpass(1)
        .src_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
        .dst_stage_mask(vk::PipelineStageFlags::FRAGMENT_SHADER)];
    let info = vk::RenderPassCreateInfo::default()
        .attachments(&attachments)
        .subpasses(&subpasses)
        .dependencies(&order);
    let pass = make!(gpu, create_render_pass, destroy_render_pass, info);
    let info = vk::FramebufferCreateInfo::default()
        .render_pass(pass)
        .attachments(&views)
        .width(SIDE)
        .height(SIDE)
        .layers(1);
    let framebuffer = make!(gpu, create_framebuffer, destroy_framebuffer, info);
    let (layout, set) = gpu.layout(vk::DescriptorType::INPUT_ATTACHMENT, FRAGMENT);
    let input = [vk::DescriptorImageInfo::default()
        .image_view(views[0])
        .image_layout(GENERAL)];
    let write = vk::WriteDescriptorSet::default()
        .dst_set(set)
        .descriptor_type(vk::DescriptorType::INPUT_ATTACHMENT)
        .image_info(&input);
    unsafe { gpu.update_descriptor_sets(&[write], &[]) };
    let shaders = [
        fragment("", "vec4(gl_FragCoord.xy - 0.5, 0, 9) / 255.0"),
        fragment(
            "layout(input_attachment_index = 0, binding = 0) uniform subpassInput before;",
            "subpassLoad(before).wzyx",
        ),
    ];
    let info = vk::GraphicsPipelineCreateInfo::default()
        .layout(layout)
        .render_pass(pass);
    let pipelines =
        [0, 1].map(|number| gpu.full_screen(&shaders[number as usize], ONE, info.subpass(number)));

    let clears = [color([1.0; 4]); 2];
    let begin = vk::RenderPassBeginInfo::default()
        .render_pass(pass)
        .framebuffer(framebuffer)
        .render_area(AREA)
        .clear_values(&clears);
    gpu.run(|commands| unsafe {
        gpu.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
        gpu.cmd_bind_pipeline(commands, GRAPHICS, pipelines[0]);
        gpu.cmd_draw(commands, 3, 1, 0, 0);
        gpu.cmd_next_subpass(commands, vk::SubpassContents::INLINE);
        gpu.cmd_bind_pipeline(commands, GRAPHICS, pipelines[1]);
        gpu.cmd_bind_descriptor_sets(commands, GRAPHICS, layout, 0, &[set], &[]);
        gpu.cmd_draw(commands, 3, 1, 0, 0);
        gpu.cmd_end_render_pass(commands);
    });
    assert_eq!(
        gpu.pixels(images[1], layers(0, 0)),
        Vec::from_iter((0..64).map(|index| [9, 0, index / 8, index % 8]))
    );
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn a_headless_swapchain_lends_each_image_until_it_is_presented() {
    let gpu = Gpu::new();
    let swapchains = khr::swapchain::Device::new(&gpu.instance, &gpu);
    let fence = make!(gpu, create_fence, destroy_fence, Default::default());
    unsafe {
        let surface = ext::headless_surface::Instance::new(&gpu.entry, &gpu.instance)
            .create_headless_surface(&Default::default(), None)
            .unwrap();
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface)
            .min_image_count(4)
            .image_format(vk::Format::B8G8R8A8_UNORM)
            .image_extent(AREA.extent)
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST)
            .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .present_mode(vk::PresentModeKHR::FIFO);
        let swapchain = swapchains.create_swapchain(&info, None).unwrap();
        let images = swapchains.get_swapchain_images(swapchain).unwrap();
        let acquire = || {
            let (index, _) = swapchains
                .acquire_next_image(swapchain, 10_000_000_000, vk::Semaphore::null(), fence)
                .unwrap();
            gpu.wait_for_fences(&[fence], true, u64::MAX).unwrap();
            gpu.reset_fences(&[fence]).unwrap();
            index
        };
        let held = acquire();
        for _ in 0..10 {
            let index = acquire();
            let image = images[index as usize];
            assert_ne!(index, held);
            gpu.run(|commands| {
                gpu.change_layout(commands, image, [vk::ImageLayout::UNDEFINED, GENERAL]);
                gpu.cmd_clear_color_image(
                    commands,
                    image,
                    GENERAL,
                    &color([1.0, 0.0, 0.0, 1.0]).color,
                    &[whole()],
                );
            });
            assert_eq!(gpu.pixels(image, layers(0, 0)), [[0, 0, 255, 255]; 64]);
            gpu.run(|commands| {
                gpu.change_layout(commands, image, [GENERAL, vk::ImageLayout::PRESENT_SRC_KHR])
            });
            swapchains
                .queue_present(
                    gpu.queue,
                    &vk::PresentInfoKHR::default()
                        .swapchains(&[swapchain])
                        .image_indices(&[index]),
                )
                .unwrap();
        }
        swapchains.destroy_swapchain(swapchain, None);
        khr::surface::Instance::new(&gpu.entry, &gpu.instance).destroy_surface(surface, None);
    }
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn alone_memory_stays_flat_over_many_frames_and_pipelines() {
    let (gpu, code) = (Gpu::new(), fragment("", "vec4(sin(gl_FragCoord))"));
    let resident_pages = |frames| {
        for _ in 0..frames {
            render(&gpu, gpu.image(image_info()), &code, ONE, 0, |_| {});
            gpu.destroy_objects();
        }
        let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
        sizes.split(' ').nth(1).unwrap().parse::<u64>().unwrap()
    };
    let frames = std::env::var("SHADELANE_COMPILES").map_or(1000, |count| count.parse().unwrap());
    let (before, after) = (resident_pages(200), resident_pages(frames));
    assert!(after < before + 250, "{before} pages grew to {after}");
}
