//! A thread's copy of one tile of the attachments, from its clear or load to its store and resolve.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use shadelane_ir::interface::ScalarKind;
use shadelane_ir::launch::Words;
use wide::i32x4;

use super::{Attachment, Pass, Surface};
use crate::budget::Budget;
use crate::buffer::{as_atomic, read_words, write_words};
use crate::error::require;
use crate::kernel::fragment::{QUADS, QUADS_ACROSS};
use crate::kernel::{Launch, Shape};
use crate::schedule::Compiled;
use crate::{Backend, Error, Program, Rect};

/// The width and height of a tile.
pub const TILE: [u32; 2] = [2 * QUADS_ACROSS as u32, 2 * (QUADS / QUADS_ACROSS) as u32];

/// One word of one sample of each pixel, by quads.
pub type Plane = [i32x4; QUADS];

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
                    Shape::Resolve(format, 4 * QUADS as u32),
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
                            plane.fill(i32x4::splat(word.cast_signed()));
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
                (None, None) => store(&mut own[..slot.words], resolve, 0, area),
                (None, Some(averager)) => {
                    let words = [
                        Words::ReadOnly(cast_slice(own)),
                        Words::Writable(as_atomic(means)?),
                    ];
                    averager.run_strip([4 * QUADS, 1], &words, budget)?;
                    store(&mut means[..slot.words], resolve, 0, area);
                }
            }
        }
        Ok(())
    }
}

/// The words of a row of a tile, as a surface has them.
type Row = [u32; 4 * TILE[0] as usize];

fn fill(surface: &Surface, sample: usize, area: Rect, texel: &[u32]) {
    let row: Row = std::array::from_fn(|word| texel[word & (texel.len() - 1)]);
    for y in area.y..area.y + area.height {
        write_words(&row, surface.row([area.x, y], sample, area.width));
    }
}

fn load(planes: &mut [Plane], surface: &Surface, sample: usize, area: Rect) {
    let (mut rows, left) = ([[0; _]; 2], (area.x % TILE[0]) as usize * planes.len());
    for y in area.y..area.y + area.height {
        read_words(
            surface.row([area.x, y], sample, area.width),
            &mut rows[y as usize % 2][left..],
        );
        if y % 2 == 1 || y + 1 == area.y + area.height {
            transpose::<true>(planes, y, &mut rows);
        }
    }
}

fn store(planes: &mut [Plane], surface: &Surface, sample: usize, area: Rect) {
    let (mut rows, left) = ([[0; _]; 2], (area.x % TILE[0]) as usize * planes.len());
    for y in area.y..area.y + area.height {
        if y % 2 == 0 || y == area.y {
            transpose::<false>(planes, y, &mut rows);
        }
        write_words(
            &rows[y as usize % 2][left..],
            surface.row([area.x, y], sample, area.width),
        );
    }
}

/// Copies between the quads that hold row `y` and their two rows.
fn transpose<const IS_LOAD: bool>(planes: &mut [Plane], y: u32, rows: &mut [Row; 2]) {
    #[inline(always)]
    fn of<const WORDS: usize, const IS_LOAD: bool>(
        planes: &mut [Plane],
        first: usize,
        [upper, lower]: &mut [Row; 2],
    ) {
        let planes: &mut [Plane; WORDS] = planes.try_into().expect("each word has a plane");
        let [upper, lower] = [upper, lower].map(|row| cast_slice_mut::<_, [[i32; WORDS]; 2]>(row));
        for quad in 0..QUADS_ACROSS {
            let (upper, lower) = (&mut upper[quad], &mut lower[quad]);
            for (word, plane) in planes.iter_mut().enumerate() {
                let own = &mut plane[first + quad];
                if IS_LOAD {
                    *own = i32x4::from_array([
                        upper[0][word],
                        upper[1][word],
                        lower[0][word],
                        lower[1][word],
                    ]);
                } else {
                    [
                        upper[0][word],
                        upper[1][word],
                        lower[0][word],
                        lower[1][word],
                    ] = own.to_array();
                }
            }
        }
    }
    let first = (y % TILE[1]) as usize / 2 * QUADS_ACROSS;
    match planes.len() {
        1 => of::<1, IS_LOAD>(planes, first, rows),
        2 => of::<2, IS_LOAD>(planes, first, rows),
        _ => of::<4, IS_LOAD>(planes, first, rows),
    }
}
