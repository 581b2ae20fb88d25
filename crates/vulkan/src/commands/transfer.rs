//! Copies, fills and clears.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;

use super::record;
use crate::abi::{self, Handle};
use crate::format::Format;
use crate::image::{Image, Level};
use crate::memory::{self, Words};

/// Where a box of texels lies, in bytes.
struct Texels<'a> {
    words: &'a Words,
    start: usize,
    /// From one texel, row and layer to the next.
    strides: [usize; 3],
}

impl<'a> Texels<'a> {
    /// Each sample counts as a layer.
    fn of_image(
        image: &'a Image,
        plane: usize,
        part: &vk::ImageSubresourceLayers,
        offset: vk::Offset3D,
    ) -> Self {
        let (Level { start, strides, .. }, side) = (
            image.level(plane, part.mip_level),
            image.format.block_side(plane),
        );
        let first = [
            offset.x as u32 / side,
            offset.y as u32 / side,
            offset.z as u32 + part.base_array_layer,
        ];
        let words = (0..3)
            .map(|axis| first[axis] as usize * strides[axis] as usize)
            .sum::<usize>()
            + start as usize;
        let strides =
            [strides[0], strides[1], strides[2] / image.samples].map(|words| 4 * words as usize);
        Self {
            words: image.words(),
            start: 4 * words,
            strides,
        }
    }

    fn at(&self, [x, y, z]: [usize; 3]) -> usize {
        self.start + x * self.strides[0] + y * self.strides[1] + z * self.strides[2]
    }

    /// A texel that is wider on one side has zeros in its high bytes there.
    fn copy_to(&self, to: &Texels, [width, height, layers]: [usize; 3]) {
        let [narrow, wide] = [
            self.strides[0].min(to.strides[0]),
            self.strides[0].max(to.strides[0]),
        ];
        let (mut read, mut written) = (Vec::new(), Vec::new());
        if narrow != wide {
            (read, written) = (
                vec![0; width * self.strides[0]],
                vec![0; width * to.strides[0]],
            );
        }
        for row in (0..layers).flat_map(|z| (0..height).map(move |y| [0, y, z])) {
            if narrow == wide {
                abi::copy_bytes(
                    (self.words, self.at(row)),
                    (to.words, to.at(row)),
                    width * wide,
                );
                continue;
            }
            abi::read_bytes(self.words, self.at(row), &mut read);
            for byte in 0..narrow {
                let bytes = written[byte..]
                    .iter_mut()
                    .step_by(to.strides[0])
                    .zip(read[byte..].iter().step_by(self.strides[0]));
                bytes.for_each(|(to, &from)| *to = from);
            }
            abi::write_bytes(to.words, to.at(row), &written);
        }
    }
}

/// The texels or blocks, rows and layers of a copy.
fn copy_size(
    image: &Image,
    plane: usize,
    part: &vk::ImageSubresourceLayers,
    extent: vk::Extent3D,
) -> [usize; 3] {
    let side = image.format.block_side(plane);
    let layers = if image.is_volume {
        extent.depth
    } else {
        part.layer_count * image.samples
    };
    [
        extent.width.div_ceil(side),
        extent.height.div_ceil(side),
        layers,
    ]
    .map(|count| count as usize)
}

/// Brings a compressed image's texels up to date with a box of its blocks.
fn decode_blocks(
    image: &Image,
    part: &vk::ImageSubresourceLayers,
    offset: vk::Offset3D,
    [across, down, layers]: [usize; 3],
) {
    let Format::Compressed(compression, _) = image.format else {
        return;
    };
    let [blocks, texels] = [0, 1].map(|plane| Texels::of_image(image, plane, part, offset));
    let [width, height, _] = image.level(1, part.mip_level).size;
    let (room, texel_bytes) = (
        [width - offset.x as u32, height - offset.y as u32].map(|side| side as usize),
        texels.strides[0],
    );
    for [x, y, z] in
        (0..layers).flat_map(|z| (0..down).flat_map(move |y| (0..across).map(move |x| [x, y, z])))
    {
        let block = &mut [0; 16][..blocks.strides[0]];
        abi::read_bytes(blocks.words, blocks.at([x, y, z]), block);
        let decoded = compression.decode(block);
        let rows = bytemuck::cast_slice::<_, u8>(&decoded).chunks(4 * texel_bytes);
        for (row, y) in rows.zip(4 * y..room[1].min(4 * y + 4)) {
            abi::write_bytes(
                texels.words,
                texels.at([4 * x, y, z]),
                &row[..(room[0] - 4 * x).min(4) * texel_bytes],
            );
        }
    }
}

