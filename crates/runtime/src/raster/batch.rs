//! Lays quads out for the [fragment kernel](crate::kernel::fragment), and writes its results to the tile.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{cast, cast_slice};
use shadelane_ir::launch::Words;
use wide::{f32x4, i32x4};

use super::Pass;
use super::depth_stencil::{Tests, depth_range, merge};
use super::painter::Span;
use super::prepare::{Prepared, Shading, Target};
use super::setup::{Chunk, Triangle};
use super::tile::Plane;
use crate::Error;
use crate::budget::Budget;
use crate::buffer::as_atomic;
use crate::kernel::fragment::{self as kernel, QUAD_ROW, QUADS, QUADS_ACROSS, SLOT_ROW, SLOTS};

/// A span of so many quads is copied as a whole.
const LONG: u16 = 4;

/// All that a tile is drawn from.
pub struct Scene<'s> {
    pub pass: &'s Pass<'s>,
    pub draws: &'s [Prepared<'s>],
    pub chunks: &'s [Chunk],
    pub budget: &'s Budget<'s>,
    /// The tile's first pixel.
    pub origin: [i32; 2],
}

impl Scene<'_> {
    fn triangle(&self, id: u32) -> (&Chunk, &Triangle) {
        let chunk = &self.chunks[id as usize >> 16];
        (chunk, &chunk.triangles[id as usize & 0xffff])
    }
}

/// A word for each pixel: the upper two of each quad, and then the lower two.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([[[u32; 2]; QUAD_ROW]; 2]);

impl Line {
    #[inline(always)]
    fn get(&self, quad: usize) -> i32x4 {
        cast([self.0[0][quad], self.0[1][quad]])
    }

    #[inline(always)]
    fn set(&mut self, quad: usize, words: i32x4) {
        [self.0[0][quad], self.0[1][quad]] = cast::<_, [[u32; 2]; 2]>(words);
    }
}

/// For each mask of four bits, all ones in the pixels that it has.
const PIXELS: [i32x4; 16] = {
    let (mut table, mut bits) = ([i32x4::ZERO; 16], 0);
    while bits < 16 {
        table[bits as usize] = i32x4::from_array([
            -(bits & 1),
            -(bits >> 1 & 1),
            -(bits >> 2 & 1),
            -(bits >> 3),
        ]);
        bits += 1;
    }
    table
};

pub struct Batch {
    len: usize,
    /// The two words of each quad, as the kernel reads them.
    quads: Box<[[u32; QUAD_ROW]; 2]>,
    /// The quads of its long spans, for as long as each has one mask.
    spans: Vec<Range<usize>>,
    /// The triangle in each slot.
    triangles: Vec<u32>,
    slots: Vec<[u32; SLOT_ROW]>,
    destination: Vec<Line>,
    results: Vec<Line>,
    /// For each place, the samples that a quad of the batch will blend with.
    blended: Box<[u16; QUADS]>,
}

impl Default for Batch {
    fn default() -> Self {
        Self {
            len: 0,
            quads: bytemuck::zeroed_box(),
            spans: Vec::new(),
            triangles: Vec::new(),
            slots: Vec::new(),
            destination: Vec::new(),
            results: Vec::new(),
            blended: bytemuck::zeroed_box(),
        }
    }
}

/// Reads words that will soon be wanted, so that their cache misses overlap.
pub fn touch(words: impl Iterator<Item = u32>) {
    std::hint::black_box(words.fold(0, |all, word| all ^ word));
}

fn grow<T: bytemuck::Pod>(list: &mut Vec<T>, len: usize) {
    if list.len() < len {
        list.resize(len, T::zeroed());
    }
}

