//! Lays quads out for the [fragment kernel](crate::kernel::fragment), and writes its results to the tile.

use std::sync::atomic::Ordering::Relaxed;

use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, i32x4, i32x16, mask32x16};
use shadelane_ir::launch::{Job, Words};

use super::block::{self, Line, Place, Plane, Rejected, Samples, pixels};
use super::depth_stencil::{Tests, merge};
use super::painter::{Patch, live_samples};
use super::prepare::{Prepared, Shading, Target};
use super::scene::Scene;
use crate::Error;
use crate::buffer::as_atomic;
use crate::kernel::fragment::{self as kernel, QUADS, SLOTS, position};

/// The [`position`] of each pixel of four quads, from that of the first.
const POSITIONS: [i32; 16] = {
    let (mut words, mut pixel) = ([0; 16], 0);
    while pixel < 16 {
        words[pixel as usize] = position([pixel / 4 * 2 + pixel % 2, pixel / 2 % 2]);
        pixel += 1;
    }
    words
};

#[derive(Default)]
pub struct Batch {
    quads: usize,
    patches: Vec<Patch>,
    /// The triangle in each slot.
    triangles: Vec<u32>,
    slots: Vec<u32>,
    inputs: Vec<Line>,
    results: Vec<Line>,
}

fn grow<T: bytemuck::Pod>(list: &mut Vec<T>, len: usize) {
    if list.len() < len {
        list.resize(len, T::zeroed());
    }
}

impl Batch {
    /// Shades a rectangle straight into the tile.
    pub fn shade_in_place(
        &mut self,
        scene: &Scene,
        draw: &Prepared,
        triangle: u32,
        planes: &mut [Plane],
    ) -> Result<(), Error> {
        let stride = draw.link.vertex_words();
        grow(&mut self.slots, kernel::slot_words(stride));
        scene.fill_slots(&[triangle], stride, &mut self.slots);
        let bounds = scene.triangle(triangle).1.bounds_in(scene.origin);
        let [left, top, right, bottom] = bounds.map(i32::cast_unsigned);
        let own = [
            Words::ReadOnly(&scene.parameters(draw, 0)),
            Words::ReadOnly(&self.slots),
            Words::ReadOnly(&[]),
            Words::Writable(as_atomic(planes)?),
        ];
        let job = Job::over(left..right, top..bottom);
        draw.kernel(true).run(&own, &job, scene.budget)
    }

    pub fn shade<const SAMPLES: usize>(
        &mut self,
        scene: &Scene,
        draw: &Prepared,
        patches: &[Patch],
        planes: &mut [Plane],
    ) -> Result<(), Error> {
        let shading = draw
            .shading
            .as_ref()
            .expect("only what is shaded is queued");
        let slot_words = kernel::slot_words(draw.link.vertex_words());
        grow(&mut self.slots, SLOTS * slot_words);
        grow(&mut self.results, shading.lines);
        grow(&mut self.inputs, shading.lines);
        let is_by_sample = SAMPLES > 1 && shading.shape.shades_samples;
        for sample in 0..if is_by_sample { SAMPLES } else { 1 } {
            let own = match is_by_sample {
                true => 0xffff << (16 * sample),
                false => Samples::MAX,
            };
            let mut rest = patches;
            while !rest.is_empty() {
                let taken = dispatch!(scene.level, simd => {
                    self.take::<_, SAMPLES>(simd, shading, rest, own)
                });
                rest = &rest[taken..];
                if self.quads > 0 {
                    self.run::<SAMPLES>(scene, draw, shading, sample, planes)?;
                }
            }
        }
        Ok(())
    }

