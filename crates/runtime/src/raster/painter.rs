//! Takes one tile through its triangles.
//!
//! Blocks that pass the early tests wait in a queue. So what a later opaque draw hides is never
//! shaded, and a kernel is given the quads of many triangles.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;
use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::batch::Batch;
use super::bins::Binned;
use super::block::{Place, Plane, Samples};
use super::coverage::for_each_block;
use super::prepare::Prepared;
use super::scene::Scene;
use super::triangle::{Outline, Triangle};
use crate::Error;

/// The queue is shaded once it has this many blocks.
const QUEUE: usize = 16 * Place::COUNT;
/// Or this many, if their depths are written after shading, and so hide nothing until then.
const SHORT_QUEUE: usize = Place::COUNT / 2;

/// What one triangle covers of one block.
#[derive(Clone, Copy, Default)]
pub struct Patch {
    /// The number of its chunk, and below that of its triangle, in 16 bits each.
    pub triangle: u32,
    pub place: Place,
    /// Once it is in a batch: the quads that are left out at its left, and where the next one is.
    pub skipped: u8,
    pub quad: u16,
    pub covered: Samples,
    /// What is left of those after the tests so far.
    pub live: Samples,
}

/// A thread's room to work in.
#[derive(Default)]
pub struct Painter {
    pub planes: Vec<Plane>,
    queue: Vec<Patch>,
    queued: usize,
    /// Each draw in the queue, and its patches.
    draws: Vec<(usize, Range<usize>)>,
    batch: Batch,
}

impl Painter {
    pub fn begin(&mut self, planes: usize) {
        if self.planes.len() < planes {
            self.planes.resize(planes, Plane::zeroed());
        }
        // One more triangle may come, and each patch is written before it is known to count.
        self.queue
            .resize(QUEUE + Place::COUNT + 1, Patch::default());
        self.queued = 0;
        self.draws.clear();
    }

    /// Draws a run of triangles. Either all are drawn in place, or none.
    pub fn paint<const SAMPLES: usize>(
        &mut self,
        scene: &Scene,
        run: &Binned,
    ) -> Result<(), Error> {
        let (chunk, number, mut rest) = (run.chunk, run.leader as usize, run.triangles.clone());
        let own = &scene.chunks[usize::from(chunk)];
        let draw = &scene.draws[number];
        if own.triangles[usize::from(rest.start)].outline == Outline::InPlace {
            scene.budget.check()?;
            self.flush::<SAMPLES>(scene)?;
            return draw.draw.timed(|| {
                rest.try_for_each(|index| {
                    (self.batch).shade_in_place(scene, draw, id(chunk, index), &mut self.planes)
                })
            });
        }
        // Tests must come in order, so none may pass a queue whose own are still to come.
        if self
            .draws
            .last()
            .is_some_and(|&(last, _)| last != number && scene.draws[last].late.is_some())
        {
            self.flush::<SAMPLES>(scene)?;
        }
        while !rest.is_empty() {
            let start = self.queued;
            let (all, rest, origin) = ((chunk, &own.triangles[..]), &mut rest, scene.origin);
            draw.draw.timed(|| match draw.early.is_usual() {
                true => dispatch!(scene.level, simd => {
                    self.enqueue::<_, SAMPLES, true>(simd, draw, all, rest, origin)
                }),
                false => dispatch!(scene.level, simd => {
                    self.enqueue::<_, SAMPLES, false>(simd, draw, all, rest, origin)
                }),
            });
            if let (Some(total), None) = (&draw.draw.samples_passed, &draw.late) {
                total.fetch_add(live_samples(&self.queue[start..self.queued]), Relaxed);
            }
            match self.draws.last_mut() {
                _ if draw.shading.is_none() => self.queued = start,
                Some((last, patches)) if *last == number => patches.end = self.queued,
                _ => self.draws.push((number, start..self.queued)),
            }
            if self.queued >= most_queued(draw) {
                self.flush::<SAMPLES>(scene)?;
            }
        }
        Ok(())
    }

