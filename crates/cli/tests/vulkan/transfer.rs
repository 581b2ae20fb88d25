//! Blits and copies.

use ash::vk;

use crate::gpu::*;

fn upload(gpu: &Gpu, image: vk::Image, words: &[u32]) {
    let region = vk::BufferImageCopy::default()
        .image_subresource(layers(0, 0))
        .image_extent(AREA.extent.into());
    let buffer = gpu.buffer(words).0;
    gpu.run(|commands| unsafe {
        gpu.cmd_copy_buffer_to_image(commands, buffer, image, GENERAL, &[region])
    });
}

/// From the whole first level to some corners of a level.
fn blit(
    gpu: &Gpu,
    [from, to]: [vk::Image; 2],
    level: u32,
    corners: [[i32; 2]; 2],
    filter: vk::Filter,
) {
    let offsets = |corners: [[i32; 2]; 2]| {
        [0, 1].map(|z| vk::Offset3D {
            x: corners[z][0],
            y: corners[z][1],
            z: z as i32,
        })
    };
    let region = vk::ImageBlit {
        src_subresource: layers(0, 0),
        src_offsets: offsets([[0; 2], [SIDE as i32; 2]]),
        dst_subresource: layers(level, 0),
        dst_offsets: offsets(corners),
    };
    gpu.run(|commands| unsafe {
        gpu.cmd_blit_image(commands, from, GENERAL, to, GENERAL, &[region], filter)
    });
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn a_blit_makes_the_next_level_of_its_own_image_and_can_turn_it_over() {
    let gpu = Gpu::new();
    let image = gpu.image(image_info().mip_levels(2));
    upload(
        &gpu,
        image,
        &Vec::from_iter(
            (0..64).map(|index| u32::from_le_bytes([index % 8 * 10, index / 8 * 10, 7, 0])),
        ),
    );
    blit(&gpu, [image; 2], 1, [[0, 4], [4, 0]], vk::Filter::LINEAR);
    let expected = (0..16).map(|index| [index % 4 * 20 + 5, 65 - index / 4 * 20, 7, 0]);
    assert_eq!(gpu.pixels(image, layers(1, 0)), Vec::from_iter(expected));
}

#[test]
#[ignore = "run by .ci/vulkan"]
fn packed_and_compressed_formats_are_converted() {
    let gpu = Gpu::new();
    // Two texels of magenta, and a block whose texels all take its second colour, which is that too.
    let cases = [
        (vk::Format::R5G6B5_UNORM_PACK16, [0xf81f_f81f; 2]),
        (vk::Format::BC1_RGB_UNORM_BLOCK, [0xf81f_ffff, 0x5555_5555]),
    ];
    for (format, words) in cases {
        let usage = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let images =
            [format, RGBA].map(|format| gpu.image(image_info().format(format).usage(usage)));
        upload(&gpu, images[0], &words.repeat(16));
        blit(
            &gpu,
            images,
            0,
            [[0; 2], [SIDE as i32; 2]],
            vk::Filter::NEAREST,
        );
        assert_eq!(
            gpu.pixels(images[1], layers(0, 0)),
            [[255, 0, 255, 255]; 64],
            "{format:?}"
        );
    }
}