    /// Fills the batch with the `own` samples of as many patches as fit, and says how many that was.
    #[inline(always)]
    fn take<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        shading: &Shading,
        patches: &[Patch],
        own: Samples,
    ) -> usize {
        let [groups, positions, ..] = &mut self.inputs[..] else {
            unreachable!("there are lines for those");
        };
        self.patches.clear();
        self.triangles.resize(SLOTS + 1, 0);
        let (group_bits, blends) = (shading.group_quads.ilog2(), shading.blends);
        let padding = shading.group_quads as usize - 1;
        let (mut len, mut slots, mut triangle, mut taken) = (0, 0, u32::MAX, patches.len());
        // No sample may blend twice in a batch, since both would read what was there before it.
        let mut blended: [Samples; _] = [0; Place::COUNT];
        for (index, patch) in patches.iter().enumerate() {
            let live = patch.live & own;
            if live == 0 {
                continue;
            }
            // With no branch, since most triangles have only a few patches.
            let is_new = usize::from(patch.triangle != triangle);
            let skips = padding & is_new.wrapping_neg();
            let (start, quads) = ((len + skips) & !skips, block::quads::<SAMPLES>(live));
            let mut is_full = (start + 4 > QUADS) | (slots + is_new > SLOTS);
            if blends {
                is_full |= blended[patch.place.index()] & live != 0;
                blended[patch.place.index()] |= live;
            }
            if is_full {
                taken = index;
                break;
            }
            (triangle, self.triangles[slots]) = (patch.triangle, patch.triangle);
            (len, slots) = (start + quads.end - quads.start, slots + is_new);
            i32x4::splat(simd, slots as i32 - 1)
                .store_slice(&mut groups.0[start >> group_bits..][..4]);

            let corner = position(patch.place.corner());
            let (first, last) = (
                corner + 2 * quads.start as i32,
                corner + 2 * quads.end as i32 - 2,
            );
            let steps = i32x16::load_array(simd, POSITIONS);
            (steps + first).store_slice(positions.four_quads(start));
            // What pads a group stays in the triangle, where its varyings make sense.
            ((steps & position([1, 1])) + last).store_slice(positions.four_quads(len));
            self.patches.push(Patch {
                skipped: quads.start as u8,
                quad: start as u16,
                covered: patch.covered & own,
                live,
                ..*patch
            });
        }
        self.triangles.truncate(slots);
        self.quads = (len + padding) & !padding;
        taken
    }

    fn run<const SAMPLES: usize>(
        &mut self,
        scene: &Scene,
        draw: &Prepared,
        shading: &Shading,
        sample: usize,
        planes: &mut [Plane],
    ) -> Result<(), Error> {
        let (level, shape) = (scene.level, &shading.shape);
        scene.fill_slots(&self.triangles, draw.link.vertex_words(), &mut self.slots);
        if shape.has_side_effects || draw.link.reads_coverage {
            dispatch!(level, simd => self.tell_coverage::<_, SAMPLES>(simd));
        }
        for target in shading.targets.iter().filter(|target| target.blends) {
            dispatch!(level, simd => self.read::<_, SAMPLES>(simd, target, planes));
        }
        if shape.changes_coverage {
            self.results[kernel::KEPT].0[kernel::LINE_LEAD..][..4 * self.quads].fill(0);
        }

        let own = [
            Words::ReadOnly(&scene.parameters(draw, sample)),
            Words::ReadOnly(&self.slots),
            Words::ReadOnly(cast_slice(&self.inputs)),
            Words::Writable(as_atomic(&mut self.results)?),
        ];
        let job = Job::over(0..2, 0..2 * self.quads as u32);
        draw.kernel(false).run(&own, &job, scene.budget)?;

        if shape.changes_coverage {
            dispatch!(level, simd => self.drop_discarded::<_, SAMPLES>(simd));
        }
        if let Some(tests) = draw.late {
            dispatch!(level, simd => {
                self.test_late::<_, SAMPLES>(simd, scene, draw, tests, planes)
            });
            if let Some(total) = &draw.draw.samples_passed {
                total.fetch_add(live_samples(&self.patches), Relaxed);
            }
        }
        for target in &shading.targets {
            dispatch!(level, simd => self.write::<_, SAMPLES>(simd, target, planes));
        }
        Ok(())
    }

    #[inline(always)]
    fn tell_coverage<S: Simd, const SAMPLES: usize>(&mut self, simd: S) {
        let (line, none) = (&mut self.inputs[kernel::COVERAGE], i32x16::splat(simd, 0));
        line.0[kernel::LINE_LEAD..][..4 * self.quads].fill(0);
        for patch in &self.patches {
            let (mut words, shift) = (none, 2 * patch.skipped);
            for sample in 0..SAMPLES {
                for (samples, bit) in [(patch.covered, 1), (patch.live, 1 << kernel::LIVE_SHIFT)] {
                    let bits = i32x16::splat(simd, bit << sample);
                    words |= pixels(simd, samples >> shift, sample).select(bits, none);
                }
            }
            line.set(patch.quad.into(), words);
        }
    }

    /// Copies what a target holds to its lines among the inputs.
    #[inline(always)]
    fn read<S: Simd, const SAMPLES: usize>(&mut self, simd: S, target: &Target, planes: &[Plane]) {
        let lines = &mut self.inputs[target.line..][..target.words * SAMPLES];
        for (line, plane) in lines.iter_mut().zip(&planes[target.plane..]) {
            for patch in &self.patches {
                let word = patch.place.word() + 2 * usize::from(patch.skipped % 4);
                line.set(patch.quad.into(), plane.get(simd, word));
            }
        }
    }

    #[inline(always)]
    fn drop_discarded<S: Simd, const SAMPLES: usize>(&mut self, simd: S) {
        for patch in &mut self.patches {
            let (masks, mut kept) = (patch.words(simd, &self.results[kernel::KEPT]), 0);
            for sample in 0..SAMPLES {
                let has_sample = (masks & (1 << sample)).simd_gt(0);
                kept |= has_sample.to_bitmask() << (16 * sample);
            }
            patch.live &= kept;
        }
    }

    #[inline(always)]
    fn test_late<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        scene: &Scene,
        draw: &Prepared,
        tests: Tests,
        planes: &mut [Plane],
    ) {
        let own_depths = draw.link.writes_depth.then(|| &self.results[kernel::DEPTH]);
        for patch in &mut self.patches {
            let (triangle, [x, y]) = (scene.triangle(patch.triangle).1, patch.place.corner());
            let (offsets, mut live) = (
                triangle.offsets::<S, SAMPLES>(simd, [scene.origin[0] + x, scene.origin[1] + y]),
                0,
            );
            for sample in 0..SAMPLES {
                let depths = match own_depths {
                    Some(line) => patch.words(simd, line).bitcast(),
                    None => triangle.depths::<S, SAMPLES>(offsets, sample),
                };
                let rejected = tests.apply(
                    planes,
                    (patch.place, sample),
                    depths,
                    Rejected::all_but(simd, patch.live, sample),
                    triangle.is_front_facing,
                );
                live |= rejected.rest(sample);
            }
            patch.live = live;
        }
    }

    #[inline(always)]
    fn write<S: Simd, const SAMPLES: usize>(&self, simd: S, target: &Target, planes: &mut [Plane]) {
        let planes = &mut planes[target.plane..][..target.words * SAMPLES];
        for (index, plane) in planes.iter_mut().enumerate() {
            let (sample, word) = (index / target.words, index % target.words);
            let line = &self.results[target.line + if target.blends { index } else { word }];
            let bits = target.bits[word].cast_signed();
            for patch in &self.patches {
                let (old, mut new) = (plane.get(simd, patch.place.word()), patch.words(simd, line));
                if bits != -1 {
                    new = merge(old, new, bits);
                }
                let live: mask32x16<S> = pixels(simd, patch.live, sample);
                plane.set(patch.place.word(), live.select(new, old));
            }
        }
    }
}

impl Patch {
    /// Its block's words in a line. Only those of the quads that were taken mean anything.
    #[inline(always)]
    fn words<S: Simd>(&self, simd: S, line: &Line) -> i32x16<S> {
        line.get(simd, self.quad.into(), self.skipped.into())
    }
}