    /// Takes triangles from `rest` until the queue is full.
    #[inline(always)]
    fn enqueue<S: Simd, const SAMPLES: usize, const IS_USUAL: bool>(
        &mut self,
        simd: S,
        draw: &Prepared,
        (chunk, triangles): (u16, &[Triangle]),
        rest: &mut Range<u16>,
        origin: [i32; 2],
    ) {
        let (planes, queue, mut queued) = (&mut self.planes[..], &mut self.queue[..], self.queued);
        // Copies, which the compiler knows that no store changes.
        let tests = if IS_USUAL {
            draw.early.known_usual()
        } else {
            draw.early
        };
        let sample_mask = draw.draw.state.sample_mask;
        let most = most_queued(draw);
        while queued < most
            && let Some(index) = rest.next()
        {
            let triangle = triangles[usize::from(index)];
            for_each_block::<S, SAMPLES>(
                simd,
                &triangle,
                origin,
                sample_mask,
                #[inline(always)]
                |place, offsets, masks| {
                    let (mut covered, mut live) = (0, 0);
                    for_each_sample::<SAMPLES>(
                        #[inline(always)]
                        |sample| {
                            let mask = masks[sample];
                            let rejected = tests.apply(
                                planes,
                                (place, sample),
                                triangle.depths::<S, SAMPLES>(offsets, sample),
                                mask,
                                triangle.is_front_facing,
                            );
                            covered |= mask.rest(sample);
                            live |= rejected.rest(sample);
                        },
                    );
                    let patch = &mut queue[queued];
                    (patch.triangle, patch.place) = (id(chunk, index), place);
                    (patch.covered, patch.live) = (if SAMPLES == 1 { live } else { covered }, live);
                    queued += usize::from(live != 0);
                },
            );
        }
        self.queued = queued;
    }

    /// Shades the queue.
    pub fn flush<const SAMPLES: usize>(&mut self, scene: &Scene) -> Result<(), Error> {
        if self.queued > 0 {
            scene.budget.check()?;
            self.remove_hidden(scene);
        }
        for (number, patches) in self.draws.drain(..) {
            let (draw, patches) = (&scene.draws[number], &self.queue[patches]);
            draw.draw.timed(|| {
                self.batch
                    .shade::<SAMPLES>(scene, draw, patches, &mut self.planes)
            })?;
        }
        self.queued = 0;
        Ok(())
    }

    fn remove_hidden(&mut self, scene: &Scene) {
        let Some(last) = self
            .draws
            .iter()
            .rposition(|(number, _)| scene.draws[*number].is_opaque)
        else {
            return;
        };
        let mut hidden: [Samples; _] = [0; Place::COUNT];
        for (number, patches) in self.draws[..=last].iter().rev() {
            let draw = &scene.draws[*number];
            if draw
                .shading
                .as_ref()
                .is_some_and(|own| own.shape.has_side_effects)
            {
                continue;
            }
            let hides = if draw.is_opaque { Samples::MAX } else { 0 };
            for patch in self.queue[patches.clone()].iter_mut().rev() {
                let hidden = &mut hidden[patch.place.index()];
                patch.live &= !*hidden;
                *hidden |= patch.live & hides;
            }
        }
    }
}

fn most_queued(draw: &Prepared) -> usize {
    if draw.late.is_some() {
        SHORT_QUEUE
    } else {
        QUEUE
    }
}

/// Unrolled, so that each sample's place is a constant and its vectors stay in registers.
#[inline(always)]
fn for_each_sample<const SAMPLES: usize>(mut visit: impl FnMut(usize)) {
    visit(0);
    if SAMPLES == 4 {
        visit(1);
        visit(2);
        visit(3);
    }
}

#[inline(always)]
fn id(chunk: u16, triangle: u16) -> u32 {
    u32::from(chunk) << 16 | u32::from(triangle)
}

pub fn live_samples(patches: &[Patch]) -> u64 {
    let counts = patches.iter().map(|patch| patch.live.count_ones());
    counts.sum::<u32>().into()
}
