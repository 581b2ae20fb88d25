//! Scales a picture into a frame of another shape.
//!
//! It is written here since the libraries that are fast enough round differently on each CPU.

use std::ops::Range;
use std::str::FromStr;

use rayon::prelude::*;
use shadelane_runtime::{Alpha, Format, Layout};
use wide::f32x4;

use super::Picture;
use crate::Result;

/// A task scales the rows that it needs across, and neighbouring tasks repeat a few.
const ROWS_PER_TASK: usize = 64;

/// How a picture goes into a frame of another shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// All of it shows, between clear bars. It parses from `fit` or `contain`.
    Contain,
    /// It fills the frame, and what sticks out is cut off.
    Cover,
    /// It takes the frame's shape.
    Stretch,
}

impl FromStr for Fit {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match word {
            "fit" | "contain" => Ok(Self::Contain),
            "cover" => Ok(Self::Cover),
            "stretch" => Ok(Self::Stretch),
            _ => Err("expected fit, cover or stretch"),
        }
    }
}

/// The pixels along one axis that make a new one, and their weights. A bar has none.
struct Taps(Range<usize>, Vec<f32>);

fn catmull_rom(distance: f64) -> f64 {
    match distance.abs() {
        near @ ..1.0 => (1.5 * near - 2.5) * near * near + 1.0,
        far @ ..2.0 => ((-0.5 * far + 2.5) * far - 4.0) * far + 2.0,
        _ => 0.0,
    }
}

/// For a side of `from` pixels that is scaled to about `scaled`, in the middle of `to`.
fn taps(from: u32, scaled: f64, to: u32) -> Vec<Taps> {
    let (from, scaled) = (f64::from(from), scaled.round().max(1.0));
    let (margin, step) = (((f64::from(to) - scaled) / 2.0).floor(), from / scaled);
    let spread = step.max(1.0);
    let of_pixel = |pixel: u32| {
        let centre = (f64::from(pixel) - margin + 0.5) * step;
        if !(0.0..from).contains(&centre) {
            return Taps(0..0, Vec::new());
        }
        let end = |side: f64| (centre + side * 2.0 * spread).round().clamp(0.0, from) as usize;
        let weight = |at: usize| catmull_rom((at as f64 + 0.5 - centre) / spread);
        let pixels = end(-1.0)..end(1.0);
        let sum: f64 = pixels.clone().map(weight).sum();
        Taps(
            pixels.clone(),
            pixels.map(|at| (weight(at) / sum) as f32).collect(),
        )
    };
    (0..to).map(of_pixel).collect()
}

impl Picture {
    /// A copy of this size, with the picture scaled into its middle.
    pub fn fitted(&self, size @ [width, height]: [u32; 2], fit: Fit) -> Result<Self> {
        let (own, format) = (self.size(), self.layout.format);
        let [across, down] = [0, 1].map(|axis| f64::from(size[axis]) / f64::from(own[axis]));
        let scales = match fit {
            Fit::Contain => [across.min(down); 2],
            Fit::Cover => [across.max(down); 2],
            Fit::Stretch => [across, down],
        };
        let [columns, rows] =
            [0, 1].map(|axis| taps(own[axis], f64::from(own[axis]) * scales[axis], size[axis]));
        let mut copy = Self::blank(Layout {
            width,
            height,
            layers: 1,
            ..self.layout
        })?;
        copy.profile.clone_from(&self.profile);
        let row_words = width as usize * format.words();
        let tasks = copy.words.par_chunks_mut(row_words * ROWS_PER_TASK);
        tasks
            .zip(rows.par_chunks(ROWS_PER_TASK))
            .for_each(|(words, rows)| {
                let used = || {
                    rows.iter()
                        .map(|taps| &taps.0)
                        .filter(|own| !own.is_empty())
                };
                let (Some(first), Some(last)) = (used().next(), used().next_back()) else {
                    return;
                };
                let scaled =
                    Vec::from_iter((first.start..last.end).map(|y| self.scaled_row(y, &columns)));
                let mut sums = Vec::new();
                for (row, Taps(sources, weights)) in words.chunks_mut(row_words).zip(rows) {
                    sums.clear();
                    sums.resize(columns.len(), f32x4::ZERO);
                    for (y, &weight) in sources.clone().zip(weights) {
                        sums.iter_mut()
                            .zip(&scaled[y - first.start])
                            .for_each(|(sum, &own)| *sum += own * weight);
                    }
                    for (pixel, &sum) in row.chunks_exact_mut(format.words()).zip(&sums) {
                        self.store(sum, pixel);
                    }
                }
            });
        Ok(copy)
    }

    /// Its colours are premultiplied.
    fn scaled_row(&self, y: usize, columns: &[Taps]) -> Vec<f32x4> {
        let Layout {
            format,
            width,
            alpha,
            ..
        } = self.layout;
        let len = width as usize * format.words();
        let premultiplied = |pixel: &[u32]| {
            let color = match format {
                Format::Rgba8 => f32x4::from(pixel[0].to_le_bytes().map(f32::from)) * (1.0 / 255.0),
                _ => format.decode(|word| pixel[word as usize]).into(),
            };
            let cover = if alpha == Alpha::Straight {
                color.to_array()[3]
            } else {
                1.0
            };
            color * f32x4::from([cover, cover, cover, 1.0])
        };
        let row = Vec::from_iter(
            self.words[y * len..][..len]
                .chunks_exact(format.words())
                .map(premultiplied),
        );
        let blend = |Taps(pixels, weights): &Taps| {
            let terms = row[pixels.clone()].iter().zip(weights);
            terms.fold(f32x4::ZERO, |sum, (&color, &weight)| sum + color * weight)
        };
        columns.iter().map(blend).collect()
    }

    fn store(&self, mut color: f32x4, pixel: &mut [u32]) {
        let cover = color.to_array()[3];
        if self.layout.alpha == Alpha::Straight && cover > 0.0 {
            color /= f32x4::from([cover, cover, cover, 1.0]);
        }
        match self.layout.format {
            Format::Rgba8 => {
                let levels = (color.max(f32x4::ZERO).min(f32x4::ONE) * 255.0).fast_round_int();
                pixel[0] = u32::from_le_bytes(levels.to_array().map(|level| level as u8));
            }
            format => pixel.copy_from_slice(&format.encode(color.to_array())[..format.words()]),
        }
    }
}
