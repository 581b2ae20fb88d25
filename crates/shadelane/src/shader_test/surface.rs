//! The RGBA8 pictures of a test: its window and its textures.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Step;
use super::command::{Area, Color, Pattern, TextureParameter};
use crate::{Buffer, Error, Filter, Format, Layout, RowOrder, Sampler, Target, Texture, Wrap};

const MAX_SIDE: u32 = 8192;

const RED: Color = [1.0, 0.0, 0.0, 1.0];
const RGBW: [Color; 4] = [RED, [0.0, 1.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0], [1.0; 4]];

pub struct Surface {
    words: Vec<AtomicU32>,
    pub size: [u32; 2],
    levels: u32,
    sampler: Sampler,
}

fn texel(color: Color) -> u32 {
    Format::Rgba8.encode(color)[0]
}

impl Surface {
    /// Four quadrants: the two at y = 0, from the left, and then the other two.
    pub fn new([width, height]: [u32; 2], quadrants: [Color; 4]) -> Step<Self> {
        if width.min(height) == 0 || width.max(height) > MAX_SIDE {
            return Err(format!("{width}x{height} has a side outside 1 to {MAX_SIDE}").into());
        }
        let quadrants = quadrants.map(texel);
        let at = |x, y| quadrants[usize::from(x >= width / 2) + 2 * usize::from(y >= height / 2)];
        let words = (0..height).flat_map(|y| (0..width).map(move |x| at(x, y).into()));
        Ok(Self {
            words: words.collect(),
            size: [width, height],
            levels: 1,
            sampler: Sampler::new(Filter::Nearest, Wrap::Clamp),
        })
    }

    pub fn with_pattern(pattern: Pattern) -> Step<Self> {
        Ok(match pattern {
            Pattern::Rgbw(size) => Self::new(size, RGBW)?,
            Pattern::Checkerboard(size, [first, second]) => Self {
                sampler: Sampler::new(Filter::Nearest, Wrap::Decal),
                ..Self::new(size, [first, second, second, first])?
            },
            Pattern::Miptree => {
                let level = |(color, area)| std::iter::repeat_n(texel(color), area);
                let words = RGBW.into_iter().zip([64, 16, 4, 1]).flat_map(level);
                Self {
                    words: words.map(AtomicU32::new).collect(),
                    size: [8, 8],
                    levels: 4,
                    sampler: Sampler::new(Filter::Nearest, Wrap::Clamp)
                        .with_mipmaps(Filter::Nearest),
                }
            }
        })
    }

    pub fn set(&mut self, parameter: TextureParameter) {
        let sampler = &mut self.sampler;
        match parameter {
            TextureParameter::Magnify(filter) => sampler.magnify = filter,
            TextureParameter::Minify(filter, mipmap) => {
                (sampler.minify, sampler.mipmap) = (filter, mipmap);
            }
            TextureParameter::Wrap(axis, wrap) => sampler.wrap[axis] = wrap,
        }
    }

    fn layout(&self) -> Layout {
        Layout::new(Format::Rgba8, self.size[0], self.size[1]).with_rows(RowOrder::Coordinate)
    }

    pub fn texture(&self) -> Result<Texture<'_>, Error> {
        let texture = Texture::from_buffer(Buffer::shared(&self.words), self.layout())?;
        let texture = texture.with_sampler(self.sampler).with_border(RED);
        texture.with_levels(self.levels)
    }

    pub fn target(&self) -> Result<Target<'_>, Error> {
        Target::shared(&self.words, self.layout())
    }

    pub fn clear(&self, color: Color) {
        let (word, area) = (texel(color), (self.size[0] * self.size[1]) as usize);
        self.words[..area]
            .iter()
            .for_each(|w| w.store(word, Relaxed));
    }

    /// Checks that each pixel of an area has the `expected` channels.
    pub fn probe(&self, area: Area, expected: &[f32], tolerance: Color) -> Step {
        let [x, y, width, height] = self.pixels_of(area);
        let [all_width, all_height] = self.size;
        if x.saturating_add(width) > all_width || y.saturating_add(height) > all_height {
            return Err(format!("the probe is outside the {all_width}x{all_height} target").into());
        }
        if width == 0 || height == 0 {
            return Err(format!("the probe is {width}x{height}, so it tests no pixel").into());
        }
        let mut passed = None;
        for y in y..y + height {
            for x in x..x + width {
                let word = self.words[(y * all_width + x) as usize].load(Relaxed);
                if passed.replace(word) == Some(word) {
                    continue;
                }
                let got = &Format::Rgba8.decode(|_| word)[..expected.len()];
                if (0..got.len()).all(|i| (got[i] - expected[i]).abs() <= tolerance[i]) {
                    continue;
                }
                let message = format!("at ({x}, {y}): expected {expected:.3?}, got {got:.3?}");
                return Err(message.into());
            }
        }
        Ok(())
    }

    fn pixels_of(&self, area: Area) -> [u32; 4] {
        let [width, height] = self.size;
        let scale = |share: f32, side: u32| (share * side as f32) as u32;
        match area {
            Area::All => [0, 0, width, height],
            Area::Pixels(rect) => rect.map(|number| number as u32),
            Area::RelativePoint([x, y]) => {
                let place = |share, side| scale(share, side).min(side - 1);
                [place(x, width), place(y, height), 1, 1]
            }
            Area::RelativeRect(rect) => [0, 1, 2, 3].map(|i| scale(rect[i], self.size[i % 2])),
        }
    }
}
