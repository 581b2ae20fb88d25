//! A thread's copy of one tile of the attachments, from its clear or load to its store and resolve.

use std::array::from_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch};
use shadelane_ir::interface::ScalarKind;
use shadelane_ir::launch::{Job, Words};

use super::block::{self, Plane};
use super::{Attachment, Pass, Surface};
use crate::budget::Budget;
use crate::buffer::{as_atomic, read_words, write_words};
use crate::error::require;
use crate::kernel::fragment::{PLANE_WORDS, TILE};
use crate::kernel::{Launch, Shape};
use crate::schedule::Compiled;
use crate::{Backend, Error, Program, Rect};

/// An attachment's place in a tile. Its planes are each word of the first sample, and so on.
pub struct Slot<'p> {
    pub attachment: &'p Attachment<'p>,
    pub plane: usize,
    pub words: usize,
    /// Averages its samples, if its resolve needs that.
    averager: Option<Arc<Compiled>>,
}

/// Where a pass's attachments are in a tile.
pub struct Layout<'p> {
    /// The colours, then the depth, then the stencil values.
    pub slots: Vec<Slot<'p>>,
    /// The first plane of each.
    pub depth: Option<usize>,
    pub stencil: Option<usize>,
    pub has_unorm_depth: bool,
    pub planes: usize,
    pub level: Level,
    samples: usize,
}

/// Which part of a pass a tile is visited for. A long pass is drawn in several waves.
#[derive(Clone, Copy)]
pub struct Wave {
    pub is_first: bool,
    pub is_last: bool,
}

impl<'p> Layout<'p> {
    /// `resolver` keeps the kernels that average samples.
    pub fn new(
        pass: &'p Pass,
        resolver: &Program,
        backend: Backend,
        budget: &Budget,
    ) -> Result<Self, Error> {
        let (mut slots, mut planes, samples) = (Vec::new(), 0, pass.samples as usize);
        let mut add = |attachment: &'p Attachment, is_color: bool| {
            let format = attachment.surface.format;
            require!(
                matches!(format.words(), 1 | 2 | 4),
                "an attachment's texel has 1, 2 or 4 words"
            );
            let averages = is_color && samples > 1 && format.kind() == ScalarKind::Float;
            let averager = (averages && attachment.resolve.is_some()).then(|| {
                let mut launch = Launch::new(
                    Shape::Resolve(format, PLANE_WORDS as u32),
                    &[Words::default(); 2],
                );
                launch.programs.push(resolver);
                resolver.kernel(&mut launch, backend, budget)
            });
            let (plane, words) = (planes, format.words() as usize);
            slots.push(Slot {
                attachment,
                plane,
                words,
                averager: averager.transpose()?,
            });
            planes += words * samples;
            Ok::<_, Error>(plane)
        };
        for color in pass.colors.iter().flatten() {
            add(color, true)?;
        }
        Ok(Self {
            depth: pass.depth.as_ref().map(|own| add(own, false)).transpose()?,
            stencil: pass
                .stencil
                .as_ref()
                .map(|own| add(own, false))
                .transpose()?,
            has_unorm_depth: pass
                .depth
                .as_ref()
                .is_some_and(|own| own.surface.format.is_normalized()),
            // The last four take the mean of the samples.
            planes: planes + 4,
            level: block::level(backend),
            slots,
            samples,
        })
    }

    /// Readies the attachments that are `used`, a bit each, and those that must be resolved.
    pub fn load(&self, planes: &mut [Plane], area: Rect, wave: Wave, used: u32) {
        for (number, slot) in self.slots.iter().enumerate() {
            let Attachment {
                surface,
                clear,
                resolve,
                ..
            } = slot.attachment;
            let clear = clear.filter(|_| wave.is_first);
            let is_resolved = wave.is_last && resolve.is_some() && clear.is_none();
            if used >> number & 1 == 0 && !is_resolved {
                continue;
            }
            let own = planes[slot.plane..]
                .chunks_mut(slot.words)
                .take(self.samples);
            for (sample, planes) in own.enumerate() {
                match clear {
                    Some(texel) => {
                        for (plane, word) in planes.iter_mut().zip(texel) {
                            dispatch!(self.level, _ => plane.0.fill(word.cast_signed()));
                        }
                    }
                    None => load(planes, surface, sample, area),
                }
            }
        }
    }

    /// Writes back the attachments that were `written`, and clears and resolves any.
    pub fn store(
        &self,
        planes: &mut [Plane],
        area: Rect,
        wave: Wave,
        written: u32,
        budget: &Budget,
    ) -> Result<(), Error> {
        let (planes, means) = planes[..self.planes].split_at_mut(self.planes - 4);
        for (number, slot) in self.slots.iter().enumerate() {
            let Attachment {
                surface,
                clear,
                resolve,
                is_kept,
            } = slot.attachment;
            let is_written = written >> number & 1 == 1;
            let untouched_clear = clear.filter(|_| wave.is_first && !is_written);
            let own = &mut planes[slot.plane..][..slot.words * self.samples];
            for (sample, planes) in own.chunks_mut(slot.words).enumerate() {
                match untouched_clear {
                    _ if wave.is_last && !is_kept => {}
                    Some(texel) => fill(surface, sample, area, &texel[..slot.words]),
                    None if is_written => store(planes, surface, sample, area),
                    None => {}
                }
            }
            let Some(resolve) = resolve.as_ref().filter(|_| wave.is_last) else {
                continue;
            };
            match (untouched_clear, &slot.averager) {
                (Some(texel), _) => fill(resolve, 0, area, &texel[..slot.words]),
                (None, None) => store(&own[..slot.words], resolve, 0, area),
                (None, Some(averager)) => {
                    let words = [
                        Words::ReadOnly(cast_slice(own)),
                        Words::Writable(as_atomic(means)?),
                    ];
                    averager.run_here(&Job::over(0..TILE[0] * TILE[1], 0..1), &words, budget)?;
                    store(&means[..slot.words], resolve, 0, area);
                }
            }
        }
        Ok(())
    }
}