impl Batch {
    pub fn shade<const SAMPLES: usize>(
        &mut self,
        scene: &Scene,
        draw: &Prepared,
        spans: &[Span],
        planes: &mut [Plane],
    ) -> Result<(), Error> {
        let shading = draw
            .shading
            .as_ref()
            .expect("only what is shaded is queued");
        grow(&mut self.slots, kernel::W + 3 * draw.link.vertex_words());
        grow(&mut self.results, shading.lines);
        grow(
            &mut self.destination,
            if shading.blends { shading.lines } else { 0 },
        );
        let parts = if SAMPLES > 1 && shading.shape.shades_samples {
            SAMPLES
        } else {
            1
        };
        for sample in 0..parts as u32 {
            let (mut rest, own) = (
                spans,
                if parts == 1 {
                    u16::MAX
                } else {
                    15 << (4 * sample)
                },
            );
            while !rest.is_empty() {
                let taken = match shading.blends {
                    true => self.take::<true>(rest, sample, own),
                    false => self.take::<false>(rest, sample, own),
                };
                rest = &rest[taken..];
                if self.len > 0 {
                    self.run::<SAMPLES>(scene, draw, shading, planes)?;
                }
            }
        }
        Ok(())
    }

    /// Fills the batch with the `own` samples of as many spans as fit, and says how many that was.
    #[inline(never)]
    fn take<const BLENDS: bool>(&mut self, spans: &[Span], sample: u32, own: u16) -> usize {
        self.triangles.clear();
        self.spans.clear();
        let (mut len, mut taken, mut triangle, mut high_bits) = (0, spans.len(), u32::MAX, 0);
        let [places, masks] = &mut *self.quads;
        for (index, span) in spans.iter().enumerate() {
            let (live, end, is_new) = (
                span.live & own,
                len + usize::from(span.len),
                span.triangle != triangle,
            );
            if live == 0 {
                continue;
            }
            let overlaps = BLENDS
                && self.blended[span.places()]
                    .iter()
                    .fold(0, |all, own| all | own)
                    & live
                    != 0;
            if end > QUADS || is_new && self.triangles.len() == SLOTS || overlaps {
                taken = index;
                break;
            }
            if is_new {
                high_bits = (self.triangles.len() as u32) << kernel::SLOT_SHIFT
                    | sample << kernel::SAMPLE_SHIFT;
                triangle = span.triangle;
                self.triangles.push(triangle);
            }
            if BLENDS {
                self.blended[span.places()]
                    .iter_mut()
                    .for_each(|own| *own |= live);
            }
            let (place, mask) = (
                u32::from(span.place) | high_bits,
                u32::from(span.covered & own) | u32::from(live) << 16,
            );
            (places[len], masks[len]) = (place, mask);
            if span.len > 1 {
                places[len..end]
                    .iter_mut()
                    .zip(place..)
                    .for_each(|(word, place)| *word = place);
                masks[len..end].fill(mask);
                if span.len >= LONG {
                    self.spans.push(len..end);
                }
            }
            len = end;
        }
        if BLENDS {
            self.blended.fill(0);
        }
        self.len = len;
        taken
    }

    /// The batch in turns: quads to take one by one, and then a long span, which may be empty.
    #[inline(always)]
    fn stretches(spans: &[Range<usize>], len: usize) -> impl Iterator<Item = [Range<usize>; 2]> {
        let mut done = 0;
        let all = spans.iter().cloned().chain(std::iter::once(len..len));
        all.map(move |span| [std::mem::replace(&mut done, span.end)..span.start, span])
    }

    /// Copies what a target holds to the destination's lines.
    #[inline(never)]
    fn read<const SAMPLES: usize>(&mut self, target: &Target, planes: &[Plane]) {
        let (lines, places) = (
            &mut self.destination[target.line..][..target.words * SAMPLES],
            &self.quads[0],
        );
        for (line, plane) in lines.iter_mut().zip(&planes[target.plane..]) {
            for [lone, span] in Self::stretches(&self.spans, self.len) {
                lone.for_each(|quad| line.set(quad, plane[places[quad] as usize % QUADS]));
                let from: &[[[u32; 2]; 2]] =
                    cast_slice(&plane[places[span.start] as usize % QUADS..]);
                let [upper, lower] = &mut line.0;
                for ((upper, lower), quad) in upper[span.clone()]
                    .iter_mut()
                    .zip(&mut lower[span])
                    .zip(from)
                {
                    [*upper, *lower] = *quad;
                }
            }
        }
    }

