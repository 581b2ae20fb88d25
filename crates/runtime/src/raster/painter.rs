//! Takes one tile through its triangles.
//!
//! Quads that pass the early tests wait in a queue. So what a later opaque draw hides is never
//! shaded, and a vector is filled with the quads of many triangles.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use wide::i32x4;

use super::batch::{Batch, Scene};
use super::coverage::for_each_quad;
use super::prepare::Prepared;
use super::setup::Triangle;
use super::tile::Plane;
use crate::Error;
use crate::kernel::fragment::QUADS;
use crate::with_widest_isa;

/// The queue is shaded once it has this many spans.
const QUEUE: usize = 8 * QUADS;

/// Quads side by side that one triangle covers alike. Bit `4 * sample + pixel` of each mask stands
/// for one sample of each quad.
#[derive(Clone, Copy, Default)]
pub struct Span {
    /// The number of its chunk, and below that of its triangle, in 16 bits each.
    pub triangle: u32,
    pub place: u16,
    pub len: u16,
    pub covered: u16,
    /// What is left of those after the tests so far.
    pub live: u16,
}

impl Span {
    pub fn places(&self) -> Range<usize> {
        self.place.into()..usize::from(self.place) + usize::from(self.len)
    }
}

/// A thread's room to work in.
#[derive(Default)]
pub struct Painter {
    pub planes: Vec<Plane>,
    queue: Vec<Span>,
    queued: usize,
    /// Each draw in the queue, and its spans.
    draws: Vec<(usize, Range<usize>)>,
    batch: Batch,
}

impl Painter {
    pub fn begin(&mut self, planes: usize) {
        if self.planes.len() < planes {
            self.planes.resize(planes, [i32x4::ZERO; QUADS]);
        }
        // One more triangle may come, and each span is written before it is known to count.
        self.queue.resize(QUEUE + QUADS + 1, Span::default());
        self.queued = 0;
        self.draws.clear();
    }

    /// Draws some triangles of a chunk.
    pub fn paint<const SAMPLES: usize>(
        &mut self,
        scene: &Scene,
        chunk: u16,
        triangles: Range<u16>,
    ) -> Result<(), Error> {
        let own = &scene.chunks[usize::from(chunk)];
        let (number, mut rest) = (scene.draws[own.piece.draw].leader, triangles);
        let draw = &scene.draws[number];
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
            let (all, origin) = (&own.triangles[..], scene.origin);
            draw.draw.timed(
                || match (draw.early.has_stencil(), draw.early.has_depth()) {
                    (true, _) => {
                        self.enqueue::<SAMPLES, false, true>(draw, (chunk, all), &mut rest, origin)
                    }
                    (false, true) => {
                        self.enqueue::<SAMPLES, false, false>(draw, (chunk, all), &mut rest, origin)
                    }
                    (false, false) => {
                        self.enqueue::<SAMPLES, true, false>(draw, (chunk, all), &mut rest, origin)
                    }
                },
            );
            if let (Some(total), None) = (&draw.draw.samples_passed, &draw.late) {
                let counts = self.queue[start..self.queued]
                    .iter()
                    .map(|span| span.live.count_ones() * u32::from(span.len));
                total.fetch_add(counts.sum::<u32>().into(), Relaxed);
            }
            match self.draws.last_mut() {
                _ if draw.shading.is_none() => self.queued = start,
                Some((last, spans)) if *last == number => spans.end = self.queued,
                _ => self.draws.push((number, start..self.queued)),
            }
            if self.queued >= QUEUE {
                self.flush::<SAMPLES>(scene)?;
            }
        }
        Ok(())
    }

    /// Takes triangles from `rest` until the queue is full. Only with no tests can it join quads.
    fn enqueue<const SAMPLES: usize, const JOINS: bool, const HAS_STENCIL: bool>(
        &mut self,
        draw: &Prepared,
        (chunk, triangles): (u16, &[Triangle]),
        rest: &mut Range<u16>,
        origin: [i32; 2],
    ) {
        with_widest_isa(
            #[inline(always)]
            || {
                let (planes, queue, mut queued) =
                    (&mut self.planes[..], &mut self.queue[..], self.queued);
                // Copies, which the compiler knows that no store changes.
                let (tests, sample_mask) = (draw.early, draw.draw.state.sample_mask);
                while queued < QUEUE
                    && let Some(index) = rest.next()
                {
                    let (triangle, id) = (
                        triangles[usize::from(index)],
                        u32::from(chunk) << 16 | u32::from(index),
                    );
                    for_each_quad::<SAMPLES, JOINS>(
                        &triangle,
                        origin,
                        #[inline(always)]
                        |place, len, corner, masks| {
                            let (mut covered, mut live) = (0, 0);
                            for (sample, mut mask) in masks.into_iter().enumerate() {
                                mask &= i32x4::splat(-((sample_mask >> sample & 1) as i32));
                                covered |= mask.to_bitmask() << (4 * sample);
                                if !JOINS {
                                    let (at, depths) = (
                                        [place % QUADS, sample],
                                        triangle.depths::<SAMPLES>(corner, sample),
                                    );
                                    mask = tests.apply::<HAS_STENCIL>(
                                        planes,
                                        at,
                                        depths,
                                        mask,
                                        triangle.is_front_facing,
                                    );
                                }
                                live |= mask.to_bitmask() << (4 * sample);
                            }
                            queue[queued] = Span {
                                triangle: id,
                                place: place as u16,
                                len: len as u16,
                                covered: covered as u16,
                                live: live as u16,
                            };
                            queued += usize::from(live != 0);
                        },
                    );
                }
                self.queued = queued;
            },
        );
    }

    /// Shades the queue.
    pub fn flush<const SAMPLES: usize>(&mut self, scene: &Scene) -> Result<(), Error> {
        scene.budget.check()?;
        self.remove_hidden(scene);
        for (number, spans) in self.draws.drain(..) {
            let (draw, spans) = (&scene.draws[number], &self.queue[spans]);
            draw.draw.timed(|| {
                self.batch
                    .shade::<SAMPLES>(scene, draw, spans, &mut self.planes)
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
        let mut hidden = [0u16; QUADS];
        for (number, spans) in self.draws[..=last].iter().rev() {
            let draw = &scene.draws[*number];
            if draw
                .shading
                .as_ref()
                .is_some_and(|own| own.shape.has_side_effects)
            {
                continue;
            }
            let hides = if draw.is_opaque { u16::MAX } else { 0 };
            for span in self.queue[spans.clone()].iter_mut().rev() {
                let hidden = &mut hidden[span.places()];
                if let [only] = hidden {
                    span.live &= !*only;
                    *only |= span.live & hides;
                } else {
                    span.live &= !hidden.iter().fold(u16::MAX, |all, own| all & own);
                    hidden.iter_mut().for_each(|own| *own |= span.live & hides);
                }
            }
        }
    }
}
