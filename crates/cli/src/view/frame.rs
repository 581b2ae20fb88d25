//! Pictures for the page. They are drawn as floats, since a NaN leaves no trace in 8 bits.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use shadelane::{Alpha, Format, Instance, Layout, RunOptions, Target};

/// A browser's canvas goes no further.
const MOST_SIDE: u32 = 16_384;
const MOST_PIXELS: u64 = 1 << 25;

/// The width in pixels of the stripes that mark NaNs, and their colours.
const STRIPE: usize = 6;
const STRIPES: [[u8; 4]; 2] = [[255, 0, 255, 255], [90, 0, 90, 255]];

pub struct Frame {
    pub size: [u32; 2],
    /// With straight alpha, the top row first.
    pub rgba: Vec<u8>,
    pub nan_count: usize,
}

/// The floats, kept from one frame to the next.
#[derive(Default)]
pub struct Canvas(Vec<[f32; 4]>);

impl Canvas {
    /// A cleared target that takes colours as the shader gives them.
    pub fn target(&mut self, [width, height]: [u32; 2]) -> Result<Target<'_>> {
        let pixels = u64::from(width) * u64::from(height);
        ensure!(
            width.max(height) <= MOST_SIDE && pixels <= MOST_PIXELS,
            "{width}x{height} is past the view's limit of {MOST_SIDE} a side and {MOST_PIXELS} \
             pixels; give a smaller --size"
        );
        self.0.clear();
        self.0.resize(pixels as usize, [0.0; 4]);
        let layout = Layout::new(Format::Rgba32, width, height).with_alpha(Alpha::Premultiplied);
        Ok(Target::new(&mut self.0, layout)?)
    }

    pub fn draw(
        &mut self,
        instance: &Instance,
        size: [u32; 2],
        marks_nan: bool,
        options: &RunOptions,
    ) -> Result<Frame> {
        instance.render(&self.target(size)?, options)?;
        let (width, is_premultiplied) =
            (size[0] as usize, instance.alpha() == Alpha::Premultiplied);
        let mut rgba = vec![0; 4 * self.0.len()];
        let rows = rgba.as_chunks_mut().0.par_chunks_mut(width);
        let rows = rows.zip(self.0.par_chunks(width)).enumerate();
        let nan_counts = rows.map(|(y, (pixels, colors))| {
            let mut count = 0;
            for (x, (pixel, color)) in pixels.iter_mut().zip(colors).enumerate() {
                *pixel = to_bytes(*color, is_premultiplied);
                if color.iter().any(|channel| channel.is_nan()) {
                    count += 1;
                    if marks_nan {
                        *pixel = STRIPES[(x + y) / STRIPE % 2];
                    }
                }
            }
            count
        });
        Ok(Frame {
            nan_count: nan_counts.sum(),
            size,
            rgba,
        })
    }
}

fn to_bytes(mut color: [f32; 4], is_premultiplied: bool) -> [u8; 4] {
    let alpha = color[3];
    if is_premultiplied && 0.0 < alpha && alpha < 1.0 {
        color[..3].iter_mut().for_each(|channel| *channel /= alpha);
    }
    color.map(|channel| (channel * 255.0 + 0.5) as u8)
}