    fn run<const SAMPLES: usize>(
        &mut self,
        scene: &Scene,
        draw: &Prepared,
        shading: &Shading,
        planes: &mut [Plane],
    ) -> Result<(), Error> {
        self.fill_slots(scene, draw);
        for target in shading.targets.iter().filter(|target| target.blends) {
            self.read::<SAMPLES>(target, planes);
        }
        if shading.shape.changes_coverage {
            self.results[kernel::KEPT]
                .0
                .iter_mut()
                .for_each(|row| row[..self.len].fill([0; 2]));
        }

        let parameters = parameters(scene, draw);
        let own = [
            Words::ReadOnly(&parameters),
            Words::ReadOnly(self.quads.as_flattened()),
            Words::ReadOnly(self.slots.as_flattened()),
            Words::ReadOnly(cast_slice(&self.destination)),
            Words::Writable(as_atomic(&mut self.results)?),
        ];
        shading.kernel.run(&own, [2 * self.len, 2], scene.budget)?;

        if shading.shape.changes_coverage {
            self.drop_discarded::<SAMPLES>();
        }
        if shading.shape.changes_coverage || draw.late.is_some() {
            self.spans.clear();
        }
        if let Some(tests) = &draw.late {
            match tests.has_stencil() {
                true => self.test_late::<SAMPLES, true>(scene, draw, *tests, planes),
                false => self.test_late::<SAMPLES, false>(scene, draw, *tests, planes),
            }
        }
        for target in &shading.targets {
            self.write::<SAMPLES>(target, planes);
        }
        Ok(())
    }

    fn fill_slots(&mut self, scene: &Scene, draw: &Prepared) {
        let stride = draw.link.vertex_words();
        let vertices = |id: u32| {
            let (chunk, triangle) = scene.triangle(id);
            let vertex = |corner: usize| {
                &chunk.vertices[usize::from(triangle.vertices[corner]) * stride..][..stride]
            };
            [vertex(0), vertex(1), vertex(2)]
        };
        touch(
            self.triangles
                .iter()
                .flat_map(|&id| vertices(id))
                .map(|words| words[0] ^ words[stride - 1]),
        );
        let (fixed, rows) = self
            .slots
            .split_first_chunk_mut::<{ kernel::W }>()
            .expect("there is room");
        for (slot, &id) in self.triangles.iter().enumerate().take(SLOTS) {
            let triangle = scene.triangle(id).1;
            let mut put = |first: usize, values: &[f32]| {
                for (row, value) in fixed[first..].iter_mut().zip(values) {
                    row[slot] = value.to_bits();
                }
            };
            put(kernel::CORNER, &triangle.tile_corner(scene.origin));
            put(kernel::PLANES, triangle.planes.as_flattened());
            fixed[kernel::IS_FRONT_FACING][slot] = triangle.is_front_facing.into();

            let [a, b, c] = vertices(id);
            let fours = a
                .as_chunks::<4>()
                .0
                .iter()
                .zip(b.as_chunks().0)
                .zip(c.as_chunks().0);
            for (((&a, &b), &c), rows) in fours.zip(rows.as_chunks_mut::<12>().0) {
                // Equal infinities must not differ by NaN.
                let difference = |other: [u32; 4]| -> [u32; 4] {
                    let is_same = cast::<_, i32x4>(other).simd_eq(cast::<_, i32x4>(a));
                    cast(!is_same & cast::<_, i32x4>(cast::<_, f32x4>(other) - cast::<_, f32x4>(a)))
                };
                let (b, c) = (difference(b), difference(c));
                for (word, [first, second, third]) in rows.as_chunks_mut().0.iter_mut().enumerate()
                {
                    (first[slot], second[slot], third[slot]) = (a[word], b[word], c[word]);
                }
            }
        }
    }

    #[inline(never)]
    fn drop_discarded<const SAMPLES: usize>(&mut self) {
        for (quad, masks) in self.quads[1][..self.len].iter_mut().enumerate() {
            let kept = self.results[kernel::KEPT].get(quad);
            let of_sample =
                |sample: usize| (kept << (31 - sample as i32)).to_bitmask() << (4 * sample);
            *masks &= (0..SAMPLES).map(of_sample).sum::<u32>() << 16;
        }
    }