fn copy_with_buffer(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    image: vk::Image,
    regions: &[vk::BufferImageCopy],
    is_upload: bool,
) {
    let (words, image, regions) = (
        buffer.get().words().clone(),
        image.share(),
        regions.to_vec(),
    );
    record(commands, move |_| {
        for region in &regions {
            let (part, extent) = (&region.image_subresource, region.image_extent);
            let plane = image
                .format
                .plane(part.aspect_mask)
                .expect("the image has the aspect");
            let size = copy_size(&image, plane, part, extent);
            let whole = vk::Extent3D {
                width: extent.width.max(region.buffer_row_length),
                height: extent.height.max(region.buffer_image_height),
                ..extent
            };
            let ([row, rows, _], texel) = (
                copy_size(&image, plane, part, whole),
                image.format.texels(plane).bytes() as usize,
            );
            let in_buffer = Texels {
                words: &words,
                start: region.buffer_offset as usize,
                strides: [texel, texel * row, texel * row * rows],
            };
            let in_image = Texels::of_image(&image, plane, part, region.image_offset);
            if is_upload {
                in_buffer.copy_to(&in_image, size);
                decode_blocks(&image, part, region.image_offset, size);
            } else {
                in_image.copy_to(&in_buffer, size);
            }
        }
    });
}

pub fn copy_buffer_to_image(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    image: vk::Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    copy_with_buffer(commands, buffer, image, abi::list(regions, count), true);
}

pub fn copy_image_to_buffer(
    commands: vk::CommandBuffer,
    image: vk::Image,
    _: vk::ImageLayout,
    buffer: vk::Buffer,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    copy_with_buffer(commands, buffer, image, abi::list(regions, count), false);
}

pub fn copy_image(
    commands: vk::CommandBuffer,
    from: vk::Image,
    _: vk::ImageLayout,
    to: vk::Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageCopy,
) {
    let (from, to, regions) = (from.share(), to.share(), abi::list(regions, count).to_vec());
    record(commands, move |_| {
        for region in &regions {
            for (_, plane) in from.format.aspects(region.src_subresource.aspect_mask) {
                let size = copy_size(&from, plane, &region.src_subresource, region.extent);
                let destination =
                    Texels::of_image(&to, plane, &region.dst_subresource, region.dst_offset);
                Texels::of_image(&from, plane, &region.src_subresource, region.src_offset)
                    .copy_to(&destination, size);
                decode_blocks(&to, &region.dst_subresource, region.dst_offset, size);
            }
        }
    });
}

pub fn copy_buffer(
    commands: vk::CommandBuffer,
    from: vk::Buffer,
    to: vk::Buffer,
    count: u32,
    regions: *const vk::BufferCopy,
) {
    let (from, to, regions) = (
        from.get().words().clone(),
        to.get().words().clone(),
        abi::list(regions, count).to_vec(),
    );
    record(commands, move |_| {
        for own in &regions {
            abi::copy_bytes(
                (&from, own.src_offset as usize),
                (&to, own.dst_offset as usize),
                own.size as usize,
            );
        }
    });
}

pub fn update_buffer(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: u64,
    size: u64,
    data: *const c_void,
) {
    let (words, bytes) = (
        buffer.get().words().clone(),
        abi::list(data.cast::<u8>(), size as u32).to_vec(),
    );
    record(commands, move |_| {
        abi::write_bytes(&words, offset as usize, &bytes)
    });
}

fn fill(words: &Words, texel: &[u32]) {
    let words = words.atomics().unwrap_or_default();
    match *texel {
        [only] => words.iter().for_each(|word| word.store(only, Relaxed)),
        _ => words
            .iter()
            .zip(texel.iter().cycle())
            .for_each(|(word, &new)| word.store(new, Relaxed)),
    }
}

pub fn fill_buffer(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: u64,
    size: u64,
    word: u32,
) {
    let words = memory::part(
        buffer.get().words(),
        offset,
        buffer.get().size(offset, size) & !3,
    );
    record(commands, move |_| fill(&words, &[word]));
}

fn clear_image(
    commands: vk::CommandBuffer,
    image: Arc<Image>,
    bits: [u32; 4],
    ranges: &[vk::ImageSubresourceRange],
) {
    for range in ranges {
        for (aspect, plane) in image.format.aspects(range.aspect_mask) {
            let texel = image.format.clear_texel(aspect, bits);
            for Level {
                start,
                size,
                strides,
            } in image.levels(range).map(|number| image.level(plane, number))
            {
                let end = if image.is_volume {
                    size[2]
                } else {
                    size[2].min(range.base_array_layer.saturating_add(range.layer_count))
                };
                let word = |layer: u32| (start + layer * strides[2]) as usize;
                let words = image.words().part(word(range.base_array_layer)..word(end));
                record(commands, move |_| {
                    fill(&words, &texel[..strides[0] as usize])
                });
            }
        }
    }
}

pub fn clear_color(
    commands: vk::CommandBuffer,
    image: vk::Image,
    _: vk::ImageLayout,
    color: &[u32; 4],
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    clear_image(commands, image.share(), *color, abi::list(ranges, count));
}

pub fn clear_depth_stencil(
    commands: vk::CommandBuffer,
    image: vk::Image,
    _: vk::ImageLayout,
    value: &vk::ClearDepthStencilValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    clear_image(
        commands,
        image.share(),
        [value.depth.to_bits(), value.stencil, 0, 0],
        abi::list(ranges, count),
    );
}
