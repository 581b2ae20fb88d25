//! Shows a translucent picture over a flat colour.

use std::str::FromStr;

use rayon::prelude::*;

use shadelane_runtime::{Alpha, Color, Format};

use super::Picture;

const PIXELS_PER_TASK: usize = 1 << 16;

/// Red, green and blue. It parses from `black`, `white`, `#RRGGBB`, or `R,G,B` from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Background(pub [f32; 3]);

impl FromStr for Background {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let from_hex = |digits: &str| {
            let Color([r, g, b, a]) = format!("#{digits}").parse().ok()?;
            (a == 1.0).then_some([r, g, b])
        };
        let from_numbers = || {
            let numbers = text.trim_start_matches("color:").split(',');
            let numbers: Option<Vec<f32>> = numbers.map(|word| word.trim().parse().ok()).collect();
            let channels = <[f32; 3]>::try_from(numbers?).ok()?;
            (channels.iter().all(|c| (0.0..=1.0).contains(c))).then_some(channels)
        };
        let color = match text {
            "black" => Some([0.0; 3]),
            "white" => Some([1.0; 3]),
            _ => from_hex(text.trim_start_matches('#')).or_else(from_numbers),
        };
        (color.map(Self)).ok_or("expected black, white, #RRGGBB, or R,G,B from 0 to 1")
    }
}

impl Background {
    /// What a file with no alpha has by default.
    pub const BLACK: Self = Self([0.0; 3]);

    /// For a render by a shader that gives such colours. Straight ones are stored as they are, whatever
    /// the picture's layout says.
    pub fn put_under_render(self, picture: &mut Picture, given: Alpha) {
        self.put_under(
            picture,
            if given == Alpha::Straight {
                given
            } else {
                picture.layout.alpha
            },
        );
    }

    /// Makes each pixel opaque. `alpha` says what the picture's colours are.
    pub fn put_under(self, picture: &mut Picture, alpha: Alpha) {
        let format = picture.layout.format;
        let blend = |[r, g, b, a]: [f32; 4]| {
            // A NaN is clear, as it is in eight bits.
            let cover = if a > 0.0 { a.min(1.0) } else { 0.0 };
            let weight = if alpha == Alpha::Straight { cover } else { 1.0 };
            let mixed = |own: f32, under: f32| own * weight + under * (1.0 - cover);
            let [red, green, blue] = self.0;
            [mixed(r, red), mixed(g, green), mixed(b, blue), 1.0]
        };
        let task = |words: &mut [u32]| {
            if format != Format::Rgba8 {
                for pixel in words.chunks_exact_mut(format.words()) {
                    let color = blend(format.decode(|word| pixel[word as usize]));
                    pixel.copy_from_slice(&format.encode(color)[..format.words()]);
                }
            } else if words.iter().fold(u32::MAX, |all, word| all & word) >> 24 != 255 {
                let [under, ..] = Format::Rgba8.encode(blend([0.0; 4]));
                (words.iter_mut()).for_each(|word| *word = blend_bytes(*word, under, alpha));
            }
        };
        let tasks = picture
            .words
            .par_chunks_mut(PIXELS_PER_TASK * format.words());
        tasks.for_each(task);
    }
}

/// The same in integers, which the compiler vectorises.
#[inline]
fn blend_bytes(pixel: u32, under: u32, alpha: Alpha) -> u32 {
    let cover = pixel >> 24;
    let weight = if alpha == Alpha::Straight { cover } else { 255 };
    let channel = |shift: u32| {
        let sum = (pixel >> shift & 255) * weight + (under >> shift & 255) * (255 - cover);
        ((sum + 127) / 255).min(255) << shift
    };
    channel(0) | channel(8) | channel(16) | 255 << 24
}
