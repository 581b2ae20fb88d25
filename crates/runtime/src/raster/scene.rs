//! All that a tile is drawn from, and the words that tell a fragment kernel of it.

use bytemuck::cast;
use fearless_simd::Level;
use wide::{f32x4, i32x4};

use super::Pass;
use super::chunk::Chunk;
use super::depth_stencil::depth_range;
use super::prepare::Prepared;
use super::triangle::Triangle;
use crate::budget::Budget;
use crate::kernel::fragment as kernel;

pub struct Scene<'s> {
    pub pass: &'s Pass<'s>,
    pub draws: &'s [Prepared<'s>],
    pub chunks: &'s [Chunk],
    pub budget: &'s Budget<'s>,
    pub level: Level,
    /// The tile's first pixel.
    pub origin: [i32; 2],
}

/// Reads words that will soon be wanted, so that their cache misses overlap.
pub fn touch(words: impl Iterator<Item = u32>) {
    std::hint::black_box(words.fold(0, |all, word| all ^ word));
}

impl Scene<'_> {
    #[inline(always)]
    pub fn triangle(&self, id: u32) -> (&Chunk, &Triangle) {
        let chunk = &self.chunks[id as usize >> 16];
        (chunk, &chunk.triangles[id as usize & 0xffff])
    }

    pub fn parameters(&self, draw: &Prepared, sample: usize) -> [u32; kernel::PARAMETERS] {
        let ([x, y, sign], state) = (self.pass.coordinates, &draw.draw.state);
        let mut words = [0f32; kernel::PARAMETERS];
        let corner = [
            x + self.origin[0] as f32,
            y + sign * self.origin[1] as f32,
            sign,
        ];
        words[kernel::COORDINATES..][..3].copy_from_slice(&corner);
        words[kernel::DEPTH_RANGE..][..2].copy_from_slice(&depth_range(state));
        words[kernel::BLEND_CONSTANT..][..4].copy_from_slice(&state.blend_constant);
        let mut words = words.map(f32::to_bits);
        (words[kernel::VIEW], words[kernel::SAMPLE]) = (self.pass.view, sample as u32);
        words
    }

    /// Gives each triangle a slot. Its vertices have `stride` words each.
    pub fn fill_slots(&self, triangles: &[u32], stride: usize, slots: &mut [u32]) {
        let vertices = |id: u32| {
            let (chunk, triangle) = self.triangle(id);
            let vertex = |corner: usize| chunk.vertex(triangle.vertices[corner], stride);
            [vertex(0), vertex(1), vertex(2)]
        };
        let all = triangles.iter().flat_map(|&id| vertices(id));
        touch(all.map(|words| words[0] ^ words[stride - 1]));
        let slots = slots.chunks_exact_mut(kernel::slot_words(stride));
        for (slot, &id) in slots.zip(triangles) {
            let triangle = self.triangle(id).1;
            let (fixed, rest) = slot
                .split_first_chunk_mut::<{ kernel::VERTICES }>()
                .expect("there is room");
            let corner: [u32; 2] = cast(triangle.tile_corner(self.origin));
            fixed[kernel::CORNER..][..2].copy_from_slice(&corner);
            fixed[kernel::PLANES..][..12].copy_from_slice(&cast::<_, [u32; 12]>(triangle.planes));
            fixed[kernel::IS_FRONT_FACING] = triangle.is_front_facing.into();

            let [a, b, c] = vertices(id);
            let fours = (a.as_chunks::<4>().0.iter())
                .zip(b.as_chunks().0)
                .zip(c.as_chunks().0);
            for (((&a, &b), &c), words) in fours.zip(rest.as_chunks_mut::<12>().0) {
                // Equal infinities must not differ by NaN.
                let difference = |other: [u32; 4]| -> [u32; 4] {
                    let is_same = cast::<_, i32x4>(other).simd_eq(cast::<_, i32x4>(a));
                    cast(!is_same & cast::<_, i32x4>(cast::<_, f32x4>(other) - cast::<_, f32x4>(a)))
                };
                *words = cast([a, difference(b), difference(c)]);
            }
        }
    }
}
