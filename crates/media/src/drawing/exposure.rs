//! Antialiasing and motion blur: a frame as the mean of several draws.

use rayon::prelude::*;
use shadelane_runtime::{Allowance, Alpha, Format, Layout, RunOptions, Target};
use wide::f32x4;

use super::{Sample, Subject};
use crate::error::refuse;
use crate::{Error, Picture, Result};

const MOST_SAMPLES: u32 = 4096;

/// How many draws blur motion, if no number is given.
const SHUTTER_SAMPLES: u32 = 16;

/// 2^32 over the golden ratio, whose multiples spread most evenly.
const GOLDEN: u32 = 0x9e37_79b9;

/// How many draws make each frame. By default it is one, at each pixel's centre.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Exposure {
    /// So many draws, each at another point of the pixel.
    pub samples: Option<u32>,
    /// The part of a frame's time that the draws are spread over, from its start.
    pub shutter: f64,
}

impl Exposure {
    pub(super) fn count(&self) -> u32 {
        self.samples.unwrap_or(if self.shutter > 0.0 {
            SHUTTER_SAMPLES
        } else {
            1
        })
    }

    /// Each is alone in its column, its row and its slice of time.
    fn spread(&self, frame: u32) -> Vec<Sample> {
        let count = self.count();
        let middle = |rank: u32| (f64::from(rank) + 0.5) / f64::from(count);
        let shuffled = |key: fn(&u32) -> u32| {
            let mut ranks = Vec::from_iter(0..count);
            ranks.sort_by_key(key);
            ranks
        };
        let (rows, times) = (
            shuffled(|own| own.reverse_bits()),
            shuffled(|own| own.wrapping_mul(GOLDEN)),
        );
        let samples = (0..count)
            .zip(rows)
            .zip(times)
            .map(|((column, row), time)| Sample {
                frame,
                delay: middle(time) * self.shutter,
                point: self
                    .samples
                    .map(|_| [column, row].map(|rank| middle(rank) as f32)),
            });
        samples.collect()
    }

    /// Draws all or part of a frame. The time limit is for all its draws.
    pub fn draw(
        &self,
        subject: &mut dyn Subject,
        frame: u32,
        target: &Target,
        options: &RunOptions,
    ) -> Result<()> {
        if !(1..=MOST_SAMPLES).contains(&self.count()) || !(0.0..=1.0).contains(&self.shutter) {
            refuse!("a frame takes 1 to {MOST_SAMPLES} samples, and a shutter from 0 to 1");
        }
        if self.count() == 1 {
            return subject.draw(
                Sample {
                    frame,
                    ..Sample::default()
                },
                target,
                options,
            );
        }
        let layout = target.layout();
        let floats = Layout {
            format: Format::Rgba32,
            alpha: Alpha::Premultiplied,
            ..layout
        };
        let (mut draw, mut sum) = (Picture::blank(floats)?, Picture::blank(floats)?);
        // Levels are averaged as they would be shown, and floats as they are.
        let is_shown = matches!(layout.format, Format::Rgba8 | Format::Rgba16);
        let is_straight = subject.alpha() == Alpha::Straight;
        let (allowance, row) = (Allowance::starting_now(options), 4 * layout.width as usize);
        for sample in self.spread(frame) {
            let tile = draw
                .target()?
                .as_tile(target.origin(), target.picture_size())?;
            Error::within(&allowance, |options| subject.draw(sample, &tile, options))?;
            sum.words
                .par_chunks_mut(row)
                .zip(draw.words.par_chunks_mut(row))
                .for_each(|(sums, colors)| {
                    for (sum, color) in as_colors(sums).iter_mut().zip(as_colors(colors)) {
                        // A discarded pixel is not written, so the next draw needs it clear.
                        let mut color = std::mem::take(color);
                        if is_shown {
                            color = color.max(f32x4::ZERO).min(f32x4::ONE);
                            color *= if is_straight {
                                covers(color)
                            } else {
                                f32x4::ONE
                            };
                        }
                        *sum += color;
                    }
                });
        }
        let divides = if is_straight {
            is_shown
        } else {
            layout.alpha == Alpha::Straight
        };
        sum.words
            .par_chunks_mut(row)
            .enumerate()
            .for_each(|(y, sums)| {
                let stored = as_colors(sums).iter().flat_map(|&sum| {
                    let mean = sum / self.count() as f32;
                    let color = if divides && mean.to_array()[3] != 0.0 {
                        mean / covers(mean)
                    } else {
                        mean
                    };
                    layout
                        .format
                        .encode(color.to_array())
                        .into_iter()
                        .take(layout.format.words())
                });
                target.write_row(y as u32, &Vec::from_iter(stored));
            });
        Ok(())
    }
}

fn as_colors(words: &mut [u32]) -> &mut [f32x4] {
    bytemuck::cast_slice_mut(words)
}

fn covers(color: f32x4) -> f32x4 {
    let alpha = color.to_array()[3];
    [alpha, alpha, alpha, 1.0].into()
}