/// The words of a row of a tile, as a surface has them.
type Row = [u32; 4 * TILE[0] as usize];

fn fill(surface: &Surface, sample: usize, area: Rect, texel: &[u32]) {
    let row: Row = from_fn(|word| texel[word & (texel.len() - 1)]);
    for y in area.y..area.y + area.height {
        write_words(&row, surface.row([area.x, y], sample, area.width));
    }
}

/// Where a row of `area` starts in a plane.
fn row_start(area: Rect, y: u32) -> usize {
    (y % TILE[1] * TILE[0] + area.x % TILE[0]) as usize
}

fn load(planes: &mut [Plane], surface: &Surface, sample: usize, area: Rect) {
    fn of<const WORDS: usize>(planes: &mut [Plane], start: usize, width: usize, row: &[AtomicU32]) {
        let mut texels = [[0; WORDS]; TILE[0] as usize];
        read_words(row, cast_slice_mut(&mut texels));
        for (word, plane) in planes[..WORDS].iter_mut().enumerate() {
            for (own, texel) in plane.0[start..][..width].iter_mut().zip(&texels) {
                *own = texel[word];
            }
        }
    }
    for y in area.y..area.y + area.height {
        let (row, start) = (
            surface.row([area.x, y], sample, area.width),
            row_start(area, y),
        );
        match planes {
            [only] => read_words(row, cast_slice_mut(&mut only.0[start..])),
            [_, _] => of::<2>(planes, start, area.width as usize, row),
            _ => of::<4>(planes, start, area.width as usize, row),
        }
    }
}

fn store(planes: &[Plane], surface: &Surface, sample: usize, area: Rect) {
    fn of<const WORDS: usize>(planes: &[Plane], start: usize, row: &[AtomicU32]) {
        let words: [_; WORDS] = from_fn(|word| &planes[word].0[start..][..TILE[0] as usize]);
        let texels: [[i32; WORDS]; TILE[0] as usize] = from_fn(|x| from_fn(|word| words[word][x]));
        write_words(cast_slice(&texels), row);
    }
    for y in area.y..area.y + area.height {
        let (row, start) = (
            surface.row([area.x, y], sample, area.width),
            row_start(area, y),
        );
        match planes {
            [only] => write_words(cast_slice(&only.0[start..]), row),
            [_, _] => of::<2>(planes, start, row),
            _ => of::<4>(planes, start, row),
        }
    }
}