    #[inline(never)]
    fn test_late<const SAMPLES: usize, const HAS_STENCIL: bool>(
        &mut self,
        scene: &Scene,
        draw: &Prepared,
        tests: Tests,
        planes: &mut [Plane],
    ) {
        let [places, masks] = &mut *self.quads;
        let (mut slot, mut triangle) = (usize::MAX, scene.triangle(self.triangles[0]).1);
        let (mut tile_corner, own_depths) = (
            [f32x4::ZERO; 2],
            draw.link.writes_depth.then(|| &self.results[kernel::DEPTH]),
        );
        for (quad, (&word, masks)) in places[..self.len].iter().zip(masks).enumerate() {
            let (place, own_slot) = (
                word as usize % QUADS,
                (word >> kernel::SLOT_SHIFT) as usize % SLOTS,
            );
            if own_slot != slot {
                (slot, triangle) = (own_slot, scene.triangle(self.triangles[own_slot]).1);
                tile_corner = triangle.tile_corner(scene.origin).map(f32x4::splat);
            }
            let [x, y] = [place % QUADS_ACROSS, place / QUADS_ACROSS];
            let corner = [
                tile_corner[0] + (2 * x as i32) as f32,
                tile_corner[1] + (2 * y as i32) as f32,
            ];
            let mut live = 0;
            for sample in 0..SAMPLES {
                let depths = own_depths
                    .map_or(triangle.depths::<SAMPLES>(corner, sample), |line| {
                        cast(line.get(quad))
                    });
                let mask = PIXELS[*masks as usize >> (16 + 4 * sample) & 15];
                let mask = tests.apply::<HAS_STENCIL>(
                    planes,
                    [place, sample],
                    depths,
                    mask,
                    triangle.is_front_facing,
                );
                live |= mask.to_bitmask() << (4 * sample);
            }
            *masks = live << 16;
        }
        if let Some(total) = &draw.draw.samples_passed {
            let counts = self.quads[1][..self.len]
                .iter()
                .map(|masks| masks.count_ones());
            total.fetch_add(counts.sum::<u32>().into(), Relaxed);
        }
    }

    #[inline(never)]
    fn write<const SAMPLES: usize>(&self, target: &Target, planes: &mut [Plane]) {
        for (index, plane) in planes[target.plane..][..target.words * SAMPLES]
            .iter_mut()
            .enumerate()
        {
            let (sample, word) = (index / target.words, index % target.words);
            let line = &self.results[target.line + if target.blends { index } else { word }];
            let bits = i32x4::splat(target.bits[word].cast_signed());
            let [places, masks] = &*self.quads;
            let mask = |quad: usize| PIXELS[masks[quad] as usize >> (16 + 4 * sample) & 15] & bits;
            for [lone, span] in Self::stretches(&self.spans, self.len) {
                for quad in lone {
                    let own = &mut plane[places[quad] as usize % QUADS];
                    *own = merge(*own, line.get(quad), mask(quad));
                }
                let (to, mask) = (
                    &mut plane[places[span.start] as usize % QUADS..],
                    mask(span.start),
                );
                for ((own, &upper), &lower) in to
                    .iter_mut()
                    .zip(&line.0[0][span.clone()])
                    .zip(&line.0[1][span])
                {
                    *own = merge(*own, cast([upper, lower]), mask);
                }
            }
        }
    }
}

fn parameters(scene: &Scene, draw: &Prepared) -> [u32; kernel::PARAMETERS] {
    let ([x, y, sign], state) = (scene.pass.coordinates, &draw.draw.state);
    let mut words = [0f32; kernel::PARAMETERS];
    let corner = [
        x + scene.origin[0] as f32,
        y + sign * scene.origin[1] as f32,
        sign,
    ];
    words[kernel::COORDINATES..][..3].copy_from_slice(&corner);
    words[kernel::DEPTH_RANGE..][..2].copy_from_slice(&depth_range(state));
    words[kernel::BLEND_CONSTANT..][..4].copy_from_slice(&state.blend_constant);
    let mut words = words.map(f32::to_bits);
    words[kernel::VIEW] = scene.pass.view;
    words
}
